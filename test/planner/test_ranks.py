"""Queries that rank all pairs and keep the first go through GpuKnnJoin, with PostgreSQL's rows."""

import pytest

from differential import NEAREST
from harness import explain

JOIN = "a, b"
D = "(a.p <-> b.p)"


def ranked(d=D, source=JOIN, function="row_number()", by="a.id", keep="r <= 3", more=""):
    order = f"{d}, b.id DESC, a.id" if function == "row_number()" else d
    partition = f"PARTITION BY {by}" if by else ""
    return f"""SELECT * FROM (SELECT a.id AS a_id, b.id AS b_id, {d} AS d {more},
                   {function} OVER ({partition} ORDER BY {order}) AS r FROM {source}) x
               WHERE {keep}"""


def distinct(d=D, source=JOIN, by="a.id"):
    return f"""SELECT DISTINCT ON ({by}) a.id AS a_id, b.id AS b_id, {d} AS d FROM {source}
               ORDER BY {by}, {d}, b.id DESC, a.id"""


def closest(d=D, source=JOIN, limit="LIMIT 10"):
    order = d if "TIES" in limit else f"{d}, a.id, b.id DESC"
    return f"SELECT a.id AS a_id, b.id AS b_id FROM {source} ORDER BY {order} {limit}"


PAIRS = f"SELECT a.id AS a_id, b.id AS b_id, {D} AS d FROM a, b"
NUMBERED = "SELECT *, row_number() OVER (PARTITION BY a_id ORDER BY d, b_id DESC) AS r"
ALL_RANKS = f"{NUMBERED} FROM ({PAIRS}) p"

SOURCES = [
    "a, b",
    "b CROSS JOIN a",
    "a JOIN b ON a.id <> b.id",
    "a JOIN a b ON a.id < b.id",
    "a JOIN b ON a.id % 3 = b.id % 3 WHERE a.id > 4 AND b.id % 7 <> 0",
    "a LEFT JOIN b ON a.id > b.id + 20 AND a.id % 5 <> 0",
    "a LEFT JOIN b ON b.id < 0 WHERE a.id <> 3",
    "a LEFT JOIN b ON true WHERE a.id <> b.id",
    "b RIGHT JOIN a ON a.id > b.id",
    "a JOIN c ON c.id = a.id, b JOIN c e ON e.id = b.id",
    "a CROSS JOIN b LEFT JOIN c ON c.id = b.id WHERE c.id IS NULL",
    "a CROSS JOIN b LEFT JOIN c ON c.id = a.id",
    "a LEFT JOIN (b JOIN c USING (id)) ON a.id > b.id",
    "a, (SELECT * FROM b UNION ALL SELECT id + 100, p FROM a) b",
    "a, b WHERE b.id IN (SELECT id FROM c) AND EXISTS (SELECT FROM c WHERE c.id = a.id)",
]

TAKEN = {
    **{keep: ranked(keep=keep) for keep in (
        "r < 3", "r = 2", "4 > r", "r BETWEEN 2 AND 4", "r IN (1, 3)", "r = ANY ('{2,5}')",
        "r = 1 OR r = 4", "r <= 2 AND b_id > 9", "r < 1",
    )},
    "dense_rank": ranked(function="dense_rank()", keep="r = 1"),
    "no partition": ranked(by=""),
    "whole rows": ranked(more=", b::text AS whole, b.ctid::text AS place, a.tableoid::int AS t"),
    "subquery in select": ranked(more=", (SELECT count(*) FROM c WHERE c.id < b.id) AS n"),
    "pairs in a subquery": f"SELECT * FROM ({ALL_RANKS} WHERE a_id <> b_id) x WHERE r <= 2",
    "pairs in WITH": f"""WITH p AS ({PAIRS}), x AS ({NUMBERED} FROM p WHERE b_id > 5),
                         y AS (SELECT * FROM x) SELECT * FROM y WHERE r <= 2""",
    "two readers": f"""WITH x AS ({ALL_RANKS}) SELECT x.a_id, y.b_id FROM x JOIN x y
                       ON x.a_id = y.a_id AND y.r = 4 WHERE x.r = 1""",
    "bound in ON": f"SELECT c.id, b_id FROM c LEFT JOIN ({ALL_RANKS}) x ON a_id = id AND r = 1",
    "sides in WITH": f"WITH b AS MATERIALIZED (SELECT * FROM b WHERE id > 3) {ranked()}",
    "min of all": f"SELECT min({D}) FROM a, b WHERE a.id <> b.id",
    "min of pairs": f"SELECT a_id, min(d) FROM ({PAIRS}) p GROUP BY 1",
    "grouped by b": f"SELECT b.id, min({D}) FROM a, b GROUP BY b.id",
    "rollup": f"SELECT a.id % 3 AS g, min({D}), max(a.id) FROM a, b GROUP BY ROLLUP (1)",
    "having": f"SELECT a.id FROM a, b GROUP BY a.id HAVING min({D}) > 0",
    "pairs with ties": closest(limit="FETCH FIRST 3 ROWS WITH TIES"),
    "all pairs": closest(limit="LIMIT 9223372036854775807 OFFSET 5"),
}  # fmt: skip

