"""Reading the keys of a policy file. A slip must never quietly loosen the rules, so each is an error."""

import os
import re
from collections.abc import Callable

from .. import limits
from ..claims.levels import Level, parse_level
from ..claims.quoting import quote_name
from ..claims.toml_files import parse_toml
from ..errors import InputError, ReviewError
from ..jsonio import Json, decode
from ..storage import read_file
from ..wording import suggestion


def read_settings(file: str) -> Json:
    text = decode(read_file(file, limits.POLICY_BYTES), file)
    settings: Json = {}
    for key, value in parse_toml(text, file).items():
        if key not in _READERS:
            hint = suggestion(key.lower(), _READERS) or f"; the keys are {', '.join(_READERS)}"
            raise InputError(file, f"{quote_name(key)} is not a known key{hint}", _line(text, key))
        try:
            settings[key] = _READERS[key](value)
        except ReviewError as error:
            raise InputError(
                file, f"`{key}` is {quote_name(value)}; {error}", _line(text, key)
            ) from None
    if "allowed_signers" in settings:
        path = os.path.expanduser(settings["allowed_signers"])
        settings["allowed_signers"] = os.path.join(os.path.dirname(file), path)
    return settings


def _line(text: str, key: str) -> int:
    place = re.search(rf"""(?m)^[ \t\["']*{re.escape(key)}(?![\w-])""", text)
    return text.count("\n", 0, place.start()) + 1 if place else 1


def _path(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ReviewError("give the path of a file, in quotes")
    return value.replace("\\", "/")


def _count(value: object) -> int:
    if type(value) is not int or value < 1:
        raise ReviewError("give a whole number of 1 or more, without quotes")
    return value


def _level(value: object) -> Level:
    return parse_level(value if isinstance(value, str) else "")


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ReviewError("give true or false, without quotes")
    return value


_READERS: dict[str, Callable[[object], object]] = {
    "allowed_signers": _path,
    "approvals": _count,
    "min_level": _level,
    "strict": _switch,
    "require_replay": _switch,
}
