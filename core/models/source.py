"""Which model is meant, and whether this installation can run one."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from ..errors import ReviewError
from ..privacy import redact


class ModelSource(NamedTuple):
    name: str
    revision: str = ""
    is_folder: bool = False
    noun: str = "model"  # or "transcoders", which are found in the same way

    def __str__(self) -> str:
        if self.is_folder:
            return f"the {self.noun} in the folder {self.name}"
        return f"{redact(self.name)} from the Hugging Face hub, revision {redact(self.revision) or 'main'}"


def require_model_extra() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        installer = f"{sys.executable} -m pip"
        raise ReviewError(
            f"this needs PyTorch and transformers: in the checkout, run {installer} install '.[model]'"
        )


def start_pytorch() -> None:
    require_model_extra()
    try:
        import_module("torch")
        import_module("transformers")
    except (ImportError, OSError, RuntimeError, SystemError) as error:
        raise ReviewError(f"PyTorch cannot start, perhaps for lack of memory: {error}") from None
