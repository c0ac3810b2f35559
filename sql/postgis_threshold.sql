\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE EXTENSION postgis;
LOAD 'gpujoin';

CREATE TEMP TABLE shapes AS
SELECT id, CASE id % 40 WHEN 0 THEN NULL WHEN 1 THEN 'POINT Z EMPTY'
	WHEN 2 THEN ST_MakeLine(ST_MakePoint(x, y, 0), ST_MakePoint(x + 9, y, 0))
	ELSE ST_MakePoint(x, y, tenant) END AS g
FROM many WHERE id <= 150;
SELECT c, forced('SELECT a.id, b.id FROM shapes a LEFT JOIN shapes b ON a.id <> b.id AND ' || c) FROM unnest(ARRAY[
	'ST_DWithin(a.g, b.g, 5)', 'ST_DWithin(b.g, a.g, a.id % 9)', 'ST_Distance(a.g, b.g) < 5', 'a.g <-> b.g <= 5',
	'ST_3DDWithin(a.g, b.g, 5)', 'ST_DWithin(a.g::geography, b.g::geography, 555000)',
	'ST_DWithin(a.g::geography, b.g::geography, 555000, false)', 'ST_DistanceSphere(a.g, b.g) < 555000',
	'ST_Distance(a.g::geography, b.g::geography) / 1000 < 555', 'a.g::geography <-> b.g::geography < 555000']) c;

-- Unforced, the engine gets many points and polygons. One probe is left to the index.
SET gpujoin.device = cpu;
CREATE TEMP TABLE dots AS SELECT i AS id, ST_MakePoint(i % 200, i / 200) AS g FROM generate_series(1, 40000) i;
CREATE TEMP TABLE mixed AS SELECT id, CASE WHEN id % 50 = 0 THEN ST_Expand(g, 1) ELSE g END AS g FROM dots;
CREATE INDEX ON dots USING gist (g);
ANALYZE dots, mixed;
SELECT label, coalesce(join_node(query) ? 'Pairs', false) AS in_engine FROM (VALUES
	('points', 'SELECT FROM dots a JOIN dots b ON ST_DWithin(a.g, b.g, 1)'),
	('polygons', 'SELECT FROM mixed a LEFT JOIN dots b ON ST_DWithin(a.g, b.g, 1)'),
	('one probe', 'SELECT FROM dots a LEFT JOIN dots b ON ST_DWithin(a.g, b.g, 1) WHERE a.id = 300')
	) v(label, query);

SET gpujoin.force = on;
SELECT failure($$ SELECT FROM shapes a JOIN shapes b ON ST_DWithin(a.g, b.g, -1) $$);
SELECT failure ~ 'mixed SRID' FROM failure($$ SELECT FROM shapes a JOIN shapes b ON ST_DWithin(ST_SetSRID(a.g, 3857), b.g, 1) $$);
DROP EXTENSION postgis CASCADE;
