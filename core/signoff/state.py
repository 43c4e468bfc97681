"""One phrase for a bundle's sign-offs: the thing that a reviewer most needs to know."""

from enum import StrEnum

from .record import Decision
from .types import History, Signoff, Trust


class SignoffState(StrEnum):
    UNKNOWN = ""  # the bundle has not been judged
    NOT_SIGNED = "not signed"
    STALE = "stale"
    APPROVED = "approved"
    APPROVED_UNTRUSTED = "approved, untrusted"
    APPROVED_UNSIGNED = "approved, unsigned"
    REJECTED = "rejected"
    REJECTED_UNTRUSTED = "rejected, untrusted"
    REJECTED_UNSIGNED = "rejected, unsigned"
    REVISED = "rejected, revised"  # the rejection stands, and the author's changes await a reviewer
    TAMPERED = "tampered"
    UNREADABLE = "unreadable"

    @property
    def decision(self) -> Decision | None:
        """The decision on the present claims, if there is one."""
        return next((decision for (decision, _), state in _DECIDED.items() if state is self), None)

    @property
    def is_outdated(self) -> bool:
        return self in (SignoffState.STALE, SignoffState.REVISED)


_DECIDED = {
    (Decision.APPROVE, Trust.TRUSTED): SignoffState.APPROVED,
    (Decision.APPROVE, Trust.UNTRUSTED): SignoffState.APPROVED_UNTRUSTED,
    (Decision.APPROVE, Trust.UNSIGNED): SignoffState.APPROVED_UNSIGNED,
    (Decision.REJECT, Trust.TRUSTED): SignoffState.REJECTED,
    (Decision.REJECT, Trust.UNTRUSTED): SignoffState.REJECTED_UNTRUSTED,
    (Decision.REJECT, Trust.UNSIGNED): SignoffState.REJECTED_UNSIGNED,
}


def signoff_state(history: History) -> SignoffState:
    if history.damaged:
        return SignoffState(history.damaged[0].damage)
    standing = [*history.rejections, *history.approvals]
    if not standing:
        return SignoffState.STALE if history.signoffs else SignoffState.NOT_SIGNED
    foremost = max(standing, key=_weight)
    if foremost.is_revised:
        return SignoffState.REVISED
    return _DECIDED[foremost.said.decision, foremost.trust]


def _weight(signoff: Signoff) -> tuple[bool, ...]:
    return (
        signoff.counts,
        signoff.is_rejection,
        not signoff.is_revised,
        signoff.trust is not Trust.UNSIGNED,
    )
