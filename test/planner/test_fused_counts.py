"""Counts that are fused into GpuDistanceJoin are those of PostgreSQL's own plans."""

import pytest

from differential import THRESHOLD
from harness import explain
from shapes import THRESHOLD_CHOICES, compare_threshold, each_option, random_options
from spellings import DISTINCT, SPELLINGS

INNER, LEFT = " FROM {a} JOIN {b} ON {on}", " FROM {a} LEFT JOIN {b} ON {on}"
COUNTS = {
    "per_row": f"SELECT a.id, count(b.id) AS found, count(*) AS n {LEFT} GROUP BY a.id",
    "total": f"SELECT count(*) {INNER}",
    "left_total": f"SELECT count(1) AS n, count(b.id) AS found {LEFT}",
    "matched_rows": f"SELECT a.id, count(*) {INNER} GROUP BY 1",
    "other_way_round": f"SELECT b.id, count(*) {INNER} GROUP BY 1",
    "nullable": f"SELECT a.id, count(b.tag) AS b, count(a.tag) AS a, count(*) {LEFT} GROUP BY 1",
    "groups": f"SELECT a.tag, a.tenant / 2 AS half, count(b.id) {LEFT} GROUP BY 1, 2",
    "having": f"SELECT a.id, 2 * count(b.id) AS n {LEFT} GROUP BY 1 HAVING count(*) > a.id % 3",
    "window": f"SELECT a.id, rank() OVER (ORDER BY count(b.id)) {LEFT} GROUP BY 1",
    "constant_group": f"SELECT count(*) {INNER} GROUP BY current_date",
}
CHOICES = {**THRESHOLD_CHOICES, "join": COUNTS}


def compare(both, spelling, **options):
    __tracebackhide__ = True
    figures = compare_threshold(both, spelling, choices=CHOICES, **options)
    assert figures.get("Fused Aggregates"), str(figures)
    return figures


@pytest.mark.parametrize("name", DISTINCT)
def test_spelling(both, name):
    """Among the rows are NULLs, NaNs, zero vectors and whatever else the type can hold."""
    spelling = both.create(name)
    for form in [spelling.within] if spelling.within else ["below", "similarity"]:
        assert compare(both, spelling, form=form)["Pairs Only Counted"] > 0
        compare(both, spelling, form=form, join="total", condition="id_less")


@pytest.mark.parametrize("option", each_option(CHOICES))
def test_shape(both, option):
    compare(both, both.create("point"), **dict([option.split("=")]))


@pytest.mark.parametrize("join", COUNTS)
def test_no_outer_rows(both, join):
    compare(both, both.create("point", rows=(20, 20)), join=join, input="no_outer_rows")


@pytest.mark.parametrize("name", [name for name in DISTINCT if name != "geometry_3d"])
def test_random_shapes(both, rng, name):
    spelling = both.create(name)
    for _ in range(3):
        both.db.set("gpujoin.method", rng.choice(["auto", "grid", "directory", "scan"]))
        both.db.set("gpujoin.batch_rows", rng.choice([0, 7]))
        compare(both, spelling, **random_options(rng, CHOICES))


@pytest.mark.parametrize("key", ["", "ALTER TABLE a ADD PRIMARY KEY (id)"])
@pytest.mark.parametrize("leader", ["on", "off"])
def test_in_parallel(both, leader, key):
    spelling = both.create("point", rows=(1200, 150))
    both.db.execute(f"{key}; SET parallel_leader_participation = {leader}")
    both.go_parallel("a", "b")
    for join in ("total", "per_row", "nullable", "having"):
        compare(both, spelling, join=join, condition="id_differs")


@pytest.mark.parametrize("join", ["per_row", "matched_rows", "nullable", "having", "window"])
def test_grouped_by_a_primary_key(both, join):
    spelling = both.create("point")
    both.db.execute("ALTER TABLE a ADD PRIMARY KEY (id)")
    compare(both, spelling, join=join)


def test_inheritance_repeats_a_primary_key(both):
    spelling = both.create("point")
    both.db.execute(
        """ALTER TABLE a ADD PRIMARY KEY (id); CREATE TABLE child () INHERITS (a);
           INSERT INTO child TABLE a"""
    )
    compare(both, spelling)


@pytest.mark.parametrize("changes", ["a.v <-> b.v <= r", "a.v <-> b.v <= 1 AND a.id > r * 20"])
def test_rescans(both, changes):
    """The second keeps its build, and each stops in the middle of its counts."""
    both.create("point")
    both.db.execute("ALTER TABLE a ADD PRIMARY KEY (id)")
    figures = both.compare(
        THRESHOLD,
        f"""SELECT r, (SELECT count(*) FROM a JOIN b ON {changes}) AS total,
                EXISTS (SELECT FROM a JOIN b ON {changes} GROUP BY a.id HAVING count(*) > 3)
            FROM unnest(ARRAY[1, 0, 2.5, 0.3, NULL, 1]::float8[]) r""",
    )
    assert figures["Fused Aggregates"] == ["count(*)"]
    assert figures["Actual Loops"] == 6


def test_more_outer_rows_than_one_block(both):
    both.create("point", rows=(40, 8))
    both.db.execute(
        """INSERT INTO a (id, tenant, v)
           SELECT 100 + i, i % 5, point(i % 997 / 100.0, i % 991 / 100.0)
           FROM generate_series(1, 140000) i; ANALYZE a"""
    )
    both.eps = 1.0
    for join in ("left_total", "groups"):
        compare(both, SPELLINGS["point"], join=join)


def test_no_pair_is_returned(both, rng):
    both.joins.load("t", rng.random((2000, 2)), "point")
    both.use_nodes(True)
    query = "SELECT count(*) FROM t a JOIN t b ON a.v <-> b.v <= 9 AND a.id < b.id"
    figures = both.assert_ran(explain.analyze(both.db, query), THRESHOLD, query)
    assert both.db.value(query) == figures["Pairs"] == figures["Pairs Only Counted"] == 1999000
    assert figures["Actual Rows"] == figures["Operator Calls"] == 1
