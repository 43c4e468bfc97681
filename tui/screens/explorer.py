"""A whole attribution graph, to explore and to work on."""

import os
from collections.abc import Callable

from circuit_review.core.errors import ReviewError
from circuit_review.core.evidence.graphs.reader import load_graph
from circuit_review.core.evidence.graphs.work import Work
from circuit_review.core.evidence.node_kinds import FEATURE
from circuit_review.core.graph_file import GraphFile
from circuit_review.core.privacy import redact, scrub, visible

from ..views.attribution import Attribution
from ..views.attribution_tabs import circuit_lines, note_lines, overview_lines, path_lines
from ..views.graph_comparison import TwoGraphs
from ..views.layer_map import map_lines
from ..views.lines import QUIET, Line, Page, heading, line, page, safe, wrap
from ..views.walk import Walk, Walkable, around
from ..widgets.pane import Pane
from .base import LAST, MOVES, key
from .dialogs import Prompt
from .graph_comparison import GraphComparisonScreen
from .graph_saving import ask_before_leaving, ask_where_to_save, confirm
from .tabbed import TAB_KEYS, TabbedScreen, tab_keys

TABS = ("Overview", "Map", "Neighbours", "Paths", "Claimed circuit", "Notes")
OVERVIEW, MAP, NEIGHBOURS, PATHS, CIRCUIT, NOTES = TABS
_NODE_ACTIONS = ("pin", "name", "group", "note", "link", "copy")


