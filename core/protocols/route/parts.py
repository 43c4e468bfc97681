"""A route's components, each with its input and its position."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...claims.circuit import Circuit
from ...claims.claim import RouteClaim
from ...claims.components import LOGITS, Component, Kind, ModelShape, depth, parse_component
from ...errors import ReviewError
from ...models.runs import FeatureSearch
from .. import thresholds
from ..protocol import Study

Components = tuple[Component, ...]
FIRST_BLOCK = Component(Kind.MLP, 0)
FIRST_BLOCK_SHOWS_LITTLE = (
    "Patching block 0 is much like putting the token itself back, "
    "so it says little about how the task is done."
)
_LEAST_CHOICE = 3
_DRAWS_TRIED = 50 * thresholds.CONTROLS


def route_circuit(claim: RouteClaim) -> Circuit:
    receivers = []
    for receiver in at_position(claim.receivers, claim):
        is_plain_head = receiver.kind is Kind.HEAD and receiver.input is None
        receivers.append(
            receiver._replace(input=claim.receiver_input) if is_plain_head else receiver
        )
    groups = {
        "candidate": at_position(claim.candidate, claim),
        "rival": at_position(claim.rival, claim),
    }
    return Circuit(groups=groups | {"receivers": tuple(dict.fromkeys(receivers))})


def at_position(names: Iterable[str], claim: RouteClaim) -> Components:
    """A component that names no position takes the claim's."""
    components = []
    for component in map(parse_component, names):
        if component.kind is Kind.LOGITS:
            components.append(LOGITS)
        else:
            components.append(
                component._replace(position=claim.position)
                if component.position is None
                else component
            )
    return tuple(dict.fromkeys(components))


def features_of(components: Iterable[Component]) -> Components:
    return tuple(each for each in components if each.kind is Kind.FEATURE)


def _heads_and_blocks(components: Components) -> Components:
    nodes = (each.node for each in components if each.kind in (Kind.HEAD, Kind.MLP))
    return tuple(dict.fromkeys(nodes))


