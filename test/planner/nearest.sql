-- Nearest joins in awkward company. test_queries.py says how to read this file.

-- node: OFFSET
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 2 OFFSET 1) n;

-- node: WITH TIES
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v FETCH FIRST 2 ROWS WITH TIES) n;

-- declined: limit from the outer row
-- reason: The subquery's LIMIT or OFFSET depends on the outer row.
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT a.id % 3) n;

-- node: limit from a subquery
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT (SELECT 2)) n;

-- node: negative limit
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT -length(current_user)) n;

-- declined: farthest
-- reason: The order does not put the nearest first.
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v DESC NULLS LAST, id LIMIT 7) n;

-- declined: least similar
-- reason: The order does not put the nearest first.
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY 1 - (a.v <-> b.v), id LIMIT 7) n;

-- node: NULLS FIRST
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v NULLS FIRST, id LIMIT 5) n;

-- declined: another key before the distance
-- reason: Nothing in the subquery limits its distance to the outer row.
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY tenant, a.v <-> b.v, id LIMIT 2) n;

-- node: distance lost in a subtraction
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY 1e16 - (a.v <-> b.v) DESC NULLS LAST, id LIMIT 4) n;

-- declined: distance subtracted from a column
-- reason: The first sort key is not a known distance between the outer row and the inner one.
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.radius - (a.v <-> b.v) DESC NULLS LAST, id LIMIT 4) n;

-- node: distance rounded
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY round(a.v <-> b.v), id LIMIT 2) n;

-- node: ties broken by both sides
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, abs(a.id - b.id), id LIMIT 2) n;

-- node: ties broken by text with NULLs first
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, tag || 'x' DESC NULLS FIRST, id USING > LIMIT 2) n;

-- declined: DISTINCT
-- reason: The subquery has DISTINCT.
SELECT a.id, n.d FROM a, LATERAL (SELECT DISTINCT a.v <-> b.v AS d FROM b ORDER BY d LIMIT 3) n;

-- declined: DISTINCT ON
-- reason: The subquery has DISTINCT.
SELECT a.id, n.id FROM a, LATERAL (SELECT DISTINCT ON (a.v <-> b.v) id FROM b ORDER BY a.v <-> b.v, id LIMIT 3) n;

-- declined: GROUP BY
-- reason: no candidate join
-- before 18: The subquery has groups, aggregates or window functions.
SELECT a.id, n.* FROM a, LATERAL (SELECT count(*) FROM b GROUP BY a.v <-> b.v ORDER BY a.v <-> b.v LIMIT 3) n;

-- declined: window function
-- reason: The subquery has groups, aggregates or window functions.
SELECT a.id, n.* FROM a, LATERAL (SELECT id, count(*) OVER () FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n;

-- declined: set-returning function
-- reason: The subquery selects a set-returning function.
SELECT a.id, n.* FROM a, LATERAL (SELECT id, unnest(ARRAY[7, 7]) FROM b ORDER BY a.v <-> b.v, id LIMIT 3) n;

-- declined: volatile column
-- reason: The subquery calls a volatile function.
CREATE SEQUENCE s;
SELECT count(DISTINCT n.x) FROM a, LATERAL (SELECT nextval('s') AS x FROM b ORDER BY a.v <-> b.v LIMIT 3) n;

-- node: aggregate over the nearest
SELECT a.id, n.* FROM a, LATERAL (SELECT array_agg(id) FROM (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 3) t) n;

-- node: rank of the nearest
SELECT a.id, n.* FROM a, LATERAL (SELECT id, row_number() OVER () FROM (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 3) t) n;

-- node: neighbours arrive nearest first
SET LOCAL max_parallel_workers_per_gather = 0;
SET LOCAL enable_sort = off;
SELECT a.id, array_agg(n.id) FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 5) n GROUP BY a.id;

-- node: constants and outer columns become NULL in a left join
SELECT a.id, n.*, n FROM a LEFT JOIN LATERAL
  (SELECT id, 1 AS one, a.id AS own, coalesce(tag, '?') FROM b WHERE b.tenant = a.tenant ORDER BY a.v <-> b.v, id LIMIT 2) n ON true;

