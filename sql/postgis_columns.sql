\pset format unaligned
CREATE SCHEMA gis;
CREATE EXTENSION postgis SCHEMA gis;
SET search_path = public, gis;
CREATE TEMP TABLE mapped AS
SELECT id, ST_Point(x, y) AS plain, ST_Point(x, y, 3857) AS projected, ST_MakePoint(x, 7, y) AS solid,
	ST_MakePointM(x, y, id) AS measured, ST_MakePoint(x, 7, y, id) AS solid_measured,
	postgis_addbbox(ST_MakePoint(x, 7, y, id)) AS boxed, ST_Point(x, y, 4326) AS degrees,
	ST_Point(x, y, 4269) AS other_degrees, ST_Point(x, y)::geography AS globe,
	ST_MakePoint(x, y, id)::geography AS high_globe, x, y
FROM many;

SELECT cols, c.* FROM unnest(ARRAY['plain', 'projected', 'solid', 'measured', 'solid_measured', 'boxed']) cols,
	compare(format($$ SELECT * FROM eps_selfjoin('mapped', %L, 5, metric => %L) $$, cols,
		CASE WHEN cols ~ 'solid|boxed' THEN 'l2' END), 'TABLE many_within_5') c;
SELECT gpujoin_distance('POINT(1 2)'::geometry, 'POINT(4 6)'::geometry);

-- Geography defaults to metres on the spheroid, where height does not count.
SELECT cols, c.* FROM (VALUES ('globe', NULL), ('high_globe', NULL), ('degrees', 'spheroid')) v(cols, metric),
	compare(format($$ SELECT * FROM eps_selfjoin('mapped', %L, 100000, metric => %L) $$, cols, metric),
		$$ SELECT * FROM eps_selfjoin('many', 'x, y', 100000, 'spheroid') $$) c;

-- Geometry in degrees has no default.
SELECT failure($$ SELECT * FROM eps_selfjoin('mapped', 'degrees', 5) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('mapped', 'other_degrees', 5) $$);
SELECT failure($$ SELECT gpujoin_distance(degrees, degrees) FROM mapped $$);
SELECT count(*) FROM eps_selfjoin('mapped', 'degrees', 5, 'l2');
SELECT failure($$ SELECT * FROM eps_selfjoin('mapped', 'projected', 5, 'haversine') $$);
SELECT failure($$ SELECT * FROM eps_join('mapped', 'globe', 'mapped', 'x, y', 5) $$);
SELECT failure($$ SELECT * FROM eps_join('mapped', 'plain', 'mapped', 'projected', 5) $$);

-- Across the antimeridian and the pole, as PostGIS measures on its sphere
CREATE TEMP TABLE edges (id int, g geography);
INSERT INTO edges VALUES (1, 'POINT(179.998 -16)'), (2, 'POINT(-179.997 -16)'), (3, 'POINT(10 -89.998)'),
	(4, 'POINT(-170 -89.997)'), (5, 'POINT(10 -89.9)');
SELECT left_id, right_id, round(distance::numeric, 2) AS metres, abs(distance - ST_Distance(a.g, b.g)) < 0.001 AS agrees
FROM eps_selfjoin('edges', 'g', 600) JOIN edges a ON a.id = left_id JOIN edges b ON b.id = right_id ORDER BY 1;

CREATE TEMP TABLE shapes (id int, g geometry);
INSERT INTO shapes VALUES (1, 'SRID=3857;POINT(0 0)'), (2, 'POINT(0 0)'), (3, 'POINT(0 1)'), (4, 'POINT EMPTY'),
	(5, 'POLYGON EMPTY'), (6, 'CIRCULARSTRING(0 0, 1 1, 2 0)'), (7, 'POINT Z (0 0 0)');
SELECT failure($$ SELECT * FROM eps_selfjoin('shapes', 'g', 1) $$);
SELECT * FROM eps_selfjoin('shapes', 'g', 1, on_invalid => 'skip');
DELETE FROM shapes WHERE id = 1;
SELECT failure($$ SELECT * FROM eps_selfjoin('shapes', 'g', 1) $$);

DROP TABLE mapped, edges, shapes;
DROP EXTENSION postgis;
DROP SCHEMA gis;
