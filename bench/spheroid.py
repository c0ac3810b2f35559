"""What the spheroid costs beside the sphere, for places spread evenly over the globe."""

import statistics

import numpy as np

from bench import report
from bench.report import duration
from bench.session import Session, expect_same
from harness import explain, tables
from harness.results import call

PLACES = 2_000_000
CHECKED_ROWS = 20
RADII = (1_000, 20_000, 100_000)

# No two places within 100 km are further apart in latitude than one degree.
BRUTE_FORCE = """SELECT count(*), coalesce(sum(d), 0) FROM places a JOIN places b
    ON a.id < {rows} AND a.id < b.id AND b.lat BETWEEN a.lat - 1 AND a.lat + 1,
    gpujoin_distance(point(a.lon, a.lat), point(b.lon, b.lat), '{metric}') d WHERE d <= {eps}"""


def _time(session: Session, metric: str, eps: int) -> tuple[float, str]:
    """The median, and the query. Some rows of the join are held against a brute force."""
    source = call("eps_selfjoin", "places", "lon, lat", eps, metric=metric)
    query = f"SELECT count(*), coalesce(sum(distance), 0) FROM {source}"
    (some,) = session.db.execute(f"{query} WHERE left_id < {CHECKED_ROWS}")
    (expected,) = session.db.execute(BRUTE_FORCE.format(rows=CHECKED_ROWS, metric=metric, eps=eps))
    expect_same(some, expected)
    runs = [session.run(query) for _ in range(3)]
    for _, (totals,) in runs:
        expect_same(totals, runs[0][1][0])
    return statistics.median(seconds for seconds, _ in runs), query


def beside_haversine(session: Session) -> None:
    rows = int(PLACES * session.options.scale)
    random = np.random.default_rng(1)
    columns = {
        "id": ("int8", np.arange(rows)),
        "lon": ("float8", random.uniform(-180, 180, rows)),
        "lat": ("float8", np.degrees(np.arcsin(random.uniform(-1, 1, rows)))),
    }
    tables.load(session.db, "places", columns)
    session.db.execute("ALTER TABLE places ADD PRIMARY KEY (id); CREATE INDEX ON places (lat)")
    session.db.execute("VACUUM ANALYZE places")
    session.warm_up()
    for eps in RADII:
        on_sphere, _ = _time(session, "haversine", eps)
        seconds, query = _time(session, "spheroid", eps)
        report.row(
            "spheroid",
            f"{rows:,} places within {eps // 1000} km",
            result=duration(seconds),
            ran_on=report.ran_on(explain.join_figures(session.db, query)),
            notes=f"{seconds / on_sphere:.2f} times haversine's {duration(on_sphere)}",
        )
