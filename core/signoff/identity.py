"""Who is at the keyboard, as the team's allowed-signers file would name them."""

import os
from contextlib import suppress
from fnmatch import fnmatchcase

from .. import limits
from ..errors import ReviewError
from ..storage import read_file
from .keys import Key, find_key, git_identity
from .signers import load_signers


def own_name(key_path: str | None, allowed_signers: str | None) -> str:
    """The name that the signers give to this user's key, or else git's email. It may be empty."""
    email = git_identity()
    names: list[str] = []
    if allowed_signers:
        with suppress(ReviewError):  # a fault in the key is reported when it is used to sign
            # Merely opening a bundle must run no command that a repository names.
            key = find_key(os.sep, key_path)
            names = load_signers(allowed_signers).names_of(_public_half(key)) if key else []
    if email and any(fnmatchcase(email, pattern) for pattern in names):
        return email
    return next((name for name in names if not set(name) & set("*?!")), email)


def _public_half(key: Key) -> str:
    if key.path is None:
        return key.public or ""
    path = key.path.removesuffix(".pub") + ".pub"
    return read_file(path, limits.SMALL_FILE_BYTES).decode(errors="replace")
