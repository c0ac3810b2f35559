"""The rows that a node leaves to PostgreSQL's own plan, because the engine cannot serve them."""

import pytest

from differential import HASH, NEAREST, THRESHOLD
from harness import explain
from switching import IN_ENGINE, Switching, go_parallel, reasons, set_switches

STRAY_OUTER = "the engine cannot hold some outer rows"
STRAY_INNER = "the engine cannot hold some inner rows"
MANY_MATCHES = "a row has too many matches to hold"
BOXES = (
    "CASE WHEN id % {} = 0 THEN cube(ARRAY[id, 0], ARRAY[id + 3, 1]) ELSE cube(ARRAY[id, 0]) END"
)
ON_CUBES = {
    THRESHOLD: "SELECT a.id, b.id FROM a LEFT JOIN b ON a.v <-> b.v <= 1",
    NEAREST: """SELECT a.id, n.id FROM a,
                LATERAL (SELECT id FROM b ORDER BY b.v <-> a.v, id LIMIT 2) n""",
}


def create_cubes(both, table, rows, box_every):
    both.joins.need_extension("cube")
    both.db.execute(
        f"""CREATE TABLE {table} AS SELECT id, {BOXES.format(box_every)} AS v
            FROM generate_series(1, {rows}) id; ANALYZE {table}"""
    )


@pytest.mark.parametrize("workers", [False, True], ids=["serial", "parallel"])
@pytest.mark.parametrize("node", ON_CUBES)
def test_stray_outer_rows(both, node, workers):
    create_cubes(both, "a", 300, box_every=7)
    create_cubes(both, "b", 100, box_every=1000)
    if workers:
        go_parallel(both, "a", "b")
    switching = Switching(both, ON_CUBES[node], node)
    (found,) = switching.run(IN_ENGINE)
    assert (found["Native Rows"], found["Native Reason"]) == (300 // 7, STRAY_OUTER)
    for rows in (1, 6, 7, 8):
        switching.check(rows)
    for lost_at in range(1, 14):
        switching.check(IN_ENGINE, lost_at)


def test_stray_inner_rows_send_the_join_to_an_index(both):
    create_cubes(both, "a", 20_000, box_every=100_000)
    create_cubes(both, "b", 5000, box_every=2)
    both.db.execute("CREATE INDEX ON b USING gist (v); SET max_parallel_workers_per_gather = 0")
    query = """SELECT count(*), sum(d) FROM a,
               LATERAL (SELECT b.v <-> a.v AS d FROM b ORDER BY b.v <-> a.v LIMIT 1) n"""
    switching = Switching(both, query, NEAREST)
    both.db.set("gpujoin.force", False)
    (found,) = switching.run(0)
    assert (found["Native Rows"], found["Native Reason"]) == (20_000, STRAY_INNER)


@pytest.mark.parametrize("select", ["a.id, b.id", "count(*)"])
def test_zero_vectors_respect_keys(both, select):
    """Their cosine distance is NaN, which is above every number."""
    both.create("vector_cosine", rows=(40, 50))
    for table in "ab":
        both.db.execute(f"UPDATE {table} SET v = v - v WHERE id % 5 = 0 AND vector_norm(v) < 1e9")
    on = "1 - (a.v <=> b.v) > 0.9 AND a.tenant = b.tenant AND a.id < b.id"
    switching = Switching(both, f"SELECT {select} FROM a JOIN b ON {on}", THRESHOLD)
    assert switching.run(3)[0]["Native Rows"]
    assert switching.lose_at_each_request(IN_ENGINE) > 3


def test_a_row_given_back_keeps_every_column_that_equals_its_key(both):
    both.db.execute(
        """CREATE TABLE a AS SELECT id FROM generate_series(1, 20) id;
           CREATE TABLE c AS TABLE a;
           CREATE TABLE b AS SELECT id, -id AS x FROM generate_series(1, 20000) id;
           CREATE INDEX ON b (id); ANALYZE a, b, c;
           SET join_collapse_limit = 1; SET max_parallel_workers_per_gather = 0"""
    )
    both.hash_joins = True
    for key in "ac":
        partner = f"SELECT FROM b WHERE b.id = {key}.id AND b.x < -2"
        query = f"""SELECT count(*) FROM
                    (SELECT FROM a JOIN c ON c.id = a.id WHERE EXISTS ({partner}) OFFSET 0) j"""
        assert Switching(both, query, HASH).lose_at_each_request(IN_ENGINE) > 3


@pytest.mark.parametrize("inner", ["b", "a b"], ids=["two_tables", "self"])
def test_a_block_with_too_many_matches_is_done_in_smaller_ones(both, inner):
    both.db.execute(
        """CREATE TABLE a AS SELECT id, point(0, 0) AS v FROM generate_series(1, 1300) id;
           CREATE TABLE b AS TABLE a; ANALYZE a, b; SET max_parallel_workers_per_gather = 0"""
    )
    both.use_nodes(True)
    set_switches(both.db, IN_ENGINE)
    query = f"SELECT sum(a.id::int8 * b.id) FROM a JOIN {inner} ON a.v <-> b.v <= 1"
    assert both.db.value(query) == (1300 * 1301 // 2) ** 2
    node = explain.join_node(explain.analyze(both.db, query, timing=False), THRESHOLD)
    assert node["Native Rows"] == 0
    assert not node["Self Probe"]


@pytest.mark.parametrize(("limit", "native"), [("256MB", (1, {MANY_MATCHES})), ("1GB", (0, set()))])
def test_a_row_with_very_many_matches(both, limit, native):
    rows = 1_500_000
    both.db.set("gpujoin.host_memory_limit", limit)
    both.db.execute(
        """CREATE TABLE a AS SELECT id, point(id % 2 * 9, 0) AS v FROM generate_series(1, 3) id;
            ANALYZE a; SET max_parallel_workers_per_gather = 0"""
    )
    both.use_nodes(True)
    set_switches(both.db, IN_ENGINE)
    both.db.execute(
        f"""CREATE UNLOGGED TABLE b AS SELECT id, point(0, 0) AS v
            FROM generate_series(1, {rows}) id"""
    )
    query = "SELECT a.id, b.id FROM a LEFT JOIN b ON a.v <-> b.v <= 1"
    node = explain.join_node(explain.analyze(both.db, query, timing=False), THRESHOLD)
    assert node["Actual Rows"] == rows + 2
    assert (node["Native Rows"], reasons([node])) == native
