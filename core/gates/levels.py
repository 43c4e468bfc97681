"""Holds a claim to the level that it declares, and to the one that the check demands."""

from collections.abc import Iterator

from ..claims.levels import WHY_NOT_SUPPORTED, Level, level_rank
lazy from ..protocols.passport import Passport


def level_faults(
    passport: Passport | None, declared: Level | None, demanded: Level | None
) -> Iterator[tuple[str, str]]:
    """Each as a code and a message."""
    level = passport.level if passport else None
    carried = (
        f'its evidence carries "{level}"' if level else "it has no evidence that can be graded"
    )
    is_overstated = level_rank(declared) > level_rank(level)
    if is_overstated:
        yield "CLAIM_LEVEL_OVERSTATED", f'the row declares "{declared}", but {carried}'
    is_declared_control = declared is not None and not is_overstated
    if passport and passport.support.is_refuted and not is_declared_control:
        yield (
            "CLAIM_NOT_SUPPORTED",
            f"the claim is not supported: {WHY_NOT_SUPPORTED[passport.support]}",
        )
    if level_rank(demanded) > level_rank(level):
        yield "CLAIM_LEVEL_TOO_LOW", f'"{demanded}" is demanded of the row, but {carried}'
