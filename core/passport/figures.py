"""Effects from a table. Each is a ratio of means, since one pair's gap can be near 0."""

from functools import cached_property

import numpy as np

from ..errors import InputError
from ..jsonio import Json
from .levels import SMALLEST_GAP, rounded
from .table import HOLDOUT, LOSS_RUNS, REQUIRED_RUNS, RESTORING_RUNS, Floats, Table, dose_name

RESAMPLES = 1000
_DRAWS_AT_ONCE = 1 << 20
_IN_METRIC_UNITS = ("gap", "interaction", "readback")


class Figures:
    def __init__(self, table: Table) -> None:
        held_out = [pair for pair, split in enumerate(table.labels.get("split", ())) if split == HOLDOUT]
        self.is_holdout = bool(held_out)
        table = table.select(held_out) if held_out else table
        # One order of pairs, whatever the file's, so that shuffling it moves neither a sum nor a resample.
        keys = [*sorted(table.values.keys() - REQUIRED_RUNS), *REQUIRED_RUNS]
        self.table = table.select(np.lexsort([table.values[key] for key in keys]).tolist())
        self.effects = _effects(self.table)
        self.pairs = len(self.effects["gap"])
        self._matrix = np.column_stack(list(self.effects.values()))  # [pair, effect]
        self.gap = float(self.effects["gap"].mean())
        if abs(self.gap) < SMALLEST_GAP:
            raise InputError(table.file, "clean and corrupt have the same mean, so no effect can be normalised")
        self.values = self.among(list(range(self.pairs)))

    def among(self, pairs: list[int]) -> dict[str, float]:
        """The figures of some pairs, unrounded; those that need a gap are absent if these pairs have none."""
        figures = self._normalised(self._matrix[pairs].mean(axis=0, keepdims=True))
        return {name: float(values[0]) for name, values in figures.items() if np.isfinite(values[0])}

    def quantiles(self, pairs: list[int]) -> list[float]:
        """Minimum, quartiles and maximum of each pair's denoising effect, as a share of the mean gap."""
        shares = self.effects["denoise"][pairs] / self.gap
        return [rounded(value) for value in np.quantile(shares, (0, 0.25, 0.5, 0.75, 1))]

    def second_metric(self, metric: str) -> float | None:
        """Denoising's restoration on another metric. A divergence from the clean run needs no `clean` column."""
        runs = (self.table.values.get(f"{metric}_{run}") for run in ("clean", "corrupt", "denoise"))
        clean, corrupt, denoise = (None if values is None else float(values.mean()) for values in runs)
        clean = 0.0 if clean is None and metric == "kl" else clean
        if clean is None or corrupt is None or denoise is None or abs(clean - corrupt) < SMALLEST_GAP:
            return None
        return rounded((denoise - corrupt) / (clean - corrupt))

    @cached_property
    def reported(self) -> dict[str, Json]:
        intervals = self._intervals() if self.pairs > 1 else {}
        reported = {}
        for name, value in self.values.items():
            share = None
            if (effect := self.effects.get(name)) is not None:
                share = rounded((effect * (1 if name in _IN_METRIC_UNITS else self.gap) > 0).mean())
            reported[name] = {"value": rounded(value), "interval": intervals.get(name), "positive_share": share}
        return reported

    def _intervals(self) -> dict[str, list[float]]:
        """A seeded 95% percentile bootstrap over pairs."""
        random, means = np.random.default_rng(0), []
        batch = max(_DRAWS_AT_ONCE // self.pairs, 1)
        for start in range(0, RESAMPLES, batch):
            draws = random.integers(self.pairs, size=(min(batch, RESAMPLES - start), self.pairs))
            counts = np.array([np.bincount(draw, minlength=self.pairs) for draw in draws], dtype=np.float64)
            means.append(counts @ self._matrix / self.pairs)
        resampled = {name: each[np.isfinite(each)] for name, each in self._normalised(np.vstack(means)).items()}
        return {name: [*map(rounded, np.quantile(v, (0.025, 0.975)))] for name, v in resampled.items() if len(v)}

    def _normalised(self, means: Floats) -> dict[str, Floats]:
        """From mean effects, [sample, effect], to each figure over the samples."""
        raw = dict(zip(self.effects, means.T, strict=True))
        gap = np.where(np.abs(raw["gap"]) < SMALLEST_GAP, np.nan, raw["gap"])
        figures = {name: mean if name in _IN_METRIC_UNITS else mean / gap for name, mean in raw.items()}
        if len(losses := [figures[run] for run in LOSS_RUNS if run in figures]) > 1:
            figures["baseline_spread"] = np.ptp(losses, axis=0)
        return figures


def _effects(table: Table) -> dict[str, Floats]:
    """Per pair: what each corrupt run gains, and what each clean run loses."""
    runs = table.values
    clean, corrupt = runs["clean"], runs["corrupt"]
    effects = {"gap": clean - corrupt}
    effects |= {run: runs[run] - corrupt for run in (*RESTORING_RUNS, *map(dose_name, table.doses)) if run in runs}
    effects |= {run: clean - runs[run] for run in LOSS_RUNS if run in runs}
    if "readback" in runs:
        effects["readback"] = runs["readback"]
    if "rival_denoise" in runs:
        effects["rival_margin"] = runs["denoise"] - runs["rival_denoise"]
        if "joint_denoise" in runs:
            effects["interaction"] = effects["joint_denoise"] - effects["denoise"] - effects["rival_denoise"]
    return effects
