"""Every kind of join, held in each of its phases while the engine or a backend is ended."""

import signal

import pytest

from harness import explain
from harness.libpq import SqlError
from harness.server import wait_until
from kinds import KINDS, rotate
from staged import LOST_ENGINE, assert_freed, await_exit, staged_server, stop_engine, watched

PHASES = ("read", "plan", "upload", "build", "match", "suspended", "return")
ENDINGS = {"cancel": "canceling statement", "terminate": "terminating|closed the connection"}
PAIRS = KINDS["pairs"]


@pytest.fixture(scope="module")
def plain(tree, device):
    with staged_server(tree, {"gpujoin.device": device}) as server:
        yield server


@pytest.fixture(scope="module")
def contained(tree, device):
    with staged_server(tree, {"gpujoin.device": device}, contained=True) as server:
        yield server


@pytest.fixture
def server(request):
    with watched(request.getfixturevalue(getattr(request, "param", "plain"))) as own:
        yield own


@pytest.mark.parametrize("name", ["partitioned", "partitioned_node"])
def test_the_partitioned_kinds_are_partitioned(server, db, name):
    kind = KINDS[name]
    kind.prepare(db, parallel=False)
    assert explain.join_node(explain.analyze(db, kind.query), kind.node)["Partitions"] > 1


@pytest.mark.parametrize("name", [name for name in KINDS if name.endswith(("_node", "_self"))])
def test_the_self_kinds_alone_probe_themselves(server, db, name):
    kind = KINDS[name]
    kind.prepare(db, parallel=False)
    node = explain.join_node(explain.analyze(db, kind.query), kind.node)
    assert bool(node.get("Self Probe")) == name.endswith("_self")


def phases_of(name):
    """A hash join's kernels read the rows where they lie, and eps_suggest returns one row."""
    absent = {"upload"} if "hash" in name else set()
    absent |= {"suspended", "return"} if name == "suggest" else set()
    return [phase for phase in PHASES if phase not in absent]


def cases():
    """Each kind in each phase, and as PID 1 in one."""
    for name in KINDS:
        for phase in phases_of(name):
            yield "plain", name, phase
        yield "contained", name, rotate([p for p in phases_of(name) if p != "upload"], name, 0)


@pytest.mark.parametrize(("server", "name", "phase"), list(cases()), indirect=["server"])
def test_a_killed_engine_fails_only_its_joins(server, name, phase, device, seed):
    if phase == "upload" and device != "gpu":
        pytest.skip("gpu: only a GPU has this phase")
    kind, turn = KINDS[name], PHASES.index(phase) + seed
    with server.session() as db, server.session() as other:
        other.execute("BEGIN; CREATE TEMP TABLE kept AS SELECT 1")
        kind.prepare(db, parallel=rotate((False, True), name, turn))
        engine = server.stall(db, kind.query, phase)
        server.kill(engine, rotate((signal.SIGKILL, signal.SIGTERM, signal.SIGHUP), name, turn))
        with pytest.raises(SqlError, match=LOST_ENGINE):
            db.receive()
        await_exit(engine)
        server.resume()
        assert db.execute(kind.query) == kind.answer
        assert other.value("TABLE kept") == 1


@pytest.mark.parametrize("server", ["plain", "contained"], indirect=True)
def test_an_engine_killed_as_it_starts_is_started_again_but_not_for_ever(server):
    def kill_and_stall_the_next(engine):
        (server.data / "stall-listen").touch()
        server.kill(engine, signal.SIGKILL)
        await_exit(engine)

    stop_engine(server)
    with server.session() as db:
        server.kill(server.stall(db, PAIRS.query, "start"), signal.SIGKILL)
        assert db.receive() == PAIRS.answer

        stop_engine(server)
        kill_and_stall_the_next(server.stall(db, PAIRS.query, "start"))
        for _ in range(2):
            wait_until(lambda: not (server.data / "stall-listen").exists(), "another engine")
            kill_and_stall_the_next(*server.engines())
        with pytest.raises(SqlError, match=r"58000.*the gpujoin engine did not start"):
            db.receive()
        server.resume()
        assert db.execute(PAIRS.query) == PAIRS.answer


def end_join(server, kind, parallel, phase, how, whom):
    with server.session() as db, server.session() as admin:
        backend = db.value("SELECT pg_backend_pid()")
        kind.prepare(db, parallel)
        engine = server.stall(db, kind.query, phase)
        assert admin.value("SELECT memory_bytes FROM gpujoin_engine") > 0
        victims = f"FROM pg_stat_activity WHERE {whom} = {backend}"
        assert any(sent for (sent,) in admin.execute(f"SELECT pg_{how}_backend(pid) {victims}"))
        with pytest.raises(SqlError, match=ENDINGS[how]):
            db.receive()
        if phase == "read":
            server.resume()  # the stalled thread is the one that would see the client go
        assert_freed(admin)
        server.resume()
        assert admin.execute(PAIRS.query) == PAIRS.answer
        assert server.engines() == [engine]


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(
    ("server", "how"), [("plain", "cancel"), ("contained", "terminate")], indirect=["server"]
)
def test_the_engine_frees_the_join_of_an_ended_backend(server, name, how, seed):
    phases = [phase for phase in phases_of(name) if phase != "upload"]
    turn = seed + (how == "terminate")
    parallel = rotate((False, True), name, turn)
    end_join(server, KINDS[name], parallel, rotate(phases, name, 3 * turn), how, "pid")


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(
    ("server", "how"), [("plain", "terminate"), ("contained", "cancel")], indirect=["server"]
)
def test_the_engine_frees_the_join_of_an_ended_worker(server, name, how, seed):
    phases = ("read", "match", "suspended") if KINDS[name].workers_match else ("read",)
    phase = rotate(phases, name, seed + (how == "terminate"))
    end_join(server, KINDS[name], True, phase, how, "leader_pid")
