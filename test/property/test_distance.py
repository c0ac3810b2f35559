"""gpujoin_distance has the reference's bits, and both are close to the true distance."""

import math
from fractions import Fraction

import numpy as np
import pytest

from harness import reference

METRICS = ("l2", "l1", "linf", "cosine", "inner_product")
ROUNDOFF = Fraction(1, 2**53)


def root(value):
    """A square root that is good to 200 bits."""
    scale = 2**200 * value.denominator
    return Fraction(math.isqrt(int(value * scale * scale)), scale)


def true_distance(metric, a, b):
    """The distance in rational arithmetic, and the size that its rounding errors scale with."""
    a, b = [Fraction(x) for x in a], [Fraction(x) for x in b]
    gaps = [abs(x - y) for x, y in zip(a, b, strict=True)]
    products = [x * y for x, y in zip(a, b, strict=True)]
    if metric == "inner_product":
        return -sum(products), sum(map(abs, products))
    if metric == "cosine":
        return 1 - sum(products) / root(sum(x * x for x in a) * sum(y * y for y in b)), 2
    value = {"l2": root(sum(g * g for g in gaps)), "l1": sum(gaps), "linf": max(gaps)}[metric]
    return value, value


@pytest.mark.parametrize("dims", [1, 3, 8, 21])
@pytest.mark.parametrize("metric", METRICS)
def test_close_to_exact_arithmetic(joins, rng, metric, dims):
    # A product of two values has half their range.
    reach = 140 if metric == "inner_product" else 300
    sizes = 10.0 ** np.repeat([-reach, -reach // 2, 0, reach // 2, reach], 3)
    points = rng.normal(size=(len(sizes), dims)) * sizes[:, None]
    joins.load("t", points)
    found = joins.own_distances(len(points), metric)
    for i, j in zip(*np.triu_indices(len(points)), strict=True):
        exact, size = true_distance(metric, points[i], points[j])
        error = abs(Fraction(found[i, j]) - exact)
        assert error <= (dims // 8 + 8) * ROUNDOFF * size, (points[i], points[j], found[i, j])


@pytest.mark.parametrize("dims", [1, 2, 7, 8, 9, 100])
@pytest.mark.parametrize("metric", METRICS)
def test_documented_order_of_operations(joins, rng, metric, dims):
    sizes = 10.0 ** rng.choice([-320, -200, -150, -3, 0, 0, 0, 3, 150, 200, 307], (60, 1))
    points = rng.uniform(0.1, 10, (60, dims)) * rng.choice([-1, 1], (60, dims)) * sizes
    joins.load("t", points)
    found = joins.own_distances(len(points), metric)
    np.testing.assert_array_equal(found, reference.matrix(metric, points, points))
    assert found.tobytes() == found.T.tobytes()
    assert not np.isnan(found).any()
    assert not np.signbit(found[found == 0]).any()
    assert metric == "inner_product" or not found.diagonal().any()
