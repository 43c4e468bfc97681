"""Claims, prompts and models as a notebook or `audit` gives them, with no claims file."""

import json
import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import msgspec

from ..claims.circuit_files import load_circuit
from ..claims.claim import Claim, Scope
from ..claims.claims_file import ClaimsFile, id_from_path, load_groups, make_claim, make_scope
from ..claims.prompt_files import load_prompts, read_prompts
from ..claims.prompts import PromptSet
from ..errors import ReviewError
from ..jsonio import Json

_NO_FILE = "the claim"
_COMPONENTS = "heads and blocks"


def claims_of(claim: Claim | Mapping[str, Any], stated: Mapping[str, Any]) -> ClaimsFile:
    """`stated` holds keys of [scope], which win over those that a `Claim` brings."""
    if not isinstance(claim, Claim | Mapping):
        raise ReviewError(f"the claim must be one dict, not {type(claim).__name__}")
    fields = msgspec.to_builtins(claim) if isinstance(claim, Claim) else dict(claim)
    scope = make_scope(_paths_as_text({**fields.pop("scope", {}), **stated}))
    for key in fields.keys() & {"candidate", "receivers", "rival", "groups"}:
        fields[key] = _heads_by_name(fields[key])
    return ClaimsFile(_NO_FILE, b"", scope, (make_claim(_paths_as_text(fields), scope),))


def _heads_by_name(value: object) -> object:
    """A notebook holds a head as (layer, head)."""
    if isinstance(value, dict):
        return {name: _heads_by_name(members) for name, members in value.items()}
    if not isinstance(value, list | tuple):
        return value
    return [_head_name(each) for each in value]


def _head_name(member: object) -> object:
    match member:
        case (Integral() as layer, Integral() as head):
            return f"{layer}.{head}"
        case _:
            return member


def _paths_as_text(fields: Json) -> Json:
    return {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value
        for key, value in fields.items()
    }


def prompts_from(given: Any, scope: Scope) -> PromptSet:
    """A path, a DataFrame, or a list of dicts."""
    if isinstance(given, str | os.PathLike):
        return load_prompts(os.fspath(given), scope)
    records = given.to_dict("records") if hasattr(given, "to_dict") else given
    if isinstance(records, Mapping) or not isinstance(records, Iterable):
        raise ReviewError(
            "the prompts must be a path, a DataFrame, or a list with one dict for each pair"
        )
    try:
        lines = [json.dumps(record, default=lambda array: array.tolist()) for record in records]
    except AttributeError, TypeError, ValueError:
        raise ReviewError(
            "the prompts hold a value that is neither text, a number nor a list"
        ) from None
    return read_prompts("\n".join(lines).encode(), "the prompts", scope)


def audit_claim(path: str, top: int | None, **overrides: str | None) -> tuple[Json, str]:
    """The claim that a circuit file makes, and its grain. A file that only scores edges claims its top 1%."""
    claim: Json = {"id": id_from_path(path) or "circuit"}
    if path.lower().endswith(".toml"):
        grain, stated = _COMPONENTS, load_groups(path)
    else:
        circuit = load_circuit(path)
        if top is None and circuit.shown is not circuit:
            top = len(circuit.shown.edges)
        grain = _COMPONENTS if circuit.groups else "edges"
        count = len(circuit.components) if circuit.groups else top or len(circuit.edges)
        wording = f"{'The top-scored' if top else 'These'} {count:,} {grain} carry the task."
        stated = {"wording": wording, "circuit": os.path.join(".", path), "top": top}
    given = {key: text for key, text in overrides.items() if text}
    return claim | stated | given, grain
