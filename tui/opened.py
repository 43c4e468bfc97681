"""One bundle as the console holds it. It is loaded off the screen's thread, and replaced whole when files change."""

from collections.abc import Callable
from typing import NamedTuple

from circuit_review.core.errors import ReviewError
from circuit_review.core.review.check import Inspection
from circuit_review.core.review.diff import ClaimChange
from circuit_review.core.review.outcomes import Outcome, replay_outcomes
from circuit_review.core.review.result import Finding
from circuit_review.core.signoff.drafts import Draft
from circuit_review.core.signoff.history import read_history
from circuit_review.core.signoff.rereview import changes_since, last_look, next_draft
from circuit_review.core.signoff.types import Damage, DamagedRecord, History, Signoff
from circuit_review.core.stamped import Stamped, inspect_stamped

from .settings import Settings


class Revision(NamedTuple):
    """How the claims differ from those that a stale sign-off saw."""

    since: Signoff
    changes: list[ClaimChange]
    by_row: dict[int, ClaimChange]


class Opened(NamedTuple):
    inspection: Inspection
    findings: dict[int | None, list[Finding]]  # by row
    signoffs: History
    revision: Revision | None
    replays: dict[int, Outcome]
    draft: Draft
    longest_id: int
    fingerprint: int

    @property
    def failed_replays(self) -> list[str]:
        rows = self.inspection.review.rows
        return [rows[number].replay_id for number, each in self.replays.items() if each.differences]

    def findings_of(self, row: int | None) -> list[Finding]:
        own = self.findings.get(row, []) if row is not None else []
        return [*own, *self.findings.get(None, [])]

    def change_of(self, row: int | None) -> ClaimChange | None:
        return self.revision.by_row.get(row) if self.revision and row is not None else None


def open_bundle(
    path: str, settings: Settings, check: Callable[[], Stamped] | None = None
) -> Opened:
    stamp, inspection = (
        check() if check else inspect_stamped(path, settings.options, settings.store)
    )
    review = inspection.review
    findings: dict[int | None, list[Finding]] = {}
    for finding in review.findings:
        findings.setdefault(finding.row, []).append(finding)
    try:
        history = read_history(path, review, settings.store)
    except ReviewError as error:
        damage = DamagedRecord("sign-offs", Damage.UNREADABLE, f"cannot be judged: {error}")
        history = History(damaged=(damage,))
    return Opened(
        inspection=inspection,
        findings=findings,
        signoffs=history,
        revision=_revision(history, inspection, settings.reviewer),
        replays=replay_outcomes(inspection),
        draft=next_draft(path, history, inspection, settings.reviewer),
        longest_id=max((len(row.replay_id) for row in review.rows), default=0),
        fingerprint=stamp,
    )


def _revision(history: History, inspection: Inspection, reviewer: str) -> Revision | None:
    since = last_look(history, reviewer)
    if since and since.is_current and since.said.reviewer != reviewer:
        # A colleague has signed the revision already, and this reviewer has yet to see it.
        stale = tuple(each for each in history.signoffs if not each.is_current)
        since = last_look(History(stale, knows_signers=history.knows_signers), reviewer)
    if since is None or since.is_current or not inspection.folder:
        return None
    changes = changes_since(since, inspection)
    return Revision(since, changes, {each.row: each for each in changes if each.row is not None})
