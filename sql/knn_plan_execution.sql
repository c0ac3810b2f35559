-- GpuKnnJoin under parameters, rescans, cursors, security and parallel workers.
LOAD 'gpujoin';
SET gpujoin.force = on;
SET jit = off;

-- One generic plan serves every limit and radius.
SET plan_cache_mode = force_generic_plan;
PREPARE nearby (float8, bigint, bigint) AS SELECT count(*) AS rows, count(n.id) AS found, sum(n.id) FROM dots a
	LEFT JOIN LATERAL (SELECT id FROM dots b WHERE a.p <-> b.p <= $1
		ORDER BY a.p <-> b.p, id LIMIT $2 OFFSET $3) n ON true;
SELECT knn_node('EXECUTE nearby (1, 2, 0)')->>'Limit' AS "limit";
EXECUTE nearby (1, 2, 0);
EXECUTE nearby (3, NULL, NULL);
EXECUTE nearby (3, 0, 0);
EXECUTE nearby (NULL, 1, 0);
EXECUTE nearby ('NaN', 200, 1);
EXECUTE nearby (-1, 1, 0);
EXECUTE nearby (1, -1, 0);
EXECUTE nearby (1, 1, -1);
RESET plan_cache_mode;

-- Rescans that change the outer rows, the inner rows, the filter and the limit.
SELECT change, knn_verdict(format('SELECT f.id, (SELECT sum(n.id * a.id) FROM dots a, LATERAL (
	SELECT id FROM dots b WHERE %s ORDER BY a.p <-> b.p, id LIMIT %s) n WHERE %s) FROM few f',
	filter, count, outer_filter))
FROM (VALUES
	('outer', 'true', '2', 'a.tenant = f.tenant'),
	('inner', 'b.tenant = f.tenant', '2', 'true'),
	('filter', 'a.p <-> b.p < f.id AND a.id + f.id < b.id', '9', 'true'),
	('group', 'a.id = b.id + f.id', '1', 'true'),
	('limit', 'true', 'f.id - 1', 'true')) v (change, filter, count, outer_filter);

-- Cursors.
CREATE VIEW dot_neighbors AS SELECT a.id AS a, n.id AS b FROM dots a,
	LATERAL (SELECT id FROM dots b WHERE b.id <> a.id ORDER BY a.p <-> b.p, id LIMIT 2) n;
SELECT knn_node('DECLARE c SCROLL CURSOR WITH HOLD FOR TABLE dot_neighbors', 'COSTS OFF') IS NOT NULL AS taken;
BEGIN;
DECLARE c SCROLL CURSOR WITH HOLD FOR TABLE dot_neighbors;
FETCH 3 FROM c;
FETCH BACKWARD 1 FROM c;
COMMIT;
FETCH LAST FROM c;
FETCH FIRST FROM c;
CLOSE c;

