"""The optional arguments, alone and together, and eps_suggest."""

import numpy as np
import pytest

from harness import reference
from harness.results import call, fetch_pairs, pair_difference
from joins import above_diagonal, thresholds, within

N = 600


@pytest.mark.parametrize("groups", [1, 3, 40, N // 2])
@pytest.mark.parametrize(("dims", "metric"), [(2, "l2"), (40, "cosine"), (9, "linf")])
@pytest.mark.parametrize("group", ["g", "g::text", "g % 2, (g / 2)::numeric"])
def test_groups(joins, rng, groups, dims, metric, group):
    points, codes = rng.normal(size=(N, dims)), rng.integers(0, groups, N) * 10**15 - 7
    joins.load("raw", points, g=("int8", codes))
    names = "g1, g2" if "," in group else "g1"
    joins.db.execute(
        f"""UPDATE raw SET g = NULL WHERE id % 17 = 0;
            CREATE TABLE t (id, v, {names}) AS SELECT id, v, {group} FROM raw"""
    )
    known = np.arange(N) % 17 != 0
    meet = (codes[:, None] == codes) & np.outer(known, known)
    distances = reference.matrix(metric, points, points)
    eps = thresholds(distances, 8 * groups)[0]
    pairs, across = within(distances, eps, np.triu(meet, 1)), within(distances, eps, meet)
    options = {"metric": metric, "group_by": names}
    for _ in joins.methods():
        joins.expect_self_join(pairs, N, eps, **options)
        joins.expect_pairs(call("eps_join", "t", "v", "t", "v", eps, **options), across)


def test_tiny_groups_cost_no_more_than_their_pairs(joins):
    rows = 100_000
    joins.load("t", np.zeros((rows, 2)), "point", g=("int4", np.arange(rows) // 2))
    firsts = np.arange(0, rows, 2)
    for _ in joins.methods():
        joins.expect_self_join(reference.pairs(firsts, firsts + 1, 0), rows, 1, group_by="g")
        figures = joins.figures(call("eps_selfjoin", "t", "v", 1, group_by="g"))
        assert figures["Candidates"] < 1000 * rows, str(figures)


@pytest.mark.parametrize("both_directions", [False, True])
@pytest.mark.parametrize("include_self", [False, True])
@pytest.mark.parametrize(("dims", "metric"), [(2, "l2"), (20, "cosine"), (20, "inner_product")])
def test_directions_and_self(joins, rng, both_directions, include_self, dims, metric):
    """Under inner_product a row is not always within eps of itself."""
    points = rng.normal(size=(N // 2, dims))[rng.integers(0, N // 2, N)]
    joins.load("t", points)
    distances = reference.matrix(metric, points, points)
    eps = thresholds(distances)[0]
    upper = above_diagonal(distances)
    keep = upper | (upper.T & both_directions) | (np.eye(N, dtype=bool) & include_self)
    options = {"both_directions": both_directions, "include_self": include_self}
    for _ in joins.methods(metric):
        source = call("eps_selfjoin", "t", "v", eps, metric=metric, **options)
        joins.expect_pairs(source, within(distances, eps, keep))


def test_exclude_same_id(joins, rng):
    old = rng.random((N, 3))
    new = old[: N // 3] + rng.normal(0, 0.01, (N // 3, 3))
    joins.load("a", new)
    joins.load("b", old)
    expected = within(reference.matrix("l2", new, old), 0.1, ~np.eye(N // 3, N, dtype=bool))
    for _ in joins.methods():
        source = call("eps_join", "a", "v", "b", "v", 0.1, exclude_same_id=True)
        joins.expect_pairs(source, expected)


@pytest.mark.parametrize("parts", [2, 7])
@pytest.mark.parametrize("dims", [2, 30])
@pytest.mark.parametrize("function", ["eps_selfjoin", "eps_join"])
def test_parts_add_up_and_depend_only_on_ids(joins, rng, function, dims, parts):
    points = rng.normal(size=(N, dims))
    joins.load("t", points)
    joins.db.execute("CREATE TABLE shuffled AS SELECT * FROM t ORDER BY md5(id::text)")
    distances = reference.matrix("l2", points, points)
    eps = thresholds(distances)[0]
    sides = 2 if function == "eps_join" else 1

    def source(table, part):
        return call(function, *[table, "v"] * sides, eps, part=part, parts=parts)

    shares = [fetch_pairs(joins.db, source("t", part)) for part in range(parts)]
    whole = within(distances, eps, sides == 2 or above_diagonal(distances))
    assert not pair_difference(np.sort(np.concatenate(shares)), whole)
    assert max(map(len, shares)) < 1.6 * len(whole) / parts
    for _ in joins.methods():
        for part, share in enumerate(shares):
            joins.expect_pairs(source("shuffled", part), share)


def test_parts_of_a_count_add_up(joins, rng):
    points = rng.random((N, 2))
    joins.load("t", points)
    expected = np.count_nonzero(reference.matrix("l2", points, points) <= 0.1, axis=1) - 1
    for _ in joins.methods():
        shares = [
            joins.db.execute(f"SELECT * FROM {call('eps_count', 't', 'v', 0.1, part=p, parts=3)}")
            for p in range(3)
        ]
        assert all(shares)
        assert sorted(row for share in shares for row in share) == list(enumerate(expected))


@pytest.mark.parametrize("neighbors", [1, 10, 100])
@pytest.mark.parametrize(
    ("dims", "metric"),
    [(2, "l2"), (2, "haversine"), (6, "l1"), (64, "cosine"), (16, "inner_product")],
)
def test_suggested_eps_gives_about_that_many(joins, rng, dims, metric, neighbors):
    rows = 8000
    joins.load("t", rng.normal(size=(rows, dims)), "float4[]")
    eps = joins.db.value(f"SELECT {call('eps_suggest', 't', 'v', neighbors, metric=metric)}")
    counts = call("eps_count", "t", "v", eps, metric=metric)
    mean = joins.db.value(f"SELECT avg(neighbors)::float8 FROM {counts}")
    assert neighbors / 1.5 < mean < neighbors * 1.5
