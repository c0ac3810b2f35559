"""Correlated subqueries on a distance, the places where a statement can have them, and a check."""

from harness import explain
from switching import Switching

TOP = "FROM b ORDER BY {d}, b.id LIMIT 4"
NEAR = "FROM b WHERE {near}"


def _hashed(expression):
    return f"abs(hashtext(({expression})::text) % 7)"


# Each is a small integer or NULL. {d} is the distance between a and b, and {near} a limit on it.
NEAREST = {
    "scalar": "(SELECT b.id % 7 FROM b ORDER BY {d}, b.id LIMIT 1)",
    "offset": "(SELECT b.id % 7 FROM b WHERE b.id <> a.id ORDER BY {d}, b.id OFFSET 2 LIMIT 1)",
    "keyed": "(SELECT b.id % 7 FROM b WHERE b.tenant = a.tenant ORDER BY {d}, b.id LIMIT 1)",
    "array": _hashed(f"ARRAY(SELECT b.id {TOP})"),
    "sum": f"(SELECT sum(id) % 7 FROM (SELECT b.id {TOP}) t)",
    "filter": f"(SELECT count(*) FILTER (WHERE t.id > a.id) FROM (SELECT b.id {TOP}) t)",
    "json": _hashed(f"SELECT json_agg(t) FROM (SELECT b.id, b.tag, {{d}} AS d {TOP}) t"),
    "whole row": _hashed(f"ARRAY(SELECT b {TOP})"),
    "window": _hashed(f"ARRAY(SELECT sum(id) OVER (ORDER BY id) FROM (SELECT b.id {TOP}) t)"),
    "numbered": _hashed(f"ARRAY(SELECT b.id * row_number() OVER (ORDER BY {{d}}, b.id) {TOP})"),
    "vote": f"""(SELECT length(tag) FROM (SELECT b.tag {TOP}) t
                 GROUP BY tag ORDER BY count(*) DESC, tag LIMIT 1)""",
    "distinct": _hashed(f"ARRAY(SELECT DISTINCT tag FROM (SELECT b.tag {TOP}) t ORDER BY 1)"),
    "second top": f"(SELECT id % 7 FROM (SELECT b.id {TOP}) t ORDER BY abs(id - a.id), id LIMIT 1)",
    "join around": f"(SELECT sum(e.k) % 7 FROM (SELECT b.id {TOP}) t JOIN c e USING (id))",
    "join inside": """(SELECT e.k FROM b JOIN c e ON e.id = b.id AND e.id <> a.id
                       ORDER BY {d}, b.id LIMIT 1)""",
    "subquery in select": """(SELECT (SELECT k FROM c e WHERE e.id = b.id) FROM b
                              ORDER BY {d}, b.id LIMIT 1)""",
    "subquery in filter": """(SELECT b.id % 7 FROM b WHERE NOT EXISTS
                              (SELECT FROM c e WHERE e.id = b.id AND e.k = a.id % 5)
                              ORDER BY {d}, b.id LIMIT 1)""",
    "two levels": "(SELECT (SELECT b.id % 7 FROM b ORDER BY {d}, b.id LIMIT 1))",
    "sorted outside": """(SELECT id % 7 FROM (SELECT b.id, {d} AS d FROM b) t WHERE id <> a.id
                          ORDER BY d, id OFFSET 1 LIMIT 1)""",
    "with": f"(WITH t AS (SELECT b.id {TOP}) SELECT max(id) % 7 FROM t)",
    "stored with": f"""(WITH t AS (SELECT b.id {TOP})
                        SELECT count(*) FROM t, t u WHERE t.id < 2 * u.id)""",
    "union": f"(SELECT sum(id) % 7 FROM ((SELECT b.id {TOP}) UNION SELECT 5) t)",
    "union all": f"(SELECT sum(id) % 7 FROM ((SELECT b.id {TOP}) UNION ALL SELECT 5) t)",
    "in": f"(a.id % 3 IN (SELECT b.id % 5 {TOP}))::int",
    "all": f"(a.id > ALL (SELECT b.id {TOP}))::int",
    "exists": f"(EXISTS (SELECT FROM (SELECT b.id {TOP}) t WHERE t.id < a.id))::int",
    "row": "((a.id % 2, a.id) < (SELECT b.id % 2, b.id FROM b ORDER BY {d}, b.id LIMIT 1))::int",
}

