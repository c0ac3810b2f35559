\pset format unaligned
CREATE DOMAIN coordinate AS float4;
CREATE DOMAIN place AS coordinate[];
CREATE TEMP TABLE typed AS
SELECT id, x::int2 AS x2, y::int2 AS y2, x::int4 AS x4, y::int8 AS y8, x::float4 AS xf, y::numeric AS yn,
	x::coordinate AS xd, point(x, y) AS p, ARRAY[x, y] AS doubles, ARRAY[x, y]::float4[] AS floats,
	ARRAY[x, y]::int2[] AS shorts, ARRAY[x, y]::int4[] AS ints, ARRAY[x, y]::int8[] AS longs,
	ARRAY[x + 0.25, y, 1e15]::numeric[] AS numerics, ARRAY[x, y]::place AS domains, ARRAY[y]::int2[] AS ys
FROM many;

SELECT cols, c.*
FROM unnest(ARRAY['x2, y2', 'x4, y8', 'xf, yn', 'xd, y2', 'p', 'doubles', 'floats', 'shorts', 'ints',
		'longs', 'numerics', 'domains', 'xf, ys', 'ys, x4']) cols,
	compare(format($$ SELECT * FROM eps_selfjoin('typed', %L, 5) $$, cols), 'TABLE many_within_5') c;

-- Two tables share the wider of their types, so nothing is rounded.
CREATE TEMP TABLE tenths AS SELECT 1 AS id, 0.1::float4 AS narrow, 0.1::float8 AS wide, 16777217 AS whole,
	16777216::float4 AS nearly;
SELECT * FROM eps_join('tenths', 'narrow', 'tenths', 'wide', 1);
SELECT * FROM eps_join('tenths', 'whole', 'tenths', 'nearly', 1);

-- Spellings of a column list
CREATE TEMP TABLE spelled AS SELECT id, x, y AS "Y, too" FROM few;
SELECT count(*) FROM eps_selfjoin('spelled', ' X ,"Y, too"', 1);
SELECT count(*) FROM eps_selfjoin('spelled', '{x,"Y, too"}', 1, id_col => ARRAY['id']);
SELECT count(*) FROM eps_selfjoin('spelled', ARRAY['x', 'Y, too']::varchar[], 1, id_col => 'ID'::text);
SELECT count(*) FROM eps_selfjoin('spelled', '[0:1]={x,"Y, too"}'::name[], 1, id_col => 'id'::varchar);
SELECT count(*) FROM eps_selfjoin('spelled', 'Y, too'::name, 1, group_by => '{}');
SELECT failure($$ SELECT * FROM eps_selfjoin('spelled', ARRAY['X'], 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('spelled', 'x y', 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('spelled', ARRAY['x', NULL], 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('spelled', '', 1) $$);

-- More columns than a function has arguments
SELECT format('CREATE TEMP TABLE wide AS SELECT id, x AS c1, %s, y AS c300 FROM many',
	string_agg(format('%s::float8 AS c%s', i, i), ', ')) FROM generate_series(2, 299) i \gset
:format;
SELECT * FROM compare(
	$$ SELECT * FROM eps_selfjoin('wide', ARRAY(SELECT 'c' || i FROM generate_series(1, 300) i), 5) $$,
	'TABLE many_within_5');

-- The most dimensions, compressed and out of line
CREATE TEMP TABLE tall AS
SELECT id, array_fill(1::float8, ARRAY[15998]) || x || y AS packed,
	ARRAY(SELECT sqrt(i::float8) FROM generate_series(1, 15998) i) || x || y AS toasted, x FROM few;
SELECT * FROM eps_selfjoin('tall', 'packed', 5) ORDER BY 1, 2;
SELECT * FROM eps_selfjoin('tall', 'toasted', 5) ORDER BY 1, 2;
SELECT failure($$ SELECT * FROM eps_selfjoin('tall', 'packed, x', 5) $$);

-- Bit strings, joined at places that are no multiple of 8
CREATE TEMP TABLE hashes AS
SELECT id, (id * 2654435761)::bit(13) AS a, (id * id * 40503::bigint)::bit(59)::varbit AS b, (id % 8)::bit(3) AS c
FROM many WHERE id <= 300;
SELECT * FROM compare($$ SELECT * FROM eps_selfjoin('hashes', 'a', 2) $$,
	$$ SELECT l.id, r.id, bit_count(l.a # r.a) FROM hashes l, hashes r
		WHERE l.id < r.id AND bit_count(l.a # r.a) <= 2 $$);
CREATE TEMP VIEW whole_hashes AS SELECT id, a || b || c AS h FROM hashes;
SELECT * FROM compare($$ SELECT * FROM eps_join('hashes', 'a, b, c', 'whole_hashes', 'h', 15) $$,
	$$ SELECT l.id, r.id, bit_count(l.h # r.h) FROM whole_hashes l, whole_hashes r
		WHERE bit_count(l.h # r.h) <= 15 $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('hashes', 'a', 1, 'l2') $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('hashes', 'a, id', 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x', 1, 'hamming') $$);

-- A type is not known by its name.
CREATE TYPE geometry AS (x float8, y float8);
CREATE TEMP TABLE unsupported (id int, label text, g geometry);
SELECT failure($$ SELECT * FROM eps_selfjoin('unsupported', 'label', 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('unsupported', 'g', 1) $$);

DROP TABLE typed, unsupported;
DROP TYPE geometry, place, coordinate;
