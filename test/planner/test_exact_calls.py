"""GpuKnnJoin returns the engine's distance in place of PostGIS's only where the bits are equal."""

import math

import pytest

from differential import NEAREST
from harness import explain
from spellings import LAYOUTS

QUERY = """SELECT a.id AS a_id, n.id AS b_id, float8send(n.d) AS d FROM a LEFT JOIN LATERAL
           (SELECT b.id, {selected} AS d FROM b {where} ORDER BY a.v <-> b.v {rest}) n ON true"""
CALLS = "SELECT coalesce(sum(calls), 0)::int8 FROM pg_stat_xact_user_functions"


def compare(both, selected="a.v <-> b.v", where="", limit=3):
    query, legal = (
        QUERY.format(selected=selected, where=where, rest=rest) for rest in (f"LIMIT {limit}", "")
    )
    both.compare(NEAREST, query, ties_from=legal)
    return query


@pytest.mark.parametrize("layout", LAYOUTS)
def test_same_bits(both, layout):
    both.create("geometry_operator", rows=(40, 60), layout=layout)
    compare(both)
    compare(both, "ST_Distance(b.v, a.v)", "WHERE a.id <> b.id AND a.tenant = b.tenant", 20)


@pytest.mark.parametrize("scale", [1e-119, 1e-122, 1e-158, 1e-161])
def test_where_squares_begin_to_underflow(both, scale):
    both.create("geometry_operator", rows=(40, 60), layout="plain")
    for table in "ab":
        both.db.execute(f"UPDATE {table} SET v = ST_Scale(v, {scale}, {scale})")
    compare(both)


DISTANCES = """SELECT a.id, a.v, n.d FROM a LEFT JOIN LATERAL
               (SELECT a.v <-> b.v AS d FROM b ORDER BY d LIMIT 5) n ON true"""


@pytest.mark.parametrize("scale", [1, 1e-121, 1e-161])
@pytest.mark.parametrize("layout", ["plain", "odd"])
def test_nothing_of_a_neighbour_but_its_distance(both, layout, scale):
    both.create("geometry_operator", rows=(40, 60), layout=layout)
    for table in "ab":
        both.db.execute(f"UPDATE {table} SET v = ST_Scale(v, {scale}, {scale})")
    both.compare(NEAREST, DISTANCES)
    assert both.rows() == 200


def test_a_trigger_that_changes_one_row_leaves_the_next_alone(both):
    """An INSERT into a view hands the node's own slot to the trigger."""
    both.create("geometry_operator", rows=(40, 60), layout="plain")
    query = DISTANCES.replace("a.v, ", "")
    both.compare(NEAREST, query)
    both.db.execute(
        """CREATE TABLE seen (LIKE expected);
           CREATE VIEW sink AS SELECT * FROM seen;
           CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
               'BEGIN INSERT INTO seen VALUES (NEW.*); NEW.id = -1; RETURN NEW; END';
           CREATE TRIGGER note INSTEAD OF INSERT ON sink FOR EACH ROW EXECUTE FUNCTION note()"""
    )
    both.assert_ran(explain.analyze(both.db, f"INSERT INTO sink {query}"), NEAREST, query)
    rows = "SELECT * FROM {} ORDER BY id, d"
    assert both.db.execute(rows.format("seen")) == both.db.execute(rows.format("expected"))


def test_only_the_known_function_is_skipped(both):
    both.create("geometry_operator", rows=(40, 60), layout="plain")
    db = both.db
    query = compare(both)
    db.execute("BEGIN; SET LOCAL track_functions = 'all'")
    assert len(db.execute(query)) == 120

    # A build that fuses products with sums, as on ARM, rightly keeps all its calls.
    trial = "SELECT 'POINT(155.019 225.703)'::geometry <-> 'POINT(-620.869 805.666)'"
    x, y = 155.019 + 620.869, 225.703 - 805.666
    assert (db.value(CALLS) < 20) == (db.value(trial) == math.sqrt(x * x + y * y))

    db.execute(
        """CREATE FUNCTION further(a geometry, b geometry) RETURNS float8 IMMUTABLE
           LANGUAGE plpgsql AS 'BEGIN RETURN (a <-> b) + 1; END'"""
    )
    compare(both, "further(a.v, b.v)")
