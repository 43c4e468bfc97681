"""A route's runs, done slowly: one prompt at a time, with hooks on the model's own forward pass."""

import re
from typing import NamedTuple

import torch
import transformers
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from .models import BOS, WORDS

LAYERS = HEADS = 4


class Site(NamedTuple):
    node: str
    part: str  # "out", "in", "q", "k" or "v"
    position: int | str


class Result(NamedTuple):
    logits: torch.Tensor
    seen: dict  # by node and part, each [token, width]


def site_of(name, claim, is_receiver=False):
    node, part, position = re.fullmatch(r"([^<@]+)(?:<(.)>)?(?:@(.+))?", name).groups()
    if not is_receiver:
        part = "out"
    elif node.startswith("mlp"):
        part = "in"
    return Site(node, part or claim["receiver_input"], position or claim.get("position", -1))


def layer_of(node):
    return int(re.search(r"\d+", node)[0])


class PlainHooks:
    def __init__(self, folder, bos=False, metric="logit difference"):
        ALL_ATTENTION_FUNCTIONS.register("plain_hooks", self._attention)
        self.bos, self.metric, self._unpatched = bos, metric, {}
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            folder, attn_implementation="plain_hooks", dtype=torch.float32
        ).eval()
        modules = dict(self.model.base_model.named_children())
        self.blocks = modules.get("h") or modules["layers"]
        for layer, block in enumerate(self.blocks):
            block.register_forward_pre_hook(self._input_hook(f"resid.{layer}", "out"))
            block.mlp.register_forward_pre_hook(self._input_hook(f"mlp.{layer}", "in"))
            block.mlp.register_forward_hook(
                lambda _, __, output, node=f"mlp.{layer}": self._visit(node, "out", output[0])[None]
            )
        norm = modules.get("ln_f") or modules.get("final_layer_norm") or modules["norm"]
        norm.register_forward_pre_hook(lambda _, inputs: self._swap_direct_edges(inputs[0]))

    def _input_hook(self, node, part):
        return lambda _, inputs: (self._visit(node, part, inputs[0][0])[None], *inputs[1:])

    def _visit(self, node, part, value):
        value = value.clone()
        for site, source in self.patches.items():
            if (site.node, site.part) == (node, part):
                tokens = self.indexes(self.pair, site.position)
                value[tokens] = source.expand_as(value)[tokens]
        self.seen[node, part] = value
        return value

    def _attention(self, module, query, key, value, mask, **_):
        outputs, group = [], query.shape[1] // key.shape[1]
        for head in range(query.shape[1]):
            node = f"{module.layer_idx}.{head}"
            output = torch.nn.functional.scaled_dot_product_attention(
                self._visit(node, "q", query[0, head]),
                self._visit(node, "k", key[0, head // group]),
                self._visit(node, "v", value[0, head // group]),
                is_causal=True,
            )
            outputs.append(self._visit(node, "out", output))
        return torch.stack(outputs, 1)[None], None

    def _swap_direct_edges(self, stream):
        stream = stream.clone()
        for site, source in self.direct.items():
            change = self._written(site.node, source - self.seen[site.node, "out"])
            tokens = self.indexes(self.pair, site.position)
            stream[0, tokens] += change[tokens]
        return stream

    def _written(self, node, output):
        """What a component's output adds to the residual stream."""
        if node.startswith("mlp"):
            return output
        layer, head = map(int, node.split("."))
        names = ("attn.c_proj", "attention.dense", "self_attn.o_proj")
        project = next(each for name, each in self.blocks[layer].named_modules() if name in names)
        every_head = torch.zeros(len(output), HEADS, output.shape[1])
        every_head[:, head] = output
        return project(every_head.flatten(1)) - project(0 * every_head.flatten(1))

    def tokens(self, pair, side):
        return [BOS] * self.bos + [WORDS.index(word) for word in pair[side].split()]

    def indexes(self, pair, position):
        clean, corrupt = self.tokens(pair, "clean"), self.tokens(pair, "corrupt")
        if isinstance(position, int):
            return [position]
        if position in ("all", "changed"):
            return [at for at in range(len(clean)) if position == "all" or clean[at] != corrupt[at]]
        name, offset = re.fullmatch(r"(\w+)([+-]\d+)?", position).groups()
        start = len(clean) - 1 if name == "end" else pair["positions"][name] + self.bos
        return [start + int(offset or 0)]

    @torch.no_grad()
    def run(self, pair, side, patches=None, direct=None):
        """`patches` replace activations. `direct` replaces only what the logits read of them."""
        self.pair, self.patches, self.direct, self.seen = pair, patches or {}, direct or {}, {}
        output = self.model(torch.tensor([self.tokens(pair, side)]), use_cache=False)
        return Result(output.logits[0, -1], self.seen)

    def unpatched(self, pair, side):
        if (pair["pair_id"], side) not in self._unpatched:
            self._unpatched[pair["pair_id"], side] = self.run(pair, side)
        return self._unpatched[pair["pair_id"], side]

    def score(self, pair, result, metric=None):
        answers, distractors = (
            [WORDS.index(word) for word in pair.get(f"{key}s") or [pair[key]]]
            for key in ("answer", "distractor")
        )
        logits, clean = result.logits, self.unpatched(pair, "clean").logits
        chances = logits.softmax(0)
        scores = {
            "logit difference": logits[answers].mean() - logits[distractors].mean(),
            "probability difference": chances[answers].sum() - chances[distractors].sum(),
            "probability": chances[answers].sum(),
            "log probability": chances[answers].sum().log(),
            "KL divergence": clean.softmax(0) @ (clean.log_softmax(0) - logits.log_softmax(0)),
        }
        return float(scores[metric or self.metric])

    def mean(self, site, pair, split):
        def corrupt(each):
            return self.unpatched(each, "corrupt").seen[site.node, site.part]

        def shape(each):
            return each["template"], len(each["clean"].split())

        if all(len(self.indexes(each, site.position)) == 1 for each in split):
            return torch.cat(
                [corrupt(each)[self.indexes(each, site.position)] for each in split]
            ).mean(0)
        return torch.stack([corrupt(each) for each in split if shape(each) == shape(pair)]).mean(0)

    def patched(self, pair, sites, direction):
        """The run in which these sites are taken from the other prompt."""
        start, other = _sides(direction)
        return self.run(pair, start, _taken(sites, self.unpatched(pair, other)))

    def columns(self, pair, split, claim):
        """Every column of the pair's row, but for the controls."""
        direction = claim.get("direction", "denoise")
        candidate = [site_of(name, claim) for name in claim["candidate"]]
        rival = [site_of(name, claim) for name in claim["rival"]]
        means = {site: self.mean(site, pair, split) for site in candidate}
        runs = {
            "clean": self.unpatched(pair, "clean"),
            "corrupt": self.unpatched(pair, "corrupt"),
            "denoise": self.patched(pair, candidate, "denoise"),
            "noise": self.patched(pair, candidate, "noise"),
            "ablate_mean": self.run(pair, "clean", means),
            "ablate_zero": self.run(pair, "clean", dict.fromkeys(candidate, torch.zeros(1))),
            "rival_denoise": self.patched(pair, rival, direction),
            "joint_denoise": self.patched(pair, candidate + rival, direction),
        }
        start, other = _sides(direction)
        own, far = _taken(candidate, runs[start]), _taken(candidate, runs[other])
        for dose in (0.25, 0.5, 0.75, 1.5):
            partial = {site: own[site] + dose * (far[site] - own[site]) for site in candidate}
            runs[f"dose_{dose}"] = self.run(pair, start, partial)

        found = {}
        receivers = [site_of(name, claim, True) for name in claim["receivers"] if name != "logits"]
        held, moved = _taken(receivers, runs[start]), _taken(receivers, runs[direction])
        if "logits" in claim["receivers"]:
            runs["route_blocked"] = self.run(pair, start, far | held, direct=own)
            runs["route_only"] = self.run(pair, start, moved, direct=far)
        else:
            later = _taken(_later_heads(candidate, receivers), runs[start])
            runs["route_blocked"] = self.run(pair, start, far | held)
            runs["route_only"] = self.run(pair, start, moved)
            runs["all_blocked"] = self.run(pair, start, far | held | later)
        if receivers:
            natural = _taken(receivers, runs[other])
            direct = far if "logits" in claim["receivers"] else {}
            runs["route_natural"] = self.run(pair, start, natural, direct)
            found["readback"] = self._readback(pair, held, moved, natural)
        for name, result in runs.items():
            found[name] = self.score(pair, result)
            if self.metric != "KL divergence":
                found[f"kl_{name}"] = self.score(pair, result, "KL divergence")
        return found

    def _readback(self, pair, start, moved, other):
        def shift(values):
            return torch.cat(
                [
                    (values[site] - start[site])[self.indexes(pair, site.position)].flatten()
                    for site in start
                ]
            )

        natural = shift(other)
        if natural.abs().max() < 1e-5:
            return 0.0
        return float(shift(moved) @ natural / (natural @ natural))


def _sides(direction):
    return ("clean", "corrupt") if direction == "noise" else ("corrupt", "clean")


def _taken(sites, result):
    return {site: result.seen[site.node, site.part] for site in sites}


def _later_heads(candidate, receivers):
    first = max(layer_of(site.node) + (not site.node.startswith("resid")) for site in candidate)
    return [
        Site(f"{layer}.{head}", receiver.part, receiver.position)
        for receiver in receivers
        if receiver.part != "in"
        for layer in range(first, LAYERS)
        for head in range(HEADS)
    ]
