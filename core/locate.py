"""The line on which a value stands in a JSON document that is known to parse."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator

from .jsonio import Place

_skip_value = json.JSONDecoder().raw_decode
_PUNCTUATION = re.compile(r"[\s,:]*")


class Locator:
    def __init__(self, utf8: bytes) -> None:
        self._text = utf8.decode()
        self._line_starts = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", self._text))]
        # Containers are walked lazily and once, so any number of findings costs one pass.
        self._children: dict[int, tuple[dict[str | int, int], Iterator[tuple[str | int, int]]]] = {}

    def line(self, place: Place) -> int:
        """The line of the value at `place`, or of its nearest ancestor that exists."""
        offset = _next(self._text, 0)
        for step in place:
            if (child := self._child(offset, step)) is None:
                break
            offset = child
        return bisect_right(self._line_starts, offset)

    def _child(self, container: int, step: str | int) -> int | None:
        if container not in self._children:
            self._children[container] = {}, _walk(self._text, container)
        known, rest = self._children[container]
        while step not in known and (entry := next(rest, None)):
            known[entry[0]] = entry[1]
        return known.get(step)


def _next(text: str, offset: int) -> int:
    match = _PUNCTUATION.match(text, offset)
    return match.end() if match else offset


def _walk(text: str, container: int) -> Iterator[tuple[str | int, int]]:
    offset, index = _next(text, container + 1), 0
    while text[container] in "[{" and text[offset] not in "]}":
        step: str | int = index
        if text[container] == "{":
            step, offset = _skip_value(text, offset)
            offset = _next(text, offset)
        yield step, offset
        offset, index = _next(text, _skip_value(text, offset)[1]), index + 1
