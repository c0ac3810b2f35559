"""Writes calls of the join functions, fetches their rows in bulk, and compares them."""

import re

import numpy as np

from harness import ROOT, reference
from harness.libpq import Connection, literal
from harness.reference import PAIR, pairs
from harness.tables import Array

METHODS = ("grid", "directory", "scan")


def techniques() -> list[str]:
    """The names that gpujoin.debug_disable takes."""
    return re.findall(
        r'\[GJ_TECHNIQUE_\w+\] = "(\w+)"', (ROOT / "src/common/protocol.c").read_text()
    )


def call(function: str, *arguments: object, **named: object) -> str:
    parts = [*map(literal, arguments), *(f"{k} => {literal(v)}" for k, v in named.items())]
    return f"{function}({', '.join(parts)})"


def packed(
    right: str = "right_id", distance: str = "distance", rank: str = "0", left: str = "left_id"
) -> str:
    """The aggregate whose value decode_pairs() reads."""
    row = f"int8send({left}) || int8send({right}) || float8send({distance}) || int8send({rank})"
    return f"string_agg({row}, '')"


def decode_pairs(value: bytes) -> Array:
    rows = np.frombuffer(value, PAIR.newbyteorder(">")).astype(PAIR)
    return pairs(rows["left"], rows["right"], rows["distance"], rows["rank"])


def fetch_pairs(db: Connection, source: str) -> Array:
    rank = "rank" if "knn_" in source else "0"
    return decode_pairs(db.binary_value(f"SELECT {packed(rank=rank)} FROM {source}"))


def pair_difference(found: Array, expected: Array, tolerance: float = 0) -> str:
    """Empty if the pairs are the same, and without a tolerance their distances' bits too."""
    if found.tobytes() == expected.tobytes():
        return ""
    have, want = ({row[:2]: row[2:] for row in rows.tolist()} for rows in (found, expected))

    def differ(a: tuple[float, int], b: tuple[float, int]) -> bool:
        same = abs(a[0] - b[0]) <= tolerance if tolerance else a[0].hex() == b[0].hex()
        return not same or a[1] != b[1]

    ids = found[["left", "right"]]
    faults = {
        "missing": [key + rest for key, rest in want.items() if key not in have],
        "extra": [key + rest for key, rest in have.items() if key not in want],
        "repeated": found[1:][ids[1:] == ids[:-1]].tolist(),
        "with another distance or rank (found, expected)": [
            (*key, rest, want[key])
            for key, rest in have.items()
            if differ(rest, want.get(key, rest))
        ],
    }
    lines = [f"{len(rows)} {what}: {rows[:4]}" for what, rows in faults.items() if rows]
    return "\n".join([f"{len(found)} pairs, {len(expected)} expected", *lines]) if lines else ""


def nearest_difference(found: Array, metric: str, points: Array, rows: Array, k: int) -> str:
    """Holds part of a large kNN self-join against a search as far as each row's last neighbour."""
    last = found[found["rank"] == k]
    if not np.array_equal(last["left"], rows):
        return f"{len(last)} of {len(rows)} rows have a neighbour of rank {k}"
    tolerance = reference.tolerance(metric)
    near = reference.neighbours(metric, points, rows, last["distance"] + tolerance)
    expected = reference.nearest(near, k)
    if tolerance and len(expected) == len(found):
        # Rounding orders the near ties, so any neighbour at a rank's distance will do.
        true = reference.distances(metric, points[found["left"]], points[found["right"]])
        if not np.allclose(true, found["distance"], rtol=0, atol=tolerance):
            return "a neighbour is not at the distance given"
        found, expected = (
            pairs(side["left"], side["rank"], side["distance"]) for side in (found, expected)
        )
    return pair_difference(found, expected, tolerance)
