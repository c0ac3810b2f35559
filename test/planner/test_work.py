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


@pytest.mark.parametrize("condition", ["true", "a.id <> b.id", "a.id % 2 = b.id % 2"])
def test_a_crowd_at_one_position_stays_cheap(both, run, condition):
    both.db.execute("UPDATE t SET v = point(0.5, 0.5) WHERE id % 5 > 0")
    count, figures = run(NEAREST, TOP.format(condition))
    assert count == 2 * ROWS
    assert figures["Build Rows"] < ROWS / 5 + 30
    assert figures["Operator Calls"] < 20 * ROWS

    partners = f"SELECT FROM t b WHERE a.v <-> b.v <= 9 AND {condition}"
    count, figures = run(THRESHOLD, f"SELECT count(*) FROM t a WHERE NOT EXISTS ({partners})")
    assert count == 0
    assert figures["Build Rows"] < ROWS / 5 + 30


@pytest.mark.parametrize("condition", ["a.tenant <> b.tenant", "a.id < b.id", "a.id + b.id > 70"])
def test_enough_of_a_crowd_is_kept(both, condition):
    """Its first rows all have one key, and the limit grows from one scan to the next."""
    both.create("point", rows=(30, 200))
    both.db.execute(
        """CREATE TABLE crowd AS SELECT id, greatest(id / 60, 1) AS tenant, point(id % 2, 0) AS v
           FROM b ORDER BY id; ANALYZE crowd"""
    )
    top = f"""SELECT a.id AS a_id, n.* FROM a, LATERAL (SELECT b.id AS b_id, a.v <-> b.v AS d
              FROM crowd b WHERE {condition} ORDER BY d {{}}) n"""
    both.compare(NEAREST, top.format("LIMIT 5"), ties_from=top.format(""))
    counted = f"SELECT count(*) FROM ({top.format('LIMIT x')}) j"
    both.compare(NEAREST, f"SELECT x, ({counted}) FROM (VALUES (1), (90)) v(x)")


def test_counts_need_no_operator_where_an_index_could_be_used(both, run):
    """A geometry column of no declared SRID has its pairs tested as its index would test them."""
    both.joins.need_extension("postgis")
    both.db.execute(
        """CREATE TABLE g AS SELECT id, v::geometry AS v FROM t; CREATE INDEX ON g USING gist (v);
           ANALYZE g"""
    )
    query = "SELECT count(*) FROM g a JOIN g b ON ST_DWithin(a.v, b.v, 0.02) AND a.id < b.id"
    count, figures = run(THRESHOLD, query)
    assert count > ROWS / 2
    assert figures["Operator Calls"] < 5
