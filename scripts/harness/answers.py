"""Reads a folder of data sets with known answers. docs/development.md gives its layout."""

import csv
from pathlib import Path

import numpy as np

from harness.tables import Array

Answer = dict[str, str]


def read_answers(folder: Path) -> list[Answer]:
    """Each with its metric under the name that SQL has for it."""
    with (folder / "answers.tsv").open() as file:
        return [
            {**row, "metric": row["metric"].removesuffix("_m")}
            for row in csv.DictReader(file, delimiter="\t")
        ]


def read_data_set(folder: Path, name: str) -> tuple[Array, Array]:
    """The ids and the coordinates."""
    rows = np.loadtxt(folder / f"{name}.csv.gz", delimiter=",", skiprows=1, ndmin=2)
    return rows[:, 0].astype("i8"), np.ascontiguousarray(rows[:, 1:])
