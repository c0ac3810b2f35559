"""Builds the extension under build/, for the PostgreSQL that PG_CONFIG names."""

import functools
import os
import re
import shutil
import subprocess
import sys
import time
import zlib
from collections.abc import Iterable
from pathlib import Path

from harness import ROOT

_SECONDS_BETWEEN_REPORTS = 4

PG_CONFIG = shutil.which(os.environ.get("PG_CONFIG", "pg_config")) or "pg_config"


@functools.cache
def pg_config(option: str) -> str:
    return subprocess.check_output([PG_CONFIG, f"--{option}"], text=True).strip()


def major_version() -> int:
    return int(re.findall(r"\d+", pg_config("version"))[0])


def from_conda() -> bool:
    return "-conda-" in pg_config("cc")


def cores() -> int:
    return len(os.sched_getaffinity(0))


def directory() -> Path:
    """One for each installation, so that switching between them rebuilds nothing."""
    return ROOT / "build" / f"pg{major_version()}-{zlib.crc32(pg_config('bindir').encode()):08x}"


def link_missing(source: Path, target: Path) -> None:
    """Gives target a link to each entry of source that it lacks, at any depth."""
    target.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        twin = target / entry.name
        if not os.path.lexists(twin):
            twin.symlink_to(entry)
        elif twin.is_dir() and not twin.is_symlink():
            link_missing(entry, twin)


@functools.cache
def _pgxs() -> Path:
    """PGXS. conda-forge's names the tools that built it, so a copy is made to name this host's."""
    original = Path(pg_config("pgxs"))
    if not from_conda():
        return original

    settings = (original.parents[1] / "Makefile.global").read_text()
    copy = directory() / "pgxs"
    for pattern, replacement in (
        (r"\w+-conda-linux-gnu-", ""),
        (r"/home/conda/\S*/_build_env/bin/", ""),
        (r" -Wmissing-variable-declarations", ""),
    ):
        settings = re.sub(pattern, replacement, settings)
    for part in ("src/makefiles", "include"):
        (copy / part).mkdir(parents=True, exist_ok=True)
    # Its headers ask for a file that glibc has since dropped.
    shim = copy / "include/xlocale.h"
    if not shim.exists():
        shim.write_text("#include <locale.h>\n")
    (copy / "src/Makefile.global").write_text(f"{settings}\noverride CPPFLAGS += -I{shim.parent}\n")
    link_missing(original.parents[2], copy)
    return copy / "src/makefiles/pgxs.mk"


def make_command(*arguments: str) -> list[str]:
    directory().mkdir(parents=True, exist_ok=True)
    command = ["make", "-s", "--no-print-directory", "-C", str(directory())]
    command += ["-f", str(ROOT / "Makefile"), f"PG_CONFIG={os.path.abspath(PG_CONFIG)}"]
    # Bitcode for the JIT would take longer to make than the library itself.
    return [*command, f"PGXS={_pgxs()}", "with_llvm=no", *arguments]


def _parallel_make_command(*arguments: str) -> list[str]:
    """Uses the job slots of the make that called us, or else every core."""
    jobs = [] if re.search(r"(^| )-j", os.environ.get("MAKEFLAGS", "")) else [f"-j{cores()}"]
    return make_command(*jobs, *arguments)


def make(*arguments: str) -> None:
    if subprocess.call(_parallel_make_command(*arguments), close_fds=False) != 0:
        sys.exit("The build failed.")


def _report_progress(commands: Iterable[str]) -> None:
    """Every few seconds, names a source file that one of make's commands starts to compile."""
    start = reported = time.monotonic()
    count = 0
    for command in commands:
        if source := re.search(r" -c .* (\S+\.cu?)$", command):
            count += 1
            if count == 1 or time.monotonic() - reported >= _SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                name = source[1].removeprefix(f"{ROOT}/")
                print(f"{reported - start:5.0f} s  compiling file {count}, {name}", flush=True)
    if count:
        print(f"{time.monotonic() - start:5.0f} s  compiled {count} files", flush=True)


def make_all() -> None:
    """The library and the engine, which take long enough to show progress."""
    command = [word for word in _parallel_make_command("all") if word != "-s"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, close_fds=False) as process:
        assert process.stdout
        _report_progress(process.stdout)
    if process.returncode != 0:
        sys.exit("The build failed.")
