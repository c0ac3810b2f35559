"""What pg_stat_activity shows while the engine is held. test_monitoring.py has GpuJoinBuffer."""

import pytest

from harness.server import wait_until
from kinds import KINDS
from staged import staged_server, stop_engine, watched

PAIRS = KINDS["pairs"]


@pytest.fixture(scope="module")
def running(tree, device):
    with staged_server(tree, {"gpujoin.device": device}) as server:
        yield server


@pytest.fixture
def server(running):
    with watched(running) as own:
        yield own


def await_event(db, pid, name):
    shown = name if int(db.value("SHOW server_version_num")) >= 170000 else "Extension"
    state = f"SELECT wait_event_type, wait_event FROM pg_stat_activity WHERE pid = {pid}"
    wait_until(lambda: db.execute(state) == [("Extension", shown)], name)


@pytest.mark.parametrize(
    ("phase", "name"),
    [("start", "GpuJoinStart"), ("read", "GpuJoinReply"), ("match", "GpuJoinResults")],
)
def test_a_backend_names_what_it_waits_for(server, phase, name):
    if phase == "start":
        stop_engine(server)
    with server.session() as db, server.session() as watcher:
        pid = db.value("SELECT pg_backend_pid()")
        PAIRS.prepare(db, parallel=False)
        server.stall(db, PAIRS.query, phase)
        await_event(watcher, pid, name)
        server.resume()
        assert db.receive() == PAIRS.answer
