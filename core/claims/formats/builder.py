"""Turns a file's rows into one Circuit, the same whatever their order and spelling."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ... import limits
from ...errors import ReviewError
from ..circuit import Circuit, Edge
from ..components import HEAD_INPUTS, LOGITS, Component, Kind, ModelShape, depth
from ..quoting import quote_name
from .names import End, Role, parse_end

NODE_GROUP = "circuit"  # the one group of a file that lists heads and blocks

_RANKS = 4 * (limits.LAYERS + 2) * (limits.HEADS + 1)


def rank(component: Component) -> int:
    """A number below `_RANKS` that sorts components in the order in which they run."""
    layer = {Kind.EMBEDDING: 0, Kind.LOGITS: limits.LAYERS + 1}.get(
        component.kind, component.layer + 1
    )
    place = limits.HEADS if component.kind is Kind.MLP else component.head
    return 4 * (layer * (limits.HEADS + 1) + place) + (None, *HEAD_INPUTS).index(component.input)


def model_shape(layers: object, heads: object, parallel: object) -> ModelShape:
    layers, heads = (
        int(each) if type(each) is float and each.is_integer() else each for each in (layers, heads)
    )
    if (
        type(layers) is not int
        or type(heads) is not int
        or type(parallel) is not bool
        or min(layers, heads) < 1
    ):
        raise ReviewError(
            "the model's shape needs whole numbers of layers and heads, and true or false for parallel"
        )
    if layers > limits.LAYERS or heads > limits.HEADS:
        raise ReviewError(
            f"the model is past the limit of {limits.LAYERS} layers of {limits.HEADS} heads"
        )
    return ModelShape(layers, heads, parallel)


def refuse_too_many(edges: int) -> None:
    """For a reader that knows the count before it reads each edge."""
    if edges > limits.CIRCUIT_EDGES:
        raise ReviewError(f"has {edges:,} edges, past the limit of {limits.CIRCUIT_EDGES:,} edges")


def backwards(edge: Edge, parallel: bool) -> ReviewError:
    if parallel and depth(edge.source) < depth(edge.target):
        return ReviewError(
            f"{edge} is not in this model, whose blocks run beside their layer's heads"
        )
    return ReviewError(
        f"{edge} runs backwards: {edge.target.node} does not come after {edge.source}"
    )


def node_circuit(names: Iterable[str], shape: ModelShape | None) -> Circuit:
    components = {parse_end(name).component.node for name in names}
    kept = sorted((each for each in components if each.kind in (Kind.HEAD, Kind.MLP)), key=rank)
    if not kept:
        raise ReviewError("marks no edge, head or block as in the circuit, and scores no edge")
    if shape:
        for component in kept:
            shape.require(component)
    return Circuit(groups={NODE_GROUP: tuple(kept)}, shape=shape)


class _Named(NamedTuple):
    """What each row needs to know of a name, worked out once."""

    end: End
    rank: int
    sends_at: float  # its depth, or one too deep for any edge if it cannot send
    receives_at: float  # likewise


class CircuitBuilder:
    def __init__(
        self, shape: ModelShape | None = None, layers: int | None = None, whole_heads: bool = False
    ) -> None:
        """With `whole_heads`, an edge into a head that names no input reaches all three."""
        self._shape = shape
        self._layers = layers
        self._whole_heads = whole_heads
        self._parallel = bool(shape and shape.parallel)
        self._names: dict[str, _Named] = {}
        self._components: dict[int, Component] = {}
        # By the two ranks: score and membership.
        self._rows: dict[int, tuple[float | None, bool]] = {}
        self._lists_links = False
        self._linked_inputs: set[Component] = set()

    def add(
        self, source_name: str, target_name: str, score: float | None = None, member: bool = True
    ) -> None:
        source = self._names.get(source_name) or self._learn(source_name)
        target = self._names.get(target_name) or self._learn(target_name)
        if score is not None and not math.isfinite(score):
            score = None
        if source.sends_at < target.receives_at:
            self._keep(target.rank * _RANKS + source.rank, score, member)
        else:
            self._resolve(source_name, target_name, score, member)

    def circuit(self) -> Circuit:
        edges, scores = [], {}
        cut = self._cut_inputs()
        components = self._components
        for key in sorted(self._rows):
            score, member = self._rows[key]
            target, source = divmod(key, _RANKS)
            edge = Edge(components[source], components[target])
            if member and target not in cut:
                edges.append(edge)
            if score is not None:
                scores[edge] = score
        if not any(scores.values()):  # EAP-IG writes 0 for an edge that was never scored
            scores = {}
        if not edges and not scores:
            raise ReviewError("has no edges")
        deepest = max(component.layer for component in components.values())
        if self._layers and deepest >= self._layers:
            raise ReviewError(
                f"ends at the residual stream after layer {self._layers - 1}, yet goes on to layer {deepest}"
            )
        return Circuit(
            tuple(edges), scores, shape=self._shape, layers=None if self._shape else self._layers
        )

    def _learn(self, name: str) -> _Named:
        end = parse_end(name)
        component = end.component
        if self._shape:
            self._shape.require(component)
        if end.layers:
            if self._layers not in (None, end.layers):
                raise ReviewError(
                    "names `hook_resid_post` in two layers; only the last layer's stands for the logits"
                )
            self._layers = end.layers
        sends = end.role in (Role.OUTPUT, Role.EITHER)
        receives = end.role is Role.INPUT or (
            end.role is Role.EITHER and component.kind is Kind.MLP
        )
        level = depth(component, self._parallel)
        named = _Named(
            end, rank(component), level if sends else math.inf, level if receives else -math.inf
        )
        self._names[name] = named
        self._components[named.rank] = component
        return named

    def _keep(self, key: int, score: float | None, member: bool) -> None:
        if self._rows.setdefault(key, (score, member)) != (score, member):
            target, source = divmod(key, _RANKS)
            edge = Edge(self._components[source], self._components[target])
            raise ReviewError(f"{edge} is listed twice, with different values")
        if len(self._rows) > limits.CIRCUIT_EDGES:
            raise ReviewError(f"is past the limit of {limits.CIRCUIT_EDGES:,} edges")

    def _resolve(
        self, source_name: str, target_name: str, score: float | None, member: bool
    ) -> None:
        """A row that is not a plain edge: a link inside a component, a shorthand, or a mistake."""
        source, target = self._names[source_name].end, self._names[target_name].end
        if source.is_hook and target.is_hook and _stage(source) > _stage(target):
            # ACDC itself lists the receiver first.
            self.add(target_name, source_name, score, member)
        elif _is_link(source, target):
            if source.role is Role.INPUT and source.component.input:
                self._lists_links = True
                if member:
                    self._linked_inputs.add(source.component)
        elif source.role is Role.POSITION_EMBEDDING:
            return  # it is the same in the clean and the corrupt run, so patching it changes nothing
        elif source.role not in (Role.OUTPUT, Role.EITHER):
            raise ReviewError(f"{quote_name(source_name)} is an input, so no edge can start there")
        elif target.role in (Role.OUTPUT, Role.INTERIOR, Role.POSITION_EMBEDDING):
            raise ReviewError(
                f"{quote_name(target_name)} is not an input, so no edge can end there"
            )
        elif depth(source.component, self._parallel) >= depth(target.component, self._parallel):
            raise backwards(Edge(source.component, target.component), self._parallel)
        elif target.role is Role.ALL_INPUTS or self._whole_heads:
            for letter in HEAD_INPUTS:
                self.add(source_name, f"{target.component}<{letter}>", score, member)
        else:
            raise ReviewError(
                f"the edge into {quote_name(target_name)} does not say whether it reaches q, k or v "
                "(ACDC draws them with `remove_qkv=False`)"
            )

    def _cut_inputs(self) -> set[int]:
        """ACDC can prune the link from an input to its own head, and then no edge gets through that input."""
        if not self._lists_links:
            return set()
        return {
            key
            for key, each in self._components.items()
            if each.input and each not in self._linked_inputs
        }


def _stage(end: End) -> tuple[float, int]:
    """Sorts hooks in the order in which they run."""
    step = {Role.INPUT: 0, Role.ALL_INPUTS: 0, Role.INTERIOR: 1}.get(end.role, 2)
    return depth(end.component), step


def _is_link(source: End, target: End) -> bool:
    """Whether the row goes from a component's input towards that component's own output."""
    if source.component.node != target.component.node or source.component == LOGITS:
        return False
    # ACDC draws each hook of a component under one name.
    if source.role is target.role is Role.EITHER:
        return True
    return _stage(source) < _stage(target) and target.component.input in (
        None,
        source.component.input,
    )
