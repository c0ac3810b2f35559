"""An engine that is of another version, replaced, missing or broken, or that finds no GPU."""

import os
import shutil
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.libpq import SqlError
from kinds import KINDS
from staged import await_exit, staged_server, stop_engine, watched

PAIRS = KINDS["pairs"]


@pytest.fixture(scope="module")
def running(tree, device):
    with staged_server(tree, {"gpujoin.device": device}) as server:
        yield server


@pytest.fixture
def server(running):
    stop_engine(running)
    with watched(running):
        yield running
        stop_engine(running)
        running.install(running.built("staged"))
        with running.session() as db:
            assert db.execute(PAIRS.query) == PAIRS.answer


def install_script(server, text):
    script = server.home / "script"
    script.write_text(f"#!/bin/sh\n{text}\n")
    script.chmod(0o755)
    server.install(script)


@pytest.mark.parametrize("name", ["pairs", "threshold_node"])
@pytest.mark.parametrize(("later", "size"), [(1, 4), (1, 100_000), (0, 100)])
def test_an_engine_of_another_version_is_refused(server, db, name, later, size):
    """All that versions share is that a message begins with the number. Sizes differ too."""

    def answer(listener):
        with listener.accept()[0] as client:
            (version,) = struct.unpack_from("I", client.recv(100_000))
            client.send(struct.pack("I", version + later).ljust(size, b"\0"))

    KINDS[name].prepare(db, parallel=False)
    path = server.data / "pgsql_tmp.gpujoin.sock"
    path.unlink(missing_ok=True)
    folder = os.open(server.data, os.O_PATH)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as old, ThreadPoolExecutor() as pool:
        old.bind(f"/proc/self/fd/{folder}/{path.name}")  # its full name may be too long
        os.close(folder)
        shutil.chown(path, server.data.stat().st_uid)
        old.settimeout(60)
        old.listen()
        pool.submit(answer, old)
        with pytest.raises(SqlError, match=r"55000.*different versions\n.*After an upgrade"):
            db.execute(KINDS[name].query)


def test_a_replaced_engine_finishes_its_joins_and_gives_way(server, db):
    with server.session() as reader:
        reader.execute(
            f"""BEGIN; SET gpujoin.batch_rows = 20;
                DECLARE c CURSOR FOR {PAIRS.source}; MOVE 1 IN c"""
        )
        (old,) = server.engines()
        newer = server.home / server.program.name
        shutil.copy(server.built("staged"), newer)
        server.install(newer)

        assert db.execute(PAIRS.query) == PAIRS.answer
        assert server.engines() == [old]
        assert len(reader.execute("FETCH ALL FROM c")) == len(PAIRS.rows) - 1
        reader.execute("COMMIT")
    assert db.execute(PAIRS.query) == PAIRS.answer
    await_exit(old)
    assert len(server.engines()) == 1
    assert "its program has been replaced" in server.log.read_text()


def test_a_missing_engine_is_named(server, db):
    server.program.unlink()
    with pytest.raises(
        SqlError, match=f'58P01.*could not run the gpujoin engine "{server.program}"'
    ):
        db.execute(PAIRS.query)


def test_the_log_says_why_an_engine_does_not_start(server, db):
    install_script(server, "echo a library is missing >&2; exit 127")
    with pytest.raises(SqlError, match=r"58000.*did not start\n.*server log"):
        db.execute(PAIRS.query)
    assert "a library is missing" in server.log.read_text()


@pytest.mark.parametrize("name", ["pairs", "threshold_node", "hash_node"])
def test_without_a_gpu_only_who_insists_on_one_is_told(server, db, name):
    """The reason is that there is no driver, no visible device, or no CUDA in the build."""
    install_script(server, f'CUDA_VISIBLE_DEVICES= exec {server.built("staged")} "$@"')
    kind = KINDS[name]
    kind.prepare(db, parallel=False)
    reason = db.value("SELECT reason FROM gpujoin_devices WHERE device = 'gpu' AND NOT usable")
    assert "driver" in reason or "CUDA" in reason

    db.set("gpujoin.device", "gpu")
    with pytest.raises(SqlError, match=r"55000.*no GPU is usable") as error:
        db.execute(kind.query)
    assert reason in str(error.value)

    db.set("gpujoin.device", "auto")
    assert db.execute(kind.query) == kind.answer
    assert db.notices == []
