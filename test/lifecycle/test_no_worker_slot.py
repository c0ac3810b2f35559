"""With every worker slot taken, the engine cannot start, and a node runs PostgreSQL's own plan."""

import contextlib

import pytest

from harness import explain
from harness.libpq import SqlError
from harness.server import running_server, wait_until

NO_SLOT = "53400"
ROWS = 4000  # enough for a node to want the engine

# The rows lie on a line, one apart.
QUERIES = {
    "GpuDistanceJoin": ("SELECT a.id, b.id FROM t a JOIN t b ON a.p <-> b.p <= 1", 3 * ROWS - 2),
    "GpuKnnJoin": (
        "SELECT a.id, n.id FROM t a, LATERAL (SELECT id FROM t b ORDER BY b.p <-> a.p LIMIT 3) n",
        3 * ROWS,
    ),
}
PAIRS, _ = QUERIES["GpuDistanceJoin"]


@pytest.fixture(scope="module")
def server(tree):
    settings = {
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


@pytest.mark.parametrize("node", QUERIES)
def test_a_node_chosen_by_cost_goes_on(server, db, node):
    query, rows = QUERIES[node]
    db.set("gpujoin.device", "auto")
    with slot_taken(server):
        figures = explain.join_node(explain.analyze(db, query), node)
        assert figures["Native Rows"] == ROWS
        assert "refused" in figures["Native Reason"]
        assert len(db.execute(query)) == rows
    assert server.engines() == []
    assert "No background worker slot is free" in server.log.read_text()


def test_who_asks_for_the_engine_is_told(server, db):
    with slot_taken(server):
        for statement in (
            "SELECT count(*) FROM eps_selfjoin('t', 'p', 1)",
            f"SET gpujoin.force = on; {PAIRS}",
            f"SET gpujoin.device = gpu; {PAIRS}",
        ):
            with pytest.raises(SqlError, match=f"{NO_SLOT}(?s:.*)max_worker_processes"):
                db.execute(statement)
