"""A whole circuit on one page: where its edges or its groups lie in the model."""

from collections import Counter, defaultdict
from math import ceil
from string import ascii_uppercase

from circuit_review.core.claims.circuit import Circuit
from circuit_review.core.claims.components import EMBEDDING, HEAD_INPUTS, LOGITS, Component, Kind
from circuit_review.core.wording import counted

from .circuit_edges import Wiring, edge_name, score_column
from .lines import ACCENT, BAD, GOOD, QUIET, STRONG, WARN, Line, heading, line, safe, wrap
from .model_map import (
    LABEL_WIDTH,
    Grid,
    beside,
    cell_of,
    first_that_fit,
    map_lines,
    note,
    widest,
    with_legend,
)
from .plots import Cell

_STRONGEST_NODES = 12
_GROUP_COLOURS = (ACCENT, GOOD, WARN)
_EDGE_WIDTH = 26
_GAP = 4
_SHADES = "░▒▓█"


def circuit_overview(circuit: Circuit, width: int, height: int) -> list[Line]:
    """It fills `height` lines with the strongest edges, and is longer only where the model has more layers."""
    if circuit.groups:
        return _group_overview(circuit, width)
    return edge_overview(Wiring(circuit), circuit.shown is not circuit, width, height)


def circuit_report(name: str, circuit: Circuit, width: int) -> list[Line]:
    """For printing: the overview, with room for a few rows of the strongest edges."""
    height = Grid.around([circuit.shown]).layers + 20
    return [heading(name, width), *circuit_overview(circuit, width, height)]


def edge_overview(wiring: Wiring, chosen_by_score: bool, width: int, height: int) -> list[Line]:
    lines = []
    if chosen_by_score:
        scored = counted(len(wiring.circuit.scores), "edge")
        lines += wrap(
            f"The file scores {scored} and chooses none. These are the strongest 1%.", width, WARN
        )
    lines += _summary(wiring, width)
    if not wiring.edges:
        return lines
    if height > wiring.grid.layers + 12:
        lines.append([])
    lines += _pictures(wiring, width)
    return lines + _strongest(wiring, width, height - len(lines))


def node_counts(nodes: tuple[Component, ...]) -> str:
    kinds = Counter(node.kind for node in nodes)
    counted_kinds = (Kind.HEAD, Kind.MLP, Kind.FEATURE)
    counts = [counted(kinds[kind], kind.value) for kind in counted_kinds if kinds[kind]]
    return " and ".join(counts) or "no head or block"


def _summary(wiring: Wiring, width: int) -> list[Line]:
    circuit, count = wiring.circuit, len(wiring.edges)
    share = (
        f" ({count / circuit.shape.edge_count:.1%} of {circuit.shape.edge_count:,})"
        if circuit.shape
        else ""
    )
    size = f"{counted(count, 'edge')}{share} among {node_counts(circuit.nodes)}"
    lines = wrap(size if wiring.dead else f"{size}; none is dead", width, STRONG)
    if wiring.dead:
        lines += wrap(
            f"{counted(len(wiring.dead), 'dead edge')}: on no path from the input to the logits",
            width,
            BAD,
        )
    reached = Counter(edge.target.input or edge.target.kind for edge in wiring.edges)
    into = [f"{letter} {reached[letter]:,}" for letter in HEAD_INPUTS]
    into += [f"blocks {reached[Kind.MLP]:,}", f"logits {reached[Kind.LOGITS]:,}"]
    return lines + note("into " + " · ".join(into), width)


