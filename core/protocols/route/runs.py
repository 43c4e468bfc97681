"""The run behind each column of a route's table."""

import random
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...claims.claim import Direction, Effect, RouteClaim
from ...claims.components import LOGITS, Component, Kind, ModelShape
from ...claims.metrics import Metric, measurable_metric
from ...evidence.measurements import Condition, Run
from ...models.runs import (
    CLEAN_RUN,
    CORRUPT_RUN,
    Dose,
    Job,
    Patch,
    PatchedRun,
    Reach,
    Readback,
    Source,
    Written,
)
from ...wording import counted
from .. import thresholds
from ..protocol import Jobs, Study, Values, control_sample
from .parts import Components, Route, at_position

SECOND_METRIC = "kl"
_PADDING_PAIRS = 8  # an idle member moves no pair, so a few show it


def route_jobs(study: Study[RouteClaim], graded: Sequence[int]) -> Jobs:
    metric, route = measurable_metric(study.claim.scope.metric), Route.of(study)
    runs = _runs(study, route)
    jobs = {condition: Job(run, metric) for condition, run in runs.items()}
    if route.receivers:
        jobs[Condition(Run.READBACK)] = Job(
            Readback(_patching(study.claim, route.candidate), route.receivers), metric
        )
    if route.features:
        jobs[Condition(Run.WRITTEN)] = Job(Written(route.features), metric)
    if metric is not Metric.KL_DIVERGENCE:
        for condition, run in runs.items():
            jobs[condition._replace(metric=SECOND_METRIC)] = Job(run, Metric.KL_DIVERGENCE)
    return jobs | _control_jobs(study, graded) | _padding_jobs(study, graded)


def strongest_control(
    study: Study[RouteClaim], graded: Sequence[int], measure: Callable[[Jobs], Values]
) -> tuple[str, ...]:
    """The one that does most of what the claim says of its candidate."""
    jobs = _control_jobs(study, graded)
    if not jobs:
        return ()
    _, metric, sample = next(iter(jobs.values()))
    sides = {
        Condition(Run.CLEAN): Job(CLEAN_RUN, metric, sample),
        Condition(Run.CORRUPT): Job(CORRUPT_RUN, metric, sample),
    }
    means = {condition: np.nanmean(values) for condition, values in measure(jobs | sides).items()}
    toward = np.sign(means[Condition(Run.CLEAN)] - means[Condition(Run.CORRUPT)])
    if (study.claim.direction is Direction.NOISE) != (study.claim.effect is Effect.SUPPRESSES):
        toward = -toward
    strongest = int(np.argmax([toward * means[condition] for condition in jobs]))
    control = _controls(study)[strongest]
    return tuple(
        str(each.node if each.position == study.claim.position else each) for each in control
    )


def control_remarks(study: Study[RouteClaim]) -> Iterator[str]:
    """A remark, if there are too few controls to go round."""
    controls = _controls(study)
    distinct = len(set(map(frozenset, controls)))
    if not controls and not Route.of(study).is_residual:
        yield "The model has too few other components of these kinds, so no control could be drawn."
    if distinct < len(controls):
        yield (
            f"The nearest layers hold only {counted(distinct, 'other candidate')} of this kind, "
            f"so the {len(controls)} controls repeat, and beating them shows less."
        )


def _controls(study: Study[RouteClaim]) -> list[Components]:
    opponents = at_position(study.record.opponents, study.claim)
    return Route.of(study).controls(study.record.shape, opponents) if study.record.shape else []


def _control_jobs(study: Study[RouteClaim], graded: Sequence[int]) -> Jobs:
    metric, sample = measurable_metric(study.claim.scope.metric), control_sample(graded)
    return {
        Condition(Run.CONTROL, number): Job(_patching(study.claim, control), metric, sample)
        for number, control in enumerate(_controls(study), 1)
    }


def _padding_jobs(study: Study[RouteClaim], graded: Sequence[int]) -> Jobs:
    if len(graded) < thresholds.SLICE_PAIRS:
        return {}
    metric = measurable_metric(study.claim.scope.metric)
    sample = frozenset(random.Random(0).sample(sorted(control_sample(graded)), _PADDING_PAIRS))
    return {condition: Job(run, metric, sample) for condition, run in _runs_without_one(study)}


