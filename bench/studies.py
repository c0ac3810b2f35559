"""Rows that compare gpujoin with itself: auto's choice, each technique, and the scan's speed."""

import functools
import itertools
import math
import statistics
import time
from collections import defaultdict
from pathlib import Path

from bench import data, report
from bench.peers import load_torch
from bench.report import duration
from bench.session import Session, Unavailable, expect_same
from bench.targets import QUERY_CANCELED
from bench.workloads import JOBS, NEAREST, PAIRS, PEAK, TRIALS, Job, Trial
from harness import explain
from harness.answers import read_answers
from harness.libpq import SqlError
from harness.results import METHODS

# A run without a technique is cut off at this many times the run with it.
_PATIENCE = 15

# A run that is this long varies too little to be worth repeating.
_STEADY_SECONDS = 1.5


def auto_jobs(folder: Path | None) -> dict[str, Job]:
    """The numbered jobs, and each data set at its middle radius and at its largest k."""
    parameters = defaultdict(list)
    for answer in read_answers(folder) if folder else ():
        parameters[answer["dataset"], answer["metric"], answer["job"]].append(answer["parameter"])
    jobs = dict(JOBS)
    for (name, metric, kind), values in parameters.items():
        source = data.BY_NAME.get(name, data.DataSet(name))
        if kind == "epsilon":
            eps = statistics.median_low(map(float, values))
            jobs[f"{name}-{metric}"] = Job(name, source, PAIRS, eps, metric)
        elif kind == "knn":
            jobs[f"{name}-{metric}-knn"] = Job(name, source, NEAREST, max(map(int, values)), metric)
    return jobs


def _time_within(session: Session, job: Job, settings: dict[str, object], limit: float) -> float:
    try:
        with session.settings({**settings, "statement_timeout": math.ceil(limit * 1000)}):
            return session.time(job)
    except SqlError as error:
        if error.sqlstate != QUERY_CANCELED:
            raise
        return math.inf


def auto(session: Session, job: Job) -> None:
    session.warm_up()
    # What is slower than auto cannot be the best, so it need not finish.
    session.totals(job)
    start = time.perf_counter()
    figures = session.figures(job, timing=session.options.phases)
    limit = 1.15 * (time.perf_counter() - start) + 0.03
    # They take turns, because the first runs after a load and its check are slower by any method.
    own: list[float] = []
    times = defaultdict[str, list[float]](list)
    for _ in range(3 if limit < _STEADY_SECONDS else 1):
        for device, method in itertools.product(session.devices, METHODS):
            settings: dict[str, object] = {"gpujoin.device": device, "gpujoin.method": method}
            runs = times[f"{device} {method}"]
            if runs != [math.inf]:
                runs.append(_time_within(session, job, settings, limit))
        own.append(session.time(job))
    seconds = statistics.median(own)
    forced = {name: statistics.median(runs) for name, runs in times.items()}
    ratio = seconds / min(seconds, *forced.values())
    finished = [f"{name} {duration(t)}" for name, t in forced.items() if t < math.inf]
    report.row(
        f"auto {job.name}",
        report.describe(job),
        result=f"{ratio:.2f}x",
        must_reach="1.3x",
        verdict=report.verdict(ratio, 1.3),
        ran_on=report.ran_on(figures),
        notes="; ".join([f"auto {duration(seconds)}", *finished, f"others over {duration(limit)}"]),
    )
    if session.options.phases:
        report.phases(figures)


def hybrid(session: Session, job: Job) -> None:
    if "gpu" not in session.devices:
        raise Unavailable("there is no GPU")
    session.totals(job)
    session.warm_up()
    grid: dict[str, object] = {"gpujoin.device": "gpu", "gpujoin.method": "grid"}
    for what, settings in (
        ("hybrid", grid),
        ("GPU only", {**grid, "gpujoin.debug_disable": "hybrid"}),
        ("CPU only", dict[str, object]({"gpujoin.device": "cpu"})),
    ):
        with session.settings(settings):
            seconds, figures = session.median(job), session.figures(job)
        report.row(
            "hybrid",
            f"{job.data.name} k = {job.parameter}, {what}",
            result=duration(seconds),
            ran_on=report.ran_on(figures),
            notes=f"engine {duration(_engine_seconds(figures))}; {figures['CPU Rows']:,} CPU rows",
        )
        if session.options.phases:
            report.phases(figures)