class Route(NamedTuple):
    candidate: Components
    receivers: Components  # heads, blocks and features
    reaches_logits: bool  # the logits are a receiver too
    rival: Components

    @classmethod
    def of(cls, study: Study[RouteClaim]) -> Route:
        groups = study.circuit.groups
        named = groups.get("receivers", ())
        receivers = tuple(each for each in named if each != LOGITS)
        rival = groups.get("rival") or at_position(study.record.stand_in, study.claim)
        return cls(groups.get("candidate", ()), receivers, LOGITS in named, rival)

    @property
    def has_receivers(self) -> bool:
        return self.reaches_logits or bool(self.receivers)

    @property
    def direct(self) -> Components:
        """The components whose edges to the logits are part of the route."""
        return self.candidate if self.reaches_logits else ()

    @property
    def is_residual(self) -> bool:
        return any(each.kind is Kind.RESIDUAL for each in self.candidate)

    @property
    def features(self) -> Components:
        """Of the candidate."""
        return features_of(self.candidate)

    @property
    def members(self) -> Components:
        """The candidate's heads and blocks, in the claim's order."""
        return _heads_and_blocks(self.candidate)

    @property
    def readers(self) -> Components:
        """The receivers' heads and blocks, in the claim's order, and then the logits if they are one."""
        nodes = _heads_and_blocks(self.receivers)
        return (*nodes, LOGITS) if self.reaches_logits else nodes

    def without_reader(self, reader: Component) -> Route:
        receivers = tuple(each for each in self.receivers if each.node != reader)
        reaches_logits = self.reaches_logits and reader != LOGITS
        return self._replace(receivers=receivers, reaches_logits=reaches_logits)

    def check(self, shape: ModelShape | None) -> None:
        for component in (*self.candidate, *self.rival):
            if component.kind in (Kind.EMBEDDING, Kind.LOGITS) or component.input:
                raise ReviewError(
                    f"{component} cannot be patched: name a head, a block, a feature or the residual stream"
                )
        for receiver in self.receivers:
            if receiver.kind not in (Kind.HEAD, Kind.MLP, Kind.FEATURE):
                raise ReviewError(
                    f"{receiver.node} cannot be a receiver: name a head, a block, a feature or the logits"
                )
        for role in (self.candidate, self.receivers):
            _refuse_feature_with_its_block(role)
        if self.is_residual and self.reaches_logits:
            raise ReviewError(
                "the residual stream has no direct edge to the logits, so they cannot be its receiver"
            )
        if shape:
            for component in (*self.candidate, *self.rival, *self.receivers):
                shape.require(component)
        parallel = bool(shape and shape.parallel)
        first = min((depth(each, parallel) for each in self.candidate), default=-1)
        for receiver in self.receivers:
            if depth(receiver, parallel) <= first:
                raise ReviewError(
                    f"receiver {receiver.node} does not come after any component of the candidate"
                )

    def require_measurable(self) -> None:
        if not self.candidate:
            raise ReviewError("it has no `candidate`")
        for receiver in self.receivers:
            if receiver.kind is Kind.HEAD and receiver.input is None:
                raise ReviewError(
                    f'receiver {receiver.node} needs an input: write "{receiver.node}<q>", <k> or <v>'
                )

    def candidate_cap(self, shape: ModelShape | None) -> int:
        return _cap_with_features(self.candidate, self._candidate_cap(shape))

    def receiver_cap(self, shape: ModelShape | None) -> int:
        return _cap_with_features(self.receivers, self._receiver_cap(shape))

    def _candidate_cap(self, shape: ModelShape | None) -> int:
        if shape is None:
            return thresholds.MAX_COMPONENTS_UNKNOWN_MODEL
        return max(
            int(shape.component_count * thresholds.MAX_CANDIDATE_SHARE), thresholds.NEVER_TOO_MANY
        )

    def _receiver_cap(self, shape: ModelShape | None) -> int:
        """Counted from the last candidate that all receivers read, so that adding an early one buys no room."""
        if shape is None:
            return thresholds.MAX_RECEIVERS_UNKNOWN_MODEL
        first_receiver = min(
            (depth(each, shape.parallel) for each in self.receivers), default=float("inf")
        )
        depths = (depth(each, shape.parallel) for each in self.candidate)
        start = max((each for each in depths if each < first_receiver), default=0)
        later = sum(depth(each, shape.parallel) > start for each in shape.components())
        return max(int(later * thresholds.MAX_RECEIVER_SHARE), thresholds.NEVER_TOO_MANY)

    def feature_search(self) -> FeatureSearch | None:
        taken = frozenset(each.node for each in features_of(self.candidate + self.receivers))
        return (
            FeatureSearch(self.features, taken, thresholds.CONTROLS - 1) if self.features else None
        )

    def controls(self, shape: ModelShape, opponents: Components = ()) -> list[Components]:
        """Candidates of the same size and kinds, from the same or nearby layers. None where the model has too few.

        A feature is swapped for one of the `opponents` at its position. A small pool is repeated
        and not widened, since an earlier step of a true route does as well as its candidate.
        """
        nodes = sorted({each.node for each in self.candidate})
        taken = {*nodes, *(each.node for each in self.receivers)}
        free = [each for each in shape.components() if each not in taken]
        plain = [each for each in nodes if each.kind is not Kind.FEATURE]
        draws = [_Draw(plain, free, _LEAST_CHOICE), *_feature_draws(self.features, opponents)]
        if self.is_residual or not all(draw.is_possible for draw in draws):
            return []
        # So that rewording a claim cannot redraw them.
        chance = random.Random(" ".join(map(str, nodes)))
        distinct: dict[frozenset[Component], Components] = {}
        for _ in range(_DRAWS_TRIED):
            swaps: dict[Component, Component] = {}
            for draw in draws:
                swaps |= draw.swaps(chance)
            control = tuple(
                swaps[each if each.kind is Kind.FEATURE else each.node]._replace(
                    position=each.position
                )
                for each in self.candidate
            )
            distinct.setdefault(frozenset(control), control)
            if len(distinct) == thresholds.CONTROLS:
                break
        found = list(distinct.values())
        return [found[number % len(found)] for number in range(thresholds.CONTROLS)]


def _refuse_feature_with_its_block(components: Components) -> None:
    blocks = {each.node for each in components if each.kind is Kind.MLP}
    for feature in features_of(components):
        block = Component(Kind.MLP, feature.layer)
        if block in blocks:
            raise ReviewError(f"{feature.node} is part of {block}: name one or the other")


def _cap_with_features(components: Components, usual: int) -> int:
    """Features are small, so more of them fit. They make no room for more heads or blocks."""
    others = {each.node for each in components if each.kind is not Kind.FEATURE}
    if not features_of(components) or len(others) > usual:
        return usual
    return thresholds.MAX_FEATURES + len(others)


class _Draw(NamedTuple):
    own: list[Component]
    free: list[Component]
    least_choice: int

    @property
    def is_possible(self) -> bool:
        return Counter(each.kind for each in self.own) <= Counter(each.kind for each in self.free)

    def swaps(self, chance: random.Random) -> dict[Component, Component]:
        """For each component another of its kind, from the nearest layers that leave a choice."""
        swaps: dict[Component, Component] = {}
        for own in chance.sample(self.own, len(self.own)):
            used = set(swaps.values())
            pool = [each for each in self.free if each.kind is own.kind and each not in used]
            distances = sorted(abs(each.layer - own.layer) for each in pool)
            reach = distances[: self.least_choice][-1]
            swaps[own] = chance.choice(
                [each for each in pool if abs(each.layer - own.layer) <= reach]
            )
        return swaps


def _feature_draws(features: Components, opponents: Components) -> Iterator[_Draw]:
    """One for each position. They are sorted, so that no order in a file can redraw them."""
    for position in sorted({each.position for each in features}, key=str):
        own = sorted(each for each in features if each.position == position)
        free = sorted(each for each in opponents if each.position == position)
        yield _Draw(own, free, thresholds.CONTROLS)
