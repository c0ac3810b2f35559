"""Equi-joins that are too small for GpuHashJoin, forced beside PostgreSQL's own plan."""

import statistics

from bench import report
from bench.keys import NODE
from bench.report import duration
from bench.session import Session, WrongResult, expect_same
from harness import explain

RUNS = 9
QUERY = "SELECT count(*), sum(p.v # b.v) FROM few_probe p JOIN few_build b ON p.k = b.k"

# Build rows, which have an index, and probe rows.
SIZES = ((100, 400), (10_000, 40_000), (100_000, 400_000), (100, 1_000_000), (1_000_000, 10))


def _row(session: Session, build_rows: int, probe_rows: int) -> None:
    theirs: list[float] = []
    ours: list[float] = []
    with session.settings({}):
        session.db.execute(
            f"""CREATE TABLE few_build AS SELECT i AS k, i AS v
                FROM generate_series(0, {build_rows - 1}) i;
                CREATE TABLE few_probe AS SELECT (i * 7919::int8 % {build_rows})::int AS k, i AS v
                FROM generate_series(1, {probe_rows}) i;
                ALTER TABLE few_build ADD PRIMARY KEY (k); ANALYZE few_build, few_probe"""
        )
        expected = session.db.execute(QUERY)[0]
        for _ in range(RUNS):
            for state, times in (("off", theirs), ("on", ours)):
                session.db.set("gpujoin.enable_hash_join", state)
                session.db.set("gpujoin.force", state)
                seconds, (totals,) = session.run(QUERY)
                expect_same(totals, expected)
                times.append(seconds)
        found = explain.our_nodes(explain.analyze(session.db, QUERY, False), NODE)
        # Without a GPU the node would not be offered, whatever its cost.
        session.db.execute("SET LOCAL gpujoin.force = off; SET LOCAL gpujoin.device = gpu")
        chosen = explain.our_nodes(explain.planned(session.db, QUERY), NODE)
    if not found:
        raise WrongResult(f"{NODE} did not run")

    seconds = statistics.median(ours)
    report.row(
        "hash:few",
        f"{probe_rows:,} rows against {build_rows:,}",
        result=duration(seconds),
        ran_on=report.ran_on(found[0]),
        notes=f"{report.peer('PostgreSQL', statistics.median(theirs), False, seconds)}; "
        f"{'chosen' if chosen else 'not chosen'} by cost",
    )


def rows(session: Session) -> None:
    session.warm_up()
    for sizes in SIZES:
        _row(session, *sizes)
