"""The features of a graph that a claim is about, and the small true part of the graph around them."""

from collections.abc import Collection, Mapping

import numpy as np

from ...errors import InputError
from ...privacy import quote
from ..node_kinds import ERROR_NODE, FEATURE, LOGIT
from ..subgraph import Link, Subgraph
from .graph import Floats, Graph, Indices
from .summary import top_features, why_unscored

_ERROR_NODES = 2


def require_scores(graph: Graph, file: str) -> None:
    if graph.scores is None:
        raise InputError(file, f"the graph cannot be scored: {why_unscored(graph)}")


def has_pinned_features(graph: Graph) -> bool:
    return bool(graph.features_among(graph.notes.pins))


def claimed_features(graph: Graph, labelled: Collection[str], file: str) -> list[int]:
    """The pinned features, or else the strongest; and any that the claim labels."""
    require_scores(graph, file)
    for name in labelled:
        if name not in graph.index or graph.nodes[graph.index[name]].kind != FEATURE:
            raise InputError(file, f"has no feature {quote(name)}, which the claim labels")
    chosen = graph.features_among(graph.notes.pins) or [
        node for node in top_features(graph) if graph.influence[node]
    ]
    if not chosen:
        raise InputError(file, "no feature of the graph has any influence on a logit")
    return list(dict.fromkeys([*chosen, *(graph.index[name] for name in labelled)]))


def claimed_subgraph(graph: Graph, claimed: list[int], labels: Mapping[str, str]) -> Subgraph:
    """With the logit, a way to it, and the error nodes that feed these nodes most."""
    chosen = [*claimed, *graph.notes.pins]
    if all(graph.nodes[node].kind != LOGIT for node in chosen):
        chosen.append(graph.of_kind(LOGIT)[0])
    if not _reaches_logit(graph, claimed, chosen):
        chosen += _onward(graph, max(claimed, key=graph.influence.__getitem__))
    feeding = np.isin(graph.target, chosen) & graph.is_kind[ERROR_NODE][graph.source]
    fed = np.bincount(
        graph.source[feeding], _carried(graph, np.flatnonzero(feeding)), len(graph.nodes)
    )
    chosen += [int(node) for node in np.argsort(-fed, kind="stable")[:_ERROR_NODES] if fed[node]]
    nodes, links = graph.nodes, enumerate(graph.links_among(chosen))
    return Subgraph(
        claimed=[nodes[node].id for node in claimed],
        kinds={nodes[node].id: nodes[node].kind for node in chosen},
        links=[
            Link(number, nodes[source].id, nodes[target].id, weight)
            for number, (source, target, weight) in links
        ],
        labels={nodes[node].id: labels.get(nodes[node].id) or nodes[node].label for node in chosen},
    )


def _carried(graph: Graph, links: Indices) -> Floats:
    """The influence that travels along each link."""
    return np.asarray(
        graph.share[links] * (graph.influence + graph.probability)[graph.target[links]]
    )


def _reaches_logit(graph: Graph, claimed: list[int], chosen: list[int]) -> bool:
    reached = {*claimed}
    # Links are stored from the logits back.
    for source, target, _ in reversed(graph.links_among(chosen)):
        if source in reached:
            reached.add(target)
    return any(graph.nodes[node].kind == LOGIT for node in reached)


def _onward(graph: Graph, node: int) -> list[int]:
    """The nodes by which most of a feature's influence leaves it, up to a logit."""
    path = []
    while graph.nodes[node].kind != LOGIT and graph.influence[node]:
        links = graph.outputs(node)
        node = int(graph.target[links[_carried(graph, links).argmax()]])
        path.append(node)
    return path
