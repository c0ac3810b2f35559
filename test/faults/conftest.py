"""Each test runs on a mock, which only fails, and with DEVICE=gpu on the GPU as well."""

import contextlib
import subprocess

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


@pytest.fixture
def db(server):
    with server.session() as session:
        yield session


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
