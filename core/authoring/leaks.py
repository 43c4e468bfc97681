"""What must not enter a bundle in a file that is copied word for word."""

import html
import io
import json
import re
from collections.abc import Iterator
from itertools import accumulate
from urllib.parse import unquote_to_bytes

from ..bundle.archives import unpacked
from ..errors import InputError
from ..privacy import find_secrets, home_folder_line, plain_ascii

_SHORTEST_TELLING_PROMPT = 10  # letters; anything shorter turns up by chance
_TURN_OR_LINE = (
    r"<[^<>\s]+>|\[/?[A-Z_]+\]|\n"  # a chat's template is not what is private in it: each turn is
)
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())


def refuse_private(files: dict[str, bytes], prompts: set[str]) -> None:
    """Most of a prompt is enough, whatever its case, spacing or punctuation: a list of its tokens tells as much."""
    telling = set()
    for prompt in prompts | {part for each in prompts for part in re.split(_TURN_OR_LINE, each)}:
        for whole in map(
            _letters, (prompt.encode(), json.dumps(prompt).encode(), prompt.encode("utf-16-le"))
        ):
            size = max(len(whole) * 3 // 4, _SHORTEST_TELLING_PROMPT)
            telling |= {whole[:size], whole[-size:]} if len(whole) >= size else set()
    for path, data in files.items():
        if found := _private_part(data, telling):
            raise InputError(path, *found)
        for member in unpacked(io.BytesIO(data), path):
            if found := _private_part(member.read(), telling):
                raise InputError(path, f"once unpacked, {found[0]}")


def _private_part(data: bytes, telling: set[bytes]) -> tuple[str, int] | None:
    """The cause and its line."""
    for breaks, kind in find_secrets(data):
        return (
            f"holds a secret ({kind}), and would be copied into the bundle; take it out",
            breaks + 1,
        )
    for text in _readings(data):
        letters = _letters(text) if telling else b""
        if (at := max(map(letters.find, telling), default=-1)) >= 0:
            ends = accumulate(len(_letters(line)) for line in text.split(b"\n"))
            cause = (
                "holds a prompt, and would be copied into the bundle. Take the prompt out, or publish it with "
                "--public-prompt (a graph's) or `pairs_public = true` (the pairs')"
            )
            return cause, 1 + sum(end <= at for end in ends)
        if line := home_folder_line(text):
            return (
                "names a home folder, and would be copied into the bundle; use a relative path",
                line,
            )
    return None


def _readings(data: bytes) -> Iterator[bytes]:
    """The data as it is, and with escapes and markup undone. Tags are also kept, since their attributes hold text."""
    yield data
    if (plain := plain_ascii(data)) != data:
        yield plain
    untagged = re.sub(rb"<[^<>\n]*>", b"", plain)
    for text in (plain,) if untagged == plain else (plain, untagged):
        text = re.sub(
            rb"&#?\w{1,8};", lambda entity: html.unescape(entity[0].decode()).encode(), text
        )
        if (text := unquote_to_bytes(text)) != plain:
            yield text


def _letters(data: bytes) -> bytes:
    for spacing in (
        rb"\n",
        rb"\u0120",
        rb"\u2581",
        "Ġ".encode(),
        "▁".encode(),
    ):  # as tokenizers and JSON write it
        data = data.replace(spacing, b"")
    return data.translate(None, _NOT_LETTERS).lower()
