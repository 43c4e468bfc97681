"""Each kind of claim's protocol, and grading through it."""

from typing import Any

import msgspec

from ..claims.claim import CircuitClaim, Claim, Effect, GraphClaim, RouteClaim
from ..claims.description import describe
from ..errors import InputError, ReviewError
from ..evidence.measurements import Measurements
from ..jsonio import Json
from .circuit import CircuitProtocol
from .passport import Passport
from .protocol import Protocol, Study
from .route import RouteProtocol
from .route.summary import summary_passport

PROTOCOLS: dict[type[Claim], Protocol[Any]] = {
    RouteClaim: RouteProtocol(),
    CircuitClaim: CircuitProtocol(),
    GraphClaim: Protocol(),  # it has one prompt and no table: `interventions` grades it
}


def protocol_of(claim: Claim) -> Protocol[Any]:
    return next(PROTOCOLS[kind] for kind in type(claim).__mro__ if kind in PROTOCOLS)


def grade_evidence(
    evidence: Measurements | Json, file: str, study: Study[Any] | None = None
) -> Passport:
    """With no study, the evidence is graded as far as it can be with no claim."""
    if not isinstance(evidence, Measurements):
        suppresses = study and getattr(study.claim, "effect", None) is Effect.SUPPRESSES
        passport = summary_passport(evidence, file, -1 if suppresses else 1)
        return msgspec.structs.replace(passport, claim=study and describe(study.claim))
    if study is None:
        claim = next(
            filter(None, (protocol.blank_claim(evidence) for protocol in PROTOCOLS.values()))
        )
        return msgspec.structs.replace(grade_evidence(evidence, file, Study(claim)), claim=None)
    unsound = [each for each in evidence.values if each.column in study.record.unsound_columns]
    try:
        return protocol_of(study.claim).grade(study, evidence.without(unsound))
    except InputError:
        raise
    except ReviewError as error:
        raise InputError(file, str(error)) from None
