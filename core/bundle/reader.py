"""One pass over each file gives its digest, its secrets and its anchors, so the bytes judged are those digested."""

import hashlib
import io
import json
import os
from enum import Enum
from itertools import islice
from typing import IO

from .. import limits
from ..errors import InputError, os_cause
from ..privacy import find_secrets
from ..storage import open_regular, read_file, sha256
from ..workers import core_count, in_threads
from .archives import unpacked
from .folder import OUTSIDE, Folder

_CHUNK = 1 << 16  # small, so that one escape or NUL sends little down the scan's slow path
_OVERLAP = 1024  # longer than any secret's pattern
_SECRETS_PER_CHUNK = 20
_THREADS_PAY_FROM = limits.MIB
_THREADS_PAY_FROM_WITHOUT_SCAN = 6 * limits.MIB
_POINTER_BYTES = 1024  # a Git LFS pointer is shorter than this
_POINTER_START = b"version https://git-lfs.github.com/spec/"
_BLANK = b" \t\r\n\xef\xbb\xbf"  # with UTF-8's byte order mark


class Hollow(Enum):
    """The ways for a file to be there without its content."""

    EMPTY = "is empty"
    LFS_POINTER = "is a Git LFS pointer; run `git lfs pull`"


def hollow_kind(data: bytes) -> Hollow | None:
    if len(data) >= _POINTER_BYTES:
        return None
    text = data.strip(_BLANK)
    if not text:
        return Hollow.EMPTY
    if text.startswith(_POINTER_START) and b"\noid " in text:
        return Hollow.LFS_POINTER
    return None


class Reader:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.digests: dict[str, str] = {}
        # Path: (line, kind); line 0 is inside an archive.
        self.secrets: dict[str, set[tuple[int, str]]] = {}
        self.hollow: dict[str, Hollow] = {}
        self.unreadable: dict[str, str] = {}
        self.unopened: dict[str, str] = {}  # archives that were digested, but not unpacked
        # Fill before a file is read; each one found is taken out.
        self.missing_anchors: dict[str, set[str]] = {}

    def read(self, path: str, limit: int) -> bytes:
        data = read_file(self.folder.absolute(path), limit, path, os.O_NOFOLLOW)
        seen = self.digests.get(path)
        self._absorb(path, io.BytesIO(data), scan=True)
        if seen not in (None, self.digests[path]):
            raise InputError(path, "changed during the check")
        return data

    def read_rest(self, scan: bool = True) -> None:
        """Stream every file not yet read. Files outside the digest are always scanned: no cache vouches for them."""
        paths = [path for path in self.folder.files if path not in self.digests]
        size = sum(self.folder.files[path][0] for path in paths)
        large = size > (_THREADS_PAY_FROM if scan else _THREADS_PAY_FROM_WITHOUT_SCAN)
        in_threads(
            lambda path: self._stream(path, scan),
            paths,
            min(core_count(), len(paths), 8) if large else 1,
        )
        for path in self.folder.undigested:
            self._stream(path, scan=True)

    def _stream(self, path: str, scan: bool) -> None:
        absolute = self.folder.absolute(path)
        try:
            with open_regular(absolute, path, os.O_NOFOLLOW) as file:
                self._absorb(path, file, scan)
        except (InputError, OSError) as error:
            if path in self.folder.files or os.path.lexists(absolute):
                self.unreadable[path] = (
                    error.cause if isinstance(error, InputError) else os_cause(error)
                )

    def _absorb(self, path: str, file: IO[bytes], scan: bool) -> None:
        hollow = hollow_kind(file.read(_POINTER_BYTES))
        file.seek(0)
        digest, hits = _one_pass(path, file, scan, self.missing_anchors.get(path, set()))
        if path in self.folder.files:
            self.digests[path] = digest
            if hollow:
                self.hollow[path] = hollow
        if hits:
            self.secrets[path] = _with_lines(file, hits)
        try:
            for member in unpacked(file, path) if scan else ():
                for *_, kind in _one_pass(path, member, scan, set())[1]:
                    self.secrets.setdefault(path, set()).add((0, kind))
        except InputError as error:
            self.unopened[path] = error.cause

    def cited(self, ref: str) -> str | None:
        """The file behind an evidence ref, unless it is hollow. Call this once every file has been read."""
        path = self.folder.cited(ref)
        return None if path in self.hollow else path

    def inputs(self) -> dict[str, str]:
        """Each path under the digest, with the digest of its content. A link counts as what it leads to."""
        links = {
            link: self.digests.get(target) or "link to " + sha256(os.fsencode(target))
            for link, target in self.folder.links.items()
        }
        unread = {
            path: "unread" for path in (*self.folder.faults, *self.unreadable) if path not in links
        }
        return dict(sorted({**self.digests, **links, **unread}.items()))

    def document(self, name: str) -> bytes:
        path = self.folder.resolve(name)
        if path is None or path == OUTSIDE:
            raise InputError(name, self.folder.faults.get(name, "is missing"))
        data = self.read(path, limits.DOCUMENT_BYTES)
        if self.hollow.get(path) is Hollow.LFS_POINTER:
            raise InputError(name, Hollow.LFS_POINTER.value)
        return data


def bundle_digest(inputs: dict[str, str]) -> str:
    return sha256(
        b"".join(
            f"{path}\0{digest}\n".encode("utf-8", "replace") for path, digest in inputs.items()
        )
    )


def _one_pass(
    path: str, file: IO[bytes], scan: bool, missing: set[str]
) -> tuple[str, list[tuple[int, int, str]]]:
    """The digest, and each secret as (its window's offset, line breaks before it, kind). Anchors leave `missing`."""
    hasher = hashlib.sha256()
    hits: list[tuple[int, int, str]] = []
    chunk, tail, offset = file.read(_CHUNK), b"", 0
    spellings = {anchor: _spellings(anchor, chunk) for anchor in missing}
    overlap = max([_OVERLAP, *(len(each) for forms in spellings.values() for each in forms)])
    while True:
        hasher.update(chunk)
        if scan:
            window = tail + chunk
            start = max(offset - overlap, 0)
            hits += ((start, *hit) for hit in islice(find_secrets(window), _SECRETS_PER_CHUNK))
            missing -= {
                anchor for anchor in missing if any(form in window for form in spellings[anchor])
            }
            # The leading bytes keep the cut from looking like the start of a word.
            tail = b"xx" + window[-overlap:] if len(window) > overlap else window
        offset += len(chunk)
        if len(chunk) < _CHUNK:
            return "sha256:" + hasher.hexdigest(), hits
        if offset > limits.BUNDLE_BYTES:
            raise InputError(path, "keeps growing")
        chunk = file.read(_CHUNK)


def _spellings(anchor: str, head: bytes) -> set[bytes]:
    """An anchor as the file's encoding and either kind of line end would spell it."""
    encoding = json.detect_encoding(head)
    encodings = ("utf-8",) if encoding.startswith("utf-8") else ("utf-8", "utf-16-le", "utf-16-be")
    return {
        text.encode(name) for name in encodings for text in (anchor, anchor.replace("\n", "\r\n"))
    }


def _with_lines(file: IO[bytes], hits: list[tuple[int, int, str]]) -> set[tuple[int, str]]:
    """Counting lines is as slow as hashing, so it is done only for a file that holds a secret."""
    file.seek(0)
    found, line = set(), 1
    for start, lines_in, kind in hits:
        for offset in range(file.tell(), start, _CHUNK):
            line += file.read(min(_CHUNK, start - offset)).count(b"\n")
        found.add((line + lines_in, kind))
    return found
