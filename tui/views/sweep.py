"""The heat maps of a sweep, and what it nominates."""

from collections.abc import Iterator, Sequence

from circuit_review.core.evidence.sweep import Nominee, Sweep

from .lines import ACCENT, QUIET, WARN, Line, fit, heading, line, safe, wrap
from .plots import meter, shade

_LABEL = 8


def sweep_lines(sweep: Sweep, width: int) -> list[Line]:
    effect = "Loss" if sweep.direction == "noise" else "Restoration"
    about = f"{sweep.pairs} discovery pairs; clean {sweep.clean:+.2f}, corrupt {sweep.corrupt:+.2f}"
    lines = [heading(f"{effect} by head", width, about), *_heads(sweep, width)]
    for title, rows in (("block", sweep.blocks), ("residual stream", sweep.residual)):
        lines += [
            [],
            heading(f"{effect} by {title} and position", width),
            *_by_position(sweep, rows, width),
        ]
    for title, nominees in (("Candidates", sweep.candidates), ("Suppressors", sweep.suppressors)):
        if nominees:
            lines += [[], heading(title, width, "nominated, not tested"), *_nominees(nominees)]
    for note in sweep.notes:
        lines += [[], *wrap(note, width, WARN)]
    if sweep.claim:
        lines += [
            [],
            heading("A claim to paste into the claims file", width),
            *map(line, sweep.claim.splitlines()),
        ]
    return lines


def _heads(sweep: Sweep, width: int) -> Iterator[Line]:
    rows = sweep.restoration
    largest = max(abs(value) for row in rows for value in row) or 1.0
    size = 4 if 4 * len(rows[0]) + _LABEL < width else 2

    def cell(value: float) -> tuple[str, str]:
        if abs(value) <= 0.02 * largest:
            return "·".rjust(size), QUIET
        return ("-" if value < 0 else " ") + shade(abs(value) / largest) * (
            size - 1
        ), WARN if value < 0 else ACCENT

    numbers = "".join(f"{head if size > 2 else head % 10:>{size}}" for head in range(len(rows[0])))
    yield line((f"    head{numbers}", QUIET))
    for layer, row in enumerate(rows):
        yield line((f"layer {layer:>2}", QUIET), *map(cell, row))
    key = f"At position {sweep.position}. █ is {largest:.2f} of the gap; a minus marks a head that opposes the answer."
    yield from wrap(key, width, QUIET)


def _by_position(sweep: Sweep, rows: list[list[float]], width: int) -> Iterator[Line]:
    """In several tables, where the positions do not fit side by side."""
    size = 8 if len(sweep.positions) * 8 + _LABEL <= width else 6
    fitting = max((width - _LABEL) // size, 1)
    for start in range(0, len(sweep.positions), fitting):
        names = (
            safe(str(position))[: size - 1].rjust(size)
            for position in sweep.positions[start : start + fitting]
        )
        yield line((" " * _LABEL + "".join(names), QUIET))
        for layer, row in enumerate(rows):
            yield line(
                (f"layer {layer:>2}", QUIET),
                *(_number(value, size) for value in row[start : start + fitting]),
            )


def _number(value: float, size: int) -> tuple[str, str]:
    if abs(value) < 0.005:
        return "·".rjust(size), QUIET
    return f"{value:{size}.2f}", WARN if value < 0 else ACCENT if value >= 0.2 else ""


def _nominees(nominees: Sequence[Nominee]) -> Iterator[Line]:
    largest = abs(nominees[0].restoration)
    for each in nominees:
        bar = meter(abs(each.restoration) / largest, 30, WARN if each.restoration < 0 else ACCENT)
        yield line(fit(safe(each.component), 16), f"{each.restoration:+.3f} ", bar)
