"""The one function that writes a sign-off."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from .. import VERSION
from ..errors import InputError, RefusedError
from ..gates.options import Options
from ..privacy import quote
from ..review.check import Inspection, inspect_bundle
from ..review.diff import snapshots
from ..review.outcomes import ReplayStatus, overall, replay_outcomes, row_status
from ..review.result import Review, Status
from ..wording import counted, suggestion
from . import record, ssh
from .history import read_history, trusted_signers
from .keys import Key
from .record import Decision
from .signers import Signers
from .store import Store
from .types import History, Signoff
from .writing import check_name, refuse_private, storable, subject, timestamp, write_record


class BundleChangedError(RefusedError):
    """The bundle is no longer what the reviewer saw."""


class Request(NamedTuple):
    """What a reviewer asks to sign."""

    decision: Decision
    reviewer: str
    note: str = ""
    row_notes: Mapping[str, str] = {}
    seen_digest: str | None = None
    # Ids of the rejections whose notes were shown, and which this approval ends.
    resolves: Sequence[str] = ()
    # A typed id may be a slip. A draft's was a claim once, and its note joins the main one.
    notes_must_match: bool = False


class Signed(NamedTuple):
    path: str
    review: Review
    resolved: list[Signoff]
    unresolved: list[Signoff]  # other reviewers' rejections, which still stand
    history: History  # as it was before
    unreplayed: list[str]  # ids of the claims that this record does not show as replayed in full


def approval_obstacle(inspection: Inspection) -> str | None:
    if inspection.review.status != Status.PASS:
        return f"a blocked bundle cannot be approved ({counted(len(inspection.review.findings), 'finding')})"
    for number, outcome in replay_outcomes(inspection).items():
        if outcome.status == ReplayStatus.MISMATCH:
            name = inspection.review.rows[number].replay_id
            return (
                f"{name} failed its model replay, and cannot be approved until a full replay agrees"
            )
    return None


def sign_bundle(
    bundle: str,
    request: Request,
    options: Options,
    store: Store,
    key: Key | None,
    secrets: Mapping[ssh.Secret, str],
) -> Signed:
    """Run the gates afresh and write the record."""
    request = request._replace(reviewer=request.reviewer.strip())
    _check_words(request)
    folder = store.folder_for(bundle)
    inspection = inspect_bundle(bundle, options)
    review = inspection.review
    if request.seen_digest not in (None, review.bundle_digest):
        raise BundleChangedError("the bundle has changed since it was shown; nothing was signed")
    if review.bundle_digest is None:
        raise InputError(bundle, f"cannot be signed: {review.findings[0].brief}")
    if request.notes_must_match:
        _check_rows(request, review)
    obstacle = approval_obstacle(inspection) if request.decision is Decision.APPROVE else None
    if obstacle:
        raise RefusedError(obstacle)
    history = read_history(bundle, review, store)
    resolved = [
        _rejection_to_resolve(name, request, history) for name in dict.fromkeys(request.resolves)
    ]

    now = datetime.now(UTC)
    about = subject(bundle, review.bundle_digest)
    predicate = _predicate(inspection, request, now, history, resolved)
    payload = record.pretty(
        record.Statement(record.STATEMENT_TYPE, (about,), record.PREDICATE_TYPE, predicate)
    )
    signers = trusted_signers(bundle, store)
    signatures = [_signature(payload, request.reviewer, key, secrets, signers)] if key else []
    path = write_record(folder, request.decision, now, payload, signatures)
    others = history.rejections_by_others(request.reviewer)
    unresolved = [each for each in others if each.id not in request.resolves]
    unreplayed = [
        row.replay_id for row in predicate.rows if row.model_replay != ReplayStatus.AGREED
    ]
    return Signed(path, review, resolved, unresolved, history, unreplayed)


def _check_words(request: Request) -> None:
    check_name(request.reviewer, "reviewer")
    if request.decision is Decision.REJECT and not request.note.strip():
        raise RefusedError("a rejection needs a note that tells the author why")
    for note in (request.note, *request.row_notes.values()):
        refuse_private(note)


def _check_rows(request: Request, review: Review) -> None:
    known = {row.replay_id for row in review.rows}
    for name in request.row_notes:
        if name not in known:
            raise RefusedError(f"this bundle has no claim {quote(name)}{suggestion(name, known)}")


def _rejection_to_resolve(name: str, request: Request, history: History) -> Signoff:
    if request.decision is not Decision.APPROVE:
        raise RefusedError("only an approval can end another reviewer's rejection")
    rejection = history.rejection(name)
    if not rejection.is_revised:
        raise RefusedError(
            f"no claim or evidence has changed since rejection {name}, "
            "so only the reviewer who wrote it can end it"
        )
    return rejection


def _signature(
    payload: bytes,
    reviewer: str,
    key: Key,
    secrets: Mapping[ssh.Secret, str],
    signers: Signers | None,
) -> record.Signature:
    message = record.signed_bytes(payload)
    signature, fingerprint = ssh.sign(message, key, secrets)
    if signers and not signers.trusted_key(reviewer, message, signature):
        raise RefusedError(
            f"{signers.distrust(reviewer, message, signature).reason}; nothing was signed"
        )
    return record.Signature(signature, fingerprint)


def _predicate(
    inspection: Inspection,
    request: Request,
    now: datetime,
    history: History,
    resolved: list[Signoff],
) -> record.Predicate:
    review, replays = inspection.review, replay_outcomes(inspection)
    claims = snapshots(inspection)
    rows = [
        record.RowRecord(
            replay_id=row.replay_id,
            gates=row.gates,
            level=row.level,
            model_replay=row_status(replays, number),
            note=storable(request.row_notes.get(row.replay_id, "")),
            claim=claims[number],
        )
        for number, row in enumerate(review.rows)
    ]
    names = {row.replay_id for row in rows}
    orphans = [
        f"On {name}, no longer a row: {note}"
        for name, note in request.row_notes.items()
        if name not in names
    ]
    return record.Predicate(
        format_version=record.SIGNOFF_FORMAT_VERSION,
        decision=request.decision,
        reviewer=request.reviewer,
        time=timestamp(now),
        note=storable("\n".join([request.note, *orphans])),
        supersedes=[
            each.payload_digest
            for each in history.signoffs
            if each.said.reviewer == request.reviewer
        ],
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
        claim_files=list(review.claim_files),
        resolves=[each.payload_digest for each in resolved],
    )
