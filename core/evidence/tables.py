"""Measurements as a file: one record for each pair of prompts, and one column for each condition."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from .. import limits
from ..errors import InputError
from ..jsonio import Json, parse_object
from ..privacy import quote
from ..records import Records, cell_text, column_name, record_batches
from .measurements import PARTIAL_RUNS, Condition, Floats, Measurements, Run, parse_condition
from .table_checks import checked

LARGEST_VALUE = 1e100
_PATCHES = (Run.DENOISE, Run.NOISE, Run.CIRCUIT, Run.CIRCUIT_MEAN)
_HEADER_WORDS = (Run.CLEAN, Run.CORRUPT, *_PATCHES)
_OTHER_NAMES = {"rival_noise": Run.RIVAL.value, "joint_noise": Run.JOINT.value}
_FORMULA_START = re.compile(r"'*[=+@\t\r]|'*-(?![\d.]+$)")


def read_evidence(data: bytes, file: str) -> Measurements | Json:
    """A table, or an object of summary figures."""
    if len(data) > limits.DOCUMENT_BYTES:
        raise InputError(
            file, f"is past the limit of {limits.size_text(limits.DOCUMENT_BYTES)} for a table"
        )
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")):
        raise InputError(file, "is a workbook or another binary format; save the table as CSV")
    encoding = json.detect_encoding(data)
    start = data[: limits.MIB].decode(encoding, "ignore").lstrip()
    if not start:
        raise InputError(file, "is empty")
    if start.startswith("{") and not re.search(r'"(de)?noise"|\}\s*\n\s*\{', start, re.IGNORECASE):
        return parse_object(data, file)
    try:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
        return _measurements(record_batches(stream, file, _HEADER_WORDS), file)
    except UnicodeDecodeError:
        raise InputError(file, "is not UTF-8 or UTF-16 text; save it as UTF-8") from None


def from_columns(columns: Mapping[Any, Iterable[Any]], file: str) -> Measurements:
    """From a DataFrame or a dict of arrays, under the rules of a file."""
    cells = {}
    for title in columns:
        column: Any = columns[title]
        name = column_name(str(title))
        if name in cells:
            raise InputError(file, f"has two columns called {quote(name)}")
        if (
            isinstance(column, str)
            or not isinstance(column, Iterable)
            or getattr(column, "ndim", 1) != 1
        ):
            raise InputError(file, f"the column {quote(name)} needs one value for each pair")
        items = column.tolist() if hasattr(column, "tolist") else column
        cells[name] = list(map(cell_text, items))
    lengths = {len(column) for column in cells.values()}
    if len(lengths) > 1:
        raise InputError(
            file, f"has columns of different lengths, from {min(lengths)} to {max(lengths)}"
        )
    rows = list(range(1, max(lengths, default=0) + 1))
    return _measurements(iter([Records(cells, rows, 0, "", {})]), file)


def table_bytes(table: Measurements) -> bytes:
    """A label that a spreadsheet would run as a formula gets an apostrophe, which reading takes off."""

    def guarded(cells: Sequence[str]) -> list[str]:
        return ["'" + cell if _FORMULA_START.match(cell) else cell for cell in cells]

    def numbers(column: Floats) -> Iterator[float | None]:
        return (None if math.isnan(value) else value for value in map(float, column))

    out = io.BytesIO()
    text = io.TextIOWrapper(out, "utf-8", newline="")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(guarded(table.columns))
    writer.writerows(
        zip(*map(guarded, table.labels.values()), *map(numbers, table.values.values()), strict=True)
    )
    text.flush()
    return out.getvalue()


def _measurements(batches: Iterator[Records], file: str) -> Measurements:
    first = next(batches)
    conditions = _conditions(first, file)
    if not first.lines:
        raise InputError(file, "has a header but no pairs", first.header_line)
    numbers = _NumberReader(file)
    parts: dict[str, list[Floats]] = {name: [] for name in conditions}
    labels: dict[str, list[str]] = {name: [] for name in first.columns if name not in conditions}
    lines: list[int] = []
    for batch in chain([first], batches):
        lines += batch.lines
        for name, condition in conditions.items():
            parts[name].append(
                numbers.read(name, batch, may_be_empty=condition.run in PARTIAL_RUNS)
            )
        for name, cells in labels.items():
            unguarded = {cell: _unguarded(cell) for cell in set(batch.columns[name])}
            cells.extend(map(unguarded.__getitem__, batch.columns[name]))
    numbers.refuse_ambiguity(first.separator)
    values = {condition: np.concatenate(parts.pop(name)) for name, condition in conditions.items()}
    return checked(Measurements(file, values, labels), lines)


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell) else cell


def _conditions(records: Records, file: str) -> dict[str, Condition]:
    """The columns that hold runs. Text under a name such as `prompt_clean` or `circuit` is a label."""
    found: dict[str, Condition] = {}
    for name, cells in records.columns.items():
        condition = parse_condition(_OTHER_NAMES.get(name, name))
        if condition is None:
            continue
        may_be_label = bool(condition.metric) or condition.run is Run.CIRCUIT
        if may_be_label and _holds_only_text(cells):
            continue
        if condition in found.values():
            raise InputError(
                file, f"has two columns for {quote(condition.column)}", records.header_line
            )
        found[name] = condition
    runs = {condition.run for condition in found.values() if not condition.metric}
    missing = [f"`{run}`" for run in (Run.CLEAN, Run.CORRUPT) if run not in runs]
    if not runs.intersection(_PATCHES):
        missing.append("`denoise` or `noise`")
    if missing:
        raise InputError(
            file, f"has no column called {', nor '.join(missing)}", records.header_line
        )
    return found


def _holds_only_text(cells: list[str]) -> bool:
    return any(cells) and all(math.isnan(_number(cell)) for cell in cells)


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def _why_unusable(cell: str) -> str:
    if not cell:
        return "is empty"
    if len(cell) >= 12:  # it may be a prompt
        return "is not a usable number"
    return f"holds {quote(cell)}, which is not a usable number"


class _NumberReader:
    """Reads a decimal comma as a point, and remembers enough to refuse a table where that could be wrong."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._counts = {",": 0, ".": 0}
        # Where each mark first stands: the line, the column and the cell.
        self._first: dict[str, tuple[int, str, str]] = {}
        self._may_be_thousands = True

    def read(self, name: str, batch: Records, may_be_empty: bool) -> Floats:
        cells = batch.columns[name]
        try:
            values = np.array(cells, dtype=np.float64)
        except ValueError:
            values = np.fromiter(map(_number, cells), np.float64, len(cells))
        usable = np.abs(values) < LARGEST_VALUE
        if may_be_empty:
            usable |= np.array([cell.lower() in ("", "nan", "na") for cell in cells])
        if not usable.all():
            row = int(usable.argmin())
            cause = f"the cell in column {quote(name)} {_why_unusable(cells[row])}"
            raise InputError(self._file, cause, batch.lines[row])
        self._note_marks(name, batch)
        return values

    def _note_marks(self, name: str, batch: Records) -> None:
        cells = batch.columns[name]
        joined = "".join(cells)
        for mark in self._counts:
            self._counts[mark] += joined.count(mark)
            if mark in joined and mark not in self._first:
                row = next(row for row, cell in enumerate(cells) if mark in cell)
                self._first[mark] = batch.lines[row], name, cells[row]
        if "," in joined and self._may_be_thousands:
            with_comma = (cell for cell in cells if "," in cell)
            self._may_be_thousands = all(
                re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in with_comma
            )

    def refuse_ambiguity(self, separator: str) -> None:
        if not self._counts[","]:
            return
        if self._counts["."]:
            line, name, _ = self._first[min(self._counts, key=self._counts.__getitem__)]
            cause = f"mixes commas and points in its numbers, as in column {quote(name)}; use one"
            raise InputError(self._file, cause, line)
        if separator != ";" and self._may_be_thousands:
            line, name, cell = self._first[","]
            cause = f"{cell} in column {quote(name)} may be a decimal or thousands; write a point"
            raise InputError(self._file, cause, line)
