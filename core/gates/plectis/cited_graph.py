"""Holds a row's inline graph, and its score, to the whole graph that it cites."""

import math
from collections.abc import Iterator

from ...evidence.graphs.graph import Graph
from ...evidence.graphs.summary import SCORE_TOLERANCE
from ...evidence.node_kinds import BIAS, COLLISION_SUFFIX, EMBEDDING, ERROR_NODE, FEATURE, LOGIT
from ...jsonio import finite
from ...privacy import quote
from ..problem import Problem
from .rows import SCORE, Row, in_row


def same_weight(declared: float, measured: float) -> bool:
    """Equal to six decimals, though never 0 on one side alone: that would invent or hide a path."""
    return math.isclose(declared, measured, rel_tol=1e-6, abs_tol=1e-6) and bool(declared) == bool(
        measured
    )


def score_mismatch(row: Row, recomputed: float) -> Iterator[Problem]:
    declared = finite(row.fields.get(SCORE))
    if declared is not None and round(abs(declared - recomputed), 9) > SCORE_TOLERANCE:
        message = (
            f"the row declares a score of {declared:.4g}, and its evidence gives {recomputed:.4f}"
        )
        yield in_row(row, "REPLACEMENT_SCORE_MISMATCH", message, SCORE)


def graph_departures(graph: Graph, row: Row) -> tuple[list[Problem], int]:
    """How the row departs from the file, and how many of the links among its nodes it does not draw."""
    code, problems = "GRAPH_EDGE_NOT_IN_EVIDENCE", []
    found: dict[str | None, int] = {}
    for name, kind in row.graph.kinds.items():
        renamed = graph.index.get(name + COLLISION_SUFFIX) if kind == ERROR_NODE else None
        node = graph.index.get(name) if renamed is None else renamed
        if node is None:
            problems.append(
                in_row(row, code, f"node {quote(name)} is not in the graph file", "graph_nodes")
            )
            continue
        found[name], actual = node, graph.nodes[node].kind
        if actual != (kind if kind in (FEATURE, ERROR_NODE, LOGIT, BIAS) else EMBEDDING):
            problems.append(
                in_row(
                    row,
                    code,
                    f"node {quote(name)} is of kind {actual} in the graph file",
                    "graph_nodes",
                )
            )
    for name in row.graph.claimed:
        if name not in graph.index:
            problems.append(
                in_row(
                    row,
                    code,
                    f"feature {quote(name)} is not in the graph file",
                    "sparse_feature_ids",
                )
            )
    weights: dict[tuple[int | None, int | None], list[float]] = {}
    for source, target, weight in graph.links_among(found.values()):
        weights.setdefault((source, target), []).append(weight)
    for edge in row.graph.links:
        measured = weights.get((found.get(edge.source), found.get(edge.target)), [])
        match = next((weight for weight in measured if same_weight(edge.weight or 0, weight)), None)
        if match is not None:
            measured.remove(match)  # one link backs one edge
        else:
            cause = f"has the weight {measured[0]:.6g} in" if measured else "is not in"
            problems.append(
                in_row(
                    row,
                    code,
                    f"edge {edge.number + 1} {cause} the graph file",
                    "graph_edges",
                    edge.number,
                )
            )
    return problems, sum(map(len, weights.values()))