# Each has a part of the sentence that gpujoin.explain_choice gives.
DECLINED = {
    "no bound": (ranked(keep="r > 80"), "No condition"),
    "bound in OR": (ranked(keep="r <= 2 OR b_id = 7"), "No condition"),
    "dense_rank": (ranked(function="dense_rank()"), "No condition"),
    "preserved side": (f"SELECT x.* FROM ({ALL_RANKS}) x LEFT JOIN c ON r = 1", "No condition"),
    "second reader": (
        f"WITH x AS ({ALL_RANKS}) SELECT *, (SELECT count(*) FROM x) FROM x WHERE r = 1",
        "No condition",
    ),
    "other window": (ranked(more=", count(*) OVER (PARTITION BY a.id) AS n"), "Another window"),
    "groups of both": (ranked(by="a.id, b.id % 2"), "both sides"),
    "wrapped round": (ranked(d=f"atan({D})"), "computed from a distance"),
    "farthest": (ranked(d=f"-{D}"), "nearest first"),
    "max": (f"SELECT a.id, max({D}) FROM a, b GROUP BY 1", "nearest first"),
    "min and max": (f"SELECT a.id, min({D}), max({D}) FROM a, b GROUP BY 1", "both sides"),
    "count": (f"SELECT a.id, min({D}), count(*) FROM a, b GROUP BY 1", "Another aggregate"),
    "filter": (f"SELECT min({D}) FILTER (WHERE b.id > 50) FROM a, b", "FILTER"),
    "volatile": (distinct(source="a, b WHERE random() < 2"), "volatile"),
    "volatile reader": (ranked(keep="random() < 2 AND r = 1"), "No condition"),
    "full join": (distinct(source="a FULL JOIN b ON a.id % 3 = b.id % 4"), "outer join"),
    "padded rows": (
        distinct(source="a LEFT JOIN b ON a.id > b.id WHERE coalesce(b.id, 0) % 2 = 0"),
        "outer join",
    ),
    "can fail": (distinct(source="a, b WHERE a.id % 2 = b.id % 2 AND 9 / (a.id + b.id + 1) < 5"),
                 "could fail"),
    "row lock": (closest(limit="LIMIT 3 FOR UPDATE"), "locks rows"),
}  # fmt: skip

CORRELATED = {
    "min": f"SELECT id, (SELECT min({D}) FROM b WHERE b.id % 4 = a.id % 5) AS d FROM a",
    "max": f"SELECT id, (SELECT max(1 - {D}) FROM b) AS d FROM a",
    "grouped": f"SELECT id, (SELECT min({D}) + a.id FROM b GROUP BY a.id) AS d FROM a",
    "WITH": f"""SELECT id, (WITH w AS MATERIALIZED (SELECT * FROM b) SELECT min({D}) + a.id
                FROM w b JOIN c USING (id) WHERE b.id IN (SELECT id FROM w)) AS d FROM a""",
    "numbered": f"""SELECT a.id, n.* FROM a, LATERAL (SELECT b::text AS whole, b.ctid::text AS t,
                    row_number() OVER (ORDER BY {D}, b.id) AS r FROM b) n WHERE r <= 3""",
    "ranked": f"""SELECT a.id, n.* FROM a LEFT JOIN LATERAL (SELECT b.id AS b_id,
                  rank() OVER (ORDER BY {D}) AS r FROM b WHERE b.id < a.id) n ON r < 3""",
}


