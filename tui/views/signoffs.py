"""A bundle's sign-offs, and the thread under each rejection."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from circuit_review.core.privacy import without_homes
from circuit_review.core.review.diff import ClaimChange
from circuit_review.core.signoff.types import History, Reply, Signoff, Thread, Trust

from .changes import change_lines, changed_files
from .lines import ACCENT, BAD, GOOD, QUIET, STRONG, WARN, Line, clip, facts, line, safe, wrap

_MOST_LISTED = 30
_LABEL_WIDTH = 11
_PARAGRAPH = 1000  # `wrap` cuts a very long text short, and a rejection's note must be seen whole


def signoff_lines(history: History, width: int) -> Iterator[Line]:
    for record in history.damaged[:_MOST_LISTED]:
        yield from wrap(record.headline, width, f"{STRONG} {BAD}")
    replies = {thread.rejection.file: thread.replies for thread in history.threads}
    for number, signoff in enumerate(history.signoffs):
        if number < _MOST_LISTED or signoff.stands:
            yield from _exchange(signoff, replies.get(signoff.file, ()), width)
            yield from changed_files(signoff, width)
            yield from facts(_origin(signoff), width, _LABEL_WIDTH)
            yield []
    is_untrusted = any(each.trust is Trust.UNTRUSTED for each in history.signoffs)
    if is_untrusted and not history.knows_signers:
        hint = (
            "Every key is untrusted until the policy or --allowed-signers names the trusted ones."
        )
        yield from wrap(hint, width, QUIET)


def thread_lines(threads: Iterable[Thread], width: int) -> Iterator[Line]:
    for thread in threads:
        yield from ([], *_exchange(thread.rejection, thread.replies, width))


def answer_lines(thread: Thread, changes: Sequence[ClaimChange], width: int) -> Iterator[Line]:
    """What a reviewer must read before an approval ends this rejection."""
    yield from thread_lines([thread], width)
    yield from changed_files(thread.rejection, width)
    yield from change_lines(changes, width)


def objection_lines(history: History, claim: str | None, width: int) -> list[Line]:
    """A line for each of the first rejections that stand, with its note on `claim` if it has one."""
    lines = []
    for thread in [each for each in history.threads if each.stands][:2]:
        note = next((each.note for each in thread.claim_notes if each.row == claim), thread.note)
        answered = " (answered)" if thread.is_answered else ""
        text = f"Rejected by {thread.reviewer}{answered}: {' '.join(note.split())}"
        lines.append(line((clip(text, width), BAD)))
    return lines


def _exchange(signoff: Signoff, replies: Iterable[Reply], width: int) -> Iterator[Line]:
    yield from wrap(signoff.headline, width, f"{STRONG} {_colour(signoff)}")
    yield from facts((("  note", part) for part in _parts(signoff.notes)), width, _LABEL_WIDTH)
    for reply in replies:
        yield from wrap(f"{reply.headline}, {_minute(reply.time)}", width, ACCENT, "  → ")
        for part in _parts(reply.note.splitlines()):
            yield from wrap(part, width, lead=" " * _LABEL_WIDTH)


def _parts(notes: Iterable[str]) -> list[str]:
    return [part for note in notes for part in textwrap.wrap(note, _PARAGRAPH)]


def _colour(signoff: Signoff) -> str:
    if signoff.is_rejection:
        return BAD if signoff.stands else QUIET
    return GOOD if signoff.stands and signoff.counts else WARN


def _minute(time: str) -> str:
    return without_homes(time)[:16].replace("T", " ") + " UTC"


def _origin(signoff: Signoff) -> Iterator[tuple[str, str]]:
    yield "  time", f"{_minute(signoff.said.time)}, by the signer's word"
    yield "  key", signoff.key or "none"
    if signoff.distrust:
        yield "  trust", signoff.distrust.reason
    yield "  replay", safe(signoff.said.model_replay)
