"""Styled lines of text. Every view is built from these, so data is never markup and never a control character."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment
from rich.style import Style

from circuit_review.core.privacy import redact, visible

# The terminal's own colours, which its theme keeps readable on its background.
GOOD, BAD, WARN, ACCENT, QUIET, STRONG = "green", "red", "yellow", "cyan", "dim", "bold"
_LONGEST_TEXT = 2000

Line = list[Segment]
Part = str | tuple[str, str] | Line


class Page(NamedTuple):
    """What a pane shows. Lines are made on demand, so a page costs the same however long it is."""

    length: int
    line_at: Callable[[int], Line]
    stops: Sequence[int] = ()  # the lines on which a cursor can rest
    head: Sequence[Line] = ()  # these never scroll away

    def lines(self, most: int) -> list[Line]:
        return [*self.head, *map(self.line_at, range(min(self.length, most)))][:most]


def page(lines: Sequence[Line], stops: Sequence[int] = (), head: Sequence[Line] = ()) -> Page:
    return Page(len(lines), lines.__getitem__, stops, head)


def line(*parts: Part) -> Line:
    """Each part is text, (text, style) or another line."""
    segments = []
    for part in parts:
        if isinstance(part, list):
            segments += part
        else:
            text, style = (part, "") if isinstance(part, str) else part
            segments.append(Segment(visible(text), Style.parse(style)))
    return segments


def width_of(segments: Line) -> int:
    return sum(cell_len(segment.text) for segment in segments)


def safe(text: str) -> str:
    """For text that comes straight from a bundle, and not through a review."""
    return redact(text)[:_LONGEST_TEXT]


def clip(text: str, width: int, keep_end: bool = False) -> str:
    """Ids often differ only at their end, so `keep_end` shortens the middle."""
    if cell_len(text := visible(text)) <= width:
        return text
    if width < 1:
        return ""
    end = text[len(text) - (width - 1) // 2 :] if keep_end else ""
    return set_cell_size(text, max(width - 1 - cell_len(end), 0)) + "…" + end


def fit(text: str, width: int, keep_end: bool = False) -> str:
    return set_cell_size(clip(text, width, keep_end), max(width, 0))


def wrap(text: str, width: int, style: str = "", lead: Part = "") -> list[Line]:
    """`lead` stands before the first line, and the others are indented to match."""
    indent = width_of(first := line(lead))
    room, rows = max(width - indent, 8), [""]
    for word in re.findall(r"\S+ *", visible(text[:_LONGEST_TEXT])):
        if rows[-1] and cell_len(rows[-1] + word.rstrip()) > room:
            rows.append("")
        rows[-1] += word
        if cell_len(rows[-1].rstrip()) > room:
            rows[-1:] = chop_cells(rows[-1], room)
    return [
        line(" " * indent if number else first, (row.rstrip(), style))
        for number, row in enumerate(rows)
    ]


def facts(pairs: Iterable[tuple[str, str]], width: int, label_width: int) -> list[Line]:
    return [
        each
        for label, text in pairs
        for each in wrap(text, width, lead=(fit(label, label_width), QUIET))
    ]


def heading(title: str, width: int, remark: str = "") -> Line:
    text = line((clip(title, width - 2), STRONG), (f"  {remark} " if remark else " ", QUIET))
    return line(text, ("─" * (width - width_of(text)), QUIET))


def spread(left: Line, right: Line, width: int) -> Line:
    """`left` gives way where there is no room for both."""
    return line(Segment.adjust_line_length(left, max(width - width_of(right), 0), Style()), right)


def mark(holds: bool | None) -> tuple[str, str]:
    return {True: ("✓ ", GOOD), False: ("✗ ", BAD), None: ("○ ", WARN)}[holds]


def number(value: float, sign: str = "") -> str:
    """Fixed-point where that shows the value, so that a small weight never reads as 0."""
    fixed = not value or 0.01 <= abs(value) < 1e4
    return format(value + 0.0, f"{sign}.2f" if fixed else f"{sign}.1g")
