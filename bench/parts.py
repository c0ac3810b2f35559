"""One join in eight parts, as eight servers would each compute one."""

import statistics

from bench import report
from bench.report import duration
from bench.session import Session, expect_same
from bench.workloads import JOBS
from harness import explain
from harness.libpq import Row
from harness.results import call

JOB = JOBS["3"]
PARTS = 8
RUNS = 3
GREATEST_SPREAD = 0.1


def _queries(session: Session) -> list[str]:
    arguments = (JOB.function.name, JOB.data.name, session.table(JOB.data).columns, JOB.parameter)
    sources = (call(*arguments, metric=JOB.metric, part=part, parts=PARTS) for part in range(PARTS))
    return [f"SELECT {JOB.function.totals} FROM {source}" for source in sources]


def _round(session: Session, queries: list[str]) -> list[float]:
    """The time of each part. Their totals must add up to those of the whole."""
    runs = [session.run(query) for query in queries]
    totals: list[Row] = [rows[0] for _, rows in runs]
    # The sum of a part with no pairs is NULL.
    added = tuple(sum(filter(None, column)) for column in zip(*totals, strict=True))
    expect_same(added, session.totals(JOB))
    return [seconds for seconds, _ in runs]


def eight_parts(session: Session) -> None:
    queries = _queries(session)
    whole_seconds, whole = session.median(JOB), session.figures(JOB, timing=False)
    # In rounds, so that a drift in the machine's speed falls on every part alike.
    rounds = [_round(session, queries) for _ in range(RUNS)]
    times = [statistics.median(runs) for runs in zip(*rounds, strict=True)]

    for part, (query, seconds) in enumerate(zip(queries, times, strict=True)):
        figures = explain.join_figures(session.db, query)
        report.row(
            "parts",
            f"{report.describe(JOB)}, {part}/{PARTS}",
            result=duration(seconds),
            ran_on=report.ran_on(figures),
            notes=f"{figures['Pairs']:,} pairs; "
            f"{figures['Candidates'] / whole['Candidates']:.0%} of the whole's candidates",
        )
        if session.options.phases:
            report.phases(figures)

    spread = max(times) / min(times) - 1
    report.row(
        "parts",
        "the slowest over the fastest",
        result=f"+{spread:.1%}",
        must_reach=f"+{GREATEST_SPREAD:.0%}",
        verdict=report.verdict(spread, GREATEST_SPREAD, -1) if session.options.scale == 1 else "",
        notes=f"the whole takes {duration(whole_seconds)} ({report.ran_on(whole)}), "
        f"{whole_seconds / max(times):.1f}x the slowest",
    )
