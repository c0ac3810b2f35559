"""The recipe of docs/several-servers.md, as it stands there, on a primary and two standbys."""

import contextlib
import json
import os
import re
import signal

import numpy as np
import pytest

from harness import ROOT, explain, tables
from harness.libpq import SqlError
from harness.server import can_stream, empty_server, wait_until

PAGE = (ROOT / "docs/several-servers.md").read_text()
REPLICAS = PAGE[PAGE.index("\n## Replicas") :].split("\n## ")[1]
CONNECT, DEFINE, COMBINE, CAUGHT_UP = re.findall(r"```sql\n(.*?)```", REPLICAS, re.DOTALL)

ROWS = 6000
JOINS = {
    "pairs": "eps_selfjoin('points', 'x, y', 0.2)",
    "nearest": "knn_selfjoin('points', 'x, y', 10)",
    "counts": "eps_count('points', 'x, y', 0.2)",
}
SETTINGS = {
    "wal_level": "replica",
    "max_wal_senders": 4,
    "synchronous_commit": "on",
    # So that even this table is worth reading in parallel.
    "min_parallel_table_scan_size": 0,
    "parallel_setup_cost": 0,
    # The plan that a server ran for postgres_fdw shows only in its log.
    "session_preload_libraries": "auto_explain",
    "auto_explain.log_min_duration": 0,
    "auto_explain.log_analyze": "on",
    "auto_explain.log_format": "json",
}


def addressed_to(servers):
    """The page's first step, for these servers."""
    sql = re.sub(r"host 'db(\d)'", lambda name: f"host '{servers[int(name[1])].home}'", CONNECT)
    assert re.findall(r"host\w* '(.*?)'", sql) == [str(server.home) for server in servers]
    return sql.replace("'app'", "'postgres'")


@pytest.fixture(scope="module")
def servers(tree, device, request):
    if not tree.has_extension("postgres_fdw"):
        pytest.skip("postgres_fdw")
    points = np.random.default_rng(request.config.option.seed).uniform(0, 10, (ROWS, 2))
    columns = {"id": ("int8", np.arange(ROWS)), "x": ("float8", points[:, 0])}
    settings = {**SETTINGS, "gpujoin.device": device}
    with contextlib.ExitStack() as stack:
        three = [stack.enter_context(empty_server(tree, settings)) for _ in range(3)]
        primary, *standbys = three
        primary.initialize()
        primary.start()
        primary.create_extensions(optional=False)
        with primary.connect() as db:
            tables.load(db, "points", {**columns, "y": ("float8", points[:, 1])})
            db.execute("ALTER TABLE points SET LOGGED; ANALYZE points")
            db.execute("CREATE UNLOGGED TABLE scratch AS TABLE points")
            db.execute(addressed_to(three) + DEFINE)
        primary.stop(signal.SIGINT)
        for standby in standbys:
            standby.initialize_as_standby(primary)
        for server in three:
            server.start()
        with primary.connect() as db:
            db.execute(COMBINE)
        yield three
        logs = "".join(server.log.read_text() for server in three)
    assert "reinitializing" not in logs, "a database restarted"


@pytest.fixture
def db(servers):
    with servers[0].connect() as connection:
        connection.set("statement_timeout", "120s")
        yield connection


@pytest.fixture
def standby(servers):
    """One that the test stops."""
    yield servers[1]
    servers[1].stop()
    servers[1].start()


def rows_of(db, source):
    return sorted(db.execute(f"SELECT * FROM {source}"))


def last_cursor_plan(server):
    logged = re.findall(r"plan:\n(\t\{\n.*?\n\t\})", server.log.read_text(), re.DOTALL)
    plans = [plan for plan in map(json.loads, logged) if plan["Query Text"].startswith("DECLARE")]
    return plans[-1]["Plan"]


def asynchronous_scans(plan):
    (append,) = (node for node in explain.nodes(plan) if node["Node Type"] == "Append")
    kinds = [(scan["Node Type"], scan["Async Capable"]) for scan in append["Plans"]]
    assert kinds == [("Foreign Scan", True)] * 3, str(plan)
    return append["Plans"]


def has_answered_a_fetch(server):
    with server.connect() as db:
        return db.value(
            """SELECT count(*) FROM pg_stat_activity
               WHERE query LIKE 'FETCH %' AND state = 'idle in transaction'"""
        )


