\pset format unaligned
\pset tuples_only on
LOAD 'gpujoin';

-- Ways to spell a threshold, and some that only look like one.
SELECT c, forced('SELECT a.id, b.id, a.p <-> b.p FROM spots a JOIN spots b ON ' || c) FROM unnest(ARRAY[
	'a.p <-> b.p <= 5', 'a.p <-> b.p < 5', '5 >= point_distance(b.p, a.p)', 'NOT a.p <-> b.p > 5::real',
	'(a.p <-> b.p)::numeric <= 5', '1 - (a.p <-> b.p) >= -4', '-(a.p <-> b.p) > -5',
	'(a.p <-> b.p) / 10 + 1e6 <= 1000000.5', 'a.p <-> b.p BETWEEN 3 AND 5', 'a.p <-> b.p <= 0',
	'a.p <-> b.p < -1', 'a.p <-> b.p < ''Infinity''', 'a.p <-> b.p <= ''NaN''',
	'a.p <-> b.p <= (SELECT max(r) FROM spots)', 'a.p <-> b.p <= (SELECT max(r) FROM spots WHERE r > 9)',
	'a.p <-> b.p <= a.r', 'a.p <-> b.p <= a.r + b.r', 'a.p <-> b.p >= 100', '1 - (a.p <-> b.p) < -99',
	'(a.p <-> b.p < 5 OR a.id = b.id)', 'gpujoin_distance(a.p, b.p, ''l1'') <= 5',
	'gpujoin_distance(ARRAY[a.id, a.r], ARRAY[b.id, b.r], ''cosine'') < 1e-7',
	'gpujoin_distance(ARRAY[a.id, a.r], ARRAY[b.id, b.r], ''inner_product'') < -39000',
	'bit_count(a.id::bit(9) # b.id::bit(9)) <= 1', 'bit_count(a.id::bit(9) # b.id::bit(9)) < 1.5',
	'9 - bit_count(a.id::bit(9) # b.id::bit(9)) >= 8', '1 - bit_count(a.id::bit(9) # b.id::bit(9)) / 10.0 >= 0.9',
	'bit_count(a.id::bit(9) # b.id::bit(9)) / 2 <= 0']) c;

-- Every join type with every kind of condition.
SELECT c, string_agg(forced(format(q, c)), ', ' ORDER BY n) FROM unnest(ARRAY[
	'a.p <-> b.p <= 5 AND a.id < b.id', 'a.p <-> b.p < 5 AND a.id > b.id', 'a.p <-> b.p < 5 AND a.id <> b.id',
	'a.p <-> b.p <= 9 AND a.tenant = b.tenant::bigint AND a.id <> b.id',
	'a.p <-> b.p <= 20 AND a.tenant = b.tenant AND a.tag = b.tag AND b.id > a.id',
	'a.p <-> b.p <= 9 AND a.tag < b.tag AND a.r > 2', '1 - (a.p <-> b.p) > -4 AND a.id < b.id',
	'a.p <-> b.p <= a.r AND a.id <> b.id', '-(a.p <-> b.p) >= -b.r AND a.id <> b.id',
	'a.p <-> b.p <= 5 AND (SELECT x FROM many WHERE id = a.id + b.id) > 50'
	]) WITH ORDINALITY cs(c, m), unnest(ARRAY[
	'SELECT a.id, b.tag FROM spots a JOIN spots b ON %s',
	'SELECT a.id, b.id, b.p FROM spots a LEFT JOIN spots b ON %s',
	'SELECT a.id FROM spots a WHERE EXISTS (SELECT FROM spots b WHERE %s)',
	'SELECT a FROM spots a WHERE NOT EXISTS (SELECT FROM spots b WHERE %s)',
	'SELECT FROM spots a JOIN spots b ON %s']) WITH ORDINALITY qs(q, n)
GROUP BY c, m ORDER BY m;

-- Inside larger queries.
SELECT forced($$ SELECT a.id, b.id FROM spots a LEFT JOIN spots b ON a.p <-> b.p < 5 AND a.id < b.id
	WHERE coalesce(b.r, 0) < a.r $$);
SELECT forced($$ SELECT a.id, b.id, b.one, c.id FROM spots a
	LEFT JOIN (SELECT *, 1 AS one FROM spots) b ON a.p <-> b.p < 5 AND a.id < b.id
	LEFT JOIN spots c ON b.p <-> c.p < 5 AND b.id < c.id $$);
SELECT forced($$ WITH c AS MATERIALIZED (SELECT id, point(x, y) AS p FROM few)
	SELECT a.id, c.id FROM c RIGHT JOIN (spots a JOIN many m USING (id)) ON a.p <-> c.p < 9 $$);
SELECT forced($$ SELECT (SELECT count(*) FROM spots a, spots b WHERE a.p <-> b.p <= few.id) FROM few $$);
SELECT forced($$ SELECT (SELECT count(*) FROM spots a LEFT JOIN spots b
	ON a.p <-> b.p <= 9 AND b.r = few.id WHERE a.r < few.id) FROM few $$);
SELECT forced($$ SELECT (SELECT count(*) FROM spots a LEFT JOIN spots b ON a.p <-> b.p <= 9
	WHERE a.r < few.id) FROM few $$);
SELECT forced($$ SELECT a.id FROM spots a LEFT JOIN spots b ON a.p <-> b.p < 5 AND b.id > 999 $$);

-- A semi join goes on past nearest rows that the operator turns down.
CREATE TEMP TABLE ring AS SELECT i AS id, point(3, 4) AS p FROM generate_series(1, 100) i;
SELECT forced($$ SELECT id FROM few WHERE EXISTS (SELECT FROM ring WHERE p <-> point(x, y) < 5) $$);

SET gpujoin.force = on;
EXPLAIN (COSTS OFF) SELECT a.id, b.id FROM spots a LEFT JOIN spots b
	ON a.p <-> b.p < 5 AND a.id < b.id AND a.tag = b.tag;

-- Only the pairs on the threshold, and the first, cost a call of the operator.
SELECT node -> 'Pairs', (node -> 'Operator Calls')::int - (SELECT count(*) FROM many_within_5 WHERE distance = 5) <= 1
FROM join_node($$ SELECT FROM many a JOIN many b ON point(a.x, a.y) <-> point(b.x, b.y) <= 5 AND a.id < b.id $$) node;

SET plan_cache_mode = force_generic_plan;
PREPARE within(float8) AS SELECT count(*) FROM few a JOIN few b ON point(a.x, a.y) <-> point(b.x, b.y) <= $1;
EXECUTE within(0);
EXECUTE within(NULL);
EXECUTE within(5);
SELECT join_node('EXECUTE within(1)') -> 'Pairs';

BEGIN;
DECLARE pairs SCROLL CURSOR WITH HOLD FOR SELECT a.id + b.id FROM few a JOIN few b
	ON point(a.x, a.y) <-> point(b.x, b.y) <= 0 AND a.id <> b.id;
FETCH pairs;
COMMIT;
FETCH LAST pairs;
FETCH BACKWARD ALL pairs;
CLOSE pairs;
