"""A circuit's figures, on one split."""

from functools import cached_property

import numpy as np

from ...claims.claim import Baseline, CircuitClaim
from ...claims.components import ModelShape
from ...evidence.measurements import Condition, Floats, Run
from ...evidence.statistics import SMALLEST_GAP, Estimates, Ratio, rounded
from .. import thresholds
from ..criteria import controls_are_complete, controls_of, estimates_on
from ..grading import Grading
from ..passport import Lineup
from .variants import groups_of, is_same, shuffles

FAITHFULNESS, KNOCKOUT_LOSS = "faithfulness", "knockout_loss"
BY_BASELINE = {baseline: f"{FAITHFULNESS}_{baseline}" for baseline in Baseline}
_ROUNDING = 1e-4  # of the gap
_NEARLY_EQUAL = 0.05  # in the metric's units, and well past any rounding
_RUNS = {
    Baseline.RESAMPLE: (Run.CIRCUIT, Run.EMPTY),
    Baseline.MEAN: (Run.CIRCUIT_MEAN, Run.EMPTY_MEAN),
}


class CircuitFigures(Grading[CircuitClaim]):
    main_figure = FAITHFULNESS

    @property
    def shape(self) -> ModelShape | None:
        return self.record.shape or self.study.circuit.shape

    @cached_property
    def group_names(self) -> list[str]:
        return list(groups_of(self.study.circuit, self.shape))

    def _faithfulness(
        self, values: Floats, baseline: Baseline, rows: list[int] | slice = slice(None)
    ) -> Ratio | None:
        """None where the empty circuit already does the task, since there is then nothing to be faithful to."""
        if _RUNS[baseline][1] not in self.table:
            return None
        empty = self.table[_RUNS[baseline][1]]
        span = self.table[Run.CLEAN] - empty
        if (
            abs(span.mean()) < min(thresholds.MIN_GAP, abs(self.gap.mean()) / 2)
            or abs(span[rows].mean()) < SMALLEST_GAP
        ):
            return None
        return Ratio(values - empty[rows], span[rows])

    def ratios(self) -> dict[str, Ratio]:
        table, baseline = self.table, self.claim.baseline
        ratios: dict[str, Ratio | None] = {}
        for each, (run, _) in _RUNS.items():
            ratios[BY_BASELINE[each]] = (
                self._faithfulness(table[run], each) if run in table else None
            )
        ratios[FAITHFULNESS] = ratios[BY_BASELINE[baseline]]
        if Run.KNOCKOUT in table:
            ratios[KNOCKOUT_LOSS] = Ratio(table[Run.CLEAN] - table[Run.KNOCKOUT], self.gap)
        for condition in self._complete(Run.CIRCUIT_WITHOUT) + self._complete(Run.SIZE):
            ratios[condition.column] = self._faithfulness(table[condition], baseline)
        for condition in self._complete(Run.MODEL_WITHOUT):
            ratios[condition.column] = Ratio(table[Run.CLEAN] - table[condition], self.gap)
        return {name: ratio for name, ratio in ratios.items() if ratio is not None}

    def _complete(self, run: Run) -> list[Condition]:
        return [
            condition
            for condition in self.table.series(run)
            if np.isfinite(self.table[condition]).all()
        ]

    def effects(self) -> dict[str, float]:
        return {
            name: self.values[name] for name in (FAITHFULNESS, KNOCKOUT_LOSS) if name in self.values
        }

    def error(self, name: str = FAITHFULNESS) -> float | None:
        """How far a faithfulness is from 1, on either side."""
        return rounded(abs(self.values[name] - 1)) if name in self.values else None

    @property
    def baseline_spread(self) -> float | None:
        both = [self.values[name] for name in BY_BASELINE.values() if name in self.values]
        return rounded(abs(both[0] - both[1])) if len(both) == 2 else None

    @property
    def mean_is_resample(self) -> bool:
        """On most pairs. The two baselines then agree whatever the circuit."""
        if Run.EMPTY not in self.table or Run.EMPTY_MEAN not in self.table:
            return False
        difference = np.abs(self.table[Run.EMPTY] - self.table[Run.EMPTY_MEAN])
        return bool(np.median(difference) <= _ROUNDING * abs(self.gap.mean()))

    def by_group(self, run: Run) -> dict[str, str]:
        """Each group's name, and that of its figure."""
        columns = {
            name: Condition(run, number).column for number, name in enumerate(self.group_names, 1)
        }
        return {name: column for name, column in columns.items() if column in self.values}

    @cached_property
    def curve(self) -> list[tuple[Condition, int | None]]:
        """Each size, with its number of live edges where that was recorded."""
        sizes = self._complete(Run.SIZE)
        counts = self.record.curve_edges
        return list(
            zip(sizes, counts if len(counts) == len(sizes) else [None] * len(sizes), strict=True)
        )

    @cached_property
    def other_circuits(self) -> tuple[list[int], list[Floats]]:
        """The shuffles' rows and values, less any shuffle that is the circuit itself."""
        rows, columns = controls_of(self.table, Run.SHUFFLE)
        run, circuit = _RUNS[self.claim.baseline][0], self.study.circuit
        is_drawn = controls_are_complete(self.record, self.table, Run.SHUFFLE)
        if not is_drawn or run not in self.table or self.shape is None:
            return rows, columns
        distances = np.abs(np.array(columns) - self.table[run][rows]).max(axis=1)
        if distances.min() > _NEARLY_EQUAL:  # which spares drawing them again
            return rows, columns
        drawn = zip(columns, shuffles(circuit, self.shape), strict=True)
        return rows, [column for column, shuffled in drawn if not is_same(circuit, shuffled)]

    @property
    def cannot_be_shuffled(self) -> bool:
        rows, others = self.other_circuits
        return bool(rows) and not others

    def lineup(self) -> Lineup | None:
        rows, others = self.other_circuits
        run = _RUNS[self.claim.baseline][0]
        if not others or run not in self.table:
            return None
        found = []
        for values in (self.table[run][rows], *others):
            ratio = self._faithfulness(values, self.claim.baseline, rows)
            if ratio is None or ratio.denominator is None:
                return None
            found.append(rounded(ratio.numerator.mean() / ratio.denominator.mean()))
        return Lineup(
            "Among its shuffles", f"faithfulness, on {len(rows)} pairs", found[0], tuple(found[1:])
        )

    @property
    def lead_over_shuffles(self) -> float | None:
        """How much nearer to 1 the circuit is than the nearest shuffle."""
        lineup = self.lineup()
        return lineup and rounded(
            min(abs(each - 1) for each in lineup.controls) - abs(lineup.own - 1)
        )

    def leads_over_shuffles(self) -> Estimates:
        """Each shuffle's distance from 1 less the circuit's, on whichever side of 1 the circuit truly lies."""
        rows, others = self.other_circuits
        clean = self.table[Run.CLEAN][rows]
        own, empty = (self.table[run][rows] for run in _RUNS[self.claim.baseline])
        span = clean - empty
        leads = {}
        for number, shuffle in enumerate(others):
            side = np.sign((shuffle - clean).mean() * span.mean())
            distance = side * (shuffle - clean)
            leads[f"{number}, if under 1"] = Ratio(distance - (clean - own), span)
            leads[f"{number}, if over 1"] = Ratio(distance - (own - clean), span)
        return estimates_on(self.table, rows, leads)
