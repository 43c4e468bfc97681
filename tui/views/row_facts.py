"""What a row says, what it cites, and what its gates looked at."""

import os

from circuit_review.core.codes import GATES
from circuit_review.core.gates.judgement import JudgedRow
from circuit_review.core.gates.plectis.rows import REQUIRED_REPLAY_FIELDS, admits_private_material
from circuit_review.core.privacy import type_name
from circuit_review.core.review.check import Inspection
from circuit_review.core.wording import counted

from .lines import BAD, QUIET, WARN, Line, clip, facts, fit, heading, line, mark, safe, wrap
from .row_graph import path_count

WITHHELD = "The bundle says that this holds private material, so its text is withheld."
_MOST_LISTED = 200


def passed_lines(inspection: Inspection, number: int, width: int) -> list[Line]:
    """For a row with no finding: what each gate rested on, and what the pass leaves open."""
    review = inspection.review
    row, toy = review.rows[number], review.toy
    recomputed = (
        [f"toy logit {toy['target_logit']}, won by {toy['top_feature_by_ablation']}"] if toy else []
    )
    recomputed += (
        [f"graph's replacement score {row.graph['replacement_score']:.3f}"] if row.graph else []
    )
    if row.graph and not row.graph["error_nodes"]:
        recomputed[-1] += " only because the file has no error node"
    recomputed += (
        [f"evidence of {counted(row.passport.pairs, 'pair')} graded"]
        if row.passport and row.has_table
        else []
    )
    paths = inspection.judgement.rows[number].paths
    grounds = (
        "every field is there and well typed, and none holds private text",
        f"{path_count(paths)} from what is claimed to a sink"
        if paths
        else "the claimed parts are connected",
        "; ".join(recomputed),
        f"{counted(len(review.verified_modules), 'module')} with the declared digests and anchors",
    )
    cited = f"{row.cited_files_absent} of {row.cited_files} files absent"
    rows = [(True, gate, text) for gate, text in zip(GATES, grounds, strict=True)]
    open_ends = [
        (
            not row.cited_files_absent or None,
            "cited",
            cited + ", so not looked at" * bool(row.cited_files_absent),
        ),
        (
            False if row.is_refuted else bool(row.level) or None,
            "level",
            row.level_text if row.level else f"{row.level_text}, so no causal claim is supported",
        ),
        *((None, "note", remark) for remark in row.remarks),
    ]
    return [
        each
        for holds, name, text in (*rows, *open_ends)
        for each in wrap(text, width, lead=line(mark(holds), (fit(name, 11), QUIET)))
    ]


def field_lines(inspection: Inspection, number: int, width: int) -> list[Line]:
    judgement = inspection.judgement
    row, claim = judgement.rows[number], inspection.review.rows[number].claim
    fields = judgement.row_fields[number] if judgement.row_fields else {}
    if admits_private_material(fields):
        return wrap(WITHHELD, width, WARN)
    lines = []
    if claim:
        stated = {"wording": claim.wording, "limits": claim.limits, **claim.parts, **claim.scope}
        lines += [
            heading("Claim", width, claim.kind),
            *facts(filter(all, stated.items()), width, 16),
        ]
    if row.subgraph and (fields or row.graph_path):
        lines.append(heading("Claimed features", width))
        for name in row.subgraph.claimed[:_MOST_LISTED]:
            label = safe(row.subgraph.labels.get(name, ""))
            lines += wrap(label, width, lead=clip(safe(name), width // 2, keep_end=True) + "  ")
    return [
        *lines,
        *_cited_lines(row, judgement.absent, width),
        *(_plectis_fields(fields, width) if fields else []),
    ]


def _cited_lines(row: JudgedRow, absent: frozenset[str], width: int) -> list[Line]:
    lines = [
        heading(
            "Cited files",
            width,
            f"{len(absent.intersection(row.cited))} of {len(row.cited)} absent",
        )
    ]
    for path in row.cited[:_MOST_LISTED]:
        state = ("✗ absent   ", BAD) if path in absent else line(mark(True), "present  ")
        lines.append(line(state, clip(safe(path), width - 11, keep_end=True)))
    return lines


def _plectis_fields(fields: dict[str, object], width: int) -> list[Line]:
    known = [field for field in REQUIRED_REPLAY_FIELDS if field in fields]
    pairs = ((field, _value(fields[field])) for field in known)
    lines = [
        heading("Fields", width),
        *facts(pairs, width, min(max(map(len, REQUIRED_REPLAY_FIELDS)) + 1, width // 2)),
    ]
    if len(fields) > len(known):
        lines.append(
            line(
                (f"and {counted(len(fields) - len(known), 'other field')}; v shows the JSON", QUIET)
            )
        )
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
    for module in inspection.judgement.modules[:_MOST_LISTED]:
        starts.append(len(lines))
        lines.append(
            line(mark(not module.reasons), clip(safe(module.module_id), width - 2, keep_end=True))
        )
        if module.reasons:
            lines += wrap(", ".join(module.reasons), width, BAD, "  ")
        if module.path:
            lines.append(
                line(
                    "  ",
                    (clip(safe(os.path.normpath(module.path)), width - 2, keep_end=True), QUIET),
                )
            )
        lines += wrap(module.digest or "no such file", width, QUIET, "  ")
        for anchor, found in list(module.anchors.items())[:_MOST_LISTED]:
            lines.append(
                line(
                    "  ",
                    mark(found),
                    "anchor " if found else "missing anchor ",
                    clip(safe(anchor), width - 20),
                )
            )
    if (more := len(inspection.judgement.modules) - len(starts)) or not starts:
        lines.append(
            line(
                f"and {counted(more, 'more module')}"
                if more
                else "The manifest lists no source module."
            )
        )
    return lines, starts


def case_lines(
    refused: dict[str, bool], codes: dict[str, str], part_of_verdict: bool, width: int
) -> list[Line]:
    origin = (
        "They are part of this verdict."
        if part_of_verdict
        else "The bundle has none, so these are the tool's own."
    )
    lines = wrap(
        f"Each of these rows must be refused, which shows that the gate can fail. {origin}",
        width,
        QUIET,
    )
    for case, holds in refused.items():
        outcome = codes[case] if holds else "NOT REFUSED"
        lines.append(
            line(
                mark(holds), fit(case, min(44, width - 33)), " ", (outcome, QUIET if holds else BAD)
            )
        )
    return lines
