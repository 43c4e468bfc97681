"""The four gates, for a bundle in format 2. They know no kind of claim: its protocol does."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from .. import limits
from ..bundle.document import CLAIMS_KEY, RECORD_KEY, SOURCES_KEY, require_version, stored_claim
from ..bundle.folder import CLAIMS_FILE
from ..bundle.reader import Reader
from ..claims.claim import Claim, Record
from ..claims.freezing import has_changed
from ..claims.levels import EvidenceState
from ..errors import InputError, ReviewError
from ..evidence.graphs.claimed import claimed_features, claimed_subgraph, has_pinned_features
from ..evidence.graphs.explore import prompt
from ..evidence.graphs.reader import read_graph
from ..evidence.graphs.summary import figures
from ..evidence.measurements import Measurements
from ..evidence.subgraph import trace, why_no_path
from ..evidence.tables import read_evidence
from ..jsonio import Json, as_utf8, parse_object
from ..privacy import quote, type_name
from ..protocols.interventions import intervention_remarks, with_interventions
from ..protocols.protocol import Study
from ..protocols.registry import grade_evidence, protocol_of
from .judgement import JudgedRow, Judgement
from .levels import level_faults
from .options import Options
from .packed_files import packed_claim_problems
from .private_prompts import private_prompt_problems
from .private_text import private_text
from .problem import Problem, invalid_evidence
from .recompute import CHANGED, Recomputer, model_fault, packed_graph_digest
from .sources import source_module, source_problems

_NOTHING_TO_RECOMPUTE = "TOY_TRANSFORMER_FIXTURE_SPEC_REQUIRED"
_UNPINNED = (
    "The graph pins no feature, "
    "so the claimed ones are the tool's own top five, not the author's choice."
)


def judge_claims(reader: Reader, options: Options) -> Judgement:
    text = as_utf8(reader.document(CLAIMS_FILE), CLAIMS_FILE)
    document = parse_object(text, CLAIMS_FILE)
    require_version(document)
    entries = _listed(document, CLAIMS_KEY)
    if len(entries) > limits.ROWS:
        raise InputError(
            CLAIMS_FILE, f"has {len(entries):,} claims, past the limit of {limits.ROWS:,}"
        )
    recomputer = Recomputer(reader)
    judges = [
        _ClaimJudge(number, entry, reader, recomputer, options)
        for number, entry in enumerate(entries)
    ]
    problems = [problem for judge in judges for problem in judge.problems()]
    if not entries:
        problems.append(
            Problem("REPLAY_ROWS_REQUIRED", "`claims` lists no claim", CLAIMS_FILE, (CLAIMS_KEY,))
        )
    rows = [judge.row for judge in judges]
    reader.read_rest()
    problems += _duplicates(judges)
    modules = [source_module(entry, reader) for entry in _listed(document, SOURCES_KEY)]
    problems += source_problems(modules)
    problems += packed_claim_problems(reader, rows, is_blocked=bool(problems))
    problems += private_prompt_problems(reader, rows)
    return Judgement(
        rows=rows,
        problems=problems,
        rows_at=(CLAIMS_FILE, CLAIMS_KEY),
        texts={CLAIMS_FILE: text},
        documents={CLAIMS_FILE: document},
        absent=frozenset(path for row in rows for path in row.cited if not reader.cited(path)),
        modules=modules,
    )


def _listed(document: Json, key: str) -> list[Any]:
    value = document.get(key)
    if not isinstance(value, list):
        raise InputError(CLAIMS_FILE, f"`{key}` is {type_name(value)}, not a list")
    return value


class _AbsentError(ReviewError):
    """A cited file is not in the bundle, so nothing that rests on it can be judged."""


class _ClaimJudge:
    def __init__(
        self, number: int, entry: object, reader: Reader, recomputer: Recomputer, options: Options
    ) -> None:
        self._entry = entry
        self._reader = reader
        self._recomputer = recomputer
        self._options = options
        name = entry.get("id") if isinstance(entry, dict) else None
        self.row = JudgedRow(number, name if isinstance(name, str) and name.strip() else None)
        self._cited: list[str] = []
        self.row.cited = self._cited

    def problem(self, code: str, message: str, *place: str | int) -> Problem:
        number = self.row.number
        return Problem(code, message, CLAIMS_FILE, (CLAIMS_KEY, number, *place), number)

    def problems(self) -> Iterator[Problem]:
        if not isinstance(self._entry, dict):
            yield self.problem(
                "REPLAY_FIELD_INVALID", f"the claim is {type_name(self._entry)}, not an object"
            )
            return
        for code, message, place in private_text(self._entry):
            yield self.problem(code, message, *place)
        try:
            claim, record = stored_claim(self._entry)
        except msgspec.ValidationError as error:
            yield self._wrong_field(str(error))
            return
        impossible = _impossible_record(record)
        if impossible:
            key, cause = impossible
            yield self.problem("REPLAY_FIELD_INVALID", f"`{key}` {cause}", RECORD_KEY, key)
            return
        self.row.study = Study(claim, record=record)
        yield from self._incomplete(claim)
        if has_changed(claim):
            yield self.problem(
                CHANGED, "the claim or its scope differs from the one that was frozen", "frozen"
            )
        try:
            yield from self._recompute(self.row.study)
        except _AbsentError as error:
            yield self.problem("EVIDENCE_REF_UNRESOLVED", str(error))
        except InputError as error:
            self.row.evidence, self.row.passport = EvidenceState.INVALID, None
            yield invalid_evidence(error, self.row.number)
        for code, message in level_faults(self.row.passport, claim.level, self._options.min_level):
            yield self.problem(code, message, "level")

    def _wrong_field(self, error: str) -> Problem:
        """msgspec's message can repeat a value or a key, so only its place is kept."""
        path = re.search(r" - at `\$([\w.\[\]]+)`$", error)
        steps = re.findall(r"\w+", path[1]) if path else []
        if not steps:
            message = "the claim has an unknown key, or lacks `kind` or `record`"
            return self.problem("REPLAY_FIELD_INVALID", message)
        place = [int(step) if step.isdecimal() else step for step in steps]
        message = f"{quote('.'.join(steps))} is not as `pack` writes it"
        return self.problem("REPLAY_FIELD_INVALID", message, *place)

    def _incomplete(self, claim: Claim) -> Iterator[Problem]:
        if not self.row.name or not claim.frozen:
            message = "the claim needs an `id` and its `frozen` digest"
            yield self.problem("REPLAY_FIELD_REQUIRED", message)
        if claim.scope.pairs_public and not claim.scope.pairs:
            message = "the prompts are public, but no file is cited"
            yield self.problem("TOY_PROMPT_REF_REQUIRED", message, "scope")
        if not claim.evidence and not claim.graph:
            yield self.problem(_NOTHING_TO_RECOMPUTE, "the claim cites no table and no graph")
        has_table = claim.evidence.endswith(".csv")  # it stands in for both interventions
        if claim.graph and not has_table:
            for key in ("inhibition", "injection"):
                if not getattr(claim, key):
                    yield self.problem("CAUSAL_DELTA_REQUIRED", f"`{key}` is not given", key)

    def _read(self, path: str) -> tuple[bytes, str]:
        if path not in self._cited:
            self._cited.append(path)
        if path in self._reader.folder.files:
            data = self._reader.read(path, limits.GRAPH_BYTES)
            hollow = self._reader.hollow.get(path)
            if hollow is None:
                return data, path
            raise _AbsentError(f"{quote(path)} is cited but {hollow.value}")
        raise _AbsentError(f"{quote(path)} is cited but is not in the bundle")

    def _recompute(self, study: Study[Any]) -> Iterator[Problem]:
        claim, protocol = study.claim, protocol_of(study.claim)
        small_files = list(filter(None, (claim.scope.pairs, claim.inhibition, claim.injection)))
        self._cited += dict.fromkeys(filter(None, (claim.evidence, claim.graph, *small_files)))
        for path in small_files:
            self._read(path)
        try:
            study = self.row.study = Study(claim, protocol.circuit(claim, self._read), study.record)
            protocol.check_structure(study)
        except _AbsentError:
            raise
        except ReviewError as error:
            cause = error.cause if isinstance(error, InputError) else str(error)
            yield self.problem("GRAPH_PATH_REQUIRED", cause)
            return
        evidence = read_evidence(*self._read(claim.evidence)) if claim.evidence else None
        if evidence is not None:
            self.row.passport = grade_evidence(evidence, claim.evidence, study)
            self.row.subgraph = protocol.subgraph(study, self.row.passport)
        if not isinstance(evidence, Measurements) and claim.evidence and not claim.graph:
            yield self.problem(_NOTHING_TO_RECOMPUTE, "a summary cannot be recomputed", "evidence")
        for change in self._recomputer.changes(study, evidence):
            yield self.problem(CHANGED, change)
        if claim.graph:
            yield from self._graph(study)
        elif self.row.subgraph:
            self.row.paths = trace(self.row.subgraph)
        if self.row.passport:
            self.row.evidence = EvidenceState.GRADED

    def _graph(self, study: Study[Any]) -> Iterator[Problem]:
        claim, row = study.claim, self.row
        graph = read_graph(*self._read(claim.graph))
        claimed = claimed_features(graph, claim.labels, claim.graph)
        digest = packed_graph_digest(self._reader.digests[claim.graph], claim.labels)
        if digest != study.record.packed_graph_digest:
            message = "the graph, or which of its features are labelled, is not as it was packed"
            yield self.problem(CHANGED, message, "graph")
        row.graph_path, row.graph_figures = claim.graph, figures(graph, digits=6)
        row.graph_prompt = prompt(graph)
        row.subgraph = claimed_subgraph(graph, claimed, claim.labels)
        row.paths = trace(row.subgraph)
        if not row.paths.strongest:
            yield self.problem("GRAPH_PATH_REQUIRED", why_no_path(row.subgraph, row.paths), "graph")
        for code, message in model_fault(claim, graph):
            yield self.problem(code, message, "scope", "model")
        results = self._recomputer.interventions(claim, graph, claimed)
        row.passport = with_interventions(row.passport, claim, results)
        row.remarks = intervention_remarks(results)
        if not has_pinned_features(graph):
            row.remarks.append(_UNPINNED)


def _impossible_record(record: Record) -> tuple[str, str] | None:
    """The key and the cause, for a value of the right type that `pack` never writes."""
    if record.unsound_columns:  # it would keep a column from both grading and replay
        return "unsound_columns", "is only for tables of format 1"
    shape = record.shape
    if shape and not (0 < shape.layers <= limits.LAYERS and 0 < shape.heads <= limits.HEADS):
        return "shape", f"must have 1 to {limits.LAYERS} layers, of 1 to {limits.HEADS} heads"
    return None


def _duplicates(judges: list[_ClaimJudge]) -> Iterator[Problem]:
    first_use: dict[str, int] = {}
    for judge in judges:
        name = judge.row.name
        if name and first_use.setdefault(name, judge.row.number) != judge.row.number:
            message = f"row {first_use[name] + 1} is also called {quote(name)}"
            yield judge.problem("REPLAY_ID_DUPLICATE", message, "id")
