"""The links of a graph file, which are nearly all of its bytes."""

import re
import struct
from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from ... import limits
from ...privacy import quote
from .graph import Links
from .nodes import GraphFormatError

# Small enough that a batch's objects stay in the processor's cache, and that the next reuses their memory.
_BATCH_BYTES = 1 << 18
_BETWEEN_LINKS = re.compile(rb"\}\s*,")


class Link(msgspec.Struct, gc=False):
    source: str
    target: str
    weight: float


def decode_in_batches(json_list: memoryview) -> Iterator[list[Link]]:
    """Cuts the text after a `}`. A cut that falls inside a link leaves invalid JSON, and raises ValueError."""
    decode = msgspec.json.Decoder(list[Link]).decode
    opening = b""
    start = 0
    while cut := _BETWEEN_LINKS.search(json_list, start + _BATCH_BYTES):
        yield decode(b"".join([opening, json_list[start : cut.start()], b"}]"]))
        opening = b"["
        start = cut.end()
    yield decode(b"".join([opening, json_list[start:]]))


def read_links(batches: Iterable[list[Link]], node_numbers: dict[str, int]) -> Links:
    sources = bytearray()
    targets = bytearray()
    weights = bytearray()
    done = 0
    for batch in batches:
        if done + len(batch) > limits.LINKS:
            raise GraphFormatError(f"has more links than the limit of {limits.LINKS:,}")
        # `struct` turns Python numbers into machine ones faster than NumPy does.
        try:
            sources += struct.pack(f"{len(batch)}n", *[node_numbers[link.source] for link in batch])
            targets += struct.pack(f"{len(batch)}n", *[node_numbers[link.target] for link in batch])
        except KeyError as error:
            raise _missing_node(error.args[0], batch, done) from None
        weights += struct.pack(f"{len(batch)}d", *[link.weight for link in batch])
        done += len(batch)

    links = Links(
        np.frombuffer(sources, np.intp), np.frombuffer(targets, np.intp), np.frombuffer(weights)
    )
    is_finite = np.isfinite(links.weight)
    if not is_finite.all():
        raise GraphFormatError(
            "a link's weight is not a finite number", "links", int(is_finite.argmin())
        )
    return links


def _missing_node(name: str, batch: list[Link], earlier_links: int) -> GraphFormatError:
    place = next(place for place, link in enumerate(batch) if name in (link.source, link.target))
    end = "source" if batch[place].source == name else "target"
    number = earlier_links + place
    cause = f"link {number + 1} has the {end} {quote(name)}, which is not a node"
    return GraphFormatError(cause, "links", number)
