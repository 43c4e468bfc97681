"""Markdown, for a pull request's comment or a job's summary."""

import re
from collections.abc import Iterator

from circuit_review.core.codes import GATES, PREFIX
from circuit_review.core.review.result import Checked, Review
from circuit_review.core.wording import counted
from circuit_review.tui.views.glyphs import to_ascii

from ..output import plain
from .places import repository_path, repository_place
from .text import rows_shown, tally

_SUMMARY_BYTES = (
    1_000_000  # GitHub refuses a step's summary past 1 MiB; the rest is for the step's own text
)
_SHORTENED = "This report is shortened to fit a job summary. `--format json` gives all of it."


def render(results: list[Checked]) -> str:
    return next(report for report in _ever_shorter(results) if _fits(report))


def _fits(report: str) -> bool:
    return len(report.encode()) <= _SUMMARY_BYTES and len(to_ascii(report)) <= _SUMMARY_BYTES


def _ever_shorter(results: list[Checked]) -> Iterator[str]:
    """The whole report, then with fewer rows and findings for each bundle, then with fewer bundles."""
    heading = f"## circuit-review\n\n{tally(results)}"
    yield _report(heading, results, most=None)
    heading += f"\n\n{_SHORTENED}"
    for most in (1000, 100, 10, 1):
        yield _report(heading, results, most)
    worst_first = sorted(results, key=lambda checked: -checked.review.status.exit_code)
    count = len(results)
    while count:
        count //= 2
        yield _report(
            f"{heading} Left out are {tally(worst_first[count:])}.", worst_first[:count], most=1
        )


def _report(heading: str, results: list[Checked], most: int | None) -> str:
    lines = [heading]
    for checked in results:
        review = checked.review
        lines.append(
            f"\n### {review.status.upper()} {_code(repository_path(checked))}\n\n{review.summary}"
        )
        lines += _rows(review, most)
        lines += _findings(checked, most)
    return "\n".join(lines) + "\n"


def _rows(review: Review, most: int | None) -> Iterator[str]:
    rows = rows_shown(review.rows)
    if most is not None:
        rows = sorted(rows, key=lambda row: not row.failed_gates)[:most]
    if rows:
        yield f"\n| row | {' | '.join(GATES)} | level |\n" + "| --- " * (len(GATES) + 2) + "|"
    for row in rows:
        cells = " | ".join("**FAIL**" if gate in row.failed_gates else "pass" for gate in GATES)
        name = _code(row.replay_id).replace("|", "\\|")
        yield f"| {name} | {cells} | {row.level_text} |"
    passing_left_out = review.rows_passed - sum(not row.failed_gates for row in rows)
    failing_left_out = len(review.rows) - len(rows) - passing_left_out
    if failing_left_out:
        yield f"\nAnd {counted(failing_left_out, 'more failing row')}."
    if passing_left_out:
        yield f"\nAnd {counted(passing_left_out, 'more passing row')}."


def _findings(checked: Checked, most: int | None) -> Iterator[str]:
    findings = checked.review.findings[:most]
    if findings:
        yield ""
    for finding in findings:
        code = finding.error_code.removeprefix(PREFIX)
        place = _code(repository_place(checked, finding))
        row = f", row {_code(finding.replay_id)}" if finding.replay_id else ""
        yield f"- **{code}** at {place}{row}: {_code(finding.message)}. {finding.fix}"
    left_out = len(checked.review.findings) - len(findings)
    if left_out:
        yield f"\nAnd {counted(left_out, 'more finding')}."


def _code(text: str) -> str:
    """A code span, in which no link, mention or tag comes alive."""
    text = plain(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
