"""Measures each constant of src/nodes/shared/plan/rates.h, as one backend's CPU time.

Most are the difference of two queries. CPU time leaves out the engine, and most of the effect of
whatever else the machine is doing.
"""

import ctypes
import re
import time
from collections.abc import Iterator
from pathlib import Path

from bench import data, report
from bench.session import Session, WrongResult
from harness import explain

RATES = Path(__file__).parents[1] / "src/nodes/shared/plan/rates.h"
POINTS = data.DataSet("spread", 500_000, data.uniform(50), postgis="geometry")
RUNS = 5
SHORT, LONG = 256, 768  # dimensions of a vector in its row, and of one in TOAST

Rate = tuple[str, float]

_TABLES = f"""
    CREATE TEMP TABLE kinds AS SELECT id, c0, point(c0, c1) AS p, id::bit(64) AS bits,
        ARRAY[c0, c1] AS pair, ARRAY[c0, c1]::vector AS v, g, ST_Point(c0, c1)::geography AS place,
        ST_MakePoint(c0, c1, id) AS g3, cube(ARRAY[c0, c1, id]) AS box, ll_to_earth(c0, c1) AS earth
    FROM spread WHERE id < 400;
    CREATE TEMP TABLE short AS SELECT id,
        (SELECT array_agg(sin(i * id + 1)) FROM generate_series(1, {SHORT}) i)::vector({SHORT}) AS v
    FROM generate_series(0, 19999) id;
    CREATE TEMP TABLE long AS SELECT id,
        (SELECT array_agg(sin(i * id + 1)) FROM generate_series(1, {LONG}) i)::vector({LONG}) AS v
    FROM generate_series(0, 7999) id;
    CREATE TEMP TABLE probes AS SELECT id * 7919 % (SELECT count(*) FROM spread) AS id,
        ST_Point(c1, c0) AS g FROM spread WHERE id < 2000;
    ANALYZE kinds, short, long, probes"""

_CALLS = {
    "CALL_EXACT": "a.bits <~> b.bits",
    "CALL_OURS": "gpujoin_distance(a.pair, b.pair)",
    "CALL_FLOAT32": "a.v <-> b.v",
    "CALL_FLOAT64": "a.p <-> b.p",
    "CALL_PLANE": "ST_Distance(a.g, b.g)",
    "CALL_SPACE": "ST_3DDistance(a.g3, b.g3)",
    "CALL_SPHERE": "a.place <-> b.place",
    "CALL_SPHEROID": "ST_Distance(a.place, b.place)",
}


class Meter:
    """Times queries, and checks that each has the step that it is meant to time."""

    def __init__(self, session: Session) -> None:
        self.db = session.db
        self._clock = ctypes.c_int()
        backend = self.db.value("SELECT pg_backend_pid()")
        ctypes.CDLL(None).clock_getcpuclockid(backend, ctypes.byref(self._clock))

    def seconds(self, query: str, step: str) -> float:
        if step not in str(self.db.execute(f"EXPLAIN {query}")):
            raise WrongResult(f"no {step} in the plan of {query}")
        times = []
        for _ in range(RUNS):
            start = time.clock_gettime(self._clock.value)
            self.db.execute(query)
            times.append(time.clock_gettime(self._clock.value) - start)
        return min(times)

    def rows(self, table: str) -> int:
        return int(self.db.value(f"SELECT count(*) FROM {table}"))

    def scan(self, table: str, column: str) -> float:
        return self.seconds(f"SELECT count({column}) FROM {table}", "Seq Scan")

    def pair(self, table: str, distance: str, rows: int) -> float:
        """Of a nested loop over the first rows of a table."""
        some = f"(SELECT * FROM {table} WHERE id < {rows})"
        query = f"SELECT count(*) FROM {some} a, {some} b WHERE {distance} < -1"
        return self.seconds(query, "Nested Loop") / rows**2

    def stored_row(self, table: str, column: str, inner: bool = False) -> float:
        """What a node adds to a scan, when the other side has one row and nothing matches."""
        sides = (table, f"(SELECT {column} FROM {table} LIMIT 1)")[:: -1 if inner else 1]
        query = f"""SELECT count(a.{column}) FROM {sides[0]} a LEFT JOIN {sides[1]} b
                    ON a.{column} <-> b.{column} < 0"""
        return (self.seconds(query, "GpuDistanceJoin") - self.scan(table, column)) / self.rows(
            table
        )

    def lateral(self, outer: str, inner: str, rest: str, step: str) -> float:
        """For each outer row."""
        subquery = f"SELECT b.id FROM {inner} b {rest}"
        query = f"SELECT count(n.id) FROM {outer} a, LATERAL ({subquery}) n"
        return self.seconds(query, step) / self.rows(f"{outer} a")


