"""A scrolling page, with a cursor where the page has stops."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.message import Message

from ..views.lines import QUIET, STRONG, Line, Page, line, page, spread
from .lines import Lines

_GUTTER = 2


class Pane(Lines):
    class Pointed(Message):
        """The mouse has moved the cursor, or has clicked where it already was."""

        def __init__(self, pane: Pane, again: bool) -> None:
            super().__init__()
            self.pane, self.again = pane, again

    def __init__(self, draw: Callable[[int, int], Page], id: str | None = None) -> None:
        """`draw` takes the width and the height."""
        super().__init__(self._window, id, grows=False)
        self._draw_page = draw
        self.page = page([])
        self.cursor = self.top = 0
        self.is_active = True
        self.follows_cursor = False  # for a list with headings; one without them always does

    @property
    def room(self) -> int:
        return max(self.size.height - len(self.page.head), 1)

    def rewind(self) -> None:
        self.cursor = self.top = 0

    def chosen[Item](self, items: Sequence[Item]) -> Item | None:
        """The item under the cursor, for a page that has one line for each."""
        return items[min(self.cursor, len(items) - 1)] if items else None

    def seek[Item](
        self, items: Sequence[Item], direction: int, wanted: Callable[[Item], object]
    ) -> bool:
        """Move to the next wanted item, round the end if need be."""
        for step in range(1, len(items) + 1):
            if wanted(items[place := (self.cursor + direction * step) % len(items)]):
                self.cursor = place
                return True
        return False

    def move(self, steps: int) -> None:
        """A page without stops scrolls, and so does one whose last stop has more below it than fits."""
        stops = self.page.stops
        if stops and (steps < 0 or self.cursor < len(stops) - 1):
            self.point_at(self.cursor + steps)
        else:
            self.top += steps * (max(self.room // 2, 1) if abs(steps) == 1 else 1)

    def point_at(self, cursor: int) -> None:
        """Scrolling repaints every line, so it goes by half a page."""
        stops = self.page.stops
        self.cursor = max(min(cursor, len(stops) - 1), 0)
        if stops:
            first = stops[self.cursor]
            end = stops[self.cursor + 1] if self.cursor + 1 < len(stops) else self.page.length
            if first < self.top:
                self.top = first - self.room // 2
            elif min(end, first + self.room) > self.top + self.room:
                self.top = first - (self.room // 3 if end - first <= self.room // 2 else 0)

    def _window(self, width: int) -> list[Line]:
        self.page = shown = self._draw_page(width - _GUTTER - 1, self.size.height)
        is_list = self.follows_cursor or len(shown.stops) == shown.length
        if is_list or self.cursor >= len(shown.stops):
            self.point_at(self.cursor)
        self.top = max(min(self.top, shown.length - self.room), 0)
        at = shown.stops[self.cursor] if shown.stops else None
        lines = [line("  ", each) for each in shown.head]
        for number in range(self.top, min(self.top + self.room, shown.length)):
            text = shown.line_at(number)
            if number == at and self.is_active:
                text = list(Segment.apply_style(text, post_style=Style(bold=True)))
            lines.append(
                line(
                    ("▸", f"{STRONG} reverse" if self.is_active else QUIET)
                    if number == at
                    else " ",
                    " ",
                    text,
                )
            )
        for is_more, y, glyph in (
            (self.top > 0, len(shown.head), "↑"),
            (self.top + self.room < shown.length, -1, "↓"),
        ):
            if is_more:
                lines[y] = spread(lines[y], line((glyph, STRONG)), width)
        return lines

    def on_click(self, event: events.Click) -> None:  # type: ignore[override]
        number = event.y - len(self.page.head) + self.top
        if self.page.stops and self.top <= number < self.page.length:
            cursor, before = max(bisect_right(self.page.stops, number) - 1, 0), self.cursor
            self.point_at(cursor)
            self.post_message(self.Pointed(self, again=cursor == before))

    def on_mouse_scroll_down(self) -> None:
        self._wheel(3)

    def on_mouse_scroll_up(self) -> None:
        self._wheel(-3)

    def _wheel(self, steps: int) -> None:
        self.move(steps // 3 if self.page.stops else steps)
        self.post_message(self.Pointed(self, again=False))
