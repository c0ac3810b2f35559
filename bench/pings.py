"""Job 28: pings of different vehicles that are close in both space and time, as unchanged SQL."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.spatial import KDTree

from bench import report
from bench.report import duration
from bench.rivals import Timing
from bench.session import Session, WrongResult
from harness import build, explain, tables
from harness.tables import Array

VEHICLES, SECONDS, SIDE, STEP = 10_000, 1000, 10_000, 10
METRES, WINDOW = 50, 5
MUST_REACH, GOAL, LONGEST = 1, 0.35, 60

QUERY = f"""SELECT count(*) FROM pings a JOIN pings b
            ON a.vehicle < b.vehicle AND ST_DWithin(a.g, b.g, {METRES})
            AND b.at BETWEEN a.at - interval '{WINDOW} s' AND a.at + interval '{WINDOW} s'"""


def walks(scale: float) -> Array:
    """Positions by second and vehicle. Fewer vehicles get a smaller square, to meet as often."""
    vehicles = max(2, round(VEHICLES * scale))
    rng = np.random.default_rng(vehicles)
    headings = rng.uniform(0, 2 * math.pi, (SECONDS, vehicles))
    moves = STEP * np.stack([np.cos(headings), np.sin(headings)], axis=2)
    moves[0] = rng.uniform(0, SIDE * math.sqrt(vehicles / VEHICLES), (vehicles, 2))
    places: Array = moves.cumsum(axis=0)
    return places


def _load(session: Session, places: Array) -> None:
    second, vehicle = np.indices(places.shape[:2]).reshape(2, -1)
    columns = {
        "vehicle": ("int4", vehicle),
        "at": ("timestamptz", second * 1_000_000),
        "g": ("geometry(Point)", places.reshape(-1, 2)),
    }
    tables.load_in_parallel(session.server, "pings", columns)
    session.cache("pings")


def count_pairs(places: Array) -> int:
    """The query's answer, from a k-d tree of each second's pings."""

    def from_second(first: int) -> int:
        pairs = 0
        for second in range(first, min(first + WINDOW + 1, SECONDS)):
            own = (np.linalg.norm(places[first] - places[second], axis=1) <= METRES).sum()
            others = int(trees[first].count_neighbors(trees[second], METRES) - own)
            pairs += others // 2 if second == first else others
        return pairs

    with ThreadPoolExecutor(build.cores()) as pool:
        trees = list(pool.map(KDTree, places))
        return sum(pool.map(from_second, range(SECONDS)))


def row(session: Session) -> None:
    session.need("postgis")
    places = walks(session.options.scale)
    _load(session, places)
    session.go_cold()
    session.db.execute("LOAD 'gpujoin'")
    cold, warm = Timing(), Timing()
    cold.run(session.db, QUERY, LONGEST)
    if not cold.runs:
        report.row("28", "pings", result=cold.describe(cold.median), verdict="NO")
        return
    session.warm_up()
    for _ in range(3):
        warm.run(session.db, QUERY, LONGEST)
    expected = count_pairs(places)
    for timing in (cold, warm):
        if timing.runs and timing.rows != [(expected,)]:
            raise WrongResult(f"the query gave {timing.rows}, but SciPy counts {expected} pairs")

    with session.settings({"statement_timeout": f"{2 * LONGEST}s"}):
        nodes = explain.our_nodes(explain.analyze(session.db, QUERY, session.options.phases))
    figures = next((node for node in nodes if "Device" in node), {})
    report.row(
        "28",
        f"pings within {METRES} m and {WINDOW} s",
        result=warm.describe(warm.median),
        cold=duration(cold.median),
        must_reach=duration(MUST_REACH),
        goal=duration(GOAL),
        verdict=report.verdict(warm.median, MUST_REACH, GOAL) if session.options.scale == 1 else "",
        ran_on=report.ran_on(figures),
        notes=f"{expected:,} pairs of {places.size // 2:,} pings",
    )
    if figures and session.options.phases:
        report.phases(figures)
