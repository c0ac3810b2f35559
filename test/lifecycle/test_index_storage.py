"""The index's pages through builds, VACUUM, crashes, recovery and damage."""

import contextlib
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import explain
from harness.libpq import SqlError
from harness.server import empty_server, running_server, wait_until
from indexed import both_ways, expect_same, nearest, random_array

DIMS = 700  # a third of a page
ALL = nearest("t", DIMS)
SETTINGS = {"wal_level": "replica", "max_prepared_transactions": 2, "autovacuum": "off"}
CREATE = """CREATE TABLE t (id int, v float4[], n int DEFAULT 0);
            ALTER TABLE t ALTER v SET STORAGE EXTERNAL"""


def insert(first, last, table="t"):
    return f"""INSERT INTO {table} SELECT id, {random_array(DIMS)}
               FROM generate_series({first}, {last}) id"""


@pytest.fixture
def server(tree, device):
    with running_server(tree, {**SETTINGS, "gpujoin.device": device}) as own:
        own.create_extensions(optional=False)
        with own.connect() as db:
            db.execute(f"{CREATE}; {insert(1, 300)}; CREATE INDEX i ON t USING gpujoin (v)")
        yield own


@pytest.fixture
def db(server):
    with server.connect() as connection:
        yield connection


def size(db):
    return db.value("SELECT pg_relation_size('i')")


def test_the_size_stays_near_that_of_the_vectors(db):
    vectors = 300 * DIMS * 4
    assert size(db) < 1.05 * vectors
    for turn in range(12):
        db.execute(f"UPDATE t SET v = {random_array(DIMS)} WHERE id % 4 = {turn % 4}")
        db.execute("VACUUM t")
    assert size(db) < 2 * vectors
    assert len(expect_same(db, ALL)) == 300
    db.execute("DELETE FROM t")
    db.execute("VACUUM t")
    before = size(db)
    db.execute(insert(1, 300))
    assert size(db) == before
    assert len(expect_same(db, ALL)) == 300


def test_writes_start_no_engine(server, db):
    db.execute(f"{insert(301, 400)}; DELETE FROM t WHERE id < 200")
    db.execute("VACUUM t")
    assert not server.engines()


@pytest.mark.parametrize("how", ["", "CONCURRENTLY"])
def test_a_parallel_build(server, db, how):
    db.execute(f"DROP INDEX i; ALTER TABLE t SET (parallel_workers = 2); {insert(301, 1500)}")
    db.execute("UPDATE t SET n = 1 WHERE id % 5 = 0; SET log_min_messages = debug1")
    db.execute("SET max_parallel_maintenance_workers = 2; SET maintenance_work_mem = '256MB'")
    stop = threading.Event()

    def write():
        with server.connect() as writer:
            while how and not stop.is_set():
                writer.execute(f"{insert(0, 0)}; DELETE FROM t WHERE id = (SELECT max(id) FROM t)")

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            db.execute(f"CREATE INDEX {how} i ON t USING gpujoin (v)")
            db.execute(f"REINDEX INDEX {how} i")
        finally:
            stop.set()
        writing.result()
    assert server.log.read_text().count("building a gpujoin index with 2 workers") == 2
    db.execute("RESET log_min_messages")
    assert len(expect_same(db, ALL)) >= 1500


def test_rewriting_the_table(db):
    db.execute("ALTER TABLE t SET (parallel_workers = 2); CREATE INDEX by_id ON t (id)")
    db.execute("SET min_parallel_index_scan_size = 0; DELETE FROM t WHERE id % 3 = 0")
    expected = expect_same(db, ALL)
    for command in (
        "VACUUM (PARALLEL 2) t",
        "VACUUM FULL t",
        "CLUSTER t USING by_id",
        "ALTER TABLE t SET UNLOGGED",
        "ALTER TABLE t SET LOGGED",
        "ALTER TABLE t ALTER v TYPE float8[]",
    ):
        db.execute(command)
        assert expect_same(db, ALL) == expected


def test_a_crash_keeps_prepared_rows_and_empties_an_unlogged_index(server, db):
    db.execute("CREATE UNLOGGED TABLE u (id int, v float4[]); CREATE INDEX ON u USING gpujoin (v)")
    db.execute(insert(1, 20, "u"))
    db.execute(f"BEGIN; {insert(301, 310)}; PREPARE TRANSACTION 'p'")
    server.stop()
    server.start()
    with server.connect() as again:
        assert len(expect_same(again, ALL)) == 300
        again.execute("COMMIT PREPARED 'p'")
        assert len(expect_same(again, ALL)) == 310
        again.execute(insert(1, 7, "u"))
        assert len(expect_same(again, nearest("u", DIMS))) == 7


