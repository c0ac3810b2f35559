"""Rounded distances, and conditions that only imply a threshold, give PostgreSQL's rows."""

import pytest

from differential import NEAREST, THRESHOLD
from formulas import PAIRS, compare_everywhere, create_places, create_plane, notices, typical
from harness import explain
from spellings import SPELLINGS

ROOT = "sqrt((a.x - b.x) ^ 2 + (a.y - b.y) ^ 2)"
HAVERSINE = """12742 * asin(sqrt(sind((a.y - b.y) / 2) ^ 2
               + cosd(a.y) * cosd(b.y) * sind((a.x - b.x) / 2) ^ 2))"""
BOX = "b.x BETWEEN a.x - 3 AND a.x + 3 AND b.y BETWEEN a.y - 3 AND a.y + 3"


def compare_joins(both, condition):
    """Returns the number of pairs."""
    for query in (
        f"SELECT a.id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE {condition})",
        f"SELECT a.id, (SELECT count(*) FROM b WHERE {condition}) FROM a",
        f"SELECT a.id, count(b.id) FROM a LEFT JOIN b ON {condition} GROUP BY 1",
        f"{PAIRS} {condition}",
    ):
        both.compare(THRESHOLD, query)
    return both.rows()


# The square of a distance is not taken once it is rounded.
@pytest.mark.parametrize("name", [name for name in SPELLINGS if name != "squares"])
def test_rounded(both, name):
    """The unit of the rounding is about a third of a usual radius."""
    distance = both.create(name).of()
    scaled = f"{distance} * {3 / abs(both.eps)!r}::float8"
    for rounded in (f"floor({scaled})", f"round(({scaled})::numeric / 10, 1)"):
        radius = typical(both, rounded, 0.04)
        both.compare(THRESHOLD, f"{PAIRS} {rounded} <= {radius}")
        both.compare(
            NEAREST,
            f"""SELECT a.id AS a_id, n.id AS b_id
                FROM a, LATERAL (SELECT id FROM b ORDER BY {rounded}, id DESC LIMIT 3) n""",
        )


@pytest.mark.parametrize(
    "rounded",
    [
        "round({})",
        "ceil({} / 2) * 2 + 1",
        "trunc({}::numeric, -1)",
        "{}::numeric(9, 1)",
        "{}::int",
        "ceiling({}::numeric)::int8",
    ],
)
def test_rounded_formulas(both, rounded):
    create_plane(both, "int4")
    compare_everywhere(both, rounded.format(ROOT))
    both.db.execute("DROP TABLE a, b")
    create_places(both, "float8", odd=False)
    compare_everywhere(both, rounded.format(f"({HAVERSINE})"))


@pytest.mark.parametrize("rounded", ["({})::real", "2 * ({} + 1e6)::real::float8"])
def test_cast_to_real(both, rounded):
    create_places(both, "float8", odd=False)
    compare_everywhere(both, rounded.format("point(a.x, a.y) <-> point(b.x, b.y)".join("()")))


@pytest.mark.parametrize("sql_type", ["float8", "float4", "numeric"])
def test_a_shortcut_for_equal_positions(both, sql_type):
    create_places(both, sql_type)
    arc = "acos(least(1, sind(a.y) * sind(b.y) + cosd(a.y) * cosd(b.y) * cosd(a.x - b.x)))"
    shortcut = f"CASE WHEN {{}} THEN {{}} ELSE 6371 * {arc} END".format
    compare_everywhere(both, shortcut("a.y = b.y AND b.x::float8 = a.x::float8", 0))
    for other in (
        shortcut("a.y = b.y", 0),
        shortcut("a.y = b.x AND a.x = b.y", 0),
        shortcut("a.y = b.y AND a.x = b.x", 500),
    ):
        assert "inside CASE" in notices(both, f"{PAIRS} {other} < 5")


def test_closest_pairs_by_a_position_that_can_fail(both):
    both.create("cast_to_geography", layout="plain")
    both.compare(
        NEAREST,
        """SELECT a.id AS a_id, b.id AS b_id FROM a, b
           ORDER BY ST_Distance(a.v::geography, b.v::geography), 1, 2 LIMIT 5""",
    )


def test_areas(both):
    both.create("geometry", layout="plain")
    for test in ("ST_Expand(a.v, 0.3, 0.9) && b.v", "ST_Covers(ST_Expand(b.v, 1, 0.2), a.v)"):
        both.compare(THRESHOLD, f"{PAIRS} {test}")
        assert both.rows() > 20
    assert "Write ST_DWithin" in notices(both, f"{PAIRS} ST_Expand(a.v, 1, a.id) && b.v")


def test_ranks_by_a_rounded_distance_keep_their_ties(both):
    both.create("geography")
    both.compare(
        NEAREST,
        """SELECT * FROM (SELECT a.id AS a_id, b.id AS b_id, rank() OVER
               (PARTITION BY a.id ORDER BY (ST_Distance(a.v, b.v) / 50000)::int) AS r FROM a, b) p
           WHERE r <= 2""",
    )


