"""Two attribution graphs, feature by feature."""

from circuit_review.core.evidence.graphs.compare import FeaturePair, compare_graphs
from circuit_review.core.evidence.graphs.explore import prompt

from .attribution import Attribution, graph_score_line
from .lines import (
    ACCENT,
    GOOD,
    QUIET,
    STRONG,
    WARN,
    Line,
    Page,
    clip,
    fit,
    line,
    page,
    safe,
    width_of,
    wrap,
)
from .plots import meter

_BAR = 8


class TwoGraphs:
    def __init__(self, titles: tuple[str, str], views: tuple[Attribution, Attribution]) -> None:
        self._titles = titles
        self._views = views
        self._comparison = comparison = compare_graphs(views[0].graph, views[1].graph)
        self.sections = {
            "In both": comparison.shared,
            "Only in A": comparison.only_first,
            "Only in B": comparison.only_second,
        }
        leaders = [pairs[0] for pairs in self.sections.values() if pairs]
        self._largest = (
            max((share for pair in leaders for share in pair.shares), default=0.0) or 1.0
        )

    def header(self, width: int) -> list[Line]:
        lines = []
        for letter, title, view in zip("AB", self._titles, self._views, strict=True):
            lines.append(line((f" {letter} {clip(title, width - 4, keep_end=True)}", STRONG)))
            if prompt(view.graph):
                lines.append(line("   ", clip(safe(prompt(view.graph)), width - 4)))
            if view.logits:
                lines.append(
                    line(
                        ("   top logit        ", QUIET),
                        clip(view.label(view.logits[0]), width - 21),
                    )
                )
            lines.append(graph_score_line("  pruned graph", view.graph, width))
        if self._comparison.overlap is not None:
            lines.append(
                line(
                    (
                        f" {self._comparison.overlap:.1%} of the features' influence overlaps.",
                        STRONG,
                    )
                )
            )
        for note in self._comparison.notes:
            lines += wrap(note, width, WARN, lead=" ")
        return lines

    def section_page(self, section: str, width: int) -> Page:
        pairs = self.sections[section]
        if not pairs:
            return page([line(("No feature is listed here.", QUIET))])
        head = line(
            (f"{'  share in A':<{_BAR + 9}}{'  share in B':<{_BAR + 9}}{'node':<17}label", QUIET)
        )
        return Page(
            len(pairs),
            lambda place: self._pair_line(pairs[place], width),
            range(len(pairs)),
            [head],
        )

    def _pair_line(self, pair: FeaturePair, width: int) -> Line:
        start = line()
        present = []
        for view, use in zip(self._views, pair, strict=True):
            if use is None:
                start += line((fit("      -", _BAR + 9), QUIET))
                continue
            present.append((view, use.node))
            pin = "◆" if use.node in view.pins else " "
            start += line(
                (pin, GOOD),
                f"{use.share:>6.1%} ",
                meter(use.share / self._largest, _BAR, ACCENT),
                " ",
            )
        view, node = present[0]
        start += line(fit(safe(view.graph.nodes[node].id), 16, keep_end=True), " ")
        names = [each.label(number) for each, number in present if each.name(number)]
        return line(start, clip(names[0] if names else view.label(node), width - width_of(start)))
