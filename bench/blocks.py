"""Job 5 cut into blocks: with too little device memory, and on two logical devices."""

from bench import report
from bench.report import duration
from bench.session import Session
from bench.workloads import JOBS


def _row(session: Session, what: str, settings: dict[str, object], most: float = 0) -> None:
    job = JOBS["5"]
    whole = session.median(job)
    with session.settings(settings):
        seconds, figures = session.median(job), session.figures(job, session.options.phases)
    report.row(
        "blocks",
        what,
        result=f"{seconds / whole:.2f}x",
        must_reach=f"{most}x" if most else "",
        verdict=report.verdict(seconds / whole, most) if most else "",
        ran_on=report.ran_on(figures),
        notes=f"{duration(whole)}, then {duration(seconds)}; {figures['Partitions']} partitions on "
        f"{figures['Devices']} devices, {figures['Device Memory'] >> 10} MB",
    )
    if session.options.phases:
        report.phases(figures)


def quarter(session: Session) -> None:
    settings: dict[str, object] = {
        "gpujoin.device_memory_limit": session.table(JOBS["5"].data).points.nbytes // 4 // 1024,
        "gpujoin.debug_devices": 0 if "gpu" in session.devices else 1,
    }
    _row(session, "job 5 in a quarter of its input", settings, most=2)


def two_devices(session: Session) -> None:
    _row(session, "job 5 on two logical devices", {"gpujoin.debug_devices": 2})


ROWS = {"quarter": quarter, "two": two_devices}
