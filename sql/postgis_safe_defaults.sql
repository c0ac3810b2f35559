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
SELECT failure($$ SELECT * FROM eps_selfjoin('imported', 'g', 1, metric => 'haversine') $$);

-- A whole table of another SRID is not skipped.
CREATE TEMP TABLE projected AS SELECT 1 AS id, ST_Point(1, 0, 3857) AS g;
SELECT failure($$ SELECT * FROM eps_join('imported', 'g', 'projected', 'g', 1, on_invalid => 'skip') $$);

-- Geometry with Z needs a metric, since ST_DWithin ignores Z and l2 does not.
CREATE TEMP TABLE floors AS SELECT i AS id, ST_MakePoint(0, 0, 10 * i) AS g FROM generate_series(1, 2) i;
SELECT failure($$ SELECT * FROM eps_selfjoin('floors', 'g', 1) $$);
SELECT * FROM eps_selfjoin('floors', 'g', 10, metric => 'l2');
SELECT gpujoin_distance(a.g, b.g) FROM floors a JOIN floors b ON a.id < b.id;
INSERT INTO floors SELECT i, ST_Point(i, 0) FROM generate_series(3, 5) i;
SELECT failure($$ SELECT * FROM eps_selfjoin('floors', 'g', 1) $$);
SELECT * FROM eps_selfjoin('floors', 'g', 3, metric => 'planar') ORDER BY 1, 2;
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x, y, id', 1, metric => 'planar') $$);

-- Geography is measured on the spheroid, but gpujoin_distance keeps the results that may be stored.
SELECT round(distance), round(ST_Distance(a.round, b.round)), round(gpujoin_distance(a.round, b.round))
FROM eps_selfjoin('imported', 'round', 200000) JOIN imported a ON a.id = left_id JOIN imported b ON b.id = right_id;
INSERT INTO spatial_ref_sys (srid, proj4text) VALUES (900001, '+proj=longlat +a=3396190 +b=3376200'),
	(900002, '+proj=longlat +a=71492000 +b=66854000');
SELECT round(gpujoin_distance(a, b, 'spheroid')), round(ST_Distance(a::geography, b::geography))
FROM ST_Point(0, 0, 900001) a, ST_Point(30, 40, 900001) b;
SELECT failure($$ SELECT gpujoin_distance(ST_Point(0, 0, 900002), ST_Point(30, 40, 900002), 'spheroid') $$);
DROP TABLE imported, projected, floors;
DROP EXTENSION postgis;
