"""A radius from both sides, a full join and a condition on neither side give PostgreSQL's rows."""

import pytest

from differential import THRESHOLD
from formulas import notices
from harness import explain
from switching import IN_ENGINE, Switching, go_parallel, used_both_ways

D = "(a.v <-> b.v)"
SQUARES = "(a.x - b.x) ^ 2 + (a.y - b.y) ^ 2"
OVERLAP = f"{D} <= a.r + b.r"
ON = f"a.k = b.k AND {D} <= 9"
TYPES = ["float8", "float4", "numeric", "int4"]

CONDITIONS = [
    OVERLAP,
    f"a.r + b.r + 2 > {D}",
    f"{D} <= greatest(a.r, b.r)",
    f"{D} <= least(a.r, b.r, 4)",
    f"{D} <= (a.r + b.r) / 2",
    f"{D} <= 1.5 * sqrt(a.r ^ 2 + b.r * b.r)",
    f"{D} <= coalesce(a.r, 3) + coalesce(b.r, 1)",
    f"{D} <= coalesce(a.r + b.r, 5)",
    f"{D} <= CASE WHEN a.r > b.r THEN a.r ELSE b.r END",
    f"{D} <= abs(a.r - b.r) + a.k * b.k",
    f"{D} <= a.r + b.r + (SELECT 1)",
    f"{D} - a.r - b.r <= 1",
    f"{D} - b.r <= 0",
    f"{D} + a.r < 7",
    f"{D} - a.r <= b.r",
    f"a.r + b.r - {D} >= 0",
    f"{D} / (abs(a.r) + abs(b.r) + 1) <= 1",
    f"{D} * (b.k + 1) <= 5",
    f"-2 * {D} >= -(a.r + b.r)",
    f"{SQUARES} <= (a.r + b.r) ^ 2",
    f"{SQUARES} - a.r * b.r <= 0",
    "abs(a.x - b.x) <= a.r + b.r AND abs(a.y - b.y) <= a.r + b.r",
    "abs(a.x - b.x) - a.r <= 1 AND abs(a.y - b.y) + a.r <= 1",
]

SHAPES = [
    "SELECT a.id, b.id AS other FROM a JOIN b ON {}",
    "SELECT a.id, b.id AS other FROM a LEFT JOIN b ON a.k = b.k AND {}",
    "SELECT a.id, count(b.id) FROM a LEFT JOIN b ON {} GROUP BY a.id",
    "SELECT a.id, b.id AS other FROM a JOIN a b ON a.id < b.id AND {}",
    "SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE {})",
    "SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE {})",
]

FULL_JOINS = [
    f"SELECT a.id, b.id AS other FROM a FULL JOIN b ON {ON}",
    f"SELECT a.id, b.id AS other FROM a FULL JOIN b ON a.k = b.k AND {OVERLAP} AND a.id > 20",
    f"SELECT a.id, b.id AS other FROM a FULL JOIN b ON {ON} WHERE a.id IS NULL OR b.id IS NULL",
    f"SELECT a.id, b.id AS other FROM a FULL JOIN b ON {ON} WHERE coalesce(a.id, b.id) % 3 = 0",
    f"SELECT count(*) AS pairs, count(a.id) AS lefts, count(b.id) FROM a FULL JOIN b ON {ON}",
    f"SELECT a::text, b::text FROM a FULL JOIN b ON {ON}",
    f"""SELECT a.id, one, two FROM (SELECT *, 1 AS one FROM a) a
        FULL JOIN (SELECT *, coalesce(k, 9) AS two FROM b) b ON {ON}""",
    f"SELECT a.id, b.id AS other, c.k FROM a FULL JOIN b ON {ON} LEFT JOIN a c ON c.id = b.id",
    f"SELECT a.id, b.id AS other, c.k FROM a c LEFT JOIN (a FULL JOIN b ON {ON}) ON c.id = b.id",
    f"""SELECT id, b.k FROM (SELECT id, a.k, a.v FROM a JOIN a c USING (id)) a(left_id, k, v)
        FULL JOIN b ON {ON}""",
    f"SELECT id, c.x FROM (a FULL JOIN b b(n) ON {ON}) FULL JOIN a c USING (id)",
]


def create(both, sql_type="float8", odd=True, rows=(150, 260)):
    """Points on a grid, so that many pairs lie exactly on their radius."""
    radii = ["NULL", "-2", "0", "60"] if odd else []
    if odd and sql_type != "int4":
        radii += ["'NaN'", "'Infinity'", "'-Infinity'", "0.1"]
    for table, count in zip("ab", rows, strict=True):
        both.db.execute(
            f"""CREATE TABLE {table} (id int, k int, x float8, y float8, v point, r {sql_type});
                SELECT setseed({both.rng.random()});
                INSERT INTO {table} SELECT i, nullif(i % 5, 4), floor(random() * 60),
                    floor(random() * 60), NULL, 1 + i % 4 FROM generate_series(1, {count}) i;
                UPDATE {table} SET v = point(x, y)"""
        )
        for index, radius in enumerate(radii):
            both.db.execute(f"UPDATE {table} SET r = {radius} WHERE id = {1 + 7 * index}")
        if odd:
            for row, position in enumerate(["NULL", "'(NaN,1)'", "'(Infinity,1)'"], start=100):
                both.db.execute(f"UPDATE {table} SET v = {position} WHERE id = {row}")
    both.db.execute("ANALYZE a, b")


