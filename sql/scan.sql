\pset format unaligned
\set query '$$ SELECT * FROM eps_selfjoin(''many'', ''x, y'', 5) $$'

-- The node is there in a new session's first query.
EXPLAIN (COSTS OFF) SELECT right_id + 1 FROM eps_selfjoin('few', 'x, y', 5) j WHERE distance > 0;
SELECT right_id + 1 FROM eps_selfjoin('few', 'x, y', 5) j WHERE distance > 0 ORDER BY 1;
SELECT distance, left_id, distance FROM eps_selfjoin('few', 'x, y', 0);
SELECT to_json(j), right_id FROM eps_selfjoin('few', 'x, y', 0, id_type => NULL::text) j;
SELECT count(*) FROM eps_selfjoin('few', 'x, y', 5) WHERE false;

SELECT node ->> 'Build Rows' AS build, node ->> 'Readers' AS readers, node ->> 'Pairs' AS pairs,
	(node ->> 'Actual Rows')::float8 AS returned, node ->> 'Device' IN ('cpu', 'gpu') AS has_device,
	node ?& '{Method, Candidates, Rechecks, Batches, Host Memory, Read Time, Match Time}' AS has_figures
FROM scan_node(:query) node;
SELECT scan_node(:query, 'ANALYZE, TIMING OFF') ? 'Read Time' AS timed, scan_node(:query, 'VERBOSE') ? 'Pairs' AS ran;

-- Estimates follow the table, eps and the options.
CREATE TEMP VIEW tenth AS SELECT * FROM many WHERE id <= 100;
SELECT call, estimate / actual BETWEEN 0.5 AND 2 AS close
FROM unnest(ARRAY[$$eps_selfjoin('many', 'x, y', 5)$$, $$eps_selfjoin('many', 'x, y', 30, 'l1')$$,
		$$eps_selfjoin('many', 'x, y', 20, group_by => 'tenant', both_directions => true)$$,
		$$eps_join('few', 'x, y', 'many', 'x, y', 500, 'linf')$$, $$eps_count('many', 'x', 1, parts => 4)$$,
		$$eps_count('tenth', 'x', 1)$$]) call,
	scan_node('SELECT * FROM ' || call) node,
	LATERAL (SELECT (node ->> 'Plan Rows')::float8 estimate, (node ->> 'Actual Rows')::float8 actual) n;

-- Where the node does not apply, the function does the same.
SELECT form, scan_node(form, 'VERBOSE') IS NOT NULL AS uses_node, c.*
FROM unnest(ARRAY[
	$$SELECT left_id, right_id, distance FROM eps_selfjoin('many', 'x, y', 5) WITH ORDINALITY$$,
	$$SELECT left_id, right_id, distance FROM ROWS FROM (eps_selfjoin('many', 'x, y', 5), abs(1))$$,
	$$SELECT (j).* FROM (SELECT eps_selfjoin('many', 'x, y', 5) j) s$$,
	$$SELECT j.* FROM eps_selfjoin('many', 'x, y', 5) j JOIN many ON id = left_id FOR SHARE OF many$$]) form,
	compare(form, 'TABLE many_within_5') c;

\set halves '$$ SELECT * FROM eps_selfjoin(''many'', ''x, y'', 5, parts => 2) UNION ALL SELECT * FROM eps_selfjoin(''many'', ''x, y'', 5, part => 1, parts => 2) $$'
SELECT scan_node(:halves, 'VERBOSE') IS NOT NULL AS uses_node, * FROM compare(:halves, 'TABLE many_within_5');

-- Rescans with new arguments
EXPLAIN (COSTS OFF) SELECT r, j.* FROM unnest('{1,0}'::int[]) r, eps_selfjoin('few', 'x, y', r) j;
SELECT r, j.* FROM unnest('{1,0}'::int[]) r, eps_selfjoin('few', 'x, y', r) j ORDER BY 1, 2;
SELECT r, (SELECT count(*) FROM eps_selfjoin('few', 'x, y', r)) FROM unnest('{5,100,0,1}'::int[]) r;
SELECT r, (SELECT count(*) FROM (SELECT FROM eps_selfjoin('many', 'x, y', r) LIMIT r) s) FROM unnest('{2,1,3}'::int[]) r;
SELECT f.id, j.* FROM few f
LEFT JOIN LATERAL (SELECT f.x, left_id FROM eps_selfjoin('few', 'x, y', f.y) WHERE right_id = f.id) j ON true ORDER BY 1, 3;

