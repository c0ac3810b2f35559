"""With default settings, large joins get the nodes and cheap ones never start the engine."""

import pytest

from harness import explain

WITHIN = "SELECT count(*) FROM {} a JOIN {} b ON a.p <-> b.p <= 0.001"
NEAREST = "SELECT count(*) FROM {} a, LATERAL (SELECT FROM {} b ORDER BY b.p <-> a.p LIMIT 3) n"
CIRCLE = WITHIN + " AND b.p <@ circle(a.p, 0.001)"


def test_neither_cheap_joins_nor_planning_start_the_engine(server, db):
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
        for node in explain.our_nodes(explain.analyze(db, query)):
            assert node["Native Rows"] == 10, query
        assert db.notices, f"explain_choice is silent about {query}"

    for query, node in ((WITHIN, "GpuDistanceJoin"), (NEAREST, "GpuKnnJoin")):
        db.notices.clear()
        assert explain.our_nodes(explain.planned(db, query.format("many", "many")), node), query
        assert db.notices, f"explain_choice is silent about {query}"
    assert server.engines() == []

    # The engine could not run any join in so little.
    db.set("gpujoin.host_memory_limit", "8MB")
    for query in (WITHIN, NEAREST):
        assert not explain.our_nodes(explain.planned(db, query.format("many", "many"))), query


def test_rows_that_are_sure_to_be_read_count_towards_a_build(server, db):
    """A row of the nested loop is forecast to be slow, so no clock is needed to decide."""
    db.execute(
        """LOAD 'gpujoin'; RESET gpujoin.device; SET max_parallel_workers_per_gather = 0;
           CREATE TABLE t AS SELECT point(random(), random()) AS p FROM generate_series(1, 100000);
           ANALYZE t"""
    )
    query = "SELECT n.p FROM t a, LATERAL (SELECT p FROM t b ORDER BY b.p <-> a.p LIMIT 10) n"

    def native_rows(statement):
        return explain.join_node(explain.analyze(db, statement), "GpuKnnJoin")["Native Rows"]

    db.execute(f"BEGIN; DECLARE page CURSOR FOR {query}; FETCH 10 FROM page; COMMIT")
    assert native_rows(f"{query} LIMIT 10") == 1
    assert server.engines() == []
    assert native_rows(f"{query} LIMIT 5000") == 0
    assert native_rows(f"WITH j AS MATERIALIZED ({query}) SELECT * FROM j LIMIT 5000") == 0


def test_select_into_evaluates_no_row_beyond_its_first(server, db):
    db.execute(
        """LOAD 'gpujoin'; RESET gpujoin.device;
           CREATE TABLE t AS SELECT id, point(random(), random()) AS p
           FROM generate_series(1, 100000) id; ANALYZE t;
           CREATE FUNCTION first_row() RETURNS int LANGUAGE plpgsql AS $$
           DECLARE found_id int; BEGIN
               SELECT a.id INTO found_id FROM t a,
               LATERAL (SELECT FROM t b ORDER BY b.p <-> point(1 / (a.id - 2), 0) LIMIT 1) n;
               RETURN found_id;
           END $$"""
    )
    assert db.value("SELECT first_row()") == 1
    assert server.engines() == []


@pytest.mark.parametrize(
    "join",
    [
        "a WHERE NOT EXISTS (SELECT FROM b WHERE {})",
        "a LEFT JOIN b ON {} LIMIT 1000",
    ],
)
def test_a_slow_first_row_is_given_up(server, db, join):
    """The planner expects few inner rows. No outer row but the last has a match."""
    db.execute(
        """LOAD 'gpujoin'; RESET gpujoin.device; SET max_parallel_workers_per_gather = 0;
           CREATE TABLE a AS SELECT id, point(-id % 1000, 0) AS p FROM generate_series(1, 1000) id;
           CREATE TABLE c AS SELECT id, point(id, 0) AS p FROM generate_series(0, 999999) id;
           ANALYZE a, c; CREATE FUNCTION rows_of_c() RETURNS SETOF c STABLE ROWS 2000
               LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE c; END';
           CREATE VIEW b AS SELECT * FROM rows_of_c()"""
    )
    query = "SELECT a.id FROM " + join.format("a.p <-> b.p < 0.5")
    (node,) = explain.our_nodes(explain.analyze(db, query))
    assert (node["Native Rows"], node["Build Rows"]) == (0, 1_000_000)
    assert sorted(db.execute(query))[:999] == [(row,) for row in range(1, 1000)]


