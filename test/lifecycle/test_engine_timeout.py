"""An engine that makes no progress is replaced, and one that only waits or works is not."""

import signal
import time

import pytest

from harness.libpq import SqlError
from harness.server import wait_until
from kinds import KINDS
from staged import await_exit, staged_server, watched

PAIRS = KINDS["pairs"]
STALLED = r"58000.*the gpujoin engine stopped (making progress|unexpectedly)"
TIMEOUT = 2


@pytest.fixture(scope="module")
def running(tree, device):
    with staged_server(tree, {"gpujoin.device": device, "gpujoin.engine_timeout": TIMEOUT}) as own:
        yield own


@pytest.fixture
def server(running):
    with watched(running):
        yield running


@pytest.fixture
def db(server):
    with server.session() as session:
        assert session.execute(PAIRS.query) == PAIRS.answer
        yield session


def assert_replaced(server, db, old):
    await_exit(old)
    assert f"replacing the gpujoin engine (PID {old})" in server.log.read_text()
    assert db.execute(PAIRS.query) == PAIRS.answer


@pytest.mark.parametrize("parallel", [False, True], ids=["serial", "parallel"])
@pytest.mark.parametrize("name", ["pairs", "nearest_node"])
def test_an_engine_that_is_stopped_in_a_join(server, db, name, parallel):
    KINDS[name].prepare(db, parallel)
    engine = server.stall(db, KINDS[name].query, "match")
    server.kill(engine, signal.SIGSTOP)
    with pytest.raises(SqlError, match=STALLED):
        db.receive()
    server.resume()
    assert_replaced(server, db, engine)


def test_an_engine_that_is_stopped_between_joins(server, db):
    (engine,) = server.engines()
    server.kill(engine, signal.SIGSTOP)
    assert db.execute("TABLE gpujoin_activity") == []
    assert_replaced(server, db, engine)


def test_a_join_whose_threads_are_stuck(server, db):
    (engine,) = server.engines()
    server.order("freeze-build")
    with pytest.raises(SqlError, match=STALLED):
        db.execute(PAIRS.query)
    server.resume()
    assert_replaced(server, db, engine)


def test_long_work_is_no_stall(server, db):
    engines = server.engines()
    server.order("spin-build")
    db.send(PAIRS.query)
    wait_until(server.has_reached, "the work to begin")
    time.sleep(2 * TIMEOUT)
    server.resume()
    assert db.receive() == PAIRS.answer
    assert server.engines() == engines


def test_a_slow_table_and_a_slow_consumer_are_no_stall(server, db):
    engines = server.engines()
    with server.session() as reader:
        reader.execute(
            f"""SET gpujoin.batch_rows = 20; BEGIN; DECLARE c CURSOR FOR {PAIRS.source};
                MOVE 1 IN c"""
        )
        db.execute(
            f"""CREATE TEMP VIEW slow AS
                SELECT * FROM t WHERE id <> 9 OR pg_sleep({2 * TIMEOUT})::text = ''"""
        )
        assert db.execute(PAIRS.query.replace("'t'", "'slow'")) == PAIRS.answer
        assert len(reader.execute("FETCH ALL FROM c")) == len(PAIRS.rows) - 1
    assert server.engines() == engines
