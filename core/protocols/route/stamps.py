"""The tests behind a route's own stamps. No advice here may lead to a vaguer claim."""

from collections.abc import Iterator

import numpy as np

from ...claims.prompts import SEED, Split
from ...evidence.measurements import Condition, Floats, Run, rows_by_label
from ...evidence.statistics import Estimates, Ratio
from ...privacy import redact
from .. import criteria, thresholds
from ..criteria import ABOVE_ZERO, at_least, at_most, compared, required
from ..passport import Criterion, Stamp
from .features import really_written, shown_by_whole_blocks
from .figures import LOSS_RUNS, RIVAL_MARGIN, RouteFigures

_HALF_DOSE = Condition(Run.DOSE, 0.5).column
_NATURAL_USE = "route in natural use"


def contribution(figures: RouteFigures) -> Iterator[Criterion]:
    advice = (
        "These components do not move the metric as claimed. `experiment sweep` shows which do."
    )
    yield from criteria.contribution_criteria(
        "denoising or noising",
        figures.effects(),
        figures.table,
        figures.estimates,
        figures.sign,
        advice,
    )
    yield from really_written(figures)
    if figures.is_opposite():
        advice = 'If they work against the answer, claim that, with `effect = "suppresses"`; or the other way round.'
        yield required(Stamp.CONTRIBUTION, "the effect", "has the claimed sign", False, advice)


def route(figures: RouteFigures) -> Iterator[Criterion]:
    stamp = Stamp.ROUTE
    strong = at_least(thresholds.MIN_ROUTE_EFFECT)
    yield from candidate_size(figures)
    yield _receiver_count(figures)
    yield compared(
        stamp,
        "noising" if figures.is_noising else "denoising",
        figures.signed(figures.main_figure),
        strong,
        "The candidate explains only a part in this direction. Report that, or claim the direction that holds.",
        "Patch the candidate in the claim's direction.",
    )
    yield compared(
        stamp,
        "receivers blocked",
        figures.signed(Run.ROUTE_BLOCKED),
        at_most(thresholds.MAX_BLOCKED_EFFECT),
        "The effect survives without these receivers, so it takes another route. Look for it on the discovery split.",
        "Patch the candidate with the receivers' input held as it was (`route_blocked`).",
    )
    yield compared(
        stamp,
        "route alone",
        figures.signed(Run.ROUTE_ONLY),
        strong,
        "These receivers carry little of the effect. Check which input reads it, and at which position.",
        "Patch only the receivers' input (`route_only`).",
    )
    if Run.ROUTE_NATURAL in figures.values:
        # Readback alone can pass a path that is cancelled, if a trace of its signal is left.
        yield compared(
            stamp,
            _NATURAL_USE,
            figures.signed(Run.ROUTE_NATURAL),
            at_least(thresholds.MIN_EFFECT),
            "What the prompts themselves send these receivers does little: the patch wakes a path that is not in use.",
        )
    yield from shown_by_whole_blocks(figures)
    if figures.needs_readback:
        yield from _readback(figures)
    yield criteria.pair_count(stamp, figures.table, thresholds.SLICE_PAIRS)


def candidate_size(figures: RouteFigures) -> Iterator[Criterion]:
    parts, shape = figures.route, figures.record.shape
    if parts.is_residual:
        advice = "The residual stream holds everything so far. Name the heads or blocks that write the signal."
        yield required(Stamp.ROUTE, "the candidate", "is made of heads and blocks", False, advice)
    yield compared(
        Stamp.ROUTE,
        "size of the candidate",
        len({each.node for each in parts.candidate}) or None,
        at_most(parts.candidate_cap(shape)),
        "So large a part of the model explains nothing. Keep the components that carry the effect.",
        "Name the `candidate` in the claim.",
    )


def _receiver_count(figures: RouteFigures) -> Criterion:
    parts, shape = figures.route, figures.record.shape
    return compared(
        Stamp.ROUTE,
        "number of receivers",
        len({each.node for each in parts.receivers}) if parts.has_receivers else None,
        at_most(parts.receiver_cap(shape)),
        "Any effect passes through so many receivers. Keep those that read it.",
        "Name the `receivers` in the claim.",
    )


