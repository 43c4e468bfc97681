"""Graphs and circuits as SVG."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from .document import Arrow, Cell, CircuitDrawing, GraphDrawing, Node
from .markup import element, escaped
from .plots import ACCENT, FAINT, GREY, INK, OPPOSITE, label, picture

GRAPH_KEY = (
    "Shaded nodes are claimed. A wider arrow has more weight, and an orange, dashed one is "
    "negative. The strongest path is blue where it is positive."
)
CIRCUIT_KEY = "Each column is a layer, and 9.6 is head 6 of layer 9."
EDGES_KEY = (
    "A wider edge has a larger score, and an orange, dashed one is negative. "
    "A component in grey has none of the edges that are drawn."
)

_GROUP_COLOURS = ("#a9cbf0", "#f7c98b", "#a8dcc3", "#e6b3d3", "#f1e58c", "#c5bbef", "#f2aea2")
_SHADE = "#dce9f8"
_BOX_WIDTH, _BOX_HEIGHT, _BOX_GAP, _LANE, _STOREY = 168, 40, 16, 42, 104
_BOX_LETTERS = 28
_CELL_WIDTH, _CELL_HEIGHT, _MAP_LEFT, _MAP_TOP = 54, 28, 56, 20

Stop = tuple[int, int]  # a node and -1, or a storey and the number of the arrow that crosses it


def group_colour(group: int) -> str:
    return _GROUP_COLOURS[group % len(_GROUP_COLOURS)]


def graph_picture(graph: GraphDrawing) -> str:
    """Signals flow upwards. An arrow that skips a storey gets a lane of its own there."""
    storeys = _storeys(graph)
    routes = [_route(number, arrow, storeys) for number, arrow in enumerate(graph.arrows)]
    across = _places_across(storeys, routes)
    width = 2 * max(map(abs, across.values())) + _BOX_WIDTH + 4
    top = max(storeys)

    def centre(stop: Stop) -> tuple[float, float]:
        storey = _storey_of(stop, storeys)
        return width / 2 + across[stop], (top - storey) * _STOREY + _BOX_HEIGHT / 2 + 2

    lines, weights = [], []
    for arrow, route, share in zip(graph.arrows, routes, _shares(graph.arrows), strict=True):
        points = [centre(stop) for stop in route]
        # Arrows fan out along a box's edge, so that their heads stay apart.
        for end, neighbour in ((0, 1), (-1, -2)):
            lean = (centre(route[neighbour])[0] - points[end][0]) / 5
            points[end] = (points[end][0] + max(-70, min(70, lean)), points[end][1])
        lines.append(_graph_arrow(arrow, points, share))
        if arrow.weight is not None:
            # Half way along, where an arrow with a lane has room to itself.
            (x0, y0), (x1, y1) = points[(len(points) - 1) // 2], points[len(points) // 2]
            if len(points) > 2:
                x1, y1 = x0, y0
            weights.append(_tag(f"{arrow.weight:.3g}", (x0 + x1) / 2, (y0 + y1) / 2 + 2, "#fff"))
    boxes = [_box(node, *centre((place, -1))) for place, node in enumerate(graph.nodes)]
    return picture(width, top * _STOREY + _BOX_HEIGHT + 4, graph.caption, *lines, *boxes, *weights)


def _storeys(graph: GraphDrawing) -> list[int]:
    """Each node lies just below the lowest that it feeds. An arrow that closes a cycle is ignored."""
    reached: list[set[int]] = [set() for _ in graph.nodes]
    for source, target, *_ in graph.arrows:
        if source != target and source not in reached[target]:
            for node, onward in enumerate(reached):
                if node == source or source in onward:
                    onward |= {target, *reached[target]}
    depths = [0] * len(reached)
    for node in sorted(range(len(reached)), key=lambda node: len(reached[node])):
        depths[node] = max((depths[later] + 1 for later in reached[node]), default=0)
    return [max(depths) - depth for depth in depths]


def _storey_of(stop: Stop, storeys: list[int]) -> int:
    return storeys[stop[0]] if stop[1] < 0 else stop[0]


def _route(number: int, arrow: Arrow, storeys: list[int]) -> list[Stop]:
    start, end = storeys[arrow.source], storeys[arrow.target]
    step = 1 if end > start else -1
    lanes = [(storey, number) for storey in range(start + step, end, step)]
    return [(arrow.source, -1), *lanes, (arrow.target, -1)]


def _places_across(storeys: list[int], routes: list[list[Stop]]) -> dict[Stop, float]:
    """From the middle. Each storey is ordered by where its neighbours above lie."""
    neighbours: dict[Stop, list[Stop]] = {(node, -1): [] for node in range(len(storeys))}
    for route in routes:
        for one, other in pairwise(route):
            neighbours.setdefault(one, []).append(other)
            neighbours.setdefault(other, []).append(one)
    by_storey = defaultdict(list)
    for stop in neighbours:
        by_storey[_storey_of(stop, storeys)].append(stop)
    across: dict[Stop, float] = {}

    def pull(stop: Stop) -> float:
        return fmean([across[each] for each in neighbours[stop] if each in across] or [0])

    for storey in sorted(by_storey, reverse=True):
        stops = sorted(by_storey[storey], key=pull)
        widths = [_BOX_WIDTH + _BOX_GAP if stop[1] < 0 else _LANE for stop in stops]
        left = -sum(widths) / 2
        for stop, width in zip(stops, widths, strict=True):
            across[stop] = left + width / 2
            left += width
    return across


def _shares(arrows: Sequence[Arrow]) -> list[float]:
    """Each weight's size, from 0 to 1. The root keeps the small ones visible."""
    sizes = [abs(arrow.weight or 0) for arrow in arrows]
    largest = max(sizes, default=0)
    return [math.sqrt(size / largest) if largest else 0.3 for size in sizes]


