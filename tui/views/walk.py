"""A graph of any size, shown around one node and walked along its edges."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from .diagram import BOX_HEIGHT, Arrow, Box, Canvas
from .lines import QUIET, STRONG, Line, line, spread

_WIDEST_BOX = 36


class Walkable(Protocol):
    @property
    def arrow_count(self) -> int: ...

    def box(self, node: int) -> Box: ...

    def details(self, node: int) -> list[str]: ...

    def arrows(self, node: int, forward: bool) -> Sequence[Arrow]:
        """A node's outputs, or else its inputs, the strongest first."""


class Walk(NamedTuple):
    node: int
    forward: bool = True
    choice: int = 0

    def chosen(self, graph: Walkable, step: int) -> Walk:
        last = len(graph.arrows(self.node, self.forward)) - 1
        return self._replace(choice=max(min(self.choice + step, last), 0))

    def towards(self, graph: Walkable, forward: bool) -> Walk:
        """Turn to that side, or if it is the chosen side already, go along the chosen edge."""
        arrows = graph.arrows(self.node, forward)
        if not arrows:
            return self
        if forward != self.forward:
            return Walk(self.node, forward)
        node = _far_end(arrows[self.choice], forward)
        return Walk(node, forward) if graph.arrows(node, forward) else Walk(node, not forward)


class _Side(NamedTuple):
    """The page of a node's inputs, or of its outputs, that is on the screen."""

    forward: bool
    shown: Sequence[Arrow]
    first: int
    total: int

    @property
    def title(self) -> Line:
        span = (
            f"{self.first + 1}-{self.first + len(self.shown)} of {self.total:,}"
            if self.total
            else "none"
        )
        return line((f"{'outputs' if self.forward else 'inputs'}: {span}", QUIET))


def around(graph: Walkable, walk: Walk, width: int, height: int, walking: bool) -> list[Line]:
    """The walk's node in the middle, with its inputs on the left and its outputs on the right."""
    page_size = max((height - 2) // BOX_HEIGHT, 1)
    inputs = _side(graph, walk, False, page_size)
    outputs = _side(graph, walk, True, page_size)
    shown = [*inputs.shown, *outputs.shown]
    gap = max((len(arrow.text) for arrow in shown), default=5) + 4
    box_width = max(min((width - 2 * gap) // 3, _WIDEST_BOX), 8)
    drawn_width = 3 * box_width + 2 * gap
    drawn_height = BOX_HEIGHT * max(min(page_size, 2), len(inputs.shown), len(outputs.shown))

    canvas = Canvas(drawn_width, drawn_height)
    canvas.box(
        box_width + gap,
        0,
        box_width,
        drawn_height,
        graph.box(walk.node),
        graph.details(walk.node),
        STRONG,
    )
    for side in (inputs, outputs):
        box_left = drawn_width - box_width if side.forward else 0
        arrow_left = box_left - gap if side.forward else box_width
        for place, arrow in enumerate(side.shown):
            top = place * BOX_HEIGHT
            is_chosen = (
                walking and side.forward == walk.forward and side.first + place == walk.choice
            )
            box = graph.box(_far_end(arrow, side.forward))
            canvas.box(box_left, top, box_width, BOX_HEIGHT, box, style=STRONG if is_chosen else "")
            canvas.arrow(arrow, (arrow_left, top + 1), (arrow_left + gap - 1, top + 1), arrow_left)
            if is_chosen:
                canvas.text(box_left + 1, top + 1, "▸", "reverse")

    loops = sum(arrow.source == arrow.target for arrow in outputs.shown)  # these show on both sides
    hidden = max(graph.arrow_count - len(shown) + loops, 0)
    keys = (
        "up, down: pick an edge; left, right: follow" if walking else "enter walks along the edges"
    )
    caption = f"{hidden:,} of {graph.arrow_count:,} edges hidden · {keys}"
    return [
        spread(inputs.title, outputs.title, drawn_width),
        *canvas.lines(),
        line((caption, QUIET)),
    ]


def _side(graph: Walkable, walk: Walk, forward: bool, page_size: int) -> _Side:
    arrows = graph.arrows(walk.node, forward)
    first = walk.choice // page_size * page_size if forward == walk.forward else 0
    return _Side(forward, arrows[first : first + page_size], first, len(arrows))


def _far_end(arrow: Arrow, forward: bool) -> int:
    return arrow.target if forward else arrow.source
