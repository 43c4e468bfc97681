"""A graph's scores, with what a reader must know to trust them."""

from ...jsonio import Json, finite
from ...privacy import quote, redact
from .graph import Graph, Scores
from .kinds import ERROR_NODE, FEATURE, LOGIT

SCORE_TOLERANCE = 0.005


def figures(graph: Graph, digits: int = 12) -> Json:
    """Counts and scores alone: no id, label or token."""

    def rounded(scores: Scores | None) -> Json:
        return {key: scores and round(getattr(scores, key), digits) for key in Scores._fields}

    pins = graph.notes.pins
    return {
        "nodes": len(graph.nodes),
        "links": graph.link_count,
        "error_nodes": int(graph.is_kind[ERROR_NODE].sum()),
        **rounded(graph.scores),
        "pinned": rounded(graph.pinned_scores(pins)) if pins else None,
        "scores_describe": "the pruned graph in the file",
    }


def summarise(graph: Graph) -> Json:
    top = graph.of_kind(FEATURE)[:5] if graph.scores else []
    return {**figures(graph), "top_features": [redact(graph.nodes[node].id) for node in top], "notes": caveats(graph)}


def why_unscored(graph: Graph) -> str:
    if not graph.is_kind[LOGIT].any():
        return "it has no logit"
    return "no influence reaches a logit from an embedding or an error node"


def caveats(graph: Graph) -> list[str]:
    notes = []
    if graph.scores is None:
        notes.append(f"The graph has no score: {why_unscored(graph)}.")
    elif not graph.is_kind[ERROR_NODE].any():
        notes.append("The scores are 1 only because the file has no error node; that does not show full explanation.")
    for key, value in graph.scores._asdict().items() if graph.scores else ():
        stored = finite(graph.notes.metadata.get(key))
        if stored is not None and abs(stored - value) > SCORE_TOLERANCE:
            notes.append(f"The file stores a {key.replace('_', ' ')} of {stored:g}; recomputed, it is {value:.4f}.")
    notes += [f"The pin {quote(name)} matches no node." for name in graph.notes.unmatched_pins[:20]]
    return notes
