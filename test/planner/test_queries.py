"""Queries written out in the SQL files of this folder, serial and parallel.

Each is a paragraph that begins "-- WHAT [EXTENSION]: TITLE", and its last statement is the one
compared. WHAT is "node" if a node must run, and "any" for a shape that the planner may decline. The
rows must be PostgreSQL's, and where PostgreSQL fails, so must the node.
"""

import re
from pathlib import Path

import pytest

from differential import HASH, NEAREST, THRESHOLD
from harness import explain
from harness.libpq import SqlError

FUSED = "Gpu"  # any node, which must have fused aggregates
PARAGRAPH = re.compile(r"^-- (node|any) ?(\w*): (.*)\n((?:.+\n)+)", re.MULTILINE)
QUERIES = [
    pytest.param(node, what == "node", needs, text, id=f"{file}: {title}")
    for file, node in (
        ("threshold", THRESHOLD),
        ("nearest", NEAREST),
        ("hash", HASH),
        ("aggregates", FUSED),
    )
    for what, needs, title, text in PARAGRAPH.findall(
        Path(__file__).with_name(f"{file}.sql").read_text()
    )
]


def outcome(db, setup, statement):
    """The rows, in their order if the statement asks for one, or else the error's code."""
    db.execute(f"BEGIN; {setup}")
    try:
        rows = list(map(repr, db.execute(statement)))
    except SqlError as error:
        print(error)
        return error.sqlstate
    finally:
        db.execute("ROLLBACK")
    return rows if re.search(r"ORDER BY [^)]*$", statement) else sorted(rows)


@pytest.mark.parametrize(("node", "must_run", "needs", "text"), QUERIES)
def test_query(both, node, must_run, needs, text):
    db = both.db
    both.joins.need_extension(needs)
    if node in (HASH, FUSED):
        both.create_keyed()
    else:
        both.create("point")
    text = text.replace("{schema}", db.value("SELECT current_schema"))
    setup, _, statement = text.strip(";\n").rpartition(";\n")
    expected = outcome(db, setup, statement)
    assert not str(expected).startswith("42"), "the query itself is at fault"

    both.use_nodes(True)
    assert outcome(db, setup, statement) == expected
    if must_run:
        db.execute(f"BEGIN; {setup}")
        if isinstance(expected, list) and expected:
            both.assert_ran(explain.analyze(db, statement), node, statement)
        else:
            assert explain.our_nodes(explain.planned(db, statement), node)
        if node == FUSED:
            assert "Fused Aggregates" in explain.our_nodes(explain.planned(db, statement))[0]
        db.execute("ROLLBACK")
        both.go_parallel("a", "b")
        assert outcome(db, setup, statement) == expected, "in parallel"