-- node: condition in ON applies after the limit
SELECT a.id, n.id FROM a LEFT JOIN LATERAL (SELECT * FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n ON n.tenant = a.tenant;

-- node: condition on the subquery alone applies after the limit
SELECT a.id, n.id FROM a LEFT JOIN LATERAL (SELECT * FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n ON n.tag = 'en';

-- node: condition in WHERE applies after the limit
SELECT a.id, n.id FROM a, LATERAL (SELECT * FROM b ORDER BY a.v <-> b.v, id LIMIT 3) n WHERE n.id > a.id AND n.tenant = 2;

-- node: equality in WHERE applies after the limit
SELECT a.id, n.id FROM a, LATERAL (SELECT * FROM b ORDER BY a.v <-> b.v, id LIMIT 9) n WHERE n.tenant = a.tenant AND n.tag = a.tag;

-- node: equality with a constant through the subquery
SELECT a.id, n.id FROM a, LATERAL (SELECT * FROM b ORDER BY a.v <-> b.v, id LIMIT 3) n WHERE n.tenant = a.tenant AND a.tenant = 2;

-- node: threshold in WHERE applies after the limit
SELECT a.id, n.id FROM a, LATERAL (SELECT * FROM b ORDER BY a.v <-> b.v, id LIMIT 3) n WHERE n.v <-> a.v < 0.5;

-- node: condition in WHERE above a left join
SELECT a.id, n.id FROM a LEFT JOIN LATERAL (SELECT * FROM b WHERE b.tag = a.tag ORDER BY a.v <-> b.v, id LIMIT 2) n ON true
WHERE coalesce(n.tenant, 2) = 2;

-- node: anti join
SELECT a.id FROM a LEFT JOIN LATERAL (SELECT * FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n ON n.tenant = a.tenant WHERE n.tenant IS NULL;

-- node: semi join
SELECT id FROM a WHERE tenant IN (SELECT tenant FROM b ORDER BY a.v <-> b.v, id LIMIT 3);

-- node: ON false
SELECT a.id, n.id FROM a LEFT JOIN LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n ON current_user = 'nobody';

-- node: false condition that names no column
-- before 17: no candidate join
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n WHERE current_user = 'nobody';

-- node: false condition inside
SELECT a.id, n.id FROM a LEFT JOIN LATERAL (SELECT id FROM b WHERE (SELECT false) ORDER BY a.v <-> b.v, id LIMIT 2) n ON true;

-- node: position from two outer tables
SELECT a.id, c.id, n.id FROM a JOIN b c ON c.id = a.id + 1,
  LATERAL (SELECT id FROM b WHERE b.id <> c.id ORDER BY point(a.id / 30.0, c.id % 3) <-> b.v, id LIMIT 2) n;

-- node: outer row that a left join made NULL
SELECT a.id, c.id, n.* FROM a LEFT JOIN (SELECT *, 1 AS one FROM b) c ON c.id = a.id + 50,
  LATERAL (SELECT id, c.one FROM b ORDER BY coalesce(c.v, point(c.one, 0)) <-> b.v, id LIMIT 2) n;

-- declined: below the nullable side
-- reason: An expression of the query around the subquery has to be computed with it.
SELECT x, j.* FROM generate_series(60, 80) x LEFT JOIN
  (SELECT a.id, coalesce(n.tag, '?') FROM a, LATERAL (SELECT tag FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n) j ON j.id = x;

-- node: joined on to a third table
SELECT a.id, n.id, c.id FROM a CROSS JOIN LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n LEFT JOIN a c ON c.id = n.id;

-- node: neighbours of neighbours
SELECT a.id, n.id, m.id FROM a, LATERAL (SELECT * FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n,
  LATERAL (SELECT id FROM a c WHERE c.id <> a.id ORDER BY c.v <-> n.v, id LIMIT 2) m;

-- node: mutual nearest neighbours
SELECT a.id, n.id FROM a, LATERAL (SELECT * FROM b ORDER BY a.v <-> b.v, id LIMIT 1) n
WHERE a.id = (SELECT id FROM a c ORDER BY c.v <-> n.v, id LIMIT 1);

-- node: one inside another
SET LOCAL max_parallel_workers_per_gather = 0;
SELECT a.id, n.* FROM a, LATERAL (SELECT b.id, m.id FROM b, LATERAL (SELECT id FROM a c ORDER BY c.v <-> b.v, id LIMIT 1) m
  ORDER BY a.v <-> b.v, b.id LIMIT 2) n WHERE a.id < 3;

-- node: join inside
SELECT a.id, n.* FROM a, LATERAL (SELECT id, c.tag FROM b FULL JOIN a c USING (id) ORDER BY a.v <-> b.v, id LIMIT 2) n;

-- declined: outer column in the ON of a left join inside
-- reason: The subquery's FROM or WITH clause depends on the outer row.
SELECT a.id, n.* FROM a, LATERAL (SELECT b.id, c.id FROM b LEFT JOIN a c ON c.id = b.id AND c.tenant = a.tenant
  ORDER BY a.v <-> b.v, b.id LIMIT 2) n;

-- declined: outer column in a subquery inside
-- reason: The subquery's FROM or WITH clause depends on the outer row.
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM (SELECT * FROM b WHERE id > a.id ORDER BY id LIMIT 9) b ORDER BY a.v <-> b.v, id LIMIT 2) n;

-- declined: outer column in a function inside
-- reason: The subquery's FROM or WITH clause depends on the outer row.
SELECT a.id, n.g FROM a, LATERAL (SELECT g FROM generate_series(-2, a.id % 3) g ORDER BY a.v <-> point(g, 0), g LIMIT 2) n;

-- node: outer column in an EXISTS inside
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b WHERE NOT EXISTS (SELECT FROM a c WHERE c.id = b.id AND c.tenant = a.tenant)
  ORDER BY a.v <-> b.v, id LIMIT 2) n;

-- node: subquery among the columns inside
SELECT a.id, n.* FROM a, LATERAL (SELECT (SELECT count(*) FROM a c WHERE c.id < b.id AND c.id > a.id) FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n;

-- declined: UNION ALL inside
-- reason: no candidate join
SELECT a.id, n.id FROM a, LATERAL (SELECT id, a.v <-> v AS d FROM b UNION ALL SELECT -id, a.v <-> v FROM a c ORDER BY d, id LIMIT 3) n;

-- node: WITH inside and outside
WITH c AS MATERIALIZED (TABLE b) SELECT a.id, n.id FROM c a,
  LATERAL (WITH e AS MATERIALIZED (SELECT * FROM c WHERE id > 9) SELECT id FROM e ORDER BY a.v <-> e.v, id LIMIT 2) n;

-- declined: sample inside
-- reason: The subquery's FROM or WITH clause depends on the outer row.
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b TABLESAMPLE bernoulli (50) REPEATABLE (a.id) ORDER BY a.v <-> b.v, id LIMIT 2) n;

-- declined: row locks inside
-- reason: The subquery locks rows.
CREATE TABLE picked AS SELECT n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 1 FOR UPDATE) n;
SELECT id FROM b WHERE xmax <> '0';

-- node: whole rows and system columns
SELECT a.ctid, n.* FROM a, LATERAL (SELECT b.ctid, b, a AS own FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n;

-- node: security barrier inside
CREATE VIEW even WITH (security_barrier) AS SELECT * FROM b WHERE id % 2 = 0;
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM even b WHERE 1 / (1 - id % 2) = 1 ORDER BY a.v <-> b.v, id LIMIT 2) n;

-- node: SQL function that is inlined
CREATE FUNCTION closest(p point) RETURNS SETOF b LANGUAGE sql STABLE AS 'SELECT * FROM b ORDER BY v <-> p, id LIMIT 2';
SELECT a.id, n.id FROM a, closest(a.v) n;

-- node: parameter of an enclosing query
SELECT x, (SELECT sum(n.id * a.id + n.x) FROM a, LATERAL (SELECT id, x FROM b WHERE id % 3 <> x AND b.id <> a.id + x
  ORDER BY a.v <-> b.v, id LIMIT x + 1) n) FROM generate_series(0, 3) x;

-- node: recursive query
WITH RECURSIVE walk AS (SELECT id, v, 0 AS step FROM a WHERE id < 9 UNION ALL SELECT n.id, n.v, step + 1 FROM walk w,
  LATERAL (SELECT * FROM b WHERE b.id > w.id ORDER BY w.v <-> b.v, id LIMIT 1) n) SELECT id, step FROM walk;

-- node: order of the outer input
CREATE INDEX ON a (id);
SET LOCAL enable_sort = off;
SELECT a.id FROM a, LATERAL (SELECT FROM b ORDER BY a.v <-> b.v LIMIT 2) n ORDER BY a.id;

-- node: position that would fail, and no row to compare it with
SELECT a.id, n.id FROM a LEFT JOIN LATERAL (SELECT id FROM b WHERE id < 0 ORDER BY point(1 / (a.id - 5), 0) <-> b.v LIMIT 1) n ON true;

-- node: inner position that fails only in rows with no partner
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b WHERE b.tenant = a.tenant ORDER BY point(1 / (b.tenant::int8 - 1), 0) <-> a.v, id LIMIT 1) n
WHERE a.tenant <> 1;

-- node: outer position guarded by a filter
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b WHERE a.id <> 5 ORDER BY point(9 / (a.id - 5), 0) <-> b.v, id LIMIT 1) n;

