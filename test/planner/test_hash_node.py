"""GpuHashJoin returns the rows that PostgreSQL returns without it."""

import pytest

from differential import HASH
from key_columns import LAYOUTS
from shapes import HASH_CHOICES, compare_hash, each_option, random_options

JOINS = ("inner", "left", "semi", "anti")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_hash_keys(both, layout):
    both.create_keyed(layout=layout)
    for key in HASH_CHOICES["key"]:
        figures = compare_hash(both, key=key, join="left")
        assert figures["Device"] == both.joins.device
        assert ("Recheck Cond" in figures) == key.startswith("hashed"), key
        assert figures["Pairs"] > 0 or layout != "duplicates", key


@pytest.mark.parametrize("option", [o for o in each_option(HASH_CHOICES) if "key=" not in o[:4]])
def test_hash_shape(both, option):
    both.create_keyed()
    options = dict([option.split("=")])
    for join in ("inner",) if "join" in options else JOINS:
        compare_hash(both, **{"join": join, **options})


@pytest.mark.parametrize("batch", range(2))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_hash_random_shapes(both, rng, layout, batch):
    both.create_keyed(layout=layout)
    for _ in range(12):
        both.db.set("gpujoin.batch_rows", rng.choice([0, 7]))
        compare_hash(both, **random_options(rng, HASH_CHOICES))


@pytest.mark.parametrize("join", [*JOINS, "count"])
def test_hash_in_parallel(both, join):
    both.create_keyed(rows=(4000, 2000))
    both.go_parallel("a", "b")
    both.db.set("parallel_leader_participation", "on")
    compare_hash(both, join=join, condition="id_less")
    both.db.set("parallel_leader_participation", "off")
    compare_hash(both, join=join, key="hashed_text", columns="text")


@pytest.mark.parametrize("join", ["left", "semi", "anti"])
def test_hash_more_outer_rows_than_one_block(both, join):
    """The limit on memory makes the blocks small."""
    both.create_keyed(rows=(5000, 3000))
    both.db.set("gpujoin.host_memory_limit", "16MB")
    assert compare_hash(both, join=join, columns="text", condition="rare")["Batches"] > 2


def test_hash_inner_rows_that_spill(both):
    both.create_keyed(rows=(300, 3000))
    both.db.set("gpujoin.host_memory_limit", "16MB")
    inner = "(SELECT *, repeat(id::text, 2000) AS long FROM b OFFSET 0) b"
    query = f"SELECT a.id, b.id AS b_id, md5(long) FROM a LEFT JOIN {inner} ON a.n8 = b.n8"
    assert both.compare(HASH, query)["Inner Row Disk"] > 0


def test_hash_narrow_inner_rows_are_not_stored(both):
    both.create_keyed()
    both.db.execute("DELETE FROM b WHERE n4 IS NULL")
    query = "SELECT b.id, b.{} FROM a LEFT JOIN b ON a.word = b.word || ''"
    assert both.compare(HASH, query.format("n4"))["Inner Row Memory"] > 0
    query = "SELECT b.id, b.{} FROM a LEFT JOIN b ON a.token = b.token"
    assert both.compare(HASH, query.format("n4"))["Inner Row Memory"] == 0
    assert both.compare(HASH, query.format("tag"))["Inner Row Memory"] > 0


@pytest.mark.parametrize("exists", ["EXISTS", "NOT EXISTS"])
@pytest.mark.parametrize(
    "on", ["a.k = b.k", "a.k::text = b.k::text", "a.k = b.k AND (a.id + b.id) % 5 = 0"]
)
def test_hash_semi_joins_stop_early(both, exists, on):
    """One key holds half of each table, which is four million pairs."""
    both.create_keyed(rows=(4000, 4000))
    for table in "ab":
        both.db.execute(f"ALTER TABLE {table} ADD k int; UPDATE {table} SET k = id * (id % 2)")
    figures = both.compare(HASH, f"SELECT id FROM a WHERE {exists} (SELECT FROM b WHERE {on})")
    assert 4000 <= figures["Pairs"] < 400_000


@pytest.mark.parametrize("join", JOINS)
def test_hash_collisions(both, join):
    """Every int8 whose two halves are equal has the same hash."""
    both.create_keyed(rows=(60, 600))
    for table in "ab":
        both.db.execute(f"UPDATE {table} SET n8 = (id::int8 * 11 % 700 << 32) + id * 11 % 700")
    both.db.execute("DELETE FROM b WHERE id % 3 = 0")
    assert both.db.value("SELECT count(DISTINCT hash_array(ARRAY[n8])) FROM b") == 1
    figures = compare_hash(both, join=join, key="hashed_array")
    assert figures["Operator Calls"] > 1000
