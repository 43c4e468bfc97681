"""A passport's figures, as bars and small plots."""

from collections.abc import Iterator

from circuit_review.core.protocols.passport import Chart, Figure, Lineup, Passport

from .lines import QUIET, Line, fit, heading, line, wrap
from .plots import Axis, curve

_LABEL = 22
_KEY = "value, [95% interval], share of pairs positive; ├─┤ is the interval"


def evidence_lines(passport: Passport, width: int) -> Iterator[Line]:
    shares = [chart for chart in passport.charts if chart.remark]
    drawn = [passport.figures[name] for chart in shares for name in chart.bars.values()]
    axis = Axis.around(
        [1, *(end for each in drawn for end in (each.value, *(each.interval or ())))], width - 52
    )
    for chart in passport.charts:
        yield from _chart(chart, passport, axis if chart.remark else None, width)
        if chart is passport.charts[0] and passport.pairs:
            yield from wrap(_KEY, width, QUIET)
    if passport.lineup:
        yield from _lineup(passport.lineup, width)
    for each in passport.curves:
        yield from (
            [],
            heading(each.title, width, each.remark),
            *curve(each, min(width - 4, 72), 7),
        )
    yield from _splits(passport, width)
    yield from _groups(passport, width)
    if passport.worst_pairs:
        yield from (
            [],
            heading("Worst pairs", width, f"{passport.main_figure}, as a share of the mean gap"),
        )
        yield from wrap(
            "  ".join(f"{name} {_signed(value)}" for name, value in passport.worst_pairs.items()),
            width,
        )


def _signed(value: float) -> str:
    return f"{value:+z.2f}"


def _interval(ends: tuple[float, float] | None) -> str:
    return f"[{', '.join(map(_signed, ends))}]" if ends else ""


def _numbers(figure: Figure) -> str:
    share = "" if figure.positive_share is None else f"{figure.positive_share:.0%}"
    return f"{_signed(figure.value):>6} {_interval(figure.interval):<15}{share:>5} "


def _chart(chart: Chart, passport: Passport, axis: Axis | None, width: int) -> Iterator[Line]:
    yield from ([], heading(chart.title, width, chart.remark))
    for label, name in chart.bars.items():
        figure = passport.figures[name]
        yield line(
            fit(label, _LABEL),
            _numbers(figure),
            axis.bar(figure.value, figure.interval) if axis else [],
        )


def _lineup(lineup: Lineup, width: int) -> Iterator[Line]:
    axis = Axis.around([1, lineup.own, *lineup.controls], min(width - _LABEL - 18, 60))
    extent = f"{_signed(min(lineup.controls))} to {_signed(max(lineup.controls))}"
    yield from ([], heading(lineup.title, width, lineup.remark))
    yield line(fit("the claim", _LABEL), fit(_signed(lineup.own), 16), axis.dots([lineup.own], "◆"))
    yield line(
        fit(f"{len(lineup.controls)} controls", _LABEL),
        fit(extent, 16),
        axis.dots(lineup.controls, "•"),
    )
    yield line(" " * (_LABEL + 16), axis.scale())


def _splits(passport: Passport, width: int) -> Iterator[Line]:
    if len(passport.splits) < 2:
        return
    yield from ([], heading("Both splits", width, "the holdout is graded"))
    yield line((" " * _LABEL + "".join(fit(split, 26) for split in passport.splits), QUIET))
    results = passport.splits.values()
    yield line(fit("pairs", _LABEL), *(fit(f"{each.pairs:,}", 26) for each in results))
    for label, name in (bar for chart in passport.charts for bar in chart.bars.items()):
        if all(name in each.figures for each in results):
            yield line(
                fit(label, _LABEL), *(fit(_signed(each.figures[name]), 26) for each in results)
            )
    yield line(fit("effects enough for", _LABEL), *(fit(each.shared_grade, 26) for each in results))


def _groups(passport: Passport, width: int) -> Iterator[Line]:
    for column, groups in passport.groups.items():
        yield from ([], heading(f"By {column}", width, passport.main_figure))
        axis = Axis.around(
            [1, *(value for group in groups.values() for value in group.spread)], width - 50
        )
        yield line((f"{'':<18}pairs {'':<23}", QUIET), axis.scale())
        for label, group in groups.items():
            value = group.figures.get(passport.main_figure)
            figure = (
                "no gap" if value is None else f"{_signed(value):>6} {_interval(group.interval)}"
            )
            yield line(
                fit(label, 17, keep_end=True),
                f"{group.pairs:>6} ",
                fit(figure, 23),
                axis.box(group.spread),
            )
        yield from wrap("each pair: ─ range, ▒ middle half, █ median", width, QUIET)
