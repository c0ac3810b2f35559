"""A snapshot can see a primary key twice, so no node may rely on one being unique.

Another session deletes the row after the snapshot is taken, and this one inserts the key again.
"""

import pytest

from differential import HASH, NEAREST, THRESHOLD
from harness.libpq import Connection, SqlError

NEAR = "ON a.v <-> b.v <= 1.5"
TOP = "LATERAL (SELECT id FROM b ORDER BY b.v <-> a.v, b.id LIMIT 2) b"
QUERIES = {
    "count": (THRESHOLD, f"SELECT a.id, count(*) FROM a JOIN b {NEAR} GROUP BY a.id"),
    "left": (THRESHOLD, f"SELECT a.id, count(b.id) FROM a LEFT JOIN b {NEAR} GROUP BY a.id"),
    "self": (THRESHOLD, f"SELECT a.id, b.id AS n FROM a JOIN a b {NEAR} AND a.id <> b.id"),
    "nearest": (NEAREST, f"SELECT a.id, count(*) FROM a, {TOP} GROUP BY a.id"),
    "hash": (HASH, "SELECT a.id, count(*) FROM a JOIN b ON a.k = b.k GROUP BY a.id"),
}


@pytest.fixture
def twice(both, request):
    db = both.db
    for table in "ab":
        db.execute(
            f"""CREATE TABLE {table} (id int PRIMARY KEY, k int, v point);
                INSERT INTO {table} SELECT i, i / 3, point(i, 0) FROM generate_series(1, 300) i;
                ANALYZE {table}"""
        )
    both.hash_joins = True
    schema = db.value("SELECT current_schema")
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM a")
    with Connection(request.config.option.server) as other:
        other.execute(f"DELETE FROM {schema}.a WHERE id = 1")
    db.execute("INSERT INTO a VALUES (1, 7, point(20, 0))")
    assert db.value("SELECT count(*) FROM a WHERE id = 1") == 2
    return both


@pytest.mark.parametrize("name", QUERIES)
def test_a_node_gives_postgresqls_rows(twice, name):
    twice.compare(*QUERIES[name])


@pytest.mark.parametrize("call", ["eps_count('a', 'v', 1)", "eps_selfjoin('a', 'v', 1)"])
def test_a_function_refuses_the_id(twice, call):
    with pytest.raises(SqlError, match="21000"):
        twice.db.execute(f"SELECT * FROM {call}")
