"""A position that is out of line is kept in memory once a pair needs it, or is likely to."""

import pytest

from differential import NEAREST, THRESHOLD

DIMS = 1800
QUERIES = {
    THRESHOLD: """SELECT a.id AS a_id, b.id AS b_id, a.v <-> b.v AS d, md5(vector_send(b.v))
                  FROM a LEFT JOIN b ON a.v <-> b.v <= 0.5""",
    NEAREST: """SELECT a.id AS a_id, n.id AS b_id, n.d, md5(vector_send(n.v)) FROM a, LATERAL
                (SELECT *, a.v <-> b.v AS d FROM b ORDER BY d, id LIMIT 4) n""",
}


def load(both, outer_rows, inner_rows):
    """Inner rows come in clusters of four, and two outer rows lie in each of the first."""
    both.joins.need_extension("vector")
    centres = both.rng.normal(0, 1, (inner_rows // 4, DIMS))
    for table, rows in (("a", centres.repeat(2, 0)[:outer_rows]), ("b", centres.repeat(4, 0))):
        both.joins.load(table, rows + both.rng.normal(0, 0.001, rows.shape), "vector")
    both.db.execute("ANALYZE a, b")


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("node", QUERIES)
def test_only_those_that_are_used_take_memory(both, node, parallel):
    load(both, 10, 800)
    if parallel:
        both.go_parallel("a", "b")
    figures = both.compare(node, QUERIES[node])
    assert both.rows() == 40
    assert 20 * DIMS * 4 < figures["Inner Row Memory"] * 1024 < 200 * DIMS * 4


def expect_many_outer_rows(both):
    both.db.execute("UPDATE pg_class SET reltuples = 1e5 WHERE oid = 'a'::regclass")
    if not both.parallel:
        both.db.set("parallel_setup_cost", 1e9)


def add_wide_rows(both, count):
    """They have no position, and take 8 kB each of a limit of 56 MB."""
    both.db.execute(
        f"""ALTER TABLE b ADD wide text;
            ALTER TABLE b ALTER wide SET STORAGE plain, ALTER wide SET STATISTICS 0;
            INSERT INTO b SELECT 1000 + i, NULL, repeat('x', 8000)
                          FROM generate_series(1, {count}) i;
            SET synchronize_seqscans = off; SET gpujoin.cpu_threads = 1;
            SET gpujoin.host_memory_limit = '56MB'"""
    )
    return QUERIES[NEAREST].replace("n.d,", "n.d, length(n.wide),")


@pytest.mark.parametrize("parallel", [False, True])
def test_all_are_kept_if_most_are_expected_to_be_used(both, parallel):
    load(both, 10, 800)
    if parallel:
        both.go_parallel("a", "b")
    expect_many_outer_rows(both)
    figures = both.compare(NEAREST, QUERIES[NEAREST])
    assert both.rows() == 40
    assert figures["Inner Row Memory"] * 1024 > 800 * DIMS * 4


def test_but_not_once_memory_is_half_full(both):
    load(both, 10, 800)
    query = add_wide_rows(both, 4000)
    both.db.execute("CREATE INDEX last_first ON b (id DESC); CLUSTER b USING last_first")
    expect_many_outer_rows(both)
    figures = both.compare(NEAREST, query)
    assert both.rows() == 40
    assert 4000 * 8000 < figures["Inner Row Memory"] * 1024 < 4000 * 8000 + 400 * DIMS * 4


def test_with_no_room_they_are_fetched_each_time(both):
    """Rows without a position come last, and fill the memory."""
    load(both, 10, 40)
    figures = both.compare(NEAREST, add_wide_rows(both, 8000))
    assert both.rows() == 40
    assert figures["Inner Row Disk"] > 0
