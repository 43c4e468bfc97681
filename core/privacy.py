"""What counts as a secret or as private text, and how data is made safe to repeat."""

import os
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

lazy import re2

REDACTED = "[redacted]"

# A word also starts after a JSON escape such as \n, whose last character is a letter.
_JSON_ESCAPE = r"\\[bfnrt]|\\u[0-9a-fA-F]{4}"
_START = rf"(?:^|[^A-Za-z0-9]|{_JSON_ESCAPE})"
# For prefixes that turn up in images.
_START_OUTSIDE_BASE64 = rf"(?:^|[^A-Za-z0-9+/]|{_JSON_ESCAPE})"
_GAP = r"""[\s"'=:(\\\]]{1,8}"""
_SLASH = r"\\?/"  # JSON may escape it


def _either(*patterns: str) -> str:
    return "(?:" + "|".join(patterns) + ")"


_SK_KEY = "sk-" + _either(
    r"[A-Za-z0-9]{16}",
    r"[\w-]*[A-Za-z0-9]{20}",
    r"(?:ant|proj|svcacct|admin)-[\w-]{20}",
)
_WANDB_CONTEXT = _either(
    r"wandb[_.-]?(?:api[_-]?)?(?:key|token)",
    r"wandb[. ]login(?:\(key| --\w+)?",
    r"api\.wandb\.ai\s+login\s+\S+\s+password",
)
_GITLAB_PREFIX = r"(?:gl(?:pat|oas|dt|rtr?|cbt|ptt|ft|imt|agent|soat|ffct|wt)-|GR1348941)"
SECRET_PATTERNS = {
    "sentinel": r"SYNTHETIC_[A-Z0-9_]+_SENTINEL",
    "Hugging Face token": _either(
        _START + r"(?:hf|hf_oauth|hf_jwt|api_org)_[A-Za-z0-9]{30}",
        _START + r"hf_(?:oauth|jwt)_eyJ[\w.-]{30}",
    ),
    "Anthropic key": _START + r"sk-ant-[\w-]{20}",
    "OpenAI key": _START + _SK_KEY,
    "Weights & Biases key": _either(
        r"wandb_v1_\w{30}",
        # Forty hex digits alone are a git commit, so this one needs its context.
        f"(?i:{_WANDB_CONTEXT}){_GAP}" + r"(?:local-)?[0-9a-f]{40}",
    ),
    "GitHub token": _either(
        _START + r"gh[pousr]_[A-Za-z0-9]{36}",
        _START + r"ghs_(?:\d+_|(?:[A-Za-z0-9]+_)?eyJ)[\w.-]{30}",
        _START + r"github_pat_\w{22}",
    ),
    "GitLab token": _START + _GITLAB_PREFIX + r"[\w-]{20}",
    "AWS key": _either(
        _START + r"A[KS]IA[0-9A-Z]{16}(?:[^A-Za-z0-9+/]|$)",
        r"(?i:secret_?access_?key)" + _GAP + r"(?:[A-Za-z0-9+]|\\?/){40}",
    ),
    "Amazon Bedrock key": _either(
        _START_OUTSIDE_BASE64 + r"ABSK[A-Za-z0-9+/\\]{80}",
        r"bedrock-api-key-[A-Za-z0-9+/]{40}",
    ),
    "Google key": _either(
        _START + r"AIza[\w-]{35}",
        _START + r"AQ\.[\w-]{40}",
        _START + r"GOCSPX-[\w-]{28}",
        _START + r"ya29\.(?:[a-z]\.)?[\w-]{30}",
        _START_OUTSIDE_BASE64 + "1" + _SLASH + _SLASH + r"0[\w-]{40}",  # an OAuth refresh token
    ),
    "private key": r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----",
}
# Each is too long to turn up in a random key by chance.
_PLACEHOLDER = _either(
    r"(?i:x{8}|example|placeholder|redacted|changeme|replace[_-]?me|(?:api|key|token)[_-]?here)",
    r"[_-](?:your|YOUR|Your)(?:[_-]|(?i:api|key|token))",
    r"0{16}",
    r"^\W?[a-z]{1,15}(?:[_-][a-z]{1,15}){3,}[_-]?$",  # plain words
)

