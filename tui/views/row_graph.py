"""A claim's own small graph."""

from circuit_review.core.evidence.subgraph import Paths, Subgraph, why_no_path

from .diagram import MISSING, Arrow, Box
from .layered import MOST_ARROWS, layered
from .lines import ACCENT, BAD, STRONG, Line, mark, safe, wrap
from .walk import Walk, around


class RowGraph:
    def __init__(self, graph: Subgraph, paths: Paths) -> None:
        self._graph, self._paths = graph, paths
        ends = (end for edge in graph.links for end in (edge.source, edge.target))
        self.names = list(dict.fromkeys([*graph.kinds, *ends]))
        index, strongest = {name: n for n, name in enumerate(self.names)}, {*paths.strongest}
        self.all = [
            Arrow(index[e.source], index[e.target], e.weight, e in strongest) for e in graph.links
        ]
        self.arrow_count = len(self.all)
        self._sides: dict[tuple[int, bool], list[Arrow]] = {}
        for arrow in sorted(
            self.all, key=lambda arrow: (not arrow.strong, -abs(arrow.weight or 0))
        ):
            self._sides.setdefault((arrow.source, True), []).append(arrow)
            self._sides.setdefault((arrow.target, False), []).append(arrow)
        telling = [*paths.strongest_nodes[-2:-1], *paths.dead_ends, *graph.claimed]
        self.start = Walk(next((index[name] for name in telling if name in index), 0))

    def arrows(self, node: int, forward: bool) -> list[Arrow]:
        return self._sides.get((node, forward), [])

    def box(self, node: int) -> Box:
        name, graph = self.names[node] or "", self._graph
        is_claimed = name in graph.claimed and graph.kinds.get(name) not in (None, graph.sink_kind)
        breaks = not self._paths.strongest and name in self._paths.dead_ends
        label = safe(graph.labels.get(name, ""))
        kind = graph.kinds.get(name, MISSING)
        return Box(
            safe(name) or "(not given)", label, kind, "claimed" * is_claimed, "path breaks" * breaks
        )

    def details(self, node: int) -> list[str]:
        return []

    def lines(self, walk: Walk | None, width: int, height: int) -> list[Line]:
        """The whole graph where it fits and nobody is walking it; otherwise one node's neighbourhood."""
        caption = self._caption(width)[:2]
        if not self.names:
            return caption
        room = height - len(caption)
        boxes = [self.box(node) for node in range(min(len(self.names), MOST_ARROWS + 1))]
        whole = None if walk else layered(boxes, self.all, width, room)
        return [
            *(whole or around(self, walk or self.start, width, room, walk is not None)),
            *caption,
        ]

    def _caption(self, width: int) -> list[Line]:
        paths = self._paths
        if not paths.strongest:
            reason = why_no_path(self._graph, paths)
            return wrap(reason[0].upper() + reason[1:] + ".", width, BAD, mark(False))
        route = " → ".join(map(safe, paths.strongest_nodes[:20]))
        if (paths.strongest[-1].weight or 0) < 0:
            route += " (it ends in an inhibitor, so it is not support)"
        return wrap(
            route, width, lead=(f"━━ strongest of {path_count(paths)}: ", f"{STRONG} {ACCENT}")
        )


def path_count(paths: Paths) -> str:
    if paths.path_count is None:
        return "endless paths (a cycle)"
    if paths.path_count >= 10**12:
        return f"over 1e{len(str(paths.path_count)) - 1} paths"
    return f"{paths.path_count:,} path" + "s" * (paths.path_count != 1)