WITHIN = {
    "count": f"(SELECT count(*) {NEAR})",
    "count others": f"(SELECT count(*) {NEAR} AND b.id <> a.id AND b.tag <> 'fr')",
    "count keyed": f"(SELECT count(b.tag) {NEAR} AND b.tenant = a.tenant)",
    "count filter": f"(SELECT count(*) FILTER (WHERE b.id > a.id) {NEAR})",
    "count distinct": f"(SELECT count(DISTINCT b.tag) {NEAR})",
    "having": f"(SELECT count(*) {NEAR} HAVING count(*) > 1)",
    "total": f"(SELECT sum(b.id + a.id) % 7 {NEAR})",
    "list": _hashed(f"ARRAY(SELECT b.id {NEAR} ORDER BY b.id)"),
    "rows as json": _hashed(f"SELECT json_agg(b ORDER BY b.id) {NEAR}"),
    "pairs as json": _hashed(
        f"SELECT json_agg(t ORDER BY id) FROM (SELECT b.id, {{d}} AS d {NEAR}) t"
    ),
    "groups": _hashed(f"ARRAY(SELECT count(*) {NEAR} GROUP BY b.tag ORDER BY b.tag)"),
    "rollup": _hashed(f"ARRAY(SELECT count(*) {NEAR} GROUP BY ROLLUP (b.tag) ORDER BY 1)"),
    "running": _hashed(f"ARRAY(SELECT sum(b.id) OVER (ORDER BY b.id) {NEAR} ORDER BY 1)"),
    "best": f"(SELECT b.id % 7 {NEAR} ORDER BY b.id DESC LIMIT 1)",
    "farthest": f"(SELECT b.id % 7 {NEAR} ORDER BY {{d}} DESC, b.id LIMIT 1)",
    "nearest group": f"""(SELECT length(b.tag) {NEAR} GROUP BY b.tag
                          ORDER BY min({{d}}), b.tag LIMIT 1)""",
    "distinct distances": _hashed(f"ARRAY(SELECT DISTINCT {{d}} {NEAR} ORDER BY 1 LIMIT 3)"),
    "any": f"(EXISTS (SELECT {NEAR}))::int",
    "none": f"(NOT EXISTS (SELECT 1 {NEAR} AND b.id <> a.id LIMIT 1))::int",
    "member": f"(a.id % 3 = ANY (SELECT b.id % 4 {NEAR}))::int",
    "joined": "(SELECT sum(e.k) % 7 FROM c e JOIN b ON e.id = b.id AND {near})",
    "left joined": "(SELECT count(e.k) FROM b LEFT JOIN c e USING (id) WHERE {near})",
    "nested": f"(SELECT count(*) {NEAR} AND b.id IN (SELECT id FROM c))",
    "counted with": f"(WITH t AS (SELECT b.id {NEAR}) SELECT count(*) FROM t)",
    "own with": """(WITH w AS MATERIALIZED (SELECT * FROM b)
                    SELECT sum(b.id) % 7 FROM w b WHERE {near})""",
    "recursive with": """(WITH RECURSIVE w AS (SELECT id FROM c UNION SELECT id FROM w)
                          SELECT sum(id) % 7 FROM w JOIN b USING (id) WHERE {near})""",
    "tested outside": "(SELECT count(*) FROM (SELECT {near} AS is_near FROM b) t WHERE is_near)",
    "except": f"(SELECT count(*) FROM (SELECT b.id {NEAR} EXCEPT SELECT id FROM c) t)",
}

WRAPPERS = NEAREST | WITHIN