def _readback(figures: RouteFigures) -> Iterator[Criterion]:
    yield compared(
        Stamp.ROUTE,
        "readback",
        figures.values.get(Run.READBACK),
        at_least(thresholds.MIN_READBACK),
        "The receivers' input barely moves as it does between the two prompts. Check the input and the position.",
        "Measure how far the patch moves the receivers' input (`readback`).",
    )
    # By size: where the prompts barely move the receivers, a pair's readback has either sign.
    sizes = np.abs(figures.table[Run.READBACK]) if Run.READBACK in figures.table else 0.0
    median = np.median(sizes)
    if median > thresholds.MAX_MEDIAN_READBACK:
        advice = "The patch moves the receivers far more than the prompts do: it wakes a path that is not in use."
        yield compared(
            Stamp.ROUTE, "median readback", median, at_most(thresholds.MAX_MEDIAN_READBACK), advice
        )


def rivals(figures: RouteFigures) -> Iterator[Criterion]:
    stamp, lineup = Stamp.RIVALS, figures.lineup()
    advice = "Patch candidate and rival together (`joint_denoise`)."
    yield required(stamp, "the joint patch", "was run", Run.JOINT in figures.values or None, advice)
    margin = figures.estimates.interval(RIVAL_MARGIN)
    yield compared(
        stamp,
        "lead over rival, low end",
        margin and margin[0],
        ABOVE_ZERO,
        "The rival does as well: test it as the candidate.",
        "Patch a rival set of components (`rival_denoise`).",
    )
    if lineup:
        leads = figures.leads_over_controls
        closest = leads.interval(min(leads.values, key=leads.values.__getitem__))
        advice = "Components drawn at random do as well, so these are not special."
        # The same test as for a rival, so that naming a weak one gains nothing.
        yield compared(
            stamp, "lead over drawn controls", closest and closest[0], ABOVE_ZERO, advice
        )
    if not figures.has_drawn_controls():
        if figures.record.measured and figures.table.series(Run.CONTROL):
            advice = "Some controls are missing from the table. Measure the claim again."
            yield required(stamp, "every drawn control", "is still there", None, advice)
        advice = "A rival that does nothing is no test. Name a real one, or let `experiment run` draw controls."
        yield required(stamp, "the rival", "moves some pair", figures.rival_moves or None, advice)
    yield from _doses(figures)


def _doses(figures: RouteFigures) -> Iterator[Criterion]:
    full, half = figures.signed(figures.main_figure) or 0.0, figures.signed(_HALF_DOSE)
    measure = "Patch by parts, with `dose_0.5` among them."
    if figures.table.doses:
        steps = [figures.sign * step.mean() / figures.gap.mean() for step in figures.dose_steps()]
        rises = full > 0 and bool(min(steps) >= -thresholds.MAX_DOSE_DIP)
        advice = "Find what opposes the candidate at the dose where the curve falls."
        yield required(Stamp.RIVALS, "the dose curve", "rises", rises, advice)
    else:
        yield required(Stamp.RIVALS, "the dose curve", "rises", None, measure)
    yield compared(
        Stamp.RIVALS,
        "half dose / full effect",
        None if half is None else half / full if full > 0 else 0.0,
        at_least(thresholds.MIN_HALF_DOSE_SHARE),
        "A late jump suggests a dormant path: check that natural inputs use this route.",
        measure,
    )


