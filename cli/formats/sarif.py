"""SARIF 2.1.0, as GitHub code scanning reads it."""

import os
import re
from urllib.parse import quote

from circuit_review.core import VERSION
from circuit_review.core.codes import CODES, PREFIX
from circuit_review.core.jsonio import Json, dump
from circuit_review.core.privacy import visible
from circuit_review.core.report.subject import Decided, Subject
from circuit_review.core.review.result import Finding, Status
from circuit_review.core.wording import counted

from ..output import complain
from .places import claims_path, repository_path
from .selection import split_findings
from .sentences import annotation_text, claim_line

_RESULTS = 25_000  # GitHub refuses a run with more
_REJECTED = "SIGNOFF_REJECTED"
_REJECTED_RULE: Json = {
    "id": _REJECTED,
    "name": "SignoffRejected",
    "shortDescription": {"text": "A reviewer rejects this bundle."},
    "fullDescription": {"text": "A reviewer's rejection stands, or a sign-off cannot be read."},
    "help": {"text": "Answer the notes, and ask for another review. `verify` says more."},
    "defaultConfiguration": {"level": "warning"},
}


def render(results: list[Subject]) -> str:
    rules: list[Json] = [
        {
            "id": PREFIX + name,
            "name": name.title().replace("_", ""),
            "shortDescription": {"text": code.meaning},
            "fullDescription": {
                "text": f"{code.meaning} This is checked at the {code.gate} stage."
            },
            "help": {"text": code.fix},
            "defaultConfiguration": {"level": "error"},
        }
        for name, code in CODES.items()
    ]
    rejections = [_rejection(subject, each) for subject in results for each in subject.rejections]
    del rejections[_RESULTS // 2 :]
    if rejections:
        rules.append(_REJECTED_RULE)
    kept, rest = split_findings(results, _RESULTS - len(rejections))
    invocation: Json = {
        "executionSuccessful": all(each.review.status != Status.ERROR for each in results)
    }
    if rest:
        left_out = counted(len(rest), "finding")
        notice = f"the SARIF leaves out {left_out}, as GitHub takes {_RESULTS:,}; --format json gives all"
        invocation["toolExecutionNotifications"] = [
            {"level": "warning", "message": {"text": notice}}
        ]
        complain(notice)
    run = {
        "tool": {"driver": {"name": "circuit-review", "version": VERSION, "rules": rules}},
        "invocations": [invocation],
        "results": [*(_finding(subject, finding) for subject, finding in kept), *rejections],
        "properties": {"bundles": [*map(_verdict, results)]},
    }
    return dump(
        {
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [run],
        },
        4,
    )


def _verdict(subject: Subject) -> Json:
    """It is no result, because GitHub makes an alert of each of those."""
    review = subject.review
    return {
        "path": repository_path(subject),
        "status": review.status,
        "tone": review.tone,
        "summary": review.summary,
        "claims": [claim_line(row) for row in review.rows if row.claim],
    }


def _finding(subject: Subject, finding: Finding) -> Json:
    file, text = repository_path(subject, finding), annotation_text(subject, finding)
    return _result(finding.error_code, "error", [text], file, finding.line)


def _rejection(subject: Subject, rejection: Decided) -> Json:
    lines = [*rejection.lines, f"Level: {subject.review.level_text}."]
    return _result(_REJECTED, "warning", lines, claims_path(subject), None)


def _result(rule: str, level: str, lines: list[str], file: str, line: int | None) -> Json:
    # In a SARIF message, square brackets make links and braces make placeholders.
    text = re.sub(r"[\[\]\\]", r"\\\g<0>", "\n".join(map(visible, lines)))
    place = {
        "artifactLocation": {"uri": quote(os.fsencode(file))},
        "region": {"startLine": line or 1},
    }
    return {
        "ruleId": rule,
        "level": level,
        "message": {"text": re.sub(r"[{}]", r"\g<0>\g<0>", text)},
        "locations": [{"physicalLocation": place}],
    }
