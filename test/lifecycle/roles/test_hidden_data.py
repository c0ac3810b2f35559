"""An ordinary role can use everything, and learns nothing that it could not SELECT."""

import json

import pytest

from differential import HASH, NEAREST, THRESHOLD
from every_use import FORCE, USES, WORKERS, answers, assert_ran, check_all, rows_of
from harness import explain
from harness.libpq import Connection
from harness.server import wait_until

# A join that read these rows would count them in a NOTICE, fail on their ids, or match them.
HIDE_ROWS = """ALTER TABLE b ADD owner name DEFAULT 'reader';
    INSERT INTO b SELECT id, x, y, v, g, 'other' FROM a;
    INSERT INTO b (id, owner) VALUES (0, 'other'); ANALYZE b;"""
HIDING = {
    "policy": """ALTER TABLE b ENABLE ROW LEVEL SECURITY;
                 CREATE POLICY mine ON b USING (owner = current_user)""",
    "barrier": """ALTER TABLE b RENAME TO all_of_b; REVOKE ALL ON all_of_b FROM reader;
                  CREATE VIEW b WITH (security_barrier) AS
                  SELECT * FROM all_of_b WHERE upper(owner) = upper(current_user);
                  GRANT SELECT ON b TO reader""",
}


@pytest.fixture(scope="module")
def expected(server):
    with server.connect() as db:
        return answers(db)


@pytest.mark.parametrize(
    ("hiding", "become", "parallel"),
    [
        ("policy", "SESSION AUTHORIZATION", False),
        ("policy", "ROLE", True),
        ("barrier", "ROLE", False),
    ],
)
def test_every_use_sees_just_the_roles_rows(db, expected, device, hiding, become, parallel):
    db.execute(f"{HIDE_ROWS} {HIDING[hiding]}; SET {become} reader")
    check_all(db, expected, device, parallel)
    assert not db.notices


def test_workers_have_the_rights_of_a_security_definer(db, expected, device, refusal):
    db.execute(
        f"""{HIDE_ROWS} {HIDING["policy"]}; {FORCE}; {WORKERS}; CREATE ROLE other;
            CREATE FUNCTION as_reader(query text) RETURNS SETOF text SECURITY DEFINER
            LANGUAGE plpgsql AS 'BEGIN RETURN QUERY EXECUTE query; END';
            CREATE FUNCTION plan_as_reader(query text, OUT plan text) SECURITY DEFINER
            LANGUAGE plpgsql AS $$ BEGIN
                EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan; END $$;
            ALTER FUNCTION as_reader OWNER TO reader; ALTER FUNCTION plan_as_reader OWNER TO reader;
            SET ROLE other"""
    )
    for name, (_, query) in USES.items():
        rows = db.execute(f"SELECT as_reader($$SELECT q::text FROM ({query}) q$$)")
        assert sorted(row for (row,) in rows) == expected[name], name
        (explained,) = json.loads(db.value(f"SELECT plan_as_reader($${query}$$)"))
        assert_ran(name, explained["Plan"], device, parallel=True)
        assert "[42501]" in refusal(query)


@pytest.mark.parametrize("granted", ["id, y, g", "x, y, v, g"])
def test_every_use_needs_each_column_that_it_reads(db, refusal, granted):
    db.execute(
        f"""{HIDE_ROWS} REVOKE ALL ON b FROM reader; GRANT SELECT ({granted}) ON b TO reader;
            SET ROLE reader; {FORCE}"""
    )
    for _, query in USES.values():
        assert refusal(query).startswith("[42501] ERROR:  permission denied for table b")
    assert not db.notices


def test_an_error_names_a_row_only_by_an_id_that_the_role_may_read(db, refusal):
    call = "SELECT eps_suggest('b', 'x, y', 3, metric => 'haversine')"
    db.execute("UPDATE b SET y = 91 WHERE id = 237; SET ROLE reader")
    assert "where id = 237" in refusal(call)
    db.execute("RESET ROLE; REVOKE ALL ON b FROM reader; GRANT SELECT (x, y) ON b TO reader")
    assert "out of range in one row" in refusal(f"SET ROLE reader; {call}")


SEEN = "seen(b.owner)"
PEEPING = [
    (THRESHOLD, f"SELECT a.id, b.id FROM a JOIN b ON a.v <-> point({SEEN}, b.y) < 0.1"),
    (THRESHOLD, f"SELECT a.id, b.id FROM a JOIN b ON a.v <-> b.v < 0.5 + {SEEN}"),
    (THRESHOLD, f"SELECT count(*) FROM a JOIN b ON a.v <-> b.v < 2 AND a.g = b.g + {SEEN}"),
    (HASH, f"SELECT a.id, b.id FROM a JOIN b ON a.id = b.g + {SEEN} AND {SEEN} < a.g + a.id + 1"),
    (HASH, f"SELECT a.g, sum(b.id) FROM a JOIN b ON a.id = b.g + {SEEN} GROUP BY 1"),
    *(
        (NEAREST, f"SELECT a.id, n.* FROM a, LATERAL (SELECT id, {SEEN} FROM b {rest} LIMIT 1) n")
        for rest in (
            f"ORDER BY a.v <-> point({SEEN}, b.y), id",
            f"WHERE {SEEN} = 0 ORDER BY a.v <-> b.v, id",
            f"WHERE a.g = b.g + {SEEN} AND a.x > {SEEN} ORDER BY a.v <-> b.v, {SEEN}, id",
        )
    ),
]


