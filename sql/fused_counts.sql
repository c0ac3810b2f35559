\pset format unaligned
\pset tuples_only on
LOAD 'gpujoin';

-- The functions
EXPLAIN (COSTS OFF, VERBOSE) SELECT count(*) + 1 FROM eps_selfjoin('few', 'x, y', 5);
EXPLAIN (COSTS OFF) SELECT left_id, count(right_id) FROM eps_join('few', 'x, y', 'many', 'x, y', 9) GROUP BY 1;
SELECT left_id % 2, count(*), count(distance), count(1), count(j) FROM eps_selfjoin('few', 'x, y', 20) j
GROUP BY 1 HAVING count(*) > 1 ORDER BY 1;
SELECT count(*) FROM eps_selfjoin('few', 'x, y', 0, group_by => 'tenant');
SELECT count(*) FROM eps_selfjoin('few', 'x, y', 0, group_by => 'tenant') GROUP BY current_date;
SELECT node -> 'Pairs' AS pairs, node -> 'Pairs Only Counted' AS counted, (node -> 'Actual Rows')::int AS rows
FROM scan_node($$ SELECT count(*) FROM eps_selfjoin('many', 'x, y', 5) $$) node;
SELECT count(*) FROM many_within_5;

-- Errors and notices are those of the pairs.
SELECT count(*) FROM eps_selfjoin('spots', 'p', 5, on_invalid => 'skip');
SELECT count(*) FROM (SELECT FROM eps_selfjoin('spots', 'p', 5, on_invalid => 'skip') OFFSET 0) pairs;
SELECT failure($$ SELECT count(*) FROM eps_selfjoin('few', 'x, y', 5, id_col => 'x') $$);

-- A rescan with the same arguments replays the counts.
SELECT id, (SELECT count(*) FROM eps_selfjoin('few', 'x, y', 20) GROUP BY left_id > id ORDER BY 1 LIMIT 1) FROM few ORDER BY 1;

-- A join, with a last step and without
SET gpujoin.force = on;
\set near 'point(a.x, a.y) <-> point(b.x, b.y) <= 5'
EXPLAIN (COSTS OFF) SELECT count(*) FROM many a JOIN many b ON :near AND a.id < b.id;
EXPLAIN (COSTS OFF) SELECT a.id, a.x, count(b.id) FROM few a LEFT JOIN many b ON :near GROUP BY a.id HAVING count(*) > 2;
SELECT a.id, a.x, count(b.id) FROM few a LEFT JOIN few b ON :near AND a.id < b.id GROUP BY a.id ORDER BY 1;
BEGIN;
REVOKE EXECUTE ON FUNCTION count() FROM PUBLIC;
SET LOCAL ROLE pg_read_all_data;
SELECT a.id, count(*) FROM few a LEFT JOIN few b ON :near GROUP BY a.id;
ROLLBACK;
SET parallel_setup_cost = 0;
EXPLAIN (COSTS OFF) SELECT count(*) FROM spots a JOIN spots b ON a.p <-> b.p <= 5;
RESET parallel_setup_cost;

-- What is left to PostgreSQL, and why
SET gpujoin.explain_choice = on;
SELECT scan_node(format('SELECT %s FROM eps_selfjoin(''few'', ''x'', 5) %s', what, how), 'VERBOSE') ? 'Fused Aggregates'
FROM (VALUES ('count(*), sum(distance)', ''), ('count(DISTINCT left_id)', ''), ('count(*)', 'WHERE distance > 0'),
	('count(*)', 'GROUP BY right_id'), ('count(*)', 'GROUP BY ROLLUP (left_id)'), ('count(*)', 'GROUP BY random()'),
	('count(NULL)', ''), ('count(*)', '')) queries (what, how);
RESET gpujoin.explain_choice;
SELECT what, how, join_node(query, 'VERBOSE') ? 'Fused Aggregates' AS fused, forced(query)
FROM (VALUES ('count(*)', 'GROUP BY b.tag'), ('count(*)', 'WHERE b.tag IS NULL'), ('count(*) FILTER (WHERE a.r > 1)', ''),
	('count(a.id + b.id)', ''), ('max(b.id)', ''), ('grouping(a.r), count(*)', 'GROUP BY a.r'),
	('count(*)', 'GROUP BY generate_series(1, a.r)'), ('count(b), count(a)', 'GROUP BY a.tag')) queries (what, how),
	format('SELECT %s FROM spots a LEFT JOIN spots b ON a.p <-> b.p <= 5 %s', what, how) query;
SET gpujoin.enable_aggregates = off;
EXPLAIN (COSTS OFF) SELECT count(*) FROM eps_selfjoin('few', 'x, y', 5);
