"""A route: its components in boxes, and the share of the behaviour measured along each arrow."""

import textwrap

from circuit_review.core.claims.circuit import Circuit
from circuit_review.core.evidence.subgraph import Subgraph

from .circuit import circuit_overview
from .diagram import Arrow, Box
from .layered import layered
from .lines import QUIET, Line, safe, wrap

_KEY = "Numbers are shares of the gap between the clean and corrupt prompts."
_ROLES = {
    "candidate": ("claimed", ""),
    "receivers": ("read by", ""),
    "logits": ("", "the answer"),
    "other routes": ("elsewhere", "route blocked"),
}
_MOST_ROWS = 6


def route_lines(graph: Subgraph, circuit: Circuit, width: int, height: int) -> list[Line]:
    names = list(graph.kinds)
    boxes = [_box(name, graph, circuit, width) for name in names]
    arrows = [
        Arrow(
            names.index(str(link.source)),
            names.index(str(link.target)),
            link.weight,
            strong=link.target != "other routes",
        )
        for link in graph.links
    ]
    drawing = layered(boxes, arrows, width, height=100)
    lines = [*drawing, *wrap(_KEY, width, QUIET), []] if drawing else []
    return [*lines, *circuit_overview(circuit, width, height)]


def _box(name: str, graph: Subgraph, circuit: Circuit, width: int) -> Box:
    tag, about = _ROLES.get(name, ("", ""))
    inputs = sorted({each.input for each in circuit.groups.get(name, ()) if each.input})
    if inputs:
        tag += f" {'/'.join(inputs)}"
    label = safe(graph.labels.get(name) or about)
    # In the narrowest case, three columns.
    letters_in_a_row = min(max((width - 20) // 3 - 4, 8), 28)
    rows = min(len(textwrap.wrap(label, letters_in_a_row)) or 1, _MOST_ROWS)
    return Box(name, label, graph.kinds[name], tag, label_rows=rows)
