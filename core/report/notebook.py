"""Results as HTML, for Jupyter."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

from ..claims.levels import NOT_SUPPORTED
from ..codes import GATES
from ..privacy import visible
from ..review.result import Review

if TYPE_CHECKING:
    from ..protocols.passport import Passport
    from ..review.outcomes import Outcome


def review_html(review: Review) -> str:
    rows = ((row.replay_id, *row.gates.values(), row.level_text) for row in review.rows)
    findings = (finding.brief for finding in review.findings)
    return (
        _heading(f"{review.status.upper()}: {review.summary}")
        + _table(("claim", *GATES, "level"), rows)
        + _list(findings)
    )


def passport_html(passport: "Passport") -> str:
    figures = [
        (
            label,
            f"{figure.value:z.2f}",
            "{:z.2f} to {:z.2f}".format(*figure.interval) if figure.interval else "",
        )
        for chart in passport.charts
        for label, figure in ((label, passport.figures[name]) for label, name in chart.bars.items())
    ]
    remarks = [passport.sentence, *(each.shortfall for each in passport.obstacles), *passport.notes]
    level = NOT_SUPPORTED if passport.support.is_refuted else passport.level
    return _heading(level) + _list(remarks) + _table(("figure", "value", "95% interval"), figures)


def replay_html(claims: Iterable[tuple[str, "Outcome"]]) -> str:
    rows = (
        (name, each.status, f"{each.pairs_checked} of {each.pairs}", str(each.difference_count))
        for name, each in claims
    )
    return _table(("claim", "replay", "pairs", "differences"), rows)


def _text(tag: str, text: str) -> str:
    return f"<{tag}>{escape(visible(text))}</{tag}>"


def _heading(text: str) -> str:
    return _text("h4", text)


def _list(items: Iterable[str]) -> str:
    return "<ul>" + "".join(_text("li", item) for item in items) + "</ul>"


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        "".join(_text("th", title) for title in titles),
        *("".join(_text("td", cell) for cell in row) for row in rows),
    ]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
