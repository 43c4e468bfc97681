"""The table of bundles."""

import os
from collections.abc import Collection

from circuit_review.core.privacy import scrub
from circuit_review.core.queue import CHECKING, Entry
from circuit_review.core.review.result import Status
from circuit_review.core.wording import counted

from .lines import BAD, QUIET, STRONG, Line, clip, fit, heading, line, spread
from .plots import meter
from .verdicts import SHORT_LEVELS, finding_lines, folder_name, signoff_word, verdict


def bundle_name(path: str, roots: list[str]) -> str:
    name = (
        path.removeprefix(os.path.join(os.path.normpath(roots[0]), "")) if len(roots) == 1 else path
    )
    return folder_name(path) if name == "." else scrub(name)


def progress_line(entries: Collection[Entry], width: int) -> Line:
    done = [entry for entry in entries if entry.status != CHECKING]
    failing, waiting = (
        sum(entry.status != Status.PASS for entry in done),
        sum(entry.needs_attention for entry in done),
    )
    left = line(
        " ",
        (counted(len(entries), "bundle"), STRONG),
        f"  {failing:,} failing, {waiting:,} undecided",
    )
    if len(done) == len(entries):
        return left
    return spread(
        left, line(f"checked {len(done):,} ", meter(len(done) / len(entries), 16), " "), width
    )


class QueueTable:
    def __init__(self, longest_name: int, width: int) -> None:
        self._width, self._roomy = width, width >= 110
        self._gates, self._level = (34, 26) if self._roomy else (13, 14)
        self._name = max(
            min(max(longest_name, 6) + 1, width - 11 - self._gates - self._level - 19), 10
        )

    def head(self) -> Line:
        titles = (
            fit("bundle", self._name + 1)
            + fit("failing", self._gates)
            + fit("lowest level" if self._roomy else "level", self._level)
        )
        return line((f"verdict    {titles}sign-off", QUIET))

    def row(self, entry: Entry, name: str) -> Line:
        text, colour = verdict(entry.status, entry.tone)
        start = line(
            (fit(text, 11), colour),
            (fit(name, self._name, keep_end=True), BAD * (entry.status == Status.ERROR)),
            " ",
        )
        if entry.status in (Status.ERROR, CHECKING):
            cause = entry.findings[0].brief if entry.findings else entry.summary
            return line(start, (clip(cause, self._width - self._name - 12), BAD))
        level = (
            entry.level_text
            if self._roomy
            else SHORT_LEVELS.get(entry.level_text, entry.level_text)
        )
        gates = (fit(", ".join(entry.failing_gates), self._gates - 1) + " ", BAD)
        return line(
            start,
            gates,
            (fit(level, self._level), "" if entry.level else QUIET),
            signoff_word(entry.signoff),
        )


def preview_lines(entry: Entry, name: str, width: int) -> list[Line]:
    title = heading(clip(name, width // 3, keep_end=True), width, entry.summary)
    return [title, *finding_lines(entry.findings, width, name_rows=True)[0]]
