"""Holds our forward pass to the model's own, layer by layer."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import torch
import transformers
from torch import Tensor

from .architecture import FAMILIES, Architecture, body_of
from .batch import Batch
from .engine import Trace, unpatched
from .tokens import TokenPair

# The model's own attention needs memory for every two tokens that it is given.
_TOKENS_AT_ONCE = 256
# As a share of the length of a token's residual stream. In Pythia, rounding alone passes 0.001.
_STREAM_TOLERANCE = 0.02
# In pythia-14m, the two passes part by up to a few times what `_rounding` finds.
_ROUNDINGS_ALLOWED = 10


def disagreement(
    network: Any, architecture: Architecture, pairs: Sequence[TokenPair]
) -> str | None:
    """Where the two passes first part, if they do.

    The shortest and the longest pair run together as in any batch, so that packing, windows and
    the corrupt side's late start are all tried.
    """
    by_length = sorted(pairs, key=lambda pair: len(pair.clean))
    batch = Batch([by_length[0], by_length[-1]], architecture)
    sides = _sides(batch)
    with _as_published(network, architecture):
        own = [_own_pass(network, pair) for pair in batch.pairs]
    for layer in range(architecture.shape.layers + 1):
        ours = torch.stack([side.stream(layer) for side in sides])
        theirs = torch.cat([streams[layer] for streams, _ in own], 1)
        if not theirs.isfinite().all():
            return f"gives values that are not finite {_place(layer)}"
        gaps = (ours - theirs).norm(dim=-1) / theirs.norm(dim=-1).clamp(min=1e-12)
        if not gaps.max() <= _STREAM_TOLERANCE:
            return _differs(f"{_place(layer)}, by {float(gaps.max()):.1%} of the residual stream")
    ours = _logits(sides)
    theirs = torch.stack([logits for _, logits in own], 1)
    gap = float((ours - theirs).abs().max())
    allowed = 2e-3 + 2e-4 * float(theirs.abs().max())  # rounding grows with the logits' size
    # The first test spares most models the second's extra pass.
    if gap <= allowed or gap <= allowed + _ROUNDINGS_ALLOWED * _rounding(batch, ours):
        return None
    return _differs(f"in the logits, by {gap:.2g}")


def _sides(batch: Batch) -> tuple[Trace, Trace]:
    clean = unpatched(batch, batch.clean)
    return clean, unpatched(batch, batch.corrupt, clean)


def _logits(sides: tuple[Trace, Trace]) -> Tensor:
    return sides[0].batch.architecture.logits(torch.stack([side.final for side in sides]))


def _rounding(batch: Batch, logits: Tensor) -> float:
    """How far the logits move when the embedding's last digit does. Huge attention scores magnify it."""
    embed = batch.architecture.embed
    nudged = replace(batch.architecture, embed=lambda *tokens: embed(*tokens) * (1 + 2**-20))
    return float((_logits(_sides(Batch(batch.pairs, nudged))) - logits).abs().max())


def _place(layer: int) -> str:
    return f"in layer {layer - 1}" if layer else "in the embedding"


def _differs(where: str) -> str:
    return f"differs from ours {where}, so it has a setting, an adapter or a hook that we lack"


def _own_pass(network: Any, pair: TokenPair) -> tuple[list[Tensor], Tensor]:
    """The stream before each layer and after the last, [side, token, width], and the last logits."""
    body, family = body_of(network), FAMILIES[network.config.get_text_config().model_type]
    readers = [*getattr(body, family.blocks), getattr(body, family.final_norm)]
    streams: dict[Any, list[Tensor]] = {reader: [] for reader in readers}

    def record(reader: Any, inputs: tuple[Tensor, ...]) -> None:
        streams[reader].append(inputs[0])

    tokens = torch.tensor([pair.clean, pair.corrupt], device=network.device)
    cache: dict[str, Any] = {}
    with ExitStack() as hooks:
        for reader in readers:
            hooks.enter_context(reader.register_forward_pre_hook(record))
        for some in tokens.split(_TOKENS_AT_ONCE, 1):
            output = network(some, use_cache=True, logits_to_keep=1, return_dict=True, **cache)
            cache = {
                name: value
                for name, value in output.items()
                if isinstance(value, transformers.Cache)
            }
    return [torch.cat(parts, 1) for parts in streams.values()], output.logits[:, -1]


@contextmanager
def _as_published(network: Any, architecture: Architecture) -> Iterator[None]:
    """Without dropout, and with the cap on attention scores that the `sdpa` kernel leaves out."""
    config = network.config.get_text_config()
    modes = {module: module.training for module in network.modules()}
    kernel = config._attn_implementation
    try:
        network.eval()
        if any(layer.score_cap for layer in architecture.layers):
            config._attn_implementation = "eager"
        yield
    finally:
        config._attn_implementation = kernel
        for module, was_training in modes.items():
            module.training = was_training
