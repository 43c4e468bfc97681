"""A whole attribution graph: its scores, its nodes, its paths and the circuit that is claimed."""

from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache

from circuit_review.core.evidence.graphs.explore import neuronpedia_url, path_strengths, strongest_routes, token_at
from circuit_review.core.evidence.graphs.graph import Floats, Graph, Scores
from circuit_review.core.evidence.graphs.kinds import EMBEDDING, ERROR_NODE, FEATURE, LOGIT
from circuit_review.core.evidence.graphs.summary import caveats, why_unscored
from circuit_review.core.review import counted

from .diagram import Arrow, Box, kind_name
from .layered import MOST_ARROWS, layered
from .lines import ACCENT, GOOD, QUIET, STRONG, WARN, Line, clip, fit, heading, line, number, safe, spread, wrap
from .plots import meter

_MOST_LOGITS = 10


class Attribution:
    """A graph with the reviewer's pins. Influence is shown as a share of all that reaches the logits."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.arrow_count = graph, graph.link_count
        self.pins = dict.fromkeys(graph.notes.pins)
        self.pinned = graph.pinned_scores(self.pins) if self.pins else None
        self._share = (graph.influence + graph.probability) / (graph.probability.sum() or 1)
        self.ranked = [node for node in graph.ranked if graph.nodes[node].kind != LOGIT]
        self.logits = graph.of_kind(LOGIT)
        self.arrows = lru_cache(maxsize=16)(self._arrows)

    def toggle_pin(self, node: int) -> None:
        if self.pins.pop(node, True):
            self.pins[node] = None
        self.pinned = self.graph.pinned_scores(self.pins) if self.pins else None

    def _arrows(self, node: int, forward: bool) -> Sequence[Arrow]:
        graph = self.graph
        links = graph.outputs(node) if forward else graph.inputs(node)
        ends = zip(*(values[links].tolist() for values in (graph.source, graph.target, graph.weight)), strict=True)
        return [Arrow(source, target, weight, strong=not place) for place, (source, target, weight) in enumerate(ends)]

    def label(self, index: int) -> str:
        node = self.graph.nodes[index]
        if node.label and node.kind != ERROR_NODE:
            return safe(node.label)
        if node.kind == LOGIT:
            return f"p={node.probability:.3f}"
        token = token_at(self.graph, node.position)
        where = f'at "{token}"' if token else f"at position {node.position}"
        return safe(where if node.kind == EMBEDDING else f"L{node.layer} {where}")

    def box(self, node: int) -> Box:
        about = self.graph.nodes[node]
        tag = f"{kind_name(about.kind)[0]} {self._share[node]:.1%}" + " ◆" * (node in self.pins)
        return Box(safe(about.id), self.label(node), about.kind, tag)

    def details(self, node: int) -> list[str]:
        about = self.graph.nodes[node]
        return [f"layer {about.layer}", f"position {about.position}"] if about.kind != EMBEDDING else []

    def link(self, node: int) -> str | None:
        return neuronpedia_url(self.graph, node)

    def header(self, name: str, width: int) -> list[Line]:
        graph = self.graph
        sizes = line((f"{len(graph.nodes):,} nodes, {graph.link_count:,} links ", QUIET))
        title = spread(line(" ", (clip(name, width - 34, keep_end=True), STRONG)), sizes, width)
        if not graph.scores:
            return [title, line((f" No score: {why_unscored(graph)}.", WARN))]
        own = "author's" if self.pins.keys() == {*graph.notes.pins} else "your"
        pinned = line((" no pins          p pins a node, to score a circuit of your own", QUIET))
        if self.pinned:
            pinned = _score_line(f"{own} {counted(len(self.pins), 'pin')}", self.pinned, width)
        return [title, _score_line("pruned graph", graph.scores, width), pinned]

    def node_head(self, width: int, search: str) -> Line:
        return line(
            (f"  {'influence':<17}{'kind':<11}{'node':<{_id_width(width)}} label", QUIET),
            (f' (matching "{search}")' * bool(search), WARN),
        )

    def node_line(self, node: int, width: int) -> Line:
        about = self.graph.nodes[node]
        name, colour = kind_name(about.kind)
        largest = self._share[self.graph.ranked[0]]
        bar = meter(self._share[node] / (largest or 1), 9, colour or ACCENT)
        start = line(("◆ " if node in self.pins else "  ", GOOD), f"{self._share[node]:>6.1%} ", bar, " ")
        title = fit(safe(about.id), _id_width(width), keep_end=True)
        return line(start, (fit(name, 11), colour), title, " ", clip(self.label(node), width - 31 - len(title)))

    def overview(self, width: int) -> list[Line]:
        graph, lines = self.graph, []
        if isinstance(prompt := graph.notes.metadata.get("prompt"), str):
            lines += wrap(safe(prompt), width, lead=("Prompt  ", STRONG))[:3]
        for note in caveats(graph):
            lines += wrap(note, width, WARN)
        if not graph.scores:
            return lines
        lines.append(heading("The answer", width, "share of the logits' probability"))
        lines += [self.node_line(node, width) for node in self.logits[:2]]
        direct = {arrow.source: arrow.text for arrow in self.arrows(self.logits[0], False)}
        unexplained = f"{1 - graph.scores.replacement_score:.0%} of all influence starts at an error node"
        for title, remark, nodes in (
            ("What drives it", "at right, the direct weight on the top logit", self._drivers()),
            ("Unexplained", unexplained, graph.of_kind(ERROR_NODE)[:3]),
        ):
            lines += [heading(title, width, remark)] if nodes else []
            for node in nodes:
                weight = direct.get(node, "indirect")
                lines.append(spread(self.node_line(node, width - 9), line((weight, WARN * (weight[0] == "-"))), width))
        return lines

    def _drivers(self) -> list[int]:
        return self.graph.of_kind(FEATURE)[:3] + self.graph.of_kind(EMBEDDING)[:2]

    @cached_property
    def _strength(self) -> Floats:
        return path_strengths(self.graph)

    def paths(self, width: int) -> list[Line]:
        lines: list[Line] = []
        for logit in self.logits[:_MOST_LOGITS]:
            lines.append(heading(self.label(logit), width, "each path's signed share of its input"))
            for by_feature, count in ((True, 3 if lines[1:] else 6), (False, 3)):
                for route in strongest_routes(self.graph, self._strength, logit, by_feature, count):
                    steps = " → ".join(map(self._step, route.nodes[:40]))
                    share = f"{number(100 * route.share, sign='+'):>7}% ", ACCENT if route.share > 0 else WARN
                    lines += wrap(steps + " → logit", width, lead=share)
        return lines or wrap("The graph has no logit, so no path leads anywhere.", width, WARN)

    def _step(self, node: int) -> str:
        about = self.graph.nodes[node]
        if about.kind == FEATURE:
            return safe(about.id) + (f" ({clip(safe(about.label), 30)})" if about.label else "")
        return f"{kind_name(about.kind)[0].upper()} {self.label(node)}"

    def circuit(self, width: int, height: int) -> list[Line]:
        graph, lines = self.graph, []
        if not self.pins:
            lines += wrap("Nothing is pinned. Press p on a node to pin it, and watch the pinned score.", width)
        elif drawing := self._drawing(self.pins, width, height):
            lines += drawing
        grouped = {node for _, members in graph.notes.supernodes for node in members}
        for title, members in (
            *graph.notes.supernodes,
            ("Pinned, in no supernode", [n for n in self.pins if n not in grouped]),
        ):
            if members:
                lines += [heading(safe(title), width), *(self.node_line(node, width) for node in members[:200])]
        return lines

    def _drawing(self, nodes: Collection[int], width: int, height: int) -> list[Line] | None:
        if len(nodes) > MOST_ARROWS:
            return None
        index = {node: place for place, node in enumerate(nodes)}
        arrows = [
            Arrow(index[source], index[target], weight) for source, target, weight in self.graph.links_among(nodes)
        ]
        return layered([self.box(node) for node in nodes], arrows, width, 2 * height)


def _id_width(width: int) -> int:
    return 14 if width < 100 else 20


def _score_line(subject: str, scores: Scores, width: int) -> Line:
    size = min(max(width - 74, 0), 40)
    explained = round(scores.replacement_score * size)
    figures = f"replacement {scores.replacement_score:.3f}  completeness {scores.completeness_score:.3f}  "
    bar = line(("▆" * explained, ACCENT), ("·" * (size - explained), WARN))
    return line(
        (fit(" " + subject, 18), QUIET), figures, bar, (f" {1 - scores.replacement_score:.0%} unexplained", WARN)
    )
