"""An index whose GPU fails is still searched."""

import pytest

from indexed import expect_cached, nearest, random_array

TEN = nearest("indexed", 64, 10)


@pytest.fixture
def db(db):
    db.execute(
        f"""BEGIN; CREATE TABLE indexed AS
            SELECT id, {random_array(64)} AS v FROM generate_series(1, 2000) id;
            CREATE INDEX i ON indexed USING gpujoin (v)"""
    )
    yield db
    db.execute("ROLLBACK")


def test_a_fault_moves_the_cache_to_the_cpu(server, db, gpu):
    expect_cached(db, TEN)
    assert db.value("SELECT device FROM gpujoin_indexes") == ("gpu" if gpu == "gpu" else "cpu")
    server.order("trap-match")
    # An open join keeps the engine from being replaced.
    db.execute("DECLARE c CURSOR FOR SELECT * FROM eps_selfjoin('t', 'p', 1); FETCH 1 FROM c")
    assert server.has_reached()
    expect_cached(db, TEN)
    assert db.value("SELECT device FROM gpujoin_indexes") == "cpu"
