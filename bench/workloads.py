"""The jobs, their peers and their targets."""

from dataclasses import dataclass, replace

from bench import data
from bench.data import DataSet


@dataclass(frozen=True)
class Function:
    """How a join function is timed. Its first total is the number of pairs that it finds."""

    name: str
    totals: str
    id_column: str
    compared: int = 0  # the total that a peer has to agree with


PAIRS = Function("eps_selfjoin", "count(*), sum(distance)", "left_id")
COUNTS = Function("eps_count", "sum(neighbors), count(*)", "id")
NEAREST = Function("knn_selfjoin", "count(*), sum(distance)", "left_id", compared=1)


@dataclass(frozen=True)
class Peer:
    name: str  # a key of peers.PROGRAMS
    sample: int = 0  # how many rows it looks up, if not all


@dataclass(frozen=True)
class Job:
    name: str
    data: DataSet
    function: Function
    parameter: float  # eps, or k
    metric: str = "l2"
    must_reach: float = 0  # seconds, or on two cores the factor over the first peer
    goal: float = 0
    peers: tuple[Peer, ...] = ()
    two_cores: bool = False


@dataclass(frozen=True)
class Trial:
    """Where a technique of gpujoin.debug_disable applies."""

    job: Job
    method: str
    device: str = ""  # if not the one under test
    also_off: str = ""


@dataclass(frozen=True)
class Unchanged:
    """A job as a user would write it without gpujoin."""

    name: str
    job: Job
    sql: str  # gives the job's totals, or the first of them
    node: str
    must_reach: float
    goal: float
    in_seconds: bool = False  # else its targets are factors of the function's time


TORCH = Peer("PyTorch fp32", 16384)
TORCH_HALF = Peer("PyTorch fp16 (inexact)", 32768)

# The times are for an H200 with 16 cores.
# fmt: off
JOBS = {job.name: job for job in (
    Job("1", data.UNIF2D, PAIRS, 0.2, "l2", 0.125, 0.08,
        (Peer("PostGIS", 250_000), Peer("SciPy"))),
    Job("2a", data.EXPO2D, COUNTS, 0.002, "l2", 0.072, 0, (Peer("SciPy", 50_000),)),
    Job("2b", data.EXPO6D, COUNTS, 0.012, "l2", 0.125, 0, (Peer("SciPy", 20_000),)),
    Job("3", data.SYN16D, PAIRS, 0.03, "l2", 0.22, 0.15, (TORCH,)),
    Job("4", data.SYN16D, COUNTS, 0.05, "l2", 0.35, 0.25, (TORCH,)),
    Job("5", data.EMBED, PAIRS, 0.1, "cosine", 1.3, 0.9,
        (TORCH, TORCH_HALF, Peer("pgvector", 8))),
    Job("6", data.UNIF2D, NEAREST, 10, "l2", 0.129, 0.08, (Peer("PostGIS", 8000), Peer("SciPy"))),
    Job("7", data.SYN16D, NEAREST, 10, "l2", 0.506, 0.25, (Peer("SciPy", 1000), TORCH)),
    Job("8", data.EMBED, NEAREST, 10, "cosine", 1.7, 1.2, (TORCH, TORCH_HALF)),
    Job("13a", data.CITIES, PAIRS, 16000, "haversine", 5, 20, (Peer("PostGIS", 40_000),), True),
    Job("13b", data.CITIES, NEAREST, 10, "haversine", 1, 2, (Peer("SciPy"),), True),
    Job("13c", data.FASHION, PAIRS, 1110.5, "l2", 20, 100, (Peer("pgvector", 100),), True),
    Job("19a", data.TEXT, PAIRS, 0.1, "cosine", 0.8, 0.5, (TORCH_HALF,)),
    Job("19b", data.TEXT_FOURFOLD, PAIRS, 0.1, "cosine", 6, 3, (TORCH_HALF,)),
    Job("20a", data.TEXT, NEAREST, 10, "cosine", 1.7, 1.2, (TORCH_HALF,)),
    Job("20b", data.TEXT, NEAREST, 100, "cosine", 3.5, 2, (TORCH_HALF,)),
    Job("20c", data.TEXT_FOURFOLD, NEAREST, 10, "cosine", 28, 16, (TORCH_HALF,)),
)}
# fmt: on