def add_third_table(both):
    both.db.execute("CREATE TABLE c AS SELECT id FROM b WHERE id % 3 <> 0; ANALYZE c")


@pytest.fixture
def points(both, rng):
    """A small lattice, for ties and duplicates, with some NULL and NaN positions."""
    for table, count in (("a", 70), ("b", 90)):
        places = [f"'({rng.integers(9)},{rng.integers(9)})'" for _ in range(count - 4)]
        places += ["NULL", "NULL", "'(NaN,1)'", "'(NaN,NaN)'"]
        rng.shuffle(places)
        rows = ", ".join(f"({number}, {place})" for number, place in enumerate(places))
        both.db.execute(
            f"CREATE TABLE {table} (id int, p point); INSERT INTO {table} VALUES {rows}"
        )
    add_third_table(both)
    both.db.execute("ANALYZE a, b")
    return both


def rows_of(both, query, forced):
    both.use_nodes(forced)
    return sorted(map(str, both.db.execute(query)))


def has_node(db, query):
    return bool(explain.our_nodes(explain.planned(db, query), NEAREST))


@pytest.mark.parametrize("name", TAKEN)
def test_wording(points, name):
    points.compare(NEAREST, TAKEN[name])


@pytest.mark.parametrize("source", SOURCES)
def test_source(points, source):
    points.compare(NEAREST, ranked(source=source))
    points.compare(NEAREST, ranked(source=source, function="rank()", by="a.id % 7"))
    points.compare(NEAREST, distinct(source=source))
    points.compare(NEAREST, closest(source=source, limit="LIMIT 40 OFFSET 3"))
    points.compare(NEAREST, f"SELECT a.id, min({D}) FROM {source} GROUP BY a.id")
    points.compare(NEAREST, f"SELECT a.id, max(1 - {D}) FROM {source} GROUP BY a.id")


@pytest.mark.parametrize("name", ["point", "vector_cosine", "bits", "geometry"])
def test_random_variations(both, rng, name):
    distance = both.create(name).of()
    add_third_table(both)
    for _ in range(15):
        source = rng.choice(SOURCES[:9])
        d = rng.choice([f"({distance})", f"2 * ({distance})"])
        by = rng.choice(["a.id", "a.id % 5", "nullif(a.id % 4, 0), a.id % 3"])
        function = rng.choice(["row_number()", "rank()"])
        k = rng.choice([1, 2, 9, 200])
        queries = [
            ranked(d, source, function, by, f"r <= {k}"),
            distinct(d, source, by),
            closest(d, source, f"LIMIT {k} OFFSET {rng.choice([0, 5])}"),
            f"SELECT {rng.choice([f'min({d})', f'max(1 - {d})'])} FROM {source} GROUP BY {by}",
        ]
        both.compare(NEAREST, rng.choice(queries))


@pytest.mark.parametrize("k", [0, 2, 1000])
def test_parameters(points, k):
    points.compare(NEAREST, ranked(keep="r <= $1"), (k,))
    points.compare(NEAREST, closest(limit="LIMIT 5 OFFSET $1"), (k,))
    points.compare(NEAREST, closest(limit="LIMIT $1"), (k or 1,))


@pytest.mark.parametrize("name", DECLINED)
def test_look_alike(points, name):
    query, reason = DECLINED[name]
    assert rows_of(points, query, False) == rows_of(points, query, True)
    points.db.execute("SET gpujoin.explain_choice = on")
    assert not has_node(points.db, query)
    assert reason in "".join(points.db.notices)
    assert "LATERAL" in "".join(points.db.notices)


