"""GpuKnnJoin returns the rows that PostgreSQL returns without it, but for its choice among ties."""

import pytest

from differential import NEAREST
from shapes import NEAREST_CHOICES, compare_nearest, each_option, random_options
from spellings import DISTINCT, LAYOUTS, SPELLINGS

NAMES = [name for name in SPELLINGS if name != "geometry_3d"]


@pytest.mark.parametrize("name", NAMES)
def test_spelling(both, name):
    spelling = both.create(name)
    figures = compare_nearest(both, spelling)
    assert both.rows() == 3 * 70
    assert figures["Device"] == both.joins.device
    compare_nearest(both, spelling, ties="id_descending", condition="id_differs")
    compare_nearest(both, spelling, ties="id", order="similarity_nulls_last", limit="forty")
    compare_nearest(both, spelling, ties="id", join="scalar")


@pytest.mark.parametrize("layout", list(LAYOUTS)[1:])
@pytest.mark.parametrize("name", [name for name in DISTINCT if name in NAMES])
def test_at_the_limits_of_the_arithmetic(both, name, layout):
    spelling = both.create(name, rows=(20, 200), layout=layout)
    compare_nearest(both, spelling, ties="id_descending")
    compare_nearest(both, spelling, ties="id", order="similarity", limit="one")


@pytest.mark.parametrize("option", each_option(NEAREST_CHOICES))
@pytest.mark.parametrize("name", ["point", "vector_cosine"])
def test_shape(both, name, option):
    compare_nearest(both, both.create(name), **dict([option.split("=")]))


@pytest.mark.parametrize("name", NAMES)
def test_random_shapes(both, rng, name):
    spelling = both.create(name)
    for _ in range(4):
        both.db.set("gpujoin.method", rng.choice(["auto", "grid", "directory", "scan"]))
        compare_nearest(both, spelling, **random_options(rng, NEAREST_CHOICES))


@pytest.mark.parametrize("condition", ["none", "rare", "apart", "id_less", "text_key"])
@pytest.mark.parametrize("name", ["point", "vector_cosine", "bits"])
def test_many_candidates_tie_or_fail_the_filter(both, name, condition):
    """So the node has to ask the engine again, several times."""
    spelling = both.create(name, rows=(15, 2000))
    for ties, limit in (("any", "three"), ("id_descending", "forty")):
        compare_nearest(both, spelling, condition=condition, ties=ties, limit=limit)


@pytest.mark.parametrize("limit", [0, 1, 2**62, None])
def test_odd_limits(both, limit):
    d = both.create("point").of()
    top = f"SELECT id AS b_id FROM b ORDER BY {d}, id LIMIT $1::int8"
    query = f"SELECT a.id, n.* FROM a LEFT JOIN LATERAL ({top}) n ON true"
    both.compare(NEAREST, query, (limit,))


@pytest.mark.parametrize("join", ["lateral", "left"])
@pytest.mark.parametrize("name", ["point", "vector_cosine"])
def test_in_parallel(both, name, join):
    spelling = both.create(name, rows=(1500, 300))
    both.go_parallel("a", "b")
    for leader, condition in (("on", "id_differs"), ("off", "text_differs")):
        both.db.set("parallel_leader_participation", leader)
        compare_nearest(both, spelling, join=join, condition=condition, ties="id")


def test_more_outer_rows_than_one_block(both):
    spelling = both.create("point", rows=(40, 12))
    both.db.execute(
        """INSERT INTO a (id, v) SELECT 100 + i, point(i % 997 / 100.0, i % 991 / 100.0)
           FROM generate_series(1, 140000) i; ANALYZE a"""
    )
    compare_nearest(both, spelling, ties="id", limit="one")
