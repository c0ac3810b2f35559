"""The index on Text: building it, writing with it, searching it, and joining with it."""

import re
import statistics
import subprocess
from collections.abc import Callable
from functools import partial

import numpy as np

from bench import data, report
from bench.report import duration
from bench.session import Session, WrongResult
from bench.workloads import PAIRS, Job
from harness import explain, tables
from harness.libpq import literal
from harness.server import client_environment
from harness.tables import Array

TABLE = data.TEXT.name
INDEX = f"{TABLE}_exact"
K = 10
SEARCHES = 50
CLIENTS, CLIENT_SECONDS = 64, 5
INSERTED_ROWS = 20_000
CHECKED_ROWS = 20
JOINS = {
    "function": f"""SELECT left_id, right_id
                    FROM knn_join('batch', 'v', '{TABLE}', 'v', {K}, metric => 'cosine')""",
    "lateral": f"""SELECT b.id, n.id FROM batch b,
                   LATERAL (SELECT id FROM {TABLE} t ORDER BY t.v <=> b.v LIMIT {K}) n""",
}


def _build(session: Session) -> float:
    session.need("vector")
    session.table(data.TEXT)
    return session.run(f"CREATE INDEX IF NOT EXISTS {INDEX} ON {TABLE} USING gpujoin (v)")[0]


def _verdict(session: Session, figure: float, must_reach: float, goal: float) -> str:
    return report.verdict(figure, must_reach, goal) if session.options.scale == 1 else ""


def _insert_seconds(session: Session, indexed: bool) -> float:
    session.db.execute(f"CREATE TABLE inserted (LIKE {TABLE}, PRIMARY KEY (id))")
    if indexed:
        session.db.execute("CREATE INDEX ON inserted USING gpujoin (v)")
    seconds, _ = session.run(f"INSERT INTO inserted SELECT * FROM {TABLE} LIMIT {INSERTED_ROWS}")
    session.db.execute("DROP TABLE inserted")
    return seconds


def building(session: Session) -> None:
    session.db.execute(f"DROP INDEX IF EXISTS {INDEX}")
    seconds = _build(session)
    size = session.db.value(f"SELECT pg_relation_size('{INDEX}')")
    factor = statistics.median(
        _insert_seconds(session, True) / _insert_seconds(session, False) for _ in range(3)
    )
    report.row(
        "25",
        f"building the index of {TABLE}, which is unlogged",
        result=duration(seconds),
        must_reach=duration(20),
        goal=duration(8),
        verdict=_verdict(session, seconds, 20, 8),
        notes=f"{size / session.table(data.TEXT).points.nbytes:.2f}x its vectors; "
        f"inserts into a logged table take {factor:.2f}x as long with it",
    )


def _search(value: str, condition: str = "true") -> str:
    return f"SELECT id FROM {TABLE} WHERE {condition} ORDER BY v <=> {value} LIMIT {K}"


