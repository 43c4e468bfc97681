"""Gathering what a report tells, and writing one to hand over."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial

from ..bundle.discover import find_bundles
from ..bundle.folder import SIGNOFFS, is_whole
from ..errors import InputError
from ..gates.options import Options
from ..privacy import redact
from ..report.receipts import refuse_inside
from ..report.subject import Subject
from ..review.result import Checked, Status
from ..signoff.policy import Policy
from ..storage import write_atomic
from ..workers import map_paths
lazy from ..report.compose import Extent, report
lazy from ..report.drawings import drawing_of
lazy from ..report.html import page
lazy from ..report.markdown import markdown_report
lazy from ..report.signoffs import with_history
lazy from ..review.check import inspect_bundle
lazy from ..signoff.store import Store


def with_signoffs(
    results: Sequence[Checked], shared_folder: str | None, policy: Policy
) -> list[Subject]:
    """Where no bundle has a sign-off, none of the code that reads them is loaded."""
    subjects = []
    for path, review, receipt_reused in results:
        subject = Subject(path, review, receipt_reused)
        may_be_signed = shared_folder or _holds(path, SIGNOFFS)
        if may_be_signed and review.status is not Status.ERROR:
            subject = with_history(subject, Store(shared_folder, policy.allowed_signers), policy)
        subjects.append(subject)
    return subjects


def write_report(
    paths: Sequence[str], out: str, options: Options, shared_folder: str | None, policy: Policy
) -> list[Subject]:
    """One file about every bundle at or below `paths`. Its name says whether it is HTML or Markdown."""
    suffix = os.path.splitext(out)[1].lower()
    if suffix not in (".html", ".htm", ".md"):
        raise InputError(out, "must end in .html or .md, which says what to write")
    if os.path.isdir(out):
        raise InputError(out, "is a folder; name a file")
    bundles = list(find_bundles(paths))
    for bundle in (*bundles, *_bundles_around(out)):
        refuse_inside(out, bundle)
    subjects = map_paths(partial(_subject, options, shared_folder, policy), bundles)
    if all(subject.review.status is Status.ERROR for subject in subjects):
        raise InputError(subjects[0].path, subjects[0].review.findings[0].brief)
    write_atomic(out, _rendered(_named(subjects), suffix).encode())
    return subjects


def _bundles_around(file: str) -> list[str]:
    """A report must not change a bundle that it is not about, either."""
    folders = [os.path.realpath(os.path.dirname(os.path.abspath(file)))]
    while os.path.dirname(folders[-1]) != folders[-1]:
        folders.append(os.path.dirname(folders[-1]))
    return [folder for folder in folders if is_whole(partial(_holds, folder))]


def _holds(folder: str, name: str) -> bool:
    return os.path.lexists(os.path.join(folder, name))


def _subject(options: Options, shared_folder: str | None, policy: Policy, bundle: str) -> Subject:
    inspection = inspect_bundle(bundle, options)
    (subject,) = with_signoffs([Checked(bundle, inspection.review)], shared_folder, policy)
    drawn = {row.number: drawing_of(row) for row in inspection.judgement.rows}
    return subject._replace(drawings={row: each for row, each in drawn.items() if each})


def _named(subjects: Sequence[Subject]) -> list[Subject]:
    """By its folder's name alone: where a bundle lay is private, and differs between machines."""
    uses: Counter[str] = Counter()
    named = []
    for subject in subjects:
        name = redact(os.path.basename(os.path.abspath(subject.path)))
        uses[name] += 1
        named.append(subject._replace(path=name if uses[name] == 1 else f"{name} ({uses[name]})"))
    return named


def _rendered(subjects: Sequence[Subject], suffix: str) -> str:
    if suffix == ".md":
        return markdown_report(subjects, stands_alone=True)
    return page(report(subjects, Extent(stands_alone=True)))
