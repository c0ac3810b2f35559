"""Data aimed at the filters' error bounds. It may cost some rechecks, but never a pair."""

import numpy as np
import pytest

from harness import reference
from harness.results import call
from joins import above_diagonal, stored, thresholds

N, DIMS = 1000, 48


def normal(rng):
    return rng.normal(size=(N, DIMS))


def with_outlier(points, size):
    points[len(points) // 3] *= size
    return points


ATTACKS = {
    "plain": normal,
    "offset_1e3": lambda rng: normal(rng) + 1e3,
    "offset_1e9": lambda rng: normal(rng) + 1e9,
    "tight_clusters_far_apart": lambda rng: normal(rng) + normal(rng)[rng.integers(0, 3, N)] * 1e5,
    "clusters_beyond_float32": lambda rng: normal(rng) + normal(rng)[rng.integers(0, 3, N)] * 1e11,
    "one_outlier": lambda rng: with_outlier(normal(rng), 1e8),
    "one_huge_outlier": lambda rng: with_outlier(normal(rng), 1e150),
    "past_fp16": lambda rng: normal(rng) * 1e6,
    "past_float32": lambda rng: normal(rng) * 1e60,
    "under_fp16": lambda rng: normal(rng) * 1e-9,
    "under_float32": lambda rng: normal(rng) * 1e-60,
    "norms_differ_by_1e6": lambda rng: normal(rng) * 10.0 ** rng.uniform(-3, 3, (N, 1)),
    "two_norms": lambda rng: normal(rng) * rng.choice([1, 1e6], (N, 1)),
    "one_wide_axis": lambda rng: normal(rng) + np.eye(DIMS)[5] * rng.integers(0, 2, (N, 1)) * 1e7,
    # Each value is just short of halfway between two halves, so every rounding is the worst.
    "worst_roundings": lambda rng: (
        rng.choice([-1, 1], (N, DIMS)) * (1 + (rng.integers(0, 2, (N, DIMS)) + 0.4999) / 1024)
    ),
}


def assert_filtered(figures, distances, eps, metric):
    """Rechecks are the pairs returned, those too close to call, and a small share of the rest."""
    values = distances[above_diagonal(distances)]
    # Float64 itself cannot tell cosine distances apart any closer than this.
    close = np.count_nonzero(values <= eps + (1e-12 if metric == "cosine" else 0))
    allowed = int(2 * close + len(values) // 10)
    excessive = [
        f"{node['Method']}, {node['Filter Arithmetic']}: {node['Rechecks']}"
        for node in figures
        if node["Rechecks"] > allowed
    ]
    assert not excessive, f"of {len(values)} pairs {allowed} may be rechecked"


def attack(joins, points, metric, sql_type):
    points = stored(points, sql_type)
    joins.load("t", points, sql_type)
    distances = reference.matrix(metric, points, points)
    radii = thresholds(distances)
    assert_filtered(joins.check(distances, metric, radii), distances, radii[0], metric)


@pytest.mark.parametrize("name", ATTACKS)
@pytest.mark.parametrize("metric", ["l2", "cosine", "inner_product", "l1"])
def test_attack(joins, rng, metric, name):
    attack(joins, ATTACKS[name](rng), metric, "float8[]")


@pytest.mark.parametrize(
    ("sql_type", "scale"),
    [("vector", 1e36), ("vector", 1e-41), ("halfvec", 1.2e4), ("halfvec", 1e-6)],
)
@pytest.mark.parametrize("metric", ["l2", "cosine", "inner_product"])
def test_ends_of_a_narrow_type(joins, rng, metric, sql_type, scale):
    attack(joins, np.clip(normal(rng), -5, 5) * scale, metric, sql_type)


@pytest.mark.parametrize("dims", [4096, 16000])
@pytest.mark.parametrize("metric", ["l2", "cosine", "inner_product", "l1"])
def test_thousands_of_dimensions(joins, rng, metric, dims):
    """Terms of one sign make the truncated sums of tensor cores drift one way."""
    rows = 70
    points = rng.uniform(0.5, 1, (rows, 1)) * (rng.random((rows, 3)) @ rng.random((3, dims)))
    points += rng.random((rows, dims)) / 16
    attack(joins, points, metric, "float4[]")


def twins_at_one_distance(rng, metric, dims):
    """Rows, and for each a twin whose distance from it is the same but for rounding."""
    rows, away = rng.normal(size=(2, 200, dims))
    if metric in ("cosine", "inner_product"):
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        away -= rows * np.sum(rows * away, axis=1, keepdims=True)
    order = {"l1": 1, "linf": np.inf}.get(metric, 2)
    return np.r_[rows, rows + 0.3 * away / np.linalg.norm(away, order, axis=1, keepdims=True)]


@pytest.mark.parametrize("dims", [2, 8, 16, 128, 300])
@pytest.mark.parametrize("metric", ["l2", "cosine", "inner_product", "l1", "linf"])
def test_one_ulp_either_side(joins, rng, metric, dims):
    points = twins_at_one_distance(rng, metric, dims)
    twins = np.sort(reference.distances(metric, *np.split(points, 2)))
    assert twins[0] < twins[-1] < twins[0] + 1e-12
    eps = twins[len(twins) // 2]
    radii = [float(r) for r in (eps, np.nextafter(eps, -np.inf), np.nextafter(eps, np.inf))]
    joins.check_points(points, metric, radii=radii)


def test_narrow_values_stay_narrow_in_memory(joins, rng):
    """With one reader: each further one that gets a row leaves a buffer partly filled."""
    joins.db.set("max_parallel_workers_per_gather", 0)
    points = rng.normal(size=(3000, 2000))
    memory = {}
    for sql_type in ("float8[]", "float4[]"):
        joins.load("t", points, sql_type)
        joins.db.set("gpujoin.method", "scan")
        memory[sql_type] = joins.figures(call("eps_count", "t", "v", 1))["Host Memory"]
    saved_kb = points.size * 4 / 1024
    assert memory["float8[]"] - memory["float4[]"] > 0.7 * saved_kb, memory
