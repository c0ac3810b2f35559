\pset format unaligned
\pset tuples_only on
LOAD 'gpujoin';
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET jit = off;

CREATE VIEW threshold_queries AS SELECT * FROM unnest(ARRAY[
	'SELECT a.id, b.id FROM spots a JOIN spots b ON 1 - (a.p <-> b.p) >= -4 AND a.id < b.id',
	'SELECT a.id, b.tag FROM spots a LEFT JOIN spots b ON a.p <-> b.p <= b.r AND a.tag = b.tag',
	'SELECT id FROM many a WHERE NOT EXISTS (SELECT FROM spots b WHERE point(x, y) <-> b.p <= 5)',
	'SELECT count(*) FROM spots a JOIN spots b ON a.p <-> b.p <= 5',
	'SELECT id, i FROM many LEFT JOIN generate_series(1, 50) i ON point(x, y) <-> point(i, i) <= 5']) query;
SELECT forced(query) FROM threshold_queries;

SET parallel_leader_participation = off;
SELECT forced(query) FROM threshold_queries;
RESET parallel_leader_participation;

SET max_parallel_workers = 0;
SELECT forced(query) FROM threshold_queries;
RESET max_parallel_workers;

-- A Gather that is run again builds again.
SET enable_material = off;
SET gpujoin.force = on;
CREATE VIEW thrice AS SELECT v.*, c.count FROM (VALUES (1), (2), (3)) v LEFT JOIN
	(SELECT a.tenant, count(*) FROM spots a JOIN spots b ON a.p <-> b.p <= 5 GROUP BY 1) c ON true;
SELECT node -> 'Parallel Aware', (node -> 'Actual Loops')::int >= 3 FROM join_node('TABLE thrice') node;
SELECT column1, sum(count) FROM (TABLE thrice OFFSET 0) t GROUP BY 1 ORDER BY 1;

SELECT count(*) FROM (SELECT FROM many a JOIN many b ON point(a.x, a.y) <-> point(b.x, b.y) <= 50 LIMIT 3) q;
DROP VIEW threshold_queries, thrice;
