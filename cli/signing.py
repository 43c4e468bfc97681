"""What `sign` and `reply` share: the user's name, and unlocking their key."""

import getpass
import sys
from collections.abc import Callable

from circuit_review.core.errors import ReviewError
from circuit_review.core.signoff.identity import own_name
from circuit_review.core.signoff.ssh import LockedKeyError, Secret
from circuit_review.core.signoff.store import Store

from .output import plain


def signer_name(typed: str | None, option: str, key: str | None, store: Store) -> str:
    if typed is not None:
        return typed
    name = own_name(key, store.allowed_signers)
    if not name:
        raise ReviewError(f"neither the signers nor git know your name; give it with {option}")
    return name


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdout and sys.stdin.isatty())


def unlock_and_sign[Written](sign: Callable[[dict[Secret, str]], Written]) -> Written:
    """A key may need a passphrase, a PIN or both. Each is asked for once."""
    secrets: dict[Secret, str] = {}
    while True:
        try:
            return sign(secrets)
        except LockedKeyError as error:
            if error.secret in secrets:
                raise
            secrets[error.secret] = _ask_for_secret(error)


def _ask_for_secret(error: LockedKeyError) -> str:
    if not can_ask():
        raise ReviewError(
            f"{error}, and there is no terminal to ask on; load the key with ssh-add"
        ) from None
    try:
        return getpass.getpass(f"{plain(str(error))}: ")
    except EOFError:
        raise ReviewError(f"no {error.secret} was given; nothing was signed") from None
