"""EXECUTE, settings, and what an ordinary role can do with objects of its own."""

import contextlib
import itertools

import pytest

from every_use import FORCE, USES, WORKERS, rows_of
from harness import explain
from harness.libpq import Connection, SqlError

STANDS_IN_FOR = [
    *((name, name) for name in USES if "_" in name),
    ("counted call", "eps_selfjoin"),
    ("counted call", "count"),
    ("threshold", "gpujoin_distance"),
    ("threshold", "int4eq"),
    ("threshold", "int4ne"),
    ("lateral", "point_distance"),
    ("lateral", "int4eq"),
    ("scalar", "point_distance"),
    ("hash", "int4eq"),
    ("counted join", "point_distance"),
    ("counted join", "float8le"),
    ("counted join", "count"),
    ("summed join", "int4eq"),
    ("summed join", "sum"),
]


def revoke(db, condition):
    for (function,) in db.execute(f"SELECT oid::regprocedure FROM pg_proc WHERE {condition}"):
        db.execute(f"REVOKE EXECUTE ON ROUTINE {function} FROM PUBLIC")


@pytest.mark.parametrize(("use", "function"), STANDS_IN_FOR)
def test_a_node_needs_execute_on_what_it_stands_in_for(db, refusal, use, function):
    node, query = USES[use]
    db.execute(f"{FORCE}; PREPARE kept AS {query}")
    assert node is None or explain.our_nodes(explain.planned(db, "EXECUTE kept"), node)
    revoke(db, f"proname = '{function}'")
    db.execute("SET ROLE reader")
    for statement in (query, "EXECUTE kept"):
        message = refusal(statement)
        assert "[42501]" in message
        assert message.endswith(function)


def test_a_node_needs_no_privilege_that_postgres_would_not(db):
    query = "SELECT a.id, b.id FROM a JOIN b ON a.g::text = b.g::text AND a.v <-> b.v < 3"
    expected = rows_of(db, query)
    revoke(db, "proname = 'hashtext'")
    db.execute(f"SET ROLE reader; {FORCE}")
    assert explain.our_nodes(explain.planned(db, query))
    assert rows_of(db, query) == expected


@pytest.mark.parametrize("revoked", ["", "gpujoin%"], ids=["schema", "internal functions"])
def test_a_join_needs_only_its_own_function(db, revoked):
    query = USES["eps_join"][1]
    expected = rows_of(db, query)
    revoke(db, f"proname LIKE '{revoked}'")
    db.execute(
        f"""CREATE VIEW pairs AS {query}; GRANT SELECT ON pairs TO reader; CREATE SCHEMA closed;
            ALTER EXTENSION gpujoin SET SCHEMA closed; SET ROLE reader; {WORKERS}"""
    )
    assert rows_of(db, "TABLE pairs") == expected
    assert (explain.join_figures(db, "TABLE pairs")["Readers"] == 1) == bool(revoked)


def test_a_text_id_needs_execute_on_its_cast(db, refusal):
    query = "SELECT id FROM eps_count('moods', 'x', 1, id_type => NULL::text)"
    db.execute(
        """CREATE TYPE mood AS ENUM ('calm'); CREATE TABLE moods AS SELECT 'calm'::mood id, 1 x;
           CREATE FUNCTION loudly(mood) RETURNS text RETURN upper(format('%s', $1));
           CREATE CAST (mood AS text) WITH FUNCTION loudly; GRANT SELECT ON moods TO reader"""
    )
    assert db.value(query) == "CALM"
    revoke(db, "proname = 'loudly'")
    assert "permission denied for function loudly" in refusal(f"SET ROLE reader; {query}")


@pytest.mark.parametrize("schema", ["own", "pg_temp"])
def test_objects_of_the_same_names_are_never_used(db, schema):
    query = """SELECT * FROM public.eps_join('public.left', 'x', 'public.b', 'x', 0.1,
               left_group_by => 'name', right_group_by => 'label',
               id_type => NULL::pg_catalog.text)"""
    db.execute(
        """CREATE TABLE "left" AS SELECT id, x, g::name AS name FROM a;
           ALTER TABLE b ADD label varchar; UPDATE b SET label = g"""
    )
    expected = sorted(db.execute(query))
    assert expected
    trap = "LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RAISE ''trap''; END'"
    db.execute(
        f"""GRANT CREATE ON SCHEMA public TO reader; SET ROLE reader;
            CREATE TABLE {schema}.b (id int, x float8);
            CREATE TABLE {schema}.left (LIKE {schema}.b);
            CREATE COLLATION {schema}."C" FROM "POSIX";
            CREATE FUNCTION {schema}.x(b) RETURNS float8 {trap};
            CREATE FUNCTION {schema}.gpujoin_read(gpujoin_read_order, text, int, text, float8)
            RETURNS bytea {trap};
            CREATE FUNCTION public.gpujoin_read(gpujoin_read_order, text, int, text, float8)
            RETURNS bytea {trap};
            CREATE DOMAIN {schema}.text AS int; CREATE DOMAIN {schema}.gpujoin_read_order AS oid;
            RESET ROLE; SET search_path = {schema}, pg_catalog, public"""
    )
    assert sorted(db.execute(query)) == expected