def _stroke(path: str, arrow: Arrow, colour: str, width: float) -> str:
    dashes = "6 2" if _is_negative(arrow) else ""
    return element(
        "path", d=path, fill="none", stroke=colour, stroke_width=width, stroke_dasharray=dashes
    )


def _is_negative(arrow: Arrow) -> bool:
    return (arrow.weight or 0) < 0


def _graph_arrow(arrow: Arrow, points: list[tuple[float, float]], share: float) -> str:
    colour = OPPOSITE if _is_negative(arrow) else ACCENT if arrow.is_on_strongest_path else GREY
    ahead = -1 if points[-1][1] < points[0][1] else 1
    half = ahead * _BOX_HEIGHT / 2
    path = f"M{points[0][0]:.1f} {points[0][1]:.1f}"
    for (x0, y0), (x1, y1) in pairwise(points):
        middle, end = (y0 + y1) / 2, y1 - half - ahead * 8
        path += f"V{y0 + half:.1f}C{x0:.1f} {middle:.1f} {x1:.1f} {middle:.1f} {x1:.1f} {end:.1f}"
    x, y = points[-1]
    head = element("path", d=f"M{x:.1f} {y - half:.1f}l-5 {-9 * ahead}h10z", fill=colour)
    return _stroke(path, arrow, colour, 0.8 + 3 * share) + head


def _clipped(text: str) -> str:
    """Between words where it can, since half a head's name is another head."""
    if len(text) <= _BOX_LETTERS:
        return text
    start = text[: _BOX_LETTERS - 1]
    return (start.rpartition(" ")[0] or start) + "…"


def _box(node: Node, x: float, y: float) -> str:
    frame = element(
        "rect",
        x=x - _BOX_WIDTH / 2,
        y=y - _BOX_HEIGHT / 2,
        width=_BOX_WIDTH,
        height=_BOX_HEIGHT,
        rx=6,
        fill=_SHADE if node.is_claimed else "#fff",
        stroke=ACCENT if node.is_claimed else GREY,
        stroke_dasharray="4 3" if node.is_dashed else "",
    )
    if node.label:
        words = label(_clipped(node.label), x, y - 3, fill=INK)
        words += label(_clipped(node.name), x, y + 12)
    else:
        words = label(_clipped(node.name), x, y + 4, fill=INK)
    return element("g", element("title", escaped(f"{node.name} {node.label}")), frame, words)


def circuit_picture(circuit: CircuitDrawing) -> str:
    width = _MAP_LEFT + len(circuit.columns) * _CELL_WIDTH
    height = _MAP_TOP + len(circuit.rows) * _CELL_HEIGHT
    edges = [
        _edge(circuit, arrow, share)
        for arrow, share in zip(circuit.arrows, _shares(circuit.arrows), strict=True)
    ]
    joined = {end for arrow in circuit.arrows for end in (arrow.source, arrow.target)}
    behind, in_front = [*_map(circuit)], []
    for place, cell in enumerate(circuit.nodes):
        if joined and place not in joined:
            behind.append(_cell(cell, "#fff", GREY))
        else:
            fill = _SHADE if cell.group is None else group_colour(cell.group)
            in_front.append(_cell(cell, fill, INK))
    return picture(width, height, circuit.caption, *behind, *reversed(edges), *in_front)


def _middle(column: int, row: int) -> tuple[float, float]:
    return _MAP_LEFT + (column + 0.5) * _CELL_WIDTH, _MAP_TOP + (row + 0.5) * _CELL_HEIGHT


def _map(circuit: CircuitDrawing) -> Iterator[str]:
    yield label("layer", _MAP_LEFT - 8, 12, "end")
    for row, name in enumerate(circuit.rows):
        yield label(name, _MAP_LEFT - 8, _middle(0, row)[1] + 4, "end")
    for column, name in enumerate(circuit.columns):
        if name:
            x, y = _middle(column, 0)
            yield label(name, x, 12)
            # One dotted line gives every part of the layer its dot.
            yield element(
                "path",
                d=f"M{x:g} {y:g}v{(len(circuit.rows) - 1) * _CELL_HEIGHT + 1}",
                stroke=FAINT,
                stroke_width=5,
                stroke_linecap="round",
                stroke_dasharray=f"0 {_CELL_HEIGHT}",
            )


def _edge(circuit: CircuitDrawing, arrow: Arrow, share: float) -> str:
    source, target = circuit.nodes[arrow.source], circuit.nodes[arrow.target]
    (x0, y0), (x1, y1) = _middle(source.column, source.row), _middle(target.column, target.row)
    bend = max((x1 - x0) / 2, 40)
    path = f"M{x0:g} {y0:g}C{x0 + bend:g} {y0:g} {x1 - bend:g} {y1:g} {x1:g} {y1:g}"
    colour = OPPOSITE if _is_negative(arrow) else ACCENT
    opacity = round(100 + 140 * share)
    return _stroke(path, arrow, f"{colour}{opacity:02x}", 0.4 + 3.5 * share)


def _cell(cell: Cell, fill: str, ink: str) -> str:
    return _tag(cell.name, *_middle(cell.column, cell.row), fill, ink)


def _tag(text: str, x: float, y: float, fill: str, ink: str = INK) -> str:
    width = 6 * len(text) + 10
    frame = element("rect", x=x - width / 2, y=y - 8, width=width, height=16, rx=4, fill=fill)
    return frame + label(text, x, y + 4, fill=ink)
