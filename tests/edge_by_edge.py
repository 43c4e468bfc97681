"""A slow forward pass that builds each input from its edges, one prompt and one head at a time.

All the arithmetic is done by the model's own modules. Names are those of a circuit file.
"""

import copy
from contextlib import ExitStack

import torch

from .families import HEADS, LAYERS

HEAD_NAMES = [[f"a{layer}.h{head}" for head in range(HEADS)] for layer in range(LAYERS)]
NODES = [node for layer in range(LAYERS) for node in (*HEAD_NAMES[layer], f"m{layer}")]


def _module(parent, *names):
    return next((getattr(parent, name) for name in names if hasattr(parent, name)), None)


class _Block:
    def __init__(self, block):
        self.attention = _module(block, "attn", "attention", "self_attn")
        self.attention_norm = _module(block, "ln_1", "input_layernorm")
        self.output = _module(self.attention, "c_proj", "dense", "o_proj")
        self.mlp = torch.nn.Sequential(
            _module(block, "ln_2", "pre_feedforward_layernorm", "post_attention_layernorm"),
            block.mlp,
        )
        self.after_heads = torch.nn.Identity()
        if hasattr(block, "post_feedforward_layernorm"):
            self.mlp.append(block.post_feedforward_layernorm)
            self.after_heads = block.post_attention_layernorm

    def head(self, number, inputs, options):
        """What one head writes, without the layer's bias, when its q, k and v read these streams."""
        normed = [self.attention_norm(each)[None] for each in inputs]
        seen = []
        with ExitStack() as hooks:
            for module, value in self._projections(normed):
                hooks.enter_context(module.register_forward_hook(lambda *_, value=value: value))
            hooks.enter_context(
                self.output.register_forward_pre_hook(lambda _, given: seen.append(given[0][0]))
            )
            self.attention(normed[0], **options)
        alone = torch.zeros_like(seen[0])
        alone.unflatten(1, (HEADS, -1))[:, number] = seen[0].unflatten(1, (HEADS, -1))[:, number]
        return self.output(alone) - self.bias

    def _projections(self, normed):
        fused = _module(self.attention, "c_attn", "query_key_value")
        if fused is None:
            modules = [getattr(self.attention, f"{part}_proj") for part in "qkv"]
            return [(module, module(each)) for module, each in zip(modules, normed, strict=True)]
        groups = 1 if hasattr(self.attention, "c_attn") else HEADS
        parts = [
            fused(each).unflatten(-1, (groups, 3, -1))[..., part, :]
            for part, each in enumerate(normed)
        ]
        return [(fused, torch.stack(parts, -2).flatten(2))]

    @property
    def bias(self):
        return 0 if self.output.bias is None else self.output.bias


class EdgeByEdge:
    def __init__(self, network):
        self.network = copy.deepcopy(network)
        self.network.set_attn_implementation("eager")
        body = self.network.base_model
        self.layers = _module(body, "h", "layers")
        self.blocks = [_Block(block) for block in self.layers]
        self.final_norm = _module(body, "ln_f", "final_layer_norm", "norm")
        self.is_parallel = getattr(network.config, "use_parallel_residual", False)

    def sources(self, target):
        if target == "logits":
            return ["input", *NODES]
        layer = int(target[1])
        earlier = ["input", *NODES[: layer * (HEADS + 1)]]
        return earlier + HEAD_NAMES[layer] if target[0] == "m" and not self.is_parallel else earlier

    def edges(self):
        targets = [f"{head}<{part}>" for heads in HEAD_NAMES for head in heads for part in "qkv"]
        targets += [f"m{layer}" for layer in range(LAYERS)] + ["logits"]
        return [(source, target) for target in targets for source in self.sources(target)]

    def own_logits(self, tokens):
        return self.network(torch.tensor([tokens]), use_cache=False).logits[0, -1]

    def run(self, tokens, node=lambda _, value: value, edge=lambda _, __, value: value):
        """The last logits, and each node's output. `node` and `edge` may change what those carry."""
        embedded, options = self._start(tokens)
        outputs = {"input": node("input", embedded)}

        def read(target):
            carried = {name: edge(name, target, outputs[name]) for name in self.sources(target)}
            stream = sum(value for name, value in carried.items() if name[0] != "a")
            for block, heads in zip(self.blocks, HEAD_NAMES, strict=True):
                if heads[0] in carried:
                    summed = sum(carried[head] for head in heads) + block.bias
                    stream = stream + block.after_heads(summed)
            return stream

        for layer, block in enumerate(self.blocks):
            for number, head in enumerate(HEAD_NAMES[layer]):
                inputs = [read(f"{head}<{part}>") for part in "qkv"]
                outputs[head] = node(head, block.head(number, inputs, options[layer]))
            outputs[f"m{layer}"] = node(f"m{layer}", block.mlp(read(f"m{layer}")))
        logits = self.network.get_output_embeddings()(self.final_norm(read("logits")[-1]))
        cap = getattr(self.network.config, "final_logit_softcapping", None)
        return (cap * torch.tanh(logits / cap) if cap else logits), outputs

    def _start(self, tokens):
        """The embedding, and the masks and angles that the model gives each layer's attention."""
        embedded, options = [], []

        def keep_options(_, __, given):
            options.append({name: given[name] for name in given.keys() - {"hidden_states"}})

        with ExitStack() as hooks:
            hooks.enter_context(
                self.layers[0].register_forward_pre_hook(lambda _, x: embedded.append(x[0][0]))
            )
            for block in self.blocks:
                hooks.enter_context(
                    block.attention.register_forward_pre_hook(keep_options, with_kwargs=True)
                )
            self.own_logits(tokens)
        return embedded[0], options


def live(edges):
    """Those on a path from the embedding to the logits."""
    fed, read = {"input"}, {"logits"}
    for _ in NODES:
        fed |= {target.partition("<")[0] for source, target in edges if source in fed}
        read |= {source for source, target in edges if target.partition("<")[0] in read}
    return {edge for edge in edges if edge[0] in fed and edge[1].partition("<")[0] in read}
