"""A passport: first the level and what holds it there, then the evidence."""

from collections.abc import Iterator

from circuit_review.core.jsonio import Json
from circuit_review.core.passport.levels import STAMPS_NEEDED
from circuit_review.core.passport.types import FAILED, GRANTED, JUSTIFIES, LEVELS, Passport, level_rank
from circuit_review.core.review import counted

from .evidence import evidence_lines
from .lines import BAD, GOOD, QUIET, STRONG, WARN, Line, facts, fit, heading, line, mark, width_of, wrap
from .plots import Axis
from .verdicts import SHORT_LEVELS

_HOLDS = {GRANTED: True, FAILED: False}
_LABEL = 13


def passport_lines(passport: Passport, width: int) -> list[Line]:
    lines = [*_summary(passport, width)]
    for note in passport["notes"]:
        lines += wrap(note, width, lead=(fit("note", _LABEL), QUIET))
    return [*lines, *_stamps(passport, width), *evidence_lines(passport, width), *_scope(passport["claim"], width)]


def ladder(level: str, label: str, width: int) -> list[Line]:
    reached = level_rank(level)
    steps = [line((fit(label, _LABEL), QUIET))]
    for rank, name in enumerate(LEVELS[1:], 1):
        style = f"{STRONG} {GOOD}" if rank == reached else GOOD if rank < reached else QUIET
        steps.append(
            line((" ─ " * (rank > 1), QUIET), (("● " if rank <= reached else "○ ") + SHORT_LEVELS[name], style))
        )
    verdict = line(" " * _LABEL, (level, STRONG))
    return [line(*steps), *wrap(f"may justify {JUSTIFIES[level]}", width, lead=line(verdict, ": "))]


def _summary(passport: Passport, width: int) -> Iterator[Line]:
    if wording := passport["claim"].get("wording"):
        yield from wrap(wording, width, lead=(fit("claim", _LABEL), QUIET))
    if not passport["stamps"]:
        yield from ladder(passport["grade"], "grade", width)
    yield from ladder(passport["level"], "level", width)
    if passport["stamps"]:
        words = [line(mark(_HOLDS.get(status)), stamp + " ") for stamp, status in passport["stamps"].items()]
        label = line((fit("stamps", _LABEL), QUIET))
        yield line(label, *words) if width_of(line(label, *words)) <= width + 1 else line(*words)
    yield from _obstacles(passport, width)
    status = passport["evidence_status"]
    extent = (
        ", " + counted(passport["pairs"], f"{passport['split']} pair") if passport["pairs"] else ", summary figures"
    )
    remark = ", not replayed by you" * (status == "recorded")
    style = BAD if "failed" in status else GOOD if status == "replayed" else ""
    yield from wrap(status + remark + extent, width, style, (fit("evidence", _LABEL), QUIET))


def _obstacles(passport: Passport, width: int) -> Iterator[Line]:
    """The tests that stand between the claim and the next level."""
    following = [level for level in STAMPS_NEEDED if level_rank(level) > level_rank(passport["level"])][:1]
    stamps = [stamp for level in following for stamp in STAMPS_NEEDED[level]]
    open_tests = [(s, test) for s in stamps for test in passport["tests"].get(s, []) if test["status"] != GRANTED]
    for place, (stamp, test) in enumerate(sorted(open_tests, key=lambda each: each[1]["status"] != FAILED)[:3]):
        if test["status"] != FAILED:
            text = f"{stamp}: {test['name']} is untested"
        elif test["value"] is None:
            text = f'{stamp}: "{test["name"]} {test["rule"]}" does not hold'
        else:
            text = f"{stamp}: {test['name']} is {_value(test)}, and must be {test['rule']}"
        style = BAD if test["status"] == FAILED else WARN
        yield from wrap(text, width, style, (fit("" if place else "held back by", _LABEL), QUIET))


def _value(test: Json) -> str:
    """With more digits where two would make a failed test look passed."""
    value, bound = test["value"], float(test["rule"].split()[1])
    return f"{value:.4g}" if abs(value) >= 1e4 or 0 < abs(value - bound) < 0.005 else f"{round(value, 2) + 0.0:.2f}"


def _stamps(passport: Passport, width: int) -> Iterator[Line]:
    if not passport["tests"]:
        return
    yield from ([], heading("Stamps", width, "┃ marks the threshold, which is a convention"))
    for stamp, tests in passport["tests"].items():
        status = passport["stamps"][stamp]
        glyph, style = mark(_HOLDS.get(status))
        yield line((f"{glyph}{stamp} {status}", f"{STRONG} {style}"))
        for test in tests:
            start = line("  ", mark(_HOLDS.get(test["status"])))
            if test["value"] is None:
                yield line(
                    start, f"{test['name']} {test['rule']}", (" (untested)" * (test["status"] not in _HOLDS), WARN)
                )
            else:
                bound = float(test["rule"].split()[1])
                axis = Axis.around([test["value"], 1], min(width - 52, 40))
                figures = line(f"{_value(test):>7}", (f"  needs {test['rule']:<8}", QUIET))
                yield line(start, fit(test["name"], 24), figures, axis.bar(test["value"], threshold=bound))
            if test["experiment"]:
                yield from wrap(test["experiment"], width, lead=("    next: ", STRONG))


def _scope(claim: Json, width: int) -> Iterator[Line]:
    yield from ([], heading("Scope", width))
    pairs = [(key.replace("prompt_digest", "prompts"), text) for key, text in claim.get("scope", {}).items()]
    pairs += [(key, " ".join(claim[key])) for key in ("candidate", "receivers", "rival") if claim.get(key)]
    pairs += [
        (key.replace("receiver_input", "through"), claim[key])
        for key in ("receiver_input", "position", "limits")
        if key in claim
    ]
    yield from facts(pairs, width, _LABEL) or wrap("None is stated; `pack` adds one from claims.toml.", width, WARN)
