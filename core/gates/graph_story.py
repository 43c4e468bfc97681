"""Holds a row's inline story, and its score, to the whole graph that it cites."""

import math
from collections.abc import Iterator

from ..bundle.rows import SCORE, Row
from ..errors import InputError
from ..evidence.graphs.graph import Graph
from ..evidence.graphs.kinds import BIAS, EMBEDDING, ERROR_NODE, FEATURE, LOGIT
from ..evidence.graphs.reader import read_graph
from ..evidence.graphs.summary import SCORE_TOLERANCE, figures, why_unscored
from ..evidence.graphs.twins import TWIN_SUFFIX
from ..jsonio import Json, finite
from ..privacy import quote
from .problem import Problem, in_row


def judge_graph(data: bytes, path: str, rows: list[Row]) -> tuple[dict[int, Json], list[Problem]]:
    """The graph's figures, by row number, and the problems."""
    graph = read_graph(data, path)
    if graph.scores is None:
        raise InputError(path, f"the graph cannot be scored: {why_unscored(graph)}")
    scores, by_row, problems = figures(graph, digits=6), {}, []
    for row in rows:
        departures, left_out = _story(graph, row)
        problems += [*departures, *score_mismatch(row, graph.scores.replacement_score)]
        by_row[row.number] = scores | {"links_left_out_of_story": left_out}
    return by_row, problems


def same_weight(declared: float, measured: float) -> bool:
    """Equal to six decimals, though never 0 on one side alone: that would invent or hide a path."""
    return math.isclose(declared, measured, rel_tol=1e-6, abs_tol=1e-6) and bool(declared) == bool(measured)


def score_mismatch(row: Row, recomputed: float) -> Iterator[Problem]:
    declared = finite(row.fields.get(SCORE))
    if declared is not None and round(abs(declared - recomputed), 9) > SCORE_TOLERANCE:
        message = f"the row declares a score of {declared:.4g}, and its evidence gives {recomputed:.4f}"
        yield in_row(row, "REPLACEMENT_SCORE_MISMATCH", message, SCORE)


def _story(graph: Graph, row: Row) -> tuple[list[Problem], int]:
    """How the row departs from the file, and how many of the links among its nodes it does not draw."""
    code, problems = "GRAPH_EDGE_NOT_IN_EVIDENCE", []
    found: dict[str | None, int] = {}
    for name, kind in row.kinds.items():
        twin = graph.index.get(name + TWIN_SUFFIX) if kind == ERROR_NODE else None
        if (node := graph.index.get(name) if twin is None else twin) is None:
            problems.append(in_row(row, code, f"node {quote(name)} is not in the graph file", "graph_nodes"))
            continue
        found[name], actual = node, graph.nodes[node].kind
        if actual != (kind if kind in (FEATURE, ERROR_NODE, LOGIT, BIAS) else EMBEDDING):
            problems.append(
                in_row(row, code, f"node {quote(name)} is of kind {actual} in the graph file", "graph_nodes")
            )
    for name in row.features:
        if name not in graph.index:
            problems.append(in_row(row, code, f"feature {quote(name)} is not in the graph file", "sparse_feature_ids"))
    weights: dict[tuple[int | None, int | None], list[float]] = {}
    for source, target, weight in graph.links_among(found.values()):
        weights.setdefault((source, target), []).append(weight)
    for edge in row.edges:
        measured = weights.get((found.get(edge.source), found.get(edge.target)), [])
        match = next((weight for weight in measured if same_weight(edge.weight or 0, weight)), None)
        if match is not None:
            measured.remove(match)  # one link backs one edge
        else:
            cause = f"has the weight {measured[0]:.6g} in" if measured else "is not in"
            problems.append(
                in_row(row, code, f"edge {edge.number + 1} {cause} the graph file", "graph_edges", edge.number)
            )
    return problems, sum(map(len, weights.values()))
