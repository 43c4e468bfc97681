"""Finding the reviewer's key, as git would."""

import os
import shlex
import subprocess
from typing import NamedTuple

from ..errors import InputError, ReviewError
from ..storage import is_inside

_WAIT_SECONDS = 10


class Key(NamedTuple):
    name: str
    program: str  # ssh-keygen, or one that signs in its place
    path: str | None = None
    public: str | None = None  # of a key that only the agent or the program holds


def find_key(bundle: str, path: str | None = None) -> Key | None:
    """The named key, else git's SSH signing key, else the agent's first."""
    program = _command_setting("gpg.ssh.program", bundle) or "ssh-keygen"
    if "/" in program:
        program = _from_repository(program)
    if path:
        return _key_file(path, program)

    setting = _git("config", "--get", "user.signingkey")
    if setting and _git("config", "--get", "gpg.format") == "ssh":
        if _is_literal_key(setting):
            return Key(
                "git's signing key, from the agent", program, public=setting.removeprefix("key::")
            )
        return _key_file(_from_repository(setting), program)

    command = _command_setting("gpg.ssh.defaultKeyCommand", bundle)
    if command:
        return Key("the key from git's defaultKeyCommand", program, public=_default_key(command))

    held = _output("ssh-add", "-L").splitlines() if os.environ.get("SSH_AUTH_SOCK") else []
    if not held:
        return None
    comment = " ".join(held[0].split()[2:])
    return Key(f"the agent's key {comment}".strip(), program, public=held[0])


def git_identity() -> str:
    return _git("config", "--get", "user.email")


def _key_file(path: str, program: str) -> Key:
    path = os.path.expanduser(path)
    if not os.path.isfile(path):
        raise InputError(path, "there is no such key file")
    return Key(os.path.basename(path), program, path=os.path.abspath(path))


def _is_literal_key(text: str) -> bool:
    return text.startswith(("key::", "ssh-", "ecdsa-", "sk-")) and " " in text


def _default_key(command: str) -> str:
    try:
        first_line = _output(*shlex.split(command)).partition("\n")[0]
    except ValueError:  # an unclosed quote
        first_line = ""
    if not _is_literal_key(first_line):
        raise ReviewError(
            "git's gpg.ssh.defaultKeyCommand gave no key; mend it, or name one with --key"
        )
    return first_line.removeprefix("key::")


def _from_repository(path: str) -> str:
    """Git reads a relative path from the top of the working tree."""
    return os.path.join(_git("rev-parse", "--show-toplevel"), os.path.expanduser(path))


def _command_setting(name: str, bundle: str) -> str:
    """A repository that came inside the bundle must not choose what we run."""
    repository = _git("rev-parse", "--absolute-git-dir")
    scope = ["--global", "--includes"] if repository and is_inside(repository, bundle) else []
    return _git("config", *scope, "--get", name)


def _git(*arguments: str) -> str:
    return _output("git", *arguments)


def _output(*command: str) -> str:
    """Empty if the command fails."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_WAIT_SECONDS
        )
    except OSError, subprocess.TimeoutExpired:
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout).strip()
