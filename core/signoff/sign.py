"""The one function that writes a sign-off."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from .. import VERSION
from ..check import Inspection, inspect_bundle
from ..errors import InputError, RefusedError, ReviewError
from ..experiment.outcomes import MISMATCH, overall, replay_outcomes, row_status
from ..privacy import needle_kind, secret_kind
from ..review import PASS, Options, Review, counted
from ..storage import write_atomic
from . import record, ssh
from .history import Store, read_signoffs, subject_name
from .record import APPROVE, REJECT


class BundleChangedError(RefusedError):
    """The bundle is no longer what the reviewer saw."""


class Decision(NamedTuple):
    decision: str
    reviewer: str
    note: str = ""
    row_notes: Mapping[str, str] = {}
    seen_digest: str | None = None


def approval_obstacle(inspection: Inspection) -> str | None:
    if inspection.review.status != PASS:
        return f"a blocked bundle cannot be approved ({counted(len(inspection.review.findings), 'finding')})"
    for number, outcome in replay_outcomes(inspection).items():
        if outcome.status == MISMATCH:
            name = inspection.review.rows[number].replay_id
            return f"{name} failed its model replay, and cannot be approved until a full replay agrees"
    return None


def refuse_private(text: str, what: str = "the note") -> None:
    if kind := secret_kind(text):
        raise RefusedError(f"{what} holds a secret ({kind}); take it out")
    if needle_kind(text) == "a home folder":
        raise RefusedError(f"{what} names a home folder, and sign-offs get published; use a relative path")


def sign_bundle(
    bundle: str, decision: Decision, options: Options, store: Store, key: ssh.Key | None, passphrase: str | None = None
) -> tuple[str, Review]:
    """Run the gates afresh and write the record. Returns its path, and the review that it records."""
    _check_words(decision)
    folder = store.folder_for(bundle)
    inspection = inspect_bundle(bundle, options)
    review = inspection.review
    if decision.seen_digest not in (None, review.bundle_digest):
        raise BundleChangedError("the bundle has changed since it was shown; nothing was signed")
    if review.bundle_digest is None:
        raise InputError(bundle, f"cannot be signed: {review.findings[0].brief}")
    if decision.decision == APPROVE and (obstacle := approval_obstacle(inspection)):
        raise RefusedError(obstacle)

    now = datetime.now(UTC)
    statement = record.Statement(
        record.STATEMENT_TYPE,
        (record.Subject(subject_name(bundle), {"sha256": review.bundle_digest.removeprefix("sha256:")}),),
        record.PREDICATE_TYPE,
        _predicate(inspection, decision, now, _earlier(bundle, decision.reviewer.strip(), review.bundle_digest, store)),
    )
    payload = record.pretty(statement)
    signatures = [record.Signature(*ssh.sign(record.signed_bytes(payload), key, passphrase))] if key else []
    path = os.path.join(folder, f"{now:%Y%m%dT%H%M%SZ}-{decision.decision}-{os.urandom(6).hex()}.json")
    try:
        write_atomic(path, record.pretty(record.Envelope(record.PAYLOAD_TYPE, payload, signatures)), durable=True)
    except InputError as error:
        raise InputError(folder, f"{error.cause}; nothing was signed, and --signoffs names another folder") from None
    return path, review


def _check_words(decision: Decision) -> None:
    name = decision.reviewer.strip()
    if not name or len(name) > 200 or not name.isprintable():
        raise ReviewError("give the reviewer's name, as one line of at most 200 characters")
    if decision.decision == REJECT and not decision.note.strip():
        raise RefusedError("a rejection needs a note that tells the author why")
    refuse_private(name, "the reviewer's name")
    for note in (decision.note, *decision.row_notes.values()):
        refuse_private(note)


def _earlier(bundle: str, reviewer: str, digest: str, store: Store) -> list[str]:
    signoffs = read_signoffs(bundle, digest, Store(store.folder))
    return [each.payload_digest for each in signoffs if each.predicate and each.predicate.reviewer == reviewer]


def _predicate(inspection: Inspection, decision: Decision, now: datetime, earlier: list[str]) -> record.Predicate:
    review, replays = inspection.review, replay_outcomes(inspection)
    rows = [
        record.RowRecord(
            row.replay_id,
            row.gates,
            row.level,
            row_status(replays, number),
            decision.row_notes.get(row.replay_id, ""),
        )
        for number, row in enumerate(review.rows)
    ]
    names = {row.replay_id for row in rows}
    orphans = [f"On {name}, no longer a row: {note}" for name, note in decision.row_notes.items() if name not in names]
    return record.Predicate(
        format_version=record.SIGNOFF_FORMAT_VERSION,
        decision="approve" if decision.decision == APPROVE else "reject",
        reviewer=decision.reviewer.strip(),
        time=f"{now:%Y-%m-%dT%H:%M:%S.%fZ}",
        note="\n".join([decision.note, *orphans]).strip().encode("utf-8", "replace").decode(),
        supersedes=earlier,
        status=review.status,
        strict=review.strict,
        min_level=review.min_level,
        rows=rows,
        cited_files=review.cited_files,
        cited_files_absent=review.cited_files_absent,
        model_replay=overall(review, replays),
        files=review.inputs,
        tool_version=VERSION,
        release_authorized=False,
    )
