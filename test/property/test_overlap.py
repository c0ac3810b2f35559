"""Work that begins while a table is still being read changes no row."""

import numpy as np
import pytest

from harness import explain
from harness.libpq import SqlError
from harness.results import call

ROWS, DIMS = 7500, 1024  # eight of the engine's buffers


@pytest.fixture
def db(db, device):
    db.set("gpujoin.device", device)
    return db


def load(db, joins, rng, copies=3, **columns):
    """Each row has copies - 1 near ones, anywhere in the table."""
    centres = rng.standard_normal((ROWS // copies, DIMS), "f4")
    rows = np.tile(centres, (copies, 1)) + rng.standard_normal((ROWS, DIMS), "f4") / 100
    joins.load("t", rng.permutation(rows), "float4[]", **columns)
    db.execute("ANALYZE t")


def figures(db, query):
    return explain.join_node(explain.analyze(db, query), "Gpu")


def expect_same_rows(db, source, early):
    query = f"SELECT * FROM {source}"
    db.set("gpujoin.debug_disable", "overlap")
    plain = sorted(db.execute(query))
    db.set("gpujoin.debug_disable", "weighing")
    assert sorted(db.execute(query)) == plain
    found = figures(db, query)
    assert plain
    assert ("Rows Matched Early" in found) == early
    return plain, found


@pytest.mark.parametrize(
    "options", [{}, {"both_directions": True, "include_self": True}, {"group_by": "g"}]
)
@pytest.mark.parametrize("workers", [0, 2])
def test_pairs(db, joins, rng, options, workers):
    load(db, joins, rng, g=("int4", np.arange(ROWS) % 2))
    db.execute("UPDATE t SET v = NULL WHERE id % 100 = 0")
    db.execute("SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0")
    db.set("max_parallel_workers_per_gather", workers)
    rows, found = expect_same_rows(db, call("eps_selfjoin", "t", "v", 1, **options), True)
    assert found["Pairs"] == len(rows)


def test_more_pairs_than_can_be_held_back(db, joins, rng):
    load(db, joins, rng, copies=30)
    rows, _ = expect_same_rows(db, call("eps_selfjoin", "t", "v", 1), True)
    assert len(rows) == ROWS * 29 // 2


@pytest.mark.parametrize("factor", [0.3, 1.9])
def test_a_wrong_estimate_of_the_rows(db, joins, rng, factor):
    load(db, joins, rng)
    db.execute(f"UPDATE pg_class SET reltuples = reltuples * {factor} WHERE oid = 't'::regclass")
    expect_same_rows(db, call("eps_selfjoin", "t", "v", 1), True)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ("SELECT min(id), (SELECT v FROM t LIMIT 1) FROM t", "duplicate id"),
        ("VALUES (-1, '{1, 2}')", "dimension"),
    ],
)
def test_a_bad_last_row_is_an_error_before_any_pair(db, joins, rng, change, error):
    load(db, joins, rng, copies=30)
    db.execute(f"ALTER TABLE t DROP CONSTRAINT IF EXISTS t_pkey; INSERT INTO t (id, v) {change}")
    db.set("gpujoin.debug_disable", "weighing")
    with pytest.raises(SqlError, match=error):
        db.execute(f"SELECT * FROM {call('eps_selfjoin', 't', 'v', 1, id_col='id')} LIMIT 1")


def test_records_that_change_after_they_are_uploaded(db, joins, rng):
    """Keys become ranks, and records are moved within their buffers."""
    load(db, joins, rng)
    db.execute("CREATE VIEW named AS SELECT md5(id::text) AS id, (id % 2)::text AS g, v FROM t")
    by_name = call("eps_selfjoin", "named", "v", 1, id_col="id", group_by="g")
    for source in (
        f"{by_name[:-1]}, id_type => NULL::text)",
        call("eps_selfjoin", "t", "v", 1, parts=3, part=1),
        call("eps_cluster", "t", "v", 1),
        call("eps_thin", "t", "v", 1),
    ):
        expect_same_rows(db, source, False)
