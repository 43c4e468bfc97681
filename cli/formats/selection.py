"""Which findings go in a report that has no room for them all."""

from collections.abc import Sequence

from circuit_review.core.review.result import Checked, Finding

Located = tuple[Checked, Finding]


def split_findings(results: Sequence[Checked], room: int) -> tuple[list[Located], list[Located]]:
    """Those that fit and the rest, each in order. Bundles take turns, so none crowds out another."""
    findings = [(checked, finding) for checked in results for finding in checked.review.findings]
    turns = [turn for checked in results for turn in range(len(checked.review.findings))]
    by_turn = sorted(range(len(findings)), key=turns.__getitem__)
    kept = [findings[index] for index in sorted(by_turn[:room])]
    rest = [findings[index] for index in sorted(by_turn[room:])]
    return kept, rest
