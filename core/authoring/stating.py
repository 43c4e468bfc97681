"""From an author's claims to studies that can be frozen, measured and packed."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from .. import limits
from ..claims.claim import Claim, Scope
from ..claims.claims_file import ClaimsFile
from ..claims.freezing import claim_digest, has_changed
from ..claims.metrics import measurable_metric
from ..claims.prompt_files import load_prompts
from ..claims.prompts import PromptSet
from ..errors import InputError, ReviewError
from ..evidence.measurements import Measurements
from ..jsonio import Json
from ..privacy import home_folder_line, needle_kind, quote
from ..protocols.protocol import Study
from ..protocols.registry import protocol_of
from ..storage import open_regular, read_file, sha256


class MeasuredClaims(NamedTuple):
    claims: ClaimsFile
    prompts: PromptSet
    results: list[tuple[Study[Any], Measurements]]
    setting: Json  # what the run was made with


def prompts_of(claims: ClaimsFile) -> PromptSet | None:
    if not claims.scope.pairs:
        return None
    return load_prompts(claims.path(claims.scope.pairs), claims.scope)


def model_folder(claims: ClaimsFile) -> str | None:
    path = claims.path(claims.scope.model)
    return path if claims.scope.model and os.path.isdir(path) else None


def is_private_path(path: str) -> bool:
    return bool(needle_kind(path) or home_folder_line(path.encode("utf-8", "replace")))


def _publishable(name: str) -> str:
    return os.path.basename(os.path.normpath(name)) if is_private_path(name) else name


def stated_scope(claims: ClaimsFile, prompts: PromptSet | None) -> Scope:
    """The scope with what can be found out filled in, and with no path in a home folder."""
    scope = claims.scope
    return msgspec.structs.replace(
        scope,
        model=_publishable(scope.model),
        transcoders=_publishable(scope.transcoders),
        model_source="folder"
        if scope.model_source == "hub" and model_folder(claims)
        else scope.model_source,
        pairs="",
        pairs_public=scope.pairs_public and prompts is not None,
        prompt_digest=prompts.digest if prompts else scope.prompt_digest,
    )


@contextmanager
def about_claim(file: str, claim: Claim) -> Iterator[None]:
    """Names the claim in a message that names no file of its own."""
    try:
        yield
    except InputError:
        raise
    except ReviewError as error:
        raise InputError(file, f"claim {quote(claim.id)}: {error}") from None


def study_of(
    claims: ClaimsFile, claim: Claim, scope: Scope, table: Measurements | None = None
) -> Study[Any]:
    """`table` is evidence that the author brings; without one, the defaults are those of a run."""

    def read(name: str) -> tuple[bytes, str]:
        return read_file(claims.path(name), limits.GRAPH_BYTES), claims.path(name)

    graph_digest = ""
    if claim.graph:  # its pins and the author's labels say which features are claimed
        with open_regular(claims.path(claim.graph), claims.path(claim.graph)) as file:
            graph_digest = sha256(
                hashlib.file_digest(file, "sha256").digest() + repr(sorted(claim.labels)).encode()
            )
    claim = msgspec.structs.replace(claim, scope=scope, graph_digest=graph_digest)
    protocol = protocol_of(claim)
    with about_claim(claims.file, claim):
        study = Study(claim, protocol.circuit(claim, read))
        protocol.check_structure(study)
        return replace(study, claim=protocol.settled(study, table))


def studies_to_measure(claims: ClaimsFile, prompts: PromptSet) -> list[Study[Any]]:
    claims.require_claims()
    try:
        metric = measurable_metric(claims.scope.metric)
    except ReviewError as error:
        raise InputError(claims.file, str(error)) from None
    scope = msgspec.structs.replace(
        stated_scope(claims, prompts), metric=claims.scope.metric or metric.value
    )
    studies = [study_of(claims, claim, scope) for claim in claims.claims]
    for study in studies:
        if has_changed(study.claim):
            raise InputError(
                claims.file,
                f"claim {quote(study.claim.id)}, or its scope, has changed since it was frozen",
            )
    return studies


def frozen(study: Study[Any]) -> Study[Any]:
    """A digest that the author froze earlier is kept, for the gate to compare."""
    return replace(
        study,
        claim=msgspec.structs.replace(
            study.claim, frozen=study.claim.frozen or claim_digest(study.claim)
        ),
    )


def freezing_lines(claims: ClaimsFile) -> Iterator[str]:
    """What to add to each claim to freeze it."""
    claims.require_claims()
    scope = stated_scope(claims, prompts_of(claims))
    if not scope.metric and not any(claim.evidence or claim.graph for claim in claims.claims):
        # Only a run can give these claims evidence, and it would write down its default.
        scope = msgspec.structs.replace(scope, metric=measurable_metric("").value)
    for claim in claims.claims:
        if claim.kind != "graph" and not scope.metric:
            raise InputError(
                claims.file, 'needs a `metric` under [scope], such as "logit difference", to freeze'
            )
        settled = study_of(claims, claim, scope).claim
        yield f"# Add to claim {claim.id}, above any [claim.groups], and commit that before you measure:"
        if getattr(claim, "doses", ()) is None:
            yield f"doses = {list(settled.doses)}"
        yield f'frozen = "{claim_digest(settled)}"'