class ExplorerScreen(TabbedScreen):
    ABOUT = (
        "Influence is the share of the logits' probability that flows through a node. The scores describe the pruned "
        "graph in the file. The pinned scores count every unpinned feature as an error node, and stand beside the "
        "mean for as many random features. ◆ marks a pin, and ! a note."
    )
    TABS = TABS
    TABLE_SHARE = 0.25
    BINDINGS = [
        *TAB_KEYS,
        key("p,space", "pin", "Pin or unpin the node, and see the pinned score", "pin"),
        key("n", "name", "Name the feature", "name"),
        key("m", "group", "Move the node into a group (a supernode), or out of one", "group"),
        key("c", "note", "Write a note on the node", "note"),
        key("slash", "search", "Search the nodes by id, label, kind, group or note", "search"),
        key("s", "save", "Save the graph with your pins, names, groups and notes", "save"),
        key("R", "revert", "Discard your unsaved work"),
        key("d", "compare", "Compare this graph with another", "compare"),
        key("u", "link", "Show and copy the feature's Neuronpedia link", "link"),
        key("y", "copy", "Copy the node's id", "copy"),
        *tab_keys(TABS),
        *MOVES,
        *LAST,
    ]

    def __init__(self, title: str, file: GraphFile) -> None:
        super().__init__()
        self._title = title
        self.file = file
        self._editor = file.graph.editor
        self.view = Attribution(file.graph)
        self.view.show(file.work)
        # The tabs that ignore the selection, by name, width and height.
        self._drawn: dict[tuple[str, int, int], list[Line]] = {}
        self.apply_search()

    def on_mount(self) -> None:
        if self.file.has_unsaved_work:
            self.tell("Your unsaved work from last time is back. s saves it, and R discards it.")

    @property
    def node(self) -> int | None:
        if self.walk:
            return self.walk.node
        return self.table.chosen(self.shown)

    def apply_search(self) -> None:
        self.shown = self.view.matching(self.query_text)
        self.table.rewind()

    def header_lines(self, width: int) -> list[Line]:
        return self.view.header(self._title, width, self.file.has_unsaved_work)

    def table_length(self) -> int:
        return len(self.shown)

    def table_page(self, width: int, height: int) -> Page:
        shown = self.shown
        head = [self.view.node_head(width, self.query_text)]
        if not shown:
            return page([line(("No node matches; esc shows them all.", QUIET))], head=head)
        return Page(
            len(shown),
            lambda place: self.view.node_line(shown[place], width),
            range(len(shown)),
            head,
        )

    def aside_page(self, width: int, height: int) -> Page:
        tab = MAP if self.tab == OVERVIEW else OVERVIEW
        return page(self._tab_body(tab, width, height - 2), head=[[], heading(tab, width)])

    def detail_page(self, width: int, height: int) -> Page:
        return page(self._tab_body(self.tab, width, height))

    def _tab_body(self, tab: str, width: int, height: int) -> list[Line]:
        if tab == MAP:
            return map_lines(self.view.graph, self.node, width, height)
        if tab == NEIGHBOURS:
            return self._neighbours(width, height)
        if tab != CIRCUIT:
            height = 0  # only that drawing is fitted to it
        if (tab, width, height) not in self._drawn:
            if tab == CIRCUIT:
                lines = circuit_lines(self.view, width, height)
            else:
                draw = {OVERVIEW: overview_lines, PATHS: path_lines, NOTES: note_lines}[tab]
                lines = draw(self.view, width)
            self._drawn[tab, width, height] = lines
        return self._drawn[tab, width, height]

    def _neighbours(self, width: int, height: int) -> list[Line]:
        if self.node is None:
            return []
        url = self.view.link(self.node)
        link = wrap(url, width, QUIET) if url else []
        walk = self.walk or Walk(self.node)
        return [*around(self.view, walk, width, height - len(link), self.walk is not None), *link]

    def walkable(self) -> tuple[Walkable, Walk] | None:
        if self.tab != NEIGHBOURS or self.node is None:
            return None
        has_inputs = bool(self.view.arrows(self.node, False))
        return self.view, Walk(self.node, forward=not has_inputs)

    def give_keys_to(self, pane: Pane) -> None:
        """A walk starts at the table's node, and the table follows it to where it ends."""
        if self.walk and self.walk.node in self.shown:
            self.table.cursor = self.shown.index(self.walk.node)
        super().give_keys_to(pane)
        walkable = self.walkable()
        if pane is self.detail and walkable:
            self.walk = walkable[1]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "revert":
            return self.file.has_unsaved_work
        return action not in _NODE_ACTIONS or self.node is not None

    def _change(self, work: Work) -> None:
        self.view.show(work)
        keeps_paths = work.labels == self.file.work.labels  # they show no other work
        self._drawn = {
            drawn: lines for drawn, lines in self._drawn.items() if keeps_paths and PATHS in drawn
        }
        try:
            self.file.change(work)
        except ReviewError as error:
            self.complain(ReviewError(f"save soon, since no draft can be kept: {error}"))

    def _ask_for_text(
        self, question: str, current: str, change: Callable[[Work, int, str], Work]
    ) -> None:
        node = self.node
        assert node is not None
        shown = visible(redact(current))

        def answered(text: object) -> None:
            if isinstance(text, str) and text != shown:
                self._change(change(self.file.work, node, scrub(text.strip())))
                self.redraw()

        self.app.push_screen(
            Prompt(question.format(safe(self.view.graph.nodes[node].id)), shown), answered
        )

    def action_pin(self) -> None:
        assert self.node is not None
        change = self._editor.unpin if self.node in self.view.pins else self._editor.pin
        self._change(change(self.file.work, self.node))

    def action_name(self) -> None:
        assert self.node is not None
        if self.view.graph.nodes[self.node].kind == FEATURE:
            self._ask_for_text("Name for {}:", self.view.name(self.node), self._editor.label)
        else:
            self.tell("Only a feature can be named. c writes a note on any node.")

    def action_group(self) -> None:
        assert self.node is not None
        question = "Group for {} (nodes given the same title share a group; none takes it out):"
        self._ask_for_text(question, self.view.group(self.node), self._editor.group)

    def action_note(self) -> None:
        assert self.node is not None
        self._ask_for_text("Note on {}:", self.view.note(self.node), self._editor.note)

    def action_save(self) -> None:
        def saved() -> None:
            self._title = scrub(os.path.basename(self.file.path))
            self.tell(f"Saved {self.file.path}")

        ask_where_to_save(self, self.file, saved)

    def action_revert(self) -> None:
        def revert() -> None:
            self._change(self.file.saved_work)
            self.redraw()

        confirm(self, "Discard all your unsaved work on this graph?", revert)

    def action_leave(self) -> None:
        if self.file.has_unsaved_work:
            ask_before_leaving(self, self.file, super().action_leave)
        else:
            super().action_leave()

    def action_compare(self) -> None:
        def compared(path: str) -> TwoGraphs:
            other = Attribution(load_graph(os.path.expanduser(path)))
            return TwoGraphs((self._title, scrub(os.path.basename(path))), (self.view, other))

        def answered(path: object) -> None:
            if isinstance(path, str) and path.strip():
                self.tell("Reading the graph…")
                self.in_background(
                    lambda: compared(path.strip()),
                    lambda view: self.open_over(lambda: GraphComparisonScreen(view)),
                )

        self.app.push_screen(Prompt("Compare with the graph in this file:"), answered)

    def action_link(self) -> None:
        assert self.node is not None
        url = self.view.link(self.node)
        if url:
            self.copy(url)
        else:
            self.tell(
                "There is no link: only features have one, and only where Neuronpedia lists their transcoders."
            )

    def action_copy(self) -> None:
        assert self.node is not None
        self.copy(safe(self.view.graph.nodes[self.node].id))
