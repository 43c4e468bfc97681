"""What a sweep found. Each effect is a share of the gap, in the sweep's direction."""

import msgspec

from ..claims.claim import Direction
from ..claims.components import Position
from ..claims.prompts import Split
from ..jsonio import Json


class Nominee(msgspec.Struct, frozen=True):
    component: str
    restoration: float


class Sweep(msgspec.Struct, frozen=True, kw_only=True):
    split: Split = Split.DISCOVERY
    pairs: int
    position: Position  # of the heads
    direction: Direction
    clean: float
    corrupt: float
    mean_metric: list[list[float]]  # [layer][head]
    restoration: list[list[float]]  # [layer][head]
    positions: list[Position]
    blocks: list[list[float]]  # [layer][position]
    residual: list[list[float]]  # [layer][position]
    candidates: list[Nominee]
    suppressors: list[Nominee]
    claim: str  # as TOML, ready to paste
    notes: tuple[str, ...]

    def to_json(self) -> Json:
        document: Json = msgspec.to_builtins(self)
        return document
