"""Timing a screen on a pseudo-terminal: its first frame, its keys, and what it does when idle."""

import os
import statistics
import sys
import time
from pathlib import Path

from .measure import COMMAND, Cost
from .terminal import Terminal

_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("ready")
Empty().run()
"""


def show_first_frame(runs, title, arguments, sign):
    """`sign` is text that only a frame with a result has."""
    rounds = [
        (
            _first_frame([COMMAND, *arguments], sign),
            _first_frame([sys.executable, "-c", _EMPTY_APP], "ready"),
        )
        for _ in range(runs)
    ]
    ours, empty = (statistics.median(each) for each in zip(*rounds, strict=True))
    beside = f"{ours / empty:.2f} times an empty app's {empty:.3f} s"
    print(f"  {'first frame, ' + title:<46}{Cost(ours)}   {beside}", flush=True)


def _first_frame(command, sign):
    with Terminal(*command) as terminal:
        return terminal.wait_for(sign) - terminal.started


def show_keys(title, terminal, *keys, count=60, quiet=0.08):
    terminal.settle(quiet)
    seconds, sizes = zip(
        *(terminal.press(keys[n % len(keys)], quiet) for n in range(count)), strict=True
    )
    figures = f"{statistics.mean(seconds) * 1000:7.1f} ms, worst {max(seconds) * 1000:.0f} ms"
    print(f"  {title:<46}{figures}, {statistics.mean(sizes):.0f} bytes", flush=True)


def show_idle(title, terminal, seconds=10):
    def used():
        fields = Path(f"/proc/{terminal.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    if os.path.exists("/proc/self/stat"):
        before, sent, end = used(), 0, time.monotonic() + seconds
        while time.monotonic() < end:
            sent += len(terminal.read(0.5))
        print(
            f"  {'idle, ' + title:<46}{sent:7} bytes in {seconds} s, {(used() - before) / seconds:.1%} of a core"
        )
