"""Measures a bundle's claims again and compares every recorded value."""

import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import replace

import msgspec

from ..authoring.experiment import Experiment
from ..claims.circuit_files import describe_shape
from ..claims.claim import Record
from ..claims.metrics import Metric, measurable_metric
from ..claims.prompts import PAIR_ID, Pair, numbered_id
from ..errors import InputError, ReviewError
from ..evidence.measurements import Measurements
from ..models.loading import StoredModel
from ..models.runs import Progress
from ..models.transcoders import Transcoders
from ..privacy import quote, redact
from .margins import margins
from .outcomes import (
    Difference,
    Outcome,
    ReplayStatus,
    require_state_folder,
    save_outcome,
)
from .recorded import Recorded, ReplayPlan

_DIFFERENCES_KEPT = 50
_NO_PAIR = "no such pair"


def run_replay(
    plan: ReplayPlan, device: str, progress: Progress, sample: int | None = None
) -> dict[int, Outcome]:
    """By row number. The outcomes are also kept, for the passport and the sign-off."""
    if sample is not None and sample < 1:
        raise ReviewError("a sample needs at least one pair")
    require_state_folder()
    alike: dict[object, list[Recorded]] = {}
    for claim in plan.claims:
        scope = claim.study.claim.scope
        alike.setdefault((claim.model, msgspec.json.encode(scope)), []).append(claim)
    experiments = [
        (_experiment(claims, device, plan, progress), claims) for claims in alike.values()
    ]
    outcomes = {}
    while experiments:  # popped, so that one model is in memory at a time
        experiment, claims = experiments.pop(0)
        drawn = _drawn_pairs(claims, sample)
        columns = [_sound(claim).values.keys() for claim in claims]
        for claim, (study, fresh) in zip(
            claims, experiment.measure_again(progress, columns, drawn), strict=True
        ):
            outcome = outcomes[claim.row] = _outcome(claim, study.record, fresh, drawn)
            # Another model's mismatch says nothing against the evidence.
            if not claim.model.is_unconfirmed if outcome.differences else outcome.pairs_checked:
                save_outcome(plan.inspection, claim.study, outcome)
    return outcomes


def _drawn_pairs(claims: list[Recorded], sample: int | None) -> set[int]:
    """The numbers of at least `sample` pairs of each claim, whatever it excludes."""
    order = [pair.number for pair in claims[0].prompts.pairs]
    # Drawn here and unseeded, so that an author cannot know which pairs will be looked at.
    random.SystemRandom().shuffle(order)
    drawn: set[int] = set()
    for claim in claims:
        own = {pair.number for pair in claim.prompts.without(claim.study.claim.exclusions)}
        drawn.update([number for number in order if number in own][:sample])
    return drawn


def _sound(claim: Recorded) -> Measurements:
    return claim.table.without(
        each for each in claim.table.values if each.column in claim.study.record.unsound_columns
    )


def _experiment(
    claims: list[Recorded], device: str, plan: ReplayPlan, progress: Progress
) -> Experiment:
    source, digest, _, features = claims[0].model
    model = StoredModel(source, device)
    transcoders = Transcoders(features, model, progress) if features else None
    studies = []
    for claim in claims:
        if _pairs_by_id(claim).keys().isdisjoint(claim.table.labels[PAIR_ID]):
            raise ReviewError(
                f"claim {quote(claim.name)} cannot be replayed: its `pair_id`s are not the prompt file's"
            )
        # A table that was never frozen may have doses of its own.
        has_doses = "doses" in claim.study.claim.__struct_fields__
        stated = (
            msgspec.structs.replace(claim.study.claim, doses=claim.table.doses)
            if has_doses
            else claim.study.claim
        )
        studies.append(replace(claim.study, claim=stated))
    experiment = Experiment(
        model,
        claims[0].prompts,
        studies,
        plan.inspection.judgement.rows_at[0],
        transcoders=transcoders,
    )
    if digest and model.digest() != digest:
        raise InputError(
            source.name,
            "is not the model that was measured: its weights, configuration or tokenizer differ",
        )
    return experiment


def _pairs_by_id(claim: Recorded) -> dict[str, Pair]:
    """Under the ids that the table uses: the prompt file's own, or their numbers where those are private."""
    pairs = claim.prompts.without(claim.study.claim.exclusions)
    numbered = {numbered_id(pair.number): pair for pair in pairs}
    return (
        {pair.id: pair for pair in pairs}
        if numbered.keys().isdisjoint(claim.table.labels[PAIR_ID])
        else numbered
    )


