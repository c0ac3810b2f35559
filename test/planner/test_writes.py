"""A write or a row lock through a node changes, returns and locks the rows that PostgreSQL does."""

import pytest
import writes
from writes import AROUND, NEAR, NEAREST

import switching
from harness.libpq import Connection, SqlError

LATERAL = f"LATERAL (SELECT b.id, b.v <-> a.v AS d {NEAREST} 1) x"

WRITES = {
    "update": f"UPDATE a SET n = b.n, m = a.v <-> b.v FROM b WHERE {NEAR} RETURNING a.*, b.*",
    "update_several": f"UPDATE a SET n = a.n + 1 FROM b WHERE {AROUND} RETURNING a.id, a.n",
    "update_key": f"""UPDATE a SET k = a.k + 2, v = b.v FROM b WHERE {NEAR} AND a.k = b.k
                      RETURNING a.tableoid::regclass, a, b""",
    "update_self": """UPDATE a SET v = a.v + point(500, 0) FROM a b
                      WHERE a.v <-> b.v <= 10 AND a.id < b.id RETURNING a.id""",
    "update_lateral": f"""UPDATE a t SET n = x.id, m = x.d FROM a, {LATERAL}
                          WHERE t.id = a.id RETURNING t.id, x""",
    "update_subquery": f"""UPDATE a SET n = b.total FROM (SELECT id, v, sum(n) OVER (ORDER BY id)
                           AS total FROM b) b WHERE {NEAR} RETURNING a.id, b""",
    "delete": f"DELETE FROM a USING b WHERE {NEAR} RETURNING a.id, b.id",
    "delete_self": "DELETE FROM a USING a b WHERE a.v <-> b.v <= 10 AND a.id > b.id RETURNING a.id",
    "delete_exists": f"DELETE FROM a WHERE EXISTS (SELECT FROM b WHERE {NEAR}) RETURNING id",
    "delete_not_exists": f"DELETE FROM a WHERE NOT EXISTS (SELECT FROM b WHERE {NEAR}) RETURNING a",
    "delete_by_count": f"DELETE FROM a WHERE (SELECT count(*) FROM b WHERE {AROUND}) > 3",
    "where_nearest": f"UPDATE a SET n = 1 WHERE (SELECT b.id % 3 {NEAREST} 1) = 0 RETURNING id",
    "set_nearest": f"UPDATE a SET n = (SELECT b.id {NEAREST} 1), k = k + 2 RETURNING *",
    "set_count": f"UPDATE a SET n = (SELECT count(*) FROM b WHERE {AROUND}) WHERE k > 0",
    "set_row": f"UPDATE a SET (n, m) = (SELECT b.id, b.v <-> a.v {NEAREST} 1) RETURNING *",
    "set_row_totals": f"UPDATE a SET (n, m) = (SELECT count(*), sum(b.n) FROM b WHERE {AROUND})",
    "set_twice": f"""UPDATE a SET n = (SELECT b.id {NEAREST} 1),
                     m = (SELECT sum(b.n) FROM b WHERE {AROUND})""",
    "set_two_rows": f"""UPDATE a SET (n, k) = (SELECT b.id, b.k {NEAREST} 1),
                        (m, id) = (SELECT sum(b.n), a.id FROM b WHERE {AROUND})""",
    "set_own_table": """UPDATE a SET v = (SELECT b.v FROM a b WHERE b.id <> a.id
                        ORDER BY b.v <-> a.v, b.id LIMIT 1)""",
    "merge": f"""MERGE INTO a USING b ON {NEAR}
                 WHEN MATCHED AND b.id % 5 = 0 THEN DELETE
                 WHEN MATCHED THEN UPDATE SET n = b.n, k = a.k + 2
                 WHEN NOT MATCHED THEN INSERT VALUES (-b.id, b.k, b.v)""",
    "merge_matched": f"MERGE INTO a USING b ON {NEAR} WHEN MATCHED THEN UPDATE SET n = b.n",
    "merge_nearest": f"""MERGE INTO a t
                         USING (SELECT id, k, v, (SELECT b.id {NEAREST} 1) AS n FROM a) s
                         ON t.id = s.id * 2 WHEN MATCHED AND s.n % 3 > 0 THEN UPDATE SET n = s.n
                         WHEN NOT MATCHED THEN INSERT (id, k, v, n)
                         VALUES (-s.id, s.k, s.v, s.n)""",
    "merge_count": f"""MERGE INTO a t USING a ON t.id = a.id
                       WHEN MATCHED THEN UPDATE SET n = (SELECT count(*) FROM b WHERE {AROUND})""",
    "with_update": f"""WITH moved AS (UPDATE a SET v = b.v FROM b WHERE {NEAR} RETURNING a.id)
                       SELECT count(*) FROM (TABLE moved LIMIT 2) first""",
    "with_unread": f"WITH gone AS (DELETE FROM a USING b WHERE {NEAR}) SELECT 1",
    "with_two": f"""WITH gone AS (DELETE FROM b WHERE id % 2 = 0 RETURNING *)
                    UPDATE a SET n = b.n FROM gone b WHERE {NEAR} RETURNING a.id""",
}

