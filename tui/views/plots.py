"""Bars, intervals and small plots, in cells."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

lazy from circuit_review.core.protocols.passport import Curve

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
    def around(cls, values: Iterable[float], width: int) -> Axis:
        ends = [0.0, *values]
        return cls(min(ends), max(ends) if max(ends) > min(ends) else 1.0, max(width, 4))

    def cell(self, value: float) -> int:
        return round(
            min(max((value / 2 - self.low / 2) / (self.high / 2 - self.low / 2), 0), 1)
            * (self.width - 1)
        )

    def _blank(self) -> list[Cell]:
        cells = [(" ", "")] * self.width
        cells[self.cell(0)] = ("│", QUIET)
        return cells

    def _fill(self, cells: list[Cell], start: float, end: float, cell: Cell) -> None:
        first, last = sorted((self.cell(start), self.cell(end)))
        cells[first : last + 1] = [cell] * (last + 1 - first)

    def bar(
        self, value: float, interval: Sequence[float] | None = None, threshold: float | None = None
    ) -> Line:
        """A bar from 0, to the left for a negative value. With an interval, the value is a dot between its two ends."""
        cells, style = self._blank(), ACCENT if value >= 0 else WARN
        self._fill(cells, 0, value, ("▆", style))
        if interval:
            self._fill(cells, interval[0], interval[1], ("─", style))
        cells[self.cell(0)] = ("│", QUIET)
        if interval:
            cells[self.cell(interval[0])], cells[self.cell(interval[1])] = (
                ("├", style),
                ("┤", style),
            )
            cells[self.cell(value)] = ("●", style)
        if threshold is not None:
            cells[self.cell(threshold)] = ("┃", STRONG)
        return joined(cells)

    def dots(self, values: Iterable[float], glyph: str) -> Line:
        cells = self._blank()
        for value in values:
            cells[self.cell(value)] = (glyph, ACCENT)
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


def curve(measured: Curve, width: int, height: int) -> list[Line]:
    """Measured points as dots on their intervals, with the straight way between them dotted."""
    points = measured.points
    lowest = min(point.x for point in points)
    places = [
        math.log(point.x / lowest) if measured.is_logarithmic else point.x for point in points
    ]
    across = Axis.around([1, *places], width - 7)
    up = Axis.around(
        [1, *(y for point in points for y in (point.y, *(point.interval or ())))], height
    )
    columns = [across.cell(place) for place in places]
    grid = [[(" ", "")] * across.width for _ in range(up.width)]
    for (first, start), (last, end) in pairwise(zip(columns, points, strict=True)):
        for column in range(first, last):
            grid[up.cell(start.y + (end.y - start.y) * (column - first) / (last - first))][
                column
            ] = ("·", QUIET)
    labels = [" "] * (across.width + 8)
    for column, point in zip(columns, points, strict=True):
        low, high = map(up.cell, point.interval or (point.y, point.y))
        for row in range(low, high + 1):
            grid[row][column] = ("│", ACCENT)
        grid[up.cell(point.y)][column] = ("●", ACCENT)
        text = f"{point.x:g}"
        if set(labels[max(column - 1, 0) : column + len(text) + 1]) == {" "}:
            labels[column : column + len(text)] = text
    ticks = {up.cell(1): " 1.00", 0: f"{up.low:z5.2f}", up.width - 1: f"{up.high:z5.2f}"}
    rows = [
        line((f"{ticks.get(row, ''):>6}│", QUIET), joined(grid[row]))
        for row in reversed(range(up.width))
    ]
    return [*rows, line((f"{measured.axis:>6} " + "".join(labels).rstrip(), QUIET))]
