\pset format unaligned
SELECT * FROM eps_selfjoin('few', 'x, y', 5) ORDER BY 1, 2;
SELECT * FROM eps_selfjoin('few', 'x, y', 4.999999999999999) ORDER BY 1, 2;
SELECT * FROM eps_selfjoin('few', 'x, y', 0);
SELECT count(*) FROM eps_selfjoin('few', 'x, y', 'Infinity');
SELECT * FROM eps_selfjoin('few', 'x, y', 1, both_directions => true) ORDER BY 1, 2;
SELECT * FROM eps_selfjoin('few', 'x, y', 0, include_self => true) ORDER BY 1, 2;
SELECT * FROM compare($$ SELECT * FROM eps_selfjoin('many', 'x, y', 5) $$, 'TABLE many_within_5');
SELECT * FROM compare(
	$$ SELECT * FROM eps_selfjoin('many', 'x, y', 5, both_directions => true, include_self => true) $$,
	$$ SELECT left_id, right_id, distance FROM many_pairs WHERE distance <= 5 $$);

-- Metrics, by position and by name, in any case
SELECT * FROM eps_selfjoin('few', 'x, y', 7, 'L1') ORDER BY 1, 2;
SELECT * FROM eps_selfjoin('few', 'x, y', 4, metric => 'Chebyshev') ORDER BY 1, 2;
SELECT * FROM eps_selfjoin('few', 'x, y', -60, metric => 'inner_product') ORDER BY 1, 2;
SELECT left_id, right_id, round(distance::numeric, 6)
FROM eps_selfjoin('few', 'x, y', 0.01, metric => 'cosine') ORDER BY 1, 2;
SELECT left_id, right_id, round(distance::numeric, 3)
FROM eps_selfjoin('few', 'x, y', 112000, metric => 'haversine') ORDER BY 1, 2;
SELECT left_id, right_id, round(distance::numeric, 9)
FROM eps_selfjoin('few', 'x, y', 1.5, metric => 'angular') ORDER BY 1, 2;

-- Shares are disjoint and add up to the whole.
SELECT * FROM compare(
	$$ SELECT j.* FROM generate_series(0, 2) p, eps_selfjoin('many', 'x, y', 5, part => p, parts => 3) j $$,
	'TABLE many_within_5');
SELECT count(*) BETWEEN 1 AND (SELECT count(*) / 2 FROM many_within_5) AS a_share
FROM eps_selfjoin('many', 'x, y', 5, part => 2, parts => 3);

-- Far from the origin, a small gap is not lost.
CREATE TEMP TABLE far (id int, p point);
INSERT INTO far VALUES (1, '(7e8,-9e9)'), (2, '(700000000.0625,-9e9)'), (3, '(700000003,-9e9)'), (4, '(1,1)');
SELECT * FROM eps_selfjoin('far', 'p', 1);

-- Equal rows all find each other, however many there are.
CREATE TEMP TABLE copies AS SELECT i AS id, 0.1::float8 AS x, 0.7::float8 AS y FROM generate_series(1, 1200) i;
SELECT count(*), max(distance) FROM eps_selfjoin('copies', 'x, y', 0, metric => 'cosine');

CREATE TEMP TABLE nothing (LIKE few);
SELECT * FROM eps_selfjoin('nothing', 'x, y', 1);
