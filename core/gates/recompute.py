"""The recompute gate for a typed claim: its table, its graph, and its recorded interventions."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from .. import limits
from ..bundle.reader import Reader
from ..claims.claim import Claim, Scope
from ..claims.prompt_files import read_prompts
from ..claims.prompts import PromptSet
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
from .planned_pairs import private_pairs_fault, public_pairs_fault

CHANGED = "CLAIM_CHANGED_AFTER_FREEZE"


class Recomputer:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        # The claims of a bundle mostly share one prompt file.
        self._prompts = lru_cache(maxsize=1)(self._read_prompts)

    def _read_prompts(
        self, path: str, columns: tuple[tuple[str, str], ...], holdout: bool
    ) -> tuple[str, PromptSet]:
        data = self._reader.read(path, limits.DOCUMENT_BYTES)
        scope = Scope(columns=dict(columns), holdout=holdout)
        return sha256(data), read_prompts(data, path, scope)

    def changes(self, study: Study[Any], evidence: Measurements | Json | None) -> Iterator[str]:
        """How the prompts and the table differ from what was frozen.

        Unreadable prompts raise `InputError`.
        """
        scope, prompts = study.claim.scope, None
        if scope.pairs:
            columns = tuple(scope.columns.items())
            digest, prompts = self._prompts(scope.pairs, columns, scope.holdout)
            if digest != scope.prompt_digest:
                yield "the prompt file does not match the claim's prompt digest"
        if not isinstance(evidence, Measurements):
            return
        yield from protocol_of(study.claim).departures(study, evidence)
        if prompts:
            fault = public_pairs_fault(study.claim, study.record, evidence, prompts)
        else:
            fault = private_pairs_fault(study.record, evidence)
        if fault:
            yield fault

    def interventions(self, claim: Claim, graph: Graph, claimed: list[int]) -> list[Intervention]:
        paths = {
            InterventionKind.INHIBITION: claim.inhibition,
            InterventionKind.INJECTION: claim.injection,
        }
        found = []
        for kind, path in paths.items():
            if path and path != claim.evidence:
                data = self._reader.read(path, limits.DOCUMENT_BYTES)
                found.append(judge_intervention(data, path, kind, graph, claimed))
        return found


def packed_graph_digest(file_digest: str, labelled: Iterable[str]) -> str:
    """A label adds its feature to the claim, so the digest covers which features have one."""
    names = sorted(labelled)
    return sha256(repr([file_digest, *names]).encode()) if names else file_digest


def model_fault(claim: Claim, graph: Graph) -> Iterator[tuple[str, str]]:
    if claim.scope.model and graph_model_differs(graph, claim.scope.model):
        message = f"the graph is not one of {quote(claim.scope.model)}, the model in the scope"
        yield "GRAPH_MODEL_MISMATCH", message
