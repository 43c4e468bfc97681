"""Transcoder features in the forward pass.

A layer's features are one more site of that layer, on which each counts as a head of width 1.
Changing one adds the change times its decoder to the outputs of the blocks that it writes.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor

FEATURES = "features"  # the name of that site
Tap = Callable[[str, Tensor], Tensor]  # sees a site's values by its name, and may change them


class LayerFeatures(NamedTuple):
    """Those of one layer that some run names."""

    reads: str  # the name of a site
    prepare: Callable[[Tensor], Tensor]  # from that site to the transcoder's input
    encode: Callable[[Tensor], Tensor]  # from that input to [..., feature]
    writes: str
    decoder: Tensor  # [feature, block from this layer on, width]
    skip: Tensor | None  # [output, input]


class FeatureTaps:
    """For one pass through the layers. `positions` holds each row's place in its prompt."""

    def __init__(self, features: Mapping[int, LayerFeatures], positions: Tensor) -> None:
        self._features = features
        self._is_first = positions == 0
        self._changes: dict[int, Tensor] = {}  # by layer, [run, row, feature]

    def around(self, layer: int, tap: Tap) -> Tap:
        """`tap` then sees the layer's features too, and what it does to them takes effect."""
        if not self._features:
            return tap

        def with_features(name: str, values: Tensor) -> Tensor:
            self._write(layer, name, values)
            values = tap(name, values)
            if layer in self._features and name == self._features[layer].reads:
                self._read(layer, values[:, :, 0], tap)
            return values

        return with_features

    def _read(self, layer: int, stream: Tensor, tap: Tap) -> None:
        features = self._features[layer]
        # As in circuit-tracer: the first token's activations are far from any that transcoders are trained on.
        own = features.encode(features.prepare(stream)).masked_fill_(self._is_first[:, None], 0)
        change = tap(FEATURES, own[..., None].clone())[..., 0] - own
        if torch.any(change):
            self._changes[layer] = change

    def _write(self, layer: int, name: str, values: Tensor) -> None:
        for source, change in self._changes.items():
            features = self._features[source]
            if name == features.writes and layer - source < features.decoder.shape[1]:
                # Runs that start at a later layer come last, and changed nothing here.
                values[: len(change), :, 0] += change @ features.decoder[:, layer - source]
