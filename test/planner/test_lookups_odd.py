"""Lookups in awkward company. Served or not, they give PostgreSQL's rows, and can be explained."""

import pytest

from lookups import Lookups

PARTS = 4

# {x} counts the rows within a radius, and {y} is of the nearest row.
QUERIES = [
    """SELECT a.tag, (SELECT count(*) FROM b WHERE b.v <-> point(length(a.tag),0) < 1) FROM a
       GROUP BY a.tag""",
    """SELECT a.tenant, grouping(a.tenant), (SELECT count(*) FROM b WHERE b.v <->
       point(a.tenant%3,0) < 1) FROM a GROUP BY ROLLUP(a.tenant)""",
    """SELECT a.tenant%3, (SELECT count(*) FROM b WHERE b.v <-> point(a.tenant%3,0) < 1) FROM
       a GROUP BY a.tenant""",
    """SELECT a.id, (SELECT count(*) FROM (SELECT v, string_to_array(id::text, '')::int[] AS n FROM
       b OFFSET 0) b WHERE {near} AND a.id <> ALL (n::float8[])) FROM a""",
    "SELECT min(id) FROM a WHERE {x} > 1",
    "SELECT DISTINCT ON (a.tag) a.id, {x} FROM a ORDER BY a.tag, {y}, a.id",
    "SELECT id, {x} FROM (VALUES (1,point(0,0)),(2,point(1,1)),(3,NULL)) a(id,v)",
    "SELECT id, {x} FROM unnest(ARRAY[point(0,0),point(1,1)]) WITH ORDINALITY a(v,id)",
    "SELECT c.id, {x} FROM c LEFT JOIN (SELECT 1 id, point(0,0) v) a ON a.id = c.k",
    "SELECT c.id FROM c LEFT JOIN (SELECT 1 id, point(0,0) v) a ON a.id = c.k WHERE {x} > 0",
    "SELECT id, {x} FROM (SELECT * FROM a WHERE id<30) f FULL JOIN a USING (id)",
    """SELECT id, (SELECT count(*) FROM b WHERE b.v <-> point(a.id,0) < 2) FROM (c f FULL
       JOIN c USING (id)) a""",
    "SELECT * FROM c WHERE c.k IN (SELECT {x} FROM a)",
    "SELECT * FROM c WHERE c.k NOT IN (SELECT {x} FROM a WHERE id < 9)",
    "SELECT * FROM c WHERE EXISTS (SELECT FROM a WHERE a.id = c.id AND {x} > 2)",
    "SELECT c.id, EXISTS (SELECT FROM a WHERE a.id = c.id AND {x} > 2) FROM c",
    "SELECT a.id FROM a WHERE a.id IN (SELECT b.id FROM b ORDER BY {d}, b.id LIMIT 20)",
    "SELECT a.id FROM a WHERE a.tenant IN (SELECT b.tenant FROM b WHERE {near})",
    "SELECT a.id FROM a WHERE a.tenant NOT IN (SELECT b.tenant FROM b WHERE {near})",
    "SELECT a.id FROM a WHERE EXISTS (SELECT FROM c JOIN b ON b.id = c.id AND {near})",
    """SELECT a.id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE {near} GROUP BY tag HAVING
       count(*) > 1)""",
    "SELECT a.id FROM a WHERE EXISTS (SELECT FROM b WHERE {near} OFFSET 2)",
    "SELECT a.id FROM a JOIN c ON c.id = a.id AND EXISTS (SELECT FROM b WHERE {near})",
    "SELECT a.id, c.id FROM a LEFT JOIN c ON c.id = a.id AND EXISTS (SELECT FROM b WHERE {near})",
    """SELECT a.id, (SELECT max((SELECT count(*) FROM b e WHERE e.v <-> b.v < 1)) FROM b
       WHERE {near}) FROM a""",
    """SELECT a.id, (SELECT (SELECT e.id FROM b e WHERE e.id <> b.id ORDER BY e.v <-> b.v,
       e.id LIMIT 1) FROM b ORDER BY {d}, b.id LIMIT 1) FROM a""",
    """SELECT a.id, (SELECT b.id FROM b WHERE (SELECT count(*) FROM b e WHERE e.v <-> b.v <
       1) > 2 ORDER BY {d}, b.id LIMIT 1) FROM a""",
    "SELECT a.id, (SELECT count(*) FROM b WHERE {d} < (SELECT avg(k)/3 FROM c)) FROM a",
    """SELECT a.id, (SELECT count(*) FROM b WHERE {d} < (SELECT k/3.0 FROM c WHERE c.id =
       a.id)) FROM a""",
    "SELECT a.id, ARRAY(SELECT id FROM b ORDER BY {d}, id LIMIT (SELECT max(k) FROM c)) FROM a",
    """SELECT a.id, ARRAY(SELECT id FROM b ORDER BY (SELECT v FROM a f WHERE f.id = a.id) <->
       b.v, id LIMIT 2) FROM a""",
    """SELECT a.id, n.*, {x} FROM a, LATERAL (SELECT b.id i, (SELECT k FROM c WHERE c.id =
       b.id) FROM b ORDER BY {d}, b.id LIMIT 2) n""",
    """SELECT a.id, n.* FROM a, LATERAL (SELECT b.id i, b.id IN (SELECT k FROM c), (SELECT
       max(k) FROM c) FROM b WHERE b.id NOT IN (SELECT k FROM c WHERE k <> a.id) ORDER BY
       {d}, b.id LIMIT 2) n""",
    """SELECT a.id, n.*, m.* FROM a, LATERAL (SELECT count(*) FROM b WHERE {near}) n, LATERAL
       (SELECT max(id) FROM b WHERE {d} < 2) m WHERE n.count > 1""",
    """SELECT a.id, m.* FROM a, LATERAL (SELECT count(*) FROM b WHERE {near}) n, LATERAL
       (SELECT max(id) FROM b WHERE {d} < n.count) m""",
    "SELECT a.id, s.* FROM a, LATERAL (SELECT {x} AS n, {y} AS m) s",
    "SELECT a.id, s.* FROM a LEFT JOIN LATERAL (SELECT {x} AS n, {y} AS m) s ON a.id > 3",
    """SELECT a.id, s.* FROM c JOIN a USING (id) LEFT JOIN LATERAL (SELECT count(*) FROM b
       WHERE {near} AND b.id > c.k) s ON true""",
    "SELECT a.id, {x} FROM a JOIN b f ON a.v <-> f.v < 0.3",
    "SELECT a.id, f.id FROM a JOIN b f ON a.v <-> f.v < 0.3 WHERE {x} > 2",
    "SELECT a.id, f.id FROM b f JOIN a ON a.v <-> f.v < 0.3 AND {x} > f.id % 4",
    "SELECT count(*) FROM a JOIN a f ON a.v <-> f.v < 0.3 WHERE {x} > 2",
    """WITH RECURSIVE w AS (SELECT id, v, 0 n FROM a WHERE id < 9 UNION ALL SELECT {y}, a.v,
       n+1 FROM w a WHERE n < 3) SELECT id, n FROM w""",
    """SELECT a.id, (WITH RECURSIVE w AS (SELECT 1 i UNION ALL SELECT i+1 FROM w WHERE i <
       50) SELECT sum(i) FROM w JOIN b ON b.id = i WHERE {near}) FROM a""",
    """WITH w AS MATERIALIZED (SELECT * FROM b) SELECT a.id, (SELECT sum(id) FROM w b WHERE
       {near}), (SELECT id FROM w b ORDER BY {d}, id LIMIT 1) FROM a""",
    "SELECT a.id, (WITH w AS (SELECT a.id i) SELECT sum(i) FROM w, b WHERE {near}) FROM a",
    "SELECT a.id, (SELECT count(*) FROM b, LATERAL (SELECT {d} d) l WHERE d < 1) FROM a",
    """SELECT a.id, (SELECT count(*) FROM b WHERE {near} AND b IS DISTINCT FROM NULL AND
       a::text <> b::text) FROM a""",
    """SELECT a.id, (SELECT string_agg(b.ctid::text || b.tableoid::text, '' ORDER BY b.id)
       FROM b WHERE {near}) FROM a""",
    """SELECT a.id, (SELECT count(*) FROM b WHERE {near} AND false), (SELECT id FROM b WHERE
       false ORDER BY {d} LIMIT 1), (SELECT id FROM b ORDER BY {d} LIMIT 0) FROM a""",
    "SELECT a.id, (SELECT count(*) FROM b WHERE {near} AND a.id > 5) FROM a",
    "SELECT a.id, {x} FROM a WHERE now() > '2000-1-1' AND {y} > 1",
    "SELECT a.id, {x} FROM a WHERE false",
    "SELECT a.id, {x} FROM a TABLESAMPLE SYSTEM (100) WHERE {y} > 1",
    "SELECT a.id, {x} FROM a WHERE {y} > 1 FOR UPDATE OF a",
    """SELECT a.id, (SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY {d}) FROM b WHERE
       {near}) FROM a""",
    "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY {x}), array_agg(DISTINCT {y}) FROM a",
    "SELECT * FROM (SELECT a.id, row_number() OVER (ORDER BY a.id) r, {x} FROM a) s WHERE r < 20",
    """SELECT a.id, (SELECT count(*) FROM b WHERE {d} < a.radius), (SELECT count(*) FROM b
       WHERE {d} < b.radius) FROM a""",
    "SELECT a.id, ARRAY(SELECT {d} FROM b ORDER BY 1 FETCH FIRST 2 ROWS WITH TIES) FROM a",
    "SELECT a.id, (SELECT sum(b.id) FROM b WHERE {near} GROUP BY a.id) FROM a",
    "SELECT a.id, (SELECT b.tag FROM b WHERE {near} GROUP BY b.id ORDER BY b.id LIMIT 1) FROM a",
    """SELECT a.id, (SELECT 1 FROM b WHERE {near} HAVING true), (SELECT count(*) FROM b WHERE
       {near} GROUP BY ()) FROM a""",
    """SELECT json_build_object('a', {x}, 'b', (ARRAY(SELECT id FROM b ORDER BY {d}, id LIMIT
       2))[1])::text FROM a""",
    """SELECT a.id, (SELECT min(b.id) FROM b WHERE {near}), (SELECT min({d}) FROM b WHERE
       {near}) FROM a""",
    """SELECT a.id, (SELECT avg(d) FROM (SELECT {d} d FROM b ORDER BY 1 LIMIT 5) t WHERE d <
       1) FROM a""",
    "SELECT a.id, (SELECT id FROM (SELECT id, {d} d FROM b) t ORDER BY d, id LIMIT 1) FROM a",
    "SELECT a.id, {x} FROM a WHERE a.ctid < '(0,20)'",
    "SELECT a.id FROM a WHERE {x} = 2",
    "SELECT a.id FROM a WHERE {x} = {y}",
    "SELECT a.id, f.id FROM a JOIN c f ON f.k = {x} AND f.id = {y}",
    "SELECT a.id FROM a WHERE {x} BETWEEN 1 AND 3",
    "SELECT a.id, b.id FROM a JOIN b ON b.id = {y}",
    """SELECT a.id, b.id FROM a LEFT JOIN b ON b.id = ANY(ARRAY(SELECT id FROM b ORDER BY
       {d}, id LIMIT 2))""",
    "SELECT a.id, b.id FROM a JOIN b ON b.id IN (SELECT id FROM b ORDER BY {d}, id LIMIT 2)",
]


@pytest.mark.parametrize("part", range(PARTS))
def test_same_rows(both, part):
    lookups = Lookups(both)
    queries = [lookups.write(query) for query in QUERIES[part::PARTS]]
    served = 0
    for query in queries:
        switching = lookups.same_rows(query)
        served += lookups.served(query) > 0
        switching.check(5)
    assert served > len(queries) / 2
