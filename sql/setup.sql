CREATE EXTENSION gpujoin;

-- Whatever else the machine has, its CPU can always run a join.
SELECT device, usable, units > 0 AS has_threads, memory_bytes > 0 AS has_memory, reason
FROM gpujoin_devices WHERE device = 'cpu';

-- The error that a query raises, with its SQLSTATE and without its context.
CREATE FUNCTION failure(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	detail text;
	hint text;
BEGIN
	EXECUTE query;
	RETURN NEXT 'no error';
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
	RETURN QUERY SELECT line FROM unnest(ARRAY[SQLSTATE || ' ' || SQLERRM, detail, hint]) line
		WHERE line <> '';
END $$;

-- How many rows a query returns, and how many it lacks or adds compared with another.
CREATE FUNCTION compare(actual text, expected text, OUT rows bigint, OUT missing bigint, OUT extra bigint)
LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('WITH a AS MATERIALIZED (%s), e AS MATERIALIZED (%s)
		SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM (TABLE e EXCEPT ALL TABLE a) d),
			(SELECT count(*) FROM (TABLE a EXCEPT ALL TABLE e) d)', actual, expected)
	INTO rows, missing, extra;
END $$;

-- A query's node of this name as EXPLAIN gives it, or NULL if the plan has none.
CREATE FUNCTION plan_node(name text, query text, options text DEFAULT 'ANALYZE') RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE format('EXPLAIN (FORMAT JSON, %s) %s', options, query) INTO plan;
	RETURN jsonb_path_query_first(plan, 'strict $.** ? (@."Custom Plan Provider" == $name)',
		jsonb_build_object('name', name));
END $$;
CREATE FUNCTION scan_node(query text, options text DEFAULT 'ANALYZE') RETURNS jsonb
RETURN plan_node('GpuJoinScan', query, options);
CREATE FUNCTION join_node(query text, options text DEFAULT 'ANALYZE') RETURNS jsonb
RETURN plan_node('GpuDistanceJoin', query, options);

-- Runs a query with GpuDistanceJoin forced and with it off, and says how the two compare.
CREATE FUNCTION forced(query text) RETURNS text LANGUAGE plpgsql
SET gpujoin.force = on SET gpujoin.enable_distance_join = on AS $$
DECLARE
	rows_of text := format('SELECT array_agg(q::text ORDER BY q::text) FROM (%s OFFSET 0) q', query);
	node jsonb := join_node(rows_of);
	actual text[];
	expected text[];
BEGIN
	EXECUTE rows_of INTO actual;
	SET LOCAL gpujoin.enable_distance_join = off;
	EXECUTE rows_of INTO expected;
	RETURN concat_ws(' ',
		CASE WHEN node IS NULL THEN 'not taken' WHEN NOT node ? 'Pairs' THEN 'not run' END,
		CASE WHEN (node -> 'Parallel Aware')::bool THEN 'parallel' END,
		node ->> 'Join Type', coalesce(cardinality(actual), 0),
		CASE WHEN actual IS DISTINCT FROM expected THEN 'WRONG' END);
END $$;

-- Five rows whose distances are easy to check. Rows 4 and 5 are at the same place.
CREATE TABLE few (id int PRIMARY KEY, x float8, y float8, tenant int);
INSERT INTO few VALUES (1, 0, 0, 1), (2, 3, 4, 1), (3, 3, 5, 2), (4, 20, 0, 2), (5, 20, 0, NULL);

-- Scattered whole numbers, so that plain SQL gives the same distances exactly, many of them at eps.
CREATE TABLE many (id int PRIMARY KEY, x float8, y float8, tenant int);
INSERT INTO many SELECT i, i * i % 101, i * 37 % 89, i % 7 FROM generate_series(1, 1000) i;
ANALYZE few, many;

-- Points with NULLs in every column, and coordinates that the engine cannot take.
CREATE TABLE spots WITH (parallel_workers = 2) AS
SELECT nullif(id, 7) AS id, tenant, nullif(id % 5, 4)::text AS tag, nullif(id % 9, 8) AS r,
	CASE id % 50 WHEN 0 THEN NULL WHEN 1 THEN point('NaN', y) WHEN 2 THEN point(x, 'Infinity')
		WHEN 3 THEN point(1e40, y) ELSE point(x, y) END AS p
FROM many WHERE id <= 200;
ANALYZE spots;

CREATE VIEW many_pairs AS
SELECT a.id::bigint AS left_id, b.id::bigint AS right_id,
	sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)) AS distance,
	a.tenant = b.tenant AS same_tenant
FROM many a, many b;

CREATE TABLE many_within_5 AS
SELECT left_id, right_id, distance FROM many_pairs WHERE left_id < right_id AND distance <= 5;
