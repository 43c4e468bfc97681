"""The checks that belong to no one row: protocol, policy and catalog."""

from collections.abc import Iterator
from itertools import zip_longest

from ...bundle.folder import CATALOG_FILE, POLICY_FILE, PROTOCOL_FILE, ROWS_FILE
from ...jsonio import objects, strings
from ...privacy import quote
from ..problem import Problem
from .documents import Documents
from .rows import EXPORT_FLAGS, given

ROUTE = "mechanistic_interpretability_circuit_attribution_replay"
IMPORT_STATUS = "real_runtime_receipt_landed"
REQUIRED_AUTHORITY = (
    "public_runtime_receipt_required",
    "public_toy_transformer_runtime_authorized",
)


def bundle_problems(bundle: Documents) -> Iterator[Problem]:
    if not bundle.rows:
        key = "attribution_replays"
        yield Problem(
            "REPLAY_ROWS_REQUIRED", f"`{key}` is not a list of one or more rows", ROWS_FILE, (key,)
        )
    for code, key, message in _protocol(bundle):
        yield Problem(code, f"`{key}` {message}", PROTOCOL_FILE, (key,), gate="bundle")
    yield from _policy(bundle.documents[POLICY_FILE].get("authority_ceiling"))
    for index, entry in objects(bundle.documents[CATALOG_FILE].get("features")):
        for flag, code in EXPORT_FLAGS.items():
            if entry.get(flag):
                message = f"catalog entry {quote(entry.get('feature_id'))} sets `{flag}`"
                yield Problem(code, message, CATALOG_FILE, ("features", index, flag), gate="bundle")


def _protocol(bundle: Documents) -> Iterator[tuple[str, str, str]]:
    """Each fault as a code, its key and a message."""
    get = bundle.documents[PROTOCOL_FILE].get
    for code, key, required in (
        ("PROTOCOL_ROUTE_REQUIRED", "selected_route_id", ROUTE),
        ("BODY_IMPORT_STATUS_REQUIRED", "body_import_status", IMPORT_STATUS),
    ):
        if get(key) != required:
            yield code, key, f"is {quote(get(key))}"
    if not any(map(given, strings(get("target_refs")))):
        yield "TARGET_REF_REQUIRED", "target_refs", "lists nothing"
    record = get("body_import_verification")
    if (
        not isinstance(record, dict)
        or record.get("status") != "pass"
        or record.get("body_in_receipt") is not False
    ):
        message = "does not record a pass without a body"
        yield "BODY_IMPORT_VERIFICATION_REQUIRED", "body_import_verification", message
    selected = get("selected_pattern_ids")
    ids = [row.fields.get("replay_id") for row in bundle.rows]
    if selected is not None and selected != ids:
        message = _first_difference(selected, ids)
        yield "SELECTED_PATTERN_IDS_MISMATCH", "selected_pattern_ids", message


def _first_difference(selected: object, ids: list[object]) -> str:
    pairs = zip_longest(selected if isinstance(selected, list) else [], ids)
    for place, (listed, actual) in enumerate(pairs, 1):
        if listed != actual:
            stated = "nothing" if listed is None else quote(listed)
            found = "missing" if actual is None else quote(actual)
            return f"lists {stated} in place {place}, but row {place} is {found}"
    return f"lists {quote(selected)} in place 1, but row 1 is missing"


def _policy(ceiling: object) -> Iterator[Problem]:
    granted = ceiling if isinstance(ceiling, dict) else {}
    for key in dict.fromkeys((*REQUIRED_AUTHORITY, *granted)):
        needed = key in REQUIRED_AUTHORITY
        if granted.get(key) is not needed:
            message = f"{quote(key)} must be {quote(needed)}"
            yield Problem(
                "AUTHORITY_CEILING_REQUIRED", message, POLICY_FILE, ("authority_ceiling", key)
            )
