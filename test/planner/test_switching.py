"""A node that changes between the engine and PostgreSQL's own plan, at any row or request."""

import pytest
from test_join_trees import DISTANCES, EQUALITIES, Generator
from test_queries import FUSED, QUERIES, TAKEN, outcome, uses

import shapes
from differential import HASH, NEAREST, THRESHOLD
from harness import explain
from switching import (
    IN_ENGINE,
    LOST,
    Switching,
    go_parallel,
    reasons,
    set_switches,
    used_both_ways,
)

WORKERS = pytest.mark.parametrize("workers", [False, True], ids=["serial", "parallel"])
NEAR = "a.v <-> b.v <= 0.8"
TOP = "(SELECT b.id, b.v <-> a.v AS d FROM {} ORDER BY b.v <-> a.v, b.id LIMIT 3) n"
KEY = "a.n4 = b.n4"


def joins_on(on):
    return {
        "inner": f"SELECT a.id, a.tag, b.id, b.tag FROM a JOIN b ON {on}",
        "left": f"SELECT a.id, b.tag FROM a LEFT JOIN b ON {on} AND (a.id + b.id) % 3 > 0",
        "semi": f"SELECT a.id FROM a WHERE EXISTS (SELECT FROM b WHERE {on} AND a.tag <> b.tag)",
        "anti": f"SELECT a.id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE {on} AND a.tag < b.tag)",
    }


POINT_JOINS = {
    **joins_on(NEAR),
    "count": f"SELECT count(*) FROM a JOIN b ON {NEAR}",
    "count_by_row": f"SELECT a.id, count(*), count(b.tag) FROM a LEFT JOIN b ON {NEAR} GROUP BY 1",
    "band": f"SELECT a.id, b.id FROM a JOIN b ON {NEAR} AND b.id BETWEEN a.id - 9 AND a.id + 9",
    "guarded": """SELECT a.id, b.id FROM a JOIN b ON a.id < b.id AND b.id > 0
                  AND a.v <-> (b.v::text)::point <= 0.8""",
    "paced": """SELECT a.id FROM a WHERE EXISTS
                (SELECT FROM b WHERE a.v <-> (b.v::text)::point <= 0.8)""",
    "nearest": f"SELECT a.id, n.* FROM a, LATERAL {TOP.format('b')}",
    "nearest_left": f"""SELECT a.id, n.* FROM a
                        LEFT JOIN LATERAL {TOP.format("b WHERE b.tag < a.tag")} ON n.d < 1""",
    "nearest_in_order": """SELECT a.id, n.id FROM (SELECT * FROM a ORDER BY id OFFSET 0) a,
                            LATERAL (SELECT id FROM b ORDER BY b.v <-> a.v, id LIMIT 1) n
                            ORDER BY a.id""",
}
KEY_JOINS = {
    **joins_on(KEY),
    "hashed": "SELECT a.id, b.id, a.amount FROM a JOIN b ON a.word = b.word",
}
FUSED_JOINS = {
    "total": f"SELECT count(*), sum(a.n2), min(b.n8), avg(b.id) FROM a JOIN b ON {KEY}",
    "groups": f"""SELECT a.tenant, count(b.n2), max(b.n4), sum(a.n8)
                  FROM a LEFT JOIN b ON {KEY} GROUP BY 1""",
}
SELF_JOINS = {
    "pairs": f"SELECT a.id, b.id FROM a JOIN a b ON {NEAR}",
    "count": f"SELECT count(*) FROM a JOIN a b ON {NEAR} AND a.id < b.id",
    "nearest": f"SELECT a.id, n.* FROM a, LATERAL {TOP.format('a b')}",
}


def prepare(both, workers):
    if workers:
        go_parallel(both, "a", "b")


