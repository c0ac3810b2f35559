"""What users run today. Each peer runs once, and must agree with gpujoin.

A slow peer looks up every nth row only, and that part of its time is multiplied by n. An index in
the database is built beforehand, and a peer outside it has the data in memory already.
"""

import functools
import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.session import Session, Unavailable, WrongResult
from bench.workloads import NEAREST, PAIRS, Job, Peer
from harness import reference
from harness.build import cores
from harness.libpq import literal

_TORCH_BLOCK_VALUES = 1 << 30


@dataclass(frozen=True)
class Run:
    lookup_seconds: float
    found: float | None  # the compared total over the rows looked up, unless it is inexact
    fixed_seconds: float = 0


def _sampled(column: str, stride: int) -> str:
    return f"{column} % {stride} = {stride // 2}"


def _in_database(session: Session, job: Job, stride: int, query: str, *off: str) -> Run:
    """The query joins sample, as a, with the job's table."""
    table, workers = job.data.name, session.db.value("SHOW max_parallel_workers_per_gather")
    settings: dict[str, object] = {"work_mem": "4GB", "parallel_setup_cost": 0}
    settings |= dict.fromkeys(("gpujoin.enable_distance_join", *off), "off")
    # All of this is rolled back. A sparse sample has enough pages to go round the workers.
    with session.settings(settings):
        session.db.execute(
            f"""CREATE UNLOGGED TABLE sample WITH (parallel_workers = {workers}, fillfactor = 10)
                AS SELECT * FROM {table} WHERE {_sampled("id", stride)};
                ALTER TABLE {table} SET (parallel_workers = {workers}); ANALYZE sample"""
        )
        seconds, ((found,),) = session.run(query)
    return Run(seconds, found)


def _within(job: Job, condition: str) -> str:
    return f"SELECT count(*) FROM sample a JOIN {job.data.name} b ON {condition} AND a.id < b.id"


def _postgis(session: Session, job: Job, stride: int) -> Run:
    session.need("postgis")
    session.index_points(job.data)
    if job.function is NEAREST:
        query = f"""SELECT sum(d) FROM sample a, LATERAL (SELECT b.g <-> a.g AS d
                    FROM {job.data.name} b WHERE b.id <> a.id ORDER BY d LIMIT {job.parameter}) n"""
    else:
        sphere = ", false" if job.metric == "haversine" else ""
        query = _within(job, f"ST_DWithin(a.g, b.g, {literal(job.parameter)}{sphere})")
    return _in_database(session, job, stride, query)


def _pgvector(session: Session, job: Job, stride: int) -> Run:
    session.need("vector")
    operator = {"l2": "<->", "cosine": "<=>"}[job.metric]
    query = _within(job, f"a.v {operator} b.v <= {literal(job.parameter)}")
    # A scan of the key for each of a few rows would leave most of the workers idle.
    return _in_database(session, job, stride, query, "enable_indexscan", "enable_bitmapscan")


