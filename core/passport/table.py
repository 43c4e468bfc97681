"""Per-pair evidence: one record for each pair of prompts, one column for each run."""

import csv
import io
import math
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import limits
from ..errors import InputError
from ..jsonio import Json, decode, parse_object
from ..privacy import quote
from ..records import Records, read_records

REQUIRED_RUNS = ("clean", "corrupt", "denoise", "noise")
LOSS_RUNS = ("noise", "ablate_mean", "ablate_zero")
RESTORING_RUNS = ("denoise", "route_blocked", "route_only", "all_blocked", "rival_denoise", "joint_denoise")
DISCOVERY, HOLDOUT = "discovery", "holdout"
LARGEST_VALUE = 1e100
_RUNS = "|".join((*REQUIRED_RUNS, *LOSS_RUNS, *RESTORING_RUNS, "readback"))
_MEASURED = re.compile(rf"(?:(\w+?)_)??({_RUNS}|dose_-?\d*\.?\d+)", re.ASCII)
_FORMULA_START = re.compile(r"'*[=+@\t\r]|'*-(?![\d.]+$)")

Floats = NDArray[np.float64]


class Table(NamedTuple):
    file: str
    values: dict[str, Floats]  # a second metric's columns carry its name in front
    labels: dict[str, list[str]]

    @property
    def doses(self) -> list[float]:
        return sorted(float(name[5:]) for name in self.values if name.startswith("dose_") and not split_name(name)[0])

    @property
    def split_of_each(self) -> list[str]:
        return self.labels.get("split") or [DISCOVERY] * len(self.values["clean"])

    @property
    def splits(self) -> dict[str, str]:
        """By pair id; empty if the pairs have none."""
        return dict(zip(self.labels.get("pair_id", ()), self.split_of_each, strict=False))

    @property
    def metrics(self) -> list[str]:
        return sorted({split_name(name)[0] for name in self.values} - {""})

    def select(self, pairs: list[int]) -> "Table":
        labels = {name: [cells[pair] for pair in pairs] for name, cells in self.labels.items()}
        return Table(self.file, {name: values[pairs] for name, values in self.values.items()}, labels)

    def to_csv(self) -> bytes:
        """A label that a spreadsheet would run as a formula gets an apostrophe, which reading takes off."""

        def guarded(cells: list[str]) -> list[str]:
            return ["'" + cell if _FORMULA_START.match(cell) else cell for cell in cells]

        out = io.StringIO()
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(guarded([*self.labels, *self.values]))
        columns = [*map(guarded, self.labels.values()), *(values.tolist() for values in self.values.values())]
        writer.writerows(zip(*columns, strict=True))
        return out.getvalue().encode()


def dose_name(dose: float) -> str:
    return "dose_" + np.format_float_positional(dose, trim="-")


def split_name(column: str) -> tuple[str, str]:
    """(second metric or "", run), or two empty strings for a label."""
    match = _MEASURED.fullmatch(column)
    return (match[1] or "", match[2]) if match else ("", "")


def without_prose(name: str, cells: list[str]) -> list[str]:
    """Labels of three words or more may be prompts or their templates, so they are numbered instead."""
    distinct = sorted({*cells})
    if all(len(cell.split()) < 3 and len(cell) < 40 for cell in distinct):
        return cells
    numbers = {cell: f"{name[:24]}-{number}" for number, cell in enumerate(distinct, 1)}
    return [numbers[cell] for cell in cells]


