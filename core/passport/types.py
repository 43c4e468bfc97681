"""The passport's vocabulary, apart from the code that needs NumPy."""

from typing import TypedDict

from ..errors import ReviewError
from ..jsonio import Json

INVALID, PATTERN, CONTRIBUTOR, SLICE, STABLE = LEVELS = (
    "invalid contrast",
    "readable pattern",
    "local causal contributor",
    "mechanism slice",
    "stable mechanism claim",
)
JUSTIFIES = {
    INVALID: "nothing: the two prompts barely differ on this metric",
    PATTERN: "the next experiment",
    CONTRIBUTOR: "targeted monitoring",
    SLICE: "a narrow edit, or a regression test",
    STABLE: "input to release assurance",
}
GRANTED, FAILED, UNTESTED = "granted", "failed", "untested"


class Passport(TypedDict):
    grade: str
    level: str
    stamps: dict[str, str]
    restoration: float
    necessity_loss: float
    blocked_restoration: float | None
    interaction: float | None
    baseline_spread: float | None
    evidence_status: str
    claim: Json  # wording, limits and scope
    split: str | None
    pairs: int
    figures: dict[str, Json]  # value, interval and positive_share
    tests: dict[str, list[Json]]  # by stamp: name, value, rule, status and experiment
    groups: dict[str, dict[str, Json]]  # by column and label: pairs, figures and spread
    notes: list[str]


def level_rank(level: str | None) -> int:
    return LEVELS.index(level) if level else -1


def parse_level(text: str) -> str:
    """A level by its name, or by words that only it has; hyphens may stand for spaces."""
    words = text.lower().replace("-", " ").replace("_", " ").strip()
    matches = [level for level in LEVELS if f" {words} " in f" {level} "]
    if len(matches) != 1:
        raise ReviewError(
            f"a level is one of: {', '.join(LEVELS[1:])}; or for short pattern, contributor, slice, stable"
        )
    return matches[0]


def claim_scope(claim: Json) -> Json:
    scope = claim.get("scope")
    return scope if isinstance(scope, dict) else {}
