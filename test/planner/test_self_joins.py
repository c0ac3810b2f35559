"""A node reads a table once if it is on both sides, and only if they are the same rows."""

import pytest

from differential import NEAREST, THRESHOLD
from harness import explain
from harness.libpq import literal
from shapes import compare_nearest, compare_threshold
from spellings import DISTINCT, FALLIBLE, LAYOUTS, SPELLINGS

NAMES = [name for name in SPELLINGS if name != "geometry_3d"]

PAIRS = "SELECT a.id AS a_id, b.id AS b_id FROM {a} a JOIN {b} b ON {at} <-> b.v <= 0.9 AND {on}"
TOP = """SELECT a.id AS a_id, n.id AS b_id FROM {a} a,
         LATERAL (SELECT b.id FROM {b} b WHERE {on} ORDER BY {at} <-> b.v, b.id LIMIT 3) n"""
QUERIES = {THRESHOLD: PAIRS, NEAREST: TOP}


def query(node, a="a", b="a", at="a.v", on="a.id <> b.id"):
    return QUERIES[node].format(a=a, b=b, at=at, on=on)


@pytest.fixture(autouse=True)
def small_batches(both):
    """A nearest join needs a few batches of neighbours. These also end within a row's."""
    both.db.set("gpujoin.batch_rows", 61)


def assert_read_once(figures):
    assert figures["Self Probe"]
    outer, inner = (plan for plan in figures["Plans"] if plan["Parent Relationship"] != "InitPlan")
    assert outer["Actual Loops"] == 0 < inner["Actual Loops"]


def assert_read_once_if_safe(figures, name):
    """A position that can fail is computed only for rows that pass the condition."""
    if name in FALLIBLE:
        assert not figures["Self Probe"]
    else:
        assert_read_once(figures)


@pytest.mark.parametrize("name", NAMES)
def test_nearest_of_every_spelling(both, name):
    """Among the rows are NULLs, and positions that the engine cannot hold."""
    spelling = both.create(name, rows=(120, 20))
    assert_read_once(compare_nearest(both, spelling, input="self", ties="id_descending"))
    options = {"ties": "id", "condition": "id_differs", "join": "left"}
    assert_read_once_if_safe(compare_nearest(both, spelling, input="self", **options), name)


@pytest.mark.parametrize("name", SPELLINGS)
def test_pairs_of_every_spelling(both, name):
    spelling = both.create(name, rows=(120, 90), layout="plain")
    both.db.execute(f"DELETE FROM a WHERE {spelling.of('a', 'a')}::float8 = 'NaN'")
    figures = compare_threshold(both, spelling, input="self", condition="id_less")
    assert both.rows() > 0
    # pgvector's rounding of an inner product gives each row its own radius.
    if "inner" not in name:
        assert_read_once_if_safe(figures, name)


@pytest.mark.parametrize("layout", list(LAYOUTS))
@pytest.mark.parametrize("name", [name for name in DISTINCT if name in NAMES])
def test_at_the_limits_of_the_arithmetic(both, name, layout):
    spelling = both.create(name, rows=(100, 70), layout=layout)
    compare_nearest(both, spelling, input="self", condition="id_differs")
    compare_threshold(both, spelling, input="self", condition="id_differs")


@pytest.mark.parametrize(
    "condition", ["none", "id_greater", "nullable_differs", "tenant", "keys_and_id", "rare"]
)
@pytest.mark.parametrize("join", ["inner", "whole_rows", "count"])
def test_pairs_under_a_condition(both, join, condition):
    spelling = both.create("point", rows=(200, 90), layout="plain")
    both.db.execute("UPDATE a SET v = NULL WHERE id % 17 = 0")
    assert_read_once(
        compare_threshold(both, spelling, input="self", join=join, condition=condition)
    )


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(
    ("counts", "on", "once"),
    [
        ("count(*)", "a.id < b.id", True),
        ("count(*)", "(a.id + b.id) % 3 = 0", True),
        ("count(b.tenant)", "a.tenant <> b.tenant", True),
        ("count(b.tag)", "a.tenant < b.tenant", False),
        ("count(a.tenant), count(b.tenant)", "(a.id + b.id) % 3 = 0", False),
    ],
)
def test_fused_counts(both, counts, on, once, parallel):
    """Many pairs of the lattice lie on the threshold."""
    both.create("point", rows=(600, 20), layout="plain")
    if parallel:
        both.go_parallel("a")
    figures = both.compare(
        THRESHOLD, f"SELECT ARRAY[{counts}] FROM a JOIN a b ON a.v <-> b.v <= 0.7 AND {on}"
    )
    assert figures["Fused Aggregates"]
    assert figures["Self Probe"] == once


