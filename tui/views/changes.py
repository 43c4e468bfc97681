"""What has changed since a sign-off, as old → new."""

import re
from collections.abc import Iterator, Sequence
lazy from difflib import SequenceMatcher

from rich.cells import cell_len

from circuit_review.core.privacy import redact, visible, without_homes
from circuit_review.core.review.diff import (
    ChangeKind,
    ClaimChange,
    FieldChange,
    Section,
    changes_summary,
)
from circuit_review.core.signoff.changes import Change
from circuit_review.core.signoff.types import Signoff
from circuit_review.core.wording import counted

from ..opened import Opened
from .claim import wording
from .lines import ACCENT, QUIET, STRONG, WARN, Line, facts, fit, heading, line, width_of, wrap

MARKS = {ChangeKind.CHANGED: "~", ChangeKind.ADDED: "+", ChangeKind.UNKNOWN: "?"}
_MEASURED = (Section.FIGURES, Section.OTHER)
_MOST_LISTED = 30
_MOST_WORDS = 400  # comparing words takes time that grows with the square of this
_NONE = "(none)"
_PARTIAL = "That sign-off did not keep the claim, so more may have changed than is shown."


def revision_lines(opened: Opened, number: int | None, width: int) -> Iterator[Line]:
    """How the selected claim has changed, but for its figures; and the claims that are gone."""
    assert opened.revision
    since, changes, _ = opened.revision
    summary = changes_summary(changes, len(opened.inspection.review.rows))
    said = since.said
    title = f"Since {without_homes(said.reviewer)} {said.decision.past_tense} it: {summary}"
    yield from wrap(title, width, WARN)
    change = opened.change_of(number)
    if number is not None:
        if not change or all(each.section is not Section.WORDING for each in change.fields):
            yield from wrap(wording(opened.inspection, number), width, STRONG)
        if change:
            stated = tuple(each for each in change.fields if each.section not in _MEASURED)
            yield from _field_lines(change._replace(fields=stated), width)
            if len(stated) < len(change.fields):
                yield from wrap("Its figures or files have changed; they are listed below.", width)
        else:
            yield from wrap("This claim and the files that it cites are unchanged.", width, QUIET)
    yield from change_lines([each for each in changes if each.kind is ChangeKind.REMOVED], width)


def figure_lines(change: ClaimChange | None, width: int) -> Iterator[Line]:
    """A new run moves dozens of figures, so they come after what people wrote."""
    measured = tuple(each for each in change.fields if each.section in _MEASURED) if change else ()
    if change and measured:
        yield from ([], heading("Figures", width))
        yield from _field_lines(change._replace(fields=measured, is_partial=False), width)


def change_lines(changes: Sequence[ClaimChange], width: int) -> Iterator[Line]:
    for change in changes[:_MOST_LISTED]:
        yield from ([], heading(change.id, width, change.kind), *_field_lines(change, width))
    if len(changes) > _MOST_LISTED:
        yield line((f"and {counted(len(changes) - _MOST_LISTED, 'more claim')}", QUIET))


def changed_files(signoff: Signoff, width: int) -> list[Line]:
    files = list(signoff.changes.items())
    details = [
        ("  changed", f"{redact(path)} (line ends only)")
        if change is Change.LINE_ENDS
        else (f"  {change}", redact(path))
        for path, change in files[:_MOST_LISTED]
    ]
    if len(files) > _MOST_LISTED:
        details.append(("", f"and {counted(len(files) - _MOST_LISTED, 'more file')}"))
    return facts(details, width, 11)


def _field_lines(change: ClaimChange, width: int) -> Iterator[Line]:
    label_width = min(max((len(each.label) for each in change.fields), default=0) + 2, width // 4)
    for field in change.fields:
        yield from _old_to_new(field, (fit(field.label, label_width - 1) + " ", QUIET), width)
    if change.is_partial:
        yield from wrap(_PARTIAL, width, WARN)


def _old_to_new(field: FieldChange, label: tuple[str, str], width: int) -> list[Line]:
    old, new = field.old or _NONE, field.new or _NONE
    inline = line(label, old, " → ", (new, f"{STRONG} {ACCENT}"))
    is_sentence = field.section in (Section.WORDING, Section.LIMITS)
    if width_of(inline) <= width and not is_sentence:
        return [inline]
    old_lead, new_lead = line(label, "  "), line(" " * len(label[0]), ("→ ", STRONG))
    old_words, new_words = (re.findall(r"\S+", visible(text)) for text in (old, new))
    room = width - width_of(old_lead)
    words = [*old_words, *new_words]
    if len(words) > _MOST_WORDS or any(cell_len(word) > room for word in words):
        return [*wrap(old, width, QUIET, old_lead), *wrap(new, width, lead=new_lead)]
    return [
        *_marked(old_words, new_words, (QUIET, "strike"), old_lead, width),
        *_marked(new_words, old_words, ("", f"{STRONG} underline {ACCENT}"), new_lead, width),
    ]


def _marked(
    words: list[str], other: list[str], styles: tuple[str, str], lead: Line, width: int
) -> list[Line]:
    """`styles` are for the words that `other` has too, and for those that it lacks."""
    blocks = SequenceMatcher(None, words, other, autojunk=False).get_matching_blocks()
    shared = {place for start, _, size in blocks for place in range(start, start + size)}
    lines = [list(lead)]
    for place, word in enumerate(words):
        if width_of(lines[-1]) + cell_len(word) > width:
            lines.append(line(" " * width_of(lead)))
        lines[-1] += line((word, styles[0] if place in shared else styles[1]), " ")
    return lines
