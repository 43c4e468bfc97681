"""What a row claims, within which limits, how far its evidence carries it, and why to doubt it."""

from collections.abc import Iterator

from circuit_review.core.claims.description import Description
from circuit_review.core.claims.levels import JUSTIFIES
from circuit_review.core.evidence.node_kinds import LOGIT
from circuit_review.core.evidence.subgraph import Subgraph
from circuit_review.core.gates.judgement import JudgedRow
from circuit_review.core.gates.plectis.rows import BUDGET, SCORE, admits_private_material
from circuit_review.core.jsonio import Json, finite
from circuit_review.core.review.check import Inspection
from circuit_review.core.review.result import RowReview, Tone
from circuit_review.core.wording import counted

from ..opened import Opened
from .lines import (
    BAD,
    QUIET,
    STRONG,
    WARN,
    Line,
    clip,
    facts,
    fit,
    heading,
    line,
    safe,
    width_of,
    wrap,
)
from .verdicts import TONES, level_words, short_level

WITHHELD = "The bundle says that this holds private material, so its text is withheld."
_UNWORDED = "No wording is stated. "
_LABEL = 10
_MOST_NAMED = 8


def claim_lines(opened: Opened, number: int, width: int, height: int) -> list[Line]:
    """All that a reviewer must read before signing, in paragraphs where `height` has room."""
    row = opened.inspection.review.rows[number]
    stated = _statement(opened.inspection, number, width)
    standing = [
        *_level(row, width),
        *_evidence(opened, number, width),
        *_doubt(opened, number, width),
    ]
    if len(stated) + len(standing) + 2 <= height:
        stated = [[], *stated, []]
    return [*stated, *standing, *facts((("note", note) for note in _remarks(row)), width, _LABEL)]


def _statement(inspection: Inspection, number: int, width: int) -> list[Line]:
    row = inspection.review.rows[number]
    fields = _plectis_fields(inspection, number)
    lines = wrap(wording(inspection, number), width, STRONG)
    if admits_private_material(fields):
        return lines
    scope = [("model", _model(inspection, row)), ("limits", _limits(row, fields))]
    graph = _graph_facts(inspection.judgement.rows[number])
    return lines + facts([*scope, *graph, *_declared(row, fields)], width, _LABEL)


def wording(inspection: Inspection, number: int) -> str:
    """The author's sentence. A Plectis row has none, so this says what its fields amount to."""
    claim = inspection.review.rows[number].claim
    graph = inspection.judgement.rows[number].subgraph
    if admits_private_material(_plectis_fields(inspection, number)):
        return WITHHELD
    if claim and claim.wording:
        return claim.wording
    if not graph or not graph.claimed:
        return "No wording is stated."
    sinks = [name for name, kind in graph.kinds.items() if kind == graph.sink_kind]
    sink_kind = "the logit" if graph.sink_kind == LOGIT else "the error node"
    goal = f"{sink_kind} {_named(graph, sinks)}" if sinks else "the model's output"
    return f"{_UNWORDED}It claims a path from {_named(graph, graph.claimed)} to {goal}."


def signed_claims(opened: Opened, width: int, height: int) -> list[Line]:
    """Each claim with its level, the weakest first, in as much detail as there is room for."""
    inspection = opened.inspection
    rows = inspection.review.rows
    if len(rows) == 1:
        summary = _statement(inspection, 0, width)
        summary += [*_level(rows[0], width), *_doubt(opened, 0, width)]
        if len(summary) <= height:
            return summary
    worst_first = list(reversed(Tone))
    order = sorted(range(len(rows)), key=lambda number: worst_first.index(rows[number].tone))
    height = max(height, 2)
    blocks = []
    for number in order[:height]:
        glyph, colour = TONES[rows[number].tone]
        lead = line((f"{glyph} {short_level(rows[number].level_text):<13} ", colour))
        text = wording(inspection, number).removeprefix(_UNWORDED)
        blocks.append((lead, text))
    whole = [each for lead, text in blocks for each in wrap(text, width, STRONG, lead)]
    if len(rows) <= height and len(whole) <= height:
        return [[], *whole, []] if len(whole) + 2 <= height else whole
    lines = [line(lead, (clip(text, width - width_of(lead)), STRONG)) for lead, text in blocks]
    if len(rows) > height:
        lines[-1] = line((f"and {counted(len(rows) - height + 1, 'more claim')}", QUIET))
    return lines


def detail_lines(claim: Description | None, width: int) -> Iterator[Line]:
    """The components that the claim names, and the rest of its scope."""
    if claim is None:
        return
    scope = {key: text for key, text in claim.scope.items() if key != "model"}
    names = [*claim.parts, *scope, ""]
    label_width = min(max(map(len, names)) + 2, 24)
    for title, stated in ((f"The {claim.kind}", claim.parts), ("Scope", scope)):
        if stated:
            pairs = ((key.replace("_", " "), text) for key, text in stated.items())
            yield from ([], heading(title, width), *facts(pairs, width, label_width))


