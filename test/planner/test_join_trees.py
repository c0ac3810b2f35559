"""Random trees of joins of every type, which the planner may reorder around the nodes."""

import pytest
from join_trees import DISTANCES, EQUALITIES, Generator

from differential import HASH
from harness import explain

MOST_DRAWS = 5000


def compared_nodes(both, query):
    """Returns our nodes in the query's plan. If it has any, its rows must be PostgreSQL's."""
    db = both.db
    both.use_nodes(False)
    serial = f"SET LOCAL max_parallel_workers_per_gather = 0; {query}"
    expected = sorted(map(repr, db.execute(serial)))
    both.use_nodes(True)
    print(query)
    nodes = explain.our_nodes(db.value(f"EXPLAIN (VERBOSE, FORMAT JSON) {query}")[0]["Plan"])
    if nodes:
        assert sorted(map(repr, db.execute(query))) == expected
    return nodes


def compare_until(both, draw, counts, wanted):
    """Draws queries until so many have had a node that counts, however lucky the seed is."""
    for _ in range(MOST_DRAWS):
        wanted -= any(map(counts, compared_nodes(both, draw())))
        if wanted == 0:
            return
    pytest.fail(f"next to none of {MOST_DRAWS} queries had the node")


@pytest.mark.parametrize("workers", [False, True], ids=["serial", "parallel"])
@pytest.mark.parametrize("batch", range(4))
@pytest.mark.parametrize(
    "conditions", [DISTANCES, DISTANCES + 2 * EQUALITIES], ids=["near", "hash"]
)
def test_join_trees(both, rng, conditions, batch, workers):
    both.create("point", rows=(24, 30))
    both.hash_joins = conditions != DISTANCES
    if workers:
        both.go_parallel("a", "b")
    compare_until(
        both,
        lambda: Generator(rng, conditions).query(),
        lambda node: not both.hash_joins or node["Custom Plan Provider"] == HASH,
        wanted=14,
    )


@pytest.mark.parametrize("workers", [False, True], ids=["serial", "parallel"])
@pytest.mark.parametrize(
    "conditions", [DISTANCES, DISTANCES + 2 * EQUALITIES], ids=["near", "hash"]
)
def test_aggregates_of_join_trees(both, rng, conditions, workers):
    both.create("point", rows=(24, 30))
    both.hash_joins = conditions != DISTANCES
    if workers:
        both.go_parallel("a", "b")
    compare_until(
        both,
        lambda: Generator(rng, conditions).aggregation(),
        lambda node: "Fused Aggregates" in node,
        wanted=8,
    )