-- The join does not see what the statement inserts.
CREATE TABLE dots_copy AS SELECT id, p FROM dots;
SELECT knn_node('INSERT INTO dots_copy SELECT -n.id, a.p FROM dots_copy a,
	LATERAL (SELECT id FROM dots_copy b ORDER BY a.p <-> b.p, id LIMIT 2) n') IS NOT NULL AS taken;
SELECT count(*), count(*) FILTER (WHERE id < 0) AS inserted FROM dots_copy;

-- Toasted columns.
CREATE TABLE dots_wide (id int, p point, body text);
ALTER TABLE dots_wide ALTER body SET STORAGE EXTERNAL;
INSERT INTO dots_wide SELECT id, p, repeat(md5(id::text), 300) FROM dots WHERE id > 120;
SELECT knn_verdict('SELECT a.body AS a, n.body FROM dots_wide a,
	LATERAL (SELECT body FROM dots_wide b ORDER BY a.p <-> b.p, body LIMIT 3) n');

-- Hidden rows are not neighbours, and no function of the query sees them.
CREATE ROLE regress_knn_reader;
CREATE TABLE dots_secret AS TABLE dots;
ALTER TABLE dots_secret ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON dots_secret USING (tenant = 1);
CREATE VIEW dots_fenced WITH (security_barrier) AS SELECT * FROM dots WHERE tenant = 1;
CREATE FUNCTION spy(tenant int, other int) RETURNS bool STABLE COST 0.001 LANGUAGE plpgsql AS $$
BEGIN
	ASSERT tenant = 1, 'a hidden row was seen';
	RETURN true;
END $$;
GRANT SELECT ON dots_secret, dots_fenced TO regress_knn_reader;
SET ROLE regress_knn_reader;
SELECT source, knn_verdict(format('SELECT a.id AS a, n.id FROM %1$s a, LATERAL (SELECT id FROM %1$s b
	WHERE spy(b.tenant, a.id) AND spy(b.tenant, 0) ORDER BY a.p <-> b.p, id LIMIT 2) n', source))
FROM (VALUES ('dots_secret'), ('dots_fenced')) v (source);
SELECT n.id FROM dots_secret a, LATERAL (SELECT id FROM dots b ORDER BY a.p <-> b.p LIMIT 1) n;
RESET ROLE;
DROP TABLE dots_secret;
DROP VIEW dots_fenced;
DROP ROLE regress_knn_reader;

-- Rows that a filter or a crowd of ties leaves unsettled are probed again.
CREATE TABLE crowd AS SELECT i AS id, point(i / 500, 0) AS p FROM generate_series(1, 2000) i;
ANALYZE crowd;
SELECT knn_verdict(query), (knn_node(query)->>'Reprobes')::int > 0 AS probed_again FROM (VALUES
	('SELECT n.id FROM dots a, LATERAL (SELECT id FROM crowd b ORDER BY a.p <-> b.p, id DESC LIMIT 2) n'),
	('SELECT n.id FROM dots a, LATERAL (SELECT id FROM many b WHERE (a.id + b.id) % 100 < 3
		ORDER BY a.p <-> point(b.x, b.y), id LIMIT 2) n'),
	('SELECT n.d FROM crowd a, LATERAL (SELECT a.p <-> b.p AS d FROM crowd b ORDER BY d LIMIT 2) n
		WHERE a.id BETWEEN 900 AND 1100')) v (query);

-- Parallel workers share one build.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 2;
SELECT tail, knn_tail(tail, false) FROM (VALUES
	('ORDER BY d, id LIMIT 3'),
	('WHERE b.tenant = a.tenant AND b.id <> a.id ORDER BY d NULLS FIRST, id LIMIT 40'),
	('WHERE b.id > 1000 ORDER BY d, id LIMIT 3'),
	('ORDER BY d LIMIT 0')) v (tail);
SELECT knn_scalar('SELECT sum(?) FROM dots a');
SELECT knn_node('TABLE dot_neighbors')->>'Build Rows' AS build_rows;

-- A parallel restricted function keeps the join in the leader.
CREATE FUNCTION leader_only(int) RETURNS int STABLE PARALLEL RESTRICTED LANGUAGE plpgsql AS
	'BEGIN RETURN $1; END';
SELECT knn_tail('ORDER BY d, leader_only(id) LIMIT 3', false);
RESET parallel_setup_cost;
RESET parallel_tuple_cost;
RESET min_parallel_table_scan_size;

-- Unforced, a large join goes to the engine. One probe of an index does not, and a tiny join gets no node.
RESET gpujoin.force;
SET max_parallel_workers_per_gather = 0;
CREATE TABLE places AS SELECT i AS id, point(i * 7919 % 1009, i * 37 % 997) AS p FROM generate_series(1, 20000) i;
CREATE INDEX ON places USING gist (p);
ANALYZE places;
SELECT outer_rows, coalesce(knn_node(format(query, outer_rows), 'ANALYZE') ? 'Pairs', false) AS in_engine FROM
	(VALUES ('SELECT n.id FROM places a, LATERAL (SELECT id FROM places b ORDER BY b.p <-> a.p LIMIT 10) n WHERE a.id <= %s'),
		('SELECT (SELECT id FROM places b WHERE b.id <> a.id ORDER BY b.p <-> a.p LIMIT 1) FROM places a WHERE a.id <= %s')) q (query),
	(VALUES (1), (20000)) v (outer_rows) ORDER BY query, outer_rows;
SELECT knn_node('SELECT n.id FROM few a, LATERAL (SELECT id FROM few b
	ORDER BY point(a.x, a.y) <-> point(b.x, b.y) LIMIT 2) n', 'COSTS OFF') IS NOT NULL AS taken;
