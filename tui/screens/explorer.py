"""A whole attribution graph."""

from circuit_review.core.evidence.graphs.graph import Graph

from ..views.attribution import Attribution
from ..views.layer_map import map_lines
from ..views.lines import QUIET, Line, Page, heading, line, page, safe, wrap
from ..views.walk import Walk, Walkable, around
from ..widgets.pane import Pane
from .base import LAST, MOVES, key
from .tabbed import TAB_KEYS, TabbedScreen, tab_keys

OVERVIEW, MAP, NEIGHBOURS, PATHS, CIRCUIT = TABS = ("Overview", "Map", "Neighbours", "Paths", "Claimed circuit")


class ExplorerScreen(TabbedScreen):
    ABOUT = (
        "Influence is the share of the logits' probability that flows through a node. The scores describe the pruned "
        "graph in the file; the pinned scores count every unpinned feature as an error node. Pins are not saved."
    )
    TABS = TABS
    TABLE_SHARE = 0.25
    BINDINGS = [
        *TAB_KEYS,
        key("p,space", "pin", "Pin or unpin the node, and see the pinned score", "pin"),
        key("slash", "search", "Search the nodes by id, label or kind", "search"),
        key("u", "link", "Show and copy the feature's Neuronpedia link", "link"),
        key("y", "copy", "Copy the node's id", "copy"),
        *tab_keys(TABS),
        *MOVES,
        *LAST,
    ]

    def __init__(self, name: str, graph: Graph) -> None:
        super().__init__()
        self._title, self.view = name, Attribution(graph)
        self._pages: dict[tuple[str, int, int], list[Line]] = {}  # those that do not depend on the selection
        self.apply_search()

    @property
    def node(self) -> int | None:
        if self.walk:
            return self.walk.node
        return self.table.chosen(self.shown)

    def apply_search(self) -> None:
        nodes, text = self.view.graph.nodes, self.query_text
        ranked = [*self.view.logits[:1], *self.view.ranked, *self.view.logits[1:]]
        self.shown = [
            n
            for n in ranked
            if not text or text in f"{nodes[n].id} {nodes[n].label} {nodes[n].type} {nodes[n].kind}".lower()
        ]
        self.table.rewind()

    def header_lines(self, width: int) -> list[Line]:
        return self.view.header(self._title, width)

    def table_length(self) -> int:
        return len(self.shown)

    def table_page(self, width: int, height: int) -> Page:
        shown, head = self.shown, [self.view.node_head(width, self.query_text)]
        if not shown:
            return page([line(("No node matches; esc shows them all.", QUIET))], head=head)
        return Page(len(shown), lambda place: self.view.node_line(shown[place], width), range(len(shown)), head)

    def aside_page(self, width: int, height: int) -> Page:
        tab = MAP if self.tab == OVERVIEW else OVERVIEW
        return page(self._lines(tab, width, height - 2), head=[[], heading(tab, width)])

    def detail_page(self, width: int, height: int) -> Page:
        return page(self._lines(self.tab, width, height))

    def _lines(self, tab: str, width: int, height: int) -> list[Line]:
        view = self.view
        if tab == MAP:
            return map_lines(view.graph, self.node, width, height)
        if tab == NEIGHBOURS:
            if (node := self.node) is None:
                return []
            link = wrap(url, width, QUIET) if (url := view.link(node)) else []
            return [*around(view, self.walk or Walk(node), width, height - len(link), bool(self.walk)), *link]
        if (place := (tab, width, height)) not in self._pages:
            draw = {OVERVIEW: view.overview, PATHS: view.paths}.get(tab)
            self._pages[place] = draw(width) if draw else view.circuit(width, height)
        return self._pages[place]

    def walkable(self) -> tuple[Walkable, Walk] | None:
        if self.tab != NEIGHBOURS or (node := self.node) is None:
            return None
        return self.view, Walk(node, forward=not self.view.arrows(node, False))

    def give_keys_to(self, pane: Pane) -> None:
        """A walk starts at the table's node, and the table follows it to where it ends."""
        if self.walk and self.walk.node in self.shown:
            self.table.cursor = self.shown.index(self.walk.node)
        super().give_keys_to(pane)
        if pane is self.detail and (found := self.walkable()):
            self.walk = found[1]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("pin", "link", "copy") or self.node is not None

    def action_pin(self) -> None:
        assert self.node is not None
        self.view.toggle_pin(self.node)
        self._pages = {place: lines for place, lines in self._pages.items() if place[0] == PATHS}

    def action_link(self) -> None:
        assert self.node is not None
        if url := self.view.link(self.node):
            self.copy(url)
        else:
            self.tell("There is no link: only features have one, and only where the file names their source set.")

    def action_copy(self) -> None:
        assert self.node is not None
        self.copy(safe(self.view.graph.nodes[self.node].id))
