"""A circuit with no model, and two circuits compared."""

from collections.abc import Callable, Sequence
from functools import cache

from textual.app import ComposeResult

from circuit_review.core.claims.circuit import Circuit, Edge
from circuit_review.core.claims.comparison import Comparison
from circuit_review.core.claims.components import Kind, parse_component

from ..views.circuit import circuit_overview, edge_overview
from ..views.circuit_edges import Wiring, edge_columns, edge_line, node_lines
from ..views.comparison import (
    comparison_lists,
    comparison_overview,
    ranked_parts,
    scores_head,
    scores_line,
)
from ..views.keys import tab_line
from ..views.lines import QUIET, STRONG, Line, Page, clip, line, page, spread
from ..widgets.lines import Lines
from ..widgets.pane import Pane
from .base import LAST, MOVES, key
from .dialogs import Viewer
from .full import FullScreen

OVERVIEW, NODE, EDGES, DEAD = "Overview", "Node", "Edges", "Dead edges"
_TAB_KEYS = [
    key("tab", "turn_tab(1)", "Show the next tab", "next tab"),
    key("shift+tab", "turn_tab(-1)", "Show the previous tab"),
    *(key(str(number + 1), f"show_tab({number})", f"Show tab {number + 1}") for number in range(4)),
    key("slash", "search", "Search the edges by name, as 9.6 or <q>", "search"),
]


class _EdgeTabs(FullScreen):
    """One pane under a row of tabs, some of which are lists of edges that can be searched."""

    def __init__(
        self, title: str, remark: str, tabs: Sequence[str], lists: dict[str, list[Edge]]
    ) -> None:
        super().__init__()
        self._title, self._remark = title, remark
        self._lists = self.found = lists
        self.tabs = [*tabs, *lists]
        self.tab = self.tabs[0]
        self.pane = Pane(self.tab_page)

    def tab_page(self, width: int, height: int) -> Page:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield Lines(self._header_lines, id="header")
        yield Lines(self._tab_lines, id="tabs")
        yield self.pane
        yield from self.bottom()

    def _header_lines(self, width: int) -> list[Line]:
        remark = (
            f'only edges with "{clip(self.query_text, 20)}"' if self.query_text else self._remark
        )
        title = clip(self._title, width - len(remark) - 4, keep_end=True)
        return [spread(line(" ", (title, STRONG)), line((remark, QUIET), " "), width)]

    def _tab_lines(self, width: int) -> list[Line]:
        titles = [
            f"{tab} {len(self.found[tab]):,}" if tab in self.found else tab for tab in self.tabs
        ]
        return [tab_line(titles, self.tabs.index(self.tab), width)]

    def list_page(self, draw: Callable[[Edge], Line], head: Line) -> Page:
        edges = self.found[self.tab]
        if not edges:
            return page(
                [
                    line(
                        (
                            "No edge matches; esc shows them all." if self.query_text else "None.",
                            QUIET,
                        )
                    )
                ]
            )
        return Page(len(edges), lambda place: draw(edges[place]), range(len(edges)), [head])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "search" or self.tab in self.found

    def apply_search(self) -> None:
        text = self.query_text.replace(" ", "").replace("→", "->")
        self.found = {
            tab: [edge for edge in edges if text in str(edge)] for tab, edges in self._lists.items()
        }
        self.pane.rewind()

    def action_turn_tab(self, direction: int) -> None:
        self.action_show_tab((self.tabs.index(self.tab) + direction) % len(self.tabs))

    def action_show_tab(self, number: int) -> None:
        if number < len(self.tabs):
            self.tab = self.tabs[number]
            self.pane.rewind()

    def action_back(self) -> None:
        if self.query_text:
            self.query_text = ""
            self.apply_search()
        elif self.tab != OVERVIEW:
            self.action_show_tab(0)
        else:
            super().action_back()


