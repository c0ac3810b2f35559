"""Distances by brute force, sharing no code with the product.

The vector metrics follow the documented order of operations, so they give the product's bits:
term i goes to partial sum i mod 8, and the eight sums are added as a balanced tree. The sphere's
use another formula and the C library's trigonometry, so they agree only within tolerance().

Coordinates lie along an array's last axis. The axes before it broadcast.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from harness.build import cores
from harness.tables import Array

# The rank is 0 in an epsilon join.
PAIR = np.dtype([("left", "i8"), ("right", "i8"), ("distance", "f8"), ("rank", "i8")])

_PI = np.arctan(np.longdouble(1)) * 4
SPHERE_UNITS = {"haversine": 6371008.8, "angular": float(180 / _PI)}


def tolerance(metric: str) -> float:
    """How far the product's distance may be from ours: 2^-47 radians on the sphere."""
    return 2.0**-47 * SPHERE_UNITS.get(metric, 0)


def _total(term: Callable[[int], Any], dims: int) -> Any:
    s: list[Any] = [0.0] * 8
    for axis in range(dims):
        s[axis % 8] = s[axis % 8] + term(axis)
    return ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))


def _dot(a: Array, b: Array) -> Any:
    return _total(lambda i: a[..., i] * b[..., i], a.shape[-1])


def _l2(a: Array, b: Array) -> Any:
    squared = _total(lambda i: np.square(a[..., i] - b[..., i]), a.shape[-1])
    result = np.sqrt(squared)
    # A sum out of range is redone with the gaps scaled by a power of two.
    redo = (squared < 2.0**-900) | np.isinf(squared)
    if redo.any():
        scale = np.where(squared[redo] < 1, 2.0**600, 2.0**-600)
        left, right = (side[redo] for side in np.broadcast_arrays(a, b))
        gaps = (left - right) * scale[:, None]
        result[redo] = np.sqrt(_dot(gaps, gaps)) / scale
    return result


def _l1(a: Array, b: Array) -> Any:
    return _total(lambda i: np.abs(a[..., i] - b[..., i]), a.shape[-1])


def _linf(a: Array, b: Array) -> Any:
    largest: Any = 0.0
    for axis in range(a.shape[-1]):
        largest = np.maximum(largest, np.abs(a[..., axis] - b[..., axis]))
    return largest


def _in_range(a: Array) -> tuple[Array, Array]:
    """The vectors scaled until their squared lengths are within 2^500 of 1, and those lengths."""
    scale, scaled, squared = np.ones(a.shape[:-1]), a, _dot(a, a)
    for _ in range(2):
        step = np.where(squared < 2.0**-500, 2.0**450, np.where(squared > 2.0**500, 2.0**-450, 1))
        if (step != 1).any():
            scale = scale * step
            scaled = a * scale[..., None]
            squared = _dot(scaled, scaled)
    return scaled, squared


def _cosine(a: Array, b: Array) -> Any:
    (a, aa), (b, bb) = _in_range(a), _in_range(b)
    return np.clip(1 - _dot(a, b) / np.sqrt(aa * bb), 0, 2)


def _inner_product(a: Array, b: Array) -> Any:
    dot = _dot(a, b)
    if not np.isfinite(dot).all():
        redone = _dot(a * 2.0**-520, b * 2.0**-520) * 2.0**520 * 2.0**520
        dot = np.where(np.isfinite(dot), dot, redone)
    return 0 - dot


def unit_vectors(places: Array) -> Array:
    degrees = places.astype(np.longdouble)
    lon, lat = np.fmod(degrees[..., 0], 360) * _PI / 180, degrees[..., 1] * _PI / 180
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def _angle(a: Array, b: Array) -> Any:
    u, v = unit_vectors(a), unit_vectors(b)
    return 2 * np.arctan2(np.linalg.norm(u - v, axis=-1), np.linalg.norm(u + v, axis=-1))


_METRICS = {
    "l2": _l2,
    "l1": _l1,
    "linf": _linf,
    "cosine": _cosine,
    "inner_product": _inner_product,
    "hamming": _l1,
    **dict.fromkeys(SPHERE_UNITS, _angle),
}


def distances(metric: str, a: Array, b: Array) -> Array:
    with np.errstate(all="ignore"):
        values = _METRICS[metric](np.asfortranarray(a, "f8"), np.asfortranarray(b, "f8"))
    return np.asarray(values * SPHERE_UNITS.get(metric, 1), "f8")


def matrix(metric: str, left: Array, right: Array) -> Array:
    """Every distance, worked out in blocks that stay in the cache."""
    right = np.asfortranarray(right, "f8")
    step = max(1, (1 << 15) // max(1, len(right)))
    result = np.empty((len(left), len(right)))
    for start in range(0, len(left), step):
        block = left[None, start : start + step]
        result[start : start + step] = distances(metric, block, right[:, None]).T
    return result


def pairs(left: Array, right: Array, distance: Array, rank: Array | int = 0) -> Array:
    """In the order of their ids, so that two results can be compared."""
    result = np.empty(len(left), PAIR)
    for name, values in zip(PAIR.names or (), (left, right, distance, rank), strict=True):
        result[name] = values
    return result[np.lexsort((right, left))]


def nearest(candidates: Array, k: int) -> Array:
    """Ranks each left id's pairs, ties going to the smaller right id, and keeps the first k."""
    ordered = candidates[np.lexsort([candidates[key] for key in ("right", "distance", "left")])]
    ordered["rank"] = (
        1 + np.arange(len(ordered)) - np.searchsorted(ordered["left"], ordered["left"])
    )
    kept = ordered[ordered["rank"] <= k]
    return kept[np.lexsort((kept["right"], kept["left"]))]


def _euclidean(metric: str, points: Array) -> Array:
    if metric in SPHERE_UNITS:
        return unit_vectors(points).astype("f8")
    if metric == "cosine":
        return np.asarray(points / np.sqrt(np.einsum("ij,ij->i", points, points))[:, None])
    return points


def neighbours(metric: str, points: Array, rows: Array, eps: Array | float) -> Array:
    """The pairs of each of rows and any other row, by row number, for data too large for matrix().

    A matrix product with a wide margin picks the pairs to work out. It serves l2, cosine and the
    sphere, on values of ordinary size. Each of rows may have its own eps.
    """
    eps = np.broadcast_to(eps, rows.shape)
    squared_radius = 2 * eps if metric == "cosine" else (eps / SPHERE_UNITS.get(metric, 1)) ** 2
    probes = _euclidean(metric, points[rows])
    keep = 1 - 4 * (probes.shape[1] + 8) * float(np.finfo(probes.dtype).eps)
    least = (np.einsum("ij,ij->i", probes, probes) * keep - squared_radius * 1.001) / 2
    step = max(64, (1 << 20) // len(rows))

    def block(start: int) -> tuple[Array, Array]:
        others = _euclidean(metric, points[start : start + step])
        products = probes @ others.T
        products -= np.einsum("ij,ij->i", others, others) * (keep / 2)
        probe, other = np.nonzero(products >= least[:, None])
        return probe, other + start

    with ThreadPoolExecutor(cores()) as pool:
        found = list(pool.map(block, range(0, len(points), step)))
    probe, right = (np.concatenate(side) for side in zip(*found, strict=True))
    left = rows[probe]
    distance = distances(metric, points[left], points[right])
    within = (distance <= eps[probe]) & (left != right)
    return pairs(left[within], right[within], distance[within])
