"""The scan of every file for secrets, whatever the bundle's format."""

from collections.abc import Iterator

from ..bundle.reader import Reader
from ..privacy import quote, secret_kind
from .problem import Problem

_SECRETS_PER_FILE = 20


def scan_problems(reader: Reader) -> Iterator[Problem]:
    """Call this once every file has been read."""
    folder = reader.folder
    for path, hits in sorted(reader.secrets.items()):
        for line, kind in sorted(hits)[:_SECRETS_PER_FILE]:
            holder = "this line" if line else "this file, once unpacked,"
            yield Problem(
                "SECRET_DETECTED", f"{holder} holds a secret: {kind}", path, line=line or None
            )
    names = sorted((*folder.files, *folder.undigested, *folder.links))
    if secret_kind("\n".join(names)):
        for path in names:
            named = secret_kind(path)
            if named:
                yield Problem("SECRET_DETECTED", f"a file's name holds a secret: {named}", path)
    for path, cause in sorted({**folder.faults, **reader.unreadable, **reader.unopened}.items()):
        yield Problem("FILE_NOT_SCANNED", f"{quote(path)} {cause}", path)
