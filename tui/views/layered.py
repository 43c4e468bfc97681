"""A whole small graph, in columns from left to right."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

from rich.cells import cell_len

from .diagram import BOX_HEIGHT, Arrow, Box, Canvas
from .lines import Line

MOST_ARROWS = 20
_NARROWEST_BOX, _WIDEST_BOX = 13, 32


class _Hop(NamedTuple):
    """An arrow's way from one column to the next. Slots past the boxes' numbers carry an arrow through a column."""

    arrow: int
    left: int
    right: int


def layered(boxes: Sequence[Box], arrows: Sequence[Arrow], width: int, height: int) -> list[Line] | None:
    """None if the graph cannot be drawn clearly in this room."""
    if not boxes or max(len(boxes), len(arrows)) > MOST_ARROWS:
        return None
    try:
        columns, hops = _columns(len(boxes), arrows)
        tops, heights, ports = _stack(columns, hops, len(boxes))
        gutters = [_tracks({hop: ports[hop] for hop in hops if hop.left in column}) for column in columns[:-1]]
    except CycleError:
        return None
    label_width = max((len(arrow.text) for arrow in arrows), default=0)
    gaps = [len(tracks) + label_width + 4 for tracks in gutters]
    room = (width - sum(gaps)) // len(columns)
    needed = max(tops[slot] + heights[slot] for slot in tops)
    if room < _NARROWEST_BOX or needed > height:
        return None
    size = min(room, _WIDEST_BOX, max(max(cell_len(box.title), cell_len(box.label), 14) + 4 for box in boxes))
    lefts = [0, *accumulate(size + gap for gap in gaps)]
    canvas = Canvas(lefts[-1] + size, needed)
    for depth, column in enumerate(columns):
        for slot in column:
            if slot < len(boxes):
                canvas.box(lefts[depth], tops[slot], size, heights[slot], boxes[slot])
        for hop in (hop for hop in hops if hop.left in column):
            start = lefts[depth] + size
            track = start + 1 + (gutters[depth].index(hop) if hop in gutters[depth] else 0)
            first = start if hop.left < len(boxes) else lefts[depth]
            last, (y0, y1) = lefts[depth + 1] - 1, ports[hop]
            canvas.arrow(arrows[hop.arrow], (first, y0), (last, y1), track, head=hop.right < len(boxes))
    return canvas.lines()


def _columns(count: int, arrows: Sequence[Arrow]) -> tuple[list[list[int]], list[_Hop]]:
    sources = {node: [arrow.source for arrow in arrows if arrow.target == node] for node in range(count)}
    depth = dict.fromkeys(range(count), 0)
    order = list(TopologicalSorter(sources).static_order())
    for node in order:
        depth[node] = max((depth[source] + 1 for source in sources[node]), default=0)
    for node in order:  # a node with no input stands next to its first target
        if not sources[node]:
            depth[node] = min((depth[arrow.target] - 1 for arrow in arrows if arrow.source == node), default=0)
    hops = []
    for number, arrow in enumerate(arrows):
        crossed = range(depth[arrow.source] + 1, depth[arrow.target])
        slots = dict(enumerate(crossed, len(depth)))
        depth |= slots
        hops += [_Hop(number, *ends) for ends in pairwise([arrow.source, *slots, arrow.target])]
    columns = [[slot for slot in depth if depth[slot] == column] for column in range(max(depth.values()) + 1)]
    for before, column in pairwise(columns):
        column.sort(key=lambda slot: fmean([before.index(h.left) for h in hops if h.right == slot] or [len(before)]))
    return columns, hops


def _stack(
    columns: list[list[int]], hops: list[_Hop], count: int
) -> tuple[dict[int, int], dict[int, int], dict[_Hop, tuple[int, int]]]:
    """Each slot's top and height, and the rows on which each hop leaves and arrives. No two hops share a port."""
    rank = {slot: place for column in columns for place, slot in enumerate(column)}
    tops, heights = {}, {}
    leaves: dict[_Hop, int] = {}
    arrives: dict[_Hop, int] = {}
    for column in columns:
        top = 0
        for slot in column:
            outgoing = sorted((hop for hop in hops if hop.left == slot), key=lambda hop: rank[hop.right])
            incoming = sorted((hop for hop in hops if hop.right == slot), key=lambda hop: rank[hop.left])
            border = slot < count
            if not border:  # level with its source where there is room, which saves a bend
                top = max(top, leaves[incoming[0]])
            leaves |= {hop: row for row, hop in enumerate(outgoing, top + border)}
            arrives |= {hop: row for row, hop in enumerate(incoming, top + border)}
            tops[slot], heights[slot] = top, max(BOX_HEIGHT, len(outgoing) + 2, len(incoming) + 2) if border else 1
            top += heights[slot]
    return tops, heights, {hop: (leaves[hop], arrives[hop]) for hop in hops}


def _tracks(rows: dict[_Hop, tuple[int, int]]) -> list[_Hop]:
    """The bending hops of one gutter, from left to right. A hop leaves its row before another arrives on it."""
    bending = [hop for hop, (start, end) in rows.items() if start != end]
    bending.sort(key=lambda hop: -rows[hop][0] if rows[hop][0] < rows[hop][1] else rows[hop][0])
    earlier = {hop: [other for other in bending if rows[other][0] == rows[hop][1]] for hop in bending}
    sorter: TopologicalSorter[_Hop] = TopologicalSorter(dict.fromkeys(bending, ()))
    for hop, others in earlier.items():
        sorter.add(hop, *others)
    return list(sorter.static_order())
