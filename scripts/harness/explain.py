"""What EXPLAIN ANALYZE says about a join."""

from collections.abc import Iterator
from typing import Any

from harness.libpq import Connection

Node = dict[str, Any]


def nodes(plan: Node) -> Iterator[Node]:
    yield plan
    for child in plan.get("Plans", []):
        yield from nodes(child)


def analyze(db: Connection, query: str, timing: bool = True) -> Node:
    options = f"ANALYZE, BUFFERS, TIMING {timing}, FORMAT JSON"
    plan: Node = db.value(f"EXPLAIN ({options}) {query}")[0]["Plan"]
    return plan


def planned(db: Connection, query: str) -> Node:
    plan: Node = db.value(f"EXPLAIN (FORMAT JSON) {query}")[0]["Plan"]
    return plan


def our_nodes(plan: Node, name: str = "Gpu") -> list[Node]:
    """Those whose names begin so."""
    return [node for node in nodes(plan) if node.get("Custom Plan Provider", "").startswith(name)]


def join_node(plan: Node, name: str = "GpuJoinScan") -> Node:
    found = our_nodes(plan, name)
    if len(found) != 1:
        raise LookupError(f"expected one {name} in {plan}")
    return found[0]


def join_figures(db: Connection, query: str) -> Node:
    return join_node(analyze(db, query))
