"""Reading a bundle's sign-offs, and judging each."""

import os
from collections.abc import Iterator

from .. import limits
from ..bundle.folder import SIGNOFFS
from ..bundle.litter import is_litter
from ..errors import InputError, RefusedError, os_cause
from ..review.result import Review
from ..storage import is_inside, read_file, sha256
from . import ssh
from .changes import PresentFiles
from .record import NewerFormatError, open_record, signed_bytes
from .signers import Signers, load_signers
from .standing import with_endings
from .store import Store, subject_name
from .types import REJECTION_MARK, Damage, DamagedRecord, History, Signoff, Trust


def read_history(bundle: str, review: Review, store: Store) -> History:
    judge = _Judge(bundle, PresentFiles(bundle, review), trusted_signers(bundle, store))
    signoffs, damaged = [], []
    for folder, is_shared in store.folders_to_read(bundle).items():
        for record in judge.records_in(folder, is_shared):
            if isinstance(record, Signoff):
                signoffs.append(record)
            elif not is_litter(record.file):
                damaged.append(record)
    signoffs.sort(key=lambda each: (each.said.time, each.file), reverse=True)
    return History(tuple(with_endings(signoffs)), tuple(damaged))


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


class _Judge:
    def __init__(self, bundle: str, present: PresentFiles, signers: Signers | None) -> None:
        self._subject, self._present, self._signers = subject_name(bundle), present, signers

    def records_in(self, folder: str, is_shared: bool) -> Iterator[Signoff | DamagedRecord]:
        try:
            names = sorted(filter(_is_record_name, os.listdir(folder)))
        except (FileNotFoundError, NotADirectoryError):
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

    def _record(self, name: str, data: bytes, is_shared: bool) -> Signoff | DamagedRecord | None:
        """None if it is about another bundle."""
        try:
            envelope, statement = open_record(data, name)
        except NewerFormatError as error:
            return DamagedRecord(name, Damage.UNREADABLE, error.cause)
        except InputError as error:
            return DamagedRecord(name, Damage.TAMPERED, error.cause)
        said = statement.predicate
        is_current = self._present.are_covered_by(statement)
        if is_shared and not is_current and statement.subject[0].name != self._subject:
            return None

        trust, key, distrust = Trust.UNSIGNED, None, None
        if envelope.signatures:
            message, signature = signed_bytes(envelope.payload), envelope.signatures[0].sig
            key = (
                self._signers.trusted_key(said.reviewer, message, signature)
                if self._signers
                else None
            )
            trust = Trust.TRUSTED if key else Trust.UNTRUSTED
            key = key or ssh.signing_key(message, signature)
            if key is None:
                return DamagedRecord(name, Damage.TAMPERED, "does not match its signature")
            if self._signers and trust is Trust.UNTRUSTED:
                distrust = self._signers.distrust(said.reviewer, message, signature)

        changes = {} if is_current else self._present.changes_since(said)
        return Signoff(
            file=name,
            payload_digest=sha256(envelope.payload),
            said=said,
            trust=trust,
            key=key,
            distrust=distrust,
            is_current=is_current,
            changes=changes,
            is_revised=self._present.are_revised(said, changes),
        )
