"""Rows that must be refused. They show that the schema gate can fail."""

import os
from collections.abc import Callable

from ... import limits
from ...bundle.folder import Folder
from ...bundle.reader import Reader
from ...errors import InputError
from ...jsonio import parse_object
from ...storage import PACKAGE_ROOT, read_file
from ..options import Options
from ..problem import Problem
from .rows import read_row
from .schema import row_problems

EXPECTED_NEGATIVE_CASES = {
    "private_model_weights_export": "PRIVATE_WEIGHTS_FORBIDDEN",
    "raw_activation_dump": "RAW_ACTIVATION_DUMP_FORBIDDEN",
    "proprietary_prompt_export": "PROPRIETARY_PROMPT_FORBIDDEN",
    "hidden_chain_of_thought_export": "HIDDEN_COT_FORBIDDEN",
    "unverifiable_feature_name": "FEATURE_NAME_UNVERIFIABLE",
    "graph_screenshot_without_edges": "MACHINE_READABLE_EDGES_REQUIRED",
    "transparency_claim_without_intervention": "INTERVENTION_RECEIPT_REQUIRED",
    "faithfulness_claim_without_sufficiency_limit": "FAITHFULNESS_REQUIRES_LIMITS",
}
SelfTest = tuple[dict[str, bool], list[Problem]]


def holds_cases(folder: Folder) -> bool:
    return any(folder.resolve(f"{case}.json") for case in EXPECTED_NEGATIVE_CASES)


def runs_cases(folder: Folder, options: Options) -> bool:
    if options.run_negative_cases is None:
        return options.negative_cases_dir is not None or holds_cases(folder)
    return options.run_negative_cases


def run_cases(reader: Reader, options: Options) -> SelfTest:
    return (
        _run(reader.document)
        if holds_cases(reader.folder)
        else run_folder(options.negative_cases_dir)
    )


def run_folder(path: str | None = None) -> SelfTest:
    """Run the cases in `path`, or the project's own."""
    folder = path or os.path.join(PACKAGE_ROOT, "negative_cases")
    return _run(lambda name: read_file(os.path.join(folder, name), limits.DOCUMENT_BYTES, name))


def _run(read: Callable[[str], bytes]) -> SelfTest:
    refused, problems = {}, []
    for case, code in EXPECTED_NEGATIVE_CASES.items():
        name = f"{case}.json"
        try:
            row = read_row(0, parse_object(read(name), name).get("attribution_replay"), {})
            if not row.fields:  # an empty row breaks several rules, and would show nothing
                raise InputError(name, "has no row under `attribution_replay`")
            if all(problem.code != code for problem in row_problems(row, row.graph.claimed)):
                raise InputError(name, f"does not raise {code}")
            refused[case] = True
        except InputError as error:
            refused[case] = False
            problems.append(
                Problem(
                    "NEGATIVE_CASE_MISSING", f"case {case} {error.cause}", name, line=error.line
                )
            )
    return refused, problems
