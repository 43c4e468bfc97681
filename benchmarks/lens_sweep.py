"""The same sweep in TransformerLens: lens_sweep.py ordinary|expert PAIRS. Loading the model is not timed."""

import copy
import json
import sys
import time
from functools import partial
from pathlib import Path

import torch
from transformer_lens.model_bridge import TransformerBridge

torch.set_grad_enabled(False)
model = TransformerBridge.boot_transformers("openai-community/gpt2", device="cpu")
pairs = [json.loads(line) for line in Path(sys.argv[2]).read_text().splitlines()]
clean, corrupt, answer, distractor = (
    model.to_tokens([pair[key] for pair in pairs], prepend_bos=False)
    for key in ("clean", "corrupt", "answer", "distractor")
)
layers, heads = model.cfg.n_layers, model.cfg.n_heads


def metric(logits, copies=1):
    last = logits[:, -1]
    return (
        (last.gather(1, answer.repeat(copies, 1)) - last.gather(1, distractor.repeat(copies, 1)))
        .view(copies, -1)
        .mean(1)
    )


def ordinary(cache):
    """As the library's tutorials do it: one hooked run of the whole batch for each head."""

    def patch(z, hook, head):
        z[:, -1, head] = cache[hook.name][:, -1, head]
        return z

    for layer in range(layers):
        hooks = (
            [(f"blocks.{layer}.attn.hook_z", partial(patch, head=head))] for head in range(heads)
        )
        yield [metric(model.run_with_hooks(corrupt, fwd_hooks=each)).item() for each in hooks]


def expert(cache):
    """The prefix comes from a key-value cache, only the last token is run, and a layer's heads share a batch."""
    prefix = model.original_model(corrupt[:, :-1], use_cache=True, logits_to_keep=1).past_key_values
    prefix.batch_select_indices(torch.arange(len(pairs)).repeat(heads))

    def patch(z, hook):
        for head, rows in enumerate(z.split(len(pairs))):
            rows[:, -1, head] = cache[hook.name][:, -1, head]
        return z

    for layer in range(layers):
        hooks, past = [(f"blocks.{layer}.attn.hook_z", patch)], copy.copy(prefix)
        past.layers = [copy.copy(each) for each in prefix.layers]
        logits = model.run_with_hooks(
            corrupt[:, -1:].repeat(heads, 1), fwd_hooks=hooks, past_key_values=past, use_cache=True
        )
        yield metric(logits, heads).tolist()


def timed():
    started = time.perf_counter()
    _, cache = model.run_with_cache(
        clean, names_filter=[f"blocks.{layer}.attn.hook_z" for layer in range(layers)]
    )
    means = list({"ordinary": ordinary, "expert": expert}[sys.argv[1]](cache))
    return time.perf_counter() - started, means


model(clean)
results = sorted(timed() for _ in range(3 if sys.argv[1] == "expert" else 1))
print(json.dumps(dict(zip(("seconds", "mean_metric"), results[len(results) // 2], strict=True))))