-- node: column guarded by a filter
SELECT a.id, n.* FROM a, LATERAL (SELECT 900 / (b.id - a.id) FROM b WHERE b.id <> a.id ORDER BY a.v <-> b.v, id LIMIT 2) n;

-- node vector: a dimension for each group
CREATE TABLE e AS SELECT id, id % 3 AS model, array_fill(id, ARRAY[2 + id % 3])::vector AS v FROM a;
SELECT x.id, n.id FROM e x, LATERAL (SELECT id FROM e y WHERE x.model = y.model ORDER BY x.v <-> y.v, id LIMIT 2) n;

-- node vector: a dimension for each group, by a filter
CREATE TABLE e AS SELECT id, array_fill(id, ARRAY[2 + id % 3])::vector AS v FROM a;
SELECT x.id, n.id FROM e x, LATERAL (SELECT id FROM e y WHERE (x.id - y.id) % 3 = 0 ORDER BY x.v <-> y.v, id LIMIT 2) n;

-- node vector: largest product
CREATE TABLE e AS SELECT id, ARRAY[id % 7 - 3, id % 5 - 2]::vector AS v FROM a;
SELECT x.id, n.id FROM e x, LATERAL (SELECT id FROM e y ORDER BY inner_product(x.v, y.v) DESC, id LIMIT 3) n;

