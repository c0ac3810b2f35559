"""Switching in joins that are large enough for slabs, files, early rows and the clock to matter."""

import pytest

from differential import HASH, NEAREST, THRESHOLD
from harness import explain
from switching import IN_ENGINE, LOST, Switching, go_parallel, reasons

SLAB_KB = 4096
SUM = "SELECT count(*), sum(hashtext(j::text)) FROM ({}) j"
WITH_NOTES = {
    "pairs": "SELECT a.id, b.id AS b, b.note FROM a LEFT JOIN b ON a.v <-> b.v < 0.1",
    "nearest": """SELECT a.id, n.note FROM a,
                  LATERAL (SELECT note FROM b ORDER BY a.v <-> b.v, id LIMIT 3) n""",
    "keys": "SELECT a.id, b.note FROM a LEFT JOIN b ON a.id = b.id % 500",
}


def lose_often(switching, rows, requests):
    assert LOST in reasons(switching.run(rows, requests[0]))
    for lost_at in requests[1:]:
        switching.check(rows, lost_at)


@pytest.mark.parametrize("name", WITH_NOTES)
def test_rows_in_slabs(both, name):
    both.joins.load("a", both.rng.normal(size=(60, 2)), "point")
    both.joins.load("b", both.rng.normal(size=(3000, 2)), "point")
    both.db.execute("ALTER TABLE b ADD note text; UPDATE b SET note = repeat(md5(id::text), 12)")
    both.hash_joins = name == "keys"
    go_parallel(both, "a")
    both.db.execute(f"ANALYZE b; ALTER TABLE b SET (parallel_workers = {2 * (name != 'nearest')})")
    switching = Switching(both, SUM.format(WITH_NOTES[name]))
    assert switching.run(IN_ENGINE)[0]["Inner Row Memory"] >= SLAB_KB
    lose_often(switching, IN_ENGINE, range(1, 14))


def test_zero_vectors_counted_against_slabs(both):
    """A join that only counts reads the inner rows for these alone."""
    both.joins.need_extension("vector")
    both.db.execute(
        """CREATE TABLE b AS SELECT id, ARRAY[sin(id), cos(id), id % 7]::vector(3) AS v
           FROM generate_series(1, 20000) id;
           CREATE TABLE a AS SELECT id, CASE WHEN id % 3 = 0 THEN v - v ELSE v END AS v
           FROM b WHERE id <= 24"""
    )
    go_parallel(both, "a")
    both.db.execute("ANALYZE b; ALTER TABLE b SET (parallel_workers = 2)")
    query = "SELECT count(*) FROM a LEFT JOIN b ON 1 - (a.v <=> b.v) > 0.999"
    switching = Switching(both, query, THRESHOLD)
    assert switching.run(IN_ENGINE)[0]["Inner Row Memory"] >= SLAB_KB
    lose_often(switching, IN_ENGINE, range(1, 16))


def test_neighbors_that_are_returned_early(both):
    both.joins.load("a", both.rng.integers(0, 40, size=(4500, 2)) / 1.0, "point")
    both.joins.load("b", both.rng.integers(0, 40, size=(80, 2)) / 1.0, "point")
    both.db.execute(
        "ANALYZE a, b; SET gpujoin.batch_rows = 100000; SET max_parallel_workers_per_gather = 0"
    )
    query = """SELECT count(*), sum(a.id * n.id) FROM a,
               LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 60) n"""
    switching = Switching(both, query, NEAREST)
    native = (switching.run(IN_ENGINE, lost_at)[0]["Native Rows"] for lost_at in range(12, 30))
    assert next(rows for rows in native if rows < 4500) > 0


@pytest.mark.parametrize("outer", ["a", "(SELECT a.* FROM a JOIN a c USING (id)) a"])
@pytest.mark.parametrize("gathered", ["above", "below"])
def test_a_fused_aggregate_reads_its_outer_rows_again(both, outer, gathered):
    """A restricted function keeps the join out of the workers, but not its outer scan."""
    both.create_keyed()
    go_parallel(both, "a", "b")
    both.db.execute("SET parallel_setup_cost = 0")
    restricted = "true" if gathered == "above" else "b.id <> -pg_backend_pid()"
    query = f"""SELECT count(*), sum(a.n2) FROM {outer}
                LEFT JOIN (SELECT * FROM b WHERE {restricted}) b ON a.n4 = b.n4"""
    switching = Switching(both, query, HASH)
    node = switching.run(IN_ENGINE)[0]
    assert node["Fused Aggregates"]
    assert node["Parallel Aware"] == (gathered == "above")
    assert any(n["Node Type"] == "Gather" for n in explain.nodes(node)) == (gathered == "below")
    lose_often(switching, IN_ENGINE, range(1, 14))


