"""With every worker slot taken, a node that was chosen by cost runs an engine of its own."""

import contextlib

import pytest

from harness import explain
from harness.libpq import SqlError
from harness.server import running_server, wait_until

NO_SLOT = "53400"
ROWS = 20_000

# The rows lie on a line, one apart.
QUERIES = {
    "GpuDistanceJoin": ("SELECT a.id, b.id FROM t a JOIN t b ON a.p <-> b.p <= 1", 3 * ROWS - 2),
    "GpuKnnJoin": (
        "SELECT a.id, n.id FROM t a, LATERAL (SELECT id FROM t b ORDER BY b.p <-> a.p LIMIT 3) n",
        3 * ROWS,
    ),
}
PAIRS, PAIR_COUNT = QUERIES["GpuDistanceJoin"]


@pytest.fixture(scope="module")
def server(tree, device):
    settings = {
        "gpujoin.device": device,
        "session_preload_libraries": "gpujoin",
        "max_worker_processes": 1,
        "max_logical_replication_workers": 0,
    }
    with running_server(tree, settings) as own:
        own.create_extensions(optional=False)
        with own.connect() as db:
            db.execute(
                f"""CREATE TABLE t WITH (parallel_workers = 2) AS
                    SELECT id, point(id, 0) AS p FROM generate_series(1, {ROWS}) id; ANALYZE t"""
            )
        yield own
        assert "reinitializing" not in own.log.read_text(), "the database restarted"


@contextlib.contextmanager
def slot_taken(server):
    """By the worker of a parallel query."""
    workers = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'parallel worker'"
    with server.connect() as hog, server.connect() as watcher:
        wait_until(lambda: not watcher.value(workers), "the slot to be free")
        hog.execute("SET parallel_setup_cost = 0; SET parallel_leader_participation = off")
        hog.send("SELECT count(pg_sleep(60)) FROM t")
        wait_until(lambda: watcher.value(workers), "the worker to start")
        try:
            yield
        finally:
            hog.cancel()
            with pytest.raises(SqlError, match="canceling"):
                hog.receive()


def assert_nothing_left(server):
    wait_until(lambda: not server.engines(), "the engine to go", 10)
    wait_until(lambda: not list(server.data.glob("pgsql_tmp.gpujoin.sock*")), "its socket", 10)


@pytest.mark.parametrize("node", QUERIES)
def test_a_node_chosen_by_cost_goes_on(server, db, device, node):
    query, rows = QUERIES[node]
    with slot_taken(server):
        assert explain.join_node(explain.analyze(db, query), node)["Device"] == device
        assert len(db.execute(query)) == rows
    assert_nothing_left(server)


def test_its_engine_ends_with_it_however_it_ends(server, db):
    with slot_taken(server):
        with pytest.raises(SqlError, match="division by zero"):
            db.execute(f"SELECT 1 / (20 - row_number() OVER ()) FROM ({PAIRS}) j")
        assert_nothing_left(server)

        with server.connect() as doomed:
            backend = doomed.value("SELECT pg_backend_pid()")
            for session in (db, doomed):
                session.execute(f"BEGIN; DECLARE c CURSOR FOR {PAIRS}; MOVE 1 IN c")
            assert len(server.engines()) == 2
            assert db.value(f"SELECT pg_terminate_backend({backend}, 10000)")
        assert len(db.execute("FETCH ALL FROM c")) == PAIR_COUNT - 1
        db.execute("COMMIT")
        assert_nothing_left(server)


def test_who_asks_for_the_engine_is_told(server, db):
    with slot_taken(server):
        for statement in (
            "SELECT count(*) FROM eps_selfjoin('t', 'p', 1)",
            f"SET gpujoin.force = on; {PAIRS}",
        ):
            with pytest.raises(SqlError, match=f"{NO_SLOT}(?s:.*)max_worker_processes"):
                db.execute(statement)
