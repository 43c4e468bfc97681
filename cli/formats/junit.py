"""JUnit XML: a suite for each bundle, with a case for each row and one for the rest."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from circuit_review.core.privacy import visible
from circuit_review.core.report.subject import Subject, verdict
from circuit_review.core.review.result import Finding, RowReview, Status, Tone

from .places import repository_path
from .sentences import claim_line, sentence

_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(results: list[Subject]) -> str:
    root = Element("testsuites", name="circuit-review")
    root.extend(map(_suite, results))
    for element in (root, *root):
        for key, tag in _COUNTS.items():
            element.set(key, str(sum(1 for _ in element.iter(tag))))
    indent(root)
    body = str(tostring(root, "us-ascii"), "ascii")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _suite(subject: Subject) -> Element:
    review, name = subject.review, visible(repository_path(subject))
    by_row: dict[int | None, list[Finding]] = {}
    for finding in review.findings:
        by_row.setdefault(finding.row, []).append(finding)
    suite = Element("testsuite", name=name)

    def case(title: str, findings: list[Finding]) -> Element:
        added = SubElement(suite, "testcase", classname=name, name=visible(title))
        if findings:
            added.set("file", visible(repository_path(subject, findings[0])))
            added.set("line", str(findings[0].line or 1))
        return added

    wide = by_row.get(None, [])
    first = case("bundle-wide checks", wide)
    if wide:
        tag = "error" if review.status is Status.ERROR else "failure"
        _outcome(first, tag, wide[0].error_code, _lines(wide))
    for number, row in enumerate(review.rows):
        # GitLab drops cases that share a name, so each row's carries its number.
        findings = by_row.get(number, [])
        _judge(case(f"row {number + 1}: {row.replay_id}", findings), row, findings)
    for number, rejection in enumerate(subject.rejections, 1):
        # A rejection fails `verify`, and not the check.
        added = case(f"sign-off {number}: {rejection.headline}", [])
        _outcome(added, "skipped", "; ".join(rejection.lines), rejection.lines)
    SubElement(suite, "system-out").text = review.summary
    return suite


def _judge(case: Element, row: RowReview, findings: list[Finding]) -> None:
    """Viewers show a plain case in green, a skipped one in amber and a failure in red."""
    if row.failed_gates:
        causes = _lines(findings) or ["A bundle-wide finding fails this row."]
        message = f"fails {', '.join(row.failed_gates)}; level: {row.level_text}"
        _outcome(case, "failure", message, [*causes, claim_line(row)])
    elif row.tone is Tone.SUPPORTED:
        SubElement(case, "system-out").text = visible(claim_line(row))
    else:
        tag = "failure" if row.tone is Tone.REFUSED else "skipped"
        _outcome(case, tag, verdict(row), [claim_line(row)])


def _outcome(case: Element, tag: str, message: str, lines: list[str]) -> None:
    SubElement(case, tag, message=visible(message)).text = "\n".join(map(visible, lines))


def _lines(findings: list[Finding]) -> list[str]:
    return [f"{each.error_code} {each.place}: {sentence(each)}" for each in findings]
