"""The parts of a transformer that a claim can name."""

import re
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from .. import limits
from ..errors import ReviewError
from .quoting import quote_name

HEAD_INPUTS = ("q", "k", "v")

# A token's index, a name from the prompt file with an optional offset, or `end`, `changed` or `all`.
Position = int | str


class UnknownNameError(ReviewError):
    """The text is no spelling of any component."""


class Kind(StrEnum):
    EMBEDDING = "embedding"
    RESIDUAL = "residual stream"
    HEAD = "head"
    MLP = "block"
    FEATURE = "feature"  # of a transcoder, which describes a block
    LOGITS = "logits"


class Component(NamedTuple):
    kind: Kind
    layer: int = 0
    head: int = 0  # or a feature's number in its layer
    input: str | None = None  # q, k or v, where a head is a receiver
    position: Position | None = None

    @property
    def node(self) -> Component:
        """The part itself, whatever the input and the position."""
        return Component(self.kind, self.layer, self.head)

    def __str__(self) -> str:
        name = {
            Kind.EMBEDDING: "input",
            Kind.RESIDUAL: f"resid.{self.layer}",
            Kind.HEAD: f"{self.layer}.{self.head}",
            Kind.MLP: f"mlp.{self.layer}",
            Kind.FEATURE: f"f{self.layer}.{self.head}",
            Kind.LOGITS: "logits",
        }[self.kind]
        if self.input:
            name += f"<{self.input}>"
        return name if self.position is None else f"{name}@{self.position}"


EMBEDDING = Component(Kind.EMBEDDING)
LOGITS = Component(Kind.LOGITS)


class ModelShape(NamedTuple):
    layers: int
    heads: int  # query heads in each layer
    parallel: bool = False  # a layer's MLP block does not read that layer's heads

    @property
    def component_count(self) -> int:
        return self.layers * (self.heads + 1)

    @property
    def edge_count(self) -> int:
        total = self.component_count + 1  # into the logits
        for layer in range(self.layers):
            earlier = 1 + layer * (self.heads + 1)
            total += 3 * self.heads * earlier
            total += earlier if self.parallel else earlier + self.heads
        return total

    def components(self) -> list[Component]:
        """Every head and block, in the order in which they run."""
        found = []
        for layer in range(self.layers):
            found += [Component(Kind.HEAD, layer, head) for head in range(self.heads)]
            found.append(Component(Kind.MLP, layer))
        return found

    def require(self, component: Component) -> None:
        lacks_head = component.kind is Kind.HEAD and component.head >= self.heads
        if component.layer >= self.layers or lacks_head:
            raise ReviewError(
                f"{component.node} is out of range: the model has {self.layers} layers "
                f"of {self.heads} heads, counted from 0"
            )


def depth(component: Component, parallel: bool = False) -> float:
    """A component reads all those of a lower depth, and no others."""
    if component.kind is Kind.EMBEDDING:
        return -1
    if component.kind is Kind.LOGITS:
        return float("inf")
    if component.kind is Kind.RESIDUAL:
        return component.layer - 0.25
    if component.kind in (Kind.MLP, Kind.FEATURE) and not parallel:
        return component.layer + 0.5
    return component.layer


_SPELLINGS = {
    Kind.HEAD: r"(?:a|l)?(\d{1,6})(?:\.h?|h)(\d{1,6})",
    Kind.MLP: r"(?:mlp|m)[. ]?(\d{1,6})",
    Kind.FEATURE: r"(?:f|l(?=\d+f))(\d{1,6})[.f](\d{1,9})",
    Kind.RESIDUAL: r"resid\.(\d{1,6})",
    Kind.EMBEDDING: r"input",
    Kind.LOGITS: r"logits",
}


@lru_cache(maxsize=16384)
def parse_component(text: str) -> Component:
    """Reads `9.6`, `L9H6`, `a9.h6`, `mlp.8`, `m8`, `f3.1207`, `L3F1207`, `resid.6` and `logits`.

    `<q>` and `@S2` may follow.
    """
    name, at, position = text.partition("@")
    name = name.strip().lower()
    head_input = None
    if name[-3:] in ("<q>", "<k>", "<v>"):
        name, head_input = name[:-3].strip(), name[-2]
    for kind, spelling in _SPELLINGS.items():
        match = re.fullmatch(spelling, name, re.ASCII)
        if match and (kind is Kind.HEAD or head_input is None):
            layer, head = [*map(int, match.groups()), 0, 0][:2]
            require_within_limits(text, layer, head if kind is Kind.HEAD else 0)
            return Component(
                kind, layer, head, head_input, parse_position(position) if at else None
            )
    raise UnknownNameError(
        f'{quote_name(text)} is not a head, as "9.6" or "9.6<q>", a block, as "mlp.8", '
        'a feature, as "f3.1207", the residual stream, as "resid.6", or "logits"'
    )


def require_within_limits(text: str, layer: int, head: int) -> None:
    if layer >= limits.LAYERS or head >= limits.HEADS:
        raise ReviewError(
            f"{quote_name(text)} is past the limit of {limits.LAYERS} layers of {limits.HEADS} heads"
        )


def require_group_member(component: Component) -> None:
    if component.kind not in (Kind.HEAD, Kind.MLP) or component.input:
        raise ReviewError(f"{component} cannot be in a group: name a head or a block")


def parse_position(text: str) -> Position:
    text = text.strip()
    if not text:
        raise ReviewError("a position is empty: give a name, an index, `end`, `changed` or `all`")
    return int(text) if re.fullmatch(r"-?[0-9]{1,9}", text) else text