def _scipy(session: Session, job: Job, stride: int) -> Run:
    spatial = importlib.import_module("scipy.spatial")
    points = session.table(job.data).points
    if unit := reference.SPHERE_UNITS.get(job.metric):
        points = reference.unit_vectors(points).astype("f8")
    probes = points[stride // 2 :: stride]
    start = time.perf_counter()
    tree = spatial.cKDTree(points, balanced_tree=False)
    built = time.perf_counter()
    found: float
    if job.function is PAIRS:
        found = len(tree.query_pairs(job.parameter, output_type="ndarray"))
    elif job.function is NEAREST:
        distances = tree.query(probes, job.parameter + 1, workers=cores())[0]
        found = (2 * unit * np.arcsin(distances / 2) if unit else distances).sum()
    else:
        counts = tree.query_ball_point(probes, job.parameter, workers=cores(), return_length=True)
        found = int(counts.sum()) - len(probes)
    return Run(time.perf_counter() - built, found, built - start)


def load_torch(session: Session) -> tuple[Any, str]:
    """The module, and the device to use with it."""
    try:
        torch = importlib.import_module("torch")
    except ImportError as error:
        raise Unavailable("PyTorch is not installed") from error
    if "gpu" in session.devices and not torch.cuda.is_available():
        raise Unavailable("PyTorch cannot use the GPU")
    return torch, "cuda" if "gpu" in session.devices else "cpu"


def _torch(precision: str, session: Session, job: Job, stride: int) -> Run:
    """A matrix product of each block of rows with the whole table, then a selection."""
    torch, device = load_torch(session)
    points = torch.from_numpy(session.table(job.data).points).to(device, getattr(torch, precision))
    if job.metric == "l2":
        points -= points.mean(0)
        squares = points.square().sum(1)

    def look_up(rows: Any) -> float:
        # Both grow as the distance shrinks.
        if job.metric == "cosine":
            closeness, least = points[rows] @ points.T, 1 - job.parameter
        else:
            closeness = torch.addmm(-squares, points[rows], points.T, alpha=2)
            least = (squares[rows] - job.parameter**2)[:, None]
        if job.function is NEAREST:
            best = closeness.topk(job.parameter + 1).values[:, 1:].double()
            if job.metric == "cosine":
                return float((1 - best).sum())
            return float((squares[rows, None] - best).clamp(min=0).sqrt().sum())
        near = closeness >= least
        if job.function is PAIRS:
            left, right = near.nonzero().T
            return int((rows[left] < right).sum())
        return int(near.count_nonzero()) - len(rows)

    probes = torch.arange(stride // 2, len(points), stride, device=device)
    blocks = probes.split(max(8, min(1024, _TORCH_BLOCK_VALUES // len(points) // 8 * 8)))
    look_up(blocks[0])
    start = time.perf_counter()
    found = sum(map(look_up, blocks))
    return Run(time.perf_counter() - start, found if precision == "float32" else None)


def _faiss(session: Session, job: Job, stride: int) -> Run:
    """Its flat index on the CPU, for unit vectors."""
    try:
        faiss = importlib.import_module("faiss")
    except ImportError as error:
        raise Unavailable("FAISS is not installed") from error
    points = session.table(job.data).points
    index = faiss.IndexFlatIP(points.shape[1])
    index.add(points)
    rows = np.arange(stride // 2, len(points), stride)
    found: float
    start = time.perf_counter()
    if job.function is NEAREST:
        found = (1 - index.search(points[rows], job.parameter + 1)[0][:, 1:]).sum(dtype="f8")
    else:
        ends, _, others = index.range_search(points[rows], 1 - job.parameter)
        found = int((np.repeat(rows, np.diff(ends).astype(int)) < others).sum())
    return Run(time.perf_counter() - start, found)


PROGRAMS: dict[str, Callable[[Session, Job, int], Run]] = {
    "PostGIS": _postgis,
    "pgvector": _pgvector,
    "SciPy": _scipy,
    "FAISS": _faiss,
    "PyTorch fp32": functools.partial(_torch, "float32"),
    "PyTorch fp16 (inexact)": functools.partial(_torch, "float16"),
}


def expect_close(who: str, theirs: float, ours: float) -> None:
    """Others round differently, so a few pairs at the radius may change sides."""
    if not np.isclose(theirs, ours, rtol=1e-4, atol=2 * isinstance(ours, int)):
        raise WrongResult(f"{who} gave {theirs}, and gpujoin's function {ours}")


@functools.cache
def measure(session: Session, job: Job, peer: Peer) -> tuple[float, bool]:
    """The peer's seconds, and whether they were scaled up from a sample."""
    rows = len(session.table(job.data).points)
    stride = max(1, rows // peer.sample) if peer.sample else 1
    run = PROGRAMS[peer.name](session, job, stride)
    if run.found is not None:
        ours = session.totals(job)
        if stride > 1:
            sample = _sampled(job.function.id_column, stride)
            ours = session.db.execute(f"{session.query(job)} WHERE {sample}")[0]
        expect_close(peer.name, run.found, ours[job.function.compared])
    looked_up = len(range(stride // 2, rows, stride))
    return run.fixed_seconds + run.lookup_seconds * rows / looked_up, stride > 1
