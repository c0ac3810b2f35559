"""Random wordings of the distances that people type out, and tables to try them on."""

from differential import NEAREST, THRESHOLD
from harness.libpq import literal

PAIRS = "SELECT a.id AS a_id, b.id AS b_id FROM a JOIN b ON"
ROWS = 60


def _one_of(rng, *wordings):
    return f"({rng.choice(wordings)})"


def _in_any_order(rng, operator, *parts):
    return "(" + f" {operator} ".join(rng.permutation(parts)) + ")"


def _square(rng, x):
    return _one_of(rng, f"power({x}, 2)", f"pow({x}, 2.0)", f"{x} ^ 2", f"{x} * {x}")


def _root(rng, x):
    return _one_of(rng, f"sqrt({x})", f"|/ {x}", f"{x} ^ 0.5", f"power({x}, 0.5)")


def _half(rng, x):
    return _one_of(rng, f"{x} / 2", f"0.5 * {x}", f"{x} / 2.0")


def _in_other_units(rng, x):
    return _one_of(rng, x, f"6371 * {x}", f"{x} * 2 * 1.609", f"{x} / 1000.0", f"{x} + 7")


def pythagoras(rng):
    squares = []
    for axis in rng.permutation(list("xyz"))[: rng.integers(2, 4)]:
        gap = _in_any_order(rng, "-", f"a.{axis}", f"b.{axis}")
        gap = _one_of(rng, gap, gap, f"abs{gap}", f"69.1 * {gap}", f"{gap} * cosd(52)")
        squares.append(_square(rng, gap))
    total = _in_any_order(rng, "+", *squares)
    return _in_other_units(rng, _one_of(rng, total, _root(rng, total)))


def on_sphere(rng):
    """Has clamps wherever a latitude beyond a pole or a rounding could raise an error."""

    def radians(x):
        return _one_of(rng, f"radians({x})", f"{x} * pi() / 180", f"pi() / 180 * {x}")

    def of(function, x):
        return _one_of(rng, f"{function}d({x})", f"{function}({radians(x)})")

    def of_gap(function, axis, change=str):
        first, second = rng.permutation([f"a.{axis}", f"b.{axis}"])
        apart = change(f"({radians(first)} - {radians(second)})")
        return _one_of(rng, f"{function}({apart})", of(function, change(f"({first} - {second})")))

    def haversine(axis):
        sine = of_gap("sin", axis, lambda x: _half(rng, x))
        versine = f"(1 - {of_gap('cos', axis)})"
        return _one_of(rng, _square(rng, sine), _square(rng, sine), _half(rng, versine))

    def clamped(x, low):
        return _one_of(rng, f"least(1, greatest({low}, {x}))", f"greatest(least({x}, 1.0), {low})")

    cosines = of("cos", "a.y"), of("cos", "b.y")
    h = _in_any_order(rng, "+", haversine("y"), _in_any_order(rng, "*", *cosines, haversine("x")))
    cosine = _in_any_order(
        rng,
        "+",
        _in_any_order(
            rng, "*", of("sin", "a.y"), _one_of(rng, of("sin", "b.y"), "cosd(90 - b.y::float8)")
        ),
        _in_any_order(rng, "*", *cosines, of_gap("cos", "x")),
    )
    root = _root(rng, clamped(h, 0))
    angle = _one_of(
        rng,
        h,
        f"2 * asin({root})",
        f"asind(least(1, {root}))",
        f"2 * atan2({root}, {_root(rng, clamped(f'1 - {h}', 0))})",
        f"acos({clamped(cosine, -1)})",
        f"degrees(acos({clamped(cosine, -1)}))",
    )
    return _in_other_units(rng, angle)


def _create(both, table, sql_type, rows):
    values = ", ".join(f"({i}, {', '.join(row)})" for i, row in enumerate(rows))
    both.db.execute(
        f"""CREATE TABLE {table} (id int, x {sql_type}, y {sql_type}, z {sql_type});
            INSERT INTO {table} VALUES {values}; ANALYZE {table}"""
    )


def create_plane(both, sql_type, origin=0, step=1):
    """Points on a lattice, so that many pairs lie exactly on a radius."""
    for table in "ab":
        rows = [
            [f"{origin} + {i} * {step}" for i in row]
            for row in both.rng.integers(0, 20, (ROWS, 3)).tolist()
        ]
        rows[0][0] = rows[1][1] = "NULL"
        rows[2] = ["NULL"] * 3
        if not sql_type.startswith("int"):
            rows[3][0], rows[4][1] = "'NaN'", "'Infinity'"
        _create(both, table, sql_type, rows)


def create_places(both, sql_type, spread=1.0, odd=True):
    """x is the longitude. Places lie by a pole, across the antimeridian and in between."""
    for table in "ab":
        points = both.rng.choice([[180, -20], [30, 90], [-71.1, 42.3]], ROWS)
        points += both.rng.normal(size=points.shape) * spread
        places = [((x + 180) % 360 - 180, min(y, 180 - y)) for x, y in points.tolist()]
        places += [(180, -20), (-180, -20), (0, 90), (77, 90), (288.9, 42.3)]
        if odd:
            places += [(None, 42), (180, None), (float("nan"), 0), (210, 90.5), (900, -20)]
        _create(both, table, sql_type, [[*map(literal, place), "0"] for place in places])


def typical(both, distance, share=0.15):
    """A constant that the distance of some pair equals."""
    both.use_nodes(False)
    return both.db.value(
        f"""SELECT format('%L::%s', r, pg_typeof(r)) FROM
            (SELECT percentile_disc({share}) WITHIN GROUP (ORDER BY d) AS r
             FROM (SELECT {distance} AS d FROM a, b OFFSET 0) pairs) radius"""
    )


def compare_everywhere(both, distance, stops_early=True):
    """As a threshold, as an order, and as both."""
    radius = typical(both, distance)
    both.compare(THRESHOLD, f"{PAIRS} {distance} <= {radius}")
    assert both.rows() > 20
    if stops_early:
        both.compare(THRESHOLD, f"{PAIRS} {radius} > {distance} LIMIT 100000")
    for where in ("true", f"{distance} < {radius}"):
        both.compare(
            NEAREST,
            f"""SELECT a.id AS a_id, n.id AS b_id FROM a, LATERAL
                (SELECT id FROM b WHERE {where} ORDER BY {distance}, id LIMIT 3) n""",
        )


def notices(both, query):
    """What gpujoin.explain_choice says of a query."""
    both.use_nodes(True)
    both.db.notices.clear()
    both.db.execute(f"SET gpujoin.explain_choice = on; EXPLAIN {query}")
    return "".join(both.db.notices)
