"""Joins of a few rows with an indexed table give the rows that they give without the index."""

import numpy as np
import pytest

from harness import explain, tables
from harness.libpq import SqlError
from indexed import both_ways

ROWS, DIMS = 4000, 520  # out of line
D = "gpujoin_distance(t.v, q.v)"
RADIUS = 27.5  # a few neighbours


@pytest.fixture
def db(db, device, rng):
    """Many distances tie, and each row of q has a copy in t."""
    db.set("gpujoin.device", device)
    points = rng.integers(-1, 2, (ROWS, DIMS)).astype(np.float32)
    points[:, 0] += 0.5
    points[:, 1:] *= np.float32(1.1)
    tables.load(db, "source", {"id": ("int8", np.arange(ROWS)), "v": ("float4[]", points)})
    db.execute(
        """LOAD 'gpujoin'; SET max_parallel_workers_per_gather = 0;
           CREATE TABLE t (id int PRIMARY KEY, name text, kind int, v float4[]);
           ALTER TABLE t ALTER v SET STORAGE EXTERNAL;
           INSERT INTO t SELECT id, md5(id::text), nullif(id % 4, 3), v FROM source;
           CREATE INDEX i ON t USING gpujoin (v);
           CREATE TABLE q AS SELECT * FROM t WHERE id % 101 = 0; ANALYZE t, q;
           UPDATE t SET name = upper(name) WHERE id % 5 = 0; DELETE FROM t WHERE id % 7 = 1;
           INSERT INTO t VALUES (-1, 'null', 0, NULL),
                                (-2, 'nan', 0, array_fill(real 'NaN', '{520}'))"""
    )
    return db


def by_index(db, call, columns="*"):
    rows, node = both_ways(db, f"SELECT {columns} FROM {call}")
    assert node.get("Index Name"), call
    assert rows
    return rows


def by_reading(db, call):
    _, node = both_ways(db, f"SELECT * FROM {call}")
    assert "Index Name" not in node


def test_the_functions_arguments(db, device):
    db.execute(
        f"""UPDATE t SET v = array_fill(0, '{{{DIMS}}}') WHERE id = 5;
            INSERT INTO q VALUES (-5, 'null', 0, NULL)"""
    )
    for options in (
        "",
        ", metric => 'cosine'",
        ", metric => 'l1'",
        ", metric => 'inner_product'",
        f", max_distance => {RADIUS}",
        ", exclude_same_id => true",
        ", group_by => 'kind'",
        ", id_col => 'name', id_type => NULL::text, exclude_same_id => true",
        ", id_col => 'name, id', id_type => NULL::text",
        ", id_col => 'tableoid, ctid', id_type => NULL::text",
        ", id_type => NULL::text, on_invalid => 'skip'",
    ):
        by_index(db, f"knn_join('q', 'v', 't', 'v', 5{options})")
    for left, right in ("qt", "tq"):
        call = f"eps_join('{left}', 'v', '{right}', 'v', {RADIUS})"
        assert len(by_index(db, call)) > 40
        by_index(db, call, "count(*)")
        by_index(db, f"{call} GROUP BY 1", "left_id, count(*)")
    assert (
        explain.join_figures(db, "SELECT * FROM knn_join('q', 'v', 't', 'v', 1)")["Device"]
        == device
    )


def toast_blocks(db, query):
    """How many blocks of t's TOAST table the query reads in this process."""
    fetched = """SELECT pg_stat_get_xact_blocks_fetched(reltoastrelid) FROM pg_class
                 WHERE oid = 't'::regclass"""
    db.execute("BEGIN")
    before = db.value(fetched)
    db.execute(query)
    blocks = db.value(fetched) - before
    db.execute("ROLLBACK")
    return blocks


def test_a_few_rows_read_no_vector(db):
    assert toast_blocks(db, "SELECT * FROM knn_join('q', 'v', 't', 'v', 3)") < 5


