"""Aggregates that are fused into GpuHashJoin are those of PostgreSQL's own plans."""

import pytest

from differential import HASH
from harness import explain
from harness.libpq import SqlError
from key_columns import LAYOUTS
from shapes import HASH_CHOICES, INPUTS, each_option, picked_options, random_options


def every_aggregate(column):
    return [f"{name}({column})" for name in ("sum", "avg", "min", "max", "count")]


# {x} is the inner table where the join has its columns, and else the outer one.
CHOICES = {
    "key": {name: key for name, key in HASH_CHOICES["key"].items() if "hashed" not in name},
    "join": {
        "inner": "FROM {a} JOIN {b} ON {on}",
        "left": "FROM {a} LEFT JOIN {b} ON {on}",
        "right": "FROM {a} RIGHT JOIN {b} ON {on}",
        "semi": "FROM {a} WHERE EXISTS (SELECT FROM {b} WHERE {on})",
        "anti": "FROM {a} WHERE NOT EXISTS (SELECT FROM {b} WHERE {on})",
    },
    "aggregates": {
        "count_and_sum": ["count(*)", "sum({x}.id)"],
        "rows": ["count(1)"],
        "int2": every_aggregate("{x}.n2") + every_aggregate("a.n2"),
        "int4": every_aggregate("{x}.tenant") + every_aggregate("a.n4"),
        "int8": every_aggregate("{x}.edge") + every_aggregate("a.edge"),
        "other_types": ["count({x}.word)", "count(a.token)", "count({x}.day)"],
        "expressions": ["sum({x}.edge) / count(*) + 1", "coalesce(max(a.n2), min({x}.id))"],
        "window": ["sum(sum({x}.id)) OVER ()"],
    },
    "groups": {
        "none": [],
        "outer": ["a.tenant"],
        "inner": ["{x}.n2"],
        "both": ["{x}.edge", "a.tenant"],
        "four": ["a.id", "{x}.id", "{x}.n8", "a.n2"],
        "times": ["a.day", "{x}.moment"],
        "expression": ["(a.id + {x}.id) % 3", "a.id::text < '3'"],
        "constant": ["current_date"],
    },
    "having": {"none": "true", "count": "count(*) > 2", "sum": "sum(a.id) % 2 = 0"},
    "input": INPUTS,
}


def query_of(**options):
    """The results are text, so that a numeric's scale is compared too."""
    picked = picked_options(CHOICES, options)
    prefix, a, b = picked["input"]
    results = [*picked["groups"], *picked["aggregates"]]
    columns = [f"({result})::text AS c{i}" for i, result in enumerate(results)]
    columns += [f"pg_typeof({picked['aggregates'][0]})::text"]
    groups = f"GROUP BY {', '.join(picked['groups'])}" if picked["groups"] else ""
    query = f"SELECT {', '.join(columns)} {picked['join']} {groups} HAVING {picked['having']}"
    x = "a" if options.get("join") in ("semi", "anti") else "b"
    return prefix + query.format(a=a, b=b, x=x, on=picked["key"])


def compare(both, query=None, **options):
    __tracebackhide__ = True
    query = query or query_of(**options)
    figures = both.compare(HASH, query)
    assert figures.get("Fused Aggregates"), f"{query}\n{figures}"
    return figures


@pytest.mark.parametrize("option", each_option(CHOICES))
def test_shape(both, option):
    both.create_keyed()
    compare(both, **dict([option.split("=")]))
    assert both.rows() > 0 or option.startswith("having")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("join", CHOICES["join"])
def test_random_shapes(both, rng, join, layout):
    both.create_keyed(layout=layout)
    for _ in range(5):
        both.db.set("gpujoin.batch_rows", rng.choice([0, 3]))
        compare(both, **{**random_options(rng, CHOICES), "join": join})


