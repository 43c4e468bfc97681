"""A sign-off as `sign` and `verify` print it."""

from collections.abc import Sequence

from circuit_review.core.review.diff import ClaimChange
from circuit_review.core.signoff.types import History, Signoff, Thread
from circuit_review.core.wording import counted

from .changes import claim_change_lines, file_change_lines
from .output import say

_MOST_CLAIMS = 20
_MOST_FIGURES = 3


def say_signoff(signoff: Signoff, history: History) -> None:
    """A rejection comes with its thread."""
    say(f"  · {signoff.headline}")
    if signoff.distrust:
        _say_details([f"untrusted: {signoff.distrust.reason}"])
    if signoff.is_rejection:
        _say_details(_thread_lines(history.thread(signoff)))


def say_changes(signoff: Signoff, claims: Sequence[ClaimChange]) -> None:
    """What has changed since the sign-off."""
    for change in claims[:_MOST_CLAIMS]:
        first, *fields = claim_change_lines(change, _MOST_FIGURES)
        _say_details([f"claim {first}", *fields])
    if len(claims) > _MOST_CLAIMS:
        _say_details([f"and {counted(len(claims) - _MOST_CLAIMS, 'more claim')}"])
    _say_details(file_change_lines(signoff.changes))


def how_it_ends(rejection: Signoff, history: History) -> str:
    if rejection.is_revised:
        return (
            "If the changes answer this note, approve. Anyone but the reviewer who wrote it "
            f"must add `--resolves {rejection.id}`."
        )
    rule = "No claim or evidence has changed since, so only the reviewer who wrote it can end it."
    if history.thread(rejection).is_answered:
        return rule
    return f"{rule} Answer it with `reply --to {rejection.id}`."


def _thread_lines(thread: Thread) -> list[str]:
    lines = [f"note: {line}" for line in thread.note.splitlines()]
    for row, note in thread.claim_notes:
        lines += [f"note: On {row}: {line}" for line in note.splitlines()]
    for reply in thread.replies:
        lines += [f"{reply.headline}: {line}" for line in reply.note.splitlines()]
    return lines


def _say_details(lines: list[str]) -> None:
    for line in lines:
        say(f"      {line}")
