"""Where influence lies, by layer and position."""

import math
from typing import NamedTuple

import numpy as np

from ..node_kinds import EMBEDDING, ERROR_NODE, LOGIT
from .graph import Floats, Graph
from .nodes import Node

EMBEDDING_LAYER = -1


class LayerMap(NamedTuple):
    """Influence summed into cells. Each matrix is [layer band, position band], the lowest layer first."""

    layers: list[list[int]]
    positions: list[list[int]]
    explained: Floats
    error: Floats
    cell_of: dict[int, tuple[int, int]]  # by node


def layer_map(graph: Graph, most_layers: int, most_positions: int) -> LayerMap:
    """Embeddings keep a band of their own. Other layers, and positions, are merged until they fit."""
    placed = {number: node for number, node in enumerate(graph.nodes) if node.kind != LOGIT}
    upper_layers = {_layer(node) for node in placed.values()} - {EMBEDDING_LAYER}
    layers = [[EMBEDDING_LAYER], *_bands(upper_layers, most_layers - 1)]
    positions = _bands({node.position for node in placed.values()}, most_positions)
    row_of = _band_numbers(layers)
    column_of = _band_numbers(positions)

    explained, error = np.zeros((2, len(layers), len(positions)))
    cell_of = {}
    for number, node in placed.items():
        cell_of[number] = (row_of[_layer(node)], column_of[node.position])
        matrix = error if node.kind == ERROR_NODE else explained
        matrix[cell_of[number]] += graph.influence[number]
    return LayerMap(layers, positions, explained, error, cell_of)


def _layer(node: Node) -> int:
    return EMBEDDING_LAYER if node.kind == EMBEDDING else max(node.layer or 0, 0)


def _bands(values: set[int], most: int) -> list[list[int]]:
    ordered = sorted(values)
    size = max(math.ceil(len(ordered) / max(most, 1)), 1)
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]


def _band_numbers(bands: list[list[int]]) -> dict[int, int]:
    return {value: number for number, band in enumerate(bands) for value in band}
