"""Every example in the manual runs, and prints what its page shows.

A page's examples run in order, in one psql session of a fresh database. If they use tables that the
page does not create, setup/PAGE.sql does.
"""

import functools
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from pages import PAGES, examples

from harness.server import client_environment, running_server

EXAMPLES = [example for page in PAGES for example in examples(page)]

# By page or by language.
NOT_RUN = {
    "several-servers.md": "needs other servers; see test/lifecycle/test_several_servers.py",
    "sh": "builds or installs",
    "text": "shows the form of a file",
}

# What shows that an example, and so the rest of its section, needs an extension.
EXTENSIONS = {"vector": r"\bvector\b|<=>", "postgis": r"\bpostgis\b|\bST_|\bgeog"}

# Runs a program whose psycopg finds the libpq under test.
PYTHON = [sys.executable, "-c", "import harness.driver, runpy, sys; runpy.run_path(sys.argv[1])"]

SEPARATOR = "--- next example ---"
COMPLAINT = re.compile(r"^(ERROR|FATAL|WARNING|invalid command|psql:)", re.MULTILINE)
PLAN = re.compile(r" +QUERY PLAN\n-+\n(.*?)\n\(\d+ rows?\)", re.DOTALL)


def obstacle(example, tree):
    """Why it cannot run here, if it cannot, as harness/skips.py names it."""
    if reason := NOT_RUN.get(example.page.name) or NOT_RUN.get(example.language):
        return f"example: {reason}"
    code = "".join(
        e.code
        for e in EXAMPLES
        if (e.page, e.section) == (example.page, example.section) and e.line <= example.line
    )
    for name, sign in EXTENSIONS.items():
        if re.search(sign, code) and not tree.has_extension(name):
            return name
    return None


def psql_input(example, scratch):
    if example.language == "sql":
        return example.code + ";\n"
    assert example.language == "python", f"{example}: add its language to NOT_RUN, or run it"
    program = scratch / f"{example.page.stem}_{example.line}.py"
    program.write_text(example.code)
    return f"\\! {shlex.join([*PYTHON, str(program)])} || echo ERROR: exit status $?\n"


def preparation(page, chosen):
    setup = Path(__file__).parent / "setup" / f"{page.stem}.sql"
    creates = any("CREATE EXTENSION gpujoin" in example.code for example in chosen)
    # A reader's session has not loaded the library, as the one that creates the extension has.
    text = "" if creates else "CREATE EXTENSION gpujoin;\n\\connect\n"
    return text + (f"\\i '{setup}'\n" if setup.exists() else "")


def psql(server, database, script):
    """What a terminal would show, less the command tags."""
    return subprocess.check_output(
        ["psql", "-Xq"],
        input=script,
        env={**client_environment(server.home), "PGDATABASE": database, "PGCLIENTENCODING": "UTF8"},
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


@pytest.fixture(scope="module")
def run_page(tree, device, tmp_path_factory):
    """Gives the output of each example, by its line. Some change the server, so it is our own."""
    scratch = tmp_path_factory.mktemp("examples")
    with running_server(tree, {"gpujoin.device": device, "statement_timeout": "60s"}) as server:

        @functools.cache
        def run(page):
            chosen = [e for e in EXAMPLES if e.page == page and not obstacle(e, tree)]
            with server.connect() as db:
                db.execute(f'CREATE DATABASE "{page.stem}"')
            inputs = [preparation(page, chosen), *(psql_input(e, scratch) for e in chosen)]
            printed = psql(server, page.stem, f"\\echo {SEPARATOR}\n".join(inputs))
            prepared, *outputs = printed.split(f"{SEPARATOR}\n")
            assert not COMPLAINT.search(prepared), prepared
            return {e.line: output for e, output in zip(chosen, outputs, strict=True)}

        yield run


def as_on_a_page(output):
    """Without spaces at the ends of lines, and a plan without its frame."""
    text = "\n".join(line.rstrip() for line in output.splitlines())
    return PLAN.sub(lambda plan: textwrap.dedent(plan[1]), text).strip("\n")


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_example(example, tree, run_page):
    if reason := obstacle(example, tree):
        pytest.skip(reason)
    output = as_on_a_page(run_page(example.page)[example.line])
    print(output)
    if example.shown is None:
        assert not COMPLAINT.search(output)
    else:
        assert output == as_on_a_page(example.shown)
