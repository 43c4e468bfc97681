"""Small screens that lie over another."""

import re
from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Input

from circuit_review.core.privacy import visible

from ..views.keys import Shortcut, key_names
from ..views.lines import STRONG, Page, line, page, wrap
from ..widgets.lines import Lines
from ..widgets.pane import Pane
from .base import MOVES, BaseScreen, key


class Dialog(BaseScreen, ModalScreen[object], inherit_bindings=False):
    SHOWS_THE_DIGEST = False

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog"):
            yield from self.body()
            yield from self.bottom()

    def close_with(self, result: object) -> None:
        if self.is_active:
            self.dismiss(result)


class Entry(Input):
    """One line of typing. It does not blink, so an idle console sends nothing."""

    def __init__(self, value: str = "", password: bool = False) -> None:
        super().__init__(visible(value), password=password, select_on_focus=False, compact=True)
        self.cursor_blink = False
        self.cursor_position = len(self.value)

    def replace(self, text: str, start: int, end: int) -> None:
        super().replace(text if self.password else visible(text), start, end)

    def labelled(self, label: str) -> Horizontal:
        name = Lines(
            lambda _: [line((("▸ " if self.screen.focused is self else "  ") + label, STRONG))]
        )
        return Horizontal(name, self, classes="field")


class Viewer(Dialog):
    BINDINGS = [
        *MOVES[2:],
        key("down,j", "move(1)", "Scroll", "scroll"),
        MOVES[1],
        key("escape,q,question_mark", "leave", "Close", "close"),
    ]
    DEFAULT_CLASSES = "full"

    def __init__(self, title: str, draw: Callable[[int, int], Page], top: int = 0) -> None:
        super().__init__()
        self._heading, self.pane = title, Pane(draw)
        self.pane.top = top

    def body(self) -> ComposeResult:
        yield Lines(lambda width: wrap(self._heading, width, STRONG)[:2])
        yield self.pane


class Prompt(Dialog):
    """Asks for one line, and closes with it, or with None."""

    BINDINGS = [
        key("enter", "accept", "Accept", "accept"),
        key("escape", "leave", "Cancel", "cancel"),
    ]

    def __init__(
        self,
        question: str,
        value: str = "",
        typed: Callable[[str], object] | None = None,
        password: bool = False,
    ) -> None:
        super().__init__()
        self._question, self._typed, self._entry = question, typed, Entry(value, password=password)

    def body(self) -> ComposeResult:
        yield Lines(lambda width: wrap(self._question, width, STRONG))
        yield self._entry

    def on_mount(self) -> None:
        self.set_focus(self._entry)

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._typed and self.is_active:
            self._typed(event.value)

    def action_accept(self) -> None:
        self.close_with(self._entry.value)


class Palette(Prompt):
    """Closes with the chosen action."""

    BINDINGS = [
        key("down,tab", "move(1)", "Next", "choose"),
        key("up", "move(-1)", "Previous"),
        *Prompt.BINDINGS,
    ]

    def __init__(self, shortcuts: list[Shortcut]) -> None:
        super().__init__("Run a command:", typed=self._narrow)
        self._shortcuts, self.pane = shortcuts, Pane(self._page)

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self.pane

    def _narrow(self, _: str) -> None:
        self.pane.rewind()
        self.redraw()

    def _matches(self) -> list[Shortcut]:
        text = self._entry.value.lower()
        named = (
            (each, re.findall(r"\w+", f"{each.help} {each.name}".lower()))
            for each in self._shortcuts
        )
        found = [
            each
            for each, words in named
            if all(any(w.startswith(t) for w in words) for t in text.split())
        ]
        return sorted(found, key=lambda each: not each.help.lower().startswith(text))

    def _page(self, width: int, height: int) -> Page:
        lines = [line(key_names(each), each.help) for each in self._matches()]
        return page(lines or [line("No command matches.")], range(len(lines)))

    def action_accept(self) -> None:
        if chosen := self.pane.chosen(self._matches()):
            self.close_with(chosen.action)
