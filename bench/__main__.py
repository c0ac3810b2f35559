"""make bench: picks the rows that JOBS names, and runs each whatever became of the last."""

import argparse
import contextlib
import dataclasses
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import (
    blocks,
    cases,
    cluster,
    costs,
    data,
    fused,
    hnsw,
    ids,
    index,
    keys,
    layers,
    lopsided,
    parts,
    pings,
    probe_rate,
    projection,
    report,
    small_keys,
    spatialbench,
    spheroid,
    studies,
    targets,
    thin,
    unchanged,
    wordings,
    workloads,
)
from bench.generated import run as generated
from bench.session import Options, Session, Unavailable, WrongResult, open_session
from harness import build
from harness.libpq import SqlError
from harness.server import client_environment
from harness.tree import private_tree

DEFAULT_JOBS = "1 2 3 4 5 6 7 8 memory small limit cancel"


@dataclass(frozen=True)
class Task:
    name: str
    run: Callable[[Session], None]
    two_cores: bool = False

    def answers_to(self, word: str) -> bool:
        """2 stands for 2a and 2b, and auto for every auto:NAME."""
        without_letter = self.name[:-1] if self.name[-2:-1].isdigit() else self.name
        return word in (self.name, self.name.split(":")[0]) or (
            self.name[-1].isalpha() and word == without_letter
        )


def all_tasks(args: argparse.Namespace) -> Iterator[Task]:
    for name, job in workloads.JOBS.items():
        yield Task(name, partial(targets.job_row, job=job), job.two_cores)
    for job in workloads.WITH_DEFAULTS.values():
        yield Task(job.name, partial(targets.with_defaults, job=job))
    for query in workloads.UNCHANGED:
        yield Task(query.name, partial(unchanged.query_row, query=query))
    yield Task("cluster", cluster.row)
    for name in thin.THINNINGS:
        yield Task(f"thin:{name}", partial(thin.row, name=name))
    for name in ids.ID_TYPES:
        yield Task(name, partial(ids.row, name=name))
    for name, row in index.ROWS.items():
        yield Task(name, row)
    for name in hnsw.DATA_SETS:
        yield Task(f"hnsw:{name}", partial(hnsw.rows, name=name, sentences=args.sentences))
    yield Task("unharmed", unchanged.unharmed)
    for name, row in cases.rows(args.slowdowns, args.missed):
        yield Task(name, row)
    for name in wordings.WORDINGS:
        yield Task(name, partial(wordings.row, name=name))
    for name in layers.JOBS:
        yield Task(name, partial(layers.row, name=name, script=args.layers))
    for name in projection.CASES:
        yield Task(
            f"projection:{name}", partial(projection.row, name=name, sentences=args.sentences)
        )
    for name in spatialbench.JOBS:
        yield Task(name, partial(spatialbench.row, name=name), two_cores=True)
    yield Task("28", pings.row)
    yield Task("generated", generated.rows)
    yield Task("costs", costs.costs)
    yield Task("pgbench", unchanged.pgbench)
    for name, job in workloads.HYBRID.items():
        yield Task(f"hybrid:{name}", partial(studies.hybrid, job=job))
    yield Task("spheroid", spheroid.beside_haversine)
    for name, row in lopsided.ROWS.items():
        yield Task(f"lopsided:{name}", row)
    for name, row in blocks.ROWS.items():
        yield Task(f"blocks:{name}", row)
    yield Task("parts", parts.eight_parts)
    for name in fused.QUERIES:
        yield Task(name, partial(fused.query_row, name=name))
    yield Task("12", probe_rate.probe_rates)
    for name in keys.SHAPES:
        yield Task(f"hash:{name}", partial(keys.shape_row, name=name))
    yield Task("hash:few", small_keys.rows)
    for name, line in targets.LINES.items():
        yield Task(name, line)
    for name, job in studies.auto_jobs(args.data).items():
        yield Task(f"auto:{name}", partial(studies.auto, job=job), job.two_cores)
    for name in workloads.TRIALS:
        yield Task(f"techniques:{name}", partial(studies.technique, name=name))
    for name in workloads.PEAK:
        yield Task(f"peak:{name}", partial(studies.peak, name=name))


