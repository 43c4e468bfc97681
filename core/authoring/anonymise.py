"""A graph that scores the same and does not give its prompt away. Only what is known to be safe is copied."""

import re

import msgspec

from ..evidence.graphs.explore import source_set
from ..evidence.graphs.graph import Graph
from ..evidence.graphs.origin import model_name
from ..evidence.node_kinds import LOGIT
from ..jsonio import Json, strings


class _Link(msgspec.Struct, gc=False):
    source: str
    target: str
    weight: float


def opaque_ids(graph: Graph, claimed: list[int]) -> list[str]:
    """Token ids hide in node ids, and anyone can look a feature's number up: only claimed features keep theirs."""
    words = {
        "sparse_feature": "feature",
        "public_error_node": "error",
        "token_embedding": "token",
        LOGIT: "logit",
    }
    ids = [f"{words.get(node.kind, node.kind)}-{number}" for number, node in enumerate(graph.nodes)]
    for node in claimed:
        if re.fullmatch(r"\d+_\d+_\d+", graph.nodes[node].id):
            ids[node] = graph.nodes[node].id
    return ids


def anonymous_graph(
    graph: Graph, claimed: list[int], ids: list[str], labels: dict[str, str]
) -> bytes:
    nodes: list[Json] = [
        {"node_id": name, "feature_type": node.type, "layer": node.layer, "ctx_idx": node.position}
        | ({"token_prob": node.probability} if node.kind == LOGIT else {})
        for name, node in zip(ids, graph.nodes, strict=True)
    ]
    for node in claimed:
        nodes[node] |= {
            "feature": graph.nodes[node].feature,
            "clerp": labels.get(graph.nodes[node].id, ""),
        }
    groups = enumerate(graph.notes.supernodes, 1)
    ends = (map(ids.__getitem__, end.tolist()) for end in (graph.source, graph.target))
    document = {
        "metadata": _safe_metadata(graph),
        "qParams": {
            "pinnedIds": [ids[node] for node in graph.notes.pins],
            "supernodes": [
                [f"group {number}", *(ids[node] for node in members)]
                for number, (_, members) in groups
            ],
        },
        "nodes": nodes,
        "links": list(map(_Link, *ends, graph.weight.tolist(), strict=True)),
    }
    return msgspec.json.encode(document) + b"\n"


def _safe_metadata(graph: Graph) -> Json:
    """Only which model and which features it is about."""
    home = source_set(graph)
    if home:
        return {"scan": home[0], "feature_details": {"neuronpedia_source_set": home[1]}}
    model = model_name(graph.notes.metadata)
    return {"scan": str(model), "schema_version": 1} if model else {}


def graph_prompts(graph: Graph) -> list[str]:
    metadata = graph.notes.metadata
    return [*strings([metadata.get("prompt")]), "".join(strings(metadata.get("prompt_tokens")))]
