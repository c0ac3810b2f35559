"""The engine prices a join by the rates that its GPU reports."""

import os
import re

import pytest

from harness import explain
from kinds import KINDS
from moves import assert_gpu_works


def device_of(db, kind):
    return explain.join_node(explain.analyze(db, kind.query), kind.node)["Device"]


@pytest.mark.parametrize("name", ["pairs", "hash_node"])
def test_a_slow_gpu_loses_a_join_to_the_cpu(server, db, name):
    kind = KINDS[name]
    kind.prepare(db, parallel=False)
    assert device_of(db, kind) == "gpu"
    (server.data / "slow-gpu").touch()
    try:
        assert device_of(db, kind) == "cpu"
    finally:
        (server.data / "slow-gpu").unlink()


def test_a_gpu_reports_plausible_rates(server, db, gpu):
    if gpu == "mock":
        pytest.skip("mock: only CUDA knows a GPU's clocks")
    assert_gpu_works(db, gpu)
    found = re.search(
        r"at (\d+) GB/s, ([\d.]+) TFLOP/s in float64, and a link of (\d+) GB/s",
        server.log.read_text(),
    )
    assert 50 < int(found[1]) < 50_000
    assert 0 < float(found[2]) < 500
    assert 0 < int(found[3]) < 2000
    if os.getenv("SMALL_CARD"):
        assert found.groups()[:2] == ("272", "0.2")
