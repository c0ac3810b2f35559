\pset format unaligned
CREATE SCHEMA vectors;
CREATE EXTENSION vector SCHEMA vectors;
SET search_path = public, vectors;
CREATE TABLE embedded AS
SELECT id, ARRAY[x, y]::vector AS v, ARRAY[x, y]::halfvec AS h, ARRAY[x]::halfvec AS hx, ARRAY[y, 0, 0]::halfvec AS hy,
	y::float4 AS f, y, (ARRAY(SELECT sqrt(i) FROM generate_series(1, 1499) i) || x || y)::vector AS long_v,
	(ARRAY(SELECT sqrt(i) FROM generate_series(1, 1499) i) || x || y)::halfvec AS long_h
FROM many;

SELECT cols, c.* FROM unnest(ARRAY['v', 'h', 'hx, hy', 'hx, f', 'hx, y', 'long_v', 'long_h']) cols,
	compare(format($$ SELECT * FROM eps_selfjoin('embedded', %L, 5) $$, cols), 'TABLE many_within_5') c;
SELECT * FROM compare($$ SELECT * FROM eps_join('embedded', 'h', 'embedded', 'v', 5) WHERE left_id < right_id $$,
	'TABLE many_within_5');

BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL parallel_leader_participation = off;
SELECT node ->> 'Readers' AS readers, node ->> 'Pairs' AS pairs
FROM scan_node($$ SELECT * FROM eps_selfjoin('embedded', 'long_v', 5) $$) node;
COMMIT;

-- A zero vector has no direction. Duplicates and multiples are at exactly 0.
CREATE TEMP TABLE directions (id int, v vector(2));
INSERT INTO directions VALUES (1, '[0.3,0.7]'), (2, '[0.3,0.7]'), (3, '[0.6,1.4]'), (4, '[0,0]'), (5, '[1,0]'), (6, NULL);
SELECT * FROM eps_selfjoin('directions', 'v', 0.05, 'cosine') ORDER BY 1, 2;
SELECT * FROM eps_selfjoin('directions', 'v', -0.6, 'inner_product') WHERE right_id = 5;

-- pgvector sums in float32, so it agrees closely but not exactly.
SELECT abs(gpujoin_distance(a.long_v, b.long_v, 'cosine') - (a.long_v <=> b.long_v)) < 1e-5 AS cosine,
	abs(gpujoin_distance(a.long_h, b.long_h, 'inner_product') / (a.long_h <#> b.long_h) - 1) < 1e-5 AS inner_product
FROM embedded a, embedded b WHERE a.id = 1 AND b.id = 2;
SELECT gpujoin_distance('[65504, 6e-8]'::halfvec, '[65504, -6e-8]') = 2 ^ (-23) AS smallest_half;

SELECT failure($$ SELECT * FROM eps_join('embedded', 'long_v', 'directions', 'v', 1) $$) LIMIT 1;
SELECT failure($$ SELECT gpujoin_distance('{1:1}/3'::sparsevec, '{1:1}/3') $$);

DROP TABLE embedded, directions;
DROP EXTENSION vector;
DROP SCHEMA vectors;