-- declined vector: smallest product
-- reason: The order does not put the nearest first.
CREATE TABLE e AS SELECT id, ARRAY[id % 7 - 3, id % 5 - 2]::vector AS v FROM a;
SELECT x.id, n.id FROM e x, LATERAL (SELECT id FROM e y ORDER BY inner_product(x.v, y.v), id LIMIT 3) n;

-- node: two scalar subqueries and a star
SELECT *, (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 1), (SELECT tag FROM b WHERE b.tenant = a.tenant ORDER BY a.v <-> b.v, id LIMIT 1) FROM a;

-- node: scalar subquery with two rows
SELECT (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 2) FROM a;

-- declined: scalar subquery guarded by CASE
-- reason: A position, a radius or a key could fail for rows that a LIMIT or a cursor may never come to.
SELECT id, CASE WHEN id <> 5 THEN (SELECT id FROM b ORDER BY point(9 / (a.id - 5), 0) <-> b.v, id LIMIT 1) END FROM a;

-- node: scalar subquery guarded by WHERE
SELECT id, (SELECT id FROM b ORDER BY point(9 / (a.id - 5), 0) <-> b.v, id LIMIT 1) FROM a WHERE id <> 5;

-- node: scalar subquery guarded by a join
SELECT a.id, (SELECT id FROM b ORDER BY point(9 / (a.id - 5), 0) <-> b.v, id LIMIT 1) FROM a JOIN b c ON c.id = a.id + 3 AND c.id <> 8;

