"""An author's answer to a rejection. It decides nothing, and ends nothing."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from .. import VERSION
from ..errors import InputError, RefusedError
from ..gates.options import Options
from ..privacy import quote
from ..review.check import inspect_bundle
from ..wording import suggestion
from . import record, ssh
from .history import read_history
from .keys import Key
from .store import Store
from .types import History, Signoff
from .writing import check_name, refuse_private, storable, subject, timestamp, write_record


class ReplyRequest(NamedTuple):
    author: str
    note: str
    to: str | None = None  # a rejection's id; None answers each one that stands
    row: str | None = None  # the id of the claim that it is about


class Replied(NamedTuple):
    path: str
    answered: list[Signoff]


def write_reply(
    bundle: str,
    request: ReplyRequest,
    store: Store,
    key: Key | None,
    secrets: Mapping[ssh.Secret, str],
) -> Replied:
    """An author need not be an allowed signer, so any key will do, or none."""
    author = request.author.strip()
    check_name(author, "author")
    if not request.note.strip():
        raise RefusedError("a reply needs a note")
    refuse_private(request.note)
    folder = store.folder_for(bundle)
    review = inspect_bundle(bundle, Options()).review
    if review.bundle_digest is None:
        raise InputError(bundle, f"cannot take a reply: {review.findings[0].brief}")
    answered = _rejections(read_history(bundle, review, store), request.to)
    # The claim may be one that the author has since taken out.
    claims = {row.replay_id for row in review.rows}
    claims |= {row.replay_id for rejection in answered for row in rejection.said.rows}
    if request.row is not None and request.row not in claims:
        hint = suggestion(request.row, claims & {row.replay_id for row in review.rows})
        raise RefusedError(f"this bundle has no claim {quote(request.row)}{hint}")

    now = datetime.now(UTC)
    said = record.ReplyPredicate(
        format_version=record.REPLY_FORMAT_VERSION,
        author=author,
        time=timestamp(now),
        note=storable(request.note),
        to=[rejection.payload_digest for rejection in answered],
        row=request.row,
        tool_version=VERSION,
    )
    about = (subject(bundle, review.bundle_digest),)
    payload = record.pretty(
        record.ReplyStatement(record.STATEMENT_TYPE, about, record.REPLY_TYPE, said)
    )
    signatures = []
    if key:
        signatures.append(record.Signature(*ssh.sign(record.signed_bytes(payload), key, secrets)))
    return Replied(write_record(folder, "reply", now, payload, signatures), answered)


def _rejections(history: History, name: str | None) -> list[Signoff]:
    if name is not None:
        return [history.rejection(name)]
    if not history.rejections:
        raise RefusedError("no rejection of this bundle stands, so there is nothing to answer")
    return history.rejections
