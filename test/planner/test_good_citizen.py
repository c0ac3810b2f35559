"""The nodes among PostgreSQL's other features."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from differential import HASH, NEAREST, THRESHOLD
from harness import explain
from harness.libpq import Connection, SqlError
from harness.server import wait_until

# Each has a number, {n}, that changes its result.
QUERIES = {
    THRESHOLD: "SELECT a.id AS a_id, b.id AS b_id FROM a JOIN b ON a.v <-> b.v <= {n} / 4.0",
    NEAREST: """SELECT a.id AS a_id, n.id AS b_id FROM a,
                LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT {n}) n""",
    HASH: "SELECT a.id AS a_id, b.id AS b_id FROM a JOIN b ON a.id % 11 = b.id % (20 + {n})",
}


@pytest.fixture(params=QUERIES)
def node(request, both):
    both.create("point")
    both.hash_joins = request.param == HASH
    return request.param


@pytest.fixture
def query(node):
    return QUERIES[node].format(n=3)


def stock_rows(both, query):
    both.use_nodes(False)
    rows = sorted(both.db.execute(query))
    both.use_nodes(True)
    return rows


def prove(both, node, statement):
    both.assert_ran(explain.analyze(both.db, statement), node, statement)


def test_one_generic_plan_serves_many_values(both, node):
    expected = {n: stock_rows(both, QUERIES[node].format(n=n)) for n in (1, 5, 0, 2)}
    both.db.execute(f"PREPARE kept(int) AS {QUERIES[node].format(n='$1')}")
    for n, rows in expected.items():
        assert sorted(both.db.execute(f"EXECUTE kept({n})")) == rows
    prove(both, node, "EXECUTE kept(1)")
    both.db.execute("DELETE FROM b")
    assert both.db.execute("EXECUTE kept(5)") == []


def test_a_kept_plan_follows_changes_to_the_inner_table(both, node, query):
    db, role = both.db, f"keeper_{os.getpid()}"
    schema = db.value("SELECT current_schema")
    both.use_nodes(True)
    db.execute(
        f"""BEGIN; PREPARE kept AS {query}; CREATE ROLE {role};
            GRANT ALL ON SCHEMA {schema} TO {role}; GRANT SELECT ON a TO {role};
            GRANT SELECT (id, v) ON b TO {role}; EXECUTE kept"""
    )
    for change in (
        "CREATE TABLE child () INHERITS (b); INSERT INTO child SELECT -1 - id, 0, '', v FROM a",
        "ALTER TABLE b ENABLE ROW LEVEL SECURITY; CREATE POLICY even ON b USING (id % 2 = 0)",
        f"SET LOCAL ROLE {role}",
        "RESET ROLE",
    ):
        db.execute(change)
        assert sorted(db.execute("EXECUTE kept")) == stock_rows(both, query), change
        prove(both, node, "EXECUTE kept")


@pytest.mark.parametrize("available", [0, 1])
def test_fewer_workers_than_planned(both, node, query, available):
    both.go_parallel("a", "b")
    both.db.set("max_parallel_workers", available)
    both.compare(node, query)


def test_gather_scanned_again_and_given_up(both, node, query):
    both.go_parallel("a", "b")
    both.db.execute(
        "SET enable_material = off; SET enable_hashjoin = off; SET enable_mergejoin = off"
    )
    for join in (
        "LEFT JOIN ({} OFFSET 0) j ON a_id % 3 - x = 0",
        "WHERE EXISTS (SELECT FROM ({} OFFSET 0) j WHERE a_id % 4 - x = 0)",
    ):
        figures = both.compare(node, "SELECT * FROM generate_series(0, 3) x " + join.format(query))
        assert figures["Actual Loops"] > 1


def test_several_nodes_under_one_gather(both, node, query):
    both.go_parallel("a", "b")
    both.compare(
        node, " UNION ALL ".join([*[query] * 2, *(q.format(n=2) for q in QUERIES.values())])
    )


def test_open_cursors_take_turns(both, node, query):
    expected, db = stock_rows(both, query), both.db
    db.execute("BEGIN; SET LOCAL gpujoin.batch_rows = 5")
    prove(both, node, f"DECLARE c CURSOR FOR {query}")
    found = {name: db.execute(f"DECLARE {name} CURSOR FOR {query}") for name in "cde"}
    for amount in (1, 30, "ALL"):
        for name, rows in found.items():
            rows += db.execute(f"SAVEPOINT s; FETCH {amount} FROM {name}")
            db.execute("ROLLBACK TO s")
    assert all(sorted(rows) == expected for rows in found.values())


@pytest.mark.parametrize("varying", ["number", "inner", "outer", "no_outer", "nothing"])
def test_rescan(both, node, varying):
    inner = QUERIES[node].format(n="x" if varying == "number" else 3)
    if varying == "inner":
        inner = inner.replace("JOIN b", "JOIN (SELECT * FROM b WHERE id % 5 <> x) b")
        inner = inner.replace("FROM b ORDER", "FROM b WHERE id % 5 <> x ORDER")
    if varying == "outer":
        inner = inner.replace("FROM a", "FROM (SELECT * FROM a WHERE id % 5 <> x) a")
    if varying == "no_outer":
        inner = inner.replace("FROM a", "FROM (SELECT * FROM a WHERE id % 5 < x - 1) a")
    values = "(VALUES (1), (4), (0), (4), (2)) v(x)"
    total = f"SELECT sum(a_id * 1000 + b_id + x) FROM ({inner} OFFSET 0) j"
    assert both.compare(node, f"SELECT x, ({total}) FROM {values}")["Actual Loops"] > 1
    # These scans are given up after a few rows.
    early = f"SELECT count(*) FROM (SELECT x FROM ({inner} OFFSET 0) j LIMIT 5) few"
    both.compare(node, f"SELECT x, ({early}) FROM {values}")


def test_scrollable_cursor(both, node, query):
    expected, db = stock_rows(both, query), both.db
    prove(both, node, f"DECLARE c SCROLL CURSOR FOR {query}")
    db.execute(f"BEGIN; DECLARE c SCROLL CURSOR FOR {query}")
    head = db.execute("FETCH 20 FROM c")
    assert db.execute("FETCH BACKWARD ALL FROM c") == head[-2::-1]
    everything = db.execute("FETCH ALL FROM c")
    assert everything[:20] == head
    assert sorted(everything) == expected


@pytest.mark.parametrize("scroll", ["", "SCROLL", "NO SCROLL"])
def test_held_cursor(both, node, query, scroll):
    expected, declare = stock_rows(both, query), f"DECLARE c {scroll} CURSOR WITH HOLD FOR {query}"
    prove(both, node, declare)
    head = both.db.execute(f"BEGIN; {declare}; FETCH 20 FROM c")
    both.db.execute("COMMIT")
    both.db.execute("DELETE FROM b")
    assert sorted(head + both.db.execute("FETCH ALL FROM c")) == expected


def test_row_security_and_privileges(both, node, query):
    role, schema = f"reader_{os.getpid()}", both.db.value("SELECT current_schema")
    everything = stock_rows(both, query)
    both.db.execute(
        f"""BEGIN; CREATE ROLE {role}; GRANT ALL ON SCHEMA {schema} TO {role};
            GRANT SELECT ON a, b TO {role}; ALTER TABLE b ENABLE ROW LEVEL SECURITY;
            CREATE POLICY even ON b USING (id % 2 = 0); SET LOCAL ROLE {role}"""
    )
    visible = stock_rows(both, query)
    assert visible != everything
    assert sorted(both.db.execute(query)) == visible
    prove(both, node, query)
    both.db.execute(f"RESET ROLE; REVOKE SELECT ON b FROM {role}; SET LOCAL ROLE {role}")
    with pytest.raises(SqlError, match="permission denied for table b"):
        both.db.execute(query)


@pytest.mark.parametrize("partitionwise", ["off", "on"])
def test_partitions(both, node, query, partitionwise):
    for table in "ab":
        both.db.execute(
            f"""ALTER TABLE {table} RENAME TO old;
                CREATE TABLE {table} (LIKE old) PARTITION BY LIST (tenant);
                CREATE TABLE {table}1 PARTITION OF {table} FOR VALUES IN (1);
                CREATE TABLE {table}2 (v point, radius float8, tag text, tenant int, id int);
                ALTER TABLE {table} ATTACH PARTITION {table}2 DEFAULT;
                INSERT INTO {table} TABLE old; DROP TABLE old; ANALYZE {table}"""
        )
    both.db.set("enable_partitionwise_join", partitionwise)
    both.compare(node, query)
    same_tenant = query.replace("FROM b ORDER", "FROM b WHERE a.tenant = b.tenant ORDER")
    both.compare(node, same_tenant.replace("b ON", "b ON a.tenant = b.tenant AND"))


@pytest.mark.parametrize("node", [THRESHOLD, NEAREST])
def test_toasted_values(both, node):
    both.joins.need_extension("vector")
    for table in "ab":
        both.joins.load(table, both.rng.normal(0, 0.0125, (20, 1800)), "vector")
        both.db.execute(
            f"""ALTER TABLE {table} ADD note text; UPDATE {table} SET note =
                (SELECT string_agg(md5(i::text || id), '') FROM generate_series(1, 300) i)"""
        )
    query = QUERIES[node].format(n=3).replace("AS b_id", "AS b_id, a.note, vector_send(a.v)")
    query = query.replace("b.id AS", "b.note AS b_note, b.id AS")
    both.compare(
        node, query.replace("SELECT id", "SELECT *").replace("n.id AS", "n.note AS b_note, n.id AS")
    )
    assert both.rows() > 20


def test_insert_select_does_not_see_its_own_rows(both, node, query):
    pairs, before = stock_rows(both, query), both.db.value("SELECT count(*) FROM b")
    insert = f"INSERT INTO b (id, tenant, v) SELECT -1 - a_id, b_id, point(0, 0) FROM ({query}) j"
    prove(both, node, insert)
    assert sorted(both.db.execute("SELECT -1 - id, tenant FROM b WHERE id < 0")) == pairs
    assert both.db.value("SELECT count(*) FROM b") == before + len(pairs)


def test_beside_other_hooks(both, node, query):
    both.db.execute(
        """LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0;
           SET auto_explain.log_analyze = on; SET auto_explain.log_verbose = on;
           SET auto_explain.log_level = notice"""
    )
    both.compare(node, query)
    assert any(node in notice for notice in both.db.notices)


@pytest.mark.parametrize("form", ["text", "xml", "yaml"])
def test_explain_formats(both, node, query, form):
    both.use_nodes(True)
    text = str(both.db.execute(f"EXPLAIN (ANALYZE, VERBOSE, FORMAT {form}) {query}"))
    assert all(word in text for word in (node, "Device", "Method", "Pairs")), text


def test_an_error_in_the_middle_leaves_the_session_usable(both, node, query):
    both.use_nodes(True)
    for _ in range(3):
        with pytest.raises(SqlError, match="division by zero"):
            both.db.execute(f"SELECT 1 / (20 - row_number() OVER ()) FROM ({query}) j")
    both.compare(node, query)


@pytest.mark.parametrize("node", [THRESHOLD, NEAREST])
def test_mixed_dimensions_fail_as_they_do_without_the_node(both, node):
    both.create("vector_l2")
    both.db.execute("ALTER TABLE b ALTER v TYPE vector; UPDATE b SET v = '[1,2]' WHERE id = 50")
    both.use_nodes(True)
    query = QUERIES[node].format(n=3)
    assert explain.our_nodes(explain.planned(both.db, query), node)
    with pytest.raises(SqlError, match="different vector dimensions"):
        both.db.execute(query)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE a SET tag = 'near' FROM b WHERE a.v <-> b.v <= 1 RETURNING a.id",
        "DELETE FROM a USING b WHERE a.v <-> b.v <= 1 RETURNING a.id",
        "SELECT a.id, b.id FROM a JOIN b ON a.v <-> b.v <= 1 FOR UPDATE",
        """SELECT a.id, n.id, n.d::text FROM a, LATERAL
           (SELECT id, a.v <-> b.v AS d FROM b ORDER BY d, id LIMIT 2) n FOR UPDATE OF a""",
        "SELECT a.id, b.id FROM a JOIN b ON round(a.v[0]) = round(b.v[0]) FOR UPDATE",
    ],
    ids=["update", "delete", "lock", "lock_nearest", "lock_hash"],
)
def test_concurrent_update(request, both, statement):
    """Another session moves half the rows far away while the statement waits for their locks."""
    both.create("point")
    both.hash_joins = True
    db, schema = both.db, both.db.value("SELECT current_schema")
    backend = db.value("SELECT pg_backend_pid()")
    db.execute("CREATE TABLE original AS TABLE a")
    results = []
    with Connection(request.config.option.server) as other, ThreadPoolExecutor(1) as pool:
        for forced in (False, True):
            db.execute("TRUNCATE a; INSERT INTO a TABLE original")
            both.use_nodes(forced)
            other.execute(f"BEGIN; UPDATE {schema}.a SET v = point(99, 99) WHERE id % 2 = 0")
            waiting = pool.submit(db.execute, statement)
            blocked = f"SELECT pg_blocking_pids({backend}) <> '{{}}'"
            try:
                wait_until(lambda blocked=blocked: other.value(blocked), "the lock", 20)
            finally:
                other.execute("COMMIT")
            results.append(sorted(waiting.result(), key=str))
    assert results[0]
    assert results[1] == results[0]
