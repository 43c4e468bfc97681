"""Tiny seeded models, and the same interventions done slowly with plain hooks."""

import json
import random

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

WORDS = [f"w{number}" for number in range(30)]
_SHAPE = {
    "vocab_size": 32,
    "hidden_size": 32,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "initializer_range": 0.25,
}
_SHAPE |= {"bos_token_id": 31, "eos_token_id": 31, "max_position_embeddings": 32}
FAMILIES = {
    "gpt2": transformers.GPT2Config(**_SHAPE),
    "gpt_neox": transformers.GPTNeoXConfig(**_SHAPE, intermediate_size=48),
    "llama": transformers.LlamaConfig(**_SHAPE, intermediate_size=48, num_key_value_heads=2),
}


def save_model(family, folder, seed=0):
    torch.manual_seed(seed)
    transformers.AutoModelForCausalLM.from_config(FAMILIES[family]).save_pretrained(folder)
    words = Tokenizer(
        models.WordLevel({word: n for n, word in enumerate([*WORDS, "?", "<s>"])}, "?")
    )
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>").save_pretrained(
        folder
    )
    return folder


def make_pairs():
    """Of several lengths, differing in one token or two."""
    chance, pairs = random.Random(1), []
    for number, length in enumerate((5, 7, 6, 5, 8, 6)):
        clean = chance.sample(WORDS[:20], length)
        corrupt = [
            WORDS[20 + at] if at in (2, 2 + number % 3) else word for at, word in enumerate(clean)
        ]
        labels = {
            "pair_id": f"p{number}",
            "split": ("discovery", "holdout")[number % 2],
            "template": f"t{number // 3}",
        }
        pairs.append(
            labels
            | {
                "clean": " ".join(clean),
                "corrupt": " ".join(corrupt),
                "answer": "w1",
                "distractor": "w2",
            }
        )
    return pairs


def write_experiment(folder, model, claims, pairs=None, public=True, scope=""):
    (folder / "pairs.jsonl").write_text(
        "".join(json.dumps(pair) + "\n" for pair in pairs or make_pairs())
    )
    text = f'[scope]\nmodel = "{model}"\npairs = "pairs.jsonl"\npairs_public = {json.dumps(public)}\n{scope}\n'
    for claim in claims:
        text += "[[claim]]\n" + "".join(
            f"{key} = {json.dumps(value)}\n" for key, value in claim.items()
        )
    (folder / "claims.toml").write_text(text)


class PlainHooks:
    """One prompt at a time through the model's own forward pass. Activations are [token, width]."""

    def __init__(self, folder):
        ALL_ATTENTION_FUNCTIONS.register("plain_hooks", self._attention)
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            folder, attn_implementation="plain_hooks"
        ).eval()
        body = self.model.base_model
        for layer, block in enumerate(body.h if hasattr(body, "h") else body.layers):
            block.mlp.register_forward_pre_hook(
                lambda _, x, n=layer: self._visit((f"mlp.{n}", "in"), x[0][0])[None]
            )
            block.mlp.register_forward_hook(
                lambda _, __, y, n=layer: self._visit((f"mlp.{n}", "out"), y[0])[None]
            )

    def _visit(self, site, value):
        value = value.clone()
        if site in self.patches:
            value[self.positions] = self.patches[site]
        self.seen[site] = value[self.positions]
        return value

    def _attention(self, module, query, key, value, mask, **_):
        outputs, group = [], query.shape[1] // key.shape[1]
        for head in range(query.shape[1]):
            name, own = (
                f"{module.layer_idx}.{head}",
                (query[0, head], key[0, head // group], value[0, head // group]),
            )
            q, k, v = (
                self._visit((name, part), each) for part, each in zip("qkv", own, strict=True)
            )
            outputs.append(
                self._visit(
                    (name, "out"),
                    torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True),
                )
            )
        return torch.stack(outputs, 1)[None], None

    @torch.no_grad()
    def run(self, pair, side, position, patches=None, bos=False):
        clean, corrupt = (
            [31] * bos + [WORDS.index(word) for word in pair[key].split()]
            for key in ("clean", "corrupt")
        )
        changed = [at for at in range(len(clean)) if clean[at] != corrupt[at]]
        self.positions = {"all": list(range(len(clean))), "changed": changed}.get(
            position, [position]
        )
        self.patches, self.seen = patches or {}, {}
        return self.model(
            torch.tensor([clean if side == "clean" else corrupt]), use_cache=False
        ).logits[0, -1], self.seen

    def columns(self, pair, split, claim, bos):
        position = claim["position"]

        def run(side, patches=None, of=pair):
            return self.run(of, side, position, patches, bos)

        def taken(sites, source):
            return {site: source[site] for site in sites}

        def inputs(names):
            return [(name, "in" if "mlp" in name else claim["receiver_input"]) for name in names]

        candidate, rival = (
            [(name, "out") for name in claim[key]] for key in ("candidate", "rival")
        )
        last = max(int(name.removeprefix("mlp.").partition(".")[0]) for name in claim["candidate"])
        receivers, later = (
            inputs(claim["receivers"]),
            inputs(f"{n}.{h}" for n in range(last + 1, 4) for h in range(4)),
        )
        clean, corrupt = run("clean")[1], run("corrupt")[1]
        denoised = run("corrupt", denoise := taken(candidate, clean))[1]
        others = [run("corrupt", of=each)[1] for each in split]
        runs = {
            "clean": run("clean"),
            "corrupt": run("corrupt"),
            "denoise": run("corrupt", denoise),
            "noise": run("clean", taken(candidate, corrupt)),
            "ablate_mean": run(
                "clean", {s: torch.cat([each[s] for each in others]).mean(0) for s in candidate}
            ),
            "ablate_zero": run("clean", dict.fromkeys(candidate, 0)),
            "route_blocked": run("corrupt", denoise | taken(receivers, corrupt)),
            "route_only": run("corrupt", taken(receivers, denoised)),
            "all_blocked": run("corrupt", denoise | taken(later + receivers, corrupt)),
            "rival_denoise": run("corrupt", taken(rival, clean)),
            "joint_denoise": run("corrupt", taken(candidate + rival, clean)),
        }
        for dose in (0.25, 0.5, 0.75, 1.5):
            runs[f"dose_{dose}"] = run(
                "corrupt", {s: corrupt[s] + dose * (clean[s] - corrupt[s]) for s in candidate}
            )
        natural, moved = (
            torch.cat([(each[s] - corrupt[s]).flatten() for s in receivers])
            for each in (clean, denoised)
        )
        found = {
            "readback": float(moved @ natural / (natural @ natural))
            if natural.abs().max() > 1e-5
            else 0.0
        }
        reference = runs["clean"][0].log_softmax(0)
        for name, (logits, _) in runs.items():
            found[name] = float(logits[1] - logits[2])
            found[f"kl_{name}"] = float(reference.exp() @ (reference - logits.log_softmax(0)))
        return found
