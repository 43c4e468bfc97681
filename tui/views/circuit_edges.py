"""A circuit's edges, sorted for reading: as one ranked list, and around one node."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from circuit_review.core.claims.circuit import Circuit, Edge, strongest_path
from circuit_review.core.claims.components import EMBEDDING, HEAD_INPUTS, LOGITS, Component, Kind
from circuit_review.core.wording import counted

from .keys import clickable
from .lines import ACCENT, BAD, GOOD, QUIET, STRONG, WARN, Line, heading, line, safe, wrap
from .model_map import Grid, beside, first_that_fit, map_lines, note, widest
from .plots import Cell

_NAME_WIDTH = 8
_BAR_WIDTH = 24
_ROOM_FOR_COLUMNS = 72


class Wiring:
    """Every list here has its strongest edge first."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit.shown
        self.grid = Grid.around([self.circuit])
        self.edges = sorted(self.circuit.edges, key=self.strength, reverse=True)
        self.dead = set(self.edges).difference(self.circuit.live_edges) if self.edges else set()
        self.inputs: dict[Component, list[Edge]] = defaultdict(list)
        self.outputs: dict[Component, list[Edge]] = defaultdict(list)
        for edge in self.edges:
            self.inputs[edge.target.node].append(edge)
            self.outputs[edge.source].append(edge)
        self.nodes = (EMBEDDING, *self.circuit.nodes, LOGITS) if self.edges else self.circuit.nodes

    def strength(self, edge: Edge) -> float:
        return abs(self.circuit.scores.get(edge, 0))

    def at(self, node: Component) -> list[Edge]:
        return self.inputs[node] + self.outputs[node]

    @cached_property
    def ranked_nodes(self) -> list[Component]:
        """Heads and blocks, by the summed strength of their edges and then by their number."""

        def weight(node: Component) -> tuple[float, int]:
            return sum(map(self.strength, self.at(node))), len(self.at(node))

        return sorted(self.circuit.nodes, key=weight, reverse=True)

    @cached_property
    def main_path(self) -> list[Edge]:
        return strongest_path([edge for edge in self.edges if edge in self.circuit.scores])

    def is_dead(self, node: Component) -> bool:
        return self.dead.issuperset(self.at(node))


def score_text(score: float | None) -> tuple[str, str]:
    if score is None:
        return "", ""
    text = f"{score:+z.3f}" if not score or 0.001 <= abs(score) < 100 else f"{score:+.0e}"
    return text, WARN if score < 0 else ""


def edge_name(edge: Edge) -> Line:
    return line(str(edge.source).rjust(7), (" → ", QUIET), str(edge.target).ljust(_NAME_WIDTH))


def score_column(score: float | None) -> tuple[str, str]:
    text, style = score_text(score)
    return text.rjust(8), style


def edge_line(wiring: Wiring, edge: Edge) -> Line:
    score = wiring.circuit.scores.get(edge)
    bar = ""
    if score:
        bar = "▆" * max(round(_BAR_WIDTH * abs(score) / wiring.strength(wiring.edges[0])), 1)
    state = ("  dead", BAD) if edge in wiring.dead else " " * 6
    return line(
        edge_name(edge),
        score_column(score),
        state,
        "  ",
        (bar, WARN if score and score < 0 else ACCENT),
    )


def node_lines(wiring: Wiring, node: Component, width: int, height: int) -> list[Line]:
    """The map around one node, with as many of its edges as fit."""
    size = wiring.grid.cell_width(width, 4)
    cells = _neighbour_cells(wiring, node, size)
    picture = map_lines(
        wiring.grid, cells, size, width, lambda each, drawn: clickable(drawn, f"select('{each}')")
    )
    room = width - widest(picture) - 3
    if wiring.edges and room >= _ROOM_FOR_COLUMNS:
        picture += [[], *_legend(widest(picture))]
        return beside(
            picture, [_title(wiring, node, room), *edge_columns(wiring, node, room, height - 1)]
        )
    details = [
        _title(wiring, node, width),
        *_edge_rows(wiring, node, width),
        *_memberships(wiring, node, width),
    ]
    if wiring.edges and room >= 14:
        picture = beside(picture, [[], *_legend(room)])
    return [*_around_row(picture, wiring.grid.row_of(node), height - len(details)), *details]


