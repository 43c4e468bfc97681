"""A whole attribution graph with the reviewer's work on it: its scores, and how each node is named and drawn."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from circuit_review.core.evidence.graphs.baseline import Baseline, random_baseline
from circuit_review.core.evidence.graphs.explore import neuronpedia_url, token_at
from circuit_review.core.evidence.graphs.graph import Graph, Scores
from circuit_review.core.evidence.graphs.paths import LogitPaths, PathFinder
from circuit_review.core.evidence.graphs.summary import why_unscored
from circuit_review.core.evidence.graphs.work import Work
from circuit_review.core.evidence.node_kinds import EMBEDDING, ERROR_NODE, LOGIT
from circuit_review.core.wording import counted

from .diagram import Arrow, Box, shape_of
from .lines import ACCENT, GOOD, QUIET, STRONG, WARN, Line, clip, fit, line, safe, spread, width_of
from .plots import meter

_SUBJECT_WIDTH = 20


class Attribution:
    """Influence is shown as a share of all that reaches the logits."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.arrow_count = graph.link_count
        self.logits = graph.of_kind(LOGIT)
        self.arrows = lru_cache(maxsize=16)(self._arrows)
        self.paths_to = lru_cache(maxsize=16)(self._paths_to)  # no pin or name changes them
        self._share = (graph.influence + graph.probability) / (graph.probability.sum() or 1)
        self.pins: frozenset[int] = frozenset()
        self._pinned_scores: Scores | None = None
        self._baseline: Baseline | None = None
        self.show(graph.work)

    def show(self, work: Work) -> None:
        graph = self.graph
        self.annotations = graph.editor.annotations(work, graph.notes.metadata)
        self._groups = {
            node: title for title, members in self.annotations.supernodes for node in members
        }
        pins = frozenset(self.annotations.pins)
        if pins != self.pins:
            self.pins = pins
            self._pinned_scores = graph.pinned_scores(pins) if pins else None
            self._baseline = random_baseline(graph, pins) if pins else None

    @cached_property
    def _path_finder(self) -> PathFinder:
        return PathFinder(self.graph)

    def _paths_to(self, logit: int, count: int) -> LogitPaths:
        return self._path_finder.to_logit(logit, count)

    def name(self, node: int) -> str:
        """The label that a person or the file gives the node, if any."""
        return self.annotations.labels.get(node) or self.graph.original_nodes[node].label

    def group(self, node: int) -> str:
        return self._groups.get(node, "")

    def note(self, node: int) -> str:
        return self.annotations.node_notes.get(node, "")

    def label(self, node: int) -> str:
        """The node's name, or else where it lies."""
        about = self.graph.nodes[node]
        if self.name(node) and about.kind != ERROR_NODE:
            return safe(self.name(node))
        if about.kind == LOGIT:
            return f"p={about.probability:.3f}"
        token = token_at(self.graph, about.position)
        where = f'at "{token}"' if token else f"at position {about.position}"
        return safe(where if about.kind == EMBEDDING else f"L{about.layer} {where}")

    def link(self, node: int) -> str | None:
        return neuronpedia_url(self.graph, node)

    def matching(self, search: str) -> list[int]:
        """The table's nodes: the top logit, the others by influence, and then the remaining logits."""
        others = [node for node in self.graph.ranked if self.graph.nodes[node].kind != LOGIT]
        listed = [*self.logits[:1], *others, *self.logits[1:]]
        return [node for node in listed if not search or search in self._searched_text(node)]

    def _searched_text(self, node: int) -> str:
        about = self.graph.nodes[node]
        return " ".join(
            [about.id, self.name(node), about.type, about.kind, self.group(node), self.note(node)]
        ).lower()

    def _arrows(self, node: int, forward: bool) -> Sequence[Arrow]:
        """The largest positive weight stands out: an inhibitor is never drawn as the main support."""
        links = self.graph.links(self.graph.outputs(node) if forward else self.graph.inputs(node))
        support = next((place for place, (_, _, weight) in enumerate(links) if weight > 0), None)
        return [Arrow(*link, strong=place == support) for place, link in enumerate(links)]

    def box(self, node: int) -> Box:
        about = self.graph.nodes[node]
        tag = f"{shape_of(about.kind).name} {self._share[node]:.1%}"
        if node in self.pins:
            tag += " ◆"
        return Box(safe(about.id), self.label(node), about.kind, tag)

    def details(self, node: int) -> list[str]:
        about = self.graph.nodes[node]
        details = (
            []
            if about.kind == EMBEDDING
            else [f"layer {about.layer}", f"position {about.position}"]
        )
        if self.note(node):
            details.append(f"note: {safe(self.note(node))}")
        return details

    def header(self, title: str, width: int, is_unsaved: bool = False) -> list[Line]:
        graph = self.graph
        state = line(
            ("unsaved: s saves  " if is_unsaved else "", WARN),
            (f"{len(graph.nodes):,} nodes, {graph.link_count:,} links ", QUIET),
        )
        name = clip(title, width - width_of(state) - 3, keep_end=True)
        lines = [
            spread(line(" ", (name, STRONG)), state, width),
            graph_score_line("pruned graph", graph, width),
        ]
        if not graph.scores:
            return lines
        if not self.pins:
            # As tall as with pins, so that the first pin does not move the whole screen.
            return [
                *lines,
                line(_subject("no pins"), ("p pins a node, to score a circuit of your own", QUIET)),
                line(_subject(""), ("beside as many features picked at random", QUIET)),
            ]

        whose = "the file's" if self.pins == set(graph.notes.pins) else "your"
        subject = f"{whose} {counted(len(self.pins), 'pin')}"
        if not self._pinned_scores or not self._baseline:
            return [*lines, line(_subject(subject), ("no score", WARN))]
        return [
            *lines,
            _score_line(subject, graph, self._pinned_scores, width),
            _baseline_line(self._baseline),
        ]

    def node_head(self, width: int, search: str) -> Line:
        titles = f"  {'influence':<17}{'kind':<11}{'node':<{_id_width(width)}} label"
        return line((titles, QUIET), (f' (matching "{search}")' if search else "", WARN))

    def node_line(self, node: int, width: int) -> Line:
        about = self.graph.nodes[node]
        kind = shape_of(about.kind)
        largest = self._share[self.graph.ranked[0]] or 1
        start = line(
            ("◆" if node in self.pins else " ", GOOD),
            ("!" if self.note(node) else " ", WARN),
            f"{self._share[node]:>6.1%} ",
            meter(self._share[node] / largest, 9, kind.colour or ACCENT),
            " ",
            (fit(kind.name, 11), kind.colour),
            fit(safe(about.id), _id_width(width), keep_end=True),
            " ",
        )
        label = self.label(node)
        if self.group(node):
            label += f" [{safe(self.group(node))}]"
        return line(start, clip(label, width - width_of(start)))


