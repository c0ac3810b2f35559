"""The statements of SQLAlchemy, with GeoAlchemy2 and pgvector-python, run through the engine."""

import pytest
import watcher

pytest.importorskip("sqlalchemy", reason="orms")
pytest.importorskip("geoalchemy2", reason="orms")
pytest.importorskip("pgvector", reason="orms")

from geoalchemy2 import Geography, Geometry
from pgvector.sqlalchemy import Vector
from sqlalchemy import URL, create_engine, exists, func, select, true, update
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, aliased, mapped_column
from sqlalchemy.pool import NullPool


class Base(DeclarativeBase):
    pass


class Place:
    id: Mapped[int] = mapped_column(primary_key=True)
    geom = mapped_column(Geometry("POINT", srid=3857))
    geog = mapped_column(Geography("POINT", srid=4326))
    embedding = mapped_column(Vector(watcher.DIMENSIONS))


class Home(Place, Base):
    __tablename__ = "home"
    found: Mapped[int | None]


class Shop(Place, Base):
    __tablename__ = "shop"


DISTANCES = {
    "geometry": lambda a, b: b.geom.distance_centroid(a.geom),
    "geometry_function": lambda a, b: func.ST_Distance(b.geom, a.geom),
    "geography": lambda a, b: b.geog.distance_centroid(a.geog),
    "geography_function": lambda a, b: b.geog.ST_Distance(a.geog),
    "l2": lambda a, b: b.embedding.l2_distance(a.embedding),
    "cosine": lambda a, b: b.embedding.cosine_distance(a.embedding),
    "inner_product": lambda a, b: b.embedding.max_inner_product(a.embedding),
}
RADII = {
    "geometry": func.ST_DWithin(Shop.geom, Home.geom, 500),
    "geometry_distance": Shop.geom.ST_Distance(Home.geom) < 500.5,
    "geography": Shop.geog.ST_DWithin(Home.geog, 500),
    "l2": Shop.embedding.l2_distance(Home.embedding) < 0.5,
    "cosine": Shop.embedding.cosine_distance(Home.embedding) <= 0.2,
    "similarity": 1 - Shop.embedding.cosine_distance(Home.embedding) > 0.8,
}


def lateral(distance):
    d = distance(Home, Shop).label("d")
    near = select(Shop.id, d).correlate(Home).order_by(d).limit(3).lateral()
    return select(Home.id, near.c.id, near.c.d).select_from(Home).join(near, true())


def lateral_entity(distance):
    other = aliased(Home)
    near = select(other).where(other.id != Home.id).order_by(distance(Home, other)).limit(2)
    near = aliased(Home, near.correlate(Home).lateral())
    return select(Home.id, near.id, near.geom.ST_X()).select_from(Home).outerjoin(near, true())


def nearest_id(distance):
    return select(Shop.id).order_by(distance(Home, Shop)).limit(1).correlate(Home).scalar_subquery()


def count(within):
    return select(func.count(Shop.id)).where(within).correlate(Home).scalar_subquery()


def store(value):
    return update(Home).values(found=value).returning(Home.id, Home.found)


def lateral_count(within):
    shops = select(func.count().label("n")).select_from(Shop).where(within).correlate(Home)
    shops = shops.lateral()
    return select(Home.id, shops.c.n).select_from(Home).join(shops, true())


NEAREST = {
    "lateral": lateral,
    "lateral_entity": lateral_entity,
    "scalar": lambda distance: select(Home.id, nearest_id(distance)),
    "update": lambda distance: store(nearest_id(distance)),
}
COUNTS = {
    "join": lambda w: select(Home.id, func.count()).join(Shop, w).group_by(Home.id),
    "left_join": lambda w: (
        select(Home.id, func.count(Shop.id)).select_from(Home).outerjoin(Shop, w).group_by(Home.id)
    ),
    "scalar": lambda w: select(Home.id, count(w)),
    "lateral": lateral_count,
    "exists": lambda w: select(Home.id).where(exists().where(w)),
    "update": lambda w: store(count(w)),
}


@pytest.fixture
def compare(request, db, schema, rng):
    where = {"host": str(request.config.option.server), "port": "5432"}
    url = URL.create("postgresql+psycopg", "postgres", database="postgres", query=where)
    with create_engine(url, poolclass=NullPool).connect() as connection:
        driver = connection.connection.driver_connection
        plans = watcher.Watcher(driver, schema)
        Base.metadata.create_all(connection, checkfirst=False)
        connection.commit()
        watcher.fill(db, rng)

        def compare(statement, forced=True, prepared=False):
            def run():
                with Session(connection) as session:  # which rolls back
                    return session.execute(statement).all()

            if prepared:
                driver.execute("SET plan_cache_mode = force_generic_plan")
                driver.commit()
                driver.prepare_threshold = 0
            plans.compare(run, forced)

        yield compare


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("form", NEAREST)
def test_nearest(compare, form, distance):
    compare(NEAREST[form](DISTANCES[distance]))


@pytest.mark.parametrize("radius", RADII)
@pytest.mark.parametrize("form", COUNTS)
def test_count(compare, form, radius):
    compare(COUNTS[form](RADII[radius]))


@pytest.mark.parametrize(
    "statement",
    [NEAREST[form](DISTANCES["cosine"]) for form in NEAREST]
    + [COUNTS[form](RADII["geography"]) for form in COUNTS],
    ids=[*NEAREST, *(f"count_{form}" for form in COUNTS)],
)
def test_prepared(compare, statement):
    """psycopg prepares a statement that it often runs, whose plan then lacks the radius and k."""
    compare(statement, prepared=True)


def test_unforced(compare, db, rng):
    watcher.fill(db, rng, 1500, 1500)
    compare(lateral(DISTANCES["cosine"]), forced=False)
