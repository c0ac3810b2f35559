"""Scans that filter on a few directions, or first in bytes, return the same bits as plain ones."""

import itertools

import numpy as np
import pytest

from harness import explain
from harness.results import call

ROWS, DIMS, WIDE = 3000, 291, 24
TWINS = 300
PLAIN = "projection,sketch"

# What to switch off besides weighing, and the words in the filter's name that then show it ran.
WAYS = {
    "projected": ("", "projected axes"),
    "projected, by mma": (",wgmma", "projected axes, then float16 products (mma)"),
    "all axes": (",projection", "int8, then"),
    "all axes, by mma": (",projection,wgmma", "int8, then float16 products (mma)"),
}
LAYOUTS = [
    "flat",
    "apart only in dropped directions",
    "sorted by topic",
    "rows unlike the sample",
    "outliers",
    "offset",
]


@pytest.fixture
def db(db, device):
    db.execute(f"SET gpujoin.device = {device}; SET gpujoin.method = scan")
    return db


@pytest.fixture
def ways(device):
    return list(WAYS) if device == "gpu" else ["projected"]


@pytest.fixture
def sketches(device):
    if device != "gpu":
        pytest.skip("gpu")
    return ["all axes", "all axes, by mma"]


def draw(rng, layout, count=ROWS):
    """Rows that spread along WIDE hidden directions. The last TWINS are 1 from the first.

    Others are about 2 apart, so a few of a row's own axes rule out no pair.
    """
    axes = np.linalg.qr(rng.standard_normal((DIMS, DIMS)))[0]
    spread = np.where(np.arange(DIMS) < WIDE, 0.3, 0 if layout == "flat" else 0.005)
    rows = rng.standard_normal((count, DIMS)) * spread
    steps = rng.standard_normal((TWINS, DIMS)) * (np.arange(DIMS) < WIDE)
    if layout == "apart only in dropped directions":
        steps = rng.standard_normal((TWINS, DIMS)) * (np.arange(DIMS) > 130)
    elif layout == "sorted by topic":
        rows[:, :WIDE] += np.repeat(rng.standard_normal((10, WIDE)) * 0.15, count // 10, axis=0)
    elif layout == "rows unlike the sample":
        rows[:9] = np.roll(rows[:9], 100, axis=1)
    elif layout == "outliers":
        rows[:40] *= np.geomspace(1e2, 1e9, 40)[:, None]
        rows[40] *= 1e30
    rows[-TWINS:] = rows[:TWINS] + steps / np.linalg.norm(steps, axis=1, keepdims=True)
    return rows @ axes + (1e5 if layout == "offset" else 0)


def figures(db, query):
    return explain.join_node(explain.analyze(db, query), "Gpu")


def plain_rows(db, query):
    db.set("gpujoin.debug_disable", PLAIN)
    return sorted(db.execute(query))


def expect_same_rows(db, ways, query):
    """Returns the figures of each way."""
    plain, found = plain_rows(db, query), []
    for way in ways:
        off, name = WAYS[way]
        db.set("gpujoin.debug_disable", "weighing" + off)
        assert sorted(db.execute(query)) == plain, way
        found.append(figures(db, query))
        assert name in found[-1]["Filter Arithmetic"]
        assert found[-1]["Pairs"] > 0
    return found


def expect_pairs_at_the_threshold(db, ways, metric, widest):
    def query(eps):
        return f"SELECT * FROM {call('eps_selfjoin', 't', 'v', eps, metric=metric)}"

    distances = np.sort([distance for _, _, distance in plain_rows(db, query(widest))])
    middle = float(distances[-TWINS // 2])
    for eps in (float(distances[-1]), middle, float(np.nextafter(middle, -np.inf))):
        for found in expect_same_rows(db, ways, query(eps)):
            assert found["Pairs"] == (distances <= eps).sum()
            assert found["Rechecks"] < found["Candidates"] / 10


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pairs_at_the_threshold(db, joins, rng, ways, layout):
    joins.load("t", draw(rng, layout))
    expect_pairs_at_the_threshold(db, ways, "l2", 1.0001)


@pytest.mark.parametrize("layout", [*LAYOUTS[:4], "long rows", "alike only in dropped directions"])
def test_inner_products_at_the_threshold(db, joins, rng, ways, layout):
    rows = draw(rng, layout)
    if layout == "alike only in dropped directions":
        rows[:9] = rng.standard_normal((9, DIMS)) * 0.1
    elif layout == "long rows":
        rows[:9] *= np.geomspace(2, 300, 9)[:, None]

    # Each twin has a product of 2 with its row, and is of about the same length.
    first = rows[:TWINS]
    rows[-TWINS:] = first * 2 / np.square(first).sum(axis=1, keepdims=True)
    joins.load("t", rows)
    expect_pairs_at_the_threshold(db, ways, "inner_product", -1.9999)


@pytest.mark.parametrize("sql_type", ["float4[]", "vector", "halfvec"])
@pytest.mark.parametrize(("metric", "eps"), [("l2", 1.0), ("cosine", 0.2), ("inner_product", -2.5)])
def test_each_function(db, joins, rng, ways, sql_type, metric, eps):
    joins.load("t", draw(rng, "sorted by topic"), sql_type, g=("int4", np.arange(ROWS) % 2))
    for source in (
        call("eps_join", "t", "v", "t", "v", eps, metric=metric, group_by="g"),
        call("eps_count", "t", "v", eps, metric=metric),
        call("eps_cluster", "t", "v", eps, metric=metric),
    ):
        expect_same_rows(db, ways, f"SELECT * FROM {source}")


@pytest.mark.parametrize("dims", [65, 96, 127, 129, 257, 400, 2049])
@pytest.mark.parametrize("metric", ["l2", "inner_product"])
def test_widths(db, joins, rng, ways, metric, dims):
    rows = rng.standard_normal((700, dims))
    joins.load("t", rows / np.linalg.norm(rows, axis=1, keepdims=True))
    product = 2.5 / dims**0.5
    eps = -product if metric == "inner_product" else (2 - 2 * product) ** 0.5
    source = call("eps_selfjoin", "t", "v", eps, metric=metric)
    possible = [way for way in ways if dims >= 96 or "projected" not in way]
    expect_same_rows(db, possible, f"SELECT * FROM {source}")


@pytest.mark.parametrize("metric", ["l2", "inner_product"])
def test_more_than_128_projected_axes(db, joins, rng, sketches, metric):
    """Rows that spread along 230 directions, of which 128 would rule out few pairs."""
    rows = rng.standard_normal((60_000, 230), "f4")
    rows[-TWINS:] = rows[:TWINS] + np.float32(0.6) * rows[-TWINS:]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    joins.load("t", rows @ np.linalg.qr(rng.standard_normal((800, 230)))[0].T, "float4[]")
    eps = -0.5 if metric == "inner_product" else 1
    query = f"SELECT * FROM {call('eps_selfjoin', 't', 'v', eps, metric=metric)}"
    for found in expect_same_rows(db, ["projected", "projected, by mma"], query):
        assert int(found["Filter Arithmetic"].split()[2]) > 128


def test_partitions_share_the_directions(db, joins, rng, ways):
    joins.load("t", draw(rng, "sorted by topic", 9000))
    db.execute("SET gpujoin.debug_devices = 1; SET gpujoin.device_memory_limit = '72MB'")
    source = call("eps_selfjoin", "t", "v", 1)
    for found in expect_same_rows(db, ways, f"SELECT * FROM {source}"):
        assert found["Partitions"] > 1


@pytest.mark.parametrize("radius", ["1", "a.r"])
def test_a_node(db, joins, rng, ways, radius):
    radii = np.where(np.arange(ROWS) % 100, rng.uniform(0.9, 1.1, ROWS), -1)
    joins.load("t", draw(rng, "flat"), "vector", r=("float8", radii))
    db.execute("ANALYZE t; LOAD 'gpujoin'; SET gpujoin.force = on")
    db.set("max_parallel_workers_per_gather", 0)
    query = f"SELECT a.id, b.id FROM t a LEFT JOIN t b ON a.v <-> b.v <= {radius}"
    expect_same_rows(db, ways, query)


@pytest.mark.parametrize(
    ("metric", "layout"),
    [
        *itertools.product(["l2", "cosine"], LAYOUTS[2:]),
        *itertools.product(["inner_product"], LAYOUTS[2:4]),
    ],
)
def test_nearest(db, joins, rng, sketches, metric, layout):
    joins.load("t", draw(rng, layout))
    joins.load("q", draw(rng, "flat", 500))
    for source in (
        call("knn_selfjoin", "t", "v", 7, metric=metric),
        call("knn_join", "q", "v", "t", "v", 7, metric=metric),
    ):
        for found in expect_same_rows(db, sketches, f"SELECT * FROM {source}"):
            assert found["Candidates"] >= found["First Pass Candidates"] > 0
            assert found["First Pass Candidates"] >= found["First Pass Survivors"] > 0


def test_many_neighbours_within_guessed_radii(db, joins, rng, sketches):
    """A few of so many rows have a guess that is too small."""
    joins.load("t", draw(rng, "sorted by topic"))
    joins.load("q", draw(rng, "flat", 4000))
    query = f"SELECT * FROM {call('knn_join', 'q', 'v', 't', 'v', 60)}"
    expect_same_rows(db, sketches[:1], query)
    on_gpu = sorted(db.execute(query))
    db.set("gpujoin.device", "cpu")
    assert plain_rows(db, query) == on_gpu


def test_a_first_pass_that_rules_out_little_is_given_up(db, joins, rng, sketches):
    """The long rows set the scale, which leaves the others without digits."""
    rows = rng.standard_normal((250_000, 128), "f4")
    rows[::7] *= 150
    rows[1::70] = rows[2::70] + np.float32(0.1)
    joins.load("t", rows, "float4[]")
    query = f"SELECT * FROM {call('eps_selfjoin', 't', 'v', 2)}"
    plain = plain_rows(db, query)
    db.set("gpujoin.debug_disable", "projection")
    assert sorted(db.execute(query)) == plain
    found = figures(db, query)
    assert 0 < found["First Pass Candidates"] < found["Candidates"] / 10


@pytest.mark.parametrize(
    ("metric", "eps", "projected"),
    [("l2", 1, True), ("cosine", 0.2, True), ("inner_product", -2.5, True), ("l2", 0.1, False)],
)
def test_the_cpu_projects_unless_its_scan_stops_early(db, joins, rng, metric, eps, projected):
    db.execute("SET gpujoin.device = cpu; SET gpujoin.cpu_threads = 1; RESET gpujoin.method")
    joins.load("t", draw(rng, "sorted by topic", 9000))
    found = figures(db, f"SELECT * FROM {call('eps_selfjoin', 't', 'v', eps, metric=metric)}")
    assert ("projected" in found["Filter Arithmetic"]) == projected


@pytest.mark.parametrize("within", ["all rows", "each group"])
def test_rows_that_differ_in_every_direction_are_not_projected(db, joins, rng, within):
    db.execute("SET gpujoin.device = cpu; SET gpujoin.cpu_threads = 1")
    groups = np.arange(18_000) % 2
    rows = rng.standard_normal((len(groups), DIMS))
    if within == "each group":
        rows += groups[:, None] * 100
    joins.load("t", rows, g=("int4", groups))
    source = call(
        "eps_selfjoin", "t", "v", 13, **({"group_by": "g"} if within != "all rows" else {})
    )
    assert "projected" not in figures(db, f"SELECT * FROM {source}")["Filter Arithmetic"]
