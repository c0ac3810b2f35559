"""DBSCAN by its definition, and ways to hold eps_cluster against it and against other programs.

Rows are numbered in the order of their ids, and a cluster is named by its first core row.
"""

from typing import NamedTuple

import numpy as np

from harness.libpq import Connection
from harness.tables import Array

NOISE = -1


class Clustering(NamedTuple):
    heads: Array  # by row: its cluster, or NOISE
    core: Array


def _components(rows: int, left: Array, right: Array) -> Array:
    """The first row that each can reach, by passing the least label along until none changes."""
    labels = np.arange(rows)
    while (labels[left] != labels[right]).any():
        np.minimum.at(labels, labels[left], labels[right])
        while ((jumped := labels[labels]) != labels).any():
            labels = jumped
    return labels


def dbscan(pairs: Array, rows: int, min_points: int) -> Clustering:
    """pairs has each pair of different rows within eps once."""
    left = np.concatenate([pairs["left"], pairs["right"]])
    right = np.concatenate([pairs["right"], pairs["left"]])
    distance = np.tile(pairs["distance"], 2)
    core = np.bincount(left, minlength=rows) >= min_points - 1

    inner = core[left] & core[right]
    heads = np.where(core, _components(rows, left[inner], right[inner]), NOISE)

    outer = np.flatnonzero(~core[left] & core[right])
    outer = outer[np.lexsort((right[outer], distance[outer], left[outer]))]
    borders, nearest = np.unique(left[outer], return_index=True)
    heads[borders] = heads[right[outer[nearest]]]
    return Clustering(heads, core)


def fetch(db: Connection, source: str) -> Clustering:
    """Of a query with the columns of eps_cluster, which must have each row number once."""
    packed = db.binary_value(
        f"""SELECT string_agg(int8send(id) || int8send(coalesce(cluster_id, {NOISE}))
                              || int8send(is_core::int), '') FROM {source}"""
    )
    rows = np.frombuffer(packed, ">i8").astype("i8").reshape(-1, 3)
    ids, heads, core = rows[np.argsort(rows[:, 0])].T
    if not np.array_equal(ids, np.arange(len(ids))):
        raise ValueError(f"{source} returned {len(ids)} rows with {len(set(ids))} ids")
    return Clustering(heads, core == 1)


def difference(found: Clustering, expected: Clustering) -> str:
    """Empty if they are the same."""
    if len(found.heads) != len(expected.heads):
        return f"{len(found.heads)} rows, {len(expected.heads)} expected"
    wrong = np.flatnonzero((found.heads != expected.heads) | (found.core != expected.core))
    some = np.column_stack([wrong, *(column[wrong] for column in (*found, *expected))])[:4]
    return f"{len(wrong)} wrong (row, found, expected): {some.tolist()}" if len(wrong) else ""


def peer_difference(found: Clustering, labels: Array, core: Array) -> str:
    """Another program numbers its clusters as it likes, and gives a border row to any near one."""
    rows = np.flatnonzero(core)
    _, first, cluster = np.unique(labels[rows], return_index=True, return_inverse=True)
    heads = np.where(labels == NOISE, NOISE, np.maximum(found.heads, 0))
    heads[rows] = rows[first][cluster]
    return difference(found, Clustering(heads, core))


def postgis_labels(table: str, point: str, eps: float, min_points: int) -> str:
    """A source for fetch(). ST_ClusterDBSCAN does not say which rows are core."""
    return f"""(SELECT id, false AS is_core,
                       ST_ClusterDBSCAN({point}, {eps!r}, {min_points}) OVER () AS cluster_id
                FROM {table}) labels"""
