"""Gate 2: is the row's graph a connected, measured one?"""

from collections.abc import Iterator
from itertools import pairwise

from ...evidence.node_kinds import ERROR_NODE
from ...evidence.subgraph import Link, Paths, why_no_path
from ...privacy import quote
from ...wording import counted
from ..problem import Problem
from .rows import BUDGET, Row, in_row

_SHORTEST_SEQUENCE = 4


def graph_gate(rows: list[Row], paths: list[Paths]) -> Iterator[Problem]:
    for row, traced in zip(rows, paths, strict=True):
        yield from _nodes(row)
        yield from _edges(row)
        if not traced.strongest:
            yield in_row(row, "GRAPH_PATH_REQUIRED", why_no_path(row.graph, traced), "graph_edges")
    yield from _decorative_weights(rows)


def _nodes(row: Row) -> Iterator[Problem]:
    for index, name in row.repeated_nodes.items():
        message = f"node {quote(name)} is declared twice"
        yield in_row(row, "GRAPH_NODE_DUPLICATE", message, "graph_nodes", index)
    budget, errors = row.fields.get(BUDGET), [*row.graph.kinds.values()].count(ERROR_NODE)
    if type(budget) is int and errors > budget:
        message = (
            f"the graph has {counted(errors, 'error node')}, and the budget is {quote(budget)}"
        )
        yield in_row(row, "ERROR_NODE_BUDGET_EXCEEDED", message, BUDGET)


def _edges(row: Row) -> Iterator[Problem]:
    for edge in row.graph.links:
        for end, name in (("source", edge.source), ("target", edge.target)):
            if name not in row.graph.kinds:
                cause = (
                    f"has the {end} {quote(name)}, which is not a node"
                    if name
                    else f"names no {end}"
                )
                message = f"edge {edge.number + 1} {cause}"
                yield in_row(
                    row, "GRAPH_EDGE_ENDPOINT_UNRESOLVED", message, "graph_edges", edge.number, end
                )
        if edge.weight is None:
            message = f"the weight of edge {edge.number + 1} is absent or not a finite number"
            yield in_row(
                row, "GRAPH_EDGE_WEIGHT_INVALID", message, "graph_edges", edge.number, "weight"
            )


def _decorative_weights(rows: list[Row]) -> Iterator[Problem]:
    columns: dict[int, list[tuple[Row, Link]]] = {}
    for row in rows:
        for edge in row.graph.links:
            if edge.weight is not None:
                columns.setdefault(edge.number, []).append((row, edge))
    for number, column in columns.items():
        if len(column) < _SHORTEST_SEQUENCE:
            continue
        steps = (round((b.weight or 0) - (a.weight or 0), 6) for (_, a), (_, b) in pairwise(column))
        step = next(steps)
        if step and all(other == step for other in steps):
            change = f"changes by {step:+g} from each of {len(column)} rows to the next"
            message = f"the weight of edge {number + 1} {change}"
            for row, _ in column:
                yield in_row(
                    row, "DECORATIVE_WEIGHT_SEQUENCE", message, "graph_edges", number, "weight"
                )
