"""Puts a bundle on disk whole or not at all, and never over someone else's folder."""

import os
import shutil
from contextlib import suppress

from .. import VERSION, limits
from ..errors import InputError, os_cause
from ..jsonio import dump, parse_object, strings
from ..storage import read_file, write_atomic

MANIFEST = "bundle_manifest.json"
_MAKER = "circuit-review pack"


def packed_files(out: str) -> set[str]:
    """What an earlier `pack` wrote in `out`. Refuses a folder that is neither empty nor one of ours."""
    with suppress(OSError):
        if not os.path.lexists(out) or not os.listdir(out):
            return set()
    with suppress(InputError):
        manifest = parse_object(read_file(os.path.join(out, MANIFEST), limits.SMALL_FILE_BYTES), MANIFEST)
        if manifest.get("made_by") == _MAKER:
            return {MANIFEST, *strings(manifest.get("files"))}
    raise InputError(out, "exists and was not made by `pack`; choose another --out")


def write_bundle(files: dict[str, bytes], out: str) -> None:
    """Packing again replaces what `pack` wrote, and keeps sign-offs and whatever else was added."""
    replaced = packed_files(out)
    manifest = {"made_by": _MAKER, "tool_version": VERSION, "files": sorted(files)}
    target = os.path.realpath(out)
    parent, name = os.path.split(target)
    new, old = (os.path.join(parent, f".{name}.{os.urandom(4).hex()}.{role}") for role in ("new", "old"))

    def ours(folder: str, names: list[str]) -> list[str]:
        paths = {each: os.path.join(folder, each) for each in names}
        return [each for each, path in paths.items() if os.path.relpath(path, target) in replaced or emptied(path)]

    def emptied(path: str) -> bool:
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        return is_folder and 0 < len(names := os.listdir(path)) == len(ours(path, names))

    try:
        if replaced:
            shutil.copytree(target, new, symlinks=True, ignore=ours)
        for path, data in {**files, MANIFEST: dump(manifest).encode()}.items():
            if os.path.lexists(destination := os.path.join(new, path)):
                raise InputError(os.path.join(out, path), "was not written by `pack`, which needs its name; move it")
            write_atomic(destination, data)
        if replaced:
            os.rename(target, old)
        os.rename(new, target)
    except OSError as error:
        raise InputError(out, f"cannot be written: {os_cause(error)}") from None
    finally:
        if os.path.exists(old) and not os.path.exists(target):
            os.rename(old, target)
        for scratch in (new, old):
            shutil.rmtree(scratch, ignore_errors=True)
