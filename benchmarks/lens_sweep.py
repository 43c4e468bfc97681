"""The same sweep in tuned TransformerLens: lens_sweep.py MODEL DEVICE PAIRS. Loading is not timed.

Tokens before a patch come from a key-value cache, tokens before the prompts differ are skipped, a
position's patches share batches, and only the last token is unembedded. This code is model-written.
"""

import copy
import json
import sys
import time
from functools import partial
from pathlib import Path

import networks
import torch
from transformer_lens.model_bridge import TransformerBridge

torch.set_grad_enabled(False)
model_name, device, pairs_file = sys.argv[1:]
model = TransformerBridge.boot_transformers(
    networks.GPT2,
    hf_model=networks.network(model_name, device),
    tokenizer=networks.tokenizer(),
    device=device,
)
pairs = [json.loads(line) for line in Path(pairs_file).read_text().splitlines()]
clean, corrupt, answer, distractor = (
    model.to_tokens([pair[key] for pair in pairs], prepend_bos=False)
    for key in ("clean", "corrupt", "answer", "distractor")
)
layers, heads, length = model.cfg.n_layers, model.cfg.n_heads, clean.shape[1]
HOOKS = {"restoration": "attn.hook_z", "blocks": "hook_mlp_out", "residual": "hook_resid_pre"}


def hook_name(kind, layer):
    return f"blocks.{layer}.{HOOKS[kind]}"


def metric(logits, copies=1):
    last = logits[:, -1]
    right, wrong = (last.gather(1, each.repeat(copies, 1)) for each in (answer, distractor))
    return (right - wrong).view(copies, -1).mean(1)


def prefix(whole, position, copies):
    """The corrupt run's keys and values before a position, once for each copy of the batch."""
    past = copy.copy(whole)
    past.layers = [copy.copy(each) for each in whole.layers]
    past.crop(position - length)
    past.batch_select_indices(torch.arange(len(pairs), device=device).repeat(copies))
    return past


def run_from(position, past, hooks, copies):
    fresh = copy.copy(past)
    fresh.layers = [copy.copy(each) for each in past.layers]
    tokens = corrupt[:, position:].repeat(copies, 1)
    logits = model.run_with_hooks(
        tokens, fwd_hooks=hooks, past_key_values=fresh, use_cache=True, logits_to_keep=1
    )
    return metric(logits, copies)


def sweep():
    names = [hook_name(kind, layer) for kind in HOOKS for layer in range(layers)]
    logits, cache = model.run_with_cache(clean, names_filter=names, logits_to_keep=1)
    output = model.original_model(corrupt, use_cache=True, logits_to_keep=1)
    high, low = metric(logits), metric(output.logits)

    def patch_heads(z, hook, name):
        for head, rows in enumerate(z.split(len(pairs))):
            rows[:, -1, head] = cache[name][:, -1, head]
        return z

    def patch_token(values, hook, name, layer, position):
        values.split(len(pairs))[layer][:, 0] = cache[name][:, position]
        return values

    means = {kind: low.expand(layers, length).clone() for kind in ("blocks", "residual")}
    means["restoration"] = torch.empty(layers, heads, device=device)
    past = prefix(output.past_key_values, length - 1, heads)
    for layer in range(layers):
        name = hook_name("restoration", layer)
        hooks = [(name, partial(patch_heads, name=name))]
        means["restoration"][layer] = run_from(length - 1, past, hooks, heads)
    for position in range(int((clean != corrupt).any(0).nonzero()[0]), length):
        past = prefix(output.past_key_values, position, layers)
        for kind in ("blocks", "residual"):
            hooks = []
            for layer in range(layers):
                name = hook_name(kind, layer)
                hooks.append(
                    (name, partial(patch_token, name=name, layer=layer, position=position))
                )
            means[kind][:, position] = run_from(position, past, hooks, layers)
    return {kind: ((values - low) / (high - low)).tolist() for kind, values in means.items()}


model(clean)
started = time.perf_counter()
effects = sweep()
print(json.dumps({"seconds": time.perf_counter() - started, **effects}))
