"""The allowed-signers file: whose keys count. ssh-keygen parses it, so its rules and reasons are ours."""

import base64
import codecs
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from .. import limits
from ..errors import InputError
from ..jsonio import as_utf8
from ..privacy import without_homes
from ..storage import read_file
from . import ssh

_NAMES = re.compile(r'^[ \t]*("[^"\n]*"|[^#\s]\S*)', re.MULTILINE)


class Distrust(NamedTuple):
    reason: str
    is_listed: bool  # the file has the key or the name: an expiry, a new key or a typo


@dataclass(frozen=True)
class Signers:
    file: str
    content: bytes

    def trusted_key(self, name: str, message: bytes, signature: bytes) -> str | None:
        """The key's fingerprint, if the signature holds and the file accepts the key for that name."""
        return self._verify(name, message, signature).fingerprint

    def distrust(self, name: str, message: bytes, signature: bytes) -> Distrust:
        """Why a signature that holds is not trusted."""
        owners = ssh.ask(["find-principals"], signature, signers=self.content)
        complaints = self._verify(name, message, signature).complaints or owners.complaints
        if complaints:
            reason, is_listed = f"{self.file}:{complaints[0]}", True
        elif owners.holds:
            names = ", ".join(owners.output.splitlines())
            reason, is_listed = f"{self.file} gives this key to {names}, not to {name}", True
        elif self._lists(name):
            reason, is_listed = f"{self.file} has another key for {name}", True
        else:
            reason, is_listed = f"{self.file} has no line `{name} KEY-TYPE KEY` for this key", False
        return Distrust(without_homes(reason), is_listed)

    def names_of(self, public_key: str) -> list[str]:
        """The names or patterns on the lines that hold this key. It is a hint, and grants nothing."""
        blob = public_key.split()[1:2]
        names: list[str] = []
        for line in self.content.decode(errors="replace").splitlines():
            field = _NAMES.match(line)
            if blob and field and blob[0] in line.split():
                names += field[1].strip('"').split(",")
        return names

    def _verify(self, name: str, message: bytes, signature: bytes) -> ssh.Answer:
        return ssh.ask(
            ["verify", "-n", ssh.NAMESPACE, "-I", name], signature, message, self.content
        )

    def _lists(self, name: str) -> bool:
        fields = _NAMES.findall(self.content.decode(errors="replace"))
        patterns = (pattern for field in fields for pattern in field.strip('"').split(","))
        return any(fnmatchcase(name, pattern) for pattern in patterns)


def load_signers(file: str) -> Signers:
    """Any line that cannot be parsed is an error: it may be that of a reviewer who has rejected."""
    data = as_utf8(read_file(file, limits.SMALL_FILE_BYTES), file)
    lines = (line.removeprefix(codecs.BOM_UTF8).strip() for line in data.splitlines())
    # OpenSSH 9.2 complains of a blank line, so each becomes a comment, which keeps the numbering.
    content = b"".join((line or b"#") + b"\n" for line in lines)
    faults = _faults(content)
    if faults:
        line, _, reason = faults[0].partition(": ")
        cause = f"ssh-keygen cannot read this line ({reason}); write it as `NAME [OPTIONS] KEY-TYPE KEY`"
        raise InputError(file, cause, int(line))
    return Signers(file, content)


@lru_cache(maxsize=1)
def _faults(content: bytes) -> list[str]:
    """ssh-keygen parses every line only when it searches for a key that none of them has."""
    key = _fields(b"ssh-ed25519", b"a key that nobody has".ljust(32))
    version = (1).to_bytes(4, "big")
    blob = b"SSHSIG" + version + _fields(key, ssh.NAMESPACE.encode(), b"", b"sha512", b"")
    signature = (
        b"-----BEGIN SSH SIGNATURE-----\n%b-----END SSH SIGNATURE-----\n" % base64.encodebytes(blob)
    )
    return ssh.ask(["find-principals"], signature, signers=content).complaints


def _fields(*values: bytes) -> bytes:
    """SSH's wire format."""
    return b"".join(len(value).to_bytes(4, "big") + value for value in values)
