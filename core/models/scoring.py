"""From the final residual stream to each metric."""

from collections.abc import Collection
from functools import cached_property

import torch
from torch import Tensor

from ..claims.metrics import Metric
from .architecture import soft_capped
from .batch import Batch


class Scorer:
    def __init__(self, batch: Batch, clean: Tensor) -> None:
        """`clean` is the clean run's final residual stream, from which a divergence is taken."""
        self._batch, self._clean = batch, clean
        self._norm, self._unembedding = (
            batch.architecture.final_norm,
            batch.architecture.unembedding,
        )
        self._answers = self._padded([pair.answers for pair in batch.pairs])
        self._distractors = self._padded([pair.distractors for pair in batch.pairs])

    def _padded(self, sets: list[tuple[int, ...]]) -> tuple[Tensor, Tensor]:
        """The tokens, [pair, place], and 1 where a place holds one."""
        width = max(map(len, sets))
        padded = [[*each, *[-1] * (width - len(each))] for each in sets]
        tokens = torch.tensor(padded, dtype=torch.long, device=self._batch.device)
        return tokens.clamp(min=0), (tokens >= 0).to(self._unembedding.dtype)

    def scores(self, finals: Tensor, metrics: Collection[Metric]) -> dict[Metric, Tensor]:
        """`finals` is [run, pair, width], and each result [run, pair]."""
        found = {}
        if Metric.LOGIT_DIFFERENCE in metrics:
            found[Metric.LOGIT_DIFFERENCE] = self._logit_difference(self._norm(finals))
        others = [metric for metric in metrics if metric is not Metric.LOGIT_DIFFERENCE]
        if not others:
            return found
        found |= {metric: finals.new_empty(finals.shape[:2]) for metric in others}
        rows = max(self._batch.architecture.sizes.logits // len(self._unembedding), 2)
        step = max(rows // (len(finals) + 1), 1)
        for start in range(0, finals.shape[1], step):
            pairs = slice(start, start + step)
            for first in range(0, len(finals), rows):
                runs = slice(first, first + rows)
                logarithms = self.log_probabilities(
                    torch.cat([self._clean[None, pairs], finals[runs, pairs]])
                )
                for metric in others:
                    found[metric][runs, pairs] = self._from_distribution(metric, logarithms, pairs)
        return found

    def log_probabilities(self, finals: Tensor) -> Tensor:
        return self._batch.architecture.logits(finals).log_softmax(-1)

    def _logit_difference(self, normed: Tensor) -> Tensor:
        cap = self._batch.architecture.logit_cap
        if cap is None:
            return (normed * self._answer_direction).sum(-1)

        def mean(tokens: Tensor, present: Tensor) -> Tensor:
            logits = torch.einsum("rpw,ptw->rpt", normed, self._unembedding[tokens])
            return (soft_capped(logits, cap) * present).sum(-1) / present.sum(-1)

        return mean(*self._answers) - mean(*self._distractors)

    @cached_property
    def _answer_direction(self) -> Tensor:
        """The answers' mean less the distractors', so that no other token is unembedded."""

        def mean(tokens: Tensor, present: Tensor) -> Tensor:
            return (self._unembedding[tokens] * present[..., None]).sum(1) / present.sum(
                1, keepdim=True
            )

        return mean(*self._answers) - mean(*self._distractors)

    def _from_distribution(self, metric: Metric, logarithms: Tensor, pairs: slice) -> Tensor:
        """`logarithms` is [the clean run and then each run, pair, token]."""
        clean, runs = logarithms[0], logarithms[1:]
        if metric is Metric.KL_DIVERGENCE:
            return ((clean - runs) * clean.exp()).sum(-1)

        def log_total(tokens: Tensor, present: Tensor) -> Tensor:
            return (
                runs.gather(-1, tokens[pairs].expand(len(runs), -1, -1)) + present[pairs].log()
            ).logsumexp(-1)

        answers = log_total(*self._answers)
        if metric is Metric.LOG_PROBABILITY:
            return answers
        if metric is Metric.PROBABILITY:
            return answers.exp()
        return answers.exp() - log_total(*self._distractors).exp()
