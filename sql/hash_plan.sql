\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
LOAD 'gpujoin';
CREATE FUNCTION pg_temp.hash_node(query text, options text DEFAULT 'COSTS') RETURNS jsonb
RETURN plan_node('GpuHashJoin', query, options);

-- Not even force uses the node until it is enabled.
SET gpujoin.force = on;
SELECT pg_temp.hash_node('SELECT FROM many a JOIN spots b USING (id)') IS NULL;
SET gpujoin.enable_hash_join = on;

-- Integers are matched exactly, and other types by a hash and again by their operator.
EXPLAIN (COSTS OFF) SELECT a.id, b.id FROM spots a LEFT JOIN spots b
	ON a.tenant = b.tenant::bigint AND a.tag = b.tag AND a.id < b.id WHERE b.r IS DISTINCT FROM 1;
EXPLAIN (COSTS OFF) SELECT id FROM many WHERE id IN (SELECT id FROM spots);
EXPLAIN (COSTS OFF) SELECT id FROM many WHERE NOT EXISTS (SELECT FROM spots WHERE r = many.id);

-- Rows with a NULL key never reach the engine.
SELECT key, value FROM jsonb_each(pg_temp.hash_node(
	'SELECT a.id, b.id FROM spots a LEFT JOIN few b ON a.r = b.tenant', 'ANALYZE'))
WHERE key IN ('Method', 'Partitions', 'Build Rows', 'Probe Rows', 'Pairs', 'Inner Row Memory', 'Operator Calls')
ORDER BY key COLLATE "C";

-- A join that also has a distance is GpuDistanceJoin's.
SELECT join_node('SELECT a.id FROM spots a JOIN spots b ON a.r = b.r AND a.p <-> b.p < 5') ? 'Pairs';

-- Errors are the query's own, or name the limit.
SELECT failure('SELECT a.id FROM many a JOIN spots b ON a.id = 1 / b.r');
SET gpujoin.host_memory_limit = '1MB';
SELECT * FROM failure('SELECT a.id, b FROM few a LEFT JOIN generate_series(1, 200000) b ON a.id = b') LIMIT 1;
RESET gpujoin.host_memory_limit;

-- What it declines.
SET gpujoin.explain_choice = on;
SELECT pg_temp.hash_node('SELECT b.id FROM few a LEFT JOIN spots b ON a.id < b.id') IS NULL;
SELECT pg_temp.hash_node('SELECT b.id FROM few a FULL JOIN spots b USING (id)') IS NULL;
SELECT pg_temp.hash_node('SELECT b.id FROM few a LEFT JOIN spots b USING (id) FOR UPDATE OF a') IS NULL;
RESET gpujoin.force;
SET gpujoin.device = cpu;
SELECT pg_temp.hash_node('SELECT b.id FROM few a LEFT JOIN spots b USING (id)') IS NULL;
SET gpujoin.device = gpu;
SET gpujoin.host_memory_limit = '10kB';
SELECT pg_temp.hash_node('SELECT b.x FROM spots a LEFT JOIN many b USING (id)') IS NULL;
