"""Tiny transcoders, their interventions done slowly with plain hooks, and a model with a planted route."""

import random

import torch
import transformers
from safetensors.torch import save_file

from .models import WORDS, save_model

LAYERS, WIDTH, FEATURES = 4, 32, 40


def random_weights(cross_layer, seed=0):
    torch.manual_seed(seed)
    return [
        {
            "W_enc": torch.randn(FEATURES, WIDTH) / 4,
            "b_enc": torch.rand(FEATURES),
            "threshold": torch.rand(FEATURES) / 2,
            "W_dec": torch.randn(FEATURES, LAYERS - layer if cross_layer else 1, WIDTH) / 2,
            "W_skip": None if cross_layer else torch.randn(WIDTH, WIDTH) / 8,
        }
        for layer in range(LAYERS)
    ]


def save_transcoders(folder, weights, cross_layer=False, hook="mlp.hook_in"):
    folder.mkdir(parents=True, exist_ok=True)
    kind = "cross_layer_transcoder" if cross_layer else "transcoder_set"
    (folder / "config.yaml").write_text(
        f"model_kind: {kind}\nfeature_input_hook: {hook}\nfeature_output_hook: hook_mlp_out\n"
    )
    for layer, given in enumerate(weights):
        tensors = {name: each.contiguous() for name, each in given.items() if each is not None}
        tensors["b_dec"] = torch.zeros(WIDTH)
        decoder = tensors.pop("W_dec")
        if cross_layer:
            numbered = {f"{name}_{layer}": each for name, each in tensors.items()}
            save_file(numbered, folder / f"W_enc_{layer}.safetensors")
            save_file({f"W_dec_{layer}": decoder}, folder / f"W_dec_{layer}.safetensors")
            continue
        if "threshold" in tensors:
            tensors["activation_function.threshold"] = tensors.pop("threshold")
        save_file(tensors | {"W_dec": decoder[:, 0]}, folder / f"layer_{layer}.safetensors")
    return folder


class FeatureHooks:
    """One prompt at a time through the model's own forward pass. A feature is (layer, token, number)."""

    def __init__(self, folder, weights, hook):
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            folder, attn_implementation="eager"
        ).eval()
        self.weights, self.hook = weights, hook
        body = self.model.base_model
        is_gpt2 = hasattr(body, "h")
        for layer, block in enumerate(body.h if is_gpt2 else body.layers):
            norm = block.ln_2 if is_gpt2 else block.post_attention_layernorm
            norm = getattr(block, "pre_feedforward_layernorm", norm)
            output = getattr(block, "post_feedforward_layernorm", block.mlp)
            norm.register_forward_hook(lambda _, x, y, n=layer: self._read(n, x[0][0], y[0]))
            output.register_forward_hook(lambda _, __, y, n=layer: self._write(n, y))
        final_norm = next(
            getattr(body, name)
            for name in ("ln_f", "final_layer_norm", "norm")
            if hasattr(body, name)
        )
        final_norm.register_forward_pre_hook(lambda _, x: x[0] + self.direct)

    def _read(self, layer, before_norm, after_norm):
        stream = after_norm if self.hook == "mlp.hook_in" else before_norm
        if self.hook == "ln2.hook_normalized":
            if self.model.config.model_type in ("gpt2", "gpt_neox"):
                stream = stream - stream.mean(-1, keepdim=True)
            stream = stream / stream.square().mean(-1, keepdim=True).sqrt()
        own = self.weights[layer]
        raw = stream @ own["W_enc"].T + own["b_enc"]
        activations = torch.where(raw > own["threshold"], raw, 0.0)
        activations[0] = 0
        self.inputs.append(stream)
        self.activations.append(activations)

    def _write(self, layer, output):
        output = output.clone()
        for (source, token, number), value in self.values.items():
            decoder = self.weights[source]["W_dec"][number]
            if 0 <= layer - source < len(decoder):
                change = value - self.activations[source][token, number]
                output[0, token] += change * decoder[layer - source]
        self.outputs.append(output[0])
        return output

    @torch.no_grad()
    def run(self, prompt, values=None, direct=0.0):
        """The logit difference. `direct` is added to what the logits read."""
        self.values, self.direct = values or {}, direct
        self.inputs, self.activations, self.outputs = [], [], []
        tokens = torch.tensor([[WORDS.index(word) for word in prompt.split()]])
        logits = self.model(tokens, use_cache=False).logits[0, -1]
        return float(logits[1] - logits[2])

    def seen(self, prompt, features, values=None):
        self.run(prompt, values)
        return {each: self.activations[each[0]][each[1:]] for each in features}

    def columns(self, pair, split, candidate, receivers):
        """Without receivers, the logits are the receiver."""
        clean, corrupt = pair["clean"], pair["corrupt"]
        on, off = self.seen(clean, candidate), self.seen(corrupt, candidate)
        others = [self.seen(each["corrupt"], candidate) for each in split]
        mean = {key: sum(each[key] for each in others) / len(others) for key in candidate}
        found = {
            "denoise": self.run(corrupt, on),
            "noise": self.run(clean, off),
            "ablate_mean": self.run(clean, mean),
            "ablate_zero": self.run(clean, dict.fromkeys(candidate, 0.0)),
            "dose_1.5": self.run(corrupt, {key: 1.5 * on[key] - 0.5 * off[key] for key in on}),
            "written": self._written(pair, {key: on[key] - off[key] for key in on}),
        }
        if not receivers:
            direct = sum(
                (on[layer, token, number] - off[layer, token, number])
                * self.weights[layer]["W_dec"][number].sum(0)
                for layer, token, number in candidate
                if token == -1
            )
            found["route_only"] = self.run(corrupt, direct=direct)
            found["route_blocked"] = self.run(corrupt, on, -direct)
            return found
        held, moved = self.seen(corrupt, receivers), self.seen(corrupt, receivers, on)
        found["route_blocked"] = self.run(corrupt, on | held)
        found["route_only"] = self.run(corrupt, moved)
        natural = {key: value - held[key] for key, value in self.seen(clean, receivers).items()}
        length = sum(each**2 for each in natural.values())
        along = sum((moved[key] - held[key]) * natural[key] for key in natural)
        return found | {"readback": float(along / length) if length > 1e-9 else 0.0}

    def _written(self, pair, changes):
        explained = []
        for side in ("clean", "corrupt"):
            self.run(pair[side])
            outputs = torch.stack(self.outputs)
            for layer, own in enumerate(self.weights):
                if own["W_skip"] is not None:
                    outputs[layer] -= self.inputs[layer] @ own["W_skip"].T
            explained.append(outputs)
        write = torch.zeros_like(explained[0])
        for (layer, token, number), change in changes.items():
            decoder = self.weights[layer]["W_dec"][number]
            write[layer : layer + len(decoder), token] += change * decoder
        along, length = ((explained[0] - explained[1]) * write).sum(), write.square().sum()
        return float((along / length).clamp(-1, 1)) if length > 1e-9 else 0.0


