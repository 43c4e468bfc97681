"""Runs the demo and the check from an installed wheel, which has no PyTorch: check_wheel.py COMMAND."""

import json
import subprocess
import sys

from benchmarks.inputs import FIXTURES
from benchmarks.terminal import Terminal

COMMAND = sys.argv[1]
BARE = {"PYTHONPATH": ""}


def digests(*arguments):
    done = subprocess.run(
        [COMMAND, "--check", "--no-cache", "--card", *arguments], capture_output=True
    )
    return [
        (bundle["status"], bundle["bundle_digest"]) for bundle in json.loads(done.stdout)["bundles"]
    ]


assert digests("--demo") == digests(FIXTURES / "bundles"), (
    "the wheel's examples differ from the checkout's"
)
subprocess.run([COMMAND, "init"], check=True)
with Terminal(COMMAND, "--demo", environment=BARE) as terminal:
    terminal.wait_for("9 need me")
    terminal.send("\r")
    terminal.wait_for("Knocking it out")
    terminal.send("r")
    terminal.wait_for("this needs PyTorch")
    terminal.send("qjjjj\r")
    terminal.wait_for("It claims a path")
    terminal.send("8")
    terminal.wait_for("raw_activation_dump")
    terminal.settle()
    assert "NOT REFUSED" not in terminal.text
    terminal.send("qq")
    assert terminal.finish() == 0
print("wheel: the demo and the check run")
