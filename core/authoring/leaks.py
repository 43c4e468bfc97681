"""What must not enter a bundle in a file that is copied word for word, or that lies there already."""

import html
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate
from urllib.parse import unquote_to_bytes

from .. import limits
from ..bundle.archives import unpacked
from ..errors import InputError
from ..jsonio import as_utf8
from ..privacy import find_secrets, home_folder_line, plain_ascii
from ..storage import read_file

_SHORTEST_TELLING_PROMPT = 10  # letters; anything shorter turns up by chance
_FEW_PARTS = 200  # up to here, one search for each is quicker than one step for each letter
# A chat's template is not what is private in it: each turn is.
_TURN_OR_LINE = r"<[^<>\s]+>|\[/?[A-Z_]+\]|\n"
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())
# As tokenizers and JSON write them.
_SPACES = (rb"\n", rb"\u0120", rb"\u2581", "Ġ".encode(), "▁".encode())

_COPIED = "and would be copied into the bundle"
_HOLDS_A_SECRET = f"holds a secret ({{kind}}), {_COPIED}; take it out"
_NAMES_A_HOME = f"names a home folder, {_COPIED}; use a relative path"
_HOLDS_A_PROMPT = (
    f"holds a prompt, {_COPIED}. Take the prompt out, or publish it with "
    "--public-prompt (a graph's) or `pairs_public = true` (the pairs')"
)


class _PromptParts:
    """Finds any of many parts, in a time that does not grow with their number."""

    def __init__(self, parts: set[bytes]) -> None:
        self.parts = parts
        self._sizes: dict[bytes, set[int]] = {}  # by how a part starts
        for part in parts:
            self._sizes.setdefault(part[:_SHORTEST_TELLING_PROMPT], set()).add(len(part))

    def find(self, letters: bytes) -> int:
        """Where one of them starts, or -1."""
        if len(self.parts) <= _FEW_PARTS:
            return max(map(letters.find, self.parts))
        for start in range(len(letters)):
            for size in self._sizes.get(letters[start : start + _SHORTEST_TELLING_PROMPT], ()):
                if letters[start : start + size] in self.parts:
                    return start
        return -1


def refuse_private(files: dict[str, bytes], prompts: set[str]) -> None:
    """Raises `InputError` for the first file with a secret, a home folder or a prompt in it."""
    telling = _PromptParts(_telling_parts(prompts))
    for path, data in files.items():
        found = _private_part(data, telling)
        if found:
            raise InputError(path, *found)
        for member in unpacked(io.BytesIO(data), path):
            found = _private_part(member.read(), telling)
            if found:
                raise InputError(path, f"once unpacked, {found[0]}")


def refuse_kept_prompts(paths: Iterable[str], prompts: set[str]) -> None:
    """For the files that an author has put in the bundle's folder, which packing keeps."""
    telling = _PromptParts(_telling_parts(prompts))
    for path in paths:
        for text in _readings(read_file(path, limits.DOCUMENT_BYTES)):
            line = _prompt_line(text, telling)
            if line:
                cause = "holds a private prompt, and lies in the bundle's folder; move it out"
                raise InputError(path, cause, line)


def refuse_beside_prompts(path: str, data: bytes, prompts: Collection[str]) -> None:
    """For a file that is copied because its prompts are public: their column of paths need not be."""
    for breaks, kind in find_secrets(data):
        raise InputError(path, _HOLDS_A_SECRET.format(kind=kind), breaks + 1)
    line = home_folder_line(as_utf8(data, path))
    # Prompts may be about home folders, and the author has chosen to publish them.
    if line and not home_folder_line("\n".join(prompts).encode("utf-8", "replace")):
        raise InputError(path, _NAMES_A_HOME, line)


def _telling_parts(prompts: set[str]) -> set[bytes]:
    """Most of a prompt is enough, in any case or spacing: a list of its tokens tells as much."""
    turns = {turn for prompt in prompts for turn in re.split(_TURN_OR_LINE, prompt)}
    parts = set()
    for text in prompts | turns:
        for spelling in (text.encode(), json.dumps(text).encode(), text.encode("utf-16-le")):
            letters = _letters(spelling)
            size = max(len(letters) * 3 // 4, _SHORTEST_TELLING_PROMPT)
            if len(letters) >= size:
                parts |= {letters[:size], letters[-size:]}
    return parts


def _private_part(data: bytes, telling: _PromptParts) -> tuple[str, int] | None:
    """The cause and its line."""
    for breaks, kind in find_secrets(data):
        return _HOLDS_A_SECRET.format(kind=kind), breaks + 1
    for text in _readings(data):
        line = _prompt_line(text, telling)
        if line:
            return _HOLDS_A_PROMPT, line
        line = home_folder_line(text)
        if line:
            return _NAMES_A_HOME, line
    return None


def _prompt_line(text: bytes, telling: _PromptParts) -> int | None:
    if not telling.parts:
        return None
    start = telling.find(_letters(text))
    if start < 0:
        return None
    line_ends = accumulate(len(_letters(line)) for line in text.split(b"\n"))
    return 1 + sum(end <= start for end in line_ends)


def _readings(data: bytes) -> Iterator[bytes]:
    """The data as it is, and with its escapes and markup undone."""
    yield data
    plain = plain_ascii(data)
    if plain != data:
        yield plain
    untagged = re.sub(rb"<[^<>\n]*>", b"", plain)
    for text in dict.fromkeys((plain, untagged)):  # with tags too, since attributes hold text
        unescaped = unquote_to_bytes(re.sub(rb"&#?\w{1,8};", _entity_text, text))
        if unescaped != plain:
            yield unescaped


def _entity_text(entity: re.Match[bytes]) -> bytes:
    return html.unescape(entity[0].decode()).encode()


def _letters(data: bytes) -> bytes:
    for space in _SPACES:
        data = data.replace(space, b"")
    return data.translate(None, _NOT_LETTERS).lower()
