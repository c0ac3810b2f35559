"""One small query for each kind of join, with its answer worked out by hand.

The rows of t lie on a line, one apart, and each key k is on three of them.
"""

from dataclasses import dataclass

from harness import explain

ROWS = 3000
IDS = range(1, ROWS + 1)
TABLE = f"""CREATE TABLE t WITH (parallel_workers = 2) AS
            SELECT id, (id - 1) / 3 AS k, point(id, 0) AS p FROM generate_series(1, {ROWS}) id;
            ANALYZE t"""

NEXT = [(i, i + 1) for i in IDS[:-1]]
NEAR = [(i, j) for i in IDS for j in (i - 1, i, i + 1) if j in IDS]
NEAREST = [(i, i) for i in IDS] + [(1, 2)] + [(j, i) for i, j in NEXT]
SAME_KEY = [(i, (i - 1) // 3 * 3 + j) for i in IDS for j in (1, 2, 3)]
NEIGHBORS = [(i, 1 if i in (1, ROWS) else 2) for i in IDS]

FUNCTION = "GpuJoinScan"
THRESHOLD = "FROM t a JOIN t b ON a.p <-> b.p <= 1"
TOP_TWO = "FROM t a, LATERAL (SELECT id FROM t b ORDER BY b.p <-> a.p, b.id LIMIT 2) n"
BOTH_SIDES = "WHERE a.id > 0"  # so that a node reads each
EQUAL = "FROM t a JOIN t b ON a.k = b.k"
SELF_JOIN = "FROM eps_selfjoin('t', 'p', 1)"
SMALL_DEVICE = """SET gpujoin.debug_devices = 1; SET gpujoin.device_memory_limit = '1MB';
                  SET gpujoin.method = grid"""


@dataclass(frozen=True)
class Kind:
    node: str | None  # None for a function that returns one value
    source: str  # of two integers
    rows: list[tuple[int, int]]
    settings: str = ""
    fused: bool = False

    @property
    def query(self):
        return f"SELECT count(*), sum(x::int8 * y) FROM ({self.source}) j(x, y)"

    @property
    def answer(self):
        return [(len(self.rows), sum(x * y for x, y in self.rows))]

    @property
    def workers_match(self):
        """In the others, parallel workers only read."""
        return self.node is not None and not (self.node == FUNCTION and self.fused)

    def prepare(self, db, parallel):
        """Sets the session up, and checks that the query is then planned as this kind."""
        db.execute(
            f"""SET gpujoin.force = on; SET gpujoin.enable_hash_join = on;
                SET min_parallel_table_scan_size = 0; SET parallel_setup_cost = 0;
                SET parallel_tuple_cost = 0; SET parallel_leader_participation = off;
                SET max_parallel_workers_per_gather = {2 if parallel else 0}; {self.settings}"""
        )
        if self.node:
            node = explain.join_node(explain.planned(db, self.query), self.node)
            assert bool(node.get("Fused Aggregates")) == self.fused, str(node)
            assert node["Parallel Aware"] == (parallel and self.workers_match), str(node)


KINDS = {
    "pairs": Kind(FUNCTION, f"SELECT left_id, right_id {SELF_JOIN}", NEXT),
    "counts": Kind(FUNCTION, "SELECT id, neighbors FROM eps_count('t', 'p', 1)", NEIGHBORS),
    "nearest": Kind(
        FUNCTION, "SELECT left_id, right_id FROM knn_join('t', 'p', 't', 'p', 2)", NEAREST
    ),
    "clusters": Kind(
        FUNCTION,
        "SELECT id, cluster_id FROM eps_cluster('t', 'p', 1, min_points => 3)",
        [(i, 2) for i in IDS],
    ),
    "thin": Kind(
        FUNCTION, "SELECT * FROM eps_thin('t', 'p', 1)", [(i, i - 1 + i % 2) for i in IDS]
    ),
    "thin_in_order": Kind(
        FUNCTION,
        "SELECT * FROM eps_thin('t', 'p', 1, order_by => 'id DESC')",
        [(i, i + i % 2) for i in IDS],
    ),
    "suggest": Kind(None, "SELECT 1, eps_suggest('t', 'p', 3)::int", [(1, 2)]),
    "partitioned": Kind(FUNCTION, f"SELECT left_id, right_id {SELF_JOIN}", NEXT, SMALL_DEVICE),
    "threshold_node": Kind("GpuDistanceJoin", f"SELECT a.id, b.id {THRESHOLD} {BOTH_SIDES}", NEAR),
    "partitioned_node": Kind(
        "GpuDistanceJoin", f"SELECT a.id, b.id {THRESHOLD} {BOTH_SIDES}", NEAR, SMALL_DEVICE
    ),
    "nearest_node": Kind("GpuKnnJoin", f"SELECT a.id, n.id {TOP_TWO} {BOTH_SIDES}", NEAREST),
    "hash_node": Kind("GpuHashJoin", f"SELECT a.id, b.id {EQUAL}", SAME_KEY),
    "fused_function": Kind(
        FUNCTION,
        f"SELECT left_id, count(*) {SELF_JOIN} GROUP BY 1",
        [(i, 1) for i, _ in NEXT],
        fused=True,
    ),
    "fused_threshold": Kind(
        "GpuDistanceJoin",
        f"SELECT a.id, count(*) {THRESHOLD} GROUP BY 1",
        [(i, n + 1) for i, n in NEIGHBORS],
        fused=True,
    ),
    "fused_hash": Kind(
        "GpuHashJoin",
        f"SELECT a.id, count(*) {EQUAL} GROUP BY 1",
        [(i, 3) for i in IDS],
        fused=True,
    ),
    "threshold_self": Kind("GpuDistanceJoin", f"SELECT a.id, b.id {THRESHOLD}", NEAR),
    "nearest_self": Kind(
        "GpuKnnJoin", f"SELECT a.id, n.id {TOP_TWO}", NEAREST, "SET gpujoin.batch_rows = 1000"
    ),
}


def rotate(choices, name, turn):
    """Spreads choices over the kinds. Another turn, or another seed in it, gives each the next."""
    return choices[(list(KINDS).index(name) + turn) % len(choices)]
