"""Layers by token positions, shaded by influence: what is explained on the left, error nodes on the right."""

from functools import lru_cache

from circuit_review.core.evidence.graphs.explore import token_at
from circuit_review.core.evidence.graphs.graph import Floats, Graph
from circuit_review.core.evidence.graphs.layer_map import EMBEDDING_LAYER, layer_map
from circuit_review.core.evidence.node_kinds import ERROR_NODE

from .lines import ACCENT, QUIET, STRONG, WARN, Line, fit, line, safe, wrap
from .plots import joined, shade

_cached_map = lru_cache(maxsize=2)(layer_map)
_MARGINS = 15  # the layer's name, two borders and the error share
_WIDEST_CELL = 9
_NARROWEST_SIDE = 18


def map_lines(graph: Graph, selected: int | None, width: int, height: int) -> list[Line]:
    room = max((width - _MARGINS) // 2, 8)
    cells = _cached_map(graph, max(height - 5, 4), room // 2)
    if not cells.positions:
        return wrap("The graph has no node to place.", width)
    cell_width = min(room // len(cells.positions), _WIDEST_CELL)
    side_width = max(cell_width * len(cells.positions), _NARROWEST_SIDE)
    largest = max(cells.explained.max(), cells.error.max()) or 1.0
    selected_cell = None if selected is None else cells.cell_of.get(selected)
    error_is_selected = selected is not None and graph.nodes[selected].kind == ERROR_NODE

    def side(matrix: Floats, row: int, colour: str, has_selection: bool) -> Line:
        drawn = []
        for column, value in enumerate(matrix[row]):
            is_selected = has_selection and selected_cell == (row, column)
            drawn.append(("▸", STRONG) if is_selected else (" ", colour))
            drawn.append((shade(value / largest) * (cell_width - 1), colour))
        return line(
            ("│", QUIET), joined(drawn), " " * (side_width - cell_width * len(cells.positions))
        )

    lines = [_titles(side_width)]
    for row in reversed(range(len(cells.layers))):
        name = f"{_band_name(cells.layers[row]):>6} "
        explained = side(cells.explained, row, ACCENT, not error_is_selected)
        errors = side(cells.error, row, WARN, error_is_selected)
        share = (
            f"{cells.error[row].sum() / cells.error.sum():>5.0%}" if cells.error[row].any() else ""
        )
        lines.append(line((name, QUIET), explained, errors, (share, WARN)))

    positions = [band[0] for band in cells.positions]
    digits = cell_width - 1
    numbers = "".join(" " + fit(str(position % 10**digits), digits) for position in positions)
    return [
        *lines,
        line((f"{'pos':>6}  {numbers:<{side_width}} {numbers}", QUIET)),
        *wrap(safe(_token_legend(graph, positions)), width, QUIET),
        line(("shading, from least to most influence: · ░ ▒ ▓ █", QUIET)),
    ]


def _titles(side_width: int) -> Line:
    return line(
        (" layer ", QUIET),
        (fit(" tokens and features", side_width + 1), ACCENT),
        (fit(" error nodes", side_width - 4), WARN),
        ("of all error", QUIET),
    )


def _band_name(layers: list[int]) -> str:
    if layers == [EMBEDDING_LAYER]:
        return "token"
    return str(layers[0]) if len(layers) == 1 else f"{layers[0]}-{layers[-1]}"


def _token_legend(graph: Graph, positions: list[int]) -> str:
    tokens = {position: token_at(graph, position) for position in positions}
    return "  ".join(
        f"{position}:{token.strip() or '_'}" for position, token in tokens.items() if token
    )
