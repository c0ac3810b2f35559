"""A point that is stored like those before it, but is not like them, is not taken for one."""

import pytest

from differential import NEAREST, THRESHOLD
from harness.libpq import SqlError

# Each but the first three is as long in the table as a plain point.
ODD_ONES = {
    "null": "NULL",
    "with_z": "ST_MakePoint(x, y, 5)",
    "line": "ST_MakeLine(ST_Point(x, y), ST_Point(y, x))",
    "nan": "ST_Point(x, 'NaN')",
    "infinite": "ST_Point('Infinity', y)",
    "huge": "ST_Point(x * 1e200, y)",
    "just_too_large": "ST_Point(9e29, 9e29)",
    "large": "ST_Point(6e29, y)",
}


def create(both, odd_one, cast=""):
    both.joins.need_extension("postgis")
    for table, seed in (("a", 3), ("b", 7)):
        both.db.execute(
            f"""CREATE TABLE {table} AS
                SELECT id, CASE WHEN id % 20 = 10 THEN {odd_one} ELSE ST_Point(x, y) END{cast} AS v
                FROM (SELECT id, 9 * sin(id * {seed}) AS x, 9 * cos(id * 1.1) AS y
                      FROM generate_series(1, 60) id) places;
                ANALYZE {table}"""
        )


def pairs(radius):
    return f"SELECT a.id, b.id AS b_id FROM a JOIN b ON ST_Distance(a.v, b.v) < {radius}"


@pytest.mark.parametrize("name", ODD_ONES)
def test_among_plain_points(both, name):
    create(both, ODD_ONES[name])
    both.compare(THRESHOLD, pairs(3))
    assert both.rows() > 60
    both.compare(
        NEAREST,
        """SELECT a.id, n.id AS b_id FROM a, LATERAL
           (SELECT id FROM b ORDER BY ST_Distance(a.v, b.v), id LIMIT 3) n""",
    )


def test_places_at_a_pole(both):
    create(both, "ST_Point(x, 90)", "::geography")
    both.compare(THRESHOLD, pairs(300_000))
    assert both.rows() > 60


def test_another_srid_is_still_an_error(both):
    create(both, "ST_SetSRID(ST_Point(x, y), 3857)")
    both.use_nodes(True)
    assert THRESHOLD in str(both.db.execute(f"EXPLAIN {pairs(3)}"))
    with pytest.raises(SqlError, match="mixed SRID"):
        both.db.execute(pairs(3))
