"""Writes calls of the join functions, fetches their rows in bulk, and compares them."""

import re

import numpy as np

from harness import ROOT
from harness.libpq import Connection, literal
from harness.reference import PAIR, pairs
from harness.tables import Array

METHODS = ("grid", "directory", "scan")

# The aggregate whose value decode_pairs() reads.
PACKED_PAIRS = "string_agg(int8send(left_id) || int8send(right_id) || float8send(distance), '')"


def techniques() -> list[str]:
    """The names that gpujoin.debug_disable takes."""
    return re.findall(
        r'\[GJ_TECHNIQUE_\w+\] = "(\w+)"', (ROOT / "src/common/protocol.c").read_text()
    )


def call(function: str, *arguments: object, **named: object) -> str:
    parts = [*map(literal, arguments), *(f"{k} => {literal(v)}" for k, v in named.items())]
    return f"{function}({', '.join(parts)})"


def decode_pairs(packed: bytes) -> Array:
    rows = np.frombuffer(packed, PAIR.newbyteorder(">")).astype(PAIR)
    return pairs(rows["left"], rows["right"], rows["distance"])


def fetch_pairs(db: Connection, source: str) -> Array:
    return decode_pairs(db.binary_value(f"SELECT {PACKED_PAIRS} FROM {source}"))


def pair_difference(found: Array, expected: Array, tolerance: float = 0) -> str:
    """Empty if the pairs are the same, and without a tolerance their distances' bits too."""
    if found.tobytes() == expected.tobytes():
        return ""
    have, want = ({(a, b): d for a, b, d in rows.tolist()} for rows in (found, expected))

    def differ(a: float, b: float) -> bool:
        return not abs(a - b) <= tolerance if tolerance else a.hex() != b.hex()

    ids = found[["left", "right"]]
    faults = {
        "missing": [(*key, d) for key, d in want.items() if key not in have],
        "extra": [(*key, d) for key, d in have.items() if key not in want],
        "repeated": found[1:][ids[1:] == ids[:-1]].tolist(),
        "with another distance (found, expected)": [
            (*key, d, want[key]) for key, d in have.items() if differ(d, want.get(key, d))
        ],
    }
    lines = [f"{len(rows)} {what}: {rows[:4]}" for what, rows in faults.items() if rows]
    return "\n".join([f"{len(found)} pairs, {len(expected)} expected", *lines]) if lines else ""
