"""The JSON around a finding. It is drawn from the parsed value, so that text can be masked whatever its spelling."""

import json
from collections.abc import Iterator

from circuit_review.core.gates.plectis.rows import REQUIRED_REPLAY_FIELDS, admits_private_material
from circuit_review.core.jsonio import Json
from circuit_review.core.privacy import REDACTED, needle_kind, redact

from .lines import BAD, QUIET, STRONG, Line, clip, line

_MOST_ITEMS = 60
_DEEPEST = 6
Steps = tuple[str, ...]


def excerpt(document: Json, pointer: str, width: int) -> tuple[list[Line], int]:
    """The top-level item that `pointer` lies in, and the number of the line that it points at."""
    steps = tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
    value: object = document
    place: Steps = ()
    if (
        len(steps) > 1
        and isinstance(items := document.get(steps[0]), list)
        and steps[1].isdecimal()
    ):
        value, place = items[int(steps[1])], steps[:2]
    elif steps and steps[0] in document and isinstance(document[steps[0]], dict):
        value, place = document[steps[0]], steps[:1]
    found = list(_lines(value, place, "", steps, hidden=False))
    on_way = [number for number, (at, _) in enumerate(found) if at == steps[: len(at)]]
    target = max(on_way, key=lambda number: len(found[number][0]))
    lines = [
        line("  ", clip("  " * (len(at) - len(place)) + text, width - 2)) for at, text in found
    ]
    lines[target] = line(("▸ " + lines[target][1].text, f"{STRONG} {BAD}"))
    return [line((clip("/" + "/".join(map(redact, place)), width), QUIET)), *lines], target + 1


def _lines(
    value: object, place: Steps, label: str, wanted: Steps, hidden: bool
) -> Iterator[tuple[Steps, str]]:
    if not isinstance(value, dict | list) or not value:
        shown = (REDACTED if hidden else redact(value)[:500]) if isinstance(value, str) else value
        yield place, label + json.dumps(shown, ensure_ascii=False)
        return
    is_object = isinstance(value, dict)
    items = (
        list(value.items())
        if isinstance(value, dict)
        else [(str(n), item) for n, item in enumerate(value)]
    )
    opening, closing = "{}" if is_object else "[]"
    if len(place) >= _DEEPEST:
        yield place, f"{label}{opening}…{closing}"
        return
    yield place, label + opening
    hidden = hidden or (isinstance(value, dict) and admits_private_material(value))
    kept = [
        (k, item)
        for n, (k, item) in enumerate(items)
        if n < _MOST_ITEMS or (*place, k) == wanted[: len(place) + 1]
    ]
    for key, item in kept:
        name = REDACTED if hidden and key not in REQUIRED_REPLAY_FIELDS else redact(key)
        private = is_object and ("prompt_body" in key or needle_kind(key) or redact(key) != key)
        below = _lines(
            REDACTED if private else item, (*place, key), f'"{name}": ' * is_object, wanted, hidden
        )
        yield from below
    if len(kept) < len(items):
        yield (*place, "…"), f"… {len(items) - len(kept):,} more"
    yield place, closing
