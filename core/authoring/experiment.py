"""A model with its prompts and claims: every refusal first, then the measuring."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from ..claims.components import parse_component
from ..claims.freezing import has_changed
from ..claims.metrics import Metric, measurable_metric
from ..claims.prompts import PAIR_ID, SPLIT, Pair, PromptSet, Split
from ..claims.quoting import quote_name
from ..errors import InputError, ReviewError
from ..evidence.measurements import (
    DIRECTION_LABEL,
    PARTIAL_RUNS,
    Condition,
    Measurements,
    parse_condition,
)
from ..models.architecture import Architecture
from ..models.loading import Model
from ..models.opponents import find_opponents
from ..models.readiness import confirmed_architecture, refuse_unspaced_answers
from ..models.resuming import SavedWork
from ..models.runner import measure_jobs
from ..models.runs import Job, Progress
from ..models.transcoders import Transcoders
from ..privacy import quote
from ..protocols.protocol import Jobs, Study, Values, control_sample
from ..protocols.registry import protocol_of
from ..wording import counted
from .repeats import count_unlike, refuse_disguised_repeats
from .stating import about_claim
from .usable_pairs import UsablePairs

Result = tuple[Study[Any], Measurements]
# A replay's second metric beside a probability difference, whose margin rests on both of its terms.
ANSWER_PROBABILITY = "answer"


def ready_architecture(
    model: Model, usable: UsablePairs, file: str, progress: Progress
) -> Architecture:
    model.prepare(progress)
    progress("loading the model", 0.0)
    pairs = [pair for number, pair in usable.tokens.items() if number not in usable.faults]
    architecture = confirmed_architecture(model, pairs or list(usable.tokens.values()))
    try:
        refuse_unspaced_answers(architecture, pairs, usable.spaced_answers())
    except ReviewError as error:
        raise InputError(file, str(error)) from None
    progress("loading the model", 1.0)
    return architecture


class Experiment:
    """The studies share one scope."""

    def __init__(
        self,
        model: Model,
        prompts: PromptSet,
        studies: Sequence[Study[Any]],
        file: str,
        exclude_unusable: bool = False,
        transcoders: Transcoders | None = None,
    ) -> None:
        self.model, self.prompts, self._file = model, prompts, file
        self._transcoders = transcoders
        scope = studies[0].claim.scope
        self._usable = UsablePairs(
            model.tokeniser(scope.prepend_bos), prompts, measurable_metric(scope.metric)
        )
        self._progress: Progress = lambda *_: None
        self._saved: SavedWork | None = None
        self.studies = [self._admitted(study) for study in studies]
        has_pairs = all(self.pairs_of(study) for study in self.studies)
        if self._usable.faults and not (exclude_unusable and has_pairs):
            raise self._usable.refusal(has_pairs, scope.pairs_public)
        for stated, study in zip(studies, self.studies, strict=True):
            if stated.claim.exclusions != study.claim.exclusions and has_changed(study.claim):
                raise InputError(
                    file,
                    f"claim {quote(study.claim.id)} is frozen, so no more pairs can be left out of it",
                )

    def _admitted(self, study: Study[Any]) -> Study[Any]:
        """With the model's shape on its record, and its unusable pairs among its exclusions."""
        claim, protocol = study.claim, protocol_of(study.claim)
        study = replace(study, record=msgspec.structs.replace(study.record, shape=self.model.shape))
        with about_claim(self._file, claim):
            protocol.check_structure(study)
            if self._transcoders:
                self._transcoders.require(study.circuit.components)
            positions = protocol.positions(study)
            for unknown in self.prompts.unknown(claim.exclusions):
                raise ReviewError(f"it excludes {quote_name(unknown)}, which is not a pair")
            if not self.pairs_of(study):
                raise ReviewError("it excludes every pair")
        unusable = self._usable.admit(self.pairs_of(study), positions)
        remarks = []
        if unusable:
            names = (pair.public_id(claim.scope.pairs_public) for pair in unusable)
            study = replace(
                study, claim=msgspec.structs.replace(claim, exclusions=(*claim.exclusions, *names))
            )
            remarks.append(
                f"{counted(len(unusable), 'pair')} could not be used, and were excluded."
            )
        tokens = [self._usable.tokens[pair.number] for pair in self.pairs_of(study)]
        remarks += self._usable.position_remarks(tokens, positions)
        graded = (self._usable.tokens[pair.number] for pair in self._graded_pairs(study))
        record = msgspec.structs.replace(
            study.record,
            unlike_pairs=count_unlike(graded),
            remarks=(*study.record.remarks, *remarks),
        )
        return replace(study, record=record)

    def refuse_disguised_repeats(self) -> None:
        for study in self.studies:
            pairs = self.pairs_of(study)
            refuse_disguised_repeats(pairs, self._usable.tokens, self.prompts.file)

    def pairs_of(self, study: Study[Any], split: Split | None = None) -> list[Pair]:
        return [
            pair
            for pair in self.prompts.without(study.claim.exclusions)
            if split in (None, pair.split)
        ]

    def _graded_pairs(self, study: Study[Any]) -> list[Pair]:
        return self.pairs_of(study, Split.HOLDOUT) or self.pairs_of(study)

    @cached_property
    def _architecture(self) -> Architecture:
        return ready_architecture(self.model, self._usable, self.prompts.file, self._progress)

    def measure(self, progress: Progress, saved: SavedWork | None = None) -> list[Result]:
        self._progress, self._saved = progress, saved
        studies, known = [], []
        for study in self.studies:
            surveyed, values = self._survey(self._with_opponents(study))
            studies.append(surveyed)
            known.append(values)
        jobs = [self._jobs(study) for study in studies]
        return self._tables(studies, jobs, known, None)

    def measure_again(
        self, progress: Progress, columns: Sequence[Collection[Condition]], only: Collection[int]
    ) -> list[Result]:
        """Each study's recorded columns, on the pairs with these numbers. No saved work is trusted."""
        self._progress, self._saved = progress, None
        studies, jobs = [], []
        for study, wanted in zip(self.studies, columns, strict=True):
            if study.record.measured:
                study = self._with_opponents(study)
            studies.append(replace(study, record=protocol_of(study.claim).recomputed(study)))
            known = self._jobs(study)
            for unknown in set(wanted) - known.keys():
                cause = f"column {quote(unknown.column)} is not a run of this claim's components"
                raise InputError(study.claim.evidence, cause)
            own = {condition: known[condition] for condition in wanted}
            jobs.append(own | _answer_probabilities(own))
        return self._tables(studies, jobs, [{} for _ in studies], frozenset(only))

    def _jobs(self, study: Study[Any]) -> Jobs:
        return protocol_of(study.claim).jobs(
            study, [pair.number for pair in self._graded_pairs(study)]
        )

    def _with_opponents(self, study: Study[Any]) -> Study[Any]:
        """Those on the record stay if they differ from what is found by no more than a near tie."""
        search = protocol_of(study.claim).feature_search(study)
        if search is None or self._transcoders is None:
            return study
        sample = control_sample([pair.number for pair in self._graded_pairs(study)])
        tokens = [self._usable.tokens[number] for number in sorted(sample)]
        found = find_opponents(self._architecture, self._transcoders, search, tokens)
        if found.admit(list(map(parse_component, study.record.opponents))):
            return study
        opponents = tuple(sorted(map(str, found.chosen)))
        return replace(study, record=msgspec.structs.replace(study.record, opponents=opponents))

    def _survey(self, study: Study[Any]) -> tuple[Study[Any], Values]:
        """Returns too what was measured on the way and is a column of the table, for the graded split."""
        graded, protocol = self._graded_pairs(study), protocol_of(study.claim)
        measured: Values = {}

        def measure(jobs: Jobs) -> Values:
            measured.update(
                self._run(
                    jobs, graded, Meter(self._progress, f"drawing controls for {study.claim.id}"), 1
                )
            )
            return measured

        study = replace(study, record=protocol.recomputed(study))
        record = protocol.survey(study, [pair.number for pair in graded], measure)
        return replace(study, record=record), {
            each: measured[each] for each in measured if each.run in PARTIAL_RUNS
        }

    def _run(
        self, jobs: dict[Any, Job], pairs: list[Pair], meter: Meter, share: float
    ) -> dict[Any, Any]:
        architecture, tokens = (
            self._architecture,
            [self._usable.tokens[pair.number] for pair in pairs],
        )
        saved_in = self._saved.folder if self._saved else None
        meter.advance(0)
        return measure_jobs(
            architecture,
            jobs,
            tokens,
            lambda part: meter.advance(part * share),
            saved_in,
            self._transcoders,
        )

    def _tables(
        self,
        studies: list[Study[Any]],
        jobs: list[Jobs],
        known: list[Values],
        only: frozenset[int] | None,
    ) -> list[Result]:
        """Claims that have the same pairs share their unpatched runs. Discovery is finished before the holdout."""
        values = [{each: np.full(len(self.prompts.pairs), np.nan) for each in own} for own in jobs]
        together: dict[tuple[int, ...], dict[tuple[int, Condition], Job]] = {}
        for split in Split:
            for place, study in enumerate(studies):
                numbers = tuple(pair.number for pair in self.pairs_of(study, split))
                for condition, job in jobs[place].items():
                    pairs = frozenset(numbers).intersection(
                        *(each for each in (job.pairs, only) if each is not None)
                    )
                    if pairs and condition in known[place]:
                        values[place][condition][np.array(numbers) - 1] = known[place][condition]
                    elif pairs:
                        together.setdefault(numbers, {})[place, condition] = job._replace(
                            pairs=pairs
                        )
        work = {
            numbers: sum(len(job.pairs or ()) for job in some.values())
            for numbers, some in together.items()
        }
        meter = Meter(self._progress, "measuring")
        for numbers, some in together.items():
            split_pairs = [self.prompts.pairs[number - 1] for number in numbers]
            measured = self._run(some, split_pairs, meter, work[numbers] / sum(work.values()))
            for (place, condition), column in measured.items():
                if not np.isfinite(
                    column[np.isin(numbers, list(some[place, condition].pairs or ()))]
                ).all():
                    cause = f"the model gives values that are not finite for `{condition.column}`"
                    raise ReviewError(f"claim {quote(studies[place].claim.id)}: {cause}")
                values[place][condition][np.array(numbers) - 1] = column
        return [
            (study, self._table(study, columns))
            for study, columns in zip(studies, values, strict=True)
        ]

    def _table(self, study: Study[Any], columns: Values) -> Measurements:
        pairs = self.pairs_of(study)
        rows = [pair.number - 1 for pair in pairs]
        labels = {PAIR_ID: [pair.id for pair in pairs], SPLIT: [pair.split.value for pair in pairs]}
        for name in dict.fromkeys(name for pair in pairs for name in pair.labels):
            if parse_condition(name) is None and name != DIRECTION_LABEL:
                labels[name] = [pair.labels.get(name, "") for pair in pairs]
        labels |= {
            name: [cell] * len(pairs)
            for name, cell in protocol_of(study.claim).labels(study.claim).items()
        }
        values = {condition: column[rows].round(6) + 0.0 for condition, column in columns.items()}
        return Measurements(f"claim {study.claim.id}", values, labels)


def _answer_probabilities(jobs: Jobs) -> Jobs:
    return {
        condition._replace(metric=ANSWER_PROBABILITY): job._replace(metric=Metric.PROBABILITY)
        for condition, job in jobs.items()
        if job.metric is Metric.PROBABILITY_DIFFERENCE
    }


class Meter:
    def __init__(self, progress: Progress, stage: str) -> None:
        self._progress, self._stage, self._done = progress, stage, 0.0

    def advance(self, share: float) -> None:
        self._done += share
        self._progress(self._stage, min(self._done, 1.0))
