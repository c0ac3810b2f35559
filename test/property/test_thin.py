"""eps_thin, row for row against a greedy pass."""

import numpy as np
import pytest

import geometries
from geometries import FRAMES, SIMPLE, Drawing
from harness import explain, reference, tables, thinning
from harness.results import call
from joins import stored, thresholds

N = 600


def source(eps, **options):
    return call("eps_thin", "t", "v", eps, **options)


def expect(joins, query, expected):
    __tracebackhide__ = True
    if difference := thinning.difference(thinning.fetch(joins.db, query), expected):
        joins.fail(query, difference)


def by_matrix(near, order=None):
    order = range(len(near)) if order is None else order
    return thinning.greedy(order, len(near), lambda row: np.flatnonzero(near[row]))


def by_points(points, eps, metric="l2", order=None):
    def near(row):
        return np.flatnonzero(reference.matrix(metric, points[row : row + 1], points)[0] <= eps)

    return thinning.greedy(range(len(points)) if order is None else order, len(points), near)


def sql_order(db, order_by):
    return [row for (row,) in db.execute(f"SELECT id FROM t ORDER BY {order_by}, id")]


@pytest.mark.parametrize("neighbors", [4, 200], ids=["stored whole", "cut"])
@pytest.mark.parametrize(
    ("metric", "sql_type", "dims"),
    [
        ("l2", "point", 2),
        ("l2", "cube", 5),
        ("l2", "geometry", 3),
        ("l2", "halfvec", 70),
        ("l1", "float4[]", 9),
        ("linf", "float8[]", 3),
        ("cosine", "vector", 40),
        ("inner_product", "float8[]", 20),
        ("hamming", "bit(70)", 70),
        ("haversine", "geography", 2),
        ("angular", "float8[]", 2),
    ],
)
def test_metrics_with_a_pair_exactly_at_eps(joins, rng, metric, sql_type, dims, neighbors):
    points = stored(rng.normal(size=(N, dims)), sql_type)
    points = (points > 0).astype("f8") if metric == "hamming" else points
    joins.load("t", points, sql_type)
    if reference.tolerance(metric):
        distances = joins.own_distances(N, metric)
    else:
        distances = reference.matrix(metric, points, points)
    for eps in thresholds(distances, neighbors):
        expected = by_matrix(distances <= eps)
        assert 1 < len(set(expected)) < N
        for _ in joins.methods(metric):
            expect(joins, source(eps, metric=metric), expected)
    joins.figures(source(eps, metric=metric))


@pytest.mark.parametrize("arrangement", ["random", "by x", "from the centre"])
@pytest.mark.parametrize("eps", [0.02, 0.1, 0.3])
def test_crowds_in_any_order(joins, rng, eps, arrangement):
    """Up to 40 million pairs are within eps."""
    points = rng.random((20_000, 2))
    keys = {"by x": points[:, 0], "from the centre": np.hypot(*(points - 0.5).T)}
    points = points[np.argsort(keys.get(arrangement, np.arange(len(points))))]
    joins.load("t", points, "point")
    expect(joins, source(eps), by_points(points, eps))
    assert joins.figures(source(eps))["Pairs"] < 200 * len(points)


@pytest.mark.parametrize("shape", ["copies", "blob"])
def test_a_million_rows_at_one_place(joins, rng, shape):
    rows = 1_000_000
    points = np.ones((rows, 2)) if shape == "copies" else rng.random((rows, 2))
    tables.load(joins.db, "t", {"id": ("int8", rng.permutation(rows)), "v": ("point", points)})
    joins.db.set("gpujoin.host_memory_limit", "256MB")
    query = source(0 if shape == "copies" else 2)
    expect(joins, query, np.zeros(rows, int))
    assert joins.figures(query)["Pairs"] < 20 * rows


def test_copies_that_are_not_near_each_other(joins, rng):
    """Under inner_product, each even row is near every odd row, and near no other."""
    rows = 200_000
    joins.load("t", np.where(np.arange(rows) % 2 == 0, 1.0, 10.0)[:, None])
    query = source(-5, metric="inner_product")
    expect(joins, query, np.where(np.arange(rows) % 2 == 0, np.arange(rows), 0))
    assert joins.figures(query)["Candidates"] < rows


