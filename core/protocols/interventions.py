"""What recorded interventions on a graph's one prompt add to a claim's passport."""

from collections.abc import Sequence

import msgspec

from ..claims.claim import Claim
from ..claims.description import describe
from ..claims.levels import WHY_NOT_SUPPORTED, Level, Support, level_rank
from ..evidence.interventions import Intervention, InterventionOutcome
from .passport import Passport

_REFUTING = {
    InterventionOutcome.OPPOSITE: Support.OPPOSITE,
    InterventionOutcome.NO_EFFECT: Support.ABSENT,
}
_ONE_PROMPT = "One prompt is at most a readable pattern: measure the features on many."


def intervention_remarks(results: Sequence[Intervention]) -> list[str]:
    if len(results) > 1 and all(each.outcome is InterventionOutcome.UNREAD for each in results):
        return ["Inhibition and injection are unread: neither file is in the documented form."]
    return [f"{each.kind.capitalize()}: {each.text}." for each in results]


def with_interventions(
    passport: Passport | None, claim: Claim, results: Sequence[Intervention]
) -> Passport | None:
    """They can count against any claim. For one that has no table, they are the only evidence."""
    outcomes = {each.outcome for each in results}
    refuted = next((support for outcome, support in _REFUTING.items() if outcome in outcomes), None)
    if passport is None:
        if not refuted and InterventionOutcome.AGREES not in outcomes:
            return None
        agreeing = [
            each.kind.value for each in results if each.outcome is InterventionOutcome.AGREES
        ]
        passport = Passport(
            sentence=f"By the author's record, {' and '.join(agreeing)} moved the answer as predicted. {_ONE_PROMPT}",
            grade=Level.PATTERN,
            level=Level.PATTERN,
            support=Support.INCONCLUSIVE,
            claim=describe(claim),
        )
    notes = (*intervention_remarks(results), *passport.notes)
    if refuted is None:
        return msgspec.structs.replace(passport, notes=notes)
    sentence = (
        f"Not supported: in a recorded intervention on the features, {WHY_NOT_SUPPORTED[refuted]}."
    )
    level = min(passport.level, Level.PATTERN, key=level_rank)
    return msgspec.structs.replace(
        passport, sentence=sentence, support=refuted, level=level, notes=notes
    )
