"""The questions that a reviewer asks of a graph: where does influence lie, and by which paths does it travel?"""

import re
from typing import NamedTuple

import numpy as np

from ...jsonio import strings
from .graph import Floats, Graph, Indices
from .kinds import EMBEDDING, ERROR_NODE, FEATURE, LOGIT


class Route(NamedTuple):
    nodes: list[int]  # from where it starts up to the logit
    share: float  # of the logit's input; negative where the path lowers the logit


class LayerMap(NamedTuple):
    """Influence summed into cells; each matrix is [layer band, position band], the lowest layer first."""

    layers: list[tuple[int, int]]
    positions: list[list[int]]
    explained: Floats
    error: Floats
    cell_of: dict[int, tuple[int, int]]


def path_strengths(graph: Graph) -> Floats:
    """For each node, the largest product of shares along a path that ends there."""
    strength: Floats = (np.bincount(graph.target, minlength=len(graph.nodes)) == 0).astype(np.float64)
    for wave in reversed(graph.waves):
        np.maximum.at(strength, graph.target[wave], graph.share[wave] * strength[graph.source[wave]])
    return strength


def strongest_routes(graph: Graph, strength: Floats, logit: int, by_feature: bool, count: int) -> list[Route]:
    """The strongest path through each of the logit's best inputs: those that are features, or the others."""

    def best_first(links: Indices) -> Indices:
        return links[np.argsort(-graph.share[links] * strength[graph.source[links]], kind="stable")]

    routes, inputs = [], graph.inputs(logit)
    for last in best_first(inputs[graph.is_kind[FEATURE][graph.source[inputs]] == by_feature])[:count]:
        links = [last]
        while len(earlier := graph.inputs(int(graph.source[links[-1]]))):
            links.append(best_first(earlier)[0])
        share = np.prod(graph.share[links] * np.sign(graph.weight[links]))
        routes.append(Route(graph.source[links[::-1]].tolist(), float(share)))
    return routes


def layer_map(graph: Graph, most_layers: int, most_positions: int) -> LayerMap:
    """Embeddings keep a band of their own; other layers, and positions, are merged until they fit."""
    placed = {number: node for number, node in enumerate(graph.nodes) if node.kind != LOGIT}
    layer_of = {number: -1 if node.kind == EMBEDDING else max(node.layer or 0, 0) for number, node in placed.items()}
    layers = [[-1], *_bands(sorted({*layer_of.values()} - {-1}), most_layers - 1)]
    positions = _bands(sorted({node.position for node in placed.values()}), most_positions)
    row, column = ({value: i for i, band in enumerate(bands) for value in band} for bands in (layers, positions))
    explained, error = np.zeros((2, len(layers), len(positions)))
    cell_of = {number: (row[layer_of[number]], column[node.position]) for number, node in placed.items()}
    for number, cell in cell_of.items():
        (error if placed[number].kind == ERROR_NODE else explained)[cell] += graph.influence[number]
    return LayerMap([(band[0], band[-1]) for band in layers], positions, explained, error, cell_of)


def _bands(values: list[int], most: int) -> list[list[int]]:
    size = max(-(-len(values) // max(most, 1)), 1)
    return [values[start : start + size] for start in range(0, len(values), size)]


def token_at(graph: Graph, position: int) -> str | None:
    tokens = graph.notes.metadata.get("prompt_tokens")
    token = tokens[position] if isinstance(tokens, list) and position < len(tokens) else None
    return token if isinstance(token, str) else None


def source_set(graph: Graph, key: str = "neuronpedia_source_set") -> tuple[str, str] | None:
    """The model and the set of features under which Neuronpedia lists this graph's features."""
    metadata = graph.notes.metadata
    info, details = (value if isinstance(value := metadata.get(k), dict) else {} for k in ("info", "feature_details"))
    names = [f"{metadata.get('scan')}/{name}" for name in strings([details.get(key), info.get(key)])]
    if key == "neuronpedia_source_set":
        urls = (
            re.fullmatch(r"https://(?:www\.)?neuronpedia\.org/(.*)", url) for url in strings(info.get("source_urls"))
        )
        names += [url[1] for url in urls if url]
        if metadata.get("scan") == "mntss/gemma-scope-transcoders":
            names.append("gemma-2-2b/gemmascope-transcoder-16k")
    found = (re.fullmatch(r"([\w.-]+)/([\w.-]+)", name, re.ASCII) for name in names)
    return next(((name[1], name[2]) for name in found if name and name[1] != "None"), None)


def neuronpedia_url(graph: Graph, number: int) -> str | None:
    node = graph.nodes[number]
    parts = re.fullmatch(r"\d{1,4}_(\d{1,9})_\d+", node.id)
    home = source_set(graph, "neuronpedia_lorsa_source_set") if node.type == "lorsa" else source_set(graph)
    if node.kind != FEATURE or node.layer is None or not parts or not home:
        return None
    layer, index = node.layer, int(parts[1])
    # `feature` confirms the id's index: it is that index alone, behind the layer, or Cantor-paired with the layer.
    if node.feature not in (index, layer * 100_000 + index, (layer + index) * (layer + index + 1) // 2 + index):
        return None
    return f"https://www.neuronpedia.org/{home[0]}/{layer}-{home[1]}/{index}"
