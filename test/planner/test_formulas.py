"""Distances that are typed out, in any wording, go through a node and give PostgreSQL's rows."""

import pytest

from differential import NEAREST, THRESHOLD
from formulas import (
    PAIRS,
    compare_everywhere,
    create_places,
    create_plane,
    notices,
    on_sphere,
    pythagoras,
    typical,
)
from harness import explain

WORDINGS = 8
TYPES = ["float8", "float4", "int2", "int4", "int8", "numeric"]

SQUARES = "(a.x - b.x) ^ 2 + (a.y - b.y) ^ 2"
COSINE = "sind(a.y) * sind(b.y) + cosd(a.y) * cosd(b.y) * cosd(a.x - b.x)"
HYPOT = "sqrt((x1 - x2) * (x1 - x2) + (y1 - y2) * (y1 - y2))"
SIGNATURE = "far(x1 float8, y1 float8, x2 float8, y2 float8) RETURNS float8"
FAR = "far(a.x, a.y, b.x, b.y)"


@pytest.mark.parametrize("sql_type", TYPES)
def test_pythagoras(both, rng, sql_type):
    create_plane(both, sql_type)
    for _ in range(WORDINGS):
        compare_everywhere(both, pythagoras(rng))


@pytest.mark.parametrize("sql_type", ["float8", "float4", "numeric"])
def test_sphere(both, rng, sql_type):
    create_places(both, sql_type)
    for _ in range(WORDINGS):
        compare_everywhere(both, on_sphere(rng))


