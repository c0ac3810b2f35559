"""The table. A row is printed as soon as it is measured."""

from bench.workloads import Job
from harness.explain import Node

ENGINE_PHASES = ("Plan Time", "Upload Time", "Build Time", "Match Time")
_WIDTHS = (11, 38, 9, 8, 10, 8, 6, 13)
_FIGURES = (
    *("Read Time", *ENGINE_PHASES, "Readers", "Filter Arithmetic", "Indexed Dimensions"),
    *("Candidates", "First Pass Candidates", "First Pass Survivors", "Rechecks", "Pairs"),
    *("CPU Rows", "CPU Pairs", "Batches", "Suspensions", "Host Memory", "Device Memory"),
)


def row(
    name: str,
    what: str,
    *,
    result: str = "",
    cold: str = "",
    must_reach: str = "",
    goal: str = "",
    verdict: str = "",
    ran_on: str = "",
    notes: str = "",
) -> None:
    cells = (name, what, result, cold, must_reach, goal, verdict, ran_on)
    print(*(cell.ljust(width) for cell, width in zip(cells, _WIDTHS, strict=True)), notes, sep=" ")


def header() -> None:
    row(
        "job",
        "workload",
        result="median",
        cold="cold",
        must_reach="must",
        goal="goal",
        verdict="met",
        ran_on="ran on",
        notes="result; peers (~ is scaled up from a sample)",
    )


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.1f} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def describe(job: Job) -> str:
    return f"{job.data.name} {job.function.name} {job.metric} {job.parameter:g}"


def ran_on(figures: Node) -> str:
    """A node shows no device if it has left every row to PostgreSQL's own plan."""
    return f"{figures['Device']} {figures['Method']}" if "Device" in figures else "its own plan"


def peer(name: str, theirs: float, sampled: bool, ours: float) -> str:
    return f"{name} {'~' * sampled}{duration(theirs)} ({theirs / ours:,.1f}x)"


def verdict(value: float, must_reach: float, goal: float = 0) -> str:
    """Less is better."""
    return "goal" if value <= goal else "yes" if value <= must_reach else "NO"


def phases(figures: Node) -> None:
    print("  " + ", ".join(f"{key.removesuffix(' Time')} {figures.get(key)}" for key in _FIGURES))
