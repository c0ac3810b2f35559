"""Reading a table row by row in the leader, as is done with the tables of Citus.

Forcing parallel query has the same effect: the plan's top is then no longer our aggregate.
"""

import pytest

from harness import build, reference
from harness.libpq import SqlError
from joins import above_diagonal, thresholds, within

FORCED = "debug_parallel_query" if build.major_version() >= 16 else "force_parallel_mode"


@pytest.mark.parametrize(("rows", "dims"), [(1500, 2), (100, 600)], ids=["narrow", "toasted"])
def test_the_rows_are_the_same(joins, rng, rows, dims):
    points = rng.random((rows, dims))
    distances = reference.matrix("l2", points, points)
    eps = thresholds(distances)[0]
    joins.load("t", points)
    joins.db.set(FORCED, "on")
    joins.expect_self_join(within(distances, eps, above_diagonal(distances)), rows, eps)


def test_text_ids_bad_rows_and_no_rows(joins):
    db = joins.db
    db.execute(
        """CREATE TABLE t (id text, x int); CREATE TABLE nothing (LIKE t);
           INSERT INTO t VALUES ('b', 1), ('a', 2), ('c', NULL), (NULL, 1), ('d', 9)"""
    )
    db.set(FORCED, "on")
    query = "SELECT * FROM eps_selfjoin('{}', 'x', 1, id_type => NULL::text, on_invalid => '{}')"
    assert db.execute(query.format("t", "skip")) == [("a", "b", 1.0)]
    assert db.execute(query.format("nothing", "error")) == []
    with pytest.raises(SqlError, match=r'(?s)has a NULL id.*"SELECT t\.id, t\.x FROM'):
        db.execute(query.format("t", "error"))