-- Rescans with the same arguments read the table once, as the one NOTICE shows.
CREATE TEMP TABLE holed AS TABLE few UNION ALL SELECT 6, NULL, NULL, NULL;
BEGIN;
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off;
SET LOCAL enable_material = off;
\set inner 'SELECT id FROM few f WHERE EXISTS (SELECT FROM eps_selfjoin(''holed'', ''x, y'', 5, id_type => NULL::text) WHERE right_id <= f.id::text) ORDER BY 1'
SELECT scan_node(:'inner') ->> 'Actual Loops' AS loops;
:inner;
COMMIT;

-- A subquery correlated only by its filter reads it twice at most.
SELECT id, (SELECT count(*) FROM eps_selfjoin('holed', 'x, y', 5) WHERE id IN (left_id, right_id)) FROM few ORDER BY 1;

SET plan_cache_mode = force_generic_plan;
PREPARE within(regclass, text, float8) AS SELECT count(*) FROM eps_selfjoin($1, $2, $3);
EXPLAIN (COSTS OFF) EXECUTE within('few', 'x', 0);
EXECUTE within('few', 'x', 0);
EXECUTE within('many', 'x, y', 5);
SELECT failure($$ EXECUTE within('few', 'x', NULL) $$);
RESET plan_cache_mode;

-- Cursors. The engine's buffers are mapped only while a join is open.
CREATE FUNCTION pg_temp.is_open() RETURNS boolean LANGUAGE sql RETURN pg_read_file('/proc/self/maps') LIKE '%memfd:%';
SET gpujoin.batch_rows = 10;
SELECT count(*) FROM (SELECT FROM eps_selfjoin('many', 'x, y', 5) LIMIT 3) s;
SELECT pg_temp.is_open();

BEGIN;
DECLARE one NO SCROLL CURSOR FOR SELECT 1 / (distance <= 5)::int AS ok FROM eps_selfjoin('many', 'x, y', 5);
SELECT pg_temp.is_open();
FETCH 2 FROM one;
SELECT pg_temp.is_open(), count(*) FROM eps_selfjoin('few', 'x, y', 5);
MOVE FORWARD ALL IN one;
\echo :ROW_COUNT
SELECT pg_temp.is_open();

DECLARE two NO SCROLL CURSOR FOR SELECT true AS ok FROM eps_selfjoin('many', 'x, y', 5);
FETCH two;
CLOSE two;
SELECT pg_temp.is_open();

-- A cursor outlives a subtransaction that fetched from it, but not one that it failed in.
CREATE TEMP SEQUENCE fetched;
DECLARE three NO SCROLL CURSOR FOR SELECT 6 / (3 - nextval('fetched')) AS n FROM eps_selfjoin('many', 'x, y', 5);
SAVEPOINT s;
FETCH three;
ROLLBACK TO s;
FETCH three;
SELECT pg_temp.is_open();
FETCH three;
ROLLBACK TO s;
SELECT pg_temp.is_open();

DECLARE back SCROLL CURSOR FOR SELECT distance FROM eps_selfjoin('few', 'x, y', 0, both_directions => true);
FETCH ALL back;
FETCH BACKWARD ALL back;
DECLARE held CURSOR WITH HOLD FOR SELECT FROM eps_selfjoin('many', 'x, y', 5);
MOVE 100 IN held;
COMMIT;
SELECT pg_temp.is_open();
MOVE ALL IN held;
\echo :ROW_COUNT

SELECT failure($$ SELECT 1 / (left_id - left_id) FROM eps_selfjoin('many', 'x, y', 5) $$);
SELECT pg_temp.is_open();
