"""What a report is made from, and the words that every format uses for it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..jsonio import Json
from ..review.result import Review, RowReview, Tone
from ..wording import counted

if TYPE_CHECKING:
    from .document import CircuitDrawing, GraphDrawing

PASSING_ROWS_SHOWN = 50


class Comment(NamedTuple):
    """A note, or a reply to one."""

    lead: str  # such as "note", "on some-claim" or "reply by Ada"
    text: str

    def __str__(self) -> str:
        return f"{self.lead}: {self.text}"


class Decided(NamedTuple):
    """A sign-off, in words that are safe to publish."""

    headline: str
    tone: Tone | None = None  # green is kept for claims, so an approval has none
    date: str = ""
    comments: tuple[Comment, ...] = ()
    is_objection: bool = False  # a rejection that stands, or what may hide one
    thread: Json | None = None  # of a rejection, as `verify` gives it to programs

    @property
    def lines(self) -> list[str]:
        return [self.headline, *map(str, self.comments)]


class Subject(NamedTuple):
    """One bundle of a report."""

    path: str
    review: Review
    receipt_reused: bool = False
    signoffs: tuple[Decided, ...] = ()
    # What `verify` would say, and the claims that a trusted approver has replayed in full.
    verification: Decided | None = None
    replayed: frozenset[str] = frozenset()
    drawings: Mapping[int, GraphDrawing | CircuitDrawing] = {}  # by row

    @property
    def rejections(self) -> list[Decided]:
        return [each for each in self.signoffs if each.is_objection]


def tally(subjects: Sequence[Subject]) -> str:
    statuses = Counter(subject.review.status for subject in subjects)
    counts = ", ".join(f"{count:,} {status}" for status, count in sorted(statuses.items()))
    return f"{counted(len(subjects), 'bundle')}: {counts}"


def verdict(row: RowReview) -> str:
    """A claim's colour in words, with its level."""
    if row.failed_gates:
        return f"blocked ({row.level_text})"
    if row.tone is Tone.SUPPORTED:
        return f"supported: {row.level_text}"
    if row.tone is Tone.REFUSED:
        return row.level_text
    if row.is_shown_in_part:
        return f"shown only in part: {row.level_text}"
    if row.passport:
        return f"not shown: {row.level_text}"
    return "well formed, with no evidence to grade"


def wording(row: RowReview) -> str:
    """On one line. It is empty where the bundle states none."""
    return " ".join(row.claim.wording.split()) if row.claim else ""


def rows_shown(rows: Sequence[RowReview]) -> list[int]:
    """The numbers of every row that fails or states a claim, and of the first of the others."""
    return [
        number
        for number, row in enumerate(rows)
        if number < PASSING_ROWS_SHOWN or row.claim or row.tone is Tone.REFUSED
    ]