def _outcome(claim: Recorded, record: Record, fresh: Measurements, drawn: set[int]) -> Outcome:
    pairs = _pairs_by_id(claim)
    differences = [
        *_other_record(claim.study.record, record),
        *_other_pairs(claim.table, pairs),
        *_other_values(
            _sound(claim),
            fresh,
            {name: pair.id for name, pair in pairs.items() if pair.number in drawn},
            measurable_metric(claim.study.claim.scope.metric),
        ),
    ]
    checked = sum(pair.number in drawn for pair in pairs.values())
    if differences:
        status = ReplayStatus.MISMATCH
    elif claim.model.is_unconfirmed:
        status = ReplayStatus.UNCONFIRMED
    else:
        status = ReplayStatus.AGREED if checked == len(pairs) else ReplayStatus.SAMPLED
    columns = list(dict.fromkeys(each.column for each in differences))
    kept = differences[:_DIFFERENCES_KEPT]
    return Outcome(status, checked, len(pairs), len(differences), kept, columns)


def _shape_text(record: Record) -> str:
    return describe_shape(record.shape) if record.shape else "none"


def _other_record(recorded: Record, found: Record) -> Iterator[Difference]:
    """The size caps rest on the model's shape, so a false one must not survive."""
    if recorded.shape != found.shape and (recorded.shape or recorded.measured):
        yield Difference("the model's shape", "all", _shape_text(recorded), _shape_text(found))
    if recorded.unlike_pairs not in (None, found.unlike_pairs):
        yield Difference("unlike pairs", "all", str(recorded.unlike_pairs), str(found.unlike_pairs))
    if recorded.curve_edges not in ((), found.curve_edges):
        yield Difference(
            "the curve's edges", "all", str(recorded.curve_edges), str(found.curve_edges)
        )
    if recorded.opponents != found.opponents:
        then, now = set(recorded.opponents), set(found.opponents)
        lost, gained = (
            redact(" ".join(sorted(each)[:8])) or "none" for each in (then - now, now - then)
        )
        yield Difference("the features drawn as controls", "all", lost, gained)


def _other_pairs(table: Measurements, pairs: Mapping[str, Pair]) -> Iterator[Difference]:
    """A pair that was dropped, invented or moved to another split or group falsifies the table as a value does."""
    recorded, expected = table.split_by_id, {name: pair.split.value for name, pair in pairs.items()}
    for name in expected | recorded:
        then, now = recorded.get(name, _NO_PAIR), expected.get(name, _NO_PAIR)
        if then != now:
            yield Difference("split", redact(name), then, now)
    for column in sorted(table.labels.keys() & next(iter(pairs.values())).labels.keys()):
        known = [
            (name, cell)
            for name, cell in zip(table.labels[PAIR_ID], table.labels[column], strict=True)
            if name in pairs
        ]
        is_numbered = not any(cell == pairs[name].labels.get(column) for name, cell in known)
        as_published: dict[str, str] = {}
        as_written: dict[str, str] = {}
        for name, cell in known:
            label = pairs[name].labels.get(column, "")
            # A private label is published as a number, so only the grouping can be compared.
            is_same_group = (
                as_published.setdefault(label, cell) == cell
                and as_written.setdefault(cell, label) == label
            )
            if not (is_same_group if is_numbered else cell == label):
                yield Difference(redact(column), redact(name), "one group", "another")


def _other_values(
    table: Measurements, fresh: Measurements, drawn: Mapping[str, str], metric: Metric
) -> Iterator[Difference]:
    """`drawn` gives, for each id in the table that was measured again, the id in `fresh`."""
    fresh_rows = {name: row for row, name in enumerate(fresh.labels[PAIR_ID])}
    for condition, values in table.values.items():
        allowed = margins(fresh, condition, metric)
        for name, value in zip(table.labels[PAIR_ID], values.tolist(), strict=True):
            if name not in drawn:
                continue
            row = fresh_rows[drawn[name]]
            measured = float(fresh[condition][row])
            if math.isnan(value) != math.isnan(measured) or abs(value - measured) > allowed[row]:
                yield Difference(condition.column, redact(name), _shown(value), _shown(measured))


def _shown(value: float) -> float | str:
    return "nothing" if math.isnan(value) else value
