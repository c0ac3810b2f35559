"""The scripts that CASES names print what they print on PostgreSQL alone, forced and unforced."""

import re
import subprocess

import pytest

from harness.server import client_environment, running_server
from joins import Joins

# What the header "node" may say, and what the plan of a forced run must then show.
NODES = {
    "GpuDistanceJoin": r"Custom Scan \(GpuDistanceJoin\)",
    "GpuKnnJoin": r"Custom Scan \(GpuKnnJoin\)",
    "GpuHashJoin": r"Custom Scan \(GpuHashJoin\)",
    # A node other than the hash join, whose own lines show that the engine matched rows.
    "Gpu": r"Custom Scan \(Gpu(?!HashJoin)\w+\).*\n(?:(?!.*->  ).*\n)*? *Pairs: [1-9]",
    "any": "",
}


def header(script, key):
    return re.findall(rf"^-- {key}: (.*)", script.read_text(), re.MULTILINE)[0]


def changes_the_server(script):
    return "ALTER SYSTEM" in script.read_text()


def pytest_generate_tests(metafunc):
    """A script that changes the server starves the engine, which a forced node does not survive."""
    runs = [
        pytest.param(script, forced, id=f"{script.parent.name}/{script.stem}-{name}")
        for script in metafunc.config.option.cases
        for name, forced in (("forced", True), ("unforced", False))
        if not (forced and changes_the_server(script))
    ]
    metafunc.parametrize(("script", "forced"), runs)


def test_case(request, tree, joins, script, forced):
    if not changes_the_server(script):
        check_case(request.config.option.server, joins, script, forced)
        return
    with running_server(tree, {}) as server, server.connect() as db:
        server.create_extensions()
        check_case(server.home, Joins(db, joins.device), script, forced)


def check_case(home, joins, script, forced):
    node = header(script, "node")
    assert node in NODES, f"{script} names a node that this suite does not know"
    for name in set(re.findall(r"\w+", header(script, "needs"))) - {"nothing"}:
        joins.need_extension(name)
    schema = joins.db.value("SELECT current_schema")
    joins.db.execute(f"GRANT USAGE ON SCHEMA {schema} TO PUBLIC")
    setup = "LOAD 'gpujoin'; SET statement_timeout = '120s';"
    if forced:
        setup += f"""SET gpujoin.force = on;
                     SET gpujoin.enable_hash_join = {node in ("GpuHashJoin", "any")};
                     LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0;
                     SET auto_explain.log_level = notice; SET auto_explain.log_analyze = on;
                     SET auto_explain.log_timing = off"""

    # A script's own further connections must find its tables too.
    role = f"cases_{schema}"
    joins.db.execute(
        f"""DROP ROLE IF EXISTS {role}; CREATE ROLE {role} SUPERUSER LOGIN;
            ALTER ROLE {role} SET search_path = {schema}, public"""
    )
    run = subprocess.run(
        ["psql", "-XAtq", "-P", "null=NULL", "-U", role, "-c", setup, "-f", script],
        env=client_environment(home),
        capture_output=True,
        text=True,
    )
    joins.db.execute(f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")
    print(run.stderr[-3000:])
    assert run.stdout == script.with_suffix(".out").read_text()
    assert "ERROR" not in run.stderr
    assert not forced or re.search(NODES[node], run.stderr)
