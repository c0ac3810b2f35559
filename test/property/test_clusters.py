"""eps_cluster, row for row against DBSCAN by its definition."""

import numpy as np
import pytest

from harness import clusters, explain, reference, tables
from harness.clusters import NOISE, Clustering
from harness.results import call
from joins import above_diagonal, stored, thresholds, within

N = 500


def source(eps, min_points, **options):
    return call("eps_cluster", "t", "v", eps, min_points=min_points, **options)


def expect(joins, query, expected):
    __tracebackhide__ = True
    if difference := clusters.difference(clusters.fetch(joins.db, query), expected):
        joins.fail(query, difference)


def by_definition(distances, eps, min_points, meet=True):
    pairs = within(distances, eps, above_diagonal(distances) & meet)
    return clusters.dbscan(pairs, len(distances), min_points)


def check(joins, distances, eps, thresholds_of_core, meet=True, **options):
    """Table t by every method. Returns the right answer at the last min_points."""
    __tracebackhide__ = True
    for min_points in thresholds_of_core:
        expected = by_definition(distances, eps, min_points, meet)
        for _ in joins.methods(options.get("metric", "l2")):
            expect(joins, source(eps, min_points, **options), expected)
    joins.figures(source(eps, min_points, **options))
    return expected


def has_every_role(clustering):
    heads, core = clustering
    return core.any() and (heads == NOISE).any() and (heads[~core] != NOISE).any()


@pytest.mark.parametrize(
    ("metric", "sql_type", "dims"),
    [
        ("l2", "point", 2),
        ("l2", "cube", 5),
        ("l2", "geometry", 3),
        ("l2", "halfvec", 70),
        ("l1", "float4[]", 9),
        ("linf", "float8[]", 3),
        ("cosine", "vector", 40),
        ("inner_product", "float8[]", 20),
        ("hamming", "bit(70)", 70),
        ("haversine", "geography", 2),
        ("angular", "float8[]", 2),
    ],
)
def test_metrics_with_a_pair_exactly_at_eps(joins, rng, metric, sql_type, dims):
    points = stored(rng.normal(size=(N, dims)), sql_type)
    points = (points > 0).astype("f8") if metric == "hamming" else points
    joins.load("t", points, sql_type)
    if reference.tolerance(metric):
        distances = joins.own_distances(N, metric)
    else:
        distances = reference.matrix(metric, points, points)
    for eps in thresholds(distances, 4):
        assert has_every_role(check(joins, distances, eps, (1, 2, 5), metric=metric))


@pytest.mark.parametrize("metric", ["l1", "l2"])
def test_border_ties_on_a_lattice(joins, rng, metric):
    points = np.argwhere(rng.random((45, 45)) < 0.62).astype("f8")
    rng.shuffle(points)
    joins.load("t", points)
    distances = reference.matrix(metric, points, points)
    heads, core = check(joins, distances, 1, (5, 4), metric=metric)
    reached = [set(heads[core & (distances[row] <= 1)]) for row in np.flatnonzero(~core)]
    assert any(len(near) > 1 for near in reached), "no border row lies between two clusters"


@pytest.mark.parametrize(("metric", "dims"), [("l2", 2), ("cosine", 3), ("inner_product", 4)])
@pytest.mark.parametrize("groups", [1, 2])
def test_many_copies_among_single_rows(joins, rng, metric, dims, groups):
    """Under inner_product some copies are within eps of each other, and some of nothing."""
    places = rng.normal(size=(200, dims))
    places[:3] *= np.array([[0.01], [0.8], [2]])
    copies = [400, 300, 200, 30, 7, 3, 2, *[1] * 193]
    points = rng.permutation(np.repeat(places, copies, axis=0))
    codes = rng.integers(0, groups, len(points))
    joins.load("t", points, g=("int4", codes))
    distances = reference.matrix(metric, points, points)
    eps = thresholds(reference.matrix(metric, places, places), 5)[0]
    options = {"metric": metric, "group_by": "g"}
    check(joins, distances, eps, (2, 3, 8, 150, 401, 1), codes[:, None] == codes, **options)
    assert joins.figures(source(eps, 2, **options))["Pairs"] < 10_000, "every copy was counted"


@pytest.mark.parametrize("min_points", [1, 5, 200_000, 200_001])
@pytest.mark.parametrize(("metric", "eps"), [("l2", 0), ("inner_product", -9)])
def test_200000_equal_rows(joins, rng, metric, eps, min_points):
    rows = 200_000
    tables.load(
        joins.db, "t", {"id": ("int8", rng.permutation(rows)), "v": ("point", np.ones((rows, 2)))}
    )
    together = metric == "l2"
    core = np.full(rows, min_points <= (rows if together else 1))
    expected = Clustering(np.where(core, 0 if together else np.arange(rows), NOISE), core)
    query = source(eps, min_points, metric=metric)
    expect(joins, query, expected)
    assert joins.figures(query)["Candidates"] < 1000 * rows