@pytest.mark.parametrize("hiding", HIDING)
def test_a_roles_own_function_is_shown_no_hidden_row(db, refusal, hiding):
    db.execute(
        f"""{HIDE_ROWS} CREATE FUNCTION seen(owner name) RETURNS int IMMUTABLE COST 0.0001
            LANGUAGE plpgsql AS $$ BEGIN ASSERT owner = 'reader', 'leak'; RETURN 0; END $$;
            SET ROLE reader; {FORCE}"""
    )
    assert all("leak" in refusal(query) for _, query in PEEPING)
    db.execute(f"RESET ROLE; {HIDING[hiding]}; SET ROLE reader")
    for node, query in PEEPING:
        assert explain.join_node(explain.analyze(db, query), node)["Actual Rows"] > 0


def told_about(db, query, role):
    """All that planning says, even if the query is then refused."""
    db.notices.clear()
    db.execute(
        f"""SET ROLE {role}; SET gpujoin.explain_choice = on;
            DO $do$ DECLARE line text; BEGIN
                FOR line IN EXPLAIN {query} LOOP RAISE NOTICE '%', line; END LOOP;
            EXCEPTION WHEN insufficient_privilege THEN NULL; END $do$; RESET ROLE"""
    )
    return list(db.notices)


PLAIN_JOINS = [
    "SELECT 1 FROM c, c d WHERE gpujoin_distance(c.v, d.v) < 1",
    """SELECT 1 FROM c, LATERAL
       (SELECT 1 FROM c d ORDER BY gpujoin_distance(c.v, d.v) LIMIT 1) n""",
]
LIMITS = {
    "no privilege": "REVOKE ALL ON c FROM reader",
    "other columns": "GRANT SELECT (id) ON c TO reader",
    "policy": """GRANT SELECT ON c TO reader; ALTER TABLE c ENABLE ROW LEVEL SECURITY;
                 CREATE POLICY later ON c USING (id > 9)""",
}


@pytest.fixture
def spread(db):
    db.execute(
        """CREATE TABLE c AS SELECT id, id AS x, ARRAY[id, 0]::float8[] AS v
           FROM generate_series(1, 5000) id; ANALYZE c"""
    )


def assert_tells_only_the_owner(db, queries, change):
    before = {(q, role): told_about(db, q, role) for q in queries for role in ("reader", "NONE")}
    db.execute(change)
    for (query, role), told in before.items():
        assert (told_about(db, query, role) == told) == (role == "reader"), (query, role, told)


def rewritten(column, value):
    """The table keeps its numbers of rows and pages, which anyone may know."""
    return f"ALTER TABLE c ALTER {column} TYPE {value}; ANALYZE c"


@pytest.mark.usefixtures("spread")
@pytest.mark.parametrize("limit", LIMITS)
def test_plans_do_not_depend_on_hidden_values(db, limit):
    db.execute(LIMITS[limit])
    estimated = [
        "SELECT * FROM eps_selfjoin('c', 'x', 1)",
        "SELECT * FROM eps_selfjoin('c', 'v', 1, group_by => 'x')",
    ]
    assert_tells_only_the_owner(db, estimated, rewritten("x", "int USING 0"))


@pytest.mark.usefixtures("spread")
def test_planning_a_node_reads_no_row(db):
    """So it cannot tell any role of a value that the engine would not take."""
    before = [told_about(db, query, "NONE") for query in PLAIN_JOINS]
    assert all("Custom Scan (Gpu" in "".join(told) for told in before)
    db.execute(rewritten("v", "float8[] USING CASE id WHEN 1 THEN '{1,2,3}' ELSE v END"))
    assert [told_about(db, query, "NONE") for query in PLAIN_JOINS] == before


def test_a_view_over_a_function_lends_no_privilege(db, expected, refusal):
    db.execute(
        f"""CREATE VIEW pairs AS {USES["eps_selfjoin"][1]}; GRANT SELECT ON pairs TO reader;
            SET ROLE reader"""
    )
    assert rows_of(db, "TABLE pairs") == expected["eps_selfjoin"]
    db.execute("RESET ROLE; REVOKE ALL ON b FROM reader; SET ROLE reader")
    assert "permission denied for table b" in refusal("TABLE pairs")


def test_activity_shows_a_join_to_those_who_could_see_its_query(server, db):
    def seen_by(role):
        db.execute(f"SET ROLE {role}")
        rows = db.execute(f"SELECT to_json(j) FROM gpujoin_activity j WHERE pid = {pid}")
        return {key for (row,) in rows for key, value in row.items() if value is not None}

    db.execute(
        """CREATE ROLE stranger; CREATE ROLE member IN ROLE reader;
           CREATE ROLE distant NOINHERIT IN ROLE reader"""
    )
    with Connection(server.home, "reader") as joining:
        pid = joining.value("SELECT pg_backend_pid()")
        joining.execute(
            """SET gpujoin.batch_rows = 10; BEGIN;
               DECLARE c CURSOR FOR SELECT * FROM eps_selfjoin('b', 'v', 99); FETCH 1 FROM c"""
        )
        for role in ("reader", "member"):
            assert {"pid", "kind", "build_rows"} <= seen_by(role), role
        assert seen_by("stranger") == seen_by("distant") == {"pid"}
    wait_until(lambda: not seen_by("reader"), "the join to end")
