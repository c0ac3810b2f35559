"""A parallel build keeps most of its rows in the engine's buffers, if that has some to spare."""

import pytest

from differential import HASH, NEAREST, THRESHOLD

SLAB_KB = 4096
QUERIES = {
    THRESHOLD: """SELECT a.id AS a_id, b.id AS b_id, b.note
                  FROM a LEFT JOIN b ON a.v <-> b.v < 0.5""",
    NEAREST: """SELECT a.id AS a_id, n.id AS b_id, n.note
                FROM a, LATERAL (SELECT * FROM b ORDER BY a.v <-> b.v, id LIMIT 300) n""",
    HASH: "SELECT a.id AS a_id, b.id AS b_id, b.note FROM a LEFT JOIN b ON a.id = b.id % 50",
}


@pytest.fixture(params=QUERIES)
def node(request, both):
    both.joins.load("a", both.rng.normal(size=(40, 2)), "point")
    both.joins.load("b", both.rng.normal(size=(3000, 2)), "point")
    both.db.execute("ALTER TABLE b ADD note text; UPDATE b SET note = repeat(md5(id::text), 12)")
    both.hash_joins = request.param == HASH
    both.go_parallel("a", "b")
    return request.param


def test_every_process_reads_the_rows_of_all(both, node):
    """They would take under 2 MB elsewhere."""
    assert both.compare(node, QUERIES[node])["Inner Row Memory"] >= SLAB_KB
    assert both.rows() > 1000


def test_a_rescan_builds_them_again(both, node):
    both.db.execute(
        "SET enable_material = off; SET enable_hashjoin = off; SET enable_mergejoin = off"
    )
    twice = f"""SELECT * FROM generate_series(0, 1) x
                LEFT JOIN ({QUERIES[node]} OFFSET 0) j ON a_id + x > 5"""
    assert both.compare(node, twice)["Actual Loops"] > 1
