"""count(*) over eps_selfjoin and eps_join, in all and by left_id, which returns no pair."""

import itertools
from collections import Counter

import numpy as np
import pytest

from harness import explain, reference
from harness.results import call
from joins import above_diagonal, others, thresholds

ROWS = 300


@pytest.fixture
def table(joins, rng):
    """Loads t, and gives its distances and which pairs have one tenant. Row 0 matches nothing."""

    def load(metric):
        points, tenants = rng.integers(-9, 9, (ROWS, 3)).astype("f8"), rng.integers(0, 3, ROWS)
        joins.load("t", points, tenant=("int4", tenants))
        joins.db.execute("UPDATE t SET v = NULL WHERE id = 0")
        distances = reference.matrix(metric, points, points)
        eps = thresholds(distances)[0]
        near = (distances <= eps) & np.outer(np.arange(ROWS) > 0, np.arange(ROWS) > 0)
        return eps, near, tenants[:, None] == tenants

    return load


def expect_counts(joins, sources, pairs):
    """The sources are the parts of a join."""
    __tracebackhide__ = True
    total, by_id = 0, Counter()
    for source in sources:
        plain = f"SELECT count(*) FROM {source}"
        grouped = f"SELECT left_id, count(right_id) FROM {source} GROUP BY 1"
        count = joins.db.value(plain)
        total += count
        by_id.update({int(left): n for left, n in joins.db.execute(grouped)})
        for query in (plain, grouped):
            node = explain.join_node(joins.plan(query))
            assert node["Fused Aggregates"]
            assert node["Pairs"] == node["Pairs Only Counted"] == count
    assert total == pairs.sum() > 0
    assert dict(by_id) == {left: n for left, n in enumerate(pairs.sum(axis=1)) if n > 0}


@pytest.mark.parametrize("metric", ["l2", "inner_product"])
@pytest.mark.parametrize("parts", [1, 2])
def test_self_join(joins, table, metric, parts):
    eps, near, _ = table(metric)
    for both, itself in itertools.product([False, True], repeat=2):
        wanted = (others(ROWS) if both else above_diagonal(near)) | (~others(ROWS) & itself)
        options = {"metric": metric, "both_directions": both, "include_self": itself}
        for _ in joins.methods(metric):
            sources = [
                call("eps_selfjoin", "t", "v", eps, part=part, parts=parts, **options)
                for part in range(parts)
            ]
            expect_counts(joins, sources, near & wanted)


@pytest.mark.parametrize("exclude", [False, True])
def test_two_tables_in_groups(joins, table, exclude):
    eps, near, same_tenant = table("l1")
    options = {"metric": "l1", "group_by": "tenant", "exclude_same_id": exclude}
    joins.db.set("gpujoin.batch_rows", 7)
    for _ in joins.methods():
        source = call("eps_join", "t", "v", "t", "v", eps, **options)
        expect_counts(joins, [source], near & same_tenant & (others(ROWS) | (not exclude)))


def test_ids_that_are_ranked(joins, table):
    eps, near, _ = table("l2")
    joins.db.execute("ALTER TABLE t ALTER id TYPE text USING to_char(id, 'FM000')")
    for both, wanted in ((False, above_diagonal(near)), (True, others(ROWS))):
        source = (
            f"eps_selfjoin('t', 'v', {eps!r}, id_type => NULL::text, both_directions => {both})"
        )
        expect_counts(joins, [source], near & wanted)