@pytest.mark.parametrize("spread", [1e-3, 1e-6, 1e-9])
def test_places_that_nearly_coincide(both, rng, spread):
    create_places(both, "float8", spread)
    for _ in range(WORDINGS // 2):
        compare_everywhere(both, on_sphere(rng))


def test_places_that_are_nearly_opposite(both, rng):
    create_places(both, "float8", 1e-6)
    both.db.execute("UPDATE b SET x = x - 180, y = -y; DELETE FROM a WHERE id % 4 > 0")
    for _ in range(WORDINGS):
        distance = on_sphere(rng)
        both.compare(THRESHOLD, f"{PAIRS} {distance} < {typical(both, distance, 0.8)}")


@pytest.mark.parametrize(
    ("sql_type", "origin", "step"),
    [("int8", 2**60, 37), ("numeric", 10**17, 0.25), ("numeric", 0, 1e-9), ("float8", 1e15, 0.125)],
)
def test_coordinates_at_the_limit_of_their_digits(both, rng, sql_type, origin, step):
    create_plane(both, sql_type, origin, step)
    for _ in range(WORDINGS // 2):
        compare_everywhere(both, pythagoras(rng))


@pytest.mark.parametrize(("sql_type", "origin"), [("int8", 2**60), ("numeric", 10**20)])
def test_rows_that_float64_cannot_tell_apart_are_no_duplicates(both, sql_type, origin):
    create_plane(both, sql_type, origin)
    both.compare(THRESHOLD, f"SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE {SQUARES} < 3)")
    assert both.rows() > 20
    both.compare(NEAREST, f"SELECT a.id, (SELECT min({SQUARES}) FROM b) FROM a")


@pytest.mark.parametrize("sql_type", TYPES)
@pytest.mark.parametrize(
    "distance",
    [
        "abs(a.x - b.x)",
        "abs(a.x - b.x) + 2 * (@ (b.y - a.y))",
        "greatest(abs(a.x - b.x), greatest(abs(b.y - a.y), abs(a.z - b.z) * 3))",
    ],
)
def test_sizes_of_differences(both, sql_type, distance):
    create_plane(both, sql_type)
    compare_everywhere(both, distance)


@pytest.mark.parametrize("sql_type", ["float8", "float4", "int4", "numeric"])
def test_box(both, sql_type):
    create_plane(both, sql_type)
    for box in (
        "abs(a.x - b.x) <= 3 AND abs(a.y - b.y) <= 3",
        "abs(a.x - b.x) < 6 AND a.id <> b.id AND 3 >= abs(b.y - a.y) AND abs(a.z - b.z) <= 9",
        "abs(a.x - b.x) <= a.z AND 2 * abs(a.y - b.y) < a.z",
    ):
        figures = both.compare(THRESHOLD, f"{PAIRS} {box}")
        assert figures["Distance Cond"].count("abs(") == box.count("abs(")
        assert both.rows() > 20
    both.compare(THRESHOLD, f"{PAIRS} abs(a.x - b.x) <= a.z AND abs(a.y - b.y) <= b.z")


def test_a_distance_is_preferred_to_a_single_axis(both):
    create_plane(both, "float8")
    figures = both.compare(THRESHOLD, f"{PAIRS} abs(a.z - b.z) < 9 AND {SQUARES} < 30")
    assert "a.y" in figures["Distance Cond"]


@pytest.mark.parametrize("radius", ["0", "-1", "'NaN'", "'Infinity'", "'-Infinity'", "1e300"])
def test_odd_radii(both, radius):
    create_places(both, "float8")
    for distance in (SQUARES, f"acos(least(1, greatest(-1, {COSINE})))", f"1 - ({COSINE})"):
        both.compare(THRESHOLD, f"{PAIRS} {distance} <= {radius}::float8")


def test_the_engine_decides_most_pairs(both, rng):
    create_places(both, "float8", odd=False)
    for distance in (SQUARES, *(on_sphere(rng) for _ in range(WORDINGS))):
        figures = both.compare(THRESHOLD, f"{PAIRS} {distance} < {typical(both, distance)}")
        assert figures["Operator Calls"] < both.rows() / 4


@pytest.mark.parametrize(
    "distance",
    [
        "(a.x - b.x) ^ 2 - (a.y - b.y) ^ 2",
        "(a.x - b.x) * (a.y - b.y)",
        "(a.x - b.x) + abs(a.y - b.y)",
        "least(abs(a.x - b.x), abs(a.y - b.y))",
        "(a.id - b.id) / 2 * ((a.id - b.id) / 2)",
        f"acos(least(0.9, {COSINE}))",
        f"acos(least(1, 0.999999 * ({COSINE})))",
        f"acos(least(1, {COSINE.replace('a.x - b.x', 'a.x + b.x')}))",
        f"acos(least(1, {COSINE.replace('cosd(b.y)', 'cosd(a.y)')}))",
        f"acos(least(1, {COSINE.replace('cosd(b.y)', 'cos(b.y)')}))",
    ],
)
def test_what_is_no_distance_is_left_alone(both, distance):
    create_places(both, "float8", odd=False)
    both.use_nodes(True)
    assert not explain.our_nodes(explain.planned(both.db, f"{PAIRS} {distance} < 0.5"))


@pytest.mark.parametrize(
    ("sql_type", "bits"), [("int8", 64), ("int8", 20), ("int4", 32), ("int4", 64)]
)
def test_bits_of_an_integer_xor(both, sql_type, bits):
    create_plane(both, sql_type, -9)
    compare_everywhere(both, f"bit_count((a.x # b.x)::bit({bits}))")


@pytest.mark.parametrize(
    "definition",
    [
        f"LANGUAGE sql IMMUTABLE AS 'SELECT {HYPOT}'",
        f"LANGUAGE sql STABLE STRICT RETURN {HYPOT}::numeric",
        "LANGUAGE sql IMMUTABLE STRICT AS 'SELECT greatest(abs($1 - $3), abs($2 - $4))'",
        "LANGUAGE sql IMMUTABLE STRICT BEGIN ATOMIC SELECT greatest(@(x1 - x2), @(y1 - y2)); END",
        """LANGUAGE sql IMMUTABLE STRICT AS 'SELECT sqrt(dx * dx + sy)
           FROM (SELECT x1 - x2 AS dx, y1 - y2 AS dy) d
           CROSS JOIN LATERAL (SELECT dy ^ 2 AS sy) s'""",
        """LANGUAGE sql STABLE BEGIN ATOMIC WITH d(x, y) AS (SELECT x1 - x2, y1 - y2),
           s AS (SELECT x * x + y * y AS sum FROM d) SELECT sqrt(sum) FROM (TABLE s) t; END""",
    ],
)
def test_in_a_function(both, definition):
    create_plane(both, "float8")
    both.db.execute(
        f"""CREATE FUNCTION {SIGNATURE} {definition};
            CREATE FUNCTION dear(x float8) RETURNS float8 LANGUAGE plpgsql IMMUTABLE
                AS 'BEGIN RETURN x; END'"""
    )
    compare_everywhere(both, FAR)
    compare_everywhere(both, "2 * far(dear(a.x), a.y, dear(b.x), b.y)", stops_early=False)


def test_a_box_in_a_function(both):
    create_plane(both, "float8")
    both.db.execute(
        """CREATE FUNCTION near(float8, float8, float8, float8, r float8) RETURNS bool
           LANGUAGE sql STABLE STRICT RETURN abs($1 - $3) < r AND abs($2 - $4) < r"""
    )
    both.compare(THRESHOLD, f"{PAIRS} near(a.x, a.y, b.x, b.y, a.z)")
    assert both.rows() > 20


def test_a_plan_follows_its_function(both):
    create_plane(both, "float8")
    define = f"CREATE OR REPLACE FUNCTION {SIGNATURE} LANGUAGE sql IMMUTABLE STRICT RETURN "
    count = f"SELECT count(*) FROM a JOIN b ON {FAR} < 5"
    both.use_nodes(True)
    both.db.execute(f"{define} greatest(abs(x1 - x2), abs(y1 - y2)); PREPARE c AS {count}")
    both.assert_ran(explain.analyze(both.db, "EXECUTE c"), THRESHOLD, count)
    both.db.execute(f"{define} least(abs(x1 - x2), abs(y1 - y2))")
    found = both.db.value("EXECUTE c")
    both.use_nodes(False)
    assert found == both.db.value(count)


@pytest.mark.parametrize(
    ("definition", "obstacle"),
    [
        (f"LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN {HYPOT}; END'", "not in LANGUAGE sql"),
        (f"LANGUAGE sql STRICT RETURN greatest(0, {HYPOT})", "is VOLATILE"),
        (f"LANGUAGE sql STABLE SECURITY DEFINER RETURN {HYPOT}", "is SECURITY DEFINER"),
        (f"LANGUAGE sql STABLE SET work_mem = 64 RETURN {HYPOT}", "has a SET clause"),
        (f"LANGUAGE sql STABLE AS 'SELECT {HYPOT} WHERE x1 > 0'", "not a single expression"),
        (f"LANGUAGE sql STABLE AS 'SELECT {HYPOT} FROM (TABLE a) t'", "not a single expression"),
        ("LANGUAGE sql STABLE STRICT RETURN abs(x1 - x2)", "is STRICT in an argument"),
        ("LANGUAGE sql STABLE STRICT RETURN greatest(@(1 / x1 - x2), @(y1 - y2))", "drop STRICT"),
    ],
)
def test_a_function_that_is_not_taken_is_named(both, definition, obstacle):
    create_plane(both, "float8")
    both.db.execute(f"CREATE FUNCTION {SIGNATURE} {definition}")
    assert obstacle in notices(both, f"{PAIRS} {FAR} < 5")
    nearest = f"SELECT FROM a, LATERAL (SELECT FROM b ORDER BY {FAR} LIMIT 1) n"
    assert obstacle.replace("is VOLATILE", "a volatile function") in notices(both, nearest)


@pytest.mark.parametrize(
    ("condition", "obstacle"),
    [
        (f"{SQUARES} < 5 OR a.id = b.id", "under OR"),
        (f"{SQUARES} > 5", "no upper limit"),
        (f"{SQUARES} < random()", "volatile"),
        (f"round({SQUARES}) < 5", "is rounded"),
        (f"coalesce({SQUARES}, 0) < 5", "COALESCE"),
        ("sqrt(((a.x - b.x) * cosd(a.y)) ^ 2 + (a.y - b.y) ^ 2) < 5", "with constant factors"),
        (f"acos({COSINE}) < 0.1 LIMIT 1", "acos(least(1"),
    ],
)
def test_an_obstacle_is_named(both, condition, obstacle):
    create_plane(both, "float8")
    assert obstacle in notices(both, f"{PAIRS} {condition}")


def test_acos_without_a_clamp(both):
    create_places(both, "float8", odd=False)
    both.db.execute("UPDATE b SET x = x + 0.001, y = least(y, 89) - 0.001")
    distance = f"6371 * acos({COSINE})"
    both.compare(THRESHOLD, f"{PAIRS} {distance} < {typical(both, distance)}")
    assert both.rows() > 20
    both.compare(
        NEAREST,
        f"""SELECT a.id AS a_id, n.id AS b_id
            FROM a, LATERAL (SELECT id FROM b ORDER BY {distance}, id LIMIT 2) n""",
    )


def test_a_count_tries_no_pair_that_its_keys_leave_out(both):
    """The first row of each table has a key of its own, and its square would overflow."""
    for table, key in (("a", 1), ("b", 2)):
        both.db.execute(
            f"""CREATE TABLE {table} AS SELECT 0 AS id, {key} * 1000000 AS x, {key} AS z
                UNION ALL SELECT i, i % 20 * 2, 0 FROM generate_series(1, 200) i; ANALYZE {table}"""
        )
    both.compare(
        THRESHOLD, "SELECT count(*) FROM a JOIN b ON a.z = b.z AND (a.x - b.x) * (a.x - b.x) < 10"
    )
    assert both.db.value("TABLE expected") > 20
