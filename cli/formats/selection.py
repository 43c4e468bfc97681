"""Which findings go in a report that has no room for them all."""

from collections.abc import Sequence

from circuit_review.core.report.subject import Subject
from circuit_review.core.review.result import Finding

Located = tuple[Subject, Finding]


def split_findings(results: Sequence[Subject], room: int) -> tuple[list[Located], list[Located]]:
    """Those that fit and the rest, each in order. Bundles take turns, so none crowds out another."""
    findings = [(subject, finding) for subject in results for finding in subject.review.findings]
    turns = [turn for subject in results for turn in range(len(subject.review.findings))]
    by_turn = sorted(range(len(findings)), key=turns.__getitem__)
    kept = [findings[index] for index in sorted(by_turn[:room])]
    rest = [findings[index] for index in sorted(by_turn[room:])]
    return kept, rest
