"""Runs the regression suites of PostgreSQL, pgvector and PostGIS with the plan nodes forced.

Each suite runs on a server without the library, and on one that preloads it. Their output may
differ only in plans, and in the order of rows that no ORDER BY fixes. PG_CONFIG must be that of
scripts/build-cassert, into whose installation pgvector is built.
"""

import difflib
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from harness import ROOT, build
from harness.server import Server, client_environment, running_server
from harness.tree import Tree, private_tree

SOURCES = build.directory() / "foreign"

# Debian 12 has no pgvector.
PGVECTOR_RELEASE = "trixie"

# The suites expect PostgreSQL's defaults, where the other tests have quicker settings.
STOCK: dict[str, object] = {
    "wal_level": "replica",
    "max_wal_senders": 10,
    "max_prepared_transactions": 2,
}
LOADED = {
    **STOCK,
    "shared_preload_libraries": "gpujoin",
    "gpujoin.force": "on",
    "gpujoin.enable_hash_join": "on",
    "gpujoin.device": "cpu",
}

# Rows that depend on the plan, by the name of their test.
OF_THE_PLAN = {
    "join_hash": r" [tf\d]?( ?\| [tf\d]?)?",  # the number of batches in a Hash node
    "knn_recheck": r" #3g \| 1000 \| .",  # the order of two rows at the same distance
}

# psql's header line, its rule, the rows and their count.
TABLE = re.compile(r"^( [^\n]*)\n---[-+]*\n(.*?)^\(\d+ rows?\)$", re.MULTILINE | re.DOTALL)

Outputs = dict[str, str]  # by the name of the test


def source(package: str, *release: str) -> Path:
    folder = SOURCES / package
    if not folder.exists():
        unpacked = folder.with_suffix(".part")
        subprocess.check_call([ROOT / "scripts/debian-source", package, unpacked, *release])
        unpacked.rename(folder)
    return folder


def pg_regress(server: Server, folder: Path, *arguments: str) -> Outputs:
    """On a copy of the folder that the server may read, and write its files in."""
    inputs = server.tree.root / "suite"
    shutil.rmtree(inputs, ignore_errors=True)
    shutil.copytree(folder, inputs)
    (inputs / "results").mkdir()
    (inputs / "results").chmod(0o777)
    program = Path(build.pg_config("pgxs")).parents[1] / "test/regress/pg_regress"
    subprocess.run(
        [program, "--bindir=", "--dlpath", inputs, "--max-connections=4", *arguments],
        cwd=inputs,
        env=client_environment(server.home),
        stdout=subprocess.DEVNULL,
        check=False,
    )
    return {file.stem: file.read_text(errors="replace") for file in inputs.glob("results/*.out")}


def postgresql(server: Server) -> Outputs:
    folder = source(f"postgresql-{build.major_version()}") / "src/test/regress"
    includes = build.pg_config("includedir-server")
    subprocess.check_call(
        ["cc", "-shared", "-fPIC", "-w", "-I", includes, "-o", "regress.so", "regress.c"],
        cwd=folder,
    )
    for module in ("autoinc.so", "refint.so"):
        shutil.copy(Path(build.pg_config("pkglibdir")) / module, folder)
    return pg_regress(server, folder, "--schedule=parallel_schedule")


def pgvector(server: Server) -> Outputs:
    folder = source("pgvector", PGVECTOR_RELEASE) / "test"
    tests = sorted(file.stem for file in folder.glob("sql/*.sql"))
    return pg_regress(server, folder, "--load-extension=vector", *tests)


def postgis(server: Server) -> Outputs:
    """Its core tests, less those that depend on timing, take minutes, or need its own runner."""
    folder = source("postgis") / "regress/core"
    with server.connect() as db:
        db.execute("CREATE EXTENSION postgis")
    return {
        file.stem: subprocess.run(
            ["psql", "-Xa", "-vVERBOSITY=terse", "-vschema=public.", f"-vregdir={folder.parent}"],
            input=file.read_bytes(),
            cwd=folder,
            env=client_environment(server.home),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        ).stdout.decode(errors="replace")
        for file in sorted(folder.glob("*.sql"))
        if not file.stem.startswith(("interrupt", "concave_hull", "legacy"))
    }


SUITES: dict[str, Callable[[Server], Outputs]] = {
    "postgresql": postgresql,
    "pgvector": pgvector,
    "postgis": postgis,
}


def comparable(output: str) -> list[str]:
    """Without the plans, and with the rows sorted unless their statement orders them."""
    lines: list[str] = []
    end = 0
    for table in TABLE.finditer(output):
        statement = output[end : table.start()]
        header, rows = table[1], [re.sub(" +", " ", row) for row in table[2].splitlines()]
        lines += statement.splitlines()
        if not re.search(r"query plan|explain|qnodes", header, re.IGNORECASE):
            lines += rows if re.search(r"order\s+by", statement, re.IGNORECASE) else sorted(rows)
        end = table.end()
    return lines + output[end:].splitlines()


def outputs_of(tree: Tree, name: str, settings: dict[str, object]) -> Outputs:
    with running_server(tree, settings) as server:
        outputs = SUITES[name](server)
        log = server.log.read_text(errors="replace")
    if crashes := re.findall(r"^.*(?:TRAP:|terminated by signal|PANIC).*\n.*", log, re.MULTILINE):
        sys.exit("\n".join([f"{name} crashed a server:", *crashes]))
    if not outputs:
        sys.exit(f"{name} ran no test.")
    return outputs


def compare(tree: Tree, name: str) -> bool:
    stock, loaded = (outputs_of(tree, name, settings) for settings in (STOCK, LOADED))
    failures = 0
    for test in sorted(stock):
        ignored = re.compile(OF_THE_PLAN.get(test, ""))
        before, after = [
            [line for line in comparable(outputs.get(test, "")) if not ignored.fullmatch(line)]
            for outputs in (stock, loaded)
        ]
        if before != after:
            failures += 1
            print(
                *difflib.unified_diff(before, after, test, f"{test} loaded", lineterm=""), sep="\n"
            )
    nodes = sum(output.count("Custom Scan (Gpu") for output in loaded.values())
    print(f"{name}: {len(stock)} tests, {failures} differ; their plans show {nodes} of our nodes")
    return failures == 0


def main() -> None:
    if "--enable-cassert" not in build.pg_config("configure"):
        sys.exit("Set PG_CONFIG to that of a server from scripts/build-cassert.")
    folder = source("pgvector", PGVECTOR_RELEASE)
    subprocess.check_call(
        ["make", "-s", "-C", folder, "install", f"PG_CONFIG={build.PG_CONFIG}"],
        stdout=subprocess.DEVNULL,
    )
    with private_tree() as tree:
        agreements = [compare(tree, name) for name in sys.argv[1:] or SUITES]
    sys.exit(not all(agreements))


if __name__ == "__main__":
    main()
