"""The table of bundles."""

import os
from collections import Counter
from collections.abc import Collection

from circuit_review.core.privacy import scrub
from circuit_review.core.queue import CHECKING, Entry
from circuit_review.core.review.result import Status
from circuit_review.core.signoff.progress import Turn
from circuit_review.core.wording import counted

from .lines import BAD, QUIET, STRONG, Line, clip, fit, line, spread
from .plots import meter
from .queue_preview import claim_text
from .verdicts import folder_name, review_word, short_level, verdict

_VERDICT = 11
_ROOMY = 120


def bundle_name(path: str, roots: list[str]) -> str:
    name = path
    if len(roots) == 1:
        name = path.removeprefix(os.path.join(os.path.normpath(roots[0]), ""))
    return folder_name(path) if name == "." else scrub(name)


def progress_line(entries: Collection[Entry], reviewer: str, width: int) -> Line:
    turns = Counter(entry.turn for entry in entries)
    mine = turns[Turn.MINE]
    failing = sum(entry.status in (Status.BLOCKED, Status.ERROR) for entry in entries)
    counts = f"  {mine:,} {'needs' if mine == 1 else 'need'} me, {failing:,} failing"
    left = line(" ", (counted(len(entries), "bundle"), STRONG), counts)
    checked = sum(entry.status != CHECKING for entry in entries)
    if checked < len(entries):
        right = line(f"checked {checked:,} ", meter(checked / len(entries), 16), " ")
    else:
        right = line((f"reviewing as {clip(scrub(reviewer), 28)} " if reviewer else "", QUIET))
    return spread(left, right, width)


def turn_title(turn: Turn) -> str:
    return turn.capitalize() or "Being checked"


class QueueTable:
    """A wide one also has room for the first claim of each bundle."""

    def __init__(self, longest_name: int, width: int) -> None:
        self._width = width
        self._is_roomy = width >= _ROOMY
        self._level = 22
        self._review = 32 if self._is_roomy else 20
        room = width - _VERDICT - self._level - self._review - 2
        self._name = max(min(max(longest_name, 6), room, 40), 10)
        self._claim = room - self._name if self._is_roomy else 0
        if not self._is_roomy:
            self._review += room - self._name

    def head(self) -> Line:
        titles = [
            fit("verdict", _VERDICT),
            fit("bundle", self._name + 2),
            fit("level", self._level),
            fit("sign-offs", self._review),
            fit("claim", self._claim),
        ]
        return line(("".join(titles), QUIET))

    def row(self, entry: Entry, name: str) -> Line:
        text, colour = verdict(entry.status, entry.tone)
        start = line((fit(text, _VERDICT), colour), fit(name, self._name, keep_end=True), "  ")
        if entry.status in (Status.ERROR, CHECKING):
            cause = entry.findings[0].brief if entry.findings else entry.summary
            return line(start, (clip(cause, self._width - self._name - _VERDICT - 2), BAD))
        level = short_level(entry.level_text)
        if entry.failing_gates and level != "not supported":
            level = f"fails {', '.join(entry.failing_gates)}"
        word, style = review_word(entry.signoff, entry.approvals, entry.rejected_by)
        claim = claim_text(entry.claims[0]) if entry.claims else ""
        return line(
            start,
            (fit(level, self._level - 1) + " ", colour),
            (fit(word, self._review - 1) + " ", style),
            (clip(claim, self._claim), QUIET),
        )
