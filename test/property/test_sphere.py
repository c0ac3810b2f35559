"""Joins on the sphere. The C library checks gpujoin_distance, which then decides the threshold."""

import numpy as np
import pytest

from harness import reference
from joins import thresholds
from places import PLACES, N, globe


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
        """SELECT a.id, b.id, ST_Distance(a.v, b.v) FROM t a, t b
           WHERE a.id < b.id AND ST_Distance(a.v, b.v) <= 1e6 ORDER BY 1, 2"""
    )
    ours = joins.db.execute("SELECT * FROM eps_selfjoin('t', 'v', 1e6) ORDER BY 1, 2")
    assert len(ours) > 50
    np.testing.assert_allclose(ours, postgis, rtol=1e-8)
