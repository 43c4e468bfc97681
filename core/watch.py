"""Noticing that a bundle has changed. It polls, because lab folders are often on NFS, which sends no events."""

import os
import zlib
from contextlib import suppress

from .bundle.folder import Folder
from .errors import InputError
from .signoff.store import Store

POLL_SECONDS = 1.0
BUSY_SHARE = 0.005  # of one core


def fingerprint(bundle: str, store: Store) -> int:
    """It differs once the files or the sign-offs may have changed."""
    stamps: list[object] = []
    with suppress(InputError):
        folder = Folder(bundle)
        stamps += [
            *folder.files.items(),
            *folder.undigested.items(),
            *folder.links.items(),
            *folder.faults,
        ]
    for path in filter(None, store):
        with suppress(OSError):
            stamps.append((path, os.stat(path).st_mtime_ns))
    return zlib.crc32(ascii(stamps).encode())
