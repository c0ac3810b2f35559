"""eps_cluster on the cities of DATA, beside scikit-learn and PostGIS."""

import numpy as np
import pytest

from harness import clusters, reference, tables
from harness.answers import read_data_set
from harness.results import call

# The coordinates have five decimals, so no two cities are within rounding of this far apart.
DEGREES = 0.150000003


@pytest.fixture
def cities(request, joins):
    if not (request.config.option.data / "cities.csv.gz").exists():
        pytest.skip("cities")
    points = read_data_set(request.config.option.data, "cities")[1]
    joins.load("t", points, "point")
    return points


def ours(joins, eps, min_points, metric):
    source = call("eps_cluster", "t", "v", eps, min_points=min_points, metric=metric)
    joins.figures(source)
    found = clusters.fetch(joins.db, source)
    assert len(np.unique(found.heads)) > 1000
    return found


@pytest.mark.parametrize(("metric", "eps"), [("l2", DEGREES), ("haversine", 16_000)])
def test_scikit_learn_agrees(joins, cities, metric, eps):
    dbscan = pytest.importorskip("sklearn.cluster", reason="sklearn").DBSCAN
    if metric == "haversine":
        cities = reference.unit_vectors(cities).astype("f8")
    radius = 2 * np.sin(eps / reference.SPHERE_UNITS[metric] / 2) if metric == "haversine" else eps
    for min_points in (1, 5):
        theirs = dbscan(radius, min_samples=min_points).fit(cities)
        core = np.isin(np.arange(len(cities)), theirs.core_sample_indices_)
        found = ours(joins, eps, min_points, metric)
        assert not clusters.peer_difference(found, theirs.labels_, core)


@pytest.mark.parametrize("min_points", [1, 5])
def test_postgis_agrees(joins, cities, min_points):
    joins.need_extension("postgis")
    tables.load(joins.db, "g", {"id": ("int8", np.arange(len(cities))), "g": ("geometry", cities)})
    theirs = clusters.fetch(joins.db, clusters.postgis_labels("g", "g", DEGREES, min_points))
    joins.db.execute("CREATE INDEX ON g USING gist (g); SET gpujoin.enable_distance_join = off")
    enough = f"SELECT FROM g b WHERE ST_DWithin(a.g, b.g, {DEGREES}) OFFSET {min_points - 1}"
    core = joins.db.binary_value(
        f"SELECT string_agg(boolsend(EXISTS ({enough})), '' ORDER BY id) FROM g a"
    )
    found = ours(joins, DEGREES, min_points, "l2")
    assert not clusters.peer_difference(found, theirs.heads, np.frombuffer(core, bool))
