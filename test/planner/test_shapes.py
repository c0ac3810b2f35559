"""Joins on lines and polygons give PostGIS's rows, and the engine decides nearly all pairs."""

import pytest

import geometries
from differential import NEAREST, THRESHOLD
from geometries import CURVED, FRAMES, GLOBES, INVALID, LAYOUTS, ODD, SIMPLE, VALID, Drawing
from harness import explain

PAIRS = "SELECT a.id, b.id AS b_id FROM"
PREDICATES = "Intersects Contains ContainsProperly Within Covers CoveredBy Touches Overlaps Crosses"
METRES_IN_DEGREE = 111_000


@pytest.fixture
def tables(both):
    both.joins.need_extension("postgis")
    return both


def fill(tables, frame, kinds, sides, sql_type="geometry", rows=90):
    """Returns a radius of one step of the lattice. sides says which table has only points."""
    drawing = Drawing(tables.rng, frame)
    shapes = drawing.shapes(rows, kinds)
    other = (
        drawing.shapes(rows, kinds) if sides == "shapes" else drawing.points(1000, drawing.scale)
    )
    for table, texts in zip(
        "ba" if sides != "inner points" else "ab", (shapes, other), strict=True
    ):
        geometries.load(tables.db, table, texts, sql_type)
    return drawing.scale * (METRES_IN_DEGREE if sql_type == "geography" else 1)


def compare(tables, node, query, **options):
    __tracebackhide__ = True
    figures = tables.compare(node, query, **options)
    assert figures["Method"] == "segments", str(figures)
    return figures


def nearest(order="a.v <-> b.v", k=3, where="true"):
    return f"""SELECT a.id, n.* FROM a, LATERAL
               (SELECT b.id AS b_id, {order} AS d FROM b WHERE {where} ORDER BY 2, 1 LIMIT {k}) n"""


every_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
every_globe = pytest.mark.parametrize("frame", GLOBES.values(), ids=GLOBES)
every_side = pytest.mark.parametrize("sides", ["outer points", "inner points", "shapes"])


# A left join keeps a as the outer side.
@every_frame
@every_side
@pytest.mark.parametrize("predicate", PREDICATES.split())
def test_predicates(tables, predicate, sides, frame):
    fill(tables, frame, (*VALID, "empty", "null"), sides, rows=65)
    for arguments in ("a.v, b.v", "b.v, a.v"):
        tables.compare(THRESHOLD, f"{PAIRS} a LEFT JOIN b ON ST_{predicate}({arguments})")


@every_frame
@pytest.mark.parametrize("predicate", ["Intersects", "Contains", "Covers"])
def test_points_in_invalid_polygons(tables, predicate, frame):
    fill(tables, frame, [kind for kind in INVALID if kind != "no length"], "outer points")
    compare(tables, THRESHOLD, f"{PAIRS} a LEFT JOIN b ON ST_{predicate}(b.v, a.v)")


@every_frame
@every_side
@pytest.mark.parametrize(
    "kinds", [(*ODD, "gapped"), INVALID, (*SIMPLE, *CURVED)], ids=["odd", "invalid", "curved"]
)
def test_distances(tables, kinds, sides, frame):
    radius = fill(tables, frame, kinds, sides)
    for condition in (f"ST_DWithin(a.v, b.v, {radius!r})", "ST_DWithin(b.v, a.v, 0)"):
        compare(tables, THRESHOLD, f"{PAIRS} a LEFT JOIN b ON {condition}")
    compare(tables, THRESHOLD, f"{PAIRS} a LEFT JOIN b ON ST_Distance(a.v, b.v) < {radius!r}")
    compare(tables, NEAREST, nearest())


# PostGIS contradicts itself on a geography that repeats a corner, so none of these does.
@every_globe
@every_side
def test_geography(tables, sides, frame):
    radius = fill(tables, frame, (*SIMPLE[:5], "holed", "points", "lines"), sides, "geography", 32)
    for condition in (
        f"ST_DWithin(a.v, b.v, {radius!r})",
        f"ST_DWithin(a.v, b.v, {radius!r}, false)",
        "ST_Intersects(a.v, b.v)",
        "ST_Covers(b.v, a.v)",
        "ST_CoveredBy(b.v, a.v)",
    ):
        compare(tables, THRESHOLD, f"{PAIRS} a LEFT JOIN b ON {condition}")
    compare(tables, NEAREST, nearest(k=2))


