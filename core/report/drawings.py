"""Chooses what to draw of a claim: its small graph, or else its circuit."""

from collections.abc import Iterable

from ..claims.circuit import Circuit
from ..claims.components import Component, Kind
from ..evidence.node_kinds import ERROR_NODE
from ..evidence.subgraph import Paths, Subgraph
from ..gates.judgement import JudgedRow
from ..privacy import redact
from ..wording import counted
from .document import Arrow, Cell, CircuitDrawing, GraphDrawing, Node

_MOST_NODES = 16
_MOST_LINKS = 30
_MOST_EDGES = 80
_LONGEST_WHOLE_AXIS = 24  # past it, a map leaves out the layers or heads that are not used


def drawing_of(row: JudgedRow) -> GraphDrawing | CircuitDrawing | None:
    if row.subgraph and row.subgraph.links:
        return _graph(row.subgraph, row.paths)
    if row.study and row.study.circuit.shown.nodes:
        return _circuit(row.study.drawn_circuit.shown)
    return None


def _graph(graph: Subgraph, paths: Paths | None) -> GraphDrawing:
    strongest = set(paths.strongest if paths else ())
    ranked = sorted(graph.links, key=lambda link: (link not in strongest, -abs(link.weight or 0)))
    places: dict[str | None, int] = {}
    arrows: list[Arrow] = []
    for link in ranked:
        new_nodes = {link.source, link.target} - places.keys()
        if len(arrows) < _MOST_LINKS and len(places) + len(new_nodes) <= _MOST_NODES:
            source = places.setdefault(link.source, len(places))
            target = places.setdefault(link.target, len(places))
            arrows.append(Arrow(source, target, link.weight, link in strongest))
    for name in graph.claimed:  # a claimed node without a link is worth seeing
        if len(places) < _MOST_NODES:
            places.setdefault(name, len(places))
    caption = f"The claim's graph has {counted(len(ranked), 'link')}"
    if len(arrows) < len(ranked):
        caption += f", of which {len(arrows)} of the strongest are shown"
    return GraphDrawing([_node(graph, name) for name in places], arrows, caption + ".")


def _node(graph: Subgraph, name: str | None) -> Node:
    kind = graph.kinds.get(name or "")
    label = graph.labels.get(name or "", "")
    if kind is None:
        label = "not in the graph"
    elif kind == ERROR_NODE:
        label = label or "error node"
    is_dashed = kind in (None, ERROR_NODE)
    return Node(redact(name or "(not given)"), redact(label), name in graph.claimed, is_dashed)


def _circuit(circuit: Circuit) -> CircuitDrawing:
    shape = circuit.shape
    edges = sorted(circuit.edges, key=lambda edge: -abs(circuit.scores.get(edge, 0)))[:_MOST_EDGES]
    ends = [end for edge in edges for end in edge]
    nodes = list(dict.fromkeys(map(_on_map, [*circuit.nodes, *ends])))
    heads = _axis((node.head for node in nodes if node.kind is Kind.HEAD), shape and shape.heads)
    layers = _axis((node.layer for node in circuit.nodes), shape and shape.layers)
    rows = [*(f"head {head}" for head in heads), "MLP"]
    if any(node.kind is Kind.RESIDUAL for node in nodes):
        rows.append("residual")
    columns = ["", *map(str, layers), ""] if edges else [*map(str, layers)]
    groups: dict[Component, int] = {}
    for number, members in enumerate(circuit.groups.values()):
        for member in members:
            groups.setdefault(_on_map(member), number)

    def cell(node: Component) -> Cell:
        if node.kind in (Kind.EMBEDDING, Kind.LOGITS):
            column = 0 if node.kind is Kind.EMBEDDING else len(columns) - 1
            return Cell(str(node), column, len(rows) // 2)
        row = {Kind.MLP: "MLP", Kind.RESIDUAL: "residual"}.get(node.kind, f"head {node.head}")
        return Cell(str(node), columns.index(str(node.layer)), rows.index(row), groups.get(node))

    places = {node: place for place, node in enumerate(nodes)}
    arrows = [
        Arrow(places[_on_map(edge.source)], places[_on_map(edge.target)], circuit.scores.get(edge))
        for edge in edges
    ]
    legend = [
        (redact(name), " ".join(redact(str(member)) for member in members))
        for name, members in circuit.groups.items()
    ]
    return CircuitDrawing(columns, rows, [*map(cell, nodes)], arrows, legend, _caption(circuit))


def _on_map(component: Component) -> Component:
    """A feature is drawn as the block that it describes."""
    return (
        Component(Kind.MLP, component.layer) if component.kind is Kind.FEATURE else component.node
    )


def _axis(used: Iterable[int], length: int | None) -> list[int]:
    whole = range(length) if length and length <= _LONGEST_WHOLE_AXIS else ()
    return sorted({*used, *whole})


def _caption(circuit: Circuit) -> str:
    caption = f"The circuit has {counted(len(circuit.nodes), 'component')}"
    if circuit.edges:
        caption += f" and {counted(len(circuit.edges), 'edge')}"
    if len(circuit.edges) > _MOST_EDGES:
        which = "strongest" if circuit.scores else "first"
        caption += f", of which the {which} {_MOST_EDGES} are drawn"
    return caption + "."
