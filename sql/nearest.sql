\pset format unaligned
SELECT * FROM knn_selfjoin('few', 'x, y', 2) ORDER BY left_id, rank;
SELECT * FROM knn_selfjoin('few', 'x, y', 2, max_distance => 5) ORDER BY left_id, rank;
SELECT * FROM knn_selfjoin('few', 'x, y', 9, group_by => 'tenant') ORDER BY left_id, rank;
SELECT count(*) FROM knn_selfjoin('few', 'x, y', 9223372036854775807);

-- A tie goes to the smaller id in the id's own order, where 9 comes before 10.
CREATE TEMP TABLE level (id numeric, p point);
INSERT INTO level VALUES (10, '(3,3)'), (9, '(3,5)'), (2, '(3,4)');
SELECT * FROM knn_join('level', 'p', 'level', 'p', 2, id_type => NULL::text) ORDER BY 1, rank;
SELECT * FROM knn_join('level', 'p', 'level', 'p', 1, id_type => NULL::text, exclude_same_id => true)
ORDER BY 1;

CREATE TEMP TABLE ranked AS
SELECT left_id, right_id, distance,
	rank() OVER (PARTITION BY left_id ORDER BY distance, right_id)
FROM many_pairs WHERE left_id <> right_id AND distance < 30;
SELECT * FROM compare($$ SELECT * FROM knn_selfjoin('many', 'x, y', 7) $$,
	$$ SELECT * FROM ranked WHERE rank <= 7 $$);
SELECT * FROM compare(
	$$ SELECT j.* FROM generate_series(0, 2) p, knn_join('many', 'x, y', 'many', 'x, y', 7,
		exclude_same_id => true, max_distance => 5, part => p, parts => 3) j $$,
	$$ SELECT * FROM ranked WHERE rank <= 7 AND distance <= 5 $$);

SELECT node -> 'Plan Rows' AS estimate, node -> 'Pairs' AS pairs, node ? 'CPU Rows' AS has_cpu_rows
FROM scan_node($$ SELECT * FROM knn_join('few', 'x, y', 'many', 'x, y', 7) $$) node;

CREATE TEMP TABLE nothing (LIKE few);
SELECT * FROM knn_join('nothing', 'x, y', 'few', 'x, y', 1);
SELECT * FROM knn_join('few', 'x, y', 'nothing', 'x, y', 1);

SELECT failure($$ SELECT * FROM knn_selfjoin('few', 'x, y', 0) $$);
SELECT failure($$ SELECT * FROM knn_selfjoin('few', 'x, y', NULL) $$);
SELECT failure($$ SELECT * FROM knn_selfjoin('few', 'x, y', 1, max_distance => -1) $$);
SELECT failure($$ SELECT * FROM knn_selfjoin('few', 'x, y', 1, max_distance => 'NaN') $$);