@pytest.mark.parametrize("radius", ["1e200", "'Infinity'", "'NaN'", "-1"])
def test_odd_radii(tables, radius):
    fill(tables, FRAMES["lattice"], ODD, "shapes", rows=30)
    compare(tables, THRESHOLD, f"{PAIRS} a JOIN b ON ST_Distance(a.v, b.v) <= {radius}")
    compare(tables, THRESHOLD, f"SELECT count(*) FROM a JOIN b ON a.v <-> b.v <= {radius}")


NEAR = "ST_DWithin(a.v, b.v, 1)"
MEET = "ST_Intersects(a.v, b.v)"
WORDINGS = {
    "semi": (THRESHOLD, f"SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE {MEET})"),
    "anti": (
        THRESHOLD,
        f"SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE {NEAR} AND b.id < 9)",
    ),
    "semi with a filter": (
        THRESHOLD,
        f"SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE {NEAR} AND (a.id # b.id) % 5 = 0)",
    ),
    "group": (THRESHOLD, f"{PAIRS} a JOIN b ON {MEET} AND a.tenant = b.tenant"),
    "key": (THRESHOLD, f"{PAIRS} a JOIN b ON {NEAR} AND a.id < b.id"),
    "band": (THRESHOLD, f"{PAIRS} a JOIN b ON {NEAR} AND b.t BETWEEN a.t - 4 AND a.t + 4"),
    "own radius": (THRESHOLD, f"{PAIRS} a LEFT JOIN b ON ST_DWithin(a.v, b.v, a.radius)"),
    "other's radius": (THRESHOLD, f"{PAIRS} a LEFT JOIN b ON ST_DWithin(a.v, b.v, b.radius)"),
    "both radii": (THRESHOLD, f"{PAIRS} a JOIN b ON a.v <-> b.v <= a.radius + b.radius"),
    "buffer": (
        THRESHOLD,
        f"{PAIRS} a JOIN b ON b.id < 3 AND ST_Intersects(ST_Buffer(b.v, 9), a.v)",
    ),
    "count": (THRESHOLD, f"SELECT count(*) FROM a JOIN b ON {MEET}"),
    "counts": (THRESHOLD, f"SELECT a.id, count(b.id) FROM a LEFT JOIN b ON {NEAR} GROUP BY 1"),
    "itself": (THRESHOLD, f"{PAIRS} b a JOIN b ON ST_Covers(a.v, b.v) AND a.id <> b.id"),
    "count of itself": (THRESHOLD, f"SELECT count(*) FROM b a JOIN b ON {NEAR} AND a.id < b.id"),
    "subquery": (THRESHOLD, f"SELECT id, (SELECT sum(b.id) FROM b WHERE {MEET}) FROM a"),
    "counting subquery": (THRESHOLD, f"SELECT id, (SELECT count(*) FROM b WHERE {NEAR}) FROM a"),
    "nearest within": (NEAREST, nearest(where=NEAR)),
    "nearest that meet": (NEAREST, nearest(where=MEET)),
    "nearest of a group": (NEAREST, nearest("ST_Distance(b.v, a.v)", 5, "a.tenant = b.tenant")),
    "least distance": (NEAREST, "SELECT a.id, min(a.v <-> b.v) FROM a, b GROUP BY 1"),
    "rank": (
        NEAREST,
        """SELECT * FROM (SELECT a.id, b.id AS b_id,
           rank() OVER (PARTITION BY a.id ORDER BY a.v <-> b.v) FROM a, b) r WHERE rank <= 2""",
    ),
    "array": (
        NEAREST,
        "SELECT id, ARRAY(SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 4) FROM a",
    ),
    "closest pairs": (NEAREST, f"{PAIRS} a, b ORDER BY a.v <-> b.v, 1, 2 LIMIT 3000"),
}


