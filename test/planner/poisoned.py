"""Tables and queries in which only a guard keeps an expression from failing.

Each table has one poisoned row, its last, for which every expression over z divides by zero.
Nothing is near that row, and it has a tenant of its own.
"""

TABLE = """CREATE TABLE {0} AS
           SELECT id, id % 5 AS tenant, id / 2 AS k, 1 AS z, point(id % 40, id / 40) AS v
           FROM generate_series(1, 200) id;
           INSERT INTO {0} VALUES (201, {1}, {1}, 0, point({1}, {1}))"""
TABLES = f"{TABLE.format('a', 7000)}; {TABLE.format('b', 9000)}; ANALYZE a, b"
THIN_OUT = "DELETE FROM a WHERE id BETWEEN 25 AND 200; DELETE FROM b WHERE id BETWEEN 45 AND 200"
AT, BT = "point(a.v[0] / a.z, a.v[1])", "point(b.v[0] / b.z, b.v[1])"
NEAR = "a.v <-> b.v <= 1"
BOX = "b.v <@ circle(a.v, 1)"
SAME = "a.tenant = b.tenant"
PAIRS = "SELECT a.id, b.id AS b_id FROM"
GIST = "CREATE INDEX ON b USING gist (v); SET random_page_cost = 0.01; SET cpu_tuple_cost = 1"
BTREE = "CREATE INDEX ON b (k); SET random_page_cost = 0.01; SET cpu_tuple_cost = 1"
ON_ID = "CREATE INDEX ON a (id)"


def promise_rows(db, **tables):
    """Makes the statistics of tables lie."""
    for table, rows in tables.items():
        db.execute(f"UPDATE pg_class SET reltuples = {rows} WHERE oid = '{table}'::regclass")


def top(where="true", order="a.v <-> b.v", outer="a"):
    subquery = f"SELECT b.id FROM b WHERE {where} ORDER BY {order}, b.id LIMIT 2"
    return f"{PAIRS} {outer}, LATERAL ({subquery}) b"


def exists(condition, negation=""):
    return f"SELECT id FROM a WHERE a.z > 0 AND {negation} EXISTS (SELECT FROM b WHERE {condition})"


def random_query(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    guards = [SAME, "a.z > 0", "b.z > 0", "a.id > b.id", "a.id < b.id", "a.k = b.k", BOX]
    guards += ["a.z = b.z + 0", "abs(a.k - b.k) < 9", "a.id < 5", "b.id < 0"]
    risks = ["1 / a.z > 0", "1 / b.z > 0", "a.k / a.z = b.k", "a.k = b.k / b.z", "a.id / b.z > 3"]
    risks += ["a.id / a.z <> b.id", "b.v <@ circle(a.v, sqrt(a.id))", "a.id < b.id / b.z"]
    distance = f"{pick('a.v', 'a.v', AT)} <-> {pick('b.v', 'b.v', BT)}"
    conditions = [pick(*guards) for _ in range(rng.integers(1, 4))]
    conditions += [pick(*risks) for _ in range(rng.integers(2))]
    kind = pick("", "LEFT", "semi", "anti", "nearest", "count")
    if rng.random() < (0.2 if kind == "nearest" else 0.8):
        conditions.append(f"{distance} <= {pick('1', '1', '2 / a.z', '2 / b.z')}")
    on = " AND ".join(rng.permutation(conditions))
    if kind in ("semi", "anti"):
        return exists(on, "NOT" * (kind == "anti"))
    if kind == "count":
        return f"SELECT a.tenant, count(*) FROM a JOIN b ON {on} GROUP BY 1"
    query = top(on, distance) if kind == "nearest" else f"{PAIRS} a {kind} JOIN b ON {on}"
    return query + pick("", "", "", " WHERE a.id IN (SELECT k FROM b WHERE id < 9)", " LIMIT 3")
