"""kNN joins of the shapes that leave a device idle: many tiny groups, and very few left rows."""

import statistics

import numpy as np

from bench import data, report
from bench.report import duration
from bench.session import Session, expect_same
from bench.workloads import NEAREST
from harness import explain, reference
from harness.libpq import Row
from harness.results import call


def _row(session: Session, what: str, source: str, expected: Row) -> None:
    query = f"SELECT {NEAREST.totals} FROM {source}"
    session.warm_up()
    runs = [session.run(query) for _ in range(3)]
    for _, (totals,) in runs:
        expect_same(totals, expected)
    figures = explain.join_figures(session.db, query)
    report.row(
        "lopsided",
        what,
        result=duration(statistics.median(seconds for seconds, _ in runs)),
        ran_on=report.ran_on(figures),
        notes=f"matching takes {duration(figures['Match Time'] / 1000)}",
    )
    if session.options.phases:
        report.phases(figures)


def tiny_groups(session: Session) -> None:
    table = session.table(data.TRIPLES)
    groups = len(table.points) // 3
    session.db.execute(
        f"""CREATE OR REPLACE VIEW grouped AS SELECT *, id % {groups} AS team
            FROM {data.TRIPLES.name} WHERE id < {3 * groups}"""
    )
    members = table.points[: 3 * groups].reshape(3, groups, -1)
    total = 2 * reference.distances("l2", members, np.roll(members, 1, axis=0)).sum()
    source = call("knn_selfjoin", "grouped", table.columns, 2, group_by="team")
    _row(session, f"{groups:,} groups of 3, k = 2", source, (6 * groups, total))


def few_rows(session: Session) -> None:
    right = data.SYN16D
    table, rows, k = session.table(right), 10, 10
    session.db.execute("DROP TABLE IF EXISTS few")
    session.db.execute(f"CREATE TABLE few AS SELECT * FROM {right.name} WHERE id < {rows}")
    distances = reference.matrix("l2", table.points[:rows], table.points)
    total = np.partition(distances, k - 1, axis=1)[:, :k].sum()
    source = call("knn_join", "few", table.columns, right.name, table.columns, k)
    _row(session, f"{rows} rows against {right.name}, k = {k}", source, (rows * k, total))


ROWS = {"groups": tiny_groups, "few": few_rows}
