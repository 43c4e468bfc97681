"""The report document: what a report says, in order, with no markup.

Every string in it is plain text that is safe to publish. Each renderer escapes all of them.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from ..review.result import Tone

if TYPE_CHECKING:
    from ..protocols.passport import Curve


class Code(NamedTuple):
    text: str


class Strong(NamedTuple):
    text: str


class Mark(NamedTuple):
    """Words with a colour. They must be enough without it."""

    text: str
    tone: Tone


class Reference(NamedTuple):
    text: str
    anchor: str  # of a section


type Span = str | Code | Strong | Mark | Reference
type Text = Span | list[Span]


def with_code(text: str) -> list[Span]:
    """For the tool's own messages, which put names between backticks."""
    return [Code(part) if place % 2 else part for place, part in enumerate(text.split("`"))]


class Voice(Enum):
    PLAIN = auto()
    CLAIM = auto()
    ASIDE = auto()


class Paragraph(NamedTuple):
    text: Text
    voice: Voice = Voice.PLAIN


class Bullets(NamedTuple):
    items: Sequence[Text]


class Facts(NamedTuple):
    entries: Sequence[tuple[str, Text]]


class Table(NamedTuple):
    titles: Sequence[str]
    rows: Sequence[Sequence[Text]]


class Commands(NamedTuple):
    lines: Sequence[str]


class Estimate(NamedTuple):
    label: str
    values: tuple[float, ...]  # one, or one for each control
    interval: tuple[float, float] | None = None  # 95%

    @property
    def value_text(self) -> str:
        if len(self.values) == 1:
            return f"{self.values[0]:z.2f}"
        return f"{min(self.values):z.2f} to {max(self.values):z.2f}"

    @property
    def interval_text(self) -> str:
        return "{:z.2f} to {:z.2f}".format(*self.interval) if self.interval else ""


class EstimatePlot(NamedTuple):
    title: str
    remark: str
    estimates: Sequence[Estimate]
    scale: Sequence[float] = ()  # further values that the axis must cover


class CurvePlot(NamedTuple):
    curve: Curve


class Node(NamedTuple):
    name: str
    label: str
    is_claimed: bool = False
    is_dashed: bool = False  # an error node, or one that the graph lacks


class Arrow(NamedTuple):
    source: int  # places in the drawing's list of nodes
    target: int
    weight: float | None
    is_on_strongest_path: bool = False


class GraphDrawing(NamedTuple):
    nodes: Sequence[Node]
    arrows: Sequence[Arrow]  # the most telling first
    caption: str


class Cell(NamedTuple):
    name: str
    column: int
    row: int
    group: int | None = None  # a place in the drawing's groups


class CircuitDrawing(NamedTuple):
    """A circuit on a map of its model, with a column for each layer."""

    columns: Sequence[str]
    rows: Sequence[str]
    nodes: Sequence[Cell]
    arrows: Sequence[Arrow]  # the strongest first
    groups: Sequence[tuple[str, str]]  # a name, and its members
    caption: str


class Section(NamedTuple):
    title: Text
    blocks: Sequence[Block]
    anchor: str = ""
    is_detail: bool = False  # a renderer with little room may fold it away


type Block = (
    Paragraph
    | Bullets
    | Facts
    | Table
    | Commands
    | EstimatePlot
    | CurvePlot
    | GraphDrawing
    | CircuitDrawing
    | Section
)


class Document(NamedTuple):
    title: str
    blocks: Sequence[Block]
