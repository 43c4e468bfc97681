"""The tests that every kind of claim must pass."""

import math
import re
from collections.abc import Iterator, Mapping

import msgspec
import numpy as np

from ..claims.claim import Claim, Record, Scope
from ..claims.description import SCOPE_KEYS
from ..claims.freezing import has_changed
from ..claims.levels import level_rank
from ..claims.metrics import Metric, known_metric
from ..claims.prompts import Split
from ..evidence.measurements import Floats, Measurements, Run
from ..evidence.statistics import Estimates, Ratio, rounded
from . import thresholds
from .passport import Bound, Criterion, Freezing, Relation, SplitResult, Stamp, Standing

GAP = "gap"
_MORE_PAIRS = "Measure more pairs, each with a different prompt."
_NEEDED_FOR_A_SLICE = (
    Run.DOSE,
    Run.CONTROL,
    Run.SHUFFLE,
    Run.RIVAL,
    Run.READBACK,
    Run.ROUTE_NATURAL,
)
_MOVING_REVISIONS = ("main", "master", "latest", "head", "todo")


def at_least(limit: int | float) -> Bound:
    return Bound(Relation.AT_LEAST, limit)


def at_most(limit: int | float) -> Bound:
    return Bound(Relation.AT_MOST, limit)


ABOVE_ZERO = Bound(Relation.ABOVE, 0.0)


def compared(
    stamp: Stamp, name: str, value: float | None, bound: Bound, advice: str, measure: str = ""
) -> Criterion:
    """`measure` is the advice for when there is no value yet."""
    if value is None:
        return Criterion(stamp, name, Standing.UNTESTED, measure or advice, None, bound)
    value = value if isinstance(value, int) else rounded(value)
    standing = Standing.GRANTED if bound.relation.holds(value, bound.limit) else Standing.FAILED
    return Criterion(stamp, name, standing, advice, value, bound)


def required(stamp: Stamp, name: str, rule: str, holds: bool | None, advice: str) -> Criterion:
    standing = (
        Standing.UNTESTED if holds is None else Standing.GRANTED if holds else Standing.FAILED
    )
    return Criterion(stamp, name, standing, advice, rule=rule)


def scope_criteria(scope: Scope) -> Iterator[Criterion]:
    absent = [key for key in SCOPE_KEYS if not getattr(scope, key).strip()]
    names = ", ".join(absent).replace("prompt_digest", "pairs")
    yield required(
        Stamp.SCOPE,
        "the scope",
        "is stated in full",
        None if absent else True,
        f"State {names} in [scope].",
    )
    if not absent:
        has_digest = re.fullmatch(r"(sha256:)?[0-9a-f]{64}", scope.prompt_digest.lower())
        is_pinned = has_digest and scope.revision.strip().lower() not in _MOVING_REVISIONS
        advice = "Give the model's commit as `revision`, and name the prompt file as `pairs`."
        yield required(
            Stamp.SCOPE, "the model and prompts", "are pinned", True if is_pinned else None, advice
        )


def contrast_criteria(
    scope: Scope, table: Measurements, estimates: Estimates
) -> Iterator[Criterion]:
    gap, interval = estimates.values[GAP], estimates.interval(GAP)
    advice = "Choose a corruption that changes the behaviour more."
    yield compared(Stamp.CONTRAST, "absolute gap", abs(gap), at_least(thresholds.MIN_GAP), advice)
    near_end = interval and (interval[0] if gap > 0 else -interval[1])
    yield compared(Stamp.CONTRAST, "gap interval, near end", near_end, ABOVE_ZERO, _MORE_PAIRS)
    metric = known_metric(scope.metric)
    if metric and metric.needs_answer and gap < 0:
        # Every share of such a gap has the wrong sign: what "restores" it works against the answer.
        advice = "The corrupt prompts favour the answer more. Check the answers, or exchange the prompts."
        yield compared(Stamp.CONTRAST, "clean less corrupt", gap, ABOVE_ZERO, advice)
    if metric is Metric.LOG_PROBABILITY:
        # A gap says nothing here: a chance of one in a million can be doubled.
        typical = math.exp(min(table[Run.CLEAN].mean(), 0))
        least = at_least(thresholds.MIN_ANSWER_PROBABILITY)
        advice = "The model fails this task. Use prompts that it gets right."
        yield compared(Stamp.CONTRAST, "answer's probability", typical, least, advice)
    if "diff" in scope.metric.lower():
        advice = "The clean run prefers the distractor, so the model fails this task. Use prompts that it gets right."
        yield compared(
            Stamp.CONTRAST, "clean run's mean", table[Run.CLEAN].mean(), ABOVE_ZERO, advice
        )


def contribution_criteria(
    name: str,
    effects: Mapping[str, float],
    table: Measurements,
    estimates: Estimates,
    sign: int,
    advice: str,
) -> Iterator[Criterion]:
    """`effects` are the figures of which one must be large enough, each with the claim's sign."""
    yield compared(
        Stamp.CONTRIBUTION,
        name,
        max(effects.values(), default=None),
        at_least(thresholds.MIN_EFFECT),
        advice,
    )
    yield pair_count(Stamp.CONTRIBUTION, table, thresholds.CONTRIBUTOR_PAIRS)
    large = [figure for figure, value in effects.items() if value >= thresholds.MIN_EFFECT] or list(
        effects
    )
    intervals = [
        estimates.strict_interval(each, thresholds.EFFECT_CONFIDENCE, thresholds.EFFECT_SKEW_ERRORS)
        for each in large
    ]
    low_ends = [min(sign * end for end in interval) for interval in intervals if interval]
    low_end = max(low_ends, default=None)
    yield compared(Stamp.CONTRIBUTION, "effect, 99.9% low end", low_end, ABOVE_ZERO, _MORE_PAIRS)


