"""Correlated subqueries on a distance get PostgreSQL's rows from the engine."""

import pytest

from harness import explain
from lookups import JOIN_METHODS, SITES, WRAPPERS, Lookups, prefer_join
from switching import IN_ENGINE, go_parallel

SELECT = SITES["select"]

# These may run a subquery several times for one row.
REPEATS = {"join key": 60, "join filter": 60, "loop filter": 60, "beside a set": 4}


@pytest.fixture
def lookups(both):
    return Lookups(both)


def check_site(lookups, site, x="count", y="scalar", repeats=1):
    query = lookups.write(SITES[site], x, y)
    return lookups.check(query, 1 + ("{y}" in SITES[site]), REPEATS.get(site, 1) * repeats)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrapper(lookups, wrapper):
    switching = check_site(lookups, "select", wrapper)
    switching.check(7)
    switching.check(-1, lost_at=3)


@pytest.mark.parametrize("site", SITES)
def test_site(lookups, site):
    check_site(lookups, site, "count", "scalar").check(7)
    check_site(lookups, site, "array", "total").check(7)


@pytest.mark.parametrize("method", JOIN_METHODS)
@pytest.mark.parametrize("site", ["join key", "join filter", "merged filter", "view"])
def test_join_method(lookups, site, method):
    prefer_join(lookups.db, method)
    lookups.db.execute("ALTER TABLE a DROP CONSTRAINT a_pkey")
    check_site(lookups, site, "count")
    check_site(lookups, site, "scalar")


def test_neighbours_as_join_condition(lookups):
    top = "SELECT id FROM b ORDER BY {d}, id LIMIT 2"
    for condition in (f"= ANY (ARRAY({top}))", f"IN ({top})"):
        site = f"SELECT a.id, f.id FROM a LEFT JOIN b f ON f.id {condition}"
        lookups.check(lookups.write(site), repeats=70)


def test_merge_join_goes_back(lookups):
    """The inner side comes sorted from an index, and is read again for each equal outer key."""
    lookups.db.execute("CREATE INDEX ON a (tenant); CREATE INDEX ON b (tenant)")
    lookups.db.execute("SET enable_sort = off; SET enable_material = off")
    prefer_join(lookups.db, "mergejoin")
    site = "SELECT f.id, a.id FROM b f LEFT JOIN a ON a.tenant = f.tenant AND {x} > 0"
    lookups.check(lookups.write(site))


@pytest.mark.parametrize("join", ["CROSS JOIN LATERAL ({}) s", "LEFT JOIN LATERAL ({}) s ON true"])
@pytest.mark.parametrize(
    "subquery",
    [
        "SELECT count(*) FROM b WHERE {near}",
        "SELECT count(*), max(b.id) FROM b WHERE {near} HAVING count(*) > 1",
        "SELECT b.tag, count(*) FROM b WHERE {near} GROUP BY 1",
        "SELECT b.id FROM b WHERE {near} ORDER BY b.id LIMIT 2",
        "SELECT true FROM b WHERE {near} LIMIT 1",
        "SELECT array_agg(id) FROM (SELECT b.id FROM b ORDER BY {d}, b.id LIMIT 3) t",
        "SELECT b.id, rank() OVER (ORDER BY {d}) FROM b ORDER BY {d}, b.id LIMIT 3",
    ],
)
def test_lateral(lookups, join, subquery):
    lookups.check(lookups.write(f"SELECT a.id, s.* FROM a {join.format(subquery)}")).check(7)


@pytest.mark.parametrize("wrapper", ["count", "total", "any", "array"])
def test_value_from_two_levels_up(lookups, wrapper):
    """The node is scanned again for each row of c, whose column is in the lookup's conditions."""
    for condition in ("b.id % 5 <> c.k", "b.id + a.id > 9 * c.k"):
        subquery = WRAPPERS[wrapper].replace("FROM b ORDER", "FROM b WHERE true ORDER")
        subquery = subquery.replace("WHERE", f"WHERE {condition} AND")
        site = "SELECT c.id, (SELECT sum({x}) FROM a) FROM c WHERE c.id < 7"
        lookups.check(lookups.write(site, subquery)).check(7)


