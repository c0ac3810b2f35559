"""Serving a subquery adds no error, no call, and no way around privileges. Else it says why not."""

import os

import pytest

from harness import explain
from harness.libpq import SqlError
from lookups import SITES, Lookups, prefer_join

# Each fails for the row of a whose id is 40, or for every row.
POSITION = "point(a.v[0] / (a.id - 40), a.v[1])"
FAILING = {
    "position": f"(SELECT count(*) FROM b WHERE b.v <-> {POSITION} < 1)",
    "nearest position": f"(SELECT b.id FROM b ORDER BY b.v <-> {POSITION}, b.id LIMIT 1)",
    "radius": "(SELECT count(*) FROM b WHERE {d} < 9.0 / (a.id - 40))",
    "condition": "(SELECT count(*) FROM b WHERE {near} AND b.id / (a.id - 40) < 2)",
    "output": "(SELECT b.id / (a.id - 40) FROM b ORDER BY {d}, b.id LIMIT 1)",
    "two rows": "(SELECT b.id FROM b WHERE {d} < 1e200 AND b.id < 60 AND a.id = 40)",
}
ALWAYS_FAILING = {
    "inner position": "(SELECT count(*) FROM b WHERE a.v <-> point(1.0 / (b.id - 9), 0) < 1)",
    "inner nearest": "(SELECT b.id FROM b ORDER BY a.v <-> point(1.0 / (b.id - 9), 0) LIMIT 1)",
    "inner filter": "(SELECT count(*) FROM b WHERE {near} AND 1 / (b.id - 9) < 5)",
    "nearest filter": "(SELECT b.id FROM b WHERE 1 / (b.id - 9) < 5 ORDER BY {d} LIMIT 1)",
    "inner column": """(SELECT b.n FROM (SELECT v, 1 / (id - 9) AS n FROM b OFFSET 0) b
                        ORDER BY {d} LIMIT 1)""",
}

# None runs {x} for that row.
GUARDS = [
    "SELECT a.id, CASE WHEN a.id <> 40 THEN {x} END FROM a",
    "SELECT a.id, CASE WHEN a.id <> 40 THEN {x} END, {y} FROM a",
    "SELECT a.id, coalesce(nullif(a.id = 40, false)::int, {x}) FROM a",
    "SELECT a.id, a.id <> 40 AND {x} > 0 FROM a",
    "SELECT a.id FROM a WHERE a.id <> 40 AND {x} > 0",
    "SELECT a.id FROM a WHERE a.id = 40 OR {x} > 0",
    "SELECT a.id, {x} FROM a ORDER BY a.id LIMIT 30",
    "SELECT a.id, {x}, {y} FROM a ORDER BY a.id LIMIT 30",
    "SELECT * FROM (SELECT a.id, {x} FROM a ORDER BY a.id OFFSET 0) s LIMIT 30",
    "SELECT sum({x}) FILTER (WHERE a.id <> 40) FROM a",
    "SELECT sum({x}) FILTER (WHERE a.id <> 40) OVER () FROM a",
    "SELECT first_value({x}) OVER (ORDER BY a.id) FROM a",
    "SELECT sum({x}) OVER (ORDER BY a.id ROWS BETWEEN 30 PRECEDING AND 25 PRECEDING) FROM a",
    "SELECT sum({x}) OVER (ORDER BY a.id) FROM a ORDER BY a.id LIMIT 30",
    """SELECT * FROM (SELECT sum({x}) OVER w, row_number() OVER w AS r FROM a
       WINDOW w AS (ORDER BY a.id ROWS 1 PRECEDING)) s WHERE r < 30""",
    "SELECT a.id FROM a GROUP BY a.id HAVING min(a.id) <> 40 AND {x} > 0",
    "SELECT a.id FROM a JOIN c ON c.id = a.id + 20 AND c.k < {x}",
    """SELECT c.id, n FROM c LEFT JOIN (SELECT a.id, {x} AS n FROM a
       WHERE (SELECT a.id <> 40 AND count(*) >= 0 FROM b WHERE {near})) v USING (id)""",
]

