"""Freezing a claim by its digest."""

import json
from collections.abc import Iterator
from functools import cache
from typing import get_args

import msgspec

from ..jsonio import Json
from ..storage import sha256
from .claim import UNFROZEN, Claim

# These keys are always written, and any other only when it is not at its default.
# So a digest that an author has committed outlives a release that adds a field.
_ALWAYS_WRITTEN: Json = {
    **dict.fromkeys(("wording", "model", "behaviour", "metric", "grain", "prompt_digest"), ""),
    **dict.fromkeys(("candidate", "receivers", "rival", "doses", "exclusions"), ()),
    "receiver_input": None,
    "position": -1,
    "prepend_bos": False,
    "graph": None,
}


def frozen_fields(claim: Claim) -> Json:
    fields = _ALWAYS_WRITTEN | dict(_stated(claim))
    fields["graph"] = fields.pop("graph_digest", None)
    return fields


def claim_digest(claim: Claim) -> str:
    return sha256(json.dumps(frozen_fields(claim), sort_keys=True).encode())


def has_changed(claim: Claim) -> bool:
    """False for a claim that was never frozen."""
    return bool(claim.frozen) and claim.frozen != claim_digest(claim)


def _stated(holder: msgspec.Struct) -> Iterator[tuple[str, object]]:
    for name, default in _defaults(type(holder)).items():
        value = getattr(holder, name)
        if isinstance(value, msgspec.Struct):
            yield from _stated(value)
        elif value != default:
            yield name, msgspec.to_builtins(value)


@cache
def _defaults(kind: type[msgspec.Struct]) -> Json:
    """Of the fields that freezing covers."""
    defaults = {}
    for field in msgspec.structs.fields(kind):
        if UNFROZEN not in get_args(field.type):
            has_factory = field.default_factory is not msgspec.NODEFAULT
            defaults[field.name] = field.default_factory() if has_factory else field.default
    return defaults
