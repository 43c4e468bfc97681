"""The heat map of a sweep."""

from circuit_review.core.jsonio import Json

from .lines import ACCENT, QUIET, WARN, Line, heading, line, wrap
from .plots import meter, shade


def sweep_lines(sweep: Json, width: int) -> list[Line]:
    rows = sweep["restoration"]
    largest = max(abs(value) for row in rows for value in row) or 1.0
    size = 4 if 4 * len(rows[0]) + 9 <= width else 2

    def cell(value: float) -> tuple[str, str]:
        if abs(value) <= 0.02 * largest:
            return "·".rjust(size), QUIET
        return ("-" if value < 0 else " ") + shade(abs(value) / largest) * (size - 1), WARN if value < 0 else ACCENT

    about = f"{sweep['pairs']} discovery pairs; clean {sweep['clean']:+.2f}, corrupt {sweep['corrupt']:+.2f}"
    numbers = "".join(f"{head if size > 2 else head % 10:>{size}}" for head in range(len(rows[0])))
    lines = [heading("Restoration by head", width, about), line((f"    head{numbers}", QUIET))]
    lines += [line((f"layer {layer:>2}", QUIET), *map(cell, row)) for layer, row in enumerate(rows)]
    lines += wrap(f"█ is {largest:.2f} of the gap; a minus marks a head that works against the answer.", width, QUIET)
    lines += [[], heading("Candidates", width, "nominated, not tested")]
    for each in sweep["candidates"]:
        lines.append(line(f"{each['head']:>7} {each['restoration']:+.3f} ", meter(each["restoration"] / largest, 30)))
    return lines
