"""A route's figures, on one split."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from ...claims.claim import Direction, Effect, RouteClaim
from ...claims.components import Component
from ...claims.metrics import Metric, known_metric
from ...claims.prompts import Split
from ...evidence.measurements import Condition, Floats, Measurements, Run
from ...evidence.statistics import SMALLEST_GAP, Estimates, Ratio, rounded
from .. import thresholds
from ..criteria import controls_of, estimates_on
from ..grading import Grading
from ..passport import Lineup
from ..protocol import Study
from .parts import Components, Route

LOSS_RUNS = (Run.NOISE, Run.ABLATE_MEAN, Run.ABLATE_ZERO)
_MIRRORED_RUNS = (
    Run.ROUTE_BLOCKED,
    Run.ROUTE_NATURAL,
    Run.ROUTE_ONLY,
    Run.ALL_BLOCKED,
    Run.WHOLE_BLOCKS,
    Run.RIVAL,
    Run.JOINT,
)
_IDLE_SHARE = 0.1  # of what each member would do if all did alike
RIVAL_MARGIN, INTERACTION, BASELINE_SPREAD = "rival_margin", "interaction", "baseline_spread"


class RouteFigures(Grading[RouteClaim]):
    def __init__(self, study: Study[RouteClaim], table: Measurements, split: Split) -> None:
        super().__init__(study, table, split)
        self.route = Route.of(study)
        self.is_noising = self.claim.direction is Direction.NOISE
        self.main_figure = self.claim.direction.value
        self.sign = -1 if self.claim.effect is Effect.SUPPRESSES else 1

    def moved(self, values: Floats, rows: list[int] | slice = slice(None)) -> Floats:
        """How far a run in the claim's direction moves each pair toward the other side."""
        return (
            self.table[Run.CLEAN][rows] - values
            if self.is_noising
            else values - self.table[Run.CORRUPT][rows]
        )

    @cached_property
    def changes(self) -> dict[str, Floats]:
        """By column, and per pair: what each corrupt run gains, and what each clean run loses."""
        table = self.table
        found = {run.value: table[Run.CLEAN] - table[run] for run in LOSS_RUNS if run in table}
        if Run.DENOISE in table:
            found[Run.DENOISE.value] = table[Run.DENOISE] - table[Run.CORRUPT]
        mirrored = [*map(Condition, _MIRRORED_RUNS), *table.series(Run.DOSE)]
        return found | {each.column: self.moved(table[each]) for each in mirrored if each in table}

    def ratios(self) -> dict[str, Ratio]:
        ratios = {name: Ratio(change, self.gap) for name, change in self.changes.items()}
        if Run.READBACK in self.table:
            ratios[Run.READBACK.value] = Ratio(self.table[Run.READBACK])
        main, rival, joint = (
            self.changes.get(name) for name in (self.main_figure, Run.RIVAL, Run.JOINT)
        )
        if main is not None and rival is not None:
            ratios[RIVAL_MARGIN] = Ratio(self.sign * (main - rival), self.gap)
            if joint is not None:
                ratios[INTERACTION] = Ratio(joint - main - rival)
        return ratios

    def signed(self, name: str) -> float | None:
        """A figure with the claim's sign, so that more is always better for the claim."""
        return self.sign * self.values[name] + 0.0 if name in self.values else None

    def effects(self) -> dict[str, float]:
        return {
            run.value: self.sign * self.values[run]
            for run in (Run.DENOISE, Run.NOISE)
            if run in self.values
        }

    def is_opposite(self) -> bool:
        return (
            super().is_opposite() or (self.signed(self.main_figure) or 0) <= -thresholds.MIN_EFFECT
        )

    @property
    def losses(self) -> dict[str, float]:
        return {run.value: self.values[run] for run in LOSS_RUNS if run in self.values}

    @property
    def baseline_spread(self) -> float | None:
        return rounded(np.ptp(list(self.losses.values()))) if len(self.losses) > 1 else None

    @property
    def rival_moves(self) -> bool:
        if Run.RIVAL not in self.values:
            return False
        return bool(np.abs(self.estimates.shares(Run.RIVAL)).max() > thresholds.MIN_RIVAL_MOVEMENT)

    @property
    def needs_readback(self) -> bool:
        """The logits have none. Adding them to other receivers does not excuse those."""
        if not self.route.reaches_logits:
            return True
        return bool(self.route.receivers) and Run.READBACK in self.table

    @property
    def lacks_natural_use(self) -> bool:
        """With the logits as its only receiver, a route alone is already in natural use."""
        return bool(self.route.receivers) and Run.ROUTE_NATURAL not in self.values

    @cached_property
    def leads_over_controls(self) -> Estimates:
        """With the claim's sign, on the pairs on which the controls were run."""
        rows, controls = controls_of(self.table, Run.CONTROL)
        own, gap = self.changes[self.main_figure][rows], self.gap[rows]
        leads = {
            str(number): Ratio(self.sign * (own - self.moved(control, rows)), gap)
            for number, control in enumerate(controls)
        }
        return estimates_on(self.table, rows, leads)

    def idle_members(self) -> list[Component]:
        """Those without which the candidate's patch moves each pair as it did."""
        return self._idle(self.route.members, self.main_figure, Run.CIRCUIT_WITHOUT)

    def idle_receivers(self) -> list[Component]:
        """Those without which the route alone moves each pair as it did."""
        return self._idle(self.route.readers, Run.ROUTE_ONLY, Run.ROUTE_WITHOUT)

    def _idle(self, parts: Components, with_all: str, without_each: Run) -> list[Component]:
        rows, without = controls_of(self.table, without_each)
        has_effect = (self.signed(with_all) or 0) >= thresholds.MIN_EFFECT
        if not without or len(without) != len(parts) or not has_effect:
            return []
        whole = self.changes[with_all][rows]
        least = _IDLE_SHARE * np.abs(whole).mean() / len(parts)
        return [
            part
            for part, values in zip(parts, without, strict=True)
            if np.abs(whole - self.moved(values, rows)).mean() < least
        ]

    def dose_steps(self) -> list[Floats]:
        """Per pair, what each larger dose adds to the one before."""
        if self.main_figure not in self.changes:
            return []
        curve = {0.0: np.zeros(len(self.table)), 1.0: self.changes[self.main_figure]}
        curve |= {
            each.parameter or 0.0: self.changes[each.column] for each in self.table.series(Run.DOSE)
        }
        # It grows again once a patch overshoots.
        if known_metric(self.claim.scope.metric) is Metric.KL_DIVERGENCE:
            curve = {dose: change for dose, change in curve.items() if 0 <= dose <= 1}
        return [curve[larger] - curve[smaller] for smaller, larger in pairwise(sorted(curve))]

    def lineup(self) -> Lineup | None:
        rows, controls = controls_of(self.table, Run.CONTROL)
        if (
            not controls
            or self.main_figure not in self.changes
            or abs(self.gap[rows].mean()) < SMALLEST_GAP
        ):
            return None
        gap = self.gap[rows].mean()
        own = rounded(self.changes[self.main_figure][rows].mean() / gap)
        others = tuple(rounded(self.moved(values, rows).mean() / gap) for values in controls)
        return Lineup(
            "Among drawn candidates", f"share of the gap, on {len(rows)} pairs", own, others
        )

    def second_metric(self, metric: str) -> float | None:
        """The effect on another metric. A divergence from the clean run needs no `clean` column."""
        runs = (Run.CLEAN, Run.CORRUPT, Run(self.main_figure))
        columns = [self.table.values.get(Condition(run, metric=metric)) for run in runs]
        clean, corrupt, patched = (
            None if column is None else float(column.mean()) for column in columns
        )
        if clean is None and metric == "kl":
            clean = 0.0
        if (
            clean is None
            or corrupt is None
            or patched is None
            or abs(clean - corrupt) < SMALLEST_GAP
        ):
            return None
        return (
            self.sign
            * (clean - patched if self.is_noising else patched - corrupt)
            / (clean - corrupt)
        )
