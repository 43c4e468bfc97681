"""Under the queue: what the selected bundle claims, and whether to believe it."""

from collections.abc import Iterator

from circuit_review.core.queue import ClaimPreview, Entry
from circuit_review.core.review.result import Tone
from circuit_review.core.wording import counted

from .lines import BAD, QUIET, STRONG, WARN, Line, clip, facts, fit, heading, line, width_of, wrap
from .verdicts import TONES, finding_lines, level_words, short_level

_LABEL = 10


def claim_text(claim: ClaimPreview) -> str:
    if claim.wording:
        return claim.wording
    if claim.path:
        return f"No wording; it claims the path {' → '.join(claim.path)}."
    return f"No wording is stated for {claim.id}."


def preview_lines(entry: Entry, name: str, width: int, height: int) -> list[Line]:
    name = clip(name, width // 3, keep_end=True)
    title = heading(name, width, clip(entry.summary, width - len(name) - 3))
    if not entry.claims:
        findings = finding_lines(entry.findings, width)[0]
        return [title, *(findings or wrap("It is being checked…", width, QUIET))]
    standing = [*_doubt(entry, width)[:3], *facts(_review(entry), width, _LABEL)]
    room = max(height - 1 - len(standing), 1)
    if entry.claim_count == 1:
        return [title, *_one_claim(entry.claims[0], width)[:room], *standing]
    in_full = list(_every_claim(entry, width))
    if not entry.findings and len(in_full) < height:
        return [title, *in_full]
    return [title, *_claim_list(entry, width, room), *standing]


def _one_claim(claim: ClaimPreview, width: int) -> list[Line]:
    glyph, colour = TONES[claim.tone]
    scope = [("model", claim.model), ("limits", claim.limits)]
    return [
        *wrap(claim_text(claim), width, STRONG),
        line((fit("level", _LABEL), QUIET), (f"{glyph} {level_words(claim.level_text)}", colour)),
        *facts([(label, text) for label, text in scope if text], width, _LABEL),
    ]


def _every_claim(entry: Entry, width: int) -> Iterator[Line]:
    yield from facts(_review(entry), width, _LABEL)
    for claim in entry.claims:
        yield from ([], *_one_claim(claim, width))
        yield from wrap(claim.doubt, width, lead=(fit("doubt", _LABEL), f"{STRONG} {WARN}"))
    yield from _unlisted(entry.claim_count - len(entry.claims))


def _claim_list(entry: Entry, width: int, height: int) -> list[Line]:
    """Whole sentences where all fit, or else a line for each of the first claims."""
    claims = entry.claims
    whole = [each for claim in claims for each in wrap(claim_text(claim), width, "", _lead(claim))]
    whole += _unlisted(entry.claim_count - len(claims))
    if len(whole) <= height:
        return whole
    if entry.claim_count > height:
        claims = claims[: max(height - 1, 1)]
    lines = [_clipped(claim, width) for claim in claims]
    return [*lines, *_unlisted(entry.claim_count - len(claims))]


def _unlisted(count: int) -> list[Line]:
    return [line((f"and {counted(count, 'more claim')}", QUIET))] if count else []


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
    parts = [f"{approvals} approvals"] if approvals.needed > 1 else []
    if approvals.names:
        parts.append(f"approved by {', '.join(approvals.names)}")
    if entry.rejected_by:
        parts.append(f"rejected by {', '.join(entry.rejected_by)}")
    if entry.replays_owed:
        parts.append(f"{counted(entry.replays_owed, 'claim')} to replay")
    if parts:
        yield "review", "; ".join([entry.turn, *parts])
