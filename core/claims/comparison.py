"""What two circuits share, and what each has alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..jsonio import Json
from .circuit import Circuit, Edge
from .circuit_files import require_shape
from .components import Component


@dataclass(frozen=True)
class Overlap[Item]:
    shared: tuple[Item, ...]
    only_a: tuple[Item, ...]
    only_b: tuple[Item, ...]

    @property
    def jaccard(self) -> float | None:
        """The share of all the items that both have."""
        total = len(self.shared) + len(self.only_a) + len(self.only_b)
        return len(self.shared) / total if total else None

    def to_json(self) -> Json:
        parts = {"shared": self.shared, "only_a": self.only_a, "only_b": self.only_b}
        return {"jaccard": self.jaccard} | {
            key: [str(item) for item in items] for key, items in parts.items()
        }


@dataclass(frozen=True)
class Comparison:
    names: tuple[str, str]
    circuits: tuple[Circuit, Circuit]  # as their files give them
    nodes: Overlap[Component]
    edges: Overlap[Edge] | None  # unless one of them lists only heads and blocks

    def to_json(self) -> Json:
        document: Json = {"version": 1}
        for key, name, circuit in zip("ab", self.names, self.circuits, strict=True):
            shown = circuit.shown
            document[key] = {
                "path": name,
                "nodes": len(shown.nodes),
                "edges": len(shown.edges),
                "dead_edges": len(shown.edges) - len(shown.live_edges),
                "chosen_by_score": shown is not circuit,
            }
        return document | {
            "nodes": self.nodes.to_json(),
            "edges": self.edges.to_json() if self.edges else None,
        }


def compare(a: Circuit, b: Circuit, names: tuple[str, str]) -> Comparison:
    """Refuses circuits that cannot be for the same model."""
    if a.shape:
        require_shape(b, a.shape, f"{names[1]}, compared with {names[0]}")
    elif b.shape:
        require_shape(a, b.shape, f"{names[0]}, compared with {names[1]}")
    edges = None if a.groups or b.groups else _overlap(a.shown.edges, b.shown.edges)
    return Comparison(names, (a, b), _overlap(a.shown.nodes, b.shown.nodes), edges)


def _overlap[Item](a: Sequence[Item], b: Sequence[Item]) -> Overlap[Item]:
    both = set(a).intersection(b)
    return Overlap(
        shared=tuple(item for item in a if item in both),
        only_a=tuple(item for item in a if item not in both),
        only_b=tuple(item for item in b if item not in both),
    )
