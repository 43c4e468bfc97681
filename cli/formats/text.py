"""For people. No line starts with a bundle's own text, which a CI runner could take for a command."""

import os
from collections import Counter
from collections.abc import Iterator

from circuit_review.core.codes import GATES, PREFIX
from circuit_review.core.review.result import Checked, Finding, RowReview, Status
from circuit_review.core.wording import counted

from ..output import BOLD, DIM, GREEN, RED, has_colour, paint, plain

_PASSING_ROWS_SHOWN = 50
_WIDEST_ID = 48


def render(results: list[Checked]) -> str:
    colour = has_colour()
    blocks = ["\n".join(_bundle(checked, colour)) + "\n" for checked in results]
    if len(results) > 1:
        blocks.append(tally(results) + "\n")
    return "\n".join(blocks)


def tally(results: list[Checked]) -> str:
    statuses = Counter(checked.review.status for checked in results)
    return f"{counted(len(results), 'bundle')}: " + ", ".join(
        f"{n:,} {name}" for name, n in sorted(statuses.items())
    )


def rows_shown(rows: tuple[RowReview, ...]) -> list[RowReview]:
    """Every failing row, and the first of those that pass."""
    return [
        row for number, row in enumerate(rows) if row.failed_gates or number < _PASSING_ROWS_SHOWN
    ]


def sentence(finding: Finding) -> str:
    subject = f"row {finding.replay_id}: " if finding.replay_id else ""
    return f"{subject}{finding.message}. Fix: {finding.fix}"


def _bundle(checked: Checked, colour: bool) -> Iterator[str]:
    review = checked.review
    verdict = paint(
        review.status.upper(), f"{BOLD};{GREEN if review.status == Status.PASS else RED}", colour
    )
    yield f"{verdict}  {plain(checked.path)}  {review.summary}"
    if review.bundle_digest:
        yield paint(
            f"  {review.bundle_digest}{'  (from the cache)' * checked.receipt_reused}", DIM, colour
        )
    if rows := rows_shown(review.rows):
        names = [plain(row.replay_id) for row in rows]
        width = min(max(map(len, [*names, "row"])), _WIDEST_ID)
        yield paint(f"    {'row':<{width}}  {'  '.join(GATES)}  level", DIM, colour)
        for name, row in zip(names, rows, strict=True):
            cells = (
                paint("FAIL".ljust(len(gate)), RED, colour)
                if gate in row.failed_gates
                else "pass".ljust(len(gate))
                for gate in GATES
            )
            mark = paint("✗", RED, colour) if row.failed_gates else paint("✓", GREEN, colour)
            yield f"  {mark} {name:<{width}}  {'  '.join(cells)}  {row.level_text}"
    if hidden := len(review.rows) - len(rows):
        yield f"    and {counted(hidden, 'more passing row')}"
    if cases := review.negative_cases:
        yield f"  negative cases: {sum(cases.values())} of {len(cases)} refused, as each must be"
    for finding in review.findings:
        place = plain(os.path.normpath(os.path.join(checked.path, finding.place)))
        code = finding.error_code.removeprefix(PREFIX)
        yield f"  {paint('✗ ' + code, RED, colour)} {place}: {plain(sentence(finding))}"
