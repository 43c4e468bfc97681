"""A passport: first what the evidence shows and what holds the claim back, then the evidence."""

from collections.abc import Iterator

from circuit_review.core.claims.description import Description
from circuit_review.core.claims.levels import JUSTIFIES, NOT_SUPPORTED, Level, level_rank
from circuit_review.core.protocols.passport import Criterion, Freezing, Passport, Standing
from circuit_review.core.wording import counted

from .evidence import evidence_lines
from .lines import (
    BAD,
    GOOD,
    QUIET,
    STRONG,
    WARN,
    Line,
    facts,
    fit,
    heading,
    line,
    mark,
    width_of,
    wrap,
)
from .plots import Axis
from .verdicts import SHORT_LEVELS

_HOLDS = {Standing.GRANTED: True, Standing.FAILED: False, Standing.UNTESTED: None}
_LABEL = 13
_OBSTACLES_SHOWN = 3


def passport_lines(passport: Passport, width: int) -> list[Line]:
    return [
        *verdict_lines(passport, width),
        *evidence_lines(passport, width),
        *_stamps(passport, width),
        *_scope(passport.claim, width),
    ]


def verdict_lines(passport: Passport, width: int) -> list[Line]:
    notes = facts((("note", note) for note in passport.notes), width, _LABEL)
    return [*_summary(passport, width), *notes]


def ladder(level: Level, label: str, width: int) -> list[Line]:
    reached = level_rank(level)
    steps = [line((fit(label, _LABEL), QUIET))]
    for rank, name in enumerate(list(Level)[1:], 1):
        style = f"{STRONG} {GOOD}" if rank == reached else GOOD if rank < reached else QUIET
        step = ("● " if rank <= reached else "○ ") + SHORT_LEVELS[name]
        steps.append(line((" ─ " if rank > 1 else "", QUIET), (step, style)))
    verdict = line(" " * _LABEL, (level, STRONG))
    return [line(*steps), *wrap(f"may justify {JUSTIFIES[level]}", width, lead=line(verdict, ": "))]


def _labelled(label: str, text: str, width: int, style: str = "") -> list[Line]:
    return wrap(text, width, style, (fit(label, _LABEL), QUIET))


def _summary(passport: Passport, width: int) -> Iterator[Line]:
    is_refuted = passport.support.is_refuted
    yield from wrap(passport.sentence, width, f"{STRONG} {BAD}" if is_refuted else STRONG)
    if passport.claim and passport.claim.wording:
        yield from _labelled("claim", passport.claim.wording, width)
    if is_refuted:
        yield from _labelled("level", f"✗ {NOT_SUPPORTED} ({passport.level})", width, BAD)
    else:
        if passport.figures and not passport.criteria:
            yield from ladder(passport.grade, "grade", width)
        yield from ladder(passport.level, "level", width)
    if passport.criteria:
        words = [
            line(mark(_HOLDS[standing]), stamp + " ") for stamp, standing in passport.stamps.items()
        ]
        label = line((fit("stamps", _LABEL), QUIET))
        yield line(label, *words) if width_of(line(label, *words)) <= width + 1 else line(*words)
    for place, criterion in enumerate(passport.obstacles[:_OBSTACLES_SHOWN]):
        style = BAD if criterion.standing is Standing.FAILED else WARN
        yield from _labelled(
            "" if place else "held back by",
            f"{criterion.stamp}: {criterion.shortfall}",
            width,
            style,
        )
    yield from _provenance(passport, width)


def _provenance(passport: Passport, width: int) -> Iterator[Line]:
    status = passport.evidence_status
    parts = [f"{status}, not replayed by you" if status == "recorded" else status]
    if passport.pairs:
        parts.append(counted(passport.pairs, f"{passport.split} pair"))
    if passport.freezing is not Freezing.NEVER:
        parts.append(passport.freezing)
    style = BAD if "failed" in status else GOOD if status == "replayed" else ""
    yield from _labelled("evidence", ", ".join(parts), width, style)


def _stamps(passport: Passport, width: int) -> Iterator[Line]:
    if passport.criteria:
        yield from ([], heading("Stamps", width, "┃ marks the threshold, which is a convention"))
    for stamp, standing in passport.stamps.items():
        glyph, style = mark(_HOLDS[standing])
        yield line((f"{glyph}{stamp} {standing}", f"{STRONG} {style}"))
        for criterion in passport.criteria:
            if criterion.stamp is stamp:
                yield from _criterion(criterion, width)


def _criterion(criterion: Criterion, width: int) -> Iterator[Line]:
    start, value, bound = (
        line("  ", mark(_HOLDS[criterion.standing])),
        criterion.value,
        criterion.bound,
    )
    if value is None or bound is None:
        untested = " (untested)" if criterion.standing is Standing.UNTESTED else ""
        yield line(start, f"{criterion.name} {bound or criterion.rule}", (untested, WARN))
    else:
        axis = Axis.around([value, bound.limit, 1], min(width - 56, 40))
        figures = line(f"{criterion.value_text:>7}", (f"  needs {bound!s:<9}", QUIET))
        yield line(start, fit(criterion.name, 26), figures, axis.bar(value, threshold=bound.limit))
    if criterion.standing is not Standing.GRANTED:
        yield from wrap(criterion.advice, width, lead=("    next: ", STRONG))


def _scope(claim: Description | None, width: int) -> Iterator[Line]:
    yield from ([], heading("Scope", width))
    if claim is None:
        yield from wrap("None is stated; `pack` adds one from claims.toml.", width, WARN)
        return
    stated = claim.scope | claim.parts | ({"limits": claim.limits} if claim.limits else {})
    yield from facts(
        ((key.replace("_", " "), text) for key, text in stated.items()),
        width,
        min(max(map(len, [*stated, ""])) + 2, 22),
    )
