-- GpuKnnJoin on PostGIS's distances, with lines and empty geometries among the points.
CREATE EXTENSION postgis;
LOAD 'gpujoin';

CREATE TABLE sites (id int PRIMARY KEY, g geometry, earth geography);
INSERT INTO sites SELECT i, ST_Point(i * 45 % 360 - 180, 90 - i * i % 13 * 7, 4326) FROM generate_series(1, 80) i;
INSERT INTO sites VALUES (81, 'SRID=4326;POINT EMPTY'), (82, NULL), (83, 'SRID=4326;LINESTRING(-50 20,50 21)'),
	(84, 'SRID=4326;POINT Z (0 90 500)');
UPDATE sites SET earth = g;
ANALYZE sites;

SELECT tail, knn_verdict('SELECT a.id AS a, n.id FROM sites a,
	LATERAL (SELECT id FROM sites b ' || tail || ', id LIMIT 4) n') FROM (VALUES
	('ORDER BY a.g <-> b.g'),
	('ORDER BY ST_Distance(a.g, b.g) NULLS FIRST'),
	('WHERE ST_DWithin(a.g, b.g, 7) AND a.id <> b.id ORDER BY a.g <-> b.g'),
	('ORDER BY a.earth <-> b.earth'),
	('ORDER BY ST_Distance(a.earth, b.earth)'),
	('WHERE ST_DWithin(a.earth, b.earth, 781000) ORDER BY a.earth <-> b.earth'),
	('ORDER BY ST_DistanceSphere(a.g, b.g)')) v (tail);

-- The operator's own errors are raised, although no close call needs it.
SET gpujoin.force = on;
\set degrees 'SELECT n.id FROM few a, LATERAL (SELECT id FROM few b ORDER BY gpujoin_distance(ST_Point(a.id, 0, 4326), ST_Point(b.id * 0.97, 0, 4326)) LIMIT 1) n'
SELECT knn_node(:'degrees', 'COSTS OFF') IS NOT NULL AS taken, failure(:'degrees');

DROP TABLE sites;
DROP EXTENSION postgis;
