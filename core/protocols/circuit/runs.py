"""The run behind each column of a circuit's table."""

from collections.abc import Sequence

from ...claims.circuit import Circuit
from ...claims.claim import Baseline, CircuitClaim
from ...claims.components import Component, Kind
from ...claims.metrics import measurable_metric
from ...evidence.measurements import Condition, Run
from ...models.runs import (
    CLEAN_RUN,
    CORRUPT_RUN,
    ComponentRun,
    EdgeRun,
    Job,
    ModelRun,
    Patch,
    PatchedRun,
    Source,
)
from ..protocol import Jobs, Study, control_sample
from .variants import curve_circuits, groups_of, shuffles, without_group


def circuit_jobs(study: Study[CircuitClaim], graded: Sequence[int]) -> Jobs:
    claim, circuit, shape = study.claim, study.circuit, study.record.shape
    assert shape
    blocks = (
        tuple(Component(Kind.MLP, layer) for layer in range(shape.layers))
        if claim.keep_mlps
        else ()
    )

    def alone(kept: Circuit, baseline: Baseline = claim.baseline) -> ModelRun:
        if circuit.groups:
            return ComponentRun(kept.components + blocks, baseline)
        return EdgeRun(kept.live_edges, baseline)

    knockout = (
        _knocked_out(circuit.components)
        if circuit.groups
        else EdgeRun(circuit.live_edges, knockout=True)
    )
    on_every_pair = {
        Run.CLEAN: CLEAN_RUN,
        Run.CORRUPT: CORRUPT_RUN,
        Run.CIRCUIT: alone(circuit, Baseline.RESAMPLE),
        Run.EMPTY: alone(Circuit(), Baseline.RESAMPLE),
        Run.CIRCUIT_MEAN: alone(circuit, Baseline.MEAN),
        Run.EMPTY_MEAN: alone(Circuit(), Baseline.MEAN),
        Run.KNOCKOUT: knockout,
    }
    metric, graded_pairs, sample = (
        measurable_metric(claim.scope.metric),
        frozenset(graded),
        control_sample(graded),
    )
    jobs = {Condition(name): Job(run, metric) for name, run in on_every_pair.items()}
    for number, (name, members) in enumerate(groups_of(circuit, shape).items(), 1):
        jobs[Condition(Run.CIRCUIT_WITHOUT, number)] = Job(
            alone(without_group(circuit, name, members)), metric, graded_pairs
        )
        jobs[Condition(Run.MODEL_WITHOUT, number)] = Job(
            _knocked_out(members, claim.baseline), metric, graded_pairs
        )
    for share, edges in curve_circuits(circuit, shape).items():
        run = CLEAN_RUN if len(edges) == shape.edge_count else EdgeRun(edges, claim.baseline)
        jobs[Condition(Run.SIZE, share)] = Job(run, metric, graded_pairs)
    for number, shuffled in enumerate(shuffles(circuit, shape), 1):
        jobs[Condition(Run.SHUFFLE, number)] = Job(alone(shuffled), metric, sample)
    return jobs


def _knocked_out(
    components: tuple[Component, ...], baseline: Baseline = Baseline.RESAMPLE
) -> PatchedRun:
    source = Source.MEAN if baseline is Baseline.MEAN else Source.CORRUPT
    return PatchedRun(Source.CLEAN, (Patch(components, source),))
