\pset format unaligned
\pset null NULL

-- By default, connected components. Rows 1 and 3 are further apart than eps, and chain through 2.
SELECT * FROM eps_cluster('few', 'x, y', 5) ORDER BY 1;
SELECT * FROM eps_cluster('few', 'x, y', 0) ORDER BY 1;

-- min_points counts the row itself. The id of a cluster is that of a core row.
SELECT * FROM eps_cluster('few', 'x, y', 5, 3) ORDER BY 1;
SELECT count(*), count(cluster_id) AS clustered, bool_or(is_core)
FROM eps_cluster('few', 'x, y', 'Infinity', min_points => 9223372036854775807);

-- Row 9 lies between two clusters, and joins the nearer core row. A tie goes to the smaller id.
CREATE TEMP TABLE line (id int PRIMARY KEY, x float8);
INSERT INTO line VALUES (1, -7), (2, -6), (3, -5), (8, -4), (7, 4), (4, 5), (5, 6), (6, 7), (9, 0);
SELECT * FROM eps_cluster('line', 'x', 4, 4) WHERE id >= 7 ORDER BY 1;
UPDATE line SET x = -3.5 WHERE id = 8;
SELECT * FROM eps_cluster('line', 'x', 4, 4) WHERE id >= 7 ORDER BY 1;

-- The same rows as plain SQL gives.
CREATE TEMP TABLE near AS SELECT * FROM many_pairs WHERE distance <= 3;
CREATE TEMP TABLE core AS SELECT left_id AS id FROM near GROUP BY 1 HAVING count(*) >= 5;
CREATE TEMP TABLE heads AS
WITH RECURSIVE reach (id, head) AS (
	SELECT id, id FROM core
	UNION SELECT right_id, head FROM reach JOIN near ON left_id = id WHERE right_id IN (TABLE core))
SELECT id, min(head) AS head FROM reach GROUP BY id;
SELECT * FROM compare($$ SELECT * FROM eps_cluster('many', 'x, y', 3, 5) $$,
	$$ SELECT DISTINCT ON (left_id) left_id, head, left_id IN (TABLE core)
	   FROM near LEFT JOIN heads ON id = right_id ORDER BY left_id, head IS NULL, distance, right_id $$);
SELECT count(DISTINCT cluster_id) AS clusters, count(cluster_id) AS clustered,
	count(*) FILTER (WHERE is_core) AS core
FROM eps_cluster('many', 'x, y', 3, 5);

-- A row with a NULL group meets only itself. One with an unusable position is noise.
CREATE TEMP TABLE holes AS TABLE few;
INSERT INTO holes VALUES (6, NULL, 0, 1), (7, 'NaN', 0, NULL);
SELECT * FROM eps_cluster('holes', 'x, y', 5, group_by => 'tenant') ORDER BY 1;
SELECT * FROM eps_cluster('holes', 'x, y', 5, 2, group_by => 'tenant') ORDER BY 1;
INSERT INTO holes VALUES (NULL, 0, 0, 1);
SELECT count(*) FROM eps_cluster('holes', 'x, y', 5, on_invalid => 'skip');

-- The smallest id is the smallest in the key's own type.
CREATE TEMP VIEW named AS SELECT (13 - id)::numeric AS id, md5(id::text)::uuid AS u, x, y FROM few;
SELECT * FROM eps_cluster('named', 'x, y', 5, id_type => NULL::text) ORDER BY id::int;
SELECT * FROM eps_cluster('named', 'x, y', 5, NULL::uuid, 3, id_col => 'u') ORDER BY 1;
SELECT * FROM eps_cluster('few', 'x, y', 5, min_points => 3, id_type => NULL::text) ORDER BY 1;

-- As a whole row, in a target list, and through a Function Scan.
SELECT c FROM eps_cluster('few', 'x, y', 5, 3) c WHERE NOT is_core ORDER BY id;
SELECT eps_cluster('few', 'x, y', 5, 3, 'L1') ORDER BY 1;
SELECT count(cluster_id), max(ordinality) FROM eps_cluster('few', 'x, y', 5, 3) WITH ORDINALITY;

-- It streams, and the planner expects a row for each row.
SELECT node -> 'Function' AS function, node -> 'Plan Rows' AS expected,
	(node -> 'Actual Rows')::float8 AS returned, node -> 'Build Rows' AS read,
	node ->> 'Device' = current_setting('gpujoin.device') OR current_setting('gpujoin.device') = 'auto'
		AS on_device, node ? 'Filter Arithmetic' AS filtered
FROM scan_node($$ SELECT * FROM eps_cluster('many', 'x, y', 3, 500) $$) node;

SELECT failure($$ SELECT eps_cluster('few', 'x, y', 5, 0) $$);
SELECT failure($$ SELECT eps_cluster('few', 'x, y', 5, min_points => NULL) $$);
SELECT failure($$ SELECT eps_cluster('few', 'x, y', -1) $$);
SELECT failure($$ SELECT eps_cluster('holes', 'x, y', 5) $$);
SELECT failure($$ SELECT eps_cluster('many', 'x, y', 5, id_col => 'tenant') $$);
SELECT failure($$ SELECT eps_cluster('named', 'x, y', 5) $$);
SELECT left(line, 5) AS takes_no_parts
FROM failure($$ SELECT eps_cluster('few', 'x, y', 5, part => 0, parts => 2) $$) line LIMIT 1;
