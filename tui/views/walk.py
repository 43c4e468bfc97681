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

    def chosen(self, graph: Walkable, step: int) -> "Walk":
        return self._replace(choice=max(min(self.choice + step, len(graph.arrows(self.node, self.forward)) - 1), 0))

    def towards(self, graph: Walkable, forward: bool) -> "Walk":
        """Turn to that side, or if it is the chosen side already, go along the chosen edge."""
        if not (arrows := graph.arrows(self.node, forward)):
            return self
        if forward != self.forward:
            return Walk(self.node, forward)
        node = arrows[self.choice].target if forward else arrows[self.choice].source
        return Walk(node, forward) if graph.arrows(node, forward) else Walk(node, not forward)


def around(graph: Walkable, walk: Walk, width: int, height: int, walking: bool) -> list[Line]:
    room = max((height - 2) // BOX_HEIGHT, 1)
    sides = {forward: graph.arrows(walk.node, forward) for forward in (False, True)}
    first = {forward: walk.choice // room * room if forward == walk.forward else 0 for forward in sides}
    shown = {forward: arrows[first[forward] : first[forward] + room] for forward, arrows in sides.items()}
    gap = max((len(arrow.text) for arrows in shown.values() for arrow in arrows), default=5) + 4
    size = max(min((width - 2 * gap) // 3, _WIDEST_BOX), 8)
    tall = BOX_HEIGHT * max(min(room, 2), *map(len, shown.values()))
    canvas = Canvas(3 * size + 2 * gap, tall)
    canvas.box(size + gap, 0, size, tall, graph.box(walk.node), graph.details(walk.node), STRONG)
    for forward, arrows in shown.items():
        for place, arrow in enumerate(arrows):
            box, y = graph.box(arrow.target if forward else arrow.source), place * BOX_HEIGHT
            is_chosen = walking and (forward, first[forward] + place) == walk[1:]
            x, start = (2 * (size + gap), 2 * size + gap) if forward else (0, size)
            canvas.box(x, y, size, BOX_HEIGHT, box, style=STRONG * is_chosen)
            canvas.arrow(arrow, (start, y + 1), (start + gap - 1, y + 1), start)
            if is_chosen:
                canvas.text(x + 1, y + 1, "▸", "reverse")

    def counted(forward: bool) -> Line:
        total, noun = len(sides[forward]), "outputs" if forward else "inputs"
        span = f"{first[forward] + 1}-{first[forward] + len(shown[forward])} of {total:,}" if total else "none"
        return line((f"{noun}: {span}", QUIET))

    hidden = graph.arrow_count - sum(map(len, shown.values())) + sum(a.source == a.target for a in shown[True])
    keys = "up, down: pick an edge; left, right: follow" if walking else "enter walks along the edges"
    caption = f"{max(hidden, 0):,} of {graph.arrow_count:,} edges hidden · {keys}"
    return [spread(counted(False), counted(True), len(canvas.cells[0])), *canvas.lines(), line((caption, QUIET))]
