"""What a client sees of a GPU that fails."""

GPU_FAILED = r"58000.*the join failed on the GPU\nDETAIL: .* reported "


def assert_moves(db, query, answer, reason=""):
    db.notices.clear()
    rows = db.execute(query)
    assert rows == answer, f"{rows} is not {answer}"
    (notice,) = db.notices
    assert notice.startswith("NOTICE:  the join moved from the GPU to the CPU\nDETAIL:"), notice
    assert reason in notice, notice