def edge_columns(
    wiring: Wiring, node: Component, width: int, height: int | None = None
) -> list[Line]:
    """A column for each of the node's inputs, and one for its output."""
    sides = _sides(wiring, node)
    columns: list[Line] = []
    for label, edges in sides.items():
        items = [
            line(str(end).ljust(8), _score_or_state(wiring, edge, 7))
            for end, edge in _far_ends(label, edges)
        ]
        if height and len(items) >= height:
            kept = max(height - 2, 0)
            items[kept:] = [line((f"+{len(items) - kept:,} more", QUIET))]
        column = [
            line((label, STRONG), (f"  {len(edges):,}".ljust(15 - len(label)), QUIET)),
            *items,
        ]
        columns = (
            beside(columns, column, gap=3 if width >= _ROOM_FOR_COLUMNS else 1)
            if columns
            else column
        )
    return columns


def _sides(wiring: Wiring, node: Component) -> dict[str, list[Edge]]:
    sides = {}
    if node.kind is Kind.HEAD:
        for letter in HEAD_INPUTS:
            sides[f"{letter} from"] = [
                edge for edge in wiring.inputs[node] if edge.target.input == letter
            ]
    elif node != EMBEDDING:
        sides["from"] = wiring.inputs[node]
    if node != LOGITS:
        sides["to"] = wiring.outputs[node]
    return sides


def _far_ends(label: str, edges: Sequence[Edge]) -> list[tuple[Component, Edge]]:
    return [(edge.target if label == "to" else edge.source, edge) for edge in edges]


def _score_or_state(wiring: Wiring, edge: Edge, width: int = 0) -> tuple[str, str]:
    text, style = (
        ("dead", BAD) if edge in wiring.dead else score_text(wiring.circuit.scores.get(edge))
    )
    return text.rjust(width), style


def _title(wiring: Wiring, node: Component, width: int) -> Line:
    name = f"head {node}" if node.kind is Kind.HEAD else str(node)
    if not wiring.edges:
        return heading(name, width)
    remark = f"{counted(len(wiring.inputs[node]), 'edge')} in, {len(wiring.outputs[node]):,} out"
    dead = len(wiring.dead.intersection(wiring.at(node)))
    return heading(name, width, f"{remark}, {dead:,} dead" if dead else remark)


def _edge_rows(wiring: Wiring, node: Component, width: int) -> list[Line]:
    lines = []
    for label, edges in _sides(wiring, node).items() if wiring.edges else ():
        items = [
            line(f"  {end} ", _score_or_state(wiring, edge))
            for end, edge in _far_ends(label, edges)
        ]
        lines.append(
            line((label.rjust(6), STRONG), first_that_fit(items, width - 6) or ("  nothing", QUIET))
        )
    return lines


def _memberships(wiring: Wiring, node: Component, width: int) -> list[Line]:
    lines = []
    for name, members in wiring.circuit.groups.items():
        positions = [each.position for each in members if each.node == node]
        places = ["all tokens" if position is None else str(position) for position in positions]
        if places:
            lines += wrap(f"{safe(name)}, at {safe(', '.join(places))}", width, lead=("● ", ACCENT))
    return lines


def _neighbour_cells(wiring: Wiring, node: Component, size: int) -> dict[Component, Cell]:
    """Senders lie below the node and receivers above it, so the letters need no arrow."""
    cells = dict.fromkeys(wiring.nodes, ("○", QUIET))
    for members in wiring.circuit.groups.values():
        if any(member.node == node for member in members):
            cells.update((member.node, ("●", f"{STRONG} {ACCENT}")) for member in members)
    for edges, colour in ((wiring.inputs[node], ACCENT), (wiring.outputs[node], GOOD)):
        reached: dict[Component, set[str | None]] = defaultdict(set)
        for edge in edges:
            reached[edge.target.node if edge.source == node else edge.source].add(edge.target.input)
        for other, inputs in reached.items():
            letters = "".join(letter for letter in HEAD_INPUTS if letter in inputs)
            cells[other] = (letters if 0 < len(letters) < size else "●", f"{STRONG} {colour}")
    cells[node] = ("[◆]" if size > 2 else "◆", f"{STRONG} reverse")
    return cells


def _legend(width: int) -> list[Line]:
    return [
        *wrap("above: reads it", width, GOOD),
        *wrap("below: feeds it", width, ACCENT),
        [],
        *note("qkv the inputs", width),
        *note("● a plain edge", width),
        *note("○ not joined", width),
    ]


def _around_row(picture: list[Line], row: int, height: int) -> list[Line]:
    """A tall map keeps its first line, and the rows nearest to the chosen one."""
    room = max(height - 1, 3)
    first = max(min(row - room // 2, len(picture) - room), 1)
    return [picture[0], *picture[first : first + room]]
