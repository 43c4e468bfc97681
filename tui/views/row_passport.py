"""A row's passport, with what the reviewer's own replay found."""

from collections.abc import Iterator

import msgspec

from circuit_review.core.protocols.passport import Passport
from circuit_review.core.review.outcomes import Outcome, with_replay
from circuit_review.core.wording import counted

from .evidence import evidence_lines
from .lines import BAD, Line, wrap
from .passport import passport_lines

_MOST_DIFFERENCES = 8


def replayed_passport_lines(
    passport: Passport, outcome: Outcome | None, width: int
) -> Iterator[Line]:
    if outcome and outcome.differences:
        count = counted(outcome.difference_count, "difference")
        yield from wrap(f"✗ MODEL_REPLAY_MISMATCH: {count}", width, BAD)
        for difference in outcome.differences[:_MOST_DIFFERENCES]:
            yield from wrap(str(difference), width, BAD, "  ")
    yield from passport_lines(with_replay(passport, outcome), width)


def control_lines(passport: Passport, width: int) -> list[Line]:
    """The shuffles, the curve and the worst pairs, which lie far down a whole passport."""
    controls = msgspec.structs.replace(passport, charts=(), splits={}, groups={})
    return list(evidence_lines(controls, width))[1:]
