"""Freezing a claim by its digest."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..jsonio import Json, strings
from ..privacy import quote
from ..storage import sha256
from .types import claim_scope

if TYPE_CHECKING:
    from .table import Table

COMPONENT_KEYS = ("candidate", "receivers", "receiver_input", "rival", "position")
_FROZEN_SCOPE = ("model", "behaviour", "metric", "grain", "prompt_digest", "prepend_bos")  # a run fills in `revision`


def claim_digest(claim: Json) -> str:
    frozen = {key: claim.get(key) for key in ("wording", *COMPONENT_KEYS, "doses", "exclusions", "graph")}
    frozen |= {key: claim_scope(claim).get(key) for key in _FROZEN_SCOPE}
    return sha256(json.dumps(frozen, sort_keys=True).encode())


def is_frozen(claim: Json) -> bool | None:
    """Whether the claim is as it was frozen; None if it never was."""
    return None if claim.get("frozen_digest") is None else claim["frozen_digest"] == claim_digest(claim)


def departures_from_plan(claim: Json, table: "Table", planned: dict[str, str]) -> Iterator[str]:
    """How a table differs from what its frozen claim said would be measured. `planned` gives each pair's split."""
    if not is_frozen(claim):
        return
    if claim.get("doses") != table.doses:
        yield f"the table has the doses {table.doses}, which are not the claim's `doses`"
    excluded, measured = {*strings(claim.get("exclusions"))}, {*table.split_of_each}  # a whole split may be yet to come
    expected = {pair: split for pair, split in planned.items() if pair not in excluded and split in measured}
    odd = {pair for pair, _ in table.splits.items() ^ expected.items()}
    if planned and (odd if table.splits else sorted(table.split_of_each) != sorted(expected.values())):
        example = f", as at pair {quote(min(odd))}" if table.splits else ""
        yield f"the table's pairs and splits are not the prompt file's{example}; list dropped pairs in `exclusions`"
