"""GPT-2 small with random transcoders: interventions beside circuit-tracer, and memory by width."""

import json
import shutil
import time
from pathlib import Path

from .measure import COMMAND, Cost, ask_peer, once, show, show_growth

MODEL, LAYERS, WIDTH = "openai-community/gpt2", 12, 768
FEATURES = 1024  # so few favour the peer, which encodes every feature of a layer
PAIRS, LENGTH, CHANGED_TOKEN = 12, 15, 4
SETS, SET_SIZE = 4, 3
DOSES = (1.0, 1.5)
HOOKS = {"transcoder_set": "mlp.hook_in", "cross_layer_transcoder": "hook_resid_mid"}


def run(options, scratch, chance):
    import torch

    torch.manual_seed(options.seed)
    pairs = [_pair(chance) for _ in range(PAIRS)]
    for layout in HOOKS:
        folder = _write_transcoders(scratch / layout, layout, FEATURES, range(LAYERS))
        sets = [[_feature(chance) for _ in range(SET_SIZE)] for _ in range(SETS)]
        _compare(options, folder, pairs, sets)
        shutil.rmtree(folder)
    _memory(scratch, pairs)


def _memory(scratch, pairs):
    (scratch / "pairs.jsonl").write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    (scratch / "claims.toml").write_text(
        f'[scope]\nmodel = "{MODEL}"\ntranscoders = "wide"\npairs = "pairs.jsonl"\n'
        '[[claim]]\nid = "c"\ncandidate = ["f10.7", "f10.15000"]\nreceivers = ["logits"]\n'
        'wording = "Random features."\nlimits = "None."\nlevel = "invalid contrast"\n'
    )
    costs = []
    for count in (16_000, 160_000):
        folder = _write_transcoders(scratch / "wide", "transcoder_set", count, [10])
        out = scratch / f"bundle-{count}"
        costs.append(once([COMMAND, "experiment", "run", scratch / "claims.toml", "--out", out]))
        shutil.rmtree(folder)
    show("a whole run, 16,000 features in a layer", costs[0])
    show_growth("  160,000", *costs)


def _pair(chance):
    clean = [50256, *chance.sample(range(300, 9000), LENGTH - 1)]
    corrupt = list(clean)
    corrupt[CHANGED_TOKEN], answer, distractor = chance.sample(range(9000, 12000), 3)
    return {"clean": clean, "corrupt": corrupt, "answer": answer, "distractor": distractor}


def _feature(chance):
    """A layer, a position and a number. A graph's features lie mostly at the cue and at the end."""
    position = chance.choice([CHANGED_TOKEN, LENGTH - 1])
    return chance.randrange(LAYERS), position, chance.randrange(FEATURES)


def _write_transcoders(folder, layout, count, layers):
    import torch
    from safetensors.torch import save_file

    folder.mkdir()
    (folder / "config.yaml").write_text(
        f"model_kind: {layout}\nfeature_input_hook: {HOOKS[layout]}\nfeature_output_hook: hook_mlp_out\n"
    )
    for layer in layers:
        encoder = {
            "W_enc": torch.randn(count, WIDTH).mul_(WIDTH**-0.5),
            "b_enc": torch.rand(count),
            "b_dec": torch.zeros(WIDTH),
        }
        threshold = torch.rand(count) / 4
        if layout == "transcoder_set":
            rest = {
                "W_dec": torch.randn(count, WIDTH),
                "W_skip": torch.randn(WIDTH, WIDTH) / WIDTH,
                "activation_function.threshold": threshold,
            }
            save_file(encoder | rest, folder / f"layer_{layer}.safetensors")
            continue
        named = {f"{name}_{layer}": each for name, each in encoder.items()}
        save_file(named | {f"threshold_{layer}": threshold}, folder / f"W_enc_{layer}.safetensors")
        decoder = torch.randn(count, LAYERS - layer, WIDTH) / 4
        save_file({f"W_dec_{layer}": decoder}, folder / f"W_dec_{layer}.safetensors")
    return folder


def _compare(options, folder, pairs, sets):
    import numpy as np

    values, seconds, processor = _ours(folder, pairs, sets)
    title = f"{values.size} interventions, {folder.name}"
    if not options.circuit_tracer:
        show(title, Cost(seconds))
        return
    job = {"model": MODEL, "folder": str(folder), "pairs": pairs, "sets": sets, "doses": DOSES}
    script = [options.circuit_tracer, Path(__file__).with_name("peer_circuit_tracer.py")]
    peer = ask_peer(*script, stdin=json.dumps(job))
    show(title, Cost(seconds), Cost(peer["seconds"]), "circuit-tracer")
    show("  processor time", Cost(processor), Cost(peer["processor"]), "circuit-tracer")
    error, effect = np.abs(values - peer["values"]).max(), np.abs(peer["effects"]).max()
    print(f"    agrees to {error:.0e}, on effects of up to {effect:.2f}")


def _ours(folder, pairs, sets):
    """[run, pair]. The time includes the unpatched runs and reading the rows, which the peer's leaves out."""
    import numpy as np

    from circuit_review.core.claims.components import Component, Kind
    from circuit_review.core.claims.metrics import Metric
    from circuit_review.core.models.architecture import architecture_of
    from circuit_review.core.models.loading import StoredModel
    from circuit_review.core.models.runner import measure_jobs
    from circuit_review.core.models.runs import Dose, Job, Patch, PatchedRun, Source
    from circuit_review.core.models.source import ModelSource
    from circuit_review.core.models.tokens import TokenPair
    from circuit_review.core.models.transcoders import Transcoders

    model = StoredModel(ModelSource(MODEL), "cpu")
    architecture = architecture_of(model.network)
    transcoders = Transcoders(ModelSource(str(folder), is_folder=True), model)
    tokens = []
    for number, pair in enumerate(pairs, 1):
        prompts = tuple(pair["clean"]), tuple(pair["corrupt"])
        tokens.append(TokenPair(number, *prompts, (pair["answer"],), (pair["distractor"],), {}, ""))
    runs = []
    for features in sets:
        named = tuple(Component(Kind.FEATURE, layer, n, position=at) for layer, at, n in features)
        runs.append(PatchedRun(Source.CLEAN, (Patch(named, Source.ZERO),)))
        runs += [PatchedRun(Source.CORRUPT, (Patch(named, Dose(dose)),)) for dose in DOSES]
    jobs = {number: Job(run, Metric.LOGIT_DIFFERENCE) for number, run in enumerate(runs)}

    started, processor = time.perf_counter(), time.process_time()
    values = measure_jobs(architecture, jobs, tokens, lambda share: None, transcoders=transcoders)
    seconds, processor = time.perf_counter() - started, time.process_time() - processor
    return np.stack(list(values.values())), seconds, processor
