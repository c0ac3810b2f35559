"""The benchmarks' server, its tables, and the way that every query is timed and checked."""

import contextlib
import os
import signal
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import data
from bench.workloads import COUNTS, NEAREST, Job
from harness import build, explain, reference, tables
from harness.answers import read_data_set
from harness.libpq import Row, SqlError, literal
from harness.results import METHODS, call, decode_pairs, nearest_difference, packed, pair_difference
from harness.server import Server, processes, running_server, wait_until
from harness.tables import Array
from harness.tree import Tree

CHECKED_ROWS = 200

# PostgreSQL's defaults, for those settings of the tests' servers that bear on a query's time.
_UNTUNED: dict[str, object] = {"jit": "on", "max_worker_processes": 8, "max_parallel_workers": 8}


class WrongResult(Exception):
    pass


class Unavailable(Exception):
    """Something that a row needs is not on this machine."""


@dataclass(frozen=True)
class Options:
    device: str
    data: Path | None
    scale: float
    peers: bool
    phases: bool
    tuned: bool  # the server's workers and memory
    seed: int  # of the generated joins
    joins: list[int]  # which of them to run; all if empty


@dataclass(frozen=True)
class Table:
    points: Array
    columns: str


def expect_same(found: Row, expected: Row) -> None:
    """Counts must be equal. A sum of floats depends on its order."""
    for a, b in zip(found, expected, strict=True):
        if a != b and not (isinstance(a, float) and abs(a - b) <= 1e-9 * abs(b)):
            raise WrongResult(f"totals {found}, but the checked run had {expected}")


class Session:
    def __init__(self, server: Server, options: Options) -> None:
        self.server = server
        self.options = options
        self.extensions = server.create_extensions()
        self.db = server.connect()
        self._tables: dict[str, Table] = {}
        self._totals: dict[str, Row] = {}
        self.devices: dict[str, str] = dict(
            self.db.execute("SELECT device, name FROM gpujoin_devices WHERE usable")
        )
        if options.device == "cpu":
            self.devices.pop("gpu", None)
        self._warm = False

    def _points(self, source: data.DataSet) -> Array:
        if source.make:
            return source.make(max(data.THOUSAND.rows, int(source.rows * self.options.scale)))
        if not self.options.data:
            raise Unavailable(f"{source.name} comes from DATA")
        points = read_data_set(self.options.data, source.name)[1]
        points = points[: max(data.THOUSAND.rows, int(len(points) * self.options.scale))]
        return points.astype("f4") if source.vector else points

    def table(self, source: data.DataSet) -> Table:
        """Loads it on first use."""
        if source.name not in self._tables:
            start = time.perf_counter()
            points = self._points(source)
            vector = f"vector({points.shape[1]})" if "vector" in self.extensions else "float4[]"
            position = {"v": (vector, points)} if source.vector else tables.scalar_columns(points)
            columns = {"id": ("int8", np.arange(len(points))), **position}
            if source.postgis and "postgis" in self.extensions:
                columns["g"] = (source.postgis, points)
            tables.load_in_parallel(self.server, source.name, columns)
            self.db.execute(f"ALTER TABLE {source.name} ADD PRIMARY KEY (id)")
            self.cache(source.name)
            self._tables[source.name] = Table(points, ", ".join(position))
            print(
                f"  loaded {source.name}, {len(points):,} rows: {time.perf_counter() - start:.1f} s"
            )
        return self._tables[source.name]

    def cache(self, name: str) -> None:
        if self.server.tree.has_extension("pg_prewarm"):
            self.db.execute(
                f"""CREATE EXTENSION IF NOT EXISTS pg_prewarm;
                    SELECT pg_prewarm(part) FROM pg_class, unnest(ARRAY[oid, reltoastrelid]) part
                    WHERE oid = '{name}'::regclass AND part <> 0"""
            )

    def index_points(self, source: data.DataSet) -> None:
        """As a user of PostGIS would have done."""
        self.table(source)
        self.db.execute(
            f"CREATE INDEX IF NOT EXISTS {source.name}_g ON {source.name} USING gist (g)"
        )

    def need(self, extension: str) -> None:
        if extension not in self.extensions:
            raise Unavailable(f"{extension} is not installed")

    def source(self, job: Job) -> str:
        columns = self.table(job.data).columns
        return call(job.function.name, job.data.name, columns, job.parameter, metric=job.metric)

    def query(self, job: Job) -> str:
        return f"SELECT {job.function.totals} FROM {self.source(job)}"

    @contextlib.contextmanager
    def settings(self, values: dict[str, object]) -> Iterator[None]:
        self.db.execute("BEGIN")
        try:
            for name, value in values.items():
                self.db.execute(f"SET LOCAL {name} = {literal(str(value))}")
            yield
        finally:
            try:
                self.db.execute("ROLLBACK")
            except SqlError:
                # A timeout that comes as its statement ends cancels the next one instead.
                self.db.execute("ROLLBACK")

    def go_cold(self) -> None:
        """A new backend, and no engine."""
        self.db.close()
        engines = self.server.engines()
        for engine in engines:
            os.kill(engine, signal.SIGTERM)
        wait_until(lambda: not processes().keys() & engines, "the engine to exit")
        self.db = self.server.connect()
        self._warm = False

    def warm_up(self) -> None:
        """Starts the engine and its GPU, which auto does only for a join that pays for it."""
        if not self._warm:
            source = call("eps_selfjoin", "thousand", self.table(data.THOUSAND).columns, 1)
            for device in self.devices:
                for method in METHODS:
                    with self.settings({"gpujoin.device": device, "gpujoin.method": method}):
                        self.db.execute(f"SELECT count(*) FROM {source}")
            self._warm = True

    def run(self, query: str) -> tuple[float, list[Row]]:
        start = time.perf_counter()
        rows = self.db.execute(query)
        return time.perf_counter() - start, rows

    def time(self, job: Job) -> float:
        """One run, whose totals must be those of the checked run."""
        expected = self.totals(job)
        seconds, (totals,) = self.run(self.query(job))
        expect_same(totals, expected)
        return seconds

    def median(self, job: Job) -> float:
        self.warm_up()
        return statistics.median(self.time(job) for _ in range(3))

    def figures(self, job: Job, timing: bool = True) -> explain.Node:
        return explain.join_node(explain.analyze(self.db, self.query(job), timing))

    def totals(self, job: Job) -> Row:
        """Those of a run in which some rows' neighbours were compared with a brute force."""
        query = self.query(job)
        if query not in self._totals:
            self._totals[query] = self._checked_run(job)
        return self._totals[query]

    def _checked_run(self, job: Job) -> Row:
        points = self.table(job.data).points
        stride = len(points) // CHECKED_ROWS | 1
        rows = np.arange(0, len(points), stride)
        if job.function is COUNTS:
            sample = packed(left="id", right="id", distance="neighbors")
        else:
            sample = packed(rank="rank" if job.function is NEAREST else "0")
        (*totals, value) = self.db.execute(
            f"""SELECT {job.function.totals}, encode({sample}
                       FILTER (WHERE {job.function.id_column} % {stride} = 0), 'hex')
                FROM {self.source(job)}"""
        )[0]
        if difference := _difference(job, decode_pairs(bytes.fromhex(value or "")), points, rows):
            raise WrongResult(difference)
        return tuple(totals)


