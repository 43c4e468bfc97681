"""The installed command on a real pseudo-terminal."""

import base64
import re
import signal
import sys
import time

import pytest

from benchmarks.terminal import DOWN, Terminal
from circuit_review.core.signoff.drafts import load_draft

from .support import BUNDLES, COMMAND, ROWS, check, everything_in, records

LAUNCH = "from circuit_review.cli.main import launch; launch()"


def test_the_demo_is_a_scratch_copy_and_a_burst_of_keys_signs_it(tmp_path):
    before = everything_in(BUNDLES)
    with Terminal(COMMAND, "--demo", environment={"TMPDIR": str(tmp_path)}) as terminal:
        terminal.wait_for("9 need me")
        terminal.wait_for("▸ ● PASS     gpt2-26-heads")
        terminal.send("jjjj\r")
        terminal.wait_for("It claims a path")
        terminal.send("cquite sound\rsada\r\r")
        terminal.wait_for("UNSIGNED")
        terminal.send("\r")
        terminal.wait_for("Approved toy")
        (said,) = records(next(tmp_path.glob("*/demo/toy/signoffs")))
        assert (said["reviewer"], said["rows"][0]["note"]) == ("ada", "quite sound")
        terminal.send("qq")
        assert terminal.finish() == 0
    assert not [*tmp_path.iterdir()] and everything_in(BUNDLES) == before


@pytest.mark.parametrize("path", [BUNDLES, BUNDLES / "toy"], ids=["queue", "bundle"])
@pytest.mark.parametrize(
    ("ending", "status"), [("hang-up", 129), ("ctrl-c", 130), ("terminate", 143)]
)
def test_it_stops_when_the_terminal_goes_or_it_is_told_to(path, ending, status):
    with Terminal(COMMAND, path) as terminal:
        terminal.wait_for("not signed")
        {
            "hang-up": terminal.hang_up,
            "ctrl-c": lambda: terminal.send("\x03"),
            "terminate": terminal.process.terminate,
        }[ending]()
        assert terminal.finish() == status and b"Traceback" not in terminal.received


def test_it_stops_at_the_end_of_input_even_with_no_signal():
    code = f"import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP]); {LAUNCH}"
    with Terminal(sys.executable, "-c", code, BUNDLES / "toy") as terminal:
        terminal.wait_for("not signed")
        terminal.hang_up()
        assert terminal.finish() == 128 + signal.SIGHUP


def test_a_crash_is_not_a_success():
    code = f"import circuit_review.core.stamped as stamped; stamped.inspect_bundle = None; {LAUNCH}"
    with Terminal(sys.executable, "-c", code, BUNDLES / "toy") as terminal:
        assert terminal.finish() == 2


def test_a_stray_byte_a_resize_copying_and_idleness():
    with Terminal(COMMAND, BUNDLES / "toy") as terminal:
        terminal.wait_for("It claims a path")
        terminal.send(b"\xff\xc3" + DOWN + b"Y")
        terminal.wait_for("Copied")
        digest = check(BUNDLES / "toy")["bundle_digest"]
        assert b"\x1b]52;c;" + base64.b64encode(digest.encode()) in terminal.received
        terminal.screen.resize(48, 160)
        terminal.resize(160, 48)
        terminal.wait_for("every field is there")
        terminal.settle(2)
        assert terminal.read(1.2) == b""


@pytest.mark.parametrize("locale", ["C", "en_US.ISO-8859-1"])
def test_without_utf8_or_colour_the_cursor_and_verdicts_are_still_there(locale):
    environment = {"LC_ALL": locale, "NO_COLOR": "1"}
    with Terminal(COMMAND, BUNDLES / "broken-path", environment=environment) as terminal:
        terminal.wait_for("> token-0-via-unit-0   + pass  x FAIL")
        assert terminal.received.isascii() and b"\\u" not in terminal.received
        assert not re.search(rb"\x1b\[(\d+;)*[349][0-8][;m]", terminal.received)


def test_the_editor_opens_at_the_finding_and_its_change_is_checked(copy, tmp_path):
    (editor := tmp_path / "editor").write_text(
        f'#!/bin/sh\necho "$1" > {tmp_path}/line; cp {BUNDLES}/toy/{ROWS} "$2"\n'
    )
    editor.chmod(0o755)
    line = check(bundle := copy("broken-path"))["findings"][0]["line"]
    with Terminal(COMMAND, bundle, environment={"EDITOR": str(editor)}) as terminal:
        terminal.wait_for("BLOCKED")
        terminal.send("e")
        terminal.wait_for("○ PASS")
    assert (tmp_path / "line").read_text() == f"+{line}\n"
    with Terminal(COMMAND, bundle, environment={"EDITOR": "no-such-editor"}) as terminal:
        terminal.wait_for("○ PASS")
        terminal.send("e")
        terminal.wait_for("could not be started")


def test_a_note_survives_a_dropped_connection(bundle):
    with Terminal(COMMAND, bundle) as terminal:
        terminal.wait_for("It claims a path")
        terminal.send("chalf a thought")
        deadline = time.monotonic() + 30
        while "half a thought" not in load_draft(str(bundle)).row_notes.values():
            assert time.monotonic() < deadline, "the note was never kept"
            terminal.read(0.05)
        terminal.hang_up()
        terminal.finish()
    with Terminal(COMMAND, bundle) as terminal:
        assert terminal.wait_for("your note: half a thought")


@pytest.mark.parametrize(
    ("argument", "text"),
    [
        (BUNDLES / "synthetic-graph/graphs/synthetic-opposite.json", "What drives it"),
        (BUNDLES / "gpt2-ioi/evidence/two-queries.csv", "held back by"),
        (BUNDLES / "toy" / ROWS, "6 of 6 rows pass"),
        ("lab", "validates no real circuit"),
    ],
    ids=["graph", "table", "a bundle's file", "lab"],
)
def test_each_kind_of_path_opens_its_screen(argument, text):
    with Terminal(COMMAND, argument) as terminal:
        terminal.wait_for(text)
        terminal.send("q")
        assert terminal.finish() == 0
