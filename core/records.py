"""The cells of a CSV or JSON Lines file, as pandas, R or a spreadsheet writes it."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, product
from typing import NamedTuple

from . import limits
from .errors import InputError
from .jsonio import parse_object
from .privacy import quote, scrub

_LINES_ABOVE_HEADER = 100
_ROWS_IN_A_BATCH = 2000
_JSON_START = re.compile(r'\[?\{"|[\[{]$')


class Records(NamedTuple):
    columns: dict[str, list[str]]  # by normalised name
    lines: list[int]
    header_line: int
    separator: str
    titles: dict[str, str]  # each column's name as the file spells it


def column_name(text: str) -> str:
    # A secret goes first, since it would no longer be recognised in lower case.
    return re.sub(r"(?<=[a-z])-(?=[a-z])|\s+", "_", scrub(text).strip().lower()).replace(",", ".")


def cell_text(value: object) -> str:
    return "" if value is None else str(value).strip()


def read_records(
    text: str, file: str, expected: Collection[str], verbatim: bool = False
) -> Records:
    """`expected` names columns by which to know the header. `verbatim` keeps the spaces around a cell."""
    first, *rest = record_batches(io.StringIO(text, newline=""), file, expected, verbatim)
    for batch in rest:
        first.lines.extend(batch.lines)
        for name, cells in batch.columns.items():
            first.columns[name] += cells
    return first


def record_batches(
    stream: Iterable[str], file: str, expected: Collection[str], verbatim: bool = False
) -> Iterator[Records]:
    """One batch or more, all with the same columns, so that a large table is never held as text cells."""
    lines = iter(stream)
    head = list(islice(lines, _LINES_ABOVE_HEADER)) or [""]
    start = "".join(head).lstrip()
    if re.match(r'\[\s*\{|\{\s*"[^"]*"\s*:\s*\{\s*"0"', start):
        raise InputError(
            file, 'needs one record on each line (in pandas, `orient="records", lines=True`)', 1
        )
    _refuse_text_above_json(head, file)
    if start.startswith("{"):
        batches = _json_batches(chain(head, lines), file)
    else:
        batches = _csv_batches(head, lines, file, expected, verbatim)
    count = 0
    for batch in batches:
        count += len(batch.lines)
        if len(batch.columns) > limits.COLUMNS or count > limits.PAIRS:
            raise InputError(
                file, f"is past the limit of {limits.PAIRS:,} rows and {limits.COLUMNS} columns"
            )
        yield batch


def _refuse_text_above_json(head: list[str], file: str) -> None:
    """A comment or a code fence would make JSON Lines look like a broken CSV file."""
    filled = [(number, line.strip()) for number, line in enumerate(head, 1) if line.strip()]
    if (
        len(filled) > 1
        and not filled[0][1].startswith(("{", "["))
        and _JSON_START.match(filled[1][1])
    ):
        cause = "this line is not JSON, as those below it are; delete it"
        raise InputError(file, cause, filled[0][0])


def _singly_padded(
    lines: Iterable[str], separator: str, file: str, first_line: int
) -> Iterator[str]:
    """Where a space follows each separator, a second one may be padding or start a token."""
    for number, line in enumerate(lines, first_line):
        if f"{separator}  " in line:
            cause = (
                "has several spaces after a separator; put a cell that starts with one in quotes"
            )
            raise InputError(file, cause, number)
        yield line


def _find_header(head: list[str], expected: Collection[str]) -> tuple[int, str]:
    """The line and the separator that give most of the expected names."""
    best, most = (0, ","), 0
    for (number, line), separator in product(enumerate(head), ",;\t| "):
        if separator == " " and not line.startswith('"'):  # only R does this, and it quotes
            continue
        cells = line.split(separator, limits.COLUMNS)
        if len(cells) <= most:
            continue
        words = [cell for cell in cells if len(cell) < 100 and cell.strip("-.0123456789")]
        if len(words) <= most:  # rows of numbers end here
            continue
        matches = sum(column_name(word.strip().strip('"')) in expected for word in words)
        if matches > most:
            best, most = (number, separator), matches
    return best


def _csv_batches(
    head: list[str], rest: Iterator[str], file: str, expected: Collection[str], verbatim: bool
) -> Iterator[Records]:
    start, separator = _find_header(head, expected)
    is_padded = separator != " " and (not verbatim or f"{separator} " in head[start])
    lines: Iterator[str] = chain(head[start:], rest)
    if verbatim and is_padded:
        lines = _singly_padded(lines, separator, file, start + 1)
    # A lax reader would drop the quotation marks that start a prompt, or swallow the rows after them.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_padded, strict=verbatim)

    def filled_rows() -> Iterator[tuple[int, list[str]]]:
        line = start
        try:
            for row in reader:
                line = start + reader.line_num
                if "".join(row).strip():
                    yield line, row
        except csv.Error as error:
            raise InputError(file, f"is not valid CSV: {_csv_cause(error)}", line + 1) from None

    filled = filled_rows()
    header = next(filled, (0, []))[1]
    batch = list(islice(filled, _ROWS_IN_A_BATCH))
    has_extra_cell = all(len(row) == len(header) + 1 and row[-1].strip() for _, row in batch)
    if batch and has_extra_cell and _are_row_names([row[0] for _, row in batch], head[start]):
        header = ["", *header]
    places = _places(header, file, start + 1)
    titles = {name: header[place].strip() for name, place in places.items()}
    while True:
        for line, row in batch:
            if "".join(row[len(header) :]).strip():
                raise InputError(
                    file, f"has {len(row)} cells here, and {len(header)} in its header", line
                )
            row += [""] * (len(header) - len(row))
        columns = {name: [row[place] for _, row in batch] for name, place in places.items()}
        if not verbatim:
            columns = {name: list(map(str.strip, cells)) for name, cells in columns.items()}
        yield Records(columns, [line for line, _ in batch], start + 1, separator, titles)
        batch = list(islice(filled, _ROWS_IN_A_BATCH))
        if not batch:
            return


def _csv_cause(error: csv.Error) -> str:
    if "expected after" in str(error) or "end of data" in str(error):
        return "a cell starts with a quotation mark, and does not end with one"
    return str(error)


def _are_row_names(cells: list[str], header_line: str) -> bool:
    """R writes each row's name first, with no title above it. It quotes its header, or counts from 1."""
    is_counted = cells == [str(number) for number in range(1, len(cells) + 1)]
    return is_counted or (header_line.startswith('"') and len(set(cells)) == len(cells))


