"""Under the queue: what the selected bundle claims, and whether to believe it."""

from collections.abc import Iterator

from circuit_review.core.queue import ClaimPreview, Entry
from circuit_review.core.review.result import Tone
from circuit_review.core.wording import counted

from .lines import BAD, QUIET, STRONG, WARN, Line, clip, facts, fit, heading, line, width_of, wrap
from .verdicts import TONES, finding_lines, short_level

_LABEL = 10


def claim_text(claim: ClaimPreview) -> str:
    if claim.wording:
        return claim.wording
    if claim.path:
        return f"No wording; it claims the path {' → '.join(claim.path)}."
    return f"No wording is stated for {claim.id}."


def preview_lines(entry: Entry, name: str, width: int, height: int) -> list[Line]:
    title = heading(clip(name, width // 3, keep_end=True), width, entry.summary)
    if not entry.claims:
        findings = finding_lines(entry.findings, width)[0]
        return [title, *(findings or wrap("It is being checked…", width, QUIET))]
    standing = [*_doubt(entry, width)[:3], *facts(_review(entry), width, _LABEL)]
    return [title, *_claims(entry, width, height - 1 - len(standing)), *standing]


def _claims(entry: Entry, width: int, height: int) -> list[Line]:
    first = entry.claims[0]
    models = ", ".join(dict.fromkeys(claim.model for claim in entry.claims if claim.model))
    scope = facts([("model", models)], width, _LABEL) if models else []
    if entry.claim_count == 1:
        glyph, colour = TONES[first.tone]
        level = first.level_text if entry.level else short_level(first.level_text)
        lines = wrap(claim_text(first), width, STRONG)
        lines += [*scope, line((fit("level", _LABEL), QUIET), (f"{glyph} {level}", colour))]
        limits = facts([("limits", first.limits)], width, _LABEL) if first.limits else []
        if len(lines) + len(limits) <= height:
            lines[-1:-1] = limits
        return lines[: max(height, 1)]
    lines = [
        each for claim in entry.claims for each in wrap(claim_text(claim), width, "", _lead(claim))
    ]
    if len(lines) + len(scope) >= height:
        lines = [_clipped(claim, width) for claim in entry.claims]
        shown = len(lines) if entry.claim_count <= height else max(min(height - 1, len(lines)), 1)
        lines = lines[:shown]
    else:
        shown = len(entry.claims)
    if entry.claim_count > shown:
        lines.append(line((f"and {counted(entry.claim_count - shown, 'more claim')}", QUIET)))
    return [*lines, *scope][: max(height, 1)]


def _lead(claim: ClaimPreview) -> Line:
    glyph, colour = TONES[claim.tone]
    return line((f"{glyph} {short_level(claim.level_text):<13} ", colour))


def _clipped(claim: ClaimPreview, width: int) -> Line:
    lead = _lead(claim)
    return line(lead, clip(claim_text(claim), width - width_of(lead)))


def _doubt(entry: Entry, width: int) -> list[Line]:
    """The first finding, or else the doubt of the weakest claim in view."""
    label = fit("doubt", _LABEL)
    if entry.findings:
        finding = entry.findings[0]
        row = f"{finding.replay_id}: " if finding.replay_id and entry.claim_count > 1 else ""
        return wrap(row + finding.message, width, BAD, (label, f"{STRONG} {BAD}"))
    weakest = max(entry.claims, key=lambda claim: list(Tone).index(claim.tone))
    row = f"{weakest.id}: " if entry.claim_count > 1 else ""
    return wrap(row + weakest.doubt, width, lead=(label, f"{STRONG} {WARN}"))


def _review(entry: Entry) -> Iterator[tuple[str, str]]:
    approvals = entry.approvals
    parts = [str(entry.turn), f"{approvals} approvals" if approvals.needed > 1 else ""]
    if approvals.names:
        parts.append(f"approved by {', '.join(approvals.names)}")
    if entry.rejected_by:
        parts.append(f"rejected by {', '.join(entry.rejected_by)}")
    yield "review", "; ".join(filter(None, parts))
