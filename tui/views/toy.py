"""The toy model: its forward pass, and attribution beside ablation."""

from collections.abc import Collection

from circuit_review.core.gates.plectis.toy import METHODS, ToyRun, reported
from circuit_review.core.privacy import quote
from circuit_review.core.wording import counted

from .lines import BAD, QUIET, STRONG, WARN, Line, Page, clip, line, mark, number, width_of
from .plots import Axis


def toy_page(run: ToyRun, switched_off: Collection[int], width: int) -> Page:
    winners = {method: run.winner(method) for method in METHODS}
    columns = ("z", "h", "gradient")[: 2 + (width > 100)]
    bar_width = max((width - 8 - 10 * len(columns)) // 2 - 13, 4)
    axis = Axis.around(
        (getattr(unit, method) for unit in run.units for method in METHODS), min(bar_width, 24)
    )

    def unit_line(index: int) -> Line:
        unit, is_off = run.units[index], index in switched_off
        cells = line(f"{index:>4} ", ("off", f"{STRONG} {WARN}") if is_off else (" on", QUIET))
        cells += line(*(f"{_figure(getattr(unit, column)):>10}" for column in columns))
        for method in METHODS:
            value, won = getattr(unit, method), winners[method] == unit.name
            cells += line(
                (f"{_figure(value):>11}" + ("* " if won else "  "), STRONG * won), axis.bar(value)
            )
        return cells

    logit = line((f"logit {run.target} = {_figure(run.logit)}", STRONG))
    if switched_off:
        logit += line(
            (
                f" → {_figure(run.logit_without(switched_off))} with {counted(len(switched_off), 'unit')} off",
                f"{STRONG} {WARN}",
            )
        )
    context = ", ".join(map(number, run.context[:12])) + ", …" * (len(run.context) > 12)
    head = [
        line(
            logit,
            (
                clip(f"   mean embedding [{context}] → z → h = tanh(z)", width - width_of(logit)),
                QUIET,
            ),
        )
    ]
    for method, winner in winners.items():
        agrees = run.declared[method] == winner
        declared = "as declared" if agrees else f"declared {clip(quote(run.declared[method]), 30)}"
        head.append(
            line(
                mark(agrees), f"{method:<12}picks {winner}, ", (declared, QUIET if agrees else BAD)
            )
        )
    titles = "".join(f"{name:>10}" for name in columns) + "".join(
        f"{m:>12} " + " " * axis.width for m in METHODS
    )
    return Page(
        len(run.units),
        unit_line,
        range(len(run.units)),
        [*head, line((f"unit    {titles}", QUIET))],
    )


def _figure(value: float) -> str:
    return f"{reported(value):+.6f}" if abs(value) < 10 else f"{value:+.2e}"
