"""The engine's copy of an index: kept up to date, shared, limited, and safe to lose."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness import tables
from harness.libpq import SqlError
from harness.server import running_server, wait_until
from indexed import both_ways, expect_cached, expect_same, nearest, random_array

ROWS, DIMS = 5000, 256  # ten megabytes, of which one may be in no segment
TEN = nearest("t", DIMS, 10)


def load(db, rng, table="t"):
    points = rng.uniform(0, 1, (ROWS, DIMS))
    tables.load(db, table, {"id": ("int8", np.arange(ROWS)), "v": ("float8[]", points)})
    db.execute(f"CREATE INDEX {table}_i ON {table} USING gpujoin (v)")


@pytest.fixture
def server(tree, device, rng):
    settings = {"gpujoin.device": device, "gpujoin.engine_idle_timeout": 1, "autovacuum": "off"}
    with running_server(tree, settings) as own:
        own.create_extensions(optional=False)
        with own.connect() as db:
            load(db, rng)
        yield own


@pytest.fixture
def db(server):
    with server.connect() as connection:
        yield connection


def loaded(db):
    return sorted(name for (name,) in db.execute("SELECT index::text FROM gpujoin_indexes"))


def configure(db, name, value):
    db.execute("LOAD 'gpujoin'")
    db.execute(f"ALTER SYSTEM SET {name} = '{value}'")
    db.execute("SELECT pg_reload_conf()")
    wait_until(lambda: db.value(f"SHOW {name}") == value, "the reload")


def test_the_cache_follows_the_log(db, device):
    near = (
        f"ARRAY(SELECT 0.45 + random() / 10 FROM generate_series(1, {DIMS}) WHERE id IS NOT NULL)"
    )
    expect_cached(db, TEN)
    assert db.execute("SELECT device FROM gpujoin_indexes") == [(device,)]
    for change in (
        f"INSERT INTO t SELECT -id, {near} FROM generate_series(1, 3) id",
        f"INSERT INTO t SELECT -id, {near} FROM generate_series(4, 700) id",
        "DELETE FROM t WHERE id < 0 AND id % 9 <> 0",
        "VACUUM t",
        f"INSERT INTO t SELECT -id, {random_array(DIMS)} FROM generate_series(701, 1500) id",
        "UPDATE t SET v = NULL WHERE id < 0",
        "DELETE FROM t WHERE id % 3 = 0",
        "VACUUM t",
        f"UPDATE t SET v = {near} WHERE id < 0",
        "DELETE FROM t WHERE id > 100",
        "VACUUM t",
    ):
        db.execute(change)
        expect_cached(db, TEN)
    expect_cached(db, nearest("t", DIMS))


def test_a_cache_whose_part_of_the_log_is_gone(db):
    expect_cached(db, TEN)
    for _ in range(3):
        db.execute(f"UPDATE t SET v = {random_array(DIMS)}")
        db.execute("VACUUM t")
    expect_cached(db, TEN)


@pytest.mark.parametrize("metric", ["l2", "l1", "linf", "cosine", "inner_product"])
def test_each_metric_under_a_filter(db, metric):
    query = nearest("t", DIMS, 20, "id % 100 = 1").replace("}'))", f"}}'), '{metric}')")
    assert len(expect_cached(db, query)) == 20


def test_more_ties_than_the_cache_gives(db):
    db.execute(
        """CREATE TABLE same AS
           SELECT id, least(id, 50)::float8 || array_fill(1::float8, '{31}') AS v
           FROM generate_series(1, 9000) id; CREATE INDEX ON same USING gpujoin (v)"""
    )
    expect_cached(db, nearest("same", 32, 40))
    expect_cached(db, nearest("same", 32, 60), cached=False)
    within = "SELECT count(*) FROM same WHERE gpujoin_distance(v, array_fill(1::float8, '{32}')) < "
    assert expect_cached(db, f"{within} 40") == [(40,)]
    assert expect_cached(db, f"{within} 60", cached=False) == [(9000,)]


def test_a_filter_that_the_nearest_rows_fail(db):
    db.execute(
        """CREATE TABLE line AS
           SELECT id, ARRAY[id::float8, 1] AS v FROM generate_series(1, 9000) id;
           CREATE INDEX ON line USING gpujoin (v); INSERT INTO line VALUES (0, NULL)"""
    )
    rare = "(id % 1000 = 0 OR id > 8995)"
    assert len(expect_cached(db, nearest("line", 2, 20, rare), cached=False)) == 14
    within = f"SELECT id FROM line WHERE {rare} AND gpujoin_distance(v, '{{0,1}}'::float8[]) < 8998"
    assert len(expect_cached(db, f"{within} ORDER BY id", cached=False)) == 10


def test_losing_the_engine_at_each_request(server, db):
    db.execute("INSERT INTO t VALUES (-1, NULL), (-2, '{NaN}')")
    for request in range(1, 10):
        for condition, rows in (("true", ROWS + 2), ("id % 50 = 1", ROWS // 50)):
            with server.connect() as own:
                own.execute(f"REINDEX INDEX t_i; SET gpujoin.debug_lose_engine = {request}")
                assert len(expect_same(own, nearest("t", DIMS, where=condition))) == rows


def test_a_session_outlasts_its_idle_connection_and_its_engine(server, db):
    expect_cached(db, TEN)
    time.sleep(1.2)
    expect_cached(db, TEN)
    (engine,) = server.engines()
    os.kill(engine, signal.SIGKILL)
    wait_until(lambda: engine not in server.engines(), "the engine to end")
    wait_until(lambda: expect_same(db, TEN) and loaded(db), "another engine to load the index")


def test_a_table_larger_than_the_device(db, device):
    db.execute("LOAD 'gpujoin'; SET gpujoin.device_memory_limit = '4MB'")
    for change in ("SELECT", "INSERT INTO t SELECT -id, v FROM t WHERE id BETWEEN 1 AND 900"):
        db.execute(change)
        expect_cached(db, nearest("t", DIMS, 100))
    held = db.value("SELECT device_memory_bytes FROM gpujoin_indexes")
    assert 3 << 20 < held < 5 << 20 if device == "gpu" else held == 0


@pytest.mark.parametrize("metric", ["l2", "cosine", "inner_product"])
@pytest.mark.parametrize("shape", ["clusters", "scales", "offset", "spike"])
def test_rows_that_bytes_tell_little_of(db, rng, shape, metric):
    points = rng.normal(0, 1, (20_000, 24))
    if shape == "clusters":
        points = points * 1e-7 + rng.normal(0, 1, (3, 24))[np.arange(len(points)) % 3]
    elif shape == "scales":
        points *= 10.0 ** rng.uniform(-11, 17, (len(points), 1))
    elif shape == "offset":
        points += 1e9
    else:
        points[:, 5] *= 1e4
    tables.load(db, "odd", {"id": ("int8", np.arange(len(points))), "v": ("float8[]", points)})
    db.execute("CREATE INDEX ON odd USING gpujoin (v); ALTER TABLE odd ADD PRIMARY KEY (id)")
    db.execute("CREATE TABLE few AS TABLE odd LIMIT 20")
    join = f"knn_join('few', 'v', 'odd', 'v', 7, metric => '{metric}')"
    rows, node = both_ways(db, f"SELECT * FROM {join}")
    assert len(rows) == 140
    # Under cosine, so large an offset leaves thousands of ties.
    assert "Index Name" in node or (shape, metric) == ("offset", "cosine")


def test_writes_do_not_wait_for_a_stopped_engine(server, db):
    expect_cached(db, TEN)
    (engine,) = server.engines()
    os.kill(engine, signal.SIGSTOP)
    try:
        db.execute("SET statement_timeout = '10s'; DELETE FROM t WHERE id < 9")
        db.execute("VACUUM t")
        db.execute("TRUNCATE t; INSERT INTO t VALUES (1, '{1}'); DROP INDEX t_i")
    finally:
        os.kill(engine, signal.SIGCONT)
    wait_until(lambda: not loaded(db), "the cache to be freed")


def test_sessions_that_search_together(server, db):
    def query(number):
        d = f"gpujoin_distance(v, (SELECT v FROM t WHERE id = {number}))"
        return f"SELECT id, {d} FROM t ORDER BY 2 LIMIT 5"

    def client(first):
        with server.connect() as own:
            own.execute("LOAD 'gpujoin'; SET gpujoin.force = on")
            return [own.execute(query(first + turn % 2)) for turn in range(20)]

    db.execute("SET gpujoin.enable_distance_join = off")
    expected = [db.execute(query(number)) for number in range(9)]
    with ThreadPoolExecutor(8) as pool:
        for first, found in enumerate(pool.map(client, range(8))):
            assert found == expected[first : first + 2] * 10
    assert loaded(db) == ["t_i"]


def test_the_least_recently_used_gives_way(db, rng):
    for table in "uw":
        load(db, rng, table)
    configure(db, "gpujoin.cache_memory_limit", "32MB")
    for index in ("t_i", "u_i", "t_i", "w_i"):
        db.execute(f"SELECT gpujoin_prewarm('{index}')")
    assert loaded(db) == ["t_i", "w_i"]

    configure(db, "gpujoin.cache_memory_limit", "8MB")
    expect_cached(db, TEN, cached=False)
    assert not loaded(db)
    with pytest.raises(SqlError, match="could not be loaded"):
        db.execute("SELECT gpujoin_prewarm('t_i')")


def test_a_join_takes_the_memory_of_a_cache(db):
    """The join is too large to finish, so it asks for all that there is."""
    configure(db, "gpujoin.total_memory_limit", "80MB")
    db.execute("SELECT gpujoin_prewarm('t_i')")
    assert loaded(db) == ["t_i"]
    db.execute("CREATE VIEW many AS SELECT id * 9 + n AS id, v FROM t, generate_series(0, 8) n")
    with pytest.raises(SqlError, match="memory"):
        db.execute("SELECT count(*) FROM eps_count('many', 'v', 0, id_col => 'id')")
    wait_until(lambda: not loaded(db), "the cache to give way")


def test_the_engine_stays_until_its_indexes_are_dropped(server, db):
    db.execute("CREATE DATABASE copied TEMPLATE postgres")
    with server.connect("copied") as copied:
        expect_cached(copied, TEN)
    assert not loaded(db)
    expect_cached(db, TEN)
    db.execute("REINDEX INDEX t_i")
    wait_until(lambda: not loaded(db), "the old build's cache to be freed")
    time.sleep(1.5)
    assert server.engines()
    db.execute("DROP DATABASE copied")
    wait_until(lambda: not server.engines(), "the engine to exit")


@pytest.mark.parametrize("statement", ["DROP INDEX t_i", "DROP TABLE t", "TRUNCATE t"])
def test_a_session_without_the_library_frees_a_cache(server, db, statement):
    expect_cached(db, TEN)
    with server.connect() as other:
        other.execute(f"BEGIN; {statement}; ROLLBACK")
        assert loaded(db) == ["t_i"]
    with server.connect() as other:
        other.execute(statement)
    assert not loaded(db)


def test_a_temporary_index_is_cached_until_its_session_ends(server, db):
    with server.connect() as other:
        other.execute("CREATE TEMP TABLE u AS TABLE t; CREATE INDEX ON u USING gpujoin (v)")
        expect_cached(other, nearest("u", DIMS, 10))
    wait_until(lambda: not server.engines(), "the engine to exit")


def test_who_may_load_an_index(db):
    db.execute("CREATE ROLE reader; GRANT SELECT (id) ON t TO reader; SET ROLE reader")
    with pytest.raises(SqlError, match="permission denied"):
        db.execute("SELECT gpujoin_prewarm('t_i')")
    db.execute("RESET ROLE; GRANT SELECT (v) ON t TO reader; CREATE INDEX plain ON t (id)")
    with pytest.raises(SqlError, match="not a gpujoin index"):
        db.execute("SELECT gpujoin_prewarm('plain')")
    db.execute("SET ROLE reader; SELECT gpujoin_prewarm('t_i')")
    assert loaded(db) == ["t_i"]
