"""The frozen outcome of a check. Everything in it is safe to print and to store."""

from collections.abc import Sequence
from typing import NamedTuple

from .codes import GATES
from .jsonio import Json
from .passport.types import Passport

PASS, BLOCKED, ERROR = "pass", "blocked", "error"
EXIT_CODES = {PASS: 0, BLOCKED: 1, ERROR: 2}


class Options(NamedTuple):
    strict: bool = False
    min_level: str | None = None
    run_negative_cases: bool | None = None  # None: when the bundle holds some, or a folder of them is given
    negative_cases_dir: str | None = None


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
    replay_id: str
    failed_gates: tuple[str, ...]
    path_count: int | None
    strongest_path: tuple[str, ...]
    cited_files: int
    cited_files_absent: int
    evidence: str  # "graded", "invalid", "ungradable" or "none"
    passport: Passport | None
    graph: Json | None

    @property
    def status(self) -> str:
        return BLOCKED if self.failed_gates else PASS

    @property
    def gates(self) -> dict[str, str]:
        return {gate: BLOCKED if gate in self.failed_gates else PASS for gate in GATES}

    @property
    def level(self) -> str | None:
        return self.passport["level"] if self.passport else None

    @property
    def level_text(self) -> str:
        return self.level or {"none": "no evidence", "invalid": "invalid evidence"}.get(self.evidence, "not gradable")


class Review(NamedTuple):
    status: str
    bundle_digest: str | None
    findings: tuple[Finding, ...]
    rows: tuple[RowReview, ...]
    inputs: dict[str, str]
    cited_files: int = 0
    cited_files_absent: int = 0
    toy: Json | None = None
    verified_modules: tuple[tuple[str, str], ...] = ()  # (id, material class)
    negative_cases: dict[str, bool] | None = None  # whether each case was refused; None where none were run
    strict: bool = False
    min_level: str | None = None
    claim_files: Sequence[str] = ()  # those of `inputs` that are claims or evidence

    @property
    def rows_passed(self) -> int:
        return sum(not row.failed_gates for row in self.rows)

    @property
    def failing_gates(self) -> list[str]:
        return list(dict.fromkeys(finding.gate for finding in self.findings))

    @property
    def summary(self) -> str:
        """What goes beside the verdict, so that a pass never reads as more than it is."""
        if self.status == ERROR:
            return "nothing was judged"
        parts = [f"{self.rows_passed} of {len(self.rows)} rows pass"]
        if wide := sum(finding.gate == "bundle" for finding in self.findings):
            parts.append(counted(wide, "bundle-wide finding"))
        parts.append(f"{self.cited_files_absent} of {self.cited_files} cited files absent")
        return ", ".join(parts)


class Checked(NamedTuple):
    """A review, with the two facts that depend on where and when it was asked for."""

    path: str
    review: Review
    receipt_reused: bool = False


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def worst_status(results: list[Checked]) -> str:
    return max((result.review.status for result in results), key=EXIT_CODES.__getitem__)
