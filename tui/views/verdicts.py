"""A bundle's verdict, its table of rows and its findings."""

import os
from collections.abc import Sequence

from circuit_review.core.claims.levels import Level
from circuit_review.core.codes import GATES, PREFIX
from circuit_review.core.privacy import scrub
from circuit_review.core.review.result import Finding, Review, RowReview, Status, Tone
from circuit_review.core.signoff.progress import Approvals
from circuit_review.core.signoff.state import SignoffState

from .lines import BAD, GOOD, QUIET, STRONG, WARN, Line, clip, fit, line, spread, width_of, wrap

SHORT_LEVELS: dict[str, str] = {
    Level.INVALID: "no contrast",
    Level.PATTERN: "pattern",
    Level.CONTRIBUTOR: "contributor",
    Level.SLICE: "slice",
    Level.STABLE: "stable",
}
TONES = {Tone.SUPPORTED: ("●", GOOD), Tone.UNPROVEN: ("○", WARN), Tone.REFUSED: ("✗", BAD)}
_SIGNOFF_COLOURS = {
    SignoffState.NOT_SIGNED: "",
    SignoffState.STALE: WARN,
    SignoffState.APPROVED: GOOD,
    SignoffState.APPROVED_UNTRUSTED: WARN,
    SignoffState.APPROVED_UNSIGNED: WARN,
}
_GATE_WIDTHS = {gate: max(len(gate), 6) + 2 for gate in GATES}


def folder_name(path: str) -> str:
    return scrub(os.path.basename(os.path.abspath(path)))


def verdict(status: str, tone: Tone | None) -> tuple[str, str]:
    """A pass is green only where the evidence supports every claim."""
    if status == Status.ERROR:
        return "! ERROR", BAD
    if tone is None:
        return f"… {status}", QUIET
    glyph, colour = TONES[tone]
    return f"{glyph} {status.upper()}", colour


def level_words(text: str) -> str:
    """Evidence that cannot be graded shows a reviewer as little as none."""
    return text.replace("not gradable", "no evidence")


def short_level(text: str) -> str:
    for name, short in SHORT_LEVELS.items():
        text = text.replace(name, short)
    return level_words(text).replace("invalid evidence", "invalid")


def badge(review: Review, room: int) -> tuple[str, str]:
    text, colour = verdict(review.status, review.tone)
    if review.status is not Status.ERROR:
        level = level_words(review.level_text)
        text += f", {level if len(level) <= room else short_level(level)}"
    return f" {text} ", f"reverse {STRONG} {colour}"


def review_word(
    state: SignoffState, approvals: Approvals, rejected_by: Sequence[str]
) -> tuple[str, str]:
    """Who has decided what, in a few words. Too few approvals never read as approved."""
    colour = _SIGNOFF_COLOURS.get(state, BAD)
    names = ", ".join(approvals.names)
    if state is SignoffState.REJECTED and rejected_by:
        return f"rejected by {', '.join(rejected_by)}", colour
    if state is SignoffState.APPROVED and approvals.are_enough:
        return f"approved by {names}", colour
    if state is SignoffState.APPROVED:
        return f"{approvals}: {names}", WARN
    if names and not approvals.are_enough:
        return f"{approvals}: {names} ({state.removeprefix('approved, ')})", colour
    return state.value, colour


def header_lines(name: str, review: Review, signoff: tuple[str, str], width: int) -> list[Line]:
    word, colour = signoff
    right = line((clip(word, width // 3), colour), "  ", badge(review, width // 3))
    title = line(" ", (clip(name, width - width_of(right) - 3, keep_end=True), STRONG))
    summary = line("  ", review.counts, "  ")
    if width_of(title + summary + right) <= width:
        lines = [spread(title + summary, right, width)]
    else:
        lines = [spread(title, right, width), line(" ", clip(review.counts, width - 1))]
    wide = [finding for finding in review.findings if finding.row is None]
    if wide:
        more = f" (+{len(wide) - 1} more)" if wide[1:] else ""
        message = clip(wide[0].brief, width - 17 - len(more))
        lines.append(line((" ✗ whole bundle: ", f"{STRONG} {BAD}"), message, more))
    return lines


class RowTable:
    def __init__(self, longest_id: int, width: int) -> None:
        room = width - sum(_GATE_WIDTHS.values()) - 5
        self._full_levels = room - longest_id >= len(Level.CONTRIBUTOR)
        self._id_width = max(min(max(longest_id, 5), room - len("not supported")), 6)

    def head(self, title: str) -> Line:
        gates = "".join(gate.ljust(width) for gate, width in _GATE_WIDTHS.items())
        return line((f"{fit(title, self._id_width + 2)} {gates}level", QUIET))

    def row(self, row: RowReview, marks: str) -> Line:
        """A gate that holds is green only for a supported claim: alone, it shows nothing true."""
        glyph, colour = TONES[row.tone]
        passed = GOOD if row.tone is Tone.SUPPORTED else QUIET
        cells = (
            ("✗ FAIL".ljust(width), f"{STRONG} {BAD}")
            if gate in row.failed_gates
            else ("✓ pass".ljust(width), passed)
            for gate, width in _GATE_WIDTHS.items()
        )
        level = (level_words if self._full_levels else short_level)(row.level_text)
        return line(
            fit(row.replay_id, self._id_width, keep_end=True),
            (f"{marks:^3}", f"{STRONG} {WARN}"),
            *cells,
            (f"{glyph} {level}", colour),
        )


def finding_lines(
    findings: Sequence[Finding], width: int, name_rows: bool = False
) -> tuple[list[Line], list[int]]:
    """The lines, and where each finding starts."""
    lines: list[Line] = []
    starts = []
    for finding in findings:
        starts.append(len(lines))
        code = line(("✗ " + finding.error_code.removeprefix(PREFIX), f"{STRONG} {BAD}"), "  ")
        place = finding.place + (", whole bundle" if finding.row is None else "")
        lines.append(line(code, (clip(place, width - width_of(code), keep_end=True), QUIET)))
        row = f"Row {finding.replay_id}: " if name_rows and finding.replay_id else ""
        lines += wrap(row + finding.message, width, lead="  ")
        lines += wrap(finding.fix, width, lead=("  Fix: ", STRONG))
    return lines, starts
