"""Timing work on a model that is already loaded."""

import statistics
import time
from typing import NamedTuple

from .measure import Cost


class Loaded:
    """A model of `networks`, in a process that is set up as the commands' is."""

    def __init__(self, name, device):
        from circuit_review.cli.progress import keep_freed_memory
        from circuit_review.core.models.loading import LoadedModel

        from . import networks

        keep_freed_memory()
        self.model = LoadedModel(networks.network(name, device), networks.tokenizer())

    def ready(self, pairs, prepend_bos):
        """The model's weights as our engine reads them, and the pairs' tokens."""
        from circuit_review import Scope
        from circuit_review.core.claims.metrics import Metric
        from circuit_review.core.claims.prompt_files import load_prompts
        from circuit_review.core.models.readiness import confirmed_architecture

        tokeniser = self.model.tokeniser(prepend_bos)
        prompts = load_prompts(str(pairs), Scope(model="", behaviour="", metric="", grain=""))
        tokens = [tokeniser.pair(pair, Metric.LOGIT_DIFFERENCE) for pair in prompts.pairs]
        return confirmed_architecture(self.model, tokens), tokens


class Timing(NamedTuple):
    cost: Cost
    result: object


def timed(runs, job):
    """The median cost, and the job's result."""
    times = []
    while len(times) < runs and sum(times) < 30:
        started = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - started)
    return Timing(Cost(statistics.median(times)), result)


def floor(job, device):
    """The time that the job's matrix products alone would take, at this device's best rate."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        job()
    side = 2048 if device.type == "cpu" else 8192
    square = torch.rand(side, side, device=device)
    # Reading a number waits for the device.
    best = min(timed(1, lambda: float((square @ square)[0, 0])).cost.seconds for _ in range(10))
    return Cost(best * counter.get_total_flops() / (2 * side**3))
