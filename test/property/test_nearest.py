"""kNN joins, row for row. Joins.check() also runs them on the awkward data of the other files."""

import numpy as np
import pytest

from harness import explain, reference
from harness.results import call, fetch_pairs, nearest_difference, pair_difference
from joins import nearest, others, thresholds

N = 600
SHAPES = [(2, "l2"), (40, "cosine"), (9, "l1"), (20, "inner_product")]


def with_duplicates(rng, dims, rows=N):
    return rng.normal(size=(rows // 3, dims))[rng.integers(0, rows // 3, rows)]


def loaded_matrix(joins, points, metric, **further):
    joins.load("t", points, **further)
    return reference.matrix(metric, points, points)


def self_join(k, **options):
    return call("knn_selfjoin", "t", "v", k, **options)


def two_tables(k, left="t", **options):
    return call("knn_join", left, "v", "t", "v", k, **options)


@pytest.mark.parametrize("k", [1, 2, 31, 32, 33, 129, 299, 300, 2**62])
@pytest.mark.parametrize(("dims", "metric"), SHAPES[:2])
def test_any_k(joins, rng, dims, metric, k):
    distances = loaded_matrix(joins, with_duplicates(rng, dims, 300), metric)
    own, across = nearest(distances, k, others(300)), nearest(distances, k)
    for _ in joins.methods(metric):
        joins.expect_pairs(self_join(k, metric=metric), own)
        joins.expect_pairs(two_tables(k, metric=metric), across)
        joins.figures(self_join(k, metric=metric))


@pytest.mark.parametrize(
    ("left", "right", "k"),
    [(0, 0, 1), (0, 5, 1), (5, 0, 1), (1, 1, 3), (700, 1, 3), (40, 9000, 3000), (10, 200_000, 10)],
)
@pytest.mark.parametrize("dims", [2, 12])
def test_empty_and_lopsided_sides(joins, rng, dims, left, right, k):
    a, b = rng.normal(0, 2, (left, dims)), rng.normal(size=(right, dims))
    joins.load("a", a)
    joins.load("t", b)
    expected = nearest(reference.matrix("l2", a, b), k)
    for _ in joins.methods():
        joins.expect_pairs(two_tables(k, "a"), expected)
        if right < 2:
            assert joins.db.value(f"SELECT count(*) FROM {self_join(k)}") == 0


@pytest.mark.parametrize("dims", [2, 16])
def test_ties_among_100000_equal_rows(joins, rng, dims):
    """The smallest ids win, wherever in the table they lie."""
    rows, k = 100_000, 3
    ids = rng.permutation(rows)
    joins.load("t", np.full((rows, dims), 0.1), "float4[]", id=("int8", ids))
    left, rank = np.repeat(np.arange(rows), k), np.tile(np.arange(1, k + 1), rows)
    expected = reference.pairs(left, rank - 1 + (rank > left), 0, rank)
    for _ in joins.methods():
        joins.expect_pairs(self_join(k), expected)


def test_many_tiny_groups(joins, rng):
    groups, size, k = 40_000, 4, 2
    points = rng.integers(0, 3, (groups, size, 2)) * 1.0
    ids = np.arange(groups * size).reshape(groups, size)
    joins.load("t", points.reshape(-1, 2), "point", g=("int4", ids.ravel() // size))
    a, b = np.nonzero(others(size))
    distances = reference.distances("l2", points[:, a], points[:, b])
    candidates = reference.pairs(ids[:, a].ravel(), ids[:, b].ravel(), distances.ravel())
    expected = reference.nearest(candidates, k)
    for _ in joins.methods():
        joins.expect_pairs(self_join(k, group_by="g"), expected)
        figures = joins.figures(self_join(k, group_by="g"))
        assert figures["Candidates"] < 1000 * ids.size, str(figures)


@pytest.mark.parametrize("groups", [2, 50])
@pytest.mark.parametrize(("dims", "metric"), SHAPES)
def test_groups(joins, rng, dims, metric, groups):
    codes = rng.geometric(1 / groups, N)
    distances = loaded_matrix(joins, with_duplicates(rng, dims), metric, g=("int4", codes))
    joins.db.execute("UPDATE t SET g = NULL WHERE id % 17 = 0")
    meet = (codes[:, None] == codes) & np.outer(*[np.arange(N) % 17 != 0] * 2)
    own, across = nearest(distances, 6, meet & others(N)), nearest(distances, 6, meet)
    for _ in joins.methods(metric):
        joins.expect_pairs(self_join(6, metric=metric, group_by="g"), own)
        joins.expect_pairs(two_tables(6, metric=metric, group_by="g"), across)


@pytest.mark.parametrize(("dims", "metric"), SHAPES)
def test_max_distance(joins, rng, dims, metric):
    distances = loaded_matrix(joins, with_duplicates(rng, dims), metric)
    for reach in (*thresholds(distances), 0.0):
        expected = nearest(distances, 8, others(N) & (distances <= reach))
        for _ in joins.methods(metric):
            joins.expect_pairs(self_join(8, metric=metric, max_distance=reach), expected)


@pytest.mark.parametrize("k", [1, 4])
@pytest.mark.parametrize(("dims", "metric"), SHAPES)
def test_the_same_id_is_excluded_before_ranking(joins, rng, dims, metric, k):
    distances = loaded_matrix(joins, with_duplicates(rng, dims), metric)
    joins.db.execute("CREATE VIEW a AS SELECT * FROM t WHERE id < 200")
    expected = nearest(distances[:200], k, others(N)[:200])
    for _ in joins.methods(metric):
        joins.expect_pairs(two_tables(k, "a", metric=metric, exclude_same_id=True), expected)


@pytest.mark.parametrize("join", [self_join, two_tables])
@pytest.mark.parametrize(("dims", "metric"), SHAPES[:2])
def test_parts_add_up(joins, rng, dims, metric, join):
    distances = loaded_matrix(joins, with_duplicates(rng, dims), metric)
    sources = [join(4, metric=metric, part=part, parts=3) for part in range(3)]
    shares = [fetch_pairs(joins.db, source) for source in sources]
    whole = nearest(distances, 4, join is two_tables or others(N))
    assert not pair_difference(np.sort(np.concatenate(shares)), whole)
    assert max(map(len, shares)) < len(whole) / 2
    joins.db.execute("UPDATE t SET id = id WHERE id % 2 = 0")  # moves them
    for _ in joins.methods(metric):
        for source, share in zip(sources, shares, strict=True):
            joins.expect_pairs(source, share)


def test_ties_follow_the_order_of_text_ids(joins, rng):
    points = rng.integers(0, 4, (N, 2)) * 1.0
    joins.load("raw", points)
    joins.db.execute("CREATE TABLE t AS SELECT to_char(id, 'FM000') AS id, v FROM raw ORDER BY v")
    source = """(SELECT left_id::int AS left_id, right_id::int AS right_id, distance, rank
                 FROM knn_selfjoin('t', 'v', 5, id_type => NULL::text)) pairs"""
    joins.expect_pairs(source, nearest(reference.matrix("l2", points, points), 5, others(N)))


def test_unusable_rows_neither_have_nor_are_neighbours(joins, rng):
    points = rng.normal(size=(60, 3))
    points[::3], points[1::6, 1] = 0, np.nan
    expected = nearest(loaded_matrix(joins, points, "cosine"), 50, others(60))
    assert len(expected) == 30 * 29
    for _ in joins.methods():
        joins.expect_pairs(self_join(50, metric="cosine"), expected)


@pytest.mark.parametrize("disabled", ["", "hybrid"])
@pytest.mark.parametrize(("dims", "metric"), [(2, "l2"), (5, "l2"), (2, "haversine")])
def test_dense_and_sparse_regions(joins, rng, device, dims, metric, disabled):
    """On a GPU the hybrid leaves the sparse rows to the CPU. The result is the same without it."""
    rows, k = 60_000, 10
    points = rng.normal(size=(rows, dims)) * rng.choice([0.01, 1, 15], (rows, 1), p=[0.6, 0.3, 0.1])
    joins.load("t", points)
    joins.db.execute(f"SET gpujoin.method = grid; SET gpujoin.debug_disable = '{disabled}'")
    source = self_join(k, metric=metric)
    found, sample = fetch_pairs(joins.db, source), np.arange(0, rows, 50)
    assert len(found) == rows * k
    assert not nearest_difference(found[found["left"] % 50 == 0], metric, points, sample, k)
    if device == "gpu" and not disabled:
        # The split follows the clock, so one run may leave the CPU nothing.
        assert any(0 < joins.figures(source)["CPU Rows"] < rows for _ in range(50))
    elif device == "gpu":
        assert joins.figures(source)["CPU Rows"] == 0
    joins.db.set("gpujoin.method", "directory")
    joins.expect_pairs(source, found)


@pytest.mark.parametrize(
    ("rows", "dims", "k", "groups", "share"),
    [(12_000, 96, 10, 1, 2), (30_000, 9, 5, 3, 0.85), (40_000, 16, 1, 1, 0.65)],
)
def test_a_distance_serves_both_of_its_rows(joins, rng, device, rows, dims, k, groups, share):
    """Far rows have near ones as neighbours, but not the other way round.

    In many dimensions all near rows pass a far row's filter, so slices overflow and count twice.
    """
    points = with_duplicates(rng, dims, rows) * rng.choice([0.1, 1, 10], (rows, 1))
    joins.load("t", points, g=("int4", np.arange(rows) % groups))
    joins.db.set("gpujoin.method", "scan")
    source = self_join(k, group_by="g") if groups > 1 else self_join(k)
    found, candidates = fetch_pairs(joins.db, source), joins.figures(source)["Candidates"]
    assert len(found) == rows * k

    sample = found[found["left"] % (50 * groups) == 0]
    sample["left"] //= groups
    sample["right"] //= groups
    assert not nearest_difference(
        sample, "l2", points[::groups], np.arange(0, rows // groups, 50), k
    )

    joins.db.set("gpujoin.debug_disable", "unicomp")
    joins.expect_pairs(source, found)
    if device == "gpu":
        without = joins.figures(source)["Candidates"]
        assert without != candidates < share * without


@pytest.mark.parametrize(
    ("dims", "options"),
    [(12, {}), (80, {}), (12, {"group_by": "g"}), (12, {"max_distance": 2.0})],
    ids=["few", "many", "groups", "bounded"],
)
def test_a_self_join_in_stages_recovers_from_poor_guesses(joins, rng, dims, options):
    """Rows come in clumps of under k, so those in a sampled tile guess too small a radius."""
    rows, clump, k = 18_000, 9, 10
    points = np.repeat(rng.normal(size=(rows // clump, dims)), clump, axis=0)
    points += rng.normal(0, 0.01, points.shape)
    joins.load("t", points, g=("int4", np.arange(rows) // (rows // 3)))
    joins.db.set("gpujoin.method", "scan")
    joins.db.set("gpujoin.batch_rows", 1000)
    source = self_join(k, **options)
    found = fetch_pairs(joins.db, source)
    if not options:
        sample = found[found["left"] % 50 == 0]
        assert not nearest_difference(sample, "l2", points, np.arange(0, rows, 50), k)
    assert (len(found) < rows * k) == ("max_distance" in options)

    joins.db.set("gpujoin.debug_disable", "unicomp")
    joins.expect_pairs(source, found)


def test_workers_return_the_neighbours(joins, rng):
    rows, k = 6000, 7
    points = rng.normal(size=(rows, 48)).astype("f4")
    joins.load("t", points, "float4[]")
    joins.favour_workers("t")
    joins.db.set("gpujoin.batch_rows", 1000)
    source = self_join(k, metric="cosine")
    assert explain.join_node(joins.plan(f"SELECT * FROM {source}"))["Parallel Aware"]
    found = fetch_pairs(joins.db, source)
    assert not nearest_difference(found, "cosine", points, np.arange(rows), k)
    for _ in joins.methods():
        joins.expect_pairs(source, found)
