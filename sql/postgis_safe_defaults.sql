\pset format unaligned
\pset tuples_only on
CREATE EXTENSION postgis;

-- Imports often make each point a MultiPoint of one member.
CREATE TEMP TABLE imported AS
SELECT id, g::geometry(MultiPoint, 4326), g::geography AS round, ST_ForceCollection(ST_GeometryN(g, 1)) AS collected
FROM (SELECT i, ST_Multi(ST_Point(i, 0, 4326)) FROM generate_series(1, 2) i) s (id, g);
SELECT * FROM eps_selfjoin('imported', 'g', 1, metric => 'l2');
SELECT * FROM eps_selfjoin('imported', 'collected', 1, metric => 'l2');
SELECT round(distance) FROM eps_selfjoin('imported', 'round', 200000, metric => 'haversine');
INSERT INTO imported (id, g) VALUES (3, 'SRID=4326;MULTIPOINT(1 0, 2 0)');
SELECT failure($$ SELECT * FROM eps_selfjoin('imported', 'g', 1, metric => 'l2') $$);

-- A whole table of another SRID is not skipped.
CREATE TEMP TABLE projected AS SELECT 1 AS id, ST_Point(1, 0, 3857) AS g;
SELECT failure($$ SELECT * FROM eps_join('imported', 'g', 'projected', 'g', 1, on_invalid => 'skip') $$);
DROP TABLE imported, projected;
DROP EXTENSION postgis;