-- declined: scalar subquery guarded by LIMIT
-- reason: A position, a radius or a key could fail for rows that a LIMIT or a cursor may never come to.
SELECT id, (SELECT id FROM b ORDER BY point(9 / (a.id - 60), 0) <-> b.v, id LIMIT 1) FROM (TABLE a ORDER BY id) a ORDER BY a.id LIMIT 9;

-- node: scalar subquery inside an aggregate
SELECT tenant, sum((SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 1)) FROM a GROUP BY tenant;

-- declined: scalar subquery of a grouped column
-- reason: The outer rows cannot be read ahead where the subquery is run.
SELECT tenant, count(*), (SELECT id FROM b ORDER BY point(a.tenant, 0) <-> b.v, id LIMIT 1) FROM a GROUP BY ROLLUP (tenant);

-- declined: scalar subquery of an aggregate
-- reason: The subquery uses an aggregate of the query around it.
SELECT (SELECT id FROM b ORDER BY point(avg(a.id) / 30, 0) <-> b.v, id LIMIT 1) FROM a GROUP BY tenant;

-- node: scalar subquery as the group
SELECT (SELECT tag FROM b ORDER BY a.v <-> b.v, id LIMIT 1), count(*) FROM a GROUP BY 1;

-- node: scalar subquery as the order
SELECT DISTINCT ON ((SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 1)) id FROM a
ORDER BY (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 1), id;

-- node: scalar subquery over a full join
SELECT id, (SELECT n.id FROM b n ORDER BY coalesce(a.v, b.v) <-> n.v, n.id LIMIT 1) FROM a FULL JOIN b USING (id);

-- node: scalar subquery in the ON of a left join
SELECT a.id, c.id FROM a LEFT JOIN b c ON c.id = (SELECT id FROM b WHERE b.tag = a.tag ORDER BY a.v <-> b.v, id LIMIT 1);

-- node: scalar subquery of a whole row
SELECT id, (SELECT b FROM b WHERE b.tag = a.tag ORDER BY a.v <-> b.v, id LIMIT 1) FROM a;

-- node: scalar subquery in a view
CREATE VIEW tagged AS SELECT id, (SELECT 1 FROM b WHERE b.tag = a.tag ORDER BY a.v <-> b.v LIMIT 1) AS one FROM a;
SELECT x, one FROM generate_series(50, 80) x LEFT JOIN tagged ON id = x;

-- node: scalar subquery in UPDATE
UPDATE a SET tenant = (SELECT id FROM a b WHERE b.id <> a.id ORDER BY a.v <-> b.v, id LIMIT 1), v = point(0, 0) RETURNING id, tenant;

-- node: scalar subquery in INSERT
INSERT INTO b (id, v) SELECT (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 1), v FROM a RETURNING id, v;

-- node: ARRAY subquery
SELECT id, ARRAY(SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 1), ARRAY(SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 3) FROM a;

-- node: limit and offset that overflow when added
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 9223372036854775807 OFFSET 85) n;

-- node: scalar subquery with an offset
SELECT id, (SELECT id FROM a b ORDER BY a.v <-> b.v, id LIMIT 1 OFFSET 1) FROM a;

-- node: scalar subqueries in the arms of a union
SELECT (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 1) FROM a UNION ALL
SELECT (SELECT id FROM a ORDER BY a.v <-> b.v, id LIMIT 1) FROM b EXCEPT ALL SELECT 5;

-- node: scalar subquery beside a window and a set
SELECT sum(id) OVER (ORDER BY id), generate_series(1, 2), (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 1) FROM a;

-- declined: scalar subquery that its caller never reads
-- reason: no candidate join
SELECT id FROM (SELECT id, (SELECT id FROM b ORDER BY point(9 / (a.id - 5), 0) <-> b.v, id LIMIT 1) AS nearest FROM a) s;

