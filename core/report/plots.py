"""Estimates and curves as SVG. An axis covers every interval whole."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from .document import Estimate
from .markup import element, escaped
lazy from ..protocols.passport import Curve

INK, ACCENT, OPPOSITE, GREY, FAINT = "#1d232b", "#2a5d9f", "#b85c1e", "#68727f", "#dfe3e8"
_ROW = 22
_CURVE_WIDTH, _CURVE_HEIGHT, _LEFT, _BELOW, _MARGIN = 680, 200, 48, 36, 14


class Axis(NamedTuple):
    ticks: list[float]

    @classmethod
    def around(cls, values: Iterable[float]) -> Self:
        """With round ticks, one of them at zero."""
        covered = [0, *filter(math.isfinite, values)]
        low, high = min(covered), max(covered)
        if high - low < 1e-9:
            return cls([0, 1])
        rough = high / 6 - low / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        return cls([step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)])

    def share(self, value: float) -> float:
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def percent(self, value: float) -> str:
        return f"{4 + 92 * self.share(value):.2f}%"


def label(text: str, x: str | float, y: float, anchor: str = "middle", fill: str = GREY) -> str:
    return element("text", escaped(text), x=x, y=y, text_anchor=anchor, fill=fill, font_size=11)


def picture(width: float, height: float, title: str, *shapes: str) -> str:
    box = f"0 0 {width:g} {height:g}"
    return element("svg", *shapes, viewBox=box, width=width, role="img", aria_label=title)


def _tick_colour(tick: float) -> str:
    return GREY if tick == 0 else FAINT


def gridlines(axis: Axis) -> str:
    places = {axis.percent(tick): _tick_colour(tick) for tick in axis.ticks}
    return "".join(element("line", x1=x, x2=x, y2="100%", stroke=ink) for x, ink in places.items())


def estimate_row(estimate: Estimate, axis: Axis, grid: str) -> str:
    shapes, y = [grid], _ROW / 2
    if estimate.interval:
        low, high = map(axis.percent, estimate.interval)
        shapes.append(element("line", x1=low, x2=high, y1=y, y2=y, stroke=ACCENT, stroke_width=2))
        for x in (low, high):
            shapes.append(element("line", x1=x, x2=x, y1=y - 4, y2=y + 4, stroke=ACCENT))
    fill = ACCENT if len(estimate.values) == 1 else f"{GREY}80"
    for value in estimate.values:
        shapes.append(element("circle", cx=axis.percent(value), cy=y, r=3.5, fill=fill))
    return element("svg", *shapes, width="100%", height=_ROW, aria_hidden="true")


def scale_row(axis: Axis) -> str:
    labels = (label(f"{tick:g}", axis.percent(tick), 12) for tick in axis.ticks)
    return element("svg", *labels, width="100%", height=16, aria_hidden="true")


def curve_picture(curve: Curve) -> str:
    ends = [end for point in curve.points for end in (point.y, *(point.interval or ()))]
    y_axis = Axis.around(ends)
    places = [math.log10(max(p.x, 1)) if curve.is_logarithmic else p.x for p in curve.points]
    x_axis = Axis.around(places)
    if curve.is_logarithmic:
        x_axis = Axis([*range(math.floor(min(places)), math.floor(max(places)) + 2)])
    right, floor = _CURVE_WIDTH - 2 * _MARGIN, _CURVE_HEIGHT - _BELOW

    def x(value: float) -> float:
        return _LEFT + (right - _LEFT) * x_axis.share(value)

    def y(value: float) -> float:
        return floor - (floor - _MARGIN) * y_axis.share(value)

    def shapes() -> Iterator[str]:
        for tick in y_axis.ticks:
            yield element("path", d=f"M{_LEFT} {y(tick):.1f}H{right}", stroke=_tick_colour(tick))
            yield label(f"{tick:g}", _LEFT - 8, y(tick) + 4, "end")
        for tick in x_axis.ticks:
            yield label(
                f"{10**tick:,}" if curve.is_logarithmic else f"{tick:g}", x(tick), floor + 16
            )
        yield label(curve.axis, (_LEFT + right) / 2, _CURVE_HEIGHT - 4)
        line = []
        for place, point in zip(places, curve.points, strict=True):
            line.append(f"{x(place):.1f},{y(point.y):.1f}")
            if point.interval:
                low, high = map(y, point.interval)
                whisker = f"M{x(place) - 4:.1f} {low:.1f}h8h-4V{high:.1f}h-4h8"
                yield element("path", d=whisker, stroke=ACCENT, fill="none")
            yield element("circle", cx=x(place), cy=y(point.y), r=3.5, fill=ACCENT)
        yield element("polyline", points=" ".join(line), stroke=ACCENT, stroke_width=2, fill="none")

    return picture(_CURVE_WIDTH, _CURVE_HEIGHT, curve.title, *shapes())
