"""The arithmetic under which every model is run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ..errors import ReviewError

OUT_OF_MEMORY = (
    "the model needs more memory than is available; use a machine with more, or shorter prompts"
)


def is_out_of_memory(error: BaseException) -> bool:
    """On a CPU, PyTorch raises a plain RuntimeError."""
    words = ("allocate memory", "out of memory", "not enough memory", "bad_alloc")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        word in str(error).lower() for word in words
    )


@contextmanager
def exact_arithmetic(device: torch.device) -> Iterator[None]:
    """Full float32, whatever the caller has set: TF32 and autocast keep about three digits."""
    backends: list[Any] = [torch.backends.cuda.matmul, torch.backends.mkldnn.matmul]  # type: ignore[attr-defined]
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        with torch.inference_mode(), torch.autocast(device.type, enabled=False):
            yield
    except (MemoryError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise ReviewError(OUT_OF_MEMORY) from None
        raise
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision
