"""What users run today. Each peer runs once, and must agree with gpujoin.

A slow peer looks up every nth row only, and that part of its time is multiplied by n. An index in
the database is built beforehand, and a peer outside it has the data in memory already.
"""

import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bench.session import Session, Unavailable, WrongResult
from bench.workloads import PAIRS, Job, Peer
from harness.libpq import literal

_TORCH_BLOCK_VALUES = 1 << 30


@dataclass(frozen=True)
class Run:
    lookup_seconds: float
    found: int | None  # the job's first total over the rows looked up, unless it is inexact
    fixed_seconds: float = 0


def _sampled(column: str, stride: int) -> str:
    return f"{column} % {stride} = {stride // 2}"


def _in_database(session: Session, job: Job, stride: int, prepare: str, join: str) -> Run:
    table, workers = job.data.name, session.db.value("SHOW max_parallel_workers_per_gather")
    # All of this is rolled back. A sparse sample has enough pages to go round the workers.
    with session.settings({"work_mem": "4GB", "parallel_setup_cost": 0}):
        session.db.execute(
            f"""CREATE UNLOGGED TABLE sample WITH (parallel_workers = {workers}, fillfactor = 10)
                AS SELECT * FROM {table} WHERE {_sampled("id", stride)};
                ALTER TABLE {table} SET (parallel_workers = {workers}); ANALYZE sample; {prepare}"""
        )
        query = f"SELECT count(*) FROM sample a JOIN {table} b ON {join} AND a.id < b.id"
        seconds, ((found,),) = session.run(query)
    return Run(seconds, found)


def _postgis(session: Session, job: Job, stride: int) -> Run:
    if "postgis" not in session.extensions:
        raise Unavailable
    sphere = ", false" if job.metric == "haversine" else ""
    index = f"CREATE INDEX ON {job.data.name} USING gist (g)"
    join = f"ST_DWithin(a.g, b.g, {literal(job.eps)}{sphere})"
    return _in_database(session, job, stride, index, join)


def _pgvector(session: Session, job: Job, stride: int) -> Run:
    if "vector" not in session.extensions:
        raise Unavailable
    operator = {"l2": "<->", "cosine": "<=>"}[job.metric]
    # A scan of the key for each of a few rows would leave most of the workers idle.
    plain = "SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off"
    return _in_database(session, job, stride, plain, f"a.v {operator} b.v <= {literal(job.eps)}")


def _scipy(session: Session, job: Job, stride: int) -> Run:
    spatial = importlib.import_module("scipy.spatial")
    points = session.table(job.data).points
    start = time.perf_counter()
    tree = spatial.cKDTree(points, balanced_tree=False)
    built = time.perf_counter()
    if job.function is PAIRS:
        found = len(tree.query_pairs(job.eps, output_type="ndarray"))
    else:
        probes = points[stride // 2 :: stride]
        counts = tree.query_ball_point(probes, job.eps, workers=-1, return_length=True)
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
    """A matrix product of each block of rows with the whole table, then a comparison."""
    torch, device = load_torch(session)
    points = torch.from_numpy(session.table(job.data).points).to(device, getattr(torch, precision))
    if job.metric == "l2":
        points -= points.mean(0)
        squares = points.square().sum(1)

    def look_up(rows: Any) -> int:
        if job.metric == "cosine":
            near = points[rows] @ points.T >= 1 - job.eps
        else:
            gaps = torch.addmm(squares, points[rows], points.T, alpha=-2)
            near = gaps <= (job.eps**2 - squares[rows])[:, None]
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


PROGRAMS: dict[str, Callable[[Session, Job, int], Run]] = {
    "PostGIS": _postgis,
    "pgvector": _pgvector,
    "SciPy": _scipy,
    "PyTorch fp32": partial(_torch, "float32"),
    "PyTorch fp16 (inexact)": partial(_torch, "float16"),
}


def measure(session: Session, job: Job, peer: Peer) -> tuple[float, bool]:
    """The peer's seconds, and whether they were scaled up from a sample."""
    rows = len(session.table(job.data).points)
    stride = max(1, rows // peer.sample) if peer.sample else 1
    run = PROGRAMS[peer.name](session, job, stride)
    if run.found is not None:
        ours = session.totals(job)[0]
        if stride > 1:
            sample = _sampled(job.function.id_column, stride)
            ours = session.db.execute(f"{session.query(job)} WHERE {sample}")[0][0]
        # Peers round differently, so a few pairs at the radius may change sides.
        if not np.isclose(run.found, ours, rtol=1e-4, atol=2):
            raise WrongResult(f"{peer.name} found {run.found}, and gpujoin {ours}")
    looked_up = len(range(stride // 2, rows, stride))
    return run.fixed_seconds + run.lookup_seconds * rows / looked_up, stride > 1
