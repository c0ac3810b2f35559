"""A query that works without gpujoin works with a node forced, and keeps the node where it can."""

import pytest
from poisoned import (
    AT,
    BOX,
    BT,
    BTREE,
    GIST,
    NEAR,
    ON_ID,
    PAIRS,
    SAME,
    TABLES,
    THIN_OUT,
    exists,
    promise_rows,
    random_query,
    top,
)

from differential import HASH, NEAREST, THRESHOLD
from harness import explain
from harness.libpq import SqlError

KEPT = {
    "the table's own filter": (
        THRESHOLD,
        f"{PAIRS} a JOIN b ON {AT} <-> {BT} <= 1 WHERE a.z > 0 AND b.z > 0",
    ),
    "an equality": (THRESHOLD, f"{PAIRS} a JOIN b ON {SAME} AND {AT} <-> {BT} <= 5"),
    "an equality in a left join": (
        THRESHOLD,
        f"{PAIRS} a LEFT JOIN b ON {SAME} AND {AT} <-> {BT} <= 5",
    ),
    "a comparison": (THRESHOLD, f"{PAIRS} a JOIN b ON a.id > b.id AND a.v <-> {BT} <= 1"),
    "a range": (
        THRESHOLD,
        f"{PAIRS} a JOIN b ON b.k BETWEEN a.k - 1 AND a.k + 1 AND {AT} <-> {BT} <= 1",
    ),
    "a condition on the kept side": (
        THRESHOLD,
        f"{PAIRS} a LEFT JOIN b ON a.z > 0 AND {AT} <-> b.v <= 1",
    ),
    "a radius": (THRESHOLD, f"{PAIRS} a JOIN b ON {SAME} AND a.v <-> b.v <= 5 / a.z"),
    "a radius of the other side": (
        THRESHOLD,
        f"{PAIRS} a LEFT JOIN b ON {SAME} AND a.v <-> b.v <= 5 / b.z",
    ),
    "a count": (THRESHOLD, f"SELECT count(*) FROM a JOIN b ON {SAME} AND {AT} <-> {BT} <= 5"),
    "a key after the distance": (
        THRESHOLD,
        f"{PAIRS} a JOIN b ON {NEAR} AND a.id / a.z / 1 < b.id / b.z / 1",
    ),
    "no inner row": (THRESHOLD, f"{PAIRS} a LEFT JOIN b ON {AT} <-> b.v <= 1 AND b.id < 0"),
    "no outer row": (THRESHOLD, f"{PAIRS} a JOIN b ON a.v <-> {BT} <= 1 AND a.id < 0"),
    "no row for a constant radius": (
        THRESHOLD,
        f"{PAIRS} a JOIN b ON a.v <-> b.v <= 1 / (SELECT min(z) FROM a) AND a.id < 0",
    ),
    "a filter behind an index": (
        THRESHOLD,
        f"{PAIRS} a JOIN b ON {BOX} AND {NEAR} WHERE 1 / b.z > 0 AND a.id < 9",
        GIST,
    ),
    "the first match": (THRESHOLD, exists(f"a.v <-> {BT} <= 1")),
    "the first match of an anti join": (THRESHOLD, exists(f"a.v <-> {BT} <= 1", "NOT")),
    "nearest of one tenant": (NEAREST, top(SAME, f"{AT} <-> {BT}")),
    "nearest of earlier rows": (NEAREST, top("b.id < a.id", f"a.v <-> {BT}")),
    "nearest under a guard": (NEAREST, top("a.z > 0", f"{AT} <-> b.v")),
    "nearest of no rows": (NEAREST, top("b.id < 0", f"{AT} <-> b.v")),
    "nearest for no rows": (NEAREST, top("true", f"a.v <-> {BT}") + " WHERE a.id < 0"),
    "a key with no other row": (HASH, f"{PAIRS} a JOIN b ON a.k = b.k / b.z WHERE a.id < 0"),
    "a condition after a key": (HASH, f"{PAIRS} a JOIN b ON a.k = b.k AND a.id / b.z > 7"),
    "a filter behind a B-tree": (
        HASH,
        f"{PAIRS} a JOIN b ON a.k = b.k WHERE 1 / b.z > 0 AND a.id < 4",
        BTREE,
    ),
}
THIRD = "JOIN (SELECT id FROM b WHERE id < 3) c ON c.id = a.id"
ANY_PLAN = {
    "a limit": f"{PAIRS} a JOIN b ON {AT} <-> b.v <= 1 AND b.z > 0 LIMIT 0 + 3",
    "a limit on the nearest": top(order=f"{AT} <-> b.v") + " LIMIT 3",
    "a limit above a subquery": f"SELECT * FROM ({top(order=f'{AT} <-> b.v')} OFFSET 0) s LIMIT 3",
    "an EXISTS of the join": f"SELECT EXISTS (SELECT FROM a JOIN b ON {AT} <-> {BT} <= 1)",
    "a later join": f"{PAIRS} a JOIN b ON {AT} <-> b.v <= 1 {THIRD}",
    "a later join than the nearest": f"{top(order=f'{AT} <-> b.v')} WHERE a.id IN "
    "(SELECT id FROM b WHERE id < 3)",
    "a later match": exists(f"{NEAR} AND 1 / (b.id - a.id - 40) < 2"),
}


