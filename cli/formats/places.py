"""Where a finding lies in the repository, for the formats that annotate files."""

import os
from functools import cache

from circuit_review.core.bundle.folder import CLAIMS_FILE, ROWS_FILE
from circuit_review.core.privacy import scrub
from circuit_review.core.report.subject import Subject
from circuit_review.core.review.result import Finding


def repository_path(subject: Subject, finding: Finding | None = None) -> str:
    bundle = _bundle_path(os.path.realpath(subject.path))
    return scrub(os.path.normpath(os.path.join(bundle, finding.file if finding else "")))


def repository_place(subject: Subject, finding: Finding) -> str:
    path = repository_path(subject, finding)
    return f"{path}:{finding.line}" if finding.line else path


def claims_path(subject: Subject) -> str:
    """The file that lists the claims, on which to hang what concerns no single line."""
    file = CLAIMS_FILE if CLAIMS_FILE in subject.review.inputs else ROWS_FILE
    return os.path.normpath(os.path.join(repository_path(subject), file))


@cache
def _bundle_path(bundle: str) -> str:
    """From the root of the repository that holds it; without one, from here. Never an absolute path."""
    folder = bundle
    while (parent := os.path.dirname(folder)) != folder:
        if os.path.lexists(os.path.join(folder, ".git")):
            return os.path.relpath(bundle, folder)
        folder = parent
    relative = os.path.relpath(bundle)
    return os.path.basename(bundle) if relative.startswith("..") else relative
