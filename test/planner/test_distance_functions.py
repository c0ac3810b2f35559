"""Functions of earthdistance, PostGIS and Q3C whose error bound depends on their arguments."""

import pytest

from differential import THRESHOLD
from formulas import PAIRS, compare_everywhere, create_places, create_plane

AREAS = [
    "ST_Buffer(a.g, {r})",
    "ST_Buffer(a.g, {r}, 2)",
    "ST_Buffer(a.g, {r}, 'quad_segs=16')",
    "ST_Expand(a.g, {r})",
    "ST_Expand(a.g, {r}, {r})",
]
TESTS = [
    "ST_Intersects({area}, b.g)",
    "ST_Intersects(b.g, {area})",
    "ST_Contains({area}, b.g)",
    "ST_ContainsProperly({area}, b.g)",
    "ST_Covers({area}, b.g)",
    "ST_Within(b.g, {area})",
    "ST_CoveredBy(b.g, {area})",
    "b.g && {area}",
    "{area} ~ b.g",
    "b.g @ {area}",
]


def add_geometry(both, point="ST_MakePoint(x, y)", srid=0):
    both.joins.need_extension("postgis")
    for table in "ab":
        both.db.execute(
            f"""DELETE FROM {table} WHERE x = 'NaN' OR y = 'Infinity';
                ALTER TABLE {table} ADD g geometry; UPDATE {table} SET g = {point};
                UPDATE {table} SET g = 'POINT EMPTY' WHERE id = 7;
                UPDATE {table} SET g = 'LINESTRING(1 1, 9 8)' WHERE id = 8;
                UPDATE {table} SET g = ST_SetSRID(g, {srid}); ANALYZE {table}"""
        )


@pytest.mark.parametrize("spread", [1, 1e-7])
def test_miles(both, spread):
    both.joins.need_extension("earthdistance")
    create_places(both, "float8", spread)
    compare_everywhere(both, "(point(a.x, a.y) <@> point(b.x, b.y)) * 1.609")


@pytest.mark.parametrize("spread", [1, 1e-7])
@pytest.mark.parametrize(
    "distance",
    [
        "ST_DistanceSphere(a.g, b.g, 1737400)",
        "ST_DistanceSphere(a.g, b.g, 1)",
        "ST_DistanceSpheroid(a.g, b.g)",
        """ST_DistanceSpheroid(a.g, b.g, 'SPHEROID["WGS 84",6378137,298.257223563]') / 1000""",
        """ST_DistanceSpheroid(b.g, a.g, 'SPHEROID["Saturn",60268000,10.2]')""",
    ],
)
def test_given_globe(both, distance, spread):
    create_places(both, "float8", spread)
    add_geometry(both, srid=4326)
    compare_everywhere(both, distance)


@pytest.mark.parametrize(
    "point",
    [
        "ST_MakePoint(x, y)",
        "ST_MakePoint(x, y, z)",
        """CASE id % 9 WHEN 1 THEN ST_MakePoint(x, y) WHEN 2 THEN ST_MakePoint(x, y, z, id)
           WHEN 3 THEN ST_MakePointM(x, y, id) ELSE ST_MakePoint(x, y, z) END""",
    ],
    ids=["plane", "space", "mixed"],
)
def test_all_dimensions(both, point):
    create_plane(both, "float8")
    add_geometry(both, point)
    both.db.execute("DELETE FROM a WHERE id = 7; DELETE FROM b WHERE id = 7")
    compare_everywhere(both, "(a.g <<->> b.g)")


@pytest.mark.parametrize(("origin", "step"), [(0, 1), (5000000, 0.1)])
@pytest.mark.parametrize("area", AREAS)
def test_point_in_an_area(both, area, origin, step):
    create_plane(both, "float8", origin, step)
    add_geometry(both)
    for test in TESTS:
        both.compare(THRESHOLD, f"{PAIRS} {test.format(area=area.format(r=5 * step))}")
        assert both.rows() > 20


@pytest.mark.parametrize("area", [AREAS[0], AREAS[3]])
def test_area_with_a_radius_for_each_row(both, area):
    """Some of the radii are NULL, zero or negative."""
    create_plane(both, "float8")
    add_geometry(both)
    both.db.execute("CREATE INDEX ON b USING gist (g)")
    for test in (TESTS[0], TESTS[7]):
        condition = test.format(area=area.format(r="a.z"))
        both.db.execute("UPDATE a SET z = z - 3")
        both.compare(THRESHOLD, f"{PAIRS} {condition}")
        both.compare(
            THRESHOLD, f"SELECT id FROM b WHERE NOT EXISTS (SELECT FROM a WHERE {condition})"
        )


@pytest.mark.parametrize("spread", [1, 1e-4])
@pytest.mark.parametrize("sql_type", ["float8", "float4"])
def test_q3c(both, sql_type, spread):
    both.joins.need_extension("q3c")
    create_places(both, sql_type, spread)
    compare_everywhere(both, "q3c_dist(a.x, a.y, b.x, b.y) * 3600")

    # Q3C raises an error for a centre that is no place.
    both.db.execute(
        f"DELETE FROM a WHERE x = 'NaN' OR y > 90; UPDATE a SET z = {spread} * (id % 3)"
    )
    for setup in ("ANALYZE a", "CREATE INDEX ON b (q3c_ang2ipix(x, y)); ANALYZE b"):
        both.db.execute(setup)
        for condition in (
            f"q3c_join(a.x, a.y, b.x, b.y, {spread})",
            "q3c_join(a.x, a.y, b.x, b.y, a.z)",
            f"q3c_radial_query(b.x, b.y, a.x, a.y, {spread})",
        ):
            both.compare(THRESHOLD, f"{PAIRS} {condition}")
            assert both.rows() > 20
        both.compare(
            THRESHOLD,
            f"SELECT a.id, b.id AS b FROM a LEFT JOIN b ON q3c_join(a.x, a.y, b.x, b.y, {spread})",
        )
