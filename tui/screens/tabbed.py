"""A table, and tabs of detail about its selected line. The bundle and the graph are both shown this way."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Vertical

from ..views.keys import tab_line
from ..views.lines import Line, Page
from ..views.walk import Walk, Walkable
from ..widgets.lines import Lines
from ..widgets.pane import Pane
from .base import key
from .full import FullScreen

WIDE = 140
TAB_KEYS = [
    key("tab", "turn_tab(1)", "Show the next tab", "next tab"),
    key("shift+tab", "turn_tab(-1)", "Show the previous tab"),
    key("right,l", "sideways(1)", "Show the next tab; in an opened graph, go right"),
    key("left,h", "sideways(-1)", "Show the previous tab; in an opened graph, go left"),
    key("enter", "zoom", "Open the tab to scroll, choose or walk in it", "open"),
]


def tab_keys(tabs: tuple[str, ...]) -> list[Binding]:
    return [
        key(str(number + 1), f"show_tab({number})", f"Show the tab: {tab}")
        for number, tab in enumerate(tabs)
    ]


class TabbedScreen(FullScreen):
    TABS: tuple[str, ...] = ()
    TABLE_SHARE = 0.3  # of the height, where the table lies above the tabs

    def __init__(self) -> None:
        super().__init__()
        self.table, self.detail = Pane(self.table_page, "table"), Pane(self.detail_page, "detail")
        self.tab = self.TABS[0]
        self.walk: Walk | None = None
        self.pane = self.table
        self.detail.is_active = False

    def header_lines(self, width: int) -> list[Line]:
        raise NotImplementedError

    def table_page(self, width: int, height: int) -> Page:
        raise NotImplementedError

    def aside_page(self, width: int, height: int) -> Page:
        raise NotImplementedError

    def detail_page(self, width: int, height: int) -> Page:
        raise NotImplementedError

    def walkable(self) -> tuple[Walkable, Walk] | None:
        """The graph in the present tab, and where a walk of it starts."""
        raise NotImplementedError

    def table_length(self) -> int:
        raise NotImplementedError

    def footer_name(self, action: str) -> str | None:
        return (
            "back to table"
            if action == "zoom" and self.pane is self.detail
            else super().footer_name(action)
        )

    def present_tabs(self) -> Sequence[str]:
        return self.TABS

    def tab_title(self, tab: str) -> str:
        return tab

    def compose(self) -> ComposeResult:
        yield Lines(self.header_lines, id="header")
        with Container(id="body"):
            yield Vertical(self.table, Pane(self.aside_page, "aside"), id="side")
            yield Vertical(Lines(self._tab_lines, id="tabs"), self.detail, id="main")
        yield from self.bottom()

    def _tab_lines(self, width: int) -> list[Line]:
        tabs = self.present_tabs()
        return [tab_line([*map(self.tab_title, tabs)], tabs.index(self.tab), width)]

    def redraw(self) -> None:
        width, height = self.app.size
        self.set_class(width >= WIDE, "wide")
        lines = max(
            min(
                self.table_length() + 1, int(height * (0.55 if width >= WIDE else self.TABLE_SHARE))
            ),
            2,
        )
        self.table.set_height(lines)
        super().redraw()

    def on_resize(self) -> None:
        self.redraw()

    def selection_moved(self) -> None:
        self.detail.rewind()
        self.walk = None

    def action_move(self, steps: int) -> None:
        if self.pane is self.table:
            self.table.move(steps)
            self.selection_moved()
        elif found := self.walkable():
            self.walk = self.walk.chosen(found[0], steps) if self.walk else found[1]
        else:
            self.detail.move(steps)

    def action_sideways(self, direction: int) -> None:
        if self.pane is self.detail and (found := self.walkable()):
            self.walk = self.walk.towards(found[0], direction > 0) if self.walk else found[1]
        else:
            self.action_turn_tab(direction)

    def action_turn_tab(self, direction: int) -> None:
        tabs = self.present_tabs()
        self.action_show_tab((tabs.index(self.tab) + direction) % len(tabs))

    def action_show_tab(self, number: int) -> None:
        tabs = self.present_tabs()
        if number < len(tabs):
            self.tab = tabs[number]
            self.detail.rewind()

    def action_zoom(self) -> None:
        self.give_keys_to(self.detail if self.pane is self.table else self.table)

    def give_keys_to(self, pane: Pane) -> None:
        self.pane, self.walk = pane, None
        self.table.is_active, self.detail.is_active = pane is self.table, pane is self.detail
        self.set_class(pane is self.detail, "zoomed")

    def on_pane_pointed(self, event: Pane.Pointed) -> None:
        if event.pane is self.table:
            self.give_keys_to(self.table)
            self.selection_moved()

    def action_search(self) -> None:
        self.give_keys_to(self.table)
        super().action_search()

    def action_back(self) -> None:
        if self.pane is self.detail:
            self.give_keys_to(self.table)
        elif self.query_text:
            self.query_text = ""
            self.apply_search()
        else:
            super().action_back()
