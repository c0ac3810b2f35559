"""Runs a query with a plan node forced and with the nodes off, and compares the rows."""

import pytest

import key_columns
from harness import explain
from harness.libpq import literal
from spellings import SPELLINGS, create_table

THRESHOLD, NEAREST, HASH = "GpuDistanceJoin", "GpuKnnJoin", "GpuHashJoin"


class Differential:
    """Works on the tables a and b."""

    def __init__(self, joins, rng):
        self.joins, self.db, self.rng = joins, joins.db, rng
        self.parallel = False
        self.hash_joins = False  # whether GpuHashJoin is among the nodes
        self.db.execute("LOAD 'gpujoin'; SET plan_cache_mode = force_generic_plan")

    def use_nodes(self, forced):
        self.db.execute(
            f"SET gpujoin.force = {forced}; SET gpujoin.enable_distance_join = {forced}"
        )
        self.db.set("gpujoin.enable_hash_join", forced and self.hash_joins)

    def create(self, name, rows=(70, 90), layout="odd"):
        """Sets eps to a distance that some pairs have exactly, and returns the spelling."""
        spelling = SPELLINGS[name]
        self.joins.need_extension(spelling.kind.needs)
        for table, count in zip("ab", rows, strict=True):
            create_table(self.db, self.rng, table, spelling.kind, count, layout)
        self.use_nodes(False)
        self.eps = self.db.value(
            f"""SELECT coalesce(percentile_disc(0.04) WITHIN GROUP (ORDER BY d), 0) FROM
                (SELECT {spelling.of()}::float8 AS d FROM a, b WHERE a.id < 70 OFFSET 0) sample
                WHERE d <> 0"""
        )
        radii = [self.eps] * 6 + [self.eps / 2, self.eps * 1.5, 0.0, -1.0, None]
        # Under an infinite radius, ST_DWithin on a geography shape reads uninitialized memory.
        radii += [float("nan"), 1e30 if "geography" in name else float("inf")]
        choice = f"(ARRAY[{', '.join(map(literal, radii))}])[1 + id % {len(radii)}]"
        self.db.execute(f"UPDATE a SET radius = {choice}; UPDATE b SET radius = {choice}")
        self.db.execute("ANALYZE a, b")
        return spelling

    def create_keyed(self, rows=(70, 90), layout="duplicates"):
        """The tables for GpuHashJoin, which is used from now on."""
        for table, count in zip("ab", rows, strict=True):
            key_columns.create_table(self.db, self.rng, table, count, layout)
        self.hash_joins = True
        self.use_nodes(False)

    def go_parallel(self, *tables):
        self.joins.favour_workers(*tables)
        for table in tables:
            self.db.execute(f"ALTER TABLE {table} SET (parallel_workers = 2)")
        self.parallel = True

    def assert_ran(self, plan, node, query):
        __tracebackhide__ = True
        ran = [found for found in explain.our_nodes(plan, node) if found["Actual Loops"] > 0]
        if not ran:
            self.db.notices.clear()
            self.db.execute(f"SET gpujoin.explain_choice = on; EXPLAIN {query}")
            pytest.fail(f"{node} did not run: {query}\n{''.join(self.db.notices)}")
        # A join with no usable row on one side has no need of a device.
        assert all(found.get("Device") in (self.joins.device, None) for found in ran), str(ran)
        assert not self.parallel or ran[0]["Parallel Aware"], str(plan)
        return ran[0]

    def _store(self, table, query, arguments):
        self.db.execute(f"DROP TABLE IF EXISTS {table}; DEALLOCATE ALL")
        if arguments:
            types = {int: "int8", float: "float8", type(None): "float8"}
            self.db.execute(f"PREPARE q({', '.join(types[type(a)] for a in arguments)}) AS {query}")
            query = f"EXECUTE q({', '.join(map(literal, arguments))})"
        return explain.analyze(self.db, f"CREATE UNLOGGED TABLE {table} AS {query}"), query

    def _except(self, columns, first, second):
        rows = f"SELECT {columns} FROM {first} EXCEPT ALL SELECT {columns} FROM {second}"
        return self.db.execute(f"SELECT * FROM ({rows}) rows ORDER BY 1")

    def compare(self, node, query, arguments=(), ties_from=None):
        """Returns the node's figures.

        With ties_from, the query has the columns a_id, b_id and d, and its b_id may be any that
        ties_from, the same query without its LIMIT, has at that d.
        """
        __tracebackhide__ = True
        self.use_nodes(False)
        # PostgreSQL's own parallel plan might launch workers for every outer row.
        self.db.set("max_parallel_workers_per_gather", 0)
        plan, _ = self._store("expected", query, arguments)
        assert not explain.our_nodes(plan)
        if ties_from:
            self._store("legal", ties_from, arguments)
        self.db.execute("RESET max_parallel_workers_per_gather")
        self.use_nodes(True)
        plan, statement = self._store("found", query, arguments)
        figures = self.assert_ran(plan, node, statement)

        columns = "a_id, d" if ties_from else "*"
        faults = {
            "missing": self._except(columns, "expected", "found"),
            "extra": self._except(columns, "found", "expected"),
            "not tied": self._except("*", "found", "legal") if ties_from else [],
        }
        if lines := [f"{len(rows)} {what}: {rows[:4]}" for what, rows in faults.items() if rows]:
            first = next(rows[0] for rows in faults.values() if rows)
            values = self.db.execute(
                f"""SELECT 'a', a::text FROM a WHERE id::text = {literal(str(first[0]))} UNION ALL
                    SELECT 'b', b::text FROM b WHERE id::text = {literal(str(first[-2:][0]))}"""
            )
            pytest.fail("\n".join([f"{query} {arguments or ''}", *lines, str(values)]))
        return figures

    def rows(self):
        """How many the last comparison had."""
        return self.db.value("SELECT count(*) FROM expected")
