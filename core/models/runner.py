"""Carries out the runs that protocols ask for, one batch of pairs at a time."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..claims.claim import Baseline
from ..claims.components import Component, Kind, Position
from ..claims.metrics import Metric
from .architecture import Architecture
from .batch import Batch
from .circuit_engine import circuit_final, mean_baseline
from .engine import (
    BEFORE_MLP,
    HEAD_OUTPUT,
    MLP_INPUT,
    MLP_OUTPUT,
    RESIDUAL,
    Edit,
    Site,
    Trace,
    patched,
    unpatched,
)
from .feature_runs import with_features, written_share
from .features import FEATURES
from .means import TemplateMeans, group_of, means_at_positions
from .precision import exact_arithmetic
from .runs import (
    ComponentRun,
    Dose,
    EdgeRun,
    Job,
    ModelRun,
    Patch,
    PatchedRun,
    Reach,
    Readback,
    Source,
    Written,
)
from .scoring import Scorer
from .tokens import TokenPair
from .transcoders import Transcoders
from .wiring import Wiring, wiring_of
from .worksheet import SavedFolder, Worksheet

Place = tuple[Site, Position | None]
Scores = dict[tuple[int, Metric], Tensor]  # by run and metric

_OUTPUT_SITES = {
    Kind.HEAD: HEAD_OUTPUT,
    Kind.MLP: MLP_OUTPUT,
    Kind.RESIDUAL: RESIDUAL,
    Kind.FEATURE: FEATURES,
}


def measure_jobs[Key: Hashable](
    architecture: Architecture,
    jobs: Mapping[Key, Job],
    split: Sequence[TokenPair],
    advance: Callable[[float], None],
    saved_in: SavedFolder | None = None,
    transcoders: Transcoders | None = None,
) -> dict[Key, NDArray[np.float64]]:
    """Each job's value for each pair of the split, or NaN for a pair that it leaves out.

    `advance` is told each further share of the work that is done. Each finished batch is kept in the
    folder `saved_in`, and one that is found there is not run again.
    """
    # A large circuit is slow to hash, so runs go by number from here on.
    numbers: dict[ModelRun, int] = {}
    run_of = {key: numbers.setdefault(job.run, len(numbers)) for key, job in jobs.items()}
    distinct = list(numbers)
    if transcoders:
        architecture, distinct = with_features(architecture, transcoders, distinct)
        saved_in = saved_in and saved_in.subfolder(transcoders.revision)
    sheet = Worksheet(list(jobs.values()), split, saved_in)
    results = dict(zip(jobs, sheet.values, strict=True))
    place_of = {pair.number: place for place, pair in enumerate(split)}
    parts = [(keys, pairs, {run_of[key] for key in keys}) for keys, pairs in _alike(jobs, split)]
    work = sum(len(pairs) * len(runs) for _, pairs, runs in parts)
    with exact_arithmetic(architecture.unembedding.device):
        runner = _Runner(architecture, distinct, split)
        for keys, pairs, runs in parts:
            metrics: dict[int, set[Metric]] = {run: set() for run in sorted(runs)}
            for key in keys:
                metrics[run_of[key]].add(jobs[key].metric)
            for batch in runner.batches(pairs):
                step = len(batch.pairs) / work
                places = [place_of[pair.number] for pair in batch.pairs]
                if saved_in and sheet.has_finished(places):
                    saved_in.tell_of_reuse()
                    advance(len(runs) * step)
                    continue
                values = _BatchRunner(runner, batch).values(
                    metrics, lambda count, step=step: advance(count * step)
                )
                for key in keys:
                    results[key][places] = values[run_of[key], jobs[key].metric].cpu().numpy()
                sheet.finish(places)
    return results


def _alike[Key: Hashable](
    jobs: Mapping[Key, Job], split: Sequence[TokenPair]
) -> Iterator[tuple[list[Key], list[TokenPair]]]:
    """The pairs that the same jobs ask for, with those jobs."""
    selections = {job.pairs for job in jobs.values()}
    parts: dict[frozenset[frozenset[int] | None], list[TokenPair]] = {}
    for pair in split:
        asking = frozenset(each for each in selections if each is None or pair.number in each)
        parts.setdefault(asking, []).append(pair)
    for asking, pairs in parts.items():
        if asking:
            yield [key for key, job in jobs.items() if job.pairs in asking], pairs


def _places(components: Iterable[Component], reach: Reach) -> dict[Place, list[int]]:
    """The heads meant at each site and position."""
    places: dict[Place, list[int]] = {}
    for component in dict.fromkeys(components):
        # A feature's input is one number, which alone decides its activation.
        if reach is Reach.INPUT and component.kind is not Kind.FEATURE:
            name = component.input or MLP_INPUT
        else:
            name = _OUTPUT_SITES[component.kind]
        places.setdefault(((component.layer, name), component.position), []).append(component.head)
    return places


class _Runner:
    """What all batches share."""

    def __init__(
        self, architecture: Architecture, runs: list[ModelRun], split: Sequence[TokenPair]
    ) -> None:
        self.architecture, self.runs = architecture, runs
        shape = architecture.shape
        self.wirings: dict[int, Wiring] = {
            number: wiring_of(run, shape)
            for number, run in enumerate(runs)
            if isinstance(run, EdgeRun | ComponentRun)
        }
        patches = [patch for run in runs if isinstance(run, PatchedRun) for patch in run.patches]
        averaged = {
            place
            for p in patches
            if p.source is Source.MEAN
            for place in _places(p.components, p.reach)
        }
        single = {
            place for place in averaged if all(len(pair.indexes(place[1])) == 1 for pair in split)
        }
        self.position_means = means_at_positions(single, split, self.batches)
        sites = {site for site, _ in averaged - single}
        if any(
            isinstance(run, EdgeRun | ComponentRun) and run.baseline is Baseline.MEAN
            for run in runs
        ):
            names = (RESIDUAL, HEAD_OUTPUT, BEFORE_MLP, MLP_OUTPUT)
            sites |= {(layer, name) for layer in range(shape.layers) for name in names} | {
                (shape.layers, RESIDUAL)
            }
        self.template_means = TemplateMeans(sites, split, self.batches)
        self.watched: dict[PatchedRun, set[Place]] = {}  # what other runs take from a run
        for patch in patches:
            if isinstance(patch.source, PatchedRun):
                self.watched.setdefault(patch.source, set()).update(
                    _places(patch.components, patch.reach)
                )
        for run in runs:
            if isinstance(run, Readback):
                self.watched.setdefault(run.run, set()).update(_places(run.receivers, Reach.INPUT))

    def batches(self, pairs: Sequence[TokenPair]) -> Iterator[Batch]:
        """Of like length and size, and small enough that memory stays flat however many pairs there are."""
        room = self.architecture.sizes.batch // (
            self.architecture.unembedding.shape[1] * self.architecture.shape.layers
        )
        tokens = sum(len(pair.clean) for pair in pairs)
        even = tokens / max(-(-tokens // max(room, 1)), 1)
        together: list[TokenPair] = []
        held = 0
        for pair in sorted(pairs, key=group_of):
            if together and (held >= even or len(together) * len(pair.clean) > 1.25 * room):
                yield Batch(together, self.architecture)
                together, held = [], 0
            together.append(pair)
            held += len(pair.clean)
        if together:
            yield Batch(together, self.architecture)


class _BatchRunner:
    def __init__(self, runner: _Runner, batch: Batch) -> None:
        self.runner, self.batch = runner, batch
        clean = unpatched(batch, batch.clean)
        self.sides = {Source.CLEAN: clean, Source.CORRUPT: unpatched(batch, batch.corrupt, clean)}
        self._watched_runs: dict[PatchedRun, tuple[Tensor, dict[Site, Tensor]]] = {}

    @cached_property
    def means(self) -> Trace:
        return self.runner.template_means.trace(self.sides[Source.CORRUPT])

    @cached_property
    def _mean_baseline(self) -> Trace:
        return mean_baseline(self.means)

    def values(self, metrics: Mapping[int, set[Metric]], advance: Callable[..., None]) -> Scores:
        """`advance` is told how many more runs are done."""
        values: Scores = {}
        finals: dict[int, Tensor] = {}
        together: dict[tuple[Source, frozenset[Position | None]], dict[int, PatchedRun]] = {}
        for number in metrics:
            run = self.runner.runs[number]
            if isinstance(run, Readback):
                values |= {(number, metric): self._readback(run) for metric in metrics[number]}
            elif isinstance(run, Written):
                share = written_share(run, self.sides[Source.CLEAN], self.sides[Source.CORRUPT])
                values |= {(number, metric): share for metric in metrics[number]}
            elif not isinstance(run, PatchedRun):
                finals[number] = self._circuit(self.runner.wirings[number], run.baseline)
            elif not any(patch.components for patch in run.patches):
                finals[number] = self.sides[run.start].final
            elif run in self.runner.watched:
                finals[number] = self._watch(run)[0]
            else:
                together.setdefault((run.start, _positions(run)), {})[number] = run
                continue
            advance(1)
        for (start, positions), runs in together.items():
            edits = [self._edits(run) for run in runs.values()]
            finals |= zip(
                runs,
                patched(self.sides[start], self.batch.window(positions), edits)[0],
                strict=True,
            )
            advance(len(runs))
        return values | self._scores(finals, metrics)

    def _scores(self, finals: Mapping[int, Tensor], metrics: Mapping[int, set[Metric]]) -> Scores:
        scorer = Scorer(self.batch, self.sides[Source.CLEAN].final)
        alike: dict[frozenset[Metric], list[int]] = {}
        for number in finals:
            alike.setdefault(frozenset(metrics[number]), []).append(number)
        values: Scores = {}
        for wanted, numbers in alike.items():
            for metric, scores in scorer.scores(
                torch.stack([finals[number] for number in numbers]), wanted
            ).items():
                values |= {
                    (number, metric): row for number, row in zip(numbers, scores, strict=True)
                }
        return values

    def _circuit(self, wiring: Wiring, baseline: Baseline) -> Tensor:
        if baseline is Baseline.MEAN:
            return circuit_final(wiring, self._mean_baseline, self.batch.whole)
        return circuit_final(wiring, self.sides[Source.CORRUPT], self.batch.after_change)

    def _watch(self, run: PatchedRun) -> tuple[Tensor, dict[Site, Tensor]]:
        if run not in self._watched_runs:
            sites = {site for site, _ in self.runner.watched[run]}
            window = self.batch.window(_positions(run))
            finals, seen = patched(self.sides[run.start], window, [self._edits(run)], sites)
            self._watched_runs[run] = finals[0], seen
        return self._watched_runs[run]

    def _edits(self, run: PatchedRun) -> list[Edit]:
        edits = []
        for patch in run.patches:
            for place, heads in _places(patch.components, patch.reach).items():
                values = self._patch_values(patch, run.start, place, heads)
                edits.append(
                    Edit(
                        place[0],
                        heads,
                        self.batch.rows(place[1]),
                        values,
                        patch.reach is Reach.LOGITS,
                    )
                )
        return edits

    def _patch_values(self, patch: Patch, start: Source, place: Place, heads: list[int]) -> Tensor:
        source = patch.source
        if isinstance(source, PatchedRun):
            return self._at(self._watch(source)[1], place, heads)
        if isinstance(source, Dose):
            own, other = (
                self._at(self.sides[side].sites, place, heads) for side in (start, start.other_side)
            )
            return torch.lerp(own, other, source.share)
        if source is Source.ZERO:
            return torch.zeros((), device=self.batch.device)
        if source is not Source.MEAN:
            return self._at(self.sides[source].sites, place, heads)
        if place in self.runner.position_means:
            return self.runner.position_means[place][:, heads]
        return self._at(self.means.sites, place, heads)

    def _at(self, sites: Mapping[Site, Tensor], place: Place, heads: list[int]) -> Tensor:
        site, position = place
        return sites[site][self.batch.rows(position)[:, None], heads]

    def _readback(self, readback: Readback) -> Tensor:
        """The receivers' shift, projected on their difference between the sides."""
        start, seen = readback.run.start, self._watch(readback.run)[1]
        along, length = torch.zeros(2, len(self.batch.pairs), device=self.batch.device)
        for place, heads in _places(readback.receivers, Reach.INPUT).items():
            own = self._at(self.sides[start].sites, place, heads)
            natural = self._at(self.sides[start.other_side].sites, place, heads) - own
            pairs = self.batch.pair_of_row[self.batch.rows(place[1])]
            along.index_add_(0, pairs, ((self._at(seen, place, heads) - own) * natural).sum((1, 2)))
            length.index_add_(0, pairs, (natural * natural).sum((1, 2)))
        # Before the prompts differ there is no direction.
        return torch.where(length > 1e-9, along / length, 0.0)


def _positions(run: PatchedRun) -> frozenset[Position | None]:
    return frozenset(component.position for patch in run.patches for component in patch.components)
