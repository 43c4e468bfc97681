"""The claim that a row of format 1 carries, as today's types."""

from typing import Any

import msgspec

from ...claims.circuit import Circuit
from ...claims.claim import Claim, GraphClaim, Record, RouteClaim, Scope
from ...claims.levels import Level
from ...errors import ReviewError
from ...evidence.measurements import Condition, Run
from ...jsonio import strings
from ...protocols.passport import Passport, carried_level
from ...protocols.protocol import Study
from ...protocols.route.parts import route_circuit
from .documents import Documents, cited_path
from .rows import GRAPH_REF, RECEIPT_REF, Row

_CLAIM_KEYS = (
    "wording",
    "limits",
    "candidate",
    "receivers",
    "receiver_input",
    "rival",
    "position",
    "doses",
    "exclusions",
)
_SCOPE_KEYS = (
    "model",
    "revision",
    "model_source",
    "behaviour",
    "metric",
    "grain",
    "prompt_digest",
    "prepend_bos",
)
_TESTS_OF_FORMAT_1 = (
    "the scope",
    "absolute gap",
    "gap interval, near end",
    "denoising or noising",
    "denoising",
    "receivers blocked",
    "route alone",
    "readback",
    "the joint patch",
    "lead over rival, low end",
    "the dose curve",
    "half dose / full effect",
    "holdout effect",
    "held-out pairs positive",
    "median held-out pair",
    "baseline spread",
    "weakest seed",
    "every packed column",
)
_POOLED_MEAN = "Format 1 pooled its mean over all patched tokens, which is wrong, so `ablate_mean` is untested."


def migrated_study(bundle: Documents, row: Row) -> Study[Any] | None:
    """None if the claim is not as `pack` wrote it."""
    stored = row.claim
    scope = stored["scope"] if isinstance(stored.get("scope"), dict) else {}
    is_public = scope.get("pairs_public") is True
    try:
        fields = {key: stored[key] for key in _CLAIM_KEYS if key in stored}
        fields["scope"] = msgspec.convert(
            {key: scope[key] for key in _SCOPE_KEYS if key in scope}, Scope
        )
        fields |= {
            "graph_digest": stored.get("graph") or "",
            "frozen": stored.get("frozen_digest") or "",
        }
        claim = msgspec.convert(fields, RouteClaim)
    except msgspec.ValidationError:
        return None

    def path(field: str) -> str:
        return cited_path(bundle, row, field) or ""

    claim = msgspec.structs.replace(
        claim,
        id=row.replay_id or "",
        level=next((level for level in Level if level == row.fields.get("claim_level")), None),
        scope=msgspec.structs.replace(
            claim.scope, pairs_public=is_public, pairs=path("toy_prompt_ref") if is_public else ""
        ),
        evidence=path(RECEIPT_REF),
        graph=path(GRAPH_REF) if claim.graph_digest else "",
        inhibition=path("causal_inhibition_delta_ref"),
        injection=path("causal_injection_delta_ref"),
    )
    if claim.graph_digest and not claim.evidence and _names_no_route(claim):
        return Study(GraphClaim(**{name: getattr(claim, name) for name in Claim.__struct_fields__}))
    try:
        circuit = route_circuit(claim)
    except ReviewError:  # format 1 took any text as a component's name
        circuit = Circuit()
    return Study(claim, circuit, _record(bundle, claim, strings(stored.get("columns"))))


def _names_no_route(claim: RouteClaim) -> bool:
    return not (
        claim.candidate
        or claim.receivers
        or claim.rival
        or claim.doses
        or claim.receiver_input
        or claim.position != -1
    )


def _record(bundle: Documents, claim: RouteClaim, columns: list[str]) -> Record:
    if "experiment_manifest.json" not in bundle.folder.files or isinstance(claim.position, int):
        return Record(columns=tuple(columns))
    pooled = tuple(Condition(Run.ABLATE_MEAN, metric=metric).column for metric in ("", "kl"))
    return Record(columns=tuple(columns), unsound_columns=pooled, remarks=(_POOLED_MEAN,))


def level_in_format_1(passport: Passport) -> Level:
    known = [
        each
        for each in passport.criteria
        if each.name in _TESTS_OF_FORMAT_1 or each.name.startswith("effect by")
    ]
    return carried_level(passport.grade, known) if known else passport.level
