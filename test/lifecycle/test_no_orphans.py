"""No engine outlives its server, and none makes a postmaster that is PID 1 restart the database."""

import signal

import pytest

from harness import explain
from harness.libpq import SqlError
from harness.server import processes, wait_until
from kinds import Kind
from staged import LOST_ENGINE, await_exit, staged_server, watched

IDS = range(1, 20_001)
TABLE = f"""CREATE TABLE line WITH (parallel_workers = 2) AS
            SELECT id, point(id, 0) AS p FROM generate_series(1, {len(IDS)}) id; ANALYZE line"""
JOIN = Kind(
    "GpuDistanceJoin",
    "SELECT a.id, b.id FROM line a JOIN line b ON a.p <-> b.p <= 0.5",
    [(i, i) for i in IDS],
)


@pytest.fixture(scope="module", params=["plain", "contained"])
def running(request, tree, device):
    """The node is forced, so it starts in the engine, and fails if that is lost."""
    settings = {
        "gpujoin.device": device,
        "gpujoin.force": "on",
        "max_parallel_workers_per_gather": 0,
    }
    with staged_server(tree, settings, request.param == "contained") as server:
        with server.connect() as db:
            db.execute(TABLE)
            explain.join_node(explain.planned(db, JOIN.query), JOIN.node)
        yield server


@pytest.fixture
def server(running):
    """Whatever a test has done to it, it runs the next join."""
    with watched(running):
        yield running
        running.resume()
        with running.session() as db:
            assert db.execute(JOIN.query) == JOIN.answer


@pytest.fixture
def db(server):
    with server.session() as session:
        session.backend_pid = session.value("SELECT pg_backend_pid()")
        yield session


def deaths(server):
    return server.log.read_text().count("terminated by signal")


def parent_of(pid):
    return processes()[pid][1]


def test_a_smart_shutdown_lets_the_join_finish(server):
    with server.session() as db:
        engine = server.stall(db, JOIN.query, "match")
        smart = "received smart shutdown"
        server.kill(server.postmaster(), signal.SIGTERM)
        wait_until(lambda: smart in server.log.read_text(), "the shutdown to begin")
        server.resume()
        assert db.receive() == JOIN.answer
    server.wait()
    assert engine not in processes()
    server.start()


@pytest.mark.parametrize(
    "how", [signal.SIGINT, signal.SIGQUIT, signal.SIGKILL], ids=["fast", "immediate", "killed"]
)
def test_no_engine_outlives_the_server(server, db, how):
    engine = server.stall(db, JOIN.query, "match")
    family, before = server.descendants(), deaths(server)
    server.stop(how)
    if how != signal.SIGKILL:
        assert engine not in processes()
    for process in family:
        await_exit(process)
    with pytest.raises(SqlError):
        db.receive()
    assert deaths(server) == before
    server.resume()
    server.start()


def test_an_engine_that_hangs_does_not_hold_up_a_shutdown(server, db):
    engine = server.stall(db, JOIN.query, "match")
    server.kill(engine, signal.SIGSTOP)
    server.stop(signal.SIGINT)
    assert engine not in processes()
    server.start()


@pytest.mark.parametrize("whom", ["backend", "parent", "worker"])
def test_a_killed_process_restarts_the_database_once(server, db, whom):
    """PostgreSQL does that much. An orphan that died badly would cause another restart."""
    if whom == "worker":
        JOIN.prepare(db, parallel=True)
    engine = server.stall(db, JOIN.query, "suspended" if whom == "worker" else "match")
    workers = "SELECT min(pid) FROM pg_stat_activity WHERE leader_pid IS NOT NULL"
    with server.connect() as admin:
        inner = admin.value(workers) if whom == "worker" else db.backend_pid
    before = deaths(server)

    server.kill(parent_of(engine) if whom == "parent" else server.outer_pid(inner), signal.SIGKILL)
    with pytest.raises(SqlError):
        db.receive()
    await_exit(engine)
    server.await_restart()
    assert deaths(server) == before + 1


def test_a_terminated_parent_takes_the_engine_with_it(server, db):
    engine = server.stall(db, JOIN.query, "match")
    server.kill(parent_of(engine), signal.SIGTERM)
    with pytest.raises(SqlError, match=f"{LOST_ENGINE}|terminating connection"):
        db.receive()
    await_exit(engine)


@pytest.mark.parametrize("then", ["fetches", "is terminated"])
def test_an_engine_that_dies_under_an_idle_cursor_is_reaped_and_logged(server, db, then):
    db.execute(
        f"""BEGIN; SET cursor_tuple_fraction = 1; SET gpujoin.batch_rows = 20;
            DECLARE c CURSOR FOR {JOIN.source}; MOVE 1 IN c"""
    )
    (engine,) = server.engines()
    before = deaths(server)
    server.kill(engine, signal.SIGKILL)
    await_exit(engine)
    if then == "fetches":
        with pytest.raises(SqlError, match=LOST_ENGINE):
            db.execute("FETCH ALL FROM c")
    else:
        with server.connect() as admin:
            assert admin.value(f"SELECT pg_terminate_backend({db.backend_pid}, 20000)")
    wait_until(lambda: deaths(server) > before, "the log to say so")
