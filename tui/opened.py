"""One bundle as the console holds it. It is loaded off the screen's thread, and replaced whole when files change."""

from typing import NamedTuple

from circuit_review.core.errors import ReviewError
from circuit_review.core.review.check import Inspection, inspect_bundle
from circuit_review.core.review.outcomes import Outcome, replay_outcomes
from circuit_review.core.review.result import Finding
from circuit_review.core.signoff.history import read_history
from circuit_review.core.signoff.types import Damage, DamagedRecord, History
from circuit_review.core.watch import fingerprint

from .settings import Settings


class Opened(NamedTuple):
    inspection: Inspection
    findings: dict[int | None, list[Finding]]  # by row
    signoffs: History
    replays: dict[int, Outcome]
    longest_id: int
    fingerprint: int
    knows_signers: bool

    @property
    def failed_replays(self) -> list[str]:
        rows = self.inspection.review.rows
        return [rows[number].replay_id for number, each in self.replays.items() if each.differences]

    def findings_of(self, row: int | None) -> list[Finding]:
        return [
            *(self.findings.get(row, []) if row is not None else []),
            *self.findings.get(None, []),
        ]


def open_bundle(path: str, settings: Settings) -> Opened:
    stamp = fingerprint(path, settings.store)
    inspection = inspect_bundle(path, settings.options)
    review = inspection.review
    findings: dict[int | None, list[Finding]] = {}
    for finding in review.findings:
        findings.setdefault(finding.row, []).append(finding)
    try:
        signoffs = read_history(path, review, settings.store)
    except ReviewError as error:
        signoffs = History(
            damaged=(DamagedRecord("sign-offs", Damage.UNREADABLE, f"cannot be judged: {error}"),)
        )
    longest = max((len(row.replay_id) for row in review.rows), default=0)
    replays = replay_outcomes(inspection)
    knows_signers = bool(settings.store.allowed_signers)
    return Opened(inspection, findings, signoffs, replays, longest, stamp, knows_signers)
