"""Where a finding lies in the repository, for the formats that annotate files."""

import os
from functools import cache

from circuit_review.core.privacy import scrub
from circuit_review.core.review.result import Checked, Finding


def repository_path(checked: Checked, finding: Finding | None = None) -> str:
    bundle = _bundle_path(os.path.realpath(checked.path))
    return scrub(os.path.normpath(os.path.join(bundle, finding.file if finding else "")))


def repository_place(checked: Checked, finding: Finding) -> str:
    path = repository_path(checked, finding)
    return f"{path}:{finding.line}" if finding.line else path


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
