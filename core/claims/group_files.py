"""A .toml file of groups, as a circuit to look at or compare."""

from ..errors import InputError, ReviewError
from .circuit import Circuit
from .claims_file import load_groups
from .components import Component, parse_component, require_group_member


def load_group_circuit(path: str) -> Circuit:
    stated = load_groups(path)["groups"]
    try:
        groups = {name: tuple(map(_member, members)) for name, members in stated.items()}
    except ReviewError as error:
        raise InputError(path, str(error)) from None
    if not any(groups.values()):
        raise InputError(path, "names no head or block under [groups]")
    return Circuit(groups=groups)


def _member(name: str) -> Component:
    component = parse_component(name)
    require_group_member(component)
    return component
