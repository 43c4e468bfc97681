"""Patches every head, block and layer in turn on the discovery split, to nominate candidates."""

import json
from collections.abc import Sequence

import msgspec
import numpy as np

from ..claims.claim import Direction
from ..claims.claims_file import ClaimsFile
from ..claims.components import Component, Kind, Position
from ..claims.metrics import Metric, measurable_metric
from ..claims.prompts import PromptSet, Split
from ..errors import InputError
from ..evidence.statistics import SMALLEST_GAP, rounded
from ..evidence.sweep import Nominee, Sweep
from ..models.architecture import Architecture
from ..models.loading import Model
from ..models.resuming import saved_work
from ..models.runner import measure_jobs
from ..models.runs import CLEAN_RUN, CORRUPT_RUN, Job, Patch, PatchedRun, Progress, Source
from ..models.tokens import CHANGED, END, TokenPair
from ..models.worksheet import SavedFolder
from ..protocols import thresholds
from ..protocols.route.parts import FIRST_BLOCK, FIRST_BLOCK_SHOWS_LITTLE
from .experiment import Meter, ready_architecture
from .usable_pairs import UsablePairs

_NOMINATED = 10
_LEAST_EFFECT = 0.01
_SHARE_OF_STRONGEST = 0.2  # that a component needs to join the proposed claim


class SweepOptions(msgspec.Struct, frozen=True):
    position: Position = -1  # of the heads
    direction: Direction = Direction.DENOISE
    every_position: bool = False
    exclude_unusable: bool = False


def sweep_claims(
    claims: ClaimsFile, prompts: PromptSet, model: Model, options: SweepOptions, progress: Progress
) -> Sweep:
    exclusions = {
        *claims.exclusions,
        *(name for claim in claims.claims for name in claim.exclusions),
    }
    pairs = [pair for pair in prompts.without(exclusions) if pair.split is Split.DISCOVERY]
    if not pairs:
        raise InputError(prompts.file, "has no discovery pair to sweep")
    metric = measurable_metric(claims.scope.metric)
    usable = UsablePairs(model.tokeniser(claims.scope.prepend_bos), prompts, metric)
    left = len(pairs) - len(usable.admit(pairs, [options.position]))
    if usable.faults and not (options.exclude_unusable and left):
        raise usable.refusal(left > 0, claims.scope.pairs_public)
    tokens = [usable.tokens[pair.number] for pair in pairs if pair.number not in usable.faults]
    positions = _positions(tokens, options.every_position)
    architecture = ready_architecture(model, usable, prompts.file, progress)
    with saved_work(model, (options, tokens), progress) as saved:
        meter = Meter(progress, "sweeping")
        sweep = sweep_pairs(architecture, tokens, metric, options, positions, meter, saved.folder)
    if abs(sweep.clean - sweep.corrupt) < SMALLEST_GAP:
        raise InputError(
            claims.file,
            "clean and corrupt prompts give the same mean, so no effect can be normalised",
        )
    remarks = usable.position_remarks(tokens, [options.position])
    return msgspec.structs.replace(sweep, notes=(*sweep.notes, *remarks))


def _positions(pairs: Sequence[TokenPair], every: bool) -> list[Position]:
    """Those at which blocks and the residual stream are patched, from the earliest."""
    if every:
        return list(range(-min(len(pair.clean) for pair in pairs), 0))
    shared = [name for name in pairs[0].positions if all(name in pair.positions for pair in pairs)]
    named = [
        name
        for name in shared
        if all(0 <= pair.positions[name] < len(pair.clean) for pair in pairs)
    ]
    distinct: dict[tuple[tuple[int, ...], ...], Position] = {}
    for name in (END, *named, CHANGED):
        distinct.setdefault(tuple(tuple(pair.indexes(name)) for pair in pairs), name)
    return [distinct[picked] for picked in sorted(distinct)]


