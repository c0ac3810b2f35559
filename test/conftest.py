"""Fixtures and reporting for the tests that go through SQL. `make test` passes the options."""

import itertools
import math
import os
import zlib
from pathlib import Path

import numpy as np
import pytest

from harness.libpq import Connection
from harness.tree import Tree
from joins import Joins


def pytest_addoption(parser):
    parser.addoption("--server", type=Path, required=True, help="the shared server's directory")
    parser.addoption("--device", default="cpu")
    parser.addoption("--data", type=Path)
    parser.addoption("--cases", type=Path, action="append")
    parser.addoption("--seed", type=int, default=1)
    parser.addoption("--shard", default="0/1", help="i/n runs every nth test from the ith")
    parser.addoption("--sample", type=int, default=1, help="n runs one in n of each file's tests")


def sample(items, one_in):
    """At least one of each file. They are picked by their names alone, and keep their order."""
    chosen = set()
    for _, of_file in itertools.groupby(sorted(items, key=lambda i: i.path), lambda i: i.path):
        shuffled = sorted(of_file, key=lambda item: zlib.crc32(item.nodeid.encode()))
        chosen.update(shuffled[: math.ceil(len(shuffled) / one_in)])
    return [item for item in items if item in chosen]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    shard, shards = map(int, config.option.shard.split("/"))
    items[:] = sample(items, config.option.sample)[shard::shards]


def pytest_report_teststatus(report):
    """Prints a line for each test, and each failure at once, in case the run is cut short."""
    if report.failed:
        print(f"not ok - {report.nodeid}", report.longreprtext, report.capstdout, sep="\n")
    elif hasattr(report, "wasxfail"):
        print(f"ok - {report.nodeid} # TODO {report.wasxfail}")
    elif report.skipped:
        _, _, reason = report.longrepr
        print(f"ok - {report.nodeid} # SKIP {reason.removeprefix('Skipped: ')}")
    elif report.when == "call":
        print(f"ok - {report.nodeid} {report.duration:.2f} s")
    return "", "", ""


def pytest_collectreport(report):
    """A file that is skipped whole counts as one skipped test."""
    if report.skipped:
        pytest_report_teststatus(report)


def pytest_sessionfinish(session, exitstatus):
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK


@pytest.fixture
def rng(request):
    """The same numbers for a test whichever others run."""
    return np.random.default_rng(
        [request.config.option.seed, zlib.crc32(request.node.name.encode())]
    )


@pytest.fixture(scope="session")
def seed(request):
    return request.config.option.seed


@pytest.fixture(scope="session")
def device(request):
    return request.config.option.device


@pytest.fixture(scope="session")
def tree(request):
    return Tree(request.config.option.server.parent)


@pytest.fixture
def db(request):
    """A new session of the shared server, in an empty schema."""
    schema = f"test_{os.getpid()}"
    with Connection(request.config.option.server) as connection:
        connection.execute(
            f"""DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema};
                SET search_path = {schema}, public"""
        )
        yield connection


@pytest.fixture
def joins(db, device):
    return Joins(db, device)
