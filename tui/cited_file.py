"""A file of a bundle, read for showing: no secret and no private text is left in it."""

import codecs
import csv
import json
import os
import re
from contextlib import suppress
from typing import NamedTuple

from circuit_review.core import limits
from circuit_review.core.errors import InputError
from circuit_review.core.gates.plectis.rows import admits_private_material
from circuit_review.core.privacy import PRIVATE_NEEDLES, REDACTED, find_secrets, redact, secret_kind
from circuit_review.core.records import read_records
from circuit_review.core.review.check import Inspection
from circuit_review.core.storage import open_regular

from .views.claim import WITHHELD

_SHOWN_BYTES = 2 * limits.MIB
_SHOWN_LINES = 20_000
_RAW_BODY = re.compile(PRIVATE_NEEDLES["a raw body"] + "|prompt_body")


class CitedFile(NamedTuple):
    """It has lines or a table, or neither where `remark` says why."""

    remark: str = ""
    lines: tuple[str, ...] = ()
    table: tuple[tuple[str, ...], ...] = ()  # the first row holds the titles


def is_withheld(inspection: Inspection, path: str) -> bool:
    """Whether the file holds, or is cited by, a row that admits to private material."""
    judgement = inspection.judgement
    return any(
        admits_private_material(fields) and (path in row.cited or path == judgement.rows_at[0])
        for row, fields in zip(judgement.rows, judgement.row_fields, strict=False)
    )


def read_start(inspection: Inspection, path: str) -> tuple[bytes, int]:
    """The whole file if it is small, or else its start; and its size."""
    if inspection.folder and path in inspection.digests:
        with open_regular(inspection.folder.absolute(path), redact(path)) as file:
            size = os.fstat(file.fileno()).st_size
            if size > limits.SMALL_FILE_BYTES:
                return file.read(_SHOWN_BYTES), size
    data = inspection.read_again(path)
    return data[:_SHOWN_BYTES], len(data)


def cited_file(inspection: Inspection, path: str, data: bytes, size: int) -> CitedFile:
    if is_withheld(inspection, path):
        return CitedFile(WITHHELD)
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace")
    if "\0" in text or text.count("\ufffd") > len(text) // 10:
        return CitedFile(f"A binary file of {size:,} bytes, {inspection.digests[path]}.")
    if not text.strip():
        return CitedFile("The file is empty.")

    suffix = os.path.splitext(path)[1].lower()
    if suffix == ".json":
        with suppress(ValueError, RecursionError):
            text = json.dumps(json.loads(text), indent=2, ensure_ascii=False)
    lines = re.split(r"\r\n?|\n", text.rstrip())
    remark = ""
    if size > len(data) or len(lines) > _SHOWN_LINES:
        lines = lines[:-1][:_SHOWN_LINES] or lines  # the last line may be cut short
        remark = f"Only the start of its {size:,} bytes is shown; e opens it in your editor."

    safe_lines = _without_secrets(lines)
    if len(safe_lines) < len(lines):
        remark = f"From line {len(safe_lines) + 1:,} on it may be private, and is withheld."
    elif safe_lines == lines and suffix in (".csv", ".tsv", ".jsonl"):
        with suppress(InputError, csv.Error):
            return CitedFile(remark, table=_table(lines, path))
    return CitedFile(remark, tuple(map(redact, safe_lines)))


def _without_secrets(lines: list[str]) -> list[str]:
    """A secret's line is masked. A key or a raw body may run over many lines, so nothing after it is kept."""
    end = next((place for place, text in enumerate(lines) if _RAW_BODY.search(text)), len(lines))
    masked = list(lines)
    for place, kind in find_secrets("\n".join(lines).encode("utf-8", "replace")):
        masked[place] = REDACTED
        if kind == "private key" or not secret_kind(lines[place]):
            end = min(end, place)
    return masked[:end]


def _table(lines: list[str], path: str) -> tuple[tuple[str, ...], ...]:
    records = read_records("\n".join(lines), path, expected=("pair_id", "clean", "corrupt"))
    titles = [records.titles.get(name, name) for name in records.columns]
    if not titles or not records.lines:
        raise InputError(path, "holds no table")
    rows = [titles, *zip(*records.columns.values(), strict=True)]
    return tuple(tuple(map(redact, row)) for row in rows)
