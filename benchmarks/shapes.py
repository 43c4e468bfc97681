"""On an accelerator, with random weights: the audit and the sweep, from GPT-2 small to 8 billion parameters."""

import gc

import numpy as np

import circuit_review

from . import inputs
from .audits import Circuits
from .experiments import time_peer_sweep, time_sweep
from .gpt2 import write_pairs
from .loaded import Loaded, timed
from .measure import show

_PAIRS_ON_THE_CPU = 2


def run(options, scratch, chance):
    if not options.device:
        print("  skipped: it needs --device")
        return
    import torch

    from .networks import SHAPES

    circuit = scratch / "circuit.json"
    pairs = write_pairs(scratch / "pairs.jsonl", chance, 32, ["holdout"])
    swept = write_pairs(scratch / "swept.jsonl", chance, 16, ["discovery"], templates=1)
    audited = write_pairs(scratch / "audited.jsonl", chance, 100, ["holdout"])
    for name in options.shapes or SHAPES:
        loaded = Loaded(name, options.device)
        shape = loaded.model.shape
        edges = inputs.circuit(circuit, chance, shape.layers, shape.heads)
        print(f" {name}: {loaded.model.network.num_parameters():,} parameters, {edges:,} edges")
        circuits = Circuits(options, circuit, pairs)
        circuits.time_ours(loaded)
        sweep = time_sweep(options, loaded, swept)
        _whole_audit(loaded.model, circuit, audited)
        _beside_the_cpu(loaded, circuits.circuit, pairs)

        del loaded  # the peers need the room
        gc.collect()
        torch.accelerator.empty_cache()
        circuits.time_peers(name, options.device, scratch)
        time_peer_sweep(options, sweep, name, options.device, swept)


def _whole_audit(model, circuit, pairs):
    import torch

    torch.accelerator.reset_peak_memory_stats()
    cost, _ = timed(
        1, lambda: circuit_review.audit(circuit, model.network, pairs, tokenizer=model.tokenizer)
    )
    peak = torch.accelerator.max_memory_allocated() / 2**20
    show("the whole audit from Python, 100 pairs", cost._replace(megabytes=peak))


def _beside_the_cpu(loaded, circuit, pairs):
    """The circuit, its knockout and a patch of each block. This leaves the model on the CPU."""
    from circuit_review.core.claims.components import Component, Kind
    from circuit_review.core.claims.metrics import Metric
    from circuit_review.core.models.runner import measure_jobs
    from circuit_review.core.models.runs import EdgeRun, Job, Patch, PatchedRun, Source
    from circuit_review.core.review.outcomes import TOLERANCE

    runs = [EdgeRun(circuit.live_edges), EdgeRun(circuit.live_edges, knockout=True)]
    for layer in range(loaded.model.shape.layers):
        block = Component(Kind.MLP, layer, position=-1)
        runs.append(PatchedRun(Source.CORRUPT, (Patch((block,), Source.CLEAN),)))
    jobs = {number: Job(run, Metric.LOGIT_DIFFERENCE) for number, run in enumerate(runs)}

    def measured():
        architecture, tokens = loaded.ready(pairs, prepend_bos=True)
        values = measure_jobs(architecture, jobs, tokens[:_PAIRS_ON_THE_CPU], lambda _: None)
        return np.stack(list(values.values()))

    there = measured()
    loaded.model.network.cpu()
    apart = np.abs(there - measured()).max()
    print(
        f"  {there.size} values of up to {np.abs(there).max():.1f} agree with the CPU's to "
        f"{apart:.0e}, and a replay allows {TOLERANCE}"
    )
