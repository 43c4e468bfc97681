"""The metrics that can be measured. The list is closed, so that a replay never runs a bundle's code."""

import re
from enum import StrEnum

from ..errors import ReviewError
from ..privacy import quote


class Metric(StrEnum):
    LOGIT_DIFFERENCE = "logit difference"
    PROBABILITY_DIFFERENCE = "probability difference"
    PROBABILITY = "probability"
    LOG_PROBABILITY = "log probability"
    KL_DIVERGENCE = "KL divergence"

    @property
    def needs_answer(self) -> bool:
        return self is not Metric.KL_DIVERGENCE

    @property
    def needs_distractor(self) -> bool:
        return self in (Metric.LOGIT_DIFFERENCE, Metric.PROBABILITY_DIFFERENCE)


_SPELLINGS = {
    Metric.LOGIT_DIFFERENCE: r"(mean)?logitdiff(erence)?|logitanswerlogitdistractor",
    Metric.PROBABILITY_DIFFERENCE: r"prob(ability)?diff(erence)?",
    Metric.PROBABILITY: r"prob(ability)?",
    Metric.LOG_PROBABILITY: r"logprob(ability)?",
    Metric.KL_DIVERGENCE: r"kl(div(ergence)?)?",
}


def known_metric(name: str) -> Metric | None:
    """The whole name must match: a name that only mentions logits may mean anything."""
    letters = re.sub(r"[\s_()-]", "", name.lower())
    for metric, spelling in _SPELLINGS.items():
        if re.fullmatch(spelling, letters):
            return metric
    return None


def measurable_metric(name: str) -> Metric:
    metric = known_metric(name or Metric.LOGIT_DIFFERENCE)
    if metric is None:
        raise ReviewError(
            f"the metric {quote(name)} cannot be measured; those that can are: {', '.join(Metric)}"
        )
    return metric
