"""Finds the features from which controls are drawn.

Nearly all features are off at any one token, and most others are alike on both prompts of a pair.
To beat those shows nothing, so the opponents are the features that differ most between the prompts.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..claims.components import Component, Kind, Position
from .architecture import Architecture
from .batch import Batch
from .engine import unpatched
from .feature_runs import transcoder_input
from .precision import exact_arithmetic
from .runs import FeatureSearch
from .tokens import TokenPair
from .transcoders import Transcoders

_PAIRS_AT_ONCE = 8
_ROWS_AT_ONCE = 256
_WEIGHT_OF_BEING_ON = 1e-3  # so that a feature that is on and never differs comes before a dead one
_NEAR_TIE = 0.05  # scores this close may change places on another machine


class Opponents(NamedTuple):
    chosen: frozenset[Component]
    certain: frozenset[Component]  # chosen on any machine
    possible: frozenset[Component]  # chosen on some

    def admit(self, recorded: Collection[Component]) -> bool:
        found = set(recorded)
        return len(found) == len(self.chosen) and self.certain <= found <= self.possible


def find_opponents(
    architecture: Architecture,
    transcoders: Transcoders,
    search: FeatureSearch,
    pairs: Sequence[TokenPair],
) -> Opponents:
    wanted = Counter((each.layer, each.position) for each in search.features)
    chosen: set[Component] = set()
    certain: set[Component] = set()
    possible: set[Component] = set()
    with exact_arithmetic(architecture.unembedding.device):
        scan = _Scan(architecture, transcoders, pairs, {position for _, position in wanted})
        for (layer, position), own in wanted.items():
            count = own + search.spare
            scores = scan.near(layer, position, count, search.taken)
            best = sorted(scores, key=scores.__getitem__, reverse=True)[:count]
            if not best:
                continue
            last = scores[best[-1]]
            chosen.update(best)
            certain.update(each for each in best if scores[each] > last * (1 + _NEAR_TIE))
            possible.update(each for each in scores if scores[each] >= last * (1 - _NEAR_TIE))
    return Opponents(frozenset(chosen), frozenset(certain), frozenset(possible))


class _Scan:
    def __init__(
        self,
        architecture: Architecture,
        transcoders: Transcoders,
        pairs: Sequence[TokenPair],
        positions: Collection[Position | None],
    ) -> None:
        self._architecture, self._transcoders, self._pairs = architecture, transcoders, pairs
        self._positions = positions
        self._scores: dict[int, Mapping[Position | None, Tensor]] = {}  # by layer

    def near(
        self, layer: int, position: Position | None, count: int, taken: Collection[Component]
    ) -> dict[Component, float]:
        """The best scores of a layer, and of as few around it as give `count` features that are ever on."""
        found: dict[Component, float] = {}
        for layers in self._outward(layer, position):
            for each in layers:
                scores = self._layer_scores(each)[position]
                best = scores.topk(min(4 * count + len(taken), len(scores)))
                for score, number in zip(best.values.tolist(), best.indices.tolist(), strict=True):
                    feature = Component(Kind.FEATURE, each, number)
                    if score > 0 and feature not in taken:
                        found[feature._replace(position=position)] = score
            if len(found) >= count:
                break
        return found

    def _outward(self, layer: int, position: Position | None) -> Iterator[list[int]]:
        layers = self._architecture.shape.layers
        if not any(len(pair.clean) - 1 in pair.indexes(position) for pair in self._pairs):
            layers -= 1  # from an earlier token, the last block cannot reach the output
        for distance in range(self._architecture.shape.layers):
            yield [each for each in range(layers) if abs(each - layer) == distance]

    def _layer_scores(self, layer: int) -> Mapping[Position | None, Tensor]:
        """By position, one number for each feature. The encoder passes through memory in pieces."""
        if layer not in self._scores:
            inputs = self._inputs(layer)
            scores = {
                each: torch.zeros(self._transcoders.count(layer), device="cpu") for each in inputs
            }
            device = self._architecture.unembedding.device
            for first, encoder in self._transcoders.whole_encoder(layer, device):
                for position, sides in inputs.items():
                    for some in sides.split(_ROWS_AT_ONCE, 1):
                        clean, corrupt = encoder.activations(some)
                        score = (clean - corrupt).abs() + _WEIGHT_OF_BEING_ON * clean.abs()
                        scores[position][first : first + len(encoder.bias)] += score.sum(0).cpu()
            self._scores[layer] = scores
        return self._scores[layer]

    def _inputs(self, layer: int) -> dict[Position | None, Tensor]:
        """What the transcoder reads at each position, [clean and corrupt, row, width]."""
        site, prepare = transcoder_input(self._architecture, self._transcoders, layer)
        parts: dict[Position | None, list[Tensor]] = {each: [] for each in self._positions}
        for start in range(0, len(self._pairs), _PAIRS_AT_ONCE):
            batch = Batch(self._pairs[start : start + _PAIRS_AT_ONCE], self._architecture)
            clean = unpatched(batch, batch.clean, layers=layer + 1)
            corrupt = unpatched(batch, batch.corrupt, clean, layers=layer + 1)
            sides = prepare(torch.stack([clean.stream(layer, site), corrupt.stream(layer, site)]))
            for position, some in parts.items():
                rows = batch.rows(position)
                some.append(sides[:, rows[batch.positions[rows] > 0]])
        return {position: torch.cat(some, 1) for position, some in parts.items()}
