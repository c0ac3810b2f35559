"""Job 1 with text and uuid ids."""

import statistics
from dataclasses import dataclass

from bench import report
from bench.report import duration
from bench.session import Session, WrongResult, expect_same
from bench.workloads import JOBS
from harness import explain
from harness.results import call

JOB = JOBS["1"]

# Counting the ids makes the node return them.
TOTALS = "count(left_id), sum(distance), count(right_id)"


@dataclass(frozen=True)
class IdType:
    name: str
    key: str  # from the integer id
    must_reach: float
    goal: float


ID_TYPES = {
    "21a": IdType("text", "'doc-' || md5(id::text)", 0.8, 0.3),
    "21b": IdType("uuid", "md5(id::text)::uuid", 0.4, 0.2),
}


def _load(session: Session, table: str, key: str) -> None:
    columns = session.table(JOB.data).columns
    session.db.execute(
        f"""CREATE UNLOGGED TABLE IF NOT EXISTS {table} AS
            SELECT {key} AS id, {columns} FROM {JOB.data.name}"""
    )
    session.db.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
    session.cache(table)


def _source(session: Session, table: str, id_type: str) -> str:
    columns = session.table(JOB.data).columns
    return (
        f"{call('eps_selfjoin', table, columns, JOB.parameter)[:-1]}, id_type => NULL::{id_type})"
    )


def _median(session: Session, source: str) -> float:
    pairs, distances = session.totals(JOB)
    runs = [session.run(f"SELECT {TOTALS} FROM {source}") for _ in range(3)]
    for _, (totals,) in runs:
        expect_same(totals, (pairs, distances, pairs))
    return statistics.median(seconds for seconds, _ in runs)


def _check_ids(session: Session, table: str, source: str) -> None:
    """A thousandth of the pairs must name rows that are at their distance, the smaller id first."""
    columns = session.table(JOB.data).columns.split(", ")
    a, b = (f"ARRAY[{', '.join(f'{row}.{name}' for name in columns)}]" for row in "ab")
    ((sampled, right),) = session.db.execute(
        f"""SELECT count(*), count(*) FILTER (WHERE a.id < b.id
                                              AND gpujoin_distance({a}, {b}) = distance)
            FROM {source} LEFT JOIN {table} a ON a.id = left_id
            LEFT JOIN {table} b ON b.id = right_id
            WHERE distance < {JOB.parameter / 32}"""
    )
    if sampled == 0 or right != sampled:
        raise WrongResult(f"{right} of {sampled} pairs have the right ids")


def row(session: Session, name: str) -> None:
    id_type = ID_TYPES[name]
    table = f"{JOB.data.name}_{id_type.name}"
    _load(session, table, id_type.key)
    source = _source(session, table, id_type.name)
    session.warm_up()
    seconds = _median(session, source)
    query = f"SELECT {TOTALS} FROM {source}"
    figures = explain.join_node(explain.analyze(session.db, query, session.options.phases))
    _check_ids(session, table, source)

    notes = [f"integer ids {duration(_median(session, session.source(JOB)))}"]
    if id_type.name == "text" and session.db.execute(
        "SELECT FROM pg_collation WHERE collname = 'und-x-icu'"
    ):
        _load(session, f"{table}_icu", f'({id_type.key}) COLLATE "und-x-icu"')
        in_icu = _median(session, _source(session, f"{table}_icu", "text"))
        notes.append(f"in ICU's collation {duration(in_icu)}")
    verdict = report.verdict(seconds, id_type.must_reach, id_type.goal)
    report.row(
        name,
        f"job 1 with {id_type.name} ids",
        result=duration(seconds),
        must_reach=duration(id_type.must_reach),
        goal=duration(id_type.goal),
        verdict=verdict if session.options.scale == 1 else "",
        ran_on=report.ran_on(figures),
        notes="; ".join(notes),
    )
    if session.options.phases:
        report.phases(figures)
