"""The tests here watch the engine come and go, so each has a server of its own."""

import pytest

from harness.server import running_server
from joins import Joins


@pytest.fixture
def server(tree, device):
    with running_server(tree, {"gpujoin.device": device}) as own:
        own.create_extensions(optional=False)
        with own.connect() as db:
            db.execute("CREATE TABLE small AS SELECT id, id AS x FROM generate_series(1, 1000) id")
        yield own
        log = own.log.read_text()
        print(log[-2000:])
    assert "reinitializing" not in log, "the database restarted"


@pytest.fixture
def db(server, device):
    with server.connect() as connection:
        yield Joins(connection, device).db