def test_a_fused_aggregate_reads_pruned_partitions_again(both):
    """Some are pruned as the executor starts, and some when the subquery has run."""
    both.create_keyed()
    both.db.execute("CREATE TABLE p (LIKE a) PARTITION BY RANGE (id)")
    for part in range(7):
        both.db.execute(
            f"""CREATE TABLE p{part} PARTITION OF p
                FOR VALUES FROM ({10 * part}) TO ({10 * part + 10}) WITH (parallel_workers = 2)"""
        )
    both.db.execute("INSERT INTO p SELECT * FROM a WHERE id < 70; ANALYZE p; SET test.least = 25")
    both.go_parallel("b")
    query = """SELECT count(*), sum(a.id) FROM p a LEFT JOIN b ON a.n4 = b.n4
               WHERE a.id >= current_setting('test.least')::int AND a.id < (SELECT 55)"""
    switching = Switching(both, query, HASH)
    (node,) = switching.run(IN_ENGINE)
    assert node["Fused Aggregates"]
    assert node["Parallel Aware"]
    lose_often(switching, IN_ENGINE, range(1, 14))


def test_inner_rows_in_shared_files(both):
    both.create("point", rows=(8, 90))
    both.db.execute(
        """ALTER TABLE b RENAME TO near; CREATE UNLOGGED TABLE b (LIKE near, wide text);
           ALTER TABLE b ALTER wide SET STORAGE plain, ALTER wide SET STATISTICS 0;
           INSERT INTO b (id, v, wide) SELECT 1000 + i, point(i, 1000), repeat('x', 8000)
           FROM generate_series(1, 8000) i;
           INSERT INTO b SELECT *, id FROM near; ANALYZE b; SET synchronize_seqscans = off;
           SET gpujoin.cpu_threads = 1; SET gpujoin.host_memory_limit = '56MB'"""
    )
    both.go_parallel("a", "b")
    query = "SELECT a.id, b.wide FROM a LEFT JOIN b ON a.v <-> b.v <= 0.75 AND a.tag <> b.tag"
    switching = Switching(both, SUM.format(query), THRESHOLD)
    (node,) = switching.run(IN_ENGINE)
    assert node["Inner Row Disk"] > 0
    lose_often(switching, IN_ENGINE, (1, 12))


BY_COST = {
    "pairs": "SELECT a.id, b.id AS b FROM a LEFT JOIN b ON a.v <-> b.v < 0.05",
    "often_met": """SELECT id FROM a WHERE EXISTS
                    (SELECT FROM b WHERE a.v <-> b.v < 3 AND a.id::text < b.id::text)""",
    "guarded": """SELECT a.id, b.id AS b FROM a JOIN b
                  ON a.id < b.id AND a.v <-> point(b.v[0] / (b.id + 1) * (b.id + 1), 0) < 0.05""",
    "nearest": """SELECT a.id, n.id AS b FROM a,
                  LATERAL (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 2) n""",
}


@pytest.mark.parametrize("workers", [False, True], ids=["serial", "parallel"])
@pytest.mark.parametrize("name", BY_COST)
def test_a_node_chosen_by_cost(both, name, workers):
    """The clock decides here, so which way each row goes may differ from run to run."""
    for table in "ab":
        both.joins.load(table, both.rng.normal(size=(1200, 2)), "point")
    both.db.execute("ANALYZE a, b")
    if workers:
        both.go_parallel("a", "b")
        both.db.set("parallel_setup_cost", 20)
    switching = Switching(both, SUM.format(BY_COST[name]))
    both.db.execute("SET gpujoin.force = off")
    (node,) = switching.run(IN_ENGINE)
    assert node["Native Rows"] or "Device" in node
    for lost_at in (2, 6, 9):
        switching.check(IN_ENGINE, lost_at)