@pytest.mark.parametrize("name", CORRELATED)
def test_correlated_rows(points, name):
    """The join on the side makes sure that the rewritten statement is the one that runs."""
    query = f"SELECT *, (SELECT min({D}) FROM a, b) FROM ({CORRELATED[name]}) q"
    assert rows_of(points, query, False) == rows_of(points, query, True)
    assert any(n["Node Type"] == "Limit" for n in explain.nodes(explain.planned(points.db, query)))


@pytest.mark.parametrize("name", CORRELATED)
def test_correlated_node(points, name):
    points.compare(NEAREST, CORRELATED[name])


def test_inside_a_write(points):
    update = f"UPDATE c SET id = b_id FROM ({ALL_RANKS}) x WHERE a_id = id AND r = 2 RETURNING id"
    results = []
    for forced in (False, True):
        points.db.execute("BEGIN")
        results.append(rows_of(points, update, forced))
        assert has_node(points.db, update) == forced
        points.db.execute("ROLLBACK")
    assert results[0] == results[1]


def test_privileges_and_row_security(points):
    db = points.db
    db.execute(
        """BEGIN; CREATE ROLE rank_reader; ALTER TABLE b ENABLE ROW LEVEL SECURITY;
           CREATE POLICY some_rows ON b USING (id IN (SELECT id FROM c));
           GRANT SELECT ON a, b, c TO rank_reader"""
    )
    db.execute(f"GRANT USAGE ON SCHEMA {db.value('SELECT current_schema')} TO rank_reader")
    db.execute("SET LOCAL ROLE rank_reader")
    seen = rows_of(points, ranked(), False)
    assert seen == rows_of(points, ranked(), True)
    assert has_node(db, ranked())
    db.execute("RESET ROLE")
    assert seen != rows_of(points, ranked(), True)
    db.execute("REVOKE SELECT ON b FROM rank_reader; SET LOCAL ROLE rank_reader")
    with pytest.raises(Exception, match="permission denied for table b"):
        db.execute(ranked())
    db.execute("ROLLBACK")


@pytest.fixture
def large(both):
    for table in "ab":
        both.db.execute(
            f"""CREATE TABLE {table} AS SELECT i AS id, point(random(), random()) AS p
                FROM generate_series(1, 1500) i; ANALYZE {table}"""
        )
    return both


def test_chosen_only_where_it_pays(large):
    for query in (ranked(), distinct(), closest(), f"SELECT min({D}) FROM a, b GROUP BY a.id"):
        assert has_node(large.db, query)
    assert not has_node(large.db, ranked(source="a JOIN b ON a.id = b.id"))


@pytest.mark.parametrize("n", [1, 300, 5000])
def test_closest_pairs_narrow_the_search(large, n):
    figures = large.compare(NEAREST, closest(limit=f"LIMIT {n}"))
    assert figures["Closest Overall"]
    assert figures["Actual Rows"] < 30 * n + 100


def test_shapes_keep_their_hash_join(large):
    large.joins.need_extension("postgis")
    query = ranked(source="a JOIN b ON a.id % 10 = b.id % 10")
    large.db.execute("INSERT INTO b SELECT id, p FROM b, generate_series(1, 30)")
    for column_type, is_taken in (("geometry(Point)", True), ("geometry", False)):
        for table in "ab":
            large.db.execute(f"ALTER TABLE {table} ALTER p TYPE {column_type} USING p::geometry")
            large.db.execute(f"ANALYZE {table}")
        assert has_node(large.db, query) == is_taken


def test_no_approximate_index(both):
    both.joins.need_extension("vector")
    both.db.execute(
        """CREATE TABLE b AS SELECT i AS id, ARRAY[random(), random()]::vector(2) AS p
           FROM generate_series(1, 2000) i;
           CREATE TABLE a AS SELECT * FROM b WHERE id <= 200;
           CREATE INDEX approximate ON b USING hnsw (p vector_l2_ops); ANALYZE a, b;
           SET hnsw.ef_search = 1"""
    )
    query = ranked(function="rank()")
    assert has_node(both.db, query)
    assert "approximate" not in str(explain.planned(both.db, query))
    assert len(both.db.execute(query)) == 3 * 200