@pytest.mark.parametrize("sql_type", ["float4[]", "float8[]", "vector", "halfvec"])
def test_a_large_join_takes_its_vectors_from_the_cache(db, tree, sql_type):
    """All but those of rows that a HOT update has moved, or that have come since."""
    if "vec" in sql_type and not tree.has_extension("vector"):
        pytest.skip("vector")
    db.execute(
        f"""DROP TABLE t; CREATE TABLE t (id int, n int, v {sql_type}) WITH (fillfactor = 80);
            ALTER TABLE t ALTER v SET STORAGE EXTERNAL;
            INSERT INTO t SELECT id, 0, (v || v)::{sql_type} FROM source WHERE id < 1500;
            CREATE INDEX ON t USING gpujoin (v); DELETE FROM t WHERE id % 9 = 0"""
    )
    db.execute("VACUUM (INDEX_CLEANUP ON) t")
    db.execute(
        """INSERT INTO t SELECT -id, 0, v FROM t WHERE id % 11 = 1;
           UPDATE t SET n = 1 WHERE id % 50 = 2; ANALYZE t; SET gpujoin.force = on"""
    )
    queries = ["SELECT * FROM knn_selfjoin('t', 'v', 2)"]
    if "vec" in sql_type:
        queries.append("SELECT a.id, b.id FROM t a JOIN t b ON a.v <-> b.v < 1 AND a.id < b.id")
        db.set("gpujoin.debug_switch_rows", -1)
    for query in queries:
        assert both_ways(db, query)[0]
        assert toast_blocks(db, query) < 200
    db.execute(
        """SET max_parallel_workers_per_gather = 2; SET min_parallel_table_scan_size = 0;
           SET parallel_setup_cost = 0"""
    )
    assert both_ways(db, queries[0])[1]["Readers"] > 1
    db.execute("SET max_parallel_workers_per_gather = 0; SET enable_indexscan = off")
    assert toast_blocks(db, queries[0]) > 400


def test_views_partitions_and_other_elements(db):
    db.execute(
        """CREATE VIEW some_rows AS SELECT id + 1 AS id, v AS w FROM t WHERE kind = 1;
           CREATE TABLE p (LIKE t INCLUDING ALL) PARTITION BY RANGE (id);
           CREATE TABLE p0 PARTITION OF p FOR VALUES FROM (0) TO (3000);
           CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (3000) TO (5000);
           CREATE TABLE empty PARTITION OF p FOR VALUES FROM (5000) TO (6000);
           CREATE TABLE flawed PARTITION OF p DEFAULT;
           INSERT INTO p TABLE t; ANALYZE p;
           CREATE TABLE doubles AS SELECT id, v::float8[] FROM q LIMIT 9"""
    )
    by_index(db, "knn_join('q', 'v', 'some_rows', 'w', 3)")
    by_index(db, "knn_join('doubles', 'v', 'p', 'v', 20)")
    db.execute("DROP INDEX i; CREATE INDEX ON t USING gpujoin (v) WHERE kind = 1")
    by_index(db, "knn_join('q', 'v', 'some_rows', 'w', 3)")
    by_reading(db, "knn_join('q', 'v', 't', 'v', 3)")


def test_what_is_left_to_an_ordinary_join(db):
    db.execute("CREATE VIEW shaky AS SELECT * FROM t WHERE random() < 2")
    by_reading(db, "knn_join('source', 'v', 't', 'v', 1)")
    by_reading(db, "knn_join('q', 'v', 'shaky', 'v', 1)")
    by_reading(db, "eps_join('q', 'v', 't', 'v', 1000)")
    by_reading(db, "knn_join('q', 'v', 't', 'v', 1, parts => 2, part => 1)")


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ("INSERT INTO q SELECT * FROM q LIMIT 1", 'table "q" has a duplicate id'),
        ("UPDATE q SET id = NULL WHERE id = 0", "NULL id"),
        ("UPDATE q SET v = v[1:3]", "different dimensions"),
        ("INSERT INTO t VALUES (-3, '', 0, '{1}')", "dimensions"),
        (
            "ALTER TABLE t DROP CONSTRAINT t_pkey; INSERT INTO t VALUES (2, '', 0, NULL)",
            'table "t" has a duplicate id',
        ),
    ],
)
def test_errors_are_those_without_the_index(db, change, error):
    db.execute(change)
    with pytest.raises(SqlError, match=error):
        db.execute("SELECT * FROM knn_join('q', 'v', 't', 'v', 1)")