@pytest.mark.parametrize("name", ["point", "vector_cosine", "geometry", "geography", "cube_l2"])
@pytest.mark.parametrize("parallel", [False, True])
def test_combinations(both, rng, name, parallel):
    lookups = Lookups(both, name)
    if parallel:
        go_parallel(both, "a", "b", "c")
    served = 0
    for _ in range(12):
        site, (x, y) = rng.choice(list(SITES)), rng.choice(list(WRAPPERS), 2)
        query = lookups.write(SITES[site], x, y)
        prefer_join(both.db, rng.choice([None, *JOIN_METHODS]))
        switching = lookups.same_rows(query)
        served += lookups.served(query, REPEATS.get(site, 1)) > 0
        switching.check(rng.choice([-1, 1, 5]), rng.choice([0, 1, 2, 4]))
        both.db.set("gpujoin.force", False)
        switching.check(0)
    assert served >= 8


@pytest.mark.parametrize("wrapper", ["count", "array", "total", "any", "window", "join around"])
def test_workers_share_a_build(lookups, wrapper):
    go_parallel(lookups.both, "a")
    lookups.db.execute("ALTER TABLE b SET (parallel_workers = 0)")
    query = lookups.write(SELECT, wrapper)
    lookups.same_rows(query).check(7)
    lookups.db.set("gpujoin.debug_switch_rows", 0)
    (node,) = explain.our_nodes(lookups.plan(query))
    assert node["Parallel Aware"]
    assert {"Serves Subquery", "Device"} <= node.keys()


def test_workers_below_a_union(both):
    """With so costly a subquery, the planner would drop a scan that a Gather reads."""
    lookups = Lookups(both, "geography")
    go_parallel(both, "a", "b")
    lookups.check(lookups.write(SITES["in a union"], "sorted outside", "tested outside"), 2)


def test_workers_stay_out_of_restricted_subqueries(lookups):
    go_parallel(lookups.both, "a")
    lookups.db.execute("CREATE TEMP TABLE mine AS SELECT * FROM c")
    for subquery in (
        "(SELECT count(*) + pg_backend_pid() FROM b WHERE {near})",
        "(SELECT count(*) FROM b JOIN mine USING (id) WHERE {near})",
    ):
        query = lookups.write(SELECT, subquery)
        lookups.check(query)
        assert not explain.our_nodes(lookups.plan(query))[0]["Parallel Aware"]


@pytest.mark.parametrize("table", ["a", "b"])
def test_empty_table(lookups, table):
    lookups.db.execute(f"DELETE FROM {table}")
    for wrapper in ("count", "array", "scalar", "total", "any", "all"):
        query = lookups.write(SELECT, wrapper)
        lookups.same_rows(query)
        assert explain.our_nodes(lookups.plan(query))


@pytest.mark.parametrize("kind", ["partitioned", "inherited"])
def test_children(lookups, kind):
    for table in "ab":
        lookups.db.execute(f"ALTER TABLE {table} RENAME TO old")
        if kind == "partitioned":
            lookups.db.execute(
                f"""CREATE TABLE {table} (LIKE old, PRIMARY KEY (id)) PARTITION BY RANGE (id);
                    CREATE TABLE {table}1 PARTITION OF {table} FOR VALUES FROM (0) TO (25);
                    CREATE TABLE {table}2
                        (v point, radius float8, tag text, tenant int, id int NOT NULL);
                    ALTER TABLE {table} ATTACH PARTITION {table}2 DEFAULT;
                    INSERT INTO {table} SELECT * FROM old"""
            )
        else:
            lookups.db.execute(
                f"""CREATE TABLE {table} AS SELECT * FROM old WHERE id < 25;
                    CREATE TABLE {table}1 (more int) INHERITS ({table});
                    INSERT INTO {table}1 SELECT * FROM old WHERE id >= 25"""
            )
        lookups.db.execute(f"DROP TABLE old; ANALYZE {table}")
    # EXPLAIN counts a worker's loops four times in a subquery that two children share.
    for site in ("select", "two in a list", "where", "aggregate", "by index", "view", "join key"):
        check_site(lookups, site, "count", "whole row", repeats=4)
        check_site(lookups, site, "array", "rows as json", repeats=4)


OWN_NEAREST = "ARRAY(SELECT b.id FROM a b WHERE b.id <> a.id ORDER BY b.v <-> a.v, b.id LIMIT 3)"


@pytest.mark.parametrize("workers", [False, True], ids=["serial", "parallel"])
def test_a_table_probes_itself(lookups, workers):
    if workers:
        go_parallel(lookups.both, "a")
    lookups.db.set("gpujoin.batch_rows", 60)
    switching = lookups.check(f"SELECT a.id, {OWN_NEAREST} FROM a")
    assert switching.run(IN_ENGINE)[0]["Self Probe"]
    assert switching.lose_at_each_request(IN_ENGINE) > 3