@pytest.mark.parametrize("name", SPELLINGS)
def test_alternatives_and_equalities(both, name):
    spelling = both.create(name)
    distance, eps = spelling.of(), f"{both.eps!r}::float8"
    conditions = [
        f"{distance} = {typical(both, distance, 0.03)}",
        f"({distance} < {eps}) IS TRUE",
        f"({distance} < a.radius OR b.radius >= {distance})",
        f"((a.tenant = b.tenant AND {distance} <= 2 * {eps}) OR {distance} = {eps})",
        f"(1 - {distance} > 1 - {eps} OR (1 - {distance} > 1 - 2 * {eps} AND a.id < b.id))",
    ]
    if spelling.within:
        one, other = (spelling.within.format(a="a.v", b="b.v", r=f"{s}.radius") for s in "ab")
        conditions.append(f"({one} OR {other})")
        both.db.execute(
            "UPDATE a SET radius = abs(radius); UPDATE b SET radius = abs(radius)",
        )
    for condition in conditions:
        both.compare(THRESHOLD, f"{PAIRS} {condition}")
        assert both.rows() > 0, condition


def test_a_distance_that_each_alternative_guards_is_left_alone(both):
    both.joins.need_extension("vector")
    both.db.execute(
        """CREATE TABLE a AS SELECT id, id % 2 + 1 AS n,
                  array_fill(id, ARRAY[id % 2 + 1])::vector AS v FROM generate_series(1, 50) id;
           CREATE TABLE b AS TABLE a"""
    )
    query = f"""{PAIRS} (a.n = 1 AND b.n = 1 AND a.v <-> b.v < 3)
                     OR (a.n = 2 AND b.n = 2 AND a.v <-> b.v < 5)"""
    assert "under OR" in notices(both, query)
    assert len(both.db.execute(query)) > 50


@pytest.mark.parametrize(
    "condition",
    [
        "b.v <@ circle(a.v, 0.7)",
        "circle(a.v, a.radius) @> b.v",
        "a.area @> b.v",
        "circle(a.v, a.radius) && circle(b.v, 0.2)",
        "a.area && b.area",
    ],
)
def test_circles(both, condition):
    both.create("point")
    for table in "ab":
        both.db.execute(
            f"""ALTER TABLE {table} ADD area circle;
                UPDATE {table} SET area = circle(v, radius)"""
        )
    both.compare(THRESHOLD, f"{PAIRS} {condition}")
    assert both.rows() > 20


def test_circles_that_nearly_touch(both):
    both.db.execute(
        """CREATE TABLE a AS SELECT 1 AS id, circle '0,0,1' AS area;
           CREATE TABLE b AS SELECT id, circle(point(2 + id * 3e-7, 0), 1) AS area
           FROM generate_series(1, 9) id"""
    )
    both.compare(THRESHOLD, f"{PAIRS} a.area && b.area")
    assert both.rows() == 3


@pytest.mark.parametrize("sql_type", ["float8", "float4", "int2", "int8", "numeric"])
@pytest.mark.parametrize(
    "box",
    [
        BOX,
        "a.x - b.x BETWEEN -2 AND 2 AND a.id <> b.id AND b.y - a.y BETWEEN -5 AND 5",
        "b.x > a.x - 1 AND b.y < a.y + 7 AND a.y + 2 <= b.y AND b.x - 4 < a.x",
        f"{BOX} AND b.z BETWEEN a.z AND a.z + 9",
    ],
)
def test_a_box_of_ranges(both, sql_type, box):
    create_plane(both, sql_type)
    assert compare_joins(both, box) > 20


@pytest.mark.parametrize(
    ("sql_type", "origin", "step"),
    [("int8", 2**60, 1), ("numeric", 10**17, 0.5), ("float8", 2e16, 1), ("float4", 2e7, 1)],
)
def test_a_box_at_the_limit_of_its_digits(both, sql_type, origin, step):
    create_plane(both, sql_type, origin, step)
    assert compare_joins(both, BOX) > 20


def test_the_engine_decides_most_of_a_box(both):
    create_plane(both, "int4")
    assert both.compare(THRESHOLD, f"{PAIRS} {BOX}")["Operator Calls"] < both.rows() / 100


@pytest.mark.parametrize(
    "condition", ["b.x BETWEEN a.x - 3 AND a.x + 3", "abs(a.x - b.x) = 1", "a.x < b.x OR a.y < b.y"]
)
def test_ordinary_conditions_are_left_alone(both, condition):
    create_plane(both, "float8")
    both.use_nodes(True)
    assert not explain.our_nodes(explain.planned(both.db, f"{PAIRS} {condition}"))


@pytest.mark.parametrize(
    ("node", "subquery"),
    [
        (NEAREST, "SELECT id FROM b WHERE tenant = t.n ORDER BY b.v <-> a.v, id LIMIT 1"),
        (THRESHOLD, "SELECT count(*) AS id FROM b WHERE b.v <-> a.v < t.n / 2.0"),
    ],
)
@pytest.mark.parametrize("join", ["CROSS JOIN LATERAL ({}) s", "LEFT JOIN LATERAL ({}) s ON true"])
def test_a_subquery_on_two_tables_that_nothing_joins(both, node, subquery, join):
    both.create("point")
    both.compare(
        node,
        f"""SELECT a.id AS a_id, t.n, s.id
            FROM a CROSS JOIN generate_series(1, 3) t(n) {join.format(subquery)}""",
    )
    assert both.rows() > 150