@pytest.mark.parametrize("forced", [False, True])
def test_a_rank_with_no_inner_row_reads_few_outer_ones(db, forced):
    db.execute(
        f"""LOAD 'gpujoin'; RESET gpujoin.device; SET max_parallel_workers_per_gather = 0;
            CREATE TABLE a AS SELECT id, point(id, 0) AS p FROM generate_series(1, 300000) id;
            CREATE TABLE b AS TABLE a LIMIT 50; ANALYZE a, b; DELETE FROM b;
            SET gpujoin.force = {forced}"""
    )
    plan = explain.analyze(db, "SELECT a.id, min(a.p <-> b.p) FROM a, b GROUP BY a.id")
    (node,) = explain.our_nodes(plan, "GpuKnnJoin")
    assert plan["Actual Rows"] == 0
    assert node["Plans"][0]["Actual Rows"] < 100_000


FAILING_AT_ROW_500 = "point(1 / (a.id - 500), 0)"
STOPPED_EARLY = {
    "nearest": f"""SELECT a.id FROM t a,
                   LATERAL (SELECT FROM t b ORDER BY b.p <-> {FAILING_AT_ROW_500} LIMIT 1) n""",
    "threshold": f"SELECT a.id FROM t a LEFT JOIN t b ON b.p <-> {FAILING_AT_ROW_500} < 0.001",
    "subquery": """SELECT (SELECT b.id FROM t b ORDER BY b.p <-> a.p LIMIT 1) FROM t a
                   WHERE 1 / (a.id - 500) < 9""",
    "under a join": f"""SELECT a.id FROM t a LEFT JOIN t b ON b.p <-> {FAILING_AT_ROW_500} < 0.001
                        LEFT JOIN (VALUES (1), (2)) v(i) ON i > b.id""",
}


def loop_over(db, query, rows):
    """Leaves a FOR loop of PL/pgSQL after so many rows."""
    db.execute(
        """LOAD 'gpujoin'; RESET gpujoin.device; SET max_parallel_workers_per_gather = 0;
            CREATE TABLE t AS SELECT id, point(random(), random()) AS p
            FROM generate_series(1, 50000) id; ANALYZE t"""
    )
    assert explain.our_nodes(explain.planned(db, query))
    db.execute(
        f"""DO $$ DECLARE r record; n int = 0; BEGIN
                FOR r IN {query} LOOP n = n + 1; EXIT WHEN n = {rows}; END LOOP;
            END $$"""
    )


@pytest.mark.parametrize("name", STOPPED_EARLY)
def test_a_loop_that_ends_early_evaluates_no_later_row(server, db, name):
    loop_over(db, STOPPED_EARLY[name], 100)
    assert server.engines() == []


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a.id FROM t a LEFT JOIN t b ON b.p <-> a.p < 0.001",
        "SELECT count(*) FROM t a JOIN t b ON b.p <-> point(1.0 / a.id, 0) < 0.001",
        "SELECT a.id FROM t a JOIN t b ON b.p <-> point(1.0 / a.id, 0) < 0.01 ORDER BY b.id",
    ],
)
def test_a_loop_gets_the_engine_where_no_row_is_spared_an_error(server, db, query):
    loop_over(db, query, 50000)
    assert server.engines() != []


