"""GPT-2 small: the sweep beside TransformerLens, and a whole run."""

import json
import runpy
import subprocess
import time
from pathlib import Path

from .inputs import FIXTURES
from .measure import COMMAND, Cost, once, show, show_growth


def run(options, scratch, chance):
    words = runpy.run_path(str(FIXTURES / "ioi/prompts.py"))
    claims = scratch / "claims.toml"
    claims.write_text(
        (FIXTURES / "ioi/claims.toml").read_text().replace('sources = ["prompts.py"]', "")
    )

    def write_pairs(count, splits, templates):
        pairs = []
        for number in range(count):
            split = splits[number % len(splits)]
            text = chance.choice(list(words["TEMPLATES"][split].values())[:templates])
            a, b, stranger = chance.sample(words["NAMES"][split], 3)
            prompts = [text.format(a=a, b=b, s=s, thing="map") for s in (b, stranger)]
            texts = dict(
                zip(
                    ("clean", "corrupt", "answer", "distractor"),
                    (*prompts, f" {a}", f" {b}"),
                    strict=True,
                )
            )
            pairs.append(json.dumps({"split": split, **texts}) + "\n")
        (scratch / "pairs.jsonl").write_text("".join(pairs))

    write_pairs(16, ["discovery"], templates=1)  # one length, which the peer's batches need
    ours, means = _sweep(claims, options.runs)
    show("sweep of 144 heads, 16 pairs, model loaded", ours)
    for style in ("ordinary", "expert") if options.transformer_lens else ():
        script = [
            options.transformer_lens,
            Path(__file__).with_name("lens_sweep.py"),
            style,
            scratch / "pairs.jsonl",
        ]
        peer = json.loads(
            subprocess.run(script, capture_output=True, check=True).stdout.splitlines()[-1]
        )
        show(
            f"  agrees to {abs(means - peer['mean_metric']).max():.0e}",
            ours,
            Cost(peer["seconds"]),
            f"{style} TransformerLens",
        )
    show("  the whole command", once([COMMAND, "experiment", "sweep", claims]))

    costs = []
    for count in (96, 960):
        write_pairs(count, ["discovery", "holdout"], templates=3)
        costs.append(once([COMMAND, "experiment", "run", claims, "--out", scratch / str(count)]))
    show("run of 3 claims, 96 pairs", costs[0])
    show_growth("  ten times the pairs", *costs)
    show("replay of 3 claims, 96 pairs", once([COMMAND, "experiment", "replay", scratch / "96"]))


def _sweep(path, runs):
    from circuit_review.core.experiment.model import Model
    from circuit_review.core.experiment.pairs import read_pairs
    from circuit_review.core.experiment.protocol import sweep_heads
    from circuit_review.core.experiment.recorded import ModelSource
    from circuit_review.core.pack.claims import load_claims

    claims = load_claims(str(path))
    model = Model(ModelSource(claims.scope.model, claims.scope.revision), "cpu")
    engine, times = model.engine(), []
    tokens = [model.tokenise(pair, False) for pair in read_pairs(claims.prompts(), "pairs")]
    for _ in range(runs):
        started = time.perf_counter()
        means = sweep_heads(engine, tokens, -1, lambda *_: None)["denoise"]
        times.append(time.perf_counter() - started)
    return Cost(sorted(times)[runs // 2]), means
