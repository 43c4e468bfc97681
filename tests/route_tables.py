"""Made-up evidence for a route, and its passport as though the tool had measured it."""

import random

import msgspec

from benchmarks.inputs import table_rows
from circuit_review.core.claims.claim import Record, RouteClaim, Scope
from circuit_review.core.claims.components import ModelShape
from circuit_review.core.claims.freezing import claim_digest
from circuit_review.core.claims.levels import Level
from circuit_review.core.evidence.tables import from_columns
from circuit_review.core.protocols.protocol import Study
from circuit_review.core.protocols.registry import grade_evidence, protocol_of

PATTERN, CONTRIBUTOR, SLICE, STABLE = (level.value for level in list(Level)[1:])
SCOPE = Scope(
    model="m",
    revision="r",
    behaviour="b",
    metric="logit difference",
    grain="g",
    prompt_digest="sha256:" + "0" * 64,
)
CLAIM = RouteClaim(scope=SCOPE, candidate=("1.1",), receivers=("2.2<q>",), rival=("1.2",))
RECORD = Record(measured=True, frozen_beforehand=True, shape=ModelShape(12, 12))


def rows_with(pairs=80, seed=0, **shares):
    """Sound evidence, with some runs set to an exact share of each pair's gap."""
    return with_shares(table_rows(random.Random(seed), pairs), **shares)


def with_shares(rows, **shares):
    def value(row, share):
        return row["corrupt"] + share * (row["clean"] - row["corrupt"])

    return [row | {run: value(row, share) for run, share in shares.items()} for row in rows]


def measured_rows(pairs=80, seed=0, **shares):
    controls = {f"control_{number}": number / 200 for number in range(1, 20)}
    return rows_with(pairs, seed, **controls | {"route_natural": 0.7} | shares)


def changed(struct, **fields):
    return msgspec.structs.replace(struct, **fields)


def study_of(claim=CLAIM, record=RECORD):
    claim = changed(claim, frozen=claim.frozen or claim_digest(claim))
    return Study(claim, protocol_of(claim).circuit(claim, None), record)


def table_of(rows):
    return from_columns({column: [row[column] for row in rows] for column in rows[0]}, "table")


def passport_of(rows, claim=CLAIM, record=RECORD):
    return grade_evidence(table_of(rows), "table", study_of(claim, record))


def unmet(passport, standing="failed"):
    return {each.name for each in passport.criteria if each.standing == standing}
