"""A sign-off as it has been judged against the present files and the allowed signers."""

from dataclasses import dataclass
from enum import Enum, StrEnum

from ..privacy import redact, scrub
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
        text = f"{self.said.decision.past_tense} by {scrub(self.said.reviewer)} ({self.state})"
        if self.ending:
            return f"{text}, {self.ending.value}"
        return f"{text}, and it still stands" if self.stands and not self.is_current else text

    @property
    def notes(self) -> list[str]:
        """The lines of the note, then those on rows."""
        on_rows = [f"On {redact(row.replay_id)}: {row.note}" for row in self.said.rows if row.note]
        return [scrub(text) for text in (*self.said.note.splitlines(), *on_rows)]


@dataclass(frozen=True)
class DamagedRecord:
    """A file among the sign-offs that says nothing that can be believed."""

    file: str
    damage: Damage
    cause: str

    @property
    def may_hide_rejection(self) -> bool:
        return self.damage is Damage.UNREADABLE or REJECTION_MARK in self.file

    @property
    def headline(self) -> str:
        return f"{redact(self.file)} {self.cause} ({self.damage})"


@dataclass(frozen=True)
class History:
    signoffs: tuple[Signoff, ...] = ()  # the newest first
    damaged: tuple[DamagedRecord, ...] = ()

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

    def rejections_by_others(self, reviewer: str) -> list[Signoff]:
        return [each for each in self.rejections if each.said.reviewer != reviewer.strip()]
