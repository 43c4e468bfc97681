"""A model drawn as a grid: a row for each layer, the last on top, with a cell for each head and one for the block."""

from collections.abc import Callable, Iterable, Mapping
from itertools import zip_longest
from typing import NamedTuple

from circuit_review.core.claims.circuit import Circuit
from circuit_review.core.claims.components import EMBEDDING, LOGITS, Component, Kind

from .lines import QUIET, Line, line, spread, width_of, wrap
from .plots import Cell

LABEL_WIDTH = 6
_BLOCK_WIDTH = 5
_NARROWEST_CELL = 2
_EMPTY = ("·", QUIET)


def cell_of(node: Component) -> Component:
    """A feature is drawn in its block."""
    return Component(Kind.MLP, node.layer) if node.kind is Kind.FEATURE else node


class Grid(NamedTuple):
    layers: int
    heads: int

    @classmethod
    def around(cls, circuits: Iterable[Circuit]) -> Grid:
        """The model's shape where a file states it, and else the smallest that holds the circuits."""
        layers = heads = 1
        for circuit in circuits:
            stated = cls(*circuit.shape[:2]) if circuit.shape else cls(circuit.layers or 1, 1)
            layers = max(layers, stated.layers, *(node.layer + 1 for node in circuit.nodes))
            heads = max(heads, stated.heads, *(cell_of(node).head + 1 for node in circuit.nodes))
        return cls(layers, heads)

    def cell_width(self, width: int, widest: int) -> int:
        return min((width - LABEL_WIDTH - _BLOCK_WIDTH) // self.heads, widest)

    def row_of(self, node: Component) -> int:
        """Counted from the top, where the heads' numbers are."""
        return {LOGITS: 1, EMBEDDING: self.layers + 2}.get(node, self.layers + 1 - node.layer)

    def column_of(self, node: Component) -> int:
        return self.heads if node.kind is Kind.MLP else node.head


def map_lines(
    grid: Grid,
    cells: Mapping[Component, Cell],
    size: int,
    width: int,
    action: Callable[[Component, Line], Line] = lambda node, drawn: drawn,
) -> list[Line]:
    """`size` is a cell's width. Where the heads do not fit, each layer lists those that have a cell."""

    def cell(node: Component, room: int) -> Line:
        text, style = cells.get(node, _EMPTY)
        return line(" " * (room - len(text)), action(node, line((text, style))))

    def label(text: str) -> tuple[str, str]:
        return text.rjust(LABEL_WIDTH), QUIET

    def end_rows(node: Component) -> list[Line]:
        return [line(label(str(node)), cell(node, _BLOCK_WIDTH))] if node in cells else []

    numbers = line(label("head"), (_head_numbers(grid.heads, max(size, 1)), QUIET))
    lines = [numbers if size >= _NARROWEST_CELL else [], *end_rows(LOGITS)]
    for layer in reversed(range(grid.layers)):
        heads = [Component(Kind.HEAD, layer, head) for head in range(grid.heads)]
        block = Component(Kind.MLP, layer)
        if size >= _NARROWEST_CELL:
            lines.append(
                line(
                    label(f"L{layer}"),
                    *(cell(head, size) for head in heads),
                    cell(block, _BLOCK_WIDTH),
                )
            )
        else:
            listed = [line(f" {node}:", cell(node, 0)) for node in (*heads, block) if node in cells]
            lines.append(line(label(f"L{layer}"), first_that_fit(listed, width - LABEL_WIDTH)))
    return [*lines, *end_rows(EMBEDDING)]


def _head_numbers(heads: int, size: int) -> str:
    step = 1 if size > len(str(heads - 1)) else 2
    numbers = "0".rjust(size) + "".join(
        str(head).rjust(size * step) for head in range(step, heads, step)
    )
    return numbers.ljust(size * heads) + "mlp".rjust(_BLOCK_WIDTH)


def first_that_fit(items: list[Line], width: int, unlisted: int = 0) -> Line:
    """As many items as fit on one line, and then how many do not."""
    if not unlisted and sum(map(width_of, items)) <= width:
        return line(*items)
    shown: Line = []
    left_out = len(items) + unlisted
    for item in items:
        if width_of(shown) + width_of(item) + len(f" +{left_out:,} more") > width:
            break
        shown = shown + item
        left_out -= 1
    return line(shown, (f" +{left_out:,} more", QUIET))


def widest(lines: Iterable[Line]) -> int:
    return max(map(width_of, lines), default=0)


def beside(left: list[Line], right: list[Line], gap: int = 3) -> list[Line]:
    room = widest(left) + gap
    return [line(spread(a or [], [], room), b or []) for a, b in zip_longest(left, right)]


def with_legend(
    picture: list[Line], legend: Callable[[int], list[Line]], width: int, least: int
) -> list[Line]:
    """The legend stands beside the picture if it gets `least` columns there, and else below it."""
    room = width - widest(picture) - 3
    return beside(picture, legend(room)) if room >= least else [*picture, [], *legend(width)]


def note(text: str, width: int) -> list[Line]:
    return wrap(text, width, QUIET)
