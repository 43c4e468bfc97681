"""A transformer's weights in one shape, whatever its family. Nothing here changes the model that they come from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..claims.components import ModelShape
from ..errors import ReviewError
from ..privacy import quote

Function = Callable[[Tensor], Tensor]

_UNSUPPORTED = (
    "sliding_window",
    "attn_logit_softcapping",
    "final_logit_softcapping",
    "quantization_config",
)
# The others change their frequencies with the length of the input, so a pair's value would depend on its batch.
_STATIC_ROPE_TYPES = ("default", "linear", "llama3", "yarn")


@dataclass(frozen=True)
class Layer:
    attention_norm: Function
    qkv_weight: Tensor  # [query heads, then key heads, then value heads; head width; model width]
    qkv_bias: Tensor  # [the same heads, head width]
    scale: float  # of the attention scores
    output_weight: Tensor  # [head, head width, model width]
    output_bias: Tensor | None
    mlp_norm: Function
    mlp: Function

    @property
    def heads(self) -> int:
        return len(self.output_weight)

    def qkv_index(self, part: str, head: int) -> int:
        """Where a query head's q, k or v lies in `qkv_weight`. Several query heads may share a key and a value."""
        shared = (len(self.qkv_weight) - self.heads) // 2
        group = head * shared // self.heads
        return {"q": head, "k": self.heads + group, "v": self.heads + shared + group}[part]


@dataclass(frozen=True)
class Architecture:
    shape: ModelShape
    embed: Callable[[Tensor, Tensor], Tensor]  # from token ids and their positions
    rotary: (
        Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None
    )  # cosines and sines, for positions
    layers: list[Layer]
    final_norm: Function
    unembedding: Tensor  # [vocabulary, model width]


def refuse_unsupported(settings: dict[str, Any]) -> None:
    """`settings` is the model's configuration."""
    for name in _UNSUPPORTED:
        if settings.get(name):
            raise ReviewError(f"uses `{name}`, which is not supported")
    family = settings.get("model_type")
    if not isinstance(family, str) or family not in FAMILIES:
        raise ReviewError(
            f"is of type {quote(family)}, which is not supported; use {', '.join(FAMILIES)}"
        )
    if settings.get("is_causal") is False:
        raise ReviewError("sets `is_causal` to false, and only causal attention is supported")
    for rope in (settings.get("rope_parameters"), settings.get("rope_scaling")):
        kind = (
            rope.get("rope_type", rope.get("type", "default"))
            if isinstance(rope, dict)
            else "default"
        )
        if kind not in _STATIC_ROPE_TYPES:
            raise ReviewError(f"uses the rotary scaling {quote(kind)}, which is not supported")


def shape_of(config: Any) -> ModelShape:
    is_parallel = config.model_type == "gpt_neox" and config.use_parallel_residual
    return ModelShape(config.num_hidden_layers, config.num_attention_heads, is_parallel)


def architecture_of(network: Any) -> Architecture:
    config, body = network.config, network.base_model
    blocks, final_norm, read_layer = FAMILIES[config.model_type]
    words = network.get_input_embeddings()

    def embed(tokens: Tensor, positions: Tensor) -> Tensor:
        embedded: Tensor = (
            words(tokens) + body.wpe(positions) if hasattr(body, "wpe") else words(tokens)
        )
        return embedded

    return Architecture(
        shape=shape_of(config),
        embed=embed,
        rotary=getattr(body, "rotary_emb", None),
        layers=[read_layer(block, config) for block in getattr(body, blocks)],
        final_norm=getattr(body, final_norm),
        unembedding=network.get_output_embeddings().weight,
    )


def _gpt2_layer(block: Any, config: Any) -> Layer:
    attention, mlp, heads = block.attn, block.mlp, config.num_attention_heads
    width = config.hidden_size // heads
    scale = width**-0.5 if config.scale_attn_weights else 1.0
    if config.scale_attn_by_inverse_layer_idx:
        scale /= attention.layer_idx + 1
    is_tanh_gelu = config.activation_function == "gelu_new"
    activation = (
        partial(functional.gelu, approximate="tanh") if is_tanh_gelu else mlp.act
    )  # one kernel, not eight
    return Layer(
        attention_norm=block.ln_1,
        qkv_weight=attention.c_attn.weight.T.contiguous().view(3 * heads, width, -1),
        qkv_bias=attention.c_attn.bias.view(3 * heads, width),
        scale=scale,
        output_weight=attention.c_proj.weight.view(heads, width, -1),
        output_bias=attention.c_proj.bias,
        mlp_norm=block.ln_2,
        mlp=lambda hidden: mlp.c_proj(activation(mlp.c_fc(hidden))),  # without its dropout
    )


def _neox_layer(block: Any, config: Any) -> Layer:
    attention, heads = block.attention, config.num_attention_heads
    width = config.hidden_size // heads
    fused = attention.query_key_value  # each head's q, k and v lie together
    return Layer(
        attention_norm=block.input_layernorm,
        qkv_weight=fused.weight.view(heads, 3, width, -1).transpose(0, 1).flatten(0, 1),
        qkv_bias=_bias(fused).view(heads, 3, width).transpose(0, 1).flatten(0, 1),
        scale=attention.scaling,
        output_weight=attention.dense.weight.T.unflatten(0, (heads, width)),
        output_bias=attention.dense.bias,
        mlp_norm=block.post_attention_layernorm,
        mlp=block.mlp,
    )


def _llama_layer(block: Any, config: Any) -> Layer:
    attention = block.self_attn
    parts = (attention.q_proj, attention.k_proj, attention.v_proj)
    return Layer(
        attention_norm=block.input_layernorm,
        qkv_weight=torch.cat([part.weight for part in parts]).unflatten(
            0, (-1, attention.head_dim)
        ),
        qkv_bias=torch.cat([_bias(part) for part in parts]).unflatten(0, (-1, attention.head_dim)),
        scale=attention.scaling,
        output_weight=attention.o_proj.weight.T.unflatten(0, (-1, attention.head_dim)),
        output_bias=attention.o_proj.bias,
        mlp_norm=block.post_attention_layernorm,
        mlp=block.mlp,
    )


def _bias(linear: Any) -> Tensor:
    bias: Tensor = (
        linear.weight.new_zeros(len(linear.weight)) if linear.bias is None else linear.bias
    )
    return bias


# By `model_type`: the names of the blocks and of the final norm, and how to read a block.
FAMILIES: dict[str, tuple[str, str, Callable[[Any, Any], Layer]]] = {
    "gpt2": ("h", "ln_f", _gpt2_layer),
    "gpt_neox": ("layers", "final_layer_norm", _neox_layer),
    "llama": ("layers", "norm", _llama_layer),
}
