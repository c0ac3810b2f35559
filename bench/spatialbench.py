"""Job 18: three joins of Apache Sedona's SpatialBench, beside stock PostGIS and SedonaDB.

Its generator and SedonaDB come from PyPI. Everyone gets the same two cores, geometry columns, and
data that is in memory. In PostgreSQL the buildings have a spatial index, and only in 18d the trips.
"""

import importlib.util
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import layers, report, rivals
from bench.rivals import DEFAULT, STOCK
from bench.session import Session, Unavailable, WrongResult
from harness.libpq import Row

PACKAGES = "spatialbench-cli==0.2.0 sedonadb==0.5.0 geoarrow-pyarrow"

# For each table, the generator's names of its id and its geometry.
TABLES = {"trip": ("t_tripkey", "t_pickuploc"), "building": ("b_buildingkey", "b_boundary")}


@dataclass(frozen=True)
class Job:
    what: str
    query: str
    sedona: str = ""  # if its dialect differs
    stock_share: int = 1  # PostGIS gets one in so many of the trips
    indexes_trips: bool = (
        False  # PostGIS then gets no workers, with which it picks a far slower plan
    )


_Q8 = """SELECT b.id, count(*) FROM trip t JOIN building b ON ST_DWithin(t.g, b.g, 0.0045)
         GROUP BY b.id ORDER BY 2 DESC, 1 LIMIT 100"""

JOBS = {
    "18a": Job("Q8: pickups near each building", _Q8),
    "18b": Job(
        "Q9: buildings that overlap",
        """SELECT one, other, shared / nullif(total - shared, 0) AS overlap FROM
           (SELECT a.id AS one, b.id AS other, ST_Area(a.g) + ST_Area(b.g) AS total,
                   ST_Area(ST_Intersection(a.g, b.g)) AS shared
            FROM building a JOIN building b ON a.id < b.id AND ST_Intersects(a.g, b.g)) pairs
           ORDER BY 3 DESC, 1, 2""",
    ),
    "18c": Job(
        "Q12: mean of the 5 nearest buildings",
        """SELECT t.id, n.mean FROM trip t, LATERAL (SELECT avg(d) AS mean FROM
             (SELECT b.g <-> t.g AS d FROM building b ORDER BY b.g <-> t.g LIMIT 5) five) n
           ORDER BY 2 DESC, 1 LIMIT 100""",
        """SELECT t.id, avg(ST_Distance(t.g, b.g)) FROM trip t JOIN building b
           ON ST_KNN(t.g, b.g, 5, false) GROUP BY t.id ORDER BY 2 DESC, 1 LIMIT 100""",
        stock_share=layers.SAMPLED,
    ),
    "18d": Job("Q8, with an index on the trips", _Q8, indexes_trips=True),
}

_sedona: list[Any] = []


def _lines(table: Any) -> Iterator[bytes]:
    for batch in table.to_batches(100_000):
        rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
        yield "".join(f"{key}\t{shape.hex()}\n" for key, shape in rows).encode()


def _load(session: Session) -> Any:
    """Fills the tables in both programs, once. Returns SedonaDB's connection."""
    session.need("postgis")
    generator = shutil.which("spatialbench-cli", path=Path(sys.executable).parent)
    if generator is None or importlib.util.find_spec("sedonadb") is None:
        raise Unavailable(f"{sys.executable} -m pip install {PACKAGES}")
    if _sedona:
        return _sedona[0]
    warnings.filterwarnings("ignore", "Failed to configure (PROJ|GDAL)")  # neither is needed
    sedona = importlib.import_module("sedonadb").connect()
    parquet = importlib.import_module("pyarrow.parquet")
    with tempfile.TemporaryDirectory() as folder:
        scale = str(session.options.scale)
        subprocess.run([generator, "-s", scale, "-T", ",".join(TABLES), "-o", folder], check=True)
        for name, (key, shape) in TABLES.items():
            table = parquet.read_table(f"{folder}/{name}.parquet", columns=[key, shape])
            session.db.execute(f"CREATE UNLOGGED TABLE {name} (id bigint PRIMARY KEY, g geometry)")
            session.db.copy_in(f"COPY {name} FROM STDIN", _lines(table))
            session.db.execute(f"VACUUM (FREEZE, ANALYZE) {name}")
            session.cache(name)
            sedona.create_data_frame(table).to_view("raw", overwrite=True)
            rows = sedona.sql(f"SELECT {key} AS id, ST_GeomFromWKB({shape}) AS g FROM raw")
            rows.to_memtable().to_view(name)
    session.db.execute("CREATE INDEX ON building USING gist (g)")
    _sedona.append(sedona)
    return sedona


def _time_sedona(sedona: Any, query: str, runs: int) -> tuple[float, list[Row]]:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        table = sedona.sql(query).to_arrow_table()
        seconds.append(time.perf_counter() - start)
    columns = (column.to_pylist() for column in table.columns)
    return statistics.median(seconds), list(zip(*columns, strict=True))


def row(session: Session, name: str) -> None:
    job = JOBS[name]
    sedona = _load(session)
    session.warm_up()
    share = job.stock_share
    runs = 3 if share == 1 else 1
    stock_runs = 3 if job.indexes_trips else 1
    sample = job.query.replace("FROM trip t", f"FROM (SELECT * FROM trip WHERE id % {share} = 0) t")
    compared = job.query if share == 1 else sample
    session.db.execute(
        "CREATE INDEX IF NOT EXISTS trip_g ON trip USING gist (g)"
        if job.indexes_trips
        else "DROP INDEX IF EXISTS trip_g"
    )
    with rivals.connections(session.server, (STOCK, DEFAULT), "") as db:
        if job.indexes_trips:
            db[STOCK].set("max_parallel_workers_per_gather", 0)
        figures = layers.figures_of(session, db[DEFAULT], job.query)
        ours = layers.timed(db[DEFAULT], job.query, runs)
        stock = layers.timed(db[STOCK], compared, stock_runs if session.options.peers else 0)
        checked = ours if share == 1 else layers.timed(db[DEFAULT], compared, 1)
    rivals.expect_agreement({STOCK: stock, DEFAULT: checked})

    notes = [layers.doubts(figures)]
    if session.options.peers:
        seconds, rows = _time_sedona(sedona, job.sedona or job.query, runs)
        if ours.rows is not None and len(rows) != len(ours.rows):
            raise WrongResult(f"{len(ours.rows)} rows, but SedonaDB has {len(rows)}")
        peer = "PostGIS" if stock.runs else "PostGIS over"
        notes.append(report.peer("SedonaDB", seconds, False, ours.median))
        notes.append(report.peer(peer, stock.median * share, share > 1, ours.median))
    report.row(
        name,
        job.what,
        result=ours.describe(ours.median),
        ran_on=report.ran_on(figures),
        notes="; ".join(notes),
    )
    if figures and session.options.phases:
        report.phases(figures)
