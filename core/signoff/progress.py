"""How far a bundle's review has come under a policy, and whose turn it is."""

from enum import StrEnum
from typing import NamedTuple

from ..privacy import without_homes
from ..review.outcomes import ReplayStatus
from ..review.result import Review, RowReview, Status
from .policy import Policy
from .types import History, Signoff


class Turn(StrEnum):
    """Who must act next, from the most pressing for this reviewer to the least."""

    MINE = "needs me"
    AUTHOR = "waiting for the author"
    OTHERS = "waiting for others"  # this reviewer has done their part
    DONE = "approved"
    UNKNOWN = ""  # the bundle has not been judged


class Approvals(NamedTuple):
    names: tuple[str, ...] = ()  # who approves these bytes, the earliest first; one name a key
    needed: int = 1

    @property
    def are_enough(self) -> bool:
        return len(self.names) >= self.needed

    def __str__(self) -> str:
        """Such as `1 of 2`."""
        return f"{len(self.names)} of {self.needed}"


def count_approvals(history: History, policy: Policy) -> Approvals:
    """Where no signers are known, it takes each record at its word, which `verify` never does."""
    names: dict[str | None, str] = {}
    for approval in reversed(_heeded_approvals(history)):
        signer = approval.key if history.knows_signers else approval.said.reviewer
        names.setdefault(signer, without_homes(approval.said.reviewer))
    people = {name.casefold(): name for name in names.values()}
    return Approvals(tuple(people.values()), policy.approvals)


def unreplayed(review: Review, history: History) -> list[RowReview]:
    """The claims that no approver of these bytes has replayed in full, with agreement."""
    agreed = {
        row.replay_id
        for approval in _heeded_approvals(history)
        for row in approval.said.rows
        if row.model_replay == ReplayStatus.AGREED
    }
    return [row for row in review.rows if not row.has_table or row.replay_id not in agreed]


def whose_turn(review: Review, history: History, policy: Policy, reviewer: str) -> Turn:
    if review.status is Status.ERROR:
        return Turn.AUTHOR
    if any(record.may_hide_rejection for record in history.damaged):
        return Turn.MINE
    threads = [each for each in history.threads if each.stands and history.heeds(each.rejection)]
    # A rejection of these very claims can be ended by nobody but the one who wrote it.
    unrevised = [thread for thread in threads if not thread.rejection.is_revised]
    if any(thread.reviewer == reviewer and thread.is_answered for thread in unrevised):
        return Turn.MINE
    if unrevised:
        return Turn.OTHERS if all(thread.is_answered for thread in unrevised) else Turn.AUTHOR
    if review.status is Status.BLOCKED:
        return Turn.MINE  # to tell the author why, by rejecting it

    owed = unreplayed(review, history) if policy.require_replay else []
    if owed:
        return Turn.MINE if all(row.has_table for row in owed) else Turn.AUTHOR
    approvals = count_approvals(history, policy)
    if approvals.are_enough and not threads:
        return Turn.DONE
    return Turn.OTHERS if reviewer in approvals.names else Turn.MINE


def _heeded_approvals(history: History) -> list[Signoff]:
    return [each for each in history.approvals if history.heeds(each)]
