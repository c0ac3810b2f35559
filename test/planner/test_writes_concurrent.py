"""A statement waits for another transaction's rows, and then ends as PostgreSQL's own plan does."""

import pytest
import writes
from writes import AROUND, NEAR, NEAREST

import switching
from harness.libpq import Connection, SqlError
from harness.server import wait_until

ROWS = 40
UPDATE = "UPDATE a SET n = a.n + b.n, m = a.v <-> b.v FROM {} WHERE " + NEAR + " RETURNING a, b.id"
LATERAL = f"LATERAL (SELECT b.id, b.v <-> a.v AS d {NEAREST} 2) x"
CLOSE_IDS = "SELECT p.id FROM a p JOIN a q ON p.v <-> q.v <= 10 AND p.id <> q.id"

STATEMENTS = {
    "update": UPDATE.format("b"),
    "update_key": UPDATE.format("b").replace("WHERE", "WHERE a.k = b.k AND"),
    "update_several": f"UPDATE a SET n = a.n + 1 FROM b WHERE {AROUND} RETURNING a",
    "inner_subquery": UPDATE.format("(SELECT DISTINCT ON (id) * FROM b) b"),
    "inner_with": "WITH c AS MATERIALIZED (TABLE b) " + UPDATE.format("c b"),
    "inner_function": UPDATE.format("all_of_b() b"),
    "inner_union": UPDATE.format("(TABLE b UNION ALL SELECT * FROM b WHERE id < 0) b"),
    "inner_join": UPDATE.format("(SELECT b.id, b.v, c.n FROM b JOIN b c USING (id)) b"),
    "delete": f"DELETE FROM a USING b WHERE {NEAR} RETURNING a, b",
    "delete_self": "DELETE FROM a USING a b WHERE a.v <-> b.v <= 10 AND a.id > b.id RETURNING a",
    "exists": f"DELETE FROM a WHERE EXISTS (SELECT FROM b WHERE {NEAR}) RETURNING a",
    "not_exists": f"DELETE FROM a WHERE NOT EXISTS (SELECT FROM b WHERE {NEAR}) RETURNING a",
    "merge": f"""MERGE INTO a USING b ON {NEAR} WHEN MATCHED THEN UPDATE SET n = a.n + b.n
                 WHEN NOT MATCHED THEN INSERT VALUES (-b.id, b.k, b.v)""",
    "merge_nearest": f"""MERGE INTO a t USING a ON t.id = a.id
                         WHEN MATCHED THEN UPDATE SET n = (SELECT b.id {NEAREST} 1)""",
    "set_nearest": f"UPDATE a SET n = (SELECT b.id {NEAREST} 1) RETURNING a",
    "set_row": f"UPDATE a SET (n, m) = (SELECT b.id, b.v <-> a.v {NEAREST} 1) RETURNING a",
    "set_twice": f"""UPDATE a SET n = (SELECT b.id {NEAREST} 1),
                     m = (SELECT count(*) FROM b WHERE {AROUND}) RETURNING a""",
    "where_count": f"DELETE FROM a WHERE (SELECT count(*) FROM b WHERE {AROUND}) > 2 RETURNING a",
    "where_join": f"UPDATE a SET n = n + 1 WHERE id < 0 OR id IN ({CLOSE_IDS}) RETURNING a",
    "set_pair_count": """UPDATE a SET n = (SELECT count(*) FROM b p JOIN b q
                         ON p.v <-> q.v <= 11 AND p.id > a.k) WHERE id < 9 RETURNING a""",
    "lock": f"SELECT a, b, a.v <-> b.v FROM a JOIN b ON {AROUND} FOR UPDATE",
    "lock_left": f"SELECT a, b FROM a LEFT JOIN b ON {NEAR} FOR SHARE OF a",
    "lock_limit": f"SELECT a, b FROM a JOIN b ON {NEAR} ORDER BY a.id LIMIT 9 FOR UPDATE",
    "lock_lateral": f"SELECT a, x.* FROM a, {LATERAL} FOR UPDATE OF a",
    "lock_scalar": f"SELECT a, (SELECT b.id {NEAREST} 1) FROM a FOR UPDATE",
}

