"""Finding a model. Its configuration and tokenizer come first, since they are enough to refuse a bad experiment."""

import copy
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from glob import glob
from typing import Any

import torch
import transformers
from huggingface_hub import errors as hub_errors
from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
    tqdm,
)

from .. import limits
from ..claims.components import ModelShape
from ..errors import InputError, ReviewError
from ..jsonio import parse_object
from ..privacy import quote, scrub
from ..storage import read_file
from .architecture import refuse_unsupported, shape_of
from .precision import OUT_OF_MEMORY, is_out_of_memory
from .room import refuse_too_large
from .runs import Progress
from .snapshots import cached_commit
from .source import ModelSource
from .tokens import Tokeniser

_DECISIVE_FILES = (
    "*.safetensors",
    "*.index.json",
    "config*.json",
    "*token*.json",
    "vocab.*",
    "merges.txt",
    "*.model",
)


class Model:
    """`network` is the transformers model, in float32. Its weights are read only when it is asked for."""

    name: str
    config: Any  # of the text model, where there are others beside it
    tokenizer: Any

    @property
    def network(self) -> Any:
        raise NotImplementedError

    def revision(self) -> str:
        raise NotImplementedError

    def prepare(self, progress: Progress) -> None:
        """Whatever must happen before the weights can be read."""

    @property
    def shape(self) -> ModelShape:
        return shape_of(self.config)

    def tokeniser(self, prepend_bos: bool) -> Tokeniser:
        return Tokeniser(
            self.tokenizer, self.config.vocab_size, self.config.max_position_embeddings, prepend_bos
        )

    def _refuse_unsupported(self, settings: dict[str, Any]) -> None:
        try:
            refuse_unsupported(settings)
        except ReviewError as error:
            raise InputError(self.name, str(error)) from None


class StoredModel(Model):
    """From the hub or a folder, in safetensors, with no remote code."""

    def __init__(self, source: ModelSource, device: str = "auto") -> None:
        self.source, self.name, self._device = source, source.name, _device(device)
        self._has_weights = False
        with loading(source):
            self._folder = self._fetch(source.revision, "*.json", "*.txt", "*.model")
            path = os.path.join(self._folder, "config.json")
            self._refuse_unsupported(parse_object(read_file(path, limits.SMALL_FILE_BYTES), path))
            self._whole_config = transformers.AutoConfig.from_pretrained(
                self._folder, trust_remote_code=False
            )
            # transformers fills in defaults, and may even choose another family.
            self._refuse_unsupported(self._whole_config.to_dict())
            self.config = self._whole_config.get_text_config()
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                self._folder, trust_remote_code=False
            )

    def _fetch(self, revision: str, *patterns: str, bar: Any = None) -> str:
        if self.source.is_folder:
            return self.name
        if self.name.startswith(("/", ".", "~")):
            raise InputError(self.name, "there is no such model folder")
        # Always from the hub: a folder that happens to bear the model's name must not stand in for it.
        folder = snapshot_download(
            self.name,
            revision=revision or None,
            allow_patterns=list(patterns),
            ignore_patterns=["*/*", "consolidated*"],  # Mistral's weights again, for its own loader
            tqdm_class=bar,
        )
        return str(folder)

    def _weights(self, bar: Any = None) -> str:
        if not self._has_weights:
            self._fetch(os.path.basename(self._folder), "*.safetensors", bar=bar)
            self._has_weights = True
        return self._folder

    def prepare(self, progress: Progress) -> None:
        with loading(self.source):
            refuse_too_large(self.name, self._whole_config, self._device)
            self._weights(download_bar(progress, "downloading the model"))

    def revision(self) -> str:
        """The hub's commit, or a folder's digest."""
        return self.digest() if self.source.is_folder else os.path.basename(self._folder)

    def digest(self) -> str:
        """Of all that decides a logit: the same weights under another configuration or tokenizer are another model."""
        return self._digest

    @cached_property
    def _digest(self) -> str:
        hasher = hashlib.sha256()
        with loading(self.source):
            folder = self._weights()
            for name in sorted(
                {name for pattern in _DECISIVE_FILES for name in glob(pattern, root_dir=folder)}
            ):
                with open(os.path.join(folder, name), "rb") as file:
                    hasher.update(
                        os.fsencode(name) + b"\0" + hashlib.file_digest(file, "sha256").digest()
                    )
        return "sha256:" + hasher.hexdigest()

    @cached_property
    def network(self) -> Any:
        load: Any = transformers.AutoModelForCausalLM.from_pretrained
        with loading(self.source):
            network, loaded = load(
                self._weights(),
                config=self._whole_config,
                dtype=torch.float32,  # in a checkpoint's own type the metric can move by whole logits
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
            if loaded["missing_keys"]:
                raise InputError(self.name, f"lacks weights, such as {min(loaded['missing_keys'])}")
            return network.to(self._device)


class LoadedModel(Model):
    """One that the caller holds. It is only read, and copied if it is not in float32."""

    def __init__(self, network: Any, tokenizer: Any = None) -> None:
        if (
            not isinstance(network, transformers.PreTrainedModel)
            or network.get_output_embeddings() is None
        ):
            raise ReviewError(
                "the model must be a name, a folder, or a causal language model from transformers"
            )
        self._given, self.config = network, network.config.get_text_config()
        self.name = network.config.name_or_path or "an unnamed model"
        self._refuse_unsupported(network.config.to_dict())
        devices = sorted({str(weight.device) for weight in network.parameters()})
        if len(devices) > 1 or devices == ["meta"]:
            cause = f"its weights lie on {' and '.join(devices)}; load it whole onto one device"
            raise InputError(self.name, cause)
        if tokenizer is None and not network.config.name_or_path:
            raise ReviewError(
                "this model was not loaded by name, so pass its tokenizer as `tokenizer=`"
            )
        is_folder = os.path.isdir(self.name)
        self._commit = "" if is_folder else cached_commit(network)
        source = ModelSource(self.name, self._commit, is_folder)
        self.tokenizer = StoredModel(source, "cpu").tokenizer if tokenizer is None else tokenizer

    def revision(self) -> str:
        return self._commit

    @cached_property
    def network(self) -> Any:
        is_float32 = all(weight.dtype == torch.float32 for weight in self._given.parameters())
        if is_float32:
            return self._given
        with loading(ModelSource(self.name)):  # the copy may not fit
            return copy.deepcopy(self._given).float()


def download_bar(progress: Progress, stage: str) -> Any:
    """The hub counts the bytes received on one bar, and those written on another. The further one is told."""
    shares: dict[int, float] = {}

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]
            self._counts_bytes = options.get("unit") == "B"

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self._counts_bytes and self.total:
                shares[id(self)] = min(self.n / self.total, 1.0)
                progress(stage, max(shares.values()))

    return Bar


