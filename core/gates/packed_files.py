"""A bundle that `pack` made must still hold every file that it was packed with."""

from collections.abc import Iterator

from .. import limits
from ..bundle.manifest import MANIFEST_FILE, STAGING, Manifest, read_manifest
from ..bundle.reader import Hollow, Reader
from ..privacy import quote
from .problem import Problem


def packed_file_problems(reader: Reader) -> Iterator[Problem]:
    """Call this once every file has been read."""

    def read(name: str) -> bytes | None:
        path = reader.folder.resolve(name) or ""
        return reader.read(path, limits.DOCUMENT_BYTES) if path in reader.digests else None

    manifest = read_manifest(read)
    if manifest is None:
        return
    has_staged_files = any(path.startswith(STAGING + "/") for path in reader.folder.files)
    if manifest.replacing is not None or has_staged_files:
        yield Problem(
            "PACK_UNFINISHED", "`pack` was stopped part way, or is still writing", MANIFEST_FILE
        )
        return
    for name in manifest.files:
        fault = _fault(name, manifest, reader)
        if fault:
            yield Problem("PACKED_FILE_MISSING", f"{quote(name)} was packed, but {fault}", name)


def _fault(name: str, manifest: Manifest, reader: Reader) -> str | None:
    if name in reader.folder.undigested:
        return None
    path = reader.folder.resolve(name)
    if path is None:
        return "is absent"
    hollow = reader.hollow.get(path)
    if hollow is None:
        return None
    was_packed_empty = hollow is Hollow.EMPTY and reader.digests[path] in manifest.digests(name)
    return None if was_packed_empty else hollow.value
