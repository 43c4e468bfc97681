"""What counts as a secret or as private text, and how data is made safe to repeat."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

REDACTED = "[redacted]"

# A word also starts after a JSON escape such as \n, whose last character is a letter.
_START = r"(?:^|[^A-Za-z0-9]|\\[bfnrt]|\\u[0-9a-fA-F]{4})"
_GAP = r"""[\s"'=:(\\\]]{1,8}"""
_SK_KEY = r"sk-(?:[A-Za-z0-9]{16}|[A-Za-z0-9_-]*[A-Za-z0-9]{20}|(?:ant|proj|svcacct|admin)-[\w-]{20})"
SECRET_PATTERNS = {
    "sentinel": r"SYNTHETIC_[A-Z0-9_]+_SENTINEL",
    "Hugging Face token": _START + r"(?:hf|api_org)_[A-Za-z0-9]{30}",
    "Anthropic key": _START + r"sk-ant-[\w-]{20}",
    "OpenAI key": _START + _SK_KEY,
    # Forty hex digits alone are a git commit, so this one needs its context.
    "Weights & Biases key": r"wandb_v1_\w{30}|(?i:wandb[_.-]?(?:api[_-]?)?(?:key|token)|wandb[. ]login(?:\(key| --\w+)?"
    + r"|api\.wandb\.ai\s+login\s+\S+\s+password)"
    + _GAP
    + r"(?:local-)?[0-9a-f]{40}",
    "GitHub token": _START + r"(?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{22})",
    "AWS key": _START
    + r"A[KS]IA[0-9A-Z]{16}(?:[^A-Za-z0-9+/]|$)|(?i:secret_?access_?key)"
    + _GAP
    + r"(?:[A-Za-z0-9+]|\\?/){40}",
    "Google key": _START + r"(?:AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w-]{30})",
    "private key": r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----",
}
PRIVATE_NEEDLES = {
    "a home folder": r"/Users/|/home/[^/\s]+/|(?i:[A-Z]:\\+Users\\)",
    "a private path": r"src/ai_workflow|Library/Application Support/Google",
    "a raw body": r"model_weights_blob|raw_activation_tensor|(?:proprietary_prompt|hidden_chain_of_thought"
    + r"|provider_payload)_body",
    "an API key": _START + _SK_KEY,
}
_SECRET = "|".join(SECRET_PATTERNS.values())
_NEEDLE = "|".join(PRIVATE_NEEDLES.values())
_ABSOLUTE_PATH = r"""^(?:/[\w.-]+[/.]\w|~/|[A-Za-z]:[\\/]\w|\\\\\w)|file:/|[\s"'=(]/[\w.-]+/[\w.-]"""
_ESCAPED_ASCII = r"\\u00[2-7]"
_END_OF_RUN = r"</(?:\w:)?t></(?:\w:)?r>"  # Office files cut their text wherever its style changes


@cache
def _compiled(pattern: str) -> Any:
    # RE2 runs every alternative in one linear pass, and releases the GIL while it does.
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = True
    return re2.compile(pattern.encode(), options)


def _kind(patterns: dict[str, str], data: bytes) -> str | None:
    return next((kind for kind, pattern in patterns.items() if _compiled(pattern).search(data)), None)


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def plain_ascii(data: bytes) -> bytes:
    """The data with its ASCII text whole, though stored in UTF-16 or UTF-32, as JSON escapes or as styled runs."""
    data = re.sub(rb"\\u00([2-7][0-9a-fA-F])", lambda code: bytes([int(code[1], 16)]), data.replace(b"\0", b""))
    return re.sub(rf"{_END_OF_RUN}(?:<[^<>\n]*>)+".encode(), b"", data)


def find_secrets(data: bytes) -> Iterator[tuple[int, str]]:
    """Yield (line breaks before it, kind) for each secret."""
    if not _compiled(rf"{_SECRET}|\x00|{_ESCAPED_ASCII}|{_END_OF_RUN}").search(data):
        return
    plain = plain_ascii(data)
    for view in (data,) if plain == data else (data, plain):
        line = position = 0
        for match in _compiled(_SECRET).finditer(view):
            line += view.count(b"\n", position, match.start() + 1)
            position = match.start() + 1
            yield line, _kind(SECRET_PATTERNS, match.group()) or "secret"


def secret_kind(text: str) -> str | None:
    return next((kind for _, kind in find_secrets(_encoded(text))), None)


def needle_kind(text: str) -> str | None:
    data = _encoded(text)
    return _kind(PRIVATE_NEEDLES, data) if _compiled(_NEEDLE).search(data) else None


def home_folder_line(data: bytes) -> int | None:
    found = _compiled(r"(?:^|[^\w.-]|\\n)(?:" + PRIVATE_NEEDLES["a home folder"] + ")").search(data)  # not in a URL
    return data.count(b"\n", 0, found.end()) + 1 if found else None


def may_hold_needle(json_text: bytes) -> bool:
    """A quick look at undecoded JSON: False means that no key or value in it is private."""
    return bool(_compiled(rf"{_NEEDLE}|prompt_body|{_ESCAPED_ASCII}|\\/").search(json_text))


@lru_cache(maxsize=8192)
def redact(text: str) -> str:
    """A value from a bundle, or `REDACTED` in place of all of it: what is private rarely ends with the match."""
    found = _compiled(f"{_SECRET}|{_NEEDLE}|{_ABSOLUTE_PATH}").search(_encoded(text))
    return REDACTED if found or ("\0" in text and secret_kind(text)) else text


def scrub(text: str) -> str:
    """A message or a path that the user typed, without the words that hold a secret."""
    if not re.search(r"[\w-]{19}|PRIVATE KEY", text) or not secret_kind(text):  # the first test spares loading RE2
        return text
    cleaned = re.sub(r"[^\s/]+", lambda word: REDACTED if secret_kind(word[0]) else word[0], text)
    return REDACTED if secret_kind(cleaned) else cleaned


def quote(value: object) -> str:
    """How a message names a value: short scalars as they are, anything else by its type."""
    if isinstance(value, str):
        text = redact(value)
        return f'"{text[:77]}…"' if len(text) > 80 else f'"{text}"'
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
        return str(value)
    return type_name(value)


def type_name(value: object) -> str:
    names = {str: "text", bool: "a boolean", int: "a whole number", float: "a number", list: "a list"}
    return "null" if value is None else names.get(type(value), "an object")


def visible(text: str) -> str:
    """Spell out control, bidi and other unprintable characters, so that data cannot steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
