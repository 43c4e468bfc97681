"""An attribution graph as arrays, and the flow of influence through it.

With A[t, s] = |w(s→t)| / Σ_s |w(s→t)| and p the logits' probabilities, influence is v = p·(A + A² + …).
A is never built: links are sorted into waves, from the logits back, and each is visited once.
"""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...jsonio import Json
from ...privacy import quote
from ..node_kinds import BIAS, EMBEDDING, ERROR_NODE, FEATURE, LOGIT
from .nodes import Node
from .waves import CycleError, joined_ranges, run_starts, sort_into_waves
from .waves import Indices as Indices
from .work import Work, WorkEditor

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_SMALLEST_NET_INPUT = 0.1  # as a share of a node's inputs taken without their signs


class Links(NamedTuple):
    source: Indices
    target: Indices
    weight: Floats


class Scores(NamedTuple):
    replacement_score: float
    completeness_score: float


class Graph:
    """Nodes and links go by their numbers. Links are stored wave by wave, without those of weight 0."""

    def __init__(
        self, file: str, nodes: list[Node], links: Links, metadata: Json, work: Work
    ) -> None:
        self.work = work
        self.editor = WorkEditor(nodes)
        self.notes = self.editor.annotations(work, metadata)
        self.original_nodes = nodes
        self.nodes = list(nodes)  # with the labels that a person gave them
        for number, label in self.notes.labels.items():
            self.nodes[number] = nodes[number]._replace(label=label)
        self.index = {node.id: number for number, node in enumerate(nodes)}
        kinds = np.array([node.kind for node in nodes], dtype=str)
        self.is_kind = {
            kind: kinds == kind for kind in (FEATURE, ERROR_NODE, EMBEDDING, LOGIT, BIAS)
        }
        self.probability = np.array([node.probability for node in nodes], dtype=np.float64)

        self.link_count = len(links.weight)
        source, target, weight = links
        if not weight.all():
            kept = weight != 0
            source, target, weight = source[kept], target[kept], weight[kept]
        try:
            order, self.waves = sort_into_waves(len(nodes), source, target)
        except CycleError as cycle:
            raise InputError(
                file, f"has a cycle through node {quote(nodes[cycle.node].id)}"
            ) from None
        self.source = source[order]
        self.target = target[order]
        self.weight = weight[order]

        size = np.abs(self.weight)
        input_totals = np.bincount(self.target, size, len(nodes))
        if not np.isfinite(input_totals).all():
            raise InputError(
                file, "has a link weight that is not a finite number, or too large to add up"
            )
        self.share: Floats = size / input_totals[self.target]  # each link's entry in A

    @cached_property
    def influence(self) -> Floats:
        return self._flow_back(self.probability, self.share, self.waves)

    @cached_property
    def scores(self) -> Scores | None:
        return self._scores(self.influence, self.is_kind[ERROR_NODE])

    @cached_property
    def ranked(self) -> list[int]:
        """Node numbers, the most influential first."""
        order: list[int] = np.argsort(-(self.influence + self.probability), kind="stable").tolist()
        return order

    def of_kind(self, kind: str) -> list[int]:
        return [node for node in self.ranked if self.nodes[node].kind == kind]

    def features_among(self, nodes: Iterable[int]) -> list[int]:
        return [node for node in nodes if self.nodes[node].kind == FEATURE]

    def pinned_scores(self, pins: Collection[int]) -> Scores | None:
        """Every unpinned feature counts as an error node: it keeps its outputs and loses its inputs."""
        is_unpinned = self.is_kind[FEATURE] & ~self._mask(pins)
        influence = self._flow_back(
            self.probability, self.share, self._waves_without_inputs_of(is_unpinned)
        )
        return self._scores(influence, is_unpinned | self.is_kind[ERROR_NODE])

    def effects_on(self, logit: int, held: Collection[int] = ()) -> Floats:
        """For each node, the sum over its paths to the logit of the product of their links' gains.

        No path runs through a node that is `held` fixed, though one may start there.
        """
        start = self._mask([logit]).astype(np.float64)
        return self._flow_back(start, self._gain, self._waves_without_inputs_of(self._mask(held)))

    def total_effect(self, features: Collection[int], logit: int) -> float:
        """Their joint effect, as under an intervention that fixes them all."""
        return float(self.effects_on(logit, held=features)[self._mask(features)].sum())

    def inputs(self, node: int) -> Indices:
        """Link numbers, the largest weight first, whatever its sign."""
        return self._largest_first(np.flatnonzero(self.target == node))

    def outputs(self, node: int) -> Indices:
        return self._largest_first(np.flatnonzero(self.source == node))

    def links_among(self, nodes: Collection[int]) -> list[tuple[int, int, float]]:
        is_chosen = self._mask(nodes)
        return self.links(np.flatnonzero(is_chosen[self.source] & is_chosen[self.target]))

    def links(self, numbers: Indices) -> list[tuple[int, int, float]]:
        """The source, target and weight of each."""
        columns = (column[numbers].tolist() for column in (self.source, self.target, self.weight))
        return list(zip(*columns, strict=True))

    def _mask(self, nodes: Collection[int]) -> Mask:
        mask = np.zeros(len(self.nodes), dtype=bool)
        mask[list(nodes)] = True
        return mask

    def _largest_first(self, links: Indices) -> Indices:
        return links[np.argsort(-np.abs(self.weight[links]), kind="stable")]

    @cached_property
    def _gain(self) -> Floats:
        """For each link, the fraction of its target's activation that its source supplies.

        A packed graph holds no activations, so the sum of a node's inputs stands in for its own.
        That sum has a floor, since inputs that nearly cancel would otherwise outweigh every other path.
        """
        signed_share = self.share * np.sign(self.weight)
        net_input = np.abs(np.bincount(self.target, signed_share, len(self.nodes)))
        gain: Floats = signed_share / np.maximum(net_input, _SMALLEST_NET_INPUT)[self.target]
        return gain

    @cached_property
    def _input_runs(self) -> tuple[Indices, Indices]:
        """A node's inputs are stored together. This gives where each such run starts, and its length."""
        starts = run_starts(self.target)
        return starts, np.diff(starts, append=len(self.target))

    @cached_property
    def _wave_starts(self) -> Indices:
        return np.array([wave.start for wave in self.waves], dtype=np.intp)

    def _waves_without_inputs_of(self, is_cut: Mask) -> list[Indices]:
        """The time follows the links that stay, so that a few pins are scored quickly in a large graph."""
        starts, lengths = self._input_runs
        stays = ~is_cut[self.target[starts]]
        links = joined_ranges(starts[stays], lengths[stays])
        boundaries = np.searchsorted(links, self._wave_starts)
        return np.split(links, boundaries[run_starts(boundaries)])

    def _flow_back(
        self, start: Floats, entries: Floats, waves: Iterable[slice | Indices]
    ) -> Floats:
        """start·(M + M² + …), where M has each link's entry, for the links in these waves."""
        flow = np.zeros(len(self.nodes))
        for links in waves:
            target = self.target[links]
            carried = entries[links] * (flow[target] + start[target])
            np.add.at(flow, self.source[links], carried)
        return flow

    def _scores(self, influence: Floats, is_error: Mask) -> Scores | None:
        tokens = influence[self.is_kind[EMBEDDING]].sum()
        errors = influence[is_error].sum()
        if not influence.any() or (is_error.any() and not tokens + errors):
            return None
        replacement = tokens / (tokens + errors) if errors else 1.0
        completeness = 1 - errors / (influence.sum() + self.probability.sum())
        return Scores(float(replacement), float(completeness))
