"""GPT-2 small, and fresh pairs for it."""

import json
import runpy
import statistics
import subprocess
import time

from .inputs import FIXTURES
from .measure import Cost

MODEL = "openai-community/gpt2"
_WORDS = runpy.run_path(str(FIXTURES / "ioi/prompts.py"))


def write_pairs(path, chance, count, splits, templates=3):
    lines = []
    for number in range(count):
        split = splits[number % len(splits)]
        template, text = chance.choice(list(_WORDS["TEMPLATES"][split].items())[:templates])
        answer, subject, stranger = chance.sample(_WORDS["NAMES"][split], 3)
        a, b = chance.sample([answer, subject], 2)
        words = {"a": a, "b": b, "thing": chance.choice(_WORDS["THINGS"])}
        pair = {
            "split": split,
            "template": template,
            "clean": text.format(s=subject, **words),
            "corrupt": text.format(s=stranger, **words),
            "answer": f" {answer}",
            "distractor": f" {subject}",
            "positions": {"S2": f"{subject}#2"},
        }
        lines.append(json.dumps(pair) + "\n")
    path.write_text("".join(lines))
    return path


def loaded(pairs, prepend_bos):
    """The model's weights and the pairs' tokens, in a process that is set up as the commands' is."""
    from circuit_review import Scope
    from circuit_review.cli.progress import keep_freed_memory
    from circuit_review.core.claims.metrics import Metric
    from circuit_review.core.claims.prompt_files import load_prompts
    from circuit_review.core.models.loading import StoredModel
    from circuit_review.core.models.readiness import confirmed_architecture
    from circuit_review.core.models.source import ModelSource

    keep_freed_memory()
    model = StoredModel(ModelSource(MODEL, ""), "cpu")
    tokeniser = model.tokeniser(prepend_bos)
    prompts = load_prompts(str(pairs), Scope(model=MODEL, behaviour="", metric="", grain=""))
    tokens = [tokeniser.pair(pair, Metric.LOGIT_DIFFERENCE) for pair in prompts.pairs]
    return confirmed_architecture(model, tokens), tokens


def timed(runs, job):
    """The median cost, and the job's result."""
    times = []
    while len(times) < runs and sum(times) < 30:
        started = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - started)
    return Cost(statistics.median(times)), result


def floor(job):
    """The time that the job's matrix products alone would take, at this machine's best rate."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        job()
    square = torch.rand(2048, 2048)
    best = min(timed(1, lambda: square @ square)[0].seconds for _ in range(10))
    return Cost(best * counter.get_total_flops() / (2 * 2048**3))


def ask_peer(*command, environment=None):
    """A peer's script prints one line of JSON last."""
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise SystemExit(f"this failed, so it cannot be timed: {command}\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])
