"""The JSON of EAP-IG's `Graph.to_json`, which the MIB benchmark uses too."""

from bisect import bisect_left

from ...errors import ReviewError
from ...jsonio import Json
from ...privacy import type_name
from ..circuit import Circuit
from ..components import EMBEDDING, LOGITS, Component, Kind, ModelShape, depth
from ..quoting import quote_name
from .builder import CircuitBuilder, model_shape, node_circuit, refuse_too_many
from .edge_lists import flag, number
from .names import parse_end


def read_eap_ig(document: Json) -> Circuit:
    shape = _shape(document)
    nodes = {name: _fields(name, value) for name, value in _section(document, "nodes").items()}
    if any(
        holder.get(key)
        for holder in (document, *nodes.values())
        for key in ("neurons", "neurons_scores")
    ):
        raise ReviewError(
            "is a neuron-level circuit, and only edges and whole heads and blocks can be audited; "
            "find it again with `neuron_level=False`"
        )
    edges = _section(document, "edges")
    refuse_too_many(len(edges))
    builder = CircuitBuilder(shape)
    has_edges = False
    for name, value in edges.items():
        source, _, target = name.partition("->")
        fields = _fields(name, value)
        try:
            score, member = number(fields.get("score")), flag(fields.get("in_graph"))
            builder.add(source, target, score, member)
        except ReviewError as error:
            raise ReviewError(f"edge {quote_name(name)}: {error}") from None
        if member or score:
            has_edges = True
    if not has_edges:
        return _from_nodes(nodes, shape)
    edges.clear()  # they hold most of the memory, which the circuit can then reuse
    circuit = builder.circuit()
    return _from_nodes(nodes, shape) if _only_joins_its_nodes(circuit, nodes) else circuit


def _shape(document: Json) -> ModelShape | None:
    config = _section(document, "cfg")
    if "n_layers" not in config and "n_heads" not in config:
        return None
    return model_shape(
        config.get("n_layers"), config.get("n_heads"), config.get("parallel_attn_mlp", False)
    )


def _section(document: Json, key: str) -> Json:
    section = document.get(key) or {}
    if not isinstance(section, dict):
        raise ReviewError(f'"{key}" holds {type_name(section)}, not an object')
    return section


def _fields(name: str, value: object) -> Json:
    """Early releases write a node's membership alone, and some tools an edge's score alone."""
    if isinstance(value, dict):
        return value
    if isinstance(value, bool):
        return {"in_graph": value}
    if isinstance(value, int | float):
        return {"score": value}
    raise ReviewError(
        f'{quote_name(name)} holds {type_name(value)}, not an object with "in_graph" or "score"'
    )


def _marked(nodes: dict[str, Json]) -> list[str]:
    return [name for name, fields in nodes.items() if flag(fields.get("in_graph"))]


def _has_scores(nodes: dict[str, Json]) -> bool:
    return any(fields.get("score") is not None for fields in nodes.values())


def _from_nodes(nodes: dict[str, Json], shape: ModelShape | None) -> Circuit:
    marked = _marked(nodes)
    if _has_scores(nodes) and set(marked) <= {"input", "logits"}:
        raise ReviewError(
            "scores heads and blocks, but marks none as in the circuit; "
            'choose some with `graph.apply_topn(n, level="node")`, and save them as docs/circuit-files.md shows'
        )
    circuit = node_circuit(marked, shape)
    if "input" in nodes and "input" not in marked:
        raise ReviewError(
            'leaves "input" out of the circuit, so nothing of the prompt reaches its heads and blocks'
        )
    return circuit


def _only_joins_its_nodes(circuit: Circuit, nodes: dict[str, Json]) -> bool:
    """A node-level search scores no edge, and marks every edge between the nodes that it keeps."""
    if circuit.scores or not circuit.shape or not _has_scores(nodes):
        return False
    kept: set[Component] = {parse_end(name).component for name in _marked(nodes)} | {LOGITS}
    if EMBEDDING not in kept or len(kept) == 2:
        return False
    marked = {edge for edge in circuit.edges if edge.source in kept}
    joined = {edge for edge in marked if edge.target.node in kept}
    return len(marked) == len(circuit.edges) and len(joined) == _edges_among(
        kept, circuit.shape.parallel
    )


def _edges_among(nodes: set[Component], parallel: bool) -> int:
    depths = sorted(depth(node, parallel) for node in nodes)
    total = 0
    for node in nodes:
        earlier = bisect_left(depths, depth(node, parallel))
        total += 3 * earlier if node.kind is Kind.HEAD else earlier
    return total
