"""Paths from a row's claimed features to its sinks, in time linear in the edges."""

import math
from typing import NamedTuple

from ..bundle.rows import Edge, Row
from ..evidence.graphs.kinds import ERROR_NODE, LOGIT

_MOST_PATHS = 10**1000  # JSON readers refuse much longer integers


class Paths(NamedTuple):
    path_count: int | None  # None when a cycle lies on a path
    strongest: list[Edge]  # empty when there is no path
    dead_ends: list[str]  # nodes that a claimed feature reaches and no edge leaves

    @property
    def strongest_nodes(self) -> list[str]:
        return [str(edge.source) for edge in self.strongest[:1]] + [str(edge.target) for edge in self.strongest]


def sink_kind(row: Row) -> str:
    return LOGIT if LOGIT in row.kinds.values() else ERROR_NODE


def trace(row: Row) -> Paths:
    """One depth-first pass. An edge that closes a cycle is left out of the strongest path."""
    kinds, sink = row.kinds, sink_kind(row)
    leaving: dict[str | None, list[Edge]] = {}
    for edge in row.edges:
        if edge.weight and edge.target in kinds:
            leaving.setdefault(edge.source, []).append(edge)
    starts = [feature for feature in row.features if kinds.get(feature, sink) != sink]

    counts: dict[str | None, int] = {node: 1 for node, kind in kinds.items() if kind == sink}
    strength: dict[str | None, float] = dict.fromkeys(counts, 0.0)  # as a logarithm: long products underflow
    best: dict[str | None, Edge] = {}
    entered: set[str | None] = set()
    cycle_heads, dead_ends = [], []
    stack: list[str | None] = [*reversed(starts)]
    while stack:
        node = stack[-1]
        edges = leaving.get(node, ())
        if node in counts:
            stack.pop()
        elif node not in entered:
            entered.add(node)
            stack += [edge.target for edge in edges if edge.target not in entered]
        else:
            total = 0
            for edge in edges:
                if edge.target not in counts:
                    cycle_heads.append(edge.target)
                elif counts[edge.target]:
                    total += counts[edge.target]
                    through = strength[edge.target] + math.log(abs(edge.weight or 1))
                    if node not in best or through > strength[node]:
                        strength[node], best[node] = through, edge
            counts[node] = min(total, _MOST_PATHS)
            if not edges:
                dead_ends.append(str(node))

    strongest = []
    node = max((start for start in starts if start in best), key=strength.__getitem__, default=None)
    while node in best:
        strongest.append(best[node])
        node = best[node].target
    total = sum(counts[start] for start in starts)
    endless = total >= _MOST_PATHS or any(counts[head] for head in cycle_heads)
    return Paths(None if endless else total, strongest, dead_ends)
