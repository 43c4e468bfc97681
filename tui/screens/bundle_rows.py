"""Shows one bundle, and keeps it up to date: its rows by four gates, and the selected row's tabs."""

import time
from collections.abc import Callable, Sequence

from circuit_review.core.errors import ReviewError
from circuit_review.core.privacy import scrub
from circuit_review.core.review.result import RowReview
from circuit_review.core.signoff.drafts import Draft, load_draft
from circuit_review.core.signoff.progress import count_approvals
from circuit_review.core.signoff.state import signoff_state
from circuit_review.core.stamped import Stamped
from circuit_review.core.watch import BUSY_SHARE, POLL_SECONDS, fingerprint

from ..opened import Opened, open_bundle
from ..settings import Settings
from ..tabs import RowTabs, Tab
from ..views.changes import MARKS
from ..views.lines import BAD, QUIET, STRONG, WARN, Line, Page, heading, line, page, wrap
from ..views.verdicts import RowTable, folder_name, header_lines, review_word
from ..views.walk import Walk, Walkable
from .dialogs import Dialog
from .tabbed import TabbedScreen

_LEAST_ASIDE = 7  # lines; a smaller piece of a tab is not worth showing


class BundleRows(TabbedScreen):
    TABS = (Tab.CLAIM,)

    def __init__(
        self,
        path: str,
        settings: Settings,
        notice: str = "",
        first_check: Callable[[], Stamped] | None = None,
    ) -> None:
        """`first_check` waits for a check of this bundle that is already under way."""
        super().__init__()
        self._first_check = first_check
        self.path = path
        self.settings = settings
        self.draft = Draft()
        self.tabs: RowTabs | None = None
        self.shown: list[int] = []
        self.only_failing = False
        self.switched_off: set[int] = set()
        self._loads = 0
        self._after_load: list[Callable[[], object]] = []
        self._header: dict[int, list[Line]] = {}  # by width; it takes a pass over every row
        self._notice = (notice, STRONG)

    def on_mount(self) -> None:
        self.reload(then=self._watch)

    def reload(self, then: Callable[[], object] = lambda: None) -> None:
        """Only the latest of several loads is shown, and each one's `then` waits for that."""
        self._loads += 1
        turn = self._loads
        self._after_load.append(then)

        def finish(step: Callable[[], object]) -> None:
            if turn == self._loads:
                steps, self._after_load = [step, *self._after_load], []
                for each in steps:
                    each()

        def loaded(opened: Opened) -> None:
            finish(lambda: self._show(opened))

        def failed(error: ReviewError) -> None:
            finish(lambda: self.complain(error))

        check, self._first_check = self._first_check, None
        self.in_background(lambda: open_bundle(self.path, self.settings, check), loaded, failed)

    def _show(self, opened: Opened) -> None:
        before, review = self.tabs, opened.inspection.review
        self.tabs = RowTabs(opened, self._row_to_show(opened))
        self._header.clear()
        self.apply_search()
        if before is None:
            self._begin(opened)
        elif review.bundle_digest != before.inspection.review.bundle_digest:
            self._files_changed()

    def _row_to_show(self, opened: Opened) -> int | None:
        """The one that was selected; at first, one that has changed or else one that fails."""
        rows = opened.inspection.review.rows
        if self.tabs:
            name = self.tabs.review.replay_id if self.tabs.review else None
            return next((place for place, row in enumerate(rows) if row.replay_id == name), None)
        if opened.revision and opened.revision.by_row:
            return min(opened.revision.by_row)
        return next((place for place, row in enumerate(rows) if row.failed_gates), None)

    def _begin(self, opened: Opened) -> None:
        self.draft = opened.draft
        self.turn_to(Tab.CHANGES)
        if load_draft(self.path).is_started:
            self.tell(f"{self._notice[0]} Your unfinished review is restored.".strip())

    def _files_changed(self) -> None:
        self.switched_off.clear()
        dialog = self.app.screen
        if isinstance(dialog, Dialog) and dialog.SHOWS_THE_DIGEST:
            text = "The files have changed, so this can no longer be signed. Press esc to see them."
            dialog.tell(text, BAD)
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
        rows = self.tabs.inspection.review.rows
        self.shown = [number for number, row in enumerate(rows) if self._matches(row)]
        number = self.tabs.number
        self.table.cursor = self.shown.index(number) if number in self.shown else 0
        self.selection_moved()

    def _matches(self, row: RowReview) -> bool:
        if self.only_failing and not row.failed_gates:
            return False
        if not self.query_text:
            return True
        wording = row.claim.wording if row.claim else ""
        searched = " ".join((row.replay_id, row.level_text, *row.failed_gates, wording))
        return self.query_text in searched.lower()

    def selection_moved(self) -> None:
        super().selection_moved()
        if self.tabs:
            self.tabs = RowTabs(self.tabs.opened, self.table.chosen(self.shown))
            if self.tab not in self.tabs.present:
                self.tab = self.tabs.present[0]

    def present_tabs(self) -> Sequence[str]:
        return self.tabs.present if self.tabs else self.TABS

    def tab_title(self, tab: str) -> str:
        return self.tabs.title(tab) if self.tabs else tab

    def turn_to(self, tab: Tab) -> None:
        if tab in self.present_tabs():
            self.action_show_tab(self.present_tabs().index(tab))

    def header_lines(self, width: int) -> list[Line]:
        name = folder_name(self.path)
        if not self.tabs:
            return [line(" ", (name, STRONG), ("  checking…", QUIET))]
        if width not in self._header:
            opened = self.tabs.opened
            history = opened.signoffs
            approvals = count_approvals(history, self.settings.policy)
            rejected_by = [each.reviewer for each in history.threads if each.stands]
            signoff = review_word(signoff_state(history), approvals, [*dict.fromkeys(rejected_by)])
            lines = header_lines(name, opened.inspection.review, signoff, width)
            if opened.failed_replays:
                text = f" ✗ model replay failed: {', '.join(opened.failed_replays)}"
                lines.append(line((text, f"{STRONG} {BAD}")))
            self._header[width] = lines
        return self._header[width]

    def table_length(self) -> int:
        return len(self.shown)

    def table_page(self, width: int, height: int) -> Page:
        if not self.tabs:
            return page([])
        rows = self.tabs.inspection.review.rows
        table = RowTable(self.tabs.opened.longest_id, width)
        is_narrowed = len(self.shown) < len(rows)
        head = table.head(f"{len(self.shown):,} of {len(rows):,} rows" if is_narrowed else "claim")
        if not self.shown:
            hint = "No row matches; esc shows them all." if rows else "No rows."
            return page([line((hint, QUIET))], head=[head])

        def row_line(place: int) -> Line:
            return self._row_line(table, self.shown[place])

        return Page(len(self.shown), row_line, range(len(self.shown)), [head])

    def _row_line(self, table: RowTable, number: int) -> Line:
        assert self.tabs
        row = self.tabs.inspection.review.rows[number]
        change = self.tabs.opened.change_of(number)
        marks = MARKS[change.kind] if change else ""
        return table.row(row, marks + ("*" if row.replay_id in self.draft.row_notes else ""))

    def aside_page(self, width: int, height: int) -> Page:
        """On a wide screen the claim, its gates and its drawing stay in view beside any tab."""
        lines: list[Line] = []
        if not self.tabs:
            return page(lines)
        for tab in (Tab.CLAIM, Tab.GATES, Tab.DRAWING):
            room = height - len(lines) - 2
            if tab == self.tab or tab not in self.tabs.present or room < _LEAST_ASIDE:
                continue
            if tab is Tab.CLAIM:
                shown = self.tabs.summary(width, height=0)
            else:
                shown = self.tabs.page(tab, width, room, None, self.switched_off).lines(room)
            lines += [[], heading(self.tabs.title(tab), width), *shown]
        return page(lines)

    def detail_page(self, width: int, height: int) -> Page:
        if not self.tabs:
            return page([])
        head: list[Line] = []
        is_wide = self.has_class("wide")
        if self.tabs.review and self.tabs.number is not None:
            if self.pane is self.detail and not is_wide:
                table = RowTable(self.tabs.opened.longest_id, width)
                head += [table.head("claim"), self._row_line(table, self.tabs.number)]
            note = self.draft.row_notes.get(self.tabs.review.replay_id)
            if note:
                head += wrap(scrub(note), width, WARN, "* your note: ")[:2]
        if self.tab == Tab.CLAIM and is_wide:
            shown = self.tabs.wide_claim_page(width, height)
        else:
            shown = self.tabs.page(
                self.tab, width, height - len(head), self.walk, self.switched_off
            )
        return shown._replace(head=[*head, *shown.head])

    def walkable(self) -> tuple[Walkable, Walk] | None:
        graph = self.tabs.graph if self.tabs and self.tab == Tab.DRAWING else None
        return (graph, graph.start) if graph and graph.names else None
