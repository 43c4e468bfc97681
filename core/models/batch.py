"""Prompts of several lengths, run together without padding.

Activations are packed: one row for each real token. Only attention spreads them onto a grid of
[pair, column], on which every prompt ends in the last column.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..claims.components import Position
from .architecture import Architecture, Layer, soft_capped
from .tokens import ALL, CHANGED, TokenPair

_WINDOWS_KEPT = 16  # a sweep asks for one at every token, and each is as long as the prompts
_MASKS_KEPT = 4  # all those of a long prompt would grow with the square of its length


class Batch:
    def __init__(self, pairs: Sequence[TokenPair], architecture: Architecture) -> None:
        self.pairs, self.architecture = pairs, architecture
        self.device = architecture.unembedding.device
        self.clean = self._tensor(token for pair in pairs for token in pair.clean)
        self.corrupt = self._tensor(token for pair in pairs for token in pair.corrupt)
        self.positions = self._tensor(at for pair in pairs for at in range(len(pair.clean)))
        self.lengths = self._tensor(len(pair.clean) for pair in pairs)
        self.last = self.lengths.cumsum(0) - 1
        self.pair_of_row = torch.repeat_interleave(self.lengths)
        self._rows: dict[Position | None, Tensor] = {}
        self._windows: dict[frozenset[Position | None], Window] = {}
        self._indexes: dict[tuple[int, ...], Tensor | slice] = {}

    def _tensor(self, values: Iterable[int]) -> Tensor:
        return torch.tensor(list(values), dtype=torch.long, device=self.device)

    def index(self, places: Iterable[int]) -> Tensor | slice:
        """What picks these places. A plain list would be sent to the device anew at each use."""
        key = tuple(places)
        if key not in self._indexes:
            start, stop = key[0], key[0] + len(key)
            is_unbroken = key == tuple(range(start, stop))
            self._indexes[key] = slice(start, stop) if is_unbroken else self._tensor(key)
        return self._indexes[key]

    def rows(self, position: Position | None) -> Tensor:
        """The packed rows that a position picks."""
        if position not in self._rows:
            starts = (self.last + 1 - self.lengths).tolist()
            picked = (
                start + at
                for start, pair in zip(starts, self.pairs, strict=True)
                for at in pair.indexes(position)
            )
            self._rows[position] = self._tensor(picked)
        return self._rows[position]

    def window(self, positions: Iterable[Position | None]) -> Window:
        """The tokens that a change at these positions can reach, and always the last."""
        key = frozenset(positions)
        if key not in self._windows:
            if len(self._windows) == _WINDOWS_KEPT:
                self._windows.clear()
            first = self.lengths - 1
            for position in key:
                rows = self.rows(position)
                first = first.scatter_reduce(
                    0, self.pair_of_row[rows], self.positions[rows], "amin"
                )
            self._windows[key] = Window(self, first)
        return self._windows[key]

    @property
    def whole(self) -> Window:
        return self.window([ALL])

    @property
    def after_change(self) -> Window:
        return self.window([CHANGED])

    @property
    def ends(self) -> Window:
        return self.window([])


class Window:
    """The tokens of each prompt from some point on. Its own rows are packed as the batch's are."""

    def __init__(self, batch: Batch, first: Tensor) -> None:
        self.batch = batch
        inside = batch.positions >= first[batch.pair_of_row]
        self.rows = inside.nonzero()[:, 0]
        self.own_row = inside.cumsum(0) - 1  # by the batch's row
        self.last = self.own_row[batch.last]
        self.is_whole = len(self.rows) == len(inside)
        counts, width = batch.lengths - first, int(batch.lengths.max())
        self.columns = int(counts.max())
        from_end = torch.arange(width, 0, -1, device=batch.device)
        # [pair, own column]
        self.is_inside = (from_end <= counts[:, None])[:, width - self.columns :]
        # [pair, column]
        self.is_before = (from_end > counts[:, None]) & (from_end <= batch.lengths[:, None])
        self._slots = self.is_inside.flatten().nonzero()[:, 0]
        self._angles: dict[str | None, tuple[Tensor, Tensor]] = {}
        self._unseen: dict[tuple[range, int | None], tuple[Tensor, Tensor]] = {}

    def of(self, values: Tensor) -> Tensor:
        """This window's rows of a whole batch's values."""
        return values if self.is_whole else values.index_select(0, self.rows)

    def spread(self, packed: Tensor) -> Tensor:
        """From [run, row, head, width] to [pair, head, run, column, width]."""
        if len(self._slots) < self.is_inside.numel():
            grid = packed.new_zeros(len(packed), self.is_inside.numel(), *packed.shape[2:])
            packed = grid.index_copy_(1, self._slots, packed)
        return torch.unflatten(packed, 1, self.is_inside.shape).permute(1, 3, 0, 2, 4).contiguous()

    def pack(self, grid: Tensor) -> Tensor:
        packed = grid.permute(2, 0, 3, 1, 4).flatten(1, 2)
        return packed[:, self._slots] if len(self._slots) < self.is_inside.numel() else packed

    def positioned(self, layer: Layer, part: str, values: Tensor) -> Tensor:
        """Projected queries or keys, [..., row, head, width], as the layer compares them."""
        norm = layer.query_norm if part == "q" else layer.key_norm
        return self._rotated(values if norm is None else norm(values), layer.rotary_kind)

    def _rotated(self, values: Tensor, kind: str | None) -> Tensor:
        rotary = self.batch.architecture.rotary
        if rotary is None:
            return values
        if kind not in self._angles:
            positions = self.of(self.batch.positions)[None]
            angles = rotary(values, positions) if kind is None else rotary(values, positions, kind)
            first, second = angles[1][0, :, None].chunk(2, -1)
            self._angles[kind] = angles[0][0, :, None], torch.cat([-first, second], -1)
        cosines, signed_sines = self._angles[kind]
        width = cosines.shape[-1]
        turned = values[..., :width]
        turned = torch.addcmul(turned * cosines, turned.roll(width // 2, -1), signed_sines)
        return turned if width == values.shape[-1] else torch.cat([turned, values[..., width:]], -1)

    def unseen(self, queries: range, sliding_window: int | None) -> tuple[Tensor, Tensor]:
        """What the queries at these columns cannot see: of the window's own keys, and of the past."""
        key = queries, sliding_window
        if key not in self._unseen:
            if len(self._unseen) == _MASKS_KEPT:
                self._unseen.clear()
            start = _first_seen(queries, sliding_window)
            inside = self.is_inside[:, start : queries.stop]
            past_start = self.is_before.shape[1] - self.columns + queries.start
            self._unseen[key] = (
                _unseen(inside, len(queries), queries.start - start, sliding_window),
                _unseen(self.is_before, len(queries), past_start, sliding_window),
            )
        return self._unseen[key]


def _first_seen(queries: range, sliding_window: int | None) -> int:
    return max(queries.start + 1 - sliding_window, 0) if sliding_window else 0


def _unseen(is_token: Tensor, queries: int, first: int, sliding_window: int | None) -> Tensor:
    """`is_token` is [pair, key], and the first query stands where the key `first` does."""
    may_see = is_token.new_ones(queries, is_token.shape[1]).tril_(first)
    if sliding_window is not None:
        may_see.triu_(first + 1 - sliding_window)
    return ~(is_token[:, None, None, None] & may_see)


Past = tuple[Tensor, Tensor]  # an earlier run's keys and values, each [pair, head, column, width]


def attend(
    q: Tensor, asking: Window, k: Tensor, v: Tensor, window: Window, past: Past | None, layer: Layer
) -> Tensor:
    """Each head's output at the tokens of `asking`, which ends as `window` does.

    q, k, v and the result are [run, row, head, width]. The tokens before `window` come from `past`.
    """
    queries = asking.spread(q * layer.scale)
    attention = _Attention(window.spread(k), window.spread(v), window, past, layer)
    seen = window.columns + (past[0].shape[2] if past else 0)
    step = max(window.batch.architecture.sizes.scores // (queries.shape[:3].numel() * seen), 1)
    first = window.columns - asking.columns
    if step >= asking.columns:
        return asking.pack(attention.outputs(queries, first))
    # Each output takes its queries' place. Small tensors kept between the large scores would
    # split the allocator's free memory, and it would then grow with the square of the length.
    for start in range(0, asking.columns, step):
        some = queries[:, :, :, start : start + step]
        some.copy_(attention.outputs(some, first + start))
    return asking.pack(queries)


class _Attention(NamedTuple):
    keys: Tensor  # [pair, head, run, column, width]
    values: Tensor
    window: Window
    past: Past | None
    layer: Layer

    def outputs(self, queries: Tensor, first: int) -> Tensor:
        """For the queries from the window's column `first` on."""
        columns = range(first, first + queries.shape[3])
        start, stop = _first_seen(columns, self.layer.sliding_window), columns.stop
        unseen, unseen_past = self.window.unseen(columns, self.layer.sliding_window)
        keys, values = self.keys[:, :, :, start:stop], self.values[:, :, :, start:stop]
        # A stack of 1×1 products is far quicker elementwise.
        is_single = stop - start == 1
        scores = (queries * keys).sum(-1, keepdim=True) if is_single else queries @ keys.mT
        scores = self._masked(scores, unseen)
        if self.past is None:
            return scores.softmax(-1) @ values
        past_keys, past_values = self.past
        width = past_keys.shape[2]
        earlier = (queries.flatten(2, 3) @ past_keys.mT).unflatten(2, queries.shape[2:4])
        earlier = self._masked(earlier, unseen_past)
        earlier, scores = (
            torch.cat([earlier, scores], -1).softmax(-1).split([width, stop - start], -1)
        )
        within = scores * values if is_single else scores @ values
        before: Tensor = earlier.flatten(2, 3) @ past_values
        return before.view_as(queries).add_(within)

    def _masked(self, scores: Tensor, unseen: Tensor) -> Tensor:
        scores = soft_capped(scores, self.layer.score_cap)
        return scores.masked_fill_(unseen, torch.finfo(scores.dtype).min)
