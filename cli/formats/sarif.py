"""SARIF 2.1.0, as GitHub code scanning reads it."""

import os
import re
from urllib.parse import quote

from circuit_review.core import VERSION
from circuit_review.core.codes import CODES, PREFIX
from circuit_review.core.jsonio import Json, dump
from circuit_review.core.privacy import visible
from circuit_review.core.review.result import Checked, Finding, Status
from circuit_review.core.wording import counted

from ..output import complain
from .places import repository_path
from .selection import split_findings
from .text import sentence

_RESULTS = 25_000  # GitHub refuses a run with more


def render(results: list[Checked]) -> str:
    rules = [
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
    kept, rest = split_findings(results, _RESULTS)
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
        "results": [_result(checked, finding) for checked, finding in kept],
    }
    return dump(
        {
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [run],
        },
        4,
    )


def _result(checked: Checked, finding: Finding) -> Json:
    artifact = {"uri": quote(os.fsencode(repository_path(checked, finding)))}
    # In a SARIF message, square brackets make links and braces make placeholders.
    text = re.sub(
        r"[{}]", r"\g<0>\g<0>", re.sub(r"[\[\]\\]", r"\\\g<0>", visible(sentence(finding)))
    )
    return {
        "ruleId": finding.error_code,
        "level": "error",
        "message": {"text": text},
        "locations": [
            {
                "physicalLocation": {
                    "artifactLocation": artifact,
                    "region": {"startLine": finding.line or 1},
                }
            }
        ],
    }
