"""Joins on the spheroid. GeographicLib checks gpujoin_distance, which decides the threshold."""

import numpy as np
import pytest
from geographiclib.geodesic import Geodesic

from harness.results import call
from joins import above_diagonal, thresholds, within
from places import PLACES, globe

# The manual promises a millimetre.
TOLERANCE = 2e-5
ROWS = 120
PAIRS = 1500


def geodesics(left, right, spheroid=Geodesic.WGS84):
    return np.array(
        [
            spheroid.Inverse(a[1], a[0], b[1], b[0], Geodesic.DISTANCE)["s12"]
            for a, b in zip(left, right, strict=True)
        ]
    )


def nudged(rng, places, degrees):
    """Each moved by up to so much, at any scale below that."""
    sizes = degrees * 10 ** rng.uniform(-rng.choice([1, 12], (PAIRS, 1)), 0, (PAIRS, 2))
    moved = places + sizes * rng.choice([-1, 0, 1], (PAIRS, 2), p=[0.45, 0.1, 0.45])
    return np.c_[moved[:, 0], np.clip(moved[:, 1], -90, 90)]


def on_latitudes(rng, *latitudes):
    return np.c_[rng.uniform(-180, 180, PAIRS), rng.choice(latitudes, PAIRS)]


def opposite(places):
    return places * [1, -1] + [180, 0]


STARTS = {
    "anywhere": lambda rng: globe(rng, PAIRS),
    "equator": lambda rng: nudged(rng, on_latitudes(rng, 0), 0.1),
    "poles": lambda rng: nudged(rng, on_latitudes(rng, -90, 90), 1),
}
ENDS = {
    "near": lambda rng, starts: nudged(rng, starts, 2),
    "anywhere": lambda rng, starts: globe(rng, PAIRS),
    "same_latitude": lambda rng, starts: starts + rng.uniform([0, 0], [360, 0], (PAIRS, 2)),
    "antipodes": lambda rng, starts: nudged(rng, opposite(starts), 1.5),
}


def measured(joins, left, right, srid=None):
    joins.load("pairs", np.c_[left, right])
    place = "point(v[{}], v[{}])" if srid is None else f"ST_Point(v[{{}}], v[{{}}], {srid})"
    a, b = place.format(1, 2), place.format(3, 4)
    rows = joins.db.execute(
        f"""SELECT gpujoin_distance({a}, {b}, 'spheroid'), gpujoin_distance({b}, {a}, 'spheroid')
            FROM pairs ORDER BY id"""
    )
    there, back = np.array(rows).T
    assert np.array_equal(there, back)
    return there


@pytest.mark.parametrize("ends", ENDS)
@pytest.mark.parametrize("starts", STARTS)
def test_beside_geographiclib(joins, rng, starts, ends):
    left = STARTS[starts](rng)
    right = ENDS[ends](rng, left)
    found = measured(joins, left, right)
    np.testing.assert_allclose(found, geodesics(left, right), rtol=0, atol=TOLERANCE)


def test_only_equal_places_are_at_zero(joins, rng):
    left = np.r_[globe(rng, 200), [[0, 0]]]
    right = np.r_[np.nextafter(left[:-1], 0), [[1e-200, 0]]]
    assert (measured(joins, left, left) == 0).all()
    assert (measured(joins, left, right) > 0).all()


@pytest.mark.parametrize("places", PLACES)
def test_at_the_threshold(joins, rng, places):
    points = PLACES[places](rng)[::2]
    joins.load("t", points)
    distances = joins.own_distances(len(points), "spheroid")
    joins.check(distances, "spheroid", [*thresholds(distances), float(distances.max())])


@pytest.mark.parametrize(
    ("srid", "radius", "flattening"),
    [
        (4326, 6378137, 1 / 298.257223563),
        (4269, 6378137, 1 / 298.257222101),
        (4267, 6378206.4, 1 - 6356583.8 / 6378206.4),
        (4047, 6371007, 0),
    ],
)
def test_an_srids_own_spheroid(joins, rng, srid, radius, flattening):
    joins.need_extension("postgis")
    left = globe(rng, PAIRS)
    right = np.r_[nudged(rng, left, 2)[:500], nudged(rng, opposite(left), 2)[500:]]
    expected = geodesics(left, right, Geodesic(radius, flattening))
    np.testing.assert_allclose(measured(joins, left, right, srid), expected, rtol=0, atol=5e-5)

    joins.db.execute(
        f"""CREATE TABLE t AS SELECT id, ST_Point(v[1], v[2], {srid})::geography AS v
            FROM pairs WHERE id < {ROWS}"""
    )
    distances = joins.own_distances(ROWS, "spheroid")
    eps = thresholds(distances)[0]
    pairs = within(distances, eps, above_diagonal(distances))
    joins.expect_pairs(call("eps_selfjoin", "t", "v", eps), pairs)
    worst = """SELECT max(abs(gpujoin_distance(a.v, b.v, 'spheroid') - ST_Distance(a.v, b.v)))
               FROM t a, t b"""
    assert joins.db.value(worst) < 1e-3
