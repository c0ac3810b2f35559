"""The benchmarks' data sets. A row's id is its row number."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from harness.build import cores
from harness.tables import Array

_CHUNK_VALUES = 1 << 20


@dataclass(frozen=True)
class DataSet:
    name: str
    rows: int = 0
    make: Callable[[int], Array] | None = None  # of that many rows; without it, read from DATA
    vector: bool = False  # one float32 column, not a float8 column for each axis
    postgis: str = ""  # the type of a further column g, for the peer


def _in_chunks(rows: int, dims: int, work: Callable[[Generator, slice], None]) -> None:
    """Runs on every core. Each chunk has its own seed, so the cores do not change the data."""
    step = max(1, _CHUNK_VALUES // dims)

    def chunk(start: int) -> None:
        work(np.random.default_rng([rows, dims, start]), slice(start, min(start + step, rows)))

    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(chunk, range(0, rows, step)))


def _drawn(draw: Callable[[Generator, tuple[int, ...]], Array], dims: int, rows: int) -> Array:
    points = np.empty((rows, dims))

    def fill(rng: Generator, part: slice) -> None:
        points[part] = draw(rng, points[part].shape)

    _in_chunks(rows, dims, fill)
    return points


def uniform(side: float) -> Callable[[int], Array]:
    return partial(_drawn, lambda rng, shape: rng.uniform(0, side, shape), 2)


def exponential(dims: int, stretch: Array | float = 1) -> Callable[[int], Array]:
    return partial(_drawn, lambda rng, shape: rng.exponential(1 / 40, shape) * stretch, dims)


def _unit(vectors: Array) -> Array:
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors


def embeddings(dims: int, rows: int) -> Array:
    """Unit vectors in 1,000 clusters, about 0.5 apart within one by cosine distance.

    Every twentieth is a near-duplicate of another, from anywhere in the table, up to 0.07 away.
    """
    centres = _unit(np.random.default_rng(dims).standard_normal((1000, dims), "f4"))
    points = np.empty((rows, dims), "f4")
    copies = points[19::20]

    def noise(rng: Generator, part: slice) -> Array:
        return _unit(rng.standard_normal((part.stop - part.start, dims), "f4"))

    def scatter(rng: Generator, part: slice) -> None:
        away = noise(rng, part)
        points[part] = _unit(away + centres[rng.integers(0, len(centres), len(away))])

    def duplicate(rng: Generator, part: slice) -> None:
        away = noise(rng, part)
        originals = rng.integers(0, rows // 20, len(away)) * 20 + rng.integers(0, 19, len(away))
        copies[part] = _unit(points[originals] + away * rng.uniform(0, 0.4, (len(away), 1)))

    _in_chunks(rows, dims, scatter)
    _in_chunks(len(copies), dims, duplicate)
    return points


def text_vectors(rows: int) -> Array:
    """Unit vectors whose variance falls from one hidden axis to the next, as in real text.

    They have 1,000 topics in 50 fields, and share one direction. A twentieth are near-duplicates.
    """
    dims = 768
    shared = np.random.default_rng(dims)
    variance = np.exp(-np.arange(dims) / 300) / (np.arange(dims) + 6) ** 0.8
    fields = shared.standard_normal((50, dims), "f4")
    topics = shared.standard_normal((1000, dims), "f4")
    turn = np.linalg.qr(shared.standard_normal((dims, dims))).Q.astype("f4")
    points = np.empty((rows, dims), "f4")

    def write(rng: Generator, part: slice) -> None:
        count = part.stop - part.start
        topic = rng.integers(0, len(topics), count)
        on_topic = rng.uniform(0, 0.6, (count, 1)).astype("f4")
        hidden = fields[topic % len(fields)] / 2 + on_topic**0.5 * topics[topic]
        hidden += (0.75 - on_topic) ** 0.5 * rng.standard_normal((count, dims), "f4")
        copies = hidden[19::20]
        copies[:] = hidden[::20][: len(copies)] + 0.3 * rng.standard_normal(copies.shape, "f4")
        hidden *= (variance / variance.sum()) ** 0.5
        hidden[:, -1] += 0.37
        points[part] = _unit(hidden) @ turn

    _in_chunks(rows, dims, write)
    return points


def embedded(name: str, rows: int, dims: int) -> DataSet:
    return DataSet(name, rows, partial(embeddings, dims), vector=True)


UNIF2D = DataSet("unif2d", 2_000_000, uniform(100), postgis="geometry")
UNIF2D_TENFOLD = DataSet("unif2d_tenfold", 20_000_000, uniform(100 * 10**0.5), postgis="geometry")
EXPO2D = DataSet("expo2d", 2_000_000, exponential(2))
EXPO6D = DataSet("expo6d", 2_000_000, exponential(6))
SYN16D = DataSet("syn16d", 2_000_000, exponential(16))
EMBED = embedded("embed", 1_000_000, 768)
TEXT = DataSet("text1m", 1_000_000, text_vectors, vector=True)
TEXT_FOURFOLD = DataSet("text4m", 4_000_000, text_vectors, vector=True)
CITIES = DataSet("cities", postgis="geography")
FASHION = DataSet("fashion", vector=True)

THOUSAND = DataSet("thousand", 1000, uniform(100))
TRIPLES = DataSet("triples", 3_000_000, uniform(100))
# The axes that spread most come last.
UNEVEN16D = DataSet("uneven16d", 500_000, exponential(16, np.geomspace(0.25, 4, 16)))
EMBED16 = embedded("embed16", 1_000_000, 16)
EMBED128 = embedded("embed128", 400_000, 128)
EMBED768 = embedded("embed768", 150_000, 768)
EMBED128_SMALL = embedded("embed128_small", 40_000, 128)

BY_NAME = {value.name: value for value in list(globals().values()) if isinstance(value, DataSet)}
