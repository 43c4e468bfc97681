"""Finds home folders, keys and raw bodies in a parsed claim."""

from collections.abc import Iterator

from ..jsonio import Place
from ..privacy import needle_kind


def private_text(value: object, place: Place = ()) -> Iterator[tuple[str, str, Place]]:
    """Each find as a code, a message and its place."""
    if isinstance(value, str):
        kind = needle_kind(value)
        if kind:
            yield "PRIVATE_OR_RAW_BODY_FORBIDDEN", f"a value holds {kind}", place
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from private_text(item, (*place, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            kind = needle_kind(key)
            if kind:
                yield "PRIVATE_OR_RAW_BODY_FORBIDDEN", f"a key names {kind}", (*place, key)
                continue
            if key == "prompt_body":
                yield "TOY_PROMPT_REF_REQUIRED", "the row carries its prompt inline", (*place, key)
            yield from private_text(item, (*place, key))
