"""The distances that the planner recognizes, and tables of values that make them hard."""

from dataclasses import dataclass

import numpy as np

from harness.libpq import literal


@dataclass(frozen=True)
class Scales:
    """Factors on coordinates of about 1 that take a type's arithmetic to its limits."""

    tight: float
    tiny: float
    huge: float


FLOAT8 = Scales(1e-15, 1e-162, 5e153)
FLOAT4 = Scales(1e-4, 1e-22, 5e18)
FLOAT2 = Scales(2e-3, 1e-7, 5e3)
SPHERE = Scales(1e-7, 1e-12, 40)


@dataclass(frozen=True)
class Kind:
    """A column type."""

    sql_type: str
    template: str  # makes a value's text of its coordinates
    dims: int
    odd: tuple[str, ...] = ()  # values that no index can hold, or that round badly
    needs: str = ""
    scales: Scales = FLOAT8


def _filled(dims, *values):
    return tuple("[" + ",".join([value] * dims) + "]" for value in values)


_SHAPES = (
    "POINT EMPTY",
    "LINESTRING(-2 1,3 1.5)",
    "MULTIPOINT(0 0,2 2)",
    "POLYGON((0 0,2 0,0 2,0 0))",
)
_PLACES = ("POINT(0 90)", "POINT(77 90)", "POINT(180 0)", "POINT(-180 0)", "POINT(0 0)")

POINT = Kind("point", "({})", 2, ("(NaN,1)", "(Infinity,0)", "(1e150,1e150)", "(1e-300,0)"))
VECTOR = Kind(
    "vector(9)", "[{}]", 9, _filled(9, "0", "0", "1e30", "1e-30", "1e-21"), "vector", FLOAT4
)
WIDE_VECTOR = Kind("vector(130)", "[{}]", 130, _filled(130, "0"), "vector", FLOAT4)
HALFVEC = Kind("halfvec(9)", "[{}]", 9, _filled(9, "0", "65504", "6e-8"), "vector", FLOAT2)
FLOATS = Kind("float4[]", "{{{}}}", 3, ("{0,0,0}",), "vector", FLOAT2)
ARRAY = Kind("float8[]", "{{{}}}", 3, ("{0,0,0}", "{NaN,0,1}", "{1,Infinity,1}", "{1e200,1,1}"))
CUBE = Kind("cube", "({})", 3, ("(1,1)", "(1,1,1,0.5)", "(0,0,0),(2,2,2)", "(NaN,0,0)"), "cube")
BITS = Kind("bit(70)", "", 70)
VECTOR_BITS = Kind("bit(70)", "", 70, needs="vector")
GEOMETRY = Kind("geometry", "POINT({})", 2, (*_SHAPES, "POINT(1 1 50)", "POINT(NaN 1)"), "postgis")
GEOMETRY_3D = Kind("geometry", "POINT({})", 3, ("POINT Z EMPTY", "POINT(1 1)"), "postgis")
LONLAT = Kind("geometry", "POINT({})", 2, (*_SHAPES, *_PLACES), "postgis", SPHERE)
GEOGRAPHY = Kind("geography", "POINT({})", 2, (*_SHAPES, *_PLACES), "postgis", SPHERE)
PLACE = Kind(
    "point", "({})", 2, ("(0,90)", "(180,0)", "(-180,0)", "(0,0)"), "earthdistance", SPHERE
)
# For arithmetic in SQL, which raises an error where a square overflows or underflows.
XY = Kind(
    "point", "({})", 2, ("(NaN,1)", "(Infinity,0)", "(1e150,1)"), "", Scales(1e-15, 1e-140, 1e19)
)
DEGREES = Kind("point", "({})", 2, (*PLACE.odd, "(NaN,0)", "(10,95)", "(400,0)"), "", SPHERE)


@dataclass(frozen=True)
class Spelling:
    kind: Kind
    distance: str  # of {a} and {b}
    within: str = ""  # a function that tests the distance against {r} by itself

    def of(self, a="a", b="b"):
        return "(" + self.distance.format(a=f"{a}.v", b=f"{b}.v") + ")"