@pytest.mark.parametrize("parallel", [False, True], ids=["serial", "parallel"])
@every_side
@pytest.mark.parametrize("name", WORDINGS)
def test_wordings(tables, name, sides, parallel):
    fill(tables, FRAMES["lattice"], VALID, sides, rows=55)
    if parallel:
        tables.go_parallel("a", "b")
        tables.parallel = False  # workers are allowed, and need not be used
    figures = tables.compare(*WORDINGS[name])
    assert figures["Method"] == "segments" or (sides == "inner points" and "itself" in name)
    assert tables.rows() > 0


@pytest.mark.parametrize("layout", LAYOUTS)
@every_side
@pytest.mark.parametrize("name", ["key", "band", "anti", "counts", "array", "nearest of a group"])
def test_partitions_and_devices(tables, name, sides, layout):
    # A point among the shapes would go to a matcher that needs more memory than this.
    fill(tables, FRAMES["far"], (*VALID[1:], "track"), sides, rows=65)
    tables.db.execute(LAYOUTS[layout])
    figures = compare(tables, *WORDINGS[name])
    assert layout != "small device" or name == "anti" or figures["Partitions"] > 1


def test_partitions_keep_what_is_only_a_lower_bound(tables):
    fill(tables, FRAMES["lattice"], (*CURVED, "coast"), "outer points", rows=30)
    tables.db.execute(LAYOUTS["small device"])
    assert compare(tables, NEAREST, nearest())["Partitions"] > 1


@every_side
@pytest.mark.parametrize("name", ["key", "group", "counts", "semi", "array"])
def test_a_shape_in_pieces_is_met_once(tables, name, sides):
    fill(tables, FRAMES["lattice"], ("track", "points", "box"), sides, rows=24)
    compare(tables, *WORDINGS[name])
    assert tables.rows() > 0


def test_pairs_that_are_too_much_for_a_gpu_thread(tables):
    tables.db.execute(
        """CREATE TABLE b AS SELECT id, ST_Boundary(ST_Buffer(ST_Point(0, 0), 50 + id, 500)) AS v
           FROM generate_series(1, 2) id;
           CREATE TABLE a AS SELECT id, ST_Rotate(ST_Scale(v, 1.01, 1.01), 1) AS v FROM b;
           INSERT INTO a SELECT id, ST_Point(id + 47, 1) FROM generate_series(3, 6) id;
           ANALYZE a, b"""
    )
    on_gpu = tables.joins.device == "gpu"
    figures = compare(tables, THRESHOLD, f"{PAIRS} a LEFT JOIN b ON ST_DWithin(a.v, b.v, 0.5)")
    assert figures.get("CPU Pairs", 0) == 3 * on_gpu
    assert compare(tables, NEAREST, nearest(k=1))["CPU Rows"] == 2 * on_gpu


@pytest.mark.parametrize("lost_at", [0, 2, 5, 9])
@pytest.mark.parametrize("name", ["key", "anti", "counts", "subquery", "array"])
def test_switching_and_a_lost_engine(tables, name, lost_at):
    fill(tables, FRAMES["far"], VALID, "shapes", rows=55)
    expected = tables.db.execute(f"SET gpujoin.enable_distance_join = off; {WORDINGS[name][1]}")
    tables.use_nodes(True)
    tables.db.set("gpujoin.debug_switch_rows", 7)
    tables.db.set("gpujoin.debug_lose_engine", lost_at)
    assert explain.our_nodes(explain.planned(tables.db, WORDINGS[name][1]))
    assert sorted(tables.db.execute(WORDINGS[name][1])) == sorted(expected)


LOOKUPS = [
    f"{PAIRS} a JOIN b ON ST_Contains(a.v, b.v)",
    f"{PAIRS} a LEFT JOIN b ON {MEET} AND (a.id + b.id) % 3 > 0",
    f"SELECT a.id, count(b.id) FROM a LEFT JOIN b ON {NEAR} GROUP BY 1",
    f"SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE {MEET} AND (a.id # b.id) = 77)",
]


