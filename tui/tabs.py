"""The page behind each tab of the bundle screen."""

from functools import cache, cached_property

from circuit_review.core.gates.plectis.negative import EXPECTED_NEGATIVE_CASES, run_folder
from circuit_review.core.gates.plectis.toy import ToyRun
from circuit_review.core.review.result import Finding
from circuit_review.core.wording import counted

from .opened import Opened
from .views.lines import BAD, QUIET, WARN, Line, Page, page, wrap
from .views.row_facts import case_lines, field_lines, passed_lines, source_lines
from .views.row_graph import RowGraph
from .views.signoffs import signoff_lines
from .views.toy import toy_page
from .views.verdicts import finding_lines
from .views.walk import Walk

FINDINGS, GRAPH, FIELDS, TOY, SOURCES, CASES, PASSPORT, SIGNOFFS = TABS = (
    "Findings",
    "Graph",
    "Fields",
    "Toy",
    "Sources",
    "Cases",
    "Passport",
    "Sign-offs",
)
_MOST_FINDINGS = 100
_own_cases = cache(run_folder)


class RowTabs:
    """For one row of one opened bundle, or for no row."""

    def __init__(self, opened: Opened, number: int | None, knows_signers: bool) -> None:
        self.opened, self.number, self._knows_signers = opened, number, knows_signers
        self.inspection = opened.inspection
        self.review = None if number is None else opened.inspection.review.rows[number]
        self.judged = None if number is None else opened.inspection.judgement.rows[number]
        self.findings: list[Finding] = opened.findings_of(number)

    @cached_property
    def graph(self) -> RowGraph | None:
        row = self.judged
        return RowGraph(row.subgraph, row.paths) if row and row.subgraph and row.paths else None

    def page(
        self, tab: str, width: int, height: int, walk: Walk | None, switched_off: set[int]
    ) -> Page:
        review, toy = self.inspection.review, self.inspection.judgement.toy_run
        if tab == SIGNOFFS:
            return page(signoff_lines(self.opened.signoffs, review, self._knows_signers, width))
        if tab == FINDINGS or not self.inspection.folder:
            return self.findings_page(width)
        if tab == SOURCES:
            return page(*source_lines(self.inspection, width))
        if tab == CASES:
            refused = review.negative_cases or _own_cases()[0]
            return page(
                case_lines(refused, EXPECTED_NEGATIVE_CASES, bool(review.negative_cases), width)
            )
        if tab == TOY:
            if isinstance(toy, ToyRun):
                return toy_page(toy, switched_off, width)
            return page(wrap("This bundle has no toy model that can be run.", width, QUIET))
        if self.number is None:
            return page(wrap("No row is selected.", width, QUIET))
        if tab == GRAPH:
            return page(self._drawing(walk, width, height))
        if tab == FIELDS:
            return page(field_lines(self.inspection, self.number, width))
        return page(self._passport(self.number, width))

    def _drawing(self, walk: Walk | None, width: int, height: int) -> list[Line]:
        study = self.judged.study if self.judged else None
        if self.graph is None:
            if study is None or not study.circuit.nodes:
                return wrap("This row has nothing to draw; its findings say why.", width, QUIET)
            from .views.circuit import circuit_overview

            return circuit_overview(study.circuit, width, height)
        left_out = (
            self.review and self.review.graph and self.review.graph.get("links_left_out_of_story")
        )
        warning = f"The row leaves out {left_out} of the links among these nodes; x shows the whole graph."
        lines = wrap(warning, width, WARN) if left_out else []
        return [*self.graph.lines(walk, width, height - len(lines)), *lines]

    def findings_page(self, width: int) -> Page:
        if not self.findings:
            return page(
                [] if self.number is None else passed_lines(self.inspection, self.number, width)
            )
        lines, starts = finding_lines(self.findings[:_MOST_FINDINGS], width)
        if (more := len(self.findings) - len(starts)) > 0:
            lines += wrap(f"and {more:,} more, which --check lists", width, QUIET)
        return page(lines, starts)

    def _passport(self, number: int, width: int) -> list[Line]:
        row, outcome = self.inspection.review.rows[number], self.opened.replays.get(number)
        if not row.passport:
            reason = {
                "none": "This row has no evidence to grade: it cites no intervention result that is here.",
                "invalid": "This row's evidence is invalid; its findings say where.",
            }.get(
                row.evidence,
                "This row cites evidence that cannot be graded: it is not a per-pair table.",
            )
            return wrap(
                f"{reason} Passing the gates shows that a claim is well formed, not that it is true.",
                width,
                WARN,
            )
        # These load msgspec, which a bundle with no evidence never needs.
        from circuit_review.core.review.outcomes import with_replay

        from .views.passport import passport_lines

        lines: list[Line] = []
        if outcome and outcome.differences:
            lines += wrap(
                f"✗ MODEL_REPLAY_MISMATCH: {counted(outcome.difference_count, 'difference')}",
                width,
                BAD,
            )
            lines += [
                each
                for found in outcome.differences[:8]
                for each in wrap(str(found), width, BAD, "  ")
            ]
        return [*lines, *passport_lines(with_replay(row.passport, outcome), width)]