def _places(header: list[str], file: str, line: int) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, title in enumerate(header):
        name = column_name(title)
        if name in places:
            raise InputError(file, f"has two columns called {quote(name)}", line)
        if name and not name.startswith("unnamed:"):  # a data frame's index
            places[name] = place
    return places


def _json_batches(stream: Iterable[str], file: str) -> Iterator[Records]:
    filled = ((number, line) for number, line in enumerate(stream, 1) if line.strip())
    names: dict[str, str] = {}
    first_line = 0
    while batch := list(islice(filled, _ROWS_IN_A_BATCH)):
        records = []
        for number, line in batch:
            record = parse_object(line.rstrip().encode(), file, number)
            added = {key: column_name(key) for key in record if key not in names}
            if first_line and set(added.values()) - set(names.values()):
                raise InputError(file, "has a key here that the records above it lack", number)
            names |= added
            if len(names) > limits.COLUMNS:
                raise InputError(file, f"is past the limit of {limits.COLUMNS} columns", number)
            records.append({names[key]: cell_text(value) for key, value in record.items()})
            if len(records[-1]) < len(record):
                raise InputError(file, "has two keys that differ only in case or spacing", number)
        first_line = first_line or batch[0][0]
        columns = {name: [record.get(name, "") for record in records] for name in names.values()}
        titles = {name: key for key, name in names.items()}
        yield Records(columns, [number for number, _ in batch], first_line, "", titles)
