"""GpuIndexScan returns the rows of a sequential scan, in the same order."""

import numpy as np
import pytest

from harness import explain
from harness.libpq import Connection, SqlError
from indexed import both_plans, expect_same, nearest, random_array

ROWS, DIMS = 600, 12
NEAR = "gpujoin_distance(v, array_fill(0.5::float4, '{3}'))"


@pytest.fixture
def db(db, device):
    db.set("gpujoin.device", device)
    db.execute("LOAD 'gpujoin'; SET max_parallel_workers_per_gather = 0; SELECT setseed(0.5)")
    return db


@pytest.fixture
def other(db, request):
    with Connection(request.config.option.server) as connection:
        connection.execute(f"SET search_path = {db.value('SHOW search_path')}")
        yield connection


@pytest.fixture
def t(db):
    db.execute(
        f"""CREATE TABLE t (id int, v float4[], n int DEFAULT 0) WITH (fillfactor = 70);
            INSERT INTO t SELECT id, {random_array(3)} FROM generate_series(1, {ROWS}) id;
            CREATE INDEX i ON t USING gpujoin (v)"""
    )


def text_of(values):
    return "[" + ",".join(map(str, values)) + "]"


def load_vectors(db, tree, rng, sql_type):
    """Half are there before the index. Many tie, or nearly so, and some are zero or NULL."""
    if not tree.has_extension("vector"):
        pytest.skip("vector")
    rows = rng.integers(-2, 3, (ROWS, DIMS)) + rng.choice([0, 1e-6, 1e-3], (ROWS, DIMS))
    rows[::50] = 0
    if sql_type == "vector":
        rows[7] *= 1e-25
        rows[8] *= 1e19
    values = [
        f"({i}, '{text_of(row)}')" if i % 77 else f"({i}, NULL)" for i, row in enumerate(rows)
    ]
    db.execute(
        f"""CREATE TABLE t (id int, v {sql_type}({DIMS}));
            INSERT INTO t VALUES {", ".join(values[::2])};
            CREATE INDEX ON t USING gpujoin (v);
            INSERT INTO t VALUES {", ".join(values[1::2])}"""
    )
    return f"'{text_of(rows[1] + 0.25)}'"


@pytest.mark.parametrize("sql_type", ["vector", "halfvec"])
@pytest.mark.parametrize("operator", ["<->", "<=>", "<#>", "<+>"])
def test_orders_and_thresholds(db, tree, rng, sql_type, operator):
    value = load_vectors(db, tree, rng, sql_type)
    d = f"(v {operator} {value})"
    middle = db.value(f"SELECT {d} FROM t ORDER BY 1 OFFSET 40 LIMIT 1")
    for clauses in (
        "ORDER BY 2, id",
        "ORDER BY 2, id LIMIT 10",
        "ORDER BY 2 NULLS FIRST, id LIMIT 30",
        f"ORDER BY 1 - {d} DESC, id LIMIT 40",
        f"ORDER BY 1 - {d} DESC NULLS LAST, id",
        f"ORDER BY {d} * 2 + 1e12, id LIMIT 90",
        "WHERE id % 100 = 3 ORDER BY 2, id LIMIT 5",
        f"WHERE {d} <= {middle!r} ORDER BY 2, id",
        f"WHERE {d} < {middle!r} ORDER BY id",
        f"WHERE 1 - {d} >= 1 - ({middle!r}) ORDER BY id",
        f"WHERE {d} < 'NaN' ORDER BY id",
    ):
        assert expect_same(db, f"SELECT id, {d} FROM t {clauses}")


def test_a_vector_beside_an_array(db, tree, rng):
    value = load_vectors(db, tree, rng, "vector")
    exact = f"SELECT id, gpujoin_distance(v, {value}::vector) FROM t ORDER BY 2, id LIMIT 9"
    for arguments in (f"v, {value}::vector::real[]", f"{value}::vector::real[]::float8[], v"):
        query = f"SELECT id, gpujoin_distance({arguments}) FROM t ORDER BY 2, id LIMIT 9"
        assert expect_same(db, query) == db.execute(exact)


def test_values_that_the_index_cannot_measure_from(db, tree, rng):
    load_vectors(db, tree, rng, "vector")
    assert expect_same(db, "SELECT id FROM t WHERE v <=> (SELECT NULL::vector) < 1") == []
    for value in ("NULL", f"'{text_of([0] * DIMS)}'", f"'{text_of([1e-30] * DIMS)}'"):
        expect_same(db, f"SELECT id FROM t ORDER BY v <=> (SELECT {value}::vector), id LIMIT 20")
    with pytest.raises(SqlError, match="different vector dimensions"):
        db.execute("SELECT id FROM t ORDER BY v <=> '[1,2]' LIMIT 1")


