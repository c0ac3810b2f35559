"""What a client sees of a GPU that fails."""

from kinds import KINDS

GPU_FAILED = r"58000.*the join failed on the GPU\nDETAIL: .* reported "


def assert_moves(db, query, answer, reason=""):
    db.notices.clear()
    rows = db.execute(query)
    assert rows == answer, f"{rows} is not {answer}"
    (notice,) = db.notices
    assert notice.startswith("NOTICE:  the join moved from the GPU to the CPU\nDETAIL:"), notice
    assert reason in notice, notice


def assert_gpu_works(db, gpu):
    """The mock can only say so."""
    assert db.value("SELECT bool_or(usable) FROM gpujoin_devices WHERE device = 'gpu'")
    if gpu == "gpu":
        KINDS["pairs"].prepare(db, parallel=False)
        db.set("gpujoin.device", "gpu")
        assert db.execute(KINDS["pairs"].query) == KINDS["pairs"].answer
