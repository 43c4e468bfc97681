"""How far an honest value may lie from a replay's, given that logits differ between processors."""

import numpy as np

from ..authoring.experiment import ANSWER_PROBABILITY
from ..claims.metrics import Metric
from ..evidence.measurements import Condition, Floats, Measurements, Run
from .outcomes import TOLERANCE

_ROUNDING = 0.0005  # a table may be saved to three decimals
_NOT_METRICS = (Run.READBACK, Run.WRITTEN)


def margins(fresh: Measurements, condition: Condition, metric: Metric) -> Floats:
    """For each pair of a column. Only fresh values set them, so that a forger cannot widen one."""
    values = fresh[condition]
    if condition.run in _NOT_METRICS:
        slope = np.ones(len(values))
    elif condition.metric or metric is Metric.KL_DIVERGENCE:  # it is the only second metric
        slope = np.sqrt(2 * np.abs(values))  # by Pinsker's inequality
    elif metric is Metric.PROBABILITY:
        slope = _probability_slope(values)
    elif metric is Metric.PROBABILITY_DIFFERENCE:
        answers = fresh[condition._replace(metric=ANSWER_PROBABILITY)]
        slope = _probability_slope(answers) + _probability_slope(answers - values)
    else:
        slope = np.ones(len(values))
    return np.minimum(TOLERANCE * slope + _ROUNDING, TOLERANCE)


def _probability_slope(probability: Floats) -> Floats:
    """How fast it moves with its logit."""
    return probability * (1 - probability)
