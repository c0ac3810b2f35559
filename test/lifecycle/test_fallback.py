"""A node that was chosen by cost gives PostgreSQL's rows whatever becomes of the engine."""

import signal

import pytest

from harness import explain
from harness.libpq import SqlError
from harness.server import running_server, wait_until
from kinds import KINDS, ROWS, TABLE, rotate
from staged import LOST_ENGINE, await_exit, staged_server, stop_engine, watched
from switching import LOST

LEFT = "gpujoin leaves the rest of a join to PostgreSQL's own plan"
NODES = ("threshold_node", "nearest_node", "fused_threshold", "threshold_self", "nearest_self")
PHASES = ("read", "build", "match", "return")
PAIRS = KINDS["threshold_node"]
WORKERS = pytest.mark.parametrize("parallel", [False, True], ids=["serial", "parallel"])


@pytest.fixture(scope="module")
def staged(tree, device):
    """Under gpujoin.device = gpu a failure is an error, so a GPU is only offered."""
    with staged_server(tree, {"gpujoin.device": "auto" if device == "gpu" else device}) as server:
        yield server


@pytest.fixture
def server(staged):
    with watched(staged) as own:
        yield own


def by_cost(db, kind, parallel=False):
    kind.prepare(db, parallel)
    # A kNN join has no workers if its subquery has some of its own.
    db.execute("SET gpujoin.force = off; SET parallel_setup_cost = 50")
    assert explain.our_nodes(explain.planned(db, kind.query), kind.node)


def logged_since(server, size):
    return server.log.read_bytes()[size:].decode()


def kill_in(server, db, query, phase):
    """Returns what the query gives, and what the server logs."""
    size = server.log.stat().st_size
    engine = server.stall(db, query, phase)
    server.kill(engine, signal.SIGKILL)
    await_exit(engine)
    server.resume()
    return db.receive(), logged_since(server, size)


@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("name", NODES)
def test_a_killed_engine_costs_no_row(server, db, name, phase, seed):
    kind = KINDS[name]
    by_cost(db, kind, parallel=rotate((False, True), name, PHASES.index(phase) + seed))
    rows, log = kill_in(server, db, kind.query, phase)
    assert rows == kind.answer
    assert LEFT in log
    assert "The cause: the gpujoin engine" in log


@WORKERS
@pytest.mark.parametrize("phase", ["read", "match", "return"])
@pytest.mark.parametrize("name", ["hash_node", "fused_hash"])
def test_a_killed_engine_costs_a_hash_join_no_row(server, db, name, phase, parallel):
    """The table is too small for the node to be chosen by cost."""
    kind = KINDS[name]
    kind.prepare(db, parallel)
    db.set("gpujoin.debug_switch_rows", -1)
    rows, log = kill_in(server, db, kind.query, phase)
    assert rows == kind.answer
    assert LEFT in log


def test_an_engine_killed_before_the_build_costs_no_row(server, db):
    by_cost(db, PAIRS)
    stop_engine(server)
    assert kill_in(server, db, PAIRS.query, "start")[0] == PAIRS.answer


@pytest.mark.parametrize("setting", ["gpujoin.force = on", "gpujoin.device = gpu"])
def test_who_asks_for_the_engine_is_told_of_its_loss(server, db, device, setting):
    by_cost(db, PAIRS)
    db.execute(f"SET {setting}")
    if "gpu" in setting.split() and device != "gpu":
        with pytest.raises(SqlError, match="no GPU is usable"):
            db.execute(PAIRS.query)
        return
    with pytest.raises(SqlError, match=LOST_ENGINE):
        kill_in(server, db, PAIRS.query, "match")


@WORKERS
def test_refused_memory_costs_no_row(server, db, parallel):
    by_cost(db, PAIRS, parallel)
    stop_engine(server)
    size = server.log.stat().st_size
    server.order("no-pages")
    assert db.execute(PAIRS.query) == PAIRS.answer
    assert "The cause: the system has no memory left" in logged_since(server, size)


def test_no_free_worker_slot_costs_no_row(tree):
    """The only slot is taken by the worker of a parallel query."""
    settings = {
        "gpujoin.device": "auto",
        "session_preload_libraries": "gpujoin",
        "max_worker_processes": 1,
        "max_logical_replication_workers": 0,
    }
    workers = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'parallel worker'"
    with running_server(tree, settings) as server:
        server.create_extensions(optional=False)
        with server.connect() as db, server.connect() as hog:
            db.execute(TABLE)
            hog.execute("SET parallel_setup_cost = 0; SET parallel_leader_participation = off")
            hog.send("SELECT count(pg_sleep(60)) FROM t")
            wait_until(lambda: db.value(workers), "the worker to start")
            by_cost(db, PAIRS)
            assert db.execute(PAIRS.query) == PAIRS.answer
            node = explain.join_node(explain.analyze(db, PAIRS.query), PAIRS.node)
            hog.cancel()
            with pytest.raises(SqlError, match="canceling"):
                hog.receive()
        assert (node["Native Rows"], node["Native Reason"]) == (ROWS, LOST)
        assert LEFT in server.log.read_text()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM few(2) a JOIN few(3) b ON a.p <-> b.p <= 1",
        """SELECT (SELECT count(*) FROM few(i) a JOIN few(i) b ON a.p <-> b.p <= 1)
           FROM generate_series(1, 5) i""",
    ],
    ids=["once", "rescanned"],
)
def test_small_inputs_start_no_engine(server, db, query):
    db.execute(
        """SET max_parallel_workers_per_gather = 0;
           CREATE OR REPLACE FUNCTION few(n int) RETURNS TABLE (p point) ROWS 20000 STABLE
           LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT point(generate_series(1, n), 0); END'"""
    )
    stop_engine(server)
    node = explain.join_node(explain.analyze(db, query), PAIRS.node)
    assert node["Native Rows"] > 0
    assert "Device" not in node
    assert not server.engines()


def test_the_first_page_of_a_cursor_starts_no_engine(server, db):
    query = f"DECLARE c CURSOR FOR {PAIRS.source}"
    db.execute("BEGIN; SET max_parallel_workers_per_gather = 0")
    assert explain.our_nodes(explain.planned(db, query), PAIRS.node)
    stop_engine(server)
    rows = db.execute(f"{query}; FETCH 5 FROM c")
    assert not server.engines()
    assert sorted(rows + db.execute("FETCH ALL FROM c")) == PAIRS.rows
