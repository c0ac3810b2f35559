\pset format unaligned
CREATE SCHEMA cubes;
CREATE EXTENSION cube SCHEMA cubes;
CREATE TEMP TABLE cubed AS SELECT id, cubes.cube(ARRAY[x, y]) AS c FROM many;
SELECT * FROM compare($$ SELECT * FROM eps_selfjoin('cubed', 'c', 5) $$, 'TABLE many_within_5');
SELECT gpujoin_distance('(1,2,3)'::cubes.cube, '(2,4,5)');

INSERT INTO cubed VALUES (1001, '()'), (1002, '(NaN,1)'), (1003, '(0,0),(1,1)');
SELECT failure($$ SELECT * FROM eps_selfjoin('cubed', 'c', 5) $$);
SELECT count(*) FROM eps_selfjoin('cubed', 'c', 5, on_invalid => 'skip');

DROP TABLE cubed;
DROP EXTENSION cube;
DROP SCHEMA cubes;
