"""Runs a transformer's own blocks with some activations replaced.

Three things make it fast. A patched run starts at its first patched layer and token, and takes all that lies before
from an unpatched run. Many patched runs go through the blocks together. And tokens are packed without padding:
hidden states are [run, token, width], and only attention spreads them out into [pair, column], aligned to the right.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface

from ..pack.claims import Position

ATTENTION = "circuit_review"
FAMILIES = {"gpt2": ("h", "ln_f"), "gpt_neox": ("layers", "final_layer_norm"), "llama": ("layers", "norm")}
_FLOATS_PER_PASS = 1 << 20  # of hidden state; the MLP needs a few times that
_FLOATS_PER_BATCH = 1 << 23  # of hidden state over all layers; an unpatched run keeps about seven times that
_ROWS_UNEMBEDDED_AT_ONCE = 128

Site = tuple[int, str]  # a layer, and q, k, v, z (a head's output), mlp_in or mlp_out


class Tokens(NamedTuple):
    clean: list[int]
    corrupt: list[int]
    answer: int
    distractor: int


class Edit(NamedTuple):
    site: Site
    heads: list[int]  # [0] for an MLP site
    values: Tensor  # [patched token, head, width], or whatever broadcasts to that


class Batch:
    """Pairs on a grid, [pair, column], with each prompt ending in the last column."""

    def __init__(self, pairs: Sequence[Tokens], position: Position, device: torch.device) -> None:
        width = max(len(pair.clean) for pair in pairs)

        def grid(prompts: list[list[int]]) -> Tensor:
            return torch.tensor([[0] * (width - len(prompt)) + prompt for prompt in prompts], device=device)

        self.clean, self.corrupt = grid([pair.clean for pair in pairs]), grid([pair.corrupt for pair in pairs])
        self.answers = torch.tensor([(pair.answer, pair.distractor) for pair in pairs], device=device)
        lengths = torch.tensor([[len(pair.clean)] for pair in pairs], device=device)
        self.positions = torch.arange(width, device=device) - (width - lengths)
        self.real = self.positions >= 0
        changed = self.clean != self.corrupt
        if isinstance(position, int):
            self.patched = self.positions == position % lengths
        else:
            self.patched = changed if position == "changed" else self.real
        self.after_patch = self.patched.cumsum(1) > 0
        self.before_change = (changed.cumsum(1) == 0)[self.patched]  # by patched token
        self.after_change = self.after_patch | (changed.cumsum(1) > 0)


@dataclass
class Trace:
    """What an unpatched run leaves for patched runs to start from."""

    hidden: list[Tensor] = field(default_factory=list)  # entering each layer, from the first patched token on
    memory: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)  # keys, values: [pair, head, column, width]
    sites: dict[Site, Tensor] = field(default_factory=dict)  # [patched token, head, width]
    final: Tensor = field(default_factory=torch.Tensor)  # [pair, width]


class _Pass:
    """One trip through the blocks for the `active` tokens. The tokens before them come from `prefix`."""

    def __init__(self, batch: Batch, active: Tensor, prefix: Trace | None) -> None:
        self.batch, self.active, self.prefix = batch, active, prefix
        self.patched = batch.patched[active].nonzero()[:, 0]
        self.last = active.sum(1).cumsum(0) - 1
        self.window = active[:, -int(active.sum(1).max()) :]
        self.slots = self.window.flatten().nonzero()[:, 0]
        causal = torch.ones(2 * self.window.shape[1:], dtype=torch.bool, device=active.device).tril()
        self.hidden_within = ~(self.window[:, None, :] & causal)[:, None, None]
        self.hidden_before = ~(batch.real & ~active)[:, None, None, None, :]
        self.layer = 0
        self.edits: dict[Site, list[tuple[int, Edit]]] = {}
        self.watched: Collection[Site] | None = ()  # None: every site, and keys and values too
        self.trace = Trace()

    def tap(self, name: str, values: Tensor) -> Tensor:
        """`values` is [run, token, head, width]."""
        site = (self.layer, name)
        if edits := self.edits.get(site):
            values = values.clone()
            for run, edit in edits:
                values[run, self.patched[:, None], edit.heads] = edit.values
        if self.watched is None or site in self.watched:
            self.trace.sites[site] = values[0, self.patched]
        return values

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scaling: float) -> Tensor:
        """The arguments are [run, head, token, width]. Each query head gets keys and values of its own."""
        if (group := query.shape[1] // key.shape[1]) > 1:
            key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
        named = zip("qkv", (query, key, value), strict=True)
        q, k, v = (self._spread(self.tap(name, each.transpose(1, 2))) for name, each in named)
        q = q * scaling
        lowest = torch.finfo(q.dtype).min
        alone = self.window.shape[1] == 1  # a stack of 1×1 products is far quicker elementwise
        scores = ((q * k).sum(-1, keepdim=True) if alone else q @ k.mT).masked_fill_(self.hidden_within, lowest)
        if self.prefix:
            keys, values = self.prefix.memory[self.layer]
            before = (q.flatten(2, 3) @ keys.mT).unflatten(2, q.shape[2:4]).masked_fill_(self.hidden_before, lowest)
            before, within = torch.cat([before, scores], -1).softmax(-1).split([keys.shape[2], k.shape[3]], -1)
            z = (before.flatten(2, 3) @ values).view_as(q) + (within * v if alone else within @ v)
        else:
            z = scores.softmax(-1) @ v
        if self.watched is None:
            self.trace.memory[self.layer] = self._remember(0, k[:, :, 0]), self._remember(1, v[:, :, 0])
        return self.tap("z", z.permute(2, 0, 3, 1, 4).flatten(1, 2)[:, self.slots])

    def _spread(self, packed: Tensor) -> Tensor:
        """From [run, token, head, width] to [pair, head, run, column, width]."""
        if len(self.slots) < self.window.numel():
            spread = packed.new_zeros(len(packed), self.window.numel(), *packed.shape[2:])
            packed = spread.index_copy_(1, self.slots, packed)
        return torch.unflatten(packed, 1, self.window.shape).permute(1, 3, 0, 2, 4).contiguous()

    def _remember(self, which: int, fresh: Tensor) -> Tensor:
        if not self.prefix:
            return fresh
        whole = self.prefix.memory[self.layer][which].clone()
        tail = whole[:, :, -fresh.shape[2] :]
        tail.copy_(torch.where(self.window[:, None, :, None], fresh, tail))
        return whole


def _attention(module: Any, q: Tensor, k: Tensor, v: Tensor, mask: None, scaling: float, **rest: Any) -> Any:
    return rest["engine_pass"].attend(q, k, v, scaling), None


AttentionInterface.register(ATTENTION, _attention)


class Engine:
    def __init__(self, network: Any) -> None:
        self.network, self.body, self.device = network.requires_grad_(False), network.base_model, network.device
        self.blocks, self.norm = (getattr(self.body, name) for name in FAMILIES[network.config.model_type])
        self.width: int = network.config.hidden_size
        self.heads: int = network.config.num_attention_heads
        self._pass: _Pass
        for block in self.blocks:
            block.mlp.register_forward_pre_hook(lambda _, inputs: self._tap_mlp("mlp_in", inputs[0]))
            block.mlp.register_forward_hook(lambda _, __, output: self._tap_mlp("mlp_out", output))

    def _tap_mlp(self, name: str, values: Tensor) -> Tensor:
        return self._pass.tap(name, values[:, :, None])[:, :, 0]

    def batches(self, pairs: Sequence[Tokens]) -> list[list[int]]:
        """Pair numbers in groups of like length, each small enough to keep memory flat however many there are."""
        room = _FLOATS_PER_BATCH // (self.width * len(self.blocks))
        groups: list[list[int]] = []
        for number in sorted(range(len(pairs)), key=lambda number: len(pairs[number].clean)):
            if not groups or (len(groups[-1]) + 1) * len(pairs[number].clean) > room:
                groups.append([])
            groups[-1].append(number)
        return groups

    def unpatched(self, batch: Batch, tokens: Tensor, prefix: Trace | None = None, layers: int | None = None) -> Trace:
        """Run one side of the pairs. Given the other side's trace, only the tokens from their first difference on."""
        trip = self._pass = _Pass(batch, batch.after_change if prefix else batch.real, prefix)
        trip.watched = None
        hidden = self.network.get_input_embeddings()(tokens[trip.active])[None]
        if hasattr(self.body, "wpe"):
            hidden = hidden + self.body.wpe(batch.positions[trip.active])
        step = self._stepper(trip, hidden)
        for layer in range(layers or len(self.blocks)):
            trip.trace.hidden.append(hidden[0, batch.after_patch[trip.active]])
            hidden = step(layer, hidden)
        trip.trace.final = hidden[0, trip.last]
        # Before the prompts differ the two sides are equal but for rounding, which would read as signal.
        for site, values in prefix.sites.items() if prefix else ():
            trip.trace.sites[site][batch.before_change] = values[batch.before_change]
        return trip.trace

    def patched(
        self, batch: Batch, base: Trace, runs: Sequence[Sequence[Edit]], watch: Collection[Site] = ()
    ) -> tuple[Tensor, dict[Site, Tensor]]:
        """The last token's hidden state, [run, pair, width], and the `watch`ed sites of a single run."""
        first = [min(edit.site[0] for edit in edits) for edits in runs]
        order = sorted(range(len(runs)), key=first.__getitem__)
        finals = base.final.new_empty(len(runs), *base.final.shape)
        trip = self._pass = _Pass(batch, batch.after_patch, base)
        trip.watched = watch
        step = self._stepper(trip, base.final)
        size = max(_FLOATS_PER_PASS // (trip.window.numel() * self.width), 1)
        for chunk in (order[start : start + size] for start in range(0, len(order), size)):
            trip.edits = {}
            for place, run in enumerate(chunk):
                for edit in runs[run]:
                    trip.edits.setdefault(edit.site, []).append((place, edit))
            hidden = base.final.new_empty(0, *base.hidden[0].shape)
            for layer in range(first[chunk[0]], len(self.blocks)):
                if joining := sum(first[run] == layer for run in chunk):
                    hidden = torch.cat([hidden, base.hidden[layer].expand(joining, -1, -1)])
                hidden = step(layer, hidden)
            finals[chunk] = hidden[:, trip.last]
        return finals, trip.trace.sites

    def _stepper(self, trip: _Pass, like: Tensor) -> Callable[[int, Tensor], Tensor]:
        extra = {"engine_pass": trip}
        if hasattr(self.body, "rotary_emb"):
            extra["position_embeddings"] = self.body.rotary_emb(like, trip.batch.positions[trip.active][None])

        def step(layer: int, hidden: Tensor) -> Tensor:
            trip.layer = layer
            output: Tensor = self.blocks[layer](hidden, **extra)
            return output

        return step

    def logit_difference(self, batch: Batch, finals: Tensor) -> Tensor:
        """Unembeds only the answer and the distractor."""
        answer, distractor = self.network.get_output_embeddings().weight[batch.answers].unbind(1)
        difference: Tensor = (self.norm(finals) * (answer - distractor)).sum(-1)
        return difference

    def divergence(self, clean: Tensor, finals: Tensor) -> Tensor:
        """KL(clean ‖ run) of the next token, [run, pair]."""

        def log_probabilities(hidden: Tensor) -> Tensor:
            return torch.log_softmax(self.network.get_output_embeddings()(self.norm(hidden)), -1)

        parts = []
        for both in torch.cat([clean[None], finals]).split(max(_ROWS_UNEMBEDDED_AT_ONCE // len(finals), 1), 1):
            every = log_probabilities(both)
            parts.append((every[0].exp() * (every[0] - every[1:])).sum(-1))
        return torch.cat(parts, 1)