PAIRS = f"SELECT a.id, b.id FROM a JOIN b ON {AROUND}"
LOCKS = {
    "both": f"{PAIRS} AND a.k = 1 FOR UPDATE",
    "of_one": f"SELECT a.id, b.id FROM a JOIN b ON {NEAR} FOR SHARE OF b NOWAIT",
    "left": f"SELECT a.id, b.id FROM a LEFT JOIN b ON {NEAR} WHERE a.k > 0 FOR KEY SHARE OF a",
    "limit": f"{PAIRS} ORDER BY a.id, b.id LIMIT 5 OFFSET 2 FOR NO KEY UPDATE SKIP LOCKED",
    "lateral": f"SELECT a.id, x.* FROM a, {LATERAL} ORDER BY a.id LIMIT 4 FOR UPDATE OF a",
    "scalar": f"SELECT id, (SELECT b.id {NEAREST} 1) FROM a WHERE k = 1 FOR UPDATE",
    "in_subquery": f"SELECT * FROM ({PAIRS} ORDER BY 1, 2 FOR UPDATE) pairs LIMIT 3",
    "batch": f"""UPDATE a SET n = (SELECT b.id {NEAREST} 1) WHERE id IN
                 (SELECT id FROM a ORDER BY id LIMIT 20 FOR UPDATE SKIP LOCKED)""",
    "batch_in_with": f"""WITH a AS (SELECT * FROM a ORDER BY id LIMIT 20 FOR UPDATE)
                         SELECT a.id, x.id FROM a, {LATERAL}""",
}
STATEMENTS = WRITES | LOCKS

# PostgreSQL locks only as many rows of these subqueries as it comes to read.
LOCKED_A, LOCKED_B = "(SELECT * FROM a FOR UPDATE) a", "(SELECT * FROM b FOR SHARE) b"
LAZY_LOCKS = {
    "outer": f"SELECT a.id FROM {LOCKED_A} LEFT JOIN b ON {NEAR} LIMIT 3",
    "inner": f"SELECT a.id FROM a LEFT JOIN {LOCKED_B} ON {NEAR} LIMIT 1",
    "exists": f"SELECT id FROM a WHERE id = 2 AND EXISTS (SELECT FROM {LOCKED_B} WHERE {NEAR})",
    "empty_side": f"SELECT FROM a LEFT JOIN {LOCKED_B} ON {NEAR} WHERE a.n < 0",
    "lateral": f"SELECT a.id, x.id FROM {LOCKED_A}, {LATERAL} LIMIT 3",
    "scalar": f"SELECT (SELECT b.id {NEAREST} 1) FROM {LOCKED_A} LIMIT 3",
    "with": f"WITH a AS (SELECT * FROM a FOR UPDATE) SELECT x.id FROM a, {LATERAL} LIMIT 3",
    "with_inner": f"""WITH b AS (SELECT * FROM b FOR UPDATE)
                      SELECT EXISTS (SELECT FROM b WHERE {NEAR}) FROM a WHERE id IN (1, 2)""",
    "union": f"""SELECT x.id FROM (SELECT * FROM {LOCKED_A} UNION ALL TABLE b) a, {LATERAL}
                 LIMIT 3""",
    "filter": f"""SELECT x.id FROM a, {LATERAL}
                  WHERE EXISTS (SELECT FROM b WHERE b.id = a.id FOR UPDATE) LIMIT 3""",
    "level_above": f"SELECT * FROM (SELECT x.id FROM {LOCKED_A}, {LATERAL} OFFSET 0) s LIMIT 3",
}


