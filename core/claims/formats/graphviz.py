"""The Graphviz files that ACDC draws. A pen's width is clipped, so it is not read as a score."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...errors import InputError, ReviewError
from ..circuit import Circuit
from .builder import CircuitBuilder, refuse_too_many

_COMMENT = r"//[^\n]*+|\#[^\n]*+|/\*.*?(?:\*/|\Z)"
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
OPENING = re.compile(
    rf"(?:\s|(?>{_COMMENT}))*+(?:strict\s+)?(di)?graph\b[^{{\n,;]*+\s*+\{{",
    re.IGNORECASE | re.DOTALL,
)
_TOKEN = re.compile(
    rf"""(?P<skipped>\s+|{_COMMENT})
    |(?P<name>{_QUOTED}|<(?:[^<>]|<[^<>]*+>)*+>|[\w.]++)
    |(?P<attributes>\[(?:[^]"]|{_QUOTED})*+\])
    |(?P<mark>->|[{{}};,=-])
    |(?P<unknown>.)""",
    re.VERBOSE | re.DOTALL,
)
_INVISIBLE = re.compile(r'\bstyle\s*=\s*"?invis')


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


def read_graphviz(text: str, file: str) -> Circuit:
    opening = OPENING.match(text)
    if not opening or not opening[1]:
        raise ReviewError("is an undirected graph, and a circuit needs a `digraph`")
    refuse_too_many(text.count("->"))
    builder = CircuitBuilder()
    for source, target in _arrows(_tokens(text, file), file):
        try:
            builder.add(source.text.strip('"'), target.text.strip('"'))
        except ReviewError as error:
            raise InputError(file, str(error), target.line) from None
    return builder.circuit()


def _tokens(text: str, file: str) -> Iterator[_Token]:
    line = 1
    open_braces = 0
    closed = False
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or "unknown"
        if kind == "unknown":
            raise InputError(
                file, f"is not Graphviz as ACDC writes it: cannot read past `{match[0]}`", line
            )
        if kind != "skipped":
            if closed and match[0] != ";":
                raise InputError(file, "goes on after the end of its graph", line)
            open_braces += {"{": 1, "}": -1}.get(match[0], 0)
            closed = closed or (match[0] == "}" and open_braces == 0)
            yield _Token(kind, match[0], line)
        line += match[0].count("\n")
    if not closed:
        raise InputError(file, "is cut short: its graph has no closing brace", line)


def _arrows(tokens: Iterator[_Token], file: str) -> Iterator[tuple[_Token, _Token]]:
    # `a -> b -> c` is one statement, with one list of attributes.
    chain: list[tuple[_Token, _Token]] = []
    previous = next(tokens)
    for token in tokens:
        if token.text == "->":
            target = next(tokens)
            if previous.kind != "name" or target.kind != "name":
                raise InputError(file, "needs one name on each side of `->`", token.line)
            chain.append((previous, target))
            previous = target
            continue
        if token.text == "," and chain:
            raise InputError(file, "needs one name on each side of `->`", token.line)
        # Drawn only to steer the layout.
        if not (token.kind == "attributes" and _INVISIBLE.search(token.text)):
            yield from chain
        chain = []
        previous = token