def _calls(meter: Meter) -> Iterator[Rate]:
    loop = meter.pair("kinds", "a.c0 + b.c0", 400)
    yield "LOOP_PAIR", loop
    calls = {name: meter.pair("kinds", call, 400) - loop for name, call in _CALLS.items()}
    yield from calls.items()
    chord = meter.pair("kinds", "a.box <-> b.box", 400)
    yield "CALL_ARC", meter.pair("kinds", "earth_distance(a.earth, b.earth)", 400) - chord

    bare = loop + calls["CALL_FLOAT32"]
    byte = (meter.pair("short", "a.v <=> b.v", 400) - bare) / (4 * SHORT)
    yield "CALL_BYTE", byte
    yield "CALL_DETOAST", meter.pair("long", "a.v <=> b.v", 100) - bare - 4 * LONG * byte


def _rivals(meter: Meter, known: dict[str, float]) -> Iterator[Rate]:
    scan = "SELECT count(g) FROM spread"
    cost = explain.planned(meter.db, scan)["Total Cost"]
    yield "SECONDS_PER_COST", meter.seconds(scan, "Seq Scan") / cost

    yield "BTREE_PROBE", meter.lateral("probes", "spread", "WHERE b.id = a.id OFFSET 0", "Index")
    within = "WHERE ST_DWithin(a.g, b.g, 1e-9) OFFSET 0"
    yield "SPATIAL_PROBE", meter.lateral("probes", "spread", within, "Index")

    one, many = (
        meter.lateral("probes", "spread", f"ORDER BY b.g <-> a.g LIMIT {k}", "Order By")
        for k in (1, 21)
    )
    yield "DESCENT", one - (many - one) / 20
    yield "INDEXED_ROW", (many - one) / 20 - known["CALL_PLANE"]

    top = "ORDER BY b.c0 + a.id LIMIT 3"
    yield "RESCAN", meter.lateral("probes", "(SELECT * FROM kinds LIMIT 1)", top, "Sort")
    few = "(SELECT * FROM probes LIMIT 200)"
    read = meter.lateral(few, "probes", "WHERE b.id + a.id < 0 OFFSET 0", "Seq Scan")
    sort = meter.lateral(few, "probes", "ORDER BY b.id + a.id LIMIT 3", "Sort")
    yield "SORTED_ROW", (sort - read) / meter.rows("probes")


def _nodes(meter: Meter) -> Iterator[Rate]:
    outer = meter.stored_row("spread", "g")
    byte = (meter.stored_row("short", "v") - outer) / (4 * SHORT)
    yield "OUTER_ROW", outer
    yield "INNER_ROW", meter.stored_row("spread", "g", inner=True)
    yield "ROW_BYTE", byte
    yield "ROW_DETOAST", meter.stored_row("long", "v") - outer - 4 * LONG * byte

    some = "(SELECT * FROM spread WHERE id % 10 = 0)"
    first, last, filtered, every = (
        meter.lateral(some, "spread", f"{where} ORDER BY b.g <-> a.g, b.id {limit}", "GpuKnnJoin")
        for where, limit in (
            ("", "LIMIT 1"),
            ("", "LIMIT 1 OFFSET 30"),
            ("WHERE a.id + b.id >= 0", "LIMIT 1 OFFSET 30"),
            ("", "LIMIT 31"),
        )
    )
    yield "CANDIDATE", (last - first) / 30
    yield "FILTER", (filtered - last) / 31
    yield "NEIGHBOR", (every - last) / 30


def _measure(session: Session) -> dict[str, float]:
    serial = {"max_parallel_workers_per_gather": 0, "enable_memoize": "off"}
    with session.settings(
        {**serial, "temp_buffers": "128MB", "gpujoin.enable_distance_join": "off"}
    ):
        session.db.execute(_TABLES)
        meter = Meter(session)
        rates = dict(_calls(meter))
        rates.update(dict(_rivals(meter, rates)))
        session.db.execute(
            "SET LOCAL gpujoin.enable_distance_join = on; SET LOCAL gpujoin.force = on"
        )
        return {**rates, **dict(_nodes(meter))}


def costs(session: Session) -> None:
    for extension in ("postgis", "vector", "earthdistance"):
        session.need(extension)
    session.index_points(POINTS)
    session.warm_up()
    measured = _measure(session)
    for macro, value in re.findall(r"#define (GJ_\w+) ([\d.e-]+)", RATES.read_text()):
        seconds = measured[macro.removeprefix("GJ_").removesuffix("_SECONDS")]
        report.row(
            "costs",
            macro,
            result=f"{seconds:.2g}",
            notes=f"{seconds / float(value):.2f}x the {value} in use",
        )
