"""A fused hash join keeps its totals on the GPU, and under auto moves however late that fails.

The rows of wide make seven blocks. With few groups, the fifth is followed by a checkpoint.
"""

import pytest

from harness import explain
from harness.libpq import SqlError
from kinds import KINDS
from moves import GPU_FAILED, assert_moves
from staged import assert_freed

BLOCKS = 7
BLOCK_KB = 4096
MANY = 30011
TABLES = f"""
    CREATE TABLE wide WITH (parallel_workers = 2) AS
    SELECT i % 50000 AS k, i::int8 % 3 AS few, i::int8 % {MANY} AS many, i::int8 << 44 AS huge,
           nullif(i::int8 % 7, 0) AS holes, -i::int8 AS c, i::int8 * i AS d, i::int8 % 1000 AS e
    FROM generate_series(1, 410000) i;
    CREATE TABLE narrow AS
    SELECT CASE WHEN i <= 100 THEN 7 ELSE i - i % 5 / 4 END AS k, i AS v
    FROM generate_series(1, 40000) i;
    -- The planner gives no workers to many groups.
    ALTER TABLE wide ALTER many SET (n_distinct = 10);
    ANALYZE wide, narrow"""

TOTALS = """count(*) AS n, sum(few) AS a, max(many) AS b, sum(huge) AS c, count(holes) AS d,
            min(c) AS e, sum(d) AS f, max(e) AS g, sum(v) AS h"""
GROUPS = {"ungrouped": "", "few": "GROUP BY few", "many": "GROUP BY many"}

# The GPU holds about half of narrow, and some two thousand groups.
SMALL_DEVICE = "1MB"


def query_of(groups):
    """Some keys have no match, some have one or two, and one has so many that it is deferred."""
    return f"""SELECT count(*), md5(string_agg(j::text, '' ORDER BY j::text))
               FROM (SELECT {TOTALS} FROM wide LEFT JOIN narrow USING (k) {GROUPS[groups]}) j"""


@pytest.fixture(scope="module")
def answers(running):
    with running.session() as db:
        db.execute(TABLES)
        db.set("gpujoin.enable_hash_join", "off")
        assert not any(explain.our_nodes(explain.planned(db, query_of(name))) for name in GROUPS)
        return {name: db.execute(query_of(name)) for name in GROUPS}


@pytest.fixture(params=[False, True], ids=["serial", "parallel"])
def parallel(request):
    return request.param


@pytest.fixture
def planned(db, answers, parallel):
    """Gives a query, which is planned as a fused join, and its answer."""

    def plan(groups):
        KINDS["fused_hash"].prepare(db, parallel)
        node = explain.join_node(explain.planned(db, query_of(groups)), "GpuHashJoin")
        assert node["Fused Aggregates"]
        assert node["Parallel Aware"] == parallel, str(node)
        return query_of(groups), answers[groups]

    return plan


def figures(db, query):
    return explain.join_node(explain.analyze(db, query), "GpuHashJoin")


def trap_after(server, point, passes):
    order = server.data / f"skip-{point}"
    server.order(order.name)
    order.write_bytes(bytes(passes))
    order.chmod(0o666)


@pytest.mark.parametrize("groups", GROUPS)
def test_without_a_fault_it_stays_on_the_gpu(db, planned, groups):
    query, answer = planned(groups)
    assert db.execute(query) == answer
    assert figures(db, query)["Device"] == "gpu"
    assert db.notices == []
    assert_freed(db)


@pytest.mark.parametrize("groups", GROUPS)
@pytest.mark.parametrize(
    ("point", "passes"),
    [("match", 2), ("match", BLOCKS - 1), ("drain", 0), ("finish", 0)],
    ids=["third_block", "seventh_block", "first_drain", "last_drain"],
)
def test_a_late_fault_moves_it(server, db, planned, groups, point, passes):
    query, answer = planned(groups)
    trap_after(server, point, passes)
    assert_moves(db, query, answer, "reported")


@pytest.mark.parametrize("drains", [0, 1, 30])
def test_a_fault_within_a_block_moves_a_partitioned_one(server, db, planned, drains):
    """The device is drained many times for each block."""
    query, answer = planned("many")
    db.set("gpujoin.device_memory_limit", SMALL_DEVICE)
    first_rows = query.replace("USING (k)", "USING (k) WHERE c > -1000")
    assert figures(db, first_rows)["Partitions"] == 2
    trap_after(server, "drain", drains)
    assert_moves(db, query, answer, "reported")


def test_it_moves_even_after_some_groups_have_come_back(server, db, planned):
    """They go out early, because the host may hold only 8 MB of them."""
    query, answer = planned("many")
    db.set("gpujoin.host_memory_limit", "64MB")
    node = figures(db, query)
    assert node["Actual Rows"] * node["Actual Loops"] > MANY
    trap_after(server, "match", BLOCKS - 1)
    assert_moves(db, query, answer, "reported")


def test_explain_shows_the_move(server, db, planned):
    query, _ = planned("few")
    trap_after(server, "finish", 0)
    assert figures(db, query)["Device"] == "cpu"


@pytest.mark.parametrize("point", ["drain", "finish"])
def test_a_late_fault_fails_one_that_must_use_the_gpu(server, db, planned, point):
    query, _ = planned("few")
    db.set("gpujoin.device", "gpu")
    trap_after(server, point, 0)
    with pytest.raises(SqlError, match=GPU_FAILED):
        db.execute(query)
    assert db.notices == []


@pytest.mark.parametrize("parallel", [False])
@pytest.mark.parametrize(("limit", "blocks"), [("0", 4), ("64MB", 2)])
def test_kept_blocks_are_few_and_are_charged(db, planned, limit, blocks):
    """The next block is read during a probe, or just after it, so a peak may vary by one."""
    query, _ = planned("ungrouped")
    db.set("gpujoin.host_memory_limit", limit)
    peak = figures(db, query)["Host Memory"]
    db.set("gpujoin.device", "gpu")
    kept = round((peak - figures(db, query)["Host Memory"]) / BLOCK_KB)
    assert blocks - 1 <= kept <= blocks + 1


def test_a_cancel_frees_the_kept_blocks(server, db, planned):
    query, _ = planned("many")
    server.stall(db, query, "finish")
    db.cancel()
    with pytest.raises(SqlError, match="57014"):
        db.receive()
    assert_freed(db)
