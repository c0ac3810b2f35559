"""The join functions on lines and polygons, against ST_Distance of every pair."""

import pytest

import geometries
from geometries import FRAMES, INVALID, LAYOUTS, ODD, SIMPLE, Drawing
from harness.libpq import SqlError
from harness.results import call


@pytest.fixture
def db(db, joins):
    joins.need_extension("postgis")
    return db


def fill(db, rng, frame, kinds, sides):
    """Makes a and b, and the table truth of their distances. Returns a radius and a tolerance."""
    drawing = Drawing(rng, frame)
    shapes = drawing.shapes(84, kinds)
    if sides == "shapes":
        other = drawing.shapes(84, kinds)
    else:
        # The distance from an invalid polygon may jump at an edge.
        other = (
            drawing.loose_points(900) if kinds is INVALID else drawing.points(400, drawing.scale)
        )
    for table, texts in zip(
        "ba" if sides != "right points" else "ab", (shapes, other), strict=True
    ):
        geometries.load(db, table, texts)
    db.execute(
        """SET gpujoin.enable_distance_join = off; CREATE TABLE truth AS
           SELECT a.id AS left_id, b.id AS right_id, ST_Distance(a.v, b.v) AS d FROM a, b"""
    )
    return drawing.scale, 1e-14 * max(*map(abs, drawing.offset), 60 * drawing.scale)


CASES = [
    pytest.param(kinds, sides, frame, id=f"{name}-{sides}-{place}")
    for name, kinds in (("odd", ODD), ("invalid", INVALID))
    for sides in ("left points", "right points", "shapes")
    for place, frame in FRAMES.items()
    # Between two invalid polygons, ST_Distance depends on where their rings begin.
    if (name, sides) != ("invalid", "shapes")
]


