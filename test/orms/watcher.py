"""Fills the tables that a library has made, and watches the plans on the library's connection."""

import json

from harness import explain

DIMENSIONS = 8


def fill(db, rng, homes=150, shops=200):
    """Each row has a place in metres, the same on the globe, and an embedding."""
    db.execute(f"TRUNCATE home, shop; SELECT setseed({rng.random()})")
    for table, rows in (("home", homes), ("shop", shops)):
        db.execute(
            f"""INSERT INTO {table} (id, geom, geog, embedding)
                SELECT id, ST_Point(x, y, 3857), ST_Point(x / 1e5, y / 1e5, 4326), embedding
                FROM (SELECT id, random() * 1e4 AS x, random() * 1e4 AS y,
                      ARRAY[{", ".join(["random() - 0.5"] * DIMENSIONS)}] AS embedding
                      FROM generate_series(1, {rows}) id) rows;
                ANALYZE {table}"""
        )


class Watcher:
    """auto_explain gives the plan that ran, with the parameters as the library bound them."""

    def __init__(self, connection, schema):
        self.connection, self.plans = connection, []
        connection.add_notice_handler(self._note)
        connection.execute(
            f"""LOAD 'gpujoin'; LOAD 'auto_explain'; SET search_path = {schema}, public;
                SET statement_timeout = '120s'; SET auto_explain.log_min_duration = 0;
                SET auto_explain.log_level = notice; SET auto_explain.log_format = json;
                SET auto_explain.log_analyze = on; SET auto_explain.log_timing = off"""
        )
        connection.commit()

    def _note(self, notice):
        _, found, plan = notice.message_primary.partition("plan:\n")
        if found:
            self.plans.append(json.loads(plan))

    def _run(self, run, nodes, forced):
        self.connection.execute(f"SET gpujoin.enable_distance_join = {nodes}", prepare=False)
        self.connection.execute(f"SET gpujoin.force = {forced}", prepare=False)
        self.plans.clear()
        rows = sorted(map(tuple, run()), key=repr)
        return rows, [node for plan in self.plans for node in explain.our_nodes(plan["Plan"])]

    def compare(self, run, forced=True):
        """run() must give the same rows with the nodes as without, and the engine must match."""
        expected, nodes = self._run(run, False, False)
        assert expected
        assert not nodes
        found, nodes = self._run(run, True, forced)
        assert found == expected
        statements = "\n".join(plan["Query Text"] for plan in self.plans)
        assert any(node.get("Pairs") for node in nodes), f"not taken:\n{statements}"