_EARTH = "earth_distance(ll_to_earth({a}[1], {a}[0]), ll_to_earth({b}[1], {b}[0]))"
_HAVERSINE = """12742 * asin(sqrt(least(1, greatest(0, sin(radians({a}[1] - {b}[1]) / 2) ^ 2
    + cosd({a}[1]) * cosd({b}[1]) * sin(radians({a}[0] - {b}[0]) / 2) ^ 2))))"""
_COSINES = """6371 * acos(greatest(-1, least(1,
    sind({a}[1]) * sind({b}[1]) + cosd({a}[1]) * cosd({b}[1]) * cosd({a}[0] - {b}[0]))))"""

SPELLINGS = {
    "point": Spelling(POINT, "{a} <-> {b}"),
    "point_function": Spelling(POINT, "point_distance({a}, {b})"),
    "point_of_columns": Spelling(POINT, "point({a}[1], {a}[0]) <-> point({b}[1], {b}[0])"),
    "vector_l2": Spelling(VECTOR, "{a} <-> {b}"),
    "vector_cosine": Spelling(VECTOR, "{a} <=> {b}"),
    "vector_inner": Spelling(VECTOR, "{a} <#> {b}"),
    "vector_l1": Spelling(VECTOR, "{a} <+> {b}"),
    "vector_l2_function": Spelling(VECTOR, "l2_distance({a}, {b})"),
    "vector_cosine_function": Spelling(VECTOR, "cosine_distance({a}, {b})"),
    "vector_l1_function": Spelling(VECTOR, "l1_distance({a}, {b})"),
    "wide_l2": Spelling(WIDE_VECTOR, "{a} <-> {b}"),
    "wide_cosine": Spelling(WIDE_VECTOR, "{a} <=> {b}"),
    "wide_inner": Spelling(WIDE_VECTOR, "{a} <#> {b}"),
    "halfvec_l1": Spelling(HALFVEC, "{a} <+> {b}"),
    "halfvec_l2": Spelling(HALFVEC, "{a} <-> {b}"),
    "halfvec_cosine": Spelling(HALFVEC, "{a} <=> {b}"),
    "halfvec_inner": Spelling(HALFVEC, "{a} <#> {b}"),
    "cast_to_vector": Spelling(FLOATS, "{a}::vector <-> {b}::vector"),
    "cast_to_halfvec": Spelling(FLOATS, "{a}::halfvec(3) <=> {b}::halfvec(3)"),
    "bits": Spelling(BITS, "bit_count({a} # {b})"),
    "bits_operator": Spelling(VECTOR_BITS, "{a} <~> {b}"),
    "bits_jaccard": Spelling(VECTOR_BITS, "{a} <%> {b}"),
    "cube_l2": Spelling(CUBE, "{a} <-> {b}"),
    "cube_l1": Spelling(CUBE, "{a} <#> {b}"),
    "cube_linf": Spelling(CUBE, "{a} <=> {b}"),
    "cube_function": Spelling(CUBE, "cube_distance({a}, {b})"),
    "own": Spelling(ARRAY, "gpujoin_distance({a}, {b})"),
    "own_cosine": Spelling(ARRAY, "gpujoin_distance({a}, {b}, metric => 'cosine')"),
    "own_inner": Spelling(VECTOR, "gpujoin_distance({a}, {b}, 'inner_product')"),
    "own_bits": Spelling(BITS, "gpujoin_distance({a}, {b})"),
    "own_point": Spelling(POINT, "gpujoin_distance({a}, {b}, 'linf')"),
    "own_haversine": Spelling(PLACE, "gpujoin_distance({a}, {b}, 'haversine')"),
    "own_spheroid": Spelling(PLACE, "gpujoin_distance({a}, {b}, 'spheroid')"),
    "geometry": Spelling(GEOMETRY, "ST_Distance({a}, {b})", "ST_DWithin({a}, {b}, {r})"),
    "geometry_operator": Spelling(GEOMETRY, "{a} <-> {b}"),
    "geometry_3d": Spelling(GEOMETRY_3D, "ST_3DDistance({a}, {b})", "ST_3DDWithin({a}, {b}, {r})"),
    "geometry_sphere": Spelling(LONLAT, "ST_DistanceSphere({a}, {b})"),
    "geography": Spelling(GEOGRAPHY, "ST_Distance({a}, {b})", "ST_DWithin({a}, {b}, {r})"),
    "geography_sphere": Spelling(
        GEOGRAPHY, "ST_Distance({a}, {b}, false)", "ST_DWithin({a}, {b}, {r}, false)"
    ),
    "geography_operator": Spelling(GEOGRAPHY, "{a} <-> {b}"),
    "cast_to_geography": Spelling(LONLAT, "ST_Distance({a}::geography, {b}::geography)"),
    "earth": Spelling(PLACE, _EARTH),
    "earth_miles": Spelling(PLACE, "{a} <@> {b}"),
    "pythagoras": Spelling(XY, "sqrt(({a}[0] - {b}[0]) ^ 2 + ({a}[1] - {b}[1]) ^ 2)"),
    "squares": Spelling(XY, "({a}[0] - {b}[0]) ^ 2 + ({b}[1] - {a}[1]) ^ 2"),
    "haversine": Spelling(DEGREES, _HAVERSINE),
    "cosines": Spelling(DEGREES, _COSINES),
}

