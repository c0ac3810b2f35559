"""Large joins: reading and returning in parallel, many batches, and stopping early."""

import numpy as np
import pytest

from harness import explain, reference
from harness.results import call


def sweep(points, eps):
    """The l2 self-join of many points: each against those that follow it along the first axis."""
    order = np.argsort(points[:, 0])
    ordered = np.asfortranarray(points[order])
    found = []
    for shift in range(1, len(points)):
        if (ordered[shift:, 0] - ordered[:-shift, 0]).min() > 2 * eps:
            break
        distances = reference.distances("l2", ordered[shift:], ordered[:-shift])
        (near,) = np.nonzero(distances <= eps)
        a, b = order[near], order[near + shift]
        found.append((np.minimum(a, b), np.maximum(a, b), distances[near]))
    return reference.pairs(*map(np.concatenate, zip(*found, strict=True)))


def self_join(metric, points, eps):
    pairs = reference.neighbours(metric, points, np.arange(len(points)), eps)
    return pairs[pairs["left"] < pairs["right"]]


def gathers(plan):
    return [node for node in explain.nodes(plan) if node["Node Type"] == "Gather"]


@pytest.mark.parametrize("leader", ["on", "off"])
def test_workers_read_and_return(joins, rng, leader):
    rows = 200_000
    points = rng.random((rows, 2)) * [20_000, 10]
    joins.load("t", points, "point")
    expected = sweep(points, 1.0)
    joins.favour_workers("t")
    joins.db.set("parallel_leader_participation", leader)
    joins.db.set("gpujoin.batch_rows", 5000)
    source = call("eps_selfjoin", "t", "v", 1.0)

    plan = joins.plan(f"SELECT * FROM {source}")
    node = explain.join_node(plan)
    assert node["Readers"] > 1, str(node)
    assert node["Build Rows"] == rows, str(node)
    assert node["Parallel Aware"], str(plan)
    assert gathers(plan)[0]["Workers Launched"] > 0, str(plan)
    assert plan["Actual Rows"] == len(expected), str(plan)
    joins.expect_self_join(expected, rows, 1.0)


def test_no_worker_is_available(joins, rng):
    points = rng.random((20_000, 2)) * [2000, 10]
    joins.load("t", points, "point")
    joins.favour_workers("t")
    joins.db.set("max_parallel_workers", 0)
    plan = joins.plan("SELECT * FROM eps_selfjoin('t', 'v', 1)")
    assert explain.join_node(plan)["Readers"] == 1, str(plan)
    joins.expect_self_join(sweep(points, 1.0), len(points), 1.0)


@pytest.mark.parametrize("sql_type", ["float4[]", "vector", "halfvec"])
def test_toasted_rows_are_read_in_parallel(joins, rng, sql_type):
    """The heap is small, so the number of readers has to come from the toasted bytes."""
    rows, dims = 24_000, 1100
    # Twins on distinct pairs of axes: each is 0.5 from its own, and over 1 from any other row.
    points = np.zeros((rows, dims), "f4")
    family = np.arange(rows) // 2
    points[np.arange(rows), family % 500] = 1
    points[np.arange(rows), 500 + family // 500] = 1
    points[1::2, -1] = 0.5
    points[:, 600:-1] = rng.random(dims - 601)  # or the values would compress into the heap
    joins.load("t", points, sql_type)
    firsts = np.arange(0, rows, 2)
    source = call("eps_selfjoin", "t", "v", 0.5)
    joins.expect_pairs(source, reference.pairs(firsts, firsts + 1, 0.5))
    assert joins.figures(source)["Readers"] > 1


@pytest.mark.parametrize(
    ("metric", "dims", "eps"), [("l2", 3, 0.17), ("l2", 16, 2.6), ("cosine", 96, 0.68)]
)
def test_many_tiles_and_batches(joins, rng, metric, dims, eps):
    points = rng.normal(size=(12_000, dims)).astype("f4")
    joins.load("t", points, "float4[]")
    expected = self_join(metric, points, eps)
    assert len(expected) > 20_000
    joins.db.set("gpujoin.batch_rows", 4096)
    for _ in joins.methods():
        joins.expect_self_join(expected, len(points), eps, metric=metric)


def test_a_hot_spot_overflows_its_batches(joins, rng):
    """A sample of the rows hardly sees the clump that holds nearly all the pairs."""
    points = rng.random((30_000, 2)) * [30_000, 10]
    points[rng.choice(len(points), 800, replace=False)] = 5 + rng.random((800, 2)) / 10
    joins.load("t", points, "point")
    expected = sweep(points, 0.5)
    for _ in joins.methods():
        joins.expect_self_join(expected, len(points), 0.5)


def test_counts_add_up_past_32_bits(joins):
    rows = 66_000
    joins.load("t", np.ones((rows, 2)), "point")
    found = joins.db.execute("SELECT min(neighbors), sum(neighbors) FROM eps_count('t', 'v', 1)")
    assert found == [(rows - 1, rows * (rows - 1))]


def test_results_use_no_temporary_file(joins, rng):
    rows = 2000
    joins.load("t", rng.random((rows, 2)), "point")
    joins.db.execute("SET work_mem = '64kB'; SET temp_file_limit = 0")
    plan = joins.plan("SELECT * FROM eps_selfjoin('t', 'v', 2)")
    assert plan["Actual Rows"] == rows * (rows - 1) // 2
    assert plan["Temp Written Blocks"] == 0


@pytest.mark.parametrize("dims", [2, 32])
def test_limit_stops_the_work(joins, rng, dims):
    rows = 100_000
    joins.load("t", rng.random((rows, dims)), "float4[]")
    for _ in joins.methods():
        plan = joins.plan("SELECT * FROM eps_selfjoin('t', 'v', 10) LIMIT 10")
        node = explain.join_node(plan)
        assert plan["Actual Rows"] == 10
        assert node["Pairs"] < rows * rows / 2 / 100, str(node)


def test_an_idle_cursor_blocks_no_other_join(joins, rng):
    points = rng.random((3000, 2))
    joins.load("t", points, "point")
    db = joins.db
    db.execute("BEGIN; DECLARE idle CURSOR FOR SELECT * FROM eps_selfjoin('t', 'v', 2)")
    db.execute("FETCH 1 FROM idle")
    joins.expect_self_join(sweep(points, 0.02), len(points), 0.02)
    db.execute(f"MOVE {len(points) * (len(points) - 1) // 2 - 2} IN idle")
    assert len(db.execute("FETCH ALL FROM idle")) == 1


def test_two_joins_stream_side_by_side(joins, rng):
    points = rng.random((1000, 2))
    joins.load("t", points, "point")
    joins.db.set("gpujoin.batch_rows", 100)
    small, large = (call("eps_selfjoin", "t", "v", eps) for eps in (0.01, 0.02))
    joins.db.execute(
        "SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off"
    )
    source = f"(SELECT b.* FROM {small} a JOIN {large} b USING (left_id, right_id)) both_joins"
    joins.expect_pairs(source, sweep(points, 0.01))
