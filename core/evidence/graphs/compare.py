"""Which features two graphs share, and how much of their influence."""

from dataclasses import dataclass
from typing import NamedTuple

from ..node_kinds import FEATURE
from .explore import feature_index
from .graph import Graph
from .nodes import Node
from .origin import model_name, transcoder_set


class FeatureUse(NamedTuple):
    """One graph's use of a feature, over all positions."""

    node: int  # at the position where it has most influence
    share: float  # of the influence of all that graph's features


class FeaturePair(NamedTuple):
    first: FeatureUse | None
    second: FeatureUse | None

    @property
    def shares(self) -> list[float]:
        return [use.share if use else 0.0 for use in self]


@dataclass(frozen=True)
class Comparison:
    shared: list[FeaturePair]  # each list has the most influential first
    only_first: list[FeaturePair]
    only_second: list[FeaturePair]
    overlap: float | None  # from 0 to 1; None unless every feature can be matched or ruled out
    notes: list[str]


class _Feature(NamedTuple):
    type: str
    layer: int | None
    number: int


def compare_graphs(first: Graph, second: Graph) -> Comparison:
    """A feature is the same at any position, so that graphs of different prompts can be compared."""
    obstacle = _obstacle(first, second)
    if obstacle:
        return Comparison([], [], [], None, [f"No feature can be matched: {obstacle}."])

    first_uses = _feature_uses(first)
    second_uses = _feature_uses(second)
    pairs = [
        FeaturePair(first_uses.get(key), second_uses.get(key)) for key in first_uses | second_uses
    ]
    pairs.sort(key=lambda pair: -sum(pair.shares))
    shared = [pair for pair in pairs if pair.first and pair.second]
    is_measurable = all(graph.scores and not _unnumbered(graph) for graph in (first, second))
    return Comparison(
        shared=shared,
        only_first=[pair for pair in pairs if not pair.second],
        only_second=[pair for pair in pairs if not pair.first],
        overlap=sum(min(pair.shares) for pair in shared) if is_measurable else None,
        notes=_notes(first, second),
    )


def _obstacle(first: Graph, second: Graph) -> str | None:
    first_model, second_model = (model_name(graph.notes.metadata) for graph in (first, second))
    if first_model and second_model and first_model.contradicts(second_model):
        return f"the graphs are of different models, {first_model} and {second_model}"
    first_set, second_set = (transcoder_set(graph.notes.metadata) for graph in (first, second))
    if first_set and second_set and first_set != second_set:
        return "the graphs were made with different transcoders"
    return None


def _notes(first: Graph, second: Graph) -> list[str]:
    notes = []
    for which, graph in (("first", first), ("second", second)):
        if transcoder_set(graph.notes.metadata) is None:
            notes.append(
                f"The {which} graph does not name its transcoders; both are taken to use the same."
            )
        unnumbered = _unnumbered(graph)
        if unnumbered:
            notes.append(
                f"Features with no number are left out: {unnumbered:,} in the {which} graph."
            )
    return notes


def _identity(node: Node) -> _Feature | None:
    index = feature_index(node)  # the same however the file codes `feature`
    number = node.feature if index is None else index
    return None if number is None else _Feature(node.type, node.layer, number)


def _unnumbered(graph: Graph) -> int:
    return sum(node.kind == FEATURE and _identity(node) is None for node in graph.nodes)


def _feature_uses(graph: Graph) -> dict[_Feature, FeatureUse]:
    total = float(graph.influence[graph.is_kind[FEATURE]].sum()) or 1.0
    uses: dict[_Feature, FeatureUse] = {}
    for number in graph.of_kind(FEATURE):
        feature = _identity(graph.nodes[number])
        if feature is None:
            continue
        use = uses.get(feature, FeatureUse(number, 0.0))
        uses[feature] = use._replace(share=use.share + float(graph.influence[number]) / total)
    return uses