def _engine_seconds(figures: explain.Node) -> float:
    return float(sum(figures[phase] for phase in report.ENGINE_PHASES)) / 1000


@functools.cache
def _trial_run(session: Session, trial: Trial, off: str = "", limit: float = 0) -> explain.Node:
    """The figures of the middle one of three runs, or of the first if that is slow."""
    job = trial.job
    session.warm_up()
    pairs = session.totals(job)[0]
    settings: dict[str, object] = {
        "gpujoin.device": trial.device or ("gpu" if "gpu" in session.devices else "cpu"),
        "gpujoin.method": trial.method,
        "gpujoin.debug_disable": ",".join(filter(None, (trial.also_off, off))),
        "statement_timeout": math.ceil(limit * 1000),
    }
    with session.settings(settings):
        runs = [session.figures(job)]
        if _engine_seconds(runs[0]) < 1:
            runs += [session.figures(job) for _ in range(2)]
    for run in runs:
        expect_same((run["Pairs"],), (pairs,))
    return sorted(runs, key=_engine_seconds)[len(runs) // 2]


def technique(session: Session, name: str) -> None:
    trial = TRIALS[name]
    on = _trial_run(session, trial)
    limit = _PATIENCE * _engine_seconds(on) + on["Read Time"] / 1000 + 1
    runs = {"on": on}
    try:
        runs["off"] = _trial_run(session, trial, name, limit)
        gain = f"{_engine_seconds(runs['off']) / _engine_seconds(on):.2f}x"
    except SqlError as error:
        if error.sqlstate != QUERY_CANCELED:
            raise
        gain = f">{_PATIENCE}x"
    times = (
        f"{state}: engine {duration(_engine_seconds(run))}, "
        f"match {duration(run['Match Time'] / 1000)}"
        for state, run in runs.items()
    )
    notes = "; ".join([report.describe(trial.job), *times])
    report.row("techniques", name, result=gain, ran_on=report.ran_on(on), notes=notes)
    for run in runs.values() if session.options.phases else ():
        report.phases(run)


@functools.cache
def _peak_flops(session: Session) -> float:
    """The best rate of a large matrix product: fp16 on a GPU, fp32 on a CPU."""
    torch, device = load_torch(session)
    size, dtype = (8192, torch.float16) if device == "cuda" else (1024, torch.float32)
    a, b = torch.randn(2, size, size, device=device, dtype=dtype)

    def rate(products: int) -> float:
        start = time.perf_counter()
        for _ in range(products):
            product = a @ b.T
        product[0, 0].item()  # waits for the device
        return products * 2 * size**3 / (time.perf_counter() - start)

    return max(rate(20) for _ in range(4))


def peak(session: Session, name: str) -> None:
    job = PEAK[name]
    figures = _trial_run(session, Trial(job, "scan", also_off="sketch"))
    rows, dims = session.table(job.data).points.shape
    # Only the products that the join needs count: one for each pair, without any padding.
    flops = rows * (rows - 1) * dims / (figures["Match Time"] / 1000)
    notes = f"{flops / 1e12:.3g} TFLOP/s, {figures['Filter Arithmetic']}"
    share = ""
    if session.options.peers:
        share = f"{flops / _peak_flops(session):.0%}"
        notes += f"; PyTorch's matrix product {_peak_flops(session) / 1e12:.3g} TFLOP/s"
    what = f"scan of {rows:,} rows, {dims} dimensions"
    report.row("peak", what, result=share, ran_on=report.ran_on(figures), notes=notes)
    if session.options.phases:
        report.phases(figures)