def compare(both, statement, tables=("a", "b")):
    """Returns the effects, which are the same with the nodes off and forced."""
    both.use_nodes(False)
    expected = writes.effects(both.db, statement, tables)
    assert expected[1] != writes.contents(both.db, tables), "the statement does nothing"
    both.use_nodes(True)
    assert writes.effects(both.db, statement, tables) == expected
    writes.assert_engine_matches(both.db, statement)
    return expected


@pytest.mark.parametrize("layout", writes.LAYOUTS)
@pytest.mark.parametrize("name", STATEMENTS)
def test_statement(both, name, layout):
    writes.create(both.db, layout)
    compare(both, STATEMENTS[name])


@pytest.mark.parametrize("name", STATEMENTS)
def test_switching(both, name):
    writes.create(both.db, "partitioned" if len(name) % 2 else "plain")
    expected = compare(both, STATEMENTS[name])
    for rows, lost_at in [(1, 0), (7, 0), *((switching.IN_ENGINE, n) for n in (1, 3, 5)), (7, 6)]:
        switching.set_switches(both.db, rows, lost_at)
        assert writes.effects(both.db, STATEMENTS[name]) == expected, (rows, lost_at)
    switching.set_switches(both.db, switching.IN_ENGINE, 1)
    assert switching.LOST in writes.plan_run(both.db, STATEMENTS[name])


@pytest.mark.parametrize("layout", ["plain", "partitioned"])
@pytest.mark.parametrize(
    "name", ["update", "delete_self", "set_row", "merge", "merge_count", "of_one"]
)
def test_unforced(both, name, layout):
    writes.create(both.db, layout, 2500)
    both.use_nodes(False)
    expected = writes.effects(both.db, STATEMENTS[name])
    both.db.execute("RESET gpujoin.enable_distance_join")
    assert writes.effects(both.db, STATEMENTS[name]) == expected
    writes.assert_engine_matches(both.db, STATEMENTS[name])


@pytest.mark.parametrize(
    "statement",
    [
        WRITES["update_key"],
        f"DELETE FROM a USING b WHERE {NEAR} AND a.k = b.k RETURNING a, b",
        f"MERGE INTO a USING b ON {NEAR} AND a.k = b.k WHEN MATCHED THEN UPDATE SET k = 3 - a.k",
        f"{PAIRS} AND a.k = b.k FOR UPDATE",
        f"UPDATE a SET n = b.n FROM b WHERE {NEAR} AND a.k = b.k AND a.k = 2",
    ],
    ids=["update", "delete", "merge", "lock", "pruned"],
)
def test_partitionwise(both, statement):
    writes.create(both.db, "partitioned")
    both.db.set("enable_partitionwise_join", "on")
    compare(both, statement)


@pytest.mark.parametrize("action", ["NOTHING", "UPDATE SET n = excluded.n WHERE a.k > 0"])
def test_on_conflict(both, action):
    writes.create(both.db)
    compare(
        both,
        f"""INSERT INTO a (id, n) SELECT a.id * 2, b.n FROM a JOIN b ON {NEAR}
            ON CONFLICT (id) DO {action} RETURNING *""",
    )


@pytest.mark.parametrize("name", ["update", "delete", "merge", "set_row"])
def test_triggers(both, name):
    """One skips some rows and moves the other side, which the statement must not see."""
    writes.create(both.db)
    both.db.execute(
        """CREATE TABLE log (what text);
           CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
               UPDATE b SET v = point(-50, -50) WHERE id = OLD.id + 1;
               RETURN CASE WHEN OLD.id % 7 > 0 THEN coalesce(NEW, OLD) END; END $$;
           CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
               INSERT INTO log VALUES (concat(TG_OP, OLD, NEW)); RETURN NULL; END $$;
           CREATE TRIGGER meddle BEFORE UPDATE OR DELETE ON a
               FOR EACH ROW EXECUTE FUNCTION meddle();
           CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON a
               FOR EACH ROW EXECUTE FUNCTION note()"""
    )
    _, rows = compare(both, WRITES[name], ("a", "b", "log"))
    assert any(table == "log" for table, *_ in rows)


