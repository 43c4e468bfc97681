"""The nodes of a graph file, as their producers really write them."""

import re
from typing import Any, NamedTuple

from ...jsonio import Json, finite, strings
from ...privacy import quote
from ..node_kinds import BIAS, COLLISION_SUFFIX, EMBEDDING, ERROR_NODE, FEATURE, LOGIT

KINDS = {
    "cross layer transcoder": FEATURE,
    "lorsa": FEATURE,
    "mlp reconstruction error": ERROR_NODE,
    "lorsa error": ERROR_NODE,
    "embedding": EMBEDDING,
    "logit": LOGIT,
    "bias": BIAS,
}
_LARGEST_COORDINATE = 10**9


class Node(NamedTuple):
    id: str
    kind: str
    type: str  # the file's own word for the kind
    layer: int | None
    position: int
    label: str
    feature: int | None  # a feature's number, in one of several codings; a logit's token id
    probability: float
    alias: str | None  # `jsNodeId`, by which some files give their pins


class GraphFormatError(Exception):
    """A fault in a graph file. `place` holds the keys and indices that lead to it."""

    def __init__(self, cause: str, *place: str | int) -> None:
        self.cause = cause
        self.place = place


def read_nodes(entries: list[Json]) -> tuple[list[Node], dict[int, int]]:
    """The nodes, and the id collisions: for each feature whose id an error node also has, that error node."""
    nodes = [_read_node(number, entry) for number, entry in enumerate(entries)]
    first_with_id: dict[str, int] = {}
    collisions = {}
    for number, node in enumerate(nodes):
        first = first_with_id.setdefault(node.id, number)
        if first == number:
            continue
        by_kind = {nodes[first].kind: first, node.kind: number}
        error_id = node.id + COLLISION_SUFFIX
        if by_kind.keys() != {FEATURE, ERROR_NODE} or error_id in first_with_id:
            raise GraphFormatError(f"two nodes have the id {quote(node.id)}", "nodes", number)
        error = by_kind[ERROR_NODE]
        collisions[by_kind[FEATURE]] = error
        nodes[error] = nodes[error]._replace(id=error_id)
        first_with_id[error_id] = error
    return nodes, collisions


def _read_node(number: int, entry: Json) -> Node:
    node_id = entry.get("node_id")
    if not isinstance(node_id, str):
        raise GraphFormatError(f"node {number + 1} has no `node_id`", "nodes", number)
    node_type = entry.get("feature_type")
    if not isinstance(node_type, str) or node_type.lower() not in KINDS:
        cause = f"node {number + 1} has the unknown type {quote(node_type)}"
        raise GraphFormatError(cause, "nodes", number, "feature_type")

    kind = KINDS[node_type.lower()]
    labels = strings([entry.get("clerp"), entry.get("ppClerp")])
    label = next(filter(None, labels), "")
    feature = entry.get("feature")
    alias = entry.get("jsNodeId")
    return Node(
        id=node_id,
        kind=kind,
        type=node_type.lower(),
        layer=-1 if kind == EMBEDDING else _coordinate(entry.get("layer")),
        position=max(_coordinate(entry.get("ctx_idx")) or 0, 0),
        label=label,
        feature=feature if type(feature) is int else None,
        probability=_probability(number, entry, label) if kind == LOGIT else 0.0,
        alias=alias if isinstance(alias, str) else None,
    )


def _probability(number: int, logit: Json, label: str) -> float:
    probability = finite(logit.get("token_prob"))
    printed = re.findall(r"\(p=(\d*\.?\d+(?:e-\d+)?)\)", label)
    if printed and not probability:
        probability = float(printed[-1])
    if probability is None or not 0 <= probability <= 1:
        cause = f"node {number + 1} is a logit with no probability from 0 to 1"
        raise GraphFormatError(cause, "nodes", number)
    return probability


def _coordinate(value: Any) -> int | None:
    """A layer or a position, which may be written as text."""
    try:
        number = int(value)
    except TypeError, ValueError, OverflowError:
        return None
    return number if abs(number) < _LARGEST_COORDINATE else None
