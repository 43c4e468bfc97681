"""The cells of a CSV or JSON Lines file, as pandas or a spreadsheet writes it."""

import csv
import io
import re
from collections.abc import Collection
from typing import NamedTuple

from . import limits
from .errors import InputError
from .jsonio import parse_object
from .privacy import quote, scrub

_LINES_ABOVE_HEADER = 100


class Records(NamedTuple):
    columns: dict[str, list[str]]  # by normalised name
    lines: list[int]
    header_line: int
    separator: str


def column_name(text: str) -> str:
    # A secret goes first, since it would no longer be recognised in lower case.
    return re.sub(r"(?<=[a-z])-(?=[a-z])|\s+", "_", scrub(text).strip().lower()).replace(",", ".")


def read_records(text: str, file: str, expected: Collection[str]) -> Records:
    """`expected` names columns by which to know the header and the separator."""
    if re.match(r'\s*(\[\s*\{|\{\s*"[^"]*"\s*:\s*\{\s*"0")', text):
        raise InputError(file, 'needs one record on each line (in pandas, `orient="records", lines=True`)', 1)
    if text.lstrip().startswith("{"):
        return _json_lines(text, file)
    stream = io.StringIO(text, newline="")
    above = [read for _ in range(_LINES_ABOVE_HEADER) if (read := stream.readline())] or [""]

    def matches(line: int, separator: str) -> int:
        return sum(column_name(cell.strip().strip('"')) in expected for cell in above[line].split(separator))

    start, separator = max(((line, s) for line in range(len(above)) for s in ",;\t|"), key=lambda each: matches(*each))
    stream.seek(sum(map(len, above[:start])))
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    rows, lines = [], []
    try:
        header = [column_name(cell) for cell in next(reader, [])]
        _within_limits(file, len(header), text.count("\n"))
        for row in reader:
            line = start + reader.line_num
            if "".join(row[len(header) :]).strip():
                raise InputError(file, f"has {len(row)} cells here, and {len(header)} in its header", line)
            if "".join(row).strip():
                rows.append(row + [""] * (len(header) - len(row)))
                lines.append(line)
    except csv.Error as error:
        raise InputError(file, f"is not valid CSV: {error}", start + reader.line_num) from None
    columns: dict[str, list[str]] = {}
    for index, name in enumerate(header):
        if name in columns:
            raise InputError(file, f"has two columns called {quote(name)}", start + 1)
        if name and not name.startswith("unnamed:"):  # a data frame's index
            columns[name] = [row[index].strip() for row in rows]
    return Records(columns, lines, start + 1, separator)


def _json_lines(text: str, file: str) -> Records:
    _within_limits(file, 0, text.count("\n"))
    records, lines = [], []
    names: dict[str, str] = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            record = parse_object(line.rstrip().encode(), file, number)
            names |= {key: column_name(key) for key in record if key not in names}
            _within_limits(file, len(names), 0)
            records.append({names[key]: "" if value is None else str(value).strip() for key, value in record.items()})
            if len(records[-1]) < len(record):
                raise InputError(file, "has two keys that differ only in case or spacing", number)
            lines.append(number)
    return Records({name: [each.get(name, "") for each in records] for name in names.values()}, lines, lines[0], "")


def _within_limits(file: str, columns: int, lines: int) -> None:
    if columns > limits.COLUMNS or lines > limits.PAIRS + _LINES_ABOVE_HEADER:
        raise InputError(file, f"is past the limit of {limits.PAIRS:,} pairs and {limits.COLUMNS} columns")
