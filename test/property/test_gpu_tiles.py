"""What the GPU's directory and scan save: pairs of tiles, and the rechecks of a count."""

import numpy as np
import pytest

from harness import reference
from harness.results import call
from joins import above_diagonal, within


@pytest.fixture(autouse=True)
def needs_gpu(joins):
    if joins.device != "gpu":
        pytest.skip("gpu")


def test_a_directory_splits_few_axes_where_halves_of_all_would_touch(joins, rng):
    points = rng.exponential(1, (120_000, 16))
    points[1::100] = points[::100] + rng.normal(0, 0.15, (1200, 16))
    joins.load("t", points)
    source = call("eps_selfjoin", "t", "v", 0.6)
    joins.db.set("gpujoin.method", "scan")
    scanned = joins.figures(source)
    joins.db.execute(f"CREATE TABLE scanned AS SELECT * FROM {source}")

    joins.db.set("gpujoin.method", "directory")
    pruned = joins.figures(source)
    assert pruned["Indexed Dimensions"] <= 5
    assert pruned["Candidates"] < scanned["Candidates"] / 3
    assert pruned["Pairs"] == scanned["Pairs"] > 300
    assert not joins.db.execute(f"TABLE scanned EXCEPT SELECT * FROM {source}")


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("dims", [16, 40, 64])
@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_a_count_rechecks_only_pairs_near_the_radius(joins, rng, metric, dims, grouped):
    points = rng.normal(size=(1500, dims))
    groups = np.arange(len(points)) % 3
    joins.load("t", points, g=("int8", groups))
    distances = reference.matrix(metric, points, points)
    eps = float(np.quantile(distances, 0.4, method="lower"))
    meet = groups[:, None] == groups if grouped else True
    pairs = within(distances, eps, above_diagonal(distances) & meet)
    options = {"group_by": "g"} if grouped else {}
    source = call("eps_count", "t", "v", eps, metric=metric, **options)
    for method in ("scan", "directory"):
        joins.db.set("gpujoin.method", method)
        joins.expect_counts(source, pairs, len(points))
        figures = joins.figures(source)
        assert figures["Filter Arithmetic"] == "float16 products (mma)"
        assert figures["Rechecks"] < len(pairs) / 10
