\pset format unaligned
CREATE TEMP TABLE incoming (id bigint, p point, owner smallint);
INSERT INTO incoming VALUES (2, '(3,4)', 2), (9, '(20,1)', 2);

SELECT * FROM eps_join('incoming', 'p', 'few', 'x, y', 1) ORDER BY 1, 2;
SELECT * FROM eps_join('few', 'x, y', 'incoming', 'p', 1) ORDER BY 1, 2;
SELECT * FROM eps_join('incoming', 'p', 'few', 'x, y', 1, exclude_same_id => true) ORDER BY 1, 2;
SELECT * FROM eps_join('incoming', 'p', 'few', 'x, y', 1,
	left_group_by => 'owner', right_group_by => 'tenant') ORDER BY 1, 2;
SELECT * FROM eps_join('incoming', 'p', 'few', 'x, y', 1,
	group_by => 'tenant', left_group_by => 'owner') ORDER BY 1, 2;
SELECT * FROM eps_join(eps => 0, right_cols => ARRAY['x', 'y'], right_tbl => 'few',
	left_cols => '{p}', left_tbl => 'incoming', left_id_col => 'owner, id', id_type => NULL::text);

SELECT * FROM compare($$ SELECT * FROM eps_join('many', 'x, y', 'many', 'x, y', 5) $$,
	$$ SELECT left_id, right_id, distance FROM many_pairs WHERE distance <= 5 $$);
SELECT * FROM compare(
	$$ SELECT j.* FROM generate_series(0, 3) p,
		eps_join('many', 'x, y', 'many', 'x, y', 5, exclude_same_id => true, part => p, parts => 4) j $$,
	$$ SELECT left_id, right_id, distance FROM many_pairs WHERE distance <= 5 AND left_id <> right_id $$);

CREATE TEMP TABLE nothing (LIKE few);
SELECT * FROM eps_join('nothing', 'x, y', 'few', 'x, y', 100);
SELECT * FROM eps_join('few', 'x, y', 'nothing', 'x, y', 100);

SELECT failure($$ SELECT * FROM eps_join('incoming', 'p', 'few', 'x', 1) $$);
SELECT failure($$ SELECT * FROM eps_join('incoming', 'p', 'few', 'x, y', 1, left_group_by => 'owner') $$);
