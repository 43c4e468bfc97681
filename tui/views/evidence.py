"""A passport's figures, as bars and small plots."""

from collections.abc import Iterator

from circuit_review.core.jsonio import Json
from circuit_review.core.passport.types import Passport

from .lines import QUIET, Line, fit, heading, line, wrap
from .plots import Axis, curve

_BAR_GROUPS = {
    "Denoising beside noising": {
        "denoise": "denoising restores",
        "noise": "noising loses",
        "ablate_mean": "mean ablation loses",
        "ablate_zero": "zero ablation loses",
    },
    "The route": {
        "route_only": "route alone",
        "route_blocked": "receivers blocked",
        "all_blocked": "all heads blocked",
    },
    "Single against joint": {"denoise": "candidate alone", "rival_denoise": "rival alone", "joint_denoise": "both"},
}


def evidence_lines(passport: Passport, width: int) -> Iterator[Line]:
    figures = passport["figures"]
    drawn = [figures[key] for names in _BAR_GROUPS.values() for key in names if key in figures]
    axis = Axis.around([1, *(end for each in drawn for end in each["interval"] or [each["value"]])], width - 50)
    remark = "share of the gap" + ", [95% interval], pairs positive" * bool(passport["pairs"])
    for title, names in _BAR_GROUPS.items():
        if figures.keys() & names.keys() - {"denoise"}:
            yield from ([], heading(title, width, remark))
            remark = ""
            for key, name in names.items():
                if figure := figures.get(key):
                    yield line(fit(name, 20), _numbers(figure), axis.bar(figure["value"], figure["interval"]))
    for key, remark in (("interaction", "in the metric's units"), ("gap", "clean minus corrupt")):
        if key in figures:
            yield line(fit(key, 20), _numbers(figures[key]), (remark, QUIET))
    yield from _doses(passport, width)
    yield from _groups(passport, width)


def _signed(value: float) -> str:
    return f"{value:+z.2f}"


def _numbers(figure: Json) -> str:
    interval, share = figure["interval"], figure["positive_share"]
    ends = f"[{', '.join(map(_signed, interval))}]" if interval else ""
    return f"{_signed(figure['value']):>6} {ends:<15}{'' if share is None else f'{share:.0%}':>5} "


def _doses(passport: Passport, width: int) -> Iterator[Line]:
    doses = {float(name[5:]): each["value"] for name, each in passport["figures"].items() if name.startswith("dose_")}
    if doses:
        yield from ([], heading("Dose curve", width, "restoration as the patch grows"))
        yield from curve(sorted({0.0: 0.0, 1.0: passport["restoration"], **doses}.items()), min(width - 4, 64), 7)


def _groups(passport: Passport, width: int) -> Iterator[Line]:
    for column, groups in passport["groups"].items():
        yield from ([], heading(f"By {column}", width, "each pair's denoising effect"))
        axis = Axis.around([1, *(value for group in groups.values() for value in group["spread"])], width - 38)
        yield line((f"{'':<20}pairs  restores  ", QUIET), axis.scale())
        for label, group in groups.items():
            restored = f"{group['figures']['denoise']:+z.2f}" if "denoise" in group["figures"] else "no gap"
            yield line(fit(label, 19, keep_end=True), f"{group['pairs']:>6}{restored:>10}  ", axis.box(group["spread"]))
        yield from wrap("─ range, ▒ middle half, █ median", width, QUIET)
