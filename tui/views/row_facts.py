"""What a row says, what it cites, and what its gates looked at."""

import os

from circuit_review.core.bundle.folder import file_part
from circuit_review.core.bundle.load import Bundle
from circuit_review.core.bundle.rows import REQUIRED_REPLAY_FIELDS, Row, admits_private_material
from circuit_review.core.check import Inspection
from circuit_review.core.codes import GATES
from circuit_review.core.privacy import type_name
from circuit_review.core.review import counted

from .lines import BAD, QUIET, WARN, Line, clip, facts, fit, heading, line, mark, safe, wrap
from .row_graph import path_count

WITHHELD = "The bundle says that this holds private material, so its text is withheld."
_MOST_LISTED = 200


def passed_lines(inspection: Inspection, number: int, width: int) -> list[Line]:
    """For a row with no finding: what each gate rested on, and what the pass leaves open."""
    review = inspection.review
    row, toy = review.rows[number], review.toy
    recomputed = [f"toy logit {toy['target_logit']}, won by {toy['top_feature_by_ablation']}"] if toy else []
    recomputed += [f"graph's replacement score {row.graph['replacement_score']:.3f}"] if row.graph else []
    if row.graph and not row.graph["error_nodes"]:
        recomputed[-1] += " only because the file has no error node"
    recomputed += [f"evidence of {counted(row.passport['pairs'], 'pair')} graded"] if row.passport else []
    grounds = (
        "every field is there and well typed, and none holds private text",
        f"{path_count(inspection.paths[number])} from the claimed features to a sink",
        "; ".join(recomputed),
        f"{counted(len(review.verified_modules), 'module')} with the declared digests and anchors",
    )
    cited = f"{row.cited_files_absent} of {row.cited_files} files absent"
    rows = [(True, gate, text) for gate, text in zip(GATES, grounds, strict=True)]
    open_ends = [
        (not row.cited_files_absent or None, "cited", cited + ", so not looked at" * bool(row.cited_files_absent)),
        (bool(row.level) or None, "level", row.level or f"{row.level_text}, so no causal claim is supported"),
    ]
    return [
        each
        for holds, name, text in (*rows, *open_ends)
        for each in wrap(text, width, lead=line(mark(holds), (fit(name, 11), QUIET)))
    ]


def field_lines(bundle: Bundle, row: Row, width: int) -> list[Line]:
    if admits_private_material(row.fields):
        return wrap(WITHHELD, width, WARN)
    refs = list({bundle.folder.cited(ref) or file_part(ref): ref for ref in row.refs()})
    lines = [heading("Claimed features", width)]
    for name in row.features[:_MOST_LISTED]:
        lines += wrap(safe(bundle.label(name)), width, lead=clip(safe(name), width // 2, keep_end=True) + "  ")
    absent = {ref for ref in refs if not bundle.folder.cited(ref)}
    lines.append(heading("Cited files", width, f"{len(absent)} of {len(refs)} absent"))
    for ref in refs[:_MOST_LISTED]:
        state = ("✗ absent   ", BAD) if ref in absent else line(mark(True), "present  ")
        lines.append(line(state, clip(safe(ref), width - 11, keep_end=True)))
    lines.append(heading("Fields", width))
    known = [field for field in REQUIRED_REPLAY_FIELDS if field in row.fields]
    pairs = ((field, _value(row.fields[field])) for field in known)
    lines += facts(pairs, width, min(max(map(len, REQUIRED_REPLAY_FIELDS)) + 1, width // 2))
    if others := len(row.fields) - len(known):
        lines.append(line((f"and {counted(others, 'other field')}; v shows the JSON", QUIET)))
    return lines


def _value(value: object) -> str:
    if isinstance(value, list):
        return counted(len(value), "item")
    if isinstance(value, str):
        return safe(value)
    return type_name(value) if isinstance(value, dict) or value is None else str(value).lower()[:40]


def source_lines(inspection: Inspection, width: int) -> tuple[list[Line], list[int]]:
    lines: list[Line] = []
    starts = []
    for module in inspection.modules[:_MOST_LISTED]:
        starts.append(len(lines))
        lines.append(line(mark(not module.reasons), clip(safe(module.module_id), width - 2, keep_end=True)))
        if module.reasons:
            lines += wrap(", ".join(module.reasons), width, BAD, "  ")
        if module.path:
            lines.append(line("  ", (clip(safe(os.path.normpath(module.path)), width - 2, keep_end=True), QUIET)))
        lines += wrap(module.digest or "no such file", width, QUIET, "  ")
        for anchor, found in list(module.anchors.items())[:_MOST_LISTED]:
            lines.append(
                line("  ", mark(found), "anchor " if found else "missing anchor ", clip(safe(anchor), width - 20))
            )
    if (more := len(inspection.modules) - len(starts)) or not starts:
        lines.append(line(f"and {counted(more, 'more module')}" if more else "The manifest lists no source module."))
    return lines, starts


def case_lines(refused: dict[str, bool], codes: dict[str, str], part_of_verdict: bool, width: int) -> list[Line]:
    origin = (
        "They are part of this verdict." if part_of_verdict else "The bundle has none, so these are the tool's own."
    )
    lines = wrap(f"Each of these rows must be refused, which shows that the gate can fail. {origin}", width, QUIET)
    for case, holds in refused.items():
        outcome = codes[case] if holds else "NOT REFUSED"
        lines.append(line(mark(holds), fit(case, min(44, width - 33)), " ", (outcome, QUIET if holds else BAD)))
    return lines
