"""A GPU is checked before its first join, and what fails the check is not used."""

import pytest

from harness import explain
from harness.libpq import SqlError
from kinds import KINDS
from moves import assert_gpu_works

PAIRS = KINDS["pairs"]
VECTORS = """CREATE TEMP TABLE v AS
             SELECT id, ARRAY(SELECT sin(id * (axis + 0.5) * axis)::float4
                              FROM generate_series(1, 256) axis) AS e
             FROM generate_series(1, 3000) id"""
NEAREST = "SELECT count(*), sum(left_id * right_id * rank) FROM knn_selfjoin('v', 'e', 3)"


def blunt(server, part, bits):
    (server.data / f"blunt-{part}").write_bytes(bytes(bits))


def listed(db):
    """After a join has opened the GPU."""
    db.execute("CREATE TEMP VIEW nothing AS SELECT * FROM t WHERE id < 0")
    db.execute("SET LOCAL gpujoin.device = gpu; SELECT * FROM eps_count('nothing', 'p', 1)")
    return db.execute("SELECT usable, reason FROM gpujoin_devices WHERE device = 'gpu'")[0]


def test_a_sound_gpu_passes(db, gpu):
    assert listed(db) == (True, None)
    assert_gpu_works(db, gpu)


def test_tensor_cores_within_the_bound_pass(server, db):
    blunt(server, "tensor", 23)
    assert listed(db) == (True, None)


@pytest.mark.parametrize(
    ("part", "bits", "subject"),
    [("tensor", 20, "tensor cores"), ("tensor", 11, "tensor cores"), ("wgmma", 20, "wgmma")],
)
def test_blunt_tensor_cores_are_left_out(server, db, gpu, part, bits, subject):
    blunt(server, part, bits)
    usable, reason = listed(db)
    assert usable
    assert subject in reason
    if gpu == "mock":
        return
    db.execute(f"{VECTORS}; SET gpujoin.device = cpu")
    expected = db.execute(NEAREST)
    db.set("gpujoin.device", "gpu")
    assert db.execute(NEAREST) == expected
    figures = explain.join_figures(db, NEAREST)
    assert figures["Device"] == "gpu"
    assert ("product" in figures["Filter Arithmetic"]) == (part == "wgmma"), str(figures)


def assert_only_the_cpu_serves(db, reason):
    with pytest.raises(SqlError, match=f"55000.*no GPU is usable\nDETAIL: .*{reason}"):
        listed(db)
    assert db.execute(PAIRS.query) == PAIRS.answer
    assert explain.join_figures(db, PAIRS.query)["Device"] == "cpu"
    gpus = db.execute("SELECT usable, reason FROM gpujoin_devices WHERE device = 'gpu'")
    assert [(usable, reason in text) for usable, text in gpus] == [(False, True)]


def test_a_gpu_that_gets_a_last_bit_wrong_is_not_used(server, db):
    blunt(server, "distance", 52)
    assert_only_the_cpu_serves(db, "known answers")


def test_a_gpu_without_memory_pools_is_listed_with_the_reason(server, db, gpu):
    if gpu == "mock":
        pytest.skip("mock: only CUDA knows of pools")
    server.order("no-pools")
    assert_only_the_cpu_serves(db, "no memory pools")
