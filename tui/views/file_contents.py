"""A file's text with line numbers, or its table in columns."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from circuit_review.core.wording import counted

from .lines import QUIET, STRONG, Line, Page, clip, facts, fit, line, page

Table = Sequence[Sequence[str]]
_WIDEST_COLUMN = 70
_MEASURED_ROWS = 200
_LONGEST_LINE = 4000


def text_page(lines: Sequence[str], width: int) -> Page:
    digits = len(str(len(lines)))
    room = max(width - digits - 2, 8)
    rows: list[tuple[str, str]] = []
    for number, whole in enumerate(lines, 1):
        text = clip(whole[: _LONGEST_LINE + 1].expandtabs(4), _LONGEST_LINE)
        first, *rest = [text] if len(text) <= room else textwrap.wrap(text, room) or [""]
        rows += [(str(number), first), *(("", part) for part in rest)]

    def row_line(place: int) -> Line:
        number, text = rows[place]
        return line((number.rjust(digits) + "  ", QUIET), text)

    return Page(len(rows), row_line)


def table_page(table: Table, rows: Table, first_column: int, width: int) -> Page:
    """Some rows of a table. The leftmost column stays in view; the others start at `first_column`."""
    titles = table[0]
    widths: dict[int, int] = {}
    room = width
    for column in (0, *range(first_column, len(titles))):
        longest = max(cell_len(row[column]) for row in table[:_MEASURED_ROWS])
        wanted = min(longest, _WIDEST_COLUMN if column else max(width // 4, 8))
        if wanted > room and len(widths) > 1:
            break
        widths[column] = min(wanted, room)
        room -= wanted + 2

    def row_line(row: Sequence[str], style: str = "") -> Line:
        return line(*((fit(row[column], size) + "  ", style) for column, size in widths.items()))

    last = max(widths)
    shown = (
        f"columns {first_column + 1} to {last + 1}" if last > first_column else f"column {last + 1}"
    )
    count = counted(len(table) - 1, "row")
    if len(rows) < len(table) - 1:
        count = f"{len(rows):,} of {count}"
    head = [line((f"{count}; {shown} of {len(titles)}", QUIET)), row_line(titles, STRONG)]
    return Page(len(rows), lambda number: row_line(rows[number]), range(len(rows)), head)


def record_page(titles: Sequence[str], row: Sequence[str], width: int) -> Page:
    """One row of a table, with no cell cut short."""
    label_width = min(max(map(cell_len, titles)) + 2, width // 3)
    return page(facts(zip(titles, row, strict=True), width, label_width))
