"""Freezing a claim by its digest."""

import json
from collections.abc import Iterator

from ..jsonio import Json
from ..storage import sha256
from .types import claim_scope

COMPONENT_KEYS = ("candidate", "receivers", "receiver_input", "rival", "position")


def claim_digest(claim: Json) -> str:
    frozen = {key: claim.get(key) for key in ("wording", *COMPONENT_KEYS, "doses", "exclusions")}
    frozen |= {key: claim_scope(claim).get(key) for key in ("metric", "prompt_digest")}
    return sha256(json.dumps(frozen, sort_keys=True).encode())


def claim_changes(claim: Json, measured_doses: list[float] | None) -> Iterator[str]:
    if claim.get("frozen_digest") is None:
        return
    if claim["frozen_digest"] != claim_digest(claim):
        yield "the wording, components, doses, metric, exclusions or prompt digest differ from the frozen ones"
    elif measured_doses is not None and claim.get("doses") != measured_doses:
        yield "the table's doses are not the frozen ones"
