"""A widget that sends the terminal only what has changed, which is what makes a slow link bearable."""

from collections.abc import Callable

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ..views.lines import Line, width_of


class Lines(Widget):
    ALLOW_SELECT = False

    def __init__(
        self, draw: Callable[[int], list[Line]], id: str | None = None, grows: bool = True
    ) -> None:
        """`draw` takes the width. With `grows`, the widget is as tall as its lines."""
        super().__init__(id=id)
        self._draw_lines, self._grows = draw, grows
        self._shown: list[Line] = []

    def redraw(self) -> None:
        if not (width := self.size.width or (self.app.size.width if self._grows else 0)):
            return
        lines = [
            Segment.adjust_line_length(each, width, Style()) for each in self._draw_lines(width)
        ]
        if self._grows:
            self.set_height(len(lines))
        before, self._shown = self._shown, lines
        blank = [Segment(" " * width, Style())]
        for y in range(max(len(before), len(lines))):
            old, new = (each[y] if y < len(each) else blank for each in (before, lines))
            if old != new:
                left, right = _same_width(old, new), _same_width(old[::-1], new[::-1])
                self.refresh(Region(left, y, max(width - left - right, 1), 1))

    def set_height(self, lines: int) -> None:
        """Only a change is passed on, since setting a style lays the screen out again."""
        if self.styles.height is None or self.styles.height.value != lines:
            self.styles.height = lines

    def render_line(self, y: int) -> Strip:
        return (
            Strip(self._shown[y]) if y < len(self._shown) else Strip.blank(self.size.width, Style())
        )

    def on_resize(self) -> None:
        self.redraw()

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("action"):
            await self.app.run_action(action, self.screen)


def _same_width(old: Line, new: Line) -> int:
    shared = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    return width_of(new[:shared])
