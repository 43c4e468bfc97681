"""Which tabs a row has, and the page behind each."""

from enum import StrEnum
from functools import cached_property

from circuit_review.core.gates.plectis.toy import ToyRun

from .opened import Opened
from .views.changes import changed_files, figure_lines, revision_lines
from .views.claim import claim_lines, detail_lines
from .views.fields import field_lines
from .views.files import cited_page, sources_page
from .views.gates import findings_page, passed_lines, self_test_lines
from .views.lines import QUIET, WARN, Line, Page, heading, page, wrap
from .views.row_graph import RowGraph
from .views.signoffs import objection_lines, signoff_lines, thread_lines
from .views.toy import toy_page
from .views.walk import Walk
lazy from .views.circuit import circuit_overview
lazy from .views.evidence import evidence_lines
lazy from .views.route import route_lines
lazy from .views.row_passport import control_lines, replayed_passport_lines


class Tab(StrEnum):
    CLAIM = "Claim"
    CHANGES = "Changes"
    GATES = "Gates"
    DRAWING = "Graph"
    PASSPORT = "Passport"
    CONTROLS = "Controls"
    FILES = "Files"
    FIELDS = "Fields"
    TOY = "Toy"
    SOURCES = "Sources"
    SELF_TEST = "Self-test"
    SIGNOFFS = "Sign-offs"


class RowTabs:
    """For one row of one opened bundle, or for no row. Views that need msgspec load on demand."""

    def __init__(self, opened: Opened, number: int | None) -> None:
        self.opened = opened
        self.number = number
        self.inspection = opened.inspection
        self.review = None if number is None else opened.inspection.review.rows[number]
        self.judged = None if number is None else opened.inspection.judgement.rows[number]
        self.findings = opened.findings_of(number)
        study = self.judged.study if self.judged else None
        self.circuit = study.drawn_circuit if study and study.circuit.nodes else None

    @cached_property
    def graph(self) -> RowGraph | None:
        """The graph that can be walked, where the row has one."""
        row = self.judged
        if not row or not row.subgraph or not row.paths or self._is_drawn_as_route():
            return None
        return RowGraph(row.subgraph, row.paths)

    def _is_drawn_as_route(self) -> bool:
        row = self.judged
        is_plectis = bool(self.inspection.judgement.row_fields)
        return bool(self.circuit and row and not row.graph_path and not is_plectis)

    @cached_property
    def present(self) -> list[Tab]:
        judgement = self.inspection.judgement
        passport = self.review.passport if self.review else None
        applies = {
            Tab.CLAIM: self.review,
            Tab.CHANGES: self.opened.revision,
            Tab.GATES: True,
            Tab.DRAWING: self.circuit or (self.judged and self.judged.subgraph),
            Tab.PASSPORT: passport,
            Tab.CONTROLS: passport and (passport.lineup or passport.curves),
            Tab.FILES: self.judged and self.judged.cited,
            Tab.FIELDS: self.review and judgement.row_fields,
            Tab.TOY: judgement.toy_run,
            Tab.SOURCES: judgement.modules,
            Tab.SELF_TEST: judgement.row_fields or judgement.negative_cases,
            Tab.SIGNOFFS: self.opened.signoffs,
        }
        return [tab for tab in Tab if applies[tab]]

    def title(self, tab: str) -> str:
        if tab == Tab.GATES and self.findings:
            return f"Findings {len(self.findings)}"
        if tab == Tab.CHANGES and self.opened.revision and self.opened.revision.changes:
            return f"{tab} {len(self.opened.revision.changes)}"
        if tab == Tab.SIGNOFFS:
            return f"{tab} {len(self.opened.signoffs)}"
        if tab == Tab.DRAWING and not self.graph and self.review and self.review.claim:
            return self.review.claim.kind.title()
        return tab

    def page(
        self, tab: str, width: int, height: int, walk: Walk | None, switched_off: set[int]
    ) -> Page:
        """`tab` is one of `present`."""
        review, judgement = self.inspection.review, self.inspection.judgement
        if tab == Tab.SIGNOFFS:
            return page(list(signoff_lines(self.opened.signoffs, width)))
        if tab == Tab.CHANGES:
            return page(self._changes(width))
        if tab == Tab.SOURCES:
            return sources_page(judgement.modules, width)
        if tab == Tab.SELF_TEST:
            return page(list(self_test_lines(review, width)))
        if tab == Tab.TOY and isinstance(judgement.toy_run, ToyRun):
            return toy_page(judgement.toy_run, switched_off, width)
        if tab == Tab.GATES and self.findings:
            return findings_page(self.findings, width)
        if self.number is None or not self.review or not self.judged:
            return page(wrap("No row is selected.", width, QUIET))
        if tab == Tab.CLAIM:
            return page([*self.summary(width, height), *detail_lines(self.review.claim, width)])
        if tab == Tab.GATES:
            return page(list(passed_lines(self.inspection, self.number, width)))
        if tab == Tab.DRAWING:
            return page(self._drawing(walk, width, height))
        if tab == Tab.FILES:
            return cited_page(self.judged.cited, judgement.absent, width)
        if tab == Tab.FIELDS:
            return page(field_lines(judgement.row_fields[self.number], width))
        return page(self._evidence(tab, self.number, width))

    def wide_claim_page(self, width: int, height: int) -> Page:
        """With room to spare, the claim is followed by its figures, or else by the files it cites."""
        assert self.review and self.judged
        figures: list[Line] = []
        if self.review.passport:
            figures += evidence_lines(self.review.passport, width)
        elif self.judged.cited:
            files = cited_page(self.judged.cited, self.inspection.judgement.absent, width)
            figures += [[], heading(Tab.FILES, width), *files.lines(height)]
        return page(
            [*self.summary(width, height), *figures, *detail_lines(self.review.claim, width)]
        )

    def summary(self, width: int, height: int) -> list[Line]:
        if self.number is None or self.review is None:
            return []
        objections = objection_lines(self.opened.signoffs, self.review.replay_id, width)
        return [
            *objections,
            *claim_lines(self.opened, self.number, width, height - len(objections)),
        ]

    def _changes(self, width: int) -> list[Line]:
        assert self.opened.revision
        since = self.opened.revision.since
        threads = [
            each for each in self.opened.signoffs.threads if each.stands or each.rejection == since
        ]
        return [
            *revision_lines(self.opened, self.number, width),
            *thread_lines(threads, width),
            *figure_lines(self.opened.change_of(self.number), width),
            [],
            heading("Files", width),
            *changed_files(since, width),
        ]

    def _drawing(self, walk: Walk | None, width: int, height: int) -> list[Line]:
        assert self.review and self.judged
        if self.graph:
            left_out = (self.review.graph or {}).get("links_left_out_of_story")
            warning = f"The row leaves out {left_out} of the links among these nodes; x shows all."
            lines = wrap(warning, width, WARN) if left_out else []
            return [*self.graph.lines(walk, width, height - len(lines)), *lines]
        if self.circuit is None:
            return wrap("This row has nothing to draw; its findings say why.", width, QUIET)
        if self.judged.subgraph:
            return route_lines(self.judged.subgraph, self.circuit, width, height)
        return circuit_overview(self.circuit, width, height)

    def _evidence(self, tab: str, number: int, width: int) -> list[Line]:
        passport = self.inspection.review.rows[number].passport
        assert passport
        if tab == Tab.CONTROLS:
            return control_lines(passport, width)
        return list(replayed_passport_lines(passport, self.opened.replays.get(number), width))