_HOME_FOLDER = r"/Users/|/home\d*/[^/\s]+/|(?i:[A-Z]:\\+Users\\)"
PRIVATE_NEEDLES = {
    "a home folder": rf"""{_HOME_FOLDER}|(?:^|[\s"'=:(]|{_JSON_ESCAPE})/root/""",
    "a private path": r"src/ai_workflow|Library/Application Support/Google",
    "a raw body": _either(
        "model_weights_blob",
        "raw_activation_tensor",
        "(?:proprietary_prompt|hidden_chain_of_thought|provider_payload)_body",
    ),
    "an API key": _START + _SK_KEY,
}

# In a copied file, a home folder counts only in an absolute path: not in a web address, nor after a variable.
_OUTSIDE_WORD = rf"(?:^|[^\w.-]|{_JSON_ESCAPE})"
_BEFORE_ROOT = rf"(?:^|[^\w./\\<*~)}}\]-]|{_JSON_ESCAPE}|(?:file|s?ftp|ssh|smb|nfs)://[\w.@:-]*)"
_END_OF_NAME = r"(?:[^\w-]|$)"
_HOME_IN_A_FILE = _either(
    _OUTSIDE_WORD + _either(_HOME_FOLDER),
    rf"{_BEFORE_ROOT}(?:{_SLASH}[\w.@+-]+)*{_SLASH}(?:homes?\d*|[Uu]sers\d*){_SLASH}[\w\x80-\xff]",
    rf"{_BEFORE_ROOT}{_SLASH}root(?:[^\w.-]|$)",
    r"\\wsl(?:\$|\.localhost)\\+[\w.-]+\\+home\\",
)
_NOBODYS_HOME = ("/tmp", "~")  # what containers and accounts without a home give

_SECRET = "|".join(SECRET_PATTERNS.values())
_NEEDLE = "|".join(PRIVATE_NEEDLES.values())
_ABSOLUTE_PATH = (
    r"""^(?:/[\w.-]+[/.]\w|~/|[A-Za-z]:[\\/]\w|\\\\\w)|file:/|[\s"'=(]/[\w.-]+/[\w.-]"""
)
_ESCAPED_ASCII = r"\\u00[2-7]"
_END_OF_RUN = r"</(?:\w:)?t></(?:\w:)?r>"  # Office files cut their text wherever its style changes
# Most files hold no key, and a looser pattern shows that sooner: it asks for no start of a word,
# and for only 16 characters of the run that ends a key.
_SECRET_HINT = re.sub(r"\{[2-9]\d\}(?=[|)])", "{16}", _SECRET).replace(_START, "")
_WORTH_A_SCAN = rf"{_SECRET_HINT}|\x00|{_ESCAPED_ASCII}|{_END_OF_RUN}"
# Every key has a long run, and one that is random is not all short words in lower case.
_MAY_BE_A_KEY = r"(?=[\w-]{19})[a-z_-]{0,18}(?:[A-Z0-9]|[a-z]{16})|PRIVATE KEY|(?i:access_?key)"
_NEEDLE_OR_PATH = f"{_NEEDLE}|{_ABSOLUTE_PATH}"


@cache
def _compiled(pattern: str) -> Any:
    # RE2 runs every alternative in one linear pass, and releases the GIL while it does.
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = True
    return re2.compile(os.fsencode(pattern), options)


def _kind(patterns: dict[str, str], data: bytes) -> str | None:
    return next(
        (kind for kind, pattern in patterns.items() if _compiled(pattern).search(data)), None
    )


def _is_placeholder(found: bytes) -> bool:
    """Whether a match only stands for a key, as in `hf_xxxx…` or `sk-your-key-here`."""
    key = found.split()[-1]  # a login name may come before it
    return b"_SENTINEL" not in key and bool(_compiled(_PLACEHOLDER).search(key))


def _real_matches(pattern: str, data: bytes) -> Iterator[Any]:
    match = _compiled(pattern).search(data)
    while match:
        if not _is_placeholder(match.group()):
            yield match
        # The character that ends one key may be the one that starts the next.
        match = _compiled(pattern).search(data, match.end() - 1)


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def plain_ascii(data: bytes) -> bytes:
    """The data with its ASCII text whole, though stored in UTF-16 or UTF-32, as JSON escapes or as styled runs."""
    data = re.sub(
        rb"\\u00([2-7][0-9a-fA-F])",
        lambda code: bytes([int(code[1], 16)]),
        data.replace(b"\0", b""),
    )
    return re.sub(rf"{_END_OF_RUN}(?:<[^<>\n]*>)+".encode(), b"", data)


