-- The shapes that GpuKnnJoin takes, and those that it leaves alone.
LOAD 'gpujoin';

-- The GpuKnnJoin that ran a query, as EXPLAIN gives it, or NULL if there was none.
CREATE FUNCTION knn_node(query text, options text DEFAULT 'ANALYZE') RETURNS jsonb
RETURN plan_node('GpuKnnJoin', query, 'VERBOSE, ' || options);

-- Runs a query with the node forced and with it off. The tables keep the order of the rows.
CREATE FUNCTION knn_verdict(query text, ordered bool DEFAULT true) RETURNS text
LANGUAGE plpgsql SET gpujoin.force = on SET gpujoin.enable_distance_join = on AS $$
DECLARE
	node jsonb := knn_node(query);
	listing text := CASE WHEN ordered THEN 'SELECT row_number() OVER (), t::text FROM %s t'
		ELSE 'SELECT t::text FROM %s t' END;
	workers text := current_setting('max_parallel_workers_per_gather');
	result record;
BEGIN
	IF node IS NULL THEN
		RETURN 'not taken';
	END IF;
	EXECUTE 'CREATE TEMP TABLE forced AS ' || query;
	SET LOCAL gpujoin.enable_distance_join = off;
	SET LOCAL max_parallel_workers_per_gather = 0;
	EXECUTE 'CREATE TEMP TABLE plain AS ' || query;
	PERFORM set_config('max_parallel_workers_per_gather', workers, true);
	result := compare(format(listing, 'forced'), format(listing, 'plain'));
	DROP TABLE forced, plain;
	RETURN CASE WHEN (node->>'Actual Loops')::int = 0 THEN 'not run'
		WHEN result.missing + result.extra > 0 THEN format('WRONG %s', result)
		ELSE format('%s%s rows', CASE WHEN (node->>'Parallel Aware')::bool THEN 'parallel, ' END, result.rows) END;
END $$;

-- A lattice, so that ties abound, with repeats, NULLs, NaNs and infinities.
CREATE TABLE dots (id int PRIMARY KEY, p point, tenant int, name text);
INSERT INTO dots SELECT i, point(i * i % 17, i * 5 % 13), nullif(i % 5, 4), 'dot ' || i % 11
FROM generate_series(1, 150) i;
INSERT INTO dots VALUES (151, NULL, 1, 'none'), (152, NULL, 2, NULL), (153, '(NaN,1)', 1, 'nan'),
	(154, '(Infinity,0)', 2, 'far'), (155, NULL, 1, 'none'), (156, '(3,3)', 9, 'alone');
ANALYZE dots;

