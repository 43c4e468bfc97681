"""Older files give an error node the id of a layer-0 feature. This tells whose each outgoing link is."""

import numpy as np

from .graph import Indices, Node
from .kinds import LOGIT

TWIN_SUFFIX = " (error)"


def settle_sources(nodes: list[Node], twins: dict[int, int], source: Indices, target: Indices) -> None:
    """Every link starts out on the feature; move to the error node those that are its own, or stay in doubt."""
    if not twins:
        return
    doubtful = np.isin(source, list(twins))
    affected = np.flatnonzero(np.isin(target, target[doubtful]))
    affected = affected[np.argsort(target[affected], kind="stable")]
    for links in np.split(affected, np.flatnonzero(np.diff(target[affected])) + 1) if len(affected) else ():
        receiver = nodes[target[links[0]]]
        sources = source[links].tolist()
        options = [_possible(nodes, receiver, each, twins[each]) if each in twins else [each] for each in sources]
        lowest, highest = _in_order(options, 1), _in_order(options[::-1], -1)[::-1]
        for place in np.flatnonzero(doubtful[links]):
            if len(options[place]) == 1:
                source[links[place]] = options[place][0]
            elif lowest and highest and lowest[place] == highest[place]:
                source[links[place]] = lowest[place]
            else:
                source[links[place]] = twins[sources[place]]


def _possible(nodes: list[Node], receiver: Node, *candidates: int) -> list[int]:
    """A link's source lies in an earlier layer than its target."""

    def earlier(layer: int | None) -> bool:
        return receiver.kind == LOGIT or receiver.layer is None or layer is None or layer < receiver.layer

    return [each for each in candidates if earlier(nodes[each].layer)] or [*candidates]


def _in_order(options: list[list[int]], direction: int) -> list[int]:
    """A target's sources are written in node order. The tightest such reading, or none if the file breaks the rule."""
    chosen: list[int] = []
    for candidates in options:
        later = [each * direction for each in candidates if not chosen or each * direction > chosen[-1] * direction]
        if not later:
            return []
        chosen.append(min(later) * direction)
    return chosen
