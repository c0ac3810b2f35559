\pset format unaligned
\pset tuples_only on
LOAD 'gpujoin';
SET gpujoin.device = cpu;
SET gpujoin.cpu_threads = 1;
CREATE TEMP TABLE large AS SELECT i AS id, point(i % 100, i / 100) AS p FROM generate_series(1, 10000) i;
CREATE INDEX ON large (id);
ANALYZE large;

-- A join that gets a node may still leave all its rows to PostgreSQL's plan, and start no job.
SELECT label, coalesce(join_node(query) ? 'Pairs', false) AS in_engine FROM (VALUES
	('large', 'SELECT FROM large a JOIN large b ON a.p <-> b.p < 1'),
	('large anti', 'SELECT FROM large a WHERE NOT EXISTS (SELECT FROM large b WHERE a.p <-> b.p < 1)'),
	('small', 'SELECT FROM few a JOIN few b ON point(a.x, a.y) <-> point(b.x, b.y) < 1'),
	('one row', 'SELECT FROM large a LEFT JOIN large b ON a.p <-> b.p < 1 WHERE a.id = 1'),
	('first row', 'SELECT FROM large a JOIN large b ON a.p <-> b.p < 1 LIMIT 1')) v(label, query);

SET gpujoin.enable_distance_join = off;
SELECT join_node('SELECT FROM large a JOIN large b ON a.p <-> b.p < 1', 'COSTS') IS NULL;
RESET gpujoin.enable_distance_join;

SET gpujoin.explain_choice = on;
\set SHOW_CONTEXT never
SELECT join_node('SELECT FROM few a LEFT JOIN few b ON point(a.x, a.y) <-> point(b.x, b.y) < 1', 'COSTS') IS NULL;
SELECT join_node('SELECT FROM large a LEFT JOIN large b ON a.p <-> b.p > 1', 'COSTS') IS NULL;
SET gpujoin.host_memory_limit = '100kB';
SELECT join_node('SELECT b.id FROM large a LEFT JOIN large b ON a.p <-> b.p < 1', 'COSTS') IS NULL;

-- Force also takes a join whose rows might be rechecked.
SET gpujoin.force = on;
SELECT join_node('SELECT FROM spots a LEFT JOIN spots b ON a.p <-> b.p < 1 FOR UPDATE OF a', 'COSTS') IS NULL;
SET gpujoin.explain_choice = off;
RESET gpujoin.host_memory_limit;
SELECT join_node('DELETE FROM spots a USING spots b WHERE a.p <-> b.p < 1', 'COSTS') IS NULL;
SELECT join_node($$ WITH near AS MATERIALIZED (SELECT b.id FROM spots a, spots b WHERE a.p <-> b.p < 1)
	DELETE FROM large USING near WHERE large.id = near.id $$) ? 'Pairs';
SELECT join_node('INSERT INTO large SELECT a.id, b.p FROM spots a, spots b WHERE a.p <-> b.p < 1') ? 'Pairs';