def _runs_without_one(study: Study[RouteClaim]) -> Iterator[tuple[Condition, PatchedRun]]:
    """Without each member of the candidate, and each receiver, where they are few enough for a slice."""
    claim, route, shape = study.claim, Route.of(study), study.record.shape
    if 1 < len(route.members) <= route.candidate_cap(shape):
        for number, member in enumerate(route.members, 1):
            others = tuple(each for each in route.candidate if each.node != member)
            yield Condition(Run.CIRCUIT_WITHOUT, number), _patching(claim, others)
    if len(route.readers) > 1 and len(set(route.readers) - {LOGITS}) <= route.receiver_cap(shape):
        for number, reader in enumerate(route.readers, 1):
            run = _route_alone(claim, route.without_reader(reader))
            yield Condition(Run.ROUTE_WITHOUT, number), run


def _start(claim: RouteClaim) -> Source:
    return Source.CLEAN if claim.direction is Direction.NOISE else Source.CORRUPT


def _patching(claim: RouteClaim, components: Components) -> PatchedRun:
    """These components, taken from the other side in the claim's direction."""
    return PatchedRun(_start(claim), (Patch(components, _start(claim).other_side),))


def _route_alone(claim: RouteClaim, route: Route) -> PatchedRun:
    start = _start(claim)
    patches = (
        Patch(route.receivers, _patching(claim, route.candidate), Reach.INPUT),
        Patch(route.direct, start.other_side, Reach.LOGITS),
    )
    return PatchedRun(start, patches)


def _runs(study: Study[RouteClaim], route: Route) -> dict[Condition, PatchedRun]:
    claim, start = study.claim, _start(study.claim)
    runs = {
        Run.CLEAN: CLEAN_RUN,
        Run.CORRUPT: CORRUPT_RUN,
        Run.DENOISE: PatchedRun(Source.CORRUPT, (Patch(route.candidate, Source.CLEAN),)),
        Run.NOISE: PatchedRun(Source.CLEAN, (Patch(route.candidate, Source.CORRUPT),)),
        Run.ABLATE_MEAN: PatchedRun(Source.CLEAN, (Patch(route.candidate, Source.MEAN),)),
        Run.ABLATE_ZERO: PatchedRun(Source.CLEAN, (Patch(route.candidate, Source.ZERO),)),
    }
    whole = _patching(claim, route.candidate)
    if route.has_receivers:
        held = (
            Patch(route.receivers, start, Reach.INPUT),
            Patch(route.direct, start, Reach.LOGITS),
        )
        runs[Run.ROUTE_BLOCKED] = PatchedRun(start, whole.patches + held)
        runs[Run.ROUTE_ONLY] = _route_alone(claim, route)
    if route.receivers:
        natural = (
            Patch(route.receivers, start.other_side, Reach.INPUT),
            Patch(route.direct, start.other_side, Reach.LOGITS),
        )
        runs[Run.ROUTE_NATURAL] = PatchedRun(start, natural)
    if route.receivers and not route.reaches_logits and study.record.shape:
        everything = _later_heads(route, claim, study.record.shape) + route.receivers
        runs[Run.ALL_BLOCKED] = PatchedRun(
            start, (*whole.patches, Patch(everything, start, Reach.INPUT))
        )
    if route.features:
        blocks = Patch(route.candidate, start.other_side, Reach.BLOCKS)
        runs[Run.WHOLE_BLOCKS] = PatchedRun(start, (blocks,))
    if route.rival:
        runs[Run.RIVAL] = _patching(claim, route.rival)
        runs[Run.JOINT] = _patching(claim, route.candidate + route.rival)
    conditions = {Condition(name): run for name, run in runs.items()}
    for dose in claim.doses or ():
        conditions[Condition(Run.DOSE, dose)] = PatchedRun(
            start, (Patch(route.candidate, Dose(dose)),)
        )
    return conditions


def _later_heads(route: Route, claim: RouteClaim, shape: ModelShape) -> Components:
    """Every head after the candidate, at each input and position at which a receiver reads."""
    last = max(each.layer - (each.kind is Kind.RESIDUAL) for each in route.candidate)
    heads = [each for each in route.receivers if each.kind is Kind.HEAD]
    reads = [(each.input, each.position) for each in heads]
    reads = reads or [(claim.receiver_input or "q", each.position) for each in route.receivers]
    return tuple(
        Component(Kind.HEAD, layer, head, part, position)
        for part, position in dict.fromkeys(reads)
        for layer in range(last + 1, shape.layers)
        for head in range(shape.heads)
    )
