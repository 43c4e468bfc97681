"""How far evidence can carry a claim."""

from enum import StrEnum

from ..errors import ReviewError


class Level(StrEnum):
    INVALID = "invalid contrast"
    PATTERN = "readable pattern"
    CONTRIBUTOR = "local causal contributor"
    SLICE = "mechanism slice"
    STABLE = "stable mechanism claim"


class Support(StrEnum):
    """Whether the evidence shows what is claimed."""

    SUPPORTED = "supported"
    PARTIAL = "partial"  # the components matter, but the claimed route or circuit is not shown
    INCONCLUSIVE = "inconclusive"  # the effect may be there, but these pairs cannot tell
    ABSENT = "absent"
    OPPOSITE = "opposite"
    NO_CONTRAST = "no contrast"

    @property
    def is_refuted(self) -> bool:
        return self in WHY_NOT_SUPPORTED


class EvidenceState(StrEnum):
    GRADED = "graded"
    EDITED = "edited"  # graded, but from files that have changed since packing
    INVALID = "invalid"
    UNGRADABLE = "ungradable"
    NONE = "none"


NOT_SUPPORTED = "not supported"
WHY_NOT_SUPPORTED = {
    Support.ABSENT: "the effect is absent",
    Support.OPPOSITE: "the effect is the opposite of the one claimed",
    Support.NO_CONTRAST: "the prompts show no behaviour to explain",
}
JUSTIFIES = {
    Level.INVALID: "nothing: the two prompts barely differ on this metric",
    Level.PATTERN: "the next experiment",
    Level.CONTRIBUTOR: "targeted monitoring",
    Level.SLICE: "a narrow edit, or a regression test",
    Level.STABLE: "input to release assurance",
}
_RANKS = {level: rank for rank, level in enumerate(Level)}


def level_rank(level: Level | None) -> int:
    return _RANKS[level] if level else -1


def parse_level(text: str) -> Level:
    """A level by its name, or by words that only it has; hyphens may stand for spaces."""
    words = text.lower().replace("-", " ").replace("_", " ").strip()
    matches = [level for level in Level if f" {words} " in f" {level} "]
    if len(matches) != 1:
        names = ", ".join(list(Level)[1:])
        raise ReviewError(
            f"a level is one of: {names}; or for short pattern, contributor, slice, stable"
        )
    return matches[0]
