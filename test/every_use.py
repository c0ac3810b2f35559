"""One query for each function and each plan node, for the tests of who may run them, and where."""

from differential import HASH, NEAREST, THRESHOLD
from harness import explain

SCAN = "GpuJoinScan"

ROWS = """SELECT i AS id, x, y, point(x, y) AS v, i % 40 AS g FROM generate_series(1, 300) i,
          LATERAL (SELECT i * {0} % 101 / 10.0::float8 AS x, i * 29 % 103 / 10.0::float8 AS y) p"""
TABLES = f"""CREATE TABLE a AS {ROWS.format(17)}; ALTER TABLE a ADD PRIMARY KEY (id);
             CREATE TABLE b AS {ROWS.format(43)}; ANALYZE a, b"""

FORCE = "SET gpujoin.force = on; SET gpujoin.enable_hash_join = on"
WORKERS = """SET min_parallel_table_scan_size = 0; SET parallel_setup_cost = 0;
             SET parallel_tuple_cost = 0; SET max_parallel_workers_per_gather = 1"""

# Each reads b.id, and one of b.x and b.v.
USES = {
    "eps_selfjoin": (SCAN, "SELECT * FROM eps_selfjoin('b', 'x, y', 0.7)"),
    "eps_join": (SCAN, "SELECT * FROM eps_join('a', 'v', 'b', 'v', 0.7, id_type => NULL::text)"),
    "knn_selfjoin": (SCAN, "SELECT * FROM knn_selfjoin('b', 'v', 2, group_by => 'g')"),
    "knn_join": (SCAN, "SELECT * FROM knn_join('a', 'x, y', 'b', 'x, y', 2)"),
    "eps_count": (SCAN, "SELECT * FROM eps_count('b', 'v', 0.7)"),
    "eps_cluster": (SCAN, "SELECT * FROM eps_cluster('b', 'v', 0.7, min_points => 3)"),
    "eps_thin": (SCAN, "SELECT * FROM eps_thin('b', 'v', 0.7, order_by => 'g DESC')"),
    "eps_suggest": (None, "SELECT eps_suggest('b', 'v', 3, id_col => 'id')"),
    "threshold": (
        THRESHOLD,
        """SELECT a.id, b.id AS b_id FROM a JOIN b
           ON gpujoin_distance(a.v, b.v) <= 3 AND a.g = b.g AND a.id <> b.id""",
    ),
    "lateral": (
        NEAREST,
        """SELECT a.id, n.id AS b_id FROM a, LATERAL
           (SELECT id FROM b WHERE a.g = b.g ORDER BY a.v <-> b.v, id LIMIT 2) n""",
    ),
    "scalar": (
        NEAREST,
        "SELECT id, (SELECT id FROM b ORDER BY a.v <-> b.v, id LIMIT 1) AS b_id FROM a",
    ),
    "hash": (HASH, "SELECT a.id, b.id AS b_id, b.x FROM a JOIN b ON a.g = b.g"),
    "counted call": (SCAN, "SELECT count(*) FROM eps_selfjoin('b', 'v', 0.7)"),
    "counted join": (
        THRESHOLD,
        "SELECT a.id, count(b.id) FROM a LEFT JOIN b ON a.v <-> b.v <= 0.7 GROUP BY a.id",
    ),
    "summed join": (
        HASH,
        "SELECT a.g, sum(b.id), count(b.x) FROM a JOIN b ON a.g = b.g GROUP BY a.g",
    ),
}
FUSED = ("counted call", "counted join", "summed join")


def rows_of(db, query):
    return sorted(row for (row,) in db.execute(f"SELECT q::text FROM ({query}) q"))


def answers(db):
    """From a session in which PostgreSQL makes its own joins, with one process."""
    db.execute("LOAD 'gpujoin'; SET gpujoin.enable_distance_join = off")
    db.execute("SET gpujoin.enable_aggregates = off; SET max_parallel_workers_per_gather = 0")
    found = {name: rows_of(db, query) for name, (_, query) in USES.items()}
    assert all(found.values())
    return found


def assert_ran(name, plan, device, parallel):
    node_name, _ = USES[name]
    if node_name is None:
        return
    node = explain.join_node(plan, node_name)
    assert node["Device"] == device
    assert ("Fused Aggregates" in node) == (name in FUSED), str(plan)
    launched = sum(step.get("Workers Launched", 0) for step in explain.nodes(plan))
    assert (launched > 0 or node["Readers"] > 1) == parallel, str(plan)


def check_all(db, expected, device, parallel=False):
    db.execute(f"{FORCE}; {WORKERS if parallel else 'SET max_parallel_workers_per_gather = 0'}")
    for name, (_, query) in USES.items():
        assert rows_of(db, query) == expected[name], name
        assert_ran(name, explain.analyze(db, query), device, parallel)
