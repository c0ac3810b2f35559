"""One server for these tests, with the role `reader`. Each test's transaction is undone."""

import pytest

from every_use import TABLES
from harness.libpq import SqlError
from harness.server import running_server
from joins import Joins


@pytest.fixture(scope="session")
def server(tree, device):
    with running_server(tree, {"gpujoin.device": device}) as own:
        own.create_extensions(optional=False)
        with own.connect() as db:
            db.execute(f"{TABLES}; CREATE USER reader; GRANT SELECT ON a, b TO reader")
            db.execute("CREATE SCHEMA own AUTHORIZATION reader")
        yield own


@pytest.fixture
def db(server, device):
    with server.connect() as connection:
        Joins(connection, device).db.execute("LOAD 'gpujoin'; BEGIN")
        yield connection
        connection.execute("ROLLBACK")


@pytest.fixture
def refusal(db):
    """The error of a statement that must fail. The transaction goes on."""

    def run(statement):
        db.execute("SAVEPOINT attempt")
        with pytest.raises(SqlError) as failure:
            db.execute(statement)
        db.execute("ROLLBACK TO attempt")
        return str(failure.value)

    return run
