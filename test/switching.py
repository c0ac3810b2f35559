"""Runs a query while its nodes change between the engine and PostgreSQL's own plan."""

import re

from harness import explain

SWITCHED = "gpujoin.debug_switch_rows is set"
LOST = "the engine failed or refused the join; see the server log"
IN_ENGINE = -1
MOST_REQUESTS = 400


def set_switches(db, rows, lost_at=0):
    db.execute(f"SET gpujoin.debug_switch_rows = {rows}; SET gpujoin.debug_lose_engine = {lost_at}")


def reasons(nodes):
    return {node["Native Reason"] for node in nodes if node.get("Native Rows")}


def used_both_ways(nodes):
    return any(node.get("Native Rows") and "Device" in node for node in nodes)


def go_parallel(both, *tables):
    """Spreads small tables over pages, so that each process gets some of their rows."""
    for table in tables:
        both.db.execute(f"ALTER TABLE {table} SET (fillfactor = 10)")
        both.db.execute(f"VACUUM FULL {table}")
    both.go_parallel(*tables)
    # A kNN join has no workers if its subquery has some of its own.
    both.db.set("parallel_setup_cost", 1)


class Switching:
    """One query, whose rows must be PostgreSQL's however it is run."""

    def __init__(self, both, query, node="Gpu"):
        self.db, self.query, self.node = both.db, query, node
        both.use_nodes(False)
        self.expected = self.rows("SET LOCAL max_parallel_workers_per_gather = 0; ")
        both.use_nodes(True)

    def rows(self, prefix=""):
        rows = list(map(repr, self.db.execute(prefix + self.query)))
        return rows if re.search(r"ORDER BY [^)]*$", self.query) else sorted(rows)

    def check(self, rows, lost_at=0):
        set_switches(self.db, rows, lost_at)
        assert self.rows() == self.expected, f"every {rows} rows, lost at {lost_at}: {self.query}"

    def run(self, rows, lost_at=0):
        """Checks the rows, and returns the figures of the nodes."""
        self.check(rows, lost_at)
        plan = self.db.value(f"EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) {self.query}")[0]["Plan"]
        nodes = explain.our_nodes(plan, self.node)
        assert nodes, f"{self.node} is not in the plan of {self.query}"
        return nodes

    def lose_at_each_request(self, rows):
        """Goes on until the join needs fewer requests than that. Returns how many were tried."""
        for lost_at in range(1, MOST_REQUESTS):
            if LOST not in reasons(self.run(rows, lost_at)):
                return lost_at - 1
        return MOST_REQUESTS
