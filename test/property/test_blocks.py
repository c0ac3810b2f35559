"""Joins that are larger than the device, or shared by several, and input past the host's limit.

On the CPU, gpujoin.debug_devices makes it stand in for GPUs, so the same schedule runs anywhere.
"""

import re

import numpy as np
import pytest

from harness import explain, reference
from harness.libpq import SqlError
from harness.results import call
from joins import above_diagonal, nearest, others, thresholds, within

N = 2500
LAYOUTS = {"partitioned": (1, "1MB"), "shared": (2, "0"), "both": (3, "1MB")}


@pytest.fixture(params=LAYOUTS)
def cut_up(request, joins):
    """Applies a layout, and returns a check that a node followed it."""
    devices, limit = LAYOUTS[request.param]
    # Real GPUs need no stand-in, and there may be several.
    real = (devices, joins.device) == (1, "gpu")

    def check(node):
        assert real or node["Devices"] == devices, str(node)
        assert limit == "0" or (node["Partitions"] > 1 and node["Device Memory"] <= 1024), str(node)

    joins.db.set("gpujoin.debug_devices", 0 if real else devices)
    joins.db.set("gpujoin.device_memory_limit", limit)
    joins.db.set("gpujoin.method", "grid")
    return check


def test_functions(joins, rng, cut_up):
    points, groups = rng.normal(size=(N, 3)), rng.integers(0, 2, N)
    points[::7] = points[3]
    joins.load("t", points, g=("int8", groups))
    joins.db.execute("CREATE VIEW l AS SELECT * FROM t WHERE id % 3 = 0")
    distances = reference.matrix("l2", points, points)
    meet, left = groups[:, None] == groups, (np.arange(N) % 3 == 0)[:, None]
    eps = thresholds(distances, 60)[0]
    pairs = within(distances, eps, above_diagonal(distances) & meet)

    source = call("eps_count", "t", "v", eps, group_by="g")
    joins.expect_counts(source, pairs, N)
    cut_up(joins.figures(source))
    for source, expected in (
        (call("eps_selfjoin", "t", "v", eps, group_by="g"), pairs),
        (
            call("eps_selfjoin", "t", "v", eps, both_directions=True, include_self=True),
            within(distances, eps),
        ),
        (call("eps_join", "l", "v", "t", "v", eps), within(distances, eps, left)),
    ):
        joins.expect_pairs(source, expected)
        assert joins.db.value(f"SELECT count(*) FROM {source}") == len(expected)
        cut_up(joins.figures(source))


@pytest.mark.parametrize("k", [1, 9, 400])
def test_nearest(joins, rng, cut_up, k):
    """Ties lie across partitions, and the largest k is more than a partition has."""
    points = rng.integers(0, 12, (600, 2)).astype("f8")
    joins.load("t", points)
    source = call("knn_selfjoin", "t", "v", k)
    joins.expect_pairs(source, nearest(reference.matrix("l2", points, points), k, others(600)))
    cut_up(joins.figures(source))


@pytest.mark.parametrize("min_points", [1, 4])
def test_clusters_span_partitions(joins, rng, cut_up, min_points):
    joins.load("t", rng.uniform(0, 50, (2 * N, 2)))
    source = call("eps_cluster", "t", "v", 0.8, min_points=min_points)
    found = joins.db.execute(f"SELECT * FROM {source} ORDER BY id")
    cut_up(joins.figures(source))
    joins.db.execute("RESET gpujoin.debug_devices; RESET gpujoin.device_memory_limit")
    assert joins.figures(source)["Partitions"] == 1
    assert found == joins.db.execute(f"SELECT * FROM {source} ORDER BY id")
    assert 1 < len({cluster for _, cluster, _ in found}) < N


@pytest.mark.parametrize(
    ("name", "query"),
    [
        ("GpuDistanceJoin", "SELECT a.id, b.id FROM l a LEFT JOIN t b ON a.v <-> b.v < 0.1"),
        (
            "GpuKnnJoin",
            """SELECT a.id, b.id FROM l a, LATERAL
               (SELECT id FROM t WHERE id <> a.id ORDER BY v <-> a.v LIMIT 3) b""",
        ),
    ],
)
def test_plan_nodes(joins, rng, cut_up, name, query):
    """Parallel workers take turns at the device, and none waits for another's rows to be read."""
    joins.load("t", rng.normal(size=(N, 2)), "point")
    joins.db.execute("CREATE TABLE l AS SELECT * FROM t WHERE id < 600")
    expected = sorted(joins.db.execute(query), key=str)
    joins.favour_workers("l", "t")
    joins.db.execute("LOAD 'gpujoin'; SET gpujoin.force = on")
    assert sorted(joins.db.execute(query), key=str) == expected
    node = explain.join_node(explain.analyze(joins.db, query), name)
    assert node["Device"] == joins.device
    assert node["Partitions"] > 1 or joins.db.value("SHOW gpujoin.device_memory_limit") == "0"


def test_input_past_the_host_limit_says_what_it_needs(joins):
    joins.db.execute(
        """CREATE TABLE t AS SELECT id, array_fill(id::float8, ARRAY[999]) AS v
           FROM generate_series(1, 5000) id;
           ANALYZE t; SET gpujoin.host_memory_limit = '12MB'; SET max_parallel_workers = 0"""
    )
    query = f"SELECT count(*) FROM {call('eps_count', 't', 'v', 0)}"
    with pytest.raises(SqlError, match="host_memory_limit") as raised:
        joins.db.execute(query)
    assert raised.value.sqlstate == "53200"
    figures = re.search(
        r"may use 12288 kB.* about 5000 rows, which take (\d+) kB", str(raised.value)
    )
    assert figures, str(raised.value)
    assert int(figures[1]) == pytest.approx(5000 * 8000 / 1024, abs=1)

    joins.db.set("gpujoin.host_memory_limit", 3 * int(figures[1]))
    assert joins.db.value(query) == 5000
