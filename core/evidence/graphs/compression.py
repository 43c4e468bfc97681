"""Gzipped graph files."""

import io
lazy import gzip
lazy import zlib

from ... import limits
from ...errors import InputError


def is_gzipped(data: bytes) -> bool:
    return data.startswith(b"\x1f\x8b")


def decompressed(data: bytes, file: str) -> bytes:
    """The bytes as they are, or what they unpack to, which is held to the same limit as a plain file."""
    if not is_gzipped(data):
        return data
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as packed:
            while block := packed.read(limits.MIB):
                unpacked.write(block)
                if unpacked.tell() > limits.GRAPH_BYTES:
                    limit = limits.size_text(limits.GRAPH_BYTES)
                    raise InputError(file, f"unpacks to more than the limit of {limit}")
    except OSError, EOFError, zlib.error:
        raise InputError(file, "is a damaged or incomplete gzip file") from None
    return unpacked.getvalue()
