"""What this reviewer's own replays found. It is kept in their folder, where no bundle can write."""

import json

import msgspec

from .. import limits
from ..bundle.load import Bundle
from ..bundle.rows import RECEIPT_REF, Row
from ..check import Inspection
from ..errors import InputError
from ..gates.evidence import cited_path
from ..passport.claim import COMPONENT_KEYS
from ..passport.types import Passport, claim_scope
from ..storage import read_file, sha256, state_path, write_atomic

NOT_REPLAYED, AGREED, SAMPLED, PARTLY, MISMATCH = "not replayed", "agreed", "sample agreed", "partly agreed", "mismatch"


class Difference(msgspec.Struct, frozen=True):
    column: str
    pair: str
    recorded: float | str
    measured: float | str

    def __str__(self) -> str:
        return f"column {self.column}, pair {self.pair}: recorded {self.recorded}, measured {self.measured}"


class Outcome(msgspec.Struct, frozen=True):
    status: str
    pairs_checked: int
    pairs: int
    difference_count: int
    differences: list[Difference]  # the first of them
    format_version: int = 1


def evidence_digest(inspection: Inspection, bundle: Bundle, row: Row) -> str | None:
    return inspection.digests.get(cited_path(bundle, row, RECEIPT_REF) or "")


def _path(inspection: Inspection, bundle: Bundle, row: Row) -> str:
    """Keyed by what was measured, so that rewording a claim or adding a file does not shed a failed replay."""
    claim = value if isinstance(value := row.fields.get("claim"), dict) else {}
    scope = [
        claim_scope(claim).get(key) for key in ("model", "model_source", "revision", "prompt_digest", "prepend_bos")
    ]
    measured = [
        evidence_digest(inspection, bundle, row),
        scope,
        [claim.get(k) for k in (*COMPONENT_KEYS, "exclusions")],
    ]
    return state_path("replays", sha256(json.dumps(measured).encode())[-64:] + ".json")


def _load(path: str) -> Outcome | None:
    try:
        return msgspec.json.decode(read_file(path, limits.SMALL_FILE_BYTES), type=Outcome)
    except (InputError, ValueError):
        return None


def replay_outcomes(inspection: Inspection) -> dict[int, Outcome]:
    """By row number."""
    if not (bundle := inspection.bundle):
        return {}
    graded = (row for row in bundle.rows if inspection.review.rows[row.number].passport)
    return {row.number: outcome for row in graded if (outcome := _load(_path(inspection, bundle, row)))}


def save_outcome(inspection: Inspection, bundle: Bundle, row: Row, outcome: Outcome) -> None:
    """A sample that agrees never replaces a mismatch or a full replay."""
    path = _path(inspection, bundle, row)
    if outcome.status != SAMPLED or (known := _load(path)) is None or known.status == SAMPLED:
        write_atomic(path, msgspec.json.encode(outcome), mode=0o600)


def overall(statuses: list[str]) -> str:
    if MISMATCH in statuses:
        return MISMATCH
    return PARTLY if len({*statuses}) > 1 else statuses[0] if statuses else NOT_REPLAYED


def with_replay(passport: Passport, outcome: Outcome | None) -> Passport:
    if outcome is None:
        return passport
    status = {
        AGREED: "replayed",
        SAMPLED: f"replayed on {outcome.pairs_checked} of {outcome.pairs} pairs",
        MISMATCH: "replay failed",
    }[outcome.status]
    return {**passport, "evidence_status": status}
