"""Two attribution graphs side by side."""

from textual.app import ComposeResult

from ..views.graph_comparison import TwoGraphs
from ..views.keys import tab_line
from ..views.lines import Line, Page
from ..widgets.lines import Lines
from ..widgets.pane import Pane
from .base import LAST, MOVES, key
from .full import FullScreen


class GraphComparisonScreen(FullScreen):
    ABOUT = (
        "A feature counts as the same at any position. Its share is its part of the influence of all the features "
        "in that graph. The overlap adds up the smaller share of each feature that both graphs have."
    )
    BINDINGS = [
        key("tab,right,l", "turn_tab(1)", "Show the next tab", "next tab"),
        key("shift+tab,left,h", "turn_tab(-1)", "Show the previous tab"),
        *MOVES,
        *LAST,
    ]

    def __init__(self, view: TwoGraphs) -> None:
        super().__init__()
        self._view = view
        self._tab = 0
        self.pane = Pane(self._page)

    def compose(self) -> ComposeResult:
        yield Lines(self._view.header, id="header")
        yield Lines(self._tab_lines, id="tabs")
        yield self.pane
        yield from self.bottom()

    def _tab_lines(self, width: int) -> list[Line]:
        titles = [f"{title} {len(pairs):,}" for title, pairs in self._view.sections.items()]
        return [tab_line(titles, self._tab, width)]

    def _page(self, width: int, height: int) -> Page:
        return self._view.section_page(list(self._view.sections)[self._tab], width)

    def action_turn_tab(self, direction: int) -> None:
        self.action_show_tab((self._tab + direction) % len(self._view.sections))

    def action_show_tab(self, number: int) -> None:
        self._tab = number
        self.pane.rewind()
