"""Reading a graph file as its producers really write it."""

import re
from contextlib import suppress
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from ... import limits
from ...errors import InputError
from ...jsonio import Json, as_utf8, finite, parse_object, strings
from ...locate import Place
from ...privacy import quote
from ...storage import read_file
from .graph import Annotations, Graph, Indices, Node
from .kinds import EMBEDDING, ERROR_NODE, FEATURE, LOGIT
from .twins import TWIN_SUFFIX, settle_sources

KINDS = {
    "cross layer transcoder": FEATURE,
    "lorsa": FEATURE,
    "mlp reconstruction error": ERROR_NODE,
    "lorsa error": ERROR_NODE,
    "embedding": EMBEDDING,
    "logit": LOGIT,
}
_LARGEST_COORDINATE = 10**9


class _Link(msgspec.Struct, gc=False):
    source: str
    target: str
    weight: float


class _File(msgspec.Struct):
    nodes: list[Json]
    links: list[_Link]
    metadata: Any = None
    parameters: Any = msgspec.field(default=None, name="qParams")


class _RefusalError(Exception):
    def __init__(self, cause: str, *place: str | int) -> None:
        self.cause, self.place = cause, place


def load_graph(path: str) -> Graph:
    try:
        return read_graph(read_file(path, limits.GRAPH_BYTES), path)
    except MemoryError:
        raise InputError(path, "needs more memory than is available") from None


def read_graph(data: bytes, file: str) -> Graph:
    data = as_utf8(data, file)
    try:
        document = _decode(data, file)
        if len(document.links) > limits.LINKS:
            raise _RefusalError(f"has {len(document.links):,} links, past the limit of {limits.LINKS:,}")
        nodes, twins = _nodes(document.nodes)
        index = {node.id: number for number, node in enumerate(nodes)}
        source, target = (_ends(document.links, end, index) for end in ("source", "target"))
        weight = np.fromiter(map(attrgetter("weight"), document.links), np.float64, len(source))
        if not (usable := np.isfinite(weight)).all():
            raise _RefusalError("a link's weight is not a finite number", "links", int(usable.argmin()))
    except _RefusalError as error:
        raise InputError(file, error.cause, _line(data, error.place)) from None
    settle_sources(nodes, twins, source, target)
    notes = _annotations(document, index)
    del document
    return Graph(file, nodes, source, target, weight, notes)


def _decode(data: bytes, file: str) -> _File:
    try:
        try:
            return msgspec.json.decode(data, type=_File)
        except msgspec.ValidationError:
            raise
        except (ValueError, RecursionError):  # the slower parser reads NaN, and names the line of a real fault
            return msgspec.convert(parse_object(data, file), _File)
    except msgspec.ValidationError as error:
        cause, _, at = str(error).partition(" - at ")
        place = [int(step) if step.isdigit() else step for step in re.findall(r"\w+", at)]
        raise _RefusalError(f"{at or 'not an attribution graph'}: {cause[0].lower()}{cause[1:]}", *place) from None


def _line(data: bytes, place: Place) -> int | None:
    from ...locate import Locator

    with suppress(ValueError, IndexError, RecursionError):  # the text past the fault was never checked
        return Locator(data).line(place) if place and len(data) < limits.SMALL_FILE_BYTES else None
    return None


def _nodes(entries: list[Json]) -> tuple[list[Node], dict[int, int]]:
    """The nodes, and for each feature whose id an error node also bears, that error node."""
    nodes = [_node(number, entry) for number, entry in enumerate(entries)]
    first: dict[str, int] = {}
    twins = {}
    for number, node in enumerate(nodes):
        if (other := first.setdefault(node.id, number)) == number:
            continue
        by_kind = {nodes[each].kind: each for each in (other, number)}
        if by_kind.keys() != {FEATURE, ERROR_NODE} or node.id + TWIN_SUFFIX in first:
            raise _RefusalError(f"two nodes have the id {quote(node.id)}", "nodes", number)
        error = twins[by_kind[FEATURE]] = by_kind[ERROR_NODE]
        nodes[error] = nodes[error]._replace(id=node.id + TWIN_SUFFIX)
        first[nodes[error].id] = error
    return nodes, twins


def _node(number: int, entry: Json) -> Node:
    name, word = entry.get("node_id"), entry.get("feature_type")
    if not isinstance(name, str):
        raise _RefusalError(f"node {number + 1} has no `node_id`", "nodes", number)
    if not isinstance(word, str) or not (kind := KINDS.get(word.lower())):
        raise _RefusalError(f"node {number + 1} has the unknown type {quote(word)}", "nodes", number, "feature_type")
    label = next(filter(None, strings([entry.get("clerp"), entry.get("ppClerp")])), "")
    probability = 0.0
    if kind == LOGIT:
        stated = finite(entry.get("token_prob"))
        if not stated and (printed := re.findall(r"\(p=(\d*\.?\d+(?:e-\d+)?)\)", label)):
            stated = float(printed[-1])
        if stated is None or not 0 <= stated <= 1:
            raise _RefusalError(f"node {number + 1} is a logit with no probability from 0 to 1", "nodes", number)
        probability = stated
    layer = -1 if kind == EMBEDDING else _whole(entry.get("layer"))
    feature = entry["feature"] if type(entry.get("feature")) is int else None
    return Node(name, kind, word.lower(), layer, max(_whole(entry.get("ctx_idx")) or 0, 0), label, feature, probability)


def _whole(value: Any) -> int | None:
    try:
        return int(value) if abs(int(value)) < _LARGEST_COORDINATE else None
    except (TypeError, ValueError, OverflowError):
        return None


def _ends(links: list[_Link], end: str, index: dict[str, int]) -> Indices:
    try:
        return np.fromiter(map(index.__getitem__, map(attrgetter(end), links)), np.intp, len(links))
    except KeyError as error:
        number = next(number for number, link in enumerate(links) if getattr(link, end) not in index)
        cause = f"link {number + 1} has the {end} {quote(error.args[0])}, which is not a node"
        raise _RefusalError(cause, "links", number) from None


def _annotations(document: _File, index: dict[str, int]) -> Annotations:
    parameters = document.parameters if isinstance(document.parameters, dict) else {}
    aliases: dict[str, list[int]] = {}
    for number, entry in enumerate(document.nodes):
        if isinstance(alias := entry.get("jsNodeId"), str):
            aliases.setdefault(alias, []).append(number)
    unmatched: list[str] = []

    def resolve(names: list[str]) -> list[int]:
        unmatched.extend(name for name in names if name not in index and name not in aliases)
        found = ([index[name]] if name in index else aliases.get(name, []) for name in names)
        return list(dict.fromkeys(node for nodes in found for node in nodes))

    pins, groups = (_saved_list(parameters.get(key)) for key in ("pinnedIds", "supernodes"))
    pinned = resolve([name.strip() for name in strings(pins) if name.strip()])
    supernodes = [(names[0], resolve(names[1:])) for group in groups if (names := strings(group))]
    metadata = document.metadata if isinstance(document.metadata, dict) else {}
    return Annotations(metadata, pinned, supernodes, list(dict.fromkeys(unmatched)))


def _saved_list(value: object) -> list[Any]:
    """A list as it is, or as the browser saves it: JSON text, or names joined by commas."""
    if isinstance(value, str):
        try:
            return msgspec.json.decode(value, type=list)
        except (ValueError, RecursionError):
            return value.split(",")
    return value if isinstance(value, list) else []
