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


def join_node(plan: Node) -> Node:
    found = [node for node in nodes(plan) if node.get("Custom Plan Provider") == "GpuJoinScan"]
    if len(found) != 1:
        raise LookupError(f"expected one GpuJoinScan in {plan}")
    return found[0]


def join_figures(db: Connection, query: str) -> Node:
    return join_node(analyze(db, query))
