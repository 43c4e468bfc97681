"""The console on a pseudo-terminal of 80 x 24."""

import os
import statistics
import sys
import time
from pathlib import Path

from . import inputs
from .measure import COMMAND, Cost, show
from .terminal import DOWN, Terminal

_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("ready")
Empty().run()
"""


def run(options, scratch, chance):
    small, large = (
        inputs.bundle(scratch / f"{rows}-rows", chance, rows=rows) for rows in (6, 5000)
    )
    graphs = {
        links: inputs.graph(scratch / f"{links}.json", chance, n, links)
        for n, links in ((1200, 35_000), (5000, 500_000))
    }
    for number in range(1000):
        inputs.bundle(scratch / f"queue/{number:04}", chance)
    queue = [scratch / "queue", "--no-cache"]

    for title, arguments, sign in (
        ("6 rows", [small], "It claims a path"),
        ("5,000 rows", [large], "It claims a path"),
        ("a queue of 1,000", queue, "PASS"),
        ("a graph of 35,000 links", [graphs[35_000]], "What drives it"),
        ("a graph of 500,000 links", [graphs[500_000]], "What drives it"),
        ("the lab", ["lab"], "interaction"),
    ):
        rounds = [
            (
                _first_frame([COMMAND, *arguments], sign),
                _first_frame([sys.executable, "-c", _EMPTY_APP], "ready"),
            )
            for _ in range(options.runs)
        ]
        ours, empty = (statistics.median(each) for each in zip(*rounds, strict=True))
        print(
            f"  {'first frame, ' + title:<46}{Cost(ours)}   {ours / empty:.2f} times an empty app's {empty:.3f} s"
        )

    with Terminal(COMMAND, large) as terminal:
        terminal.wait_for("It claims a path")
        for tab, name in (("1", "claim"), ("2", "gates"), ("3", "graph"), ("5", "fields")):
            terminal.press(tab)
            _keys(f"cursor key, 5,000 rows, {name} tab", terminal, DOWN)
        _idle("a bundle", terminal)
    with Terminal(COMMAND, inputs.FIXTURES / "bundles/gpt2-ioi") as terminal:
        terminal.wait_for("doubt")
        _keys("cursor key, claims of routes", terminal, b"j", b"j", b"k", b"k")
        terminal.press("4")
        _keys("cursor key, passports", terminal, b"j", b"j", b"k", b"k")
    with Terminal(COMMAND, "lab") as terminal:
        terminal.wait_for("interaction")
        _keys("changing a setting in the lab", terminal, b"l", b"h")
    with Terminal(COMMAND, *queue) as terminal:
        terminal.wait_for("PASS")
        _keys("cursor key, queue while it fills", terminal, DOWN, count=10, quiet=0.005)
        show(
            "the queue of 1,000 is full",
            Cost(terminal.wait_for("1,000 need me") - terminal.started),
        )
        _keys("cursor key, full queue", terminal, DOWN)
        _idle("a queue of 1,000", terminal)
    with Terminal(COMMAND, graphs[500_000]) as terminal:
        terminal.wait_for("What drives it")
        for tab, name in enumerate(("overview", "map", "neighbours", "paths"), 1):
            if tab > 1:
                _keys(f"  opening {name}", terminal, str(tab), count=1)
            _keys(f"cursor key, 500,000 links, {name}", terminal, DOWN)
        _keys("  pinning", terminal, b"p")


def _first_frame(command, sign):
    with Terminal(*command) as terminal:
        return terminal.wait_for(sign) - terminal.started


def _keys(title, terminal, *keys, count=60, quiet=0.08):
    while terminal.read(quiet):
        pass
    seconds, sizes = zip(
        *(terminal.press(keys[n % len(keys)], quiet) for n in range(count)), strict=True
    )
    figures = f"{statistics.mean(seconds) * 1000:7.1f} ms, worst {max(seconds) * 1000:.0f} ms"
    print(f"  {title:<46}{figures}, {statistics.mean(sizes):.0f} bytes", flush=True)


def _idle(title, terminal, seconds=10):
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
