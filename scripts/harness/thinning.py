"""Thinning by its definition, to hold eps_thin against. Rows are known by their numbers."""

from collections.abc import Callable, Iterable

import numpy as np

from harness.libpq import Connection
from harness.tables import Array


def greedy(order: Iterable[int], rows: int, near: Callable[[int], Array]) -> Array:
    """Each row's kept row. near(row) has the numbers of the rows within eps of a row."""
    keepers = np.full(rows, -1)
    for row in order:
        if keepers[row] < 0:
            others = near(row)
            keepers[others[keepers[others] < 0]] = row
            keepers[row] = row
    return keepers


def fetch(db: Connection, source: str) -> Array:
    """Of a query with the columns of eps_thin: the kept_id of each id, in the order of the ids."""
    packed = db.binary_value(
        f"SELECT coalesce(string_agg(int8send(id) || int8send(kept_id), ''), '') FROM {source}"
    )
    found = np.frombuffer(packed, ">i8").astype("i8").reshape(-1, 2)
    ids, keepers = found[np.argsort(found[:, 0])].T
    if not np.array_equal(ids, np.arange(len(ids))):
        raise ValueError(f"{source} does not return each row number once")
    return np.asarray(keepers)


def difference(found: Array, expected: Array) -> str:
    """Empty if they are the same."""
    if len(found) != len(expected):
        return f"{len(found)} rows, {len(expected)} expected"
    wrong = np.flatnonzero(found != expected)
    first = [(int(row), int(found[row]), int(expected[row])) for row in wrong[:4]]
    return f"{len(wrong)} wrong (id, found, expected): {first}" if first else ""
