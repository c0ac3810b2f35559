"""Joins on the sphere. The C library checks gpujoin_distance, which then decides the threshold."""

import numpy as np
import pytest

from harness import reference
from joins import thresholds

N = 240


def globe(rng, rows=N):
    return np.c_[rng.uniform(-180, 180, rows), np.degrees(np.arcsin(rng.uniform(-1, 1, rows)))]


def antipodes(rng):
    half = globe(rng, N // 2)
    return np.r_[half, half * [1, -1] + [180, 0] + rng.normal(0, 1e-7, half.shape)]


def poles(rng):
    short_of_pole = rng.choice([0, 1e-13, 1e-6, 0.5], N) * rng.random(N)
    return np.c_[rng.uniform(-180, 180, N), rng.choice([-1, 1], N) * (90 - short_of_pole)]


PLACES = {
    "globe": globe,
    "poles": poles,
    "polar_cap": lambda rng: np.c_[rng.uniform(-180, 180, N), rng.uniform(89.9, 90, N)],
    "antimeridian": lambda rng: np.c_[
        rng.choice([-1, 1], N) * (180 - rng.integers(0, 20, N) * 1e-3), rng.normal(60, 0.02, N)
    ],
    "zero_to_360": lambda rng: np.c_[rng.normal(0, 0.1, N) % 360, rng.normal(0, 0.1, N)],
    "many_turns": lambda rng: np.c_[
        rng.normal(10, 1, N) + 360 * rng.integers(-1e6, 1e6, N), rng.normal(-40, 1, N)
    ],
    "millimetres": lambda rng: rng.normal([13.4, 52.5], 1e-8, (N, 2)),
    "graticule": lambda rng: np.c_[rng.integers(-12, 13, N), rng.integers(-6, 7, N)] * 15.0,
    "antipodes": antipodes,
}


@pytest.mark.parametrize("places", PLACES)
@pytest.mark.parametrize("metric", reference.SPHERE_UNITS)
def test_at_the_threshold(joins, rng, metric, places):
    points = PLACES[places](rng)
    joins.load("t", points)
    distances = joins.own_distances(N, metric)
    expected = reference.matrix(metric, points, points)
    np.testing.assert_allclose(distances, expected, rtol=0, atol=reference.tolerance(metric))

    radii = [*thresholds(distances), 0.0]
    if places == "antipodes":
        radii += [float(np.sort(distances, axis=None)[-N // 2]), float(distances.max()) * 1.5]
    joins.check(distances, metric, radii)


def test_geography_defaults_to_metres(joins, rng):
    points = globe(rng)
    joins.load("t", points, "geography")
    postgis = joins.db.execute(
        """SELECT a.id, b.id, ST_Distance(a.v, b.v, false) FROM t a, t b
           WHERE a.id < b.id AND ST_Distance(a.v, b.v, false) <= 1e6 ORDER BY 1, 2"""
    )
    ours = joins.db.execute("SELECT * FROM eps_selfjoin('t', 'v', 1e6) ORDER BY 1, 2")
    assert len(ours) > 50
    np.testing.assert_allclose(ours, postgis, rtol=1e-8)