# Each changes several rows, with and without a partner. A statement that does not lock b would not
# wait for it, so those rows of a are changed as well.
SOME = "id % 5 < 2"
TOUCH = f"UPDATE a SET n = 1000 WHERE {SOME}"
CHANGES = {
    "stays": f"UPDATE a SET n = 1000, v = v + point(0.1, 0) WHERE {SOME}",
    "leaves": f"UPDATE a SET v = CASE WHEN id > 6 THEN v + point(500, 0) END WHERE {SOME}",
    "enters": f"UPDATE a SET v = v + point(4, 0) WHERE {SOME}",
    "other_partner": f"UPDATE a SET v = v + point(10, 0) WHERE {SOME}",
    "key": f"UPDATE a SET k = k # 1 WHERE {SOME}",
    "partition": f"UPDATE a SET k = k # 2 WHERE {SOME}",
    "deleted": f"DELETE FROM a WHERE {SOME}",
    "b_moves": f"{TOUCH}; UPDATE b SET v = v - point(4, 0), n = -n WHERE id % 2 = 0",
    "b_key": f"{TOUCH}; UPDATE b SET k = k # 1 WHERE id % 2 = 0",
    "b_deleted": f"{TOUCH}; DELETE FROM b WHERE id % 2 = 0",
}


class Race:
    def __init__(self, both, other, layout):
        self.both, self.db, self.other, self.layout = both, both.db, other, layout
        writes.create(self.db, layout, ROWS)
        self.db.execute(
            """CREATE FUNCTION all_of_b() RETURNS SETOF b STABLE ROWS 40 LANGUAGE plpgsql
               AS 'BEGIN RETURN QUERY TABLE b; END'"""
        )
        other.execute(f"SET search_path = {self.db.value('SELECT current_schema')}")
        self.backend = self.db.value("SELECT pg_backend_pid()")

    def outcome(self, statement, change, level, ending):
        """The statement's rows and the tables after it, or else its SQLSTATE."""
        db, other = self.db, self.other
        writes.fill(db, self.layout, ROWS)
        other.execute(f"BEGIN ISOLATION LEVEL {level}; {change}")
        db.execute(f"BEGIN ISOLATION LEVEL {level}")
        db.send(statement)
        try:
            waits = f"SELECT pg_backend_pid() = ANY (pg_blocking_pids({self.backend}))"
            wait_until(lambda: other.value(waits), "the statement to wait for a lock", 20)
        finally:
            other.execute(ending)
        try:
            result = sorted(db.receive(), key=repr), writes.contents(db)
            db.execute("COMMIT")
        except SqlError as error:
            db.execute("ROLLBACK")
            return error.sqlstate
        return result

    def compare(self, statement, change, level="READ COMMITTED", ending="COMMIT"):
        self.both.use_nodes(False)
        expected = self.outcome(statement, CHANGES[change], level, ending)
        self.both.use_nodes(True)
        found = self.outcome(statement, CHANGES[change], level, ending)
        assert found == expected, f"{change}, {level}, {ending}"
        return expected


@pytest.fixture
def race(request, both):
    def start(statement, layout="plain"):
        race = Race(both, other, layout)
        both.use_nodes(True)
        writes.assert_engine_matches(both.db, statement)
        return race

    with Connection(request.config.option.server) as other:
        yield start


@pytest.mark.parametrize("name", STATEMENTS)
def test_read_committed(race, name):
    race = race(STATEMENTS[name])
    undisturbed = race.compare(STATEMENTS[name], "leaves", ending="ROLLBACK")
    for change in CHANGES:
        if change != "partition":
            assert not isinstance(outcome := race.compare(STATEMENTS[name], change), str)
            assert outcome != undisturbed


@pytest.mark.parametrize("layout", ["indexed", "partitioned", "inherited"])
@pytest.mark.parametrize(
    "name", ["update_key", "inner_subquery", "merge", "set_row", "where_count", "lock"]
)
def test_layouts(race, name, layout):
    race = race(STATEMENTS[name], layout)
    race.db.set("enable_partitionwise_join", "on")
    for change in ("stays", "other_partner", "partition", "b_moves"):
        race.compare(STATEMENTS[name], change)


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
@pytest.mark.parametrize("name", ["update", "delete", "merge", "set_nearest", "lock"])
def test_one_snapshot(race, name, level):
    race = race(STATEMENTS[name])
    for change in ("leaves", "deleted", "b_moves"):
        assert race.compare(STATEMENTS[name], change, level) == "40001"
    assert not isinstance(race.compare(STATEMENTS[name], "deleted", level, "ROLLBACK"), str)


@pytest.mark.parametrize(("rows", "lost_at"), [(3, 0), (switching.IN_ENGINE, 4)])
@pytest.mark.parametrize(
    "name", ["update", "inner_function", "delete_self", "set_twice", "where_join", "lock_lateral"]
)
def test_while_switching(race, name, rows, lost_at):
    race = race(STATEMENTS[name])
    switching.set_switches(race.db, rows, lost_at)
    for change in ("stays", "other_partner"):
        race.compare(STATEMENTS[name], change)
