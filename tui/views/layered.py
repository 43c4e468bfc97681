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


class _Ports(NamedTuple):
    """The rows on which a hop leaves and arrives."""

    start: int
    end: int


class _Rows(NamedTuple):
    tops: dict[int, int]  # by slot
    heights: dict[int, int]
    ports: dict[_Hop, _Ports]


def layered(
    boxes: Sequence[Box], arrows: Sequence[Arrow], width: int, height: int
) -> list[Line] | None:
    """None if the graph cannot be drawn clearly in this room."""
    if not boxes or max(len(boxes), len(arrows)) > MOST_ARROWS:
        return None
    try:
        columns, hops = _columns(len(boxes), arrows)
        rows = _stack(columns, hops, boxes)
        leaving = [[hop for hop in hops if hop.left in column] for column in columns]
        gutters = [_tracks(each, rows.ports) for each in leaving[:-1]]
    except CycleError:
        return None

    weight_width = max((len(arrow.text) for arrow in arrows), default=0)
    gaps = [len(tracks) + weight_width + 4 for tracks in gutters]
    room = (width - sum(gaps)) // len(columns)
    drawn_height = max(top + rows.heights[slot] for slot, top in rows.tops.items())
    if room < _NARROWEST_BOX or drawn_height > height:
        return None
    longest_text = max(cell_len(text) for box in boxes for text in (box.title, box.label))
    box_width = min(room, _WIDEST_BOX, max(longest_text, 14) + 4)
    lefts = [0, *accumulate(box_width + gap for gap in gaps)]

    canvas = Canvas(lefts[-1] + box_width, drawn_height)
    for depth, column in enumerate(columns):
        for slot in column:
            if slot < len(boxes):
                canvas.box(
                    lefts[depth], rows.tops[slot], box_width, rows.heights[slot], boxes[slot]
                )
        gutter_left = lefts[depth] + box_width
        for hop in leaving[depth]:
            track = gutters[depth].index(hop) if hop in gutters[depth] else 0
            start = (gutter_left if hop.left < len(boxes) else lefts[depth], rows.ports[hop].start)
            end = (lefts[depth + 1] - 1, rows.ports[hop].end)
            canvas.arrow(
                arrows[hop.arrow], start, end, gutter_left + 1 + track, head=hop.right < len(boxes)
            )
    return canvas.lines()


def _depths(box_count: int, arrows: Sequence[Arrow]) -> dict[int, int]:
    """Each box's column."""
    sources = {
        box: [arrow.source for arrow in arrows if arrow.target == box] for box in range(box_count)
    }
    depth = dict.fromkeys(range(box_count), 0)
    order = list(TopologicalSorter(sources).static_order())
    for box in order:
        depth[box] = max((depth[source] + 1 for source in sources[box]), default=0)
    for box in order:
        if not sources[box]:  # it stands next to its first target
            depth[box] = min(
                (depth[arrow.target] - 1 for arrow in arrows if arrow.source == box), default=0
            )
    return depth


def _columns(box_count: int, arrows: Sequence[Arrow]) -> tuple[list[list[int]], list[_Hop]]:
    """The slots of each column from the top down, and the hops between them."""
    depth = _depths(box_count, arrows)
    hops = []
    for number, arrow in enumerate(arrows):
        crossed = range(depth[arrow.source] + 1, depth[arrow.target])
        slots = dict(enumerate(crossed, start=len(depth)))
        depth |= slots
        hops += [
            _Hop(number, left, right)
            for left, right in pairwise([arrow.source, *slots, arrow.target])
        ]

    columns: list[list[int]] = [[] for _ in range(max(depth.values()) + 1)]
    for slot, column in depth.items():
        columns[column].append(slot)
    # A slot stands level with its sources, so that few lines cross.
    for before, after in pairwise(columns):
        level = {}
        for slot in after:
            source_places = [before.index(hop.left) for hop in hops if hop.right == slot]
            level[slot] = fmean(source_places or [len(before)])
        after.sort(key=level.__getitem__)
    return columns, hops


def _stack(columns: list[list[int]], hops: list[_Hop], boxes: Sequence[Box]) -> _Rows:
    """Boxes grow so that no two hops share a row of one side."""
    rank = {slot: place for column in columns for place, slot in enumerate(column)}
    tops = {}
    heights = {}
    starts: dict[_Hop, int] = {}
    ends: dict[_Hop, int] = {}
    for column in columns:
        top = 0
        for slot in column:
            outgoing = sorted(
                (hop for hop in hops if hop.left == slot), key=lambda hop: rank[hop.right]
            )
            incoming = sorted(
                (hop for hop in hops if hop.right == slot), key=lambda hop: rank[hop.left]
            )
            if slot < len(boxes):
                first_row = top + 1
                for_text = BOX_HEIGHT + boxes[slot].label_rows - 1
                heights[slot] = max(for_text, len(outgoing) + 2, len(incoming) + 2)
            else:
                top = max(top, starts[incoming[0]])  # level with its source, which saves a bend
                first_row = top
                heights[slot] = 1
            starts |= {hop: row for row, hop in enumerate(outgoing, first_row)}
            ends |= {hop: row for row, hop in enumerate(incoming, first_row)}
            tops[slot] = top
            top += heights[slot]
    return _Rows(tops, heights, {hop: _Ports(starts[hop], ends[hop]) for hop in hops})


def _tracks(hops: list[_Hop], ports: dict[_Hop, _Ports]) -> list[_Hop]:
    """The bending hops of one gutter, from left to right. A hop leaves its row before another arrives on it."""

    def fewest_crossings(hop: _Hop) -> int:
        start, end = ports[hop]
        return -start if start < end else start

    bending = sorted(
        (hop for hop in hops if ports[hop].start != ports[hop].end), key=fewest_crossings
    )
    sorter: TopologicalSorter[_Hop] = TopologicalSorter(dict.fromkeys(bending, ()))
    for hop in bending:
        sorter.add(hop, *(other for other in bending if ports[other].start == ports[hop].end))
    return list(sorter.static_order())
