"""Every function and node where nothing may be written, and the engine's files in a base backup."""

import os
import signal
import subprocess

import pytest

from every_use import FORCE, TABLES, answers, check_all, rows_of
from harness import build, explain
from harness.libpq import SqlError
from harness.server import can_stream, client_environment, empty_server, wait_until

SETTINGS = {
    "wal_level": "replica",
    "max_wal_senders": 4,
    "synchronous_commit": "on",
    "max_standby_streaming_delay": 0,
    "session_preload_libraries": "gpujoin",
    "statement_timeout": "120s",
}

# 75 MB of inner rows.
SPILLING = """WITH wide AS MATERIALIZED (SELECT v, repeat(md5(id::text), 8000) AS filler FROM b)
              SELECT id, right(filler, 8) FROM a LEFT JOIN wide ON a.v <-> wide.v <= 0.2"""
LITTLE_MEMORY = "SET gpujoin.host_memory_limit = '56MB'; SET gpujoin.cpu_threads = 1"

ENDLESS = {
    "function": "SELECT sum(distance) FROM eps_selfjoin('long', 'v', 1)",
    "node": "SELECT sum(p.id - q.id) FROM long p JOIN long q ON p.v <-> q.v <= 1",
}


@pytest.fixture
def settings(device):
    return {**SETTINGS, "gpujoin.device": device}


@pytest.fixture
def primary(tree, settings):
    with empty_server(tree, settings) as server:
        server.initialize()
        server.start()
        server.create_extensions(optional=False)
        with server.connect() as db:
            db.execute(TABLES)
        yield server


@pytest.fixture
def expected(primary):
    with primary.connect() as db:
        return answers(db)


@pytest.fixture
def standby(tree, settings, primary):
    primary.stop(signal.SIGINT)
    with empty_server(tree, settings) as server:
        server.initialize_as_standby(primary)
        primary.start()
        server.start()
        yield server
        assert "reinitializing" not in server.log.read_text(), "the database restarted"


def check_spilling(db):
    db.execute("SET gpujoin.enable_distance_join = off")
    expected = rows_of(db, SPILLING.replace("8000", "1"))
    db.execute(f"RESET gpujoin.enable_distance_join; {FORCE}; {LITTLE_MEMORY}")
    assert rows_of(db, SPILLING) == expected
    assert explain.join_node(explain.analyze(db, SPILLING), "Gpu")["Inner Row Disk"] > 0


def test_in_a_read_only_transaction(primary, expected, device):
    with primary.connect() as db:
        db.execute("BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY")
        for parallel in (True, False):
            check_all(db, expected, device, parallel)
        check_spilling(db)
        assert db.value("SELECT pg_current_xact_id_if_assigned()") is None


def test_on_a_standby_and_after_its_promotion(expected, standby, device):
    with standby.connect() as db, standby.connect() as other:
        assert db.value("SELECT pg_is_in_recovery()")
        for parallel in (True, False):
            check_all(db, expected, device, parallel)
        check_spilling(other)

        engines = standby.engines()
        db.execute(
            """BEGIN; SET LOCAL gpujoin.batch_rows = 10;
               DECLARE c CURSOR FOR SELECT * FROM eps_selfjoin('b', 'v', 99); MOVE 1 IN c"""
        )
        assert other.value("SELECT pg_promote()")
        assert len(db.execute("FETCH ALL FROM c")) == 300 * 299 // 2 - 1
        db.execute("COMMIT; UPDATE b SET id = id")
        check_all(db, expected, device)
        assert standby.engines() == engines


def wait_for_replay(writer, watcher):
    """Switching files sends even the records that no commit waits for."""
    end = writer.value("SELECT pg_current_wal_insert_lsn()")
    writer.execute("SELECT pg_switch_wal()")
    wait_until(lambda: watcher.value(f"SELECT pg_last_wal_replay_lsn() >= '{end}'"), "the replay")


@pytest.mark.parametrize("query", ENDLESS)
def test_a_recovery_conflict_cancels_a_join_and_frees_its_memory(tree, primary, standby, query):
    if not can_stream(tree):
        pytest.skip("walreceiver")
    with primary.connect() as writer, standby.connect() as db, standby.connect() as watcher:
        writer.execute(
            """CREATE TABLE long AS SELECT id, point(id / 1e6, 0) AS v
               FROM generate_series(1, 100000) id"""
        )
        wait_for_replay(writer, watcher)
        db.send(f"{FORCE}; {ENDLESS[query]}")
        wait_until(lambda: watcher.value("SELECT sum(pairs) FROM gpujoin_activity"), "some pairs")
        writer.execute("BEGIN; LOCK long; COMMIT")
        wait_for_replay(writer, watcher)
        with pytest.raises(SqlError, match=r"40001.*conflict with recovery"):
            db.receive()
        held = "SELECT joins, memory_bytes FROM gpujoin_engine"
        wait_until(lambda: watcher.execute(held) == [(0, 0)], "the join's memory")

        # The standby repeats its signal, and one that comes late may end the cancelled session.
        assert watcher.value("SELECT count(*) FROM eps_count('b', 'v', 1)") == 300


def test_a_base_backup_leaves_out_the_engines_files(tree, settings, primary, expected, device):
    if not os.path.exists(f"{build.pg_config('bindir')}/pg_basebackup"):
        pytest.skip("pg_basebackup")
    with primary.connect() as db, empty_server(tree, settings) as copy:
        db.execute(f"{FORCE}; {LITTLE_MEMORY}; BEGIN; DECLARE c CURSOR FOR {SPILLING}; MOVE 1 IN c")
        assert list(primary.data.glob("*gpujoin*"))
        backup = subprocess.run(
            ["pg_basebackup", "--no-sync", "--checkpoint=fast", "-D", copy.data],
            env=client_environment(primary.home),
            capture_output=True,
            check=True,
        )
        assert not backup.stderr
        assert not [*copy.data.rglob("*gpujoin*"), *copy.data.glob("base/pgsql_tmp/*")]

        with (copy.data / "postgresql.conf").open("a") as conf:
            conf.write(f"unix_socket_directories = '{copy.home}'\n")
        subprocess.check_call(["chown", "-R", f"--reference={primary.data}", copy.data])
        copy.start()
        with copy.connect() as restored:
            check_all(restored, expected, device)
        assert copy.engines(), "the copy has no engine of its own"
