"""The thresholds, which are conventions, and the ladder that they define."""

from collections.abc import Mapping
from typing import SupportsFloat

from .types import CONTRIBUTOR, GRANTED, INVALID, PATTERN, SLICE, STABLE, level_rank

SMALLEST_GAP = 1e-9
MIN_GAP = 0.25
MIN_EFFECT = 0.20
MIN_ROUTE_RESTORATION = 0.40
MAX_BLOCKED_RESTORATION = 0.15
MIN_READBACK = 0.20
MIN_HALF_DOSE_SHARE = 0.20
MIN_HOLDOUT_RESTORATION = 0.35
MIN_POSITIVE_SHARE = 0.80
MAX_BASELINE_SPREAD = 0.20

STAMPS_NEEDED = {
    CONTRIBUTOR: ("contrast", "contribution"),
    SLICE: ("scope", "route", "rivals"),
    STABLE: ("stability",),
}


def rounded(value: SupportsFloat) -> float:
    """Figures are judged as they are printed, so that 0.2 never fails for being 0.19999999999999998."""
    return round(float(value), 6) + 0.0


def grade(figures: Mapping[str, float], holdout_restoration: float | None) -> str:
    blocked, spread = figures.get("route_blocked"), figures.get("baseline_spread")
    if abs(figures["gap"]) < MIN_GAP:
        return INVALID
    if max(figures["denoise"], figures["noise"]) < MIN_EFFECT:
        return PATTERN
    if blocked is None or figures["denoise"] < MIN_ROUTE_RESTORATION or blocked > MAX_BLOCKED_RESTORATION:
        return CONTRIBUTOR
    if (holdout_restoration or 0) < MIN_HOLDOUT_RESTORATION or spread is None or spread > MAX_BASELINE_SPREAD:
        return SLICE
    return STABLE


def level(grade: str, stamps: Mapping[str, str]) -> str:
    """The grade, lowered to what the stamps carry."""
    carried = PATTERN
    for step, needed in STAMPS_NEEDED.items():
        if any(stamps.get(stamp) != GRANTED for stamp in needed):
            break
        carried = step
    return min(grade, carried, key=level_rank)