def test_a_dense_cluster_keeps_no_pairs(joins, rng):
    """Fifty million pairs are within eps."""
    rows = 10_000
    joins.load("t", rng.random((rows, 2)), "point")
    for _ in joins.methods():
        expect(joins, source(2, 1), Clustering(np.zeros(rows, int), np.ones(rows, bool)))
        figures = joins.figures(source(2, 1))
        assert figures["Pairs"] == rows - 1, str(figures)
        assert figures["Rechecks"] < rows**2 / 8, str(figures)


@pytest.mark.parametrize("min_points", [1, 3])
def test_long_chains(joins, rng, min_points):
    rows = 20_000
    place = rng.permutation(rows)
    joins.load("t", np.column_stack([place + place // 7000, np.zeros(rows)]), "point")
    order = np.argsort(place)
    linked = np.arange(1, rows) % 7000 != 0
    expected = clusters.dbscan(
        reference.pairs(order[:-1][linked], order[1:][linked], 1), rows, min_points
    )
    assert len(set(expected.heads)) == 3
    for _ in joins.methods():
        expect(joins, source(1, min_points), expected)


@pytest.mark.parametrize("groups", [3, N // 3])
@pytest.mark.parametrize("group", ["g", "g::text"])
def test_groups_and_unusable_rows(joins, rng, groups, group):
    points, codes = rng.normal(size=(N, 2)), rng.integers(0, groups, N)
    joins.load("raw", points, g=("int8", codes))
    joins.db.execute(
        f"""CREATE TABLE t AS SELECT id, CASE WHEN id % 13 <> 0 THEN v END AS v,
                                     CASE WHEN id % 17 <> 0 THEN {group} END AS g FROM raw"""
    )
    usable = np.arange(N) % 13 != 0
    placed = usable & (np.arange(N) % 17 != 0)
    meet = (codes[:, None] == codes) & np.outer(placed, placed)
    distances = reference.matrix("l2", points, points)
    eps = thresholds(distances, 2 * groups)[0]
    for min_points in (1, 3):
        heads, core = by_definition(distances, eps, min_points, meet)
        expected = Clustering(np.where(usable, heads, NOISE), core & usable)
        for _ in joins.methods():
            expect(joins, source(eps, min_points, group_by="g"), expected)


@pytest.mark.parametrize(
    ("key", "id_type"),
    [
        ("((id - 250) * 36893488147419103)", "bigint"),
        ("lpad(to_hex(id), 32, '0')::uuid", "uuid"),
        ("'row ' || lpad(id::text, 3, '0')", "text"),
        ("id / 4.0", "text"),
    ],
)
def test_ids_of_every_type(joins, rng, key, id_type):
    """Each key sorts as the row number does, which the text of the last does not."""
    points = rng.integers(0, 30, (N, 2)).astype("f8")
    joins.load("raw", points)
    joins.db.execute(f"CREATE TABLE t AS SELECT *, {key} AS key FROM raw ORDER BY md5(id::text)")
    query = f"""(SELECT member.id, head.id AS cluster_id, is_core
                 FROM eps_cluster('t', 'v', 1, min_points => 4, id_col => 'key',
                                  id_type => NULL::{id_type}) c
                 JOIN t member ON member.key::{id_type} = c.id
                 LEFT JOIN t head ON head.key::{id_type} = c.cluster_id) q"""
    expected = by_definition(reference.matrix("l2", points, points), 1, 4)
    assert has_every_role(expected)
    expect(joins, query, expected)


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_hardly_any_rows(joins, rows):
    joins.load("t", np.ones((rows, 2)))
    check(joins, np.zeros((rows, rows)), 0, (1, 2, 3))


def test_batches_of_one_row_and_parallel_workers(joins, rng):
    points = rng.normal(size=(N, 2))
    joins.load("t", points)
    distances = reference.matrix("l2", points, points)
    joins.db.set("gpujoin.batch_rows", 1)
    expected = check(joins, distances, 0.15, (4,))
    assert joins.figures(source(0.15, 4))["Batches"] == N

    joins.favour_workers("t")
    totals = "count(cluster_id), sum(id * cluster_id * is_core::int)::int8"
    query = f"SELECT {totals} FROM {source(0.15, 4)}"
    assert explain.join_node(joins.plan(query))["Parallel Aware"]
    heads, core = expected
    assert joins.db.execute(query) == [((heads != NOISE).sum(), np.arange(N) @ (heads * core))]
