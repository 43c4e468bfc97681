"""A transformer's weights in one shape, whatever its family. Nothing here changes the model that they come from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..claims.components import ModelShape
from ..errors import ReviewError
from ..privacy import quote
from .features import LayerFeatures
from .sizing import Sizes, sizes_for

Function = Callable[[Tensor], Tensor]

_WINDOW = "sliding_window"
_SCORE_CAP = "attn_logit_softcapping"
_LOGIT_CAP = "final_logit_softcapping"
_MULTIMODAL = "gemma3"
# The others change their frequencies with the length of the input, so a pair's value would depend on its batch.
_STATIC_ROPE_TYPES = ("default", "linear", "llama3", "yarn")


def soft_capped(values: Tensor, cap: float | None) -> Tensor:
    return values if cap is None else (values / cap).tanh_().mul_(cap)


@dataclass(frozen=True)
class Layer:
    attention_norm: Function
    qkv_weight: Tensor  # [query heads, then key heads, then value heads; head width; model width]
    qkv_bias: Tensor  # [the same heads, head width]
    scale: float  # of the attention scores
    output_weight: Tensor  # [head, head width, model width]
    output_bias: Tensor | None
    mlp_norm: Function
    mlp: Function  # with any norm that follows the block
    query_norm: Function | None = None
    key_norm: Function | None = None
    output_norm: Function | None = None  # of the heads' sum, before it joins the residual stream
    sliding_window: int | None = None  # how many tokens a query sees, its own among them
    score_cap: float | None = None
    rotary_kind: str | None = None  # where the layers differ in their rotary settings

    @cached_property
    def heads(self) -> int:
        return len(self.output_weight)

    def summed(self, z: Tensor) -> Tensor:
        """The sum of the heads' outputs, before any norm. `z` is [..., head, head width]."""
        return functional.linear(
            z.flatten(-2), self.output_weight.flatten(0, 1).T, self.output_bias
        )

    def written(self, summed: Tensor) -> Tensor:
        """What the heads' sum adds to the residual stream."""
        return summed if self.output_norm is None else self.output_norm(summed)

    def qkv_index(self, part: str, head: int) -> int:
        """Where a query head's q, k or v lies in `qkv_weight`. Several query heads may share a key and a value."""
        shared = (self.qkv_weight.shape[0] - self.heads) // 2
        group = head * shared // self.heads
        return {"q": head, "k": self.heads + group, "v": self.heads + shared + group}[part]


@dataclass(frozen=True)
class Architecture:
    shape: ModelShape
    embed: Callable[[Tensor, Tensor], Tensor]  # from token ids and their positions
    rotary: Callable[..., tuple[Tensor, Tensor]] | None  # cosines and sines, for positions
    layers: list[Layer]
    final_norm: Function
    unembedding: Tensor  # [vocabulary, model width]
    logit_cap: float | None
    sizes: Sizes
    features: Mapping[int, LayerFeatures] = field(default_factory=dict)  # by layer

    def logits(self, final: Tensor) -> Tensor:
        return soft_capped(self.final_norm(final) @ self.unembedding.T, self.logit_cap)


def refuse_unsupported(settings: dict[str, Any]) -> None:
    """`settings` is the model's configuration."""
    if settings.get("model_type") == _MULTIMODAL and not settings.get("quantization_config"):
        text = settings.get("text_config")
        settings = (text if isinstance(text, dict) else {}) | {"model_type": "gemma3_text"}
    if settings.get("quantization_config"):
        raise ReviewError("uses `quantization_config`, which is not supported")
    family = settings.get("model_type")
    if not isinstance(family, str) or family not in FAMILIES:
        raise ReviewError(
            f"is of type {quote(family)}, which is not supported; use {', '.join(FAMILIES)}"
        )
    # transformers would pass over these, and so run another model than the one that was meant.
    for name in (_WINDOW, _SCORE_CAP, _LOGIT_CAP):
        if settings.get(name) and name not in FAMILIES[family].options:
            raise ReviewError(f"uses `{name}`, which is not supported in a {family} model")
    if settings.get("is_causal") is False:
        raise ReviewError("sets `is_causal` to false, and only causal attention is supported")
    if settings.get("use_bidirectional_attention"):
        raise ReviewError(
            "uses `use_bidirectional_attention`, and only causal attention is supported"
        )
    for rope in (settings.get("rope_parameters"), settings.get("rope_scaling")):
        _refuse_changing_rope(rope)


def _refuse_changing_rope(rope: Any) -> None:
    if not isinstance(rope, dict):
        return
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind not in _STATIC_ROPE_TYPES:
        raise ReviewError(f"uses the rotary scaling {quote(kind)}, which is not supported")
    for of_layer_type in rope.values():
        _refuse_changing_rope(of_layer_type)


def shape_of(config: Any) -> ModelShape:
    is_parallel = config.model_type == "gpt_neox" and config.use_parallel_residual
    return ModelShape(config.num_hidden_layers, config.num_attention_heads, is_parallel)


