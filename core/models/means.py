"""Mean activations over the corrupt prompts of a split, however few of its pairs are measured."""

from collections.abc import Callable, Collection, Iterator, Sequence

import torch
from torch import Tensor

from ..claims.components import Position
from .batch import Batch
from .engine import Site, Trace, unpatched
from .tokens import TokenPair

Group = tuple[int, str]  # a length and a template
Batcher = Callable[[Sequence[TokenPair]], Iterator[Batch]]


def group_of(pair: TokenPair) -> Group:
    return len(pair.clean), pair.template


def _corrupt_traces(batches: Iterator[Batch], sites: Collection[Site]) -> Iterator[Trace]:
    depth = max(layer for layer, _ in sites) + 1
    for batch in batches:
        yield unpatched(batch, batch.corrupt, layers=min(depth, batch.architecture.shape.layers))


def means_at_positions(
    wanted: Collection[tuple[Site, Position | None]], split: Sequence[TokenPair], batches: Batcher
) -> dict[tuple[Site, Position | None], Tensor]:
    """For positions that pick one token of each prompt: one vector, [1, head, width], over the whole split."""
    totals: dict[tuple[Site, Position | None], Tensor] = {}
    for trace in _corrupt_traces(batches(split), [site for site, _ in wanted]) if wanted else ():
        for site, position in wanted:
            total = trace.sites[site][trace.batch.rows(position)].sum(0, keepdim=True)
            totals[site, position] = total + totals.get((site, position), 0)
    return {key: total / len(split) for key, total in totals.items()}


class TemplateMeans:
    """A mean for each position, among the prompts of one template and length.

    One vector pooled over positions would hand a late token what only early ones ever see.
    """

    def __init__(
        self, sites: Collection[Site], split: Sequence[TokenPair], batches: Batcher
    ) -> None:
        self._sites, self._batches = sites, batches
        self._members: dict[Group, list[TokenPair]] = {}
        for pair in split:
            self._members.setdefault(group_of(pair), []).append(pair)
        self._means: dict[Group, dict[Site, Tensor]] = {}

    def trace(self, corrupt: Trace) -> Trace:
        """The means for each row of a batch. Batches come group by group, so only this one's groups are kept."""
        pairs = corrupt.batch.pairs
        groups = dict.fromkeys(map(group_of, pairs))
        self._means = {group: means for group, means in self._means.items() if group in groups}
        missing = {group for group in groups if group not in self._means}
        present = {pair.number for pair in pairs}
        elsewhere = [
            pair
            for group in sorted(missing)
            for pair in self._members[group]
            if pair.number not in present
        ]
        self._add(corrupt, missing)
        for trace in _corrupt_traces(self._batches(elsewhere), self._sites):
            self._add(trace, missing)
        sites = {
            site: torch.cat([self._means[group_of(pair)][site] for pair in pairs])
            for site in self._sites
        }
        return Trace(corrupt.batch, sites)

    def _add(self, trace: Trace, groups: Collection[Group]) -> None:
        rows: dict[Group, list[int]] = {}
        for pair, last in zip(trace.batch.pairs, trace.batch.last.tolist(), strict=True):
            rows.setdefault(group_of(pair), []).extend(range(last + 1 - len(pair.clean), last + 1))
        for group in rows.keys() & groups:
            means = self._means.setdefault(group, {})
            own = torch.tensor(rows[group], device=trace.batch.device).view(-1, group[0])
            for site in self._sites:
                means[site] = trace.sites[site][own].sum(0) / len(self._members[group]) + means.get(
                    site, 0
                )
