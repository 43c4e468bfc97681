"""A sign-off as `sign` and `verify` print it."""

from circuit_review.core.privacy import redact
from circuit_review.core.signoff.changes import Change
from circuit_review.core.signoff.types import Signoff
from circuit_review.core.wording import counted

from .output import say

_MOST_FILES = 20


def say_signoff(signoff: Signoff, with_changes: bool = True) -> None:
    say(f"  · {signoff.headline}")
    details = []
    if signoff.distrust:
        details.append(f"untrusted: {signoff.distrust.reason}")
    if signoff.is_rejection and signoff.stands:
        details += [f"note: {note}" for note in signoff.notes]
    if with_changes:
        details += _change_lines(signoff.changes)
    for detail in details:
        say(f"      {detail}")


def how_it_ends(rejection: Signoff) -> str:
    if rejection.is_revised:
        return f"If the changes answer this note, approve with `sign --resolves {rejection.id}`."
    return "No claim or evidence has changed since, so only its author can end it."


def _change_lines(changes: dict[str, Change]) -> list[str]:
    # Real edits go first, so that a converted checkout cannot push them off the list.
    paths = sorted(changes, key=lambda path: changes[path] is Change.LINE_ENDS)
    lines = [f"{changes[path]}: {redact(path)}" for path in paths[:_MOST_FILES]]
    if len(paths) > _MOST_FILES:
        lines.append(f"and {counted(len(paths) - _MOST_FILES, 'more file')}")
    converted = sum(change is Change.LINE_ENDS for change in changes.values())
    if converted:
        lines.append(
            f"In {counted(converted, 'file')} only the line ends (LF or CRLF) differ. "
            "Mark the bundle `-text` in .gitattributes, and restore the files."
        )
    return lines
