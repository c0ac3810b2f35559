"""The engine's start, cancelling, its death and its exit."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from harness import tables
from harness.libpq import SqlError
from harness.server import processes, wait_until
from joins import Joins

SMALL_JOIN = "SELECT count(*) FROM eps_selfjoin('small', 'x', 1)"
SMALL_PAIRS = 999
QUERY_CANCELED = "57014"

# Those that count return no row until they are done. The others spend their time returning rows.
LONG_JOINS = {
    "returning": "SELECT sum(distance) FROM eps_selfjoin('large', 'v', 2)",
    "matching": "SELECT sum(neighbors) FROM eps_count('large', 'v', 1, metric => 'angular')",
    "threshold node": "SELECT sum(a.id) FROM large a JOIN large b ON a.v <-> b.v <= 2",
    "counting node": "SELECT count(*) FROM large a JOIN large b ON a.v <-> b.v <= 2",
    "nearest node": """SELECT count(*) FROM (SELECT point(id, 0) AS v FROM large) a, LATERAL
                       (SELECT FROM large b ORDER BY a.v <-> point(b.id, 1) LIMIT 9000) n""",
}


@pytest.fixture
def large(db, rng, device):
    """Two clumps one degree apart, so that only float64 can decide the pairs between them."""
    rows = 3_000_000 if device == "gpu" else 300_000
    points = np.c_[np.arange(rows) % 2, np.zeros(rows)] + rng.normal(0, 1e-15, (rows, 2))
    tables.load(db, "large", {"id": ("int4", np.arange(rows)), "v": ("point", points)})


def started_engine(server, db):
    assert db.value(SMALL_JOIN) == SMALL_PAIRS
    (engine,) = server.engines()
    return engine


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def begin_long_join(server, db, query):
    """Returns once the engine is at work on it."""
    engine = started_engine(server, db)
    db.set("gpujoin.force", "on")
    before = cpu_seconds(engine)
    db.send(query)
    wait_until(lambda: cpu_seconds(engine) > before + 0.05, "the engine to get busy")
    time.sleep(0.7)
    return engine


def set_idle_timeout(db, seconds):
    db.execute(f"ALTER SYSTEM SET gpujoin.engine_idle_timeout = {seconds}")
    db.execute("SELECT pg_reload_conf()")
    wait_until(lambda: db.value("SHOW gpujoin.engine_idle_timeout") == f"{seconds}s", "the reload")


def assert_freed(server, db, engine):
    """The same engine comes to rest, and answers the next join."""

    def at_rest():
        before = cpu_seconds(engine)
        time.sleep(0.3)
        return cpu_seconds(engine) - before < 0.015

    wait_until(at_rest, "the engine to stop working", 5)
    assert started_engine(server, db) == engine


def test_first_use_starts_one_engine(server, db, device):
    db.execute("SELECT gpujoin_distance('{0}'::float8[], '{1}'::float8[])")
    assert server.engines() == []
    sessions = [server.connect() for _ in range(6)]
    for session in sessions:
        session.send(SMALL_JOIN)
    for session in sessions:
        with session:
            assert session.receive() == [(SMALL_PAIRS,)]
    wait_until(lambda: len(server.engines()) == 1, "spare engines to leave")
    Joins(db, device).plan(SMALL_JOIN)
    (socket,) = server.data.glob("pgsql_tmp*.sock")
    assert socket.stat().st_mode & 0o077 == 0


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("kind", LONG_JOINS)
def test_cancel_timeout_and_disconnection_free_the_engine(server, db, kind):
    engine = begin_long_join(server, db, LONG_JOINS[kind])
    db.cancel()
    with pytest.raises(SqlError, match=f"{QUERY_CANCELED}.*user request"):
        db.receive()
    assert_freed(server, db, engine)

    with pytest.raises(SqlError, match=f"{QUERY_CANCELED}.*timeout"):
        db.execute(f"SET LOCAL statement_timeout = '1s'; {LONG_JOINS[kind]}")
    assert_freed(server, db, engine)

    with server.connect() as doomed:
        backend = doomed.value("SELECT pg_backend_pid()")
        begin_long_join(server, doomed, LONG_JOINS[kind])
        assert db.value(f"SELECT pg_terminate_backend({backend}, 10000)")
    assert_freed(server, db, engine)


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("kind", [kind for kind in LONG_JOINS if kind != "matching"])
def test_a_killed_engine_fails_its_join_and_no_more(server, db, kind):
    engine = begin_long_join(server, db, LONG_JOINS[kind])
    os.kill(engine, signal.SIGKILL)
    with pytest.raises(SqlError, match=r"ERROR.*engine"):
        db.receive()
    wait_until(lambda: engine not in processes(), "the engine to die")
    assert started_engine(server, db) != engine


def test_an_engine_killed_between_joins_goes_unnoticed(server, db):
    engine = started_engine(server, db)
    os.kill(engine, signal.SIGKILL)
    wait_until(lambda: engine not in processes(), "the engine to die")
    assert started_engine(server, db) != engine


def test_the_engine_exits_when_idle_and_not_before(server, db):
    db.execute("LOAD 'gpujoin'")
    set_idle_timeout(db, 1)
    db.execute("BEGIN; SET LOCAL gpujoin.batch_rows = 10")
    db.execute(
        "DECLARE slow CURSOR FOR SELECT * FROM eps_selfjoin('small', 'x', 1); MOVE 1 IN slow"
    )
    (engine,) = server.engines()
    time.sleep(2)
    assert len(db.execute("FETCH ALL FROM slow")) == SMALL_PAIRS - 1
    db.execute("COMMIT")
    wait_until(lambda: engine not in processes(), "the idle engine to exit", 20)
    assert db.value(SMALL_JOIN) == SMALL_PAIRS


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGQUIT], ids=["fast", "immediate"])
def test_no_engine_outlives_the_server(server, db, how):
    engine = begin_long_join(server, db, LONG_JOINS["matching"])
    server.stop(how)
    wait_until(lambda: engine not in processes(), "the engine to exit", 10)
    server.start()
    with server.connect() as again:
        assert again.value(SMALL_JOIN) == SMALL_PAIRS
