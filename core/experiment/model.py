"""Finding a model, checking that it and the prompts suit an experiment, and only then loading its weights."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from glob import glob
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars

from .. import limits
from ..errors import InputError, ReviewError
from ..jsonio import parse_object
from ..pack.claims import Position
from ..privacy import quote, scrub
from ..storage import read_file
from .engine import ATTENTION, FAMILIES, Engine, Tokens
from .pairs import Pair
from .recorded import ModelSource

_UNSUPPORTED = ("sliding_window", "attn_logit_softcapping", "final_logit_softcapping", "quantization_config")
_DECISIVE_FILES = ("*.safetensors", "*.index.json", "config*.json", "*token*.json", "vocab.*", "merges.txt", "*.model")


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except ReviewError:
        raise
    except Exception as error:  # the hub, tokenizers and safetensors share no narrower base
        cause = next((line for line in str(error).splitlines() if line.strip()), type(error).__name__)
        raise ReviewError(f"the model {scrub(name)} cannot be loaded: {cause}") from error


class Model:
    """The configuration and the tokenizer, which are enough to refuse a bad experiment."""

    def __init__(self, source: ModelSource, device: str = "auto") -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        disable_progress_bars()
        self.source, self.device = source, _device(device)
        with _loading(source.name):
            self.folder = self._fetch(source.revision, "*.json", "*.txt", "*.model")
            self._refuse_unsupported()
            self.config: Any = transformers.AutoConfig.from_pretrained(self.folder, trust_remote_code=False)
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False)
        self.layers: int = self.config.num_hidden_layers
        self.heads: int = self.config.num_attention_heads

    def _fetch(self, revision: str, *patterns: str) -> str:
        if self.source.is_folder:
            return self.source.name
        if self.source.name.startswith(("/", ".", "~")):
            raise InputError(self.source.name, "there is no such model folder")
        # Always from the hub: a folder that happens to bear the model's name must not stand in for it.
        name, wanted = self.source.name, list(patterns)
        return str(snapshot_download(name, revision=revision or None, allow_patterns=wanted, ignore_patterns=["*/*"]))

    def _refuse_unsupported(self) -> None:
        path = os.path.join(self.folder, "config.json")
        settings = parse_object(read_file(path, limits.SMALL_FILE_BYTES), path)
        if used := [name for name in _UNSUPPORTED if settings.get(name)]:
            raise InputError(self.source.name, f"uses `{used[0]}`, which is not supported")
        if (family := settings.get("model_type")) not in (*FAMILIES,):
            supported = ", ".join(FAMILIES)
            raise InputError(self.source.name, f"is of type {quote(family)}, which is not supported; use {supported}")

    def revision(self) -> str:
        """The hub's commit, or a folder's digest."""
        return self.digest() if self.source.is_folder else os.path.basename(self.folder)

    def digest(self) -> str:
        """Of all that decides a logit: the same weights under another configuration or tokenizer are another model."""
        hasher = hashlib.sha256()
        with _loading(self.source.name):
            folder = self._weights()
            for name in sorted({name for pattern in _DECISIVE_FILES for name in glob(pattern, root_dir=folder)}):
                with open(os.path.join(folder, name), "rb") as file:
                    hasher.update(os.fsencode(name) + b"\0" + hashlib.file_digest(file, "sha256").digest())
        return "sha256:" + hasher.hexdigest()

    def _weights(self) -> str:
        return self._fetch(os.path.basename(self.folder), "*.safetensors")

    def engine(self) -> Engine:
        if self.config.model_type == "gpt2" and self.config.activation_function == "gelu_new":
            self.config.activation_function = "gelu_pytorch_tanh"  # the same formula in one kernel
        with _loading(self.source.name):
            load: Any = transformers.AutoModelForCausalLM.from_pretrained
            network, loaded = load(
                self._weights(),
                config=self.config,
                dtype=torch.float32,  # in a checkpoint's own type the metric can move by whole logits
                use_safetensors=True,
                trust_remote_code=False,
                attn_implementation=ATTENTION,
                output_loading_info=True,
            )
            if missing := sorted(loaded["missing_keys"]):
                raise InputError(self.source.name, f"lacks weights, such as {missing[0]}")
            return Engine(network.to(self.device).eval())

    def tokenise(self, pair: Pair, prepend_bos: bool) -> Tokens:
        def encode(text: str) -> list[int]:
            return list(self.tokenizer.encode(text, add_special_tokens=False))

        def one_token(role: str, text: str) -> int:
            tokens = encode(text)
            if len(tokens) > 1 and (whole := encode(pair.clean + text))[:-1] == clean:
                tokens = whole[-1:]  # some tokenizers split a leading space off a word that stands alone
            if len(tokens) != 1:
                raise pair.fault(f"its {role} is {len(tokens)} tokens, and must be one token")
            return tokens[0]

        clean, corrupt = encode(pair.clean), encode(pair.corrupt)
        if len(clean) != len(corrupt):
            raise pair.fault(f"its prompts differ in token length: {len(clean)} and {len(corrupt)}")
        if clean == corrupt:
            raise pair.fault("its two prompts are the same tokens")
        if prepend_bos and self.tokenizer.bos_token_id is None:
            raise InputError(self.source.name, "has no beginning-of-text token to prepend")
        start = [self.tokenizer.bos_token_id] if prepend_bos else []
        answers = one_token("answer", pair.answer), one_token("distractor", pair.distractor)
        if answers[0] == answers[1]:
            raise pair.fault("its answer and distractor are the same token")
        if len(start + clean) > self.config.max_position_embeddings:
            raise pair.fault(f"it is longer than the model's {self.config.max_position_embeddings} positions")
        if max(*start, *clean, *corrupt, *answers) >= self.config.vocab_size:
            raise pair.fault("the tokenizer gives a token that the model does not have")
        return Tokens(start + clean, start + corrupt, *answers)


def check_position(pair: Pair, tokens: Tokens, position: Position) -> None:
    if isinstance(position, int) and not -len(tokens.clean) <= position < len(tokens.clean):
        raise pair.fault(f"position {position} is outside its {len(tokens.clean)} tokens")


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        torch.zeros(1, device=name).tolist()
    except (RuntimeError, AssertionError, ImportError):
        raise ReviewError(f"the device {quote(name)} is not available here; try --device cpu") from None
    return torch.device(name)
