"""Trained GPT-2, and published shapes with random weights. The peers' interpreters run this too."""

import zlib

import torch
import transformers

GPT2 = "openai-community/gpt2"
_QWEN3 = {"model_type": "qwen3", "vocab_size": 151936, "num_key_value_heads": 8, "head_dim": 128}
SHAPES = {
    "gpt2-small": {"model_type": "gpt2", "n_ctx": 1024},
    "qwen3-1.7b": _QWEN3
    | {
        "num_hidden_layers": 28,
        "num_attention_heads": 16,
        "hidden_size": 2048,
        "intermediate_size": 6144,
        "tie_word_embeddings": True,
    },
    "qwen3-8b": _QWEN3
    | {
        "num_hidden_layers": 36,
        "num_attention_heads": 32,
        "hidden_size": 4096,
        "intermediate_size": 12288,
    },
}


def tokenizer():
    """GPT-2's, for every shape."""
    return transformers.AutoTokenizer.from_pretrained(GPT2)


def network(name, device):
    """Each random weight is seeded by its name, so that every tool is given the same model."""
    if name not in SHAPES:
        return transformers.AutoModelForCausalLM.from_pretrained(name).to(device)
    config = transformers.AutoConfig.for_model(**SHAPES[name])
    with torch.device(device):
        built = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    built.config.architectures = [type(built).__name__]
    for key, weight in built.named_parameters():
        if weight.ndim > 1:
            seeded = torch.Generator(device).manual_seed(zlib.crc32(key.encode()))
            weight.normal_(0, 0.02, generator=seeded)
    return built
