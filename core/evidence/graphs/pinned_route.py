"""The route that a graph's pinned features stand for."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ...claims.components import LOGITS, Component, Kind
from ...errors import InputError
from ...privacy import quote
from .graph import Graph
from .nodes import Node

_TRANSCODER = "cross layer transcoder"  # the type of per-layer features too


class PinnedRoute(NamedTuple):
    candidate: list[Component]
    receivers: list[Component]
    positions: dict[str, int]  # those that each pair must name, with their tokens in the graph


def pinned_route(graph: Graph, file: str, names: Mapping[int, str]) -> PinnedRoute:
    """A pin that another pin feeds is a receiver. Where none is, the logits are.

    `names` holds names for the graph's tokens, by their indexes.
    """
    pins = graph.features_among(graph.notes.pins)
    if not pins:
        raise InputError(file, "has no pinned feature; open it, pin some, and save it")
    for unmatched in graph.notes.unmatched_pins:
        raise InputError(file, f"pins {quote(unmatched)}, which is not one of its nodes")
    used = sorted({graph.nodes[pin].position for pin in pins})
    for unused in sorted(names.keys() - used):
        tokens = ", ".join(map(str, used))
        raise InputError(file, f"has no pinned feature at token {unused}, only at {tokens}")
    last = max(node.position for node in graph.nodes)
    named = {at: names.get(at, "end" if at == last else f"token{at}") for at in used}
    if len(set(named.values())) < len(named):
        raise InputError(file, "two of its tokens were given the same name")
    fed = {target for _, target, _ in graph.links_among(pins)}
    features = {pin: _feature(graph.nodes[pin], named, file) for pin in pins}
    return PinnedRoute(
        candidate=sorted(features[pin] for pin in pins if pin not in fed),
        receivers=sorted(features[pin] for pin in fed) or [LOGITS],
        positions={name: at for at, name in named.items() if name != "end"},
    )


def _feature(node: Node, positions: Mapping[int, str], file: str) -> Component:
    """The id holds the feature's number. The field `feature` codes it in one of several ways."""
    number = re.fullmatch(rf"{node.layer}_([0-9]{{1,9}})_{node.position}", node.id)
    if node.type != _TRANSCODER:
        raise InputError(file, f"pins {quote(node.id)}, which is not a transcoder's feature")
    if number is None or node.layer is None:
        raise InputError(file, f"pins {quote(node.id)}, whose id is not LAYER_FEATURE_POSITION")
    return Component(Kind.FEATURE, node.layer, int(number[1]), position=positions[node.position])
