"""Aggregates of the Keys tables, fused into GpuHashJoin, beside PostgreSQL's own hash join."""

import statistics
from dataclasses import dataclass

from bench import keys, report
from bench.report import duration
from bench.session import Session, WrongResult, expect_same
from harness import explain

_JOIN = "FROM keys_probe p JOIN keys_build b ON p.k = b.k"


@dataclass(frozen=True)
class Query:
    what: str
    sql: str
    must_reach: float = 0  # seconds
    goal: float = 0


QUERIES = {
    "11": Query("count(*), sum(build value)", f"SELECT count(*), sum(b.v) {_JOIN}", 0.242, 0.15),
    "fused:all": Query(
        "five aggregates", f"SELECT count(*), sum(b.v), avg(p.v), min(p.v), max(b.v) {_JOIN}"
    ),
    "fused:groups": Query(
        "a million groups",
        f"""SELECT count(*), sum(hashtext(g::text))
            FROM (SELECT b.v, count(*), sum(p.v) {_JOIN} GROUP BY 1) g""",
    ),
}


def query_row(session: Session, name: str) -> None:
    """The node is forced only if the planner does not choose it, and then meets no target."""
    query = QUERIES[name]
    keys.load(session)
    session.warm_up()
    theirs, expected = keys.time_postgres(session, query.sql)
    settings: dict[str, object] = {"gpujoin.enable_hash_join": "on", "work_mem": "4GB"}
    with session.settings(settings):
        planned = explain.our_nodes(explain.planned(session.db, query.sql), keys.NODE)
    chosen = any("Fused Aggregates" in node for node in planned)
    settings["gpujoin.force"] = not chosen

    session.go_cold()
    session.db.execute("LOAD 'gpujoin'")
    with session.settings(settings):
        runs = [session.run(query.sql) for _ in range(4)]
        plan = explain.analyze(session.db, query.sql, session.options.phases)
    figures = explain.join_node(plan, keys.NODE)
    if figures["Pairs Only Counted"] != figures["Pairs"]:
        raise WrongResult("the join returned pairs")
    for _, (totals,) in runs:
        expect_same(totals, expected)

    seconds = statistics.median(seconds for seconds, _ in runs[1:])
    verdict = ""
    if query.goal and session.options.scale == 1:
        verdict = report.verdict(seconds if chosen else theirs, query.must_reach, query.goal)
    report.row(
        name,
        f"keys, {query.what}",
        result=duration(seconds),
        cold=duration(runs[0][0]),
        must_reach=duration(query.must_reach) if query.goal else "",
        goal=duration(query.goal) if query.goal else "",
        verdict=verdict,
        ran_on=report.ran_on(figures),
        notes=f"{report.peer('PostgreSQL', theirs, False, seconds)}; "
        f"{'chosen' if chosen else 'not chosen'} by cost",
    )
    if session.options.phases:
        report.phases(figures)
