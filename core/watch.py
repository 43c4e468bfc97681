"""Noticing that a bundle has changed. It polls, because lab folders are often on NFS, which sends no events."""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress

from .bundle.discover import find_bundles
from .bundle.folder import Folder
from .errors import InputError
from .signoff.store import Store

POLL_SECONDS = 1.0
BUSY_SHARE = 0.005  # of one core
_SEARCH_SHARE = 0.001
_SETTLING_SECONDS = 10
_MOST_WATCHED = 20


class Lookout:
    """Keeps the list of the bundles below some paths.

    A search walks every folder, so it runs as seldom as its cost demands. It runs at once when
    one of the named folders gains or loses an entry, which costs next to nothing to see.
    """

    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self._times = self._present_times()
        self._next_search = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next_search or self._times != self._present_times()

    def search(self) -> Iterator[str]:
        started, times = time.thread_time(), self._present_times()
        yield from find_bundles(self._paths)
        rest = (time.thread_time() - started) / _SEARCH_SHARE
        if times != self._times:  # a bundle that is still being copied may not look like one yet
            rest = min(rest, _SETTLING_SECONDS)
        self._times, self._next_search = times, time.monotonic() + rest

    def _present_times(self) -> list[int | None]:
        # A shell pattern may have named thousands of paths.
        return [_modified(path) for path in self._paths[:_MOST_WATCHED]]


def _modified(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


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
    stamps += [(path, _modified(path)) for path in filter(None, store)]
    return zlib.crc32(ascii(stamps).encode())
