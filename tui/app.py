"""The app around the screens: terminal, theme and command palette."""

import asyncio
import gc
import signal
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from rich.segment import Segment
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.color import Color
from textual.filter import LineFilter
from textual.screen import Screen

from .driver import TerminalDriver
from .screens.base import BaseScreen
from .views.glyphs import to_ascii


class _Ascii(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(to_ascii(segment.text), segment.style) for segment in segments]


class Console(App[None]):
    TITLE = "circuit-review"
    CSS_PATH = "console.tcss"
    BINDINGS = [Binding("ctrl+c", "help_quit", priority=True)]

    def __init__(self, first_screen: Callable[[], Screen[Any]], ascii_only: bool = False) -> None:
        self._extra_filters = [_Ascii()] if ascii_only else []
        super().__init__(driver_class=TerminalDriver, ansi_color=True)
        self.set_reactive(App.theme, "ansi-dark")  # the terminal's own colours, light or dark
        self.stylesheet.set_variables(self.get_css_variables())
        self.animation_level = "none"
        self._first_screen = first_screen

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._extra_filters]

    def get_default_screen(self) -> Screen[Any]:
        return self._first_screen()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for each in screen.shortcuts() if isinstance(screen, BaseScreen) else ():
            run = partial(self.run_action, each.action, screen)
            yield SystemCommand(each.help, f"key: {' '.join(each.keys)}", run)

    async def run_action(self, action: Any, default_namespace: Any = None, namespaces: Any = None) -> bool:
        """Keys, clicks and the palette all come through here, so no action needs to repaint for itself."""
        if isinstance(screen := self.screen, BaseScreen):
            screen.clear_notice()
        handled = await super().run_action(action, default_namespace, namespaces)
        if isinstance(screen, BaseScreen) and screen.is_active:
            screen.redraw()
        return handled

    def on_mount(self) -> None:
        if not self.is_headless:
            for number in (signal.SIGHUP, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, partial(self.exit, return_code=128 + number))

    def action_help_quit(self) -> None:
        self.exit(return_code=128 + signal.SIGINT)


def run_console(first_screen: Callable[[], Screen[Any]], ascii_only: bool) -> int:
    gc.freeze()  # so that a collection never walks the imported modules in the middle of a key press
    app = Console(first_screen, ascii_only)
    app.run()
    return 2 if app.return_code == 1 else app.return_code or 0  # Textual gives 1 for a crash, and 1 means blocked
