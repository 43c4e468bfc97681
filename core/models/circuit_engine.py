"""Runs a circuit as a difference from its baseline.

Whatever lies outside the circuit gives just its baseline output, so only the circuit's own heads and blocks
are computed, and only at the tokens where they can differ from the baseline and be read.
"""

from itertools import chain

import numpy as np
import torch
from torch import Tensor

from ..claims.components import EMBEDDING, HEAD_INPUTS, LOGITS, Component, Kind
from .architecture import Layer
from .batch import Window, attend
from .engine import BEFORE_MLP, HEAD_OUTPUT, MLP_OUTPUT, RESIDUAL, Trace, project_qkv
from .wiring import Span, Wiring


class _Changes:
    """How each source's output differs from its baseline, over one span of tokens: [source, row, width]."""

    def __init__(self, sources: set[Component], window: Window, like: Tensor) -> None:
        self._wanted = sources
        self._slots: dict[Component, int] = {}
        self._normed_sums: dict[int, tuple[Layer, Tensor]] = {}
        self._values = like.new_empty(len(sources), len(window.rows), like.shape[-1])

    def wants(self, node: Component) -> bool:
        return node in self._wanted

    def reserve(self, nodes: list[Component]) -> Tensor:
        """Where these nodes' changes are to be written."""
        start = len(self._slots)
        self._slots |= {node: start + place for place, node in enumerate(nodes)}
        return self._values[start : len(self._slots)]

    def pass_through_norm(self, number: int, layer: Layer, summed: Tensor) -> None:
        """This layer's heads are normed as a sum, which is `summed` for a reader with no edge from them."""
        self._normed_sums[number] = layer, summed

    def inputs(self, shared: Tensor, sources: list[list[Component]], sign: float) -> Tensor:
        """For each target, `shared` with its own sources' changes added: [target, row, width]."""
        if not self._normed_sums:
            return self._mixed(shared, sources, sign)
        plain = [[source for source in each if source.kind is not Kind.HEAD] for each in sources]
        inputs = self._mixed(shared, plain, sign)
        heads: dict[int, dict[int, list[Component]]] = {}  # by layer and target
        for target, each in enumerate(sources):
            for source in each:
                if source.kind is Kind.HEAD:
                    heads.setdefault(source.layer, {}).setdefault(target, []).append(source)
        # As in EAP-IG, each target norms its own mix of a layer's heads.
        for number, by_target in heads.items():
            layer, summed = self._normed_sums[number]
            mixed = self._mixed(summed, list(by_target.values()), sign)
            inputs[list(by_target)] += layer.written(mixed) - layer.written(summed)
        return inputs

    def _mixed(self, shared: Tensor, sources: list[list[Component]], sign: float) -> Tensor:
        slots = np.fromiter(map(self._slots.__getitem__, chain.from_iterable(sources)), int)
        targets = np.repeat(np.arange(len(sources)), list(map(len, sources)))
        first, stop = (slots.min(), slots.max() + 1) if len(slots) else (0, 0)
        # Adding these few touches less memory than one product over all. On an accelerator, the
        # number of calls matters more.
        if len(slots) <= (stop - first if shared.is_cpu else 1):
            inputs = shared.repeat(len(sources), 1, 1)
            for target, slot in zip(targets.tolist(), slots.tolist(), strict=True):
                inputs[target].add_(self._values[slot], alpha=sign)
            return inputs
        mixing = np.zeros((len(sources), stop - first), np.float32)
        mixing[targets, slots - first] = sign
        mixed = torch.addmm(
            shared.reshape(1, -1),
            torch.from_numpy(mixing).to(shared.device),
            self._values[first:stop].flatten(1),
        )
        return mixed.view(len(sources), *shared.shape)


