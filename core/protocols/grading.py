"""What every protocol's grading shares: the splits, the groups, and putting a passport together."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..claims.claim import Claim
from ..claims.components import Kind as ComponentKind
from ..claims.description import describe
from ..claims.levels import WHY_NOT_SUPPORTED, Level, Support, level_rank
from ..claims.metrics import Metric, known_metric
from ..claims.prompts import PAIR_ID, SPLIT, Split
from ..claims.quoting import is_sentence
from ..errors import InputError
from ..evidence.measurements import DIRECTION_LABEL, Measurements, Run, rows_by_label
from ..evidence.statistics import SMALLEST_GAP, Estimates, Ratio, rounded
from ..privacy import REDACTED, redact
from ..wording import counted
from . import criteria, thresholds
from .criteria import GAP
from .passport import (
    Chart,
    Criterion,
    Curve,
    Figure,
    Group,
    Lineup,
    Passport,
    SplitResult,
    Stamp,
    are_granted,
    carried_level,
)
from .protocol import Study

_MOST_GROUPS = 64
_WORST_PAIRS = 5
_MANY_EXCLUSIONS = 0.1  # for each graded pair
_MECHANISM_STAMPS = (Stamp.ROUTE, Stamp.CIRCUIT, Stamp.RIVALS)


class Grading[Kind: Claim]:
    """One split of a claim's table. A protocol fills in the methods that are left open here."""

    main_figure: str
    sign = 1  # -1 where the claim is that the figure is negative

    def __init__(self, study: Study[Kind], table: Measurements, split: Split) -> None:
        self.study, self.claim, self.record = study, study.claim, study.record
        self.table, self.split = table, split
        self.gap = table[Run.CLEAN] - table[Run.CORRUPT]

    def ratios(self) -> dict[str, Ratio]:
        raise NotImplementedError

    def effects(self) -> dict[str, float]:
        """The figures of which one must be large for the claim to have any support, with the claim's sign."""
        raise NotImplementedError

    def mechanism_grade(self) -> Level:
        """The grade of figures that show an effect."""
        raise NotImplementedError

    def own_criteria(self) -> Iterator[Criterion]:
        raise NotImplementedError

    def has_drawn_controls(self) -> bool:
        raise NotImplementedError

    def shows_what_is_claimed(self, tests: Iterable[Criterion]) -> bool:
        """Of a claim that is at least a contributor."""
        return are_granted(each for each in tests if each.stamp in _MECHANISM_STAMPS)

    def reservations(self) -> Iterator[str]:
        """Reasons to think that the claim is empty or bent, whatever its level."""
        if len(self.claim.exclusions) >= _MANY_EXCLUSIONS * len(self.table):
            yield self._exclusions_note()
        named = self.study.circuit.components
        if self.claim.graph and not any(each.kind is ComponentKind.FEATURE for each in named):
            yield "The claim names no feature as patched, so its table shows nothing about its graph."

    def finding(self, level: Level) -> str:
        """What was measured, as the first sentence of the passport."""
        raise NotImplementedError

    def headline(self) -> dict[str, Any]:
        raise NotImplementedError

    def charts(self) -> Iterable[Chart]:
        return ()

    def curves(self) -> Iterable[Curve]:
        return ()

    def lineup(self) -> Lineup | None:
        return None

    def padding(self) -> Iterable[str]:
        """Notes on the parts that the claim names, and that do nothing."""
        return ()

    def notes(self) -> Iterable[str]:
        return ()

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates({GAP: Ratio(self.gap), **self.ratios()}, self.table.clusters)

    @property
    def values(self) -> dict[str, float]:
        return self.estimates.values

    def figures(self) -> dict[str, Figure]:
        found = {}
        for name, value in self.values.items():
            positive = rounded((self.estimates.shares(name) > 0).mean())
            found[name] = Figure(value, self.estimates.interval(name), positive)
        return found

    def grade(self) -> Level:
        if abs(self.values[GAP]) < thresholds.MIN_GAP:
            return Level.INVALID
        if max(self.effects().values(), default=0) < thresholds.MIN_EFFECT or self.is_opposite():
            return Level.PATTERN
        return self.mechanism_grade()

    def is_opposite(self) -> bool:
        effects = self.effects().values()
        return (
            max(effects, default=0) < thresholds.MIN_EFFECT
            and min(effects, default=0) <= -thresholds.MIN_EFFECT
        )

    def support(self, level: Level, tests: Iterable[Criterion]) -> Support:
        grade = self.grade()
        if grade is Level.INVALID:
            return Support.NO_CONTRAST
        if grade is Level.PATTERN:
            return Support.OPPOSITE if self.is_opposite() else Support.ABSENT
        if level_rank(level) < level_rank(Level.CONTRIBUTOR):
            return Support.INCONCLUSIVE
        return Support.SUPPORTED if self.shows_what_is_claimed(tests) else Support.PARTIAL

    @classmethod
    def passport(cls, study: Study[Kind], whole: Measurements) -> Passport:
        """The holdout split is graded where there is one."""
        present = set(whole.split_of_each)
        splits = {
            split: cls(study, whole.of_split(split), split) for split in Split if split in present
        }
        graded = splits.get(Split.HOLDOUT) or splits[Split.DISCOVERY]
        if abs(graded.gap.mean()) < SMALLEST_GAP:
            raise InputError(
                whole.file, "clean and corrupt have the same mean, so no effect can be normalised"
            )
        return graded._passport(splits)

    def _passport(self, gradings: dict[Split, Self]) -> Passport:
        splits = {
            split: SplitResult(len(each.table), each.grade(), each.values)
            for split, each in gradings.items()
        }
        tests = (
            *criteria.scope_criteria(self.claim.scope),
            *criteria.contrast_criteria(self.claim.scope, self.table, self.estimates),
            *self.own_criteria(),
            *criteria.stability_criteria(
                self.claim, self.record, self.table, splits, self.has_drawn_controls()
            ),
            *criteria.missing_columns(self.record, self.table),
        )
        level = carried_level(self.grade(), tests)
        support = self.support(level, tests)
        reservations = tuple(self.reservations())
        is_held_back = bool(reservations) and support is Support.SUPPORTED
        groups = dict(self._groups())
        padding = tuple(self.padding())
        notes = (
            *reservations,
            *padding,
            *self.notes(),
            *self._shared_notes(splits, len(groups)),
            *self._notes_on_pairs_left_out(splits),
            *(f"From the author's run: {redact(remark)}" for remark in self.record.remarks),
        )
        return Passport(
            sentence=self._sentence(level, support),
            grade=self.grade(),
            level=level,
            support=Support.PARTIAL if is_held_back else support,
            claim=describe(self.claim),
            criteria=tests,
            headline=self.headline(),
            main_figure=self.main_figure,
            figures=self.figures(),
            split=self.split,
            pairs=len(self.table),
            splits=splits,
            groups=groups,
            charts=tuple(chart for chart in self.charts() if chart.bars),
            curves=tuple(self.curves()),
            lineup=self.lineup(),
            worst_pairs=self._worst_pairs(),
            padding=" ".join(padding),
            reservation=reservations[0] if is_held_back else "",
            notes=tuple(dict.fromkeys(notes)),
            freezing=criteria.freezing_of(self.claim, self.record),
            has_private_labels=not self.claim.scope.pairs_public,
        )

    def _sentence(self, level: Level, support: Support) -> str:
        if support is Support.NO_CONTRAST:
            return f"Not supported: {WHY_NOT_SUPPORTED[support]}. Clean and corrupt differ by {self.values[GAP]:z.2f}."
        if support.is_refuted:
            return f"Not supported: {WHY_NOT_SUPPORTED[support]}. {self.finding(level)}"
        if support is Support.INCONCLUSIVE:
            return f"These pairs cannot settle the claim. {self.finding(level)}"
        return self.finding(level)

    def _groups(self) -> Iterator[tuple[str, dict[str, Group]]]:
        if self.main_figure not in self.values:
            return
        shares = self.estimates.shares(self.main_figure)
        for column, cells in sorted(self.table.labels.items()):
            groups = rows_by_label(cells)
            is_unique = 1 < len(groups) == len(self.table)
            if (
                column in (PAIR_ID, SPLIT, DIRECTION_LABEL)
                or is_unique
                or len(groups) > _MOST_GROUPS
            ):
                continue
            breakdown = {}
            for number, (label, rows) in enumerate(groups.items(), 1):
                name = (
                    f"[redacted {number}]" if REDACTED in (redact(label), redact(column)) else label
                )
                interval = self.estimates.only(self.main_figure, rows).interval(self.main_figure)
                spread = tuple(map(rounded, np.quantile(shares[rows], (0, 0.25, 0.5, 0.75, 1))))
                breakdown[name] = Group(len(rows), self.estimates.among(rows), interval, spread)
            yield redact(column), breakdown

    def _worst_pairs(self) -> dict[str, float]:
        ids = self.table.labels.get(PAIR_ID)
        if not ids or self.main_figure not in self.values:
            return {}
        shares = self.estimates.shares(self.main_figure)
        worst = np.argsort(self.sign * shares, kind="stable")[:_WORST_PAIRS]
        if not self.claim.scope.pairs_public and any(is_sentence(ids[row]) for row in worst):
            return {}
        return {redact(ids[row])[:40]: rounded(shares[row]) for row in worst}

    def _shared_notes(self, splits: dict[Split, SplitResult], grouped: int) -> Iterator[str]:
        labels = self.table.labels
        if len({each.shared_grade for each in splits.values()}) > 1:
            found, tested = splits[Split.DISCOVERY], splits[Split.HOLDOUT]
            yield (
                f"The splits disagree: the discovery pairs grade as {found.shared_grade}, "
                f"and the held-out pairs as {tested.shared_grade}."
            )
        if known_metric(self.claim.scope.metric) is Metric.KL_DIVERGENCE:
            yield "KL divergence looks at no answer, so nothing here shows that the model does the task."
        if SPLIT not in labels:
            yield "There is no `split` column, so every pair counts as discovery."
        if self.table.distinct_pairs < len(self.table):
            yield f"The {len(self.table):,} rows hold {self.table.distinct_pairs:,} distinct pairs; repeats count once."
        yield from self._template_notes()
        unused = len(labels.keys() - {PAIR_ID, SPLIT, DIRECTION_LABEL, "index"}) - grouped
        if unused > 0:
            yield f"Columns that are neither runs nor groups, and were not used: {unused}."

    def _exclusions_note(self) -> str:
        excluded = counted(len(self.claim.exclusions), "pair")
        return (
            f"The claim excludes {excluded}. Ask why: leaving out bad pairs flatters every figure."
        )

    def _notes_on_pairs_left_out(self, splits: dict[Split, SplitResult]) -> Iterator[str]:
        if self.claim.exclusions:
            yield self._exclusions_note()
        for split in Split:
            planned = self.record.planned_pairs.get(split)
            if planned and split not in splits and SPLIT in self.table.labels:
                yield f"The prompt file has {counted(planned, f'{split} pair')}, and the table has none of them."

    def _template_notes(self) -> Iterator[str]:
        """They name no template, since notes go into receipts and a label may be private."""
        templates = rows_by_label(self.table.labels.get("template", ()))
        whole = self.sign * self.values.get(self.main_figure, 0)
        if not 1 < len(templates) <= _MOST_GROUPS or whole < thresholds.MIN_EFFECT:
            return

        def effect(rows: list[int]) -> float:
            return self.sign * self.estimates.among(rows).get(self.main_figure, 0)

        everyone = np.arange(len(self.table))
        others = [np.delete(everyone, rows).tolist() for rows in templates.values()]
        sizable = [rows for rows in templates.values() if len(rows) >= thresholds.CONTRIBUTOR_PAIRS]
        weak = sum(effect(rows) < whole / 3 for rows in sizable)
        if any(effect(rows) < whole / 3 for rows in others):
            yield "The result rests on one template: without its pairs, less than a third of the effect is left."
        elif weak:
            yield f"On {weak} of the {len(templates)} templates, less than a third of the effect shows."
