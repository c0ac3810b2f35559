"""Job 12: the rate at which the engine alone probes a hash table, as a share of the link's."""

import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench import report
from bench.keys import BUILD_ROWS, PROBE_ROWS
from bench.session import Session, WrongResult
from harness import build

ROW_BYTES = 8
PERCENTS = (1, 3, 10, 30, 100)
# By match rate: the share of the link that must be reached, and the goal.
TARGETS = {3: (0.94, 0.97), 100: (0.85, 0.9)}
SWITCHES = {"uva": "with copies", "result_cache": "without the result cache"}


@dataclass(frozen=True)
class Timing:
    pairs: int
    build_seconds: float
    probe_seconds: float


def _output(*command: object) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            list(map(str, command)), cwd=folder, capture_output=True, text=True, check=False
        )
    if done.returncode != 0:
        raise WrongResult(" ".join([*done.stdout.splitlines()[-1:], done.stderr]).strip())
    return done.stdout.splitlines()


def _measure(engine: Path, device: str, rows: list[int]) -> dict[tuple[int, str], Timing]:
    """By match rate, and by the technique that was switched off."""
    timings = {}
    for line in _output(engine.with_name("probe-rate"), engine, device, *rows, *PERCENTS):
        percent, off, pairs, building, *runs = line.split()
        median = statistics.median(map(float, runs))
        timings[int(percent), off] = Timing(int(pairs), float(building), median)
    return timings


def _link_rate(engine: Path) -> float:
    (rates,) = _output(engine.with_name("link-rate"))
    reading, copying, both_ways, two_copies = map(float, rates.split())
    notes = f"a copy moves {copying / 1e9:.1f} GB/s"
    notes += f"; a kernel that writes as much back reads {both_ways / reading:.0%} as fast"
    notes += f"; copies both ways, {two_copies / reading:.0%}"
    report.row("12", "the link, read by a kernel", result=f"{reading / 1e9:.1f} GB/s", notes=notes)
    return reading


def _against_targets(percent: int, share: float) -> dict[str, str]:
    if percent not in TARGETS:
        return {}
    must_reach, goal = TARGETS[percent]
    verdict = report.verdict(-share, -must_reach, -goal)
    return {"must_reach": f"{must_reach:.0%}", "goal": f"{goal:.0%}", "verdict": verdict}


def probe_rates(session: Session) -> None:
    device = "gpu" if "gpu" in session.devices or session.options.device == "gpu" else "cpu"
    rows = [max(1000, int(count * session.options.scale)) for count in (BUILD_ROWS, PROBE_ROWS)]
    build.make("probe-rate-build")
    engine = Path(subprocess.check_output(build.make_command("engine-path"), text=True).strip())
    session.go_cold()
    timings = _measure(engine, device, rows)
    link = _link_rate(engine) if device == "gpu" else None

    def rate(timing: Timing) -> str:
        speed = rows[1] * ROW_BYTES / timing.probe_seconds
        return f"{speed / link:.1%}" if link else f"{speed / 1e9:.2f} GB/s"

    for percent in PERCENTS:
        timing = timings[percent, "nothing"]
        notes = [
            f"{timing.pairs:,} pairs in {report.duration(timing.probe_seconds)}",
            f"the build takes {report.duration(timing.build_seconds)}",
        ]
        targets = {}
        if link:
            notes += [f"{rate(timings[percent, off])} {how}" for off, how in SWITCHES.items()]
            targets = _against_targets(percent, rows[1] * ROW_BYTES / timing.probe_seconds / link)
        report.row(
            "12",
            f"Keys in the engine, {percent}% matching",
            result=rate(timing),
            ran_on=f"{device} hash",
            notes="; ".join(notes),
            **targets,
        )