# With the two workers that a server gives a query by default.
WITH_DEFAULTS = {
    name: replace(JOBS[name], name=f"defaults:{name}", must_reach=must_reach, goal=goal)
    for name, must_reach, goal in (("1", 0.25, 0.15), ("5", 1.9, 1.2), ("6", 0.22, 0.15))
}

_LATERAL = """SELECT count(*), sum(d) FROM {0} a, LATERAL
              (SELECT {1} AS d FROM {0} b WHERE b.id <> a.id ORDER BY d LIMIT 10) n"""
_POINTS = "SELECT count(*) FROM unif2d a JOIN unif2d b ON ST_DWithin(a.g, b.g, 0.2) AND a.id < b.id"
_VECTORS = """SELECT count(*), sum(a.v <=> b.v)
              FROM embed a JOIN embed b ON a.v <=> b.v <= 0.1 AND a.id < b.id"""

UNCHANGED = (
    Unchanged("9", JOBS["1"], _POINTS, "GpuDistanceJoin", 0.079, 0.04, in_seconds=True),
    Unchanged("10a", JOBS["5"], _VECTORS, "GpuDistanceJoin", 1.15, 1),
    Unchanged("10b", JOBS["6"], _LATERAL.format("unif2d", "b.g <-> a.g"), "GpuKnnJoin", 1.15, 1),
    Unchanged("10c", JOBS["8"], _LATERAL.format("embed", "b.v <=> a.v"), "GpuKnnJoin", 1.15, 1),
)

_WITHIN = "SELECT count(*) FROM {0} a JOIN %s b ON ST_DWithin(a.g, b.g, %g)"
_TOP = "SELECT count(*) FROM {0} a, LATERAL (SELECT FROM %s b ORDER BY b.g <-> a.g LIMIT 3) n"

# What it is, the query of the first rows of Unif2D, and how many rows those are.
NEAR_THE_LINE = (
    ("{} rows within reach of each other", _WITHIN % ("{0}", 5), (10, 30, 100, 300)),
    ("{} rows nearest to each other", _TOP % "({0} OFFSET 0)", (10, 30, 100, 300)),
    ("{} rows within reach, in an index", _WITHIN % ("unif2d", 0.1), (10, 1000, 10_000)),
    ("{} rows' nearest, in an index", _TOP % "unif2d", (10, 1000, 10_000)),
)

HYBRID = {"6": JOBS["6"], "cities": JOBS["13b"]}

SMALL = Job("small", data.THOUSAND, PAIRS, 5, must_reach=0.005)
TENFOLD = Job("scaling", data.UNIF2D_TENFOLD, PAIRS, JOBS["1"].parameter)

# About a million pairs, and about a billion.
MEMORY = tuple(Job("memory", data.UNIF2D, PAIRS, eps) for eps in (0.04, 1.27))

PEAK = {
    "16": Job("peak", data.EMBED16, PAIRS, 0.01, "cosine"),
    "128": Job("peak", data.EMBED128, PAIRS, 0.1, "cosine"),
    "768": Job("peak", data.EMBED768, PAIRS, 0.1, "cosine"),
}

_SKEWED = Trial(JOBS["2b"], "grid")
_UNEVEN = Trial(Job("uneven", data.UNEVEN16D, COUNTS, 0.04), "grid")
_ON_CPU = Job("simd", data.EMBED128_SMALL, PAIRS, 0.1, "cosine")

TRIALS = {
    "unicomp": _SKEWED,
    "threads_per_point": _SKEWED,
    "sortbywl": _SKEWED,
    "workqueue": _SKEWED,
    "streams": Trial(JOBS["1"], "grid"),
    "choose_dims": _UNEVEN,
    "reorder": _UNEVEN,
    "sortidu": _UNEVEN,
    "shortc": _UNEVEN,
    "product_filter": Trial(PEAK["128"], "scan"),
    "wgmma": Trial(PEAK["768"], "scan"),
    "projection": Trial(JOBS["19a"], "scan"),
    "sketch": Trial(JOBS["5"], "scan"),
    "avx512": Trial(_ON_CPU, "scan", "cpu"),
    "avx2": Trial(_ON_CPU, "scan", "cpu", also_off="avx512"),
    "hybrid": Trial(JOBS["6"], "grid"),
}
