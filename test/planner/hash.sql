-- Joins on equal keys in awkward company. test_queries.py says how to read this file.

-- node: equality in WHERE above a left join
SELECT a.id, b.id FROM a LEFT JOIN b ON a.n4 = b.n4 WHERE a.tenant = coalesce(b.tenant, 2);

-- node: anti join written with IS NULL
SELECT a.id, b.id, b.tag FROM a LEFT JOIN b ON a.n4 = b.n4 AND a.tag < b.tag WHERE b.n4 IS NULL;

-- node: anti join with a filter above it
SELECT a.id FROM a LEFT JOIN b ON a.n4 = b.n4 + 20 WHERE b.n4 IS NULL AND coalesce(b.id, 30) < a.id;

-- node: constants and expressions on the nullable side
SELECT a.id, b.* FROM a LEFT JOIN (SELECT n4, 1 AS one, coalesce(tag, '?') FROM b) b USING (n4);

-- node: key computed below the nullable side
SELECT a.id, b.* FROM a LEFT JOIN (SELECT id, coalesce(n4, 0) AS n4 FROM b) b USING (n4);

-- node: join below the nullable side
SELECT c.id, j.* FROM a c LEFT JOIN
  (SELECT a.id, coalesce(a.tag, b.tag, '?'), a.n2 + b.n2 FROM a JOIN b USING (n4)) j USING (id);

-- node: chain of left joins
SELECT a.id, b.id, c.id FROM a LEFT JOIN b ON a.n4 = b.n4 LEFT JOIN a c ON b.id = c.n2;

-- node: nested left joins
SELECT a.id, b.id, c.id FROM a LEFT JOIN (b LEFT JOIN a c ON b.id = c.n2) ON a.n4 = b.n4;

-- node: key that is not NULL for a NULL row
SELECT a.id, b.id, c.id FROM a LEFT JOIN b ON a.id = b.id + 30 LEFT JOIN a c ON coalesce(b.n4, 0) = c.n4;

-- declined: full join
-- reason: It cannot make a full join.
SELECT a.id, b.id FROM a FULL JOIN b USING (n4);

-- node: full join as an input
SELECT id, c.n4 FROM (a FULL JOIN b USING (id)) JOIN (SELECT n4 FROM b) c ON coalesce(a.n4, b.n4) = c.n4;

-- node: IN on two columns
SELECT id FROM a WHERE (n2, tag) IN (SELECT n8, tag FROM b);

-- declined: NOT IN
-- reason: no candidate join
SELECT id FROM a WHERE n4 NOT IN (SELECT n4 FROM b WHERE id < 9);

-- node: key shared by a semi join and a third table
SELECT a.id, c.id FROM a JOIN b c ON a.n4 = c.n4 WHERE a.n4 IN (SELECT n4 FROM b WHERE tag = 'en');

-- node: semi join on two tables
SELECT a.id, b.id FROM a, b WHERE a.id = b.id + 1 AND (a.n4, b.tenant) IN (SELECT n4, tenant FROM b c);

-- node: semi join with a volatile condition
SELECT id FROM a WHERE n4 IN (SELECT n4 FROM b) AND random() < 2;

-- node: volatile condition
SELECT a.id, b.id FROM a LEFT JOIN b ON a.n4 = b.n4 AND a.id + random() < b.id;

-- node: correlated subquery as a condition
SELECT a.id, b.id FROM a JOIN b ON a.n4 = b.n4 AND a.tenant = (SELECT tenant FROM b c WHERE c.id = b.id + 1);

-- declined: correlated subquery as a condition of an anti join
-- reason: A condition could fail for pairs that PostgreSQL may never come to.
SELECT a.id FROM a LEFT JOIN b ON a.n4 = b.n4
  AND a.id < (SELECT max(id) FROM b c WHERE c.tenant = b.tenant AND c.id < b.id) WHERE b.n4 IS NULL;

-- node: correlated subquery among the targets
SELECT (SELECT count(*) FROM b c WHERE c.id < a.id AND c.tag = b.tag) FROM a JOIN b USING (n4);

-- node: uncorrelated subquery in a key
SELECT a.id, b.id FROM a JOIN b ON a.n4 = b.n4 + (SELECT max(tenant) FROM b);

-- node: parameter in the inner key
SELECT x, (SELECT sum(a.id * b.id) FROM a LEFT JOIN b ON a.n4 = b.n4 + x) FROM generate_series(0, 3) x;

-- node: parameter in the outer key
SELECT x, (SELECT sum(a.id * b.id) FROM a LEFT JOIN b ON a.n4 + x = b.n4) FROM generate_series(0, 3) x;

-- node: parameter in a condition of a semi join
SELECT x, (SELECT sum(id) FROM a WHERE n4 IN (SELECT n4 FROM b) AND id > x) FROM generate_series(0, 3) x;

-- node: lateral subquery that is a join
SELECT c.id, j.* FROM a c, LATERAL (SELECT count(*) FROM a JOIN b USING (n4) WHERE b.id < c.id) j WHERE c.id < 9;

-- declined: lateral reference inside a join that is pulled up
-- reason: No condition of the join is an equality of its two sides that can be hashed.
SELECT c.id, j.* FROM a c LEFT JOIN LATERAL
  (SELECT a.id, coalesce(c.tag, b.tag) FROM a JOIN b ON a.id = b.id + c.id) j ON true WHERE c.id < 5;

-- declined: lateral function on the inner side
-- reason: One side of the join refers to the other.
SELECT a.id, x FROM a JOIN LATERAL generate_series(0, a.tenant) x ON x = a.n2;

-- declined: condition on neither side
-- reason: One of the join's conditions refers to neither side.
-- before 17: no candidate join
SELECT a.id, b.id FROM a LEFT JOIN b ON a.n4 = b.n4 WHERE current_user = 'nobody at all';

-- node: condition on neither side, in an outer join
SELECT a.id, b.id FROM a LEFT JOIN b ON a.n4 = b.n4 AND current_user = 'nobody at all';

-- declined: key equal to a constant
-- reason: No condition of the join is an equality of its two sides that can be hashed.
-- before 16: node
SELECT a.id, b.id FROM a LEFT JOIN b ON a.tenant = b.tenant WHERE a.tenant = 3;

-- declined: equality that holds for NULLs
-- reason: No condition of the join is an equality of its two sides that can be hashed.
SELECT a.id, b.id FROM a JOIN b ON a.n4 IS NOT DISTINCT FROM b.n4;

-- declined: operator that is not strict
-- reason: No condition of the join is an equality of its two sides that can be hashed.
CREATE FUNCTION same(int, int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1 IS NOT DISTINCT FROM $2; END';
CREATE OPERATOR === (function = same, leftarg = int, rightarg = int, commutator = ===, hashes);
CREATE OPERATOR CLASS same_ops FOR TYPE int USING hash AS OPERATOR 1 ===, FUNCTION 1 hashint4(int);
SELECT a.id, b.id FROM a JOIN b ON a.n4 === b.n4;

-- node: operator of its own on integers
CREATE FUNCTION alike(int, int) RETURNS bool IMMUTABLE STRICT LANGUAGE plpgsql AS 'BEGIN RETURN abs($1) = abs($2); END';
CREATE FUNCTION alike_hash(int) RETURNS int IMMUTABLE STRICT RETURN abs($1);
CREATE OPERATOR ~=~ (function = alike, leftarg = int, rightarg = int, commutator = ~=~, hashes);
CREATE OPERATOR CLASS alike_ops FOR TYPE int USING hash AS OPERATOR 1 ~=~, FUNCTION 1 alike_hash(int);
SELECT a.id, b.id FROM a JOIN b ON a.n4 ~=~ b.n4;

-- node: domains
CREATE DOMAIN count AS int8;
CREATE DOMAIN label AS text;
SELECT a.id, b.id FROM a JOIN b ON a.n8::count = b.n2 AND a.tag = b.tag::label;

-- node: composite keys, which are equal in their NULLs
CREATE TYPE duo AS (n int, tag text);
SELECT a.id, b.id FROM (SELECT id, (n4, tag)::duo AS k FROM a OFFSET 0) a
  JOIN (SELECT id, (n4, tag)::duo AS k FROM b OFFSET 0) b USING (k);

-- node: whole rows as keys
SELECT a.id FROM a JOIN a c ON a = c;

-- node: system columns
SELECT a.ctid::text, b.tableoid = a.tableoid FROM a JOIN b ON a.ctid = b.ctid;

-- node: expanded arrays as columns
CREATE FUNCTION grown(n int) RETURNS int[] LANGUAGE plpgsql AS 'DECLARE x int[] = ''{}''; BEGIN x[1] = n; RETURN x; END';
SELECT a.x::text, b.x::text FROM (SELECT n4, grown(id) AS x FROM a OFFSET 0) a
  LEFT JOIN (SELECT n4, grown(id) AS x FROM b OFFSET 0) b USING (n4);

-- node: keys in TOAST
ALTER TABLE b ALTER word SET STORAGE external;
UPDATE a SET word = repeat(word, 900);
UPDATE b SET word = repeat(word, 900);
SELECT a.id, b.id, md5(a.word || b.word) FROM a JOIN b USING (word);

-- node: set-returning function and grouping sets above
SELECT generate_series(1, 2), a.tag, b.tag, count(*) FROM a LEFT JOIN b USING (n4) GROUP BY CUBE (a.tag, b.tag);

-- node: recursion
WITH RECURSIVE r(id, depth) AS (SELECT 5, 0 UNION SELECT b.id, depth + 1 FROM r JOIN b ON r.id % 9 = b.n4 WHERE depth < 4)
TABLE r;

-- node: an error in a condition
SELECT a.id FROM a JOIN b ON a.n4 = b.n4 AND a.id / (b.id - b.id) > 0;

-- node: a condition that guards the next
SELECT a.id, b.id FROM a JOIN b ON a.word = b.word AND 1 / (1 - abs(sign(length(a.word) - length(b.word)))) > 0;

-- declined: update
-- reason: The query locks or changes rows.
UPDATE a SET tag = 'met' FROM b WHERE a.n4 = b.n4 RETURNING a.id;

-- node: update from a materialized join
WITH met AS MATERIALIZED (SELECT a.id FROM a JOIN b USING (n4))
UPDATE a SET tag = 'met' WHERE id IN (TABLE met) RETURNING id;

-- node: partitions, joined one by one
CREATE TABLE p (LIKE a) PARTITION BY HASH (n4);
CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (modulus 2, remainder 0);
CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (modulus 2, remainder 1);
INSERT INTO p TABLE b;
SET enable_partitionwise_join = on;
SELECT p.id, q.* FROM p LEFT JOIN (SELECT id, n4, coalesce(tag, '?') FROM p) q ON p.n4 = q.n4 AND p.id < q.id;
