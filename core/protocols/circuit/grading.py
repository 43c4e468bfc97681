"""A circuit's passport, with what the circuit is not."""

from collections.abc import Iterator
from typing import Any

from ...claims.claim import Baseline
from ...claims.levels import Level
from ...claims.prompts import Split
from ...evidence.measurements import Run
from ...evidence.statistics import rounded
from ...privacy import quote, redact
from ...wording import counted
from .. import criteria, thresholds
from ..passport import Chart, Criterion, Curve, Point, Standing, any_failed
from . import stamps
from .figures import BY_BASELINE, FAITHFULNESS, KNOCKOUT_LOSS, CircuitFigures

_BASELINE_WORDS = {
    Baseline.RESAMPLE: "taken from the corrupt prompt",
    Baseline.MEAN: "set to its mean",
}


class CircuitGrading(CircuitFigures):
    def _is_faithful(self, name: str = FAITHFULNESS) -> bool:
        error = self.error(name)
        return error is not None and error <= thresholds.MAX_FAITHFULNESS_ERROR

    def mechanism_grade(self) -> Level:
        if (
            not self._is_faithful()
            or self.values.get(KNOCKOUT_LOSS, 0) < thresholds.MIN_KNOCKOUT_LOSS
        ):
            return Level.CONTRIBUTOR
        if self.split is not Split.HOLDOUT or not all(map(self._is_faithful, BY_BASELINE.values())):
            return Level.SLICE
        return (
            Level.SLICE
            if (self.baseline_spread or 0) > thresholds.MAX_BASELINE_SPREAD
            else Level.STABLE
        )

    def own_criteria(self) -> Iterator[Criterion]:
        for stamp in (stamps.contribution, stamps.circuit, stamps.rivals, stamps.stability):
            yield from stamp(self)

    def has_drawn_controls(self) -> bool:
        return criteria.controls_are_complete(self.record, self.table, Run.SHUFFLE)

    def _size(self) -> dict[str, int]:
        circuit = self.study.circuit
        if circuit.edges:
            return {
                "edges": len(circuit.live_edges),
                "dead_edges": len(circuit.edges) - len(circuit.live_edges),
            }
        return (
            {"components": len({each.node for each in circuit.components})}
            if circuit.groups
            else {}
        )

    def headline(self) -> dict[str, Any]:
        sides = {run.value: rounded(self.table[run].mean()) for run in (Run.CLEAN, Run.CORRUPT)}
        named = {
            name: self.values.get(name)
            for name in (FAITHFULNESS, *BY_BASELINE.values(), KNOCKOUT_LOSS)
        }
        curve = [
            {
                "share": size.parameter,
                "edges": edges,
                "metric": rounded(self.table[size].mean()),
                FAITHFULNESS: self.values.get(size.column),
            }
            for size, edges in self.curve
        ]
        return sides | self._size() | named | {"curve": curve}

    def finding(self, level: Level) -> str:
        size = next(
            (counted(count, noun.removesuffix("s")) for noun, count in self._size().items()), ""
        )
        subject = f"this circuit of {size}" if size else "this circuit"
        faithfulness, loss = self.values.get(FAITHFULNESS), self.values.get(KNOCKOUT_LOSS)
        if faithfulness is None:
            sentence = f"The faithfulness of {subject} is not known"
        else:
            verdict = "carries the task" if self._is_faithful() else "does not carry the task"
            rest = "every other head" if self.claim.keep_mlps else "the rest of the model"
            start = "Helped by every MLP block" if self.claim.keep_mlps else "Alone"
            baseline = _BASELINE_WORDS[self.claim.baseline]
            sentence = f"{start}, {subject} {verdict}: with {rest} {baseline}, it gives {faithfulness:z.0%}"
            sentence += " of the behaviour"
        sentence += "." if loss is None else f". Knocking it out loses {loss:z.0%}."
        if stamps.size(self).standing is Standing.FAILED:
            return f"This circuit is too large a part of the model to explain it. {sentence}"
        return sentence

    def charts(self) -> Iterator[Chart]:
        bars = {f"alone, by {baseline}": name for baseline, name in BY_BASELINE.items()}
        bars["knockout loses"] = KNOCKOUT_LOSS
        present = {label: name for label, name in bars.items() if name in self.values}
        yield Chart("Faithfulness and knockout", "1 is the whole model", present)
        for run, title, remark in (
            (Run.CIRCUIT_WITHOUT, "The circuit without each group", "faithfulness"),
            (Run.MODEL_WITHOUT, "The model without each group", "share of the gap lost"),
        ):
            yield Chart(
                title, remark, {redact(name): column for name, column in self.by_group(run).items()}
            )

    def curves(self) -> Iterator[Curve]:
        sizes = [
            size
            for size, _ in self.curve
            if size.column in self.values and (size.parameter or 0) > 0
        ]
        points = [
            Point(
                100 * (s.parameter or 0), self.values[s.column], self.estimates.interval(s.column)
            )
            for s in sizes
        ]
        if points:
            yield Curve(
                "Size curve", "faithfulness of the top-scored edges", "% kept", tuple(points), True
            )

    def notes(self) -> Iterator[str]:
        faithfulness, loss = self.values.get(FAITHFULNESS), self.values.get(KNOCKOUT_LOSS)
        if faithfulness is None and Run.EMPTY in self.table:
            yield "The empty circuit already does the task, so faithfulness has no meaning here."
        elif faithfulness is not None and not self._is_faithful():
            missing = "that work against the answer" if faithfulness > 1 else "that the task needs"
            yield f"It is incomplete: its faithfulness is {faithfulness:z.2f}, so it leaves out parts {missing}."
        if loss is not None and loss < thresholds.MIN_KNOCKOUT_LOSS:
            yield f"It is incomplete: the rest of the model keeps {1 - loss:z.0%} of the behaviour without it."
        if (self.baseline_spread or 0) > thresholds.MAX_BASELINE_SPREAD:
            both = " and ".join(
                f"{self.values[name]:z.2f} by {baseline}" for baseline, name in BY_BASELINE.items()
            )
            yield f"It is bound to one baseline: its faithfulness is {both}."
        if any_failed(stamps.rivals(self)):
            yield "It is no better than a shuffle: the same wiring on other heads comes as near to the whole model."
        if self.cannot_be_shuffled:
            yield (
                "It cannot be tested against shuffles, so it is at most a local causal contributor. "
                "A shuffle moves heads within their layer, and it has only blocks or whole layers."
            )
        if self._is_faithful():
            yield from self._backup_notes()
        if self._size().get("dead_edges"):
            yield f"Edges on no path from the embedding to the logits were dropped: {self._size()['dead_edges']:,}."

    def padding(self) -> Iterator[str]:
        if not self._is_faithful():
            return
        whole = self.values[FAITHFULNESS]
        without = self.by_group(Run.CIRCUIT_WITHOUT)
        idle = [
            quote(name)
            for name, column in without.items()
            if abs(self.values[column] - whole) < thresholds.MIN_FAITHFULNESS_DIFFERENCE
        ]
        if idle:
            yield f"It is padded: it does as well without {', or without '.join(idle)}."
        own = len(self.study.circuit.live_edges)
        for size, edges in self.curve:
            error = self.error(size.column)
            if (
                edges
                and edges <= own / 2
                and error is not None
                and error <= abs(whole - 1) + thresholds.MIN_FAITHFULNESS_DIFFERENCE
            ):
                yield f"It is padded: the top-scored {edges:,} edges do as well as its {own:,}."
                return

    def _backup_notes(self) -> Iterator[str]:
        in_model = self.by_group(Run.MODEL_WITHOUT)
        for name, column in self.by_group(Run.CIRCUIT_WITHOUT).items():
            cost = self.values[FAITHFULNESS] - self.values[column]
            if (
                name in in_model
                and cost >= thresholds.MIN_EFFECT
                and self.values[in_model[name]] < cost / 3
            ):
                yield (
                    f"{quote(name)} has backups: without it the circuit loses {cost:.2f}, "
                    f"and the whole model only {self.values[in_model[name]]:z.2f}."
                )
