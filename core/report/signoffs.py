"""A bundle's sign-offs as a report tells them."""

import re
from collections.abc import Iterator

from ..errors import ReviewError
from ..privacy import redact
from ..review.result import Review, Tone
from ..signoff.history import read_history
from ..signoff.store import Store
from ..signoff.types import Signoff, Thread
from .subject import Comment, Decided


def signoffs_of(bundle: str, review: Review, store: Store) -> tuple[Decided, ...]:
    """The newest first. Whatever may hide a rejection is told as one, and decides nothing."""
    try:
        history = read_history(bundle, review, store)
    except ReviewError as error:
        headline = publishable(f"the sign-offs cannot be read: {error}")
        return (Decided(headline, Tone.UNPROVEN, is_objection=True),)
    threads = {thread.rejection.payload_digest: thread for thread in history.threads}
    decided = [_decided(each, threads.get(each.payload_digest)) for each in history.signoffs]
    for record in history.damaged:
        headline = publishable(record.headline)
        decided.append(Decided(headline, Tone.UNPROVEN, is_objection=record.may_hide_rejection))
    return tuple(decided)


def publishable(text: str) -> str:
    """A path takes only its own word with it, so that the rest of a note reaches the author."""
    without_paths = re.sub(r"\S+", lambda word: _unless_path(word[0]), text)
    return redact(" ".join(without_paths.split()))


def _unless_path(word: str) -> str:
    bare = word.lstrip("`'\"([<")
    return redact(bare) if re.search(r"[/\\]", bare) and redact(bare) != bare else word


def _decided(signoff: Signoff, thread: Thread | None) -> Decided:
    is_objection = signoff.is_rejection and signoff.stands
    return Decided(
        headline=publishable(signoff.headline),
        tone=Tone.REFUSED if is_objection else None,
        date=publishable(signoff.said.time)[:10],
        comments=(*_notes(signoff), *_replies(thread)),
        is_objection=is_objection,
        thread=thread.to_json() if thread else None,
    )


def _notes(signoff: Signoff) -> Iterator[Comment]:
    if signoff.said.note.strip():
        yield Comment("note", publishable(signoff.said.note))
    for row in signoff.said.rows:
        if row.note:
            yield Comment(f"on {redact(row.replay_id)}", publishable(row.note))


def _replies(thread: Thread | None) -> Iterator[Comment]:
    for reply in thread.replies if thread else ():
        yield Comment(publishable(reply.headline), publishable(reply.note))
