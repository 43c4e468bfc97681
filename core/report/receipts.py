"""The stored views of a review: result, board and validation."""

import os
from collections import Counter

from .. import VERSION
from ..bundle.discover import is_bundle
from ..codes import GATES
from ..errors import InputError
from ..jsonio import Json, dump
from ..privacy import scrub
from ..review.result import Checked, Review, RowReview
from ..storage import is_inside, sha256, write_atomic

RECEIPT_FORMAT_VERSION = 1
CARD_OMITTED_FULL_PAYLOAD_KEYS = ("rows", "findings", "inputs", "source_modules", "negative_cases")
_SOURCE_SCOPE = (
    "body_text_included",
    "model_weights_included",
    "activations_included",
    "prompts_included",
    "hidden_reasoning_included",
    "live_model_access",
    "release_authorized",
)


def result(review: Review) -> Json:
    """It holds no path and no time, so one bundle gives the same bytes anywhere."""
    cases = review.negative_cases or {}
    return {
        **_header("result", review),
        "options": {
            "strict": review.strict,
            "min_level": review.min_level and review.min_level.value,
        },
        "level_text": review.level_text,
        "tone": review.tone.value,
        **_counts(review),
        "expected_missing": [case for case, refused in cases.items() if not refused],
        "toy": review.toy,
        "findings": [finding._asdict() for finding in review.findings],
        "rows": [_row(row) for row in review.rows],
        "negative_cases": cases,
        "source_modules": {
            "verified_count": len(review.verified_modules),
            "module_ids": [name for name, _ in review.verified_modules],
            "material_classes": sorted({kind for _, kind in review.verified_modules}),
            "scope": dict.fromkeys(_SOURCE_SCOPE, False),
        },
        "inputs": review.inputs,
    }


def report_entry(checked: Checked) -> Json:
    return {
        "path": scrub(checked.path),
        "receipt_reused": checked.receipt_reused,
        **result(checked.review),
    }


def result_card(result: Json) -> Json:
    """A result without its bulky keys."""
    return {
        key: value for key, value in result.items() if key not in CARD_OMITTED_FULL_PAYLOAD_KEYS
    }


def refuse_inside(out: str, bundle: str) -> None:
    if is_bundle(bundle) and is_inside(out, bundle):
        raise InputError(
            out, "lies inside a bundle, whose digest it would change; choose another folder"
        )


def write_receipts(review: Review, out: str) -> None:
    """validation.json comes last and holds the others' digests, so a reader can tell a complete set."""
    full = result(review)
    failures = Counter(gate for row in review.rows for gate in row.failed_gates)
    board = {
        **_header("board", review),
        **_counts(review),
        "rows_blocked_by_gate": {gate: failures[gate] for gate in GATES},
        "rows_by_level": Counter(row.level_text for row in review.rows),
    }
    files = {"result.json": dump(full).encode(), "board.json": dump(board).encode()}
    validation = {
        **_header("validation", review),
        "negative_cases": {
            "run": len(full["negative_cases"]),
            "expected_missing": full["expected_missing"],
        },
        "receipts": {name: sha256(data) for name, data in files.items()},
    }
    for name, data in {**files, "validation.json": dump(validation).encode()}.items():
        write_atomic(os.path.join(out, name), data)


def _header(kind: str, review: Review) -> Json:
    return {
        "format": f"circuit-review/{kind}",
        "format_version": RECEIPT_FORMAT_VERSION,
        "tool_version": VERSION,
        "status": review.status.value,
        "bundle_digest": review.bundle_digest,
        "body_in_receipt": False,
        "release_authorized": False,
    }


def _counts(review: Review) -> Json:
    return {
        "row_count": len(review.rows),
        "rows_passed": review.rows_passed,
        "cited_files": review.cited_files,
        "cited_files_absent": review.cited_files_absent,
        "findings_by_code": Counter(finding.error_code for finding in review.findings),
    }


def _row(row: RowReview) -> Json:
    return {
        "replay_id": row.replay_id,
        "status": "blocked" if row.failed_gates else "pass",
        "gates": row.gates,
        "level": row.passport and row.passport.level.value,
        "level_text": row.level_text,
        "tone": row.tone.value,
        "path_count": row.path_count,
        "strongest_path": row.strongest_path,
        "cited_files": row.cited_files,
        "cited_files_absent": row.cited_files_absent,
        "evidence": str(row.evidence),
        "passport": row.passport and row.passport.to_json(for_receipt=True),
        "graph": row.graph,
        **({"claim": row.claim._asdict(), "remarks": row.remarks} if row.claim else {}),
    }