VIEWS = {
    "plain": "CREATE VIEW a AS SELECT * FROM base WHERE k > 0 WITH CHECK OPTION",
    "barrier": "CREATE VIEW a WITH (security_barrier) AS SELECT * FROM base WHERE k > 0",
    "trigger": """CREATE VIEW a AS SELECT * FROM base;
                  CREATE FUNCTION instead() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                      UPDATE base SET n = NEW.n WHERE id = OLD.id; RETURN OLD; END $$;
                  CREATE TRIGGER instead INSTEAD OF UPDATE OR DELETE ON a
                      FOR EACH ROW EXECUTE FUNCTION instead()""",
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("name", ["update", "delete", "set_row"])
def test_views(both, name, view):
    writes.create(both.db)
    both.db.execute(f"ALTER TABLE a RENAME TO base; {VIEWS[view]}")
    compare(both, WRITES[name], ("base", "b"))


@pytest.mark.parametrize("name", ["update", "delete", "merge_matched", "set_count", "of_one"])
def test_row_security(both, name):
    db = both.db
    writes.create(db)
    schema = db.value("SELECT current_schema")
    role = f"writer_{schema}"
    db.execute(
        f"""CREATE ROLE {role}; GRANT USAGE ON SCHEMA {schema} TO {role};
            GRANT ALL ON a, b TO {role};
            ALTER TABLE a ENABLE ROW LEVEL SECURITY; CREATE POLICY seen ON a USING (id % 5 > 0);
            ALTER TABLE b ENABLE ROW LEVEL SECURITY; CREATE POLICY seen ON b USING (id % 7 > 0);
            SET ROLE {role}"""
    )
    try:
        compare(both, STATEMENTS[name])
    finally:
        db.execute(f"RESET ROLE; DROP OWNED BY {role}; DROP ROLE {role}")


def test_merge_refuses_two_partners(both):
    writes.create(both.db)
    both.use_nodes(True)
    merge = f"MERGE INTO a USING b ON {AROUND} WHEN MATCHED"
    writes.assert_engine_matches(both.db, f"{merge} AND a.id = b.id THEN UPDATE SET n = 1")
    with pytest.raises(SqlError, match="cannot affect row a second time"):
        both.db.execute(f"{merge} THEN UPDATE SET n = 1")


@pytest.mark.parametrize("name", LAZY_LOCKS)
def test_no_lock_by_reading_ahead(both, name):
    writes.create(both.db)
    both.use_nodes(False)
    expected = writes.effects(both.db, LAZY_LOCKS[name])
    assert sum(is_locked for *_, is_locked in expected[1]) < 90
    both.use_nodes(True)
    assert writes.effects(both.db, LAZY_LOCKS[name]) == expected


def test_unordered_limit_locks_only_its_rows(both):
    writes.create(both.db)
    both.use_nodes(True)
    query = f"SELECT a::text, b::text FROM a JOIN b ON {NEAR} LIMIT 3 FOR UPDATE"
    pairs, rows = writes.effects(both.db, query)
    assert len(pairs) == 3
    assert {row for _, row, is_locked in rows if is_locked} == {r for pair in pairs for r in pair}
    writes.assert_engine_matches(both.db, query)


def test_rows_locked_by_another(request, both):
    writes.create(both.db)
    schema = both.db.value("SELECT current_schema")
    with Connection(request.config.option.server) as other:
        other.execute(f"BEGIN; SELECT FROM {schema}.a WHERE id % 2 = 1 FOR UPDATE")
        pairs, _ = compare(both, f"{PAIRS} ORDER BY 1, 2 LIMIT 9 FOR UPDATE OF a SKIP LOCKED")
        assert [a % 2 for a, _ in pairs] == [0] * 9
        compare(both, f"{PAIRS} WHERE a.id % 2 = 0 FOR UPDATE NOWAIT")
        with pytest.raises(SqlError, match="55P03"):
            both.db.execute(f"{PAIRS} FOR UPDATE NOWAIT")


def test_where_current_of(both):
    writes.create(both.db)
    query = f"SELECT a.id FROM a JOIN b ON {NEAR} ORDER BY a.id FOR UPDATE OF a"
    steps = f"DECLARE c CURSOR FOR {query}; MOVE 3 c; DELETE FROM a WHERE CURRENT OF c RETURNING id"
    both.use_nodes(False)
    expected = writes.effects(both.db, steps)
    assert expected[0] == [(4,)]
    both.use_nodes(True)
    assert writes.effects(both.db, steps) == expected
    writes.assert_engine_matches(both.db, f"DECLARE c CURSOR FOR {query}")


@pytest.mark.parametrize(
    "condition", ["has_room(a.id)", "(SELECT has_room(a.id))", "(SELECT (SELECT has_room(a.id)))"]
)
@pytest.mark.parametrize("in_view", [False, True], ids=["where", "view"])
@pytest.mark.parametrize(
    "change",
    [f"(SELECT b.id {NEAREST} 1) WHERE true", f"b.n FROM b WHERE {NEAR}"],
    ids=["subquery", "join"],
)
def test_function_that_sees_the_changes(both, change, in_view, condition):
    """It is to stop the statement after five rows, so no row may be tested ahead of its turn."""
    writes.create(both.db, "indexed")
    both.db.execute(
        f"""CREATE FUNCTION has_room(int) RETURNS bool VOLATILE LANGUAGE plpgsql
            AS 'BEGIN RETURN count(*) < 5 FROM a WHERE n > 0; END';
            CREATE VIEW roomy WITH (security_barrier) AS SELECT * FROM a WHERE {condition}"""
    )
    update = f"UPDATE {'roomy' if in_view else ''} a SET n = {change}"
    update += "" if in_view else f" AND {condition}"
    both.use_nodes(False)
    expected = writes.effects(both.db, update)
    both.db.execute("VACUUM FULL a")  # its dead rows could change PostgreSQL's order of the join
    both.use_nodes(True)
    assert writes.effects(both.db, update) == expected
    assert "Custom Scan" not in writes.plan_run(both.db, update)


@pytest.mark.parametrize(
    "statement",
    ["INSERT INTO taken SELECT a.id {}", "SELECT take(a.id) {}"],
    ids=["insert", "select"],
)
def test_a_volatile_filter_sees_the_rows_taken_so_far(both, statement):
    both.create("point")
    both.db.execute(
        """CREATE TABLE taken (id int8);
           CREATE FUNCTION take(int8) RETURNS int LANGUAGE sql
           AS 'INSERT INTO taken VALUES ($1) RETURNING 1';
           CREATE FUNCTION has_room(int8) RETURNS bool LANGUAGE plpgsql
           AS 'BEGIN RETURN count(*) < 5 FROM taken; END'"""
    )
    nearest = "FROM a, LATERAL (SELECT FROM b ORDER BY a.v <-> b.v LIMIT 1) n WHERE has_room(a.id)"
    both.use_nodes(True)
    both.db.execute(statement.format(nearest))
    assert both.db.value("SELECT count(*) FROM taken") == 5


def test_foreign_rows_are_not_locked_ahead(request, both):
    """postgres_fdw locks a row on its server as soon as it fetches it."""
    db = both.db
    if not db.execute("SELECT FROM pg_available_extensions WHERE name = 'postgres_fdw'"):
        pytest.skip("postgres_fdw")
    writes.create(db)
    schema = db.value("SELECT current_schema")
    locked = []
    for forced in (False, True):
        both.use_nodes(forced)
        db.execute(
            f"""BEGIN; CREATE EXTENSION IF NOT EXISTS postgres_fdw;
                CREATE SERVER {schema} FOREIGN DATA WRAPPER postgres_fdw
                    OPTIONS (host '{request.config.option.server}', port '5432', dbname 'postgres');
                CREATE USER MAPPING FOR postgres SERVER {schema} OPTIONS (user 'postgres');
                CREATE FOREIGN TABLE far (id int, v point) SERVER {schema}
                    OPTIONS (table_name 'a', fetch_size '1');
                SELECT FROM far a LEFT JOIN b ON {NEAR} LIMIT 3 FOR UPDATE OF a"""
        )
        locked.append(90 - len(db.execute("SELECT FROM a FOR UPDATE SKIP LOCKED")))
        db.execute("ROLLBACK")
    assert locked == [3, 3]
