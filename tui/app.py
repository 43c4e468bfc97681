"""The app around the screens: terminal, theme and the order of keys."""

import asyncio
import gc
import signal
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rich.segment import Segment
from textual import events
from textual.app import App
from textual.color import Color
from textual.filter import LineFilter
from textual.screen import Screen

from .driver import TerminalDriver
from .screens.base import BaseScreen
from .views.glyphs import to_ascii
lazy from .screens.lab import LabScreen


class _Ascii(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(to_ascii(segment.text), segment.style) for segment in segments]


class Console(App[None]):
    TITLE = "circuit-review"
    CSS_PATH = "console.tcss"
    ENABLE_COMMAND_PALETTE = False  # ours needs no colour to show its cursor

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

    async def on_event(self, event: events.Event) -> None:
        """Each key is finished before the next is looked at. A slow link delivers keys in bursts, and
        Textual would send the whole burst to the screen that the first key is about to leave."""
        if not isinstance(event, events.Key) or not self.screen_stack:
            await super().on_event(event)
            return
        self.app_focus = True
        while self.screen.is_running and not self.screen.is_mounted:
            await asyncio.sleep(0.002)
        if self.focused and event.is_printable:
            self.focused.insert_text_at_cursor(event.character)  # type: ignore[attr-defined]  # only entries take focus
        elif event.key == "ctrl+c":
            self.exit(return_code=128 + signal.SIGINT)
        elif bound := self.screen.active_bindings.get(event.key):
            await self.run_action(bound.binding.action, bound.node)

    async def run_action(
        self, action: Any, default_namespace: Any = None, namespaces: Any = None
    ) -> bool:
        """Keys, clicks and the palette all come through here, so no action needs to repaint for itself."""
        if isinstance(screen := self.screen, BaseScreen):
            screen.clear_notice()
        handled = await super().run_action(action, default_namespace, namespaces)
        if isinstance(screen, BaseScreen) and screen.is_active:
            screen.redraw()
        return handled

    def action_lab(self) -> None:
        self.push_screen(LabScreen())

    def on_mount(self) -> None:
        if not self.is_headless:
            for number in (signal.SIGHUP, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(
                    number, partial(self.exit, return_code=128 + number)
                )


def run_console(first_screen: Callable[[], Screen[Any]], ascii_only: bool) -> int:
    gc.freeze()  # so that a collection never walks the imported modules in the middle of a key press
    gc.set_threshold(50_000)  # screens do make cycles
    app = Console(first_screen, ascii_only)
    app.run()
    # Textual gives 1 for a crash, and 1 means blocked.
    return 2 if app.return_code == 1 else app.return_code or 0