def test_a_database_copied_from_a_template(server, db):
    db.execute("CREATE DATABASE copied TEMPLATE postgres")
    db.execute(insert(301, 320))
    with server.connect("copied") as copied:
        copied.execute(insert(301, 310))
        assert len(expect_same(copied, ALL)) == 310
    assert len(expect_same(db, ALL)) == 320


def test_a_standby_and_recovery_to_a_point(tree, server, db):
    archive = server.home / "archive"
    archive.mkdir()
    archive.chmod(0o777)
    db.execute("ALTER SYSTEM SET archive_mode = on")
    db.execute(
        f"ALTER SYSTEM SET archive_command = 'cp %p {archive}/x && mv {archive}/x {archive}/%f'"
    )
    server.stop(signal.SIGINT)
    settings = {
        **SETTINGS,
        "restore_command": f"cp {archive}/%f %p",
        "wal_retrieve_retry_interval": 20,
    }
    target = {**settings, "recovery_target_name": "point", "recovery_target_action": "promote"}
    with empty_server(tree, settings) as standby, empty_server(tree, target) as restored:
        standby.initialize_as_standby(server)
        restored.initialize_as_standby(server)
        server.start()
        standby.start()
        with server.connect() as primary, standby.connect() as replica:
            primary.execute(f"{insert(301, 400)}; DELETE FROM t WHERE id % 2 = 0")
            primary.execute("VACUUM t")
            at_point = expect_same(primary, ALL)
            primary.execute("SELECT pg_create_restore_point('point')")
            primary.execute(insert(401, 600))
            last = expect_same(primary, ALL)
            lsn = primary.value("SELECT pg_switch_wal()::text")
            wait_until(
                lambda: replica.value(f"SELECT pg_last_wal_replay_lsn() >= '{lsn}'"), "replay"
            )
            assert expect_same(replica, ALL) == last
            replica.execute("SELECT pg_promote()")
            replica.execute(insert(601, 610))
            assert len(expect_same(replica, ALL)) == len(last) + 10
        restored.start()
        with restored.connect() as earlier:
            wait_until(
                lambda: not earlier.value("SELECT pg_is_in_recovery()"), "the end of recovery"
            )
            assert expect_same(earlier, ALL) == at_point
            earlier.execute(insert(401, 410))
            assert len(expect_same(earlier, ALL)) == len(at_point) + 10


def test_damage_is_an_error_that_reindex_mends(tree):
    # The metapage's version and tail, a record's kind and state, a coordinate, and a page's links.
    offsets = [28, 64, 8192 + 46, 8192 + 47, 5 * 8192 + 4000, 6 * 8192 - 16, 6 * 8192 - 8]
    with running_server(tree, {"ignore_checksum_failure": "on"}) as server:
        server.create_extensions(optional=False)
        with server.connect() as db:
            db.execute(f"{CREATE}; {insert(1, 30)}")
            files = []
            for offset in offsets:
                db.execute(f"CREATE TABLE t{offset} AS TABLE t")
                db.execute(f"CREATE INDEX i{offset} ON t{offset} USING gpujoin (v)")
                files.append(server.data / db.value(f"SELECT pg_relation_filepath('i{offset}')"))
        server.stop(signal.SIGINT)
        for file, offset in zip(files, offsets, strict=True):
            content = bytearray(file.read_bytes())
            content[offset] ^= 0x10
            file.write_bytes(content)
        server.start()
        with server.connect() as db:
            for offset in offsets:
                db.execute("LOAD 'gpujoin'; SET gpujoin.force = on")
                with pytest.raises(
                    SqlError, match="unknown format" if offset == 28 else "is damaged"
                ) as caught:
                    db.execute(nearest(f"t{offset}", DIMS))
                assert "REINDEX" in str(caught.value)
                db.execute(f"REINDEX INDEX i{offset}")
                assert len(expect_same(db, nearest(f"t{offset}", DIMS))) == 30


