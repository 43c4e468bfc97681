"""An order of the links in which influence can be passed back from the logits in one sweep."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]


class CycleError(Exception):
    def __init__(self, node: int) -> None:
        self.node = node  # lies on the cycle


class Waves(NamedTuple):
    """A wave holds the inputs of the nodes whose outputs all lie in earlier waves."""

    order: Indices  # the link numbers, wave by wave, with each node's inputs together
    slices: list[slice]  # each wave's part of `order`


def sort_into_waves(node_count: int, source: Indices, target: Indices) -> Waves:
    """Kahn's topological sort, a whole frontier at a time."""
    # NumPy sorts small integers by radix, in linear time.
    by_target = np.argsort(target.astype(np.min_scalar_type(node_count)), kind="stable")
    input_counts = np.bincount(target, minlength=node_count)
    first_inputs = np.cumsum(input_counts) - input_counts
    outputs_left = np.bincount(source, minlength=node_count)

    order = np.empty_like(by_target)
    slices = []
    done = 0
    frontier = np.flatnonzero(outputs_left == 0)
    while input_counts[frontier].any():
        links = by_target[joined_ranges(first_inputs[frontier], input_counts[frontier])]
        wave = slice(done, done + len(links))
        order[wave] = links
        slices.append(wave)
        done = wave.stop

        sources = source[links]
        np.subtract.at(outputs_left, sources, 1)
        ready = np.sort(sources[outputs_left[sources] == 0])
        frontier = ready[run_starts(ready)]
    if done < len(source):
        raise CycleError(_node_on_cycle(source, target, outputs_left))
    return Waves(order, slices)


def joined_ranges(starts: Indices, lengths: Indices) -> Indices:
    """`range(start, start + length)` for each pair, end to end."""
    offsets = np.cumsum(lengths) - lengths
    shifts: Indices = np.repeat(starts - offsets, lengths)
    return shifts + np.arange(len(shifts))


def run_starts(values: Indices) -> Indices:
    """The places where a run of equal values begins."""
    is_start = np.ones(len(values), dtype=bool)
    is_start[1:] = values[1:] != values[:-1]
    return np.flatnonzero(is_start)


def _node_on_cycle(source: Indices, target: Indices, outputs_left: Indices) -> int:
    """Follow the links that could not be sorted until a node comes round again."""
    is_stuck = outputs_left[target] > 0
    following = np.zeros(len(outputs_left), dtype=np.intp)
    following[source[is_stuck]] = target[is_stuck]
    node = int(source[is_stuck][0])
    seen = set()
    while node not in seen:
        seen.add(node)
        node = int(following[node])
    return node
