"""The other circuits that a circuit is compared with: its parts, its shuffles and its other sizes."""

import random
from collections.abc import Iterable

from ...claims.circuit import Circuit, Edge, without_dead_edges
from ...claims.components import Component, Kind, ModelShape
from .. import thresholds

CURVE_SHARES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
MOST_GROUPS = 32


def groups_of(circuit: Circuit, shape: ModelShape | None) -> dict[str, tuple[Component, ...]]:
    """The claim's own. A circuit of edges has none, so its heads are grouped by thirds of the model's depth."""
    if circuit.groups or shape is None:
        return dict(list(circuit.groups.items())[:MOST_GROUPS])
    groups: dict[str, list[Component]] = {
        name: [] for name in ("early heads", "middle heads", "late heads", "blocks")
    }
    for node in sorted({edge.source for edge in circuit.live_edges}):
        if node.kind is Kind.HEAD:
            groups[list(groups)[3 * node.layer // shape.layers]].append(node)
        elif node.kind is Kind.MLP:
            groups["blocks"].append(node)
    return {name: tuple(nodes) for name, nodes in groups.items() if nodes}


def without_group(circuit: Circuit, name: str, members: Iterable[Component]) -> Circuit:
    if circuit.groups:
        return Circuit(
            groups={other: group for other, group in circuit.groups.items() if other != name}
        )
    removed = set(members)
    return Circuit(tuple(edge for edge in circuit.live_edges if edge.source not in removed))


def shuffles(circuit: Circuit, shape: ModelShape) -> list[Circuit]:
    """The same wiring, with every head moved to another place in its layer."""
    chance = random.Random(0)
    found = []
    for _ in range(thresholds.CONTROLS):
        orders = [_derangement(shape.heads, chance) for _ in range(shape.layers)]

        def moved(component: Component, orders: list[list[int]] = orders) -> Component:
            if component.kind is not Kind.HEAD:
                return component
            return component._replace(head=orders[component.layer][component.head])

        edges = tuple(Edge(moved(source), moved(target)) for source, target in circuit.live_edges)
        found.append(
            Circuit(
                edges,
                groups={name: tuple(map(moved, group)) for name, group in circuit.groups.items()},
            )
        )
    return found


def is_same(circuit: Circuit, shuffled: Circuit) -> bool:
    """Blocks stay where they are, and a circuit's heads may only trade places with one another."""
    if circuit.groups:
        return set(circuit.components) == set(shuffled.components)
    return set(circuit.live_edges) == set(shuffled.edges)


def _derangement(size: int, chance: random.Random) -> list[int]:
    while True:
        order = chance.sample(range(size), size)
        if size == 1 or all(new != old for old, new in enumerate(order)):
            return order


def curve_circuits(circuit: Circuit, shape: ModelShape | None) -> dict[float, tuple[Edge, ...]]:
    """By share of all edges: the live ones among those of largest absolute score. Only if every edge has a score."""
    if shape is None or len(circuit.scores) != shape.edge_count:
        return {}
    ranked = circuit.ranked_edges
    sizes = {share: int(round(share * len(ranked), 6)) for share in CURVE_SHARES}
    return {
        share: tuple(ranked) if share == 1 else without_dead_edges(ranked[:size])
        for share, size in sizes.items()
    }