@pytest.mark.parametrize("leader", ["on", "off"])
@pytest.mark.parametrize("node", QUERIES)
def test_in_parallel(both, node, leader):
    both.create("point", rows=(1500, 20), layout="odd" if node == NEAREST else "plain")
    both.go_parallel("a")
    both.db.set("parallel_leader_participation", leader)
    assert_read_once(both.compare(node, query(node)))


def test_ties_that_outnumber_the_candidates_are_probed_again(both):
    figures = compare_nearest(both, both.create("point", rows=(900, 20)), input="self", ties="id")
    assert_read_once(figures)
    assert figures["Reprobes"] > 100


@pytest.mark.parametrize("parallel", [False, True])
def test_duplicates_that_the_engine_is_spared_get_neighbours_too(both, parallel):
    spelling = both.create("point", rows=(1500, 20), layout="plain")
    if parallel:
        both.go_parallel("a")
    figures = compare_nearest(both, spelling, input="self", condition="id_differs")
    assert_read_once(figures)
    assert figures["Build Rows"] < 1400
    assert both.rows() == 3 * 1500


def test_duplicates_are_spared_after_many_single_rows(both):
    both.db.execute(
        """CREATE TABLE a AS SELECT 1 AS id, point(-1, 0) AS v;
           CREATE TABLE b AS SELECT i AS id, point(least(i, 20000), 0) AS v
           FROM generate_series(1, 40000) i; ANALYZE a, b"""
    )
    figures = both.compare(
        NEAREST,
        """SELECT a.id, n.id AS b_id FROM a, LATERAL
           (SELECT id FROM b ORDER BY a.v <-> b.v LIMIT 3) n""",
    )
    assert 20000 < figures["Build Rows"] < 20100


@pytest.mark.parametrize("node", QUERIES)
def test_the_same_conditions_and_other_columns(both, node):
    both.create("point", rows=(300, 20), layout="plain")
    rows = "(SELECT v, id FROM a WHERE id % 3 > 0 AND tag IS NOT NULL)"
    assert_read_once(both.compare(node, query(node, rows, rows.replace("v, id", "id, v"))))


@pytest.mark.parametrize(
    "difference",
    [
        {"b": "b"},
        {"a": "(SELECT * FROM a WHERE id > 20)"},
        {"a": "(SELECT * FROM a WHERE id > 20)", "b": "(SELECT * FROM a WHERE id > 21)"},
        {"a": "(SELECT * FROM a WHERE id > 2)", "b": "(SELECT * FROM a WHERE tenant > 2)"},
        {"b": "(SELECT * FROM a TABLESAMPLE bernoulli (90) REPEATABLE (1))"},
        {"at": "(a.v + point(1, 0))"},
        {"a": "(SELECT id, w AS v FROM a)"},
        {"on": "a.id <> b.tenant"},
        {"on": "a.id / 2 <> b.id"},
        {"on": "a.id = b.tenant"},
    ],
    ids=str,
)
@pytest.mark.parametrize("node", QUERIES)
def test_sides_that_differ_are_both_read(both, node, difference):
    both.create("point", rows=(300, 300), layout="plain")
    both.db.execute("ALTER TABLE a ADD w point; UPDATE a SET w = point(v[1], v[0])")
    assert not both.compare(node, query(node, **difference))["Self Probe"]


@pytest.mark.parametrize("node", QUERIES)
def test_a_volatile_condition_is_evaluated_for_each_side(both, node):
    both.create("point", rows=(300, 20), layout="plain")
    both.db.execute("CREATE SEQUENCE calls")
    both.use_nodes(True)
    rows = "(SELECT id, v FROM a WHERE nextval('calls') > 0)"
    plan = explain.analyze(both.db, query(node, rows, rows))
    assert not any(found["Self Probe"] for found in explain.our_nodes(plan))
    assert both.db.value("SELECT currval('calls')") >= 600


@pytest.mark.parametrize("join", ["left", "semi", "anti"])
def test_joins_that_need_all_of_a_rows_pairs(both, join):
    spelling = both.create("point", rows=(200, 90), layout="plain")
    figures = compare_threshold(both, spelling, input="self", join=join, condition="id_less")
    assert not figures["Self Probe"]


@pytest.mark.parametrize("on", ["a.id < b.id", "a.tenant = b.tenant", "a.v <-> b.v < 0.1"])
def test_rows_that_may_have_no_neighbour(both, on):
    both.create("point", rows=(300, 20), layout="plain")
    left = query(NEAREST, on=on).replace(" a,", " a LEFT JOIN") + " ON true"
    assert not both.compare(NEAREST, left)["Self Probe"]