class _CircuitPass:
    def __init__(self, wiring: Wiring, base: Trace, window: Window, embedded: Tensor) -> None:
        self.wiring, self.base, self.window = wiring, base, window
        self.batch = base.batch
        self.windows = {Span.EVERY_TOKEN: window, Span.LAST_TOKEN: self.batch.ends}
        self.changes = {
            span: _Changes(wiring.read[span], self.windows[span], embedded) for span in Span
        }
        change = window.of(embedded - base.stream(0))
        self.total = change.clone() if wiring.passes_all else None  # of every node's change
        self._keep(EMBEDDING, change, Span.EVERY_TOKEN)

    def run(self) -> Tensor:
        shape = self.batch.architecture.shape
        for layer in range(shape.layers):
            heads = [Component(Kind.HEAD, layer, head) for head in range(shape.heads)]
            block = Component(Kind.MLP, layer)
            # Everything reads before anything that it must not see is written.
            block_input = self._block_input(block) if shape.parallel else None
            by_span = {
                span: [head for head in heads if self.wiring.spans.get(head) is span]
                for span in Span
            }
            outputs = {
                span: self._heads(layer, some, span) for span, some in by_span.items() if some
            }
            for span, change in outputs.items():
                self._keep_heads(layer, by_span[span], change, span)
            if outputs:
                self._sum_heads(layer, by_span, outputs)
            if not shape.parallel:
                block_input = self._block_input(block)
            if block_input is not None:
                self._write_block(block, block_input)
        return self._input(LOGITS, self.base.stream(shape.layers), Span.LAST_TOKEN)

    def _shared(self, baseline: Tensor, span: Span) -> Tensor:
        """What every reader at this depth sees, before its own edges are counted."""
        shared = self.windows[span].of(baseline)
        if self.total is None:
            return shared
        return shared + (self.total if span is Span.EVERY_TOKEN else self.total[self.window.last])

    def _input(self, target: Component, baseline: Tensor, span: Span) -> Tensor:
        shared = self._shared(baseline, span)
        if target not in self.wiring.sources:
            return shared
        return self.changes[span].inputs(shared, [self.wiring.sources[target]], self.wiring.sign)[0]

    def _block_input(self, block: Component) -> Tensor | None:
        span = self.wiring.spans.get(block)
        return self._input(block, self.base.stream(block.layer, BEFORE_MLP), span) if span else None

    def _index(self, heads: list[Component]) -> Tensor | slice:
        return self.batch.index(head.head for head in heads)

    def _heads(self, number: int, heads: list[Component], span: Span) -> Tensor:
        """How these heads' outputs differ from their baselines: [row, head, head width]."""
        indexes = self._index(heads)
        if span is Span.EVERY_TOKEN:
            q, k, v = self._head_inputs(number, heads, HEAD_INPUTS, span)
        else:
            (q,) = self._head_inputs(number, heads, ("q",), span)
            k, v = self._head_inputs(number, heads, ("k", "v"), Span.EVERY_TOKEN)
        past = self.base.past(number, self.window)
        if past:
            past = past[0][:, indexes], past[1][:, indexes]
        layer = self.batch.architecture.layers[number]
        z = attend(q[None], self.windows[span], k[None], v[None], self.window, past, layer)[0]
        change = z - self.windows[span].of(self.base.sites[number, HEAD_OUTPUT][:, indexes])
        return self._where_allowed(heads, change, span)

    def _head_inputs(
        self, number: int, heads: list[Component], parts: tuple[str, ...], span: Span
    ) -> list[Tensor]:
        """For each of the parts q, k and v that is asked for: [row, head, head width]."""
        layer, window = self.batch.architecture.layers[number], self.windows[span]
        shared = self._shared(self.base.stream(number), span)
        targets = [
            Component(Kind.HEAD, number, head.head, part) for part in parts for head in heads
        ]
        rewired = [place for place, target in enumerate(targets) if target in self.wiring.sources]
        weight_of = [layer.qkv_index(str(target.input), target.head) for target in targets]
        if self.total is None:
            indexes = self._index(heads)
            values = window.of(
                torch.cat([self._baseline_input(number, part)[:, indexes] for part in parts], 1)
            )
            fresh = rewired
        else:
            own = self.batch.index(weight_of)
            projected = layer.attention_norm(shared) @ layer.qkv_weight[own].flatten(0, 1).T
            values = projected.unflatten(1, (len(targets), -1)) + layer.qkv_bias[own]
            fresh = list(range(len(targets)))
        if rewired:
            sources = [self.wiring.sources[targets[place]] for place in rewired]
            inputs = layer.attention_norm(
                self.changes[span].inputs(shared, sources, self.wiring.sign)
            )
            own = self.batch.index(weight_of[place] for place in rewired)
            projected = torch.baddbmm(layer.qkv_bias[own, None], inputs, layer.qkv_weight[own].mT)
            values[:, self.batch.index(rewired)] = projected.transpose(0, 1)
        for part in "qk" if self.batch.architecture.rotary else "":
            turned = [place for place in fresh if targets[place].input == part]
            if turned:
                own = self.batch.index(turned)
                values[:, own] = window.positioned(layer, part, values[:, own])
        return list(values.split(len(heads), 1))

    def _baseline_input(self, number: int, part: str) -> Tensor:
        """A mean has no q, k or v until it is asked for one: they are those of the mean residual stream."""
        if (number, part) not in self.base.sites:
            layer = self.batch.architecture.layers[number]
            projected = project_qkv(layer, self.base.stream(number, RESIDUAL), self.batch.whole)
            self.base.sites |= {
                (number, name): values for name, values in zip(HEAD_INPUTS, projected, strict=True)
            }
        return self.base.sites[number, part]

    def _where_allowed(self, nodes: list[Component], change: Tensor, span: Span) -> Tensor:
        """`change` is [row, node, width]. A node that is claimed at some positions keeps its baseline elsewhere."""
        positions = self.wiring.positions
        if positions is None or all(None in positions[node] for node in nodes):
            return change
        allowed = change.new_zeros(len(self.batch.clean), len(nodes), 1)
        for place, node in enumerate(nodes):
            for position in positions[node]:
                allowed[self.batch.rows(position), place] = 1
        return change * self.windows[span].of(allowed)

    def _sum_heads(
        self, number: int, heads: dict[Span, list[Component]], outputs: dict[Span, Tensor]
    ) -> None:
        """Brings up to date what every later reader sees of this layer's heads."""
        layer = self.batch.architecture.layers[number]
        written: dict[Span, Tensor] = {}
        if self.total is not None:
            for span, change in outputs.items():
                weight = layer.output_weight[self._index(heads[span])]
                written[span] = change.flatten(1) @ weight.flatten(0, 1)
        if layer.output_norm is None:
            for span, change in written.items():
                self._add(self.total, change, span)
            return
        baseline = layer.summed(self.window.of(self.base.sites[number, HEAD_OUTPUT]))
        summed = baseline.clone()
        for span, change in written.items():
            self._add(summed, change, span)
        if self.total is not None:
            self.total += layer.written(summed) - layer.written(baseline)
        self.changes[Span.EVERY_TOKEN].pass_through_norm(number, layer, summed)
        self.changes[Span.LAST_TOKEN].pass_through_norm(number, layer, summed[self.window.last])

    def _keep_heads(self, number: int, heads: list[Component], change: Tensor, span: Span) -> None:
        weight = self.batch.architecture.layers[number].output_weight
        for reader_span, changes in self.changes.items():
            places = [place for place, head in enumerate(heads) if changes.wants(head)]
            if places:
                rows = change if reader_span is span else change[self.window.last]
                wanted = [heads[place] for place in places]
                torch.bmm(
                    rows[:, self.batch.index(places)].transpose(0, 1),
                    weight[self._index(wanted)],
                    out=changes.reserve(wanted),
                )

    def _write_block(self, block: Component, residual: Tensor) -> None:
        layer, span = self.batch.architecture.layers[block.layer], self.wiring.spans[block]
        change = layer.mlp(layer.mlp_norm(residual)) - self.windows[span].of(
            self.base.stream(block.layer, MLP_OUTPUT)
        )
        change = self._where_allowed([block], change[:, None], span)[:, 0]
        self._add(self.total, change, span)
        self._keep(block, change, span)

    def _add(self, total: Tensor | None, change: Tensor, span: Span) -> None:
        if total is not None and span is Span.EVERY_TOKEN:
            total += change
        elif total is not None:
            total.index_add_(0, self.window.last, change)

    def _keep(self, node: Component, change: Tensor, span: Span) -> None:
        for reader_span, changes in self.changes.items():
            if changes.wants(node):
                changes.reserve([node])[0] = (
                    change if reader_span is span else change[self.window.last]
                )


def mean_baseline(means: Trace) -> Trace:
    """The run in which every head and block gives its mean.

    Under a norm after the heads its stream is not the mean stream, since the norm is not linear.
    """
    layers = means.batch.architecture.layers
    if all(layer.output_norm is None for layer in layers):
        return means
    sites = {site: values for site, values in means.sites.items() if site[1] not in HEAD_INPUTS}
    stream = means.stream(0)
    for number, layer in enumerate(layers):
        stream = stream + layer.written(layer.summed(sites[number, HEAD_OUTPUT]))
        sites[number, BEFORE_MLP] = stream[:, None]
        stream = stream + means.stream(number, MLP_OUTPUT)
        sites[number + 1, RESIDUAL] = stream[:, None]
    return Trace(means.batch, sites)


def circuit_final(wiring: Wiring, base: Trace, window: Window) -> Tensor:
    """The residual stream that the logits read, [pair, width]. Before `window`, the run equals its baseline."""
    batch = base.batch
    return _CircuitPass(
        wiring, base, window, batch.architecture.embed(batch.clean, batch.positions)
    ).run()
