"""The sign-offs that a bundle has, and what each is worth now."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from .. import limits
from ..bundle.folder import SIGNOFFS
from ..errors import InputError, RefusedError, os_cause
from ..privacy import redact, scrub
from ..review import BLOCKED, Review
from ..storage import is_inside, read_file, sha256
from . import ssh
from .record import APPROVE, REJECT, NewerFormatError, Predicate, Statement, open_record, signed_bytes

TRUSTED, UNTRUSTED, UNSIGNED, TAMPERED, UNREADABLE = "trusted", "untrusted", "unsigned", "tampered", "unreadable"
_REJECTION_MARK = f"-{REJECT}-"  # in a record's file name


class Store(NamedTuple):
    """Where sign-offs are kept, and whose keys count."""

    folder: str | None = None
    allowed_signers: str | None = None

    def folder_for(self, bundle: str) -> str:
        own = os.path.join(bundle, SIGNOFFS)
        if self.folder is None and os.path.islink(own):
            raise InputError(own, "is a link; name the real folder with --signoffs")
        if self.folder and is_inside(self.folder, bundle) and not is_inside(self.folder, own):
            raise InputError(self.folder, "lies inside the bundle, whose digest a sign-off there would change")
        return self.folder or own


class Signoff(NamedTuple):
    file: str
    trust: str
    predicate: Predicate | None = None  # None when the record says nothing that can be believed
    current: bool = False
    key: str | None = None
    payload_digest: str = ""
    cause: str = ""

    @property
    def state(self) -> str:
        if self.predicate is None:
            return self.trust
        return ("current" if self.current else "stale") + ("" if self.trust == TRUSTED else f", {self.trust}")

    @property
    def may_hide_rejection(self) -> bool:
        return self.trust == UNREADABLE or (self.trust == TAMPERED and _REJECTION_MARK in self.file)

    @property
    def headline(self) -> str:
        if self.predicate is None:
            return f"{redact(self.file)} {self.cause} ({self.state})"
        verb = "approved" if self.predicate.decision == APPROVE else "rejected"
        return f"{verb} by {scrub(self.predicate.reviewer)} ({self.state})"


def subject_name(bundle: str) -> str:
    return redact(os.path.basename(os.path.realpath(bundle)).encode("utf-8", "replace").decode())


def read_signoffs(bundle: str, digest: str | None, store: Store) -> list[Signoff]:
    """The newest first."""
    if store.allowed_signers and is_inside(store.allowed_signers, bundle):
        raise RefusedError("the allowed-signers file lies inside the bundle, and trust never comes from there")
    folders = {os.path.realpath(store.folder_for(bundle))}
    if not os.path.islink(own := os.path.join(bundle, SIGNOFFS)):  # naming another folder must not hide a rejection
        folders.add(os.path.realpath(own))
    found = (each for folder in sorted(folders) for each in _read_folder(folder, bundle, digest, store))
    return sorted(found, key=lambda each: (each.predicate.time if each.predicate else "", each.file), reverse=True)


def _is_record_name(name: str) -> bool:
    return not name.startswith(".") and (name.endswith(".json") or _REJECTION_MARK in name)


def _read_folder(folder: str, bundle: str, digest: str | None, store: Store) -> Iterator[Signoff]:
    names = []
    try:
        names = list(filter(_is_record_name, os.listdir(folder)))
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        yield Signoff(SIGNOFFS, UNREADABLE, cause=f"cannot be listed: {os_cause(error)}")
    for name in names:
        try:
            data = read_file(os.path.join(folder, name), limits.DOCUMENT_BYTES, name, os.O_NOFOLLOW)
        except InputError as error:
            yield Signoff(name, UNREADABLE, cause=error.cause)
            continue
        if signoff := _judge(name, data, bundle, digest, store):
            yield signoff


def _judge(name: str, data: bytes, bundle: str, digest: str | None, store: Store) -> Signoff | None:
    try:
        envelope, statement = open_record(data, name)
    except InputError as error:
        return Signoff(name, UNREADABLE if isinstance(error, NewerFormatError) else TAMPERED, cause=error.cause)
    if store.folder and _about_another(statement, bundle, digest):
        return None
    trust, key, message = UNSIGNED, None, signed_bytes(envelope.payload)
    for signature in envelope.signatures:
        trusted = store.allowed_signers and (store.allowed_signers, statement.predicate.reviewer)
        if trusted and (key := ssh.signer(message, signature.sig, trusted)):
            trust = TRUSTED
        elif key := ssh.signer(message, signature.sig):
            trust = UNTRUSTED
        else:
            return Signoff(name, TAMPERED, cause="does not match its signature")
    return Signoff(name, trust, statement.predicate, statement.bundle_digest == digest, key, sha256(envelope.payload))


def _about_another(statement: Statement, bundle: str, digest: str | None) -> bool:
    """One folder may hold the sign-offs of many bundles."""
    return statement.bundle_digest != digest and statement.subject[0].name != subject_name(bundle)


def standing(signoffs: list[Signoff]) -> list[Signoff]:
    """Each reviewer's latest decision on the present bytes. A record never displaces one of another trust."""
    current = [(each, each.predicate) for each in signoffs if each.predicate and each.current]
    replaced = {(each.trust, said.reviewer, earlier) for each, said in current for earlier in said.supersedes}
    latest = {}
    for each, said in sorted(current, key=lambda pair: (pair[1].time, pair[1].decision == REJECT)):
        if (each.trust, said.reviewer, each.payload_digest) not in replaced:
            latest[each.trust, said.reviewer] = each
    return list(latest.values())


def headlines(signoffs: list[Signoff]) -> list[str]:
    stands = standing(signoffs)
    return [
        each.headline + ", replaced by a later decision" * (each.current and each not in stands) for each in signoffs
    ]


def signoff_state(signoffs: list[Signoff]) -> str:
    """One phrase for a bundle: the thing that a reviewer most needs to know."""
    if damaged := next((each for each in signoffs if each.predicate is None), None):
        return damaged.trust
    decisions = [(each.trust, each.predicate.decision) for each in standing(signoffs) if each.predicate]
    if not decisions:
        return "stale" if signoffs else "not signed"
    trust, decision = min(decisions, key=lambda each: (each[0] != TRUSTED, each[1] != REJECT, each[0] == UNSIGNED))
    return ("approved" if decision == APPROVE else "rejected") + ("" if trust == TRUSTED else f", {trust}")


def changes_since(predicate: Predicate, review: Review) -> tuple[dict[str, str], dict[str, str]]:
    """What happened to each file that differs, and how each row whose verdict or level moved has moved."""
    then, now = predicate.files, review.inputs
    files = {
        redact(path): "added" if path not in then else "removed" if path not in now else "changed"
        for path in sorted({*then, *now})
        if then.get(path) != now.get(path)
    }

    def verdict(gates: dict[str, str], level: str | None) -> str:
        failed = ", ".join(gate for gate, status in gates.items() if status == BLOCKED)
        return redact((f"fails {failed}" if failed else "pass") + (f" at {level}" if level else ""))

    before = {row.replay_id: verdict(row.gates, row.level) for row in predicate.rows}
    after = {row.replay_id: verdict(row.gates, row.level) for row in review.rows}
    moved = (name for name in {**before, **after} if before.get(name) != after.get(name))
    return files, {redact(name): f"{before.get(name, 'absent')} → {after.get(name, 'absent')}" for name in moved}
