"""How much work is done at once."""

from dataclasses import astuple, dataclass

import torch

_FLOAT_BYTES = 4
# The traces of both sides and of their mean, each about ten streams, and slack.
_TRACED_STREAMS = 40


@dataclass(frozen=True)
class Sizes:
    """Counted in floats. The defaults suit a CPU's cache."""

    batch: int = 6 << 20  # of the residual stream over all layers
    patched_pass: int = 1 << 20  # of the residual stream; a block needs a few times that
    scores: int = 1 << 22  # so that memory grows with a prompt's length, and not with its square
    logits: int = 1 << 23

    def batch_bytes(self, heads: int) -> int:
        """A circuit also keeps each head's change to the stream."""
        return self.batch * (_TRACED_STREAMS + heads) * _FLOAT_BYTES


def sizes_for(device: torch.device, heads: int) -> Sizes:
    """An accelerator's batches fill half of the memory that the weights have left."""
    if device.type in ("cpu", "meta"):
        return Sizes()
    scale = free_on_accelerator(device) / 2 / Sizes().batch_bytes(heads)
    return Sizes(*(max(int(size * scale), 1) for size in astuple(Sizes())))


def free_on_accelerator(device: torch.device) -> int:
    """In bytes, counting what PyTorch holds for reuse."""
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    free, _ = torch.accelerator.get_memory_info(device)
    held = torch.accelerator.memory_reserved(device) - torch.accelerator.memory_allocated(device)
    return free + held
