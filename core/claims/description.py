"""A claim in words that are safe to show. It needs no msgspec, so that a cached review loads quickly."""

from typing import NamedTuple

from ..privacy import redact
from ..wording import counted
lazy from .claim import Claim
lazy from .freezing import claim_digest

SCOPE_KEYS = ("model", "revision", "behaviour", "prompt_digest", "metric", "grain")
_MODEL_SOURCES = {
    "folder": " (the author's folder, not a hub model)",
    "memory": " (as the author had loaded it, which may differ from the published model)",
}


class Description(NamedTuple):
    kind: str
    wording: str
    limits: str
    declared_level: str | None
    scope: dict[str, str]
    parts: dict[str, str]  # what this kind of claim names: components, groups, positions, options
    digest: str  # of all that freezing covers


def describe(claim: Claim) -> Description:
    stated = {key: getattr(claim.scope, key).strip() for key in SCOPE_KEYS}
    scope = {key: redact(text) for key, text in stated.items() if text}
    if "model" in scope:
        scope["model"] += _MODEL_SOURCES.get(claim.scope.model_source, "")
    if claim.scope.transcoders:
        revision = claim.scope.transcoders_revision
        origin = "the author's folder" if revision.startswith("sha256:") else "revision"
        pinned = f" ({origin} {revision})" if revision else ""
        scope["transcoders"] = redact(claim.scope.transcoders + pinned)
    if claim.scope.prepend_bos:
        scope["prepend_bos"] = "a beginning-of-text token goes before each prompt"
    parts: dict[str, str] = {}
    own_fields = [
        name
        for name in claim.__struct_fields__
        if name not in (*Claim.__struct_fields__, *claim.files())
    ]
    for name in (*own_fields, "exclusions", "labels"):
        value = getattr(claim, name)
        if isinstance(value, dict):
            parts |= {redact(key): _text(item) for key, item in value.items()}
        elif value not in (None, "", ()) and value is not False:
            parts[name] = _text(value)
    if claim.exclusions and not claim.scope.pairs_public:  # a pair's id is as private as a label
        parts["exclusions"] = counted(len(claim.exclusions), "pair")
    level = claim.level.value if claim.level else None
    wording, limits = redact(claim.wording), redact(claim.limits)
    return Description(claim.kind, wording, limits, level, scope, parts, claim_digest(claim))


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(map(_text, value))
    return "yes" if value is True else redact(str(value))
