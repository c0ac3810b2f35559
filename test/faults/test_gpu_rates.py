"""The engine prices a join by the rates that its GPU reports."""

import os
import re

import pytest

from harness import explain
from kinds import KINDS
from moves import assert_gpu_works

PAIRS = KINDS["pairs"]


def test_a_slow_gpu_loses_a_join_to_the_cpu(server, db):
    PAIRS.prepare(db, parallel=False)
    assert explain.join_figures(db, PAIRS.query)["Device"] == "gpu"
    (server.data / "slow-gpu").touch()
    try:
        assert explain.join_figures(db, PAIRS.query)["Device"] == "cpu"
    finally:
        (server.data / "slow-gpu").unlink()


def test_a_gpu_reports_plausible_rates(server, db, gpu):
    if gpu == "mock":
        pytest.skip("mock: only CUDA knows a GPU's clocks")
    assert_gpu_works(db, gpu)
    found = re.search(r"at (\d+) GB/s, and ([\d.]+) TFLOP/s", server.log.read_text())
    assert 50 < int(found[1]) < 50_000
    assert 0 < float(found[2]) < 500
    if os.getenv("SMALL_CARD"):
        assert found.groups() == ("272", "0.2")
