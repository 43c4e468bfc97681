"""Reading the TOML that people type: claims, groups and the policy."""

import re
import tomllib

from ..errors import InputError
from ..jsonio import Json
from .quoting import quote_name

_PASTED = {
    "\xa0": "a no-break space; type a plain one",
    "“": 'a curly quote; type a straight one (")',
    "‘": "a curly quote; type a straight one (')",
}
# tomllib repeats a key as Python would write it, alone or in a tuple.
_REPEATED_KEY = re.compile(r"""(?:(?<=declare )|(?<=namespace )|(?<=key ))[('"].*['")]""")
# tomllib needs memory for the square of a dotted key's length.
_DEEP_KEY = re.compile(r"""(?m)^[ \t\[]*+(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+') *+\. *+){200}""")
_TOO_DEEP = "is not valid TOML: it nests too deeply"


def parse_toml(text: str, file: str) -> Json:
    if _DEEP_KEY.search(text):
        raise InputError(file, _TOO_DEEP, 1)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(file, _TOO_DEEP, 1) from None
    except ValueError as error:
        message = str(error).partition("; use sys.")[0]
    place = re.search(r" \(at (?:line (\d+), column (\d+)|end of document)\)$", message)
    cause = _REPEATED_KEY.sub(_safe_key, message[: place.start()] if place else message)
    cause = cause[0].lower() + cause[1:]
    if place and place[1]:
        line, column = int(place[1]), int(place[2])
        character = text.split("\n")[line - 1][column - 1 : column]
        if character in _PASTED:
            cause = f"column {column} has {_PASTED[character]}"
    else:
        line = text.rstrip().count("\n") + 1
    raise InputError(file, f"is not valid TOML: {cause}", line)


def _safe_key(key: re.Match[str]) -> str:
    return quote_name(re.sub(r"""['"], ['"]""", ".", key[0]).strip("(),'\""))
