"""With default settings, large joins get the nodes and cheap ones keep their plans."""

import pytest

from harness import explain

WITHIN = "SELECT count(*) FROM {} a JOIN {} b ON a.p <-> b.p <= 0.001"
NEAREST = "SELECT count(*) FROM {} a, LATERAL (SELECT FROM {} b ORDER BY b.p <-> a.p LIMIT 3) n"
CIRCLE = WITHIN + " AND b.p <@ circle(a.p, 0.001)"


def test_cheap_joins_keep_their_plans_and_planning_starts_no_engine(server, db):
    db.execute("LOAD 'gpujoin'; RESET gpujoin.device; SET gpujoin.explain_choice = on")
    for table, rows in (("few", 10), ("many", 50_000), ("indexed", 50_000)):
        db.execute(
            f"""CREATE TABLE {table} AS SELECT point(random(), random()) AS p
                FROM generate_series(1, {rows}); ANALYZE {table}"""
        )
    db.execute("CREATE INDEX ON indexed USING gist (p)")

    for query in (
        WITHIN.format("few", "few"),
        NEAREST.format("few", "few"),
        CIRCLE.format("few", "indexed"),
        NEAREST.format("few", "indexed"),
    ):
        db.notices.clear()
        assert not explain.our_nodes(explain.analyze(db, query)), query
        assert db.notices, f"explain_choice is silent about {query}"

    for query, node in ((WITHIN, "GpuDistanceJoin"), (NEAREST, "GpuKnnJoin")):
        db.notices.clear()
        assert explain.our_nodes(explain.planned(db, query.format("many", "many")), node), query
        assert db.notices, f"explain_choice is silent about {query}"
    assert server.engines() == []


def test_postgis_joins_are_taken_only_for_points(server, db):
    if not server.tree.has_extension("postgis"):
        pytest.skip("postgis is not installed")
    db.execute("CREATE EXTENSION postgis; LOAD 'gpujoin'; RESET gpujoin.device")
    point = "ST_Point(random(), random())"
    for value, analyzed, taken in (
        (f"{point}::geometry(Point)", False, True),
        (point, True, True),
        (f"ST_MakeLine({point}, {point})", True, False),
        (f"ST_Collect(ARRAY[{point}])", True, False),
    ):
        db.execute(
            f"""DROP TABLE IF EXISTS t;
                CREATE TABLE t AS SELECT {value} AS p FROM generate_series(1, 20000);
                {"ANALYZE t" * analyzed}"""
        )
        for query in (WITHIN, NEAREST):
            nodes = explain.our_nodes(explain.planned(db, query.format("t", "t")))
            assert bool(nodes) == taken, (value, query)