@pytest.mark.parametrize("join", CHOICES["join"])
def test_empty_input(both, join):
    both.create_keyed(rows=(20, 20))
    for empty in ("no_outer_rows", "no_inner_rows"):
        for groups in ("none", "inner", "constant"):
            compare(both, join=join, input=empty, groups=groups, aggregates="int8")


@pytest.mark.parametrize("join", CHOICES["join"])
@pytest.mark.parametrize("leader", ["on", "off"])
def test_in_parallel(both, join, leader):
    both.create_keyed(rows=(2500, 1500))
    both.go_parallel("a", "b")
    both.db.set("parallel_leader_participation", leader)
    for groups, aggregates in (("none", "int8"), ("both", "int4")):
        compare(both, join=join, groups=groups, aggregates=aggregates)


@pytest.mark.parametrize("changes", ["a.id", "b.id"])
def test_rescans(both, changes):
    """The build is kept if only the outer rows change."""
    both.create_keyed()
    figures = compare(
        both,
        f"""SELECT r, (SELECT (count(*), avg(b.edge))::text FROM a JOIN b USING (n4)
                       WHERE {changes} > r) FROM unnest(ARRAY[5, 999, 40, NULL, 5]) r""",
    )
    assert figures["Actual Loops"] == 5


def test_a_gather_is_rescanned(both):
    both.create_keyed(rows=(2500, 1500))
    both.go_parallel("a", "b")
    both.db.set("enable_material", "off")
    figures = compare(
        both, f"SELECT * FROM ({query_of()}) s RIGHT JOIN (VALUES (1), (2)) v ON true"
    )
    assert figures["Actual Loops"] >= 2 * 2


def test_more_outer_rows_than_one_block(both):
    """These records have 56 bytes."""
    both.create_keyed(rows=(100, 20))
    both.db.execute("INSERT INTO a SELECT a.* FROM a, generate_series(1, 1600); ANALYZE a")
    figures = compare(
        both,
        """SELECT b.n2, sum(a.edge), max(a.n8), count(a.moment) AS moments, count(a.instant),
                  min(a.n4) FROM a LEFT JOIN b USING (token) GROUP BY 1""",
    )
    assert figures["Probe Rows"] == 160100


def test_sums_past_64_bits(both):
    both.create_keyed(rows=(1, 1))
    both.db.execute(
        """INSERT INTO a (n4, n8) SELECT i % 2, (ARRAY[2^63 - 1024, -2^63])[1 + i % 2]::int8 + i % 7
           FROM generate_series(1, 300) i; INSERT INTO b TABLE a"""
    )
    compare(both, "SELECT n4, sum(a.n8)::text, avg(b.n8)::text FROM a JOIN b USING (n4) GROUP BY 1")
    assert both.db.value("SELECT max(length(sum)) FROM found") > len(str(-(2**63))) + 3


def test_no_pair_is_returned(both):
    both.create_keyed(rows=(1, 1))
    both.db.execute("CREATE TABLE t AS SELECT 1 AS k, 2147483647 AS v FROM generate_series(1, 900)")
    both.use_nodes(True)
    query = "SELECT sum(b.v) FROM t a JOIN t b USING (k)"
    figures = both.assert_ran(explain.analyze(both.db, query), HASH, query)
    assert both.db.value(query) == 900**2 * (2**31 - 1)
    assert figures["Pairs"] == figures["Pairs Only Counted"] == 900**2
    assert figures["Actual Rows"] < 100
    assert figures["Inner Row Memory"] == 0


def test_a_sum_of_int4_does_not_wrap(both):
    both.create_keyed(rows=(1, 1))
    both.db.execute(
        "CREATE TABLE t AS SELECT 1 AS k, 2147483647 AS v FROM generate_series(1, 66000)"
    )
    both.use_nodes(True)
    with pytest.raises(SqlError, match="bigint out of range"):
        both.db.execute("SELECT sum(b.v) FROM t a JOIN t b USING (k)")
