"""A GPU that faults: under auto the join moves to the CPU, and otherwise it fails."""

import pytest

from harness import explain
from harness.libpq import SqlError
from kinds import IDS, KINDS, NEAR, SAME_KEY, rotate
from moves import GPU_FAILED, assert_gpu_works, assert_moves
from staged import await_exit

GPU_FAULTED = r"55000.*no GPU is usable\nDETAIL: .* has faulted"
PAIRS = KINDS["pairs"]


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("point", ["build", "match"])
def test_a_fault_before_the_first_row_moves_the_join(server, db, name, point, seed):
    kind = KINDS[name]
    kind.prepare(db, parallel=rotate((False, True), name, seed + (point == "match")))
    # The CPU's half of a hybrid could return the first row.
    db.set("gpujoin.debug_disable", "hybrid")
    server.order(f"trap-{point}")
    assert_moves(db, kind.query, kind.answer)
    assert server.has_reached()


@pytest.mark.parametrize("name", KINDS)
def test_a_fault_fails_a_join_that_must_use_the_gpu(server, db, name, seed):
    kind = KINDS[name]
    kind.prepare(db, parallel=rotate((False, True), name, seed))
    db.set("gpujoin.device", "gpu")
    points = ("build", "match") if "hash" in name else ("upload", "build", "match")
    server.order(f"trap-{rotate(points, name, seed)}")
    with pytest.raises(SqlError, match=GPU_FAILED):
        db.execute(kind.query)
    assert db.notices == []


@pytest.mark.parametrize("name", ["pairs", "threshold_node", "nearest_node", "hash_node"])
def test_a_limit_hears_of_the_move_and_explain_shows_it(server, db, name):
    kind = KINDS[name]
    kind.prepare(db, parallel=False)
    server.order("trap-match")
    assert_moves(db, f"SELECT count(*) FROM ({kind.source} LIMIT 1) j", [(1,)], "reported")
    server.order("trap-match")
    assert explain.join_node(explain.analyze(db, kind.query), kind.node)["Device"] == "cpu"


@pytest.mark.parametrize("point", ["upload", "match"])
@pytest.mark.parametrize(
    ("source", "pairs"),
    [("eps_selfjoin('s', 'g', 1)", 2999), ("s a JOIN s b ON ST_DWithin(a.g, b.g, 1)", 8998)],
    ids=["function", "node"],
)
def test_a_join_of_shapes_moves(server, db, source, pairs, point):
    if not server.tree.has_extension("postgis"):
        pytest.skip("postgis")
    PAIRS.prepare(db, parallel=False)
    db.execute(
        """SET client_min_messages = warning; CREATE EXTENSION IF NOT EXISTS postgis;
           RESET client_min_messages;
           CREATE TEMP TABLE s AS SELECT id, ST_Expand(ST_Point(id, 0), 0.1) AS g FROM t"""
    )
    server.order(f"trap-{point}")
    assert_moves(db, f"SELECT count(*) FROM {source}", [(pairs,)])


@pytest.mark.parametrize("name", ["clusters", "suggest"])
def test_a_join_that_returns_nothing_until_its_end_moves_however_late(server, db, name):
    kind = KINDS[name]
    kind.prepare(db, parallel=False)
    server.order("trap-publish")
    assert_moves(db, kind.query, kind.answer)


def test_a_fault_after_the_first_row_is_an_error(server, db):
    kind = KINDS["partitioned"]
    kind.prepare(db, parallel=False)
    server.order("trap-publish")
    with pytest.raises(SqlError, match=GPU_FAILED):
        db.execute(kind.query)


@pytest.mark.parametrize(
    ("name", "condition", "pairs"),
    [("threshold_node", "a.p <-> b.p <= 1", NEAR), ("hash_node", "a.k = b.k", SAME_KEY)],
    ids=["threshold_node", "hash_node"],
)
def test_a_node_moves_between_two_blocks(server, db, gpu, name, condition, pairs):
    """A cursor's first block has 1,024 rows. The mock is right about it only if none matches."""
    least = 2000 if gpu == "mock" else 1
    pairs = [(a, b) for a, b in pairs if b >= least]
    unmatched = [(a, 0) for a in set(IDS) - {a for a, _ in pairs}]
    KINDS[name].prepare(db, parallel=False)
    db.execute(
        f"""BEGIN; DECLARE c CURSOR FOR SELECT a.id, coalesce(b.id, 0)
            FROM t a LEFT JOIN t b ON {condition} AND b.id >= {least}"""
    )
    rows = db.execute("FETCH 1000 FROM c")
    assert db.notices == []
    server.order("trap-match")
    rows += db.execute("FETCH ALL FROM c")
    assert sorted(rows) == sorted(pairs + unmatched)
    assert len(db.notices) == 1


def test_after_a_fault_joins_use_the_cpu_and_then_a_new_engine(server, db, gpu):
    with server.session() as reader:
        reader.execute(
            f"""BEGIN; SET gpujoin.device = cpu; SET gpujoin.batch_rows = 20;
                DECLARE c CURSOR FOR {PAIRS.source}; MOVE 1 IN c"""
        )
        (old,) = server.engines()
        server.order("trap-match")
        assert_moves(db, PAIRS.query, PAIRS.answer, "reported")

        for kind in KINDS.values():
            with server.session() as later:
                kind.prepare(later, parallel=False)
                assert_moves(later, kind.query, kind.answer, "has faulted")
        with pytest.raises(SqlError, match=GPU_FAULTED):
            db.execute(f"SET LOCAL gpujoin.device = gpu; {PAIRS.query}")
        assert "faulted" in db.value("SELECT min(reason) FROM gpujoin_devices WHERE NOT usable")

        assert server.engines() == [old]
        assert len(reader.execute("FETCH ALL FROM c")) == len(PAIRS.rows) - 1
        reader.execute("COMMIT")
    assert_gpu_works(db, gpu)
    await_exit(old)
