"""The fields of a Plectis row."""

from circuit_review.core.gates.plectis.rows import REQUIRED_REPLAY_FIELDS, admits_private_material
from circuit_review.core.jsonio import Json
from circuit_review.core.privacy import type_name
from circuit_review.core.wording import counted

from .claim import WITHHELD
from .lines import QUIET, WARN, Line, facts, safe, wrap


def field_lines(fields: Json, width: int) -> list[Line]:
    if admits_private_material(fields):
        return wrap(WITHHELD, width, WARN)
    known = [field for field in REQUIRED_REPLAY_FIELDS if field in fields]
    label_width = min(max(map(len, REQUIRED_REPLAY_FIELDS)) + 1, width // 2)
    lines = facts(((field, _value(fields[field])) for field in known), width, label_width)
    if len(fields) > len(known):
        others = counted(len(fields) - len(known), "other field")
        lines += wrap(f"and {others}; v shows the JSON", width, QUIET)
    return lines


def _value(value: object) -> str:
    if isinstance(value, list):
        return counted(len(value), "item")
    if isinstance(value, str):
        return safe(value)
    return type_name(value) if isinstance(value, dict) or value is None else str(value).lower()[:40]
