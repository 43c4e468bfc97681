"""Finding the bundles below the paths that a user names."""

import os
from collections.abc import Iterable, Iterator

from .folder import REQUIRED_FILES


def is_bundle(path: str) -> bool:
    """A folder with any of a bundle's files is one, however much it lacks."""
    return any(os.path.lexists(os.path.join(path, name)) for name in REQUIRED_FILES)


def find_bundles(paths: Iterable[str]) -> Iterator[str]:
    """Yield each bundle once. A path with none is yielded itself, so that its check says what is wrong."""
    seen = set()
    for path in paths:
        path = os.path.normpath(path)
        if os.path.basename(path) in REQUIRED_FILES:  # a file of a bundle stands for the bundle
            path = os.path.dirname(path) or "."
        found = False
        for bundle, real in _below(path):
            found = True
            if real not in seen:
                seen.add(real)
                yield bundle
        if not found:
            yield path


def _below(top: str) -> Iterator[tuple[str, str]]:
    pending, visited = [(top, os.path.realpath(top))], set()
    while pending:
        path, real = pending.pop()
        if real in visited:
            continue
        visited.add(real)
        try:
            with os.scandir(path) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            yield path, real  # it may hide a bundle, so it must not be passed over in silence
            continue
        present = sum(name in entries for name in REQUIRED_FILES)
        if present:
            yield path, real
        if present < len(REQUIRED_FILES) and "pyvenv.cfg" not in entries:
            for name, entry in sorted(entries.items(), reverse=True):
                if not name.startswith(".") and name != "node_modules" and os.path.isdir(entry):
                    target = os.path.realpath(entry) if entry.is_symlink() else os.path.join(real, name)
                    pending.append((os.path.normpath(entry.path), target))
