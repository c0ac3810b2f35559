"""Every function and method gives the reference's pairs and bits, on awkward data."""

import numpy as np
import pytest

from harness import reference
from harness.results import call, techniques
from joins import above_diagonal, thresholds, within

METRICS = ("l2", "l1", "linf", "cosine", "inner_product")
N = 600

DISTRIBUTIONS = {
    "uniform_1d": lambda rng: rng.uniform(-1, 1, (N // 2, 1)),
    "uniform_2d": lambda rng: rng.uniform(-50, 50, (2 * N, 2)),
    "uniform_3d": lambda rng: rng.uniform(0, 1, (N, 3)),
    "skewed_6d": lambda rng: rng.exponential(1 / 40, (N, 6)),
    "skewed_16d": lambda rng: rng.exponential(1 / 40, (N, 16)),
    "lattice": lambda rng: rng.integers(1, 25, (N, 2)) * 1.0,
    "lattice_of_tenths": lambda rng: rng.integers(1, 9, (N, 3)) * 0.1,
    "duplicates": lambda rng: rng.normal(size=(N // 5, 5))[rng.integers(0, N // 5, N)],
    "all_equal": lambda rng: np.tile(rng.normal(size=3), (N // 2, 1)),
    "constant_axes": lambda rng: rng.normal(size=(N, 9)) * [0, 0, 0, 0, 0, 0, 1, 0, 1] + 3,
    "diagonal_line": lambda rng: rng.normal(size=(N, 1)) * np.ones(7) + np.arange(7),
    "offset_1e9": lambda rng: rng.uniform(0, 1, (N // 2, 2)) + 1e9,
    "offset_at_last_bits": lambda rng: rng.integers(0, 30, (N // 2, 2)) - 2.0**53,
    "tiny_eps_huge_range": lambda rng: np.concatenate(
        [rng.uniform(0, 1e-12, (N, 3)), rng.uniform(-1e18, 1e18, (N // 4, 3))]
    ),
    "twins_over_huge_range": lambda rng: (
        np.repeat(rng.uniform(-1e12, 1e12, (N // 12, 4)), 12, axis=0)
        + rng.normal(size=(N, 4)) / 1e3
    ),
    "squares_overflow": lambda rng: rng.normal(size=(N // 2, 3)) * 1e200,
    "gaps_overflow": lambda rng: rng.uniform(-1, 1, (N // 2, 3)) * 1.79e308,
    "squares_underflow": lambda rng: rng.normal(size=(N // 2, 3)) * 1e-200,
    "subnormal": lambda rng: rng.integers(1, 40, (N // 3, 2)) * 5e-324,
    "every_magnitude": lambda rng: (
        rng.normal(size=(N // 2, 2)) * 10.0 ** rng.integers(-300, 300, (N // 2, 1))
    ),
    "unlike_axes": lambda rng: rng.normal(size=(N, 4)) * [1e-30, 1, 1e30, 1e-3],
}


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize("metric", METRICS)
def test_at_the_threshold(joins, rng, distribution, metric):
    joins.check_points(DISTRIBUTIONS[distribution](rng), metric)


@pytest.mark.parametrize("metric", METRICS)
def test_extreme_radii(joins, rng, metric):
    points = rng.normal(size=(60, 10))[rng.integers(0, 60, 150)]
    joins.check_points(points, metric, radii=[0.0, 5e-324, 1e-300, 2.0, 1.7e308, np.inf])


@pytest.mark.parametrize("dims", [7, 8, 9, 15, 17, 31, 33, 63, 64, 65, 100, 129, 257, 768, 1001])
@pytest.mark.parametrize("metric", METRICS)
def test_dimensions_off_the_tile(joins, rng, dims, metric):
    rows = int(rng.integers(130, 300))
    joins.check_points(rng.normal(size=(rows, dims)), metric, "float4[]")


@pytest.mark.parametrize("rows", [2, 3, 31, 32, 33, 127, 128, 129, 255, 256, 257, 513, 1025])
@pytest.mark.parametrize("dims", [2, 40])
def test_rows_off_the_tile(joins, rng, rows, dims):
    joins.check_points(rng.normal(size=(rows, dims)), "l2")


@pytest.mark.parametrize("dims", [1, 7, 63, 64, 65, 128, 200, 1024])
def test_hamming(joins, rng, dims):
    rows = 200 if dims == 1 else 500
    bits = rng.integers(0, 2, (40, dims))[rng.integers(0, 40, rows)]
    bits ^= rng.random(bits.shape) < 0.05
    joins.check_points(bits, "hamming", f"bit({dims})")


@pytest.mark.parametrize("dims", [1, 7, 64, 65, 200, 1024])
@pytest.mark.parametrize("density", [0.03, 0.5])
def test_jaccard(joins, rng, dims, density):
    """Among the sparse rows are some with no bit set, which are at 1 even from themselves."""
    bits = (rng.random((40, dims)) < density)[rng.integers(0, 40, 200 if dims < 9 else 400)]
    bits ^= rng.random(bits.shape) < density / 10
    joins.load("t", bits.astype("f8"), f"bit({dims})")
    both, either = (pick(bits[:, None], bits).sum(-1) for pick in (np.logical_and, np.logical_or))
    distances = 1 - both / np.maximum(either, 1)
    joins.check(distances, "jaccard", [*thresholds(distances), 0.0, 1.0])


@pytest.mark.parametrize(("sql_type", "dims"), [("int4", 32), ("int8", 64)])
def test_hamming_on_integers(joins, rng, sql_type, dims):
    bits = rng.integers(0, 2, (40, dims))[rng.integers(0, 40, 400)] ^ (
        rng.random((400, dims)) < 0.1
    )
    joins.load("strings", bits, f"bit({dims})")
    joins.db.execute(f"CREATE TABLE t AS SELECT id, v::{sql_type} AS v FROM strings")
    distances = reference.matrix("hamming", bits, bits)
    assert np.array_equal(joins.own_distances(len(bits), "hamming"), distances)
    joins.check(distances, "hamming")
    across = call("eps_join", "t", "v", "strings", "v", 5, metric="hamming")
    joins.expect_pairs(across, within(distances, 5))


def test_planar_ignores_z(joins, rng):
    points = rng.normal(size=(400, 3))
    joins.need_extension("postgis")
    joins.load("solid", points)
    joins.db.execute(
        """CREATE TABLE t AS SELECT id, CASE WHEN id % 2 = 0 THEN ST_MakePoint(v[1], v[2], v[3])
                                        ELSE ST_MakePoint(v[1], v[2]) END AS v FROM solid"""
    )
    joins.check(reference.matrix("l2", points[:, :2], points[:, :2]), "planar")


@pytest.mark.parametrize(("left", "right"), [(0, 0), (0, 5), (5, 0), (1, 1), (1, 700), (700, 1)])
def test_empty_and_lopsided_input(joins, rng, left, right):
    a, b = rng.random((left, 3)), rng.random((right, 3))
    joins.load("t", a)
    joins.load("u", b)
    own = reference.matrix("l2", a, a)
    for _ in joins.methods():
        across = within(reference.matrix("l2", a, b), 0.2)
        joins.expect_pairs(call("eps_join", "t", "v", "u", "v", 0.2), across)
        joins.expect_self_join(within(own, 0.2, above_diagonal(own)), left, 0.2)


def test_tables_that_barely_overlap(joins, rng):
    """Most probe rows lie outside the index, some by less than eps."""
    a, b = rng.uniform(-3, 4, (3000, 2)), rng.random((500, 2))
    a[:4] = [[1e300, 0.5], [-1e300, 0.5], [0.5, 1e20], [-1e20, -1e20]]
    joins.load("a", a)
    joins.load("b", b)
    distances = reference.matrix("l2", a, b)
    for _ in joins.methods():
        joins.expect_pairs(call("eps_join", "a", "v", "b", "v", 0.3), within(distances, 0.3))
        joins.expect_pairs(call("eps_join", "b", "v", "a", "v", 0.3), within(distances.T, 0.3))


@pytest.mark.parametrize("batch_rows", [1, 2, 33, 1000])
@pytest.mark.parametrize("dims", [2, 24])
def test_small_batches(joins, rng, batch_rows, dims):
    points = rng.normal(size=(40 if batch_rows < 10 else 700, dims))
    joins.db.set("gpujoin.batch_rows", batch_rows)
    for figures in joins.check_points(points, "l2"):
        assert figures["Batches"] >= figures["Pairs"] / batch_rows > 1, str(figures)


@pytest.mark.parametrize("disabled", [*techniques(), "avx512,avx2", ",".join(techniques())])
def test_no_technique_changes_a_result(joins, rng, disabled):
    joins.db.set("gpujoin.debug_disable", disabled)
    for dims, metric in ((2, "l2"), (12, "l1"), (70, "l2")):
        points = rng.exponential(1, (400, dims))
        distances = reference.matrix(metric, points, points)
        joins.load("t", points)
        joins.check(distances, metric, thresholds(distances)[:1])
