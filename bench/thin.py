"""eps_thin, beside eps_selfjoin of the same rows at the same eps."""

import statistics
from dataclasses import dataclass

import numpy as np

from bench import report
from bench.report import duration
from bench.session import CHECKED_ROWS, Session, WrongResult, expect_same
from bench.workloads import JOBS, Job
from harness import explain, reference, thinning
from harness.results import call
from harness.tables import Array

MUST_REACH = 2  # times the join's time
TOTALS = "count(*), sum(kept_id)::int8"


@dataclass(frozen=True)
class Thinning:
    job: Job
    order_by: str = ""  # the column of the first coordinate


THINNINGS = {
    "points": Thinning(JOBS["1"]),
    "sorted": Thinning(JOBS["1"], "c0"),
    "vectors": Thinning(JOBS["5"]),
}


def _check(job: Job, points: Array, places: Array, keepers: Array) -> None:
    """Some rows must each have the first kept row within eps. places are those in the order."""
    rows = np.arange(0, len(points), len(points) // CHECKED_ROWS | 1)
    near = reference.neighbours(job.metric, points, rows, job.parameter)
    for row in rows:
        others = near["right"][near["left"] == row]
        first = min([row, *others[keepers[others] == others]], key=places.__getitem__)
        if keepers[row] != first:
            raise WrongResult(f"row {row} has kept_id {keepers[row]}, not {first}")


def row(session: Session, name: str) -> None:
    job, order_by = THINNINGS[name].job, THINNINGS[name].order_by
    table = session.table(job.data)
    source = call(
        "eps_thin",
        job.data.name,
        table.columns,
        job.parameter,
        order_by=order_by,
        metric=job.metric,
    )
    query = f"SELECT {TOTALS} FROM {source}"
    join = session.median(job)
    runs = [session.run(query) for _ in range(3)]
    seconds = statistics.median(seconds for seconds, _ in runs)
    figures = explain.join_node(explain.analyze(session.db, query, session.options.phases))

    keepers = thinning.fetch(session.db, source)
    rows = np.arange(len(keepers))
    places = np.argsort(np.argsort(table.points[:, 0], kind="stable")) if order_by else rows
    _check(job, table.points, places, keepers)
    for _, (totals,) in runs:
        expect_same(totals, (len(table.points), int(keepers.sum())))

    report.row(
        f"thin:{name}",
        f"{job.data.name} eps_thin {job.metric} {job.parameter:g} {order_by and 'by x'}",
        result=f"{seconds / join:.2f}x",
        must_reach=f"{MUST_REACH}x",
        verdict=report.verdict(seconds / join, MUST_REACH),
        ran_on=report.ran_on(figures),
        notes=f"{duration(seconds)}, and job {job.name} {duration(join)}; "
        f"{(keepers == rows).sum():,} rows kept",
    )
    if session.options.phases:
        report.phases(figures)
