"""The Keys tables, and GpuHashJoin beside PostgreSQL's hash join when both return every row."""

import statistics
import time

import numpy as np

from bench import report
from bench.report import duration
from bench.session import Session, WrongResult, expect_same
from harness import build, explain, tables

NODE = "GpuHashJoin"
BUILD_ROWS, PROBE_ROWS = 16_000_000, 64_000_000

_PAIRS = "SELECT count(*), sum(p.v # b.v) FROM keys_probe p "
# No join can fuse bit_xor.
_ROWS = "SELECT count(*), sum(p.v), bit_xor(p.v) FROM keys_probe p WHERE "
SHAPES = {
    "inner": ("every row matches", _PAIRS + "JOIN keys_build b ON p.k = b.k"),
    "sparse": ("3% match", _PAIRS + "JOIN keys_build b ON p.k * 32 = b.k"),
    "left": ("left join, half match", _PAIRS + "LEFT JOIN keys_build b ON p.k * 2 = b.k"),
    "semi": (
        "semi join, 4 rows a key",
        _ROWS + "EXISTS (SELECT FROM keys_build WHERE k / 4 = p.k)",
    ),
    "anti": ("anti join", _ROWS + "NOT EXISTS (SELECT FROM keys_build WHERE k = p.k * 2)"),
    "stored": (
        "a text column from the build",
        """SELECT count(*), sum(p.v # octet_length(b.t)) FROM keys_probe p
           JOIN (SELECT k, v::text AS t FROM keys_build OFFSET 0) b ON p.k = b.k""",
    ),
    "duplicates": (
        "duplicates on both sides",
        _PAIRS + "JOIN keys_build b ON p.k / 2 = b.k / 2",
    ),
    "heavy_probe": (
        "one key in half the probe",
        _PAIRS + "JOIN keys_build b ON p.k * (p.v % 2) = b.k",
    ),
    # As an inner join, its pairs would be a quarter of the tables' product.
    "heavy_both": (
        "one key in half of each, semi",
        _ROWS + "EXISTS (SELECT FROM keys_build b WHERE b.k * (b.v % 2) = p.k * (p.v % 2))",
    ),
    "low_bits": (
        "keys equal in 32 low bits",
        _PAIRS + "JOIN keys_build b ON p.k::int8 << 32 = b.k::int8 << 32",
    ),
    "text": ("text keys", _PAIRS + "JOIN keys_build b ON p.k::text = b.k::text"),
    "small": (
        "10,000 build rows",
        _PAIRS + "JOIN keys_build b ON p.k % 10000 = b.k WHERE b.k < 10000",
    ),
}


def load(session: Session) -> None:
    """keys_build and keys_probe, of (k int4, v int4). Each probe row has one partner."""
    if session.db.value("SELECT to_regclass('keys_probe')"):
        return
    start, rng = time.perf_counter(), np.random.default_rng(11)
    distinct = int(BUILD_ROWS * session.options.scale)
    for name, keys in (
        ("keys_build", rng.permutation(distinct)),
        ("keys_probe", rng.integers(0, distinct, int(PROBE_ROWS * session.options.scale), "i4")),
    ):
        values = rng.integers(0, 1_000_000, len(keys), "i4")
        tables.load_in_parallel(session.server, name, {"k": ("int4", keys), "v": ("int4", values)})
        session.cache(name)
    print(f"  loaded keys, {distinct:,} build rows: {time.perf_counter() - start:.1f} s")


def time_postgres(session: Session, query: str) -> tuple[float, tuple[object, ...]]:
    """Its own hash join, on every core and in one batch. Returns the seconds and the totals."""
    with session.settings({"work_mem": "4GB", "enable_mergejoin": "off"}):
        for name in ("keys_build", "keys_probe"):
            workers = min(15, build.cores() - 1)
            session.db.execute(f"ALTER TABLE {name} SET (parallel_workers = {workers})")
        seconds, (totals,) = session.run(query)
    return seconds, totals


def shape_row(session: Session, name: str) -> None:
    """The node is forced, so that the row also shows where it loses."""
    what, query = SHAPES[name]
    load(session)
    session.warm_up()
    theirs, expected = time_postgres(session, query)
    with session.settings({"gpujoin.enable_hash_join": "on"}):
        chosen = explain.our_nodes(explain.planned(session.db, query), NODE)
        session.db.execute("SET LOCAL gpujoin.force = on")
        runs = [session.run(query) for _ in range(3)]
        found = explain.our_nodes(explain.analyze(session.db, query, session.options.phases), NODE)
    if not found:
        raise WrongResult(f"{NODE} did not run")
    for _, (totals,) in runs:
        expect_same(totals, expected)

    seconds = statistics.median(seconds for seconds, _ in runs)
    report.row(
        f"hash:{name}",
        f"keys, {what}",
        result=duration(seconds),
        ran_on=report.ran_on(found[0]),
        notes=f"{report.peer('PostgreSQL', theirs, False, seconds)}; "
        f"{'chosen' if chosen else 'not chosen'} by cost",
    )
    if session.options.phases:
        report.phases(found[0])