@pytest.fixture
def tables(both):
    both.db.execute(TABLES)
    return both


def plain_rows(both, query):
    both.use_nodes(False)
    return both.db.execute(f"SET LOCAL max_parallel_workers_per_gather = 0; {query}")


def assert_same_outcome(both, query, expected):
    both.use_nodes(True)
    found = both.db.execute(query)
    if "LIMIT" in query.rpartition(")")[2]:
        assert len(found) == len(expected)
    else:
        assert sorted(map(repr, found)) == sorted(map(repr, expected))


@pytest.mark.parametrize("parallel", [False, True], ids=["serial", "parallel"])
@pytest.mark.parametrize("name", KEPT)
def test_the_node_runs_behind(tables, name, parallel):
    node, query, *setup = KEPT[name]
    tables.hash_joins = node == HASH
    tables.db.execute(f"{''.join(setup)}; ANALYZE b")
    if parallel:
        tables.go_parallel("a", "b")
        tables.parallel = False  # workers are allowed, and need not be used
    tables.compare(node, query)


@pytest.mark.parametrize("switch_rows", [0, 50])
@pytest.mark.parametrize(
    "query",
    [
        exists(f"a.v <-> {BT} <= 1"),
        exists(f"a.v <-> {BT} <= 1", "NOT"),
        f"SELECT id, EXISTS (SELECT FROM b WHERE a.v <-> {BT} <= 1) FROM a WHERE a.z > 0",
    ],
)
def test_workers_do_not_shuffle_the_rows_before_the_first_match(tables, query, switch_rows):
    tables.go_parallel("a", "b")
    tables.use_nodes(True)
    tables.db.set("gpujoin.debug_switch_rows", switch_rows)
    (join,) = explain.our_nodes(explain.planned(tables.db, query), THRESHOLD)
    scans = [node for node in explain.nodes(join) if node.get("Relation Name") == "b"]
    assert scans
    assert not any(scan["Parallel Aware"] for scan in scans)


def test_an_empty_side_shields_the_other_from_the_native_plan(tables):
    """PostgreSQL would begin with b, but the node is chosen with a as its outer side."""
    tables.db.execute(f"{THIN_OUT}; {GIST}; SET jit = off")
    promise_rows(tables.db, a=1000, b=10000)
    on = f"b.id < 0 AND 1 / a.z > 0 AND {AT} <-> {BT} <= 2 / b.z"
    query = f"SELECT a.tenant, count(*) FROM a JOIN b ON {on} GROUP BY 1"
    assert plain_rows(tables, query) == []
    tables.db.execute("RESET gpujoin.enable_distance_join")
    (join,) = explain.our_nodes(explain.analyze(tables.db, query), THRESHOLD)
    assert (join["Plans"][0]["Relation Name"], join["Actual Rows"]) == ("a", 0)


def test_the_row_that_shows_a_side_not_to_be_empty_is_joined(tables):
    """Each row is forecast to take long, so the node reads ahead before it joins the first."""
    tables.db.execute(f"{THIN_OUT}; SET jit = off; SELECT FROM eps_selfjoin('a', 'v', 1)")
    promise_rows(tables.db, a=29000, b=300_000)
    query = exists(f"b.z > 0 AND a.z = b.z + 0 AND {NEAR} AND 1 / b.z > 0")
    expected = sorted(plain_rows(tables, query))
    tables.db.execute("RESET gpujoin.enable_distance_join")
    assert explain.our_nodes(explain.analyze(tables.db, query), THRESHOLD)
    assert sorted(tables.db.execute(query)) == expected != []


