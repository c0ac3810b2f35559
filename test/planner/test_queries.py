"""Queries written out in the SQL files of this folder.

Each is a paragraph whose last statement is the one compared. The rows must be PostgreSQL's, and
where PostgreSQL fails, so must the node. The first lines say what the planner must do:

    -- node [EXTENSION]: TITLE       the file's node runs, and gives the same rows in parallel

    -- declined [EXTENSION]: TITLE   it does not run,
    -- reason: REASON                and gpujoin.explain_choice says this

The reason "no candidate join" means that the planner finds nothing to consider, and so says
nothing. Where older servers plan a query otherwise, a further line "-- before VERSION: REASON" or
"-- before VERSION: node" says what happens on them.
"""

import re
from pathlib import Path

import pytest

from differential import HASH, NEAREST, THRESHOLD
from harness import build, explain
from harness.libpq import SqlError

FUSED = "Fused aggregation"  # in any node
FILES = {"threshold": THRESHOLD, "nearest": NEAREST, "hash": HASH, "aggregates": FUSED}
TAKEN, NO_CANDIDATE = "node", "no candidate join"
PARAGRAPH = re.compile(
    r"""--\ (?P<mark>node|declined)\ ?(?P<needs>\w*):\ (?P<title>.+)\n
        (?:--\ reason:\ (?P<reason>.+)\n)?
        (?:--\ before\ (?P<version>\d+):\ (?P<earlier>.+)\n)?
        (?P<text>(?s:.+))""",
    re.VERBOSE,
)


def read_queries(file, node):
    paragraphs = Path(__file__).with_name(f"{file}.sql").read_text().strip().split("\n\n")
    for paragraph in paragraphs:
        if all(line.startswith("--") for line in paragraph.splitlines()):
            continue
        query = PARAGRAPH.fullmatch(paragraph)
        assert query, f"{file}.sql: mark this as node or declined:\n{paragraph}"
        assert (query["mark"] == "declined") == bool(query["reason"]), (
            f"{file}.sql: a declined query has a reason, and no other has:\n{paragraph}"
        )
        is_earlier = build.major_version() < int(query["version"] or 0)
        choice = query["earlier"] if is_earlier else query["reason"] or TAKEN
        yield pytest.param(
            node, choice, query["needs"], query["text"], id=f"{file}: {query['title']}"
        )


QUERIES = [query for file, node in FILES.items() for query in read_queries(file, node)]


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


def uses(plan, node):
    if node != FUSED:
        return bool(explain.our_nodes(plan, node))
    # With no aggregate left to list, only the step that finishes them shows the fusing.
    below = plan["Plans"][0] if plan.get("Partial Mode") == "Finalize" else None
    return any("Fused Aggregates" in found or found is below for found in explain.our_nodes(plan))


def assert_taken(both, node, setup, statement, expected):
    db = both.db
    db.execute(f"BEGIN; {setup}")
    if isinstance(expected, list) and expected:
        both.assert_ran(explain.analyze(db, statement), "Gpu" if node == FUSED else node, statement)
    assert uses(explain.planned(db, statement), node)
    db.execute("ROLLBACK")
    both.go_parallel("a", "b")
    assert outcome(db, setup, statement) == expected, "in parallel"


def assert_declined(db, node, setup, statement, reason):
    """The join may be in the setup, where the last statement only shows its effect."""
    db.notices.clear()
    db.execute(f"BEGIN; SET LOCAL gpujoin.explain_choice = on; {setup}")
    assert not uses(explain.planned(db, statement), node)
    db.execute("ROLLBACK")
    said = {notice for notice in db.notices if node in notice.splitlines()[0]}
    # Advice may follow the reason.
    refusal = f"NOTICE:  {node} was not used\nDETAIL:  {reason}"
    assert {s[: len(refusal)] for s in said} == (set() if reason == NO_CANDIDATE else {refusal})


@pytest.mark.parametrize(("node", "choice", "needs", "text"), QUERIES)
def test_query(both, node, choice, needs, text):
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
    if choice == TAKEN:
        assert_taken(both, node, setup, statement, expected)
    else:
        assert_declined(db, node, setup, statement, choice)


def test_explain_choice_answers_for_a_distance_that_nothing_limits(both):
    both.create("point")
    both.use_nodes(True)
    both.db.set("gpujoin.explain_choice", "on")
    for query, is_answered in (
        ("SELECT a.id, avg(a.v <-> b.v) FROM a, b GROUP BY a.id", True),
        ("SELECT (SELECT max(b.id + (a.v <-> b.v)) FROM b) FROM a", True),
        ("SELECT a.v <-> point(1, 2), b.id FROM a, b", False),
    ):
        both.db.notices.clear()
        both.db.execute(f"EXPLAIN {query}")
        assert ("LATERAL" in "".join(both.db.notices)) == is_answered, query
