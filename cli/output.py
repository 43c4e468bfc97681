"""Everything that the command line prints goes through here."""

import io
import os
import sys
from contextlib import suppress

lazy from rich.color import ColorSystem

from circuit_review.core.errors import ReviewError
from circuit_review.core.privacy import scrub, visible, without_homes
from circuit_review.tui.views.glyphs import to_ascii
lazy from circuit_review.tui.views.lines import Line

GREEN, RED, BOLD, DIM = "32", "31", "1", "2"


def _locale_encoding() -> str:
    """As `locale.getencoding`, without the import."""
    return io.TextIOWrapper(io.BytesIO(), "locale").encoding


def needs_ascii() -> bool:
    encodings = (_locale_encoding(), getattr(sys.stdout, "encoding", None) or "utf-8")
    return bool(os.environ.get("CIRCUIT_REVIEW_ASCII")) or any(
        "utf" not in name.lower() for name in encodings
    )


def has_colour() -> bool:
    return (
        bool(sys.stdout and sys.stdout.isatty())
        and not os.getenv("NO_COLOR")
        and os.getenv("TERM") != "dumb"
    )


def plain(text: str) -> str:
    """Text that steers neither a terminal nor a CI runner, which obeys `##[` anywhere in a log."""
    return visible(scrub(text)).replace("##[", "##\\[")


def paint(text: str, code: str, colour: bool) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if colour else text


def write(text: str) -> None:
    if sys.stdout is None:
        raise ReviewError("standard output is closed")
    sys.stdout.write(to_ascii(text) if needs_ascii() else text)
    sys.stdout.flush()


def say(message: str) -> None:
    write(plain(message) + "\n")


def complain(message: str) -> None:
    if sys.stderr:
        with suppress(OSError):
            text = f"circuit-review: {plain(without_homes(message))}\n"
            sys.stderr.write(to_ascii(text) if needs_ascii() else text)


def page_width() -> int:
    try:
        return min(max(os.get_terminal_size().columns, 40), 120)
    except OSError:
        return 100


def show(lines: list[Line]) -> None:
    """Print a view that the console also draws."""
    colours = ColorSystem.STANDARD if has_colour() else None
    drawn = (
        "".join(s.style.render(s.text, color_system=colours) if s.style else s.text for s in each)
        for each in lines
    )
    write("".join(text.rstrip().replace("##[", "##\\[") + "\n" for text in drawn))