def test_a_merge_join_that_ends_before_a_failing_row_is_left_alone(tables):
    tables.db.execute(f"{THIN_OUT}; {GIST}; {BTREE}; {ON_ID}; SET jit = off")
    promise_rows(tables.db, a=2133, b=5630)
    on = f"a.k = b.k / b.z AND a.z > 0 AND {NEAR} AND a.id < b.id AND a.k = b.k"
    query = f"SELECT a.tenant, count(*) FROM a JOIN b ON {on} GROUP BY 1"
    expected = sorted(plain_rows(tables, query))
    tables.db.execute("RESET gpujoin.enable_distance_join")
    assert sorted(tables.db.execute(query)) == expected


def test_a_native_loop_first_tests_the_key_that_postgresql_would_hash(tables):
    tables.db.execute(f"{THIN_OUT}; {GIST}; {BTREE}; {ON_ID}; SET gpujoin.debug_switch_rows = 5")
    on = f"a.id < 5 AND {AT} <-> b.v <= 2 / a.z AND a.z = b.z + 0 AND a.id / b.z > 3"
    tables.compare(THRESHOLD, f"SELECT a.tenant, count(*) FROM a JOIN b ON {on} GROUP BY 1")


def test_workers_do_not_read_past_an_index_inside_one_side(tables):
    tables.db.execute(f"{GIST}; {BTREE}; {ON_ID}")
    tables.go_parallel("a", "b")
    on = f"b.z > 0 AND 1 / a.z > 0 AND a.v <-> {BT} <= 2 / b.z"
    query = f"{PAIRS} a JOIN b ON {on} WHERE a.id IN (SELECT k FROM b WHERE id < 9)"
    assert_same_outcome(tables, query, plain_rows(tables, query))
    assert explain.our_nodes(explain.planned(tables.db, query))


@pytest.mark.parametrize("name", ANY_PLAN)
def test_no_error_before(tables, name):
    tables.hash_joins = True
    assert_same_outcome(tables, ANY_PLAN[name], plain_rows(tables, ANY_PLAN[name]))


def test_no_error_beyond_what_a_cursor_fetches(tables):
    tables.use_nodes(True)
    tables.db.execute(f"BEGIN; DECLARE c CURSOR FOR {top(order=f'{AT} <-> b.v')}")
    assert len(tables.db.execute("FETCH 5 FROM c")) == 5


@pytest.mark.parametrize(
    "query", [f"{PAIRS} a JOIN b ON {AT} <-> b.v <= 1", top(order=f"a.v <-> {BT}")]
)
def test_an_error_that_nothing_guards_is_the_nodes_too(tables, query):
    tables.use_nodes(True)
    assert explain.our_nodes(explain.planned(tables.db, query))
    with pytest.raises(SqlError, match="division by zero"):
        tables.db.execute(query)


@pytest.mark.parametrize("parallel", [False, True], ids=["serial", "parallel"])
@pytest.mark.parametrize("indexed", [False, True], ids=["plain", "indexed"])
def test_random_guards(tables, rng, indexed, parallel):
    """Draws until so many queries have worked without a node and been planned with one."""
    tables.hash_joins = True
    if indexed:
        tables.db.execute(f"{GIST}; {BTREE}; {ON_ID}; ANALYZE a, b")
    if parallel:
        tables.go_parallel("a", "b")
    wanted = 150
    for _ in range(100 * wanted):
        query = random_query(rng)
        tables.use_nodes(True)
        if not explain.our_nodes(explain.planned(tables.db, query)):
            continue
        try:
            expected = plain_rows(tables, query)
        except SqlError as error:
            assert error.sqlstate == "22012", query  # noqa: PT017
            continue
        try:
            assert_same_outcome(tables, query, expected)
        except (SqlError, AssertionError) as error:
            pytest.fail(f"{query}\n{error}")
        wanted -= 1
        if wanted == 0:
            return
    pytest.fail("next to no query had a node")
