"""Layers by token positions, shaded by influence: what is explained on the left, error nodes on the right."""

from functools import lru_cache

from circuit_review.core.evidence.graphs.explore import layer_map, token_at
from circuit_review.core.evidence.graphs.graph import Graph
from circuit_review.core.evidence.graphs.kinds import ERROR_NODE

from .lines import ACCENT, QUIET, STRONG, WARN, Line, fit, line, safe, wrap
from .plots import joined, shade

_mapped = lru_cache(maxsize=2)(layer_map)
_MARGINS = 15  # the layer's name, two borders and the error share


def map_lines(graph: Graph, selected: int | None, width: int, height: int) -> list[Line]:
    half = max((width - _MARGINS) // 2, 8)
    cells = _mapped(graph, max(height - 5, 4), half // 2)
    if not cells.positions:
        return wrap("The graph has no node to place.", width)
    size = min(half // len(cells.positions), 9)
    half = max(size * len(cells.positions), 18)
    largest, errors = max(cells.explained.max(), cells.error.max()) or 1.0, cells.error.sum() or 1.0
    chosen = None if selected is None else (graph.nodes[selected].kind == ERROR_NODE, cells.cell_of.get(selected))

    def side(is_error: bool, row: int) -> Line:
        colour, drawn = WARN if is_error else ACCENT, []
        for column, value in enumerate((cells.error if is_error else cells.explained)[row]):
            pointer = ("▸", STRONG) if chosen == (is_error, (row, column)) else (" ", colour)
            drawn += [pointer, (shade(value / largest) * (size - 1), colour)]
        return line(("│", QUIET), joined(drawn), " " * (half - size * len(cells.positions)))

    titles = line(
        (" layer ", QUIET), (fit(" tokens and features", half + 1), ACCENT), (fit(" error nodes", half - 4), WARN)
    )
    lines = [line(titles, ("of all error", QUIET))]
    for row, (low, high) in reversed(list(enumerate(cells.layers))):
        name = "token" if high < 0 else str(low) if low == high else f"{low}-{high}"
        share = f"{cells.error[row].sum() / errors:>5.0%}" if cells.error[row].any() else ""
        lines.append(line((f"{name:>6} ", QUIET), side(False, row), side(True, row), (share, WARN)))
    numbers = "".join(" " + fit(str(band[0] % 10 ** (size - 1)), size - 1) for band in cells.positions)
    lines.append(line((f"{'pos':>6}  {numbers:<{half}} {numbers}", QUIET)))
    tokens = ((band[0], token_at(graph, band[0])) for band in cells.positions)
    legend = "  ".join(f"{position}:{token.strip() or '_'}" for position, token in tokens if token)
    return [
        *lines,
        *wrap(safe(legend), width, QUIET),
        line(("shading, from least to most influence: · ░ ▒ ▓ █", QUIET)),
    ]
