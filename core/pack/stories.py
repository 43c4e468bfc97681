"""The inline graph of a packed row: a small, true part of its evidence."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..evidence.graphs.graph import Floats, Graph, Indices
from ..evidence.graphs.kinds import ERROR_NODE, FEATURE, LOGIT
from ..evidence.graphs.summary import why_unscored
from ..passport.figures import Figures
from ..passport.story import CANDIDATE, OTHER_ROUTES, OUTPUT, RECEIVERS, measured_story
from ..privacy import quote
from .claims import Claim

_FEATURES_WITHOUT_PINS = 5
_ERROR_NODES = 2


class Story(NamedTuple):
    kinds: dict[str, str]  # by node id
    edges: list[tuple[str, str, float]]
    labels: dict[str, str]  # of the claimed features
    summary: dict[str, dict[str, object]]
    score: float


def claimed_features(graph: Graph, claim: Claim, file: str) -> list[int]:
    if graph.scores is None:
        raise InputError(file, f"cannot be packed: {why_unscored(graph)}")
    for name in claim.labels:
        if name not in graph.index or graph.nodes[graph.index[name]].kind != FEATURE:
            raise InputError(file, f"has no feature {quote(name)}, which claim {quote(claim.id)} labels")
    pinned = [node for node in graph.notes.pins if graph.nodes[node].kind == FEATURE]
    strongest = [node for node in graph.of_kind(FEATURE)[:_FEATURES_WITHOUT_PINS] if graph.influence[node]]
    if not pinned and not strongest:
        raise InputError(file, "cannot be packed: no feature has any influence on a logit")
    return list(dict.fromkeys([*(pinned or strongest), *(graph.index[name] for name in claim.labels)]))


def graph_story(graph: Graph, claim: Claim, claimed: list[int], ids: list[str], public: bool) -> Story:
    """`ids` are the names that the nodes bear in the packed file."""
    chosen = [*claimed, *graph.notes.pins]
    if all(graph.nodes[node].kind != LOGIT for node in chosen):
        chosen.append(graph.of_kind(LOGIT)[0])
    if not _reaches_logit(graph, claimed, chosen):
        chosen += _onward(graph, max(claimed, key=graph.influence.__getitem__))
    feeding = np.isin(graph.target, chosen) & graph.is_kind[ERROR_NODE][graph.source]
    fed = np.bincount(graph.source[feeding], _carried(graph, np.flatnonzero(feeding)), len(graph.nodes))
    chosen += [int(node) for node in np.argsort(-fed, kind="stable")[:_ERROR_NODES] if fed[node]]
    nodes = graph.nodes
    return Story(
        kinds={ids[node]: nodes[node].kind for node in chosen},
        edges=[(ids[source], ids[target], weight) for source, target, weight in graph.links_among(chosen)],
        labels={
            ids[node]: claim.labels.get(nodes[node].id) or (public and nodes[node].label) or "unlabelled feature"
            for node in claimed
        },
        summary={ids[n]: {"layer": nodes[n].layer, "influence": round(float(graph.influence[n]), 9)} for n in claimed},
        score=round(graph.scores.replacement_score, 6) if graph.scores else 0.0,
    )


def _carried(graph: Graph, links: Indices) -> Floats:
    """The influence that travels along each link."""
    return np.asarray(graph.share[links] * (graph.influence + graph.probability)[graph.target[links]])


def _reaches_logit(graph: Graph, claimed: list[int], chosen: list[int]) -> bool:
    reached = {*claimed}
    for source, target, _ in reversed(graph.links_among(chosen)):  # links are stored from the logits back
        if source in reached:
            reached.add(target)
    return any(graph.nodes[node].kind == LOGIT for node in reached)


def _onward(graph: Graph, node: int) -> list[int]:
    """The nodes by which most of a feature's influence leaves it, up to a logit."""
    path = []
    while graph.nodes[node].kind != LOGIT and graph.influence[node]:
        links = graph.outputs(node)
        path.append(node := int(graph.target[links[_carried(graph, links).argmax()]]))
    return path


def table_story(figures: Figures, claim: Claim) -> Story:
    weights, score = measured_story(figures)
    ids = {CANDIDATE: f"{claim.id}.candidate", RECEIVERS: RECEIVERS, OUTPUT: OUTPUT, OTHER_ROUTES: OTHER_ROUTES}
    kinds = {CANDIDATE: FEATURE, RECEIVERS: FEATURE, OUTPUT: LOGIT, OTHER_ROUTES: ERROR_NODE}
    return Story(
        kinds={ids[role]: kinds[role] for edge in weights for role in edge},
        edges=[(ids[source], ids[target], weight) for (source, target), weight in weights.items()],
        labels={ids[CANDIDATE]: " ".join(claim.candidate) or "the patched components"},
        summary={ids[CANDIDATE]: {"components": claim.candidate, "restoration": figures.reported["denoise"]["value"]}},
        score=score,
    )
