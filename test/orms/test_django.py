"""The statements of Django, with its GIS fields and pgvector's, run through the engine."""

import ctypes.util

import pytest
import watcher

pytest.importorskip("django", reason="orms")
pytest.importorskip("pgvector", reason="orms")
if not ctypes.util.find_library("gdal"):
    pytest.skip("gdal", allow_module_level=True)

import django
from django.conf import settings
from django.contrib.gis.db import models
from django.contrib.gis.db.models.functions import Distance, GeometryDistance
from django.contrib.gis.measure import D
from django.contrib.postgres.expressions import ArraySubquery
from django.db import connection, transaction
from django.db.models import Count, Exists, ExpressionWrapper, F, Func, OuterRef, Subquery, Value
from pgvector.django import CosineDistance, L2Distance, MaxInnerProduct, VectorField

# The fixture below gives the server's directory, before anything connects.
settings.configure(
    DATABASES={"default": {"ENGINE": "django.contrib.gis.db.backends.postgis", "NAME": "postgres"}}
)
django.setup()


class Place(models.Model):
    id = models.IntegerField(primary_key=True)
    geom = models.PointField(srid=3857)
    geog = models.PointField(geography=True)
    embedding = VectorField(dimensions=watcher.DIMENSIONS)

    class Meta:
        abstract = True
        app_label = "places"


class Home(Place):
    found = models.IntegerField(null=True)

    class Meta(Place.Meta):
        db_table = "home"


class Shop(Place):
    class Meta(Place.Meta):
        db_table = "shop"


def outer(name):
    """Django's GIS functions need the field of an outer reference."""
    return ExpressionWrapper(OuterRef(name), output_field=Home._meta.get_field(name))


DISTANCES = {
    "geometry": lambda: GeometryDistance("geom", outer("geom")),
    "geometry_function": lambda: Distance("geom", outer("geom")),
    "geography": lambda: GeometryDistance("geog", outer("geog")),
    "geography_function": lambda: Distance("geog", outer("geog")),
    "l2": lambda: L2Distance("embedding", OuterRef("embedding")),
    "cosine": lambda: CosineDistance("embedding", OuterRef("embedding")),
    "inner_product": lambda: MaxInnerProduct("embedding", OuterRef("embedding")),
}
RADII = {
    "geometry": lambda: Shop.objects.filter(geom__dwithin=(OuterRef("geom"), D(m=500))),
    "geometry_lte": lambda: Shop.objects.filter(geom__distance_lte=(OuterRef("geom"), D(m=500))),
    "geography": lambda: Shop.objects.filter(geog__dwithin=(OuterRef("geog"), D(m=500))),
    "geography_lte": lambda: Shop.objects.filter(geog__distance_lte=(OuterRef("geog"), D(m=500))),
    "annotated": lambda: Shop.objects.alias(d=DISTANCES["geography_function"]()).filter(d__lt=500),
    "l2": lambda: Shop.objects.alias(d=DISTANCES["l2"]()).filter(d__lt=0.5),
    "cosine": lambda: Shop.objects.alias(d=DISTANCES["cosine"]()).filter(d__lte=0.2),
}


def annotate(value):
    return Home.objects.annotate(value=value).values_list("id", "value")


def store(value):
    with transaction.atomic():
        Home.objects.update(found=value)
        rows = list(Home.objects.values_list("id", "found"))
        transaction.set_rollback(True)
    return rows


def nearest(distance):
    return Shop.objects.annotate(d=distance).order_by("d")


def count(shops):
    return Subquery(shops.annotate(n=Func(F("id"), function="count")).values("n"))


def grouped_count(shops):
    return Subquery(shops.annotate(all=Value(1)).values("all").annotate(n=Count("*")).values("n"))


NEAREST = {
    "id": lambda d: annotate(Subquery(nearest(d).values("id")[:1])),
    "distance": lambda d: annotate(Subquery(nearest(d).values("d")[:1])),
    "array": lambda d: annotate(ArraySubquery(nearest(d).values("id")[:3])),
    "update": lambda d: store(Subquery(nearest(d).values("id")[:1])),
}
COUNTS = {
    "count": lambda shops: annotate(count(shops)),
    "grouped": lambda shops: annotate(grouped_count(shops)),
    "array": lambda shops: annotate(ArraySubquery(shops.order_by("id").values("id"))),
    "exists": lambda shops: annotate(Exists(shops)),
    "filter": lambda shops: Home.objects.filter(Exists(shops)).values_list("id"),
    "exclude": lambda shops: Home.objects.filter(~Exists(shops)).values_list("id"),
    "update": lambda shops: store(count(shops)),
}


@pytest.fixture
def plans(request, db, schema, rng):
    connection.settings_dict.update(
        HOST=str(request.config.option.server), PORT=5432, USER="postgres"
    )
    connection.connect()
    try:
        plans = watcher.Watcher(connection.connection, schema)
        with connection.schema_editor() as editor:
            editor.create_model(Home)
            editor.create_model(Shop)
        watcher.fill(db, rng)
        yield plans
    finally:
        connection.close()


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("form", NEAREST)
def test_nearest(plans, form, distance):
    plans.compare(lambda: NEAREST[form](DISTANCES[distance]()))


@pytest.mark.parametrize("radius", RADII)
@pytest.mark.parametrize("form", COUNTS)
def test_count(plans, form, radius):
    plans.compare(lambda: COUNTS[form](RADII[radius]()))


def test_unforced(plans, db, rng):
    watcher.fill(db, rng, 1500, 1500)
    plans.compare(lambda: NEAREST["update"](DISTANCES["cosine"]()), forced=False)
