"""GitHub Actions workflow commands, which annotate the files of a pull request."""

from circuit_review.core.review import Checked

from ..output import plain
from .places import repository_path
from .text import sentence


def render(results: list[Checked]) -> str:
    lines = []
    for checked in results:
        for finding in checked.review.findings:
            file = _data(repository_path(checked, finding)).replace(":", "%3A").replace(",", "%2C")
            place = f"file={file},line={finding.line or 1},title={finding.error_code}"
            lines.append(f"::error {place}::{_data(sentence(finding))}")
        lines.append(f"{checked.review.status.upper()}  {plain(checked.path)}  {checked.review.summary}")
    return "\n".join(lines) + "\n"


def _data(text: str) -> str:
    return plain(text).replace("%", "%25")  # `plain` has spelled out CR and LF
