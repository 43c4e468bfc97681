"""One bundle: its rows by four gates, and the detail of the selected row."""

import time
from collections.abc import Callable

from circuit_review.core.errors import ReviewError
from circuit_review.core.privacy import scrub
from circuit_review.core.signoff.drafts import load_draft, save_draft
from circuit_review.core.signoff.state import signoff_state
from circuit_review.core.watch import BUSY_SHARE, POLL_SECONDS, fingerprint

from ..opened import Opened, open_bundle
from ..settings import Settings
from ..tabs import FINDINGS, GRAPH, PASSPORT, SIGNOFFS, SOURCES, TABS, TOY, RowTabs
from ..views.lines import BAD, QUIET, STRONG, WARN, Line, Page, heading, line, page, wrap
from ..views.verdicts import RowTable, folder_name, header_lines
from ..views.walk import Walk, Walkable
from .base import LAST, MOVES, key
from .dialogs import Dialog, Prompt
from .sources import edit_file, view_json
from .tabbed import TAB_KEYS, TabbedScreen, tab_keys


class BundleScreen(TabbedScreen):
    """Closes with the message that says what was signed, or with None."""

    ABOUT = "A row passes when all four gates hold, and the bundle when every row and every bundle-wide check does."
    TABS = TABS
    BINDINGS = [
        key(
            "space",
            "switch_unit",
            "Switch the toy unit off or on, and watch the logit",
            "switch unit",
        ),
        key("s", "sign", "Sign off: approve or reject the bundle", "sign"),
        key("x", "explore", "Explore the attribution graph that the row cites", "explore"),
        key("r", "replay", "Measure the row's claim again on its model", "replay"),
        key("n", "problem(1)", "Go to the next failing row", "next problem"),
        key("N", "problem(-1)", "Go to the previous failing row"),
        *TAB_KEYS,
        key("c", "note", "Write a note on the row; it goes into the sign-off", "note"),
        key("v", "view", "View the JSON around the finding, or of the row", "JSON"),
        key("e", "edit", "Open that place in $EDITOR", "edit"),
        key("slash", "search", "Search the rows by id, level or failing gate", "search"),
        key("f", "filter", "Show only failing rows, or all", "filter"),
        key("y", "copy_id", "Copy the row's id, or in Sources the module's digest", "copy"),
        key("Y", "copy_digest", "Copy the bundle's digest"),
        key("L", "app.lab", "Open the two-mediator lab"),
        *tab_keys(TABS),
        *MOVES,
        *LAST,
    ]

    def __init__(self, path: str, settings: Settings, notice: str = "") -> None:
        super().__init__()
        self.path, self.settings = path, settings
        self.draft = load_draft(path)
        self.tabs: RowTabs | None = None
        self.shown: list[int] = []
        self.only_failing = False
        self.switched_off: set[int] = set()
        self._loads = 0
        self._notice = (
            f"{notice} {'Your unfinished review is restored.' * self.draft.is_started}".strip(),
            STRONG,
        )

    def on_mount(self) -> None:
        self.reload(then=self._watch)

    def reload(self, then: Callable[[], object] = lambda: None) -> None:
        turn = self._loads = self._loads + 1

        def loaded(opened: Opened) -> None:
            if turn == self._loads:
                self._show(opened)
            then()

        def failed(error: ReviewError) -> None:
            self.complain(error)
            then()

        self.in_background(lambda: open_bundle(self.path, self.settings), loaded, failed)

    def _show(self, opened: Opened) -> None:
        before, review = self.tabs, opened.inspection.review
        name = before.review.replay_id if before and before.review else None
        number = next(
            (
                n
                for n, row in enumerate(review.rows)
                if (row.replay_id == name if before else row.failed_gates)
            ),
            None,
        )
        self.tabs = RowTabs(opened, number, bool(self.settings.store.allowed_signers))
        self.apply_search()
        if before is None:
            graded = any(row.passport for row in review.rows)
            is_stale = signoff_state(opened.signoffs).is_outdated
            self.tab = (
                SIGNOFFS
                if is_stale
                else FINDINGS
                if review.findings
                else PASSPORT
                if graded
                else GRAPH
            )
        elif review.bundle_digest != before.inspection.review.bundle_digest:
            self.switched_off.clear()
            if isinstance(dialog := self.app.screen, Dialog) and dialog.SHOWS_THE_DIGEST:
                dialog.tell(
                    "The files have changed, so this can no longer be signed. Press esc to see them.",
                    BAD,
                )
            self.tell("The files changed, and the bundle was checked again.", f"{STRONG} {WARN}")

    def _watch(self, rest: float = POLL_SECONDS) -> None:
        def poll() -> tuple[int, float]:
            time.sleep(rest)
            started = time.thread_time()
            return fingerprint(self.path, self.settings.store), time.thread_time() - started

        def compare(found: tuple[int, float]) -> None:
            if not self.tabs or found[0] != self.tabs.opened.fingerprint:
                self.reload(then=self._watch)
            else:
                self._watch(max(found[1] / BUSY_SHARE, POLL_SECONDS))

        self.in_background(poll, compare, redraw=False)

    def apply_search(self) -> None:
        if not self.tabs:
            return
        self.shown = [
            number
            for number, row in enumerate(self.tabs.inspection.review.rows)
            if (row.failed_gates or not self.only_failing)
            and self.query_text
            in " ".join((row.replay_id, row.level_text, *row.failed_gates)).lower()
        ]
        self.table.cursor = (
            self.shown.index(self.tabs.number) if self.tabs.number in self.shown else 0
        )
        self.selection_moved()

    def selection_moved(self) -> None:
        super().selection_moved()
        if self.tabs:
            number = self.table.chosen(self.shown)
            self.tabs = RowTabs(self.tabs.opened, number, bool(self.settings.store.allowed_signers))

    def header_lines(self, width: int) -> list[Line]:
        name = folder_name(self.path)
        if not self.tabs:
            return [line(" ", (name, STRONG), ("  checking…", QUIET))]
        opened, review = self.tabs.opened, self.tabs.inspection.review
        failed = [
            review.rows[number].replay_id
            for number, outcome in opened.replays.items()
            if outcome.differences
        ]
        warning = (
            [line((f" ✗ model replay failed: {', '.join(failed)}", f"{STRONG} {BAD}"))]
            if failed
            else []
        )
        return [*header_lines(name, review, signoff_state(opened.signoffs), width), *warning]

    def table_length(self) -> int:
        return len(self.shown)

    def table_page(self, width: int, height: int) -> Page:
        if not self.tabs:
            return page([])
        rows, table = self.tabs.inspection.review.rows, RowTable(self.tabs.opened.longest_id, width)
        head = table.head(
            f"{len(self.shown):,} of {len(rows):,} rows" if len(self.shown) < len(rows) else "row"
        )
        if not self.shown:
            return page(
                [line(("No row matches; esc shows them all." if rows else "No rows.", QUIET))],
                head=[head],
            )

        def row_line(place: int) -> Line:
            return table.row(row := rows[self.shown[place]], row.replay_id in self.draft.row_notes)

        return Page(len(self.shown), row_line, range(len(self.shown)), [head])

    def aside_page(self, width: int, height: int) -> Page:
        """On a wide screen the findings and the graph stay in view beside any tab."""
        lines: list[Line] = []
        for tab in (FINDINGS, GRAPH):
            if (
                self.tabs
                and tab != self.tab
                and (self.tabs.graph or tab == FINDINGS)
                and len(lines) + 8 < height
            ):
                shown = self.tabs.page(tab, width, height - len(lines) - 2, None, self.switched_off)
                lines += [[], heading(tab, width), *map(shown.line_at, range(shown.length))]
        return page(lines)

    def detail_page(self, width: int, height: int) -> Page:
        if not self.tabs:
            return page([])
        note = self.draft.row_notes.get(self.tabs.review.replay_id, "") if self.tabs.review else ""
        head = wrap(scrub(note), width, WARN, "* your note: ")[:2] if note else []
        if self.pane is self.detail and self.tabs.review and not self.has_class("wide"):
            head.insert(
                0, RowTable(self.tabs.opened.longest_id, width).row(self.tabs.review, False)
            )
        shown = self.tabs.page(self.tab, width, height - len(head), self.walk, self.switched_off)
        return shown._replace(head=[*head, *shown.head])

    def tab_title(self, tab: str) -> str:
        count = self.tabs and {
            FINDINGS: len(self.tabs.findings),
            SIGNOFFS: len(self.tabs.opened.signoffs),
        }.get(tab)
        return f"{tab} {count}" if count else tab

    def walkable(self) -> tuple[Walkable, Walk] | None:
        graph = self.tabs.graph if self.tabs and self.tab == GRAPH else None
        return (graph, graph.start) if graph and graph.names else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        tabs = self.tabs
        row = tabs.review if tabs else None
        needs = {
            "switch_unit": tabs and tabs.inspection.judgement.toy_run and self.tab == TOY,
            "explore": row and row.graph,
            "replay": row and row.has_table,
            "problem": tabs and tabs.inspection.review.findings,
            **dict.fromkeys(("sign", "copy_digest"), tabs and tabs.inspection.folder),
            **dict.fromkeys(("note", "copy_id"), row),
            **dict.fromkeys(("view", "edit"), row or (tabs and tabs.findings)),
        }
        return bool(needs.get(action, True))

    def action_problem(self, direction: int) -> None:
        assert self.tabs
        rows = self.tabs.inspection.review.rows
        self.table.seek(self.shown, direction, lambda number: rows[number].failed_gates)
        self.tab = FINDINGS
        self.selection_moved()

    def action_filter(self) -> None:
        self.only_failing = not self.only_failing
        self.apply_search()

    def action_back(self) -> None:
        if self.only_failing and self.pane is self.table:
            self.action_filter()
        else:
            super().action_back()

    def action_switch_unit(self) -> None:
        self.give_keys_to(self.detail)
        self.switched_off ^= {self.detail.cursor}

    def action_copy_id(self) -> None:
        assert self.tabs and self.tabs.review
        modules = self.tabs.inspection.judgement.modules if self.tab == SOURCES else ()
        self.copy(
            (modules[self.detail.cursor].digest if modules else None) or self.tabs.review.replay_id
        )

    def action_copy_digest(self) -> None:
        assert self.tabs
        self.copy(str(self.tabs.inspection.review.bundle_digest))

    def action_note(self) -> None:
        assert self.tabs and self.tabs.review
        name = self.tabs.review.replay_id
        before = self.draft.row_notes.get(name, "")

        def keep(text: object) -> None:
            notes = {
                **self.draft.row_notes,
                name: text.strip() if isinstance(text, str) else before,
            }
            self.draft.row_notes = {row: note for row, note in notes.items() if note}
            try:
                save_draft(self.path, self.draft)
            except ReviewError as error:
                self.complain(error)

        self.app.push_screen(Prompt(f"Note on {name}:", before, keep), keep)

    def _place(self) -> tuple[str, str, int | None]:
        """The file, pointer and line of the selected finding, or else of the row."""
        assert self.tabs
        if self.tabs.findings and (self.tab == FINDINGS or self.tabs.number is None):
            finding = self.tabs.findings[self.detail.cursor if self.tab == FINDINGS else 0]
            return finding.file, finding.pointer, finding.line
        file, key = self.tabs.inspection.judgement.rows_at
        return file, f"/{key}/{self.tabs.number}", None

    def action_view(self) -> None:
        assert self.tabs
        view_json(self, self.tabs.inspection, *self._place())

    def action_edit(self) -> None:
        assert self.tabs
        edit_file(self, self.path, self.tabs.inspection, *self._place())
        self.reload()

    def action_explore(self) -> None:
        assert self.tabs and self.tabs.judged and self.tabs.inspection.folder
        inspection, folder, path = (
            self.tabs.inspection,
            self.tabs.inspection.folder,
            self.tabs.judged.graph_path or "",
        )
        from circuit_review.core.graph_file import GraphFile

        from .explorer import ExplorerScreen

        self.tell("Reading the graph…")
        self.in_background(
            lambda: GraphFile(folder.absolute(path), inspection.read_again(path), path),
            lambda graph: self.open_over(lambda: ExplorerScreen(scrub(path), graph)),
        )

    def action_replay(self) -> None:
        assert self.tabs and self.tabs.number is not None
        from .replay import ReplayDialog

        def finished(status: object) -> None:
            if status:
                self.tab = PASSPORT
            self.reload(
                then=lambda: self.tell(f"Replay: {status}." if status else "Nothing was replayed.")
            )

        try:
            self.app.push_screen(
                ReplayDialog(self.tabs.inspection, self.tabs.number, self.settings), finished
            )
        except ReviewError as error:
            self.complain(error)

    def action_sign(self) -> None:
        assert self.tabs
        from .sign import SignDialog

        def finished(result: object) -> None:
            if isinstance(result, ReviewError):
                self.reload(then=lambda: self.complain(result))
            elif isinstance(result, str) and not self.is_first:
                self.dismiss(result)
            elif isinstance(result, str):
                self.draft, self.tab = load_draft(self.path), SIGNOFFS
                self.reload(then=lambda: self.tell(result))

        self.app.push_screen(
            SignDialog(self.path, self.tabs.opened, self.draft, self.settings), finished
        )
