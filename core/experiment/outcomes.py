"""What this reviewer's own replays found. It is kept in their folder, where no bundle can write."""

import json
import os
from collections import Counter
from glob import escape, glob

import msgspec

from .. import limits
from ..bundle.rows import RECEIPT_REF, Row
from ..check import Inspection
from ..errors import InputError
from ..gates.evidence import cited_path
from ..passport.claim import COMPONENT_KEYS
from ..passport.types import Passport, claim_scope
from ..review import Review
from ..storage import read_file, sha256, state_path, write_atomic

NOT_REPLAYED, AGREED, SAMPLED, MISMATCH = "not replayed", "agreed", "sample agreed", "mismatch"
UNCONFIRMED = "agreed on an unconfirmed model"
TOLERANCE = 0.025  # in float32, Pythia's values move by 0.011 from one CPU's kernels to another's
_MODEL_AND_PROMPTS = ("model", "model_source", "revision", "prompt_digest", "prepend_bos")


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


def _folder(row: Row) -> str:
    """Keyed by what was measured, so that rewording a claim or adding a file does not shed a failed replay."""
    scope = [claim_scope(row.claim).get(key) for key in _MODEL_AND_PROMPTS]
    route = [row.claim.get(key) for key in (*COMPONENT_KEYS, "exclusions")]
    return state_path("replays", sha256(json.dumps([scope, route]).encode())[-64:])


def _evidence_path(inspection: Inspection, row: Row) -> str:
    return (inspection.bundle and cited_path(inspection.bundle, row, RECEIPT_REF)) or ""


def _path(inspection: Inspection, row: Row) -> str:
    return os.path.join(_folder(row), inspection.digests[_evidence_path(inspection, row)][-64:] + ".json")


def _load(path: str) -> Outcome | None:
    try:
        return msgspec.json.decode(read_file(path, limits.SMALL_FILE_BYTES), type=Outcome)
    except (InputError, ValueError):
        return None


def _outcome(inspection: Inspection, row: Row) -> Outcome | None:
    """This table's own, unless a value that failed in an earlier version of it is still there."""
    if (own := _load(_path(inspection, row))) and own.status in (AGREED, MISMATCH):
        return own
    for earlier in map(_load, glob(os.path.join(escape(_folder(row)), "*.json"))):
        if earlier and earlier.differences and _still_records(inspection, row, earlier.differences):
            return earlier
    return own


def _still_records(inspection: Inspection, row: Row, differences: list[Difference]) -> bool:
    from ..passport.table import Table, read_evidence

    path = _evidence_path(inspection, row)
    if not isinstance(table := read_evidence(inspection.read_again(path), path), Table):
        return False
    places = {pair: place for place, pair in enumerate(table.splits)}
    comparable = (each for each in differences if each.column in table.values and each.pair in places)
    return any(abs(table.values[e.column][places[e.pair]] - float(e.measured)) > TOLERANCE for e in comparable)


def replay_outcomes(inspection: Inspection) -> dict[int, Outcome]:
    """By row number."""
    rows = inspection.bundle.rows if inspection.bundle else []
    graded = (row for row in rows if inspection.review.rows[row.number].passport)
    return {row.number: outcome for row in graded if (outcome := _outcome(inspection, row))}


def require_state_folder() -> None:
    """A mismatch that could not be kept would not stop an approval."""
    write_atomic(state_path("replays", "writable"), b"")


def save_outcome(inspection: Inspection, row: Row, outcome: Outcome) -> None:
    """A partial agreement never replaces a mismatch or a full replay."""
    known = _load(path := _path(inspection, row))
    if outcome.status in (AGREED, MISMATCH) or known is None or known.status not in (AGREED, MISMATCH):
        write_atomic(path, msgspec.json.encode(outcome), mode=0o600)


def row_status(replays: dict[int, Outcome], number: int) -> str:
    return replays[number].status if number in replays else NOT_REPLAYED


def overall(review: Review, replays: dict[int, Outcome]) -> str:
    """One phrase for all the rows that have evidence to replay."""
    counts = Counter(row_status(replays, number) for number, row in enumerate(review.rows) if row.passport)
    if MISMATCH in counts:
        return MISMATCH
    if len(counts) < 2:
        return next(iter(counts), NOT_REPLAYED)
    return ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))


def with_replay(passport: Passport, outcome: Outcome | None) -> Passport:
    if outcome is None:
        return passport
    status = {
        AGREED: "replayed",
        SAMPLED: f"replayed on {outcome.pairs_checked} of {outcome.pairs} pairs",
        UNCONFIRMED: "agrees with a model that is not known to be the claim's",
        MISMATCH: "replay failed",
    }[outcome.status]
    return {**passport, "evidence_status": status}