def stability(figures: RouteFigures) -> Iterator[Criterion]:
    stamp = Stamp.STABILITY
    effect = shares = median = None
    if figures.split is Split.HOLDOUT and figures.main_figure in figures.values:
        shares = figures.sign * figures.estimates.shares(figures.main_figure)
        effect, median = figures.signed(figures.main_figure), np.median(shares)
    measure = "Measure a holdout split of new templates."
    uneven = (
        "The effect comes from some pairs only: narrow the scope to them, and hold out new ones."
    )
    advice = "The effect does not carry over to new pairs."
    yield compared(
        stamp, "holdout effect", effect, at_least(thresholds.MIN_HOLDOUT_EFFECT), advice, measure
    )
    yield criteria.positive_pairs(shares, uneven, measure)
    # Traces of the right sign on the other templates would otherwise let one template carry the claim.
    yield compared(
        stamp, "median held-out pair", median, at_least(thresholds.MIN_EFFECT), uneven, measure
    )
    # Two baselines can fail this test. Only all three can pass it, or dropping the odd one out would help.
    spread = figures.baseline_spread
    is_settled = (
        len(figures.losses) == len(LOSS_RUNS) or (spread or 0) > thresholds.MAX_BASELINE_SPREAD
    )
    yield compared(
        stamp,
        "baseline spread",
        spread if is_settled else None,
        at_most(thresholds.MAX_BASELINE_SPREAD),
        "How needed the candidate looks rests on the baseline; say so with the claim. "
        "If the corruption reverses the answer, try one that only removes the cue.",
        "Noise, and ablate to the mean and to zero (`noise`, `ablate_mean`, `ablate_zero`).",
    )
    if figures.lacks_natural_use:
        # Tables from other tools seldom have this run, so a slice does not wait for it.
        yield compared(
            stamp,
            _NATURAL_USE,
            None,
            at_least(thresholds.MIN_EFFECT),
            "Give the receivers their input from the other prompt (`route_natural`).",
        )
    yield criteria.least_margin(_margins(figures))
    yield from _agreement(figures)


def _margins(figures: RouteFigures) -> tuple[Estimates, Estimates] | None:
    changes, gap, sign = figures.changes, figures.gap, figures.sign
    if not changes.keys() >= {
        figures.main_figure,
        Run.ROUTE_BLOCKED,
        Run.ROUTE_ONLY,
        Run.RIVAL,
        _HALF_DOSE,
    }:
        return None
    main = sign * changes[figures.main_figure]
    blocked = sign * changes[Run.ROUTE_BLOCKED]
    margins: dict[str, Floats] = {
        "the effect": main - thresholds.MIN_ROUTE_EFFECT * gap,
        "what goes round the route": thresholds.MAX_BLOCKED_EFFECT * gap - blocked,
        "the route alone": sign * changes[Run.ROUTE_ONLY] - thresholds.MIN_ROUTE_EFFECT * gap,
        "the lead over the rival": main - sign * changes[Run.RIVAL],
        "the half dose": sign * changes[_HALF_DOSE] - thresholds.MIN_HALF_DOSE_SHARE * main,
    }
    for number, step in enumerate(figures.dose_steps(), 1):
        margins[f"step {number} of the dose curve"] = sign * step + thresholds.MAX_DOSE_DIP * gap
    if Run.ROUTE_NATURAL in changes:
        natural = sign * changes[Run.ROUTE_NATURAL]
        margins["the route in natural use"] = natural - thresholds.MIN_EFFECT * gap
    ratios = {name: Ratio(margin, gap) for name, margin in margins.items()}
    if figures.needs_readback and Run.READBACK in figures.table:
        readback = figures.table[Run.READBACK]
        ratios["the readback"] = Ratio(readback - thresholds.MIN_READBACK)
        is_natural = np.abs(readback) <= thresholds.MAX_MEDIAN_READBACK
        ratios["the median readback"] = Ratio(np.where(is_natural, 1.0, -1.0))
    return Estimates(ratios, figures.table.clusters), figures.leads_over_controls


def _agreement(figures: RouteFigures) -> Iterator[Criterion]:
    advice = "Find out why this disagrees in sign before relying on either."
    for metric in figures.table.second_metrics:
        has_no_sign = metric == "kl" and figures.sign < 0  # any change at all adds to a divergence
        if Condition(Run(figures.main_figure), metric=metric) in figures.table and not has_no_sign:
            measure = "Give the second metric's clean and corrupt runs too."
            name = redact(f"effect by {metric}")[:24]
            yield compared(
                Stamp.STABILITY, name, figures.second_metric(metric), ABOVE_ZERO, advice, measure
            )
    seeds = rows_by_label(figures.table.labels.get(SEED, ()))
    if 1 < len(seeds) < len(figures.table):
        effects = (
            figures.estimates.among(rows).get(figures.main_figure, 0.0) for rows in seeds.values()
        )
        yield compared(
            Stamp.STABILITY,
            "weakest seed",
            min(figures.sign * each for each in effects),
            ABOVE_ZERO,
            advice,
        )
