"""What a rule yields. It becomes a `Finding` once it is located and redacted."""

from typing import NamedTuple

from ..bundle.folder import ROWS_FILE
from ..bundle.rows import Row
from ..locate import Place


class Problem(NamedTuple):
    code: str
    message: str  # values from the bundle enter only through `quote`
    file: str
    place: Place = ()
    row: int | None = None  # None: it holds for the whole bundle
    line: int | None = None
    gate: str | None = None  # where it is not the catalogue's


def in_row(row: Row, code: str, message: str, *place: str | int) -> Problem:
    return Problem(code, message, ROWS_FILE, ("attribution_replays", row.number, *place), row.number)
