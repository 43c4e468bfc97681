"""When a decision ends."""

from dataclasses import replace

from .changes import claims_differ
from .types import Ending, Signoff, Trust


def with_endings(signoffs: list[Signoff]) -> list[Signoff]:
    # The records that no later one by their author lists. Only among these does a clock decide.
    last_words = {
        each.payload_digest
        for each in signoffs
        if not any(_lists(other, each) and _speaks_for(other, each) for other in signoffs)
    }

    def follows(later: Signoff, earlier: Signoff) -> bool:
        if _lists(later, earlier):
            return True
        are_unordered = later.payload_digest in last_words and earlier.payload_digest in last_words
        return are_unordered and _clock(later) > _clock(earlier)

    def ending(signoff: Signoff) -> Ending | None:
        own = (
            other for other in signoffs if _speaks_for(other, signoff) and follows(other, signoff)
        )
        if any(_replaces(later, signoff) for later in own):
            return Ending.REPLACED
        if signoff.is_rejection and any(_resolves(other, signoff) for other in signoffs):
            return Ending.RESOLVED
        return None

    return [replace(each, ending=ending(each)) for each in signoffs]


def _lists(later: Signoff, earlier: Signoff) -> bool:
    return earlier.payload_digest in later.said.supersedes


def _clock(signoff: Signoff) -> tuple[str, bool]:
    """A rejection wins a tie."""
    return signoff.said.time, signoff.is_rejection


def _speaks_for(later: Signoff, earlier: Signoff) -> bool:
    """Whether `later` can be believed to come from the author of `earlier`."""
    same_name = later.said.reviewer == earlier.said.reviewer
    if earlier.trust is Trust.UNTRUSTED and later.key == earlier.key:
        return same_name or later.trust is Trust.TRUSTED  # the first name may have been a slip
    return same_name and _may_overrule(later, earlier)


def _may_overrule(later: Signoff, earlier: Signoff) -> bool:
    if earlier.counts:
        return later.trust is Trust.TRUSTED
    return later.trust is not Trust.UNSIGNED or earlier.trust is Trust.UNSIGNED


def _replaces(later: Signoff, earlier: Signoff) -> bool:
    """Whether its author's later decision ends `earlier`."""
    if later.is_current:
        return True
    if not earlier.is_rejection:
        return later.is_rejection
    # A decision on a revision says nothing of a return to what was rejected.
    return earlier.is_revised or not claims_differ(later.said, earlier.said)


def _resolves(approval: Signoff, rejection: Signoff) -> bool:
    return (
        not approval.is_rejection
        and rejection.payload_digest in approval.said.resolves
        and _may_overrule(approval, rejection)
        and claims_differ(approval.said, rejection.said)
        and rejection.is_revised
    )
