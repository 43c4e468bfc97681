"""What a reviewer can do with one bundle."""

import os
from collections.abc import Callable
from typing import Any

from circuit_review.core.errors import ReviewError
from circuit_review.core.privacy import scrub
from circuit_review.core.signoff.drafts import Draft, save_draft
lazy from circuit_review.core.review.recorded import CopyNeededError

from ..settings import Settings
from ..tabs import Tab
from .base import LAST, MOVES, key
from .bundle_rows import BundleRows
from .dialogs import Prompt
from .tabbed import TAB_KEYS
lazy from .circuit import CircuitScreen
lazy from .file import open_file
lazy from .replay import ReplayDialog
lazy from .reply import ReplyDialog
lazy from .sign import SignDialog
lazy from .sources import edit_file, view_json


class BundleScreen(BundleRows):
    """Closes with the message that says what was signed, or with None."""

    ABOUT = (
        "Green ● means that the evidence supports the claim. Amber ○ means that it is well formed,"
        " but shown in part or not at all. Red ✗ means that a gate fails, or that it is not supported."
        " In the table, ~ marks a changed claim, + a new one and * your note."
        " The keys 1 to 9 show the tab at that place."
    )
    BINDINGS = [
        key("space", "switch_unit", "Switch the toy unit off or on", "switch unit"),
        key("s", "sign", "Sign off: approve or reject the bundle", "sign"),
        key("r", "replay", "Measure the claim again on its model", "replay"),
        key("d", "change(1)", "Go to the next changed claim", "next change"),
        key("D", "change(-1)", "Go to the previous changed claim"),
        key("a", "reply", "Answer the rejections that stand", "reply"),
        key("n", "problem(1)", "Go to the next failing row", "next problem"),
        key("N", "problem(-1)", "Go to the previous failing row"),
        *TAB_KEYS,
        key("c", "note", "Write a note on the claim; it goes into the sign-off", "note"),
        key("x", "explore", "Explore the claim's circuit or attribution graph", "explore"),
        key("o", "files", "Choose a cited file to open", "files"),
        key("v", "view", "View the JSON around the finding, or of the row", "JSON"),
        key("e", "edit", "Open that place in $EDITOR", "edit"),
        key("slash", "search", "Search the rows by id, wording, level or failing gate", "search"),
        key("f", "filter", "Show only failing rows, or all", "filter"),
        key("y", "copy_id", "Copy the row's id, or in Sources the module's digest", "copy"),
        key("Y", "copy_digest", "Copy the bundle's digest"),
        key("L", "app.lab", "Open the two-mediator lab"),
        *(key(str(place + 1), f"show_tab({place})", "") for place in range(9)),
        *MOVES,
        *LAST,
    ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        tabs = self.tabs
        row = tabs.review if tabs else None
        needs = {
            "switch_unit": self.tab == Tab.TOY,
            "explore": tabs and row and (row.graph or tabs.circuit),
            "change": tabs and tabs.opened.revision and tabs.opened.revision.by_row,
            "reply": tabs and tabs.inspection.folder and tabs.opened.signoffs.rejections,
            "files": Tab.FILES in self.present_tabs(),
            "replay": row and row.has_table,
            "problem": tabs and tabs.inspection.review.findings,
            **dict.fromkeys(("sign", "copy_digest"), tabs and tabs.inspection.folder),
            **dict.fromkeys(("note", "copy_id"), row),
            **dict.fromkeys(("view", "edit"), row or (tabs and tabs.findings)),
        }
        return bool(needs.get(action, True))

    def footer_name(self, action: str) -> str | None:
        if action == "zoom" and self._chosen_file():
            return "open file"
        if action == "zoom" and self.pane is self.table and not self.walkable():
            return "choose" if self.tab in (Tab.FILES, Tab.SOURCES) else "scroll"
        return super().footer_name(action)

    def action_problem(self, direction: int) -> None:
        assert self.tabs
        rows = self.tabs.inspection.review.rows
        self.table.seek(self.shown, direction, lambda number: rows[number].failed_gates)
        self.selection_moved()
        self.turn_to(Tab.GATES)

    def action_change(self, direction: int) -> None:
        assert self.tabs
        self.table.seek(self.shown, direction, self.tabs.opened.change_of)
        self.selection_moved()
        self.turn_to(Tab.CHANGES)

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
        modules = self.tabs.inspection.judgement.modules if self.tab == Tab.SOURCES else ()
        module = self.detail.chosen(modules)
        self.copy((module.digest if module else None) or self.tabs.review.replay_id)

    def action_copy_digest(self) -> None:
        assert self.tabs
        self.copy(str(self.tabs.inspection.review.bundle_digest))

    def action_note(self) -> None:
        assert self.tabs and self.tabs.review
        name = self.tabs.review.replay_id
        before = self.draft.row_notes.get(name, "")

        def keep(text: object) -> None:
            notes = self.draft.row_notes | {name: text.strip() if isinstance(text, str) else before}
            self.draft.row_notes = {row: note for row, note in notes.items() if note}
            try:
                save_draft(self.path, self.draft)
            except ReviewError as error:
                self.complain(error)

        self.app.push_screen(Prompt(f"Note on {name}:", before, keep), keep)

    def _place(self) -> tuple[str, str, int | None]:
        """The file, pointer and line of the finding in view, or else of the row."""
        assert self.tabs
        findings = self.tabs.findings
        if findings and self.tab in (Tab.CLAIM, Tab.GATES):
            finding = findings[self.detail.cursor if self.tab == Tab.GATES else 0]
            return finding.file, finding.pointer, finding.line
        file, key = self.tabs.inspection.judgement.rows_at
        return file, f"/{key}/{self.tabs.number or 0}", None

    def action_view(self) -> None:
        assert self.tabs
        view_json(self, self.tabs.inspection, *self._place())

    def action_edit(self) -> None:
        assert self.tabs
        edit_file(self, self.path, self.tabs.inspection, *self._place())
        self.reload()

    def action_files(self) -> None:
        self.turn_to(Tab.FILES)
        self.give_keys_to(self.detail)

    def _chosen_file(self) -> str | None:
        if not self.tabs or self.pane is not self.detail:
            return None
        if self.tab == Tab.FILES and self.tabs.judged:
            return self.detail.chosen(self.tabs.judged.cited)
        if self.tab == Tab.SOURCES:
            module = self.detail.chosen(self.tabs.inspection.judgement.modules)
            return module.path if module else None
        return None

    def action_zoom(self) -> None:
        path = self._chosen_file()
        if path:
            self._open(path)
        else:
            super().action_zoom()

    def _open(self, path: str) -> None:
        assert self.tabs
        open_file(self, self.path, self.tabs.inspection, path)

    def action_explore(self) -> None:
        assert self.tabs and self.tabs.judged and self.tabs.review
        if self.tabs.judged.graph_path:
            self._open(self.tabs.judged.graph_path)
        elif self.tabs.circuit:
            self.app.push_screen(CircuitScreen(self.tabs.review.replay_id, self.tabs.circuit))

    def action_replay(self) -> None:
        self._replay(self.settings, self.complain)

    def _replay(self, settings: Settings, failed: Callable[[ReviewError], object]) -> None:
        assert self.tabs and self.tabs.number is not None

        def finished(status: object) -> None:
            if status:
                self.turn_to(Tab.PASSPORT)
            message = f"Replay: {status}." if status else "Nothing was replayed."
            self.reload(then=lambda: self.tell(message))

        try:
            dialog = ReplayDialog(self.tabs.inspection, self.tabs.number, settings)
        except CopyNeededError as error:
            self._ask_for_copy(settings, error.option, f"As it stands, {error.request} here:")
        except ReviewError as error:
            failed(error)
        else:
            self.settings = settings  # the next claim needs the same copies
            self.app.push_screen(dialog, finished)

    def _ask_for_copy(self, settings: Settings, option: str, question: str, path: str = "") -> None:
        def named(typed: object) -> None:
            if not isinstance(typed, str) or not typed.strip():
                return

            def ask_again(error: ReviewError) -> None:
                self._ask_for_copy(settings, option, f"✗ {scrub(str(error))}", typed)

            copy: dict[str, Any] = {option: os.path.expanduser(typed.strip())}
            self._replay(settings._replace(**copy), ask_again)

        self.app.push_screen(Prompt(question, path), named)

    def action_sign(self) -> None:
        assert self.tabs

        def finished(result: object) -> None:
            if isinstance(result, ReviewError):
                self.reload(then=lambda: self.complain(result))
            elif isinstance(result, str) and not self.is_first:
                self.dismiss(result)
            elif isinstance(result, str):
                self.draft = Draft(row_notes=self.draft.row_notes)
                self.reload(then=lambda: self._show_signoffs(result))

        dialog = SignDialog(self.path, self.tabs.opened, self.draft, self.settings)
        self.app.push_screen(dialog, finished)

    def action_reply(self) -> None:
        assert self.tabs

        def finished(result: object) -> None:
            if isinstance(result, ReviewError):
                self.complain(result)
            elif isinstance(result, str):
                self.reload(then=lambda: self._show_signoffs(result))

        claim = self.tabs.review.replay_id if self.tabs.review else None
        dialog = ReplyDialog(self.path, self.tabs.opened.signoffs, claim, self.settings)
        self.app.push_screen(dialog, finished)

    def _show_signoffs(self, message: str) -> None:
        self.turn_to(Tab.SIGNOFFS)
        self.tell(message)
