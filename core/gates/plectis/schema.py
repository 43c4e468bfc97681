"""Gate 1: is the row complete, well typed and free of private material?"""

import json
from collections.abc import Container, Iterator
from functools import lru_cache

from ...bundle.folder import ROWS_FILE
from ...claims.levels import Level
from ...jsonio import finite, strings
from ...privacy import may_hold_needle, quote, type_name
from ..private_text import private_text
from ..problem import Problem
from .documents import Documents
from .rows import (
    FORBIDDEN_FLAGS,
    GRAPH_REF,
    RECEIPT_REF,
    REQUIRED_REPLAY_FIELDS,
    SCORE,
    SUMMARY_REFS,
    Row,
    given,
    in_row,
)

_NEEDED_REFS = {
    "toy_prompt_ref": "TOY_PROMPT_REF_REQUIRED",
    GRAPH_REF: "MACHINE_READABLE_EDGES_REQUIRED",
    "causal_inhibition_delta_ref": "CAUSAL_DELTA_REQUIRED",
    "causal_injection_delta_ref": "CAUSAL_DELTA_REQUIRED",
    "target_ref": "TARGET_REF_REQUIRED",
}
_NEEDED_LISTS = {
    "sparse_feature_ids": "FEATURE_IDS_REQUIRED",
    "graph_nodes": "MACHINE_READABLE_EDGES_REQUIRED",
    "graph_edges": "MACHINE_READABLE_EDGES_REQUIRED",
}
_BACKED_CLAIMS = (
    ("transparency_claim", RECEIPT_REF, "INTERVENTION_RECEIPT_REQUIRED"),
    ("faithfulness_claim", "faithfulness_limit_ref", "FAITHFULNESS_REQUIRES_LIMITS"),
)
_ITEM_TYPES = {
    "sparse_feature_ids": str,
    SUMMARY_REFS: str,
    "graph_nodes": dict,
    "graph_edges": dict,
}
_DECLARABLE = (None, *Level)


def schema_gate(bundle: Documents) -> Iterator[Problem]:
    look_for_needles = may_hold_needle(bundle.texts[ROWS_FILE])
    first_use: dict[str, int] = {}
    for row in bundle.rows:
        value = bundle.documents[ROWS_FILE]["attribution_replays"][row.number]
        if not isinstance(value, dict):
            yield in_row(
                row, "REPLAY_FIELD_INVALID", f"the row is {type_name(value)}, not an object"
            )
            continue
        yield from row_problems(row, bundle.catalog)
        if look_for_needles and may_hold_needle(json.dumps(value).encode()):  # a shortcut
            for code, message, place in private_text(value):
                yield in_row(row, code, message, *place)
        name = row.replay_id
        first = first_use.setdefault(name, row.number) if name else row.number
        if first != row.number:
            yield in_row(
                row,
                "REPLAY_ID_DUPLICATE",
                f"row {first + 1} is also called {quote(name)}",
                "replay_id",
            )


def row_problems(row: Row, catalog: Container[str]) -> Iterator[Problem]:
    yield from _types(row)
    get = row.fields.get
    for field, code in _NEEDED_REFS.items():
        if not given(get(field)):
            yield in_row(row, code, f"`{field}` is not given", field)
    for field, code in _NEEDED_LISTS.items():
        if not get(field):
            yield in_row(row, code, f"`{field}` is empty", field)
    for field, code in FORBIDDEN_FLAGS.items():
        if get(field) is True:
            yield in_row(row, code, f"`{field}` is true", field)
    for claim, field, code in _BACKED_CLAIMS:
        if get(claim) is True and not given(get(field)):
            yield in_row(row, code, f"`{claim}` is true, but `{field}` is not given", field)
    for feature in row.graph.claimed:
        if feature not in catalog:
            message = f"feature {quote(feature)} is not in the catalog"
            yield in_row(row, "FEATURE_CATALOG_REF_REQUIRED", message, "sparse_feature_ids")
    field = "machine_readable_edges_present"
    if get(field) is not True:
        yield in_row(row, "MACHINE_READABLE_EDGES_REQUIRED", f"`{field}` is not true", field)
    score = finite(get(SCORE))
    if score is None or not 0 <= score <= 1:
        found = quote(get(SCORE)) if type(get(SCORE)) is not str else "text"
        yield in_row(
            row,
            "APPROXIMATION_SCORE_REQUIRED",
            f"the score is {found}, not a number from 0 to 1",
            SCORE,
        )
    if not any(map(str.strip, strings(get(SUMMARY_REFS)))):
        yield in_row(
            row, "FEATURE_VIS_SUMMARY_REQUIRED", f"`{SUMMARY_REFS}` is empty", SUMMARY_REFS
        )
    if get("body_in_receipt") is not False:
        yield in_row(
            row,
            "BODY_RECEIPT_BOUNDARY_REQUIRED",
            "`body_in_receipt` is not false",
            "body_in_receipt",
        )


@lru_cache(maxsize=256)  # the rows of a bundle come in few shapes
def _absent_and_mistyped(
    names: tuple[str, ...], types: tuple[type, ...]
) -> tuple[list[str], list[str]]:
    found = dict(zip(names, types, strict=True))
    absent, mistyped = [], []
    for field, allowed in REQUIRED_REPLAY_FIELDS.items():
        if field not in found:
            absent.append(field)
        elif found[field] not in allowed and field != SCORE:  # the score has its own code
            mistyped.append(field)
    return absent, mistyped


def _types(row: Row) -> Iterator[Problem]:
    def invalid(message: str, *place: str | int) -> Problem:
        return in_row(row, "REPLAY_FIELD_INVALID", message, *place)

    fields = row.fields
    absent, mistyped = _absent_and_mistyped(tuple(fields), tuple(map(type, fields.values())))
    if absent:
        names = ", ".join(f"`{field}`" for field in absent)
        yield in_row(row, "REPLAY_FIELD_REQUIRED", f"the row lacks {names}")
    for field in mistyped:
        wanted = type_name(REQUIRED_REPLAY_FIELDS[field][0]())
        yield invalid(f"`{field}` is {type_name(fields[field])}, not {wanted}", field)
    if type(fields.get("replay_id")) is str and not row.replay_id:
        yield invalid("`replay_id` is blank", "replay_id")
    for field, kind in _ITEM_TYPES.items():
        items = fields.get(field)
        for index, item in enumerate(items if type(items) is list else ()):
            if type(item) is not kind and not (item is None and field == SUMMARY_REFS):
                yield invalid(
                    f"`{field}` holds {type_name(item)}, not {type_name(kind())}", field, index
                )
    for index in row.unnamed_nodes:
        yield invalid("a node needs `node_id` and `node_kind` as text", "graph_nodes", index)
    if fields.get("claim_level") not in _DECLARABLE:
        yield invalid(f"`claim_level` is none of: {', '.join(Level)}", "claim_level")
    if type(fields.get("claim")) not in (dict, type(None)):
        yield invalid(f"`claim` is {type_name(fields['claim'])}, not an object", "claim")