def _plectis_fields(inspection: Inspection, number: int) -> Json:
    fields = inspection.judgement.row_fields
    return fields[number] if fields else {}


def _named(graph: Subgraph, nodes: list[str]) -> str:
    names = [
        f"{safe(node)} ({safe(graph.labels[node])})" if graph.labels.get(node) else safe(node)
        for node in nodes[:_MOST_NAMED]
    ]
    if len(nodes) > _MOST_NAMED:
        names.append(f"{len(nodes) - _MOST_NAMED:,} more")
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def _model(inspection: Inspection, row: RowReview) -> str:
    scope = row.claim.scope if row.claim else {}
    if "model" not in scope:
        return "none is named; the bundle has a toy model" if inspection.review.toy else "not named"
    return ", ".join(scope[key] for key in ("model", "behaviour") if key in scope)


def _limits(row: RowReview, fields: Json) -> str:
    if row.claim and row.claim.limits:
        return row.claim.limits
    labels = (fields.get(key) for key in ("sufficiency_label", "faithfulness_label"))
    stated = [safe(label) for label in labels if isinstance(label, str) and label.strip()]
    return "; ".join(stated) or "none are stated"


def _graph_facts(row: JudgedRow) -> list[tuple[str, str]]:
    if not row.graph_path or not row.subgraph:
        return []
    graph = row.subgraph
    logits = [name for name, kind in graph.kinds.items() if kind == LOGIT]
    labels = [safe(graph.labels.get(name) or name) for name in logits[:_MOST_NAMED]]
    found = [
        ("prompt", safe(row.graph_prompt) or "private: the bundle does not hold it"),
        ("logit", ", ".join(labels)),
        ("features", _named(graph, graph.claimed) if graph.claimed else ""),
    ]
    return [(label, text) for label, text in found if text]


def _level(row: RowReview, width: int) -> list[Line]:
    glyph, colour = TONES[row.tone]
    level = level_words(row.level_text)
    meaning = ""
    if row.failed_gates:
        meaning = f"blocked at {', '.join(row.failed_gates)}"
    elif row.is_shown_in_part:
        meaning = "these parts matter, but the rest of the claim is not shown"
    elif row.tone is Tone.UNPROVEN:
        meaning = "well formed, but not shown to be true"
    elif row.tone is Tone.SUPPORTED and row.level:
        meaning = f"may justify {JUSTIFIES[row.level]}"
    first = line(_label("level"), (f"{glyph} {level}", f"{STRONG} {colour}"))
    if not meaning:
        return [first]
    if width_of(first) + 2 + len(meaning) <= width:
        return [line(first, f": {meaning}")]
    return [first, *wrap(meaning, width, lead=_label(""))]


def _evidence(opened: Opened, number: int, width: int) -> list[Line]:
    row = opened.inspection.review.rows[number]
    if not row.passport:
        return []
    outcome = opened.replays.get(number)
    replay = f"your replay: {outcome.status}" if outcome else "not replayed by you"
    measured = f" ({counted(row.passport.pairs, 'pair')}, {replay})" if row.has_table else ""
    return wrap(row.passport.sentence + measured, width, lead=_label("evidence"))


def _doubt(opened: Opened, number: int, width: int) -> list[Line]:
    findings = opened.findings_of(number)
    outcome = opened.replays.get(number)
    if findings:
        message = findings[0].message
        more = f" (and {counted(len(findings) - 1, 'more finding')})" if findings[1:] else ""
        text = message[:1].upper() + message[1:] + more
        if findings[0].error_code.endswith("CLAIM_LEVEL_TOO_LOW"):
            text += f". {opened.inspection.review.rows[number].doubt}"
        return wrap(text, width, BAD, _label("doubt", BAD))
    if outcome and outcome.differences:
        text = "Your replay measured other numbers than the bundle records."
        return wrap(text, width, BAD, _label("doubt", BAD))
    return wrap(opened.inspection.review.rows[number].doubt, width, lead=_label("doubt", WARN))


def _declared(row: RowReview, fields: Json) -> list[tuple[str, str]]:
    score, budget = finite(fields.get(SCORE)), fields.get(BUDGET)
    if score is None or not isinstance(budget, int) or row.claim:
        return []
    allowed = counted(min(budget, 10**9), "error node")
    return [("declares", f"a replacement score of {score:.3g}, with at most {allowed}")]


def _remarks(row: RowReview) -> list[str]:
    notes = row.passport.notes if row.passport else ()
    return list(dict.fromkeys([*reversed(row.remarks), *notes]))


def _label(text: str, colour: str = "") -> tuple[str, str]:
    return fit(text, _LABEL), f"{STRONG} {colour}" if colour else QUIET
