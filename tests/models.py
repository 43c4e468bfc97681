"""Tiny seeded models, and the files of an experiment on them."""

import csv
import json
import random

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

WORDS = [f"w{number}" for number in range(30)]
BOS = 31
_SHAPE = {
    "vocab_size": 32,
    "hidden_size": 32,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "initializer_range": 0.25,
    "bos_token_id": BOS,
    "eos_token_id": BOS,
    "max_position_embeddings": 32,
}
FAMILIES = {
    "gpt2": transformers.GPT2Config(**_SHAPE),
    "gpt_neox": transformers.GPTNeoXConfig(**_SHAPE, intermediate_size=48),
    "llama": transformers.LlamaConfig(**_SHAPE, intermediate_size=48, num_key_value_heads=2),
}
ROUTE = {
    "id": "c",
    "candidate": ["0.1", "1.2"],
    "receivers": ["2.1", "3.0"],
    "receiver_input": "q",
    "rival": ["1.0"],
}
RUN = ("experiment", "run", "claims.toml", "--out", "out")


def word_tokenizer():
    vocabulary = {word: number for number, word in enumerate([*WORDS, "?", "<s>"])}
    words = Tokenizer(models.WordLevel(vocabulary, "?"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>")


def save_model(family, folder, seed=0):
    torch.manual_seed(seed)
    transformers.AutoModelForCausalLM.from_config(FAMILIES[family]).save_pretrained(folder)
    word_tokenizer().save_pretrained(folder)
    return folder


def make_pairs(lengths=(5, 7, 6, 5, 8, 6)):
    """They differ in one token or two. The first half are of one template, the rest of another."""
    chance, pairs = random.Random(1), []
    for number, length in enumerate(lengths):
        clean = chance.sample(WORDS[:20], length)
        changed = (2, 2 + number % 3)
        corrupt = [WORDS[20 + at] if at in changed else word for at, word in enumerate(clean)]
        pairs.append(
            {
                "pair_id": f"p{number}",
                "split": ("discovery", "holdout")[number % 2],
                "template": f"t{2 * number // len(lengths)}",
                "clean": " ".join(clean),
                "corrupt": " ".join(corrupt),
                "answer": "w1",
                "distractor": "w2",
            }
        )
    return pairs


def write_pairs(path, pairs):
    path.write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    return path


def write_experiment(folder, model, claims, pairs=None, public=True, scope=""):
    write_pairs(folder / "pairs.jsonl", pairs or make_pairs())
    lines = ["[scope]", f'model = "{model}"', 'pairs = "pairs.jsonl"']
    lines += [f"pairs_public = {json.dumps(public)}", scope]
    for claim in claims:
        lines += ["[[claim]]", *(f"{key} = {json.dumps(value)}" for key, value in claim.items())]
    (folder / "claims.toml").write_text("\n".join(lines) + "\n")


def evidence_rows(bundle, claim_id="c"):
    return list(csv.DictReader((bundle / f"evidence/{claim_id}.csv").read_text().splitlines()))
