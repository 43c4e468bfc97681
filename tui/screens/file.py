"""A cited file, each kind in the screen that suits it."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from textual.app import ComposeResult
from textual.screen import Screen

from circuit_review.core.errors import InputError
from circuit_review.core.evidence.sniffing import looks_like_graph
from circuit_review.core.privacy import redact
from circuit_review.core.review.check import Inspection
lazy from circuit_review.core.claims.circuit_files import looks_like_circuit, read_circuit
lazy from circuit_review.core.graph_file import GraphFile

from ..cited_file import CitedFile, cited_file, is_withheld, read_start
from ..views.file_contents import record_page, table_page, text_page
from ..views.lines import WARN, Page, heading, wrap
from ..widgets.pane import Pane
from .base import LAST, MOVES, BaseScreen, key
from .dialogs import Viewer
from .full import FullScreen
from .sources import edit_file
lazy from .circuit import CircuitScreen
lazy from .explorer import ExplorerScreen

NewScreen = Callable[[], Screen[Any]]


class FileScreen(FullScreen):
    ABOUT = "A file of the bundle. Secrets and private text are masked."
    BINDINGS = [
        key("down,j", "move(1)", "Scroll down", "scroll"),
        key("right,l", "sideways(1)", "Show columns further right", "more columns"),
        key("left,h", "sideways(-1)", "Show columns further left"),
        key("enter", "record", "Show the whole row", "whole row"),
        key("slash", "search", "Show only the rows that hold some text", "search"),
        key("e", "edit", "Open the file in $EDITOR", "edit"),
        *MOVES[1:],
        *LAST,
    ]

    def __init__(self, path: str, file: CitedFile, edit: Callable[[BaseScreen], None]) -> None:
        super().__init__()
        self._path, self._file, self._edit = path, file, edit
        self._first_column = 1
        self._rows = file.table[1:]
        self._text_page = lru_cache(maxsize=1)(partial(text_page, file.lines))
        self.pane = Pane(self._page)

    def compose(self) -> ComposeResult:
        yield self.pane
        yield from self.bottom()

    def _body(self, width: int) -> Page:
        if self._file.table:
            return table_page(self._file.table, self._rows, self._first_column, width)
        return self._text_page(width)

    def _page(self, width: int, height: int) -> Page:
        body, remark = self._body(width), self._file.remark
        warning = wrap(remark, width, WARN) if remark else []
        return body._replace(head=[heading(redact(self._path), width), *warning, *body.head])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("sideways", "record", "search") or bool(self._file.table)

    def apply_search(self) -> None:
        rows = self._file.table[1:]
        self._rows = tuple(row for row in rows if self.query_text in " ".join(row).lower())
        self.pane.rewind()

    def action_back(self) -> None:
        if self.query_text:
            self.query_text = ""
            self.apply_search()
        else:
            super().action_back()

    def action_record(self) -> None:
        titles, row = self._file.table[0], self.pane.chosen(self._rows)
        if row:
            self.app.push_screen(Viewer(row[0], lambda width, _: record_page(titles, row, width)))

    def action_sideways(self, direction: int) -> None:
        last = len(self._file.table[0]) - 1
        self._first_column = max(min(self._first_column + direction, last), 1)

    def action_edit(self) -> None:
        self._edit(self)


def open_file(screen: BaseScreen, bundle: str, inspection: Inspection, path: str) -> None:
    if path not in inspection.digests:
        screen.tell(f"{redact(path)} is cited, but is not in the bundle.")
        return
    screen.tell("Reading the file…")
    screen.in_background(lambda: _screen_for(bundle, inspection, path), screen.open_over)


def _screen_for(bundle: str, inspection: Inspection, path: str) -> NewScreen:
    data, size = read_start(inspection, path)
    if not is_withheld(inspection, path):
        with suppress(InputError):  # a damaged graph or circuit is shown as text
            drawn = _drawn(inspection, path, data)
            if drawn:
                return drawn
    file = cited_file(inspection, path, data, size)
    return lambda: FileScreen(
        path, file, lambda over: edit_file(over, bundle, inspection, path, "", None)
    )


def _drawn(inspection: Inspection, path: str, start: bytes) -> NewScreen | None:
    assert inspection.folder
    name = redact(path)
    if any(row.graph_path == path for row in inspection.judgement.rows) or (
        path.endswith(".json") and looks_like_graph(start)
    ):
        graph = GraphFile(inspection.folder.absolute(path), inspection.read_again(path), name)
        return lambda: ExplorerScreen(name, graph)
    if looks_like_circuit(start):
        circuit = read_circuit(inspection.read_again(path), name)
        return lambda: CircuitScreen(name, circuit)
    return None