def test_privileges_and_row_security(db):
    schema = db.value("SELECT current_schema()")
    call = "knn_join('q', 'v', 't', 'v', 5)"
    db.execute(
        f"""BEGIN; CREATE ROLE {schema}_reader; GRANT USAGE ON SCHEMA {schema} TO {schema}_reader;
            GRANT SELECT ON q TO {schema}_reader; GRANT SELECT (id) ON t TO {schema}_reader;
            SAVEPOINT s; SET ROLE {schema}_reader"""
    )
    with pytest.raises(SqlError, match="permission denied"):
        db.execute(f"SELECT * FROM {call}")
    db.execute(
        f"""ROLLBACK TO s; GRANT SELECT (v) ON t TO {schema}_reader;
            ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON t USING (id % 2 = 0);
            SET ROLE {schema}_reader"""
    )
    assert "Index Name" not in explain.join_figures(db, f"SELECT * FROM {call}")
    assert db.value(f"SELECT max(right_id % 2) FROM {call}") == 0
    db.execute("ROLLBACK")


JOINS = {
    "lateral": f"""SELECT q.id, n.* FROM q LEFT JOIN LATERAL (
                       SELECT id, {D} FROM t WHERE t.id <> q.id ORDER BY 2, id LIMIT 4
                   ) n ON true""",
    "subquery": f"SELECT id, ARRAY(SELECT id FROM t ORDER BY {D}, id LIMIT 3) FROM q",
    "inner": f"SELECT q.id, t.id FROM t JOIN q ON {D} <= {RADIUS} AND t.kind = q.kind",
    "own radius": f"SELECT q.id, t.id FROM q LEFT JOIN t ON {D} <= {RADIUS} - q.kind",
    "anti": f"SELECT id FROM q WHERE NOT EXISTS (SELECT FROM t WHERE {D} < 1)",
    "semi": f"SELECT id FROM q WHERE EXISTS (SELECT FROM t WHERE {D} < 1)",
    "counted": f"SELECT id, (SELECT count(*) FROM t WHERE {D} < {RADIUS}) FROM q",
    "fused": f"SELECT count(*) FROM q JOIN t ON {D} < {RADIUS}",
}


@pytest.mark.parametrize("name", JOINS)
def test_a_join_node_searches_for_its_rows_together(db, name):
    query = JOINS[name]
    db.execute(
        """INSERT INTO q VALUES (-5, 'null', 0, NULL); SELECT gpujoin_prewarm('i');
           SET gpujoin.enable_distance_join = off"""
    )
    expected = sorted(map(repr, db.execute(query)))
    db.execute("RESET gpujoin.enable_distance_join")
    for force in ("off", "on"):
        db.set("gpujoin.force", force)
        assert sorted(map(repr, db.execute(query))) == expected
        (scan,) = explain.our_nodes(explain.analyze(db, query), "GpuIndexScan")
        assert scan["Batched Searches"] > 0


def test_many_rows_go_to_the_engine(db):
    query = f"SELECT count(*) FROM source q JOIN t ON {D} < 1"
    node = explain.our_nodes(explain.analyze(db, query))[0]
    assert node["Native Rows"] < ROWS / 2
    assert db.value(query) == db.value("SELECT count(*) FROM t WHERE id >= 0")


def test_a_join_that_is_begun_again_or_cut_short(db):
    nearest = f"SELECT n.id FROM q, LATERAL (SELECT id FROM t ORDER BY {D}, id LIMIT 2) n"
    query = f"""SELECT s, ARRAY({nearest} WHERE q.id >= s LIMIT 9)
                FROM generate_series(0, 4000, 700) s"""
    db.execute("SET gpujoin.enable_distance_join = off")
    expected = db.execute(query)
    db.execute("RESET gpujoin.enable_distance_join; SET gpujoin.force = on")
    assert db.execute(query) == expected
    assert explain.our_nodes(explain.analyze(db, query), "GpuIndexScan")
