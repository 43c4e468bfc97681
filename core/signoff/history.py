"""Reading a bundle's sign-offs, and judging each."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from .. import limits
from ..bundle.folder import SIGNOFFS
from ..bundle.litter import is_litter
from ..errors import InputError, RefusedError, os_cause
from ..privacy import redact, without_homes
from ..review.result import Review
from ..storage import is_inside, read_file, sha256
from . import ssh
from .changes import PresentFiles
from .record import (
    Decision,
    Envelope,
    NewerFormatError,
    NewerReplyError,
    ReplyStatement,
    open_record,
    signed_bytes,
)
from .signers import Distrust, Signers, load_signers
from .standing import with_endings
from .store import Store, subject_name
from .types import REJECTION_MARK, Damage, DamagedRecord, History, Reply, Signoff, Trust

_FORGED = "does not match its signature"


def read_history(bundle: str, review: Review, store: Store) -> History:
    signers = trusted_signers(bundle, store)
    judge = _Judge(bundle, PresentFiles(bundle, review), signers)
    signoffs, damaged, replies = [], [], []
    for folder, is_shared in store.folders_to_read(bundle).items():
        for record in judge.records_in(folder, is_shared):
            if isinstance(record, Signoff):
                signoffs.append(record)
            elif isinstance(record, Reply):
                replies.append(record)
            elif not is_litter(record.file):
                damaged.append(record)
    signoffs.sort(key=lambda each: (each.said.time, each.file), reverse=True)
    replies.sort(key=lambda each: (each.time, each.file))
    return History(
        tuple(with_endings(signoffs)), tuple(damaged), tuple(replies), signers is not None
    )


def trusted_signers(bundle: str, store: Store) -> Signers | None:
    if not store.allowed_signers:
        return None
    if is_inside(store.allowed_signers, bundle):
        raise RefusedError(
            "the allowed-signers file lies inside the bundle, and trust never comes from there"
        )
    return load_signers(store.allowed_signers)


def _is_record_name(name: str) -> bool:
    return not name.startswith(".") and (name.endswith(".json") or REJECTION_MARK in name)


_Record = Signoff | Reply | DamagedRecord


class _Signer(NamedTuple):
    trust: Trust
    key: str | None = None
    distrust: Distrust | None = None


class _Judge:
    def __init__(self, bundle: str, present: PresentFiles, signers: Signers | None) -> None:
        self._subject, self._present, self._signers = subject_name(bundle), present, signers

    def records_in(self, folder: str, is_shared: bool) -> Iterator[_Record]:
        try:
            names = sorted(filter(_is_record_name, os.listdir(folder)))
        except FileNotFoundError, NotADirectoryError:
            return
        except OSError as error:
            yield DamagedRecord(SIGNOFFS, Damage.UNREADABLE, f"cannot be listed: {os_cause(error)}")
            return
        for name in names:
            try:
                data = read_file(
                    os.path.join(folder, name), limits.DOCUMENT_BYTES, name, os.O_NOFOLLOW
                )
            except InputError as error:
                yield DamagedRecord(name, Damage.UNREADABLE, error.cause)
                continue
            record = self._record(name, data, is_shared)
            if record:
                yield record

    def _record(self, name: str, data: bytes, is_shared: bool) -> _Record | None:
        """None if it is about another bundle."""
        try:
            envelope, statement = open_record(data, name)
        except NewerFormatError as error:
            is_reply = isinstance(error, NewerReplyError)
            return DamagedRecord(name, Damage.UNREADABLE, error.cause, is_reply)
        except InputError as error:
            return DamagedRecord(name, Damage.TAMPERED, error.cause)
        if isinstance(statement, ReplyStatement):
            return self._reply(name, envelope, statement)
        said = statement.predicate
        if REJECTION_MARK in name and said.decision is not Decision.REJECT:
            return DamagedRecord(name, Damage.TAMPERED, "holds an approval in place of a rejection")
        is_current = self._present.are_covered_by(statement)
        if is_shared and not is_current and statement.subject[0].name != self._subject:
            return None

        signer = self._signer(said.reviewer, envelope)
        if signer is None:
            return DamagedRecord(name, Damage.TAMPERED, _FORGED)
        changes = {} if is_current else self._present.changes_since(said.files)
        return Signoff(
            file=name,
            payload_digest=sha256(envelope.payload),
            said=said,
            trust=signer.trust,
            key=signer.key,
            distrust=signer.distrust,
            is_current=is_current,
            changes=changes,
            is_revised=self._present.are_revised(said, changes),
        )

    def _reply(self, name: str, envelope: Envelope, statement: ReplyStatement) -> _Record:
        if REJECTION_MARK in name:
            return DamagedRecord(name, Damage.TAMPERED, "holds a reply in place of a decision")
        said = statement.predicate
        signer = self._signer(said.author, envelope)
        if signer is None:
            return DamagedRecord(name, Damage.TAMPERED, _FORGED, is_reply=True)
        return Reply(
            file=name,
            author=without_homes(said.author),
            time=without_homes(said.time),
            note=without_homes(said.note),
            row=said.row and redact(said.row),
            to=tuple(said.to),
            trust=signer.trust,
        )

    def _signer(self, name: str, envelope: Envelope) -> _Signer | None:
        """None if the signature does not hold."""
        if not envelope.signatures:
            return _Signer(Trust.UNSIGNED)
        message, signature = signed_bytes(envelope.payload), envelope.signatures[0].sig
        signers = self._signers
        key = signers.trusted_key(name, message, signature) if signers else None
        if key:
            return _Signer(Trust.TRUSTED, key)
        key = ssh.signing_key(message, signature)
        if key is None:
            return None
        distrust = signers.distrust(name, message, signature) if signers else None
        return _Signer(Trust.UNTRUSTED, key, distrust)