@pytest.mark.parametrize("number", ["row_number() OVER ()", "nextval('numbers') - first"])
def test_rows_that_are_numbered_keep_their_order(lookups, number):
    lookups.db.execute("CREATE SEQUENCE numbers; SET gpujoin.batch_rows = 60")
    number = number.replace("first", "(SELECT nextval('numbers'))")
    lookups.check(
        f"SELECT {number}, s.* FROM (SELECT a.id, {OWN_NEAREST} FROM a OFFSET 0) s",
    )


@pytest.mark.parametrize("scan", ["Index Only Scan", "Index Scan", "Bitmap Heap Scan"])
def test_driver_is_read_by_index(lookups, scan):
    lookups.db.execute("CREATE INDEX ON a (id) INCLUDE (v) WHERE tag <> 'fr'")
    lookups.db.execute("VACUUM a")
    lookups.db.set("enable_seqscan", False)
    lookups.db.set("enable_indexonlyscan", scan == "Index Only Scan")
    lookups.db.set("enable_indexscan", scan != "Bitmap Heap Scan")
    lookups.db.set("enable_bitmapscan", scan == "Bitmap Heap Scan")
    query = lookups.write("SELECT a.id, {y} FROM a WHERE {x} > 0 AND a.id > 4 AND a.tag <> 'fr'")
    lookups.check(query, 2)
    scans = [n for n in explain.nodes(lookups.plan(query)) if n.get("Relation Name") == "a"]
    assert [n["Node Type"] for n in scans] == [scan]


def test_generic_plan(lookups):
    site = """PREPARE q(float8, int) AS SELECT a.id,
              (SELECT count(*) FROM b WHERE {d} < $1 AND b.id > $2),
              ARRAY(SELECT b.id FROM b ORDER BY {d}, b.id LIMIT $2) FROM a"""
    for arguments in ("0.8, 3", "NULL, 0", "-1, NULL", "'NaN', 200"):
        rows = []
        for forced in (False, True):
            lookups.both.use_nodes(forced)
            lookups.db.execute("DEALLOCATE ALL; " + lookups.write(site))
            rows.append(repr(lookups.db.execute(f"EXECUTE q({arguments})")))
        assert rows[0] == rows[1]
    assert lookups.served("EXECUTE q(0.8, 3)") == 2


def test_unforced(both):
    both.db.execute(
        """SELECT setseed(0.5); SET jit = off; SET max_parallel_workers_per_gather = 0;
           CREATE TABLE a AS SELECT id, point(random(), random()) AS v
               FROM generate_series(1, 1500) id;
           CREATE TABLE b AS SELECT id, point(random(), random()) AS v
               FROM generate_series(1, 3000) id;
           ANALYZE a, b"""
    )
    query = """SELECT a.id, (SELECT count(*) FROM b WHERE a.v <-> b.v < 0.02),
               ARRAY(SELECT b.id FROM b ORDER BY a.v <-> b.v LIMIT 3) FROM a"""
    found = both.db.execute(query)
    nodes = explain.our_nodes(explain.analyze(both.db, query))
    assert ["Device" in n and n["Native Rows"] < 1500 for n in nodes] == [True, True]
    both.use_nodes(False)
    assert found == both.db.execute(query)


def test_a_large_block_serves_its_rows_as_they_come(both):
    both.db.execute(
        """SELECT setseed(0.5); SET jit = off; SET max_parallel_workers_per_gather = 0;
           CREATE TABLE a AS SELECT id, CASE id % 999 WHEN 0 THEN NULL WHEN 1 THEN point '1e200,0'
               ELSE point(random(), random()) END AS v FROM generate_series(1, 30000) id;
           CREATE TABLE b AS SELECT id, point(random(), random()) AS v
               FROM generate_series(1, 60) id;
           ANALYZE a, b"""
    )
    query = "SELECT a.id, ARRAY(SELECT b.id FROM b ORDER BY a.v <-> b.v, b.id LIMIT 40) FROM a"
    both.use_nodes(False)
    expected = both.db.execute(query)
    both.use_nodes(True)
    found = both.db.execute(query)
    assert found != expected or both.joins.device != "cpu"
    assert sorted(found) == expected
