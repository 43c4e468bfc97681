"""Markdown, for a pull request's comment or a job's summary."""

import re
from collections.abc import Iterator

from circuit_review.core.codes import GATES, PREFIX
from circuit_review.core.review import Checked, counted

from ..output import plain
from .places import repository_path
from .text import rows_shown, tally


def render(results: list[Checked]) -> str:
    return "\n".join([f"## circuit-review\n\n{tally(results)}", *(t for each in results for t in _bundle(each))]) + "\n"


def _bundle(checked: Checked) -> Iterator[str]:
    review = checked.review
    yield f"\n### {review.status.upper()} {_code(repository_path(checked))}\n\n{review.summary}"
    if rows := rows_shown(review.rows):
        yield f"\n| row | {' | '.join(GATES)} | level |\n" + "| --- " * (len(GATES) + 2) + "|"
    for row in rows:
        cells = " | ".join("**FAIL**" if gate in row.failed_gates else "pass" for gate in GATES)
        name = _code(row.replay_id).replace("|", "\\|")
        yield f"| {name} | {cells} | {row.level_text} |"
    if hidden := len(review.rows) - len(rows):
        yield f"\nAnd {counted(hidden, 'more passing row')}."
    if review.findings:
        yield ""
    for finding in review.findings:
        where = f", row {_code(finding.replay_id)}" if finding.replay_id else ""
        place = repository_path(checked, finding) + f":{finding.line}" * bool(finding.line)
        code = finding.error_code.removeprefix(PREFIX)
        yield f"- **{code}** at {_code(place)}{where}: {_code(finding.message)}. {finding.fix}"


def _code(text: str) -> str:
    """A code span, in which no link, mention or tag comes alive."""
    text = plain(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
