"""The tests behind the six stamps."""

import operator
from collections.abc import Iterator
from itertools import pairwise

from ..bundle.rows import given
from ..jsonio import Json, strings
from . import levels
from .claim import is_frozen
from .figures import Figures
from .levels import rounded
from .table import LOSS_RUNS, dose_name, split_name
from .types import FAILED, GRANTED, UNTESTED, claim_scope

SCOPE_KEYS = ("model", "revision", "behaviour", "prompt_digest", "metric", "grain")
_RELATIONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt}


def stamp_tests(figures: Figures, claim: Json) -> dict[str, list[Json]]:
    value = {name: figure["value"] for name, figure in figures.reported.items()}
    tests = {
        "scope": [*_scope(claim)],
        "contrast": [*_contrast(figures)],
        "contribution": [
            _compare(
                "denoising or noising",
                max(value["denoise"], value["noise"]),
                (">=", levels.MIN_EFFECT),
                "Sweep the discovery split for a candidate that moves the metric.",
            )
        ],
        "route": [*_route(value)],
        "rivals": [*_rivals(figures, value)],
        "stability": [*_stability(figures, value, claim)],
    }
    for column in strings(claim.get("columns")):  # taking a column out of a packed table must never help
        if column not in figures.table.values and column not in figures.table.labels:
            stamp = "contrast" if column == "split" else "rivals" if column.startswith("dose_") else "stability"
            tests[stamp].append(_test("every packed column", None, "is still there", "Restore the missing column."))
    return tests


def stamp_status(tests: list[Json]) -> str:
    found = {test["status"] for test in tests}
    return FAILED if FAILED in found else UNTESTED if UNTESTED in found else GRANTED


def _test(name: str, holds: bool | None, rule: str, experiment: str, value: float | None = None) -> Json:
    status = UNTESTED if holds is None else GRANTED if holds else FAILED
    return {"name": name, "value": value, "rule": rule, "status": status, "experiment": None if holds else experiment}


def _compare(name: str, value: float | None, rule: tuple[str, float], experiment: str, measure: str = "") -> Json:
    """`measure` is the experiment to name when there is no value yet."""
    relation, bound = rule
    holds = None if value is None else bool(_RELATIONS[relation](value, bound))
    return _test(name, holds, f"{relation} {bound:.2f}", measure if holds is None and measure else experiment, value)


def _scope(claim: Json) -> Iterator[Json]:
    scope = claim_scope(claim)
    absent = [key for key in SCOPE_KEYS if not given(scope.get(key))]
    names = ", ".join(absent).replace("prompt_digest", "pairs")
    yield _test("the scope", None if absent else True, "is stated in full", f"State {names} in claims.toml.")


def _contrast(figures: Figures) -> Iterator[Json]:
    gap = figures.reported["gap"]
    advice = "Choose a corruption that changes the behaviour more."
    yield _compare("absolute gap", abs(gap["value"]), (">=", levels.MIN_GAP), advice)
    nearest = gap["interval"] and (gap["interval"][0] if figures.gap > 0 else -gap["interval"][1])
    yield _compare("gap interval, near end", nearest, (">", 0), "Measure more pairs.")


def _route(value: dict[str, float]) -> Iterator[Json]:
    strong = (">=", levels.MIN_ROUTE_RESTORATION)
    yield _compare("denoising", value["denoise"], strong, "Widen the candidate until it restores the behaviour.")
    yield _compare(
        "receivers blocked",
        value.get("route_blocked"),
        ("<=", levels.MAX_BLOCKED_RESTORATION),
        "The effect survives without these receivers: find the other readers on the discovery split.",
        "Denoise with the receivers' input held at its corrupt value (`route_blocked`).",
    )
    yield _compare(
        "route alone",
        value.get("route_only"),
        strong,
        "These receivers carry too little alone: find the other readers on the discovery split.",
        "Patch only the receivers' input (`route_only`).",
    )
    yield _compare(
        "readback",
        value.get("readback"),
        (">=", levels.MIN_READBACK),
        "The receivers' input barely moves: try another input or other receivers.",
        "Measure how far denoising moves the receivers' input (`readback`).",
    )