@pytest.mark.parametrize(("kinds", "sides", "frame"), CASES)
def test_pairs_and_neighbors(db, rng, kinds, sides, frame):
    eps, tolerance = fill(db, rng, frame, kinds, sides)
    pairs = call("eps_join", "a", "v", "b", "v", eps)
    assert db.value(f"SELECT count(*) FROM {pairs}") > 100
    assert not db.execute(
        f"""SELECT * FROM {pairs} FULL JOIN truth USING (left_id, right_id)
            WHERE CASE WHEN distance IS NULL THEN d < {eps - tolerance!r}
                       ELSE NOT coalesce(abs(distance - d) <= {tolerance}, false) END LIMIT 4"""
    )
    assert not db.execute(
        f"""SELECT * FROM {call("knn_join", "a", "v", "b", "v", 4)} FULL JOIN
              (SELECT * FROM (SELECT left_id, d, row_number() OVER (PARTITION BY left_id ORDER BY d)
                 AS rank FROM truth WHERE d IS NOT NULL) ranked WHERE rank <= 4) t
              USING (left_id, rank)
            WHERE NOT coalesce(abs(distance - d) <= {tolerance}, false) LIMIT 4"""
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("sides", ["left points", "right points", "shapes"])
def test_partitions_and_devices_change_no_row(db, joins, rng, sides, layout):
    eps, _ = fill(db, rng, FRAMES["far"], (*ODD, "track"), sides)
    table = "a" if sides == "right points" else "b"
    calls = [
        call("eps_join", "a", "v", "b", "v", eps),
        call("knn_join", "a", "v", "b", "v", 4),
        call("knn_selfjoin", table, "v", 3),
        call("eps_selfjoin", table, "v", eps),
        call("eps_selfjoin", table, "v", eps, both_directions=True),
        call("eps_count", table, "v", eps),
        call("eps_cluster", table, "v", eps / 9, min_points=14),
        call("eps_thin", table, "v", eps / 9),
    ]
    db.execute("SET gpujoin.device = cpu")
    expected = [sorted(db.execute(f"SELECT * FROM {source}")) for source in calls]
    db.execute(f"SET gpujoin.device = {joins.device}; {LAYOUTS[layout]}")
    for source, rows in zip(calls, expected, strict=True):
        assert sorted(db.execute(f"SELECT * FROM {source}")) == rows, source
        figures = joins.figures(source)
        assert figures["Partitions" if layout == "small device" else "Devices"] > 1, source


@pytest.mark.parametrize("ids", ["int", "text"])
@pytest.mark.parametrize("options", [{}, {"group_by": "tenant"}], ids=["whole", "grouped"])
def test_self_joins(db, rng, options, ids):
    geometries.load(db, "a", Drawing(rng, FRAMES["far"]).shapes(70, SIMPLE[:2] + SIMPLE[3:5]))
    same = "a.tenant = b.tenant" if options else "true"
    db.execute(
        f"""ALTER TABLE a ALTER id TYPE {ids}; SET gpujoin.enable_distance_join = off;
            CREATE TABLE truth AS SELECT a.id, b.id AS other FROM a, a b
            WHERE ST_DWithin(a.v, b.v, 9.87) AND {same}"""
    )

    def rows(function, columns, *arguments, **more):
        source = call(function, "a", "v", *arguments, **options, **more)
        typed = source[:-1] + (", id_type => NULL::text)" if ids == "text" else ")")
        return sorted(db.execute(f"SELECT {columns} FROM {typed}"))

    def expected(query):
        return sorted(db.execute(query))

    assert rows("eps_selfjoin", "left_id, right_id", 9.87) == expected(
        "SELECT * FROM truth WHERE id < other"
    )
    assert rows(
        "eps_selfjoin", "left_id, right_id", 9.87, include_self=True, both_directions=True
    ) == expected("SELECT * FROM truth")
    assert rows("eps_count", "id, neighbors", 9.87) == expected(
        "SELECT id, count(*) - 1 FROM truth GROUP BY 1"
    )
    assert rows("eps_cluster", "id, cluster_id", 9.87, min_points=1) == expected(
        """WITH RECURSIVE linked AS (SELECT * FROM truth UNION
             SELECT l.id, t.other FROM linked l JOIN truth t ON t.id = l.other)
           SELECT id, min(other) FROM linked GROUP BY 1"""
    )
    assert {
        row for row in rows("knn_selfjoin", "left_id, right_id", 1) if row[0] == row[1]
    } == set()


def test_parts_and_a_suggested_eps(db, rng):
    geometries.load(db, "a", Drawing(rng, FRAMES["far"]).shapes(1500, ("point", "line")))
    eps = db.value(f"SELECT {call('eps_suggest', 'a', 'v', 20)}")
    pairs = sorted(db.execute(f"SELECT * FROM {call('eps_selfjoin', 'a', 'v', eps)}"))
    # On a lattice many pairs are at one distance, and eps takes all of them or none.
    nearer = [pair for pair in pairs if pair[2] < 0.999 * eps]
    assert 2 * len(pairs) / 1500 > 17
    assert 2 * len(nearer) / 1500 < 23
    parts = (call("eps_selfjoin", "a", "v", eps, part=part, parts=3) for part in range(3))
    assert sorted(row for part in parts for row in db.execute(f"SELECT * FROM {part}")) == pairs


def test_touching_shapes_are_at_zero(db):
    texts = ["POLYGON((0 0,4 0,4 4,0 4,0 0))", "LINESTRING(2 4,2 9)", "POINT(5 5)"]
    texts.insert(2, "GEOMETRYCOLLECTION(POINT EMPTY, POINT(1 1))")
    geometries.load(db, "a", texts)
    found = db.execute(f"SELECT * FROM {call('eps_selfjoin', 'a', 'v', 0)} ORDER BY 2")
    assert found == [(1, 2, 0), (1, 3, 0)]


@pytest.mark.parametrize(
    ("text", "sql_type", "options", "remedy"),
    [
        ("CIRCULARSTRING(0 0,1 1,2 0)", "geometry", {}, "ST_CurveToLine"),
        ("GEOMETRYCOLLECTION(POINT(0 0),TIN(((0 0,1 0,0 1,0 0))))", "geometry", {}, "ST_ForceSFS"),
        ("LINESTRING(0 0,1 1)", "geography", {}, "plain SQL"),
        ("LINESTRING(0 0,1 1)", "geometry", {"metric": "haversine"}, "ST_Transform"),
        ("LINESTRING(0 0,1 1)", "geometry", {"metric": "l1"}, "'planar'"),
        ("LINESTRING Z(0 0 0,1 1 1)", "geometry", {"metric": "l2"}, "to ignore Z"),
        ("LINESTRING(0 0,1e40 1)", "geometry", {}, "within 1e30"),
    ],
)
def test_an_unsupported_shape_is_named_or_skipped(db, text, sql_type, options, remedy):
    geometries.load(db, "a", ["POINT(0 0)", "POINT(0 0)", text], sql_type)
    with pytest.raises(SqlError, match="unsupported shape where id = 3") as error:
        db.execute(f"SELECT * FROM {call('eps_selfjoin', 'a', 'v', 1, **options)}")
    assert remedy in str(error.value)
    skipping = call("eps_selfjoin", "a", "v", 1, on_invalid="skip", **options)
    assert db.execute(f"SELECT left_id, right_id FROM {skipping}") == [(1, 2)]


def test_shapes_in_degrees_have_no_default_metric(db):
    geometries.load(db, "a", ["SRID=4326;LINESTRING(0 0,1 1)"] * 2)
    with pytest.raises(SqlError, match="no default metric"):
        db.execute(f"SELECT * FROM {call('eps_selfjoin', 'a', 'v', 1)}")
    assert db.value(f"SELECT count(*) FROM {call('eps_selfjoin', 'a', 'v', 1, 'planar')}") == 1
