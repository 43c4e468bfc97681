"""A route's passport."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...claims.levels import Level, level_rank
from ...claims.prompts import Split
from ...evidence.measurements import Run
from ...evidence.statistics import percentile_interval
from ...privacy import redact
from .. import criteria, thresholds
from ..criteria import GAP
from ..passport import Chart, Criterion, Curve, Figure, Point, any_failed, are_granted
from . import stamps
from .figures import BASELINE_SPREAD, INTERACTION, RouteFigures
from .ladder import mechanism_grade
from .parts import FIRST_BLOCK, FIRST_BLOCK_SHOWS_LITTLE

CHARTS = {
    "Denoising beside noising": {
        "denoising restores": Run.DENOISE,
        "noising loses": Run.NOISE,
        "mean ablation loses": Run.ABLATE_MEAN,
        "zero ablation loses": Run.ABLATE_ZERO,
    },
    "The route": {
        "route alone": Run.ROUTE_ONLY,
        "route in natural use": Run.ROUTE_NATURAL,
        "receivers blocked": Run.ROUTE_BLOCKED,
        "all heads blocked": Run.ALL_BLOCKED,
        "features' whole blocks": Run.WHOLE_BLOCKS,
    },
    "The rival": {"rival alone": Run.RIVAL, "with the candidate": Run.JOINT},
}
_VERBS = {  # for a candidate that helps the answer, and for one that works against it
    Run.DENOISE: ("denoising", "restores", "takes away"),
    Run.NOISE: ("noising", "loses", "gains"),
}


def route_charts(figures: dict[str, float]) -> Iterator[Chart]:
    for title, bars in CHARTS.items():
        yield Chart(
            title,
            "share of the gap",
            {label: run.value for label, run in bars.items() if run in figures},
        )
    units = {"clean less corrupt": GAP, "interaction": INTERACTION}
    yield Chart(
        "In the metric's units",
        "",
        {label: name for label, name in units.items() if name in figures},
    )


def _barely_works(effect: float, beside: float) -> bool:
    is_small = -thresholds.MIN_EFFECT < effect < thresholds.MIN_ROUTE_EFFECT
    return is_small and beside >= thresholds.MIN_EFFECT and effect < beside / 3


class RouteGrading(RouteFigures):
    def mechanism_grade(self) -> Level:
        effect = self.signed(self.main_figure)
        held_out = effect if self.split is Split.HOLDOUT else None
        return mechanism_grade(
            effect, self.signed(Run.ROUTE_BLOCKED), held_out, self.baseline_spread
        )

    def own_criteria(self) -> Iterator[Criterion]:
        for stamp in (stamps.contribution, stamps.route, stamps.rivals, stamps.stability):
            yield from stamp(self)

    def shows_what_is_claimed(self, tests: Iterable[Criterion]) -> bool:
        """Without receivers, the claim is only that a small part of the model matters."""
        if self.route.has_receivers:
            return super().shows_what_is_claimed(tests)
        return not any_failed(stamps.candidate_size(self))

    def reservations(self) -> Iterator[str]:
        yield from super().reservations()
        if not self.route.candidate:
            yield "No `candidate` is named, so the patch could be of any part of the model, or all of it."
        for run, effect in self.effects().items():
            if effect <= -thresholds.MIN_EFFECT and not self.is_opposite():
                patching = _VERBS[Run(run)][0].capitalize()
                yield f"{patching} has the opposite effect to the one claimed, by {-effect:.0%} of the gap."
        working = {each.node for each in self.route.candidate} - set(self.idle_members())
        if working == {FIRST_BLOCK}:
            yield FIRST_BLOCK_SHOWS_LITTLE

    def has_drawn_controls(self) -> bool:
        return (
            criteria.controls_are_complete(self.record, self.table, Run.CONTROL)
            and self.lineup() is not None
        )

    def figures(self) -> dict[str, Figure]:
        figures = super().figures()
        if self.baseline_spread is not None:
            resamples = [
                self.estimates.resamples[name] for name in self.losses if self.estimates.resamples
            ]
            interval = percentile_interval(np.ptp(resamples, axis=0)) if resamples else None
            figures[BASELINE_SPREAD] = Figure(self.baseline_spread, interval)
        return figures

    def headline(self) -> dict[str, Any]:
        value = self.values.get
        return {
            "restoration": value(Run.DENOISE),
            "necessity_loss": value(Run.NOISE),
            "blocked_restoration": value(Run.ROUTE_BLOCKED),
            INTERACTION: value(INTERACTION),
            BASELINE_SPREAD: self.baseline_spread,
            "effect": value(self.main_figure),
            "effect_alone": value(Run.ROUTE_ONLY),
            "effect_blocked": value(Run.ROUTE_BLOCKED),
        }

    def finding(self, level: Level) -> str:
        phrases: list[str] = []
        for run, (patching, helps, hinders) in _VERBS.items():
            if run in self.values:
                share = round(self.values[run], 2)
                target = "it" if phrases else "the candidate"
                verb = hinders if share < 0 else helps
                phrases.append(f"{patching} {target} {verb} {abs(share):.0%}")
        said = " and ".join(phrases).capitalize()
        sentence = f"{said} of the gap between the clean and corrupt prompts."
        alone, blocked = self.signed(Run.ROUTE_ONLY), self.signed(Run.ROUTE_BLOCKED)
        if level_rank(level) < level_rank(Level.CONTRIBUTOR):
            return sentence
        if alone is None or blocked is None:
            return f"{sentence} No route was tested."
        if level_rank(level) >= level_rank(Level.SLICE):
            verdict = "The claimed route holds"
        elif are_granted(stamps.route(self)):
            verdict = "The route passes its own tests, but not all that a slice needs"
        elif any_failed(stamps.route(self)):
            verdict = "The route is not shown"
        else:
            verdict = "The route is not tested in full"
        return f"{sentence} {verdict}: it carries {alone:z.0%} alone, and {blocked:z.0%} goes round it."

    def charts(self) -> Iterator[Chart]:
        return route_charts(self.values)

    def curves(self) -> Iterator[Curve]:
        names = {each.parameter or 0.0: each.column for each in self.table.series(Run.DOSE)}
        if names and self.main_figure in self.values:
            names = {1.0: self.main_figure, **names}
            points = {
                dose: Point(dose, self.values[name], self.estimates.interval(name))
                for dose, name in names.items()
            }
            points.setdefault(0.0, Point(0.0, 0.0))
            yield Curve(
                "Dose curve",
                "the effect as the patch grows",
                "dose",
                tuple(sorted(points.values())),
            )

    def padding(self) -> Iterator[str]:
        members = ", or ".join(map(str, self.idle_members()))
        if members:
            yield f"It is padded: the candidate does as well without {members}."
        receivers = ", or ".join(map(str, self.idle_receivers()))
        if receivers:
            yield f"It is padded: the route does as well without the receiver {receivers}."

    def notes(self) -> Iterator[str]:
        if self.main_figure in self.changes and not self.changes[self.main_figure].any():
            yield "The patch did nothing on any pair. If it should have, check that the hook fired."
        yield from self._necessity_notes()
        yield from self._baseline_notes()
        blocked, everything = self.signed(Run.ROUTE_BLOCKED), self.signed(Run.ALL_BLOCKED)
        if (
            blocked is not None
            and everything is not None
            and blocked <= thresholds.MAX_BLOCKED_EFFECT < everything
        ):
            yield (
                f"Blocking the receivers leaves {blocked:.2f}, yet blocking every later head leaves {everything:.2f}. "
                "So the route passes partly because heads left unblocked cancel a direct path."
            )
        if self.record.stand_in:
            names = " ".join(map(redact, self.record.stand_in))
            yield f"No rival was named, so the strongest drawn control stands in: {names}."
        elif Run.RIVAL in self.values and not self.rival_moves:
            yield "The named rival moves no pair, so beating it shows nothing."

    def _necessity_notes(self) -> Iterator[str]:
        denoise, noise, rival, joint = map(
            self.signed, (Run.DENOISE, Run.NOISE, Run.RIVAL, Run.JOINT)
        )
        if denoise is None or noise is None:
            yield f"{'Noising' if noise is None else 'Denoising'} is untested, and the directions can differ widely."
        elif _barely_works(noise, beside=denoise):
            yield (
                "Denoising works and noising barely does: the candidate is sufficient, and does not look necessary. "
                "A backup that takes over when it is removed hides necessity so, and so does an OR gate."
            )
        elif _barely_works(denoise, beside=noise):
            yield (
                "Noising works and denoising barely does, as in an AND gate: the candidate is necessary, "
                "and needs something else to be there too."
            )
        main = self.signed(self.main_figure)
        if (
            main is not None
            and rival is not None
            and joint is not None
            and joint - main - rival >= thresholds.MIN_EFFECT
        ):
            kind = (
                "each backs the other up"
                if self.is_noising
                else "they depend on each other, as in an AND gate"
            )
            yield f"Candidate and rival together do far more than the sum of each alone: {kind}."

    def _baseline_notes(self) -> Iterator[str]:
        if (self.baseline_spread or 0) <= thresholds.MAX_BASELINE_SPREAD:
            return
        names = {
            Run.NOISE: "noising",
            Run.ABLATE_MEAN: "mean ablation",
            Run.ABLATE_ZERO: "zero ablation",
        }
        listed = ", ".join(
            f"{loss:z.2f} by {names[Run(name)]}" for name, loss in self.losses.items()
        )
        note = f"How necessary the candidate looks rests on the baseline: it loses {listed}."
        ablations = [loss for name, loss in self.losses.items() if name != Run.NOISE]
        if self.losses.get(Run.NOISE, 0) > 1.5 * max(ablations) > 0:
            note += " A corruption that flips the answer pushes the other way, where ablation only removes the signal."
        yield note
