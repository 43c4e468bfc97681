"""For people. No line starts with a bundle's own text, which a CI runner could take for a command."""

import os
from collections.abc import Iterator

from circuit_review.core.codes import GATES, PREFIX
from circuit_review.core.report.subject import Subject, rows_shown, tally, wording
from circuit_review.core.review.result import Review, RowReview, Tone
from circuit_review.core.wording import counted

from ..output import BOLD, DIM, GREEN, RED, has_colour, paint, plain
from .sentences import sentence

_WIDEST_ID = 48
_COLOURS = {Tone.SUPPORTED: GREEN, Tone.UNPROVEN: "33", Tone.REFUSED: RED}
_MARKS = {Tone.SUPPORTED: "✓", Tone.UNPROVEN: "○", Tone.REFUSED: "✗"}


def render(results: list[Subject]) -> str:
    colour = has_colour()
    blocks = ["\n".join(_bundle(subject, colour)) + "\n" for subject in results]
    if len(results) > 1:
        blocks.append(tally(results) + "\n")
    return "\n".join(blocks)


def _bundle(subject: Subject, colour: bool) -> Iterator[str]:
    review = subject.review
    status = paint(review.status.upper(), f"{BOLD};{_COLOURS[review.tone]}", colour)
    yield f"{status}  {plain(subject.path)}  {review.summary}"
    if review.bundle_digest:
        source = "  (from the cache)" if subject.receipt_reused else ""
        yield paint(f"  {review.bundle_digest}{source}", DIM, colour)
    yield from _rows(review, colour)
    if review.negative_cases:
        refused, cases = sum(review.negative_cases.values()), len(review.negative_cases)
        yield f"  negative cases: {refused} of {cases} refused, as each must be"
    for finding in review.findings:
        place = plain(os.path.normpath(os.path.join(subject.path, finding.place)))
        code = finding.error_code.removeprefix(PREFIX)
        yield f"  {paint('✗ ' + code, RED, colour)} {place}: {plain(sentence(finding))}"
    for rejection in subject.rejections:
        yield "  " + paint(f"✗ {plain(rejection.headline)}", RED, colour)
        yield from (f"      {plain(str(comment))}" for comment in rejection.comments)


def _rows(review: Review, colour: bool) -> Iterator[str]:
    rows = [review.rows[number] for number in rows_shown(review.rows)]
    names = [plain(row.replay_id) for row in rows]
    title = "claim" if any(row.claim for row in rows) else "row"
    width = min(max(map(len, [*names, title])), _WIDEST_ID)
    if rows:
        yield paint(f"    {title:<{width}}  {'  '.join(GATES)}  level", DIM, colour)
    for name, row in zip(names, rows, strict=True):
        mark = paint(_MARKS[row.tone], _COLOURS[row.tone], colour)
        level = paint(row.level_text, _COLOURS[row.tone], colour)
        gates = "  ".join(_gate(row, gate, colour) for gate in GATES)
        yield f"  {mark} {name:<{width}}  {gates}  {level}"
        if wording(row):
            yield f"      claim: {plain(wording(row))}"
        if row.passport:
            yield f"      doubt: {plain(row.doubt)}"
    if len(rows) < len(review.rows):
        yield f"    and {counted(len(review.rows) - len(rows), 'more passing row')}"


def _gate(row: RowReview, gate: str, colour: bool) -> str:
    if gate in row.failed_gates:
        return paint("FAIL".ljust(len(gate)), RED, colour)
    return "pass".ljust(len(gate))
