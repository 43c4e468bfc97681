"""For programs."""

from circuit_review.core.jsonio import Json, dump
from circuit_review.core.report.receipts import report_entry, result_card
from circuit_review.core.report.subject import Subject
from circuit_review.core.review.result import Checked, worst_status


def render(results: list[Subject]) -> str:
    return dump(_report(results), 4)


def render_cards(results: list[Subject]) -> str:
    report = _report(results)
    return dump(report | {"bundles": [*map(result_card, report["bundles"])]}, 3)


def _report(results: list[Subject]) -> Json:
    checks = [Checked(each.path, each.review, each.receipt_reused) for each in results]
    entries = [report_entry(checked) for checked in checks]
    for entry, subject in zip(entries, results, strict=True):
        if subject.rejections:
            entry["rejections"] = [
                each.thread or {"summary": each.headline} for each in subject.rejections
            ]
    return {"status": worst_status(checks), "bundles": entries}
