"""Inner rows that outgrow the memory limit go on in temporary files."""

import pytest

from differential import NEAREST, THRESHOLD
from harness import explain
from harness.libpq import SqlError

LIMIT_KB = 56 * 1024
FILES = "SELECT count(*) FROM pg_ls_dir('base/pgsql_tmp', true, false) name WHERE name ~ '{}\\.'"

QUERIES = {
    THRESHOLD: """SELECT a.id AS a_id, b.id AS b_id, b.tag || a.tag AS tags, right(b.wide, a.id)
                  FROM a LEFT JOIN b ON a.v <-> b.v <= 0.75 AND a.id <> b.id""",
    NEAREST: """SELECT a.id AS a_id, n.id AS b_id, n.tag || a.tag AS tags, right(n.wide, a.id)
                FROM a, LATERAL (SELECT * FROM b WHERE a.id <> b.id
                                 ORDER BY a.v <-> b.v, id LIMIT 3) n""",
}


@pytest.fixture(params=QUERIES)
def node(request, both):
    """64 MB of distant rows, of unknown width, come first, so rows of every class are in files."""
    both.create("point", rows=(30, 90))
    both.db.execute(
        f"""ALTER TABLE b RENAME TO near; CREATE UNLOGGED TABLE b (LIKE near, wide text);
            ALTER TABLE b ALTER wide SET STORAGE plain, ALTER wide SET STATISTICS 0;
            INSERT INTO b (id, v, wide) SELECT 1000 + i, point(i, 1000), repeat('x', 8000) || i
            FROM generate_series(1, 8000) i;
            INSERT INTO b SELECT *, repeat(md5(id::text), nullif(id % 250, 7)) FROM near;
            ANALYZE b; SET synchronize_seqscans = off; SET gpujoin.cpu_threads = 1;
            SET gpujoin.host_memory_limit = {LIMIT_KB}"""
    )
    return request.param


def files_left(db):
    assert "WARNING" not in "".join(db.notices), "a file was left open"
    return db.value(FILES.format(f"^pgsql_tmp{db.value('SELECT pg_backend_pid()')}"))


def assert_spilled(figures):
    assert figures["Inner Row Memory"] <= LIMIT_KB
    assert figures["Inner Row Disk"] > 4096


def test_alone(both, node):
    query = QUERIES[node]
    assert_spilled(both.compare(node, query))
    assert both.rows() > 30

    both.db.execute(f"BEGIN; DECLARE c CURSOR FOR {query}; FETCH 1 FROM c")
    assert files_left(both.db) > 0
    both.db.execute("COMMIT")
    assert files_left(both.db) == 0

    both.db.set("temp_file_limit", "1MB")
    with pytest.raises(SqlError, match="temp_file_limit"):
        both.db.execute(query)
    assert files_left(both.db) == 0

    # The node is not offered when the rows are known to be too wide.
    both.db.execute(
        """ALTER TABLE b ALTER wide SET STATISTICS 1; ANALYZE b;
           SET gpujoin.force = off; SET gpujoin.explain_choice = on"""
    )
    assert not explain.our_nodes(explain.planned(both.db, query))
    assert "not fit" in "".join(both.db.notices)


def test_in_parallel_and_again(both, node):
    query = QUERIES[node]
    both.go_parallel("a", "b")
    both.db.set("parallel_leader_participation", "off")
    assert_spilled(both.compare(node, query))

    both.db.execute(
        """RESET parallel_leader_participation;
           SET enable_material = off; SET enable_hashjoin = off; SET enable_mergejoin = off"""
    )
    twice = f"SELECT * FROM generate_series(0, 1) x LEFT JOIN ({query} OFFSET 0) j ON a_id % 2 = x"
    assert both.compare(node, twice)["Actual Loops"] > 1
    assert files_left(both.db) == 0