CREATE FUNCTION knn_tail(tail text, ordered bool DEFAULT true) RETURNS text LANGUAGE sql AS $$
	SELECT knn_verdict('SELECT a.id AS a, n.* FROM dots a,
		LATERAL (SELECT b.id, a.p <-> b.p AS d FROM dots b ' || tail || ') n', ordered)
$$;

-- Orders and limits.
SELECT tail, knn_tail(tail) FROM (VALUES
	('ORDER BY d, id LIMIT 1'),
	('ORDER BY b.p <-> a.p, id DESC LIMIT 7'),
	('ORDER BY d, name DESC NULLS LAST, id LIMIT 4'),
	('ORDER BY d, abs(a.id - b.id), id LIMIT 4'),
	('ORDER BY d NULLS FIRST, id LIMIT 5'),
	('ORDER BY 1 - (a.p <-> b.p) DESC, id LIMIT 6'),
	('ORDER BY -(a.p <-> b.p) DESC NULLS LAST, id LIMIT 6'),
	('ORDER BY (a.p <-> b.p) / 1000, id LIMIT 3'),
	('ORDER BY (a.p <-> b.p) + 1e16, id LIMIT 3'),
	('ORDER BY d, id LIMIT 154'),
	('ORDER BY d, id LIMIT 9223372036854775807 OFFSET 150'),
	('ORDER BY d, id LIMIT NULL'),
	('ORDER BY d, id LIMIT 0'),
	('ORDER BY d, id OFFSET 1 LIMIT 2')) v (tail);

-- Filters come before the limit.
SELECT filter, knn_tail('WHERE ' || filter || ' ORDER BY d, id LIMIT 3') FROM (VALUES
	('b.id <> a.id'),
	('b.id < a.id'),
	('b.tenant = a.tenant'),
	('b.tenant = a.tenant AND b.tenant = 1'),
	('b.name = a.name AND (a.id < b.id AND b.id % 2 = 0)'),
	('b.tenant IS DISTINCT FROM a.tenant'),
	('(a.id + b.id) % 40 = 0'),
	('a.id < 5'),
	('a.p <-> b.p <= 1'),
	('a.p <-> b.p < a.tenant'),
	('a.p <-> b.p > 4'),
	('a.p <-> b.p <= 1 OR b.p IS NULL'),
	('b.id IN (SELECT id * 30 FROM few)'),
	('b.id > 1000')) v (filter);

-- Without a tie-break, the distances are all that is certain.
SELECT knn_verdict('SELECT a.id, n.d FROM dots a,
	LATERAL (SELECT a.p <-> b.p AS d FROM dots b WHERE b.tenant = a.tenant ORDER BY d LIMIT 31) n');

-- Joins. Their conditions come after the limit, and an unmatched row has NULL in every column.
CREATE FUNCTION knn_join_as(kind text, condition text) RETURNS text LANGUAGE sql AS $$
	SELECT knn_verdict(format('SELECT a.id AS a, n.*, to_json(n) FROM dots a %s JOIN LATERAL (
		SELECT b.id, 1 AS one, a.id AS again, coalesce(b.name, ''?'') AS name FROM dots b
		WHERE b.tenant = a.tenant AND b.id <> a.id ORDER BY a.p <-> b.p, b.id LIMIT 2) n ON %s',
		kind, condition), false)
$$;
SELECT kind, condition, knn_join_as(kind, condition) FROM (VALUES
	('INNER', 'n.id % 2 = 0 AND n.name <> a.name'),
	('LEFT', 'true'),
	('LEFT', 'n.id % 2 = 0 AND a.id % 3 = 0'),
	('LEFT', 'n.id > a.id WHERE coalesce(n.id, 0) % 2 = 0'),
	('LEFT', 'n.id > a.id WHERE n.id IS NULL'),
	('LEFT', 'current_user = ''nobody''')) v (kind, condition);

-- Inputs of every kind, and joins around the node.
CREATE TABLE dots_split (LIKE dots) PARTITION BY HASH (id);
CREATE TABLE dots_split_0 PARTITION OF dots_split FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE dots_split_1 PARTITION OF dots_split FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO dots_split TABLE dots;
CREATE FUNCTION nearest_dots(q point, k int) RETURNS SETOF dots STABLE LANGUAGE sql AS
	'SELECT * FROM dots ORDER BY p <-> q, id LIMIT k';

SELECT input, knn_verdict(query, false) FROM (VALUES
	('partitions', 'SELECT a.id AS a, n.id FROM dots_split a,
		LATERAL (SELECT id FROM dots_split b ORDER BY a.p <-> b.p, id LIMIT 2) n'),
	('a CTE', 'WITH c AS MATERIALIZED (TABLE dots) SELECT a.id AS a, n.id FROM c a,
		LATERAL (SELECT id FROM c b ORDER BY a.p <-> b.p, id LIMIT 2) n'),
	('joins', 'SELECT a.id AS a, f.id AS f, n.* FROM dots a JOIN few f USING (tenant),
		LATERAL (SELECT id, g.x, b AS whole FROM dots b LEFT JOIN few g USING (id)
			WHERE id <> f.id ORDER BY a.p <-> b.p, id LIMIT 2) n'),
	('a placeholder', 'SELECT f.id AS f, n.id FROM few f LEFT JOIN
		(SELECT id, coalesce(p, ''(0,0)'') AS p FROM dots WHERE id > 2) a USING (id) LEFT JOIN
		LATERAL (SELECT id FROM dots b ORDER BY a.p <-> b.p, id LIMIT 2) n ON true'),
	('expressions', 'SELECT a.id AS a, n.id FROM few a,
		LATERAL (SELECT id FROM many b ORDER BY point(a.x, a.y) <-> point(b.x, b.y), id LIMIT 4) n'),
	('an inlined function', 'SELECT a.id AS a, n.name FROM dots a, nearest_dots(a.p, 2) n'),
	('two hops', 'SELECT a.id AS a, n.id AS n, m.id AS m FROM dots a LEFT JOIN
		LATERAL (SELECT * FROM dots b WHERE b.id > a.id ORDER BY a.p <-> b.p, id LIMIT 2) n ON true LEFT JOIN
		LATERAL (SELECT * FROM dots c WHERE c.id > n.id ORDER BY n.p <-> c.p, id LIMIT 2) m ON m.id <> n.id + 1')) v (input, query);

-- Scalar subqueries.
CREATE FUNCTION knn_scalar(query text) RETURNS text LANGUAGE sql AS $$
	SELECT knn_verdict(replace(query, '?', '(SELECT b.id FROM dots b
		WHERE b.tenant = a.tenant AND b.id <> a.id ORDER BY a.p <-> b.p, b.id LIMIT 1)'), false)
$$;
SELECT query, knn_scalar(query) FROM (VALUES
	('SELECT id AS a, ? FROM dots a'),
	('SELECT coalesce(?, 0) + 1 AS x, ?::text AS y FROM dots a WHERE id > 100'),
	('SELECT tenant, sum(?) FROM dots a GROUP BY tenant'),
	('SELECT count(x) FROM (SELECT ? AS x FROM dots a JOIN few USING (tenant)) s'),
	('WITH c AS (SELECT id AS a, ? FROM dots a ORDER BY 2, 1 LIMIT 9) TABLE c'),
	('SELECT CASE WHEN id > 3 THEN ? END FROM dots a'),
	('SELECT (SELECT 1 / a.id FROM dots b ORDER BY a.p <-> b.p LIMIT 1) FROM dots a'),
	('SELECT ? FROM dots a GROUP BY a.id'),
	('SELECT ? FROM dots a FOR UPDATE')) v (query);

-- Ties, a join that depends on the outer row, and a further subquery.
SELECT tail, knn_tail(tail, false) FROM (VALUES
	('ORDER BY d FETCH FIRST 1 ROW WITH TIES'),
	('JOIN few f ON f.id = a.id ORDER BY d, b.id LIMIT 1'),
	('WHERE b.id > (SELECT min(id) FROM few WHERE tenant = a.tenant) ORDER BY d, b.id LIMIT 1')) v (tail);

-- What is not taken, and why.
SET gpujoin.explain_choice = on;
SELECT count(*) AS queries, count(*) FILTER (WHERE knn_tail(tail) = 'not taken') AS not_taken FROM (VALUES
	('ORDER BY d DESC LIMIT 1'),
	('ORDER BY a.id + b.id LIMIT 1'),
	('ORDER BY d LIMIT a.tenant'),
	('ORDER BY d LIMIT 1 FOR SHARE'),
	('ORDER BY d, random() LIMIT 1'),
	('ORDER BY d, generate_series(1, 2) LIMIT 1'),
	('ORDER BY d, row_number() OVER () LIMIT 1'),
	('GROUP BY b.id ORDER BY d LIMIT 1')) v (tail);
SELECT knn_verdict('SELECT n.d FROM dots a,
	LATERAL (SELECT DISTINCT a.p <-> b.p AS d FROM dots b ORDER BY d LIMIT 2) n');
SELECT knn_verdict('SELECT n.id FROM dots a,
	LATERAL (SELECT id FROM dots b ORDER BY a.p <-> b.p LIMIT 2) n FOR UPDATE OF a');
