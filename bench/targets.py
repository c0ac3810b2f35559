"""The rows that have a target: the numbered jobs, and the limits on memory and latency."""

import contextlib
import dataclasses
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

from bench import peers, report, workloads
from bench.report import duration
from bench.session import Session, Unavailable, WrongResult, expect_same
from bench.workloads import COUNTS, JOBS, PAIRS, Job
from harness import build, explain, reference
from harness.libpq import SqlError
from harness.server import wait_until

QUERY_CANCELED = "57014"
MB = 1 << 20


def job_row(session: Session, job: Job) -> None:
    query = session.query(job)
    session.go_cold()
    cold, (cold_totals,) = session.run(query)
    session.warm_up()
    expect_same(cold_totals, session.totals(job))
    seconds = session.median(job)
    figures = session.figures(job, timing=session.options.phases)

    notes = [f"{cold_totals[0]:,} pairs"]
    factors = []
    for peer in job.peers if session.options.peers else ():
        try:
            theirs, sampled = peers.measure(session, job, peer)
        except Unavailable:
            notes.append(f"no {peer.name}")
        else:
            factors.append(theirs / seconds)
            notes.append(report.peer(peer.name, theirs, sampled, seconds))

    if job.two_cores:
        must_reach, goal = f"{job.must_reach}x", f"{job.goal}x"
        verdict = (
            report.verdict(1 / factors[0], 1 / job.must_reach, 1 / job.goal) if factors else ""
        )
    else:
        must_reach, goal = duration(job.must_reach), duration(job.goal) if job.goal else ""
        verdict = report.verdict(seconds, job.must_reach, job.goal)
    report.row(
        job.name,
        report.describe(job),
        result=duration(seconds),
        cold=duration(cold),
        must_reach=must_reach,
        goal=goal,
        verdict=verdict if session.options.scale == 1 else "",
        ran_on=report.ran_on(figures),
        notes="; ".join(notes),
    )
    if session.options.phases:
        report.phases(figures)


def with_defaults(session: Session, job: Job) -> None:
    session.totals(job)
    session.warm_up()
    with session.settings({"max_parallel_workers_per_gather": 2}):
        seconds, figures = session.median(job), session.figures(job, session.options.phases)
    verdict = report.verdict(seconds, job.must_reach, job.goal)
    report.row(
        job.name,
        report.describe(job),
        result=duration(seconds),
        must_reach=duration(job.must_reach),
        goal=duration(job.goal),
        verdict=verdict if session.options.scale == 1 else "",
        ran_on=report.ran_on(figures),
        notes="with two workers",
    )
    if session.options.phases:
        report.phases(figures)


def small(session: Session) -> None:
    job_row(session, workloads.SMALL)


def scaling(session: Session) -> None:
    base, tenfold = session.median(JOBS["1"]), session.median(workloads.TENFOLD)
    report.row(
        "scaling",
        "job 1 at ten times the rows",
        result=f"{tenfold / base:.1f}x",
        must_reach="12x",
        verdict=report.verdict(tenfold / base, 12),
        notes=f"{duration(base)}, then {duration(tenfold)}",
    )


def limit(session: Session) -> None:
    job = JOBS["1"]
    query, points = f"SELECT * FROM {session.source(job)} LIMIT 10", session.table(job.data).points
    session.warm_up()
    runs = [session.run(query) for _ in range(3)]
    for _, rows in runs:
        left, right, found = map(np.array, zip(*rows, strict=True))
        expected = reference.distances(job.metric, points[left], points[right])
        if (
            len(set(rows)) != 10
            or found.max() > job.parameter
            or not np.array_equal(found, expected)
        ):
            raise WrongResult(str(rows))
    figures = explain.join_figures(session.db, query)
    before_matching = sum(figures[key] for key in ("Read Time", *report.ENGINE_PHASES[:-1])) / 1000
    report.row(
        "limit",
        "job 1 with LIMIT 10",
        result=duration(statistics.median(seconds for seconds, _ in runs)),
        ran_on=report.ran_on(figures),
        notes=f"read and build take {duration(before_matching)}; {figures['Pairs']:,} pairs found",
    )
    if session.options.phases:
        report.phases(figures)


def _cancel_latency(session: Session, job: Job, delay: float) -> tuple[float, float]:
    """From the cancel to its error, and the time that the next small join then takes."""
    session.db.send(session.query(job))
    time.sleep(delay)
    start = time.perf_counter()
    session.db.cancel()
    try:
        session.db.receive()
    except SqlError as error:
        if error.sqlstate == QUERY_CANCELED:
            return time.perf_counter() - start, session.time(workloads.SMALL)
        raise
    raise Unavailable("the join ended before its cancel")


