"""Freezing a claim by its digest."""

import json
from collections.abc import Iterator

from ..jsonio import Json, strings
from ..privacy import quote
from ..storage import sha256
from .types import claim_scope

COMPONENT_KEYS = ("candidate", "receivers", "receiver_input", "rival", "position")
_FROZEN_SCOPE = ("model", "behaviour", "metric", "grain", "prompt_digest", "prepend_bos")  # a run fills in `revision`


def claim_digest(claim: Json) -> str:
    frozen = {key: claim.get(key) for key in ("wording", *COMPONENT_KEYS, "doses", "exclusions", "graph")}
    frozen |= {key: claim_scope(claim).get(key) for key in _FROZEN_SCOPE}
    return sha256(json.dumps(frozen, sort_keys=True).encode())


def is_frozen(claim: Json) -> bool | None:
    """Whether the claim is as it was frozen; None if it never was."""
    return None if claim.get("frozen_digest") is None else claim["frozen_digest"] == claim_digest(claim)


def departures_from_plan(
    claim: Json, doses: list[float], splits: dict[str, str], planned: dict[str, str]
) -> Iterator[str]:
    """How a table differs from what its frozen claim said would be measured. Both mappings give each pair's split."""
    if not is_frozen(claim):
        return
    if claim.get("doses") != doses:
        yield f"the table has the doses {doses}, which are not the claim's `doses`"
    excluded, measured = {*strings(claim.get("exclusions"))}, {*splits.values()}  # a whole split may be yet to come
    expected = {pair: split for pair, split in planned.items() if pair not in excluded and split in measured}
    if planned and splits and (odd := {pair for pair, _ in splits.items() ^ expected.items()}):
        yield (
            f"the table drops, adds or moves {len(odd):,} of the prompt file's pairs, such as {quote(min(odd))}; "
            "a pair that is left out belongs in `exclusions`"
        )
