"""A claim, as an author states it and as a bundle stores it."""

from enum import StrEnum
from functools import cache
from typing import Annotated, Any, Literal

import msgspec

from .components import ModelShape, Position
from .levels import Level

DEFAULT_DOSES = (0.25, 0.5, 0.75, 1.5)

# Freezing covers every field that does not carry this mark.
UNFROZEN = msgspec.Meta(extra={"frozen": False})
# A file's content is frozen through its digest, and its name is not.
Path = Annotated[str, UNFROZEN, "a file"]


class Direction(StrEnum):
    DENOISE = "denoise"  # start from the corrupt prompt, and patch from the clean one
    NOISE = "noise"  # the other way round


class Effect(StrEnum):
    PROMOTES = "promotes"
    SUPPRESSES = "suppresses"


class Baseline(StrEnum):
    """What stands in for the parts outside a circuit."""

    RESAMPLE = "resample"  # their values on the pair's corrupt prompt
    MEAN = "mean"  # their mean over corrupt prompts


class Scope(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a claim is about."""

    model: str = ""
    revision: Annotated[str, UNFROZEN] = ""  # a run fills it in
    model_source: Annotated[Literal["hub", "folder", "memory"], UNFROZEN] = "hub"
    transcoders: str = ""  # a hub name or a folder, for claims about features
    transcoders_revision: Annotated[str, UNFROZEN] = ""  # a run fills in a commit or a digest
    behaviour: str = ""
    metric: str = ""
    grain: str = ""
    pairs: Path = ""
    prompt_digest: str = ""
    columns: dict[str, str] = {}  # our name for a column of the prompt file, and the file's own
    holdout: bool = False  # every pair counts as held out
    prepend_bos: bool = False
    pairs_public: Annotated[bool, UNFROZEN] = False
    public_labels: Annotated[tuple[str, ...], UNFROZEN] = ()


class Claim(
    msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"
):
    """What every kind of claim has."""

    id: Annotated[str, UNFROZEN] = "claim"
    wording: str = ""
    limits: Annotated[str, UNFROZEN] = ""
    level: Annotated[Level | None, UNFROZEN] = None
    scope: Scope = msgspec.field(default_factory=Scope)
    exclusions: tuple[str, ...] = ()
    evidence: Path = ""

    # An attribution graph, and what switching its claimed features off and on did.
    graph: Path = ""
    labels: Annotated[dict[str, str], UNFROZEN] = {}
    graph_digest: str = ""  # covers the graph, and which features are labelled
    inhibition: Path = ""
    injection: Path = ""

    frozen: Annotated[str, UNFROZEN] = ""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def files(self) -> dict[str, str]:
        """The files that the claim names, by key."""
        return {key: getattr(self, key) for key in _file_keys(type(self)) if getattr(self, key)}


@cache  # msgspec evaluates every annotation each time that it is asked
def _file_keys(kind: type[Claim]) -> list[str]:
    return [field.name for field in msgspec.structs.fields(kind) if field.type == Path]


class RouteClaim(Claim, frozen=True, tag="route"):
    """Some components move the metric, and do so through some receivers."""

    candidate: tuple[str, ...] = ()
    receivers: tuple[str, ...] = ()
    receiver_input: Literal["q", "k", "v"] | None = None
    rival: tuple[str, ...] = ()
    position: Position = -1
    direction: Direction = Direction.DENOISE
    effect: Effect = Effect.PROMOTES
    doses: tuple[Annotated[float, msgspec.Meta(ge=-100, le=100)], ...] | None = None


class CircuitClaim(Claim, frozen=True, tag="circuit"):
    """A set of edges or components carries the task: the rest of the model can be ablated."""

    circuit: Path = ""
    circuit_digest: str = ""
    # Take this many edges of the file, by absolute score.
    top: Annotated[int, msgspec.Meta(ge=1)] | None = None
    groups: dict[str, tuple[str, ...]] = {}
    keep_mlps: bool = False
    baseline: Baseline = Baseline.RESAMPLE


class GraphClaim(Claim, frozen=True, tag="graph"):
    """Some features of an attribution graph drive its answer, on that graph's one prompt."""


AnyClaim = RouteClaim | CircuitClaim | GraphClaim


class Record(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a claim's evidence came to be. It is the author's word until a replay confirms it."""

    measured: bool = False  # by this tool, which then also drew the controls
    frozen_beforehand: bool = False
    shape: ModelShape | None = None
    columns: tuple[str, ...] = ()
    planned_pairs: dict[str, int] = {}  # by split
    # Graded pairs that are no near copy of one another, counted only as far as a level needs.
    unlike_pairs: int | None = None
    stand_in: tuple[str, ...] = ()  # the strongest control, where no rival was named
    opponents: tuple[str, ...] = ()  # the features from which controls were drawn
    curve_edges: tuple[int, ...] = ()
    # Measured wrongly by an earlier release, and so neither graded nor replayed.
    unsound_columns: tuple[str, ...] = ()
    packed_graph_digest: str = ""
    remarks: tuple[str, ...] = ()


def claim_class(fields: dict[str, Any]) -> type[Claim]:
    """The kind that has most of these keys. A graph with nothing else is a claim about that graph."""
    kinds: tuple[type[Claim], ...] = AnyClaim.__args__
    stated = [kind for kind in kinds if kind.__struct_config__.tag == fields.get("kind")]
    if stated:
        return stated[0]
    own_keys = fields.keys() - set(Claim.__struct_fields__)
    if not own_keys and fields.get("graph") and not fields.get("evidence"):
        return GraphClaim
    return max(kinds, key=lambda kind: len(own_keys & set(kind.__struct_fields__)))
