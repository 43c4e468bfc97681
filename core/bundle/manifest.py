"""`bundle_manifest.json`: the record of what `pack` wrote in a bundle."""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from .. import VERSION, limits
from ..errors import InputError, os_cause
from ..jsonio import Json, dump, objects, parse_object, strings
from ..storage import read_file, sha256
from .folder import MANIFEST_FILE, SOURCES_FILE
from .reader import hollow_kind

MANIFEST_FORMAT_VERSION = 2
STAGING = ".packing"  # the folder in a bundle where new files wait until all are written
RESULT_FOLDERS = ("evidence/", "interventions/")
_MAKER = "circuit-review pack"

Digests = Mapping[str, str | None]  # by path; None where format 1 kept no digest
ReadFile = Callable[[str], bytes | None]  # a bundle's file by its path, or None if it is not there


class Manifest(NamedTuple):
    claim_ids: frozenset[str]
    files: Digests
    measured: frozenset[str]  # the tables that a model run measured
    replacing: Digests | None = None  # while a pack is unfinished: the files that it found

    @property
    def paths(self) -> set[str]:
        return {*self.files, *(self.replacing or ())}

    def digests(self, path: str) -> set[str]:
        """What `pack` may have left at `path`. Empty if that was not recorded."""
        recorded = (self.files.get(path), (self.replacing or {}).get(path))
        return {digest for digest in recorded if digest}

    def encode(self) -> bytes:
        document: Json = {
            "made_by": _MAKER,
            "format_version": MANIFEST_FORMAT_VERSION,
            "tool_version": VERSION,
            "claims": sorted(self.claim_ids),
            "files": dict(sorted(self.files.items())),
            "measured": sorted(self.measured),
        }
        if self.replacing is not None:
            document["replacing"] = dict(sorted(self.replacing.items()))
        return dump(document).encode()


def is_as_packed(data: bytes, packed: set[str]) -> bool:
    """Whether `data` has one of these digests. Git may have changed the line ends, either way."""
    if sha256(data) in packed:
        return True
    with_lf = data.replace(b"\r\n", b"\n")
    with_crlf = with_lf.replace(b"\n", b"\r\n")
    return sha256(with_lf) in packed or sha256(with_crlf) in packed


def read_manifest(read: ReadFile) -> Manifest | None:
    """None if `pack` did not make the bundle. Plectis bundles have another file of this name."""
    data = read(MANIFEST_FILE)
    if data is None:
        return None
    hollow = hollow_kind(data)
    if hollow:
        raise InputError(MANIFEST_FILE, hollow.value)
    try:
        document = parse_object(data, MANIFEST_FILE)
    except InputError:
        if _MAKER.encode() in data:
            raise
        return None
    if document.get("made_by") != _MAKER:
        if document.keys() >= {"tool_version", "claims", "files", "measured"}:
            raise InputError(MANIFEST_FILE, f'`made_by` was changed; it must be "{_MAKER}"')
        return None

    version = document.get("format_version", 1)
    if version == 1:
        manifest = _from_format_1(document, read)
    elif version == MANIFEST_FORMAT_VERSION:
        manifest = _from_format_2(document)
    else:
        raise InputError(
            MANIFEST_FILE, "`format_version` is not one that this release reads; upgrade"
        )
    if not manifest.files or not all(map(_stays_inside, manifest.paths)):
        raise InputError(MANIFEST_FILE, "`files` is not a list of paths inside the bundle")
    return manifest


def was_packed(folder: str) -> bool:
    """Whether the folder's manifest is one that `pack` wrote. One that cannot be read may be."""
    try:
        data = read_file(os.path.join(folder, MANIFEST_FILE), limits.DOCUMENT_BYTES)
    except InputError:
        return True
    return _MAKER.encode() in data


def earlier_manifest(out: str) -> Manifest | None:
    """The manifest in a folder that is to be packed into, which must be new, empty or ours."""

    def read(name: str) -> bytes | None:
        path = os.path.join(out, name)
        return read_file(path, limits.DOCUMENT_BYTES, name) if os.path.isfile(path) else None

    if not os.path.lexists(out):
        return None
    try:
        if set(os.listdir(out)) <= {STAGING}:
            return None
        manifest = read_manifest(read)
    except OSError as error:
        raise InputError(out, f"cannot be used as a bundle's folder: {os_cause(error)}") from None
    except InputError as error:
        raise InputError(os.path.join(out, error.file), error.cause, error.line) from None
    if manifest is None:
        raise InputError(out, "exists and was not made by `pack`; choose another --out")
    return manifest


def _from_format_2(document: Json) -> Manifest:
    return Manifest(
        claim_ids=frozenset(strings(document.get("claims"))),
        files=_digests(document, "files"),
        measured=frozenset(strings(document.get("measured"))),
        replacing=_digests(document, "replacing") if "replacing" in document else None,
    )


def _digests(document: Json, key: str) -> Digests:
    value = document.get(key)
    if not isinstance(value, dict) or not all(isinstance(digest, str) for digest in value.values()):
        raise InputError(MANIFEST_FILE, f"`{key}` does not give a digest for each path")
    return value


def _from_format_1(document: Json, read: ReadFile) -> Manifest:
    """Format 1 lists names alone. They show the claims, and whether a model was run."""
    paths = strings(document.get("files"))
    source_digests = _source_digests(read)
    summaries = [path for path in paths if path.startswith("features/")]
    tables = [path for path in paths if path.startswith("evidence/")]
    return Manifest(
        claim_ids=frozenset(
            path.removeprefix("features/").removesuffix(".json") for path in summaries
        ),
        files={path: source_digests.get(path) for path in paths},
        measured=frozenset(tables if "experiment_manifest.json" in paths else ()),
    )


def _source_digests(read: ReadFile) -> dict[str, str]:
    try:
        modules = parse_object(read(SOURCES_FILE) or b"", SOURCES_FILE).get("modules")
    except InputError:
        return {}
    return {
        str(module.get("target_ref")): f"sha256:{module.get('target_sha256')}"
        for _, module in objects(modules)
    }


def _stays_inside(path: str) -> bool:
    return "\0" not in path and not {"", ".", ".."} & set(path.split("/"))
