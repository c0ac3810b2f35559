"""The nodes do no more work than they need, by the counts of EXPLAIN ANALYZE."""

import pytest

from differential import NEAREST, THRESHOLD
from harness import explain

ROWS = 2000
PAIRS = "SELECT count(*) FROM t a JOIN t b ON a.v <-> b.v <= 9"
TOP = "SELECT count(*) FROM t a, LATERAL (SELECT FROM t b WHERE {} ORDER BY a.v <-> b.v LIMIT 2) n"


@pytest.fixture
def run(both):
    """Gives a query's count and its node's figures. Every two rows of t are within 9."""
    both.joins.load("t", both.rng.random((ROWS, 2)), "point")
    both.db.execute("ALTER TABLE t ADD tenant int; UPDATE t SET tenant = id % 500; ANALYZE t")
    both.use_nodes(True)

    def figures(node, query):
        return both.db.value(query), both.assert_ran(explain.analyze(both.db, query), node, query)

    return figures


@pytest.mark.parametrize(
    ("condition", "pairs"),
    [
        ("a.id < b.id", ROWS * (ROWS - 1) // 2),
        ("a.id > b.id", ROWS * (ROWS - 1) // 2),
        ("a.id <> b.id", ROWS * (ROWS - 1)),
        ("a.tenant = b.tenant", ROWS * 4),
        ("a.tenant = b.tenant AND a.id <> b.id", ROWS * 3),
    ],
)
def test_the_engine_applies_keys(run, condition, pairs):
    count, figures = run(THRESHOLD, f"{PAIRS} AND {condition}")
    assert count == figures["Pairs"] == pairs


@pytest.mark.parametrize("condition", ["a.id <> b.id", "a.tenant = b.tenant"])
def test_the_engine_applies_keys_to_the_nearest(run, condition):
    count, figures = run(NEAREST, TOP.format(condition))
    assert count == 2 * ROWS
    assert figures["Pairs"] < 10 * ROWS


@pytest.mark.parametrize(("test", "rows"), [("EXISTS", ROWS), ("NOT EXISTS", 0)])
def test_semi_and_anti_joins_stop_at_the_first_match(run, test, rows):
    partners = "SELECT FROM t b WHERE a.v <-> b.v <= 9 AND a.id <> b.id"
    count, figures = run(THRESHOLD, f"SELECT count(*) FROM t a WHERE {test} ({partners})")
    assert count == rows
    assert figures["Pairs"] < 10 * ROWS


@pytest.mark.parametrize("unusable", ["NULL", "point('NaN', 0)"])
@pytest.mark.parametrize(("node", "query"), [(THRESHOLD, PAIRS), (NEAREST, TOP.format("true"))])
def test_null_and_nan_rows_stay_cheap(both, run, node, query, unusable):
    both.db.execute(f"UPDATE t SET v = {unusable} WHERE id % 2 = 0")
    count, figures = run(node, query)
    assert count == (ROWS**2 // 4 if node == THRESHOLD else 2 * ROWS)
    assert figures["Operator Calls"] < 20 * ROWS


@pytest.mark.parametrize(("node", "query"), [(THRESHOLD, PAIRS), (NEAREST, TOP.format("true"))])
def test_workers_share_one_build(both, run, node, query):
    both.go_parallel("t")
    _, figures = run(node, query.replace("<= 9", "<= 0.01"))
    assert figures["Actual Loops"] > 1
    assert figures["Build Rows"] == figures["Probe Rows"] == ROWS