IDS = "id_col => 'ctid', id_type => NULL::text"
CALLS = [f"knn_selfjoin('t', 'v', 1, {IDS})", f"knn_join('few', 'v', 't', 'v', 3, {IDS})"]
LOOKUP = """SELECT q.id, n.* FROM (SELECT * FROM t WHERE id % 97 = 0 UNION ALL
                                   SELECT -1, array_fill(0, '{700}'), 0) q, LATERAL (
                 SELECT id, gpujoin_distance(t.v, q.v) FROM t ORDER BY 2, id LIMIT 3) n"""


def write_something(db, choose):
    first = choose.randrange(400)
    some = f"id BETWEEN {first} AND {first + choose.randrange(60)}"
    db.execute(
        choose.choice(
            [
                f"DELETE FROM t WHERE {some}; {insert(first, first + 15)}",
                f"UPDATE t SET v = {random_array(DIMS)} WHERE {some}",
                f"UPDATE t SET n = n + 1 WHERE {some}",
                f"UPDATE t SET v = NULL WHERE id = {first}",
                f"BEGIN; {insert(first, first + 20)}; ROLLBACK",
            ]
        )
    )


def vacuum(db, _):
    db.execute("VACUUM (INDEX_CLEANUP ON) t")


def compare(db, choose):
    db.set("gpujoin.debug_lose_engine", choose.choice([0, 0, choose.randrange(8)]))
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    expect_same(
        db, nearest("t", DIMS, choose.choice([5, "ALL"]), f"id % {choose.choice([1, 7])} = 0")
    )
    # A join that must use the GPU fails with its engine.
    db.execute("SET LOCAL gpujoin.device = auto")
    expect_same(db, f"{LOOKUP} ORDER BY 1, 3, 2")
    db.execute("COMMIT")


def compare_functions(db, choose):
    """A function that reads a table fails with its engine."""
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    try:
        both_ways(db, f"SELECT * FROM {choose.choice(CALLS)}")
    except SqlError as error:
        if error.sqlstate != "58000":
            raise
    db.execute("ROLLBACK")


def kill_engines(server):
    for engine in server.engines():
        with contextlib.suppress(ProcessLookupError):
            os.kill(engine, signal.SIGKILL)


def test_many_clients_and_crashes(server, seed):
    seconds = float(os.getenv("LOAD_SECONDS") or 6)
    stop = threading.Event()
    with server.connect() as db:
        db.execute("CREATE TABLE few AS SELECT * FROM t LIMIT 3")

    def client(number, act):
        choose, done = random.Random(seed * 100 + number), 0
        while not stop.is_set():
            try:
                with server.connect() as db:
                    db.execute("SET deadlock_timeout = 20")
                    while not stop.is_set():
                        act(db, choose)
                        done += 1
            except SqlError as error:
                # Only a deadlock of the writers, or the server's going away.
                if error.sqlstate and error.sqlstate[:2] not in ("40", "57", "08"):
                    raise
                time.sleep(0.01)
        return done

    acts = [write_something] * 3 + [vacuum] + [compare] * 2 + [compare_functions]
    timing = random.Random(seed)
    with ThreadPoolExecutor(len(acts)) as pool, contextlib.ExitStack() as stack:
        stack.callback(stop.set)
        clients = [pool.submit(client, number, act) for number, act in enumerate(acts)]
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(timing.uniform(0.5, 1.5))
            kill_engines(server)
            time.sleep(timing.uniform(0, 0.5))
            server.stop()
            server.start()
        time.sleep(1)
    assert all(each.result() > 0 for each in clients)
    with server.connect() as db:
        vacuum(db, None)
        assert expect_same(db, ALL)


def test_a_search_does_not_go_on_in_the_next_engines_cache(server, db):
    """One session's engine is replaced while it feeds a cache, and another begins the new one."""
    db.execute(insert(301, 3000))
    query = nearest("t", DIMS, 5)
    expected = expect_same(db, query)
    end = time.monotonic() + float(os.getenv("LOAD_SECONDS") or 6) / 2

    def search():
        with server.connect() as own:
            # No engine lives long enough to open a GPU.
            own.execute("LOAD 'gpujoin'; SET gpujoin.force = on; SET gpujoin.device = cpu")
            assert explain.our_nodes(explain.planned(own, query), "GpuIndexScan")
            while time.monotonic() < end:
                assert own.execute(query) == expected

    timing = random.Random(1)
    with ThreadPoolExecutor(6) as pool:
        clients = [pool.submit(search) for _ in range(6)]
        while time.monotonic() < end:
            time.sleep(timing.uniform(0.02, 0.2))
            kill_engines(server)
    for client in clients:
        client.result()
