"""GPT-2 small: the sweep beside TransformerLens, and a whole run of routes."""

import tomllib
from pathlib import Path

import numpy as np

import circuit_review

from .gpt2 import MODEL, write_pairs
from .inputs import FIXTURES
from .loaded import Loaded, floor, timed
from .measure import COMMAND, Cost, ask_peer, once, show, show_growth


def run(options, scratch, chance):
    claims, pairs = scratch / "claims.toml", scratch / "pairs.jsonl"
    text = (FIXTURES / "ioi/claims.toml").read_text().replace('sources = ["prompts.py"]', "")
    scope, _, *routes = text.split("[[claim]]")
    # These three are stated in terms that release 0.1.0 reads too.
    claims.write_text("[[claim]]".join([scope, *routes[-3:]]).replace('"S2"', '"changed"'))

    # One template gives one length, which the peer's batches need.
    write_pairs(pairs, chance, 16, ["discovery"], templates=1)
    ours = time_sweep(options, Loaded(MODEL, "cpu"), pairs)
    time_peer_sweep(options, ours, MODEL, "cpu", pairs)
    show("  the whole command", once([COMMAND, "experiment", "sweep", claims, "--every-position"]))

    costs = []
    for count in (96, 960):
        write_pairs(pairs, chance, count, ["discovery", "holdout"])
        costs.append(once([COMMAND, "experiment", "run", claims, "--out", scratch / str(count)]))
    show("run of 3 routes with controls, 96 pairs", costs[0])
    show_growth("  ten times the pairs", *costs)
    if options.earlier:
        earlier = once([options.earlier, "experiment", "run", claims, "--out", scratch / "earlier"])
        show("  those 960 pairs", costs[1], earlier, "earlier release")
    show("replay of 3 routes, 96 pairs", once([COMMAND, "experiment", "replay", scratch / "96"]))
    _from_python(options, routes[-2], write_pairs(pairs, chance, 96, ["discovery", "holdout"]))


def _from_python(options, route, pairs):
    """As in a notebook, where the model is already loaded."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained(MODEL)
    scope = {
        "tokenizer": AutoTokenizer.from_pretrained(MODEL),
        "behaviour": "IOI",
        "grain": "heads",
    }
    claim = tomllib.loads(route)
    cost, _ = timed(options.runs, lambda: circuit_review.measure(claim, pairs, model, **scope))
    show("`measure` of 1 route from Python, 96 pairs", cost)


def time_sweep(options, loaded, pairs):
    from circuit_review.core.authoring.experiment import Meter
    from circuit_review.core.authoring.sweep import SweepOptions, sweep_pairs
    from circuit_review.core.claims.metrics import Metric

    architecture, tokens = loaded.ready(pairs, prepend_bos=False)
    positions = range(-len(tokens[0].clean), 0)

    def job():
        meter = Meter(lambda *_: None, "")
        metric = Metric.LOGIT_DIFFERENCE
        return sweep_pairs(architecture, tokens, metric, SweepOptions(), positions, meter)

    ours = timed(options.runs, job)
    show("sweep of every layer and position, 16 pairs", ours.cost)
    show("  its arithmetic floor", floor(job, architecture.unembedding.device))
    return ours


def time_peer_sweep(options, ours, model, device, pairs):
    if not options.transformer_lens:
        return
    script = Path(__file__).with_name("lens_sweep.py")
    peer = ask_peer(options.transformer_lens, script, model, device, pairs)
    apart = max(
        np.abs(np.subtract(getattr(ours.result, name), peer[name])).max()
        for name in ("restoration", "blocks", "residual")
    )
    beside = Cost(peer["seconds"])
    show(f"the sweep, agreeing to {apart:.0e}", ours.cost, beside, "tuned TransformerLens")
