"""Comparing two bundles."""

from typing import NamedTuple

from ..errors import InputError
from ..gates.options import Options
from ..jsonio import Json
from ..privacy import scrub
from ..review.check import Inspection, inspect_bundle
from ..review.diff import ClaimChange, changes, changes_summary, snapshots
from ..review.result import Checked, Status
from ..signoff.changes import Change, PresentFiles

DIFF_FORMAT_VERSION = 1


class BundleDiff(NamedTuple):
    old: Checked
    new: Checked
    claims: list[ClaimChange]
    files: dict[str, Change]  # by path

    @property
    def summary(self) -> str:
        return changes_summary(self.claims, len(self.new.review.rows))

    def to_json(self) -> Json:
        return {
            "format_version": DIFF_FORMAT_VERSION,
            "old": _side(self.old),
            "new": _side(self.new),
            "summary": self.summary,
            "claims": [change.to_json() for change in self.claims],
            "files": self.files,
        }


def diff_bundles(old: str, new: str) -> BundleDiff:
    """Either may be blocked, but both must be readable."""
    before, after = _inspect(old), _inspect(new)
    return BundleDiff(
        Checked(old, before.review),
        Checked(new, after.review),
        changes(snapshots(before), snapshots(after)),
        PresentFiles(new, after.review).changes_since(before.review.inputs),
    )


def _inspect(bundle: str) -> Inspection:
    inspection = inspect_bundle(bundle, Options())
    if inspection.review.status is Status.ERROR:
        raise InputError(bundle, f"cannot be compared: {inspection.review.findings[0].brief}")
    return inspection


def _side(checked: Checked) -> Json:
    review = checked.review
    return {
        "path": scrub(checked.path),
        "status": review.status,
        "level": review.level_text,
        "bundle_digest": review.bundle_digest,
    }
