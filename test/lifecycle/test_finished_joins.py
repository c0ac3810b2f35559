"""A join that has finished gives back its socket and memory before its query ends."""

import pytest

JOINS = 20
FUNCTION = "SELECT left_id FROM eps_selfjoin('small', 'x', {n})"
THRESHOLD = "SELECT a.id FROM small a JOIN small b ON point(a.x, 0) <-> point(b.x, {n}) <= {n}"
NEAREST = """SELECT b.id FROM small a,
    LATERAL (SELECT id FROM small b ORDER BY point(b.x, 0) <-> point(a.x, {n}) LIMIT 2) b"""
HASH = "SELECT a.id FROM small a JOIN small b ON a.id = b.x AND a.id <> b.id - {n}"

# Each has a join's source at {} and gives one row.
ENDINGS = {
    "last row": "SELECT sum(x) FROM ({}) s(x)",
    "fused count": "SELECT count(*) FROM ({}) s(x)",
    "limit": "SELECT count(*) FROM ({} LIMIT 1) s(x)",
    "exists": "SELECT EXISTS ({})::int",
}


def open_joins(db, source, ending):
    """The most that were open after any of the query's joins."""
    branches = [ENDINGS[ending].format(source.format(n=n + 1)) for n in range(JOINS)]
    return db.value(f"SELECT max(sockets()) FROM ({' UNION ALL '.join(branches)}) s")


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    "source", [FUNCTION, THRESHOLD, NEAREST, HASH], ids=["function", "threshold", "nearest", "hash"]
)
def test_many_joins_in_one_query(db, source, ending, workers):
    db.execute(
        f"""CREATE FUNCTION sockets() RETURNS bigint RETURN (SELECT count(*) FROM gpujoin_activity);
            LOAD 'gpujoin'; SET gpujoin.force = on; SET gpujoin.enable_hash_join = on;
            SET parallel_setup_cost = 0;
            SET min_parallel_table_scan_size = 0; SET max_parallel_workers_per_gather = {workers}"""
    )
    plan = db.execute(f"EXPLAIN {ENDINGS[ending].format(source.format(n=1))}")
    assert "(Gpu" in str(plan)
    assert open_joins(db, source, ending) <= 5


def test_the_memory_goes_too(db):
    db.execute(
        """LOAD 'gpujoin'; SET gpujoin.force = on;
           CREATE TABLE wide AS SELECT id, id AS x, repeat('x', 1000) AS pad FROM small"""
    )
    join = """SELECT max(b.pad) FROM wide a JOIN wide b
              ON point(a.x, 0) <-> point(b.x, 1) <= 1 AND a.id > 0"""
    held = "SELECT sum(total_bytes)::text FROM pg_backend_memory_contexts WHERE name ~ 'gpujoin'"
    *_, (few,) = db.execute(" UNION ALL ".join([join, held]))
    *_, (many,) = db.execute(" UNION ALL ".join([join] * 20 + [held]))
    assert int(many) - int(few) < 19 * 100_000
