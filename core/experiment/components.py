"""A claim's heads and MLP blocks, checked against a model's shape."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..errors import ReviewError
from ..pack.claims import Position, Route
from ..passport.table import LOSS_RUNS, dose_name
from ..privacy import quote

Sites = dict[tuple[int, str], list[int]]  # the heads meant at each site


class Component(NamedTuple):
    layer: int
    head: int | None  # None for the MLP block

    def __str__(self) -> str:
        return f"mlp.{self.layer}" if self.head is None else f"{self.layer}.{self.head}"


class Plan(NamedTuple):
    """The sites that a claim's runs touch."""

    candidate: Sites
    rival: Sites
    joint: Sites
    receivers: Sites
    all_later: Sites
    position: Position
    doses: list[float]


def plan(route: Route, layers: int, heads: int, parallel: bool) -> Plan:
    """`parallel` says that a layer's MLP does not read that layer's heads."""
    candidate, receivers, rival = (
        [_component(name, layers, heads) for name in names] for names in (route.candidate, route.receivers, route.rival)
    )
    if not candidate:
        raise ReviewError("it has no `candidate`")
    if route.receiver_input is None and any(each.head is not None for each in receivers):
        raise ReviewError("it has receivers, so it needs a `receiver_input` of q, k or v")

    def order(component: Component) -> tuple[int, bool]:
        return component.layer, component.head is None and not parallel

    last = max(candidate, key=order)
    if early := [each for each in receivers if order(each) <= order(last)]:
        raise ReviewError(f"receiver {early[0]} does not come after candidate {last}")
    later = [Component(layer, head) for layer in range(last.layer + 1, layers) for head in range(heads)]
    reads = route.receiver_input or "q"
    return Plan(
        candidate=_sites(candidate, "z", "mlp_out"),
        rival=_sites(rival, "z", "mlp_out"),
        joint=_sites(candidate + rival if rival else [], "z", "mlp_out"),
        receivers=_sites(receivers, reads, "mlp_in"),
        all_later=_sites(later + receivers if receivers else [], reads, "mlp_in"),
        position=route.position,
        doses=route.doses or [],
    )


def column_names(plan: Plan) -> set[str]:
    runs = {"clean", "corrupt", "denoise", *LOSS_RUNS, *map(dose_name, plan.doses)}
    runs |= {"route_blocked", "route_only", "all_blocked"} if plan.receivers else set()
    runs |= {"rival_denoise", "joint_denoise"} if plan.rival else set()
    return runs | {f"kl_{run}" for run in runs} | ({"readback"} if plan.receivers else set())


def _component(name: str, layers: int, heads: int) -> Component:
    match = re.fullmatch(r"(\d{1,6})\.(\d{1,6})|mlp\.(\d{1,6})", name.strip().lower())
    if not match:
        raise ReviewError(f'{quote(name)} is neither a head, as "9.6", nor a block, as "mlp.8"')
    component = Component(int(match[3]), None) if match[3] else Component(int(match[1]), int(match[2]))
    if component.layer >= layers or (component.head or 0) >= heads:
        raise ReviewError(
            f"{component} is out of range: the model has {layers} layers of {heads} heads, counted from 0"
        )
    return component


def _sites(components: Iterable[Component], head_site: str, mlp_site: str) -> Sites:
    sites: Sites = {}
    for layer, head in dict.fromkeys(components):
        sites.setdefault((layer, mlp_site if head is None else head_site), []).append(head or 0)
    return sites
