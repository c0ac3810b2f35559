\pset format unaligned
\set total '$$ SELECT count(*), sum(left_id * right_id), max(distance) FROM eps_selfjoin(''many'', ''x, y'', 5) $$'
SET max_parallel_workers_per_gather = 2;

-- Small joins stay in one process.
SELECT node ->> 'Parallel Aware' AS parallel, node ->> 'Readers' AS readers FROM scan_node(:total) node;

-- TOAST counts toward the number of readers.
CREATE TABLE toasted (id int, v float8[]);
ALTER TABLE toasted ALTER v SET STORAGE EXTERNAL;
INSERT INTO toasted SELECT id, array_fill(0::float8, ARRAY[1200]) || x || y FROM many;
ANALYZE toasted;
SELECT node ->> 'Readers' AS readers, node ->> 'Pairs' AS pairs
FROM scan_node($$ SELECT * FROM eps_selfjoin('toasted', 'v', 5) $$) node;
ALTER TABLE toasted SET (parallel_workers = 0);
SELECT scan_node($$ SELECT * FROM eps_selfjoin('toasted', 'v', 5) $$) ->> 'Readers' AS readers;
SHOW parallel_setup_cost;

SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
SET gpujoin.batch_rows = 50;
SELECT count(*), sum(left_id * right_id), max(distance) FROM many_within_5;

-- An aggregate runs in the workers. Rows for the client are not worth a Gather.
SET gpujoin.enable_aggregates = off;
EXPLAIN (COSTS OFF) SELECT count(*) FROM eps_selfjoin('many', 'x, y', 5);
EXPLAIN (COSTS OFF) SELECT * FROM eps_selfjoin('many', 'x, y', 5);
EXPLAIN (COSTS OFF) SELECT max(left_id) FROM eps_selfjoin('many', 'x, y', 5, id_type => NULL::text);
SELECT node ->> 'Actual Loops' AS processes, node ->> 'Readers' AS readers, node ->> 'Pairs' AS pairs
FROM scan_node(:total) node;
\set run 'SELECT count(*), sum(left_id * right_id), max(distance) FROM eps_selfjoin(''many'', ''x, y'', 5)'
:run;
SET max_parallel_workers = 0;
:run;
RESET max_parallel_workers;

-- A view that parallel mode would break keeps the whole query out of it.
CREATE SEQUENCE numbers;
CREATE VIEW numbered AS SELECT nextval('numbers') AS id, x, y FROM many;
SELECT node ->> 'Parallel Aware' AS parallel, node ->> 'Readers' AS readers, node ->> 'Pairs' AS pairs
FROM scan_node($$ SELECT count(*) FROM eps_selfjoin('numbered', 'x, y', 5) $$) node;
DROP VIEW numbered;
DROP SEQUENCE numbers;

-- From here on the workers do all the reading and all the returning.
SET parallel_leader_participation = off;
:run;
SELECT count(*), sum(neighbors) FROM eps_count('many', 'x, y', (SELECT max(y) FROM few));

CREATE TABLE keyed AS SELECT md5(id::text)::uuid AS id, id AS n, 'tenant ' || tenant AS tenant, ARRAY[x, y] AS v FROM many;
INSERT INTO keyed VALUES (md5('a')::uuid, 1001, 'a', NULL), (md5('b')::uuid, 1002, NULL, '{1,1}');
ANALYZE keyed;
SELECT * FROM compare(
	$$ SELECT * FROM eps_selfjoin('keyed', 'v', 5, NULL::uuid, group_by => 'tenant') $$,
	$$ SELECT a.id, b.id, distance FROM many_pairs JOIN keyed a ON a.n = left_id JOIN keyed b ON b.n = right_id
		WHERE a.id < b.id AND distance <= 5 AND same_tenant $$);

CREATE TABLE parted (LIKE many) PARTITION BY HASH (id);
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted TABLE many;
ANALYZE parted;
SELECT node ->> 'Readers' AS readers, node ->> 'Pairs' AS pairs
FROM scan_node($$ SELECT * FROM eps_selfjoin('parted', 'x, y', 5) $$) node;

-- Errors come through from a worker that reads, and from one that returns.
INSERT INTO parted VALUES (17, 0, 0, 0);
SELECT failure($$ SELECT count(*) FROM eps_selfjoin('parted', 'x, y', 5) $$);
UPDATE keyed SET v = '{1,2,3}' WHERE n % 3 = 1 AND v IS NOT NULL;
SELECT failure($$ SELECT count(*) FROM eps_selfjoin('keyed', 'v', 5, id_col => 'n') $$) LIMIT 1;
SELECT count(*) FROM eps_count('keyed', 'v', 5, id_col => 'n', on_invalid => 'skip');

-- A Gather that stops early, and one that is rescanned
SET parallel_tuple_cost = 0;
SET enable_material = off;
\set limited 'SELECT count(*) FROM (SELECT * FROM eps_selfjoin(''many'', ''x, y'', 100) WHERE sqrt(distance) > 1 LIMIT 100000) s'
\set rescanned 'SELECT * FROM (SELECT count(*) FROM eps_selfjoin(''many'', ''x, y'', 5)) s RIGHT JOIN (VALUES (1), (2), (3)) v ON true'
SELECT scan_node(:'limited', 'VERBOSE') ->> 'Parallel Aware' AS parallel;
SELECT scan_node(:'rescanned') ->> 'Actual Loops' AS loops;
:limited;
:rescanned;
RESET parallel_leader_participation;
:limited;
:rescanned;

-- Two joins open at once
\set two 'SELECT count(*) FROM eps_selfjoin(''many'', ''x, y'', 5) a JOIN eps_selfjoin(''many'', ''x, y'', 6) b USING (left_id, right_id)'
SELECT scan_node(:'two') ->> 'Parallel Aware' AS parallel;
:two;

DROP TABLE toasted, keyed, parted;
