"""What the gates found in a row, or what they rested on where they found nothing."""

from collections.abc import Iterator, Sequence

from circuit_review.core.codes import GATES
from circuit_review.core.review.check import Inspection
from circuit_review.core.review.result import Finding, Review, RowReview
from circuit_review.core.wording import counted
lazy from circuit_review.core.gates.plectis.negative import EXPECTED_NEGATIVE_CASES, run_folder

from .lines import BAD, QUIET, Line, Page, fit, line, mark, page, wrap
from .row_graph import path_count
from .verdicts import finding_lines

_MOST_FINDINGS = 100


def findings_page(findings: Sequence[Finding], width: int) -> Page:
    lines, starts = finding_lines(findings[:_MOST_FINDINGS], width)
    if len(findings) > len(starts):
        lines += wrap(
            f"and {len(findings) - len(starts):,} more, which --check lists", width, QUIET
        )
    return page(lines, starts)


def passed_lines(inspection: Inspection, number: int, width: int) -> Iterator[Line]:
    review = inspection.review
    row = review.rows[number]
    paths = inspection.judgement.rows[number].paths
    connection = "the claimed parts are connected"
    if paths:
        connection = f"{path_count(paths)} from what is claimed to a sink"
    sources = "the bundle lists no source module"
    if review.verified_modules:
        modules = counted(len(review.verified_modules), "module")
        sources = f"{modules} with the declared digests and anchors"
    grounds = (
        "every field is there and well typed, and none holds private text",
        connection,
        "; ".join(_recomputed(review, row)),
        sources,
    )
    for gate, text in zip(GATES, grounds, strict=True):
        yield from wrap(text, width, lead=line("✓ ", (fit(gate, 11), QUIET)))
    if row.cited_files_absent:
        text = f"{row.cited_files_absent} of {row.cited_files} files absent, so not looked at"
        yield from wrap(text, width, lead=line(mark(None), (fit("cited", 11), QUIET)))
    yield from wrap("Gates show that a claim is well formed, not that it is true.", width, QUIET)


def _recomputed(review: Review, row: RowReview) -> Iterator[str]:
    if review.toy:
        yield f"toy logit {review.toy['target_logit']}, won by {review.toy['top_feature_by_ablation']}"
    if row.graph:
        caveat = "" if row.graph["error_nodes"] else " only because the file has no error node"
        yield f"graph's replacement score {row.graph['replacement_score']:.3f}{caveat}"
    if row.passport and row.has_table:
        yield f"evidence of {counted(row.passport.pairs, 'pair')} graded"


def self_test_lines(review: Review, width: int) -> Iterator[Line]:
    origin = "They are part of this verdict."
    if not review.negative_cases:
        origin = "The bundle has none, so these are the tool's own."
    about = f"Each of these rows must be refused, which shows that the gate can fail. {origin}"
    yield from wrap(about, width, QUIET)
    for case, is_refused in (review.negative_cases or run_folder()[0]).items():
        outcome = (EXPECTED_NEGATIVE_CASES[case], QUIET) if is_refused else ("NOT REFUSED", BAD)
        yield line(mark(is_refused), fit(case, min(44, width - 33)), " ", outcome)
