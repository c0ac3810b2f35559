"""Queries from all of the generators, on small tables, each beside PostgreSQL's own plan.

QUERIES in the environment says how many. A round draws new tables for one generator.
"""

import os

import poisoned
import pytest
from join_trees import DISTANCES, EQUALITIES, Generator

import key_columns
import shapes
from differential import Differential
from harness import explain
from harness.libpq import SqlError, literal
from spellings import LAYOUTS, SPELLINGS

ROUND = 250
EXPLAINED_ONE_IN = 10


def text_of(row):
    """The last digit of PostGIS's distance on the globe depends on the order of its calls."""
    return [f"{value:.14g}" if isinstance(value, float) else repr(value) for value in row]


class Lean(Differential):
    """Compares in the client, with one statement for each plan."""

    compared = with_node = 0
    forced = True

    def run(self, query, arguments, nodes, verb=""):
        settings = (
            f"""SET LOCAL gpujoin.enable_hash_join = {self.hash_joins};
                SET LOCAL gpujoin.enable_distance_join = on;
                SET LOCAL gpujoin.force = {self.forced}"""
            if nodes
            else "SET LOCAL max_parallel_workers_per_gather = 0"
        )
        if arguments:
            kind = "int8" if isinstance(arguments[0], int) else "float8"
            settings += f"; DEALLOCATE ALL; PREPARE q({kind}) AS {query}"
            query = f"EXECUTE q({literal(arguments[0])})"
        return self.db.execute(f"{settings}; {verb} {query}")

    def compare(self, node, query, arguments=(), ties_from=None):
        """A query that fails without the nodes does not count."""

        def essence(rows):
            if query.endswith("LIMIT 3"):
                return len(rows)
            return sorted(text_of(row[::2] if ties_from else row) for row in rows)

        try:
            expected = self.run(query, arguments, nodes=False)
        except SqlError:
            return
        try:
            found = self.run(query, arguments, nodes=True)
        except SqlError as error:
            for nodes in (False, True):
                print(*(line for (line,) in self.run(query, arguments, nodes, "EXPLAIN")), sep="\n")
            pytest.fail(f"{query} {arguments}\n{error}")
        assert essence(found) == essence(expected), f"{query} {arguments}"
        self.compared += 1
        if self.compared % EXPLAINED_ONE_IN == 0:
            ((plans,),) = self.run(query, arguments, True, "EXPLAIN (VERBOSE, FORMAT JSON)")
            self.with_node += bool(explain.our_nodes(plans[0]["Plan"]))


def with_any_spelling(both, rng):
    present = {"", *(name for (name,) in both.db.execute("SELECT extname FROM pg_extension"))}
    names = [n for n, s in SPELLINGS.items() if (s.kind.needs or "") in present and "_3d" not in n]
    layout = rng.choice(list(LAYOUTS), p=[0.6, 0.1, 0.1, 0.1, 0.1])
    return both.create(rng.choice(names), rows=rng.integers(16, 28, 2).tolist(), layout=layout)


def thresholds(both, rng):
    spelling = with_any_spelling(both, rng)
    return lambda: shapes.compare_threshold(
        both, spelling, **shapes.random_options(rng, shapes.THRESHOLD_CHOICES)
    )


def nearest(both, rng):
    spelling = with_any_spelling(both, rng)
    return lambda: shapes.compare_nearest(
        both, spelling, **shapes.random_options(rng, shapes.NEAREST_CHOICES)
    )


def keys(both, rng):
    both.create_keyed(rng.integers(10, 26, 2).tolist(), rng.choice(list(key_columns.LAYOUTS)))
    return lambda: shapes.compare_hash(both, **shapes.random_options(rng, shapes.HASH_CHOICES))


def trees(both, rng):
    both.create("point", rows=rng.integers(8, 18, 2).tolist())
    both.hash_joins = rng.random() < 0.5
    generator = Generator(rng, DISTANCES + EQUALITIES * both.hash_joins)
    return lambda: both.compare(
        None, generator.query() if rng.random() < 0.7 else generator.aggregation()
    )


def guards(both, rng):
    """The nodes are chosen by cost, on statistics that promise many rows."""
    both.db.execute(f"{poisoned.TABLES}; {poisoned.THIN_OUT}")
    if rng.random() < 0.5:
        both.db.execute(f"{poisoned.GIST}; {poisoned.BTREE}; {poisoned.ON_ID}")
    poisoned.promise_rows(both.db, a=10 ** rng.uniform(2.5, 5), b=10 ** rng.uniform(2.5, 5))
    both.hash_joins, both.forced = True, False
    both.use_nodes(False)
    both.db.set("jit", "off")
    return lambda: both.compare(None, poisoned.random_query(rng))


GENERATORS = (thresholds, nearest, keys, trees, guards)


@pytest.mark.parametrize("number", range(int(os.getenv("QUERIES", "1250")) // ROUND))
def test_generated_queries(joins, rng, number):
    both = Lean(joins, rng)
    compare_one = GENERATORS[number % len(GENERATORS)](both, rng)
    both.db.set("gpujoin.method", rng.choice(["auto", "grid", "directory", "scan"]))
    both.db.set("gpujoin.batch_rows", rng.choice([0, 0, 0, 7]))
    both.db.set("gpujoin.debug_switch_rows", rng.choice([0, 0, 0, 5]))
    for _ in range(20 * ROUND):
        compare_one()
        if both.compared == ROUND:
            break
    assert both.compared == ROUND
    assert both.with_node > 0
