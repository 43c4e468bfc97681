"""Bars, intervals and small plots, in cells."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from .lines import ACCENT, QUIET, STRONG, WARN, Line, line

_SHADES = " ░▒▓█"
Cell = tuple[str, str]


def joined(cells: Iterable[Cell]) -> Line:
    runs = groupby(cells, key=lambda cell: cell[1])
    return line(*(("".join(glyph for glyph, _ in run), style) for style, run in runs))


def meter(share: float, width: int, style: str = ACCENT) -> Line:
    filled = round(min(max(share, 0), 1) * width)
    return line(("▆" * filled, style), ("·" * (width - filled), QUIET))


def shade(share: float) -> str:
    """Square-rooted, since a few cells usually hold most of the total."""
    return _SHADES[min(round(share**0.5 * 4), 4)] if share > 0.02 else "·" if share > 0 else " "


class Axis(NamedTuple):
    low: float
    high: float
    width: int

    @classmethod
    def around(cls, values: Iterable[float], width: int) -> "Axis":
        ends = [0.0, *values]
        return cls(min(ends), max(ends) if max(ends) > min(ends) else 1.0, max(width, 4))

    def cell(self, value: float) -> int:
        return round(min(max((value / 2 - self.low / 2) / (self.high / 2 - self.low / 2), 0), 1) * (self.width - 1))

    def _blank(self) -> list[Cell]:
        cells = [(" ", "")] * self.width
        cells[self.cell(0)] = ("│", QUIET)
        return cells

    def _fill(self, cells: list[Cell], start: float, end: float, cell: Cell) -> None:
        first, last = sorted((self.cell(start), self.cell(end)))
        cells[first : last + 1] = [cell] * (last + 1 - first)

    def bar(self, value: float, interval: Sequence[float] | None = None, threshold: float | None = None) -> Line:
        """A bar from 0, to the left for a negative value. The interval is drawn over its end."""
        cells, style = self._blank(), ACCENT if value >= 0 else WARN
        self._fill(cells, 0, value, ("▆", style))
        if interval:
            self._fill(cells, interval[0], interval[1], ("═", style))
        cells[self.cell(0)] = ("│", QUIET)
        if threshold is not None:
            cells[self.cell(threshold)] = ("┃", STRONG)
        return joined(cells)

    def box(self, quantiles: Sequence[float]) -> Line:
        lowest, lower, median, upper, highest = quantiles
        cells = self._blank()
        self._fill(cells, lowest, highest, ("─", ""))
        self._fill(cells, lower, upper, ("▒", ACCENT))
        cells[self.cell(median)] = ("█", STRONG)
        return joined(cells)

    def scale(self) -> Line:
        low, high = f"{round(self.low, 2):z.2g}", f"{self.high:.2g}"
        text = low.ljust(self.width - len(high)) + high
        if len(low) < (zero := self.cell(0)) < self.width - len(high) - 1:
            text = text[:zero] + "0" + text[zero + 1 :]
        return line((text, QUIET))


def curve(points: Sequence[tuple[float, float]], width: int, height: int) -> list[Line]:
    """Measured points as dots, with the straight way between them dotted."""
    across, up = (Axis.around([1, *(point[i] for point in points)], size) for i, size in enumerate((width - 7, height)))
    grid = [[(" ", "")] * across.width for _ in range(up.width)]
    for (x0, y0), (x1, y1) in pairwise(points):
        for column in range(first := across.cell(x0), last := across.cell(x1)):
            grid[up.cell(y0 + (y1 - y0) * (column - first) / (last - first))][column] = ("·", QUIET)
    labels = [" "] * (across.width + 8)
    for x, y in points:
        grid[up.cell(y)][column := across.cell(x)] = ("●", ACCENT)
        if {*labels[max(column - 1, 0) : column + len(text := f"{x:g}") + 1]} == {" "}:
            labels[column : column + len(text)] = text
    ticks = {0: f"{up.low:z5.2f}", up.width - 1: f"{up.high:z5.2f}"}
    rows = [line((f"{ticks.get(row, ''):>6}│", QUIET), joined(grid[row])) for row in reversed(range(up.width))]
    return [*rows, line(("  dose " + "".join(labels).rstrip(), QUIET))]
