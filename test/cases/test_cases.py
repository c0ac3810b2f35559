"""The scripts in the folder that CASES names print what they print on PostgreSQL alone."""

import re
import subprocess

from harness.server import client_environment

NODES = ("GpuDistanceJoin", "GpuKnnJoin", "GpuHashJoin", "any")


def header(script, key):
    return re.findall(rf"^-- {key}: (.*)", script.read_text(), re.MULTILINE)[0]


def pytest_generate_tests(metafunc):
    scripts = sorted(metafunc.config.option.cases.glob("*.sql"))
    scripts = [script for script in scripts if header(script, "node") in NODES]
    metafunc.parametrize("script", scripts, ids=[script.stem for script in scripts])


def test_case(request, joins, script):
    for name in set(re.findall(r"\w+", header(script, "needs"))) - {"nothing"}:
        joins.need_extension(name)
    schema = joins.db.value("SELECT current_schema")
    joins.db.execute(f"GRANT USAGE ON SCHEMA {schema} TO PUBLIC")
    node = header(script, "node")
    setup = f"""SET search_path = {schema}, public; LOAD 'gpujoin'; SET gpujoin.force = on;
                SET gpujoin.enable_hash_join = {node in ("GpuHashJoin", "any")};
                LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0;
                SET auto_explain.log_level = notice; SET statement_timeout = '30s'"""
    run = subprocess.run(
        ["psql", "-XAtq", "-P", "null=NULL", "-c", setup, "-f", script],
        env=client_environment(request.config.option.server),
        capture_output=True,
        text=True,
    )
    print(run.stderr[-3000:])
    assert run.stdout == script.with_suffix(".out").read_text()
    assert "ERROR" not in run.stderr
    assert node == "any" or f"Custom Scan ({node})" in run.stderr
