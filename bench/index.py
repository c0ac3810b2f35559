"""The index on Text: building it, writing with it, and searching it for one vector."""

import re
import statistics
import subprocess
from collections.abc import Callable

import numpy as np

from bench import data, report
from bench.report import duration
from bench.session import Session, WrongResult
from harness import explain
from harness.libpq import literal
from harness.server import client_environment

TABLE = data.TEXT.name
INDEX = f"{TABLE}_exact"
K = 10
SEARCHES = 50
CLIENTS, CLIENT_SECONDS = 64, 5
INSERTED_ROWS = 20_000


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
        query = _search(literal(str(value.tolist())), f"id % {one_in} = 0")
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
    with session.settings({"gpujoin.force": "on"}):
        cold, *times = _checked_searches(session, 1)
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
    with session.settings({"gpujoin.force": "on"}):
        session.db.execute(query.replace(":id", "0"))
    output = subprocess.check_output(
        ["pgbench", "-n", f"-c{CLIENTS}", "-j4", f"-T{CLIENT_SECONDS}", "-Mprepared", "-f-"],
        input=f"\\set id random(0, {last})\n{query};\n",
        env={**client_environment(session.server.home), "PGOPTIONS": "-c gpujoin.force=on"},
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


ROWS: dict[str, Callable[[Session], None]] = {"25": building, "23a": searching, "24": many_clients}
