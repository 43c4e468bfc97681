"""A bundle's sign-offs as a report tells them."""

import re
from collections.abc import Iterator

from ..errors import ReviewError
from ..privacy import redact
from ..review.result import Review, Tone
from ..signoff.history import read_history
from ..signoff.policy import Policy
from ..signoff.progress import count_approvals, unreplayed
from ..signoff.store import Store
from ..signoff.types import History, Signoff, Thread
from ..signoff.verify import reasons_against
from .subject import Comment, Decided, Subject


def with_history(subject: Subject, store: Store, policy: Policy) -> Subject:
    review = subject.review
    try:
        history = read_history(subject.path, review, store)
    except ReviewError as error:
        headline = publishable(f"the sign-offs cannot be read: {error}")
        unread = Decided(headline, Tone.UNPROVEN, is_objection=True)
        return subject._replace(
            signoffs=(unread,), verification=Decided("not verified", Tone.UNPROVEN)
        )
    subject = subject._replace(signoffs=_signoffs(history))
    if not history.knows_signers:  # anyone can write a record, so none is summed up
        return subject
    owed = {row.replay_id for row in unreplayed(review, history)}
    return subject._replace(
        verification=_verification(review, history, policy),
        replayed=frozenset(row.replay_id for row in review.rows) - owed,
    )


def _verification(review: Review, history: History, policy: Policy) -> Decided:
    reasons = reasons_against(review, history, policy)
    comments = [Comment("Why not", publishable(reason)) for reason in reasons]
    comments.append(Comment("Policy", policy.demands("the team's listed reviewers")))
    if reasons:
        return Decided("not verified", Tone.UNPROVEN, comments=tuple(comments))
    names = ", ".join(count_approvals(history, policy).names)
    return Decided(publishable(f"verified: approved by {names}"), comments=tuple(comments))


def _signoffs(history: History) -> tuple[Decided, ...]:
    """The newest first. Whatever may hide a rejection is told as one, and decides nothing."""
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
