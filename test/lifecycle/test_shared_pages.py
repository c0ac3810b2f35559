"""Shared pages are reserved before use, so that a shortage is an error and never a SIGBUS."""

import contextlib
import os
from pathlib import Path

import pytest

from harness.libpq import SqlError
from harness.server import wait_until
from kinds import KINDS
from staged import assert_freed, staged_server, stop_engine, watched


@pytest.fixture(scope="module")
def running(tree, device):
    with staged_server(tree, {"gpujoin.device": device}) as own:
        yield own


@pytest.fixture
def server(running):
    stop_engine(running)
    with watched(running):
        yield running


@pytest.mark.parametrize("parallel", [False, True], ids=["serial", "parallel"])
@pytest.mark.parametrize("name", ["pairs", "threshold_node", "nearest_node", "hash_node"])
def test_a_shortage_fails_only_the_join(server, db, name, parallel):
    kind = KINDS[name]
    kind.prepare(db, parallel)
    server.order("no-pages")
    with pytest.raises(SqlError, match="53200"):
        db.execute(kind.query)
    server.resume()
    assert db.execute(kind.query) == kind.answer
    assert_freed(db)


@pytest.mark.parametrize("phase", ["read", "match"])
def test_a_shortage_in_the_middle_of_a_join(server, db, phase):
    server.stall(db, "SELECT max(left_id) FROM eps_selfjoin('t', 'p', 3000)", phase)
    server.order("no-pages")
    with pytest.raises(SqlError, match=r"53200.*no memory left"):
        db.receive()


def buffers_of(engine):
    """The status of each shared buffer that the engine has open."""
    found = []
    for file in Path(f"/proc/{engine}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if "memfd:gpujoin" in os.readlink(file):
                found.append(file.stat())
    return found


def test_no_buffer_has_a_hole(server, db):
    """A buffer that is still being made has holes, but nobody can touch it yet."""

    def are_whole():
        buffers = buffers_of(engine)
        return buffers and all(buffer.st_blocks * 512 >= buffer.st_size for buffer in buffers)

    engine = server.stall(db, KINDS["pairs"].query, "suspended")
    wait_until(are_whole, "every page of every buffer to be allocated", 20)
    server.resume()
    assert db.receive() == KINDS["pairs"].answer