def switch_and_lose(switching, workers, outer_rows):
    """A parallel query is slow to start, so it is tried at fewer points."""
    steps = (1, 4) if workers else range(1, outer_rows + 2)
    assert sum(used_both_ways(switching.run(rows)) for rows in steps)
    if not workers:
        assert switching.lose_at_each_request(IN_ENGINE) > 3
        assert switching.lose_at_each_request(outer_rows // 4) > 3
        return
    (node,) = switching.run(IN_ENGINE, 1)
    assert node["Parallel Aware"]
    assert node["Native Reason"] == LOST
    for lost_at in range(2, 14):
        switching.check(2 if lost_at % 2 else IN_ENGINE, lost_at)


NEVER_PARALLEL = ("paced", "nearest_in_order")


@pytest.mark.parametrize(
    ("name", "workers"),
    [(name, False) for name in POINT_JOINS]
    + [(name, True) for name in POINT_JOINS if name not in NEVER_PARALLEL],
)
def test_joins_on_points(both, name, workers):
    both.create("point", rows=(30, 40))
    prepare(both, workers)
    both.db.set("gpujoin.batch_rows", 30)
    node = NEAREST if name.startswith("nearest") else THRESHOLD
    switch_and_lose(Switching(both, POINT_JOINS[name], node), workers, 30)


@WORKERS
@pytest.mark.parametrize("name", KEY_JOINS)
def test_joins_on_keys(both, name, workers):
    both.create_keyed(rows=(30, 40))
    prepare(both, workers)
    both.db.set("gpujoin.batch_rows", 30)
    switch_and_lose(Switching(both, KEY_JOINS[name], HASH), workers, 30)


@WORKERS
@pytest.mark.parametrize("name", FUSED_JOINS)
def test_fused_aggregates_are_all_or_nothing(both, name, workers):
    both.create_keyed()
    prepare(both, workers)
    switching = Switching(both, FUSED_JOINS[name], HASH)
    (node,) = switching.run(1)
    assert node["Fused Aggregates"]
    assert node["Native Rows"] == 0
    assert {switching.run(1, at)[0]["Native Rows"] for at in range(1, 14)} - {0} in ({70}, {90})


@WORKERS
@pytest.mark.parametrize("name", SELF_JOINS)
def test_self_probes(both, name, workers):
    both.create("point", rows=(80, 10), layout="odd" if name == "nearest" else "plain")
    prepare(both, workers)
    both.db.set("gpujoin.batch_rows", 60)
    switching = Switching(both, SELF_JOINS[name])
    assert switching.run(IN_ENGINE)[0]["Self Probe"]
    assert switching.lose_at_each_request(IN_ENGINE) > 3


INNER_SIDES = {
    "table": "b",
    "changed_table": "(SELECT * FROM b WHERE id % 3 = o.i % 3) b",
    "subquery": "(SELECT * FROM b OFFSET 0) b",
    "changed_subquery": "(SELECT * FROM b WHERE id % 3 = o.i % 3 OFFSET 0) b",
    "volatile": "(SELECT * FROM b WHERE random() < 2) b",
    "function": "(SELECT id, point(id / 9.0, 1) AS v FROM generate_series(o.i, 30) id) b",
    "values": "(VALUES (1, point(0, o.i)), (2, point(1, 1)), (3, point(2, 0))) b(id, v)",
}
RESCANNED = {
    THRESHOLD: f"SELECT a.id, b.id FROM a LEFT JOIN {{}} ON {NEAR}",
    NEAREST: f"SELECT a.id, n.id FROM a, LATERAL {TOP}",
    HASH: "SELECT a.id, b.id FROM a LEFT JOIN {} ON a.id / 2 = b.id",
}


@pytest.mark.parametrize(
    ("node", "inner"),
    [(n, i) for n in RESCANNED for i in INNER_SIDES if n != NEAREST or "table" in i],
)
def test_rescans(both, node, inner):
    """Every other scan is cut short."""
    both.create("point", rows=(20, 30))
    both.hash_joins = node == HASH
    join = f"{RESCANNED[node].format(INNER_SIDES[inner])} WHERE a.id <> o.i"
    query = f"""SELECT i, (SELECT CASE WHEN i % 2 = 0 THEN count(*) ELSE sum(x * 100 + y) END FROM
                           ({join} LIMIT CASE WHEN i % 2 = 0 THEN i END) j(x, y))
                FROM generate_series(1, 5) o(i)"""
    switching = Switching(both, query, node)
    assert sum(used_both_ways(switching.run(rows)) for rows in (1, 2, 3, 7, 19))
    assert switching.lose_at_each_request(IN_ENGINE) > 3
    assert switching.lose_at_each_request(7) > 3


SHARED_INNER_SIDES = {
    "union": "(TABLE b UNION ALL SELECT * FROM a WHERE id % 2 = 0 OFFSET 0) b",
    "grouped": "(SELECT min(id) AS id, point(avg(v[0]), 0) AS v FROM b GROUP BY id / 2) b",
    "volatile": "(SELECT * FROM b WHERE clock_timestamp() IS NOT NULL) b",
    "function": "(SELECT id, point(id / 9.0, 1) AS v FROM generate_series(1, 30) id) b",
}


@pytest.mark.parametrize("inner", SHARED_INNER_SIDES)
@pytest.mark.parametrize("node", [THRESHOLD, HASH])
def test_each_worker_has_all_of_a_shared_inner_side(both, node, inner):
    both.create("point", rows=(60, 60))
    both.hash_joins = node == HASH
    prepare(both, True)
    switching = Switching(both, RESCANNED[node].format(SHARED_INNER_SIDES[inner]), node)
    assert used_both_ways(switching.run(2))
    for lost_at in (1, 3, 5, 8):
        switching.check(IN_ENGINE, lost_at)


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN"])
def test_a_row_is_taken_from_an_index_scan(both, join):
    """From PostgreSQL 17 on, a sort by a second key can stand above the scan."""
    order = ", b.id" if int(both.db.value("SHOW server_version_num")) >= 170000 else ""
    both.create("point", rows=(30, 400), layout="plain")
    both.db.execute(
        """CREATE TABLE c AS TABLE b; CREATE INDEX ON c USING gist (v); ANALYZE c;
           SET enable_sort = off; SET jit = off"""
    )
    switching = Switching(
        both,
        f"""SELECT a.id, n.d FROM a {join} LATERAL (SELECT b.v <-> a.v AS d FROM c b
            WHERE b.id % 40 = a.id * 2 ORDER BY b.v <-> a.v{order} LIMIT 3) n ON true""",
    )
    for rows in (2, 3, 5, 11):
        (node,) = switching.run(rows)
        (given,) = explain.our_nodes(node, "JoinInput")
        assert any(n["Node Type"] == "Index Scan" for n in explain.nodes(node))
        assert node["Native Rows"] < round(given["Actual Rows"] * given["Actual Loops"])


def test_a_late_worker_keeps_off_a_build_that_missed_its_rows(both):
    """The first row is slow to read, and only the rows on its page meet the last inner rows."""
    both.db.execute(
        """CREATE TABLE a AS SELECT id, point(id, 0) AS v FROM generate_series(100, 1, -1) id;
           CREATE TABLE b AS SELECT id, v::text FROM a"""
    )
    prepare(both, True)
    outer = "(SELECT * FROM a WHERE pg_sleep(id / 100 * 0.2) IS NOT NULL) a"
    on = "a.id + b.id > 2 * b.id AND a.v <-> b.v::point <= 1"
    holds_the_job = "pg_sleep((a.id = 1)::int * 0.3)::text"
    query = f"SELECT a.id, b.id, {holds_the_job} FROM {outer} LEFT JOIN b ON {on}"
    switching = Switching(both, query, THRESHOLD)
    (node,) = switching.run(1)
    assert node["Parallel Aware"]
    assert node["Native Rows"]


@pytest.mark.parametrize("name", ["inner", "count", "nearest"])
def test_a_rescanned_gather(both, name):
    both.create("point", rows=(30, 40))
    prepare(both, True)
    both.db.execute("SET enable_material = off")
    query = (
        f"SELECT * FROM generate_series(1, 3) i LEFT JOIN ({POINT_JOINS[name]} OFFSET 0) j ON true"
    )
    switching = Switching(both, query)
    (node,) = switching.run(2)
    assert node["Parallel Aware"]
    assert node["Native Rows"]
    assert max(n["Actual Loops"] for n in explain.nodes(explain.analyze(both.db, query))) >= 3
    for lost_at in (1, 3, 6, 9):
        switching.check(2, lost_at)
        switching.check(IN_ENGINE, lost_at)


@pytest.mark.parametrize("name", ["inner", "anti", "nearest"])
def test_a_cursor_fetched_row_by_row(both, name):
    both.create("point", rows=(30, 40))
    db, switching = both.db, Switching(both, POINT_JOINS[name])
    assert used_both_ways(switching.run(3))
    for lost_at in (0, 4, 9, 14):
        set_switches(db, 3, lost_at)
        db.execute(f"BEGIN; DECLARE c SCROLL CURSOR FOR {switching.query}")
        rows = [row for _ in switching.expected for row in db.execute("FETCH c")]
        assert not db.execute("FETCH c")
        assert sorted(map(repr, rows)) == switching.expected
        assert repr(db.execute("FETCH BACKWARD ALL FROM c")) == repr(rows[::-1])
        db.execute("COMMIT")


@WORKERS
@pytest.mark.parametrize("partitionwise", [False, True], ids=["whole", "partitionwise"])
def test_partitioned_tables(both, partitionwise, workers):
    both.create("point", rows=(40, 50))
    for table in "ab":
        both.db.execute(
            f"""CREATE TABLE p{table} (LIKE {table}) PARTITION BY LIST (tenant);
                CREATE TABLE p{table}1 PARTITION OF p{table} FOR VALUES IN (1, 3);
                CREATE TABLE p{table}2 (v point, radius float8, tag text, tenant int, id int);
                ALTER TABLE p{table} ATTACH PARTITION p{table}2 FOR VALUES IN (2);
                INSERT INTO p{table} SELECT * FROM {table} WHERE tenant > 0; ANALYZE p{table}"""
        )
    if workers:
        both.go_parallel("pa1", "pa2", "pb1", "pb2")
    both.db.set("enable_partitionwise_join", partitionwise)
    join = f"FROM pa a LEFT JOIN pb b ON a.tenant = b.tenant AND {NEAR}"
    for query in (
        f"SELECT a::text, b::text {join}",
        f"SELECT a.tag, count(b.id) {join} GROUP BY 1",
    ):
        switching = Switching(both, query)
        assert used_both_ways(switching.run(2))
        for lost_at in (2, 5, 8):
            switching.check(2, lost_at)


@WORKERS
@pytest.mark.parametrize(
    "conditions", [DISTANCES, DISTANCES + 2 * EQUALITIES], ids=["near", "hash"]
)
def test_join_trees(both, rng, conditions, workers):
    both.create("point", rows=(24, 30))
    both.hash_joins = conditions != DISTANCES
    prepare(both, workers)
    switched = 0
    for draw in range(20 if workers else 80):
        generator = Generator(rng, conditions)
        switching = Switching(both, generator.query() if draw % 3 else generator.aggregation(), "")
        switched += used_both_ways(switching.run(rng.integers(1, 6)))
        switching.check(rng.choice([IN_ENGINE, 3]), rng.integers(1, 12))
    assert switched


@pytest.mark.parametrize("node", [THRESHOLD, NEAREST, HASH])
def test_generated_shapes(both, rng, node):
    spelling = both.create_keyed() if node == HASH else both.create("point")
    seen = []
    for draw in range(24):
        set_switches(both.db, rng.integers(1, 9), rng.integers(1, 20) if draw % 2 else 0)
        if node == HASH:
            options = shapes.random_options(rng, shapes.HASH_CHOICES)
            seen.append(shapes.compare_hash(both, **options))
        elif node == NEAREST:
            options = shapes.random_options(rng, shapes.NEAREST_CHOICES)
            seen.append(shapes.compare_nearest(both, spelling, **options))
        else:
            options = shapes.random_options(rng, shapes.THRESHOLD_CHOICES)
            seen.append(shapes.compare_threshold(both, spelling, **options))
    assert used_both_ways(seen)
    assert LOST in reasons(seen)


@pytest.mark.parametrize(
    ("node", "choice", "needs", "text"), [query for query in QUERIES if query.values[1] == TAKEN]
)
def test_written_query(both, rng, node, choice, needs, text):
    db = both.db
    both.joins.need_extension(needs)
    if node in (HASH, FUSED):
        both.create_keyed()
    else:
        both.create("point")
    text = text.replace("{schema}", db.value("SELECT current_schema"))
    setup, _, statement = text.strip(";\n").rpartition(";\n")
    expected = outcome(db, setup, statement)

    both.use_nodes(True)
    db.set("gpujoin.force", False)
    assert outcome(db, setup, statement) == expected, "by cost"
    db.set("gpujoin.force", True)
    for rows, lost_at in ((3, 0), (20, rng.integers(1, 14)), (IN_ENGINE, rng.integers(1, 10))):
        set_switches(db, rows, lost_at)
        assert outcome(db, setup, statement) == expected, f"every {rows}, lost at {lost_at}"
    db.execute(f"BEGIN; {setup}")
    assert uses(db.value(f"EXPLAIN (VERBOSE, FORMAT JSON) {statement}")[0]["Plan"], node)
    db.execute("ROLLBACK")
