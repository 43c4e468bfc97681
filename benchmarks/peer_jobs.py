"""What the two peer scripts share. They are model-written, and run under the peer's own interpreter.

Each takes a checkout of its peer and a JSON file. That names a model, a device and a file of pairs,
and holds each job's circuits as lists of EAP-IG's edge names.
"""

import json
import sys
import tempfile
import time
from contextlib import redirect_stdout, suppress
from pathlib import Path

import networks
import torch
from transformer_lens import HookedTransformer, loading
from transformer_lens.pretrained import weight_conversions

CHECKOUT = Path(sys.argv[1])
TASK = json.loads(Path(sys.argv[2]).read_text())
_BATCH_SIZES = (32, 16, 8, 4)


def load_model():
    network = networks.network(TASK["model"], TASK["device"])
    # TransformerLens prints, and our output is JSON.
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        network.config.save_pretrained(folder)
        config = loading.get_pretrained_model_config(folder, device=TASK["device"])
    config.use_attn_result = config.use_split_qkv_input = config.use_hook_mlp_in = True
    config.ungroup_grouped_query_attention = True
    config.tokenizer_name = networks.GPT2
    convert = getattr(weight_conversions, f"convert_{network.config.model_type}_weights")
    with torch.device(TASK["device"]):
        model = HookedTransformer(config, networks.tokenizer())
    model.load_state_dict(convert(network, config), strict=False)
    return model.eval().requires_grad_(False)


def load_pairs(model):
    """The pairs, shortest first so that batches need little padding, with their answers as token ids."""
    pairs = [json.loads(line) for line in Path(TASK["pairs"]).read_text().splitlines()]
    for pair in pairs:
        pair["length"] = model.to_tokens(pair["clean"], prepend_bos=True).shape[1]
        pair["answer"] = model.to_single_token(pair["answer"])
        pair["distractor"] = model.to_single_token(pair["distractor"])
    return sorted(pairs, key=lambda pair: pair["length"])


def chunks(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def time_jobs(peer, in_own_form, evaluate):
    """`evaluate(circuits, batch_size)` gives each circuit's mean logit difference.

    Batch sizes are tried on the first job's circuit, and every job runs at the best of them. Loading
    the model and putting circuits in the peer's own form are not timed.
    """

    def timed(circuits, batch_size):
        start = time.perf_counter()
        means = evaluate(circuits, batch_size)
        return {"seconds": time.perf_counter() - start, "logit_differences": means}

    jobs = {title: list(map(in_own_form, circuits)) for title, circuits in TASK["jobs"].items()}
    first, trials = next(iter(jobs)), {}
    evaluate(jobs[first], _BATCH_SIZES[-1])  # to warm up
    for size in _BATCH_SIZES:
        with suppress(torch.OutOfMemoryError):
            trials[size] = timed(jobs[first], size)["seconds"]
    best = min(trials, key=trials.get)
    reports = {title: timed(circuits, best) for title, circuits in jobs.items()}
    reports[first]["seconds"] = min(reports[first]["seconds"], trials[best])
    print(json.dumps({"peer": peer, "trial_seconds": trials, "jobs": reports}))
