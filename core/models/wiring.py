"""What a circuit's run has to compute, and at which tokens."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from ..claims.circuit import Edge
from ..claims.components import LOGITS, Component, Kind, ModelShape, Position, depth
from .runs import ComponentRun, EdgeRun
from .tokens import END


class Span(Enum):
    EVERY_TOKEN = auto()
    LAST_TOKEN = auto()  # nothing that reaches the logits reads it anywhere else


@dataclass(frozen=True)
class Wiring:
    """A node that is not in `spans` just gives its baseline.

    Each input is the baseline's residual stream, plus every node's change if `passes_all`,
    plus `sign` times the changes of its own `sources`.
    """

    spans: dict[Component, Span]
    sources: dict[Component, list[Component]]  # by target
    passes_all: bool
    sign: float = 1.0
    positions: dict[Component, set[Position | None]] | None = None  # where each node is let change

    def span_of_input(self, target: Component) -> Span:
        if target.input in ("k", "v"):
            return Span.EVERY_TOKEN
        return Span.LAST_TOKEN if target == LOGITS else self.spans[target.node]

    @cached_property
    def read(self) -> dict[Span, set[Component]]:
        """The sources that some target reads over each span."""
        read: dict[Span, set[Component]] = {span: set() for span in Span}
        for target, sources in self.sources.items():
            read[self.span_of_input(target)].update(sources)
        return read


def wiring_of(run: EdgeRun | ComponentRun, shape: ModelShape) -> Wiring:
    if isinstance(run, ComponentRun):
        return _of_components(run.components, shape)
    sources = _by_target(run.edges)
    if run.knockout:
        last = shape.layers - 1
        spans = {
            node: Span.LAST_TOKEN if node.layer == last else Span.EVERY_TOKEN
            for node in shape.components()
        }
        return Wiring(spans, sources, passes_all=True, sign=-1.0)
    wiring = Wiring({}, {}, passes_all=False)
    read_everywhere: set[Component] = set()
    for target in sorted(sources, key=depth, reverse=True):
        if target != LOGITS and target.node not in wiring.spans:
            continue
        wiring.sources[target] = sources[target]
        span = wiring.span_of_input(target)
        newly_read = set(sources[target]) - read_everywhere
        wiring.spans.update(dict.fromkeys(newly_read, span))
        if span is Span.EVERY_TOKEN:
            read_everywhere |= newly_read
    return wiring


def _by_target(edges: Iterable[Edge]) -> dict[Component, list[Component]]:
    sources: dict[Component, list[Component]] = defaultdict(list)
    for source, target in edges:
        sources[target].append(source)
    return dict(sources)


def _of_components(components: Iterable[Component], shape: ModelShape) -> Wiring:
    positions: dict[Component, set[Position | None]] = {}
    for component in components:
        positions.setdefault(component.node, set()).add(component.position)
    last_head = max((node.layer for node in positions if node.kind is Kind.HEAD), default=-1)
    spans = {}
    for node, places in positions.items():
        is_read_elsewhere = depth(node, shape.parallel) < last_head and not places <= {END, -1}
        spans[node] = Span.EVERY_TOKEN if is_read_elsewhere else Span.LAST_TOKEN
    return Wiring(spans, {}, passes_all=True, positions=positions)
