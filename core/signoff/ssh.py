"""Making and checking SSH signatures, through the system's ssh-keygen."""

import os
import re
import selectors
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from ..errors import ReviewError, os_cause
from .keys import Key

NAMESPACE = "circuit-review-signoff"
_WAIT_SECONDS = 60  # long enough to touch a hardware key
_PROMPT = re.compile(rb"Enter (passphrase|PIN)[^\n]*: \Z")


class Secret(StrEnum):
    PASSPHRASE = "passphrase"
    PIN = "PIN"


class LockedKeyError(ReviewError):
    """Ask for the secret, and sign again."""

    def __init__(self, message: str, secret: Secret) -> None:
        super().__init__(message)
        self.secret = secret


class Answer(NamedTuple):
    """What ssh-keygen made of a signature."""

    holds: bool
    output: str
    complaints: list[str]  # about the allowed-signers file, each as `LINE: reason`

    @property
    def fingerprint(self) -> str | None:
        found: list[str] = re.findall(r"SHA256:[\w+/]{43}", self.output)
        return found[-1] if self.holds and found else None  # the last: a name can look like one


def sign(message: bytes, key: Key, secrets: Mapping[Secret, str]) -> tuple[bytes, str]:
    """An armoured signature, and the fingerprint of the key that made it."""
    # The message goes in a file, because standard input is where a passphrase or a PIN is read.
    with _private_folder(key.program) as folder:
        (folder / "message").write_bytes(message)
        (folder / "key.pub").write_text(key.public or "", errors="replace")
        key_file = key.path or str(folder / "key.pub")
        command = [
            key.program,
            "-Y",
            "sign",
            "-n",
            NAMESPACE,
            "-f",
            key_file,
            str(folder / "message"),
        ]
        complaint = _run_signer(command, key, secrets).replace(f"{folder}/", "")
        signature_file = folder / "message.sig"
        signature = signature_file.read_bytes() if signature_file.exists() else b""
    fingerprint = signing_key(message, signature)
    if fingerprint:
        return signature, fingerprint
    if "incorrect passphrase" in complaint and secrets:  # its words for a wrong PIN, too
        secret = Secret.PIN if Secret.PIN in secrets else Secret.PASSPHRASE
        raise LockedKeyError(f"the {secret} is wrong", secret)
    if key.path and "No such file" in complaint:  # its words for a file that is no key
        complaint = "it is not an SSH private key, nor a public one that the agent holds"
    raise ReviewError(
        f"{os.path.basename(key.program)} could not sign with {key.name}: {complaint}"
    )


def signing_key(message: bytes, signature: bytes) -> str | None:
    """The key's fingerprint, if the signature holds. It says nothing of trust."""
    return ask(["check-novalidate", "-n", NAMESPACE], signature, message).fingerprint


def ask(
    arguments: list[str], signature: bytes, message: bytes = b"", signers: bytes | None = None
) -> Answer:
    """Run `ssh-keygen -Y` on a signature, with `signers` as the allowed-signers file."""
    with _private_folder("ssh-keygen") as folder:
        (folder / "signature").write_bytes(signature)
        command = ["ssh-keygen", "-Y", *arguments, "-s", str(folder / "signature")]
        if signers is not None:
            (folder / "signers").write_bytes(signers)
            command += ["-f", str(folder / "signers")]
        done = subprocess.run(command, input=message, capture_output=True, timeout=_WAIT_SECONDS)
    place = re.escape(str(folder / "signers"))
    complaints = re.findall(rf"{place}:(\d+: [^\r\n]*)", done.stderr.decode(errors="replace"))
    return Answer(done.returncode == 0, done.stdout.decode(errors="replace"), complaints)


def _run_signer(command: list[str], key: Key, secrets: Mapping[Secret, str]) -> str:
    """Run it to its end, and return what it said."""
    with subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=_environment(secrets),
        start_new_session=True,  # no terminal, so it cannot prompt over the console
    ) as process:
        try:
            said = _answer_prompts(process, key, secrets)
            process.wait(_WAIT_SECONDS)
        finally:
            # Before its input closes: it would try an empty PIN, and a key allows few wrong ones.
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    text = re.sub(r"Signing file .*|@", "", said.decode(errors="replace"))
    return " ".join(text.split())


def _answer_prompts(
    process: subprocess.Popen[bytes], key: Key, secrets: Mapping[Secret, str]
) -> bytes:
    """A secret is sent only when asked for, and stays out of the arguments, the environment and the disk."""
    assert process.stdin and process.stderr
    said = b""
    with selectors.DefaultSelector() as selector:
        selector.register(process.stderr, selectors.EVENT_READ)
        while selector.select(_WAIT_SECONDS):
            chunk = process.stderr.read(4096)
            if not chunk:
                return said
            said += chunk
            prompt = _PROMPT.search(said)
            if prompt:
                secret = Secret(prompt[1].decode())
                if not secrets.get(secret):
                    raise LockedKeyError(f"{key.name} needs its {secret}", secret)
                process.stdin.write(secrets[secret].encode("utf-8", "replace") + b"\n")
                said = said[: prompt.start()]
    raise subprocess.TimeoutExpired(key.program, _WAIT_SECONDS)


def _environment(secrets: Mapping[Secret, str]) -> dict[str, str]:
    """Prompts come to us, unless the user has chosen a program to ask them."""
    if os.environ.get("SSH_ASKPASS") and not secrets:
        return dict(os.environ)
    graphical = ("DISPLAY", "WAYLAND_DISPLAY", "SSH_ASKPASS")
    kept = {name: value for name, value in os.environ.items() if name not in graphical}
    return kept | {"SSH_ASKPASS_REQUIRE": "never"}


@contextmanager
def _private_folder(program: str) -> Iterator[Path]:
    """A fresh folder for one run of `program`, whose failures become messages."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    except subprocess.TimeoutExpired:
        raise ReviewError(f"{program} did not answer in {_WAIT_SECONDS} seconds") from None
    except OSError as error:
        if error.filename == "ssh-keygen":
            advice = "install OpenSSH 8.2 or later (openssh-client on Debian and Ubuntu)"
            raise ReviewError(f"ssh-keygen was not found; {advice}") from None
        if error.filename == program:
            raise ReviewError(
                f"git's gpg.ssh.program, {program}, cannot be run: {os_cause(error)}"
            ) from None
        raise ReviewError(
            f"a temporary file for {program} cannot be written: {os_cause(error)}"
        ) from None
