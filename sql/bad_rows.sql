\pset format unaligned
\pset null NULL
-- Unusable positions match nothing, and one NOTICE counts them.
CREATE TEMP TABLE unusable (id int, v float8[], x float8, f float4, n numeric);
INSERT INTO unusable VALUES (1, '{1,1}', 1, 1, 1), (2, '{2,2}', 1, 1, 1), (3, NULL, NULL, NULL, NULL),
	(4, '{1,NULL}', 'NaN', 'NaN', 'NaN'), (5, '{}', 'Infinity', '-Infinity', 'Infinity'),
	(6, '{NaN,1}', 0, 0, 1e400), (7, '{0,-0}', '-0', '-0', 0);
SELECT * FROM eps_selfjoin('unusable', 'v', 'Infinity', metric => 'cosine');
SELECT count(*) FROM eps_selfjoin('unusable', 'x', 'Infinity');
SELECT count(*) FROM eps_selfjoin('unusable', 'f', 'Infinity', metric => 'cosine');
SELECT count(*) FROM eps_join('unusable', 'n', 'unusable', 'x', 'Infinity');

CREATE TEMP TABLE nameless (id int, x float8);
INSERT INTO nameless VALUES (1, 0), (NULL, 0), (3, 0);
SELECT failure($$ SELECT * FROM eps_selfjoin('nameless', 'x', 1) $$);
SELECT * FROM eps_count('nameless', 'x', 1, on_invalid => 'SKIP') ORDER BY 1;

CREATE TEMP TABLE places (id int, lon float8, lat float8);
INSERT INTO places VALUES (1, 0, 90), (2, 120, 90), (3, 40, 116.5);
SELECT failure($$ SELECT * FROM eps_selfjoin('places', 'lon, lat', 1, 'haversine') $$);
SELECT * FROM eps_selfjoin('places', 'lon, lat', 1, 'haversine', on_invalid => 'skip');
SELECT failure($$ SELECT * FROM eps_selfjoin('places', 'lon', 1, 'angular') $$);

-- The most common shape wins, whichever comes first.
CREATE TEMP TABLE mixed (id int, v int[]);
INSERT INTO mixed VALUES (1, '{1,1,1}'), (2, '{1,1}'), (3, '{1,2}'), (4, '{1}');
SELECT failure($$ SELECT * FROM eps_selfjoin('mixed', 'v', 1) $$);
SELECT * FROM eps_selfjoin('mixed', 'v', 1, on_invalid => 'skip');
SELECT * FROM eps_count('mixed', 'v', 2, 'angular', on_invalid => 'skip') ORDER BY 1;

-- A tie goes to fewer dimensions.
INSERT INTO mixed VALUES (5, '{1,1,2}'), (6, '{{1},{1}}');
SELECT * FROM eps_selfjoin('mixed', 'v', 1, on_invalid => 'skip');
INSERT INTO mixed VALUES (7, '{9,9,9}');
SELECT * FROM eps_selfjoin('mixed', 'v', 1, on_invalid => 'skip');
SELECT failure($$ SELECT * FROM eps_selfjoin('mixed', 'v', 1, 'angular', on_invalid => 'skip') $$);
CREATE TEMP VIEW matrix AS SELECT * FROM mixed WHERE id = 6;
SELECT failure($$ SELECT * FROM eps_selfjoin('matrix', 'v', 1) $$);

-- Both tables vote.
SELECT * FROM eps_join('few', 'x, y', 'mixed', 'v', 1.5, on_invalid => 'skip');
SELECT * FROM eps_join('mixed', 'v', 'few', 'x, y', 1.5, on_invalid => 'skip');
CREATE TEMP VIEW solid AS SELECT * FROM mixed WHERE cardinality(v) = 3;
SELECT failure($$ SELECT * FROM eps_join('few', 'x, y', 'solid', 'v', 1) $$);

-- The same total is not the same shape.
CREATE TEMP TABLE split (id int, a int[], b int[]);
INSERT INTO split VALUES (1, '{1}', '{2,3}'), (2, '{1,2}', '{3}');
SELECT failure($$ SELECT * FROM eps_selfjoin('split', 'a, b', 1) $$);