# Those that have arithmetic of their own.
DISTINCT = [
    n for n in SPELLINGS if not any(w in n for w in ("function", "cast", "columns", "bits"))
]


# What is done to the coordinates. Only the first has a kind's odd values, which may lead a node
# away from its usual path.
LAYOUTS = {
    "odd": lambda points, kind: points,
    "plain": lambda points, kind: points,
    # The operator's own rounding decides between neighbours.
    "tight": lambda points, kind: 1 + points * kind.scales.tight,
    # Squares underflow or overflow in the operator's arithmetic.
    "tiny": lambda points, kind: points * kind.scales.tiny,
    "huge": lambda points, kind: points * kind.scales.huge,
}


def _values(rng, kind, rows, layout):
    """Some lie on a lattice, which makes ties, some are copies, and the rest lie anywhere."""
    shared = np.random.default_rng(0)
    if kind.sql_type.startswith("bit"):
        patterns = shared.integers(0, 2, (6, kind.dims))
        bits = patterns[rng.integers(0, 6, rows)] ^ (rng.random((rows, kind.dims)) < 0.04)
        return ["".join(map(str, row)) for row in bits]
    points = rng.integers(-2, 3, (rows, kind.dims)) * 0.7
    points[::2] += rng.normal(size=points[::2].shape)
    points[::5] = rng.choice(shared.normal(size=(4, kind.dims)), len(points[::5]))
    points = LAYOUTS[layout](points, kind)
    if kind.scales is SPHERE:
        # Around the equator and a pole, where the spheroid is least like a sphere, and across 180.
        points += rng.choice([[0, 0], [180, 45], [30, 87]], rows)
        points = np.c_[(points[:, 0] + 180) % 360 - 180, np.clip(points[:, 1], -90, 90)]
    separator = " " if "POINT" in kind.template else ","
    return [kind.template.format(separator.join(map(repr, row))) for row in points.tolist()]


def create_table(db, rng, name, kind, rows, layout):
    """Its columns are id, tenant, tag, radius (unset) and v. All but id hold some NULLs."""
    values = _values(rng, kind, rows, layout)
    odd = (*kind.odd, None, None, None) if layout == "odd" else ()
    for row, value in zip(rng.choice(rows, len(odd), replace=False), odd, strict=True):
        values[row] = value
    tenants = rng.choice([1, 2, 2, 3, -(2**31), None], rows)
    tags = rng.choice(["en", "fr", "EN", "", None], rows)
    records = zip(rng.permutation(rows).tolist(), tenants, tags, values, strict=True)
    db.execute(
        f"""CREATE TABLE {name} (id int, tenant int, tag text, v {kind.sql_type}, radius float8);
            INSERT INTO {name} VALUES
            {", ".join(f"({', '.join(map(literal, record))})" for record in records)};
            ANALYZE {name}"""
    )


# Those whose positions are computed, in a way that can fail for some rows.
FALLIBLE = ("cast_to_geography", "cast_to_halfvec", "cast_to_vector", "earth", "geometry_sphere")