def run_tasks(session: Session, tasks: list[Task]) -> bool:
    """Whether none failed."""
    version = build.pg_config("version")
    print(f"\n{version}, {build.cores()} cores;", "; ".join(session.devices.values()))
    report.header()
    succeeded = True
    for task in tasks:
        try:
            task.run(session)
        except Unavailable as reason:
            report.row(task.name, f"skipped: {reason}")
        except (SqlError, WrongResult) as error:
            report.row(task.name, f"FAILED: {error}")
            print(*session.server.log.read_text().splitlines()[-4:], sep="\n")
            succeeded = False
            session.go_cold()
    return succeeded


def run_commands(session: Session, args: argparse.Namespace) -> bool:
    """The user's own, with no engine running so that they can start one under a profiler."""
    for name in args.load:
        session.table(data.BY_NAME.get(name, data.DataSet(name)))
    session.go_cold()
    server = session.server
    environment = client_environment(server.home)
    environment["PGDATA"] = str(server.data)
    environment["GPUJOIN_ENGINE"] = str(server.tree.path("pkglibdir") / "gpujoin-engine")
    commands = [["psql", "-X", "-e", "-c", r"\timing", "-f", args.sql]] if args.sql else []
    commands += [["bash", "-c", args.shell]] if args.shell else []
    return not sum(abs(subprocess.call(command, env=environment)) for command in commands)


@contextlib.contextmanager
def two_cores() -> Iterator[None]:
    """Pins this process, and so the server that it starts."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:2])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def numbers(text: str) -> list[int]:
    """Such as 7, or 0-39,52."""
    ranges = [[int(end) for end in word.split("-", 1)] for word in words(text)]
    if not ranges or any(ends[0] > ends[-1] for ends in ranges):
        raise ValueError(text)
    return [number for ends in ranges for number in range(ends[0], ends[-1] + 1)]


def parse_arguments() -> tuple[argparse.Namespace, list[Task]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=words)
    parser.add_argument("--device", choices=("auto", "cpu", "gpu"), default="auto")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--slowdowns", type=Path)
    parser.add_argument("--missed", type=Path)
    parser.add_argument("--layers", type=Path)
    parser.add_argument("--sentences", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--joins", type=numbers, default=[])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--peers", type=int, default=1)
    parser.add_argument("--phases", type=int, default=0)
    parser.add_argument("--tuned", type=int, default=1)
    parser.add_argument("--load", type=words, default=[])
    parser.add_argument("--sql")
    parser.add_argument("--shell")
    args = parser.parse_args()
    if args.data and not (args.data / "answers.tsv").is_file():
        parser.error(f"{args.data} has no answers.tsv")
    for folder in (args.slowdowns, args.missed):
        if folder and not any(folder.glob("*.sql")):
            parser.error(f"{folder} has no .sql file")

    known, tasks = list(all_tasks(args)), []
    for word in args.jobs or words("" if args.sql or args.shell else DEFAULT_JOBS):
        named = [task for task in known if task.answers_to(word)]
        if not named:
            parser.error(f"no job is called {word}; there are {' '.join(t.name for t in known)}")
        tasks += named
    return args, tasks


def main() -> None:
    args, tasks = parse_arguments()
    options = Options(
        args.device,
        args.data,
        args.scale,
        bool(args.peers),
        bool(args.phases),
        bool(args.tuned),
        args.seed,
        args.joins,
    )
    unpinned = [task for task in tasks if not task.two_cores]
    pinned = [task for task in tasks if task.two_cores]
    succeeded = True
    with private_tree() as tree:
        if unpinned or args.sql or args.shell:
            with open_session(tree, options) as session:
                succeeded &= run_tasks(session, unpinned)
                succeeded &= run_commands(session, args)
        if pinned:
            on_cpu = dataclasses.replace(options, device="cpu")
            with two_cores(), open_session(tree, on_cpu) as session:
                succeeded &= run_tasks(session, pinned)
    sys.exit(not succeeded)


if __name__ == "__main__":
    main()
