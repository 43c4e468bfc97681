"""Holds a row's inline graph and its score to the table that it cites."""

from collections.abc import Iterator

from ...claims.prompts import Split
from ...errors import InputError
from ...evidence.measurements import Measurements, Run
from ...evidence.node_kinds import ERROR_NODE, LOGIT
from ..problem import Problem
from .cited_graph import same_weight, score_mismatch
from .rows import Row, in_row

_CANDIDATE, _RECEIVERS, _OUTPUT, _OTHER_ROUTES = "candidate", "receivers", "logit", "other routes"


def table_departures(row: Row, table: Measurements) -> Iterator[Problem]:
    code = "GRAPH_EDGE_NOT_IN_EVIDENCE"
    weights, score = _measured_graph(table)

    def role(node: str | None) -> str:
        by_kind = {LOGIT: _OUTPUT, ERROR_NODE: _OTHER_ROUTES}.get(
            row.graph.kinds.get(node or "", "")
        )
        return by_kind or (_CANDIDATE if node in row.graph.claimed else _RECEIVERS)

    for link in row.graph.links:
        measured = weights.pop((role(link.source), role(link.target)), None)
        if measured is None or not same_weight(link.weight or 0, measured):
            cause = "was not measured" if measured is None else f"has the weight {measured:.6g}"
            yield in_row(
                row,
                code,
                f"edge {link.number + 1} {cause} in the table",
                "graph_edges",
                link.number,
            )
    for source, target in weights:
        yield in_row(
            row,
            code,
            f"the row leaves out the measured edge from {source} to {target}",
            "graph_edges",
        )
    yield from score_mismatch(row, min(max(score, 0.0), 1.0))


def _measured_graph(whole: Measurements) -> tuple[dict[tuple[str, str], float], float]:
    """The weight of each edge, and the approximation score."""
    if Run.DENOISE not in whole:
        raise InputError(
            whole.file, "has no column called `denoise`, from which a row's graph is drawn"
        )
    table = whole.of_split(
        Split.HOLDOUT if Split.HOLDOUT in whole.split_of_each else Split.DISCOVERY
    )

    def restoration(run: Run) -> float:
        return float(
            (table[run] - table[Run.CORRUPT]).mean()
            / (table[Run.CLEAN] - table[Run.CORRUPT]).mean()
        )

    if Run.READBACK not in table or Run.ROUTE_ONLY not in table:
        return {(_CANDIDATE, _OUTPUT): restoration(Run.DENOISE)}, restoration(Run.DENOISE)
    score = restoration(Run.ROUTE_ONLY)
    weights = {
        (_CANDIDATE, _RECEIVERS): float(table[Run.READBACK].mean()),
        (_RECEIVERS, _OUTPUT): score,
    }
    if Run.ROUTE_BLOCKED in table:
        weights[_CANDIDATE, _OTHER_ROUTES] = restoration(Run.ROUTE_BLOCKED)
    return weights, score