CUE, RELAY, ANSWER, OTHER = range(4)  # directions of the planted model's residual stream


@torch.no_grad()
def plant_route(folder):
    """A model, and the weights of transcoders whose features are exactly its neurons.

    Neuron 0 of layer 0 fires on the words w10 to w19. Neuron 0 of layer 2 reads it, and writes the
    answer. Neuron 1 of layer 0 fires on the same words, and nothing reads it. Neurons from 40 on are dead.
    """
    save_model("gpt2", folder)
    config = transformers.AutoConfig.from_pretrained(
        folder, activation_function="relu", tie_word_embeddings=False
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config)
    body = model.transformer
    body.wpe.weight.zero_()
    body.wte.weight.normal_()
    body.wte.weight[:, :4] = 0
    body.wte.weight[:, 4:] = torch.nn.functional.layer_norm(body.wte.weight[:, 4:], [WIDTH - 4])
    body.wte.weight[10:20, CUE] = 3
    model.lm_head.weight.zero_()
    model.lm_head.weight[1, ANSWER] = 4
    for block in body.h:
        block.attn.c_proj.weight.mul_(0.002)
        block.mlp.c_proj.weight.mul_(0.01)
        block.mlp.c_fc.bias[40:] = -100
    for layer, neuron, reads, writes in (
        (0, 0, CUE, RELAY),
        (0, 1, CUE, OTHER),
        (2, 0, RELAY, ANSWER),
    ):
        mlp = body.h[layer].mlp
        mlp.c_fc.weight[:, neuron] = torch.eye(WIDTH)[reads]
        mlp.c_proj.weight[neuron] = torch.eye(WIDTH)[writes]
    model.save_pretrained(folder)
    return [
        {
            "W_enc": block.mlp.c_fc.weight.T.clone(),
            "b_enc": block.mlp.c_fc.bias.clone(),
            "W_dec": block.mlp.c_proj.weight[:, None].clone(),
        }
        for block in body.h
    ]


def planted_pairs():
    chance, pairs = random.Random(0), []
    for _ in range(40):
        start = " ".join(chance.sample(WORDS[:10], 3))
        clean, corrupt = (f"{start} {chance.choice(words)}" for words in (WORDS[10:20], WORDS[20:]))
        pairs.append({"clean": clean, "corrupt": corrupt, "answer": "w1", "distractor": "w2"})
    return pairs
