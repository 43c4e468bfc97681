"""A graph's scores, with what a reader must know to trust them."""

from collections.abc import Iterator

from ...jsonio import Json, finite
from ...privacy import quote, redact
from ..node_kinds import BIAS, ERROR_NODE, FEATURE, LOGIT
from .baseline import random_baseline
from .compare import FeaturePair, FeatureUse, compare_graphs
from .graph import Graph, Scores
from .work import Annotations

SCORE_TOLERANCE = 0.005
TOP_FEATURES = 5
_DIGITS = 12
_MOST_PINS_NAMED = 20


def figures(graph: Graph, digits: int = _DIGITS) -> Json:
    """Counts and scores alone: no id, label or token."""
    pins = graph.notes.pins
    return {
        "nodes": len(graph.nodes),
        "links": graph.link_count,
        "error_nodes": int(graph.is_kind[ERROR_NODE].sum()),
        **_rounded(graph.scores, digits),
        "pinned": _rounded(graph.pinned_scores(pins), digits) if pins else None,
        "scores_describe": "the pruned graph in the file",
    }


def summarise(graph: Graph) -> Json:
    """As `circuit-review score` prints it."""
    return {
        **figures(graph),
        "random_baseline": _baseline_figures(graph),
        "top_features": [redact(graph.nodes[node].id) for node in top_features(graph)],
        "notes": caveats(graph, graph.notes),
    }


def summarise_comparison(first: Graph, second: Graph) -> Json:
    """As `circuit-review score --compare` prints it."""

    def side(graph: Graph, use: FeatureUse | None) -> Json | None:
        if use is None:
            return None
        return {"node": redact(graph.nodes[use.node].id), "share": round(use.share, _DIGITS)}

    def listed(pairs: list[FeaturePair]) -> list[Json]:
        return [
            {"first": side(first, pair.first), "second": side(second, pair.second)}
            for pair in pairs
        ]

    comparison = compare_graphs(first, second)
    return {
        "overlap": comparison.overlap and round(comparison.overlap, _DIGITS),
        "shared": listed(comparison.shared),
        "only_first": listed(comparison.only_first),
        "only_second": listed(comparison.only_second),
        "notes": comparison.notes,
    }


def top_features(graph: Graph) -> list[int]:
    return graph.of_kind(FEATURE)[:TOP_FEATURES] if graph.scores else []


def why_unscored(graph: Graph) -> str:
    if not graph.is_kind[LOGIT].any():
        return "it has no logit"
    return "no influence reaches a logit from an embedding or an error node"


def caveats(graph: Graph, annotations: Annotations) -> list[str]:
    if graph.scores:
        notes = list(_score_caveats(graph, graph.scores))
    else:
        notes = [f"The graph has no score: {why_unscored(graph)}."]
    pinned = set(graph.features_among(annotations.pins))
    if len(pinned) == TOP_FEATURES and pinned == set(top_features(graph)):
        notes.append("The pinned features are just the five that this tool ranks highest.")
    for name in annotations.unmatched_pins[:_MOST_PINS_NAMED]:
        notes.append(f"The pin {quote(name)} matches no node.")
    return notes


def _score_caveats(graph: Graph, scores: Scores) -> Iterator[str]:
    if not graph.is_kind[ERROR_NODE].any():
        yield "The scores are 1 only because the file has no error node; that does not show full explanation."
    from_biases = graph.influence[graph.is_kind[BIAS]].sum() / graph.probability.sum()
    if from_biases:
        yield f"{from_biases:.1%} of the influence starts at bias nodes, which count as neither token nor error."
    for key, value in scores._asdict().items():
        stored = finite(graph.notes.metadata.get(key))
        if stored is not None and abs(stored - value) > SCORE_TOLERANCE:
            yield f"The file stores a {key.replace('_', ' ')} of {stored:g}; recomputed, it is {value:.4f}."


def _rounded(scores: Scores | None, digits: int) -> Json:
    if scores is None:
        return dict.fromkeys(Scores._fields)
    return {key: round(value, digits) for key, value in scores._asdict().items()}


def _baseline_figures(graph: Graph) -> Json | None:
    baseline = random_baseline(graph, graph.notes.pins) if graph.notes.pins else None
    if baseline is None:
        return None
    return {key: round(value, _DIGITS) for key, value in baseline._asdict().items()}
