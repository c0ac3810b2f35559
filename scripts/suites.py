"""make test and test-all: run the suites, whatever fails but the device, and add up the results.

The suites share one server, and so one engine, except for the tests that start their own. The
load suite fills the cores, and the faults suite any GPU under test, so those two run alone.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

from harness import ROOT, build, skips
from harness.libpq import SqlError
from harness.server import Server, client_environment, processes, running_server
from harness.tree import private_tree

# How the Python suites divide the workers among them.
SHARES = {
    "lifecycle": 3,
    "data": 3,
    "planner": 6,
    "property": 6,
    "cases": 0.5,
    "docs": 0,
    "faults": 0,
    "load": 0,
    "orms": 0,
    "packages": 0,
    "upgrade": 0,
}
SUITES = ("regress", "engine", "sanitizer", *SHARES)
NEED_THE_REPOSITORY = ("packages", "upgrade")  # and run only when named
NEED_LIBRARIES = ("orms",)  # and run only when named, or with --all
# A quick run takes one in so many of a suite's tests, and the engine's smaller ones.
QUICK_ONE_IN = {"planner": 8, "property": 10, "lifecycle": 12, "faults": 8}
QUICK_ENGINE = ("ENGINE_WRAPPER=env", "FUZZ_EPISODES=100")
NOT_QUICK = ("load",)
SANITIZER = "compute-sanitizer --error-exitcode 99"
FILLS_THE_GPU = "test/faults/test_full_device.py"
# Each fault test opens the GPU anew, which holds up every other process that uses it.
WAVES = {"faults": -2, "full device": -1, "load": 1}
STAGE_LIMIT = "30m"
LOG_LINES = 150

# A test's line from pg_regress before version 16, or in the Test Anything Protocol.
PASSED = re.compile(r"^ok\b(?!.*# SKIP)|\.\.\. ok\b", re.MULTILINE)
FAILED = re.compile(r"^not ok\b|\.\.\. FAILED\b", re.MULTILINE)
SKIPPED = re.compile(r"^ok\b.*# SKIP ?([^:\n]*)", re.MULTILINE)
# From installcheck, for a regress test that it leaves out.
LEFT_OUT = re.compile(r"^SKIPPED (\w+):", re.MULTILINE)

# What the server logs when one of its processes, or the engine, crashes.
CRASH = re.compile(r"terminated by signal|PANIC:|TRAP:")


@dataclass
class Stage:
    name: str
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    evidence: Path | None = None  # a file that explains a failure
    wave: int = 0  # it starts once those of earlier waves have ended


@dataclass
class Outcome:
    passed: int
    failed: int
    skipped: Counter[str]  # by reason
    seconds: float
    output: str


def run(stage: Stage, environment: dict[str, str]) -> Outcome:
    start = time.monotonic()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        status = subprocess.call(
            # timeout ends the stage's whole process group, also when this program dies.
            ["setpriv", "--pdeathsig=TERM", "timeout", "-v", "-k5", STAGE_LIMIT, *stage.command],
            env={**environment, **stage.environment},
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        log.seek(0)
        output = log.read()
    passed, failed = (len(kind.findall(output)) for kind in (PASSED, FAILED))
    skipped = Counter(SKIPPED.findall(output))
    skipped.update(map(skips.of_regress_test, LEFT_OUT.findall(output)))
    output = re.sub(r"^ok\b.*\n", "", output, flags=re.MULTILINE)
    if status != 0:
        failed = max(failed, 1)
        output += f"exit status {status}\n"
        if stage.evidence and stage.evidence.exists():
            output += "".join(stage.evidence.read_text().splitlines(keepends=True)[:LOG_LINES])
    return Outcome(passed, failed, skipped, time.monotonic() - start, output)


def pytest_stages(suite: str, shards: int, server: Server, args: argparse.Namespace) -> list[Stage]:
    command = [sys.executable, "-u", "-m", "harness", "pytest", "-k", args.keyword]
    command += [f"--server={server.home}", f"--device={args.device}", f"--seed={args.seed}"]
    command += [f"--data={args.data}"] if args.data else []
    command += [f"--cases={script}" for script in args.cases] if suite == "cases" else []
    if suite in QUICK_ONE_IN:
        command += [f"--sample={QUICK_ONE_IN[suite] if args.quick else args.one_in}"]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1"}
    stages = [
        Stage(
            f"{suite} {shard + 1}/{shards}",
            [*command, f"test/{suite}", f"--ignore={FILLS_THE_GPU}", f"--shard={shard}/{shards}"],
            environment,
            wave=WAVES.get(suite, 0),
        )
        for shard in range(shards)
    ]
    if suite == "faults":
        name = "full device"
        stages.append(Stage(name, [*command, FILLS_THE_GPU], environment, wave=WAVES[name]))
    return stages


def plan_stages(server: Server, args: argparse.Namespace) -> list[Stage]:
    engine_test = build.make_command("engine-test", f"DEVICE={args.device}", "ENGINE_VERBOSE=1")
    diffs = build.directory() / "regression.diffs"
    diffs.unlink(missing_ok=True)
    stages = {
        "sanitizer": [Stage("sanitizer", [*engine_test, f"ENGINE_WRAPPER={SANITIZER}"])],
        "engine": [Stage("engine", [*engine_test, *(QUICK_ENGINE if args.quick else ())])],
        "regress": [Stage("regress", build.make_command("installcheck"), evidence=diffs)],
    }
    shares = {suite: share for suite, share in SHARES.items() if suite in args.suites}
    for suite, share in shares.items():
        part = 0.2 if suite == "faults" else share / (sum(shares.values()) or 1)
        shards = max(1, round(args.workers * part))
        stages[suite] = pytest_stages(suite, shards, server, args)
    return [stage for suite in stages if suite in args.suites for stage in stages[suite]]


def find_scripts(places: str) -> list[Path]:
    """Each word is a folder of scripts, or a pattern for the names of some in one folder."""
    scripts = []
    for place in (Path(word).resolve() for word in places.split()):
        found = sorted(place.glob("*.sql") if place.is_dir() else place.parent.glob(place.name))
        if not found:
            raise argparse.ArgumentTypeError(f"{place} has no scripts")
        scripts += found
    return scripts


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--data", type=lambda path: Path(path).resolve())
    parser.add_argument("--cases", type=find_scripts)
    parser.add_argument("--suites", type=words)
    parser.add_argument("--without", type=words, default=[])
    parser.add_argument("--keyword", default="")
    parser.add_argument("--workers", type=int, default=build.cores())
    parser.add_argument("--one-in", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--expected-skips", type=words, default=list(skips.REASONS))
    args = parser.parse_args()

    if not set(args.expected_skips) <= set(skips.REASONS):
        parser.error(f"the reasons to skip a test are: {', '.join(skips.REASONS)}")
    if not set(args.without) <= set(SUITES):
        parser.error(f"the suites are: {', '.join(SUITES)}")
    if args.one_in < 1:
        parser.error("ONE_IN must be 1 or more")
    if args.data and not (args.data / "answers.tsv").is_file():
        parser.error(f"{args.data} has no answers.tsv")
    absent = {"sanitizer": args.device != "gpu", "data": not args.data, "cases": not args.cases}
    possible = [suite for suite in SUITES if not absent.get(suite)]
    if args.suites and not set(args.suites) <= set(possible):
        parser.error(f"with this DEVICE, DATA and CASES the suites are: {', '.join(possible)}")
    args.quick = not (args.all or args.suites or args.keyword or args.device == "gpu")
    if not args.suites:
        left_out = NEED_THE_REPOSITORY + (NOT_QUICK if args.quick else ())
        left_out += (*args.without, *(() if args.all else NEED_LIBRARIES))
        possible = [suite for suite in possible if suite not in left_out]
        args.suites = [s for s in possible if not args.keyword or s not in SUITES[:3]]
    return args


def require_gpu(server: Server) -> None:
    with server.connect() as db:
        gpus = db.execute("SELECT name, usable, reason FROM gpujoin_devices WHERE device = 'gpu'")
    if not any(usable for _, usable, _ in gpus):
        print("There is no usable GPU.", *(reason for _, _, reason in gpus))
        print("0 passed, 1 failed, 0 skipped")
        sys.exit(1)
    print("GPU:", *(name for name, usable, _ in gpus if usable))


def device_works(server: Server) -> bool:
    """Only a join shows it: the engine may still list a GPU that it cannot open."""
    try:
        with server.connect() as db:
            db.execute(
                """SET statement_timeout = '30s';
                   CREATE TEMP TABLE two AS SELECT i AS id, i::float8 AS x
                   FROM generate_series(1, 2) i;
                   SELECT * FROM eps_selfjoin('two', 'x', 1)"""
            )
    except SqlError as error:
        print(f"A join of two rows now fails, so no more suites are run.\n{error}")
        return False
    return True


def outcomes(
    pool: ThreadPoolExecutor, server: Server, stages: list[Stage], environment: dict[str, str]
) -> Iterator[tuple[str, Outcome]]:
    for wave in sorted({stage.wave for stage in stages}):
        running = {pool.submit(run, s, environment): s.name for s in stages if s.wave == wave}
        yield from ((running[future], future.result()) for future in as_completed(running))
        if any(future.result().failed for future in running) and not device_works(server):
            return


def run_all(server: Server, args: argparse.Namespace) -> tuple[int, int, Counter[str]]:
    environment = client_environment(server.home)
    # Everything is built by now, and the job slots of our own make are not passed on.
    environment["MAKEFLAGS"] = re.sub(r"--jobserver\S+| ?-j\d*", "", os.getenv("MAKEFLAGS", ""))
    if nvcc := shutil.which(os.getenv("NVCC") or "nvcc"):
        environment["PATH"] += f":{Path(nvcc).parent}"
    environment["PATH"] += ":/usr/local/cuda/bin"

    passed = failed = 0
    skipped: Counter[str] = Counter()
    culprits = []
    # A stage spends part of its time waiting, so there is room for more than one a core.
    pool = ThreadPoolExecutor(args.workers * 3 // 2)
    try:
        for stage, outcome in outcomes(pool, server, plan_stages(server, args), environment):
            print(
                f"{stage:16}{outcome.passed:5} ok {outcome.failed:4} not ok "
                f"{outcome.skipped.total():4} skipped {outcome.seconds:6.1f} s"
            )
            if outcome.failed:
                print(outcome.output)
                names = re.findall(r"^not ok.*|^.*\.\.\. FAILED", outcome.output, re.MULTILINE)
                culprits += names[:8] or [f"not ok - {stage}"]
            passed += outcome.passed
            failed += outcome.failed
            skipped += outcome.skipped
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for pid, (name, parent) in processes().items():
            if name == "timeout" and parent == os.getpid():
                os.kill(pid, signal.SIGTERM)
    for culprit in culprits:
        print(culprit)
    return passed, failed, skipped


def main() -> None:
    args = parse_arguments()
    settings = {"gpujoin.device": args.device, "max_parallel_workers_per_gather": 4}
    with private_tree() as tree, running_server(tree, settings) as server:
        if {"engine", "sanitizer"} & set(args.suites):
            build.make("engine-test-build")
        if {"lifecycle", "faults"} & set(args.suites):
            build.make("engine-faults-install", f"DESTDIR={tree.root / 'faults'}")
        present = server.create_extensions()
        print(f"Testing on the {args.device}, seed {args.seed}, with:", *present)
        if args.device == "gpu":
            require_gpu(server)
        passed, failed, skipped = run_all(server, args)

        log = server.log.read_text(errors="replace").splitlines()
        crashes = [i for i, line in enumerate(log) if CRASH.search(line)]
        if crashes:
            failed += 1
            print(f"The server logged {len(crashes)} crashes. The first:")
            print(*log[max(0, crashes[0] - 10) : crashes[0] + 10], sep="\n")
    if args.quick or args.one_in > 1:
        print("This was a sample of the longer suites. make test-all runs them in full.")
    for line in skips.table(skipped, args.expected_skips):
        print(line)
    failed += skips.unexpected(skipped, args.expected_skips)
    print(f"{passed} passed, {failed} failed, {skips.summary(skipped)}")
    sys.exit(1 if failed or not passed else 0)


if __name__ == "__main__":
    main()
