"""Every bundle below some folders, with those that need a reviewer first."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from textual.app import ComposeResult

from circuit_review.core.claims.levels import level_rank
from circuit_review.core.queue import CHECKING, Entry, Queue
from circuit_review.core.review.result import Status
from circuit_review.core.signoff.progress import Turn

from ..settings import Settings
from ..views.lines import QUIET, Line, Page, heading, line, page
from ..views.queue import QueueTable, bundle_name, progress_line, turn_title
from ..views.queue_preview import preview_lines
from ..widgets.lines import Lines
from ..widgets.pane import Pane
from .base import LAST, MOVES, key
from .full import FullScreen
lazy from .bundle import BundleScreen

_BY_TURN = "turn"
_ORDERS: dict[str, Callable[[Entry], Any]] = {
    _BY_TURN: lambda entry: (entry.urgency, entry.path),
    "name": lambda entry: entry.path,
    "level": lambda entry: (-level_rank(entry.level), entry.path),
    "sign-off": lambda entry: (entry.signoff, entry.path),
}
_FILTERS: dict[str, Callable[[Entry], bool]] = {
    "all": lambda entry: True,
    "mine": lambda entry: entry.needs_me,
    "failing": lambda entry: entry.status not in (Status.PASS, CHECKING),
    "passing": lambda entry: entry.status == Status.PASS,
    "decided": lambda entry: entry.is_decided,
}
_AROUND_THE_LIST = 4  # lines: the header, the titles, a gap and the footer
_GATHER_SECONDS = 0.2  # results that arrive together are drawn together


class QueueScreen(FullScreen):
    ABOUT = (
        "Bundles that need you come first. Green ● means that the evidence supports every claim."
        " Amber ○ means well formed, but shown in part or not at all. Red ✗ means blocked or not supported."
    )
    BINDINGS = [
        key("enter,right,l", "open", "Review the bundle", "review"),
        key("n", "problem(1)", "Go to the next failing or stale bundle", "next problem"),
        key("N", "problem(-1)", "Go to the previous failing or stale bundle"),
        key("slash", "search", "Search by name, wording, gate, level or sign-off", "search"),
        key("f", "filter", "Show " + ", then ".join(_FILTERS), "filter"),
        key("o", "order", "Sort by " + ", then ".join(_ORDERS), "sort"),
        key("y", "copy", "Copy the bundle's path", "copy"),
        key("L", "app.lab", "Open the two-mediator lab", "lab"),
        *MOVES,
        *LAST,
    ]

    def __init__(self, queue: Queue, settings: Settings, leading: Sequence[str] = ()) -> None:
        """`leading` names bundles that stand, in this order, before others of the same turn."""
        super().__init__()
        self._leading = leading
        self.queue, self.settings = queue, settings
        self.entries: dict[str, Entry] = {}
        self.shown: list[Entry] = []
        self.order, self.filter = _BY_TURN, "all"
        self.pane = Pane(self._table_page)
        self.pane.follows_cursor = True
        self._lines: list[Entry | Turn] = []  # the shown bundles, under their headings
        self._stops: list[int] = []
        self._header: tuple[int, Line] = (0, [])
        self._longest_name = 0
        self._is_gathering = self._has_moved = False

    def compose(self) -> ComposeResult:
        yield Lines(self._header_lines, id="header")
        yield self.pane
        yield Lines(self._preview_lines)
        yield from self.bottom()

    def on_mount(self) -> None:
        self.queue.notify = self._on_news
        self._gather()

    def _on_news(self) -> None:
        if not self._is_gathering:
            self._is_gathering = True
            self.from_thread(self.set_timer, _GATHER_SECONDS, self._gather)

    def _gather(self) -> None:
        self._is_gathering = False
        self._take(self.queue.take())
        if self.is_active:
            self.redraw()

    def _take(self, entries: list[Entry]) -> None:
        for entry in entries:
            self.entries[entry.path] = entry
            if entry.is_gone:
                del self.entries[entry.path]
        self._longest_name = max(
            [self._longest_name, *(len(self._name_of(entry)) for entry in entries)]
        )
        self._header = (0, [])
        self.apply_search()

    def _name_of(self, entry: Entry) -> str:
        return bundle_name(entry.path, self.queue.paths)

    @property
    def selected(self) -> Entry | None:
        return self.pane.chosen(self.shown)

    def apply_search(self) -> None:
        """Once the reviewer has chosen a bundle, the cursor stays on it however the list moves."""
        kept = self.selected.path if self.selected and self._has_moved else None
        shown = filter(_FILTERS[self.filter], self.entries.values())
        self.shown = sorted(shown, key=_ORDERS[self.order])
        if self._leading and self.order == _BY_TURN:
            self.shown.sort(key=self._leading_place)
        if self.query_text:
            self.shown = [entry for entry in self.shown if self.query_text in self._searched(entry)]
        paths = [entry.path for entry in self.shown]
        self.pane.cursor = paths.index(kept) if kept in paths else 0
        self._lines = []
        for turn, entries in groupby(self.shown, lambda entry: entry.turn):
            if self.order == _BY_TURN:
                self._lines.append(turn)
            self._lines += entries
        self._stops = [place for place, each in enumerate(self._lines) if isinstance(each, Entry)]

    def _leading_place(self, entry: Entry) -> tuple[int, int]:
        name = self._name_of(entry)
        place = self._leading.index(name) if name in self._leading else len(self._leading)
        return list(Turn).index(entry.turn), place

    def _searched(self, entry: Entry) -> str:
        words = [self._name_of(entry), entry.status, entry.level_text, entry.signoff, entry.turn]
        words += [*entry.failing_gates, *entry.approvals.names, *entry.rejected_by]
        return " ".join([*words, *(claim.wording for claim in entry.claims)]).lower()

    def _header_lines(self, width: int) -> list[Line]:
        if self._header[0] != width:
            progress = progress_line(self.entries.values(), self.settings.reviewer, width)
            self._header = width, progress
        if (self.filter, self.order, self.query_text) == ("all", _BY_TURN, ""):
            return [self._header[1]]
        search = f', matching "{self.query_text}"' if self.query_text else ""
        return [self._header[1], line((f" showing {self.filter}{search}, by {self.order}", QUIET))]

    def _table_page(self, width: int, height: int) -> Page:
        table, shown = QueueTable(self._longest_name, width), self.shown
        if not shown:
            hint = (
                "No bundle matches; esc shows them all." if self.entries else "Looking for bundles…"
            )
            return page([line((hint, QUIET))], head=[table.head()])

        def line_at(place: int) -> Line:
            item = self._lines[place]
            if isinstance(item, Turn):
                return heading(turn_title(item), width)
            return table.row(item, self._name_of(item))

        return Page(len(self._lines), line_at, self._stops, [table.head()])

    def _preview_lines(self, width: int) -> list[Line]:
        """It takes a third of the screen, and whatever a short list leaves."""
        screen = self.app.size.height
        height = max(screen // 3, screen - len(self._lines) - _AROUND_THE_LIST)
        entry = self.selected
        self.queue.favourite = entry.path if entry else None
        lines = preview_lines(entry, self._name_of(entry), width - 3, height) if entry else []
        return [line("  ", each) for each in [*lines, *[[]] * height][:height]]

    def action_move(self, steps: int) -> None:
        self._has_moved = True
        super().action_move(steps)

    def on_pane_pointed(self, event: Pane.Pointed) -> None:
        self._has_moved = True
        if event.again:
            self.action_open()

    def _seek(self, direction: int, wanted: Callable[[Entry], bool]) -> bool:
        found = self.pane.seek(self.shown, direction, wanted)
        self._has_moved |= found
        return found

    def action_problem(self, direction: int) -> None:
        if not self._seek(direction, lambda entry: entry.has_problem):
            self.tell("No bundle in this list has a problem that needs you.")

    def action_filter(self) -> None:
        self.filter = _after(self.filter, list(_FILTERS))
        self.apply_search()

    def action_order(self) -> None:
        self.order = _after(self.order, list(_ORDERS))
        self.apply_search()

    def action_back(self) -> None:
        self.filter, self.query_text = "all", ""
        self.apply_search()

    def action_copy(self) -> None:
        if self.selected:
            self.copy(self.selected.path)

    def action_open(self, notice: str = "") -> None:
        if not (entry := self.selected):
            return

        def closed(signed: object) -> None:
            if not isinstance(signed, str):
                return
            self.in_background(
                lambda: self.queue.check_now(entry.path), lambda fresh: self._take([fresh])
            )
            if self._seek(1, lambda other: other.needs_me and other.path != entry.path):
                self.action_open(f"{signed} This is the next bundle.")
            else:
                self.tell(f"{signed} No other bundle here needs you.")

        self._has_moved = True
        self.app.push_screen(BundleScreen(entry.path, self.settings, notice), closed)


def _after(name: str, names: list[str]) -> str:
    return names[(names.index(name) + 1) % len(names)]
