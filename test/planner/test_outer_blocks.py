"""GpuKnnJoin reads ahead after a small block of outer rows, and returns a large one's early."""

import pytest

from differential import NEAREST
from harness import explain

QUERY = """SELECT a.id AS a_id, n.id AS b_id, a.note || n.d AS note FROM a LEFT JOIN LATERAL
           (SELECT id, a.v <-> b.v AS d FROM b WHERE {} ORDER BY d, id LIMIT {}) n ON true"""


@pytest.fixture(autouse=True)
def tables(both):
    """The planner expects far fewer outer rows than there are, so the blocks grow."""
    both.joins.load("b", both.rng.normal(size=(30, 2)), "point")
    both.joins.load("source", both.rng.normal(size=(40_000, 2)), "point")
    both.db.execute(
        """CREATE VIEW a AS SELECT id, CASE WHEN id % 97 <> 0 THEN v END AS v, md5(id::text) AS note
           FROM source WHERE id + 0 = id"""
    )


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(
    ("condition", "k"), [("true", 2), ("(a.id + b.id) % 3 = 0", 9), ("a.v <-> b.v < 1", 9)]
)
def test_each_row_keeps_its_own_columns(both, condition, k, parallel):
    """A batch ends within some row's neighbours."""
    if parallel:
        both.go_parallel("source")
    both.db.set("gpujoin.batch_rows", 5003)
    both.compare(NEAREST, QUERY.format(condition, k))
    assert both.rows() >= 80_000


def test_a_large_block_keeps_the_neighbours_of_a_row_together_and_in_order(both):
    query = f"SELECT a_id, b_id FROM ({QUERY.format('true', 9)}) j"
    both.use_nodes(False)
    expected = both.db.execute(query)
    both.use_nodes(True)
    both.db.set("gpujoin.batch_rows", 5003)
    found = both.db.execute(query)
    assert found != expected, "no row came early"
    assert sorted(found[i : i + 9] for i in range(0, len(found), 9)) == sorted(
        expected[i : i + 9] for i in range(0, len(expected), 9)
    )


SORTED = """SELECT a.id, n.id AS b_id FROM (SELECT * FROM source ORDER BY id) a,
            LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 9) n"""


def test_a_large_block_keeps_an_order_that_the_plan_relies_on(both):
    both.use_nodes(True)
    query = f"{SORTED} ORDER BY a.id"
    assert explain.planned(both.db, query)["Custom Plan Provider"] == NEAREST
    ids = [row[0] for row in both.db.execute(query)]
    assert len(ids) == 9 * 40_000
    assert ids == sorted(ids)


def test_a_merge_join_above_a_large_block_loses_no_row(both):
    both.db.execute("SET enable_hashjoin = off; SET join_collapse_limit = 1")
    both.compare(NEAREST, f"SELECT j.* FROM ({SORTED}) j JOIN source USING (id)")
    assert both.rows() == 9 * 40_000


def test_a_rescan_drops_the_block_that_was_read_ahead(both):
    both.compare(
        NEAREST,
        f"""SELECT n, (SELECT md5(string_agg(j::text, ''))
                       FROM ({QUERY.format("true", 2)} LIMIT n) j)
            FROM unnest(ARRAY[5000, 3, 21000, 2500]) n""",
    )


def test_a_rescan_drops_a_block_that_is_returning_rows_early(both):
    both.compare(
        NEAREST,
        f"""SELECT n, (SELECT count(*) || ' ' || count(DISTINCT (a_id, b_id))
                       FROM ({QUERY.format("true", 9)} LIMIT n) j)
            FROM unnest(ARRAY[120000, 3, 400000]) n""",
    )