@contextmanager
def loading(source: ModelSource) -> Iterator[None]:
    """Quiet, and with every failure turned into a message. The caller's own settings come back afterwards."""
    verbosity, had_bars = (
        transformers.logging.get_verbosity(),
        transformers.logging.is_progress_bar_enabled(),
    )
    had_hub_bars = not are_progress_bars_disabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except ReviewError:
        raise
    except Exception as error:  # the hub, tokenizers and safetensors share no narrower base
        if is_out_of_memory(error):
            raise ReviewError(OUT_OF_MEMORY) from None
        raise ReviewError(
            f"the {source.noun} {scrub(source.name)} cannot be loaded: {_cause(error, source)}"
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
        if had_bars:
            transformers.logging.enable_progress_bar()
        (enable_progress_bars if had_hub_bars else disable_progress_bars)()


def _cause(error: Exception, source: ModelSource) -> str:
    answer = error if isinstance(error, hub_errors.HfHubHTTPError) else error.__cause__
    status = answer.response.status_code if isinstance(answer, hub_errors.HfHubHTTPError) else None
    log_in = "log in with `hf auth login` or set HF_TOKEN"
    if isinstance(answer, hub_errors.GatedRepoError):
        return f"it is gated; accept its licence on its hub page, then {log_in}"
    is_missing = isinstance(answer, hub_errors.RepositoryNotFoundError)
    if isinstance(answer, hub_errors.RevisionNotFoundError) or (
        status == 404 and source.revision and not is_missing
    ):
        return f"the hub has no revision {quote(source.revision)} of it; check `revision`, and the name"
    if status in (401, 403, 404):
        return f"the hub offers no model of that name; check the spelling, and if it is private or gated, {log_in}"
    if isinstance(error, hub_errors.LocalEntryNotFoundError | hub_errors.OfflineModeIsEnabled):
        return "it is not in the local cache, and the hub cannot be reached"
    return next((line for line in str(error).splitlines() if line.strip()), type(error).__name__)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        torch.zeros(1, device=name).tolist()
    except RuntimeError, AssertionError, ImportError:
        raise ReviewError(
            f'the device {quote(name)} is not available here; try the device "cpu"'
        ) from None
    return torch.device(name)
