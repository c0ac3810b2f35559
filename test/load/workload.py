"""The joins of the load test, each with its answer from NumPy."""

from typing import NamedTuple

import numpy as np

from harness import clusters, reference, tables
from joins import above_diagonal, nearest, others, within

ROWS = 2500
EPS = 0.03
WIDE_EPS = 0.25
K = 5
MIN_POINTS = 8
KEYS = 500


class Join(NamedTuple):
    node: str
    sql: str  # returns one row
    answer: tuple
    fused: bool = False


def totals(left, right):
    return (len(left), int(((left * 1000003 + right) % 1000000007).sum()))


def summed(left, right, source):
    return f"SELECT count(*), sum(({left} * 1000003 + {right}) % 1000000007) FROM {source}"


def function(call, left, right, columns=("left_id", "right_id")):
    return Join("GpuJoinScan", summed(*columns, call), totals(left, right))


def node(name, source, left, right):
    return Join(name, summed("a.id", "b.id", f"points a {source}"), totals(left, right))


def fused(name, source, count):
    return Join(name, f"SELECT count(*) FROM {source}", (count,), fused=True)


def ids(pairs):
    return pairs["left"], pairs["right"]


def create(db, rng):
    """Loads the table, and returns the joins by name."""
    points, keys, rows = rng.random((ROWS, 2)), rng.integers(0, KEYS, ROWS), np.arange(ROWS)
    tables.load(db, "points", {"id": ("int8", rows), "v": ("point", points), "k": ("int4", keys)})
    db.execute("ANALYZE points")

    distances = reference.matrix("l2", points, points)
    near = within(distances, EPS, above_diagonal(distances))
    wide = within(distances, WIDE_EPS, above_diagonal(distances))
    both = within(distances, EPS)
    equal = np.nonzero(keys[:, None] == keys)
    heads = clusters.dbscan(near, ROWS, MIN_POINTS).heads
    threshold = f"JOIN points b ON a.v <-> b.v <= {EPS}"
    lateral = f", LATERAL (SELECT id FROM points ORDER BY v <-> a.v LIMIT {K}) b"
    return {
        "self-join": function(f"eps_selfjoin('points', 'v', {EPS})", *ids(near)),
        "wide self-join": function(f"eps_selfjoin('points', 'v', {WIDE_EPS})", *ids(wide)),
        "join": function(f"eps_join('points', 'v', 'points', 'v', {EPS})", *ids(both)),
        "nearest": function(
            f"knn_selfjoin('points', 'v', {K})", *ids(nearest(distances, K, others(ROWS)))
        ),
        "counts": function(
            f"eps_count('points', 'v', {EPS})",
            rows,
            np.bincount(both["left"]) - 1,
            ("id", "neighbors"),
        ),
        "clusters": function(
            f"eps_cluster('points', 'v', {EPS}, min_points => {MIN_POINTS})",
            rows,
            heads + 1,
            ("id", "coalesce(cluster_id + 1, 0)"),
        ),
        "threshold node": node("GpuDistanceJoin", threshold, *ids(both)),
        "nearest node": node("GpuKnnJoin", lateral, *ids(nearest(distances, K))),
        "hash node": node("GpuHashJoin", "JOIN points b USING (k)", *equal),
        "fused function": fused(
            "GpuJoinScan", f"eps_selfjoin('points', 'v', {WIDE_EPS})", len(wide)
        ),
        "fused threshold": fused("GpuDistanceJoin", f"points a {threshold}", len(both)),
        "fused hash": fused("GpuHashJoin", "points a JOIN points b USING (k)", len(equal[0])),
        # The function's job stays open while the node's takes its rows.
        "two jobs": Join(
            "GpuHashJoin",
            summed(
                "left_id",
                "b.k",
                f"eps_selfjoin('points', 'v', {EPS}) JOIN points b ON b.id = right_id",
            ),
            totals(near["left"], keys[near["right"]]),
        ),
    }


def cursor_query(joins):
    """A join that returns many batches, and how many rows."""
    query = f"SELECT * FROM eps_selfjoin('points', 'v', {WIDE_EPS})"
    return query, joins["wide self-join"].answer[0]
