"""What this reviewer's own replays found. It is kept in their folder, where no bundle can write."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from glob import escape, glob
from typing import Any

import msgspec

from .. import limits
from ..claims.freezing import frozen_fields
from ..claims.metrics import Metric, known_metric
from ..errors import InputError
from ..storage import read_file, sha256, state_path, write_atomic
from .check import Inspection
from .result import Review
lazy from ..evidence.measurements import Measurements
lazy from ..evidence.tables import read_evidence
lazy from ..protocols.passport import Passport
lazy from ..protocols.protocol import Study

TOLERANCE = 0.025  # in float32, Pythia's values move by 0.011 from one CPU's kernels to another's
_ROUTE_KEYS = ("candidate", "receivers", "receiver_input", "rival", "position", "exclusions")
_NOT_MEASURED = ("wording", "behaviour", "grain", "doses", "graph", "effect", "baseline")
_SCOPE_KEYS = ("model", "model_source", "revision", "prompt_digest", "prepend_bos")


class ReplayStatus(StrEnum):
    NOT_REPLAYED = "not replayed"
    AGREED = "agreed"
    SAMPLED = "sample agreed"
    UNCONFIRMED = "agreed on an unconfirmed model"
    MISMATCH = "mismatch"

    @property
    def is_final(self) -> bool:
        return self in (ReplayStatus.AGREED, ReplayStatus.MISMATCH)


class Difference(msgspec.Struct, frozen=True):
    column: str
    pair: str
    recorded: float | str
    measured: float | str

    def __str__(self) -> str:
        return f"column {self.column}, pair {self.pair}: recorded {self.recorded}, measured {self.measured}"


class Outcome(msgspec.Struct, frozen=True):
    status: ReplayStatus
    pairs_checked: int
    pairs: int
    difference_count: int
    differences: list[Difference]  # the first of them
    columns: list[str] = []  # of all of them
    format_version: int = 1


def _folder(study: Study[Any]) -> str:
    """Keyed by what was measured, so that rewording a claim or adding a file does not shed a failed replay."""
    fields = frozen_fields(study.claim)
    key: list[object] = [
        [getattr(study.claim.scope, name) for name in _SCOPE_KEYS],
        [fields[name] for name in _ROUTE_KEYS],
    ]
    rest = {
        name: value
        for name, value in fields.items()
        if name not in (*_SCOPE_KEYS, *_ROUTE_KEYS, *_NOT_MEASURED)
    }
    rest["metric"] = known_metric(rest["metric"] or Metric.LOGIT_DIFFERENCE)
    if study.claim.scope.transcoders:
        rest["transcoders_revision"] = study.claim.scope.transcoders_revision
    if rest != {"metric": Metric.LOGIT_DIFFERENCE}:
        key.append(rest)
    return state_path("replays", sha256(json.dumps(key, sort_keys=True).encode())[-64:])


def _path(inspection: Inspection, study: Study[Any]) -> str:
    """An agreement holds for one table, and for what the record says of how it was measured."""
    digest = inspection.digests[study.claim.evidence]
    record = study.record
    if record.measured or record.shape or record.unsound_columns:
        confirmed = (
            record.measured,
            record.shape,
            record.stand_in,
            record.curve_edges,
            record.unsound_columns,
            *record.opponents,
            *filter(None, [record.unlike_pairs]),
        )
        digest = sha256(
            json.dumps([digest, confirmed, frozen_fields(study.claim).get("baseline")]).encode()
        )
    return os.path.join(_folder(study), digest[-64:] + ".json")


def _load(path: str) -> Outcome | None:
    try:
        return msgspec.json.decode(read_file(path, limits.SMALL_FILE_BYTES), type=Outcome)
    except InputError, ValueError:
        return None


def _outcome(inspection: Inspection, study: Study[Any]) -> Outcome | None:
    """This table's own, unless a value that failed in an earlier version of it is still there."""
    own = _load(_path(inspection, study))
    if own and own.status.is_final:
        return own
    for earlier in map(_load, glob(os.path.join(escape(_folder(study)), "*.json"))):
        if (
            earlier
            and earlier.differences
            and _still_records(inspection, study, earlier.differences)
        ):
            return earlier
    return own


def _still_records(
    inspection: Inspection, study: Study[Any], differences: list[Difference]
) -> bool:
    table = read_evidence(inspection.read_again(study.claim.evidence), study.claim.evidence)
    if not isinstance(table, Measurements):
        return False
    columns = {condition.column: values for condition, values in table.values.items()}
    rows = {pair: row for row, pair in enumerate(table.labels.get("pair_id", ()))}
    for each in differences:
        is_there = (
            each.column in columns
            and each.pair in rows
            and each.column not in study.record.unsound_columns
        )
        if not is_there or not isinstance(each.measured, float):
            continue
        margin = TOLERANCE
        if isinstance(each.recorded, float):  # a probability's own margin is far smaller
            margin = min(margin, abs(each.recorded - each.measured) / 2)
        if abs(columns[each.column][rows[each.pair]] - each.measured) > margin:
            return True
    return False


def replay_outcomes(inspection: Inspection) -> dict[int, Outcome]:
    """By row number."""
    outcomes = {}
    for judged, row in zip(inspection.judgement.rows, inspection.review.rows, strict=True):
        outcome = _outcome(inspection, judged.study) if judged.study and row.has_table else None
        if outcome:
            outcomes[judged.number] = outcome
    return outcomes


def require_state_folder() -> None:
    """A mismatch that could not be kept would not stop an approval."""
    write_atomic(state_path("replays", "writable"), b"")


def save_outcome(inspection: Inspection, study: Study[Any], outcome: Outcome) -> None:
    """A partial agreement never replaces a mismatch or a full replay."""
    path = _path(inspection, study)
    known = _load(path)
    if outcome.status.is_final or known is None or not known.status.is_final:
        write_atomic(path, msgspec.json.encode(outcome), mode=0o600)


def row_status(replays: Mapping[int, Outcome], number: int) -> ReplayStatus:
    return replays[number].status if number in replays else ReplayStatus.NOT_REPLAYED


def overall(review: Review, replays: Mapping[int, Outcome]) -> str:
    """One phrase for all the rows that have evidence to replay."""
    counts = Counter(
        row_status(replays, number) for number, row in enumerate(review.rows) if row.has_table
    )
    if ReplayStatus.MISMATCH in counts:
        return ReplayStatus.MISMATCH
    if len(counts) < 2:
        return next(iter(counts), ReplayStatus.NOT_REPLAYED)
    return ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))


def with_replay(passport: Passport, outcome: Outcome | None) -> Passport:
    if outcome is None:
        return passport
    status = {
        ReplayStatus.AGREED: "replayed",
        ReplayStatus.SAMPLED: f"replayed on {outcome.pairs_checked} of {outcome.pairs} pairs",
        ReplayStatus.UNCONFIRMED: "agrees with a model that is not known to be the claim's",
        ReplayStatus.MISMATCH: "replay failed",
    }
    return msgspec.structs.replace(passport, evidence_status=status.get(outcome.status, "recorded"))
