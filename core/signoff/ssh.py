"""SSH signatures, through the system's ssh-keygen."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..errors import InputError, ReviewError, os_cause

NAMESPACE = "circuit-review-signoff"
_WAIT_SECONDS = 60  # long enough to touch a hardware key


class PassphraseError(ReviewError):
    """The key is locked: ask for its passphrase and sign again."""


class Key(NamedTuple):
    name: str
    path: str | None = None
    public: str | None = None  # of a key that only the agent holds


def find_key(path: str | None = None) -> Key | None:
    """The named key, else git's SSH signing key, else the agent's first."""
    if not path and _output("git", "config", "--get", "gpg.format") == "ssh":
        path = _output("git", "config", "--get", "user.signingkey")
        if path.startswith(("key::", "ssh-")) and " " in path:
            return Key("git's signing key, from the agent", public=path.removeprefix("key::"))
    if path:
        if not os.path.isfile(path := os.path.expanduser(path)):
            raise InputError(path, "there is no such key file")
        return Key(os.path.basename(path), path=os.path.abspath(path))
    held = _output("ssh-add", "-L").splitlines() if os.environ.get("SSH_AUTH_SOCK") else []
    return Key(f"the agent's key {' '.join(held[0].split()[2:])}".strip(), public=held[0]) if held else None


def git_identity() -> str:
    return _output("git", "config", "--get", "user.email")


def sign(message: bytes, key: Key, passphrase: str | None = None) -> tuple[bytes, str]:
    """An armoured signature, and the fingerprint of the key that made it."""
    environment = dict(os.environ)
    typed = b""
    if passphrase is not None:
        # With no terminal and no askpass, ssh-keygen reads the passphrase from the first line of its input.
        # That keeps it out of the arguments, the environment and the disk.
        environment = {k: v for k, v in environment.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "SSH_ASKPASS")}
        environment["SSH_ASKPASS_REQUIRE"] = "never"
        typed = passphrase.encode("utf-8", "replace") + b"\n"
    with _as_file((key.public or "").encode()) as public:
        done = _keygen(["-Y", "sign", "-f", key.path or public], typed + message, environment)
    complaint = " ".join(done.stderr.decode(errors="replace").replace("@", "").split())
    if done.returncode and "passphrase" in complaint and key.path:
        raise PassphraseError(f"{key.name} needs its passphrase" if passphrase is None else "the passphrase is wrong")
    if done.returncode and key.path and "No such file" in complaint:  # its words for a file that is no key
        complaint = "it is not an SSH private key, nor a public one that the agent holds"
    if done.returncode or not (fingerprint := signer(message, done.stdout)):
        raise ReviewError(f"ssh-keygen could not sign with {key.name}: {complaint}")
    return done.stdout, fingerprint


def signer(message: bytes, signature: bytes, trust: tuple[str, str] | None = None) -> str | None:
    """The signing key's fingerprint, if the signature holds and (allowed-signers file, name) accepts the key."""
    check = ["verify", "-f", trust[0], "-I", trust[1]] if trust else ["check-novalidate"]
    with _as_file(signature) as path:
        done = _keygen(["-Y", *check, "-s", path], message)
    found = re.findall(r"SHA256:[\w+/]{43}", done.stdout.decode(errors="replace"))
    return str(found[-1]) if done.returncode == 0 and found else None  # the last: a name can look like one


def _keygen(
    arguments: list[str], message: bytes, environment: dict[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["ssh-keygen", *arguments, "-n", NAMESPACE],
            input=message,
            capture_output=True,
            env=environment,
            start_new_session=True,  # no terminal, so it cannot prompt over the console
            timeout=_WAIT_SECONDS,
        )
    except FileNotFoundError:
        raise ReviewError(
            "ssh-keygen was not found; install OpenSSH 8.2 or later (openssh-client on Debian and Ubuntu)"
        ) from None
    except subprocess.TimeoutExpired:
        raise ReviewError(f"ssh-keygen did not answer in {_WAIT_SECONDS} seconds") from None


def _output(*command: str) -> str:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout).strip()


@contextmanager
def _as_file(data: bytes) -> Iterator[str]:
    try:
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(data)
            yield file.name
    except OSError as error:
        raise ReviewError(f"ssh-keygen could not be run: {os_cause(error)}") from None
