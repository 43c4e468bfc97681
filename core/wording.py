"""Small helpers for messages."""

from collections.abc import Iterable
lazy from difflib import get_close_matches


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def suggestion(word: str, known: Iterable[str]) -> str:
    return "".join(f"; did you mean {match}?" for match in get_close_matches(word, list(known), 1))