def _rivals(figures: Figures, value: dict[str, float]) -> Iterator[Json]:
    joint = True if "joint_denoise" in value else None
    yield _test("joint patch", joint, "was run", "Patch candidate and rival together (`joint_denoise`).")
    margin = figures.reported.get("rival_margin", {}).get("interval")
    yield _compare(
        "lead over rival, low end",
        margin[0] if margin else None,
        (">", 0),
        "The rival does as well: test it as the candidate, or measure more pairs.",
        "Patch a rival set of components (`rival_denoise`).",
    )
    doses, full = figures.table.doses, value["denoise"]
    curve = sorted({0.0: 0.0, 1.0: full, **{dose: value[dose_name(dose)] for dose in doses}}.items())
    rises = full > 0 and all(before[1] <= after[1] for before, after in pairwise(curve))
    measure = "Patch by parts, with `dose_0.5` among them."
    advice = "Find what opposes the candidate at the dose where the curve falls." if doses else measure
    yield _test("dose curve", rises if doses else None, "rises", advice)
    half = value.get(dose_name(0.5))
    yield _compare(
        "half dose / full effect",
        None if half is None else rounded(half / full) if full > 0 else 0.0,
        (">=", levels.MIN_HALF_DOSE_SHARE),
        "A late jump suggests a dormant path: check that natural inputs use this route.",
        measure,
    )


def _stability(figures: Figures, value: dict[str, float], claim: Json) -> Iterator[Json]:
    everyone = list(range(figures.pairs))
    uneven = "The effect comes from some pairs only: narrow the scope to them, and hold out new ones."
    for name, found, bound, advice in (
        (
            "holdout restoration",
            value["denoise"],
            levels.MIN_HOLDOUT_RESTORATION,
            "Find a candidate that carries over.",
        ),
        ("held-out pairs positive", figures.reported["denoise"]["positive_share"], levels.MIN_POSITIVE_SHARE, uneven),
        # Traces of the right sign on the other templates would otherwise let one template carry the claim.
        ("median held-out pair", figures.quantiles(everyone)[2], levels.MIN_EFFECT, uneven),
    ):
        measure = "Measure a holdout split of new templates."
        yield _compare(name, found if figures.is_holdout else None, (">=", bound), advice, measure)
    # Two baselines can fail this test. Only all three can pass it, or dropping the odd one out would help.
    spread = value.get("baseline_spread")
    settled = all(run in value for run in LOSS_RUNS) or (spread or 0) > levels.MAX_BASELINE_SPREAD
    yield _compare(
        "baseline spread",
        spread if settled else None,
        ("<=", levels.MAX_BASELINE_SPREAD),
        "The baselines disagree: repeat with a corruption that removes the cue without reversing the answer.",
        "Ablate to the mean and to zero (`ablate_mean`, `ablate_zero`).",
    )
    frozen = is_frozen(claim) and claim.get("doses") == figures.table.doses
    yield _test("the claim", frozen, "was frozen", "Freeze the claim: `pack` and `experiment run` do.")
    disagrees = "Find out why this disagrees in sign before relying on either."
    for metric in figures.table.metrics:
        if any(split_name(column) == (metric, "denoise") for column in figures.table.values):
            other, measure = figures.second_metric(metric), "Give the second metric's clean and corrupt runs too."
            yield _compare(f"restoration by {metric[:12]}", other, (">", 0), disagrees, measure)
    seeds = group_pairs(figures.table.labels.get("seed", []))
    if 1 < len(seeds) < figures.pairs:
        weakest = min(figures.among(pairs).get("denoise", 0.0) for pairs in seeds.values())
        yield _compare("weakest seed", rounded(weakest), (">", 0), disagrees)


def group_pairs(cells: list[str]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for pair, cell in enumerate(cells):
        groups.setdefault(cell, []).append(pair)
    return dict(sorted(groups.items()))
