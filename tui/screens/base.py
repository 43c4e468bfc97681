"""What every screen shares. A screen's BINDINGS feed its keys, its footer, its help and the palette."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from circuit_review.core.errors import ReviewError
from circuit_review.core.privacy import scrub

from ..views.keys import Shortcut, footer_line
from ..views.lines import BAD, STRONG, Line, wrap
from ..widgets.lines import Lines
from ..widgets.pane import Pane

_KEY_NAMES = {"question_mark": "?", "slash": "/", "escape": "esc", "colon": ":"}
_FAR = 10**9


def key(keys: str, action: str, help: str, footer: str = "") -> Binding:
    """`footer` is the short name under which the footer shows the key, if it does."""
    return Binding(keys, action, footer, show=bool(footer), tooltip=help, priority=True)


MOVES = [
    key("down,j", "move(1)", "Move down"),
    key("up,k", "move(-1)", "Move up"),
    key("pagedown,ctrl+d", "page(1)", "Move down a page"),
    key("pageup,ctrl+u", "page(-1)", "Move up a page"),
    key("home,g", f"move(-{_FAR})", "Go to the top"),
    key("end,G", f"move({_FAR})", "Go to the bottom"),
]
LAST = [
    key("ctrl+p,colon", "palette", "Find a command by name"),
    key("question_mark", "help", "Show every key", "help"),
    key("escape", "back", "Go back one step"),
    key("q", "leave", "Close this screen; on the first one, quit", "close"),
]


class BaseScreen(Screen[Any], inherit_bindings=False):
    ABOUT = ""
    AUTO_FOCUS = ""
    pane: Pane  # the one that the cursor keys move

    def __init__(self) -> None:
        super().__init__()
        self._notice = ("", "")

    def bottom(self) -> ComposeResult:
        yield Lines(self._notice_lines, id="notice")
        yield Lines(
            lambda width: [footer_line(self.shortcuts() if self.is_active else [], width)],
            id="footer",
        )

    def _notice_lines(self, width: int) -> list[Line]:
        text, style = self._notice
        return wrap(text, width, style, " ")[:4] if text else []

    def shortcuts(self) -> list[Shortcut]:
        found = []
        for each in type(self).BINDINGS:
            if isinstance(each, Binding) and each.tooltip:
                keys = [_KEY_NAMES.get(name, name) for name in each.key.split(",")]
                name = self.footer_name(each.action) or each.description
                works = bool(self.check_action(each.action.partition("(")[0], ()))
                found.append(
                    Shortcut(keys, each.action, name, each.tooltip, each.show and works, works)
                )
        return found

    def footer_name(self, action: str) -> str | None:
        """For a key whose effect depends on where the reviewer is."""
        return "quit" if action == "leave" and self.is_first else None

    @property
    def is_first(self) -> bool:
        return self.app.screen_stack[:1] == [self]

    def redraw(self) -> None:
        """Views are drawn from the screen's state, so every change of state ends here."""
        for widget in self.walk_children(Lines):
            widget.redraw()

    def clear_notice(self) -> None:
        self._notice = ("", "")

    def on_mount(self) -> None:
        self.redraw()

    def on_screen_resume(self) -> None:
        self.redraw()

    def on_screen_suspend(self) -> None:
        self.redraw()

    def tell(self, text: str, style: str = STRONG) -> None:
        """Show a message until the next key."""
        self._notice = (scrub(text), style)
        self.redraw()

    def complain(self, error: ReviewError) -> None:
        self.tell(f"✗ {error}", f"{STRONG} {BAD}")

    def in_background[Result](
        self,
        job: Callable[[], Result],
        done: Callable[[Result], object],
        failed: Callable[[ReviewError], object] | None = None,
        redraw: bool = True,
    ) -> None:
        """The job runs in a thread that never delays quitting; `done` or `failed` runs back in the screen."""

        def finish(step: Callable[[], object]) -> None:
            step()
            if redraw:
                self.redraw()

        def crash(error: BaseException) -> None:
            raise error

        def work() -> None:
            try:
                step: Callable[[], object] = partial(done, job())
            except ReviewError as error:
                step = partial(failed or self.complain, error)
            except BaseException as error:  # noqa: BLE001 - raised again in the app, which would otherwise wait for ever
                step = partial(crash, error)
            self.from_thread(finish, step)

        threading.Thread(target=work, daemon=True).start()

    def from_thread(self, callback: Callable[..., object], *arguments: object) -> None:
        try:
            self.call_later(callback, *arguments)
        except RuntimeError:  # the app has gone
            return

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(text)
        self.tell(f"Copied {text}")

    def action_move(self, steps: int) -> None:
        self.pane.move(steps)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(self.pane.room - 1, 2))

    def on_pane_pointed(self, event: Pane.Pointed) -> None:
        self.redraw()

    def open_over(self, screen: Callable[[], Screen[Any]]) -> None:
        """For a screen that took a while to prepare, and is no longer wanted if the reviewer has moved on."""
        self.clear_notice()
        if self.is_active:
            self.app.push_screen(screen())

    def action_back(self) -> None:
        if not self.is_first:
            self.action_leave()

    def action_leave(self) -> None:
        if self.is_first:
            self.app.exit()
        elif self.is_active:
            self.dismiss()
