"""SARIF 2.1.0, as GitHub code scanning reads it."""

import os
import re
from urllib.parse import quote

from circuit_review.core import VERSION
from circuit_review.core.codes import CODES, PREFIX
from circuit_review.core.jsonio import Json, dump
from circuit_review.core.privacy import visible
from circuit_review.core.review import ERROR, Checked, Finding

from .places import repository_path
from .text import sentence


def render(results: list[Checked]) -> str:
    rules = [
        {
            "id": PREFIX + name,
            "name": name.title().replace("_", ""),
            "shortDescription": {"text": code.meaning},
            "fullDescription": {"text": f"{code.meaning} This is checked at the {code.gate} stage."},
            "help": {"text": code.fix},
            "defaultConfiguration": {"level": "error"},
        }
        for name, code in CODES.items()
    ]
    run = {
        "tool": {"driver": {"name": "circuit-review", "version": VERSION, "rules": rules}},
        "invocations": [{"executionSuccessful": all(each.review.status != ERROR for each in results)}],
        "results": [_result(checked, finding) for checked in results for finding in checked.review.findings],
    }
    return dump({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}, 4)


def _result(checked: Checked, finding: Finding) -> Json:
    artifact = {"uri": quote(os.fsencode(repository_path(checked, finding)))}
    # In a SARIF message, square brackets make links and braces make placeholders.
    text = re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\[\]\\]", r"\\\g<0>", visible(sentence(finding))))
    return {
        "ruleId": finding.error_code,
        "level": "error",
        "message": {"text": text},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": finding.line or 1}}}],
    }
