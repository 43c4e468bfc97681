"""The runs that a protocol can ask for, as plain descriptions."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ..claims.circuit import Edge
from ..claims.claim import Baseline
from ..claims.components import Component
from ..claims.metrics import Metric

Progress = Callable[[str, float], None]  # a stage, and the share of it that is done


class Source(Enum):
    """Where a patch takes its values from. A run starts from one of the first two."""

    CLEAN = auto()
    CORRUPT = auto()
    MEAN = auto()
    ZERO = auto()

    @property
    def other_side(self) -> Source:
        return Source.CORRUPT if self is Source.CLEAN else Source.CLEAN


class Reach(Enum):
    """What a patch replaces."""

    OUTPUT = auto()  # the component's output, for all that read it
    INPUT = auto()  # what the component reads
    LOGITS = auto()  # the component's output, for the logits alone
    BLOCKS = auto()  # as OUTPUT, but a feature stands for all of the blocks that it writes to


@dataclass(frozen=True)
class Dose:
    share: float  # of the way from the run's own side to the other


@dataclass(frozen=True)
class Patch:
    components: tuple[Component, ...]  # each with its position
    source: Source | Dose | PatchedRun
    reach: Reach = Reach.OUTPUT


@dataclass(frozen=True)
class PatchedRun:
    start: Source
    patches: tuple[Patch, ...] = ()


@dataclass(frozen=True)
class Readback:
    """How far a run moves the receivers' input toward the other side. It is a share, and not a metric."""

    run: PatchedRun
    receivers: tuple[Component, ...]


@dataclass(frozen=True)
class Written:
    """How much of these features' change between the prompts the blocks really make. It is a share."""

    features: tuple[Component, ...]


@dataclass(frozen=True)
class EdgeRun:
    """The clean prompt, with every edge but these at its baseline; or for a knockout, with only these."""

    edges: tuple[Edge, ...]
    baseline: Baseline = Baseline.RESAMPLE
    knockout: bool = False


@dataclass(frozen=True)
class ComponentRun:
    """The clean prompt, with every head and block at its baseline, but for these at their positions."""

    components: tuple[Component, ...]
    baseline: Baseline = Baseline.RESAMPLE


ModelRun = PatchedRun | Readback | Written | EdgeRun | ComponentRun
CLEAN_RUN = PatchedRun(Source.CLEAN)
CORRUPT_RUN = PatchedRun(Source.CORRUPT)


class Job(NamedTuple):
    run: ModelRun
    metric: Metric
    pairs: frozenset[int] | None = None  # by their numbers; None for all


class FeatureSearch(NamedTuple):
    """Asks for live features at the layers and positions of these, from which to draw controls."""

    features: tuple[Component, ...]
    taken: frozenset[Component]  # without positions; these are passed over
    spare: int  # how many more than `features` has at each layer and position
