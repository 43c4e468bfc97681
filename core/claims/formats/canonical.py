"""Our own form, which bundles store. Every string in it is a component's name."""

import json

from ...errors import ReviewError
from ...jsonio import Json
from ..circuit import Circuit
from ..components import ModelShape
from ..quoting import quote_name
from .builder import NODE_GROUP, CircuitBuilder, model_shape, node_circuit, rank
from .edge_lists import number

VERSION_KEY = "circuit_format"
VERSION = 1


def write_canonical(circuit: Circuit) -> bytes:
    if set(circuit.groups) - {NODE_GROUP} or any(
        each.position is not None for each in circuit.components
    ):
        raise ValueError(
            "named groups and positions belong to a claim, and a circuit file cannot hold them"
        )
    document: Json = {VERSION_KEY: VERSION}
    if circuit.shape:
        document["shape"] = circuit.shape._asdict()
    elif circuit.layers:
        document["layers"] = circuit.layers
    if circuit.groups:
        document["components"] = [str(each) for each in sorted(circuit.components, key=rank)]
    else:
        document |= _edges_by_target(circuit)
    return json.dumps(document, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def _edges_by_target(circuit: Circuit) -> Json:
    members = set(circuit.edges)
    listed = members.union(circuit.scores)
    ends = {end for edge in listed for end in edge}
    names = {end: str(end) for end in ends}
    ranks = {end: rank(end) for end in ends}
    edges: dict[str, list[str]] = {}
    scores: dict[str, dict[str, float]] = {}
    for edge in sorted(listed, key=lambda edge: (ranks[edge.target], ranks[edge.source])):
        source, target = names[edge.source], names[edge.target]
        if edge in members:
            edges.setdefault(target, []).append(source)
        if edge in circuit.scores:
            # One spelling for 0, 0.0 and -0.0.
            scores.setdefault(target, {})[source] = circuit.scores[edge] + 0.0
    return {"edges": edges, "scores": scores}


def read_canonical(document: Json) -> Circuit:
    version = document[VERSION_KEY]
    if type(version) is not int or version != VERSION:
        raise ReviewError(
            f"is in circuit format {quote_name(version)}, and this release reads format {VERSION}"
        )
    unknown = document.keys() - {VERSION_KEY, "shape", "layers", "components", "edges", "scores"}
    if unknown:
        raise ReviewError(
            f"has the key {quote_name(min(unknown))}, which circuit format {VERSION} does not have"
        )
    shape = _shape(document.get("shape"))
    if "components" in document:
        if "edges" in document or "scores" in document:
            raise ReviewError('has both "components" and edges')
        return node_circuit(_names(document["components"], "components"), shape)
    layers = model_shape(document["layers"], 1, False).layers if "layers" in document else None
    builder = CircuitBuilder(shape, layers)
    edges, scores = (_object(document.get(key), key) for key in ("edges", "scores"))
    for target in edges | scores:
        members = dict.fromkeys(_names(edges.get(target, []), "edges"))
        for source, score in (members | _object(scores.get(target, {}), "scores")).items():
            builder.add(source, target, number(score), source in members)
    return builder.circuit()


def _shape(value: object) -> ModelShape | None:
    if value is None:
        return None
    fields = _object(value, "shape")
    return model_shape(fields.get("layers"), fields.get("heads"), fields.get("parallel"))


def _object(value: object, key: str) -> Json:
    if not isinstance(value, dict):
        raise ReviewError(
            f'is damaged: under "{key}", {quote_name(value)} stands where an object should'
        )
    return value


def _names(value: object, key: str) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise ReviewError(
            f'is damaged: under "{key}", {quote_name(value)} stands where a list of names should'
        )
    return value