def test_keys_that_are_all_equal(both):
    both.create("point", rows=(300, 20), layout="plain")
    both.db.execute("UPDATE a SET tenant = 7")
    left = query(NEAREST, on="a.tenant <> b.tenant").replace(" a,", " a LEFT JOIN") + " ON true"
    assert not both.compare(NEAREST, left)["Self Probe"]
    assert both.rows() == 300


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        "gpujoin.debug_disable = self_probe",
        "gpujoin.debug_devices = 2",
        "gpujoin.debug_devices = 1; SET gpujoin.device_memory_limit = '3MB'",
    ],
)
@pytest.mark.parametrize("node", QUERIES)
def test_the_outer_side_is_read_after_all(both, node, settings, parallel):
    both.create("point", rows=(1500, 20), layout="odd" if node == NEAREST else "plain")
    if parallel:
        both.go_parallel("a")
    both.db.execute(f"SET gpujoin.method = scan; SET {settings}")
    assert not both.compare(node, query(node))["Self Probe"]


@pytest.mark.parametrize("node", QUERIES)
def test_a_limit_does_not_wait_for_all_rows(both, node):
    both.create("point", rows=(300, 20), layout="plain")
    both.use_nodes(True)
    plan = explain.analyze(both.db, f"{query(node)} LIMIT 5")
    assert not explain.join_node(plan, node)["Self Probe"]


@pytest.mark.parametrize("node", QUERIES)
def test_rescans(both, node):
    """The first stops in the middle of the probe. A parameter of the rows makes a new build."""
    both.create("point", rows=(300, 20), layout="plain")
    filtered = f"SELECT * FROM ({query(node)}) j WHERE a_id + b_id > -x.n"
    stopped = f"WITH c AS MATERIALIZED ({filtered}) SELECT FROM c LIMIT x.n"
    numbers = "FROM unnest(ARRAY[70, 100000, 3, 100000]) x(n)"
    figures = both.compare(node, f"SELECT x.n, (SELECT count(*) FROM ({stopped}) s) {numbers}")
    assert figures["Self Probe"]
    assert figures["Actual Loops"] == 4

    rows = "(SELECT * FROM a WHERE id > x.n % 100)"
    total = f"SELECT sum(a_id * b_id) FROM ({query(node, rows, rows)}) s"
    assert_read_once(both.compare(node, f"SELECT x.n, ({total}) {numbers}"))


@pytest.mark.parametrize("node", QUERIES)
def test_a_gather_is_rescanned(both, node):
    both.create("point", rows=(1500, 20), layout="plain")
    both.go_parallel("a")
    both.db.execute("SET enable_material = off; SET enable_memoize = off")
    total = f"SELECT a_id % 5, sum(b_id) FROM ({query(node)}) j GROUP BY 1"
    figures = both.compare(
        node, f"SELECT * FROM (VALUES (1), (2), (3)) v LEFT JOIN ({total}) s ON true"
    )
    assert_read_once(figures)
    assert figures["Actual Loops"] >= 3


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("node", QUERIES)
def test_positions_that_are_out_of_line(both, node, parallel):
    both.joins.need_extension("vector")
    centres = both.rng.normal(0, 1, (25, 1800)).repeat(4, 0)
    both.joins.load("a", centres + both.rng.normal(0, 0.001, centres.shape), "vector")
    if parallel:
        both.go_parallel("a")
    columns = "AS b_id, md5(vector_send(a.v)), a.v <-> {}.v AS d FROM"
    wanted = query(node).replace("AS b_id FROM", columns.format("b" if node == THRESHOLD else "n"))
    assert_read_once(both.compare(node, wanted.replace("SELECT b.id FROM", "SELECT * FROM")))
    assert both.rows() == 300


@pytest.mark.parametrize("node", QUERIES)
def test_a_view_and_row_security_show_each_side_its_own_rows(both, node):
    """The view's owner is not subject to the policy."""
    both.create("point", rows=(300, 20), layout="plain")
    role = f"reader_{both.db.value('SELECT pg_backend_pid()')}"
    schema = both.db.value("SELECT current_schema()")
    both.db.execute(
        f"""BEGIN; CREATE ROLE {role}; CREATE VIEW every_row AS SELECT * FROM a;
            GRANT ALL ON SCHEMA {schema} TO {role}; GRANT SELECT ON a, every_row TO {role};
            ALTER TABLE a ENABLE ROW LEVEL SECURITY;
            CREATE POLICY few ON a USING (tag IS DISTINCT FROM {literal("en")}); SET ROLE {role}"""
    )
    try:
        assert_read_once(both.compare(node, query(node)))
        assert not both.compare(node, query(node, a="every_row"))["Self Probe"]
        assert not both.compare(node, query(node, b="every_row"))["Self Probe"]
    finally:
        both.db.execute("ROLLBACK")
