"""Id collisions: older files give an error node the id of a layer-0 feature.

A link into such an id belongs to the feature, since an error node has no inputs. For a link out of it,
two rules tell the nodes apart: a source lies in an earlier layer than its target, and each target's
sources are written in node order.
"""

import numpy as np

from ..node_kinds import LOGIT
from .nodes import Node
from .waves import Indices, run_starts


def settle_links(
    nodes: list[Node], collisions: dict[int, int], source: Indices, target: Indices
) -> None:
    """Links start out on the features. This moves the others to the error nodes, in place."""
    if not collisions:
        return
    in_doubt = np.isin(source, list(collisions))
    affected = np.flatnonzero(np.isin(target, target[in_doubt]))
    affected = affected[np.argsort(target[affected], kind="stable")]
    for inputs in np.split(affected, run_starts(target[affected]))[1:]:
        receiver = nodes[target[inputs[0]]]
        source[inputs] = _settled_sources(nodes, collisions, receiver, source[inputs].tolist())


def _settled_sources(
    nodes: list[Node], collisions: dict[int, int], receiver: Node, sources: list[int]
) -> list[int]:
    """One target's sources. A link that the rules leave in doubt counts as error."""
    options = []
    for source in sources:
        if source in collisions:
            both = [source, collisions[source]]
            options.append([node for node in both if _can_feed(nodes[node], receiver)] or both)
        else:
            options.append([source])

    lowest = _tightest_order(options, direction=1)
    highest = _tightest_order(options[::-1], direction=-1)[::-1]
    settled = []
    for place, candidates in enumerate(options):
        if len(candidates) == 1:
            settled.append(candidates[0])
        elif lowest and highest and lowest[place] == highest[place]:
            settled.append(lowest[place])
        else:
            settled.append(collisions[sources[place]])
    return settled


def _can_feed(source: Node, receiver: Node) -> bool:
    if receiver.kind == LOGIT or receiver.layer is None or source.layer is None:
        return True
    return source.layer < receiver.layer


def _tightest_order(options: list[list[int]], direction: int) -> list[int]:
    """One candidate for each link, rising or falling by the smallest steps. Empty if there is no such choice."""
    chosen: list[int] = []
    for candidates in options:
        if chosen:
            candidates = [node for node in candidates if (node - chosen[-1]) * direction > 0]
        if not candidates:
            return []
        chosen.append(min(candidates) if direction > 0 else max(candidates))
    return chosen
