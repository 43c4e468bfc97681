"""The frame around a command that runs a model."""

import ctypes
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

from .output import complain

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_MMAP_THRESHOLD = 32 << 20


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, which must then clear its pages again for the next."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_MMAP_THRESHOLD)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)


@contextmanager
def model_progress() -> Iterator[Callable[[str, float], None]]:
    """Bars with the time left on a terminal. A log gets a line for each stage, and one more every half minute."""
    keep_freed_memory()
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    bars = Progress(
        *columns,
        "left",
        console=console,
        disable=not console.is_terminal,
        refresh_per_second=2,
        speed_estimate_period=3600,
        redirect_stdout=False,
        transient=True,
    )
    bars.add_task("", total=1)
    (task,) = bars.tasks
    seen: set[str] = set()
    logged = 0.0

    def advance(stage: str, share: float) -> None:
        nonlocal logged
        if stage not in seen:
            seen.add(stage)
            if bars.disable or share == 1:  # its bar would be gone before anyone saw it
                complain(stage)
        if stage != task.description:
            # The speed is taken afresh, so reused work and a download on the way do not count.
            bars.reset(task.id, description=stage)
            logged = 0.0
        bars.update(task.id, completed=share)
        if bars.disable and task.time_remaining and (task.elapsed or 0) > logged + 30:
            logged = task.elapsed or 0
            complain(f"{stage}: {share:.0%}, about {task.time_remaining:.0f} s left")

    with bars:
        advance("checking the model and the prompts", 0)
        yield advance
