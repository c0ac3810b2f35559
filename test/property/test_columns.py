"""Every column type and id type gives the pairs of the values that it holds."""

import numpy as np
import pytest

from harness import reference, tables
from harness.results import call
from joins import above_diagonal, stored, thresholds, within

N = 300


@pytest.mark.parametrize(
    ("sql_type", "dims"),
    [
        *[(f"{element}[]", 5) for element in ("int2", "int4", "int8", "float4", "float8")],
        ("point", 2),
        ("cube", 5),
        ("geometry", 2),
        ("geometry(Point, 3857)", 2),
        *[(vector, dims) for vector in ("vector", "halfvec") for dims in (1, 3, 70, 1100)],
    ],
)
def test_position_type(joins, rng, sql_type, dims):
    points = rng.normal(0, 100, (N if dims < 1000 else 100, dims))
    joins.check_points(np.round(points) if "int" in sql_type else points, "l2", sql_type)


@pytest.mark.parametrize(
    "expression",
    [
        *[
            f"c0::{t} AS x, c1::{t} AS y, c2::{t} AS z"
            for t in ("int2", "int8", "float4", "numeric")
        ],
        "c0::int4 AS x, c1::float4 AS y, c2::numeric(9, 2) AS z",
        "c0::length AS x, ARRAY[c1]::lengths AS y, ARRAY[c2::numeric] AS z",
        "point(c0, c1) AS x, c2::float4 AS y, 0 AS z",
    ],
)
def test_columns_concatenate(joins, rng, expression):
    points = rng.integers(-30, 30, (N, 3)) * 1.0
    tables.load(joins.db, "raw", {"id": ("int8", np.arange(N)), **tables.scalar_columns(points)})
    joins.db.execute(
        f"""CREATE DOMAIN length AS float8; CREATE DOMAIN lengths AS float4[];
            CREATE TABLE t AS SELECT id, {expression} FROM raw"""
    )
    distances = reference.matrix("l2", points, points)
    expected = within(distances, 9, above_diagonal(distances))
    for columns in ("x, y, z", "{x,y,z}"):
        joins.expect_pairs(call("eps_selfjoin", "t", columns, 9), expected)


@pytest.mark.parametrize(
    ("left", "right"),
    [("float4[]", "float8[]"), ("float8[]", "halfvec"), ("halfvec", "vector"), ("cube", "vector")],
)
def test_sides_of_different_widths(joins, rng, left, right):
    a, b = stored(rng.normal(size=(N, 19)), left), stored(rng.normal(size=(N, 19)), right)
    joins.load("a", a, left)
    joins.load("b", b, right)
    distances = reference.matrix("cosine", a, b)
    for eps in thresholds(distances):
        source = call("eps_join", "a", "v", "b", "v", eps, metric="cosine")
        joins.expect_pairs(source, within(distances, eps))


@pytest.mark.parametrize("storage", ["plain", "main", "external", "extended"])
@pytest.mark.parametrize("sql_type", ["float4[]", "vector", "halfvec", "bit(16000)"])
def test_toasted_or_not(joins, rng, sql_type, storage):
    metric, dims = ("hamming", 16000) if "bit" in sql_type else ("l2", 1500)
    # Mostly zeros, so that they compress.
    points = (rng.random((50, dims)) < 0.01) * 1.0
    joins.load("raw", points, sql_type)
    joins.db.execute(
        f"""CREATE TABLE t (id int8, v {sql_type}) WITH (toast_tuple_target = 128);
            ALTER TABLE t ALTER v SET STORAGE {storage};
            INSERT INTO t SELECT id, v::text::{sql_type} FROM raw"""
    )
    joins.check(reference.matrix(metric, points, points), metric)


@pytest.mark.parametrize(
    ("key", "id_type"),
    [
        ("(id - 150)::int2", "int8"),
        ("(id * -7000)::int4", "int8"),
        ("(id - 150) * 61489146912365172", "int8"),
        ("md5(id::text)::uuid", "uuid"),
        ("md5(id::text)", "text"),
        ("repeat('é', id::int)", "text"),
        ("date '2000-01-01' - id::int", "text"),
        ("(150 - id) / 7.0", "text"),
    ],
)
def test_id_type(joins, rng, key, id_type):
    """Pairs come back under their keys, the smaller first in the key's own order."""
    points = rng.random((N, 2))
    joins.load("raw", points)
    joins.db.execute(
        f"""CREATE TABLE t AS SELECT {key} AS k, id AS n, v FROM raw;
            ALTER TABLE t ADD PRIMARY KEY (k)"""
    )
    ranks = [n for (n,) in joins.db.execute("SELECT n FROM t ORDER BY k")]
    rank = np.argsort(ranks)
    expected = within(reference.matrix("l2", points, points), 0.1, rank[:, None] < rank)
    source = f"""(SELECT a.n AS left_id, b.n AS right_id, distance
                  FROM eps_selfjoin('t', 'v', 0.1, id_type => NULL::{id_type}) j
                  LEFT JOIN t a ON a.k::{id_type} = j.left_id
                  LEFT JOIN t b ON b.k::{id_type} = j.right_id) pairs"""
    joins.expect_pairs(source, expected)


def test_key_of_two_columns(joins, rng):
    points = rng.random((N, 2))
    joins.load("raw", points)
    joins.db.execute(
        """CREATE TABLE t AS SELECT id / 20 AS a, id % 20 AS b, v FROM raw;
           ALTER TABLE t ADD PRIMARY KEY (a, b)"""
    )
    distances = reference.matrix("l2", points, points)
    expected = {
        (f"({i // 20},{i % 20})", f"({j // 20},{j % 20})", d)
        for i, j, d, _ in within(distances, 0.1, above_diagonal(distances)).tolist()
    }
    found = joins.db.execute("SELECT * FROM eps_selfjoin('t', 'v', 0.1, id_type => NULL::text)")
    assert sorted(found) == sorted(expected)


@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_unusable_positions_match_nothing(joins, rng, metric):
    points = rng.normal(size=(N, 3))
    points[0::10, 1], points[1::10, 2], points[2::10], points[3::10] = np.nan, np.inf, 0, 1
    joins.load("t", points)
    joins.db.execute(
        "UPDATE t SET v = CASE id % 20 WHEN 3 THEN '{}'::float8[] END WHERE id % 10 = 3"
    )
    usable = ~np.isin(np.arange(N) % 10, (0, 1, 2, 3) if metric == "cosine" else (0, 1, 3))
    distances = reference.matrix(metric, points, points)
    keep = np.outer(usable, usable) & above_diagonal(distances)
    for _ in joins.methods():
        joins.db.notices.clear()
        source = call("eps_selfjoin", "t", "v", 0.3, metric=metric)
        joins.expect_pairs(source, within(distances, 0.3, keep))
        (notice,) = joins.db.notices
        assert str(np.count_nonzero(~usable)) in notice
        counts = call("eps_count", "t", "v", 0.3, metric=metric)
        nulls = joins.db.execute(f"SELECT id FROM {counts} WHERE neighbors IS NULL ORDER BY id")
        assert [n for (n,) in nulls] == np.flatnonzero(~usable).tolist()