def _pictures(wiring: Wiring, width: int) -> list[Line]:
    """The two pictures share their rows where they fit side by side, in numbers if there is room for those."""
    grid = wiring.grid
    for map_size, flow_size in ((4, 4), (4, 3), (3, 3), (3, 2)):
        lines = beside(_edge_map(wiring, map_size, width), _flow(wiring, flow_size))
        if widest(lines) <= width:
            return lines
    lines = _edge_map(wiring, grid.cell_width(width, 4), width)
    flow_size = min((width - LABEL_WIDTH - 1) // (grid.layers + 1), 4)
    if flow_size < 2:
        return lines
    names = ["", "", "logits", *(f"L{layer}" for layer in reversed(range(grid.layers)))]
    labels = [line((name.rjust(LABEL_WIDTH), QUIET)) for name in names]
    return [*lines, [], *beside(labels, _flow(wiring, flow_size), gap=1)]


def _count_text(count: int, largest: int, size: int) -> str:
    """A number where it fits, and else a shade."""
    if size < 3:
        return _SHADES[max(ceil(len(_SHADES) * count / largest) - 1, 0)]
    return str(count) if len(str(count)) < size else "#" * (size - 1)


def _edge_map(wiring: Wiring, size: int, width: int) -> list[Line]:
    counts = {node: len(wiring.at(node)) for node in wiring.nodes}
    heads = [node for node in wiring.ranked_nodes if node.kind is Kind.HEAD]
    largest = max((counts[head] for head in heads), default=1)
    strongest = heads[: min(_STRONGEST_NODES, len(heads) // 3)] if wiring.circuit.scores else []
    cells = {}
    for node, count in counts.items():
        style = ""
        if wiring.is_dead(node):
            style = BAD
        elif node in strongest:
            style = f"{STRONG} {ACCENT}"
        cells[node] = (
            _count_text(count, largest, size if node.kind is Kind.HEAD and size > 1 else 5),
            style,
        )
    title = line(
        ("edges at each head", STRONG),
        (", strongest heads" if strongest else "", f"{STRONG} {ACCENT}"),
    )
    return [title, *map_lines(wiring.grid, cells, size, width)]


def _flow(wiring: Wiring, size: int) -> list[Line]:
    """A row for each receiving layer, as in the map, and a column for each sending layer."""
    layers = wiring.grid.layers
    counts = Counter(
        (-1 if source == EMBEDDING else source.layer, layers if target == LOGITS else target.layer)
        for source, target in wiring.edges
    )
    largest = max(counts.values())
    step = 1 if size > len(str(layers - 1)) else 2
    numbers = "in".rjust(size) + "0".rjust(size)
    numbers += "".join(str(layer).rjust(size * step) for layer in range(step, layers, step))
    lines = [line(("edges in, by source layer", STRONG)), line((numbers, QUIET))]
    for target in reversed(range(layers + 1)):
        cells: list[Cell] = []
        for source in range(-1, min(target + 1, layers)):
            count = counts[source, target]
            if not count:
                cells.append(("·".rjust(size), QUIET))
            elif len(str(count)) < size:
                cells.append((str(count).rjust(size), STRONG if count > largest / 2 else ""))
            else:
                cells.append((("█" if count > largest / 2 else "▒").rjust(size), ACCENT))
        lines.append(line(*cells))
    fewest, half = 10 ** (size - 1), largest // 2
    if largest >= fewest:
        lighter = line(("▒", ACCENT), (f" {fewest:,}-{half:,}  ", QUIET)) if half >= fewest else ""
        lines.append(
            line(lighter, ("█", ACCENT), (f" {max(half + 1, fewest):,}-{largest:,}", QUIET))
        )
    return lines


def _strongest(wiring: Wiring, width: int, height: int) -> list[Line]:
    scores = wiring.circuit.scores
    if not scores:
        return []
    lines: list[Line] = [[]] if height > 2 else []
    if wiring.main_path:
        steps = " → ".join(["input", *(str(edge.target) for edge in wiring.main_path)])
        lines += wrap(steps, width, lead=("main path  ", STRONG))
    rows = height - len(lines) - 2
    if rows < 2:
        items = [line(f"  {edge.source} → {edge.target}") for edge in wiring.edges[:20]]
        return [
            *lines,
            line(
                ("strongest", STRONG),
                first_that_fit(items, width - 9, len(wiring.edges) - len(items)),
            ),
        ]
    across = max((width + _GAP) // (_EDGE_WIDTH + _GAP), 1)
    edges = wiring.edges[: across * rows]
    rows = ceil(len(edges) / across)
    items = [line(edge_name(edge), score_column(scores.get(edge))) for edge in edges]
    table = items[:rows]
    for first in range(rows, len(items), rows):
        table = beside(table, items[first : first + rows], _GAP)
    return [
        *lines,
        [],
        heading("Strongest edges", width, f"{len(edges):,} of {len(wiring.edges):,}"),
        *table,
    ]


def _group_overview(circuit: Circuit, width: int) -> list[Line]:
    grid = Grid.around([circuit])
    marks = {
        name: _group_mark(number, len(circuit.groups)) for number, name in enumerate(circuit.groups)
    }
    held: dict[Component, set[Cell]] = defaultdict(set)
    for name, members in circuit.groups.items():
        for member in members:
            held[cell_of(member.node)].add(marks[name])
    cells = {node: min(found) if len(found) == 1 else ("+", STRONG) for node, found in held.items()}

    def legend(room: int) -> list[Line]:
        lines = []
        for name, members in circuit.groups.items():
            lines += _group_lines(name, marks[name], members, room)
        if any(len(found) > 1 for found in held.values()):
            lines += note("+ in more than one group", room)
        return lines

    size = node_counts(circuit.nodes)
    if len(circuit.groups) > 1:
        size += f" in {len(circuit.groups):,} groups"
    if circuit.shape:
        size += f" ({len(circuit.nodes) / circuit.shape.component_count:.1%} of {circuit.shape.component_count:,})"
    picture = map_lines(grid, cells, grid.cell_width(width, 4 if width > 110 else 3), width)
    return [*wrap(size, width, STRONG), [], *with_legend(picture, legend, width, least=26)]


def _group_mark(number: int, groups: int) -> Cell:
    letter = "●" if groups == 1 else ascii_uppercase[number % len(ascii_uppercase)]
    return letter, f"{STRONG} {_GROUP_COLOURS[number % len(_GROUP_COLOURS)]}"


def _group_lines(name: str, mark: Cell, members: tuple[Component, ...], width: int) -> list[Line]:
    """A position that the whole group shares is written once."""
    positions = {member.position for member in members}
    title, listed = safe(name), [str(member) for member in members]
    if len(positions) == 1 and None not in positions:
        position = members[0].position
        title += " @end" if position == -1 else f" @{safe(str(position))}"
        listed = [str(member.node) for member in members]
    return [
        *wrap(title, width, STRONG, line(mark, " ")),
        *wrap(safe(" ".join(listed)), width, lead="  "),
    ]