@pytest.mark.parametrize("view", JOINS)
def test_each_server_joins_a_third_and_the_whole_is_one_servers_result(servers, db, device, view):
    expected = rows_of(db, JOINS[view])
    assert len(expected) >= ROWS
    assert rows_of(db, view) == expected

    scans = asynchronous_scans(explain.analyze(db, f"SELECT * FROM {view}"))
    for server, scan in zip(servers, scans, strict=True):
        node = explain.join_node(last_cursor_plan(server))
        assert node["Device"] == device
        assert node["Actual Rows"] == scan["Actual Rows"]
        assert node["Build Rows"] == ROWS
        assert 0.3 * ROWS < node["Probe Rows"] < 0.37 * ROWS
        assert node["Readers"] > 1, "the cursor cost the join its parallel read"


def test_an_aggregate_in_the_view_sends_one_row_from_each_server(db):
    assert db.value("TABLE total") == db.value(f"SELECT count(*) FROM {JOINS['pairs']}")
    scans = asynchronous_scans(explain.analyze(db, "TABLE total"))
    assert [scan["Actual Rows"] for scan in scans] == [1, 1, 1]


def test_ordering_the_result_leaves_the_servers_working_together(db):
    asynchronous_scans(explain.planned(db, "SELECT * FROM pairs ORDER BY distance"))


@pytest.mark.parametrize("connected", [False, True], ids=["new session", "old session"])
def test_a_server_stopped_beforehand_fails_the_query(db, standby, connected):
    expected = db.value(f"SELECT count(*) FROM {JOINS['pairs']}")
    if connected:
        assert db.value("SELECT count(*) FROM pairs") == expected
    standby.stop(signal.SIGINT)
    with pytest.raises(SqlError, match='could not connect to server "db1"'):
        db.execute("SELECT count(*) FROM pairs")
    standby.start()
    assert db.value("SELECT count(*) FROM pairs") == expected


def test_a_server_stopped_while_it_joins_fails_the_query(servers, db, standby):
    db.execute("TABLE total")
    (engine,) = standby.engines()
    os.kill(engine, signal.SIGSTOP)
    try:
        db.send("SELECT count(*) FROM pairs")
        # One after another, the last server would never be asked.
        wait_until(lambda: has_answered_a_fetch(servers[2]), "the last server's part")
        assert not has_answered_a_fetch(standby)
        standby.stop()
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(engine, signal.SIGCONT)
    with pytest.raises(SqlError, match="remote SQL command"):
        db.receive()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGQUIT], ids=["fast", "immediate"])
def test_a_server_stopped_after_some_rows_fails_the_query(db, standby, how):
    db.execute("BEGIN; ALTER SERVER db1 OPTIONS (SET fetch_size '100')")
    db.execute("DECLARE slow CURSOR FOR TABLE nearest; MOVE 1 IN slow")
    wait_until(lambda: has_answered_a_fetch(standby), "the standby's first rows")
    standby.stop(how)
    with pytest.raises(SqlError, match="remote SQL command"):
        db.execute("MOVE ALL IN slow")


def test_a_standby_says_why_it_cannot_join_an_unlogged_table(servers):
    with servers[1].connect() as db, pytest.raises(SqlError, match=r"0A000.*unlogged"):
        db.execute("SELECT * FROM eps_selfjoin('scratch', 'x, y', 1)")


def test_a_lagging_standby_joins_old_rows_until_the_check_passes(tree, servers, db):
    if not can_stream(tree):
        pytest.skip("walreceiver")
    with servers[2].connect() as lagging:
        lagging.execute("SELECT pg_wal_replay_pause()")
        try:
            state = "SELECT pg_get_wal_replay_pause_state()"
            wait_until(lambda: lagging.value(state) == "paused", "the pause")
            db.execute("UPDATE points SET x = x + 0.1 WHERE id % 10 = 0")
            wait_until(lambda: db.value(CAUGHT_UP) == 1, "the other standby")
            assert rows_of(db, "pairs") != rows_of(db, JOINS["pairs"])
        finally:
            lagging.execute("SELECT pg_wal_replay_resume()")
    wait_until(lambda: db.value(CAUGHT_UP) == 2, "both standbys")
    assert rows_of(db, "pairs") == rows_of(db, JOINS["pairs"])