@pytest.mark.parametrize("odd", [False, True])
@pytest.mark.parametrize("sql_type", TYPES)
def test_radius_from_both_sides(both, sql_type, odd):
    create(both, sql_type, odd)
    for condition in CONDITIONS:
        both.compare(THRESHOLD, SHAPES[0].format(condition))
        assert both.rows() > 0 or condition == CONDITIONS[-1]


@pytest.mark.parametrize("parallel", [False, True])
def test_each_kind_of_join(both, rng, parallel):
    create(both)
    if parallel:
        both.go_parallel("a", "b")
    for shape in SHAPES[:4] if parallel else SHAPES:
        for condition in [OVERLAP, rng.choice(CONDITIONS[1:5]), f"{D} - a.r <= 1"]:
            both.compare(THRESHOLD, shape.format(condition))


@pytest.mark.parametrize("huge", ["1e6", "'NaN'"])
@pytest.mark.parametrize("radius", ["a.r + b.r", "b.r"])
def test_a_huge_disc_does_not_widen_every_probe(both, radius, huge):
    create(both, odd=False, rows=(300, 3000))
    both.db.execute(f"UPDATE b SET r = {huge} WHERE id = 1")
    figures = both.compare(THRESHOLD, f"SELECT a.id FROM a LEFT JOIN b ON {D} <= {radius}")
    assert figures["Operator Calls"] < 300 * 3000 / 10


def test_null_argument_of_a_strict_function(both):
    create(both)
    both.db.execute(
        """CREATE FUNCTION wider(p float8, q float8) RETURNS float8 LANGUAGE sql IMMUTABLE STRICT
           AS 'SELECT greatest(p, q)'"""
    )
    both.compare(THRESHOLD, SHAPES[0].format(f"{D} <= wider(a.r, b.r)"))


def test_radius_that_fails_for_pairs_that_a_key_leaves_out(both):
    both.joins.need_extension("postgis")
    create(both, odd=False)
    both.db.execute("UPDATE b SET r = -50, k = 7 WHERE id % 50 = 1")
    for condition in [
        "ST_DWithin(a.v::geometry, b.v::geometry, a.r + b.r)",
        f"{D} < sqrt(a.r + b.r)",
        f"{D} < a.r + 1 / (b.r + 50)",
    ]:
        for shape in SHAPES[1], "SELECT count(*) FROM a JOIN b ON a.k = b.k AND {}":
            both.compare(THRESHOLD, shape.format(condition))


@pytest.mark.parametrize("parallel", [False, True])
def test_full_join(both, parallel):
    create(both)
    if parallel:
        both.go_parallel("a", "b")
    for query in FULL_JOINS[:6] if parallel else FULL_JOINS:
        both.compare(THRESHOLD, query)
        assert both.rows() > 0


def test_full_join_is_offered_only_where_it_pays(both):
    create(both, odd=False, rows=(8000, 8000))
    both.db.execute("SET gpujoin.force = off; SET gpujoin.enable_distance_join = on")
    for key, nodes in [("k", 2), ("id", 0)]:
        query = f"SELECT a.id, b.id FROM a FULL JOIN b ON a.{key} = b.{key} AND {D} < 1"
        plan = both.db.value(f"EXPLAIN (FORMAT JSON) {query}")[0]["Plan"]
        assert len(explain.our_nodes(plan, THRESHOLD)) == nodes


@pytest.mark.parametrize("parallel", [False, True])
def test_switching(both, parallel):
    create(both)
    if parallel:
        go_parallel(both, "a", "b")
    for query in [shape.format(OVERLAP) for shape in SHAPES[:3]] + FULL_JOINS[:7]:
        switching = Switching(both, query)
        assert used_both_ways(switching.run(7)) or parallel
        for lost_at in 1, 3, 5:
            switching.check(IN_ENGINE, lost_at)


@pytest.mark.parametrize("parallel", [False, True])
def test_condition_on_neither_side(both, parallel):
    create(both)
    if parallel:
        go_parallel(both, "a", "b")
    has_hook = int(both.db.value("SHOW server_version_num")) >= 170000
    for query in [
        f"SELECT a.id, b.id FROM a JOIN b ON {D} < 4 WHERE {{}}",
        f"SELECT count(*) FROM a JOIN b ON {D} < 4 WHERE {{}}",
        f"SELECT a.id, count(b.id) FROM a LEFT JOIN b ON {D} < 4 WHERE {{}} GROUP BY a.id",
        f"SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE {D} < 4) AND {{}}",
        f"SELECT a.id, b.id FROM a FULL JOIN b ON {ON} WHERE {{}}",
    ]:
        for gate in "EXISTS (SELECT FROM b)", "(SELECT NULL::bool)", "current_user = 'nobody'":
            switching = Switching(both, query.format(gate))
            for rows in 0, 7:
                if not has_hook:
                    switching.check(rows)
                    continue
                ran = any(node["Actual Loops"] > 0 for node in switching.run(rows))
                assert ran == gate.startswith("EXISTS")


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        (SHAPES[0].format(f"{D} < ln(a.r + b.r)"), "more than arithmetic"),
        (SHAPES[0].format(f"{D} < sqrt(a.r + b.r) LIMIT 1"), "The radius could fail"),
        (f"SELECT 1 FROM a FULL JOIN b ON {ON} AND random() < 2", "reads each side twice"),
        (f"SELECT 1 FROM a FULL JOIN (TABLE b LIMIT 9) b ON {ON}", "reads each side twice"),
        (
            f"DELETE FROM a c USING a FULL JOIN b ON {ON} WHERE c.id = coalesce(a.id, b.id)",
            "changed or locked",
        ),
    ],
)
def test_declined_query_says_why(both, query, reason):
    create(both, odd=False)
    assert reason in notices(both, query)