def test_postgis_joins_are_taken_whatever_the_type(server, db):
    if not server.tree.has_extension("postgis"):
        pytest.skip("postgis")
    db.execute("CREATE EXTENSION postgis; LOAD 'gpujoin'; RESET gpujoin.device")
    point = "ST_Point(random(), random())"
    line = f"ST_MakeLine({point}, {point})"
    for value in (f"{point}::geometry(Point)", point, line, f"{line}::geometry(LineString)"):
        db.execute(
            f"""DROP TABLE IF EXISTS t;
                CREATE TABLE t AS SELECT {value} AS p FROM generate_series(1, 20000); ANALYZE t"""
        )
        for query in (WITHIN, NEAREST):
            assert explain.our_nodes(explain.planned(db, query.format("t", "t"))), (value, query)


def test_shapes_that_the_engine_cannot_measure_are_left_to_postgresql(server, db):
    if not server.tree.has_extension("postgis"):
        pytest.skip("postgis")
    db.execute(
        """CREATE EXTENSION postgis; LOAD 'gpujoin'; RESET gpujoin.device;
           CREATE TABLE t AS SELECT id, ST_Collect(ST_PointZ(id, 0, 0), ST_PointZ(id, 1, 0)) AS p
           FROM generate_series(1, 1000) id; ANALYZE t"""
    )
    query = "SELECT a.id, b.id FROM t a JOIN t b ON ST_3DDWithin(a.p, b.p, 0.5)"
    node = explain.join_node(explain.analyze(db, query), "GpuDistanceJoin")
    assert (node["Actual Rows"], node["Native Rows"]) == (1000, 1000)


def test_hash_joins_need_a_gpu_and_a_large_table(server, db):
    """The planner is told that the tables are large, and that there is a GPU."""
    db.execute("LOAD 'gpujoin'; SET gpujoin.device = gpu; SET gpujoin.host_memory_limit = '4GB'")
    for table, rows in (("few", 1000), ("build", 16e6), ("probe", 64e6)):
        db.execute(
            f"""CREATE TABLE {table} AS SELECT i AS k, i AS v FROM generate_series(1, 100) i;
                ALTER TABLE {table} ADD PRIMARY KEY (k); ANALYZE {table};
                UPDATE pg_class SET reltuples = {rows} WHERE oid = '{table}'::regclass"""
        )

    def taken(tables, on="a.v = b.k"):
        query = f"SELECT sum(a.v # b.v) FROM {tables} b ON {on}"
        return bool(explain.our_nodes(explain.planned(db, query), "GpuHashJoin"))

    assert not taken("probe a JOIN build")
    db.execute("SET gpujoin.enable_hash_join = on; SET gpujoin.explain_choice = on")
    for work_mem, workers in (("4MB", 0), ("4MB", 2), ("4GB", 0), ("4GB", 15)):
        db.execute(f"SET work_mem = '{work_mem}'; SET max_parallel_workers_per_gather = {workers}")
        db.execute("SET min_parallel_table_scan_size = 0; SET enable_indexscan = off")
        assert taken("probe a JOIN build"), db.notices[-1]
        assert taken("probe a LEFT JOIN build"), db.notices[-1]
        for key in ("{} / 2", "{}::int8 << 32", "{}::text"):
            on = f"{key.format('a.v')} = {key.format('b.k')}"
            assert taken("probe a JOIN build", on), db.notices[-1]
        db.execute("RESET enable_indexscan")
        assert not taken("probe a JOIN few")
        assert not taken("few a JOIN build")
        assert not taken("few a JOIN few")
    assert "it should take" in db.notices[-2]
    for tables, fused in (("probe a JOIN build", True), ("few a JOIN few", False)):
        plan = explain.planned(db, f"SELECT count(*), sum(b.v) FROM {tables} b ON a.v = b.k")
        assert any("Fused Aggregates" in node for node in explain.nodes(plan)) == fused, str(plan)
    db.set("gpujoin.device", "cpu")
    assert not taken("probe a JOIN build")
    assert "needs a GPU" in db.notices[-1]
    assert server.engines() == []