DECLINED = {
    "volatile": ("(SELECT count(*) FROM b WHERE {near} AND random() < 2)", "volatile"),
    "under or": ("(SELECT count(*) FROM b WHERE {near} OR b.id = 3)", "under OR"),
    "lower limit": ("(SELECT count(*) FROM b WHERE {d} > 1)", "no upper limit"),
    "in a filter": ("(SELECT count(*) FILTER (WHERE {near}) FROM b)", "WHERE distance <= r"),
    "no limit": ("cardinality(ARRAY(SELECT b.id FROM b ORDER BY {d}))", "LIMIT k"),
    "in an outer join": ("(SELECT count(b.id) FROM c LEFT JOIN b ON {near})", "WHERE distance"),
    "own limit": ("ARRAY(SELECT id FROM b ORDER BY {d}, id LIMIT a.id)", "largest"),
    "unordered window": ("(SELECT row_number() OVER () FROM b ORDER BY {d}, id LIMIT 1)", "around"),
    "sorted by window": (
        "(SELECT id FROM b ORDER BY {d}, rank() OVER (ORDER BY {d}), id LIMIT 1)", "around it",
    ),
    "distinct": ("(SELECT DISTINCT {d} FROM b ORDER BY 1 LIMIT 1)", "around it"),
    "locks": ("(SELECT b.id FROM b ORDER BY {d}, b.id LIMIT 1 FOR SHARE)", "around it"),
}  # fmt: skip


@pytest.fixture
def lookups(both):
    return Lookups(both, layout="plain")


def outcome(lookups, query, forced):
    lookups.both.use_nodes(forced)
    try:
        return sorted(map(repr, lookups.db.execute(query)))
    except SqlError as error:
        return str(error)


@pytest.mark.parametrize("name", FAILING)
def test_guarded_subquery(lookups, name):
    for guard in GUARDS:
        query = lookups.write(guard, FAILING[name])
        expected = outcome(lookups, query, False)
        if not isinstance(expected, str):
            lookups.same_rows(query).check(7)
    query = lookups.write(SITES["select"], FAILING[name].replace("{near}", "{d} < 1e9"))
    assert "ERROR" in outcome(lookups, query, False)
    assert outcome(lookups, query, True) == outcome(lookups, query, False)


@pytest.mark.parametrize("name", ALWAYS_FAILING)
def test_subquery_that_is_never_run(lookups, name):
    lookups.same_rows(
        lookups.write("SELECT CASE WHEN a.id < 0 THEN {x} END FROM a", ALWAYS_FAILING[name])
    )


@pytest.mark.parametrize("name", FAILING)
def test_key_of_a_hash_join_with_no_rows(lookups, name):
    prefer_join(lookups.db, "hashjoin")
    site = "SELECT a.id FROM a JOIN c ON c.k = {x} WHERE c.id + 1 < 0 AND a.id + 0 >= 40"
    lookups.db.execute("CLUSTER a USING a_pkey")
    lookups.same_rows(lookups.write(site, FAILING[name]))


@pytest.mark.parametrize(
    "site",
    [
        "SELECT a.id, {x} FROM a WHERE 1 / (a.id - 40) < 5 ORDER BY a.id LIMIT 9",
        "SELECT a.id, sum(1 / (a.id - 40)), {x} FROM a GROUP BY a.id ORDER BY a.id LIMIT 9",
        "SELECT a.id, {x} FROM a GROUP BY a.id HAVING 1 / (min(a.id) - 40) < 5 ORDER BY 1 LIMIT 9",
        "SELECT a.id, sum(1 / (a.id - 40)) OVER (ORDER BY a.id), {x} FROM a ORDER BY a.id LIMIT 9",
    ],
)
@pytest.mark.parametrize("wrapper", ["count", "scalar"])
def test_outer_rows_that_fail_beyond_a_limit(lookups, site, wrapper):
    lookups.db.execute("SET enable_sort = off; SET enable_hashagg = off")
    lookups.same_rows(lookups.write(site, wrapper))


TICK = "nextval('ticks')"