def graph_score_line(subject: str, graph: Graph, width: int) -> Line:
    if not graph.scores:
        return line(_subject(subject), (f"No score: {why_unscored(graph)}.", WARN))
    return _score_line(subject, graph, graph.scores, width)


def _score_line(subject: str, graph: Graph, scores: Scores, width: int) -> Line:
    start = line(_subject(subject), _figures(scores))
    if not graph.is_kind[ERROR_NODE].any():
        return line(start, (" but no error node", WARN))
    size = min(max(width - 77, 0), 40)
    explained = round(scores.replacement_score * size)
    bar = line(("▆" * explained, ACCENT), ("·" * (size - explained), WARN))
    return line(start, " ", bar, (f" {1 - scores.replacement_score:.0%} unexplained", WARN))


def _baseline_line(baseline: Baseline) -> Line:
    if not baseline.features:
        return line(_subject(""), ("no feature is pinned: this is what tokens alone score", QUIET))
    remark = f" {baseline.draws_as_good} of {baseline.draws} do as well"
    return line(_subject(f"{baseline.features:,} at random"), _figures(baseline), (remark, QUIET))


def _subject(text: str) -> tuple[str, str]:
    return fit(f" {text}", _SUBJECT_WIDTH), QUIET


def _figures(scores: Scores | Baseline) -> str:
    return (
        f"replacement {scores.replacement_score:.3f}  completeness {scores.completeness_score:.3f} "
    )


def _id_width(width: int) -> int:
    return 14 if width < 100 else 20
