"""For programs."""

from circuit_review.core.jsonio import dump
from circuit_review.core.report.receipts import report_entry, result_card
from circuit_review.core.review.result import Checked, worst_status


def render(results: list[Checked]) -> str:
    return dump({"status": worst_status(results), "bundles": [*map(report_entry, results)]}, 4)


def render_cards(results: list[Checked]) -> str:
    return dump(
        {
            "status": worst_status(results),
            "bundles": [result_card(report_entry(r)) for r in results],
        },
        3,
    )
