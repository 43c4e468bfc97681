"""The recompute gate for a typed claim: its table, its graph, and its recorded interventions."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from .. import limits
from ..bundle.reader import Reader
from ..claims.claim import Claim, Scope
from ..claims.prompt_files import read_prompts
from ..claims.prompts import PAIR_ID, PromptSet
from ..evidence.graphs.graph import Graph
from ..evidence.interventions import (
    Intervention,
    InterventionKind,
    graph_model_differs,
    judge_intervention,
)
from ..evidence.measurements import Measurements
from ..jsonio import Json
from ..privacy import quote
from ..protocols.protocol import Study
from ..protocols.registry import protocol_of
from ..storage import sha256

CHANGED = "CLAIM_CHANGED_AFTER_FREEZE"
ANY_SPLIT = "any"  # in `Record.planned_pairs`, where the prompt file states no split
_HOW_TO_DROP = "list dropped pairs in `exclusions`"


class Recomputer:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._prompts = lru_cache(maxsize=1)(
            self._read_prompts
        )  # claims mostly share one prompt file

    def _read_prompts(
        self, path: str, columns: tuple[tuple[str, str], ...], holdout: bool
    ) -> tuple[str, PromptSet]:
        data = self._reader.read(path, limits.DOCUMENT_BYTES)
        return sha256(data), read_prompts(data, path, Scope(columns=dict(columns), holdout=holdout))

    def changes(self, study: Study[Any], evidence: Measurements | Json | None) -> Iterator[str]:
        """How the prompts and the table differ from what was frozen. Unreadable prompts raise `InputError`."""
        scope, prompts = study.claim.scope, None
        if scope.pairs_public and scope.pairs:
            digest, prompts = self._prompts(
                scope.pairs, tuple(scope.columns.items()), scope.holdout
            )
            if digest != scope.prompt_digest:
                yield "the prompt file does not match the claim's prompt digest"
        if isinstance(evidence, Measurements):
            yield from protocol_of(study.claim).departures(study, evidence)
            yield from (
                _other_pairs(study, evidence, prompts)
                if prompts
                else _too_few_pairs(study, evidence)
            )

    def interventions(self, claim: Claim, graph: Graph, claimed: list[int]) -> list[Intervention]:
        found = []
        for kind, path in (
            (InterventionKind.INHIBITION, claim.inhibition),
            (InterventionKind.INJECTION, claim.injection),
        ):
            if path and path != claim.evidence:
                found.append(
                    judge_intervention(
                        self._reader.read(path, limits.DOCUMENT_BYTES), path, kind, graph, claimed
                    )
                )
        return found


def model_fault(claim: Claim, graph: Graph) -> Iterator[tuple[str, str]]:
    if claim.scope.model and graph_model_differs(graph, claim.scope.model):
        yield (
            "GRAPH_MODEL_MISMATCH",
            f"the graph is not one of {quote(claim.scope.model)}, the model in the scope",
        )


def _pairs_by_split(table: Measurements) -> Counter[str]:
    return Counter(table.split_by_id.values() if PAIR_ID in table.labels else table.split_of_each)


def _other_pairs(study: Study[Any], table: Measurements, prompts: PromptSet) -> Iterator[str]:
    planned = {pair.id: pair.split.value for pair in prompts.without(study.claim.exclusions)}
    found = table.split_by_id
    is_by_id = bool(found) and (prompts.names_pairs or not found.keys().isdisjoint(planned))
    if not is_by_id and not prompts.states_splits:
        count = _pairs_by_split(table).total()
        if count != len(planned):
            yield f"the table has {count:,} pairs, and the prompt file {len(planned):,}; {_HOW_TO_DROP}"
        return
    if not study.record.measured:  # a whole split may be yet to come
        measured = set(table.split_of_each)
        planned = {pair: split for pair, split in planned.items() if split in measured}
    odd = {pair for pair, _ in found.items() ^ planned.items()}
    if odd if is_by_id else _pairs_by_split(table) != Counter(planned.values()):
        example = f", as at pair {quote(min(odd))}" if is_by_id else ""
        yield f"the table's pairs and splits are not the prompt file's{example}; {_HOW_TO_DROP}"


def _too_few_pairs(study: Study[Any], table: Measurements) -> Iterator[str]:
    """Where the prompts are private, only their number is known."""
    found = _pairs_by_split(table)
    found[ANY_SPLIT] = found.total()
    for split, count in study.record.planned_pairs.items():
        if found[split] < count and (found[split] or study.record.measured):
            yield f"the table has {found[split]:,} pairs where the prompt file has {count:,}; {_HOW_TO_DROP}"
