"""Jobs 14 to 17: points against real lines and polygons, as unchanged SQL beside stock PostGIS.

LAYERS is a psql script that makes the tables. docs/benchmarks.md lists them.
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench import report, rivals
from bench.report import duration
from bench.rivals import DEFAULT, STOCK, Timing
from bench.session import Session, Unavailable, WrongResult
from harness import explain
from harness.libpq import Connection
from harness.server import client_environment

POINTS = 10_000_000
LONGEST = 120  # seconds
LONGEST_PEER = 30

# Without a GPU, a job must be so many times as fast as PostGIS.
LEAST_GAIN = 5

# Where PostGIS would take minutes, it gets one in so many of the rows of one side.
SAMPLED = 50

_SEARCH_PATH = "SET search_path = layers, public"


@dataclass(frozen=True)
class Job:
    what: str
    query: str  # {} stands for a condition on a sample
    must_reach: float  # seconds, on a GPU's host
    goal: float
    is_sampled: bool = False  # PostGIS is timed on the sample
    sampled_id: str = "p.id"


def _pairs(points: str, shapes: str, condition: str) -> str:
    return f"SELECT count(*), sum(s.gid) FROM {points} p JOIN {shapes} s ON {condition} WHERE {{}}"


JOBS = {
    "14a": Job(
        "checkins in countries",
        _pairs("checkins", "countries", "ST_Contains(s.g, p.g)"),
        0.6,
        0.25,
        sampled_id="s.gid",
    ),
    "14b": Job(
        "pickups in districts",
        _pairs("pickups", "districts", "ST_Contains(s.g, p.g)"),
        0.6,
        0.25,
        sampled_id="s.gid",
    ),
    "15": Job(
        "pickups within 20 m of streets",
        _pairs("pickups", "streets", "ST_DWithin(s.g, p.g, 20)"),
        1,
        0.35,
    ),
    "16": Job(
        "each checkin's nearest road",
        """SELECT count(*), sum(n.d) FROM checkins p, LATERAL
           (SELECT s.g <-> p.g AS d FROM roads s ORDER BY s.g <-> p.g LIMIT 1) n WHERE {}""",
        1.5,
        0.5,
        is_sampled=True,
    ),
    "17": Job(
        "buildings within 5 m of each other",
        """SELECT count(*), sum(s.id) FROM buildings p JOIN buildings s
           ON p.id < s.id AND ST_DWithin(p.g, s.g, 5) WHERE {}""",
        0.4,
        0.15,
    ),
}


def _load(session: Session, script: Path | None) -> None:
    if script is None:
        raise Unavailable("the tables come from LAYERS")
    session.need("postgis")
    if session.db.value("SELECT to_regclass('layers.pickups') IS NOT NULL"):
        return
    points = f"points={max(1000, int(POINTS * session.options.scale))}"
    setup = f"DROP SCHEMA IF EXISTS layers CASCADE; CREATE SCHEMA layers; {_SEARCH_PATH}"
    psql = subprocess.run(
        ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-v", points, "-c", setup, "-f", script.resolve()],
        cwd=script.resolve().parents[2],
        env=client_environment(session.server.home),
        capture_output=True,
        text=True,
        check=False,
    )
    if psql.returncode != 0:
        raise WrongResult(f"{script} failed: {psql.stderr}")
    for table in ("checkins", "pickups", "buildings"):
        session.cache(f"layers.{table}")


def timed(db: Connection, query: str, runs: int = 3, limit: float = LONGEST) -> Timing:
    timing = Timing()
    for _ in range(runs):
        if not timing.cut_off_at:
            timing.run(db, query, limit)
    return timing


def doubts(figures: explain.Node) -> str:
    return f"PostGIS decided {figures.get('Operator Calls', 0):,} of {figures.get('Pairs', 0):,}"


def figures_of(session: Session, db: Connection, query: str) -> explain.Node:
    nodes = explain.our_nodes(explain.analyze(db, query, session.options.phases))
    return next((node for node in nodes if "Device" in node), {})


def row(session: Session, name: str, script: Path | None) -> None:
    job = JOBS[name]
    _load(session, script)
    session.warm_up()
    query = job.query.format("true")
    share = SAMPLED if job.is_sampled else 1
    sample = job.query.format(f"{job.sampled_id} % {SAMPLED} = 0")
    with rivals.connections(session.server, (STOCK, DEFAULT), _SEARCH_PATH) as db:
        figures = figures_of(session, db[DEFAULT], query)
        ours = timed(db[DEFAULT], query)
        runs = int(session.options.peers)
        stock = timed(db[STOCK], sample if job.is_sampled else query, runs, LONGEST_PEER)
        expected, found = stock, ours
        if runs and (job.is_sampled or not stock.runs):
            expected = stock if stock.runs else timed(db[STOCK], sample, 1)
            found = timed(db[DEFAULT], sample, 1)
    rivals.expect_agreement({STOCK: expected, DEFAULT: found})

    theirs = stock.median * share
    on_gpu = "gpu" in session.devices
    must_reach = job.must_reach if on_gpu else theirs / LEAST_GAIN
    is_judged = session.options.scale == 1 and must_reach > 0
    notes = [doubts(figures)]
    if theirs:
        peer = "PostGIS" if stock.runs else "PostGIS over"
        notes.append(report.peer(peer, theirs, job.is_sampled, ours.median))
    report.row(
        name,
        job.what,
        result=ours.describe(ours.median),
        must_reach=duration(must_reach) if is_judged else "",
        goal=duration(job.goal) if on_gpu else "",
        verdict=report.verdict(ours.median, must_reach, job.goal) if is_judged else "",
        ran_on=report.ran_on(figures),
        notes="; ".join(notes),
    )
    if figures and session.options.phases:
        report.phases(figures)
