"""GpuDistanceJoin returns the rows that PostgreSQL returns without it."""

import pytest

from differential import THRESHOLD
from shapes import THRESHOLD_CHOICES, compare_threshold, each_option, random_options
from spellings import DISTINCT, FALLIBLE, LAYOUTS, SPELLINGS


@pytest.mark.parametrize("name", SPELLINGS)
def test_spelling(both, name):
    spelling = both.create(name)
    forms = [spelling.within] if spelling.within else []
    # Only the threshold function is recognized in three dimensions.
    if name != "geometry_3d":
        forms += ["at_most", "below", "reversed", "similarity"]
    for form in forms:
        figures = compare_threshold(both, spelling, form=form)
        assert both.rows() > 100
        assert figures["Device"] == both.joins.device
    compare_threshold(both, spelling, form=forms[0], join="anti", condition="id_less")
    if spelling.within:
        both.db.execute("UPDATE a SET radius = 0 WHERE radius < 0")  # else an error
        # PostGIS 3.3 measures from a point that it has not set if the radius is infinite.
        both.db.execute("UPDATE a SET radius = 1e30 WHERE radius = 'Infinity'")
    compare_threshold(both, spelling, form=forms[0], join="left", radius="column")


@pytest.mark.parametrize("layout", list(LAYOUTS)[1:])
@pytest.mark.parametrize("name", DISTINCT)
def test_at_the_limits_of_the_arithmetic(both, name, layout):
    spelling = both.create(name, layout=layout)
    form = spelling.within or None
    compare_threshold(both, spelling, form=form)
    assert both.rows() > 0
    compare_threshold(both, spelling, form=form or "below", join="anti")
    both.eps = 0.0
    compare_threshold(both, spelling, form=form)


@pytest.mark.parametrize("option", each_option(THRESHOLD_CHOICES))
@pytest.mark.parametrize("name", ["point", "vector_cosine"])
def test_shape(both, name, option):
    compare_threshold(both, both.create(name), **dict([option.split("=")]))


@pytest.mark.parametrize("name", [name for name in SPELLINGS if name != "geometry_3d"])
def test_random_shapes(both, rng, name):
    spelling = both.create(name)
    for _ in range(4):
        both.db.set("gpujoin.method", rng.choice(["auto", "grid", "directory", "scan"]))
        both.db.set("gpujoin.batch_rows", rng.choice([0, 7]))
        options = random_options(rng, THRESHOLD_CHOICES)
        # PostgreSQL would hash an equality, and it is not known which rows it then comes to.
        if name in FALLIBLE and options["join"] in ("semi", "anti"):
            options["condition"] = "id_less"
        compare_threshold(both, spelling, **options)


@pytest.mark.parametrize(
    "name", ["point", "vector_cosine", "vector_inner", "geometry", "own", "earth"]
)
def test_odd_radii(both, name):
    """PostgreSQL sorts NaN above every number."""
    spelling = both.create(name, rows=(20, 20))
    d = spelling.of()
    for radius in (0.0, -1.0, 1e300, float("inf"), float("-inf"), float("nan"), None):
        for test in (f"{d} <= $1", f"{d} < $1", f"1 - {d} > $1"):
            query = f"SELECT a.id AS a_id, b.id AS b_id FROM a LEFT JOIN b ON {test}"
            both.compare(THRESHOLD, query, (radius,))
    both.compare(THRESHOLD, f"SELECT a.id AS a_id, b.id AS b_id FROM a JOIN b ON {d} <= b.radius")


@pytest.mark.parametrize("join", ["inner", "left", "semi", "anti", "count"])
@pytest.mark.parametrize("name", ["point", "vector_cosine"])
def test_in_parallel(both, name, join):
    spelling = both.create(name, rows=(1500, 300))
    both.go_parallel("a", "b")
    for leader, condition in (("on", "id_less"), ("off", "text_key")):
        both.db.set("parallel_leader_participation", leader)
        compare_threshold(both, spelling, join=join, condition=condition)


@pytest.mark.parametrize("join", ["left", "anti"])
def test_more_outer_rows_than_one_block(both, join):
    both.create("point", rows=(40, 8))
    both.db.execute(
        """INSERT INTO a (id, v) SELECT 100 + i, point(i % 997 / 100.0, i % 991 / 100.0)
           FROM generate_series(1, 140000) i; ANALYZE a"""
    )
    both.eps = 1.0
    compare_threshold(both, SPELLINGS["point"], join=join)
