"""Jobs 26 and 27: each query of a folder by default, against stock PostgreSQL or against force.

A file names its extensions in a "-- needs:" line. What comes before its "-- query" line is run
once by psql, and the statement after that line is timed.
"""

import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import report, rivals
from bench.rivals import DEFAULT, FORCED, STOCK, Timing
from bench.session import Session, Unavailable, WrongResult
from harness.server import client_environment

RUNS = 3
LONGEST = 60  # seconds, for the default

# A reference gets twice the default's time, but at least this long to give rows to compare.
LEAST_PATIENCE = 10

_SEARCH_PATH = "SET search_path = timed_case, public;"


@dataclass(frozen=True)
class Case:
    name: str
    needs: list[str]
    setup: str
    query: str

    @property
    def settings(self) -> str:
        """What each session has to repeat of the setup."""
        return " ".join([_SEARCH_PATH, *re.findall(r"^SET [^;]*;", self.setup, re.MULTILINE)])


def read_case(path: Path) -> Case:
    setup, *queries = re.split(r"^-- query[ \t]*$", path.read_text(), flags=re.MULTILINE)
    if len(queries) != 1 or not queries[0].strip():
        raise WrongResult(f"{path} must have one '-- query' line, and a statement after it")
    needs = " ".join(re.findall(r"^-- needs:(.*)", setup, re.MULTILINE)).replace(",", " ").split()
    return Case(path.stem, [name for name in needs if name != "nothing"], setup, queries[0])


def _set_up(session: Session, case: Case) -> None:
    for extension in case.needs:
        if not session.server.tree.has_extension(extension):
            raise Unavailable(f"{extension} is not installed")
        session.db.execute(f'CREATE EXTENSION IF NOT EXISTS "{extension}" CASCADE')
    psql = subprocess.run(
        ["psql", "-Xq", "-v", "ON_ERROR_STOP=1"],
        input=f"CREATE SCHEMA timed_case; {_SEARCH_PATH}\n{case.setup}",
        env=client_environment(session.server.home),
        capture_output=True,
        text=True,
        check=False,
    )
    if psql.returncode:
        raise WrongResult(f"its setup failed: {psql.stderr.strip()}")


def _time(session: Session, case: Case, reference: str, cold: bool) -> dict[str, Timing]:
    """The two take turns. When cold, each turn has new sessions and begins with no engine."""
    timings = {DEFAULT: Timing(), reference: Timing()}
    if not cold:
        session.warm_up()
    for turns in [1] * RUNS if cold else [RUNS]:
        if cold:
            session.go_cold()
        with rivals.connections(session.server, timings, case.settings) as dbs:
            for way, timing in list(timings.items()) * turns:
                patience = max(LEAST_PATIENCE, 2 * timings[DEFAULT].median)
                if not timing.cut_off_at:
                    timing.run(dbs[way], case.query, LONGEST if way == DEFAULT else patience)
    rivals.expect_agreement(timings)
    return timings


def _report(job: str, what: str, reference: str, timings: dict[str, Timing]) -> None:
    ours, theirs = timings[DEFAULT], timings[reference]
    verdict = report.verdict(ours.median, rivals.bound(theirs.median), rivals.GOAL * theirs.median)
    sign = ">" if not ours.runs else "<" if not theirs.runs else ""
    report.row(
        job,
        what,
        result=f"{sign}{ours.median / theirs.median:.2f}x" if ours.runs or theirs.runs else "",
        must_reach=rivals.MUST_REACH,
        goal=f"{rivals.GOAL}x",
        verdict=verdict if ours.runs else "NO",
        notes=f"{ours.describe(ours.median)}; {reference} {theirs.describe(theirs.median)}"
        + ("; rows not compared" if sign else ""),
    )


def _case_rows(session: Session, job: str, reference: str, path: Path) -> None:
    case = read_case(path)
    try:
        _set_up(session, case)
        _report(job, case.name, reference, _time(session, case, reference, cold=False))
        if reference == STOCK:
            timings = _time(session, case, reference, cold=True)
            _report(job, f"{case.name}, no engine", reference, timings)
    finally:
        session.db.execute("DROP SCHEMA IF EXISTS timed_case CASCADE")


def _skip(_: Session, variable: str) -> None:
    raise Unavailable(f"no folder of queries was given as {variable}")


def rows(
    slowdowns: Path | None, missed: Path | None
) -> Iterator[tuple[str, Callable[[Session], None]]]:
    """The name of each file's task, and what runs it."""
    for job, reference, variable, folder in (
        ("26", STOCK, "SLOWDOWNS", slowdowns),
        ("27", FORCED, "MISSED", missed),
    ):
        if not folder:
            yield job, partial(_skip, variable=variable)
            continue
        for path in sorted(folder.glob("*.sql")):
            yield f"{job}:{path.stem}", partial(_case_rows, job=job, reference=reference, path=path)