# {x} and {y} are subqueries for a row of a. Each of them gets a node.
SITES = {
    "select": "SELECT a.id, {x} FROM a",
    "two in a list": "SELECT a.id, {x}, {y} FROM a",
    "two in a sum": "SELECT a.id, {x} + {y} FROM a WHERE a.id > 3",
    "case": "SELECT a.id, CASE WHEN a.id % 3 > 0 THEN {x} END FROM a",
    "case on one": "SELECT a.id, CASE WHEN coalesce({x}, 0) < 6 THEN {y} END FROM a",
    "where": "SELECT a.id FROM a WHERE {x} > 0 AND a.id <> 7",
    "where or": "SELECT a.id FROM a WHERE a.id < 9 OR {x} > 0",
    "where and select": "SELECT a.id, {y} FROM a WHERE {x} IS DISTINCT FROM 1",
    "having": "SELECT a.id, count(*) FROM a, c GROUP BY a.id HAVING {x} < count(*) - 49",
    "order by": "SELECT a.id FROM a ORDER BY {x} DESC, a.id",
    "group by": "SELECT {x}, count(*) FROM a GROUP BY 1",
    "distinct": "SELECT DISTINCT {x} FROM a",
    "aggregate": "SELECT sum({x}), max({y}) FROM a",
    "grouped aggregate": "SELECT a.tag, sum({x}) FILTER (WHERE a.id > 3) FROM a GROUP BY 1",
    "rollup": "SELECT a.tag, sum({x}) FROM a GROUP BY ROLLUP (1)",
    "above groups": "SELECT a.id, count(*) + {x} FROM a JOIN c ON c.k = a.id % 5 GROUP BY a.id",
    "above a window": "SELECT a.id, rank() OVER (ORDER BY a.tag), {x} FROM a",
    "two windows": """SELECT a.id, sum({x}) OVER (ORDER BY a.id),
                      count({y}) OVER (PARTITION BY a.tag) FROM a""",
    "case above a window": """SELECT a.id, count(*) OVER () AS n, CASE WHEN a.id > 2 THEN {x} END
                              FROM a ORDER BY n, a.id""",
    "window argument": "SELECT a.id, sum({x}) OVER (PARTITION BY a.tag ORDER BY a.id) FROM a",
    "window order": "SELECT a.id, rank() OVER (ORDER BY {x}) FROM a",
    "above a join": "SELECT a.id, c.id, {x} FROM c LEFT JOIN a ON a.id = c.id * 2",
    "join key": "SELECT a.id, c.id FROM a JOIN c ON c.k = {x}",
    "join filter": """SELECT a.id FROM a WHERE NOT EXISTS
                      (SELECT FROM c WHERE c.id = a.id % 9 AND c.k > {x})""",
    "loop filter": "SELECT a.id, c.id FROM a LEFT JOIN c ON c.id < {x}",
    "lateral": "SELECT a.id, n FROM a, LATERAL (SELECT {x} AS n OFFSET 0) s",
    "merged lateral": "SELECT a.id, n FROM a LEFT JOIN LATERAL (SELECT {x} AS n) s ON true",
    "left lateral": "SELECT a.id, n FROM a LEFT JOIN LATERAL (SELECT {x} AS n) s ON a.id > 5",
    "function in from": "SELECT a.id, g FROM a, generate_series(0, {x}) g",
    "set in select": "SELECT a.id, generate_series(0, {x}) FROM a",
    "beside a set": "SELECT a.id, generate_series(0, a.id % 3), {x} FROM a",
    "filtered view": """SELECT c.id, n FROM c LEFT JOIN (SELECT a.id, {x} AS n FROM a) v
                        ON v.id + 1 = c.id AND n IS DISTINCT FROM 2""",
    "view": "SELECT c.id, n FROM c LEFT JOIN (SELECT a.id, {x} AS n FROM a) v ON v.id = c.id",
    "view of a join": """SELECT c.id, n FROM c FULL JOIN (SELECT a.id, {x} + f.k AS n FROM a
                         JOIN c f USING (id)) v ON v.id = c.id""",
    "computed position": """SELECT c.id, {x} FROM c LEFT JOIN (SELECT id, tenant,
                            (SELECT v FROM a f WHERE f.id = a.id) AS v FROM a) a USING (id)""",
    "merged filter": """SELECT c.id, a.id FROM c LEFT JOIN a ON a.id = c.k
                        AND {x} IS DISTINCT FROM 1""",
    "rescanned": "SELECT c.id, (SELECT sum({x}) FROM a WHERE a.id % 5 = c.k) FROM c WHERE id < 6",
    "from a subquery": "SELECT a.id, {x} FROM (SELECT * FROM a ORDER BY id LIMIT 30) a",
    "from with": "WITH w AS MATERIALIZED (SELECT * FROM a) SELECT a.id, {x} FROM w a",
    "in with": "WITH w AS MATERIALIZED (SELECT a.id, {x} AS n FROM a) SELECT * FROM w",
    "from a union": "SELECT a.id, {x} FROM (SELECT * FROM a UNION ALL SELECT * FROM b) a",
    "in a union": "SELECT a.id, {x} FROM a UNION SELECT a.id, {y} FROM a",
    "postponed": "SELECT a.id, {x} FROM a ORDER BY a.id % 7, a.id LIMIT 20",
    "by index": "SELECT a.id, {x} FROM a WHERE a.id BETWEEN 5 AND 40 ORDER BY a.id",
}  # fmt: skip

