\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE EXTENSION vector;
LOAD 'gpujoin';

-- Zero vectors, and lengths at which float32 overflows or underflows.
CREATE TEMP TABLE items AS
SELECT id, ARRAY[x * s, y * s, tenant * s]::vector(3) AS e, ARRAY[x, y, tenant]::halfvec AS h, id::bit(9) AS bits
FROM many, LATERAL (SELECT CASE id % 40 WHEN 0 THEN 0 WHEN 1 THEN 1e30 WHEN 2 THEN 1e-30 ELSE 0.1 END) v(s)
WHERE id <= 200;
UPDATE items SET e = NULL WHERE id % 40 = 3;
SELECT c, forced('SELECT a.id, b.id FROM items a JOIN items b ON a.id < b.id AND ' || c) FROM unnest(ARRAY[
	'a.e <-> b.e <= 0.5', 'a.e <+> b.e <= 0.7', 'a.e <=> b.e < 0.0001', '1 - (a.e <=> b.e) > 0.9999',
	'a.e <#> b.e <= -130', '(a.e <#> b.e) * -1 > 130', 'inner_product(a.e, b.e) > a.id', 'a.h <-> b.h <= 5',
	'a.h <#> b.h < -13000', 'a.h::vector <=> b.e < 0.0001', 'a.bits <~> b.bits <= 1',
	'a.h::sparsevec <-> b.h::sparsevec <= 5']) c;

-- Out of line, and of two lengths that the equality keeps apart.
CREATE TEMP TABLE long AS
SELECT id, id % 2 AS model, (SELECT array_agg(sin(i * (id / 6 + 1)) + id / 99.0) FROM generate_series(1, 700 + id % 2) i)::vector AS e
FROM generate_series(1, 60) id;
SELECT forced($$ SELECT a.id, b.id, a.e <=> b.e FROM long a JOIN long b ON a.model = b.model AND a.e <=> b.e < 0.001 $$);
SELECT forced($$ SELECT a.id, b.id FROM long a JOIN long b ON a.model = b.model AND a.e <-> b.e <= 0 $$);
SET gpujoin.force = on;
SELECT left(failure, 33) FROM failure($$ SELECT FROM long a JOIN long b ON a.e <-> b.e < 1 $$);
DROP EXTENSION vector CASCADE;
