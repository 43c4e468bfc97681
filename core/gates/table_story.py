"""Grades the table that a row cites, and holds the row's frozen claim, story and score to it."""

from collections.abc import Callable, Iterator

from ..bundle.rows import Row
from ..evidence.graphs.kinds import ERROR_NODE, LOGIT
from ..passport.claim import departures_from_plan
from ..passport.figures import Figures
from ..passport.passport import summary_passport, table_passport
from ..passport.story import CANDIDATE, OTHER_ROUTES, OUTPUT, RECEIVERS, measured_story
from ..passport.table import Table, read_evidence
from ..passport.types import Passport
from .graph_story import same_weight, score_mismatch
from .problem import Problem, in_row


def judge_table(
    data: bytes, path: str, rows: list[Row], planned: Callable[[Row], dict[str, str]]
) -> Iterator[tuple[Row, Passport, list[Problem], list[Problem] | None]]:
    """For each row: its passport, its problems, and how its story departs from the table (None for a summary)."""
    evidence = read_evidence(data, path)
    if not isinstance(evidence, Table):
        yield from ((row, summary_passport(evidence, path), [], None) for row in rows)
        return
    figures = Figures(evidence)
    for row in rows:
        changes = departures_from_plan(row.claim, evidence, planned(row))
        problems = [in_row(row, "CLAIM_CHANGED_AFTER_FREEZE", change, "claim") for change in changes]
        yield row, table_passport(figures, row.claim, in_bundle=True), problems, list(_departures(row, figures))


def _departures(row: Row, figures: Figures) -> Iterator[Problem]:
    code = "GRAPH_EDGE_NOT_IN_EVIDENCE"
    weights, score = measured_story(figures)

    def role(node: str | None) -> str:
        by_kind = {LOGIT: OUTPUT, ERROR_NODE: OTHER_ROUTES}.get(row.kinds.get(node or "", ""))
        return by_kind or (CANDIDATE if node in row.features else RECEIVERS)

    for edge in row.edges:
        measured = weights.pop((role(edge.source), role(edge.target)), None)
        if measured is None or not same_weight(edge.weight or 0, measured):
            cause = "was not measured" if measured is None else f"has the weight {measured:.6g}"
            yield in_row(row, code, f"edge {edge.number + 1} {cause} in the table", "graph_edges", edge.number)
    for source, target in weights:
        yield in_row(row, code, f"the row leaves out the measured edge from {source} to {target}", "graph_edges")
    yield from score_mismatch(row, score)
