"""Grades the tables and scores the graphs that rows cite, and holds each row to them."""

from collections.abc import Iterator

import msgspec

from ...bundle.reader import Reader
from ...claims.freezing import has_changed
from ...claims.levels import EvidenceState, Level, level_rank
from ...errors import InputError
from ...evidence.graphs.claimed import require_scores
from ...evidence.graphs.explore import prompt
from ...evidence.graphs.reader import read_graph
from ...evidence.graphs.summary import figures
from ...evidence.measurements import Measurements
from ...evidence.tables import read_evidence
from ...protocols.interventions import intervention_remarks, with_interventions
from ...protocols.registry import grade_evidence
from ..judgement import JudgedRow
from ..problem import Problem, invalid_evidence
from ..recompute import CHANGED, Recomputer, model_fault
from .cited_graph import graph_departures, score_mismatch
from .cited_table import table_departures
from .documents import Documents, cited_path
from .format_1 import level_in_format_1, migrated_study
from .rows import GRAPH_REF, RECEIPT_REF, Row, in_row


class CitedEvidence:
    def __init__(self, bundle: Documents, judged: list[JudgedRow], reader: Reader) -> None:
        self._bundle, self._judged, self._recomputer = bundle, judged, Recomputer(reader)
        self.recomputed: set[int] = set()  # by row number
        self._has_graph: set[int] = set()
        # How each row's inline graph departs from its table.
        self._off_table: dict[int, list[Problem]] = {}
        self._compared: set[int] = set()
        for row in bundle.rows:
            judged[row.number].study = migrated_study(bundle, row) if row.claim else None

    def table(self, data: bytes, path: str, rows: list[Row]) -> Iterator[Problem]:
        self.recomputed.update(row.number for row in rows)
        evidence = read_evidence(data, path)
        for row in rows:
            judged = self._judged[row.number]
            passport = grade_evidence(evidence, path, judged.study)
            if isinstance(evidence, Measurements):
                self._off_table[row.number] = list(table_departures(row, evidence))
                yield from self._changes(row, evidence)
            else:
                self.recomputed.discard(row.number)
            judged.passport, judged.evidence = passport, EvidenceState.GRADED

    def graph(self, data: bytes, path: str, rows: list[Row]) -> Iterator[Problem]:
        self._has_graph.update(row.number for row in rows)
        self.recomputed |= self._has_graph
        graph = read_graph(data, path)
        require_scores(graph, path)
        assert graph.scores
        scores = figures(graph, digits=6)
        for row in rows:
            judged = self._judged[row.number]
            departures, left_out = graph_departures(graph, row)
            yield from departures
            yield from score_mismatch(row, graph.scores.replacement_score)
            judged.graph_path = path
            judged.graph_figures = scores | {"links_left_out_of_story": left_out}
            judged.graph_prompt = prompt(graph)
            if judged.study:
                claim = judged.study.claim
                yield from (
                    in_row(row, code, message, "claim")
                    for code, message in model_fault(claim, graph)
                )
                claimed = [graph.index[name] for name in row.graph.claimed if name in graph.index]
                results = self._recomputer.interventions(claim, graph, claimed)
                judged.remarks = intervention_remarks(results)
                judged.passport = with_interventions(judged.passport, claim, results)
                judged.evidence = EvidenceState.GRADED if judged.passport else judged.evidence

    def last_problems(self, has_toy: bool) -> Iterator[Problem]:
        for number, problems in self._off_table.items():
            row = self._bundle.rows[number]
            is_drawn_from_table = cited_path(self._bundle, row, GRAPH_REF) == cited_path(
                self._bundle, row, RECEIPT_REF
            )
            if number not in self._has_graph and (is_drawn_from_table or not has_toy):
                yield from problems
        for row in self._bundle.rows:
            study = self._judged[row.number].study
            if row.claim.get("frozen_digest") is not None and (
                study is None or has_changed(study.claim)
            ):
                message = "the wording, components, graph, doses, exclusions or scope differ from the frozen ones"
                yield in_row(row, CHANGED, message, "claim")
            if row.number not in self._compared:
                yield from self._changes(row, None)

    def _changes(self, row: Row, table: Measurements | None) -> Iterator[Problem]:
        self._compared.add(row.number)
        study = self._judged[row.number].study
        if study is None:
            return
        try:
            for change in self._recomputer.changes(study, table if study.claim.frozen else None):
                yield in_row(row, CHANGED, change, "claim")
        except InputError as error:
            yield invalid_evidence(error, row.number)

    def declared_today(self, judged: JudgedRow, declared: Level) -> Level:
        """A level that format 1's rules granted does not block: it is read as today's, with a note."""
        passport = judged.passport
        if passport is None or level_rank(declared) <= level_rank(passport.level):
            return declared
        if level_rank(declared) > level_rank(level_in_format_1(passport)):
            return declared
        note = f'It declares "{declared}", which format 1\'s rules granted. Today\'s rules carry "{passport.level}".'
        judged.passport = msgspec.structs.replace(passport, notes=(note, *passport.notes))
        return passport.level
