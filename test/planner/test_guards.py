"""A position or a radius that fails for some rows is not evaluated where the query guards it."""

import pytest

from differential import NEAREST, THRESHOLD

# Each fails for the row with id 7.
POSITION = "point({0}.v[0], 7.0 / ({0}.id - 7))"
RADIUS = "abs(30.0 / ({0}.id - 7))"

QUERIES = {
    "position": (
        THRESHOLD,
        POSITION,
        "SELECT a.id, b.id AS b_id FROM a {join} b ON {x} <-> {other}.v <= 2",
    ),
    "radius": (
        THRESHOLD,
        RADIUS,
        "SELECT a.id, b.id AS b_id FROM a {join} b ON a.v <-> b.v <= {x}",
    ),
    "nearest": (
        NEAREST,
        POSITION,
        """SELECT a.id, n.id AS b_id FROM a {join} LATERAL
           (SELECT id FROM b ORDER BY {x} <-> {other}.v, id LIMIT 2) n ON true""",
    ),
}


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN"])
@pytest.mark.parametrize("side", "ab")
@pytest.mark.parametrize("kind", QUERIES)
def test_guard(both, kind, side, join):
    both.create("point")
    node, expression, template = QUERIES[kind]
    other = "b" if side == "a" else "a"
    x = expression.format(side)
    unguarded = template.format(join=join, x=x, other=other)

    both.compare(
        node, template.format(join=join, x=f"CASE WHEN {side}.id <> 7 THEN {x} END", other=other)
    )
    assert both.rows() > 0
    both.compare(node, f"WITH {side} AS (SELECT * FROM {side} WHERE id <> 7) {unguarded}")
    assert both.rows() > 0

    # An empty other side, which the planner does not know of.
    both.db.execute(f"DELETE FROM {other}")
    both.compare(node, unguarded)
