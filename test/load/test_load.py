"""Many clients at once, under a memory limit that they cannot all fit in."""

import contextlib
import os
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import workload

from harness import explain
from harness.libpq import SqlError
from harness.server import running_server, wait_until

CLIENTS = 32
SECONDS = float(os.getenv("LOAD_SECONDS") or 60)
LIMIT_BYTES = 512 << 20
BUFFER_BYTES = 4 << 20
CURSORS_AT_ONCE = 3
OUT_OF_MEMORY, QUERY_CANCELED = "53200", "57014"

SETTINGS = {
    "session_preload_libraries": "gpujoin",
    "gpujoin.total_memory_limit": f"{LIMIT_BYTES >> 20}MB",
    "gpujoin.cpu_threads": 3,
    "gpujoin.force": "on",
    "gpujoin.enable_hash_join": "on",
    "min_parallel_table_scan_size": 0,
    "parallel_setup_cost": 0,
    "parallel_tuple_cost": 0,
    # A client that starves or deadlocks fails the test by this.
    "statement_timeout": "60s",
}


def choose_plans(db, workers, batch_rows=0):
    db.execute(
        f"SET max_parallel_workers_per_gather = {workers}; SET gpujoin.batch_rows = {batch_rows}"
    )


def prove_plans(db, joins, device):
    for name, join in joins.items():
        for workers in (0, 2):
            choose_plans(db, workers)
            found = explain.join_node(explain.analyze(db, join.sql), join.node)
            assert found["Device"] == device, name
            assert ("Fused Aggregates" in found) == join.fused, name
            assert db.execute(join.sql) == [join.answer], name
    plan = explain.planned(db, joins["threshold node"].sql)
    assert explain.join_node(plan, "GpuDistanceJoin")["Parallel Aware"]


def open_cursor(db, query):
    db.execute(f"BEGIN; SET LOCAL gpujoin.batch_rows = 5000; DECLARE idle CURSOR FOR {query}")
    assert len(db.execute("FETCH 3 FROM idle")) == 3


def finish_cursor(db, rows):
    db.execute(f"MOVE {rows - 4} IN idle")
    assert len(db.execute("FETCH ALL FROM idle")) == 1


class Client:
    def __init__(self, server, joins, seed, cursors):
        self.server, self.joins, self.cursors = server, joins, cursors
        self.rng = np.random.default_rng(seed)
        self.db = server.connect()
        self.tally = Counter()

    def join(self, cancel=False):
        name = str(self.rng.choice(list(self.joins)))
        choose_plans(self.db, self.rng.choice([0, 0, 2]), self.rng.choice([0, 3000]))
        self.db.send(self.joins[name].sql)
        if cancel:
            time.sleep(10 ** self.rng.uniform(-3, 0))
            self.db.cancel()
        assert self.db.receive() == [self.joins[name].answer], name
        self.tally.update([name, "finished"])

    def abandon_cursor(self):
        """Long enough, at times, for the engine to stop counting on it."""
        query, rows = workload.cursor_query(self.joins)
        open_cursor(self.db, query)
        time.sleep(self.rng.uniform(0, min(8, SECONDS / 4)))
        self.join()
        self.tally["abandoned"] += 1
        if self.rng.random() < 0.3:
            self.db.close()
            self.db = self.server.connect()
            return
        if self.rng.random() < 0.5:
            finish_cursor(self.db, rows)
        self.db.execute("COMMIT")

    def act(self):
        draw = self.rng.random()
        if draw < 0.05 and self.cursors.acquire(blocking=False):
            try:
                self.abandon_cursor()
            finally:
                self.cursors.release()
            return
        try:
            self.join(cancel=draw > 0.75)
        except SqlError as error:
            if draw <= 0.75 or error.sqlstate != QUERY_CANCELED or "user request" not in str(error):
                raise
            self.tally["cancelled"] += 1

    def run(self, deadline):
        try:
            while time.monotonic() < deadline:
                try:
                    self.act()
                except SqlError as error:
                    if error.sqlstate != OUT_OF_MEMORY:
                        raise
                    self.tally["refused"] += 1
                    self.db.execute("ROLLBACK")
        finally:
            self.db.close()
        return self.tally


def holdings(engine):
    """What the kernel says that the engine has."""
    files = Counter()
    for descriptor in Path(f"/proc/{engine}/fd").iterdir():
        with contextlib.suppress(OSError):
            target = os.readlink(descriptor)
            files["buffers"] += "memfd:gpujoin" in target
            files["sockets"] += target.startswith("socket:")
    return {**files, "threads": len(os.listdir(f"/proc/{engine}/task"))}


def watch(db, engine, running):
    """Returns what it saw joins wait for."""
    fractions, waits = {}, set()
    while not all(future.done() for future in running):
        ((held, idle),) = db.execute("SELECT memory_bytes, idle_bytes FROM gpujoin_engine")
        assert held + idle <= LIMIT_BYTES
        assert holdings(engine)["buffers"] * BUFFER_BYTES <= LIMIT_BYTES
        jobs = db.execute("SELECT job, fraction_done, waiting FROM gpujoin_activity")
        for job, fraction, waiting in jobs:
            if fraction is not None:
                assert fractions.get(job, 0) <= fraction <= 1
                fractions[job] = fraction
            waits.add(waiting)
        time.sleep(0.1)
    return waits


def holdings_at_rest(db, engine):
    """Less the buffers in the pool."""
    state = "SELECT joins, memory_bytes, pid FROM gpujoin_engine"
    wait_until(lambda: db.execute(state) == [(0, 0, engine)], "all memory to be freed", 20)
    pooled = db.value("SELECT idle_bytes FROM gpujoin_engine") // BUFFER_BYTES
    time.sleep(0.3)
    found = holdings(engine)
    return {**found, "buffers": max(found["buffers"] - pooled, 0)}


def test_mixed_joins_with_cancels_and_abandoned_cursors(tree, device, rng):
    with running_server(tree, {**SETTINGS, "gpujoin.device": device}) as server:
        server.create_extensions(optional=False)
        with server.connect() as db, server.connect() as forgetful:
            joins = workload.create(db, rng)
            prove_plans(db, joins, device)
            (engine,) = server.engines()
            baseline = holdings_at_rest(db, engine)

            query, rows = workload.cursor_query(joins)
            open_cursor(forgetful, query)
            cursors = threading.Semaphore(CURSORS_AT_ONCE)
            seeds = rng.integers(2**62, size=CLIENTS)
            clients = [Client(server, joins, seed, cursors) for seed in seeds]
            deadline = time.monotonic() + SECONDS
            with ThreadPoolExecutor(CLIENTS) as pool:
                running = [pool.submit(client.run, deadline) for client in clients]
                waits = watch(db, engine, running)
            tallies = [future.result() for future in running]
            finish_cursor(forgetful, rows)
            forgetful.execute("COMMIT")

            total = sum(tallies, Counter())
            finished = sorted(tally["finished"] for tally in tallies)
            print(dict(total), finished)
            assert finished[0] >= max(1, finished[CLIENTS // 2] / 10), "a client starved"
            assert total["refused"] <= total["finished"] / 50
            assert all(total[name] for name in (*joins, "cancelled", "abandoned"))
            assert waits == {None, "memory", "consumer"}
            assert db.value("SELECT peak_bytes FROM gpujoin_engine") <= LIMIT_BYTES
            assert holdings_at_rest(db, engine) == baseline

        # Where a sanitizer's reports would be, too.
        alarms = re.findall(r".*(?:WARNING:  gpujoin|terminated by).*", server.log.read_text())
        assert not alarms, "\n".join(alarms[:100])
