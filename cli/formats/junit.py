"""JUnit XML: a suite for each bundle, with a case for each row and one for the rest."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from circuit_review.core.privacy import visible
from circuit_review.core.review.result import Checked, Finding, Status

from .places import repository_path
from .text import sentence


def render(results: list[Checked]) -> str:
    root = Element("testsuites", name="circuit-review")
    root.extend(map(_suite, results))
    for element in (root, *root):
        for key, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(key, str(sum(1 for _ in element.iter(tag))))
    indent(root)
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n' + str(tostring(root, "us-ascii"), "ascii") + "\n"
    )


def _suite(checked: Checked) -> Element:
    review, name = checked.review, visible(repository_path(checked))
    by_row: dict[int | None, list[Finding]] = {}
    for finding in review.findings:
        by_row.setdefault(finding.row, []).append(finding)
    suite = Element("testsuite", name=name)
    # GitLab drops cases that share a name, so each row's carries its number.
    cases = [("bundle-wide checks", by_row.get(None, []), "")]
    cases += [
        (f"row {number + 1}: {row.replay_id}", by_row.get(number, []), ", ".join(row.failed_gates))
        for number, row in enumerate(review.rows)
    ]
    for title, findings, gates in cases:
        case = SubElement(suite, "testcase", classname=name, name=visible(title))
        if findings:
            case.attrib |= {
                "file": visible(repository_path(checked, findings[0])),
                "line": str(findings[0].line or 1),
            }
        if findings or gates:
            message = f"fails {gates}" if gates else findings[0].error_code
            failure = SubElement(
                case, "error" if review.status == Status.ERROR else "failure", message=message
            )
            lines = (
                visible(f"{each.error_code} {each.place}: {sentence(each)}") for each in findings
            )
            failure.text = "\n".join(lines) or "A bundle-wide finding fails this row."
    SubElement(suite, "system-out").text = review.summary
    return suite
