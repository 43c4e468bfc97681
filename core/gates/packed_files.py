"""A bundle that `pack` made must still hold every claim and file that it was packed with."""

from collections.abc import Iterator, Sequence

from .. import limits
from ..bundle.folder import CLAIMS_FILE, MANIFEST_FILE
from ..bundle.manifest import (
    RESULT_FOLDERS,
    STAGING,
    Manifest,
    is_as_packed,
    read_manifest,
)
from ..bundle.reader import Hollow, Reader
from ..privacy import quote
from .judgement import JudgedRow
from .problem import Problem

FILE_CHANGED = "PACKED_FILE_CHANGED"
_CLAIM_MISSING = "PACKED_CLAIM_MISSING"


def packed_file_problems(reader: Reader) -> Iterator[Problem]:
    """Call this once every file has been read."""
    manifest = _manifest(reader)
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
        elif name.startswith(RESULT_FOLDERS) and _was_edited(name, manifest, reader):
            yield _changed(name)


def packed_claim_problems(
    reader: Reader, rows: Sequence[JudgedRow], is_blocked: bool
) -> Iterator[Problem]:
    """A claim must not be hidden or bettered by deleting it, citing other results or editing it."""
    manifest = _manifest(reader)
    if manifest is None or manifest.replacing is not None:
        return
    if is_blocked and len(rows) >= len(manifest.claim_ids):
        return  # a damaged id or path has a finding of its own
    deleted = sorted(manifest.claim_ids - {row.name for row in rows})
    for name in deleted:
        message = f"the claim {quote(name)} was packed, but is no longer listed"
        yield Problem(_CLAIM_MISSING, message, CLAIMS_FILE)
    if deleted:
        return
    claims = [row.study.claim for row in rows if row.study]
    cited = {
        path
        for claim in claims
        for path in claim.files().values()
        if path.partition("/")[2].startswith(f"{claim.id}.")  # `pack` names results by their claim
    }
    uncited = [
        name for name in manifest.files if name.startswith(RESULT_FOLDERS) and name not in cited
    ]
    for name in uncited:
        message = f"{quote(name)} was packed, but its claim is gone or no longer cites it"
        yield Problem(_CLAIM_MISSING, message, CLAIMS_FILE)
    # Freezing covers neither the limits nor the record of how a claim was measured.
    if not uncited and _was_edited(CLAIMS_FILE, manifest, reader):
        yield _changed(CLAIMS_FILE)


def _changed(name: str) -> Problem:
    return Problem(FILE_CHANGED, f"{quote(name)} has changed since packing", name)


def _manifest(reader: Reader) -> Manifest | None:
    def read(name: str) -> bytes | None:
        path = reader.folder.resolve(name) or ""
        return reader.read(path, limits.DOCUMENT_BYTES) if path in reader.digests else None

    return read_manifest(read)


def _was_edited(name: str, manifest: Manifest, reader: Reader) -> bool:
    path, packed = reader.folder.resolve(name) or "", manifest.digests(name)
    if not packed or path not in reader.digests or reader.digests[path] in packed:
        return False
    return not is_as_packed(reader.read(path, limits.GRAPH_BYTES), packed)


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
