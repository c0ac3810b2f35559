"""gpujoin_activity, gpujoin_engine, wait events, the log, and the memory for all joins."""

import contextlib
import re

import numpy as np
import pytest

from harness import tables
from harness.libpq import SqlError
from harness.server import wait_until

SMALL_JOIN = "SELECT max(right_id) FROM eps_selfjoin('small', 'x', 1)"
MANY_PAIRS = "SELECT * FROM eps_selfjoin('small', 'x', 1000)"

# In small batches, each gets only about as far as its cursor is moved.
PACED_JOINS = {
    "pairs": ("SELECT * FROM eps_selfjoin('line', 'x', 2)", {}),
    "partitions": (
        "SELECT * FROM eps_selfjoin('line', 'x', 2)",
        {
            "gpujoin.debug_devices": 1,
            "gpujoin.device_memory_limit": "1MB",
            "gpujoin.method": "grid",
        },
    ),
    "nearest": ("SELECT * FROM knn_selfjoin('line', 'x', 2)", {}),
    "counts": ("SELECT * FROM eps_count('line', 'x', 2)", {}),
    "clusters": ("SELECT * FROM eps_cluster('line', 'x', 2, min_points => 5)", {}),
    "thin": ("SELECT * FROM eps_thin('line', 'x', 2)", {}),
    "pairs node": ("SELECT b.id FROM line a JOIN line b ON a.v <-> b.v <= 1", {}),
    "hash node": ("SELECT b.x FROM line a JOIN line b USING (id)", {}),
}


def named(db, query):
    return db.value(f"SELECT coalesce(json_agg(found), '[]') FROM ({query}) found")


def set_limit(db, limit):
    db.execute(f"ALTER SYSTEM SET gpujoin.total_memory_limit = '{limit}MB'")
    db.execute("SELECT pg_reload_conf()")
    followed = f"SELECT memory_limit = {limit << 20} FROM gpujoin_engine"
    wait_until(lambda: db.value(followed), "the engine to follow the reload")


def open_cursor(db, query, name="c"):
    db.execute(f"SET gpujoin.batch_rows = 10; BEGIN; DECLARE {name} CURSOR FOR {query}")
    db.execute(f"MOVE 1 IN {name}")


def test_looking_neither_starts_the_engine_nor_keeps_it(server, db):
    assert db.execute("TABLE gpujoin_activity") == db.execute("TABLE gpujoin_engine") == []
    assert server.engines() == []
    db.execute("ALTER SYSTEM SET gpujoin.engine_idle_timeout = 1")
    db.execute("SELECT pg_reload_conf()")
    wait_until(lambda: db.value("SHOW gpujoin.engine_idle_timeout") == "1s", "the reload")
    open_cursor(db, MANY_PAIRS)
    assert [db.value("SELECT pid FROM gpujoin_engine")] == server.engines()
    db.execute("COMMIT")
    wait_until(lambda: not db.execute("TABLE gpujoin_engine"), "the engine to exit", 20)
    wait_until(lambda: "exiting" in server.log.read_text(), "the log")
    lines = re.findall(r"(\w+):  (.*gpujoin.engine: .*)", server.log.read_text())
    assert [line for line in lines if "GPU" not in line[1]][1:] == [
        ("LOG", "gpujoin engine: exiting after 1 s without a join")
    ]
    assert lines[0][1].startswith("gpujoin engine: started as PID")


def test_a_suspended_join_is_described(server, db, device):
    with server.connect() as other:
        pid = other.value("SELECT pg_backend_pid()")
        open_cursor(other, MANY_PAIRS)
        suspended = "SELECT waiting = 'consumer' FROM gpujoin_activity"
        wait_until(lambda: db.value(suspended), "the join to be suspended")
        (job,) = named(
            db,
            """SELECT a.*, started BETWEEN xact_start AND now() AS timely
               FROM gpujoin_activity a JOIN pg_stat_activity USING (pid)""",
        )
        expected = {"pid": pid, "kind": "pairs", "phase": "match", "device": device, "timely": True}
        assert job | expected | {"build_rows": 1000, "probe_rows": 1000} == job
        assert job["method"] in ("grid", "directory", "scan")
        assert job["memory_bytes"] >= 9 * (4 << 20)
        assert (job["device_memory_bytes"] > 0) == (device == "gpu")
    freed = "SELECT joins = 0 AND memory_bytes = 0 AND idle_bytes > 0 FROM gpujoin_engine"
    wait_until(lambda: db.value(freed), "the memory to be freed")


def test_more_joins_than_one_reply_holds(db):
    for number in range(100):
        open_cursor(
            db, "SELECT * FROM eps_count('small', 'x', 1, part => 0, parts => 90)", f"c{number}"
        )
    assert db.execute("SELECT count(*), count(DISTINCT job) FROM gpujoin_activity") == [(100, 100)]


