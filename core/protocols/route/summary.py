"""The passport of a route that comes as summary figures, with no pairs."""

from ...claims.levels import WHY_NOT_SUPPORTED, Level, Support, level_rank
from ...errors import InputError
from ...evidence.measurements import Run
from ...evidence.statistics import SMALLEST_GAP, rounded
from ...evidence.tables import LARGEST_VALUE
from ...jsonio import Json, finite
from .. import thresholds
from ..criteria import GAP
from ..passport import Figure, Passport
from .figures import BASELINE_SPREAD, INTERACTION
from .grading import route_charts
from .ladder import mechanism_grade

_PATCHES = {
    "patch_candidate": Run.DENOISE,
    "patch_rival": Run.RIVAL,
    "patch_joint": Run.JOINT,
    "route_blocked_patch": Run.ROUTE_BLOCKED,
}
_REQUIRED = ("clean", "corrupt", "patch_candidate", "ablate_candidate")
_OPTIONAL = (
    "patch_rival",
    "patch_joint",
    "route_blocked_patch",
    "holdout_restoration",
    BASELINE_SPREAD,
)


def summary_runs(summary: Json, file: str) -> dict[str, float]:
    """The keys that are known, and no others."""
    if "nodes" in summary and "links" in summary:
        raise InputError(file, "is an attribution graph, which `circuit-review score` reads")
    runs = {}
    for key in (*_REQUIRED, *_OPTIONAL):
        number = finite(summary.get(key))
        if number is not None and abs(number) < LARGEST_VALUE:
            runs[key] = number
        elif key in _REQUIRED or summary.get(key) is not None:
            raise InputError(
                file,
                f"the summary's `{key}` is {'not a usable number' if key in summary else 'missing'}",
            )
    if runs.get(BASELINE_SPREAD, 0) < 0:
        raise InputError(file, "the summary's `baseline_spread` is negative")
    if abs(runs["clean"] - runs["corrupt"]) < SMALLEST_GAP:
        raise InputError(file, "clean and corrupt are equal, so no effect can be normalised")
    return runs


def summary_passport(summary: Json, file: str, sign: int = 1) -> Passport:
    runs = summary_runs(summary, file)
    gap = runs["clean"] - runs["corrupt"]
    values = {
        run.value: (runs[key] - runs["corrupt"]) / gap
        for key, run in _PATCHES.items()
        if key in runs
    }
    values |= {GAP: gap, Run.NOISE.value: (runs["clean"] - runs["ablate_candidate"]) / gap}
    if Run.RIVAL in values and Run.JOINT in values:
        values[INTERACTION] = (values[Run.JOINT] - values[Run.DENOISE] - values[Run.RIVAL]) * gap
    values = {name: rounded(value) for name, value in values.items()}
    denoise, noise, blocked = (
        sign * values[Run.DENOISE],
        sign * values[Run.NOISE],
        values.get(Run.ROUTE_BLOCKED),
    )
    if abs(values[GAP]) < thresholds.MIN_GAP:
        grade, support = Level.INVALID, Support.NO_CONTRAST
    elif max(denoise, noise) < thresholds.MIN_EFFECT:
        grade, support = (
            Level.PATTERN,
            Support.OPPOSITE if denoise <= -thresholds.MIN_EFFECT else Support.ABSENT,
        )
    else:
        held_out, spread = runs.get("holdout_restoration"), runs.get(BASELINE_SPREAD)
        grade = mechanism_grade(denoise, blocked and sign * blocked, held_out, spread)
        support = Support.INCONCLUSIVE
    sentence = (
        "A summary earns a grade but no stamps, so its level stays low. Give per-pair evidence."
    )
    unused = len(summary.keys() - {*_REQUIRED, *_OPTIONAL})
    return Passport(
        sentence=f"Not supported: {WHY_NOT_SUPPORTED[support]}."
        if support.is_refuted
        else sentence,
        grade=grade,
        level=min(grade, Level.PATTERN, key=level_rank),
        support=support,
        headline={
            "restoration": values[Run.DENOISE],
            "necessity_loss": values[Run.NOISE],
            "blocked_restoration": blocked,
            INTERACTION: values.get(INTERACTION),
            BASELINE_SPREAD: runs.get(BASELINE_SPREAD),
        },
        main_figure=Run.DENOISE.value,
        figures={name: Figure(value) for name, value in values.items()},
        charts=tuple(chart for chart in route_charts(values) if chart.bars),
        notes=(f"Keys that are not a summary's, and were not used: {unused}.",) if unused else (),
    )