@pytest.mark.parametrize(
    "site",
    [
        f"SELECT a.id, {TICK}, {{x}}, {TICK}, {{y}} FROM a",
        f"SELECT a.id, (SELECT count(*) + {TICK} FROM b WHERE {{near}}), {TICK}, {{y}} FROM a",
        f"SELECT a.id, (SELECT sum({TICK}) FROM b WHERE {{near}}), {{x}} FROM a",
        f"SELECT a.id, (SELECT {TICK} FROM b ORDER BY {{d}} LIMIT 1) FROM a",
        f"SELECT a.id, {{x}} FROM a WHERE {TICK} > 0 LIMIT 5",
        f"SELECT a.id, {{x}} FROM a WHERE (SELECT {TICK} + a.id) > 0 LIMIT 5",
        f"SELECT a.id, {TICK}, {{x}} FROM a WHERE (SELECT {TICK} + a.id) > 0",
        f"SELECT a.n, {{x}} FROM (SELECT *, {TICK} AS n FROM a) a LIMIT 5",
        f"SELECT a.n, {TICK}, {{x}} FROM (SELECT *, {TICK} AS n FROM a) a",
        f"WITH w AS (SELECT *, {TICK} AS n FROM a) SELECT a.n, {{y}} FROM w a LIMIT 5",
        f"SELECT n, {TICK} FROM (SELECT {{x}} AS n FROM a WHERE {TICK} > 0 OFFSET 0) s",
        f"""SELECT a.id, c.id FROM a JOIN c
            ON c.k = (SELECT count(*) + 0 * {TICK} FROM b WHERE {{near}})""",
        f"SELECT a.id FROM a WHERE {{x}} + {TICK} > 9 LIMIT 5",
    ],
)
def test_volatile_calls(lookups, site):
    lookups.db.execute("CREATE SEQUENCE ticks")
    results = []
    for forced in (False, True):
        lookups.db.execute("SELECT setval('ticks', 1)")
        rows = outcome(lookups, lookups.write(site), forced)
        results.append((rows, lookups.db.value(f"SELECT {TICK}")))
    assert results[0] == results[1]
    assert results[0][1] > 2


@pytest.mark.parametrize(
    "site",
    [
        "SELECT a.id, {x}, {y}, random() < 2 FROM a",
        "SELECT a.id, {x}, {y} FROM (SELECT *, random() FROM a) a",
    ],
)
def test_volatile_function_that_does_not_matter(lookups, site):
    lookups.check(lookups.write(site), 2)


@pytest.mark.parametrize("option", ["", "SCROLL", "NO SCROLL"])
@pytest.mark.parametrize("site", ["select", "where"])
def test_cursor(lookups, option, site):
    results = []
    for forced in (False, True):
        lookups.both.use_nodes(forced)
        lookups.db.execute(f"BEGIN; DECLARE u {option} CURSOR FOR {lookups.write(SITES[site])}")
        steps = ["FETCH 9 u", "UPDATE a SET tag = '' WHERE CURRENT OF u RETURNING id"]
        steps += ["FETCH BACKWARD 4 u"] * (option != "NO SCROLL") + ["FETCH ALL u", "ROLLBACK"]
        results.append([lookups.db.execute(step) for step in steps])
    assert results[0] == results[1]


@pytest.mark.parametrize("option", ["", "SCROLL"])
def test_cursor_that_is_served(lookups, option):
    site = "SELECT a.id, {x} FROM a JOIN c USING (id)" if option else SITES["order by"]
    declare = f"DECLARE u {option} CURSOR FOR {lookups.write(site)}"
    results = []
    for forced in (False, True):
        lookups.both.use_nodes(forced)
        lookups.db.execute(f"BEGIN; {declare}")
        steps = ["FETCH 9 u", "FETCH BACKWARD 4 u", "FETCH ALL u", "ROLLBACK"]
        results.append([lookups.db.execute(step) for step in steps])
    assert results[0] == results[1]
    assert lookups.served(declare) == 1


@pytest.fixture
def reader(db):
    role, schema = f"reader_{os.getpid()}", db.value("SELECT current_schema()::text")
    db.execute(f"CREATE ROLE {role}; GRANT USAGE ON SCHEMA {schema} TO {role}")
    yield role
    db.execute(f"RESET ROLE; DROP OWNED BY {role}; DROP ROLE {role}")


@pytest.mark.parametrize("barrier", ["policy", "view"])
def test_hidden_rows(lookups, reader, barrier):
    """peek() fails for a row that it should not see."""
    db = lookups.db
    db.execute(
        """CREATE FUNCTION peek(id int) RETURNS bool STABLE COST 0.001 LANGUAGE plpgsql
           AS 'BEGIN RETURN 1 / (id % 5) >= 0; END'"""
    )
    for table in "ab":
        shown = "id IN (SELECT id FROM c WHERE k > 0)"
        db.execute(
            f"""ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
                CREATE POLICY shown ON {table} USING ({shown})"""
            if barrier == "policy"
            else f"""ALTER TABLE {table} RENAME TO all_{table};
                     CREATE VIEW {table} WITH (security_barrier) AS
                     SELECT * FROM all_{table} WHERE {shown}"""
        )
    db.execute(f"GRANT SELECT ON a, b, c TO {reader}; SET ROLE {reader}")
    for x in (
        "(SELECT count(*) FROM b WHERE {near} AND peek(b.id))",
        "(SELECT b.id FROM b WHERE peek(b.id) ORDER BY {d}, b.id LIMIT 1)",
        "rows as json",
    ):
        lookups.check(lookups.write("SELECT a.id, {x} FROM a WHERE peek(a.id)", x))
        lookups.check(lookups.write("SELECT a.id FROM a WHERE {x} > 0 AND peek(a.id)", x))