def body_of(network: Any) -> Any:
    """The module that holds the embedding and the blocks. Of a multimodal model, only text is run."""
    return getattr(network.base_model, "language_model", network.base_model)


def architecture_of(network: Any) -> Architecture:
    config, body = network.config.get_text_config(), body_of(network)
    family = FAMILIES[config.model_type]
    words = network.get_input_embeddings()

    def embed(tokens: Tensor, positions: Tensor) -> Tensor:
        embedded: Tensor = (
            words(tokens) + body.wpe(positions) if hasattr(body, "wpe") else words(tokens)
        )
        return embedded

    layers = [family.read_layer(block, config) for block in getattr(body, family.blocks)]
    return Architecture(
        shape=shape_of(config),
        embed=embed,
        rotary=getattr(body, "rotary_emb", None),
        layers=layers,
        final_norm=getattr(body, family.final_norm),
        unembedding=network.get_output_embeddings().weight,
        logit_cap=getattr(config, _LOGIT_CAP, None),
        sizes=sizes_for(network.device, config.num_attention_heads),
    )


def _gpt2_layer(block: Any, config: Any) -> Layer:
    attention, mlp, heads = block.attn, block.mlp, config.num_attention_heads
    width = config.hidden_size // heads
    scale = width**-0.5 if config.scale_attn_weights else 1.0
    if config.scale_attn_by_inverse_layer_idx:
        scale /= attention.layer_idx + 1
    is_tanh_gelu = config.activation_function == "gelu_new"
    # One kernel, not eight.
    activation = partial(functional.gelu, approximate="tanh") if is_tanh_gelu else mlp.act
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


def _rms_norm(module: Any, config: Any) -> Function:
    """In one kernel, not six. Gemma stores each weight less 1."""
    if not type(module).__name__.endswith("RMSNorm"):  # the caller has put in their own
        own: Function = module
        return own
    weight = module.weight + 1 if config.model_type.startswith("gemma") else module.weight
    return partial(
        functional.rms_norm, normalized_shape=weight.shape, weight=weight, eps=config.rms_norm_eps
    )


def _llama_layer(block: Any, config: Any) -> Layer:
    attention = block.self_attn
    has_head_norms = hasattr(attention, "q_norm")
    parts = (attention.q_proj, attention.k_proj, attention.v_proj)
    return Layer(
        attention_norm=_rms_norm(block.input_layernorm, config),
        qkv_weight=torch.cat([part.weight for part in parts]).unflatten(
            0, (-1, attention.head_dim)
        ),
        qkv_bias=torch.cat([_bias(part) for part in parts]).unflatten(0, (-1, attention.head_dim)),
        scale=attention.scaling,
        output_weight=attention.o_proj.weight.T.unflatten(0, (-1, attention.head_dim)),
        output_bias=attention.o_proj.bias,
        mlp_norm=_rms_norm(block.post_attention_layernorm, config),
        mlp=block.mlp,
        query_norm=_rms_norm(attention.q_norm, config) if has_head_norms else None,
        key_norm=_rms_norm(attention.k_norm, config) if has_head_norms else None,
        sliding_window=getattr(attention, _WINDOW, None),
    )


def _mistral_layer(block: Any, config: Any) -> Layer:
    return replace(_llama_layer(block, config), sliding_window=config.sliding_window)


def _gemma2_layer(block: Any, config: Any) -> Layer:
    after_mlp = _rms_norm(block.post_feedforward_layernorm, config)
    return replace(
        _llama_layer(block, config),
        output_norm=_rms_norm(block.post_attention_layernorm, config),
        mlp_norm=_rms_norm(block.pre_feedforward_layernorm, config),
        mlp=lambda hidden: after_mlp(block.mlp(hidden)),
        score_cap=config.attn_logit_softcapping,
    )


def _gemma3_layer(block: Any, config: Any) -> Layer:
    return replace(_gemma2_layer(block, config), rotary_kind=block.self_attn.layer_type)


def _bias(linear: Any) -> Tensor:
    bias: Tensor = (
        linear.weight.new_zeros(len(linear.weight)) if linear.bias is None else linear.bias
    )
    return bias


class Family(NamedTuple):
    read_layer: Callable[[Any, Any], Layer]  # from a block and the configuration
    options: tuple[str, ...] = ()  # the settings that only some families honour
    blocks: str = "layers"
    final_norm: str = "norm"


FAMILIES = {  # by `model_type`
    "gpt2": Family(_gpt2_layer, blocks="h", final_norm="ln_f"),
    "gpt_neox": Family(_neox_layer, final_norm="final_layer_norm"),
    "llama": Family(_llama_layer),
    "mistral": Family(_mistral_layer, (_WINDOW,)),
    "qwen2": Family(_llama_layer, (_WINDOW,)),
    "qwen3": Family(_llama_layer, (_WINDOW,)),
    "gemma": Family(_llama_layer),
    "gemma2": Family(_gemma2_layer, (_WINDOW, _SCORE_CAP, _LOGIT_CAP)),
    "gemma3_text": Family(_gemma3_layer, (_WINDOW, _LOGIT_CAP)),
}
