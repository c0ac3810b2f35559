"""Geography in any SRID goes to the engine, and gives PostGIS's rows on that SRID's spheroid."""

import pytest

from differential import NEAREST, THRESHOLD
from harness import explain
from harness.libpq import Connection, SqlError, literal

ROWS = 150
PAIRS = ROWS * ROWS

# An SRID that PostGIS ships, or the columns of a new row of spatial_ref_sys.
GLOBES = {
    "sirgas": 4674,
    "clarke": 4267,
    "mars": {"proj4text": "+proj=longlat +a=3396190 +b=3376200"},
    "saturn": {"proj4text": "+proj=longlat +a=60268000 +b=54364000"},
    "flat": {"proj4text": "+proj=longlat +a=500000 +b=400000"},
    "ball": {"proj4text": "+proj=longlat +a=1 +b=1"},
    "moon": {
        "srtext": 'GEOGCS["Moon",DATUM["Moon",SPHEROID["Moon",1737400,0]],'
        'PRIMEM["Zero",0],UNIT["degree",0.0174532925199433]]'
    },
}
TOO_FLAT = {"proj4text": "+proj=longlat +a=500000 +b=200000"}

JOIN = "SELECT a.id AS a_id, b.id AS b_id FROM a JOIN b ON "
LATERAL = """SELECT a.id AS a_id, n.id AS b_id, n.d FROM a, LATERAL
             (SELECT b.id, {} AS d FROM b {} ORDER BY d, b.id LIMIT 3) n"""


def define(db, globe):
    if isinstance(globe, int):
        return globe
    # Tests that run at the same time share the table.
    srid = 910000 + db.value("SELECT pg_backend_pid()") % 80000
    db.execute(
        f"""DELETE FROM spatial_ref_sys WHERE srid = {srid};
            INSERT INTO spatial_ref_sys (srid, {", ".join(globe)})
            VALUES ({srid}, {", ".join(map(literal, globe.values()))})"""
    )
    return srid


def create(both, globe):
    """Places by the equator and by a pole, where a spheroid is least like its sphere.

    Returns the SRID, and a distance that some pair has exactly.
    """
    both.joins.need_extension("postgis")
    db = both.db
    srid = define(db, globe)
    db.execute(f"SELECT setseed({both.rng.random()})")
    for table in "ab":
        db.execute(
            f"""DROP TABLE IF EXISTS {table};
                CREATE TABLE {table} AS SELECT id, p::geometry(Point, {srid}), p::geography AS v
                FROM (SELECT id, CASE id % 2
                        WHEN 0 THEN ST_Point(random() * 2 - 1, random() * 2 - 1, {srid})
                        ELSE ST_Point(random() * 360 - 180, 89 + random(), {srid}) END AS p
                      FROM generate_series(1, {ROWS}) id) places;
                ANALYZE {table}"""
        )
    both.use_nodes(False)
    eps = db.value("SELECT ST_Distance(a.v, b.v) AS d FROM a, b ORDER BY d OFFSET 900 LIMIT 1")
    return srid, literal(eps)


def by_the_engine(both, node, query):
    figures = both.compare(node, query)
    assert both.rows() > 0
    assert figures["Pairs"] > 0
    assert figures["Operator Calls"] < PAIRS / 4


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("name", GLOBES)
def test_any_globe(both, name, parallel):
    _, eps = create(both, GLOBES[name])
    if parallel:
        both.go_parallel("a", "b")
    for condition in (
        f"ST_DWithin(a.v, b.v, {eps})",
        f"ST_DWithin(a.v, b.v, {eps}, false)",
        f"ST_DWithin(a.p::geography, b.p::geography, {eps})",
        f"ST_Distance(a.v, b.v) / 1000 + 1 < {eps} / 1000 + 1",
        f"a.v <-> b.v <= {eps}",
        f"ST_DWithin(a.v, b.v, {eps} * (a.id % 3) / 2)",
        f"ST_DWithin(a.v, b.v, {eps} * (b.id % 3) / 2)",
    ):
        by_the_engine(both, THRESHOLD, JOIN + condition)
    for other in "ab":
        counted = f"SELECT count(*) FROM a x JOIN {other} y ON ST_DWithin(x.v, y.v, {eps})"
        by_the_engine(both, THRESHOLD, counted)
    by_the_engine(both, NEAREST, LATERAL.format("ST_Distance(a.v, b.v)", ""))
    within = f"WHERE ST_DWithin(a.v, b.v, {eps} / 3)"
    by_the_engine(both, NEAREST, LATERAL.format("a.v <-> b.v", within))


