"""The strongest paths to a logit: those that support it, and those that end in an inhibitor."""

from typing import NamedTuple

import numpy as np

from ..node_kinds import FEATURE
from .graph import Floats, Graph, Indices, Mask


class Path(NamedTuple):
    nodes: list[int]  # from its start to the logit's input
    share: float  # of all the logit's input; negative where the last node lowers the logit


class LogitPaths(NamedTuple):
    """The strongest first in each. Every path reaches the logit by a link of its own."""

    through_features: list[Path]
    direct: list[Path]  # support straight from a token, an error node or a bias
    inhibiting: list[Path]


class PathFinder:
    """Up to its last node a path has only positive links, so it shows what turns that node on."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._positive_share = np.where(graph.weight > 0, graph.share, 0.0)
        # For each node, the largest product of shares along such a path that ends there.
        has_no_input = np.bincount(graph.target, minlength=len(graph.nodes)) == 0
        self._strength: Floats = has_no_input.astype(np.float64)
        for wave in reversed(graph.waves):
            arriving = self._positive_share[wave] * self._strength[graph.source[wave]]
            np.maximum.at(self._strength, graph.target[wave], arriving)

    def to_logit(self, logit: int, count: int) -> LogitPaths:
        graph = self._graph
        inputs = graph.inputs(logit)
        strength = graph.share[inputs] * self._strength[graph.source[inputs]]
        order = np.argsort(-strength, kind="stable")
        inputs = inputs[order[strength[order] > 0]]

        def strongest(is_wanted: Mask) -> list[Path]:
            return [self._ending_with(link) for link in inputs[is_wanted][:count]]

        supports = graph.weight[inputs] > 0
        from_feature = graph.is_kind[FEATURE][graph.source[inputs]]
        return LogitPaths(
            through_features=strongest(supports & from_feature),
            direct=strongest(supports & ~from_feature),
            inhibiting=strongest(~supports),
        )

    def _ending_with(self, link: int) -> Path:
        graph = self._graph
        last = int(graph.source[link])
        share = graph.share[link] * self._strength[last] * np.sign(graph.weight[link])
        nodes = [last]
        inputs = graph.inputs(last)
        while len(inputs):
            nodes.append(self._strongest_source(inputs))
            inputs = graph.inputs(nodes[-1])
        return Path(nodes[::-1], float(share))

    def _strongest_source(self, links: Indices) -> int:
        sources = self._graph.source[links]
        return int(sources[np.argmax(self._positive_share[links] * self._strength[sources])])
