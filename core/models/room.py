"""Whether a model fits in memory, known from its configuration alone."""

import copy
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers

from ..errors import InputError
from ..limits import size_text
from .architecture import architecture_of
from .sizing import free_on_accelerator

SYSTEM_ROOT = Path("/")


def refuse_too_large(name: str, config: Any, device: torch.device) -> None:
    build: Any = transformers.AutoModelForCausalLM.from_config
    with torch.device("meta"):
        outline = build(copy.deepcopy(config), dtype=torch.float32, trust_remote_code=False)
        layers = architecture_of(outline).layers
    weights = sum(weight.nbytes for weight in outline.parameters())
    in_use = weights + sum(layer.qkv_weight.nbytes for layer in layers)  # which are copies
    if device.type == "cpu":
        needs = [(in_use, *_free_on_host())]
    else:  # the weights pass through the host
        needs = [(in_use, free_on_accelerator(device), f"on {device}"), (weights, *_free_on_host())]
    for needed, free, where in needs:
        if needed > free:
            raise InputError(
                name,
                f"its weights need {size_text(needed)} in float32, and only {size_text(free)} "
                f"is free {where}; free some memory, or use another machine or device",
            )


def _free_on_host() -> tuple[int, str]:
    """In bytes, with what sets the bound."""
    figures = _figures(SYSTEM_ROOT / "proc/meminfo")
    if "MemAvailable" in figures:
        free = 1024 * (figures["MemAvailable"] + figures.get("SwapFree", 0))
    else:
        free = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    bounds = [(left, "under this container's or job's memory limit") for left in _left_in_cgroups()]
    return min([(free, "on this machine"), *bounds])


def _left_in_cgroups() -> Iterator[int]:
    """A limit on any group above ours binds too. Cached files do not count, since they give way."""
    for line in _text(SYSTEM_ROOT / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, limit_file, used = "sys/fs/cgroup", "memory.max", "anon"
        elif "memory" in controllers.split(","):
            mount, limit_file, used = "sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (SYSTEM_ROOT / mount / each for each in (own, *own.parents)):
            limit = _text(folder / limit_file).strip()
            if limit.isdigit():
                yield max(int(limit) - _figures(folder / "memory.stat").get(used, 0), 0)


def _figures(path: Path) -> dict[str, int]:
    lines = re.findall(r"^(\w+):?\s+(\d+)", _text(path), re.MULTILINE)
    return {name: int(figure) for name, figure in lines}


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
