"""One statement timed as stock PostgreSQL, by default and forced, none of them waited for long."""

import contextlib
import math
import statistics
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bench.report import duration
from bench.session import WrongResult
from harness.libpq import Connection, Row, SqlError
from harness.server import Server

STOCK, DEFAULT, FORCED = "stock", "default", "forced"

# The default may take this many times its reference's time, and this many seconds more.
FACTOR, SLACK = 1.5, 0.01
GOAL = 1.1
MUST_REACH = f"{FACTOR}x+{SLACK * 1000:.0f}ms"

_QUERY_CANCELED = "57014"
_PREPARATIONS = {
    STOCK: "",
    DEFAULT: "LOAD 'gpujoin'",
    FORCED: "LOAD 'gpujoin'; SET gpujoin.force = on",
}


@contextlib.contextmanager
def connections(
    server: Server, ways: Iterable[str], settings: str
) -> Iterator[dict[str, Connection]]:
    """A new session for each way, so that they share no plan. Stock's never loads the library."""
    with contextlib.ExitStack() as stack:
        opened = {way: stack.enter_context(server.connect()) for way in ways}
        for way, db in opened.items():
            db.execute(f"{_PREPARATIONS[way]}; {settings}")
        yield opened


@dataclass
class Timing:
    """The runs of one statement in one way."""

    runs: list[float] = field(default_factory=list)  # seconds of those that finished
    rows: list[Row] | None = None
    cut_off_at: float = 0

    def run(self, db: Connection, sql: str, limit: float) -> None:
        """Runs it once, for at most limit seconds, and undoes whatever it wrote."""
        db.execute(f"BEGIN; SET LOCAL statement_timeout = {math.ceil(limit * 1000)}")
        try:
            start = time.perf_counter()
            rows = db.execute(sql)
            self.runs.append(time.perf_counter() - start)
        except SqlError as error:
            if error.sqlstate != _QUERY_CANCELED:
                raise
            self.cut_off_at = max(self.cut_off_at, limit)
            return
        finally:
            try:
                db.execute("ROLLBACK")
            except SqlError:
                # A timeout that comes as its statement ends cancels the next one instead.
                db.execute("ROLLBACK")
        if self.rows is not None and not same_rows(rows, self.rows):
            raise WrongResult(f"one run gave {self.rows[:3]}, and another {rows[:3]}")
        self.rows = rows

    @property
    def median(self) -> float:
        """If no run finished, this and best are the time that it is known to exceed."""
        return statistics.median(self.runs) if self.runs else self.cut_off_at

    @property
    def best(self) -> float:
        return min(self.runs, default=self.cut_off_at)

    def describe(self, seconds: float) -> str:
        return f"{'' if self.runs else 'over '}{duration(seconds)}"


def _same_value(a: object, b: object) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-9) or (math.isnan(a) and math.isnan(b))
    return a == b


def same_rows(first: list[Row], second: list[Row]) -> bool:
    """In any order. A sum of floats depends on its order, so floats need only be close."""
    return len(first) == len(second) and all(
        all(map(_same_value, a, b))
        for a, b in zip(sorted(first, key=repr), sorted(second, key=repr), strict=True)
    )


def expect_agreement(timings: dict[str, Timing]) -> None:
    """Of those that finished."""
    results = [(way, timing.rows) for way, timing in timings.items() if timing.rows is not None]
    for way, rows in results[1:]:
        if not same_rows(rows, results[0][1]):
            raise WrongResult(f"{way} gave {rows[:3]}, but {results[0][0]} {results[0][1][:3]}")


def bound(reference: float) -> float:
    return FACTOR * reference + SLACK
