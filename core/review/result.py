"""The frozen outcome of a check. Everything in it is safe to print and to store."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from ..claims.description import Description
from ..claims.levels import NOT_SUPPORTED, EvidenceState, Level, Support, level_rank
from ..codes import GATES
from ..jsonio import Json
from ..wording import counted

if TYPE_CHECKING:
    from ..protocols.passport import Passport

    OptionalPassport = Passport | None
else:
    OptionalPassport = object  # naming the real type would slow every check


class Status(StrEnum):
    PASS = "pass"
    BLOCKED = "blocked"
    ERROR = "error"

    @property
    def exit_code(self) -> int:
        return list(Status).index(self)


class Tone(StrEnum):
    """How a view colours a claim or a bundle, from best to worst. It must say so in words too."""

    SUPPORTED = "supported"  # green
    UNPROVEN = "unproven"  # amber: well formed, but its evidence does not show all of it
    REFUSED = "refused"  # red: blocked, unusable or not supported


_NOT_GRADABLE = "not gradable"
_WITHOUT_LEVEL = {EvidenceState.NONE: "no evidence", EvidenceState.INVALID: "invalid evidence"}


class Finding(NamedTuple):
    error_code: str
    gate: str
    replay_id: str | None
    row: int | None
    file: str
    pointer: str
    line: int | None
    message: str
    fix: str

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    @property
    def brief(self) -> str:
        return self.message if self.file == "." else f"{self.place}: {self.message}"


class RowReview(NamedTuple):
    """One claim."""

    replay_id: str
    failed_gates: tuple[str, ...]
    path_count: int | None
    strongest_path: tuple[str, ...]
    cited_files: int
    cited_files_absent: int
    evidence: EvidenceState
    passport: OptionalPassport
    graph: Json | None
    claim: Description | None  # None for a Plectis row, which states none
    remarks: tuple[str, ...]

    @property
    def status(self) -> Status:
        return Status.BLOCKED if self.failed_gates else Status.PASS

    @property
    def gates(self) -> dict[str, str]:
        return {gate: "blocked" if gate in self.failed_gates else "pass" for gate in GATES}

    @property
    def level(self) -> Level | None:
        return self.passport.level if self.passport else None

    @property
    def is_refuted(self) -> bool:
        return self.passport is not None and self.passport.support.is_refuted

    @property
    def is_shown_in_part(self) -> bool:
        return self.passport is not None and self.passport.support is Support.PARTIAL

    @property
    def tone(self) -> Tone:
        if self.failed_gates or self.is_refuted or self.evidence is EvidenceState.EDITED:
            return Tone.REFUSED
        is_supported = self.passport is not None and self.passport.support is Support.SUPPORTED
        return Tone.SUPPORTED if is_supported else Tone.UNPROVEN

    @property
    def doubt(self) -> str:
        """The strongest reason not to believe the claim, apart from any finding."""
        if self.passport:
            return self.passport.doubt
        if self.cited_files_absent:
            absent = f"{self.cited_files_absent} of its {counted(self.cited_files, 'cited file')}"
            return f"There is no evidence to grade, and {absent} are absent."
        return "There is no evidence to grade: the gates show only that it is well formed."

    @property
    def has_table(self) -> bool:
        """Whether it has per-pair evidence, which a replay can measure again."""
        return self.passport is not None and self.passport.pairs > 0

    @property
    def level_text(self) -> str:
        if self.passport is None:
            return _WITHOUT_LEVEL.get(self.evidence, _NOT_GRADABLE)
        level = NOT_SUPPORTED if self.is_refuted else self.passport.level.value
        return f"edited: {level}" if self.evidence is EvidenceState.EDITED else level


class Review(NamedTuple):
    status: Status
    bundle_digest: str | None
    findings: tuple[Finding, ...]
    rows: tuple[RowReview, ...]
    inputs: dict[str, str]
    cited_files: int = 0
    cited_files_absent: int = 0
    toy: Json | None = None
    verified_modules: tuple[tuple[str, str], ...] = ()  # (id, material class)
    # Whether each case was refused; None where none were run.
    negative_cases: dict[str, bool] | None = None
    strict: bool = False
    min_level: Level | None = None
    claim_files: Sequence[str] = ()  # those of `inputs` that are claims or evidence

    @property
    def rows_passed(self) -> int:
        return sum(not row.failed_gates for row in self.rows)

    @property
    def failing_gates(self) -> list[str]:
        return list(dict.fromkeys(finding.gate for finding in self.findings))

    @property
    def tone(self) -> Tone:
        """The worst of its claims'."""
        if self.status is not Status.PASS:
            return Tone.REFUSED
        return max((row.tone for row in self.rows), key=list(Tone).index)

    @property
    def level_text(self) -> str:
        """Of its claims, from the weakest to the strongest where they differ."""
        if not self.rows:
            return "no evidence"
        ranks = [-2 if row.is_refuted else level_rank(row.level) for row in self.rows]
        weakest, strongest = (self.rows[ranks.index(end(ranks))].level_text for end in (min, max))
        return weakest if weakest == strongest else f"{weakest} to {strongest}"

    @property
    def counts(self) -> str:
        if self.status is Status.ERROR:
            return "nothing was judged"
        noun = "claims" if any(row.claim for row in self.rows) else "rows"
        parts = [f"{self.rows_passed} of {len(self.rows)} {noun} pass"]
        wide = sum(finding.gate == "bundle" for finding in self.findings)
        if wide:
            parts.append(counted(wide, "bundle-wide finding"))
        parts.append(f"{self.cited_files_absent} of {self.cited_files} cited files absent")
        return ", ".join(parts)

    @property
    def summary(self) -> str:
        """What goes beside the verdict, so that a pass never reads as more than it is."""
        if self.status is Status.ERROR:
            return self.counts
        level = self.level_text
        if level == _NOT_GRADABLE:
            level = f"no evidence ({level})"
        return f"{level}; {self.counts}"


class Checked(NamedTuple):
    """A review, with the two facts that depend on where and when it was asked for."""

    path: str
    review: Review
    receipt_reused: bool = False


def worst_status(results: Iterable[Checked]) -> Status:
    return max((result.review.status for result in results), key=lambda status: status.exit_code)
