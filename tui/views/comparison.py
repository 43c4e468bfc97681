"""Two circuits, called A and B, laid over each other."""

from collections.abc import Sequence
from typing import Any

from circuit_review.core.claims.circuit import Circuit, Edge
from circuit_review.core.claims.comparison import Comparison, Overlap
from circuit_review.core.wording import counted

from .circuit import node_counts
from .circuit_edges import edge_name, score_column
from .lines import ACCENT, GOOD, QUIET, STRONG, WARN, Line, clip, heading, line, wrap
from .model_map import Grid, map_lines, note, with_legend

_MARKS = (("●", f"{STRONG} {GOOD}"), ("A", f"{STRONG} {ACCENT}"), ("B", f"{STRONG} {WARN}"))
PARTS = ("Shared", "Only in A", "Only in B")


def comparison_overview(comparison: Comparison, width: int) -> list[Line]:
    lines = []
    for mark, name, circuit in zip(_MARKS[1:], comparison.names, comparison.circuits, strict=True):
        lines += wrap(
            f"{clip(name, max(width - 42, 16), keep_end=True)}: {_size(circuit)}",
            width,
            lead=line(mark, " "),
        )
    grid = Grid.around(circuit.shown for circuit in comparison.circuits)
    cells = {
        node: mark
        for mark, nodes in zip(_MARKS, _parts(comparison.nodes), strict=True)
        for node in nodes
    }
    picture = map_lines(grid, cells, grid.cell_width(width, 4 if width > 110 else 3), width)
    return [
        *lines,
        [],
        *with_legend(picture, lambda room: _counts(comparison, room), width, least=26),
    ]


def ranked_parts(comparison: Comparison) -> dict[str, list[Edge]]:
    """Each part's edges, ranked by the scores of the circuit that has them."""
    if not comparison.edges:
        return {}
    a, b = (circuit.scores for circuit in comparison.circuits)
    ranked = {}
    for title, edges, scores in zip(PARTS, _parts(comparison.edges), (a or b, a, b), strict=True):
        strengths = {edge: abs(scores.get(edge, 0)) for edge in edges}
        ranked[title] = sorted(edges, key=strengths.__getitem__, reverse=True)
    return ranked


def scores_head() -> Line:
    return line((f"{'edge':>11}{'score in A':>19}{'score in B':>12}", QUIET))


def scores_line(comparison: Comparison, edge: Edge) -> Line:
    return line(
        edge_name(edge),
        *(line("    ", score_column(each.scores.get(edge))) for each in comparison.circuits),
    )


def comparison_lists(comparison: Comparison, width: int, most_edges: int) -> list[Line]:
    lines: list[Line] = []
    edges = ranked_parts(comparison)
    for title, nodes in zip(PARTS, _parts(comparison.nodes), strict=True):
        lines += [
            [],
            heading(title, width),
            *wrap(" ".join(map(str, nodes)) or "no head or block", width),
        ]
        if edges.get(title):
            lines += [
                scores_head(),
                *(scores_line(comparison, edge) for edge in edges[title][:most_edges]),
            ]
            if len(edges[title]) > most_edges:
                lines += note(f"and {len(edges[title]) - most_edges:,} more", width)
    return lines


def _parts(overlap: Overlap[Any]) -> tuple[Sequence[Any], ...]:
    return overlap.shared, overlap.only_a, overlap.only_b


def _size(circuit: Circuit) -> str:
    shown = circuit.shown
    if not shown.edges:
        return node_counts(shown.nodes)
    size = counted(len(shown.edges), "edge")
    if shown is not circuit:
        size += " (the strongest 1%, since the file chooses none)"
    dead = len(shown.edges) - len(shown.live_edges)
    return f"{size}{f' ({dead:,} dead)' if dead else ''}, {node_counts(shown.nodes)}"


def _counts(comparison: Comparison, width: int) -> list[Line]:
    columns: dict[str, Overlap[Any]] = {"nodes": comparison.nodes}
    if comparison.edges:
        columns["edges"] = comparison.edges
    lines = [
        line((" " * 11 + f"{'nodes':>6}" + (f"{'edges':>9}" if comparison.edges else ""), QUIET))
    ]
    sizes = (6, 9)
    for part, (mark, title) in enumerate(
        zip(_MARKS, ("shared", "only in A", "only in B"), strict=True)
    ):
        counts = (
            f"{len(_parts(each)[part]):>{size},}"
            for each, size in zip(columns.values(), sizes, strict=False)
        )
        lines.append(line(mark, f" {title:<9}", *counts))
    shares = (
        f"{each.jaccard or 0:>{size}.0%}"
        for each, size in zip(columns.values(), sizes, strict=False)
    )
    lines += [line(("  overlap  " + "".join(shares), STRONG)), []]
    lines += note(
        "Nodes are heads and blocks. Overlap is the shared part of all that either has.", width
    )
    if not comparison.edges:
        lines += note("A circuit of heads and blocks has no edges to compare.", width)
    return lines
