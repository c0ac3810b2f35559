"""A CPU scan that filters on a few directions returns the same bits as one that sees them all."""

import numpy as np
import pytest

from harness import explain
from harness.results import call, fetch_pairs

ROWS, DIMS, WIDE = 9000, 291, 24
TWINS = 300


@pytest.fixture
def db(db, joins):
    db.execute("SET gpujoin.device = cpu; SET gpujoin.cpu_threads = 1")
    return db


def draw(rng, layout):
    """Rows that spread along WIDE hidden directions. The last TWINS are about 1 from the first.

    Others are about 2 apart, so a few of a row's own axes rule out no pair.
    """
    axes = np.linalg.qr(rng.standard_normal((DIMS, DIMS)))[0]
    spread = np.where(np.arange(DIMS) < WIDE, 0.3, 0 if layout == "flat" else 0.005)
    rows = rng.standard_normal((ROWS, DIMS)) * spread
    steps = rng.standard_normal((TWINS, DIMS)) * (np.arange(DIMS) < WIDE)
    if layout == "apart only in dropped directions":
        steps = rng.standard_normal((TWINS, DIMS)) * (np.arange(DIMS) > 130)
    elif layout == "sorted by topic":
        rows[:, :WIDE] += np.repeat(rng.standard_normal((9, WIDE)) * 0.15, ROWS // 9, axis=0)
    elif layout == "rows unlike the sample":
        rows[:9] = np.roll(rows[:9], 100, axis=1)
    elif layout == "outliers":
        rows[:40] *= np.geomspace(1e2, 1e9, 40)[:, None]
        rows[40] *= 1e30
    rows[-TWINS:] = rows[:TWINS] + steps / np.linalg.norm(steps, axis=1, keepdims=True)
    return rows @ axes + (1e5 if layout == "offset" else 0)


def figures(db, query):
    return explain.join_node(explain.analyze(db, query), "Gpu")


def both_ways(db, fetch):
    db.set("gpujoin.debug_disable", "projection")
    plain = fetch()
    db.set("gpujoin.debug_disable", "")
    return plain, fetch()


def expect_same_rows(db, query):
    """Returns the figures of the projected join."""
    plain, projected = both_ways(db, lambda: sorted(db.execute(query)))
    assert projected == plain
    found = figures(db, query)
    assert "projected axes" in found["Filter Arithmetic"]
    assert found["Pairs"] > 0
    return found


@pytest.mark.parametrize(
    "layout",
    [
        "flat",
        "apart only in dropped directions",
        "sorted by topic",
        "rows unlike the sample",
        "outliers",
        "offset",
    ],
)
def test_pairs_at_the_threshold(db, joins, rng, layout):
    joins.load("t", draw(rng, layout))
    db.set("gpujoin.debug_disable", "projection")
    distances = np.sort(fetch_pairs(db, call("eps_selfjoin", "t", "v", 1.01))["distance"])
    middle = float(distances[len(distances) // 2])
    for eps in (float(distances[-1]), middle, float(np.nextafter(middle, 0))):
        found = expect_same_rows(db, f"SELECT * FROM {call('eps_selfjoin', 't', 'v', eps)}")
        assert found["Pairs"] == (distances <= eps).sum()
        assert found["Rechecks"] < found["Candidates"] / 50


@pytest.mark.parametrize("sql_type", ["float4[]", "vector", "halfvec"])
@pytest.mark.parametrize(("metric", "eps"), [("l2", 1.0), ("cosine", 0.2)])
def test_each_function(db, joins, rng, sql_type, metric, eps):
    joins.load("t", draw(rng, "sorted by topic"), sql_type, g=("int4", np.arange(ROWS) % 2))
    for source in (
        call("eps_join", "t", "v", "t", "v", eps, metric=metric, group_by="g"),
        call("eps_count", "t", "v", eps, metric=metric),
        call("eps_cluster", "t", "v", eps, metric=metric),
    ):
        expect_same_rows(db, f"SELECT * FROM {source}")


def test_partitions_share_the_directions(db, joins, rng):
    joins.load("t", draw(rng, "sorted by topic"))
    db.execute("SET gpujoin.debug_devices = 1; SET gpujoin.device_memory_limit = '24MB'")
    found = expect_same_rows(db, f"SELECT * FROM {call('eps_selfjoin', 't', 'v', 1)}")
    assert found["Partitions"] > 1


@pytest.mark.parametrize("radius", ["1", "a.r"])
def test_a_node(db, joins, rng, radius):
    radii = np.where(np.arange(ROWS) % 100, rng.uniform(0.9, 1.1, ROWS), -1)
    joins.load("t", draw(rng, "flat"), "vector", r=("float8", radii))
    db.execute("ANALYZE t; LOAD 'gpujoin'; SET gpujoin.force = on")
    db.set("max_parallel_workers_per_gather", 0)
    expect_same_rows(db, f"SELECT a.id, b.id FROM t a LEFT JOIN t b ON a.v <-> b.v <= {radius}")


def test_a_scan_that_stops_early_anyway_is_not_projected(db, joins, rng):
    joins.load("t", draw(rng, "flat"))
    source = call("eps_selfjoin", "t", "v", 0.1)
    assert "projected" not in figures(db, f"SELECT * FROM {source}")["Filter Arithmetic"]


@pytest.mark.parametrize("within", ["all rows", "each group"])
def test_rows_that_differ_in_every_direction_are_not_projected(db, joins, rng, within):
    groups = np.arange(2 * ROWS) % 2
    rows = rng.standard_normal((2 * ROWS, DIMS))
    if within == "each group":
        rows += groups[:, None] * 100
    joins.load("t", rows, g=("int4", groups))
    source = call(
        "eps_selfjoin", "t", "v", 13, **({"group_by": "g"} if within != "all rows" else {})
    )
    assert "projected" not in figures(db, f"SELECT * FROM {source}")["Filter Arithmetic"]
