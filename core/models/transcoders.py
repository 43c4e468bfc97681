"""Transcoders in circuit-tracer's safetensors layouts. Only the rows that are asked for are read."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from glob import glob
from typing import Any, NamedTuple

import msgspec
import torch
import yaml
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor

from .. import limits
from ..claims.components import Component, Kind
from ..errors import InputError
from ..jsonio import decode
from ..privacy import quote, scrub
from ..storage import read_file
from .loading import Model, download_bar, loading
from .runs import Progress
from .source import ModelSource

_CONFIG = "config.yaml"
_BYTES_AT_ONCE = 1 << 21  # of an encoder that is read from end to end
_ROWS_AT_ONCE = 8  # of scattered rows; the system maps far more of the file than each one


class Layout(StrEnum):
    PER_LAYER = "transcoder_set"
    CROSS_LAYER = "cross_layer_transcoder"


class InputHook(StrEnum):
    BEFORE_NORM = "hook_resid_mid"
    NORMALISED = "ln2.hook_normalized"  # before the norm's own weight and bias
    BLOCK_INPUT = "mlp.hook_in"


class OutputHook(StrEnum):
    BLOCK_OUTPUT = "hook_mlp_out"
    BEFORE_LATER_NORM = "mlp.hook_out"  # the same, unless a norm follows the block


class Config(msgspec.Struct, frozen=True):
    model_kind: Layout
    feature_input_hook: InputHook
    feature_output_hook: OutputHook
    activation: str | None = None
    transcoders: Any = None  # files kept elsewhere, which no revision of this set pins


class Encoder(NamedTuple):
    weight: Tensor  # [feature, width]
    bias: Tensor
    threshold: Tensor  # zero for a plain ReLU

    def activations(self, inputs: Tensor) -> Tensor:
        """From [..., width] to [..., feature]."""
        raw = torch.nn.functional.linear(inputs, self.weight, self.bias)
        return raw * (raw > self.threshold)


class _Names(NamedTuple):
    """Of one layer's files and tensors."""

    encoder_file: str
    decoder_file: str
    encoder: str
    bias: str
    threshold: str
    decoder: str
    others: tuple[str, ...]  # these leave a feature's activation and its effect as they are


def _names(layout: Layout, layer: int) -> _Names:
    if layout is Layout.PER_LAYER:
        file = f"layer_{layer}.safetensors"
        threshold = "activation_function.threshold"
        return _Names(file, file, "W_enc", "b_enc", threshold, "W_dec", ("b_dec", "W_skip"))
    return _Names(
        encoder_file=f"W_enc_{layer}.safetensors",
        decoder_file=f"W_dec_{layer}.safetensors",
        encoder=f"W_enc_{layer}",
        bias=f"b_enc_{layer}",
        threshold=f"threshold_{layer}",
        decoder=f"W_dec_{layer}",
        others=(f"b_dec_{layer}",),
    )


