"""Reading other people's circuit files as they are, and writing our own. See docs/circuit-files.md."""

import json
import os
import re

from .. import limits
from ..errors import InputError, ReviewError
from ..garbage import collector_paused
from ..jsonio import decode, parse_json
from ..privacy import type_name
from ..storage import open_regular, read_file
from .circuit import Circuit
from .components import ModelShape, depth
from .formats import canonical, edge_lists, graphviz
from .formats.binary import refuse_binary
from .formats.builder import backwards
from .formats.eap_ig import read_eap_ig
lazy from .group_files import load_group_circuit

_HEAD_BYTES = 1 << 16
_JSON_START = re.compile(r'\s*(\{|\[\s*[\[\]{"])')
_JSON_LINES = re.compile(r"\s*\{[^\n{}]*\}\s*(\{|\Z)")
_NODE = (
    r"(?:input|embed|tok_embeds|resid[ ]start|a[0-9]+\.h?[0-9]+|m(?:lp[ .])?[0-9]+|[0-9]+\.[0-9]+)"
)
_JSON_SIGNS = re.compile(
    rf"""\A\s*\{{\s*"{canonical.VERSION_KEY}"
    |"cfg"\s*:\s*\{{[^{{}}]*"n_layers"
    |"nodes"\s*:\s*\{{\s*"{_NODE}"\s*:
    |"{_NODE}->[^"]{{1,40}}"\s*[:,\]]
    |[\[{{]\s*"(?:blocks\.[0-9]+\.(?:attn\.)?hook_\w+(?:\[|"\s*,\s*"?[\[(]))
    |\A\s*\[\s*\[\s*"(?:{_NODE}"|blocks\.|hook_)
    |\A\s*\[?\s*\{{[^{{}}]*"(?:{"|".join(edge_lists.SOURCE)})"\s*:\s*"(?:{_NODE}"|blocks\.)
    """,
    re.VERBOSE,
)


def load_circuit(path: str | os.PathLike[str]) -> Circuit:
    file = os.fspath(path)
    if file.lower().endswith(".toml"):
        return load_group_circuit(file)
    with open_regular(file, file) as stream:
        # What it is matters more than how large it is.
        refuse_binary(stream.read(_HEAD_BYTES), file)
    return read_circuit(read_file(file, limits.CIRCUIT_BYTES), file)


@collector_paused()
def read_circuit(data: bytes, file: str) -> Circuit:
    """Edges and scores come in the order in which their targets run, whatever the order in the file."""
    refuse_binary(data, file)
    if len(data) > limits.CIRCUIT_BYTES:
        size, limit = limits.size_text(len(data)), limits.size_text(limits.CIRCUIT_BYTES)
        raise InputError(file, f"is {size}, past the limit of {limit}")
    head = _text_of_head(data)
    try:
        if _is_json_lines(head):
            return edge_lists.read_table(decode(data, file), file)
        if _JSON_START.match(head):
            return _read_json(parse_json(data, file))
        text = decode(data, file)
        if not text.strip():
            raise ReviewError("is empty")
        if graphviz.OPENING.match(text):
            return graphviz.read_graphviz(text, file)
        return edge_lists.read_table(text, file)
    except InputError:
        raise
    except ReviewError as error:
        raise InputError(file, str(error)) from None


def looks_like_circuit(head: bytes) -> bool:
    """Whether a file that starts with these bytes is a circuit, and not a graph, a table of results or prompts."""
    text = _text_of_head(head).lower()
    if _JSON_START.match(text):
        return bool(_JSON_SIGNS.search(text))
    if graphviz.OPENING.match(text):
        return True
    for line in text.splitlines()[:100]:
        cells = {cell.strip(" \"'") for cell in re.split(r"[,;\t|]", line)}
        if cells & {*edge_lists.SOURCE} and cells & {*edge_lists.TARGET} and "clean" not in cells:
            return True
    return False


def require_shape(circuit: Circuit, shape: ModelShape, file: str) -> None:
    """Refuses a circuit that cannot be run on a model of this shape."""
    try:
        if circuit.shape not in (None, shape):
            raise ReviewError(
                f"is for a model with {describe_shape(circuit.shape)}, and this one has {describe_shape(shape)}"
            )
        if circuit.layers not in (None, shape.layers):
            raise ReviewError(
                f"is for a model with {circuit.layers} layers, and this one has {shape.layers}"
            )
        edges = (*circuit.edges, *circuit.scores)
        ends = dict.fromkeys(end for edge in edges for end in edge)
        for component in (*circuit.components, *ends):
            shape.require(component)
        depths = {end: depth(end, shape.parallel) for end in ends}
        for edge in edges:
            if depths[edge.source] >= depths[edge.target]:
                raise backwards(edge, shape.parallel)
    except ReviewError as error:
        raise InputError(file, str(error)) from None


def circuit_bytes(circuit: Circuit) -> bytes:
    """The same bytes for the same circuit, whatever file it came from. They hold no free text."""
    return canonical.write_canonical(circuit)


def _text_of_head(data: bytes) -> str:
    return data[:_HEAD_BYTES].decode(json.detect_encoding(data), "ignore")


def _is_json_lines(head: str) -> bool:
    first = _JSON_LINES.match(head)
    ends = (*edge_lists.SOURCE, *edge_lists.TARGET)
    return bool(first and any(f'"{name}"' in first[0].lower() for name in ends))


def _read_json(document: object) -> Circuit:
    if isinstance(document, list):
        return edge_lists.read_list(document)
    if not isinstance(document, dict):
        raise ReviewError(f"holds {type_name(document)}, not a circuit")
    if canonical.VERSION_KEY in document:
        return canonical.read_canonical(document)
    if "links" in document and "nodes" in document:
        raise ReviewError("is an attribution graph of features, not a circuit of heads and blocks")
    if isinstance(document.get("edges"), list) and document["edges"] and "cfg" not in document:
        return edge_lists.read_list(document["edges"])
    if "edges" in document or "nodes" in document:
        return read_eap_ig(document)
    return edge_lists.read_mapping(document)


def describe_shape(shape: ModelShape) -> str:
    blocks = "parallel" if shape.parallel else "sequential"
    return f"{shape.layers} layers of {shape.heads} heads and {blocks} blocks"
