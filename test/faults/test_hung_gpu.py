"""A GPU that stops answering costs its joins an error, and later ones run on the CPU."""

import pytest

from harness import explain
from harness.libpq import SqlError
from kinds import KINDS
from moves import assert_gpu_works
from staged import await_exit, engine_timeout


@pytest.mark.parametrize("name", ["pairs", "nearest_node", "hash_node"])
def test_a_hung_gpu_is_left_alone(server, db, gpu, name):
    kind = KINDS[name]
    kind.prepare(db, parallel=False)
    assert_gpu_works(db, gpu)
    db.execute("RESET gpujoin.device; SET gpujoin.debug_disable = hybrid")
    (old,) = server.engines()
    with engine_timeout(server, 2):
        server.order("hang-match")
        with pytest.raises(SqlError, match=r"58000.*stopped making progress\nDETAIL: +The GPU"):
            db.execute(kind.query)
        await_exit(old)

    assert db.execute(kind.query) == kind.answer
    assert explain.join_node(explain.analyze(db, kind.query), kind.node)["Device"] == "cpu"
    assert "stopped answering" in db.value("SELECT min(reason) FROM gpujoin_devices")

    db.set("gpujoin.device", "gpu")
    db.execute("CREATE TEMP VIEW nothing AS SELECT * FROM t WHERE id < 0")
    db.execute("SELECT * FROM eps_count('nothing', 'p', 1)")
    assert_gpu_works(db, gpu)
