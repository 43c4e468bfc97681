"""What the two peer scripts share. They are model-written, and run under the peer's own interpreter."""

import argparse
import json
import os
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import torch
from transformer_lens import HookedTransformer

CURVE_PER_MILLE = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)


def parse_options(about):
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("peer", type=Path, help="a checkout of the peer")
    parser.add_argument("circuit", type=Path, help="a circuit in EAP-IG's JSON")
    parser.add_argument(
        "prompts", type=Path, help="JSON Lines with clean, corrupt, answer and distractor"
    )
    parser.add_argument("job", choices=("one", "curve", "shuffles"))
    parser.add_argument(
        "shuffles", nargs="*", type=Path, help="for `shuffles`: the circuits to run"
    )
    parser.add_argument("--model", default="gpt2", help="its name in TransformerLens")
    parser.add_argument("--pairs", type=int, help="use only the first PAIRS pairs")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[4, 8, 16, 32])
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    if (options.job == "shuffles") != bool(options.shuffles):
        parser.error("circuit files follow the job `shuffles`, and no other")
    torch.set_num_threads(options.threads)
    return options


def load_model(options):
    with redirect_stdout(sys.stderr):  # TransformerLens prints, and our output is JSON
        model = HookedTransformer.from_pretrained(options.model, device="cpu")
    model.cfg.use_attn_result = True
    model.cfg.use_split_qkv_input = True
    model.cfg.use_hook_mlp_in = True
    return model.eval().requires_grad_(False)


def load_pairs(options, model):
    """The pairs, shortest first so that batches need little padding, with their answers as token ids."""
    lines = options.prompts.read_text().splitlines()
    pairs = [json.loads(line) for line in lines if line.strip()][: options.pairs]
    for pair in pairs:
        pair["length"] = model.to_tokens(pair["clean"], prepend_bos=True).shape[1]
        pair["answer"] = model.to_single_token(pair["answer"])
        pair["distractor"] = model.to_single_token(pair["distractor"])
    return sorted(pairs, key=lambda pair: pair["length"])


def load_circuits(options):
    """Each circuit of the job, as a list of EAP-IG's edge names."""
    files = [
        json.loads(path.read_text())["edges"] for path in options.shuffles or [options.circuit]
    ]
    if options.job != "curve":
        return [[name for name, edge in edges.items() if edge["in_graph"]] for edges in files]
    (edges,) = files
    ranked = sorted(edges, key=lambda name: -abs(edges[name]["score"]))
    return [ranked[: len(ranked) * share // 1000] for share in CURVE_PER_MILLE]


def chunks(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def time_job(peer, options, pairs, circuits, evaluate):
    """`evaluate(circuits, batch_size)` gives each circuit's mean logit difference.

    Batch sizes are tried on the last circuit alone, and the whole job runs at the best of them. Loading the
    model and putting circuits in the peer's own form are not timed.
    """

    def timed(chosen, batch_size):
        start = time.perf_counter()
        means = evaluate(chosen, batch_size)
        return time.perf_counter() - start, means

    trials = {size: timed(circuits[-1:], size)[0] for size in options.batch_sizes}
    best = min(trials, key=trials.get)
    seconds, means = timed(circuits, best)
    if len(circuits) == 1:
        seconds = min(seconds, trials[best])
    report = {
        "peer": peer,
        "job": options.job,
        "pairs": len(pairs),
        "circuits": len(circuits),
        "threads": options.threads,
        "allocator": {
            name: value for name, value in os.environ.items() if name.startswith("MALLOC_")
        },
        "trial_seconds": trials,
        "batch_size": best,
        "seconds": seconds,
        "logit_differences": means,
    }
    print(json.dumps(report))