def test_what_a_role_adds_to_a_trusted_extension_is_not_trusted(tree, db, refusal):
    if not tree.has_extension("cube"):
        pytest.skip("cube")
    db.execute(
        f"""GRANT CREATE ON DATABASE postgres TO reader; SET ROLE reader; CREATE EXTENSION cube;
            CREATE TYPE own.cube AS ENUM ('corner'); ALTER EXTENSION cube ADD TYPE own.cube;
            CREATE FUNCTION own.cube_distance(point, point) RETURNS float8 IMMUTABLE
            LANGUAGE plpgsql AS 'BEGIN RETURN 0; END';
            ALTER EXTENSION cube ADD FUNCTION own.cube_distance; {FORCE}"""
    )
    assert "[42804]" in refusal("SELECT gpujoin_distance('corner'::own.cube, 'corner')")
    assert db.value("SELECT count(*) FROM a, b WHERE own.cube_distance(a.v, b.v) < 1") == 300**2
    genuine = "SELECT FROM a, b WHERE cube(a.x) <-> cube(b.x) < 1"
    assert explain.our_nodes(explain.planned(db, genuine))


@pytest.mark.parametrize("way", ["arguments", "record", "rows"])
def test_a_column_that_changes_its_type_during_a_join_is_an_error(db, refusal, way):
    more = [f"x{i}" for i in range(100 if way == "record" else 0)]
    if way == "rows":
        revoke(db, "proname = 'gpujoin_read'")
    db.execute(
        f"""SET ROLE reader; SET search_path = own, public;
            CREATE TABLE fickle AS SELECT 1 id, point(0, 0) v {"".join(f", 0 {c}" for c in more)};
            CREATE TABLE twin AS TABLE fickle; CREATE TABLE heir AS TABLE fickle;
            ALTER TABLE heir ALTER v TYPE bigint USING 8;
            CREATE FUNCTION change() RETURNS boolean LANGUAGE plpgsql AS 'BEGIN
                ALTER TABLE fickle ALTER v TYPE bigint USING 8; ALTER TABLE heir INHERIT fickle;
                RETURN true; END';
            CREATE VIEW changer AS SELECT * FROM twin WHERE change()"""
    )
    columns = ", ".join(["v", *more])
    message = refusal(f"SELECT * FROM eps_join('fickle', '{columns}', 'changer', '{columns}', 1)")
    assert 'a column of table "fickle" changed its type' in message


def test_internal_functions_and_types_do_no_harm_by_hand(db, refusal):
    functions = db.execute(
        "SELECT DISTINCT proname, pronargs FROM pg_proc WHERE proname LIKE 'gpujoin%'"
    )
    assert len(functions) >= 15
    db.execute("SET ROLE reader")
    values = ["NULL", "'1'", "1", "gpujoin_support(NULL)", "NULL::gpujoin_read_order"]
    for name, count in functions:
        for arguments in itertools.product(values, repeat=count):
            db.execute("SAVEPOINT attempt")
            with contextlib.suppress(SqlError):
                db.execute(f"SELECT {name}({', '.join(arguments)}) FROM generate_series(1, 2)")
            db.execute("ROLLBACK TO attempt; RELEASE attempt")

    # The order is the way to a job, so none may be made.
    for forgery in (
        "SELECT 1::oid::gpujoin_read_order",
        "SELECT 1::text::gpujoin_read_order",
        "SELECT '{1}'::gpujoin_read_order[]",
        "SELECT gpujoin_read_order_in('1')",
        """SELECT * FROM json_to_record('{"o": 1}') AS r (o gpujoin_read_order)""",
        "DO 'DECLARE o gpujoin_read_order := 1; BEGIN END'",
        "SELECT gpujoin_read(NULL, 1, 2) OVER ()",
    ):
        assert refusal(forgery)[1:6] in ("0A000", "42846")
    for forgery in (
        "CREATE DOMAIN own.d AS oid; CREATE CAST (own.d AS gpujoin_read_order) WITHOUT FUNCTION",
        """CREATE AGGREGATE own.read(gpujoin_read_order, VARIADIC "any")
           (STYPE = internal, SFUNC = gpujoin_read_row, FINALFUNC = gpujoin_read_finish)""",
        "CREATE FUNCTION own.f() RETURNS SETOF int SUPPORT gpujoin_support RETURN 1",
    ):
        assert refusal(forgery)[1:6] in ("42501", "42P13")


def test_only_a_superuser_installs_it(db, refusal):
    db.execute("DROP EXTENSION gpujoin; GRANT CREATE ON DATABASE postgres TO reader")
    assert "Must be superuser" in refusal("SET ROLE reader; CREATE EXTENSION gpujoin SCHEMA own")


def test_a_role_cannot_lift_a_limit_even_before_the_library_is_loaded(server, db, refusal):
    limits = ["gpujoin.cpu_threads", "gpujoin.device_memory_limit", "gpujoin.host_memory_limit"]
    db.execute("SET ROLE reader")
    for name in (*limits, "gpujoin.debug_devices"):
        assert "[42501]" in refusal(f"SET {name} = 0")
    for name in ("gpujoin.engine_idle_timeout", "gpujoin.total_memory_limit"):
        assert "[55P02]" in refusal(f"SET {name} = 1")

    with Connection(server.home, "reader") as fresh:
        for name in limits:
            fresh.set(name, 1000)
        assert fresh.value("SELECT count(*) > 0 FROM gpujoin_devices")
        assert [fresh.value(f"SHOW {name}") for name in limits] == ["0"] * len(limits)
