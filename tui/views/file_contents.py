"""A file's text with line numbers, or its table in columns."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from .lines import QUIET, STRONG, Line, Page, clip, fit, line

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


def table_page(table: Sequence[Sequence[str]], first_column: int, width: int) -> Page:
    """The titles and the leftmost column stay in view. The others start at `first_column`."""
    titles, rows = table[0], table[1:]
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

    shown = f"columns {first_column + 1} to {max(widths) + 1}" if len(widths) > 1 else "column 1"
    place = line((f"{len(rows):,} rows; {shown} of {len(titles)}", QUIET))
    head = [place, row_line(titles, STRONG)]
    return Page(len(rows), lambda number: row_line(rows[number]), head=head)
