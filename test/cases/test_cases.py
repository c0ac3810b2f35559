"""The scripts that CASES names print what they print on PostgreSQL alone, forced and unforced."""

import re
import subprocess

import pytest

from harness.server import client_environment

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


def pytest_generate_tests(metafunc):
    scripts = metafunc.config.option.cases
    metafunc.parametrize("script", scripts, ids=[f"{s.parent.name}/{s.stem}" for s in scripts])


@pytest.mark.parametrize("forced", [True, False], ids=["forced", "unforced"])
def test_case(request, joins, script, forced):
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
        env=client_environment(request.config.option.server),
        capture_output=True,
        text=True,
    )
    joins.db.execute(f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")
    print(run.stderr[-3000:])
    assert run.stdout == script.with_suffix(".out").read_text()
    assert "ERROR" not in run.stderr
    assert not forced or re.search(NODES[node], run.stderr)