@pytest.mark.parametrize(("metric", "dims"), [("l2", 2), ("cosine", 3), ("inner_product", 4)])
@pytest.mark.parametrize("groups", [1, 2])
def test_many_copies_among_single_rows(joins, rng, metric, dims, groups):
    places = rng.normal(size=(200, dims))
    places[:3] *= np.array([[0.01], [0.8], [2]])
    points = rng.permutation(np.repeat(places, [400, 300, 200, 30, 7, 3, 2, *[1] * 193], axis=0))
    codes = rng.integers(0, groups, len(points))
    joins.load("t", points, g=("int4", codes))
    eps = thresholds(reference.matrix(metric, places, places), 5)[0]
    near = (reference.matrix(metric, points, points) <= eps) & (codes[:, None] == codes)
    for _ in joins.methods(metric):
        expect(joins, source(eps, metric=metric, group_by="g"), by_matrix(near))


def test_more_pairs_than_the_sample_shows(joins, rng):
    """A few long rows are near all others. If the sample has none of them, the pairs do not fit."""
    rows, long_rows = 20_000, 15
    joins.db.set("gpujoin.host_memory_limit", "32MB")
    query, found = source(-1, metric="inner_product"), 0
    for _ in range(20):
        points = (1 + rng.random((rows, 1))) / 100
        chosen = rng.choice(np.arange(rows // 2, rows), long_rows, replace=False)
        points[chosen] = 1000
        joins.load("t", points)
        expect(joins, query, np.where(points[:, 0] > 1, 0, np.arange(rows)))
        if (found := joins.figures(query)["Pairs"]) > rows * long_rows:
            break
    assert found > rows * long_rows, "no join was ever given up"


ORDERS = [
    "score",
    "score DESC",
    " score\tdEsC ,name Asc",
    "name DESC, at",
    "flag, price DESC",
    "price",
    "at DESC, u",
    '"Odd, desc" DESC, "desc"',
    "id DESC",
]


@pytest.mark.parametrize("rows", [100, 3000])
@pytest.mark.parametrize("key", ["", "PRIMARY KEY"])
def test_order_by_sorts_as_sql_does(joins, rng, rows, key):
    points = rng.random((rows, 2))
    joins.load("raw", points, r=("int4", rng.integers(0, 10**6, rows)))
    joins.db.execute(
        f"""CREATE TABLE t (id int {key}, v float8[], score float4, name text, at timestamptz,
                            flag bool, price numeric, u uuid, "Odd, desc" int8, "desc" interval);
            INSERT INTO t SELECT id, v,
                (ARRAY['NaN', '-0', '0', 'inf', '-inf', NULL, '1.5', '-2'])[r % 8 + 1]::real,
                repeat(nullif(r % 23, 0)::text, r % 7), to_timestamp(nullif(r % 11, 3) * -1e9),
                nullif(r % 3, 0) = 1, nullif(r % 101, 5) / 7.0 - 5,
                md5(nullif(r % 9, 0)::text)::uuid,
                (ARRAY[9223372036854775807, NULL, -9223372036854775808, 0])[r % 4 + 1],
                nullif(r % 13, 1) * interval '1 day'
            FROM raw ORDER BY r"""
    )
    near = reference.matrix("l2", points, points) <= 0.1
    for order_by in ORDERS:
        expected = by_matrix(near, sql_order(joins.db, order_by))
        expect(joins, source(0.1, order_by=order_by), expected)
    array = "eps_thin('t', 'v', 0.1, order_by => ARRAY['Odd, desc DESC', 'desc', 'name asc'])"
    expect(joins, array, by_matrix(near, sql_order(joins.db, '"Odd, desc" DESC, "desc", name')))


@pytest.mark.parametrize("order_by", ["", "r DESC"])
@pytest.mark.parametrize("group", ["g", "g::text"])
def test_groups_and_rows_that_match_nothing(joins, rng, group, order_by):
    points, codes = rng.normal(size=(N, 2)), rng.integers(0, 3, N)
    joins.load("raw", points, g=("int8", codes), r=("int4", rng.integers(0, 50, N)))
    joins.db.execute(
        f"""CREATE TABLE t AS SELECT id, CASE WHEN id % 13 <> 0 THEN v END AS v,
                   CASE WHEN id % 17 <> 0 THEN {group} END AS g, nullif(r, 7) AS r FROM raw;
            INSERT INTO t SELECT {N}, '{{1, 2, 3}}', g, r FROM t WHERE id = 1"""
    )
    placed = (np.arange(N) % 13 != 0) & (np.arange(N) % 17 != 0)
    near = (reference.matrix("l2", points, points) <= 0.4) & (codes[:, None] == codes)
    order = [row for row in sql_order(joins.db, order_by or "id") if row < N]
    query = source(0.4, group_by="g", order_by=order_by, on_invalid="skip")
    expect(joins, query, by_matrix(near & np.outer(placed, placed), order))


@pytest.mark.parametrize("order_by", ["", "r"])
@pytest.mark.parametrize("workers", [False, True], ids=["alone", "workers"])
@pytest.mark.parametrize(
    ("key", "id_type"),
    [
        ("((id - 300) * 30744573456182586)", "bigint"),
        ("(id - 300)::int2", "text"),
        ("lpad(to_hex(id), 32, '0')::uuid", "uuid"),
        ("'row ' || lpad(id::text, 3, '0')", "text"),
        ("id / 4.0", "text"),
    ],
)
def test_ids_of_every_type(joins, rng, key, id_type, workers, order_by):
    """Each key sorts as the row number does."""
    points = rng.integers(0, 30, (N, 2)).astype("f8")
    joins.load("raw", points, r=("int4", rng.integers(0, 5, N)))
    joins.db.execute(f"CREATE TABLE t AS SELECT *, {key} AS key FROM raw ORDER BY md5(id::text)")
    query = f"""SELECT id, kept_id FROM eps_thin('t', 'v', 2, order_by => '{order_by}',
                                             id_col => 'key', id_type => NULL::{id_type})"""
    if workers:
        joins.favour_workers("t")
        joins.db.execute("SET parallel_leader_participation = off; SET gpujoin.batch_rows = 7")
    assert explain.join_node(joins.plan(query))["Parallel Aware"] == workers
    keys = [key for (key,) in joins.db.execute(f"SELECT key::{id_type} FROM t ORDER BY id")]
    expected = by_points(points, 2, order=sql_order(joins.db, order_by or "id"))
    assert sorted(joins.db.execute(query)) == sorted(
        (keys[row], keys[keeper]) for row, keeper in enumerate(expected)
    )


@pytest.mark.parametrize(("rows", "share"), [(70, 0.03), (500, 0.5)])
def test_shapes(joins, rng, rows, share):
    joins.need_extension("postgis")
    geometries.load(joins.db, "a", Drawing(rng, FRAMES["far"]).shapes(rows, SIMPLE))
    joins.db.execute("CREATE TABLE t AS SELECT row_number() OVER () - 1 AS id, v FROM a")
    rows = joins.db.value("SELECT count(*) FROM t")
    packed = joins.db.binary_value(
        """SELECT string_agg(float8send(coalesce(ST_Distance(a.v, b.v), 'NaN')), ''
                             ORDER BY a.id, b.id) FROM t a, t b"""
    )
    distances = np.frombuffer(packed, ">f8").reshape(rows, rows)
    eps = float(np.quantile(distances[distances > 0], share)) * 1.0001
    expected = by_matrix(distances <= eps, range(rows - 1, -1, -1))
    assert 1 < len(set(expected)) < rows
    expect(joins, source(eps, order_by="id DESC"), expected)


@pytest.mark.parametrize("rows", [0, 1, 2])
@pytest.mark.parametrize("order_by", ["", "id"])
def test_hardly_any_rows(joins, rows, order_by):
    joins.load("t", np.ones((rows, 2)))
    expect(joins, source(0, order_by=order_by), np.zeros(rows, int))
    joins.figures(source(0, order_by=order_by))
