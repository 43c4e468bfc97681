"""Grading evidence."""

import os
from collections.abc import Mapping
from typing import Any, Self

import msgspec

from .. import limits
from ..claims.claim import Claim
from ..errors import InputError, ReviewError
from ..evidence.measurements import Measurements
from ..evidence.tables import from_columns, read_evidence
from ..gates.options import Options
from ..jsonio import Json
from ..protocols.passport import Passport
from ..protocols.registry import grade_evidence
from ..review.result import Review, Status
from ..storage import read_file
from ..wording import suggestion
lazy from ..authoring.from_python import claims_of
lazy from ..authoring.labels import without_exclusions
lazy from ..authoring.stating import prompts_of, stated_scope, study_of
lazy from ..report.compose import passport_blocks
lazy from ..report.html import fragment
lazy from ..review.check import inspect_bundle
lazy from ..review.outcomes import replay_outcomes, with_replay


class ShownPassport(Passport, frozen=True):
    """A passport that a notebook can show."""

    @classmethod
    def of(cls, passport: Passport) -> Self:
        return cls(**msgspec.structs.asdict(passport))

    def __repr__(self) -> str:
        return f"<Passport {self.level}: {self.sentence}>"

    def _repr_html_(self) -> str:
        return fragment(passport_blocks(self))


def grade(
    evidence: Any, claim: Claim | Mapping[str, Any] | str | None = None, **scope: Any
) -> ShownPassport:
    """Grade a table: a path, a DataFrame or a dict of arrays. `claim` and `scope` say what it tests.

    For a bundle's folder, `claim` is the id of the claim to grade.
    """
    if not isinstance(evidence, str | os.PathLike):
        file = "the table"
        table = _in_memory(evidence, file)
    elif os.path.isdir(evidence):
        if scope or not isinstance(claim, str | None):
            raise ReviewError("a bundle states its own claims and scope; give only a claim's id")
        return _of_bundle(os.fspath(evidence), claim)
    else:
        file = os.fspath(evidence)
        table = read_evidence(read_file(file, limits.DOCUMENT_BYTES), file)
    if isinstance(claim, str):
        raise ReviewError(
            "a claim's id picks it from a bundle; for a table, give the claim itself as a dict"
        )
    if claim is None and not scope:
        return ShownPassport.of(grade_evidence(table, file))
    return ShownPassport.of(_under_claim(table, file, claim or {}, scope))


def _under_claim(
    evidence: Measurements | Json, file: str, stated: Claim | Mapping[str, Any], scope: Json
) -> Passport:
    claims = claims_of(stated, scope)
    (claim,) = claims.claims
    prompts = prompts_of(claims)
    table = None
    if isinstance(evidence, Measurements):
        evidence = table = without_exclusions(evidence, claim, prompts)
    study = study_of(claims, claim, stated_scope(claims, prompts), table)
    return grade_evidence(evidence, file, study)


def _in_memory(evidence: Any, name: str) -> Measurements | Json:
    if isinstance(evidence, Measurements):
        return evidence
    if not hasattr(evidence, "keys"):
        raise ReviewError(
            "the evidence must be a path, a DataFrame, or a dict with one array for each column"
        )
    if "patch_candidate" in evidence:
        return dict(evidence)
    index_names = getattr(getattr(evidence, "index", None), "names", ())
    return from_columns(evidence.reset_index() if any(index_names) else evidence, name)


def _of_bundle(path: str, claim_id: str | None) -> ShownPassport:
    review = reviewed_claims(path, claim_id)
    rows = review.rows
    if len(rows) != 1:
        names = ", ".join(row.replay_id for row in rows[:20])
        raise InputError(path, f"has {len(rows)} claims; name one of them: {names}")
    if rows[0].passport is None:
        raise InputError(path, f"has no passport for {rows[0].replay_id}: {rows[0].level_text}")
    passport = rows[0].passport
    if review.status is not Status.PASS:
        sentence = f"BLOCKED: the bundle fails its check, whatever the level. {passport.sentence}"
        passport = msgspec.structs.replace(passport, sentence=sentence)
    return ShownPassport.of(passport)


def reviewed_claims(path: str, claim_id: str | None) -> Review:
    """A bundle's review, narrowed to one claim if one is named, with this reviewer's replays in the passports."""
    inspection = inspect_bundle(path, Options())
    review, outcomes = inspection.review, replay_outcomes(inspection)
    if review.status is Status.ERROR:
        raise InputError(path, review.findings[0].brief)
    rows = tuple(
        row._replace(passport=row.passport and with_replay(row.passport, outcomes.get(number)))
        for number, row in enumerate(review.rows)
        if claim_id in (None, row.replay_id)
    )
    if claim_id and not rows:
        raise InputError(
            path,
            f"has no row called {claim_id}{suggestion(claim_id, (row.replay_id for row in review.rows))}",
        )
    return review._replace(rows=rows)
