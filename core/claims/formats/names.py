"""What the field's tools call the two ends of an edge."""

import re
from enum import Enum, auto
from typing import NamedTuple

from ...errors import ReviewError
from ..components import (
    EMBEDDING,
    LOGITS,
    Component,
    Kind,
    UnknownNameError,
    parse_component,
    require_within_limits,
)
from ..quoting import quote_name


class Role(Enum):
    EITHER = auto()  # a plain name, such as `m8`, which stands for the output or the input
    OUTPUT = auto()
    INPUT = auto()
    ALL_INPUTS = auto()  # a head's q, k and v at once
    INTERIOR = auto()  # a hook between a head's input and its output
    POSITION_EMBEDDING = auto()


class End(NamedTuple):
    component: Component
    role: Role
    is_hook: bool = False
    layers: int | None = None  # the depth of a model whose logits read this hook


_FIXED = {
    **dict.fromkeys(
        ("input", "embed", "embeds", "resid start", "tok_embeds", "token_embeds", "hook_embed"),
        End(EMBEDDING, Role.OUTPUT),
    ),
    **dict.fromkeys(("pos_embeds", "hook_pos_embed"), End(EMBEDDING, Role.POSITION_EMBEDDING)),
    **dict.fromkeys(("logits", "resid end", "resid_post"), End(LOGITS, Role.INPUT)),
}
_HEAD_HOOKS = {
    "attn.hook_result": (None, Role.OUTPUT),
    "attn.hook_z": (None, Role.OUTPUT),
    "hook_attn_in": (None, Role.ALL_INPUTS),
    **{f"hook_{letter}_input": (letter, Role.INPUT) for letter in "qkv"},
    **{f"attn.hook_{letter}": (letter, Role.INTERIOR) for letter in "qkv"},
}
# Early releases of ACDC read a block's input at `hook_resid_mid`.
_BLOCK_HOOKS = {
    "hook_mlp_out": Role.OUTPUT,
    "hook_mlp_in": Role.INPUT,
    "hook_resid_mid": Role.INPUT,
}
_HOOK = re.compile(r"(?:blocks\.([0-9]{1,6})\.)?((?:attn\.)?hook_\w+) ?([\[(].*)?")
_WHOLE_AXIS = (":", "none", "colon")
_LONGEST_NAME = 100


def parse_end(text: str) -> End:
    name = " ".join(text.lower().split())
    if name.startswith("<") and name.endswith(">"):
        name = name[1:-1]
    if len(name) > _LONGEST_NAME:
        raise _unknown(text)
    hook = _HOOK.fullmatch(name)
    end = _hook(text, *hook.groups()) if hook else _plain(text, name)
    component = end.component
    last_layer = end.layers - 1 if end.layers else component.layer
    require_within_limits(text, last_layer, component.head)
    return end


def _plain(text: str, name: str) -> End:
    if name in _FIXED:
        return _FIXED[name]
    if re.match(r"resid[ _.](mid|post|pre|[0-9])", name):
        raise _inside_the_stream(text)
    name = name.removeprefix("head.").replace("mlp_", "mlp.")
    if "@" in name or re.search(r"_\[?[0-9]+\]?(<.>)?$", name):
        raise _positional(text)
    try:
        component = parse_component(re.sub(r"[._]([qkv])$", r"<\1>", name))
    except UnknownNameError:
        raise _unknown(text) from None
    if component.kind is Kind.FEATURE:
        raise _unknown(text)
    return End(component, Role.INPUT if component.input else Role.EITHER)


def _hook(text: str, layer_text: str | None, hook: str, index_text: str | None) -> End:
    index = [axis.strip() for axis in (index_text or "").strip("[]() ").split(",") if axis.strip()]
    if any(axis not in _WHOLE_AXIS for axis in index[:2]):
        raise _positional(text)
    picked = [axis for axis in index if axis not in _WHOLE_AXIS]
    if layer_text and hook in _HEAD_HOOKS:
        if len(picked) != 1 or picked != index[2:3] or not re.fullmatch("[0-9]{1,6}", picked[0]):
            raise ReviewError(f"{quote_name(text)} does not pick one head, as [:, :, 6] does")
        head_input, role = _HEAD_HOOKS[hook]
        return End(
            Component(Kind.HEAD, int(layer_text), int(picked[0]), head_input), role, is_hook=True
        )
    if picked:
        raise ReviewError(
            f"{quote_name(text)} picks single neurons, and only whole heads and blocks are read"
        )
    if layer_text is None:
        if hook in _FIXED:
            return _FIXED[hook]._replace(is_hook=True)
        raise _unknown(text)
    layer = int(layer_text)
    if hook in _BLOCK_HOOKS:
        return End(Component(Kind.MLP, layer), _BLOCK_HOOKS[hook], is_hook=True)
    if hook == "hook_resid_post":
        return End(LOGITS, Role.INPUT, is_hook=True, layers=layer + 1)
    if hook == "hook_resid_pre" and layer == 0:
        return End(EMBEDDING, Role.OUTPUT, is_hook=True)
    raise _inside_the_stream(text) if hook == "hook_resid_pre" else _unknown(text)


def _unknown(text: str) -> ReviewError:
    return ReviewError(
        f'{quote_name(text)} is not a head, as "a9.h6" or "a9.h6<q>", a block, as "m8", "input" or "logits"'
    )


def _positional(text: str) -> ReviewError:
    return ReviewError(
        f"{quote_name(text)} names a token position, and an edge here holds for all tokens"
    )


def _inside_the_stream(text: str) -> ReviewError:
    return ReviewError(
        f"{quote_name(text)} is the residual stream between layers, and an edge must run straight from one "
        "component to another (in auto-circuit, use `factorized=True`)"
    )