def test_column_privileges(lookups, reader):
    lookups.db.execute(f"GRANT SELECT (id, v) ON a, b TO {reader}; SET ROLE {reader}")
    for wrapper in ("count", "total", "array", "any"):
        lookups.check(lookups.write(SITES["select"], wrapper))
    for wrapper in ("count distinct", "whole row", "keyed", "rows as json"):
        assert "permission denied" in outcome(
            lookups, lookups.write("SELECT {x} FROM a", wrapper), True
        )
    unused = "(EXISTS (SELECT b.tag FROM b WHERE {near}))"
    assert "permission denied" in outcome(lookups, lookups.write("SELECT {x} FROM a", unused), True)


def test_approximate_index_is_kept(both):
    lookups = Lookups(both, "vector_l2", "plain")
    both.db.execute(
        """CREATE INDEX ON b USING hnsw (v vector_l2_ops); SET enable_sort = off;
           INSERT INTO a (id, v) SELECT 100 * g + id, v FROM a, generate_series(1, 50) g;
           ANALYZE a; SET gpujoin.enable_distance_join = on"""
    )
    query = lookups.write("SELECT ARRAY(SELECT b.id FROM b ORDER BY {d} LIMIT 3) FROM a")
    plan = explain.planned(both.db, query)
    assert not explain.our_nodes(plan)
    assert "b_v_idx" in str(plan)
    assert "approximate index" in lookups.reasons(query)


@pytest.mark.parametrize("name", DECLINED)
def test_declined_subquery(lookups, name):
    subquery, reason = DECLINED[name]
    query = lookups.write(SITES["select"], subquery)
    lookups.same_rows(query)
    assert not explain.our_nodes(lookups.plan(query))
    assert reason in lookups.reasons(query)


@pytest.mark.parametrize(
    ("site", "reason"),
    [
        ("SELECT lag({x}) OVER (ORDER BY a.id) FROM a", "subquery in FROM"),
        (
            "SELECT (SELECT count(*) FROM b WHERE b.v <-> point(avg(a.id), 0) < 40) FROM a",
            "in FROM",
        ),
    ],
)
def test_declined_site(lookups, site, reason):
    query = lookups.write(site)
    lookups.same_rows(query)
    assert not explain.our_nodes(lookups.plan(query))
    assert reason in lookups.reasons(query)


def test_two_lookups_in_one_subquery(lookups):
    query = lookups.write(
        """SELECT a.id, s.* FROM a, LATERAL (SELECT * FROM (SELECT count(*) FROM b WHERE {near}) n,
           (SELECT b.id FROM b ORDER BY {d}, b.id LIMIT 2) t OFFSET 0) s"""
    )
    lookups.check(query)
    assert len(explain.our_nodes(lookups.plan(query))) == 1
    assert "of its own" in lookups.reasons(query)


def test_a_hash_join_with_no_inner_row_runs_no_subquery(lookups):
    """The planner expects several batches, for which the key is computed early."""
    lookups.db.execute(
        """CREATE TABLE few AS SELECT id, repeat('x', 900) AS pad FROM generate_series(1, 400) id;
           INSERT INTO a SELECT i + 100, NULL, NULL, NULL, NULL FROM generate_series(1, 20000) i;
           ANALYZE a, few; SET work_mem = 64;
           SET enable_nestloop = off; SET enable_mergejoin = off"""
    )
    query = """SELECT a.id, few.pad FROM a JOIN few
               ON few.id = (SELECT b.id / {} FROM b ORDER BY {{d}}, b.id LIMIT 1)"""
    lookups.check(lookups.write(query.format(1)))
    lookups.db.execute("DELETE FROM few")
    lookups.same_rows(lookups.write(query.format(0)))


def test_explaining_changes_no_plan(lookups):
    best = "(SELECT b.id FROM b WHERE {near} ORDER BY atan({d}), b.id LIMIT 1)"
    lookups.db.set("gpujoin.explain_choice", True)
    lookups.check(lookups.write(SITES["select"], best))
