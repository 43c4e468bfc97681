"""The lines that the formats for CI share."""

from circuit_review.core.report.subject import Subject, verdict, wording
from circuit_review.core.review.result import Finding, RowReview


def sentence(finding: Finding) -> str:
    subject = f"row {finding.replay_id}: " if finding.replay_id else ""
    return f"{subject}{finding.message}. Fix: {finding.fix}"


def annotation_text(subject: Subject, finding: Finding) -> str:
    """An annotation is read apart from its report, so it repeats the level and the claim."""
    if finding.row is None:
        return f"{sentence(finding)} Level: {subject.review.level_text}."
    row = subject.review.rows[finding.row]
    return f"{sentence(finding)} Level: {row.level_text}.{_claimed(row)}"


def claim_line(row: RowReview) -> str:
    doubt = f" Doubt: {row.doubt}" if row.passport else ""
    return f"row {row.replay_id}: {verdict(row)}.{_claimed(row)}{doubt}"


def _claimed(row: RowReview) -> str:
    return f' Claim: "{wording(row)}"' if wording(row) else ""