@pytest.mark.parametrize("scan", ["Index Scan", "Bitmap Heap Scan"])
@pytest.mark.parametrize("rows", [2, 3, 5])
@pytest.mark.parametrize("query", LOOKUPS, ids=["inner", "left", "counts", "anti"])
def test_a_polygon_is_taken_back_from_an_index_with_its_matches(tables, query, rows, scan):
    tables.db.execute(
        f"""CREATE TABLE a AS SELECT id, ST_Buffer(ST_Point(id * 9, 9), 7) AS v
            FROM generate_series(1, 9) id;
            CREATE TABLE b AS SELECT id, ST_Point(id % 100, id / 100) AS v
            FROM generate_series(1, 2000) id; CREATE INDEX ON b USING gist (v); ANALYZE a, b;
            SET enable_{"bitmapscan" if scan == "Index Scan" else "indexscan"} = off;
            SET gpujoin.debug_switch_rows = {rows}; SET max_parallel_workers_per_gather = 0"""
    )
    figures = tables.compare(THRESHOLD, query)
    assert f"'Node Type': '{scan}'" in str(figures)

    # The native plan and the engine take turns, and the last row of each native turn is given up.
    assert figures["Native Rows"] == sum(i % (2 * rows - 1) < rows - 1 for i in range(9))


def test_an_update_from_polygons(tables):
    fill(tables, FRAMES["far"], VALID, "outer points", rows=33)
    update = f"UPDATE a SET t = (SELECT min(b.id) FROM b WHERE {MEET}) RETURNING id, t"
    expected = tables.db.execute(f"SET gpujoin.enable_distance_join = off; {update}")
    tables.use_nodes(True)
    tables.assert_ran(explain.analyze(tables.db, update), THRESHOLD, update)
    assert sorted(tables.db.execute("SELECT id, t FROM a")) == sorted(expected)


@pytest.mark.parametrize("condition", ["ST_Contains(b.v, a.v)", "ST_DWithin(b.v, a.v, 0.3)"])
def test_the_engine_decides_ordinary_pairs(tables, condition):
    drawing = Drawing(tables.rng, FRAMES["far"])
    geometries.load(tables.db, "b", drawing.shapes(60, VALID[1:]))
    geometries.load(tables.db, "a", drawing.loose_points(4000))
    figures = compare(tables, THRESHOLD, f"{PAIRS} a LEFT JOIN b ON {condition}")
    assert figures["Operator Calls"] <= 2
    assert figures["Pairs"] > 1000


@every_frame
@pytest.mark.parametrize("radius", [0, 1])
def test_many_points_against_a_few_small_shapes(tables, radius, frame):
    drawing = Drawing(tables.rng, frame)
    geometries.load(tables.db, "b", drawing.shapes(6, ("line", "box", "star")))
    geometries.load(tables.db, "a", drawing.points(6000, radius * drawing.scale))
    query = f"{PAIRS} a LEFT JOIN b ON ST_DWithin(a.v, b.v, {radius * drawing.scale!r})"
    assert compare(tables, THRESHOLD, query)["Pairs"] > 1000


def test_the_nearest_curves_are_found_among_few_candidates(tables):
    fill(tables, FRAMES["lattice"], CURVED, "outer points", rows=300)
    figures = compare(tables, NEAREST, nearest(k=2))
    assert figures["Pairs"] < 1000 * 100


@every_globe
def test_the_engine_decides_points_in_polygons_on_the_globe(tables, frame):
    drawing = Drawing(tables.rng, frame)
    geometries.load(tables.db, "b", drawing.shapes(24, ("box", "star", "holed")), "geography")
    geometries.load(tables.db, "a", drawing.loose_points(2000), "geography")
    for condition in ("ST_Intersects(a.v, b.v)", "ST_Covers(b.v, a.v)"):
        figures = compare(tables, THRESHOLD, f"{PAIRS} a LEFT JOIN b ON {condition}")
        assert figures["Operator Calls"] < figures["Pairs"] / 2


