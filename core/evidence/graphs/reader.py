"""Reading a graph file as its producers really write it."""

import os
import re
from collections.abc import Iterable
from typing import Any

import msgspec

from ... import limits
from ...errors import InputError
from ...jsonio import Json, Place, as_utf8, parse_object
from ...locate import Locator
from ...storage import read_file
from .collisions import settle_links
from .compression import decompressed
from .graph import Graph
from .links import Link, decode_in_batches, read_links
from .nodes import GraphFormatError, read_nodes
from .saved_work import NOTES_KEY, PARAMETERS_KEY, read_work


class _Document[LinkList](msgspec.Struct):
    nodes: list[Json]
    links: LinkList
    metadata: Any = None
    parameters: Any = msgspec.field(default=None, name=PARAMETERS_KEY)
    notes: Any = msgspec.field(default=None, name=NOTES_KEY)


def load_graph(path: str) -> Graph:
    try:
        return read_graph(read_file(path, limits.GRAPH_BYTES), path)
    except MemoryError:
        raise InputError(path, "needs more memory than is available") from None


def read_graph(data: bytes, file: str) -> Graph:
    data = as_utf8(decompressed(data, file), file)
    try:
        try:
            document, links = _decode_around_links(data)
            return _build(file, document, decode_in_batches(links))
        except ValueError, RecursionError:
            whole = _decode_whole(data, file)
            return _build(file, whole, [whole.links])
    except GraphFormatError as error:
        raise InputError(file, error.cause, _line(data, error.place)) from None


def _decode_around_links(data: bytes) -> tuple[_Document[str], memoryview]:
    """All but the links, and the links' text. Raises ValueError unless they are laid out as usual."""
    key = re.search(rb'"links"\s*:\s*(?=\[)', data)
    if not key:
        raise ValueError("no links")
    end = data.index(b"]", key.end()) + 1
    # If this stand-in comes back as the document's links, the right text was cut out.
    stand_in = os.urandom(16).hex()
    rest = b"".join([data[: key.end()], msgspec.json.encode(stand_in), data[end:]])
    document = msgspec.json.decode(rest, type=_Document[str])
    if document.links != stand_in:
        raise ValueError("other links")
    return document, memoryview(data)[key.end() : end]


def _decode_whole(data: bytes, file: str) -> _Document[list[Link]]:
    """For any layout. This takes more memory, and says where a fault lies."""
    try:
        try:
            return msgspec.json.decode(data, type=_Document[list[Link]])
        except msgspec.ValidationError:
            raise
        except (
            ValueError,
            RecursionError,
        ):
            # The slower parser reads NaN, and names the line of a real fault.
            return msgspec.convert(parse_object(data, file), _Document[list[Link]])
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at ")
        place = [int(step) if step.isdigit() else step for step in re.findall(r"\w+", path)]
        subject = path or "not an attribution graph"
        raise GraphFormatError(f"{subject}: {cause[0].lower()}{cause[1:]}", *place) from None


def _build(file: str, document: _Document[Any], link_batches: Iterable[list[Link]]) -> Graph:
    nodes, collisions = read_nodes(document.nodes)
    links = read_links(link_batches, {node.id: number for number, node in enumerate(nodes)})
    settle_links(nodes, collisions, links.source, links.target)
    metadata = document.metadata if isinstance(document.metadata, dict) else {}
    return Graph(file, nodes, links, metadata, read_work(document.parameters, document.notes))


def _line(data: bytes, place: Place) -> int | None:
    if not place or len(data) >= limits.SMALL_FILE_BYTES:
        return None
    try:
        return Locator(data).line(place)
    except ValueError, IndexError, RecursionError:  # the text past the fault was never checked
        return None
