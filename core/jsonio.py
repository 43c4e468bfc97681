"""Reading and writing JSON."""

import json
import math
import re
from typing import Any

import jiter

from .errors import InputError
from .privacy import quote, type_name

Json = dict[str, Any]
Place = tuple[str | int, ...]  # the keys and indices that lead to a value


def decode(data: bytes, file: str) -> str:
    """The text of a UTF-8 or UTF-16 file, with or without a byte order mark."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(file, "is not UTF-8 or UTF-16 text; save it as UTF-8", line) from None


def as_utf8(data: bytes, file: str) -> bytes:
    return data if json.detect_encoding(data) == "utf-8" else decode(data, file).encode()


def parse_json(data: bytes, file: str, first_line: int = 1) -> object:
    """Parse one JSON value. NaN and Infinity are read; a repeated key and deep nesting are not."""
    try:
        return jiter.from_json(as_utf8(data, file), allow_inf_nan=True, catch_duplicate_keys=True)
    except ValueError as error:
        cause, _, place = str(error).rpartition(" at line ")
        line, _, column = place.partition(" column ")
        if repeated := re.fullmatch(r'Detected duplicate key "(.*)"', cause, re.DOTALL):
            cause = f"the key {quote(repeated[1])} is repeated"
        elif cause == "recursion limit exceeded":
            cause = "nests deeper than the limit of 200 levels"
        elif "hex escape" in cause:
            cause = f"has a \\u escape that is half of a surrogate pair (column {column})"
        elif not data.strip():
            cause = "is empty"
        else:
            cause = f"is not valid JSON: {cause} (column {column})"
        raise InputError(file, cause, max(int(line), 1) + first_line - 1) from None


def parse_object(data: bytes, file: str, first_line: int = 1) -> Json:
    value = parse_json(data, file, first_line)
    if not isinstance(value, dict):
        raise InputError(file, f"holds {type_name(value)}, not a JSON object", first_line)
    return value


def finite(value: object) -> float | None:
    """The value as a float if it is a finite JSON number; booleans are not numbers."""
    if type(value) is float:
        return value if math.isfinite(value) else None
    return float(value) if type(value) is int and abs(value) < 1e308 else None


def objects(value: object) -> list[tuple[int, Json]]:
    """The objects in what should be a list of them, each with its index."""
    return (
        [(i, item) for i, item in enumerate(value) if type(item) is dict]
        if isinstance(value, list)
        else []
    )


def strings(value: object) -> list[str]:
    return [item for item in value if type(item) is str] if isinstance(value, list) else []


def dump(value: object, depth: int = 2) -> str:
    """ASCII JSON, indented for `depth` levels and then one item a line, which is fast and easy to diff."""
    return _indented(value, depth, "\n") + "\n"


_compact = json.JSONEncoder(allow_nan=False, check_circular=False).encode


def _indented(value: object, depth: int, newline: str) -> str:
    if not depth or not value or not isinstance(value, dict | list | tuple):
        return _compact(value)
    inner = newline + "  "
    if isinstance(value, dict):
        items = (
            f"{_compact(key)}: {_indented(item, depth - 1, inner)}" for key, item in value.items()
        )
        return "{" + inner + ("," + inner).join(items) + newline + "}"
    return (
        "["
        + inner
        + ("," + inner).join(_indented(item, depth - 1, inner) for item in value)
        + newline
        + "]"
    )