@pytest.mark.parametrize("metric", ["l2", "l1", "linf", "cosine", "inner_product"])
@pytest.mark.parametrize("element", ["float4", "float8"])
def test_arrays_with_flaws(db, element, metric):
    db.execute(
        f"""CREATE TABLE t (id int, v {element}[]); CREATE INDEX ON t USING gpujoin (v);
            INSERT INTO t SELECT id, {random_array(3)} FROM generate_series(1, 200) id;
            INSERT INTO t VALUES (-1, NULL), (-2, '{{}}'), (-3, '{{1,NaN,1}}'),
                                 (-4, '{{1,NULL,1}}'), (-5, '{{0,0,0}}'), (-6, '{{1,2}}')"""
    )
    d = f"gpujoin_distance(v, '{{1,2,3}}'::{element}[], '{metric}')"
    for order in ("2, id", "2 NULLS FIRST, id"):
        expect_same(db, f"SELECT id, {d} FROM t WHERE id <> -6 ORDER BY {order}")
    with pytest.raises(SqlError, match="dimension"):
        db.execute(f"SELECT id FROM t ORDER BY {d} LIMIT 1")


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_bit_strings(db, metric):
    db.execute(
        """CREATE TABLE t AS SELECT id, (id::int8 * id * 7919 % 100003)::bit(70) AS v
           FROM generate_series(0, 500) id; CREATE INDEX ON t USING gpujoin (v)"""
    )
    d = f"gpujoin_distance(v, 12345::bit(70), '{metric}')"
    assert len(expect_same(db, f"SELECT id, {d} FROM t ORDER BY 2, id LIMIT 50")) == 50


def test_the_longest_vectors(db):
    db.execute(
        f"""CREATE TABLE t AS SELECT id, {random_array(16000)} AS v FROM generate_series(1, 5) id;
            CREATE INDEX ON t USING gpujoin (v);
            INSERT INTO t SELECT id, {random_array(16000)} FROM generate_series(6, 9) id"""
    )
    assert len(expect_same(db, nearest("t", 16000))) == 9
    with pytest.raises(SqlError, match="more than 16000 dimensions"):
        db.execute("INSERT INTO t VALUES (0, array_fill(1, '{16001}'))")


def test_a_limit_fetches_few_rows(db, t):
    db.execute("SET gpujoin.force = on")
    plan = explain.analyze(db, f"SELECT id FROM t WHERE id % 2 = 0 ORDER BY {NEAR} LIMIT 5")
    (node,) = explain.our_nodes(plan, "GpuIndexScan")
    assert node["Index Name"] == "i"
    assert node["Actual Rows"] == 5
    assert node["Rows Removed by Filter"] < 40


def test_a_dead_row_behind_a_wanted_one(db):
    db.execute(
        """CREATE TABLE t AS SELECT id, ARRAY[(id / 2)::float4] AS v FROM generate_series(2, 99) id;
           CREATE INDEX ON t USING gpujoin (v)"""
    )
    for dead in ("id % 4 IN (0, 3)", "id % 8 = 1"):
        db.execute(f"DELETE FROM t WHERE {dead}")
        assert expect_same(db, nearest("t", 1))