class Transcoders:
    """From a folder, or from the hub as `owner/name`, with an optional `/subfolder` and `@revision`."""

    def __init__(
        self, source: ModelSource, model: Model, progress: Progress = lambda *_: None
    ) -> None:
        self._source = source
        self._progress = progress
        self._layers = model.shape.layers
        self._width: int = model.config.hidden_size
        self._commit = ""
        self._downloaded: dict[str, str] = {}  # each file's path in the cache
        self._counts: dict[int, int] = {}
        if not source.is_folder:
            self._find_on_hub()
        self.config = self._read_config()
        self.revision = self._digest() if source.is_folder else self._commit
        if source.is_folder and source.revision not in ("", self.revision):
            raise InputError(
                source.name, "are not the transcoders that the claim names: their files differ"
            )

    def _find_on_hub(self) -> None:
        name, _, stated = self._source.name.partition("@")
        parts = [part for part in name.split("/") if part]
        if name.startswith(("/", ".", "~")) or len(parts) < 2 or ".." in parts:
            raise InputError(
                name, "is neither a folder of transcoders nor a hub name, as owner/name"
            )
        if re.fullmatch("[0-9a-f]{40}", stated) and self._source.revision not in ("", stated):
            raise InputError(self._source.name, "names another commit than `transcoders_revision`")
        self._repository = "/".join(parts[:2])
        self._subfolder = parts[2:]
        self._commit = self._source.revision or stated
        # A file's path in the cache holds the commit that a branch or a tag stands for.
        self._commit = self._download(_CONFIG).split(os.sep)[-2 - len(self._subfolder)]

    def _path(self, file: str) -> str:
        if self._source.is_folder:
            return os.path.join(self._source.name, file)
        if file not in self._downloaded:
            self._downloaded[file] = self._download(file)
        return self._downloaded[file]

    def _download(self, file: str) -> str:
        with loading(self._source):
            path = hf_hub_download(
                self._repository,
                "/".join([*self._subfolder, file]),
                revision=self._commit or None,
                tqdm_class=download_bar(self._progress, f"downloading the transcoders' {file}"),
            )
        return str(path)

    def _read_config(self) -> Config:
        path = self._path(_CONFIG)
        if not os.path.exists(path):
            keys = "`model_kind`, `feature_input_hook` and `feature_output_hook`"
            raise InputError(path, f"is missing; it must give {keys}")
        text = decode(read_file(path, limits.MIB), path)
        try:
            config = msgspec.convert(yaml.safe_load(text), Config)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            cause = scrub(" ".join(str(error).split()))
            raise InputError(path, f"does not describe supported transcoders: {cause}") from None
        if config.activation not in (None, "relu", "jump_relu", "jumprelu"):
            raise InputError(
                path, f"has the activation {quote(config.activation)}; use ReLU or JumpReLU"
            )
        if config.transcoders:
            raise InputError(
                path,
                "lists `transcoders` that are kept elsewhere; convert them with circuit-tracer's "
                "`save_transcoders_to_cache`, and name that folder",
            )
        return config

    def _digest(self) -> str:
        hasher = hashlib.sha256()
        with loading(self._source):
            for name in [_CONFIG, *sorted(glob("*.safetensors", root_dir=self._source.name))]:
                with open(self._path(name), "rb") as file:
                    digest = hashlib.file_digest(file, "sha256").digest()
                hasher.update(os.fsencode(name) + b"\0" + digest)
        return "sha256:" + hasher.hexdigest()

    @contextmanager
    def _open(self, file: str) -> Iterator[Any]:
        """What was read stays mapped in memory until this ends, so keep it short."""
        path = self._path(file)
        if not os.path.isfile(path):
            raise InputError(path, "is missing")
        with loading(self._source), safe_open(path, "pt") as tensors:
            yield tensors

    def require(self, components: Sequence[Component]) -> None:
        for feature in (each for each in components if each.kind is Kind.FEATURE):
            count = self.count(feature.layer)
            if feature.head >= count:
                raise InputError(
                    self._source.name,
                    f"has no {feature.node}: that layer has {count:,} features, counted from 0",
                )

    def count(self, layer: int) -> int:
        """Of a layer's features."""
        if layer not in self._counts:
            names = _names(self.config.model_kind, layer)
            shapes = self._shapes(names.encoder_file)
            known = {names.encoder, names.bias, names.threshold, names.decoder, *names.others}
            for unknown in sorted(shapes.keys() - known):
                cause = f"holds the tensor {quote(unknown)}, which is not supported"
                raise InputError(self._path(names.encoder_file), cause)
            count = (shapes.get(names.bias) or [0])[0]
            self._require_shape(names.encoder_file, names.bias, [count])
            self._require_shape(names.encoder_file, names.encoder, [count, self._width])
            if shapes.get(names.threshold):  # without a shape, it is one number for all
                self._require_shape(names.encoder_file, names.threshold, [count])
            self._counts[layer] = count
        return self._counts[layer]

    def _shapes(self, file: str) -> dict[str, list[int]]:
        with self._open(file) as tensors:
            names = tensors.keys()
            return {name: tensors.get_slice(name).get_shape() for name in names}

    def _require_shape(self, file: str, name: str, expected: list[int]) -> None:
        found = self._shapes(file).get(name)
        if found is None:
            raise InputError(self._path(file), f"has no tensor `{name}`")
        if found != expected:
            cause = f"`{name}` has the shape {found}, and this model needs {expected}"
            raise InputError(self._path(file), cause)

    def encoder(self, layer: int, features: Sequence[int], device: torch.device) -> Encoder:
        parts = [self._encoder(layer, some, device) for some in _few_at_a_time(features)]
        return Encoder(*map(torch.cat, zip(*parts, strict=True)))

    def whole_encoder(self, layer: int, device: torch.device) -> Iterator[tuple[int, Encoder]]:
        """In pieces, each with the number of its first feature."""
        step = max(_BYTES_AT_ONCE // (4 * self._width), 1)
        count = self.count(layer)
        for first in range(0, count, step):
            self._progress(f"searching layer {layer}'s features for controls", first / count)
            rows = slice(first, min(first + step, count))
            yield first, self._encoder(layer, [rows], device)

    def _encoder(self, layer: int, rows: list[slice], device: torch.device) -> Encoder:
        names = _names(self.config.model_kind, layer)
        file = names.encoder_file
        weight = self._read(file, names.encoder, rows, device)
        bias = self._read(file, names.bias, rows, device)
        if names.threshold not in self._shapes(file):
            return Encoder(weight, bias, torch.zeros_like(bias))
        threshold = self._read(file, names.threshold, rows, device)
        return Encoder(weight, bias, threshold.expand_as(bias))

    def decoder(self, layer: int, features: Sequence[int], device: torch.device) -> Tensor:
        """[feature, block, width], for the blocks that they write to, from their own on."""
        names = _names(self.config.model_kind, layer)
        blocks = [self._layers - layer] if self.config.model_kind is Layout.CROSS_LAYER else []
        shape = [self.count(layer), *blocks, self._width]
        self._require_shape(names.decoder_file, names.decoder, shape)
        parts = [
            self._read(names.decoder_file, names.decoder, rows, device)
            for rows in _few_at_a_time(features)
        ]
        return torch.cat(parts).view(len(features), -1, self._width)

    def skip(self, layer: int, device: torch.device) -> Tensor | None:
        """[output, input]: the part of a block that the transcoder passes round its features."""
        file = _names(self.config.model_kind, layer).encoder_file
        if "W_skip" not in self._shapes(file):
            return None
        self._require_shape(file, "W_skip", [self._width, self._width])
        return self._read(file, "W_skip", [slice(None)], device)

    def _read(self, file: str, name: str, rows: list[slice], device: torch.device) -> Tensor:
        """A copy, which does not keep the file mapped. A tensor of one number has no rows."""
        with self._open(file) as tensors:
            stored = tensors.get_slice(name)
            if stored.get_shape():
                values = torch.cat([stored[each] for each in rows])
            else:
                values = tensors.get_tensor(name).clone()
        if not values.is_floating_point():
            cause = f"`{name}` holds whole numbers; quantised transcoders are not supported"
            raise InputError(self._path(file), cause)
        values = values.to(device, torch.float32)
        if not values.isfinite().all():
            raise InputError(self._path(file), f"`{name}` holds a value that is not finite")
        return values


def _few_at_a_time(features: Sequence[int]) -> Iterator[list[slice]]:
    for start in range(0, len(features), _ROWS_AT_ONCE):
        yield [slice(each, each + 1) for each in features[start : start + _ROWS_AT_ONCE]]
