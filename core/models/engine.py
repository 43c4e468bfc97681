"""The forward pass, with some activations replaced.

A patched run starts at its first patched layer and token, and takes all that lies before from an
unpatched run. Many patched runs go through the layers together.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..claims.components import HEAD_INPUTS
from .architecture import Layer
from .batch import Batch, Past, Window, attend
from .features import FEATURES, FeatureTaps, Tap

RESIDUAL, HEAD_OUTPUT, BEFORE_MLP, MLP_INPUT, MLP_OUTPUT = "resid", "z", "mid", "mlp_in", "mlp_out"
Site = tuple[int, str]  # a layer, and one of the names above or q, k or v


class Trace:
    """A run's activations, each [row, head, width]. A site that is not a head's counts as one head."""

    def __init__(self, batch: Batch, sites: dict[Site, Tensor]) -> None:
        self.batch, self.sites = batch, sites
        self._past: dict[int, Past] = {}

    def stream(self, layer: int, name: str = RESIDUAL) -> Tensor:
        return self.sites[layer, name][:, 0]

    @property
    def final(self) -> Tensor:
        """The residual stream that the logits read, [pair, width]."""
        return self.stream(self.batch.architecture.shape.layers)[self.batch.last]

    def past(self, layer: int, window: Window) -> Past | None:
        if window.is_whole:
            return None
        if layer not in self._past:
            keys, values = (
                self.batch.whole.spread(self.sites[layer, part][None])[:, :, 0] for part in "kv"
            )
            self._past[layer] = keys, values
        return self._past[layer]


class Edit(NamedTuple):
    site: Site
    heads: list[int]
    rows: Tensor
    values: Tensor  # [row, head, width], or whatever broadcasts to that
    is_direct: bool = False  # only the logits see it


def project_qkv(layer: Layer, residual: Tensor, window: Window) -> list[Tensor]:
    """Every query head's q, k and v, each [..., row, head, width]."""
    fused = functional.linear(
        layer.attention_norm(residual), layer.qkv_weight.flatten(0, 1), layer.qkv_bias.flatten()
    )
    shared = (len(layer.qkv_weight) - layer.heads) // 2
    q, k, v = fused.unflatten(-1, layer.qkv_bias.shape).split([layer.heads, shared, shared], -2)
    q, k = window.positioned(layer, "q", q), window.positioned(layer, "k", k)
    if shared < layer.heads:
        k, v = (each.repeat_interleave(layer.heads // shared, -2) for each in (k, v))
    return [q, k, v]


def _run_layer(
    number: int,
    hidden: Tensor,
    window: Window,
    base: Trace | None,
    tap: Tap,
    only_last_tokens: bool = False,
) -> Tensor:
    """`hidden` is [run, row, width]. `tap` sees each site as [run, row, head, width], and may change it.

    With `only_last_tokens`, the block is left out at every other token, where nothing will read it.
    """
    architecture = window.batch.architecture
    layer = architecture.layers[number]

    def tap_stream(name: str, values: Tensor) -> Tensor:
        return tap(name, values[:, :, None])[:, :, 0]

    hidden = tap_stream(RESIDUAL, hidden)
    q, k, v = map(tap, HEAD_INPUTS, project_qkv(layer, hidden, window), strict=True)
    past = base.past(number, window) if base else None
    z = tap(HEAD_OUTPUT, attend(q, window, k, v, window, past, layer))
    attended = hidden + layer.written(layer.summed(z))
    before_mlp = tap_stream(BEFORE_MLP, hidden if architecture.shape.parallel else attended)
    mlp_input = tap_stream(MLP_INPUT, layer.mlp_norm(before_mlp))
    if only_last_tokens:
        mlp_output = torch.zeros_like(attended)
        mlp_output[:, window.last] = layer.mlp(mlp_input[:, window.last])
    else:
        mlp_output = layer.mlp(mlp_input)
    return attended + tap_stream(MLP_OUTPUT, mlp_output)


def unpatched(
    batch: Batch, tokens: Tensor, other_side: Trace | None = None, layers: int | None = None
) -> Trace:
    """Given the other side's trace, only the tokens from their first difference on are run.

    The rest are copied, which also keeps rounding from reading as a difference between the sides.
    """
    window = batch.after_change if other_side else batch.whole
    sites: dict[Site, Tensor] = {}
    layer = 0

    def record(name: str, values: Tensor) -> Tensor:
        sites[layer, name] = _over(other_side, (layer, name), window, values[0])
        return values

    hidden = batch.architecture.embed(window.of(tokens), window.of(batch.positions))[None]
    features = FeatureTaps(batch.architecture.features, window.of(batch.positions))
    while layer < (layers or batch.architecture.shape.layers):
        hidden = _run_layer(layer, hidden, window, other_side, features.around(layer, record))
        layer += 1
    record(RESIDUAL, hidden[:, :, None])
    return Trace(batch, sites)


def _over(base: Trace | None, site: Site, window: Window, values: Tensor) -> Tensor:
    """A window's values, with the base's before them."""
    if base is None or window.is_whole:
        return values
    return base.sites[site].index_copy(0, window.rows, values)


class _Patcher:
    """The tap of some runs that go through the layers together."""

    def __init__(
        self, base: Trace, window: Window, runs: Sequence[Sequence[Edit]], watched: Collection[Site]
    ) -> None:
        self.base, self.window, self.watched = base, window, watched
        self.layer = 0
        self.seen: dict[Site, Tensor] = {}
        self.direct = base.final.new_zeros(len(runs), *base.final.shape)  # [run, pair, width]
        self._edits: dict[Site, list[tuple[int, Edit]]] = {}
        for run, edits in enumerate(runs):
            for edit in sorted(edits, key=lambda edit: edit.is_direct):
                self._edits.setdefault(edit.site, []).append((run, edit))

    def __call__(self, name: str, values: Tensor) -> Tensor:
        site = (self.layer, name)
        direct: dict[int, Tensor] = {}  # by run, the site as the logits see it: [pair, head, width]
        for run, edit in self._edits.get(site, ()):
            if edit.is_direct:
                self._edit_last_tokens(direct.setdefault(run, values[run, self.window.last]), edit)
            else:
                values[run, self.window.own_row[edit.rows][:, None], edit.heads] = edit.values
        for run, edited in direct.items():
            own = values[run, self.window.last]
            self.direct[run] += self._written(name, edited) - self._written(name, own)
        if site in self.watched:
            self.seen[site] = _over(self.base, site, self.window, values[0])
        return values

    def _edit_last_tokens(self, last: Tensor, edit: Edit) -> None:
        batch = self.window.batch
        pairs = batch.pair_of_row[edit.rows]
        is_last = edit.rows == batch.last[pairs]
        values = edit.values.expand(len(pairs), len(edit.heads), last.shape[-1])
        last[pairs[is_last][:, None], edit.heads] = values[is_last]

    def _written(self, name: str, values: Tensor) -> Tensor:
        """What a site adds to the residual stream. A norm after the heads sees all of them at once."""
        architecture = self.window.batch.architecture
        if name == FEATURES:
            return values[..., 0] @ architecture.features[self.layer].decoder.sum(1)
        layer = architecture.layers[self.layer]
        return layer.written(layer.summed(values)) if name == HEAD_OUTPUT else values[:, 0]


def _a_layer_later(base: Trace, edits: Sequence[Edit]) -> Sequence[Edit]:
    """A lone patch of a block's output is as well made on the stream that the next layer reads."""
    edit, *others = edits
    layer, name = edit.site
    is_last_layer = layer + 1 == base.batch.architecture.shape.layers
    if others or name != MLP_OUTPUT or edit.is_direct or is_last_layer:
        return edits
    site = (layer + 1, RESIDUAL)
    change = edit.values - base.sites[edit.site][edit.rows]
    return [edit._replace(site=site, values=base.sites[site][edit.rows] + change)]


def patched(
    base: Trace, window: Window, runs: Sequence[Sequence[Edit]], watched: Collection[Site] = ()
) -> tuple[Tensor, dict[Site, Tensor]]:
    """Each run's final residual stream, [run, pair, width], and the `watched` sites of a single run."""
    layers = window.batch.architecture.shape.layers
    if not watched:
        runs = [_a_layer_later(base, edits) for edits in runs]
    first = [min(edit.site[0] for edit in edits) for edits in runs]
    order = sorted(range(len(runs)), key=first.__getitem__)
    finals = base.final.new_empty(len(runs), *base.final.shape)
    seen = {site: base.sites[site] for site in watched}
    room = window.batch.architecture.sizes.patched_pass
    at_once = max(room // (window.is_inside.numel() * finals.shape[-1]), 1)
    for start in range(0, len(order), at_once):
        together = order[start : start + at_once]
        patcher = _Patcher(base, window, [runs[run] for run in together], watched)
        hidden = finals.new_empty(0, len(window.rows), finals.shape[-1])
        features = FeatureTaps(window.batch.architecture.features, window.of(base.batch.positions))
        for layer in range(first[together[0]], layers):
            joining = sum(first[run] == layer for run in together)
            if joining:
                hidden = torch.cat([hidden, window.of(base.stream(layer)).expand(joining, -1, -1)])
            patcher.layer = layer
            tap = features.around(layer, patcher)
            only_last_tokens = layer == layers - 1 and not watched
            hidden = _run_layer(layer, hidden, window, base, tap, only_last_tokens)
        finals[together] = hidden[:, window.last] + patcher.direct
        seen |= patcher.seen
    return finals, seen
