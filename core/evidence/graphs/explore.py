"""What a reviewer looks up about a graph: its prompt, its tokens and its features' pages."""

import re

from ...jsonio import strings
from ..node_kinds import FEATURE
from .graph import Graph
from .nodes import Node
from .origin import neuronpedia_source_set

# LAYER_INDEX_POSITION. A graph with Lorsa features puts the type's first three letters after the layer.
_FEATURE_ID = re.compile(r"\d{1,4}_(?:lor_|cro_)?(\d{1,9})_\d+")
_LOGIT_LABEL = re.compile(r'(?:Output|Logit):? "(.*)"(?: \(p=[^()]*\))?', re.DOTALL)
_LAYER_STRIDES = (100_000, 1_000_000)  # of the older files for Gemma and for Llama


def prompt(graph: Graph) -> str:
    """Empty where the file holds none, as after `pack`."""
    metadata = graph.notes.metadata
    stated = metadata.get("prompt")
    return stated if isinstance(stated, str) else "".join(strings(metadata.get("prompt_tokens")))


def token_at(graph: Graph, position: int) -> str | None:
    tokens = graph.notes.metadata.get("prompt_tokens")
    if isinstance(tokens, list) and position < len(tokens) and isinstance(tokens[position], str):
        return str(tokens[position])
    return None


def logit_token(logit: Node) -> str | None:
    found = _LOGIT_LABEL.fullmatch(logit.label)
    return found[1] if found else None


def source_set(graph: Graph) -> tuple[str, str] | None:
    """The model and the set under which Neuronpedia lists this graph's transcoder features."""
    return neuronpedia_source_set(graph.notes.metadata)


def feature_index(node: Node) -> int | None:
    """A feature's index in its layer, from its id. None where its `feature` number says otherwise."""
    parts = _FEATURE_ID.fullmatch(node.id)
    if node.kind != FEATURE or node.layer is None or not parts:
        return None
    layer = node.layer
    index = int(parts[1])
    cantor_pair = (layer + index) * (layer + index + 1) // 2 + index
    codings = (index, cantor_pair, *(layer * stride + index for stride in _LAYER_STRIDES))
    return index if node.feature is None or node.feature in codings else None


def neuronpedia_url(graph: Graph, number: int) -> str | None:
    node = graph.nodes[number]
    index = feature_index(node)
    listed = neuronpedia_source_set(graph.notes.metadata, lorsa=node.type == "lorsa")
    if index is None or listed is None:
        return None
    model, features = listed
    return f"https://www.neuronpedia.org/{model}/{node.layer}-{features}/{index}"