def _checked_searches(session: Session, one_in: int) -> list[float]:
    """Among the rows whose ids are multiples of one_in. Near ties may come in either order."""
    points = session.table(data.TEXT).points
    values = points[:: len(points) // SEARCHES][:SEARCHES] + np.float32(0.01)
    closeness = values @ points[::one_in].T
    times = []
    for value, near in zip(values, closeness, strict=True):
        query = _search(literal(str(value.tolist())), f"id % {one_in} = 0 OR {one_in} = 1")
        seconds, rows = session.run(query)
        if not np.allclose(near[[row // one_in for (row,) in rows]], np.sort(near)[: -K - 1 : -1]):
            raise WrongResult(f"{rows} are not the nearest")
        times.append(seconds)
    (node,) = explain.our_nodes(explain.analyze(session.db, query), "GpuIndexScan")
    if node["Uncached Searches"] > 0:
        raise WrongResult("the search did not use the cache")
    return times


def searching(session: Session) -> None:
    _build(session)
    session.go_cold()
    session.db.execute("LOAD 'gpujoin'")
    cold, *times = _checked_searches(session, 1)
    with session.settings({"gpujoin.force": "on"}):
        filtered = statistics.median(_checked_searches(session, 100))
    seconds = statistics.median(times)
    report.row(
        "23a",
        f"the {K} nearest of one vector, by the index",
        result=duration(seconds),
        cold=duration(cold),
        must_reach=duration(0.003),
        goal=duration(0.0012),
        verdict=_verdict(session, seconds, 0.003, 0.0012),
        ran_on=session.db.value("SELECT device FROM gpujoin_indexes"),
        notes=f"{duration(filtered)} under a filter that keeps 1% of the rows",
    )


def many_clients(session: Session) -> None:
    _build(session)
    last = len(session.table(data.TEXT).points) - 1
    query = _search(f"(SELECT v FROM {TABLE} WHERE id = :id)")
    session.db.execute("LOAD 'gpujoin'")
    session.db.execute(query.replace(":id", "0"))
    output = subprocess.check_output(
        ["pgbench", "-n", f"-c{CLIENTS}", "-j4", f"-T{CLIENT_SECONDS}", "-Mprepared", "-f-"],
        input=f"\\set id random(0, {last})\n{query};\n",
        env=client_environment(session.server.home),
        text=True,
    )
    rate = float(re.findall(r"tps = ([\d.]+)", output)[0])
    report.row(
        "24",
        f"job 23a from {CLIENTS} clients",
        result=f"{rate:,.0f}/s",
        must_reach="5,000/s",
        goal="20,000/s",
        verdict=_verdict(session, 1 / rate, 1 / 5000, 1 / 20_000),
    )


def _check_join(session: Session, query: str, values: Array) -> None:
    """Compares the first rows' neighbours with a brute force. Near ties may fall either way."""
    rows: Array = np.array(session.db.execute(query))
    closeness = values[:CHECKED_ROWS] @ session.table(data.TEXT).points.T
    for row, near in enumerate(closeness):
        found = np.sort(near[rows[rows[:, 0] == row, 1]])
        if len(rows) != K * len(values) or not np.allclose(found, np.sort(near)[-K:]):
            raise WrongResult(f"row {row} has not got its nearest")
    nodes = explain.our_nodes(explain.analyze(session.db, query))
    if not any("Index Name" in node for node in nodes):
        raise WrongResult("the join did not use the index")


def _join_seconds(session: Session, rows: int) -> dict[str, float]:
    points = session.table(data.TEXT).points
    values = points[:: len(points) // rows][:rows] + np.float32(0.01)
    columns: dict[str, tuple[str, Array]] = {
        "id": ("int8", np.arange(rows)),
        "v": (f"vector({points.shape[1]})", values),
    }
    session.db.execute("DROP TABLE IF EXISTS batch; LOAD 'gpujoin'")
    tables.load(session.db, "batch", columns)
    session.db.execute(f"ANALYZE batch; SELECT gpujoin_prewarm('{INDEX}')")
    seconds = {}
    for name, query in JOINS.items():
        _check_join(session, query, values)
        totals = f"SELECT count(*), sum(b) FROM ({query}) j (a, b)"
        seconds[name] = statistics.median(session.run(totals)[0] for _ in range(9))
    return seconds


def joining(name: str, rows: int, must_reach: float, goal: float, session: Session) -> None:
    _build(session)
    seconds = _join_seconds(session, rows)
    report.row(
        name,
        f"knn_join of {rows:,} rows, by the index",
        result=duration(seconds["function"]),
        must_reach=duration(must_reach),
        goal=duration(goal),
        verdict=_verdict(session, seconds["function"], must_reach, goal),
        ran_on=session.db.value("SELECT device FROM gpujoin_indexes"),
        notes=f"{duration(seconds['lateral'])} as a lateral subquery",
    )


def large_join(session: Session) -> None:
    """Job 19a, whose vectors come from the cache or from TOAST."""
    _build(session)
    job = Job("index:large", data.TEXT, PAIRS, 0.1, "cosine")
    session.db.execute(f"SELECT gpujoin_prewarm('{INDEX}')")
    session.totals(job)
    session.warm_up()
    for workers in sorted({2, int(session.db.value("SHOW max_parallel_workers_per_gather"))}):
        seconds = {}
        for use in ("on", "off"):
            settings: dict[str, object] = {
                "enable_indexscan": use,
                "max_parallel_workers_per_gather": workers,
            }
            with session.settings(settings):
                seconds[use] = session.median(job)
        report.row(
            job.name,
            f"job 19a with the index, {workers} workers",
            result=duration(seconds["on"]),
            notes=report.peer("without it", seconds["off"], False, seconds["on"]),
        )


ROWS: dict[str, Callable[[Session], None]] = {
    "25": building,
    "23a": searching,
    "23b": partial(joining, "23b", 1, 0.003, 0.0012),
    "23c": partial(joining, "23c", 100, 0.015, 0.004),
    "23d": partial(joining, "23d", 1000, 0.06, 0.02),
    "24": many_clients,
    "index:large": large_join,
}
