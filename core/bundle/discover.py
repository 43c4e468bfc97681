"""Finding the bundles below the paths that a user names."""

import os
import re
from collections.abc import Collection, Iterable, Iterator

from .folder import DOCUMENTS, MANIFEST_FILE, is_whole
from .litter import is_litter
lazy from .manifest import was_packed

_NOT_SEARCHED = ("node_modules", "source_modules")
_ENVIRONMENT_FOLDERS = (
    "bin",
    "etc",
    "include",
    "lib",
    "lib64",
    "share",
    "Include",
    "Lib",
    "Scripts",
)
_SUBMODULE_PATH = r'(?m)^[ \t]*path[ \t]*=[ \t]*"?(.*?)/?"?[ \t]*$'


def is_bundle(path: str) -> bool:
    """A folder with any of a bundle's files is one, however much it lacks."""
    return any(os.path.lexists(os.path.join(path, name)) for name in DOCUMENTS)


def is_absent_submodule(path: str) -> bool:
    """Git leaves an empty folder for a submodule that has not been checked out."""
    try:
        if not all(map(is_litter, os.listdir(path))):
            return False
    except OSError, ValueError:
        return False
    folder = parent = os.path.realpath(path)
    while parent != os.path.dirname(parent):
        parent = os.path.dirname(parent)
        if os.path.relpath(folder, parent) in _submodules(parent):
            return True
    return False


def _submodules(repository: str) -> list[str]:
    listing = os.path.join(repository, ".gitmodules")
    if not os.path.isfile(listing) or not os.access(listing, os.R_OK):
        return []
    with open(listing, encoding="utf-8", errors="surrogateescape") as file:
        return re.findall(_SUBMODULE_PATH, file.read())


def find_bundles(paths: Iterable[str]) -> Iterator[str]:
    """Yield each bundle once. A path with none is yielded itself, so that its check says what is wrong."""
    seen = set()
    for path in paths:
        path = path and os.path.normpath(path)
        if os.path.basename(path) in DOCUMENTS:  # a file of a bundle stands for the bundle
            path = os.path.dirname(path) or "."
        found = False
        for bundle, real in _below(path):
            found = True
            if real not in seen:
                seen.add(real)
                yield bundle
        if not found:
            yield path


def _is_part_of_a_bundle(path: str, names: Collection[str]) -> bool:
    """A packed bundle must not drop out of the search by losing its claims."""
    if any(name in names for name in DOCUMENTS):
        return True
    if MANIFEST_FILE not in names:
        return False
    return was_packed(path)


def _below(top: str) -> Iterator[tuple[str, str]]:
    pending, visited = [(top, os.path.realpath(top), False)], set()
    while pending:
        path, real, in_bundle = pending.pop()
        if real in visited:
            continue
        visited.add(real)
        try:
            with os.scandir(path) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            if not in_bundle:  # it may hide a bundle, so it must not be passed over in silence
                yield path, real
            continue
        if all(map(is_litter, entries)) and is_absent_submodule(path):  # it may hold bundles, too
            yield path, real
        is_complete = is_whole(entries.__contains__)
        if is_complete or (not in_bundle and _is_part_of_a_bundle(path, entries)):
            yield path, real  # inside a bundle, one such file is just evidence
        in_bundle = in_bundle or is_complete
        passed_over = _NOT_SEARCHED + (_ENVIRONMENT_FOLDERS if "pyvenv.cfg" in entries else ())
        for name, entry in sorted(entries.items(), reverse=True):
            if name.startswith(".") or name in passed_over or is_litter(name + "/"):
                continue
            if entry.is_symlink() and (in_bundle or is_litter(name)):
                continue
            # A link that leads nowhere may stand for a bundle on a disk that is not mounted.
            if (
                (os.path.isdir(entry) or not os.path.exists(entry))
                if entry.is_symlink()
                else entry.is_dir()
            ):
                target = os.path.realpath(entry) if entry.is_symlink() else os.path.join(real, name)
                pending.append((os.path.normpath(entry.path), target, in_bundle))
