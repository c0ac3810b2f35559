"""DBSCAN, beside ST_ClusterDBSCAN and scikit-learn."""

import importlib
import statistics
import time

import numpy as np

from bench import data, report
from bench.report import duration
from bench.session import Session, Unavailable, WrongResult, expect_same
from harness import clusters, explain, reference
from harness.build import cores
from harness.clusters import NOISE, Clustering
from harness.results import call
from harness.tables import Array

DATA, EPS, MIN_POINTS = data.UNIF2D, 0.1, 5
MUST_REACH = 0.6
TOTALS = "count(cluster_id), count(*) FILTER (WHERE is_core), coalesce(sum(cluster_id), 0)::int8"


def _expected(points: Array) -> Clustering:
    """By the definition, from the pairs that SciPy's tree finds within a slightly larger radius."""
    tree = importlib.import_module("scipy.spatial").cKDTree(points, balanced_tree=False)
    left, right = tree.query_pairs(EPS * 1.000001, output_type="ndarray").T
    pairs = reference.pairs(left, right, reference.distances("l2", points[left], points[right]))
    return clusters.dbscan(pairs[pairs["distance"] <= EPS], len(points), MIN_POINTS)


def _postgis(session: Session, ours: Clustering) -> tuple[float, str]:
    session.need("postgis")
    labels = clusters.postgis_labels(DATA.name, "g", EPS, MIN_POINTS)
    with session.settings({"work_mem": "4GB"}):
        seconds, _ = session.run(f"CREATE TEMP TABLE labels AS SELECT * FROM {labels}")
        theirs = clusters.fetch(session.db, "labels")
    return seconds, clusters.peer_difference(ours, theirs.heads, ours.core)


def _scikit_learn(session: Session, ours: Clustering) -> tuple[float, str]:
    try:
        dbscan = importlib.import_module("sklearn.cluster").DBSCAN
    except ImportError as error:
        raise Unavailable("scikit-learn is not installed") from error
    start = time.perf_counter()
    theirs = dbscan(EPS, min_samples=MIN_POINTS, n_jobs=cores()).fit(session.table(DATA).points)
    seconds = time.perf_counter() - start
    core = np.isin(np.arange(len(ours.core)), theirs.core_sample_indices_)
    return seconds, clusters.peer_difference(ours, theirs.labels_, core)


PEERS = {"ST_ClusterDBSCAN": _postgis, "scikit-learn": _scikit_learn}


def _peer_note(session: Session, name: str, ours: Clustering, seconds: float) -> str:
    try:
        theirs, difference = PEERS[name](session, ours)
    except Unavailable:
        return f"no {name}"
    if difference:
        raise WrongResult(f"against {name}: {difference}")
    return report.peer(name, theirs, False, seconds)


def row(session: Session) -> None:
    table = session.table(DATA)
    source = call("eps_cluster", DATA.name, table.columns, EPS, min_points=MIN_POINTS)
    query = f"SELECT {TOTALS} FROM {source}"
    session.go_cold()
    runs = [session.run(query)]
    session.warm_up()
    runs += [session.run(query) for _ in range(3)]
    seconds = statistics.median(seconds for seconds, _ in runs[1:])
    figures = explain.join_node(explain.analyze(session.db, query, session.options.phases))

    ours = clusters.fetch(session.db, source)
    if difference := clusters.difference(ours, _expected(table.points)):
        raise WrongResult(difference)
    clustered = ours.heads[ours.heads != NOISE]
    for _, (totals,) in runs:
        expect_same(totals, (len(clustered), int(ours.core.sum()), int(clustered.sum())))

    notes = [f"{len(np.unique(clustered)):,} clusters"]
    notes += [_peer_note(session, name, ours, seconds) for name in PEERS if session.options.peers]
    report.row(
        "cluster",
        f"{DATA.name} eps_cluster l2 {EPS}, {MIN_POINTS} points",
        result=duration(seconds),
        cold=duration(runs[0][0]),
        must_reach=duration(MUST_REACH),
        verdict=report.verdict(seconds, MUST_REACH) if session.options.scale == 1 else "",
        ran_on=report.ran_on(figures),
        notes="; ".join(notes),
    )
    if session.options.phases:
        report.phases(figures)
