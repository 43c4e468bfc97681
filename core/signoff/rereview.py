"""Taking a review up again: what has changed since a sign-off, and what carries over from it."""

from collections.abc import Sequence

from ..privacy import scrub
from ..review.check import Inspection
from ..review.diff import ChangeKind, ClaimChange, ClaimSnapshot, changes, snapshots
from ..review.result import RowReview
from .drafts import Draft, load_draft
from .record import RowRecord
from .types import History, Signoff, Trust


def last_look(history: History, reviewer: str) -> Signoff | None:
    """The sign-off to show changes against: this reviewer's latest, or else anyone's.

    Where the signers are known, only a trusted record will do. Anyone could write
    another that makes a changed claim look as if it had been reviewed.
    """
    believed = list(history.signoffs)
    if history.knows_signers:
        believed = [each for each in believed if each.trust is Trust.TRUSTED]
    own = [each for each in believed if each.said.reviewer == reviewer]
    return next(iter(own or believed), None)


def changes_since(signoff: Signoff, inspection: Inspection) -> list[ClaimChange]:
    """Each claim that is not as the sign-off saw it. An empty list means that none has moved.

    A format 1 record kept only ids, gates and levels. So once claims or evidence have changed,
    every claim that is still there is listed, with `is_partial` set.
    """
    if signoff.is_current:
        return []
    then = [row.claim for row in signoff.said.rows if row.claim]
    if then:
        return changes(then, snapshots(inspection))
    rows = inspection.review.rows
    known = changes(_verdicts(signoff.said.rows), _verdicts(rows))
    if not signoff.is_revised:
        return known
    by_row = {change.row: change for change in known}
    listed = []
    for number, row in enumerate(rows):
        change = by_row.get(number, ClaimChange(row.replay_id, ChangeKind.UNKNOWN, row=number))
        listed.append(change._replace(is_partial=change.kind is not ChangeKind.ADDED))
    return listed + [change for change in known if change.kind is ChangeKind.REMOVED]


def carried_notes(history: History, inspection: Inspection, reviewer: str) -> dict[str, str]:
    """By id, this reviewer's last notes on the claims that have not changed since."""
    signoff = last_look(history, reviewer)
    if signoff is None or signoff.said.reviewer != reviewer:
        return {}
    notes = {row.replay_id: scrub(row.note) for row in signoff.said.rows if row.note}
    moved = {change.id for change in changes_since(signoff, inspection)} if notes else set()
    kept = {row.replay_id for row in inspection.review.rows} - moved
    return {name: note for name, note in notes.items() if name in kept}


def next_draft(bundle: str, history: History, inspection: Inspection, reviewer: str) -> Draft:
    """The reviewer's unfinished review, or else a new one that holds their carried notes."""
    draft = load_draft(bundle)
    if not draft.is_started:
        draft.row_notes = carried_notes(history, inspection, draft.reviewer or reviewer)
    return draft


def _verdicts(rows: Sequence[RowRecord] | Sequence[RowReview]) -> list[ClaimSnapshot]:
    return [ClaimSnapshot(row.replay_id, level=row.level or "", gates=row.gates) for row in rows]
