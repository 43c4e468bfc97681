"""A sign-off as it has been judged against the present files and the allowed signers."""

from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import NamedTuple

from ..errors import RefusedError
from ..jsonio import Json
from ..privacy import quote, redact, without_homes
from .changes import Change
from .record import Decision, Predicate
from .signers import Distrust

REJECTION_MARK = f"-{Decision.REJECT}-"  # in a record's file name


class Trust(StrEnum):
    TRUSTED = "trusted"
    UNTRUSTED = "untrusted"
    UNSIGNED = "unsigned"


class Damage(StrEnum):
    TAMPERED = "tampered"
    UNREADABLE = "unreadable"


class Ending(Enum):
    REPLACED = "replaced by a later decision"
    RESOLVED = "ended by an approval of changed claims or evidence"


@dataclass(frozen=True)
class Signoff:
    file: str
    payload_digest: str
    said: Predicate
    trust: Trust
    key: str | None  # its fingerprint
    distrust: Distrust | None  # why the allowed-signers file does not accept the key
    is_current: bool
    changes: dict[str, Change]  # by path, since it was signed
    is_revised: bool  # claims or evidence are among the changes
    ending: Ending | None = None

    @property
    def id(self) -> str:
        return self.payload_digest.removeprefix("sha256:")[:12]

    @property
    def is_rejection(self) -> bool:
        return self.said.decision is Decision.REJECT

    @property
    def stands(self) -> bool:
        """An approval lapses when the files change. A rejection does not."""
        return self.ending is None and (self.is_current or self.is_rejection)

    @property
    def counts(self) -> bool:
        """An approval needs a trusted key. A rejection must outlive an expiry, a new key or a typo."""
        if self.trust is Trust.TRUSTED:
            return True
        return self.is_rejection and self.distrust is not None and self.distrust.is_listed

    @property
    def state(self) -> str:
        age = "current" if self.is_current else "stale"
        return age if self.trust is Trust.TRUSTED else f"{age}, {self.trust}"

    @property
    def headline(self) -> str:
        text = (
            f"{self.said.decision.past_tense} by {without_homes(self.said.reviewer)} ({self.state})"
        )
        if self.ending:
            return f"{text}, {self.ending.value}"
        return f"{text}, and it still stands" if self.stands and not self.is_current else text

    @property
    def notes(self) -> list[str]:
        """The lines of the note, then those on rows."""
        on_rows = [f"On {redact(row.replay_id)}: {row.note}" for row in self.said.rows if row.note]
        return [without_homes(text) for text in (*self.said.note.splitlines(), *on_rows)]


@dataclass(frozen=True)
class Reply:
    """An answer to one or more rejections. Its text is safe to show."""

    file: str
    author: str
    time: str  # UTC, by the author's word
    note: str
    row: str | None  # the id of the claim that it is about
    to: tuple[str, ...]  # payload digests
    trust: Trust  # an author is often not among the signers, so this only qualifies the name

    @property
    def headline(self) -> str:
        about = f" on {self.row}" if self.row else ""
        trust = "" if self.trust is Trust.TRUSTED else f" ({self.trust})"
        return f"reply by {self.author}{trust}{about}"

    def to_json(self) -> Json:
        return {key: getattr(self, key) for key in ("author", "time", "note", "row", "trust")}


class ClaimNote(NamedTuple):
    row: str  # the claim's id
    note: str


@dataclass(frozen=True)
class Thread:
    """A rejection, with what its reviewer wrote and what was answered. Its text is safe to show."""

    rejection: Signoff
    replies: tuple[Reply, ...]  # the oldest first

    @property
    def stands(self) -> bool:
        return self.rejection.stands

    @property
    def reviewer(self) -> str:
        return without_homes(self.rejection.said.reviewer)

    @property
    def note(self) -> str:
        """On the bundle as a whole. Like every note, it may have several lines."""
        return without_homes(self.rejection.said.note)

    @property
    def claim_notes(self) -> list[ClaimNote]:
        rows = self.rejection.said.rows
        return [
            ClaimNote(redact(row.replay_id), without_homes(row.note)) for row in rows if row.note
        ]

    @property
    def is_answered(self) -> bool:
        """Whether someone other than the reviewer has the last word."""
        return bool(self.replies) and self.replies[-1].author != self.reviewer

    def to_json(self) -> Json:
        return {
            "id": self.rejection.id,
            "reviewer": self.reviewer,
            "time": without_homes(self.rejection.said.time),
            "summary": self.rejection.headline,
            "trust": self.rejection.trust,
            "stands": self.stands,
            "revised_since": self.rejection.is_revised,
            "note": self.note,
            "claim_notes": [each._asdict() for each in self.claim_notes],
            "replies": [reply.to_json() for reply in self.replies],
        }


@dataclass(frozen=True)
class DamagedRecord:
    """A file among the sign-offs that says nothing that can be believed."""

    file: str
    damage: Damage
    cause: str
    is_reply: bool = False

    @property
    def may_hide_rejection(self) -> bool:
        if REJECTION_MARK in self.file:
            return True
        return self.damage is Damage.UNREADABLE and not self.is_reply

    @property
    def headline(self) -> str:
        return f"{redact(self.file)} {without_homes(self.cause)} ({self.damage})"


@dataclass(frozen=True)
class History:
    signoffs: tuple[Signoff, ...] = ()  # the newest first
    damaged: tuple[DamagedRecord, ...] = ()
    replies: tuple[Reply, ...] = ()  # the oldest first
    knows_signers: bool = False

    def __len__(self) -> int:
        return len(self.signoffs) + len(self.damaged)

    @property
    def approvals(self) -> list[Signoff]:
        """Those that stand, trusted or not."""
        return [each for each in self.signoffs if each.stands and not each.is_rejection]

    @property
    def rejections(self) -> list[Signoff]:
        """Those that stand, trusted or not."""
        return [each for each in self.signoffs if each.stands and each.is_rejection]

    @property
    def threads(self) -> list[Thread]:
        """Every rejection, the oldest first. Those that have ended are here too: see `stands`."""
        return [self.thread(each) for each in reversed(self.signoffs) if each.is_rejection]

    def thread(self, rejection: Signoff) -> Thread:
        replies = (reply for reply in self.replies if rejection.payload_digest in reply.to)
        return Thread(rejection, tuple(replies))

    def heeds(self, signoff: Signoff) -> bool:
        """Whether a view should go by it. With no signers to ask, each is taken at its word."""
        return signoff.counts or not self.knows_signers

    def rejection(self, name: str) -> Signoff:
        """By its id."""
        for each in self.signoffs:
            if each.is_rejection and each.id == name:
                return each
        raise RefusedError(
            f"this bundle has no rejection {quote(name)}; `verify` shows each one's id and note"
        )

    def rejections_by_others(self, reviewer: str) -> list[Signoff]:
        return [each for each in self.rejections if each.said.reviewer != reviewer.strip()]
