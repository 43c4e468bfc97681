"""Boxes and arrows. Lines never join, so a reader can follow each from its one source to its one target."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import get_character_cell_size

from circuit_review.core.evidence.graphs.kinds import EMBEDDING, ERROR_NODE, FEATURE, LOGIT

from .lines import ACCENT, BAD, GOOD, QUIET, STRONG, WARN, Line, clip, number
from .plots import Cell, joined

MISSING = "missing"
BOX_HEIGHT = 4
_SHAPES = {  # corners, the two sides, a name and a colour
    FEATURE: ("╭╮╰╯─│", "feature", ""),
    ERROR_NODE: ("╔╗╚╝═║", "error node", WARN),
    LOGIT: ("┏┓┗┛━┃", "logit", GOOD),
    EMBEDDING: ("┌┐└┘─│", "token", ""),
    MISSING: ("┌┐└┘╌╎", "✗ not a node", BAD),
}
_OTHER_SHAPE = (_SHAPES[EMBEDDING][0], "node", "")


class Box(NamedTuple):
    title: str
    label: str
    kind: str
    tag: str = ""  # in place of the kind's name
    fault: str = ""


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
        return BAD if self.weight is None else f"{STRONG} {ACCENT}" if self.strong else "" if self.weight else QUIET


def kind_name(kind: str) -> tuple[str, str]:
    return _SHAPES.get(kind, _OTHER_SHAPE)[1:]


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

    def box(self, x: int, y: int, width: int, height: int, box: Box, more: Sequence[str] = (), style: str = "") -> None:
        frame, name, colour = _SHAPES.get(box.kind, _OTHER_SHAPE)
        colour, inner = f"{colour} {style}".strip(), width - 2
        self.text(x, y, frame[0] + frame[4] * inner + frame[1], colour)
        self.text(x, y + height - 1, frame[2] + frame[4] * inner + frame[3], colour)
        for row in range(y + 1, y + height - 1):
            self.text(x, row, frame[5] + " " * inner + frame[5], colour)
        self.text(x + 1, y, clip(f" {box.tag or name} ", inner), colour or QUIET)
        self.text(x + 1, y + height - 1, clip(box.fault and f" ✗ {box.fault} ", inner), f"{STRONG} {BAD}")
        self.text(x + 2, y + 1, clip(box.title, inner - 2, keep_end=True), STRONG)
        texts = [part for text in (box.label, *more) for part in textwrap.wrap(text, max(inner - 2, 1))]
        for row, text in enumerate([*texts[: height - 4], " ".join(texts[height - 4 :])], y + 2):
            self.text(x + 2, row, clip(text, inner - 2))

    def arrow(self, arrow: Arrow, start: tuple[int, int], end: tuple[int, int], track: int, head: bool = True) -> None:
        """From `start` along to the column `track`, up or down it, and on to `end`."""
        (left, y0), (right, y1) = start, end
        glyphs = "━┃┓┗┛┏" if arrow.strong else "─│╮╰╯╭" if arrow.weight else "╌╎╮╰╯╭"
        steps = [(x, y0, glyphs[0]) for x in range(left, track)] + [(x, y1, glyphs[0]) for x in range(track, right + 1)]
        if y0 != y1:
            steps.remove((track, y1, glyphs[0]))
            steps += [(track, y, glyphs[1]) for y in range(min(y0, y1) + 1, max(y0, y1))]
            steps += zip((track, track), (y0, y1), glyphs[2:4] if y0 < y1 else glyphs[4:], strict=True)
        for x, y, glyph in steps:
            self.cells[y][x] = (glyph, arrow.style) if self.cells[y][x][0] == " " else ("┼", "")
        if head:
            self.text(right - len(arrow.text) - 2, y1, f" {arrow.text} ▶", arrow.style)
