"""The interventions of features.py, by circuit-tracer. The job comes on standard input."""

import json
import sys
import time
from pathlib import Path

import torch
import yaml
from circuit_tracer import ReplacementModel
from circuit_tracer.transcoder.cross_layer_transcoder import load_clt
from circuit_tracer.transcoder.single_layer_transcoder import load_transcoder_set


def load(name, folder):
    config = yaml.safe_load((folder / "config.yaml").read_text())
    options = {key: config[key] for key in ("feature_input_hook", "feature_output_hook")}
    options |= {"dtype": torch.float32, "lazy_encoder": False, "lazy_decoder": False}
    options |= {"scan": "benchmark", "device": torch.device("cpu")}
    if config["model_kind"] == "cross_layer_transcoder":
        transcoders = load_clt(str(folder), **options)
    else:
        layers = range(len(list(folder.glob("layer_*"))))
        paths = {layer: str(folder / f"layer_{layer}.safetensors") for layer in layers}
        transcoders = load_transcoder_set(paths, **options)
    return ReplacementModel.from_pretrained_and_transcoders(
        name.rpartition("/")[2], transcoders, device="cpu"
    )


def metric(logits, pair):
    return float(logits[0, -1, pair["answer"]] - logits[0, -1, pair["distractor"]])


def interventions(model, pair, job):
    """Each with its prompt, and the metric there before it."""
    clean, corrupt = torch.tensor(pair["clean"]), torch.tensor(pair["corrupt"])
    clean_logits, on_clean = model.get_activations(clean)
    corrupt_logits, on_corrupt = model.get_activations(corrupt)
    for features in job["sets"]:
        yield clean, [(*each, 0.0) for each in features], metric(clean_logits, pair)
        for dose in job["doses"]:
            between = torch.lerp(on_corrupt, on_clean, dose)
            values = [(*each, float(between[tuple(each)])) for each in features]
            yield corrupt, values, metric(corrupt_logits, pair)


job = json.load(sys.stdin)
model = load(job["model"], Path(job["folder"]))
planned = [list(interventions(model, pair, job)) for pair in job["pairs"]]
values, effects = [], []
started, processor = time.perf_counter(), time.process_time()
for run in zip(*planned, strict=True):
    values.append([])
    for pair, (prompt, changes, before) in zip(job["pairs"], run, strict=True):
        logits, _ = model.feature_intervention(
            prompt, changes, freeze_attention=False, return_activations=False
        )
        values[-1].append(metric(logits, pair))
        effects.append(values[-1][-1] - before)
times = {"seconds": time.perf_counter() - started, "processor": time.process_time() - processor}
print(json.dumps({"values": values, "effects": effects, **times}))