@pytest.mark.parametrize(
    "polygon",
    [
        "(20 45, 100 40, -170 60, 100 80, 20 45)",
        "(0 -70, 90 -65, 180 -75, -90 -60, 0 -70)",
        "(-60 -50, 60 -50, 60 50, -60 50, -60 -50)",
        "(-88 -60, 0 -80, 88 -60, 88 60, 0 80, -88 60, -88 -60)",
    ],
)
def test_polygons_that_span_continents(tables, polygon):
    places = tables.rng.uniform((-180, -90), (180, 90), (1500, 2))
    geometries.load(tables.db, "a", geometries.point_texts(places), "geography")
    geometries.load(tables.db, "b", [f"POLYGON({polygon})"], "geography")
    for condition in ("ST_Intersects(a.v, b.v)", "ST_DWithin(a.v, b.v, 3e5)"):
        compare(tables, THRESHOLD, f"{PAIRS} a LEFT JOIN b ON {condition}")


def test_a_shape_larger_than_a_buffer_is_sent_once(tables):
    tables.db.execute(
        """CREATE TABLE b AS SELECT id, ST_Buffer(ST_Point(id * 30, 0), 50, 70000) AS v
           FROM generate_series(1, 2) id;
           CREATE TABLE a AS SELECT id, ST_Point(id * 2 - 30, id % 9 * 7) AS v
           FROM generate_series(1, 60) id; ANALYZE a, b"""
    )
    for join in ("a LEFT JOIN b", "b LEFT JOIN a"):
        figures = compare(tables, THRESHOLD, f"{PAIRS} {join} ON ST_DWithin(a.v, b.v, 2.1)")
        assert figures["Build Rows"] + figures["Probe Rows"] == 62
        assert figures["Operator Calls"] == 1


def test_an_outer_shape_that_is_larger_than_the_device(tables):
    tables.db.execute(
        """CREATE TABLE a AS SELECT id, ST_Buffer(ST_Point(id * 30, 0), 50, id * id * 900) AS v
           FROM generate_series(1, 3) id;
           CREATE TABLE b AS SELECT id, ST_Point(id * 2, id % 9 * 7) AS v
           FROM generate_series(1, 60) id; ANALYZE a, b;
           SET gpujoin.device_memory_limit = '1MB'"""
    )
    figures = compare(tables, THRESHOLD, f"{PAIRS} a LEFT JOIN b ON ST_Contains(a.v, b.v)")
    assert figures["CPU Rows"] == (tables.joins.device == "gpu")


def test_a_few_outer_shapes_among_points(tables):
    drawing = Drawing(tables.rng, FRAMES["lattice"])
    shapes = drawing.shapes(4, SIMPLE[1:])
    geometries.load(tables.db, "a", drawing.points(400, 1) + shapes)
    geometries.load(tables.db, "b", drawing.points(400, 1))
    figures = tables.compare(THRESHOLD, f"{PAIRS} a LEFT JOIN b ON {NEAR}")
    assert figures["Probe Rows"] == 404
    tables.compare(NEAREST, nearest())


@pytest.mark.parametrize(
    "stray",
    [
        "ST_MakeEnvelope(-1e20, -1e20, 1e20, 1e20)",
        "'GEOMETRYCOLLECTION(POINT EMPTY, LINESTRING EMPTY)'",
        "'TRIANGLE((0 0, 9 0, 0 9, 0 0))'",
        "ST_MakeLine(ST_Point(0, 0), ST_Point('Infinity', 9))",
    ],
)
def test_what_the_engine_does_not_model(tables, stray):
    fill(tables, FRAMES["lattice"], SIMPLE, "outer points", rows=14)
    tables.db.execute(f"INSERT INTO b (id, v) VALUES (0, {stray})")
    compare(tables, THRESHOLD, f"{PAIRS} a LEFT JOIN b ON {NEAR}")
    tables.compare(THRESHOLD, f"{PAIRS} b LEFT JOIN a ON {NEAR}")


def test_a_far_shape_of_another_srid_is_no_error_behind_an_index(tables):
    fill(tables, FRAMES["lattice"], SIMPLE, "outer points")
    tables.db.execute(
        """INSERT INTO b (id, v) VALUES (0, ST_MakeEnvelope(900, 900, 901, 901, 3857));
           CREATE INDEX ON b USING gist (v); ANALYZE b"""
    )
    compare(tables, THRESHOLD, f"{PAIRS} a LEFT JOIN b ON {MEET}")
