"""What sign-offs and replies share: the words that they may hold, and how they reach the disk."""

import os
from datetime import datetime

from .. import limits
from ..errors import InputError, RefusedError, ReviewError
from ..privacy import home_folder_line, needle_kind, secret_kind
from ..storage import write_atomic
from . import record
from .store import subject_name


def refuse_private(text: str, what: str = "the note") -> None:
    kind = secret_kind(text)
    if kind:
        raise RefusedError(f"{what} holds a secret ({kind}); take it out")
    if needle_kind(text) == "a home folder" or home_folder_line(text.encode("utf-8", "replace")):
        raise RefusedError(
            f"{what} names a home folder, and sign-offs get published; use a relative path"
        )


def check_name(name: str, role: str) -> None:
    if not name or len(name) > 200 or not name.isprintable():
        raise ReviewError(f"give the {role}'s name, as one line of at most 200 characters")
    refuse_private(name, f"the {role}'s name")


def storable(note: str) -> str:
    """A command line can hold bytes that are not UTF-8."""
    return note.strip().encode("utf-8", "replace").decode()


def timestamp(now: datetime) -> str:
    return f"{now:%Y-%m-%dT%H:%M:%S.%fZ}"


def subject(bundle: str, digest: str) -> record.Subject:
    return record.Subject(subject_name(bundle), {"sha256": digest.removeprefix("sha256:")})


def write_record(
    folder: str, kind: str, now: datetime, payload: bytes, signatures: list[record.Signature]
) -> str:
    """Write a new file, and return its path."""
    data = record.pretty(record.Envelope(record.PAYLOAD_TYPE, payload, signatures))
    if len(data) > limits.DOCUMENT_BYTES:  # it could never be read again
        limit = limits.size_text(limits.DOCUMENT_BYTES)
        raise ReviewError(f"the record would pass the limit of {limit}; split the bundle")
    path = os.path.join(folder, f"{now:%Y%m%dT%H%M%SZ}-{kind}-{os.urandom(6).hex()}.json")
    try:
        write_atomic(path, data, durable=True)
    except InputError as error:
        raise InputError(
            folder, f"{error.cause}; nothing was signed, and --signoffs names another folder"
        ) from None
    return path
