"""Everyday wordings of one job on Unif2D, each beside our function with as many workers.

Job 22 is the first of them. A write is allowed the time of the same write without any join.
"""

import statistics
from dataclasses import dataclass

from bench import data, report
from bench.report import duration
from bench.session import Session, WrongResult
from harness import explain

FACTOR = 2
JOB_22 = (3, 1.5)  # seconds that it must reach, and its goal
RUNS = 3

_KNN = "knn_selfjoin('unif2d', 'g', {k})".format
_PAIRS = "eps_selfjoin('unif2d', 'g', 0.05)"
_COUNTS = "eps_count('unif2d', 'g', 0.05)"
_OTHERS = "FROM unif2d b WHERE b.id <> a.id"
_NEAREST = _OTHERS + " ORDER BY b.g <-> a.g LIMIT"
_CLOSE = "ST_DWithin(a.g, b.g, 0.05)"
_JOIN = "SELECT count(*), sum(a.id + b.id) FROM unif2d a JOIN unif2d b ON a.id < b.id AND "
_PAIR_TOTALS = f"SELECT count(*), sum(left_id + right_id) FROM {_PAIRS}"


@dataclass(frozen=True)
class Wording:
    what: str
    sql: str
    function: str  # gives the same totals
    check: str = ""  # gives a write's totals
    plain_write: str = ""


# fmt: off
WORDINGS = {
    "22": Wording(
        "CREATE TABLE AS of ARRAY(... LIMIT 10)",
        f"CREATE TABLE written AS SELECT id, ARRAY(SELECT b.id {_NEAREST} 10) AS ids FROM unif2d a",
        f"SELECT count(*), sum(right_id) FROM {_KNN(k=10)}",
        "SELECT count(*), sum(other) FROM written, unnest(ids) other",
        """CREATE TABLE written AS
           SELECT id, ARRAY[id, id, id, id, id, id, id, id, id, id] AS ids FROM unif2d"""),
    "wordings:wrapped": Wording(
        "the sum of the 10 nearest ids",
        f"""SELECT sum((SELECT sum(id) FROM (SELECT b.id {_NEAREST} 10) n)) FROM unif2d a""",
        f"SELECT sum(right_id) FROM {_KNN(k=10)}"),
    "wordings:correlated": Wording(
        "a subquery that counts",
        f"SELECT sum((SELECT count(*) {_OTHERS} AND {_CLOSE})) FROM unif2d a",
        f"SELECT sum(neighbors) FROM {_COUNTS}"),
    "wordings:rank": Wording(
        "row_number() up to 5",
        """SELECT count(*), sum(other) FROM (
               SELECT b.id AS other, row_number() OVER (PARTITION BY a.id ORDER BY a.g <-> b.g) AS n
               FROM unif2d a, unif2d b WHERE a.id <> b.id) ranked WHERE n <= 5""",
        f"SELECT count(*), sum(right_id) FROM {_KNN(k=5)}"),
    "wordings:formula": Wording(
        "Pythagoras", _JOIN + "sqrt((a.c0 - b.c0) ^ 2 + (a.c1 - b.c1) ^ 2) <= 0.05", _PAIR_TOTALS),
    "wordings:function": Wording("PostGIS's <<->>", _JOIN + "a.g <<->> b.g <= 0.05", _PAIR_TOTALS),
    "wordings:condition": Wording(
        "a radius from both sides",
        _JOIN + "ST_DWithin(a.g, b.g, greatest(a.c0 * 0 + 0.05, b.c0 * 0))", _PAIR_TOTALS),
    "wordings:write": Wording(
        "UPDATE ... SET to the nearest id",
        f"UPDATE targets a SET nearest = (SELECT b.id {_NEAREST} 1)",
        f"SELECT sum(right_id) FROM {_KNN(k=1)}",
        "SELECT sum(nearest) FROM targets",
        "UPDATE targets SET nearest = id"),
}
# fmt: on


def _prepare(session: Session, wording: Wording) -> None:
    """Gives an UPDATE a new table, since each run leaves dead rows behind."""
    if "targets" in wording.sql:
        session.db.execute(
            """DROP TABLE IF EXISTS targets;
               CREATE TABLE targets AS SELECT id, g, 0::int8 AS nearest FROM unif2d;
               ANALYZE targets; SELECT count(*) FROM targets"""
        )


def _time(session: Session, wording: Wording, sql: str, workers: object) -> tuple[float, object]:
    """The median, and the totals. Whatever the statement writes is undone."""
    times = []
    for run in range(RUNS):
        if sql != wording.function:
            _prepare(session, wording)
        with session.settings({"max_parallel_workers_per_gather": workers}):
            seconds, totals = session.run(sql)
            if sql == wording.sql and wording.check and run == RUNS - 1:
                totals = session.db.execute(wording.check)
        times.append(seconds)
    return statistics.median(times), totals


def row(session: Session, name: str) -> None:
    wording = WORDINGS[name]
    session.need("postgis")
    session.index_points(data.UNIF2D)
    session.db.execute("LOAD 'gpujoin'")
    session.warm_up()
    _prepare(session, wording)

    # PostgreSQL's own plan for some of these would run for days.
    if not explain.our_nodes(explain.planned(session.db, wording.sql)):
        raise WrongResult("the planner chose no node")
    with session.settings({"statement_timeout": "120s"}):
        plan = explain.analyze(session.db, wording.sql, session.options.phases)
    figures = next((node for node in explain.our_nodes(plan) if "Device" in node), {})
    workers = max(node.get("Workers Launched", 0) for node in explain.nodes(plan))

    seconds, totals = _time(session, wording, wording.sql, workers)
    function, expected = _time(session, wording, wording.function, workers)
    if totals != expected:
        raise WrongResult(f"totals {totals}, but the function's are {expected}")
    write = _time(session, wording, wording.plain_write, workers)[0] if wording.plain_write else 0
    must_reach, goal = JOB_22 if name == "22" else (FACTOR * function + write, function + write)
    report.row(
        name,
        wording.what,
        result=duration(seconds),
        must_reach=duration(must_reach),
        goal=duration(goal),
        verdict=report.verdict(seconds, must_reach, goal),
        ran_on=report.ran_on(figures),
        notes=f"{workers} workers; the function {duration(function)}"
        + (f"; the write alone {duration(write)}" if write else ""),
    )
    if figures and session.options.phases:
        report.phases(figures)
