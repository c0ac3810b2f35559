\pset format unaligned
CREATE TEMP TABLE keyed AS
SELECT id AS n, md5(id::text)::uuid AS u, ('k' || id) COLLATE "C" AS label, (12 - id * 2)::numeric / 2 AS amount,
	('10.0.0.' || id % 256)::inet AS host, ('c' || id)::char(8) AS padded, id % 2 AS a, id / 2 AS b, x, y
FROM many;
CREATE TEMP VIEW some_keyed AS SELECT * FROM keyed WHERE n IN (SELECT unnest(ARRAY[left_id, right_id])
	FROM (TABLE many_within_5 ORDER BY 1, 2 LIMIT 1) first_pair);

-- The default is the whole primary key, in its own order, even beside a column named id.
CREATE TEMP TABLE composite (id int, a int, b text, x float8, PRIMARY KEY (b, a) INCLUDE (x));
INSERT INTO composite VALUES (1, 10, 'p q', 0), (2, 9, 'p q', 1), (3, 1, 'z', 2);
SELECT * FROM eps_selfjoin('composite', 'x', 1, id_type => NULL::text) ORDER BY distance, right_id COLLATE "C";
SELECT * FROM eps_selfjoin('composite', 'x', 1, id_col => 'id') ORDER BY 1, 2;

-- left_id <= right_id by the key's own type, and text is what a cast gives.
SELECT * FROM compare($$ SELECT * FROM eps_selfjoin('keyed', 'x, y', 5, id_col => 'u', id_type => NULL::uuid) $$,
	$$ SELECT least(l.u, r.u), greatest(l.u, r.u), distance
		FROM many_within_5 JOIN keyed l ON l.n = left_id JOIN keyed r ON r.n = right_id $$);
SELECT key, c.* FROM unnest(ARRAY['n', 'u', 'label', 'amount', 'padded']) key,
	compare(format($$ SELECT * FROM eps_selfjoin('keyed', 'x, y', 5, id_type => NULL::text, id_col => %L) $$, key),
		format($$ SELECT least(l.%1$I, r.%1$I)::text, greatest(l.%1$I, r.%1$I)::text COLLATE "default", distance
			FROM many_within_5 JOIN keyed l ON l.n = left_id JOIN keyed r ON r.n = right_id $$, key)) c;
SELECT * FROM compare($$ SELECT * FROM eps_selfjoin('keyed', 'x, y', 5, id_type => NULL::text, id_col => 'a, b') $$,
	$$ SELECT least((l.a, l.b), (r.a, r.b))::text, greatest((l.a, l.b), (r.a, r.b))::text, distance
		FROM many_within_5 JOIN keyed l ON l.n = left_id JOIN keyed r ON r.n = right_id $$);
SELECT * FROM eps_selfjoin('some_keyed', 'x, y', 5, id_type => NULL::text, id_col => 'host');

CREATE TEMP TABLE extremes (id bigint, x int);
INSERT INTO extremes VALUES (9223372036854775807, 0), (-9223372036854775808, 0), (-1, 1);
SELECT * FROM eps_selfjoin('extremes', 'x', 1) ORDER BY 1, 2;

-- A table without a key
CREATE TEMP TABLE keyless AS SELECT x, y FROM few;
SELECT failure($$ SELECT * FROM eps_selfjoin('keyless', 'x, y', 0) $$);
DELETE FROM keyless k USING eps_selfjoin('keyless', 'x, y', 0, id_type => NULL::text, id_col => 'tableoid, ctid') j
WHERE (k.tableoid, k.ctid)::text = j.right_id;
SELECT * FROM keyless ORDER BY 1, 2;

-- Two tables with different keys
SELECT * FROM eps_join('some_keyed', 'x, y', 'many', 'x, y', 0, id_type => NULL::text, left_id_col => 'u') ORDER BY 1, 2;
CREATE TEMP TABLE prices (id numeric, code varchar, x int);
CREATE TEMP TABLE old_prices (id numeric, code text, x int);
INSERT INTO prices VALUES (1.0, 'b', 0), (2, 'c', 0);
INSERT INTO old_prices VALUES (1.00, 'a', 0), (3, 'b', 0);
SELECT * FROM eps_join('prices', 'x', 'old_prices', 'x', 0, id_type => NULL::text, exclude_same_id => true) ORDER BY 1, 2;
SELECT * FROM eps_join('prices', 'x', 'old_prices', 'x', 0, id_type => NULL::text, id_col => 'code', exclude_same_id => true)
ORDER BY 1, 2;
SELECT failure($$ SELECT * FROM eps_join('keyed', 'x', 'few', 'x', 0, id_type => NULL::text, left_id_col => 'u',
	exclude_same_id => true) $$);

SELECT failure($$ SELECT * FROM eps_selfjoin('keyed', 'x, y', 5, id_col => 'u') $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('composite', 'x', 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x', 1, NULL::uuid) $$);
CREATE TEMP VIEW unsortable AS SELECT point(x, y) AS id FROM few;
SELECT failure($$ SELECT * FROM eps_selfjoin('keyed', 'x', 1, id_col => 'u', id_type => 'uuid') $$);
SELECT failure($$ SELECT * FROM eps_join('keyed', 'x', 'few', 'x', 0, left_id_col => 'u') $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('keyed', 'x', 1, id_col => 'u::text') $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('unsortable', 'id', 1, id_type => NULL::text) $$);

-- A repeated id is an error, also in a row that matches nothing.
SET client_min_messages = warning;
CREATE TEMP TABLE repeated (id int, amount numeric, x float8);
INSERT INTO repeated VALUES (1, 1, 0), (7, 2.0, 50), (7, 2.0, NULL);
CREATE UNIQUE INDEX ON repeated (id) WHERE x > 0;
SELECT failure($$ SELECT * FROM eps_selfjoin('repeated', 'x', 1) $$);
SELECT failure($$ SELECT * FROM eps_join('repeated', 'x', 'few', 'x', 1) $$);
SELECT failure($$ SELECT * FROM eps_count('repeated', 'x', 1, id_type => NULL::text, id_col => 'amount, id') $$);

-- A primary key proves nothing about children, nor while its check is deferred.
CREATE TEMP TABLE parent (id int PRIMARY KEY, x float8);
CREATE TEMP TABLE child () INHERITS (parent);
INSERT INTO parent VALUES (1, 0);
INSERT INTO child VALUES (1, 5);
SELECT failure($$ SELECT * FROM eps_selfjoin('parent', 'x', 1) $$);
CREATE TEMP TABLE lenient (n int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, x float8);
BEGIN;
INSERT INTO lenient VALUES (3, 0), (3, 5);
SELECT failure($$ SELECT * FROM eps_selfjoin('lenient', 'x', 1) $$);
ROLLBACK;
