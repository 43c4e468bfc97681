"""Whole-process time and peak memory."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

COMMAND = str(Path(sys.executable).with_name("circuit-review"))
JSON_LOAD = [sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))"]
# Some peers are more than twice as fast when glibc keeps freed memory, as our commands have it do.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**32), "MALLOC_TRIM_THRESHOLD_": str(2**32)}

# A child's peak memory starts at its parent's, so a small process stands between this one and the command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), status)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float | None = None

    def __str__(self):
        return f"{self.seconds:7.3f} s" + (
            f" {self.megabytes:5.0f} MB" if self.megabytes else " " * 9
        )


def once(command, statuses=(0,)):
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True
    )
    seconds, megabytes, status = done.stdout.split()
    if os.waitstatus_to_exitcode(int(status)) not in statuses:
        raise SystemExit(f"this failed, so it cannot be timed: {command}\n{done.stderr}")
    return Cost(float(seconds), float(megabytes))


def side_by_side(runs, *commands):
    """Median costs. The commands take turns, so that a busy machine slows them alike; slow ones get fewer."""
    rounds = [[once(command) for command in commands]]
    if sum(cost.seconds for cost in rounds[0]) < 2:
        rounds, runs = [], 3 * runs  # the first round only warmed the caches
    while len(rounds) < runs and sum(cost.seconds for each in rounds for cost in each) < 40:
        rounds.append([once(command) for command in commands])
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*rounds, strict=True)
    ]


def in_process(runs, job):
    def timed():
        started = time.perf_counter()
        job()
        return time.perf_counter() - started

    return Cost(statistics.median(timed() for _ in range(runs)))


def ask_peer(*command, stdin=None):
    """A peer's script prints one line of JSON last."""
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=os.environ | _ALLOCATOR
    )
    if done.returncode:
        raise SystemExit(f"this failed, so it cannot be timed: {command}\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def show(title, ours, peer=None, name="reference"):
    beside = f"   {name} {peer}   {peer.seconds / ours.seconds:.2f}x as fast" if peer else ""
    print(f"  {title:<46}{ours}{beside}", flush=True)


def show_growth(title, small, large):
    ratios = f"time x{large.seconds / small.seconds:.1f}, memory x{large.megabytes / small.megabytes:.1f}"
    print(f"  {title:<46}{large}   {ratios}", flush=True)
