"""A tiny model of every family, with each of its settings in force on prompts of a few tokens."""

import random

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from circuit_review.core.models.sizing import Sizes

LAYERS, HEADS, VOCABULARY = 3, 4, 32
_SHAPE = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "initializer_range": 0.2,
    "max_position_embeddings": 4096,
    "bos_token_id": 31,
    "eos_token_id": 31,
}
_BLOCKS = {"intermediate_size": 48}
_GROUPED = _BLOCKS | {"num_key_value_heads": 2}
_WINDOWS = {
    "sliding_window": 3,
    "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
}
_GEMMA = _GROUPED | _WINDOWS | {"head_dim": 12, "query_pre_attn_scalar": 7}
_ROTARY_BY_LAYER = {
    "sliding_attention": {"rope_type": "default", "rope_theta": 10.0},
    "full_attention": {"rope_type": "linear", "factor": 4.0, "rope_theta": 1000.0},
}
SETTINGS = {
    "gpt2": ("gpt2", {"scale_attn_by_inverse_layer_idx": True}),
    "gpt_neox": ("gpt_neox", _BLOCKS | {"rotary_pct": 0.5}),
    "gpt_neox in series": ("gpt_neox", _BLOCKS | {"use_parallel_residual": False}),
    "llama": ("llama", _GROUPED),
    "mistral": ("mistral", _GROUPED | {"sliding_window": 4}),
    "qwen2": ("qwen2", _GROUPED | _WINDOWS | {"use_sliding_window": True}),
    "qwen3": ("qwen3", _GROUPED | _WINDOWS | {"use_sliding_window": True, "head_dim": 12}),
    "gemma": ("gemma", _BLOCKS | {"num_key_value_heads": 1, "head_dim": 12}),
    "gemma2": (
        "gemma2",
        _GEMMA
        | {"attention_bias": True, "attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0},
    ),
    "gemma3": ("gemma3_text", _GEMMA | {"rope_parameters": _ROTARY_BY_LAYER}),
}


def config_of(family, **changes):
    model_type, settings = SETTINGS[family]
    return transformers.AutoConfig.for_model(model_type, **_SHAPE | settings | changes)


def tiny(family, **changes):
    return seeded(config_of(family, **changes))


def seeded(config):
    """Norms and biases start as ones and zeros, which would hide a fault in either."""
    torch.manual_seed(0)
    network = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    for weight in network.parameters():
        if weight.ndim == 1:
            weight += 0.2 * torch.randn_like(weight)
    return network


def tokenizer():
    words = Tokenizer(models.WordLevel({f"w{n}": n for n in range(VOCABULARY)}, "w0"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="w31")


def saved(network, folder):
    network.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def random_pairs(seed, lengths=(5, 9, 5, 7, 9, 5, 9, 9)):
    """In two templates. The sides differ in one token or two, from anywhere on."""
    chance, pairs = random.Random(seed), []
    for length in lengths:
        clean = [chance.randrange(1, 20) for _ in range(length)]
        corrupt = list(clean)
        for at in chance.sample(range(length), chance.randint(1, 2)):
            corrupt[at] = chance.randrange(20, 31)
        answer, other, distractor = chance.sample(range(1, 31), 3)
        pairs.append(
            {
                "clean": clean,
                "corrupt": corrupt,
                "answers": [answer, other][: chance.randint(1, 2)],
                "distractor": distractor,
                "template": chance.choice("ab"),
                "positions": {"subject": chance.randrange(length - 1)},
            }
        )
    return pairs


def use_small_batches(monkeypatch, tokens=20):
    sizes = Sizes(batch=tokens * 32 * LAYERS, patched_pass=2000, scores=400, logits=200)
    monkeypatch.setattr("circuit_review.core.models.architecture.sizes_for", lambda *_: sizes)
