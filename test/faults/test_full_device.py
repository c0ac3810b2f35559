"""A GPU that another process has filled. No other test may use the GPU meanwhile."""

import contextlib
import subprocess

import pytest

from harness.libpq import SqlError
from indexed import expect_cached, nearest
from kinds import KINDS
from moves import assert_gpu_works, assert_moves


@pytest.fixture
def filled(server, gpu):
    """A context in which another process has all of the device's memory."""

    @contextlib.contextmanager
    def mock():
        (server.data / "full").touch()
        try:
            yield
        finally:
            (server.data / "full").unlink()

    @contextlib.contextmanager
    def real():
        program = server.tree.root / "faults/fill-gpu"
        with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as filler:
            assert filler.stdout.readline() == b"full\n"
            yield

    return mock if gpu == "mock" else real


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_device_that_another_process_has_filled(server, db, gpu, filled, when):
    """Before the engine has its context, or after."""
    if when == "after":
        db.execute(
            """CREATE TEMP VIEW nothing AS SELECT * FROM t WHERE id < 0;
               SET LOCAL gpujoin.device = gpu; SELECT * FROM eps_count('nothing', 'p', 1)"""
        )
    with filled():
        for kind in KINDS.values():
            with server.session() as session:
                kind.prepare(session, parallel=False)
                assert_moves(session, kind.query, kind.answer, "memory")
                session.set("gpujoin.device", "gpu")
                with pytest.raises(SqlError, match=r"ERROR: .*GPU.*\nDETAIL: .*memory"):
                    session.execute(kind.query)
        engines = server.engines()
    assert_gpu_works(db, gpu)
    assert server.engines() == engines


def test_a_join_takes_the_device_memory_of_an_index(server, db, gpu, filled):
    if gpu == "mock":
        pytest.skip("mock")
    db.execute(
        """BEGIN; SET LOCAL gpujoin.device = gpu;
           CREATE TABLE wide AS SELECT id, array_fill(id::float4, '{4000}') AS v
           FROM generate_series(1, 20000) id;
           CREATE INDEX i ON wide USING gpujoin (v); SELECT gpujoin_prewarm('i')"""
    )
    assert db.value("SELECT device_memory_bytes FROM gpujoin_indexes") > 300e6
    with filled():
        db.execute("CREATE VIEW part AS SELECT * FROM wide WHERE id <= 4000")
        assert db.value("SELECT count(*) FROM eps_selfjoin('part', 'v', 64)") == 3999
        assert db.execute("SELECT device FROM gpujoin_indexes") == [("cpu",)]
        expect_cached(db, nearest("wide", 4000, 3))
    db.execute("ROLLBACK")