def test_the_fraction_grows_to_the_end(db, device):
    rows = np.arange(200_000)
    columns = {"id": ("int4", rows), "x": ("int4", rows), "v": ("point", np.c_[rows, rows * 0])}
    tables.load(db, "line", columns)
    db.execute("ANALYZE line; LOAD 'gpujoin'")
    for name, (query, settings) in PACED_JOINS.items():
        db.execute("BEGIN; SET LOCAL gpujoin.force = on; SET LOCAL gpujoin.enable_hash_join = on")
        for setting, value in {"gpujoin.batch_rows": 1000, **settings}.items():
            db.execute(f"SET LOCAL {setting} = '{value}'")
        db.execute(f"DECLARE c CURSOR FOR {query}")
        fractions = []
        while db.execute("MOVE 4999 IN c; FETCH 1 FROM c"):
            ((kind, fraction),) = db.execute("SELECT kind, fraction_done FROM gpujoin_activity")
            fractions.append(fraction)
        db.execute("COMMIT")
        wait_until(lambda: not db.execute("TABLE gpujoin_activity"), "the join to end")

        assert kind == name.replace("partitions", "pairs").split()[0]
        assert fractions == sorted(fractions), name
        assert fractions[-1] <= 1, name
        if name in ("counts", "clusters", "thin"):
            assert fractions[0] == pytest.approx(1), name
        elif device == "cpu" and "node" not in name:
            assert fractions == pytest.approx(np.linspace(0, 1, len(fractions)), abs=0.3), name
        elif name == "partitions" or "node" in name:
            assert fractions[0] < fractions[-1], name


def test_a_join_waits_for_a_busy_one_and_gives_up_on_an_idle_one(server, db):
    db.execute(SMALL_JOIN)
    with server.connect() as holder, server.connect() as waiter:
        pid = waiter.value("SELECT pg_backend_pid()")
        holder.set("gpujoin.cpu_threads", 1)
        open_cursor(holder, MANY_PAIRS)
        set_limit(db, 4)
        waiter.send(SMALL_JOIN)
        event = (
            "GpuJoinBuffer" if int(db.value("SHOW server_version_num")) >= 170000 else "Extension"
        )
        state = f"""SELECT phase, waiting, wait_event_type, wait_event
                    FROM gpujoin_activity JOIN pg_stat_activity USING (pid) WHERE pid = {pid}"""
        wait_until(lambda: db.execute(state) == [("read", "memory", "Extension", event)], "a wait")
        with pytest.raises(SqlError, match=r"(?s)53200.*4096 kB.*nobody is fetching.*total_memory"):
            waiter.receive()
        refusal = f"refused memory to a join of PID {pid}"
        wait_until(lambda: refusal in server.log.read_text(), "the log")

        set_limit(db, 24)
        holder.execute("MOVE 200 IN c")
        waiter.send(SMALL_JOIN)
        wait_until(lambda: [row[1] for row in db.execute(state)] == ["memory"], "a second wait")
        holder.execute("COMMIT")
        assert waiter.receive() == [(1000,)]


def test_another_role_sees_only_the_pid(server, db):
    db.execute("CREATE ROLE stranger; CREATE ROLE monitor IN ROLE pg_read_all_stats")
    open_cursor(db, MANY_PAIRS)
    for view in ("gpujoin_activity", "gpujoin_engine"):
        db.execute("SET ROLE stranger")
        (row,) = named(db, f"TABLE {view}")
        assert [column for column, value in row.items() if value is not None] == ["pid"]
        db.execute("SET ROLE monitor")
        assert db.value(f"SELECT memory_bytes FROM {view}") > 0


def test_the_rows_that_backends_hold_count_in_the_total(server, db):
    """Each join keeps 40 MB of inner rows, and the server allows 200 MB for everything."""
    db.execute(
        """CREATE TABLE wide AS SELECT id, point(id, 0) AS p, repeat('x', 1000) AS pad
           FROM generate_series(1, 40000) id; ANALYZE wide"""
    )
    db.execute(SMALL_JOIN)
    set_limit(db, 200)
    query = "SELECT b.pad FROM wide a JOIN wide b ON a.p <-> b.p <= 1 AND a.id > 0"
    own = (
        "SELECT sum(total_bytes)::int8 FROM pg_backend_memory_contexts WHERE name = 'gpujoin rows'"
    )
    with contextlib.ExitStack() as stack:
        sessions = [stack.enter_context(server.connect()) for _ in range(5)]
        for session in sessions:
            session.execute(
                """LOAD 'gpujoin'; SET gpujoin.force = on; SET gpujoin.host_memory_limit = '1GB';
                   SET gpujoin.cpu_threads = 1"""
            )
            open_cursor(session, query)
        in_backends = sum(session.value(own) for session in sessions)
        assert 30 << 20 < in_backends <= db.value("SELECT memory_bytes FROM gpujoin_engine")
        assert in_backends < 110 << 20
        for session in sessions:
            session.execute("MOVE 119996 IN c")
            assert len(session.execute("FETCH ALL FROM c")) == 1
