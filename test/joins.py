"""Runs joins through SQL and holds them against the reference."""

import numpy as np
import pytest

from harness import explain, reference, tables
from harness.results import METHODS, call, fetch_pairs, pair_difference

# Nothing can index these, so they are scanned whatever method is asked for.
SCAN_ONLY = ("inner_product", "hamming", "jaccard")

EXTENSION_OF = {
    "cube": "cube",
    "vector": "vector",
    "halfvec": "vector",
    "geometry": "postgis",
    "geography": "postgis",
}
WIDTH_OF = {"float4[]": "f4", "vector": "f4", "halfvec": "f2"}


def stored(points, sql_type):
    """The values as a column of that type holds them."""
    return points.astype(WIDTH_OF.get(sql_type, "f8")).astype("f8")


def within(distances, eps, keep=True):
    """The pairs of a matrix, by row number."""
    left, right = np.nonzero((distances <= eps) & keep)
    return reference.pairs(left, right, distances[left, right])


def nearest(distances, k, keep=True):
    """The kNN join of a matrix, by row number."""
    allowed = np.where(keep, distances, np.nan)
    bound = np.inf
    if k < distances.shape[1]:
        bound = np.partition(allowed, k - 1, axis=1)[:, k - 1 : k]
    return reference.nearest(within(allowed, np.where(np.isnan(bound), np.inf, bound)), k)


def others(rows):
    return ~np.eye(rows, dtype=bool)


def above_diagonal(distances):
    return np.triu(np.ones(distances.shape, bool), 1)


def thresholds(distances, neighbors=8):
    """A distance that some pair has exactly, and the float before it, which loses that pair."""
    values = distances[above_diagonal(distances)]
    rank = min(neighbors * len(distances) // 2, len(values) // 2)
    eps = float(np.partition(values, rank)[rank])
    return [eps] if eps == 0 else [eps, float(np.nextafter(eps, -np.inf))]


class Joins:
    """Tables made here have the columns id, which is the row number, and v."""

    def __init__(self, db, device):
        self.db = db
        self.device = device
        # So that a hang fails one test, and does not use up the run.
        db.set("statement_timeout", "120s")

    def need_extension(self, name):
        if name and not self.db.execute(f"SELECT 1 FROM pg_extension WHERE extname = '{name}'"):
            pytest.skip(name)

    def load(self, table, points, sql_type="float8[]", **further):
        self.need_extension(EXTENSION_OF.get(sql_type.split("(")[0]))
        columns = {"id": ("int8", np.arange(len(points))), "v": (sql_type, points), **further}
        tables.load(self.db, table, columns)

    def favour_workers(self, *names):
        self.db.execute(
            f"""SET min_parallel_table_scan_size = 0; SET parallel_setup_cost = 0;
                SET parallel_tuple_cost = 0; ANALYZE {", ".join(names)}"""
        )

    def methods(self, metric="l2"):
        for method in ("scan",) if metric in SCAN_ONLY else METHODS:
            self.db.set("gpujoin.method", method)
            yield method

    def plan(self, query):
        """EXPLAIN ANALYZE, which must show the node on the device under test."""
        plan = explain.analyze(self.db, query)
        node = explain.join_node(plan)
        assert node["Device"] == self.device, str(node)
        assert self.db.value("SHOW gpujoin.method") in ("auto", node["Method"]), str(node)
        return plan

    def figures(self, source):
        return explain.join_node(self.plan(f"SELECT * FROM {source}"))

    def fail(self, source, difference):
        __tracebackhide__ = True
        node = explain.join_figures(self.db, f"SELECT * FROM {source}")
        keys = ("Device", "Method", "Filter Arithmetic", "Indexed Dimensions", "Batches")
        pytest.fail(f"{source}\n{ {key: node.get(key) for key in keys} }\n{difference}")

    def expect_pairs(self, source, expected):
        __tracebackhide__ = True
        if difference := pair_difference(fetch_pairs(self.db, source), expected):
            self.fail(source, difference)

    def expect_counts(self, source, pairs, rows):
        """pairs are those of the self-join."""
        __tracebackhide__ = True
        expected = np.bincount(np.concatenate([pairs["left"], pairs["right"]]), minlength=rows)
        packed = self.db.binary_value(
            f"SELECT string_agg(int8send(id) || int8send(neighbors), '') FROM {source}"
        )
        found = np.frombuffer(packed, ">i8").reshape(-1, 2)
        ids, counts = found[np.argsort(found[:, 0])].T
        if not np.array_equal(ids, np.arange(rows)):
            self.fail(source, f"{len(ids)} rows with {len(set(ids))} ids, {rows} expected")
        if wrong := [(i, counts[i], expected[i]) for i in np.flatnonzero(counts != expected)]:
            self.fail(source, f"{len(wrong)} wrong (id, found, expected): {np.array(wrong[:4])}")

    def expect_self_join(self, pairs, rows, eps, **options):
        """Both functions of table t."""
        __tracebackhide__ = True
        self.expect_pairs(call("eps_selfjoin", "t", "v", eps, **options), pairs)
        self.expect_counts(call("eps_count", "t", "v", eps, **options), pairs, rows)

    def check(self, distances, metric, radii=None):
        """Holds every function and method against the matrix of table t.

        Returns the figures of each method's self-join at the first radius.
        """
        __tracebackhide__ = True
        rows = len(distances)
        radii = radii or thresholds(distances)
        # The sides of the two-table join overlap and differ in size.
        left, right = np.arange(rows) % 3 == 0, np.arange(rows) % 5 != 1
        self.db.execute(
            """CREATE OR REPLACE VIEW l AS SELECT * FROM t WHERE id % 3 = 0;
               CREATE OR REPLACE VIEW r AS SELECT * FROM t WHERE id % 5 <> 1"""
        )
        figures = []
        for eps in radii:
            pairs = within(distances, eps, above_diagonal(distances))
            across = within(distances, eps, np.outer(left, right))
            for _ in self.methods(metric):
                self.expect_self_join(pairs, rows, eps, metric=metric)
                self.expect_pairs(call("eps_join", "l", "v", "r", "v", eps, metric=metric), across)
                if eps == radii[0]:
                    figures.append(self.figures(call("eps_selfjoin", "t", "v", eps, metric=metric)))
                    assert figures[-1]["Pairs"] == len(pairs), str(figures[-1])
        own, across = (
            nearest(distances, 5, others(rows)),
            nearest(distances, 17, np.outer(left, right)),
        )
        for _ in self.methods(metric):
            self.expect_pairs(call("knn_selfjoin", "t", "v", 5, metric=metric), own)
            self.expect_pairs(call("knn_join", "l", "v", "r", "v", 17, metric=metric), across)
        self.db.execute("DROP VIEW l, r")
        return figures

    def check_points(self, points, metric, sql_type="float8[]", radii=None):
        __tracebackhide__ = True
        points = stored(points, sql_type)
        self.load("t", points, sql_type)
        return self.check(reference.matrix(metric, points, points), metric, radii)

    def own_distances(self, rows, metric):
        """The matrix of table t by gpujoin_distance."""
        packed = self.db.binary_value(
            f"""SELECT string_agg(float8send(gpujoin_distance(a.v, b.v, metric => '{metric}')), ''
                                  ORDER BY a.id, b.id) FROM t a, t b"""
        )
        return np.frombuffer(packed, ">f8").astype("f8").reshape(rows, rows)