JOIN_METHODS = ("nestloop", "hashjoin", "mergejoin")


def prefer_join(db, method):
    for other in JOIN_METHODS:
        db.set(f"enable_{other}", method in (other, None))


class Lookups:
    """Works on a and b, which have positions and a primary key, and on c, which has id and k."""

    def __init__(self, both, name="point", layout="odd"):
        self.both, self.db = both, both.db
        spelling = both.create(name, (60, 70), layout)
        self.d = spelling.of()
        self.near = f"{self.d} <= '{both.eps!r}'::float8"
        if spelling.within:
            self.near = spelling.within.format(a="a.v", b="b.v", r=repr(both.eps))
        # Dead rows would make the plans depend on which other transactions are running.
        for table in "ab":
            self.db.execute(
                f"""CREATE TABLE fresh AS TABLE {table}; DROP TABLE {table};
                    ALTER TABLE fresh RENAME TO {table}; ANALYZE {table}"""
            )
        self.db.execute(
            """ALTER TABLE a ADD PRIMARY KEY (id); ALTER TABLE b ADD PRIMARY KEY (id);
               CREATE TABLE c AS SELECT id, id % 5 AS k FROM generate_series(0, 50) id;
               ANALYZE c; SET jit = off"""
        )

    def write(self, site, x="count", y="scalar"):
        """x and y are wrappers, or their names."""
        parts = {"d": self.d, "near": self.near}
        x, y = (WRAPPERS.get(wrapper, wrapper).format(**parts) for wrapper in (x, y))
        return site.format(x=x, y=y, **parts)

    def plan(self, query):
        return self.db.value(f"EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) {query}")[0]["Plan"]

    def reasons(self, query):
        self.db.notices.clear()
        self.db.execute(f"SET LOCAL gpujoin.explain_choice = on; EXPLAIN {query}")
        return "".join(self.db.notices)

    def served(self, query, repeats=1):
        """How many subqueries the engine served. repeats is the most runs of one for a row."""
        plan = self.plan(query)
        numbers = set()
        for matches in explain.our_nodes(plan, "JoinMatches"):
            number = matches["Subquery"]
            nodes = [n for n in explain.our_nodes(plan) if n.get("Serves Subquery") == number]
            (child,) = (n for n in matches["Plans"] if "Subplan Name" not in n)
            allowed = min(
                repeats * sum(n["Native Rows"] for n in nodes), matches["Actual Loops"] - 1
            )
            if any("Device" in n for n in nodes) and child["Actual Loops"] <= allowed:
                numbers.add(number)
        return len(numbers)

    def same_rows(self, query):
        """Returns the query, to be run in further ways."""
        switching = Switching(self.both, query)
        switching.check(0)
        return switching

    def check(self, query, lookups=1, repeats=1):
        __tracebackhide__ = True
        switching = self.same_rows(query)
        assert self.served(query, repeats) >= lookups, f"{query}\n{self.reasons(query)}"
        return switching