-- declined: scalar subquery guarded by its caller
-- reason: A position, a radius or a key could fail for rows that a LIMIT or a cursor may never come to.
SELECT CASE WHEN id <> 5 THEN nearest END FROM
  (SELECT id, (SELECT id FROM b ORDER BY point(9 / (a.id - 5), 0) <-> b.v, id LIMIT 1) AS nearest FROM a) s;

-- declined: scalar subquery in a lateral subquery
-- reason: The outer rows cannot be read ahead where the subquery is run.
SELECT x, s.* FROM generate_series(1, 3) x LEFT JOIN LATERAL
  (SELECT a.id, (SELECT id + x FROM b WHERE b.id % 3 <> x ORDER BY a.v <-> b.v, id LIMIT 1) FROM a WHERE a.id < x * 9 - 9) s ON true;

-- node: scalar subquery in a lateral subquery that is planned by itself
SELECT x, s.* FROM generate_series(1, 3) x LEFT JOIN LATERAL
  (SELECT a.id, (SELECT id + x FROM b WHERE b.id % 3 <> x ORDER BY a.v <-> b.v, id LIMIT 1) FROM a WHERE a.id < x * 9 - 9 OFFSET 0) s ON true;

-- node: scalar subquery in a recursive query
WITH RECURSIVE walk AS (SELECT id FROM a WHERE id < 9 UNION ALL SELECT (SELECT b.id FROM b WHERE b.id > w.id
  ORDER BY point(w.id % 3, 0) <-> b.v, id LIMIT 1) FROM walk w WHERE id IS NOT NULL) TABLE walk;

-- node: position with a constant from a pulled-up subquery
SELECT a.id, n.* FROM b c LEFT JOIN (SELECT id, v, 2 AS two FROM a) a USING (id)
  LEFT JOIN LATERAL (SELECT id, a.two FROM b WHERE b.tenant = a.two ORDER BY a.v <-> b.v, id LIMIT 2) n ON true;

-- node: outer rows from a UNION ALL with a computed position
SELECT a.id, n.id FROM (SELECT id, v FROM a UNION ALL SELECT -id, point(id / 9.0, 0) FROM b) a,
  LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n;

-- node: self join that the planner removes
ALTER TABLE a ADD PRIMARY KEY (id);
SELECT c.id, n.id FROM a JOIN a c USING (id), LATERAL (SELECT id FROM b WHERE b.id <> c.id ORDER BY a.v <-> b.v, id LIMIT 2) n;

-- node: generated column as the position
ALTER TABLE b ADD w point GENERATED ALWAYS AS (point(id / 30.0, 0)) STORED;
SELECT a.id, n.* FROM a, LATERAL (SELECT * FROM b ORDER BY a.v <-> b.w, id LIMIT 2) n;

-- node: policy with a subquery
CREATE ROLE {schema};
GRANT USAGE ON SCHEMA {schema} TO {schema};
GRANT SELECT ON a, b TO {schema};
ALTER TABLE b ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON b USING (id IN (SELECT 2 * id FROM a));
SET LOCAL ROLE {schema};
SELECT id, (SELECT id FROM b WHERE 1 / (1 - b.id % 2) <> a.id ORDER BY a.v <-> b.v, id LIMIT 1) FROM a;

-- node: threshold on a similarity and order by the distance
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b WHERE 1 - (a.v <-> b.v) > a.radius - 1 ORDER BY a.v <-> b.v, id LIMIT 3) n;

-- node: threshold on the distance and order by a coarse similarity
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b WHERE (a.v <-> b.v) * 1000 < 3000
  ORDER BY 1e16 - (a.v <-> b.v) DESC, id LIMIT 3) n;

-- node: threshold from the inner row
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b WHERE a.v <-> b.v <= b.radius ORDER BY a.v <-> b.v, id LIMIT 3) n;

-- node: threshold on another metric
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b WHERE gpujoin_distance(a.v, b.v, 'linf') <= 0.7
  ORDER BY gpujoin_distance(a.v, b.v, 'l1'), id LIMIT 9) n;

-- node: threshold on other positions
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b WHERE point(a.id, 0) <-> point(b.id, 0) <= 9 ORDER BY a.v <-> b.v, id LIMIT 3) n;

-- node postgis: threshold on the spheroid and order on the sphere
CREATE TABLE e AS SELECT id, ST_Point(id % 9 / 9.0, id / 9 / 9.0)::geography AS g FROM a;
SELECT x.id, n.id FROM e x, LATERAL (SELECT id FROM e y WHERE ST_DWithin(x.g, y.g, 12320) ORDER BY x.g <-> y.g, id LIMIT 4) n;

-- node postgis: threshold on the sphere and order on the spheroid
CREATE TABLE e AS SELECT id, ST_Point(id % 9 / 9.0, id / 9 / 8.98)::geography AS g FROM a;
SELECT x.id, n.id FROM e x, LATERAL (SELECT id FROM e y WHERE ST_DWithin(x.g, y.g, 13000, false) ORDER BY ST_Distance(x.g, y.g), id LIMIT 3) n;

-- node postgis: threshold in the plane and order in space
CREATE TABLE e AS SELECT id, ST_PointZ(id % 9, id / 9, id % 4) AS g FROM a;
SELECT x.id, n.id FROM e x, LATERAL (SELECT id FROM e y WHERE ST_DWithin(x.g, y.g, 1) ORDER BY ST_3DDistance(x.g, y.g), id LIMIT 4) n;

-- node postgis: negative tolerance
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b WHERE ST_DWithin(ST_Point(a.id, 0), ST_Point(b.id, 0.5), -1)
  ORDER BY ST_Point(a.id, 0) <-> ST_Point(b.id, 0.5) LIMIT 1) n;

-- node postgis: mixed SRIDs
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY ST_Point(a.id, 0, 3857) <-> ST_Point(b.id, 0.3, 4326) LIMIT 1) n;

-- node postgis: several kinds of empty geometry
CREATE TABLE e AS SELECT id, (ARRAY['POINT EMPTY', 'GEOMETRYCOLLECTION(POINT EMPTY)', 'POLYGON EMPTY', 'POINT(0 0)', NULL])[1 + id % 5]::geometry AS g FROM a;
SELECT x.id, n.id FROM e x, LATERAL (SELECT id FROM e y ORDER BY x.g <-> y.g, id LIMIT 20) n UNION ALL
SELECT x.id, n.id FROM e x, LATERAL (SELECT id FROM e y ORDER BY ST_Distance(x.g, y.g), id LIMIT 20) n UNION ALL
SELECT x.id, n.id FROM e x, LATERAL (SELECT id FROM e y ORDER BY x.g::geography <-> y.g::geography, id LIMIT 20) n;

-- node earthdistance: threshold on the chord and order by the arc, at the antipodes
CREATE TABLE e AS SELECT id, ll_to_earth(id * 1e-8, 180 * (id % 2)) AS g FROM a;
SELECT x.id, n.id FROM e x, LATERAL (SELECT id FROM e y WHERE x.g <-> y.g < 2e7 ORDER BY earth_distance(x.g, y.g), id LIMIT 40) n;

-- node: distances that overflow
CREATE TABLE e AS SELECT id, ARRAY[id % 5 - 2, id % 3 - 1.0, id % 2 * 1e-200] AS u FROM a;
CREATE TABLE f AS SELECT id, ARRAY[u[1] * 8e307, u[2] * 1e308, u[3]]::float8[] AS v FROM e;
SELECT x.id, n.id FROM f x, LATERAL (SELECT id FROM f y ORDER BY gpujoin_distance(x.v, y.v, 'inner_product'), id LIMIT 45) n UNION ALL
SELECT x.id, n.id FROM f x, LATERAL (SELECT id FROM f y ORDER BY 1 - gpujoin_distance(x.v, y.v, 'l1') DESC, id LIMIT 45) n;

-- node postgis: degrees have no default metric
SELECT a.id, n.id FROM a, LATERAL (SELECT id FROM b ORDER BY gpujoin_distance(ST_Point(a.id, 0, 4326), ST_Point(b.id * 0.97, 0, 4326)) LIMIT 1) n;
