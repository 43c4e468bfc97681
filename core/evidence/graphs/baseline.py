"""What as many random features score. A pinned score means little alone, since tokens also feed logits directly."""

import random
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..node_kinds import FEATURE
from .graph import Graph

DRAWS = 100
SEED = 0
_ROUNDING = 1e-9


class Baseline(NamedTuple):
    features: int  # in each draw
    draws: int
    replacement_score: float  # the mean over the draws
    completeness_score: float
    draws_as_good: int  # those whose replacement score reaches that of the pins


def random_baseline(graph: Graph, pins: Collection[int]) -> Baseline | None:
    """The draws are seeded, so one file always gives the same figures. None where the pins have no score."""
    pinned = graph.pinned_scores(pins)
    if pinned is None:
        return None
    features = np.flatnonzero(graph.is_kind[FEATURE]).tolist()
    count = len(graph.features_among(pins))
    chance = random.Random(SEED)
    drawn = [graph.pinned_scores(chance.sample(features, count)) for _ in range(DRAWS)]
    scores = np.array([each or (0.0, 0.0) for each in drawn])  # [draw, which score]
    replacement, completeness = scores.mean(axis=0).tolist()
    as_good = scores[:, 0] >= pinned.replacement_score - _ROUNDING
    return Baseline(count, DRAWS, replacement, completeness, int(as_good.sum()))