def find_secrets(data: bytes) -> Iterator[tuple[int, str]]:
    """Yield (line breaks before it, kind) for each secret."""
    if not _compiled(_WORTH_A_SCAN).search(data):
        return
    plain = plain_ascii(data)
    for view in (data,) if plain == data else (data, plain):
        if not _compiled(_SECRET_HINT).search(view):
            continue
        line = position = 0
        for match in _real_matches(_SECRET, view):
            line += view.count(b"\n", position, match.start() + 1)
            position = match.start() + 1
            yield line, _kind(SECRET_PATTERNS, match.group()) or "secret"


def secret_kind(text: str) -> str | None:
    return next((kind for _, kind in find_secrets(_encoded(text))), None)


def needle_kind(text: str) -> str | None:
    data = _encoded(text)
    if not _compiled(_NEEDLE).search(data):
        return None
    kind = _kind(PRIVATE_NEEDLES, data)
    if kind == "an API key" and not any(_real_matches(PRIVATE_NEEDLES[kind], data)):
        return None
    return kind


def home_folder_line(data: bytes) -> int | None:
    """The first line that names a home folder. It knows this user's own, so no check may depend on it."""
    home = os.path.expanduser("~")
    spellings = {home.rstrip("/"), os.path.realpath(home).rstrip("/")}
    own_homes = [
        _OUTSIDE_WORD + re.escape(path).replace("/", _SLASH) + _END_OF_NAME
        for path in sorted(spellings)
        if home not in _NOBODYS_HOME and path
    ]
    found = _compiled(_either(_HOME_IN_A_FILE, *own_homes)).search(data)
    return data.count(b"\n", 0, found.start() + 1) + 1 if found else None


def may_hold_needle(json_text: bytes) -> bool:
    """A quick look at undecoded JSON: False means that no key or value in it is private."""
    return bool(_compiled(rf"{_NEEDLE}|prompt_body|{_ESCAPED_ASCII}|\\/").search(json_text))


@lru_cache(maxsize=8192)
def redact(text: str) -> str:
    """A value from a bundle, or `REDACTED` in place of all of it: what is private rarely ends with the match."""
    data = _encoded(text)
    if _compiled(_NEEDLE_OR_PATH).search(data):
        return REDACTED
    if not _compiled(_WORTH_A_SCAN).search(data):
        return text
    # Even a placeholder is withheld here.
    return REDACTED if _compiled(_SECRET).search(data) or secret_kind(text) else text


def scrub(text: str) -> str:
    """A message or a path that the user typed, without the words that hold a secret."""
    # The first test spares loading RE2.
    if not re.search(_MAY_BE_A_KEY, text) or not secret_kind(text):
        return text
    cleaned = re.sub(r"[^\s/]+", lambda word: REDACTED if secret_kind(word[0]) else word[0], text)
    return REDACTED if secret_kind(cleaned) else cleaned


def without_homes(text: str) -> str:
    """As `scrub`, and each path in a home folder starts with `~`, or keeps only its last name."""
    text = scrub(text)
    if "/" not in text and "\\" not in text:  # this spares loading RE2
        return text
    return re.sub(r"\S+", lambda word: _without_home(word[0]), text)


def _without_home(word: str) -> str:
    if not home_folder_line(_encoded(word)):
        return word
    own_home = os.path.join(os.path.expanduser("~"), "")
    shortened = re.sub(rf"(?<![\w./]){re.escape(own_home)}", "~/", word)
    if not home_folder_line(_encoded(shortened)):
        return shortened
    *folders, last = re.split(r"[/\\]+", word)
    names_a_file = home_folder_line(_encoded("/".join(folders)))  # else `last` is the user
    return f"{REDACTED}/{last}" if names_a_file else REDACTED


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
    names = {
        str: "text",
        bool: "a boolean",
        int: "a whole number",
        float: "a number",
        list: "a list",
    }
    return "null" if value is None else names.get(type(value), "an object")


def visible(text: str) -> str:
    """Spell out control, bidi and other unprintable characters, so that data cannot steer a terminal."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )
