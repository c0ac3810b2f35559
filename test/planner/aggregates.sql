-- node: a table with dead rows, a dropped column and one added later
DELETE FROM b WHERE id % 4 = 0; UPDATE a SET n4 = n4 + 1 WHERE id % 3 = 0;
ALTER TABLE b DROP n8, ADD late int DEFAULT 7; INSERT INTO b (n4, late) VALUES (1, NULL), (2, 9);
SELECT count(*), sum(b.late), min(b.edge), count(a.word) FROM a JOIN b USING (n4);

-- node: a system column
SELECT b.tableoid = 0, count(b.ctid) FROM a JOIN b USING (n4) GROUP BY 1;

-- node: partitions
CREATE TABLE p (LIKE b) PARTITION BY HASH (n4);
CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1); INSERT INTO p TABLE b;
SELECT x.tenant, count(*), avg(y.id) FROM p x JOIN p y USING (n4) GROUP BY 1;

-- node: partitionwise joins and aggregates
CREATE TABLE p (LIKE b) PARTITION BY HASH (n4);
CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1); INSERT INTO p TABLE b;
SET LOCAL enable_partitionwise_join = on; SET LOCAL enable_partitionwise_aggregate = on;
SELECT x.n4, count(*), avg(y.id) FROM p x JOIN p y USING (n4) GROUP BY 1;

-- node: columns that depend on a primary key
ALTER TABLE a ADD PRIMARY KEY (id);
SELECT a.id, a.day, a.tenant + count(b.id) FROM a LEFT JOIN b USING (n4) GROUP BY a.id;

-- node: a group that WHERE makes constant
SELECT a.tenant, count(*) FROM a JOIN b USING (n4) WHERE a.tenant = 2 GROUP BY 1;

-- node: such a group with no rows
SELECT a.tenant, count(*) FROM a JOIN b USING (n4) WHERE a.tenant = 99 GROUP BY 1;

-- node: groups of floats, whose equal values have different bits
ALTER TABLE b ADD f float8, ADD flag bool, ADD o oid;
UPDATE b SET f = (ARRAY['0', '-0', 'NaN', '1.5'])[1 + id % 4]::float8, flag = n2 > 0, o = n4;
SELECT b.f + 0, b.flag, b.o, count(*) FROM a JOIN b USING (n4) GROUP BY b.f, 2, 3;

-- node: a group that fails only for rows with no match
SELECT 100 / (a.id - 5), count(*) FROM a JOIN (SELECT * FROM b WHERE id <> 5) b USING (id) GROUP BY 1;

-- node: sorted groups, under a LIMIT
SET LOCAL enable_hashagg = off;
SELECT b.n2, sum(a.edge) FROM a JOIN b USING (n4) GROUP BY 1 ORDER BY 1 DESC NULLS LAST LIMIT 4;

-- node: DISTINCT, and a set, above the aggregates
SELECT DISTINCT count(*) % 3, generate_series(1, min(b.id) % 3) FROM a JOIN b USING (n4) GROUP BY a.tenant;

-- node: aggregates in a subquery and in HAVING alone
SELECT (SELECT max(a.id) + c.id FROM b c ORDER BY 1 LIMIT 1) FROM a JOIN b USING (n4) GROUP BY b.tenant
HAVING sum(b.id) > (SELECT avg(id) FROM a);

-- node: an aggregate that is folded away
SELECT CASE WHEN false THEN count(*) END FROM a JOIN b USING (n4);

-- node: a constant that the outer join makes NULL
SELECT b.one, sum(b.one), count(*) FROM a LEFT JOIN (SELECT n4, 1 AS one FROM b) b USING (n4) GROUP BY 1;

-- node: the genetic optimizer
SET LOCAL geqo_threshold = 2;
SELECT count(*), sum(c.id) FROM a JOIN b USING (n4) JOIN a c ON c.id = b.id;

-- node: one fused join under another
SELECT max(n), count(*) FROM (SELECT a.id, count(*) AS n FROM a JOIN b USING (n4) GROUP BY 1) s JOIN b USING (id);

-- declined: a false condition
-- reason: no candidate join
SELECT count(*), sum(b.id) FROM a JOIN b USING (n4) WHERE false;

-- declined: an aggregate of the same name
-- reason: A hash join can only count, and take the sum, min, max or avg of integers.
CREATE AGGREGATE {schema}.sum(int) (sfunc = int4larger, stype = int);
SELECT {schema}.sum(b.id) FROM a JOIN b USING (n4);

-- declined: an ordered set
-- reason: The query has GROUPING, or an aggregate with DISTINCT, ORDER BY or FILTER.
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY b.id), count(*) FROM a JOIN b USING (n4);

-- node: a distance, by a primary key that WHERE makes constant
ALTER TABLE a ADD PRIMARY KEY (id);
SELECT count(b.id) FROM a LEFT JOIN b ON point(a.n4, a.id) <-> point(b.n4, b.id) < 9 WHERE a.id = 4 GROUP BY a.id;

-- node: a distance, by a primary key, under an expression that is computed late
ALTER TABLE a ADD PRIMARY KEY (id); CREATE SEQUENCE s;
SELECT a.id, a.word, count(b.id) + nextval('s') * 0, generate_series(1, count(*) % 3) FROM a
LEFT JOIN b ON point(a.n4, a.id) <-> point(b.n4, b.id) < 9 GROUP BY a.id, a.tag HAVING count(b.tag) < (SELECT a.id);

-- node: a distance, by a primary key, sorted
ALTER TABLE a ADD PRIMARY KEY (id);
SELECT count(b.id) + 1 FROM a LEFT JOIN b ON point(a.n4, a.id) <-> point(b.n4, b.id) < 9 GROUP BY a.id
ORDER BY count(*) DESC, a.id LIMIT 9;

-- node: a distance, by a primary key that another join repeats
ALTER TABLE a ADD PRIMARY KEY (id); SET LOCAL join_collapse_limit = 1;
SELECT a.id, count(*) FROM a JOIN b c USING (n4) JOIN b ON point(c.id, a.id) <-> point(b.n4, b.id) < 30 GROUP BY a.id;
