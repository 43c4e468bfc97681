"""The footer, the tab bar and the help page."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from .lines import QUIET, STRONG, Line, fit, line, width_of, wrap


class Shortcut(NamedTuple):
    keys: list[str]
    action: str
    name: str
    help: str
    in_footer: bool
    works_now: bool


def clickable(segments: Line, action: str) -> Line:
    return list(Segment.apply_style(segments, post_style=Style(meta={"action": action})))


def footer_line(shortcuts: Sequence[Shortcut], width: int) -> Line:
    """The last two, help and the way out, always stay; the others give way from the end."""
    items = [
        clickable(line(" ", (s.keys[0], STRONG), f" {s.name} "), s.action)
        for s in shortcuts
        if s.in_footer
    ]
    while len(items) > 2 and sum(map(width_of, items)) > width:
        del items[-3]
    return line(*items)


def tab_line(titles: Sequence[str], chosen: int, width: int) -> Line:
    def tab(index: int) -> Line:
        title = (
            (f"[{titles[index]}]", f"{STRONG} reverse") if index == chosen else f" {titles[index]} "
        )
        return clickable(line(("─", QUIET), title), f"show_tab({index})")

    tabs = [tab(index) for index in range(len(titles))]
    if sum(map(width_of, tabs)) > width:
        tabs = [each[1:] for each in tabs]
    while chosen and sum(map(width_of, tabs[: chosen + 1])) > width:
        tabs, chosen = tabs[1:], chosen - 1
    bar = line(*tabs)
    return line(bar, ("─" * (width - width_of(bar)), QUIET))


def help_lines(about: str, shortcuts: Sequence[Shortcut], width: int) -> list[Line]:
    lines = [*wrap(about, width), []]
    for shortcut in sorted(shortcuts, key=lambda each: not each.works_now):
        text, style = (
            (shortcut.help, "") if shortcut.works_now else (f"{shortcut.help} (not here)", QUIET)
        )
        lines += wrap(text, width, style, key_names(shortcut))
    return lines


def key_names(shortcut: Shortcut) -> tuple[str, str]:
    return fit(" ".join(shortcut.keys), 16), STRONG