def read_evidence(data: bytes, file: str) -> Table | Json:
    """A table, or an object of summary figures."""
    if len(data) > limits.DOCUMENT_BYTES:
        raise InputError(file, f"is past the limit of {limits.size_text(limits.DOCUMENT_BYTES)} for a table")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")):
        raise InputError(file, "is a workbook or another binary format; save the table as CSV")
    if not (text := decode(data, file)).strip():
        raise InputError(file, "is empty")
    if text.lstrip().startswith("{") and not re.search(r'"(de)?noise"|\}\s*\n\s*\{', text, re.IGNORECASE):
        return parse_object(data, file)
    records = read_records(text, file, REQUIRED_RUNS)
    if missing := [name for name in REQUIRED_RUNS if name not in records.columns]:
        raise InputError(file, f"has no column called {' or '.join(f'`{n}`' for n in missing)}", records.header_line)
    if not records.lines:
        raise InputError(file, "has a header but no pairs", records.header_line)
    measured = {name: cells for name, cells in records.columns.items() if split_name(name)[1]}
    decimal_comma = _uses_decimal_comma(file, records, measured)
    values: dict[str, Floats] = {}
    for name, cells in measured.items():
        prefix, dose, amount = name.rpartition("dose_") if split_name(name)[1].startswith("dose_") else ("", "", "")
        if (key := prefix + dose_name(float(amount)) if dose else name) in values:
            raise InputError(file, f"has two columns for {quote(key)}", records.header_line)
        values[key] = _numbers(file, name, cells, records.lines, decimal_comma)
    labels = {
        name: [cell[1:] if cell[:1] == "'" and _FORMULA_START.match(cell) else cell for cell in cells]
        for name, cells in records.columns.items()
        if name not in measured
    }
    _check_labels(file, labels, records.lines)
    return Table(file, values, labels)


def _uses_decimal_comma(file: str, records: Records, measured: dict[str, list[str]]) -> bool:
    if not any("," in "".join(cells) for cells in measured.values()):
        return False
    cells = [(line, name, cell) for name in measured for line, cell in zip(records.lines, measured[name], strict=True)]
    commas, points = ([each for each in cells if mark in each[2]] for mark in ",.")
    if points:
        line, name, _ = min(commas, points, key=len)[0]
        raise InputError(file, f"mixes commas and points in its numbers, as in column {quote(name)}; use one", line)
    if records.separator != ";" and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for _, _, cell in commas):
        line, name, cell = commas[0]
        raise InputError(file, f"{cell} in column {quote(name)} may be a decimal or thousands; write a point", line)
    return True


def _numbers(file: str, name: str, cells: list[str], lines: list[int], decimal_comma: bool) -> Floats:
    def number(cell: str) -> float:
        try:
            return float((cell.replace(",", ".") if decimal_comma else cell).replace("−", "-"))
        except ValueError:
            return math.nan

    values = np.fromiter(map(number, cells), np.float64, len(cells))
    if not (usable := np.abs(values) < LARGEST_VALUE).all():
        cell = cells[at := int(usable.argmin())]
        shown = f"holds {quote(cell)}, which " if len(cell) < 12 else ""  # a stray cell may be a prompt
        cause = f"{shown}is not a usable number" if cell else "is empty"
        raise InputError(file, f"the cell in column {quote(name)} {cause}", lines[at])
    return values


def _check_labels(file: str, labels: dict[str, list[str]], lines: list[int]) -> None:
    for name in ("pair_id", "split", "template", "seed"):
        for line, cell in zip(lines, labels.get(name, ()), strict=False):
            if cell.lower() in ("", "nan"):
                raise InputError(file, f"the cell in column {quote(name)} is {'NaN' if cell else 'empty'}", line)
    splits = labels.get("split", [DISCOVERY] * len(lines))
    for at, cell in enumerate(splits):
        if (split := read_split(cell)) is None:
            raise InputError(file, "`split` is neither discovery nor holdout", lines[at])
        splits[at] = split
    first: dict[str, int] = {}
    for at, pair in enumerate(labels.get("pair_id", ())):
        if (other := first.setdefault(pair, at)) != at:
            fault = "is repeated" if splits[other] == splits[at] else "is in both splits"
            name = quote(pair) if len(pair.split()) < 3 else "here"
            raise InputError(file, f"the pair {name} {fault}: it is also on line {lines[other]}", lines[at])


def read_split(text: str) -> str | None:
    return {DISCOVERY: DISCOVERY, HOLDOUT: HOLDOUT, "heldout": HOLDOUT}.get(re.sub(r"[\s_-]", "", text.lower()))
