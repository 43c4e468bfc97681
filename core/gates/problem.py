"""What a rule yields. It becomes a `Finding` once it is located and redacted."""

from typing import NamedTuple

from ..errors import InputError
from ..jsonio import Place


class Problem(NamedTuple):
    code: str
    message: str  # values from the bundle enter only through `quote`
    file: str
    place: Place = ()
    row: int | None = None  # None: it holds for the whole bundle
    line: int | None = None
    gate: str | None = None  # where it is not the catalogue's


def invalid_evidence(error: InputError, row: int) -> Problem:
    return Problem("EVIDENCE_INVALID", error.cause, error.file, row=row, line=error.line)
