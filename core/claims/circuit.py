"""A circuit: the edges, or the heads and blocks, that are said to carry a task."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

lazy import networkx as nx

from .components import EMBEDDING, LOGITS, Component, ModelShape, depth


class Edge(NamedTuple):
    source: Component  # the embedding, a head or a block
    target: Component  # a head with its q, k or v, a block, or the logits

    def __str__(self) -> str:
        return f"{self.source}->{self.target}"


@dataclass(frozen=True)
class Circuit:
    """It has either edges or groups of components, or neither where its file only scores edges."""

    edges: tuple[Edge, ...] = ()
    # May cover edges outside the circuit.
    scores: Mapping[Edge, float] = field(default_factory=dict)
    groups: Mapping[str, tuple[Component, ...]] = field(default_factory=dict)
    shape: ModelShape | None = None  # where its file states one
    # Where its file gives away the model's depth, and no more of its shape.
    layers: int | None = None

    @cached_property
    def components(self) -> tuple[Component, ...]:
        return tuple(dict.fromkeys(each for group in self.groups.values() for each in group))

    @cached_property
    def live_edges(self) -> tuple[Edge, ...]:
        return without_dead_edges(self.edges)

    @cached_property
    def nodes(self) -> tuple[Component, ...]:
        """Its heads and blocks, in the order in which they run."""
        ends = {end for edge in self.edges for end in edge}
        nodes = {each.node for each in (*ends, *self.components)} - {EMBEDDING, LOGITS}
        return tuple(sorted(nodes, key=lambda node: (depth(node), node.head)))

    @cached_property
    def shown(self) -> Circuit:
        """What to draw or compare: the circuit, or the strongest 1% of the edges where its file chose none."""
        if self.edges or not self.scores:
            return self
        return self.top(max(len(self.scores) // 100, 1))

    @cached_property
    def ranked_edges(self) -> list[Edge]:
        """Every scored edge, by absolute score."""
        return sorted(self.scores, key=lambda edge: -abs(self.scores[edge]))

    def top(self, count: int) -> Circuit:
        strongest = set(self.ranked_edges[:count])
        return replace(self, edges=tuple(edge for edge in self.scores if edge in strongest))

    def to_networkx(self) -> nx.MultiDiGraph:
        """Nodes are named as in a claim. An edge's key is the input that it reaches: q, k, v or `in`."""
        graph = nx.MultiDiGraph()
        nodes = [component.node for component in self.components]
        nodes += [end.node for edge in self.edges for end in edge]
        for node in dict.fromkeys(nodes):
            graph.add_node(str(node), kind=node.kind.value, layer=node.layer)
        live = set(self.live_edges)
        for edge in self.edges:
            key = edge.target.input or "in"
            graph.add_edge(
                str(edge.source),
                str(edge.target.node),
                key,
                score=self.scores.get(edge),
                live=edge in live,
            )
        return graph


def strongest_path(ranked: Sequence[Edge]) -> list[Edge]:
    """Of the paths from the embedding to the logits, the shortest of those whose weakest edge ranks highest."""
    ranks: dict[tuple[Component, Component], int] = {}
    for rank, edge in enumerate(ranked):
        ranks.setdefault((edge.source, edge.target.node), rank)
    joins = list(ranks)

    def strongest(count: int) -> nx.DiGraph:
        graph = nx.DiGraph(joins[:count])
        graph.add_nodes_from((EMBEDDING, LOGITS))
        return graph

    needed = bisect_left(
        range(len(joins) + 1), True, key=lambda n: nx.has_path(strongest(n), EMBEDDING, LOGITS)
    )
    if needed > len(joins):
        return []
    nodes = nx.shortest_path(strongest(needed), EMBEDDING, LOGITS)
    return [ranked[ranks[join]] for join in nx.utils.pairwise(nodes)]


def without_dead_edges(edges: Iterable[Edge]) -> tuple[Edge, ...]:
    """A dead edge lies on no path from the embedding to the logits."""
    edges = tuple(edges)
    node_of = {target: target.node for target in {edge.target for edge in edges}}
    graph = nx.DiGraph({(edge.source, node_of[edge.target]) for edge in edges})
    graph.add_nodes_from((EMBEDDING, LOGITS))
    fed = nx.descendants(graph, EMBEDDING) | {EMBEDDING}
    read = nx.ancestors(graph, LOGITS) | {LOGITS}
    return tuple(edge for edge in edges if edge.source in fed and node_of[edge.target] in read)
