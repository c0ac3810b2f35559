"""Each test runs on a mock, which only fails, and with DEVICE=gpu on the GPU as well."""

import pytest

from staged import staged_server, stop_engine, watched


def pytest_generate_tests(metafunc):
    gpus = ["mock", "gpu"] if metafunc.config.option.device == "gpu" else ["mock"]
    metafunc.parametrize("gpu", gpus, scope="module")


@pytest.fixture(scope="module")
def running(tree, gpu):
    with staged_server(tree, {"gpujoin.device": "auto"}) as server:
        server.install(server.built("mock" if gpu == "mock" else "staged"))
        yield server


@pytest.fixture
def server(running):
    with watched(running):
        yield running
    stop_engine(running)
    for mark in running.data.glob("pgsql_tmp.gpujoin.*-gpu"):
        mark.unlink()


@pytest.fixture
def db(server):
    with server.session() as session:
        yield session
