"""Grades the table that a row cites, and holds the row's frozen claim, story and score to it."""

from collections.abc import Iterator

from ..bundle.rows import ERROR_NODE, LOGIT, Row
from ..jsonio import Json
from ..passport.claim import claim_changes
from ..passport.figures import Figures
from ..passport.passport import summary_passport, table_passport
from ..passport.story import CANDIDATE, OTHER_ROUTES, OUTPUT, RECEIVERS, measured_story
from ..passport.table import Table, read_evidence
from ..passport.types import Passport
from .graph_story import same_weight, score_mismatch
from .problem import Problem, in_row


def judge_table(
    data: bytes, path: str, rows: list[Row]
) -> Iterator[tuple[Row, Passport, list[Problem], list[Problem] | None]]:
    """For each row: its passport, its problems, and how its story departs from the table (None for a summary)."""
    evidence = read_evidence(data, path)
    figures = Figures(evidence) if isinstance(evidence, Table) else None
    for row in rows:
        claim: Json = value if isinstance(value := row.fields.get("claim"), dict) else {}
        changes = claim_changes(claim, figures.table.doses if figures else None)
        problems = [in_row(row, "CLAIM_CHANGED_AFTER_FREEZE", change, "claim") for change in changes]
        if figures:
            yield row, table_passport(figures, claim, in_bundle=True), problems, list(_departures(row, figures))
        elif isinstance(evidence, dict):
            yield row, summary_passport(evidence, path), problems, None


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
