"""Boxes and arrows. Lines never join, so a reader can follow each from its one source to its one target."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import get_character_cell_size

from circuit_review.core.evidence.node_kinds import BIAS, EMBEDDING, ERROR_NODE, FEATURE, LOGIT

from .lines import ACCENT, BAD, QUIET, STRONG, WARN, Line, clip, number
from .plots import Cell, joined

MISSING = "missing"
BOX_HEIGHT = 4
# Along, upright, two bends down, two up.
_STRONG_LINE, _PLAIN_LINE, _DASHED_LINE = (
    "━┃┓┗┛┏",
    "─│╮╰╯╭",
    "╌╎╮╰╯╭",
)


class Shape(NamedTuple):
    frame: str  # the four corners, then a level and an upright side
    name: str
    colour: str = ""


_OTHER_SHAPE = Shape("┌┐└┘─│", "node")
_SHAPES = {
    FEATURE: Shape("╭╮╰╯─│", "feature"),
    ERROR_NODE: Shape("╔╗╚╝═║", "error node", WARN),
    LOGIT: Shape("┏┓┗┛━┃", "logit", ACCENT),
    EMBEDDING: Shape(_OTHER_SHAPE.frame, "token"),
    BIAS: Shape(_OTHER_SHAPE.frame, "bias"),
    MISSING: Shape("┌┐└┘╌╎", "✗ not a node", BAD),
}


class Box(NamedTuple):
    title: str
    label: str
    kind: str
    tag: str = ""  # in place of the kind's name
    fault: str = ""
    label_rows: int = 1


class Arrow(NamedTuple):
    source: int
    target: int
    weight: float | None
    strong: bool = False

    @property
    def text(self) -> str:
        return "?" if self.weight is None else number(self.weight, sign="+")

    @property
    def style(self) -> str:
        if self.weight is None:
            return BAD
        if self.strong:
            return f"{STRONG} {ACCENT}"
        return "" if self.weight else QUIET

    @property
    def glyphs(self) -> str:
        if self.strong:
            return _STRONG_LINE
        return _PLAIN_LINE if self.weight else _DASHED_LINE


def shape_of(kind: str) -> Shape:
    return _SHAPES.get(kind, _OTHER_SHAPE)


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.cells: list[list[Cell]] = [[(" ", "")] * width for _ in range(height)]

    def lines(self) -> list[Line]:
        return [joined(row) for row in self.cells]

    def text(self, x: int, y: int, text: str, style: str = "") -> None:
        """`text` has been through `clip`."""
        row = self.cells[y]
        for character in text:
            size = get_character_cell_size(character)
            if size and x + size <= len(row):
                row[x : x + size] = [(character, style), ("", style)][:size]
                x += size

    def box(
        self,
        x: int,
        y: int,
        width: int,
        height: int,
        box: Box,
        more: Sequence[str] = (),
        style: str = "",
    ) -> None:
        """`more` is written under the box's label."""
        shape = shape_of(box.kind)
        top_left, top_right, bottom_left, bottom_right, level, upright = tuple(shape.frame)
        colour = f"{shape.colour} {style}".strip()
        inner = width - 2
        bottom = y + height - 1
        self.text(x, y, top_left + level * inner + top_right, colour)
        for row in range(y + 1, bottom):
            self.text(x, row, upright + " " * inner + upright, colour)
        self.text(x, bottom, bottom_left + level * inner + bottom_right, colour)

        self.text(x + 1, y, clip(f" {box.tag or shape.name} ", inner), colour or QUIET)
        if box.fault:
            self.text(x + 1, bottom, clip(f" ✗ {box.fault} ", inner), f"{STRONG} {BAD}")
        room = inner - 2
        self.text(x + 2, y + 1, clip(box.title, room, keep_end=True), STRONG)
        wrapped = [
            part for text in (box.label, *more) for part in textwrap.wrap(text, max(room, 1))
        ]
        last = height - BOX_HEIGHT  # the last row takes all that is left, and clips it
        for row, text in enumerate([*wrapped[:last], " ".join(wrapped[last:])], y + 2):
            self.text(x + 2, row, clip(text, room))

    def arrow(
        self,
        arrow: Arrow,
        start: tuple[int, int],
        end: tuple[int, int],
        track: int,
        head: bool = True,
    ) -> None:
        """From `start` along to the column `track`, up or down it, and on to `end`."""
        left, start_row = start
        right, end_row = end
        glyphs = arrow.glyphs
        steps = {(x, start_row): glyphs[0] for x in range(left, track)}
        steps |= {(x, end_row): glyphs[0] for x in range(track, right + 1)}
        if start_row != end_row:
            steps |= {
                (track, y): glyphs[1]
                for y in range(min(start_row, end_row), max(start_row, end_row))
            }
            bends = glyphs[2:4] if start_row < end_row else glyphs[4:]
            steps[track, start_row] = bends[0]
            steps[track, end_row] = bends[1]
        for (x, y), glyph in steps.items():
            is_free = self.cells[y][x][0] == " "
            self.cells[y][x] = (glyph, arrow.style) if is_free else ("┼", "")
        if head:
            self.text(right - len(arrow.text) - 2, end_row, f" {arrow.text} ▶", arrow.style)
