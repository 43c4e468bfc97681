"""A bundle's sign-offs, and what has changed since a stale one."""

import textwrap

from circuit_review.core.privacy import redact, scrub
from circuit_review.core.review.result import Review
from circuit_review.core.signoff.changes import Change, moved_verdicts
from circuit_review.core.signoff.types import History, Signoff, Trust
from circuit_review.core.wording import counted

from .lines import BAD, GOOD, QUIET, STRONG, WARN, Line, facts, safe, wrap

_MOST_LISTED = 30
_LABEL_WIDTH = 11
_PARAGRAPH = 1000  # `wrap` cuts a very long text short, and a rejection's note must be seen whole


def signoff_lines(history: History, review: Review, knows_signers: bool, width: int) -> list[Line]:
    if not history:
        return wrap("Nobody has signed this bundle. Press s to approve or reject it.", width)
    lines: list[Line] = []
    for record in history.damaged[:_MOST_LISTED]:
        lines += wrap(record.headline, width, f"{STRONG} {BAD}")
    for number, signoff in enumerate(history.signoffs):
        if number < _MOST_LISTED or signoff.stands:
            lines += wrap(signoff.headline, width, f"{STRONG} {_colour(signoff)}")
            lines += facts(
                [*_changes(signoff, review), *_notes(signoff), *_origin(signoff)],
                width,
                _LABEL_WIDTH,
            )
    if not knows_signers and any(each.trust is Trust.UNTRUSTED for each in history.signoffs):
        lines += wrap(
            "Every key is untrusted until you name the trusted ones with --allowed-signers.",
            width,
            QUIET,
        )
    return lines


def rejection_lines(rejections: list[Signoff], review: Review, width: int) -> list[Line]:
    """What a reviewer must read before an approval ends these."""
    lines: list[Line] = []
    for rejection in rejections:
        lines += [[], *wrap(rejection.headline, width, f"{STRONG} {BAD}")]
        lines += facts([*_notes(rejection), *_changes(rejection, review)], width, _LABEL_WIDTH)
    return lines


def _colour(signoff: Signoff) -> str:
    if signoff.is_rejection:
        return BAD if signoff.stands else QUIET
    return GOOD if signoff.stands and signoff.counts else WARN


def _changes(signoff: Signoff, review: Review) -> list[tuple[str, str]]:
    if signoff.is_current:
        return []
    files, rows = list(signoff.changes.items()), list(moved_verdicts(signoff.said, review).items())
    details = [_file_change(path, change) for path, change in files[:_MOST_LISTED]]
    if len(files) > _MOST_LISTED:
        details.append(("", f"and {counted(len(files) - _MOST_LISTED, 'more file')}"))
    details += [("  row", f"{name}: {move}") for name, move in rows[:_MOST_LISTED]]
    details.append(
        ("  rows", f"{counted(len(rows), 'verdict')} moved" if rows else "no verdict moved")
    )
    return details


def _file_change(path: str, change: Change) -> tuple[str, str]:
    if change is Change.LINE_ENDS:
        return "  changed", f"{redact(path)} (line ends only)"
    return f"  {change}", redact(path)


def _notes(signoff: Signoff) -> list[tuple[str, str]]:
    return [("  note", part) for note in signoff.notes for part in textwrap.wrap(note, _PARAGRAPH)]


def _origin(signoff: Signoff) -> list[tuple[str, str]]:
    time = scrub(signoff.said.time[:19]).replace("T", " ")
    details = [("  time", f"{time} UTC, by the signer's word"), ("  key", signoff.key or "none")]
    if signoff.distrust:
        details.append(("  trust", signoff.distrust.reason))
    details.append(("  replay", safe(signoff.said.model_replay)))
    return details
