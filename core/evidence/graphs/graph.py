"""An attribution graph as arrays, and the flow of influence through it.

With A[t, s] = |w(s→t)| / Σ_s |w(s→t)| and p the logits' probabilities, influence is v = p·(A + A² + …).
A is never built: links are sorted into waves, from the logits back, and each is visited once.
"""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...jsonio import Json
from ...privacy import quote
from .kinds import EMBEDDING, ERROR_NODE, FEATURE, LOGIT

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


class Node(NamedTuple):
    id: str
    kind: str
    type: str  # the file's own word for the kind
    layer: int | None
    position: int
    label: str
    feature: int | None
    probability: float


class Scores(NamedTuple):
    replacement_score: float
    completeness_score: float


class Annotations(NamedTuple):
    metadata: Json
    pins: list[int]
    supernodes: list[tuple[str, list[int]]]
    unmatched_pins: list[str]


class Graph:
    def __init__(
        self, file: str, nodes: list[Node], source: Indices, target: Indices, weight: Floats, notes: Annotations
    ) -> None:
        self.nodes, self.notes, self.link_count = nodes, notes, len(weight)
        self.index = {node.id: number for number, node in enumerate(nodes)}
        kinds = np.array([node.kind for node in nodes], dtype=str)
        self.is_kind = {kind: kinds == kind for kind in (FEATURE, ERROR_NODE, EMBEDDING, LOGIT)}
        self.probability = np.array([node.probability for node in nodes], dtype=np.float64)
        if not weight.all():
            source, target, weight = (values[weight != 0] for values in (source, target, weight))
        order, self.waves = _waves(file, nodes, source, target)
        self.source, self.target, self.weight = source[order], target[order], weight[order]
        size = np.abs(self.weight)
        totals = np.bincount(self.target, size, len(nodes))
        if not np.isfinite(totals).all():
            raise InputError(file, "has a link weight that is not a finite number, or too large to add up")
        self.share: Floats = size / totals[self.target]

    @cached_property
    def influence(self) -> Floats:
        return self._flow(np.ones(len(self.nodes)))

    @cached_property
    def scores(self) -> Scores | None:
        return self._scores(self.influence, self.is_kind[ERROR_NODE])

    @cached_property
    def ranked(self) -> list[int]:
        """Node numbers, the most influential first."""
        return [int(node) for node in np.argsort(-(self.influence + self.probability), kind="stable")]

    def of_kind(self, kind: str) -> list[int]:
        return [node for node in self.ranked if self.nodes[node].kind == kind]

    def pinned_scores(self, pins: Collection[int]) -> Scores | None:
        """Every unpinned feature counts as an error node: it keeps its outputs and loses its inputs."""
        unpinned = self.is_kind[FEATURE].copy()
        unpinned[list(pins)] = False
        return self._scores(self._flow(1.0 - unpinned), unpinned | self.is_kind[ERROR_NODE])

    def inputs(self, node: int) -> Indices:
        """Link numbers, the strongest first."""
        return self._strongest_first(np.flatnonzero(self.target == node))

    def outputs(self, node: int) -> Indices:
        return self._strongest_first(np.flatnonzero(self.source == node))

    def links_among(self, nodes: Collection[int]) -> list[tuple[int, int, float]]:
        chosen = np.zeros(len(self.nodes), dtype=bool)
        chosen[list(nodes)] = True
        links = chosen[self.source] & chosen[self.target]
        return list(zip(*(values[links].tolist() for values in (self.source, self.target, self.weight)), strict=True))

    def _strongest_first(self, links: Indices) -> Indices:
        return links[np.argsort(-np.abs(self.weight[links]), kind="stable")]

    def _flow(self, passes_on: Floats) -> Floats:
        influence = np.zeros(len(self.nodes))
        for wave in self.waves:
            target = self.target[wave]
            arriving = (influence[target] + self.probability[target]) * passes_on[target]
            np.add.at(influence, self.source[wave], self.share[wave] * arriving)
        return influence

    def _scores(self, influence: Floats, is_error: NDArray[np.bool_]) -> Scores | None:
        tokens, errors = influence[self.is_kind[EMBEDDING]].sum(), influence[is_error].sum()
        if not influence.any() or (is_error.any() and not tokens + errors):
            return None
        replacement = tokens / (tokens + errors) if errors else 1.0
        return Scores(float(replacement), float(1 - errors / (influence.sum() + self.probability.sum())))


def _waves(file: str, nodes: list[Node], source: Indices, target: Indices) -> tuple[Indices, list[slice]]:
    """Kahn's sort, a frontier at a time: a node's inputs are taken once all of its outputs have been."""
    by_target = np.argsort(target.astype(np.min_scalar_type(len(nodes))), kind="stable")
    input_counts = np.bincount(target, minlength=len(nodes))
    ends = np.cumsum(input_counts)
    outputs_left = np.bincount(source, minlength=len(nodes))
    order, waves, done = np.empty_like(by_target), [], 0
    last_seen = np.empty(len(nodes), dtype=np.intp)
    frontier = np.flatnonzero(outputs_left == 0)
    while total := int((counts := input_counts[frontier]).sum()):
        waves.append(slice(done, done := done + total))
        links = order[waves[-1]] = by_target[np.repeat(ends[frontier] - np.cumsum(counts), counts) + np.arange(total)]
        sources = source[links]
        np.subtract.at(outputs_left, sources, 1)
        ready = sources[outputs_left[sources] == 0]
        last_seen[ready] = turn = np.arange(len(ready))
        frontier = ready[last_seen[ready] == turn]
    if done < len(source):
        raise InputError(file, f"has a cycle through node {quote(nodes[_on_cycle(source, target, outputs_left)].id)}")
    return order, waves


def _on_cycle(source: Indices, target: Indices, outputs_left: Indices) -> int:
    stuck = outputs_left[target] > 0
    following = np.zeros(len(outputs_left), dtype=np.intp)
    following[source[stuck]] = target[stuck]
    node, seen = int(source[stuck][0]), set()
    while node not in seen:
        seen.add(node)
        node = int(following[node])
    return node
