"""GitHub Actions workflow commands, which annotate the files of a pull request."""

from circuit_review.core.review.result import Checked, Finding
from circuit_review.core.wording import counted

from ..output import plain
from .places import repository_path, repository_place
from .selection import split_findings
from .text import sentence

_ANNOTATIONS = 10  # GitHub shows this many for a step, and drops the rest in silence


def render(results: list[Checked]) -> str:
    total = sum(len(checked.review.findings) for checked in results)
    room = _ANNOTATIONS if total <= _ANNOTATIONS else _ANNOTATIONS - 1
    annotated, rest = split_findings(results, room)
    lines = [_annotation(checked, finding) for checked, finding in annotated]
    if rest:
        left_out = counted(len(rest), "more finding")
        lines.append(f"::error title=circuit-review::{left_out} are listed in this step's log")
    for checked, finding in rest:
        lines.append(
            plain(f"{finding.error_code} {repository_place(checked, finding)}: {sentence(finding)}")
        )
    for checked in results:
        lines.append(
            f"{checked.review.status.upper()}  {plain(checked.path)}  {checked.review.summary}"
        )
    return "\n".join(lines) + "\n"


def _annotation(checked: Checked, finding: Finding) -> str:
    file = _data(repository_path(checked, finding)).replace(":", "%3A").replace(",", "%2C")
    place = f"file={file},line={finding.line or 1},title={finding.error_code}"
    return f"::error {place}::{_data(sentence(finding))}"


def _data(text: str) -> str:
    return plain(text).replace("%", "%25")  # `plain` has spelled out CR and LF
