\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE EXTENSION cube;
CREATE EXTENSION earthdistance;
LOAD 'gpujoin';

-- Boxes, NaNs and missing dimensions all have distances of their own.
CREATE TEMP TABLE cubes AS
SELECT id, ll_to_earth(y, x * 3) AS place, CASE id % 40 WHEN 0 THEN NULL WHEN 1 THEN cube(ARRAY[x, y], ARRAY[x + 9, y])
	WHEN 2 THEN cube(ARRAY['NaN', y]) WHEN 3 THEN cube(x) ELSE cube(ARRAY[x, y]) END AS c
FROM many WHERE id BETWEEN 4 AND 150;
SELECT c, forced('SELECT a.id, b.id FROM cubes a JOIN cubes b ON a.id < b.id AND ' || c) FROM unnest(ARRAY[
	'a.c <-> b.c <= 5', 'a.c <#> b.c <= 5', 'a.c <=> b.c <= 5', 'earth_distance(a.place, b.place) < 500000',
	'earth_distance(a.place, b.place) / 1000 < 19000', 'earth_distance(a.place, b.place) < 3e7']) c;

-- Unforced, the engine gets the points, and the boxes are left to a nested loop.
CREATE TEMP TABLE lots AS SELECT cube(i) AS dot, cube(i, i + 1) AS box FROM generate_series(1, 3000) i;
ANALYZE lots;
SELECT c, (join_node(format('SELECT FROM lots a JOIN lots b ON a.%1$s <-> b.%1$s < 1', c)) -> 'Native Rows')::int = 3000
FROM unnest(ARRAY['dot', 'box']) c;
DROP TABLE cubes, lots;
DROP EXTENSION earthdistance, cube;