def _difference(job: Job, found: Array, points: Array, rows: Array) -> str:
    if job.function is NEAREST:
        return nearest_difference(found, job.metric, points, rows, int(job.parameter))
    near = reference.neighbours(job.metric, points, rows, job.parameter)
    if job.function is COUNTS:
        counts = np.bincount(np.searchsorted(rows, near["left"]), minlength=len(rows))
        return pair_difference(found, reference.pairs(rows, rows, counts))
    return pair_difference(
        found, near[near["left"] < near["right"]], reference.tolerance(job.metric)
    )


def _memory_mb() -> int:
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with contextlib.suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total >> 20


@contextlib.contextmanager
def open_session(tree: Tree, options: Options) -> Iterator[Session]:
    """On the cores that this process may use now."""
    pinned = build.cores() <= 2
    tuning: dict[str, object] = {
        "max_parallel_workers_per_gather": min(15, build.cores() - 1),
        "max_parallel_maintenance_workers": min(8, build.cores() - 1),
        "shared_buffers": f"{min(_memory_mb() // 4, 512 if pinned else 12288)}MB",
        "maintenance_work_mem": "1GB",
    }
    settings = {
        **(tuning if options.tuned else _UNTUNED),
        "gpujoin.device": options.device,
        "gpujoin.cpu_threads": build.cores() if pinned else 0,
        "max_connections": 100 + build.cores(),
        "checkpoint_timeout": "1d",
        "bgwriter_lru_maxpages": 0,
    }
    with running_server(tree, settings) as server:
        session = Session(server, options)
        try:
            yield session
        finally:
            session.db.close()