class CircuitScreen(_EdgeTabs):
    ABOUT = (
        "An edge runs from the input, a head or a block to a later head's query (q), key (k) or value (v), to a block, "
        "or to the logits. A dead edge lies on no path from the input to the logits, and an audit drops it. The scores "
        "are the file's own: nothing here has been measured. "
        "The strongest heads have the largest sum of absolute scores. The main path is the one whose "
        "weakest edge is the strongest."
    )
    BINDINGS = [
        key("enter", "open", "Go to the node; on a node, list all its edges", "open"),
        key("right,l", "sideways(1)", "Go to the next node in the layer; elsewhere, the next tab"),
        key(
            "left,h",
            "sideways(-1)",
            "Go to the previous node in the layer; elsewhere, the previous tab",
        ),
        key("n", "next_node(1)", "Go to the next strongest node", "next node"),
        key("N", "next_node(-1)", "Go to the previous node by strength"),
        *_TAB_KEYS,
        *MOVES,
        *LAST,
    ]

    def __init__(self, name: str, circuit: Circuit) -> None:
        wiring = Wiring(circuit)
        lists = {EDGES: wiring.edges, DEAD: [edge for edge in wiring.edges if edge in wiring.dead]}
        shape = (
            f"{circuit.shape.layers} layers of {circuit.shape.heads} heads" if circuit.shape else ""
        )
        super().__init__(
            name,
            shape,
            [OVERVIEW, NODE] if wiring.nodes else [OVERVIEW],
            lists if wiring.edges else {},
        )
        self.circuit, self.wiring = circuit, wiring
        self._overview = cache(self._draw_overview)
        heads = [node for node in wiring.ranked_nodes if node.kind is Kind.HEAD]
        self.node = next(
            iter([*heads, *wiring.ranked_nodes, *wiring.nodes]), parse_component("input")
        )

    def _draw_overview(self, width: int, height: int) -> list[Line]:
        if self.circuit.groups:
            return circuit_overview(self.circuit, width, height)
        return edge_overview(self.wiring, self.wiring.circuit is not self.circuit, width, height)

    def tab_page(self, width: int, height: int) -> Page:
        if self.tab == OVERVIEW:
            return page(self._overview(width, height))
        if self.tab == NODE:
            return page(node_lines(self.wiring, self.node, width, height))
        head = line((f"{'edge':>11}{'score' if self.circuit.scores else '':>15}", QUIET))
        return self.list_page(lambda edge: edge_line(self.wiring, edge), head)

    def footer_name(self, action: str) -> str | None:
        if action == "open":
            return {OVERVIEW: "walk the nodes", NODE: "all its edges"}.get(
                self.tab, "go to its target"
            )
        return super().footer_name(action)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "next_node":
            return self.tab == NODE and bool(self.wiring.ranked_nodes)
        if action == "open":
            return {OVERVIEW: NODE in self.tabs, NODE: EDGES in self.tabs}.get(
                self.tab, bool(self.found.get(self.tab))
            )
        return super().check_action(action, parameters)

    def action_open(self) -> None:
        if self.tab == NODE:
            self.app.push_screen(Viewer(f"Edges of {self.node}", self._all_edges))
            return
        edge = self.pane.chosen(self.found.get(self.tab, []))
        if edge:
            self.node = edge.target.node
        self.action_show_tab(self.tabs.index(NODE))

    def _all_edges(self, width: int, height: int) -> Page:
        lines = edge_columns(self.wiring, self.node, width)
        return page(lines[1:], head=lines[:1])

    def action_select(self, name: str) -> None:
        if parse_component(name) in self.wiring.nodes:
            self.node = parse_component(name)

    def action_next_node(self, direction: int) -> None:
        ranked = self.wiring.ranked_nodes
        place = ranked.index(self.node) + direction if self.node in ranked else 0
        self.node = ranked[place % len(ranked)]

    def action_move(self, steps: int) -> None:
        """On the map, to the nearest node in the nearest row that has one."""
        if self.tab != NODE:
            super().action_move(steps)
            return
        grid = self.wiring.grid
        row, column = grid.row_of(self.node), grid.column_of(self.node)
        self.node = min(
            (node for node in self.wiring.nodes if (grid.row_of(node) - row) * steps > 0),
            key=lambda node: (
                abs(grid.row_of(node) - row - steps),
                abs(grid.column_of(node) - column),
            ),
            default=self.node,
        )

    def action_sideways(self, direction: int) -> None:
        if self.tab != NODE:
            self.action_turn_tab(direction)
            return
        grid = self.wiring.grid
        row = [node for node in self.wiring.nodes if grid.row_of(node) == grid.row_of(self.node)]
        self.node = row[(row.index(self.node) + direction) % len(row)]


class ComparisonScreen(_EdgeTabs):
    ABOUT = (
        "Two circuits are compared as their files list them, dead edges included. An edge is shared only if it reaches "
        "the same input (q, k or v) in both. The scores are each file's own, and need not be on the same scale."
    )
    BINDINGS = [
        *_TAB_KEYS,
        key("right,l", "turn_tab(1)", "Show the next tab"),
        key("left,h", "turn_tab(-1)", "Show the previous tab"),
        *MOVES,
        *LAST,
    ]

    def __init__(self, comparison: Comparison) -> None:
        super().__init__("Two circuits compared", "", [OVERVIEW], ranked_parts(comparison))
        self.comparison = comparison
        self._overview = cache(self._draw_overview)

    def _draw_overview(self, width: int) -> list[Line]:
        return [
            *comparison_overview(self.comparison, width),
            *comparison_lists(self.comparison, width, 3),
        ]

    def tab_page(self, width: int, height: int) -> Page:
        if self.tab == OVERVIEW:
            return page(self._overview(width))
        return self.list_page(lambda edge: scores_line(self.comparison, edge), scores_head())
