"""A route's grade, from its summary figures."""

from ...claims.levels import Level
from .. import thresholds


def mechanism_grade(
    effect: float | None, blocked: float | None, holdout_effect: float | None, spread: float | None
) -> Level:
    """For a candidate that is known to matter. The figures have the claim's sign."""
    if effect is None or blocked is None:
        return Level.CONTRIBUTOR
    if effect < thresholds.MIN_ROUTE_EFFECT or blocked > thresholds.MAX_BLOCKED_EFFECT:
        return Level.CONTRIBUTOR
    if holdout_effect is None or spread is None:
        return Level.SLICE
    if holdout_effect < thresholds.MIN_HOLDOUT_EFFECT or spread > thresholds.MAX_BASELINE_SPREAD:
        return Level.SLICE
    return Level.STABLE
