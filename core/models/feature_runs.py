"""Readies runs that name features, and measures whether the blocks really write them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from ..claims.components import Component, Kind
from ..errors import ReviewError
from .architecture import Architecture, Layer
from .engine import BEFORE_MLP, MLP_INPUT, MLP_OUTPUT, Trace
from .features import FEATURES, LayerFeatures
from .runs import ModelRun, Patch, PatchedRun, Reach, Readback, Written
from .transcoders import InputHook, Layout, OutputHook, Transcoders

Renumber = Callable[[tuple[Component, ...]], tuple[Component, ...]]


def with_features(
    architecture: Architecture, transcoders: Transcoders, runs: Sequence[ModelRun]
) -> tuple[Architecture, list[ModelRun]]:
    """The architecture with the features that the runs name, and the runs with those numbered from 0."""
    slots: dict[int, dict[int, int]] = {}  # by layer and feature

    def slotted(component: Component) -> Component:
        if component.kind is not Kind.FEATURE:
            return component
        transcoders.require([component])
        of_layer = slots.setdefault(component.layer, {})
        return component._replace(head=of_layer.setdefault(component.head, len(of_layer)))

    is_cross_layer = transcoders.config.model_kind is Layout.CROSS_LAYER
    runs = [_with_whole_blocks(run, is_cross_layer, architecture.shape.layers) for run in runs]
    renumbered = [_renumbered(run, lambda some: tuple(map(slotted, some))) for run in runs]
    device = architecture.unembedding.device
    features = {
        layer: LayerFeatures(
            *transcoder_input(architecture, transcoders, layer),
            encode=transcoders.encoder(layer, list(numbers), device).activations,
            writes=MLP_OUTPUT,
            decoder=transcoders.decoder(layer, list(numbers), device),
            skip=transcoders.skip(layer, device),
        )
        for layer, numbers in slots.items()
    }
    return replace(architecture, features=features), renumbered


def _with_whole_blocks(run: ModelRun, is_cross_layer: bool, layers: int) -> ModelRun:
    def blocks(component: Component) -> list[Component]:
        if component.kind is not Kind.FEATURE:
            return [component]
        written = range(component.layer, layers if is_cross_layer else component.layer + 1)
        return [Component(Kind.MLP, layer, position=component.position) for layer in written]

    def widened(patch: Patch) -> Patch:
        if patch.reach is not Reach.BLOCKS:
            return patch
        components = (block for each in patch.components for block in blocks(each))
        return Patch(tuple(dict.fromkeys(components)), patch.source)

    if not isinstance(run, PatchedRun):
        return run
    return replace(run, patches=tuple(map(widened, run.patches)))


def _renumbered(run: ModelRun, renumber: Renumber) -> ModelRun:
    if isinstance(run, PatchedRun):
        return _renumbered_patches(run, renumber)
    if isinstance(run, Readback):
        return Readback(_renumbered_patches(run.run, renumber), renumber(run.receivers))
    return Written(renumber(run.features)) if isinstance(run, Written) else run


def _renumbered_patches(run: PatchedRun, renumber: Renumber) -> PatchedRun:
    patches = []
    for patch in run.patches:
        source = patch.source
        if isinstance(source, PatchedRun):
            source = _renumbered_patches(source, renumber)
        patches.append(replace(patch, components=renumber(patch.components), source=source))
    return replace(run, patches=tuple(patches))


def transcoder_input(
    architecture: Architecture, transcoders: Transcoders, number: int
) -> tuple[str, Callable[[Tensor], Tensor]]:
    """The site that a layer's transcoder reads, and what is done to it first."""
    layer, config = architecture.layers[number], transcoders.config
    if config.feature_output_hook is OutputHook.BEFORE_LATER_NORM and layer.output_norm:
        raise ReviewError(
            f"the transcoders write to `{config.feature_output_hook}`, "
            "which is not supported in a model that has a norm after each block"
        )
    if config.feature_input_hook is InputHook.BLOCK_INPUT:
        return MLP_INPUT, torch.nn.Identity()
    if config.feature_input_hook is InputHook.NORMALISED:
        return BEFORE_MLP, _without_weights(layer, architecture.unembedding.shape[1])
    if architecture.shape.parallel:
        raise ReviewError(
            f"the transcoders read `{config.feature_input_hook}`, "
            "which a model whose heads and blocks run side by side does not have"
        )
    return BEFORE_MLP, torch.nn.Identity()


def _without_weights(layer: Layer, width: int) -> Callable[[Tensor], Tensor]:
    norm = layer.mlp_norm
    if isinstance(norm, torch.nn.LayerNorm):
        return partial(functional.layer_norm, normalized_shape=[width], eps=norm.eps)
    if isinstance(norm, partial):
        return partial(norm, weight=None)
    raise ReviewError(
        f"the transcoders read inside a norm of a kind that we lack, {type(norm).__name__}"
    )


def written_share(written: Written, clean: Trace, corrupt: Trace) -> Tensor:
    """For each pair, the blocks' change between its prompts, projected on what the features write."""
    batch = clean.batch
    along, length = torch.zeros(2, len(batch.pairs), device=batch.device)
    for block, write in _writes(written, clean, corrupt):
        real = clean.stream(block, MLP_OUTPUT) - corrupt.stream(block, MLP_OUTPUT)
        own = batch.architecture.features.get(block)
        if own and own.skip is not None:
            inputs = [own.prepare(side.stream(block, own.reads)) for side in (clean, corrupt)]
            real -= (inputs[0] - inputs[1]) @ own.skip.T
        along.index_add_(0, batch.pair_of_row, (real * write).sum(-1))
        length.index_add_(0, batch.pair_of_row, (write * write).sum(-1))
    # Bounded, or a pair on which the features barely change would outweigh all others.
    return torch.where(length > 1e-9, along / length, 0.0).clamp(-1, 1)


def _writes(written: Written, clean: Trace, corrupt: Trace) -> Iterator[tuple[int, Tensor]]:
    """Each block, and what the features' change adds to it, [row, width]."""
    batch = clean.batch
    changes: dict[int, Tensor] = {}  # by layer, [row, feature]
    for feature in written.features:
        site = (feature.layer, FEATURES)
        difference = (clean.sites[site] - corrupt.sites[site])[..., 0]
        change = changes.setdefault(feature.layer, torch.zeros_like(difference))
        rows = batch.rows(feature.position)
        change[rows, feature.head] = difference[rows, feature.head]
    decoders = {layer: batch.architecture.features[layer].decoder for layer in changes}
    for block in range(batch.architecture.shape.layers):
        parts = [
            changes[layer] @ decoder[:, block - layer]
            for layer, decoder in decoders.items()
            if 0 <= block - layer < decoder.shape[1]
        ]
        if parts:
            yield block, torch.stack(parts).sum(0)