def _freeing_time(session: Session, job: Job, how: str, whom: str) -> float:
    """From ending a process of a running join until the engine holds nothing for it."""
    admin = session.db
    with session.server.connect() as db:
        victim = f"FROM pg_stat_activity WHERE {whom} = {db.value('SELECT pg_backend_pid()')}"
        db.execute("SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0")
        db.send(session.query(job))
        matching = f"SELECT {victim} AND 'match' IN (SELECT phase FROM gpujoin_activity)"
        try:
            wait_until(lambda: admin.execute(matching), f"a process with that {whom} to match", 10)
        except TimeoutError as error:
            raise Unavailable(str(error)) from error

        start = time.perf_counter()
        admin.execute(f"SELECT pg_{how}_backend(pid) FROM (SELECT pid {victim} LIMIT 1) first")
        wait_until(
            lambda: admin.value("SELECT memory_bytes = 0 FROM gpujoin_engine"), "memory to be freed"
        )
        seconds = time.perf_counter() - start
        with contextlib.suppress(SqlError):
            db.receive()
            raise Unavailable("the join ended before its process did")
        return seconds


def _freeing(session: Session) -> None:
    job = dataclasses.replace(JOBS["1"], parameter=50)
    for what, how, whom in (
        ("a cancel", "cancel", "pid"),
        ("a terminated backend", "terminate", "pid"),
        ("a terminated worker", "terminate", "leader_pid"),
    ):
        times = [_freeing_time(session, job, how, whom) for _ in range(3)]
        report.row(
            "cancel",
            f"freed after {what}",
            result=duration(statistics.median(times)),
            must_reach=duration(1),
            verdict=report.verdict(max(times), 1),
            notes=f"at worst {duration(max(times))}",
        )


def cancel(session: Session) -> None:
    session.totals(workloads.SMALL)
    session.warm_up()
    for phase, function, delay in (
        ("reading", PAIRS, 0.01),
        ("returning", PAIRS, 0.4),
        ("counting", COUNTS, 0.25),
    ):
        job = dataclasses.replace(JOBS["1"], function=function, parameter=50)
        latencies, following = zip(
            *(_cancel_latency(session, job, delay) for _ in range(3)), strict=True
        )
        report.row(
            "cancel",
            f"while {phase}",
            result=duration(statistics.median(latencies)),
            must_reach=duration(0.2),
            verdict=report.verdict(max(latencies), 0.2),
            notes=f"at worst {duration(max(latencies))}; the next join {duration(max(following))}",
        )
    _freeing(session)


def _watched_run(session: Session, job: Job) -> tuple[explain.Node, int]:
    """The figures of a run in a new engine, and the most memory that the system saw it hold."""
    pairs = session.totals(dataclasses.replace(job, function=COUNTS))[0] // 2
    session.go_cold()
    session.warm_up()
    (engine,) = session.server.engines()
    resident = 0
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(session.figures, job, False)
        while True:
            with contextlib.suppress(OSError):
                resident = max(resident, int(Path(f"/proc/{engine}/statm").read_text().split()[1]))
            if wait([run], 0.005).done:
                break
    expect_same((run.result()["Pairs"],), (pairs,))
    return run.result(), resident * os.sysconf("SC_PAGE_SIZE")


def memory(session: Session) -> None:
    (few, few_resident), (many, many_resident) = (
        _watched_run(session, j) for j in workloads.MEMORY
    )
    ceiling = 2 * session.table(workloads.MEMORY[0].data).points.nbytes + 1024 * MB
    # The engine's batch buffers: on the host eight, and one for each thread and each consumer.
    host_batches, device_batches = (8 + 2 * build.cores()) * 4 * MB, 3 * 128 * MB
    for what, before, after, allowance, most in (
        ("host", few["Host Memory"] << 10, many["Host Memory"] << 10, host_batches, ceiling),
        ("resident", few_resident, many_resident, host_batches, ceiling),
        ("device", few["Device Memory"] << 10, many["Device Memory"] << 10, device_batches, np.inf),
    ):
        bound = min(1.1 * before + allowance, most)
        report.row(
            "memory",
            f"{what}, {many['Pairs']:,} pairs",
            result=f"{after / MB:.0f} MB",
            must_reach=f"{bound / MB:.0f} MB",
            verdict=report.verdict(after, bound, -1),
            ran_on=report.ran_on(many),
            notes=f"{before / MB:.0f} MB for {few['Pairs']:,} pairs ({report.ran_on(few)})",
        )


LINES = {"memory": memory, "small": small, "limit": limit, "cancel": cancel, "scaling": scaling}
