"""The two-mediator lab."""

from circuit_review.core.errors import InputError
from circuit_review.core.protocols.route.lab import KNOBS, PRESETS, Lab

from .lines import QUIET, STRONG, WARN, Line, fit, line, wrap
from .passport import ladder
from .plots import Axis

DISCLAIMER = "A made-up system: it validates no real circuit."
_KNOB_MEANINGS = {
    "interaction": "below 0 like OR, above 0 like AND",
    "backup": "how much B grows when A is ablated",
    "magnitude": "patch size, in natural differences",
    "bypass": "share of A that avoids the receiver",
    "weight_a": "A's own effect",
    "weight_b": "B's own effect",
}


def knob_lines(lab: Lab) -> list[Line]:
    return [
        line(
            fit(knob, 12),
            f"{getattr(lab, knob):+.2f} ",
            Axis(low, high, 21).bar(getattr(lab, knob)),
            (f"  {_KNOB_MEANINGS[knob]}", QUIET),
        )
        for knob, (low, high, _) in KNOBS.items()
    ]


def lesson_lines(preset: str | None, width: int) -> list[Line]:
    if preset is None:
        choices = "  ".join(f"{number} {name}" for number, name in enumerate(PRESETS, 1))
        return [
            line(("output = weight_a·A + weight_b·B + interaction·A·B", STRONG)),
            line((choices, QUIET)),
            [],
        ]
    return [
        line((preset, STRONG)),
        *(each for text in PRESETS[preset][1:] for each in wrap(text, width)),
    ]


def result_lines(lab: Lab, width: int) -> list[Line]:
    runs = lab.runs()
    axis = Axis.around([1, *runs.values()], min(width - 20, 70))
    bars = [
        line(fit(name, 12), f"{value + 0.0:+6.2f} ", axis.bar(value))
        for name, value in runs.items()
    ]
    try:
        passport = lab.passport()
    except InputError as error:
        return [*bars, *wrap(f"No grade: {error.cause}.", width, WARN)]
    names = {
        "restoration": "restoration",
        "necessity loss": "necessity_loss",
        "blocked": "blocked_restoration",
    }
    keys = {label: passport.headline[name] or 0.0 for label, name in names.items()}
    figures = ", ".join(f"{name} {value:+.2f}" for name, value in keys.items())
    return [
        *bars,
        line((fit("claim on A", 13), QUIET), figures),
        *ladder(passport.grade, "grade", width),
    ]
