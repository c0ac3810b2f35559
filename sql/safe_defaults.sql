-- A call that is probably a mistake is an error with a hint, since results are used to delete rows.
\pset format unaligned
\pset tuples_only on

-- Columns that are named as degrees need a metric, and the longitude comes first.
CREATE TEMP TABLE degrees AS
SELECT id, x AS lon, y AS lat, x AS "Pickup_Longitude", y AS "Pickup_Latitude", x AS "startLng", y AS "startLat",
	x AS ra, y AS decl, x AS from_lon, y AS to_lat, x AS along, y AS alat
FROM (VALUES (1, 10.0, 80.0), (2, 11.0, 80.0)) v (id, x, y);
SELECT failure(format($$ SELECT * FROM eps_selfjoin('degrees', %L, 1) $$, cols))
FROM unnest(ARRAY['lon, lat', 'LAT, LON', '"Pickup_Longitude", "Pickup_Latitude"', '"startLng", "startLat"',
	'ra, decl', 'from_lon, to_lat', 'along, alat']) cols;
SELECT min(line) FILTER (WHERE line ~ '^(22|no error)') FROM unnest(ARRAY[
	$$ eps_join('degrees', 'along, alat', 'degrees', 'lon, lat', 1) $$,
	$$ knn_selfjoin('degrees', 'lon, lat', 1) $$,
	$$ eps_count('degrees', 'lon, lat', 1) $$,
	$$ eps_cluster('degrees', 'lon, lat', 1) $$,
	$$ eps_suggest('degrees', 'lon, lat', 1) $$]) WITH ORDINALITY c (call, n),
	failure('SELECT * FROM ' || call) line GROUP BY n ORDER BY n;
SELECT failure($$ SELECT * FROM eps_selfjoin('degrees', 'lat, lon', 1, metric => 'haversine') $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('degrees', 'decl, ra', 1, metric => 'angular') $$);
SELECT count(*) FROM eps_selfjoin('degrees', 'lat, lon', 0);
SELECT * FROM eps_selfjoin('degrees', 'lat, lon', 1, metric => 'l2');
SELECT round(distance) FROM eps_selfjoin('degrees', 'lon, lat', 20000, metric => 'haversine');
SELECT gpujoin_distance(ARRAY[lon, lat], ARRAY[lat, lon]) FROM degrees WHERE id = 1;

-- A function cannot read a WITH query, and does not read the table of that name instead.
SELECT failure($$ WITH few AS (SELECT * FROM few WHERE id < 3) SELECT * FROM eps_selfjoin('few', 'x, y', 5) $$);
SELECT min(line) FROM unnest(ARRAY[
	$$ WITH few AS (SELECT 1) SELECT (SELECT count(*) FROM knn_join('many', 'x', 'few', 'x', 1)) $$,
	$$ WITH few AS (SELECT 1), later AS (SELECT * FROM eps_count('few', 'x', 1)) TABLE later $$,
	$$ WITH few AS (SELECT 1) SELECT eps_suggest('few', 'x', 1) $$,
	$$ WITH few AS (SELECT 1) DELETE FROM degrees WHERE id IN (SELECT right_id FROM eps_selfjoin('few', 'x', 1)) $$,
	$$ WITH few AS (SELECT 1) SELECT * FROM (SELECT * FROM eps_count('many', 'x', eps_suggest('few', 'x', 1))) s $$,
	-- At these places the name still means the table.
	$$ WITH few AS (SELECT * FROM eps_count('few', 'x', 1)) TABLE few $$,
	$$ WITH earlier AS (SELECT * FROM eps_count('few', 'x', 1)), few AS (SELECT 1) TABLE earlier $$,
	$$ SELECT * FROM (WITH few AS (SELECT 1) TABLE few) s, eps_count('few', 'x', 1) $$])
	WITH ORDINALITY q (query, n), failure(query) line GROUP BY n ORDER BY n;
WITH few AS (SELECT 1) SELECT count(*) FROM eps_count('public.few', 'x', 1);

-- Integers that float64 would round.
CREATE TEMP TABLE nanoseconds AS
SELECT i AS id, 1700000000000000000 + i AS at, 1e20 + i AS wide, 2::int8 ^ 60 AS floating, i::int8 << 55 AS exact
FROM generate_series(1, 3) i;
SELECT failure($$ SELECT * FROM eps_selfjoin('nanoseconds', 'at', 0) $$);
SELECT min(line) FROM unnest(ARRAY[
	$$ eps_selfjoin('nanoseconds', 'at', 255999) $$,
	$$ eps_selfjoin('nanoseconds', 'wide', 1) $$,
	$$ knn_selfjoin('nanoseconds', 'at', 1) $$,
	$$ eps_selfjoin('nanoseconds', 'at', 256000) $$,
	$$ eps_selfjoin('nanoseconds', 'floating', 0) $$,
	$$ knn_selfjoin('nanoseconds', 'exact', 1) $$]) WITH ORDINALITY c (call, n),
	failure('SELECT * FROM ' || call) line GROUP BY n ORDER BY n;
SELECT gpujoin_distance(ARRAY[min(at)], ARRAY[max(at)]) FROM nanoseconds;

-- A primary key beside another column named id, and the key of a view's table.
CREATE TEMP TABLE parcels (code int PRIMARY KEY, id int, x int);
INSERT INTO parcels VALUES (10, 2, 0), (20, 1, 1);
CREATE TEMP VIEW with_both AS TABLE parcels;
CREATE TEMP VIEW with_key AS SELECT code AS number, x FROM parcels WHERE x >= 0;
CREATE TEMP VIEW nested AS TABLE with_key;
CREATE TEMP VIEW repeating AS SELECT code, x FROM parcels, generate_series(1, 2);
SELECT failure($$ SELECT * FROM eps_selfjoin('parcels', 'x', 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('with_both', 'x', 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('repeating', 'x', 1) $$);
SELECT * FROM eps_selfjoin('parcels', 'x', 1, id_col => 'code');
SELECT * FROM eps_selfjoin('with_both', 'x', 1, id_col => 'id');
SELECT * FROM eps_selfjoin('with_key', 'x', 1);
SELECT * FROM eps_selfjoin('nested', 'x', 1);
SELECT eps_suggest('parcels', 'x', 1);

-- What on_invalid => 'skip' does not hide.
CREATE TEMP TABLE repeated (id int, v float8[]);
INSERT INTO repeated VALUES (1, '{0, 0}'), (2, '{0, 0}'), (2, '{0, 0, 0}');
CREATE TEMP TABLE solid AS SELECT 1 AS id, '{0, 0, 0}'::float8[] AS v;
CREATE TEMP TABLE flat AS SELECT i AS id, '{0, 0}'::float8[] AS v FROM generate_series(1, 2) i;
SELECT failure($$ SELECT * FROM eps_selfjoin('repeated', 'v', 1, on_invalid => 'skip') $$);
SELECT failure($$ SELECT * FROM eps_join('flat', 'v', 'solid', 'v', 1, on_invalid => 'skip') $$);
SELECT failure($$ SELECT * FROM knn_join('solid', 'v', 'flat', 'v', 1, on_invalid => 'skip') $$);