def test_the_choice_by_cost(db):
    db.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v float4[]);
            ALTER TABLE t ALTER v SET STORAGE EXTERNAL;
            INSERT INTO t SELECT id, array_fill(id, '{600}') FROM generate_series(1, 8000) id;
            CREATE INDEX ON t USING gpujoin (v); ANALYZE t;
            CREATE TABLE tiny AS SELECT * FROM t LIMIT 20;
            CREATE INDEX ON tiny USING gpujoin (v); ANALYZE tiny"""
    )
    for query, chosen in (
        (nearest("t", 600, 10), True),
        (nearest("t", 600, 10, "id % 2 <> 0"), True),
        (nearest("t", 600, 10, "id < 20"), False),
        (nearest("t", 600), False),
        (nearest("tiny", 600, 10), False),
    ):
        assert bool(explain.our_nodes(explain.planned(db, query))) == chosen, query


def test_a_small_batch_searches_for_each_of_its_rows(db):
    """The query of the recipe for loading embeddings, under default settings."""
    db.execute(
        """CREATE TABLE t (id int, v float4[]);
           ALTER TABLE t ALTER v SET STORAGE EXTERNAL;
           INSERT INTO t SELECT id, array_fill(id, '{600}') FROM generate_series(1, 8000) id;
           CREATE INDEX ON t USING gpujoin (v);
           CREATE TABLE batch AS SELECT id, array_fill(id + 0.25, '{600}')::float4[] AS v
                                 FROM unnest('{7,9000}'::int[]) id;
           ANALYZE t, batch"""
    )
    query = """SELECT b.id, n.id FROM batch b LEFT JOIN LATERAL (
                   SELECT id, gpujoin_distance(t.v, b.v) AS distance
                   FROM t ORDER BY distance LIMIT 1) n ON n.distance <= 10 ORDER BY 1"""
    (scan,) = explain.our_nodes(explain.analyze(db, query), "GpuIndexScan")
    assert (scan["Index Searches"], scan["Uncached Searches"]) == (2, 0)
    assert db.execute(query) == [(7, 7), (9000, None)]


def test_in_a_parallel_worker(db, t):
    query = nearest("t", 3, 5)
    expected = expect_same(db, query)
    newer = int(db.value("SHOW server_version_num")) >= 160000
    db.execute("RESET max_parallel_workers_per_gather")
    db.set("debug_parallel_query" if newer else "force_parallel_mode", "on")
    plan = explain.analyze(db, query)
    assert plan["Node Type"] == "Gather"
    assert explain.our_nodes(plan, "GpuIndexScan")
    assert db.execute(query) == expected


def test_a_value_for_each_outer_row(db, t):
    """The volatile condition keeps a join node from taking the subquery."""
    expect_same(
        db,
        """SELECT ARRAY(SELECT ctid::text || xmin FROM t WHERE random() < 2
                        ORDER BY gpujoin_distance(v, q.v), id LIMIT 3)
           FROM (VALUES ('{0,0,0}'::float4[]), (NULL), ('{1,1,1}')) q (v)""",
    )


@pytest.mark.parametrize("kind", ["UNLOGGED", "TEMPORARY"])
def test_tables_without_wal(db, kind):
    fill = f"INSERT INTO u SELECT id, {random_array(3)} FROM generate_series(1, 900) id"
    db.execute(f"CREATE {kind} TABLE u (id int, v float4[]); CREATE INDEX ON u USING gpujoin (v)")
    for change in (fill, "DELETE FROM u WHERE id > 90", "VACUUM u", f"TRUNCATE u; {fill}"):
        db.execute(change)
        assert expect_same(db, nearest("u", 3))


def test_partial_expression_and_partitioned_indexes(db, t):
    db.execute(
        """CREATE TABLE p (id int, v float4[]) PARTITION BY HASH (id);
           CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
           CREATE TABLE p1 (v float4[], id int);
           ALTER TABLE p ATTACH PARTITION p1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
           INSERT INTO p SELECT id, v FROM t; CREATE INDEX ON p USING gpujoin (v);
           DROP INDEX i; CREATE INDEX ON t USING gpujoin (v) WHERE id < 100;
           CREATE INDEX ON t USING gpujoin ((v[1:2]))"""
    )
    expect_same(db, nearest("p", 3, 20))
    assert len(explain.our_nodes(explain.planned(db, nearest("p", 3, 20)), "GpuIndexScan")) == 2
    expect_same(db, nearest("t", 3, 20, "id < 50"))
    assert not explain.our_nodes(explain.planned(db, nearest("t", 3, 20, "id < 150")))
    expect_same(db, nearest("t", 2, 20).replace("(v,", "(v[1:2],"))


def test_more_open_scans_than_a_process_may_have_connections(db, t):
    """Each cursor stops after its first row, and must ask the engine again for its last."""
    expected = expect_same(db, nearest("t", 3, 40))
    db.execute("BEGIN; SET LOCAL gpujoin.force = on")
    assert explain.our_nodes(explain.planned(db, nearest("t", 3, 40)), "GpuIndexScan")
    for number in range(400):
        db.execute(f"DECLARE c{number} CURSOR FOR {nearest('t', 3, 40)}")
        assert db.execute(f"FETCH 1 FROM c{number}") == expected[:1]
    for number in (0, 399):
        assert db.execute(f"FETCH ALL FROM c{number}") == expected[1:]
    db.execute("COMMIT")


def test_a_session_sees_its_own_changes(db, t):
    db.execute("BEGIN")
    for change in (
        "INSERT INTO t VALUES (-1, '{0.5,0.5,0.5}'); SAVEPOINT s",
        "UPDATE t SET n = n + 1 WHERE id % 7 = 0",
        "UPDATE t SET v = '{0.5,0.5,0.6}' WHERE id % 9 = 0; DELETE FROM t WHERE id = -1",
        "ROLLBACK TO s",
        "REINDEX INDEX i",
        "TRUNCATE t; INSERT INTO t VALUES (1, '{1,1,1}')",
        "ROLLBACK",
    ):
        db.execute(change)
        assert expect_same(db, nearest("t", 3))


def test_an_old_snapshot_while_tids_are_used_again(db, other, t):
    db.execute("DELETE FROM t WHERE id % 2 = 0")
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    before = expect_same(db, nearest("t", 3))
    db.execute(f"DECLARE c CURSOR FOR {nearest('t', 3)}")
    first = db.execute("FETCH 5 FROM c")
    other.execute("UPDATE t SET v = '{0.5,0.5,0.5}' WHERE id % 3 = 0")
    other.execute("VACUUM t")
    other.execute("INSERT INTO t SELECT -id, '{0.5,0.5,0.5}' FROM generate_series(1, 600) id")
    assert first + db.execute("FETCH ALL FROM c") == expect_same(db, nearest("t", 3)) == before
    db.execute("COMMIT")
    assert len(expect_same(db, nearest("t", 3))) == len(before) + 600


def test_a_locked_row_that_has_moved_away_is_dropped(db, other, t):
    query = f"SELECT id FROM t WHERE {NEAR} < 0.2 ORDER BY {NEAR}"
    (moved,), *rest = expect_same(db, query)
    other.execute(f"BEGIN; UPDATE t SET v = '{{9,9,9}}' WHERE id = {moved}")
    assert explain.our_nodes(explain.planned(db, f"{query} FOR UPDATE"), "GpuIndexScan")
    db.send(f"{query} FOR UPDATE")
    other.execute(
        """DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks
                                         WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid)))
           LOOP PERFORM pg_sleep(0.01); END LOOP; END $$; COMMIT"""
    )
    assert db.receive() == rest


def test_serializable_sees_write_skew(db, other, t):
    """Each finds no row near a place, and then puts one there."""
    query = "SELECT id FROM t WHERE gpujoin_distance(v, '{5,5,5}'::float4[]) < 1"
    for session in (db, other):
        session.execute("LOAD 'gpujoin'; SET gpujoin.force = on")
        assert explain.our_nodes(explain.planned(session, query), "GpuIndexScan")
        session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
        assert session.execute(query) == []
    for session in (db, other):
        session.execute("INSERT INTO t VALUES (0, '{5,5,5}')")
    db.execute("COMMIT")
    with pytest.raises(SqlError, match="could not serialize"):
        other.execute("COMMIT")


def test_privileges_and_row_security(db, t):
    schema = db.value("SELECT current_schema()")
    db.execute(
        f"""BEGIN; CREATE ROLE {schema}_reader; GRANT USAGE ON SCHEMA {schema} TO {schema}_reader;
            GRANT SELECT (id) ON t TO {schema}_reader; SET gpujoin.force = on;
            SAVEPOINT s; SET ROLE {schema}_reader"""
    )
    with pytest.raises(SqlError, match="permission denied"):
        db.execute(f"SELECT id FROM t ORDER BY {NEAR} LIMIT 1")
    db.execute(
        f"""ROLLBACK TO s; GRANT SELECT ON t TO {schema}_reader;
            ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON t USING (id < 4);
            SET ROLE {schema}_reader"""
    )
    assert not explain.our_nodes(explain.planned(db, nearest("t", 3)))
    assert sorted(row[0] for row in db.execute(nearest("t", 3))) == [1, 2, 3]
    db.execute("ROLLBACK")


def test_deleting_through_the_index(db, t):
    near, _ = both_plans(db, f"SELECT id FROM t WHERE {NEAR} < 0.3")
    statement = f"DELETE FROM t WHERE {NEAR} < 0.3 RETURNING id"
    assert explain.our_nodes(explain.planned(db, statement), "GpuIndexScan")
    assert np.array_equal(sorted(db.execute(statement)), sorted(near))


@pytest.mark.parametrize(
    ("definition", "error"),
    [
        ("(id)", "cannot hold type integer"),
        ("((v::int[]))", r"cannot hold type integer\[\]"),
        ("(v) WITH (lists = 100)", "takes no parameters"),
        ("(v, v)", "multicolumn"),
    ],
)
def test_refusals(db, t, definition, error):
    with pytest.raises(SqlError, match=error):
        db.execute(f"CREATE INDEX ON t USING gpujoin {definition}")
