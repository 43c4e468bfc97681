"""Keys, git's signing settings and the allowed-signers file, as people have them."""

import json
import subprocess
import sys

import pytest

from benchmarks.terminal import Terminal
from circuit_review.core.signoff.store import Store

from .screens import reviewing
from .support import COMMAND, records

# Stands in for ssh-keygen with a security key: it prompts as that does, and logs each PIN that it is given.
PIN_SIGNER = """
import os, sys
os.write(2, b"Enter PIN for ED25519-SK key: ")
pin = sys.stdin.readline()
with open(sys.argv[0] + ".tries", "a") as log:
    log.write(repr(pin))
if pin != "4711\\n":
    sys.exit("Signing failed: incorrect passphrase supplied to decrypt private key")
os.execvp("ssh-keygen", ["ssh-keygen", *sys.argv[1:]])
"""


def git(*arguments):
    subprocess.run(["git", *map(str, arguments)], check=True, capture_output=True)


def script(path, code):
    path.write_text(f"#!{sys.executable}\n{code}")
    path.chmod(0o755)
    return path


@pytest.fixture
def pin_tries(tmp_path):
    git("config", "--global", "gpg.ssh.program", script(tmp_path / "signer", PIN_SIGNER))
    return tmp_path / "signer.tries"


def test_a_pin_is_asked_for_and_nothing_else_is_tried_as_one(
    sign, verify, new_key, bundle, pin_tries
):
    key = new_key("ada")
    assert "needs its PIN" in sign("ada", key).err and not pin_tries.exists()
    for pin, status, text in (("1234", 2, "the PIN is wrong"), ("4711", 0, "Approved")):
        with Terminal(
            COMMAND, "sign", bundle, "--decision", "approve", "--reviewer", "ada", "--key", key
        ) as terminal:
            terminal.wait_for("PIN:")
            terminal.send(pin + "\n")
            assert terminal.finish() == status and text in terminal.text
    assert pin_tries.read_text() == r"'1234\n''4711\n'"
    assert verify().status == 0


async def test_the_console_asks_for_a_pin_and_a_passphrase(verify, new_key, bundle, pin_tries):
    async with reviewing(bundle, key=str(new_key("ada", passphrase="sesame"))) as user:
        await user.signs("ada")
        await user.sees("needs its PIN")
        await user.press(*"4711", "enter")
        await user.sees("needs its passphrase")
        await user.press(*"sesame", "enter")
        await user.sees("approved by ada")
    assert verify().status == 0


def test_a_relative_signing_key_starts_at_the_top_of_the_repository(
    sign, verify, new_key, tmp_path, monkeypatch
):
    git("init")
    git("config", "gpg.format", "ssh")
    git("config", "user.signingkey", new_key("ada").name)
    (tmp_path / "below").mkdir()
    monkeypatch.chdir("below")
    assert (sign("ada").status, verify().status) == (0, 0)


def test_the_default_key_command_chooses_among_the_agents_keys(sign, verify, new_key, agent):
    other, key = new_key(), new_key("ada")
    agent(other)
    agent(key)
    git("config", "--global", "gpg.ssh.defaultKeyCommand", "false")
    assert "defaultKeyCommand gave no key" in sign("ada").err
    git("config", "--global", "gpg.ssh.defaultKeyCommand", f"sed 's/^/key::/' {key}.pub")
    assert (sign("ada").status, verify().status) == (0, 0)


def test_a_missing_signing_program_is_named(sign, new_key):
    git("config", "--global", "gpg.ssh.program", "no-such-signer")
    assert "gpg.ssh.program, no-such-signer, cannot be run" in sign("ada", new_key("ada")).err


def test_a_repository_inside_the_bundle_chooses_no_program(
    sign, verify, new_key, bundle, monkeypatch
):
    monkeypatch.chdir(bundle)
    git("init")
    git("config", "gpg.ssh.program", "false")
    assert (sign("ada", new_key("ada")).status, verify().status) == (0, 0)


def test_a_wrong_name_is_caught_before_anything_is_written(sign, new_key, bundle, signers):
    key = new_key("ada@lab")
    done = sign("Ada", key, "approve", "--allowed-signers", signers)
    assert done.status == 1 and "gives this key to ada@lab, not to Ada" in done.err
    assert (
        "has another key for"
        in sign("ada@lab", new_key(), "reject", "--allowed-signers", signers).err
    )
    assert not (bundle / "signoffs").exists()
    assert sign("ada@lab", key, "approve", "--allowed-signers", signers).status == 0


async def test_the_console_catches_a_wrong_name(new_key, bundle, signers):
    async with reviewing(bundle, key=str(new_key("ada")), store=Store(None, str(signers))) as user:
        await user.signs("adda")
        await user.sees("nothing was signed")
    assert not records(bundle / "signoffs")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("bo", "missing key"),
        ("bo ssh-ed25519 AAAAC3Nza", "invalid key"),
        ("{key}", "missing key"),
        ("bo ssh-ed25591 AAAA", "invalid key"),
        ('bo valid-befor="20300101" {key}', "unknown key option"),
        ('bo valid-before="2030" {key}', 'invalid "valid-before" time'),
    ],
)
def test_a_signers_line_that_cannot_be_parsed_is_an_error(
    sign, verify, new_key, signers, line, reason
):
    sign("ada", new_key("ada"))
    key = new_key().with_suffix(".pub").read_text()
    signers.write_text(f"{signers.read_text()}# the others\n{line.format(key=key)}")
    done = verify()
    assert done.status == 2 and f"{signers}:3:" in done.err and reason in done.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_signers_file_as_editors_save_it(sign, verify, new_key, signers, encoding, line_end):
    sign("ada", new_key("ada"))
    sign("bo", new_key("bo"))
    signers.write_text(signers.read_text() + "\n# café", encoding=encoding, newline=line_end)
    assert verify("--approvals", 2).status == 0


@pytest.mark.parametrize("padding", ["=", ""])
def test_url_safe_base64(sign, verify, new_key, bundle, padding):
    sign("ada", new_key("ada"), "approve", "--note", "??????>>>>>>")
    (record,) = (bundle / "signoffs").iterdir()
    envelope = json.loads(record.read_text())
    for holder, name in ((envelope, "payload"), (envelope["signatures"][0], "sig")):
        holder[name] = holder[name].replace("+", "-").replace("/", "_").replace("=", padding)
    assert {"-", "_"} <= set(envelope["payload"])
    record.write_text(json.dumps(envelope))
    assert verify().status == 0