def test_too_flat_a_globe_is_left_to_postgis(both):
    _, eps = create(both, TOO_FLAT)
    figures = both.compare(THRESHOLD, JOIN + f"ST_DWithin(a.v, b.v, {eps})")
    assert figures["Operator Calls"] >= PAIRS
    by_the_engine(both, THRESHOLD, JOIN + f"ST_DWithin(a.v, b.v, {eps}, false)")


def test_each_rescan_has_its_own_globe(both):
    srid, eps = create(both, GLOBES["mars"])
    side = "(SELECT ST_SetSRID(p, s)::geography AS v FROM {} OFFSET 0)"
    query = f"""SELECT s, (SELECT count(*) FROM {side.format("a")} x JOIN {side.format("b")} y
                           ON ST_DWithin(x.v, y.v, {eps}))
                FROM unnest(ARRAY[{srid}, 4326, 4267, {srid}]) s"""
    by_the_engine(both, THRESHOLD, query)


@pytest.mark.parametrize("stray", ["a", "b"])
@pytest.mark.parametrize("rows", ["id = 70", "true"])
def test_mixed_srids_raise(both, stray, rows):
    _, eps = create(both, GLOBES["sirgas"])
    both.db.execute(f"UPDATE {stray} SET v = ST_SetSRID(v, 4267) WHERE {rows}")
    for query in (JOIN + f"ST_DWithin(a.v, b.v, {eps})", LATERAL.format("a.v <-> b.v", "")):
        for forced in (False, True):
            both.use_nodes(forced)
            assert bool(explain.our_nodes(explain.planned(both.db, query))) == forced
            with pytest.raises(SqlError, match="mixed SRID"):
                both.db.execute(query)


def test_a_deleted_srid_fails_only_if_a_pair_is_measured(both, request):
    srid, eps = create(both, GLOBES["mars"])
    both.db.execute(f"DELETE FROM spatial_ref_sys WHERE srid = {srid}")
    query = JOIN + f"ST_DWithin(a.v, b.v, {eps})"
    # PostGIS remembers an SRID until the session ends.
    with Connection(request.config.option.server) as db:
        db.execute(f"SET search_path = {both.db.value('SHOW search_path')}")
        db.execute("LOAD 'gpujoin'; SET gpujoin.force = on")
        plan = explain.analyze(db, query + " AND a.id = -b.id")
        assert explain.our_nodes(plan, THRESHOLD)
        assert plan["Actual Rows"] == 0
        with pytest.raises(SqlError, match="Cannot find SRID"):
            db.execute(query)


@pytest.mark.parametrize("srid", [3857, 5499], ids=["projected", "compound"])
def test_a_cast_that_fails_is_not_tried_early(both, srid):
    """No pair has equal keys, so PostgreSQL casts no row."""
    create(both, GLOBES["sirgas"])
    for table in "ab":
        both.db.execute(
            f"ALTER TABLE {table} ALTER p TYPE geometry(Point, {srid}) USING ST_SetSRID(p, {srid})"
        )
    with pytest.raises(SqlError, match="Only lon/lat"):
        both.db.execute("SELECT p::geography FROM a")
    query = JOIN + "a.id = -b.id AND ST_DWithin(a.p::geography, b.p::geography, 1)"
    both.compare(THRESHOLD, query)
    assert both.rows() == 0