def sweep_pairs(
    architecture: Architecture,
    pairs: Sequence[TokenPair],
    metric: Metric,
    options: SweepOptions,
    positions: Sequence[Position],
    meter: Meter,
    saved_in: SavedFolder | None = None,
) -> Sweep:
    layers = range(architecture.shape.layers)
    heads = [
        [
            Component(Kind.HEAD, n, head, None, options.position)
            for head in range(architecture.shape.heads)
        ]
        for n in layers
    ]
    blocks, streams = (
        [[Component(kind, layer, position=position) for position in positions] for layer in layers]
        for kind in (Kind.MLP, Kind.RESIDUAL)
    )
    start = Source.CLEAN if options.direction is Direction.NOISE else Source.CORRUPT
    # Before the prompts first differ, a patch puts back what is already there.
    idle = {
        at
        for at in positions
        if all(pair.indexes(at)[-1] < pair.indexes(CHANGED)[0] for pair in pairs)
    }
    # So does a patch of a token's embedding, where the prompts have the same token.
    same_embeddings = {
        stream
        for stream in streams[0]
        if all(
            set(pair.indexes(stream.position)).isdisjoint(pair.indexes(CHANGED)) for pair in pairs
        )
    }
    jobs: dict[Component | Source, Job] = {
        Source.CLEAN: Job(CLEAN_RUN, metric),
        Source.CORRUPT: Job(CORRUPT_RUN, metric),
    }
    for component in (component for row in heads + blocks + streams for component in row):
        is_idle = component.position in idle or component in same_embeddings
        patches = () if is_idle else (Patch((component,), start.other_side),)
        jobs[component] = Job(PatchedRun(start, patches), metric)
    meter.advance(0)
    means = {
        key: float(np.mean(values))
        for key, values in measure_jobs(architecture, jobs, pairs, meter.advance, saved_in).items()
    }
    way = means[start.other_side] - means[start]

    def effect(component: Component) -> float:
        return rounded((means[component] - means[start]) / way) if way else 0.0

    has_contrast = abs(way) >= thresholds.MIN_GAP
    ranked = sorted(
        (component for row in heads + blocks for component in row), key=effect, reverse=True
    )
    nominees = [(component, effect(component)) for component in ranked] if has_contrast else []
    promoting = [each for each in nominees if each[1] >= _LEAST_EFFECT][:_NOMINATED]
    suppressing = [each for each in reversed(nominees) if each[1] <= -_LEAST_EFFECT][:_NOMINATED]
    telling = [each for each in promoting if each[0].node != FIRST_BLOCK]
    notes = [] if telling == promoting else [FIRST_BLOCK_SHOWS_LITTLE]
    if not any(share >= thresholds.MIN_EFFECT for _, share in telling):
        telling = promoting
    if not has_contrast:
        notes.append(
            f"The gap is under {thresholds.MIN_GAP}: an invalid contrast nominates nothing."
        )
    return Sweep(
        pairs=len(pairs),
        position=options.position,
        direction=options.direction,
        clean=rounded(means[Source.CLEAN]),
        corrupt=rounded(means[Source.CORRUPT]),
        mean_metric=[[rounded(means[head]) for head in row] for row in heads],
        restoration=[list(map(effect, row)) for row in heads],
        positions=list(positions),
        blocks=[list(map(effect, row)) for row in blocks],
        residual=[list(map(effect, row)) for row in streams],
        candidates=[_nominee(*each) for each in promoting],
        suppressors=[_nominee(*each) for each in suppressing],
        claim=_proposed_claim(telling, options.direction),
        notes=tuple(notes),
    )


def _name(component: Component) -> str:
    """The last token is a route's default position."""
    return str(component.node if component.position in (-1, END) else component)


def _nominee(component: Component, effect: float) -> Nominee:
    return Nominee(_name(component), effect)


def _proposed_claim(promoting: list[tuple[Component, float]], direction: Direction) -> str:
    """The strongest few components at the strongest one's position."""
    if not promoting:
        return ""
    position, strongest = _name(promoting[0][0]).partition("@")[2], promoting[0][1]
    strong = [
        _name(component)
        for component, effect in promoting
        if effect >= _SHARE_OF_STRONGEST * strongest
    ]
    candidate = [name for name in strong if name.partition("@")[2] == position][
        : thresholds.NEVER_TOO_MANY
    ]
    wording = (
        "These components move the answer."
        if position
        else "These components write the answer to the logits."
    )
    lines = [
        "[[claim]]",
        'id = "from-the-sweep"',
        f'wording = "{wording}"',
        f"candidate = {json.dumps(candidate)}",
    ]
    if not position:
        lines.append('receivers = ["logits"]')
    if direction is Direction.NOISE:
        lines.append('direction = "noise"')
    return "\n".join(lines)
