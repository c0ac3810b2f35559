"""FETCH FIRST ... WITH TIES through GpuKnnJoin gives PostgreSQL's rows."""

import pytest

from differential import NEAREST
from spellings import DISTINCT, SPELLINGS

NAMES = [name for name in DISTINCT if name in SPELLINGS and name != "geometry_3d"]


def tied(order, count=2, offset=0, where="true", inner="b"):
    """An OFFSET may skip any of some tied rows, so the result then has only the rows' number."""
    return f"""SELECT a.id AS a_id, n.id AS b_id FROM a LEFT JOIN LATERAL (
                   SELECT {0 if offset else "b.id"} AS id FROM {inner} b WHERE {where}
                   ORDER BY {order}
                   OFFSET {offset} FETCH FIRST ({count}) ROWS WITH TIES) n ON true"""


@pytest.mark.parametrize("name", NAMES)
def test_spelling(both, name):
    d = both.create(name).of()
    assert both.compare(NEAREST, tied(d))["With Ties"]
    assert both.rows() > 2 * 70


@pytest.mark.parametrize("name", ["point", "vector_cosine", "bits"])
def test_random_variations(both, rng, name):
    d = both.create(name, rows=(40, 300)).of()
    for _ in range(20):
        order = rng.choice([d, f"{d} NULLS FIRST", f"1 - ({d}) DESC", f"1 - ({d}) DESC NULLS LAST"])
        order += rng.choice(["", "", ", b.id % 2", ", nullif((a.id + b.id) % 3, 0) DESC"])
        where = rng.choice(["true", "a.id <> b.id", "a.id % 3 = b.id % 3", "(a.id + b.id) % 5 = 0"])
        count, offset = rng.choice([1, 2, 7, 500]), rng.choice([0, 0, 1, 9])
        both.compare(NEAREST, tied(order, count, offset, where, inner=rng.choice(["a", "b"])))


@pytest.mark.parametrize("count", [0, 1, None])
def test_count_from_a_parameter(both, count):
    both.compare(NEAREST, tied(both.create("point").of(), "$1::int8"), (count,))


def test_empty_inner_side(both):
    both.compare(NEAREST, tied(both.create("point").of(), where="b.id < 0"))
    assert both.rows() == 70


def test_more_ties_than_a_block_holds(both):
    both.db.execute(
        """CREATE TABLE a AS SELECT i AS id, point(i, 0) AS p FROM generate_series(1, 60) i;
           CREATE TABLE b AS SELECT i AS id, point(0, i / 50001) AS p
           FROM generate_series(1, 50100) i; ANALYZE a, b"""
    )
    pairs = tied("a.p <-> b.p")
    both.compare(NEAREST, f"SELECT a_id, count(*), sum(b_id) FROM ({pairs}) x GROUP BY 1")
    assert both.db.value("SELECT min(count) FROM found") == 50000


def test_in_parallel(both):
    d = both.create("point", rows=(600, 300)).of()
    both.go_parallel("a", "b")
    both.compare(NEAREST, tied(d))
