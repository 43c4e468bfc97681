"""GitHub Actions workflow commands, which annotate the files of a pull request."""

from collections.abc import Iterator

from circuit_review.core.report.subject import Subject
from circuit_review.core.review.result import Finding, Status, Tone
from circuit_review.core.wording import counted

from ..output import plain
from .places import claims_path, repository_path, repository_place
from .selection import split_findings
from .sentences import annotation_text, claim_line, sentence

_ANNOTATIONS = 10  # of each kind: GitHub shows this many for a step, and drops the rest in silence
_KINDS = {Tone.REFUSED: "error", Tone.UNPROVEN: "warning", Tone.SUPPORTED: "notice"}
_LONGEST_MESSAGE = 4000  # the runner cuts one at 4,096 characters


def render(results: list[Subject]) -> str:
    total = sum(len(subject.review.findings) for subject in results)
    room = _ANNOTATIONS if total <= _ANNOTATIONS else _ANNOTATIONS - 1
    annotated, rest = split_findings(results, room)
    errors = [_finding(subject, finding) for subject, finding in annotated]
    if rest:
        left_out = counted(len(rest), "more finding")
        errors.append(f"::error title=circuit-review::{left_out} are listed in this step's log")
    by_tone = {Tone.REFUSED: errors, Tone.UNPROVEN: [*_rejections(results)], Tone.SUPPORTED: []}
    for tone, annotation in _verdicts(results):
        by_tone[tone].append(annotation)
    lines = [line for each in by_tone.values() for line in each[:_ANNOTATIONS]]
    for subject, finding in rest:
        place = repository_place(subject, finding)
        lines.append(plain(f"{finding.error_code} {place}: {sentence(finding)}"))
    lines += [plain(line) for subject in results for line in _log(subject)]
    return "\n".join(lines) + "\n"


def _finding(subject: Subject, finding: Finding) -> str:
    file, text = repository_path(subject, finding), annotation_text(subject, finding)
    return _annotation("error", file, finding.line, finding.error_code, [text])


def _rejections(results: list[Subject]) -> Iterator[str]:
    for subject in results:
        for rejection in subject.rejections:
            lines = [*rejection.lines, f"Level: {subject.review.level_text}."]
            yield _annotation("warning", claims_path(subject), None, "Sign-off", lines)


def _verdicts(results: list[Subject]) -> Iterator[tuple[Tone, str]]:
    """Of the bundles that pass: one for each stated claim, or else one for the bundle."""
    for subject in results:
        review = subject.review
        if review.status is not Status.PASS:
            continue
        told = [(row.tone, row.level_text, claim_line(row)) for row in review.rows if row.claim]
        for tone, level, text in told or [(review.tone, review.level_text, review.summary)]:
            yield tone, _annotation(_KINDS[tone], claims_path(subject), None, level, [text])


def _log(subject: Subject) -> Iterator[str]:
    """Each line starts with our own words, so that no text of a bundle is taken for a command."""
    review = subject.review
    yield f"{review.status.upper()}  {subject.path}  {review.summary}"
    yield from (f"  {claim_line(row)}" for row in review.rows if row.claim)
    for rejection in subject.rejections:
        yield f"  sign-off: {rejection.headline}"
        yield from (f"    {comment}" for comment in rejection.comments)


def _annotation(kind: str, file: str, line: int | None, title: str, lines: list[str]) -> str:
    text = "\n".join(map(plain, lines))  # `plain` spells out CR and LF
    if len(text) > _LONGEST_MESSAGE:
        text = text[:_LONGEST_MESSAGE] + "... The log has the rest."
    message = text.replace("%", "%25").replace("\n", "%0A")
    return f"::{kind} file={_property(file)},line={line or 1},title={_property(title)}::{message}"


def _property(text: str) -> str:
    return plain(text).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
