"""How a bundle differs from what a sign-off recorded."""

import os
from enum import StrEnum

from .. import limits
from ..bundle.litter import is_litter
from ..bundle.reader import bundle_digest
from ..errors import InputError
from ..review.result import Review
from ..storage import read_file, sha256
from .record import Predicate, Statement


class Change(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    LINE_ENDS = "line ends"


class PresentFiles:
    """A bundle as it is now, to hold records against."""

    def __init__(self, bundle: str, review: Review) -> None:
        self._bundle, self._review = bundle, review
        self._respelled: dict[str, set[str]] = {}

    def are_covered_by(self, statement: Statement) -> bool:
        if statement.bundle_digest == self._review.bundle_digest:
            return True
        said = statement.predicate
        if said.format_version > 1:
            return False
        # Format 1 digested litter along with the rest.
        lists_its_subject = bundle_digest(said.files) == statement.bundle_digest
        return lists_its_subject and _without_litter(said.files) == self._review.inputs

    def changes_since(self, files: dict[str, str]) -> dict[str, Change]:
        then, now = _without_litter(files), self._review.inputs
        changes = {}
        for path in sorted({*then, *now}):
            if path not in then:
                changes[path] = Change.ADDED
            elif path not in now:
                changes[path] = Change.REMOVED
            elif then[path] != now[path]:
                same_text = then[path] in self._digests_with_either_line_end(path)
                changes[path] = Change.LINE_ENDS if same_text else Change.CHANGED
        return changes

    def are_revised(self, said: Predicate, changes: dict[str, Change]) -> bool:
        """Whether the changes reach claims or evidence."""
        claim_files = {*said.claim_files, *self._review.claim_files}
        return any(
            path in claim_files and change is not Change.LINE_ENDS
            for path, change in changes.items()
        )

    def _digests_with_either_line_end(self, path: str) -> set[str]:
        # It may be a link out, or a file that was not read.
        if not self._review.inputs[path].startswith("sha256:"):
            return set()
        if path not in self._respelled:
            try:
                data = read_file(os.path.join(self._bundle, path), limits.GRAPH_BYTES)
            except InputError:
                return set()
            unix = data.replace(b"\r\n", b"\n")
            self._respelled[path] = {sha256(unix), sha256(unix.replace(b"\n", b"\r\n"))}
        return self._respelled[path]


def claims_differ(one: Predicate, other: Predicate) -> bool:
    """Whether two records are about different claims or evidence."""
    # Format 1 does not say which files those are, so between two such records any file may be.
    paths = {*one.claim_files, *other.claim_files} or _without_litter(one.files | other.files)
    return any(one.files.get(path) != other.files.get(path) for path in paths)


def _without_litter(files: dict[str, str]) -> dict[str, str]:
    return {path: digest for path, digest in files.items() if not is_litter(path)}
