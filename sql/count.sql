\pset format unaligned
\pset null NULL
SELECT * FROM eps_count('few', 'x, y', 5) ORDER BY 1;
SELECT * FROM compare($$ SELECT * FROM eps_count('many', 'x, y', 2) $$,
	$$ SELECT left_id, count(*) FILTER (WHERE distance <= 2) - 1 FROM many_pairs GROUP BY 1 $$);

-- A NULL group has no neighbours. An unusable position has no count.
CREATE TEMP TABLE holes AS TABLE few;
INSERT INTO holes VALUES (6, NULL, 0, 1), (7, 'NaN', 0, NULL);
SELECT * FROM eps_count('holes', 'x, y', 5, group_by => 'tenant') ORDER BY 1;
SELECT * FROM eps_count('holes', 'x, y', 5, id_type => NULL::text, id_col => 'id, id') ORDER BY 1;

SET client_min_messages = warning;
SELECT * FROM compare(
	$$ SELECT c.* FROM generate_series(0, 2) p, eps_count('holes', 'x, y', 5, part => p, parts => 3) c $$,
	$$ SELECT * FROM eps_count('holes', 'x, y', 5) $$);
