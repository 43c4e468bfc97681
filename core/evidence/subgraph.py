"""The small graph that one claim is about, and its paths, found in time linear in the links."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ..privacy import quote
from .node_kinds import ERROR_NODE, LOGIT

_MOST_PATHS = 10**1000  # JSON readers refuse much longer integers


class Link(NamedTuple):
    number: int
    source: str | None
    target: str | None
    weight: float | None


class Subgraph(NamedTuple):
    claimed: list[str]
    kinds: dict[str, str]  # by node id
    links: list[Link]
    labels: Mapping[str, str] = {}

    @property
    def sink_kind(self) -> str:
        return LOGIT if LOGIT in self.kinds.values() else ERROR_NODE


class Paths(NamedTuple):
    path_count: int | None  # None when a cycle lies on a path
    strongest: list[Link]  # empty when there is no path
    dead_ends: list[str]  # nodes that a claimed one reaches and no link leaves

    @property
    def strongest_nodes(self) -> list[str]:
        nodes = [str(self.strongest[0].source)] if self.strongest else []
        for link in self.strongest:
            nodes.append(str(link.target))
        return nodes


def trace(graph: Subgraph) -> Paths:
    """One depth-first pass. A link that closes a cycle is left out of the strongest path."""
    kinds, sink = graph.kinds, graph.sink_kind
    leaving: dict[str | None, list[Link]] = {}
    for link in graph.links:
        if link.weight and link.target in kinds:
            leaving.setdefault(link.source, []).append(link)
    starts = [node for node in graph.claimed if kinds.get(node, sink) != sink]

    counts: dict[str | None, int] = {node: 1 for node, kind in kinds.items() if kind == sink}
    # As a logarithm: long products underflow.
    strength: dict[str | None, float] = dict.fromkeys(counts, 0.0)
    best: dict[str | None, Link] = {}
    entered: set[str | None] = set()
    cycle_heads, dead_ends = [], []
    stack: list[str | None] = [*reversed(starts)]
    while stack:
        node = stack.pop()
        if node in counts:
            continue
        links = leaving.get(node, ())
        if node not in entered:
            entered.add(node)
            stack.append(node)  # it comes up again once all that it leads to is counted
            for link in links:
                if link.target not in entered:
                    stack.append(link.target)
            continue
        total = 0
        for link in links:
            target = link.target
            if target not in counts:
                cycle_heads.append(target)
            elif counts[target]:
                total += counts[target]
                through = strength[target] + math.log(abs(link.weight or 1))
                if node not in best or through > strength[node]:
                    strength[node], best[node] = through, link
        counts[node] = total if total < _MOST_PATHS else _MOST_PATHS
        if not links:
            dead_ends.append(str(node))

    node, total = None, 0
    for start in starts:
        total += counts[start]
        if start in best and (node is None or strength[start] > strength[node]):
            node = start
    strongest = []
    while node in best:
        strongest.append(best[node])
        node = best[node].target
    endless = total >= _MOST_PATHS or any(map(counts.get, cycle_heads))
    return Paths(None if endless else total, strongest, dead_ends)


def why_no_path(graph: Subgraph, paths: Paths) -> str:
    kind = graph.sink_kind
    sink = "a logit" if kind == LOGIT else "an error node"
    if kind not in graph.kinds.values():
        return "the graph has no logit and no error node for a path to reach"
    if not any(graph.kinds.get(node, kind) != kind for node in graph.claimed):
        return f"no claimed feature is a node from which a path to {sink} could start"
    if not paths.dead_ends:
        return f"no path reaches {sink}: every edge from the claimed features leads into a cycle"
    return f"no path reaches {sink}: it breaks after {', '.join(map(quote, paths.dead_ends[:3]))}"
