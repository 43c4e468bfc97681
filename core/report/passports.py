"""A passport as part of the report document. It treats every kind of claim alike."""

from collections.abc import Iterator

from ..claims.levels import JUSTIFIES
from ..protocols.passport import Criterion, Freezing, Passport, Standing
from ..review.result import Tone
from ..wording import counted
from .document import (
    Block,
    Bullets,
    CurvePlot,
    Estimate,
    EstimatePlot,
    Mark,
    Paragraph,
    Section,
    Span,
    Strong,
    Table,
    Text,
    Voice,
    with_code,
)

_MARKS: dict[Standing, Span] = {
    Standing.GRANTED: "granted",
    Standing.UNTESTED: Mark("untested", Tone.UNPROVEN),
    Standing.FAILED: Mark("failed", Tone.REFUSED),
}
_STAMPS = "A stamp is granted when all of its tests are. The thresholds are conventions."


def passport_facts(passport: Passport) -> Iterator[tuple[str, Text]]:
    yield "The evidence", passport.sentence
    if passport.doubt != passport.sentence:
        yield "Strongest doubt", with_code(passport.doubt)
    if not passport.support.is_refuted:
        yield "May justify", JUSTIFIES[passport.level].capitalize() + "."
    provenance = [passport.evidence_status]
    if passport.pairs:
        provenance.append(counted(passport.pairs, f"{passport.split} pair"))
    if passport.freezing is not Freezing.NEVER:
        provenance.append(passport.freezing)
    yield "Measurements", ", ".join(provenance).capitalize() + "."


def passport_sections(passport: Passport) -> Iterator[Section]:
    figures: list[Block] = [*_plots(passport), *_splits(passport)]
    if passport.notes:
        figures.insert(0, Bullets(passport.notes))
    if figures:
        yield Section("Figures", figures, is_detail=True)
    if passport.criteria:
        tests = Table(("stamp", "test", "value", "needs", "result"), [*_tests(passport)])
        yield Section("Passport", [tests, Paragraph(_STAMPS, Voice.ASIDE)], is_detail=True)


def _plots(passport: Passport) -> Iterator[Block]:
    # Charts of shares have a remark. They get one axis, so that they can be compared by eye.
    scale = [1.0]
    for chart in passport.charts:
        for name in chart.bars.values() if chart.remark else ():
            scale += [passport.figures[name].value, *(passport.figures[name].interval or ())]
    for chart in passport.charts:
        estimates = [
            Estimate(label, (passport.figures[name].value,), passport.figures[name].interval)
            for label, name in chart.bars.items()
        ]
        yield EstimatePlot(chart.title, chart.remark, estimates, scale if chart.remark else ())
    lineup = passport.lineup
    if lineup and lineup.controls:
        controls = Estimate(counted(len(lineup.controls), "control"), lineup.controls)
        estimates = [Estimate("the claim", (lineup.own,)), controls]
        yield EstimatePlot(lineup.title, lineup.remark, estimates, scale)
    yield from _groups(passport, scale)
    yield from (CurvePlot(curve) for curve in passport.curves if curve.points)


def _groups(passport: Passport, scale: list[float]) -> Iterator[EstimatePlot]:
    figure = passport.main_figure
    # The receipt's form has no label of private prompts.
    for column, groups in passport.to_json(for_receipt=True)["groups"].items():
        estimates = [
            Estimate(
                f"{label} ({counted(group['pairs'], 'pair')})",
                (group["figures"][figure],),
                group["interval"],
            )
            for label, group in groups.items()
            if figure in group["figures"]
        ]
        if estimates:
            remark = figure.replace("_", " ")
            if passport.has_private_labels:
                remark += "; the prompts are private, so their labels are numbered"
            yield EstimatePlot(f"By {column}", remark, estimates, scale)


def _splits(passport: Passport) -> Iterator[Table]:
    results = passport.splits.values()
    if len(results) < 2:
        return
    rows = [["pairs", *(f"{each.pairs:,}" for each in results)]]
    for chart in passport.charts:
        for label, name in chart.bars.items():
            if all(name in each.figures for each in results):
                rows.append([label, *(f"{each.figures[name]:z.2f}" for each in results)])
    rows.append(["effects enough for", *(each.shared_grade for each in results)])
    titles = (
        f"{split} (graded)" if split is passport.split else split for split in passport.splits
    )
    yield Table(("both splits", *titles), rows)


def _tests(passport: Passport) -> Iterator[list[Text]]:
    for stamp in passport.stamps:
        title: Text = Strong(stamp)
        for criterion in passport.criteria:
            if criterion.stamp is stamp:
                test = f"{criterion.name} {criterion.rule}".strip()
                needs = str(criterion.bound or "")
                yield [title, test, criterion.value_text, needs, _result(criterion)]
                title = ""


def _result(criterion: Criterion) -> list[Span]:
    mark = _MARKS[criterion.standing]
    return (
        [mark]
        if criterion.standing is Standing.GRANTED
        else [mark, ". ", *with_code(criterion.advice)]
    )