def pair_count(stamp: Stamp, table: Measurements, least: int) -> Criterion:
    return compared(stamp, "distinct pairs", table.distinct_pairs, at_least(least), _MORE_PAIRS)


def freezing_of(claim: Claim, record: Record) -> Freezing:
    if not claim.frozen:
        return Freezing.NEVER
    if has_changed(claim):
        return Freezing.CHANGED
    return Freezing.BEFORE_RUN if record.frozen_beforehand else Freezing.AT_PACKING


def stability_criteria(
    claim: Claim,
    record: Record,
    table: Measurements,
    splits: Mapping[Split, SplitResult],
    has_controls: bool,
) -> Iterator[Criterion]:
    held_out = table.distinct_pairs if Split.HOLDOUT in splits else None
    measure = "Measure a holdout split: pairs of new templates, on which the claim was not chosen."
    bound = at_least(thresholds.STABLE_PAIRS)
    yield compared(
        Stamp.STABILITY, "distinct held-out pairs", held_out, bound, _MORE_PAIRS, measure
    )
    unlike, least = record.unlike_pairs, thresholds.STABLE_UNLIKE_PAIRS
    if unlike is not None and unlike < min(least, table.distinct_pairs):
        advice = (
            "Most pairs are near copies of one another. Vary the changed words and the answers."
        )
        yield compared(Stamp.STABILITY, "number of unlike pairs", unlike, at_least(least), advice)
    if Split.HOLDOUT in splits and Split.DISCOVERY in splits:
        found, tested = splits[Split.DISCOVERY], splits[Split.HOLDOUT]
        agrees = level_rank(found.grade) >= level_rank(tested.shared_grade)
        advice = "Find out what differs between the splits before relying on either."
        yield required(Stamp.STABILITY, "the discovery split", "agrees", agrees, advice)
    advice = "Measure the claim with `experiment run` or `audit`, which draw their own controls."
    yield required(
        Stamp.STABILITY, "the controls", "were drawn by the tool", has_controls or None, advice
    )
    standing = {Freezing.BEFORE_RUN: True, Freezing.CHANGED: False}.get(freezing_of(claim, record))
    advice = (
        "Add the digest that `freeze` prints, commit it, and then measure fresh held-out pairs."
    )
    yield required(Stamp.STABILITY, "the claim", "was frozen before the run", standing, advice)


def positive_pairs(shares: Floats | None, advice: str, measure: str) -> Criterion:
    """`shares` are the held-out pairs' effects, with the claim's sign."""
    least = thresholds.MIN_POSITIVE_SHARE
    positive = None if shares is None else float((shares > 0).mean())
    criterion = compared(
        Stamp.STABILITY, "held-out pairs positive", positive, at_least(least), advice, measure
    )
    if shares is None:
        return criterion
    failure = f"only {(shares > 0).sum():,} of {len(shares):,} held-out pairs show the effect, and {least:.0%} must"
    return msgspec.structs.replace(criterion, failure=failure)


def least_margin(margins: tuple[Estimates, Estimates] | None) -> Criterion:
    """A slice's tests again, each at the worse end of its 99% interval, so that luck cannot pass them.

    Each figure is above 0 where its test is passed. The first are named for the reader; the second are
    the leads over the controls.
    """
    intervals = []
    if margins:
        own, leads = margins
        intervals += [(own.strict_interval(name), name) for name in own.ratios]
        intervals += [
            (leads.strict_interval(name), "the lead over a control") for name in leads.ratios
        ]
    low_ends = [(interval[0], name) for interval, name in intervals if interval]
    least, name = min(low_ends) if low_ends and len(low_ends) == len(intervals) else (None, "")
    criterion = compared(Stamp.STABILITY, "least margin, low end", least, ABOVE_ZERO, _MORE_PAIRS)
    failure = f"{name} is so near its threshold that other pairs could fail it"
    return msgspec.structs.replace(criterion, failure=failure)


def missing_columns(record: Record, table: Measurements) -> Iterator[Criterion]:
    """Taking a column out of a packed table must never help."""
    stamps = set()
    for column in set(record.columns) - set(table.columns):
        is_for_slice = column.startswith(_NEEDED_FOR_A_SLICE)
        is_basic = column in ("split", "pair_id", Run.DENOISE, Run.NOISE)
        stamps.add(
            Stamp.CONTRAST if is_basic else Stamp.RIVALS if is_for_slice else Stamp.STABILITY
        )
    for stamp in sorted(stamps):
        yield required(
            stamp, "every packed column", "is still there", None, "Restore the missing column."
        )


def controls_of(table: Measurements, run: Run) -> tuple[list[int], list[Floats]]:
    """The rows on which every control was run, and each control's values there."""
    columns = [table[condition] for condition in table.series(run)]
    if not columns:
        return [], []
    rows = np.flatnonzero(np.isfinite(np.stack(columns)).all(axis=0))
    return rows.tolist(), [column[rows] for column in columns] if len(rows) else []


def estimates_on(table: Measurements, rows: list[int], ratios: Mapping[str, Ratio]) -> Estimates:
    """For ratios that have a value on these rows alone."""
    return Estimates(ratios, np.unique(table.clusters[rows], return_inverse=True)[1])


def controls_are_complete(record: Record, table: Measurements, run: Run) -> bool:
    rows, columns = controls_of(table, run)
    return (
        record.measured
        and len(columns) == thresholds.CONTROLS
        and len(rows) == min(len(table), thresholds.CONTROL_PAIRS)
    )
