"""Shows what is about to be signed, and asks for the decision."""

from collections import Counter
from contextlib import suppress

from textual.app import ComposeResult
from textual.widgets import Input

from circuit_review.core.errors import ReviewError
from circuit_review.core.experiment.outcomes import overall
from circuit_review.core.privacy import scrub
from circuit_review.core.review import Review, counted
from circuit_review.core.signoff.drafts import Draft, discard_draft, save_draft
from circuit_review.core.signoff.record import APPROVE, REJECT
from circuit_review.core.signoff.sign import BundleChangedError, Decision, approval_obstacle, sign_bundle
from circuit_review.core.signoff.ssh import Key, PassphraseError, find_key, git_identity

from ..opened import Opened
from ..settings import Settings
from ..views.keys import clickable
from ..views.lines import QUIET, STRONG, Line, facts, line, wrap
from ..views.verdicts import folder_name, verdict
from ..widgets.lines import Lines
from .base import key
from .dialogs import Dialog, Entry, Prompt


class SignDialog(Dialog):
    """Closes with a message once signed, with the error if the bundle has changed, or with None."""

    SHOWS_THE_DIGEST = True
    BINDINGS = [
        key("down,tab", "step(1)", "Go to the next line", "next"),
        key("up,shift+tab", "step(-1)", "Go to the previous line", "previous"),
        key("enter", "proceed", "Go on, or sign this decision", "go on"),
        key("escape", "leave", "Close, and keep what was typed", "not now"),
    ]

    def __init__(self, path: str, opened: Opened, draft: Draft, settings: Settings) -> None:
        super().__init__()
        self._path, self._opened, self._draft, self._settings = path, opened, draft, settings
        self._obstacle = approval_obstacle(opened.inspection)
        self._key: Key | None = None
        self._key_text = "looking for one…"
        self._is_busy = True
        self._fields = [Entry(draft.reviewer or _last_reviewer[0]), Entry(draft.note)]
        self._choices = [REJECT] if self._obstacle else [APPROVE, REJECT]
        self._choice: str | None = None

    def body(self) -> ComposeResult:
        yield Lines(self._summary)
        yield self._fields[0].labelled("reviewer")
        yield self._fields[1].labelled("note")
        yield Lines(self._decisions)

    def on_mount(self) -> None:
        def found(result: tuple[Key | None, str]) -> None:
            self._key, self._is_busy = result[0], False
            self._key_text = self._key.name if self._key else "none found, so the record will be UNSIGNED"
            if not (name := self._fields[0]).value:
                name.insert_text_at_cursor(result[1])

        self.set_focus(self._fields[0])
        self.in_background(lambda: (find_key(self._settings.key), git_identity()), found, self.close_with)

    def _summary(self, width: int) -> list[Line]:
        review, replays = self._opened.inspection.review, self._opened.replays
        levels = Counter(row.level_text for row in review.rows)
        text, colour = verdict(review.status)
        pairs = [
            ("  levels", "; ".join(f"{level} ({counted(count, 'row')})" for level, count in levels.items())),
            ("  model", overall(review, replays)),
            ("  row notes", ", ".join(self._draft.row_notes)[:120] or "none"),
            ("  key", scrub(self._key_text)),
        ]
        return [
            *wrap(f"Sign off {folder_name(self._path)}", width, STRONG)[:1],
            *wrap(review.summary, width, lead=line((f"  {text:<10}", f"{STRONG} {colour}"))),
            *wrap(str(review.bundle_digest), width, QUIET, "  "),
            *facts(pairs, width, 12),
            *wrap("A sign-off covers exactly these bytes, and authorises no release.", width, QUIET, "  "),
            [],
        ]

    def _decisions(self, width: int) -> list[Line]:
        lines: list[Line] = [[], *(wrap(f"Approve: {self._obstacle}", width, QUIET, "  ") if self._obstacle else [])]
        for choice in self._choices:
            chosen = choice == self._choice
            text = line((("▸ " if chosen else "  ") + choice.title() + " ", f"{STRONG} {'reverse' * chosen}"))
            lines.append(clickable(text, f"decide('{choice}')"))
        return lines

    def clear_notice(self) -> None:
        if not self._is_busy:
            super().clear_notice()

    def action_step(self, direction: int) -> None:
        stops: list[object] = [*self._fields, *self._choices]
        at = stops.index(self.focused or self._choice or stops[0])
        stop = stops[(at + direction) % len(stops)]
        self._choice = stop if isinstance(stop, str) else None
        self.set_focus(stop if isinstance(stop, Entry) else None)

    def on_descendant_focus(self) -> None:
        self._choice = None if self.focused else self._choice
        self.redraw()

    def action_proceed(self) -> None:
        if self.focused:
            self.action_step(1)
        else:
            self.action_decide()

    def on_input_changed(self, event: Input.Changed) -> None:
        self._draft.reviewer, self._draft.note = (field.value for field in self._fields)
        if self._draft.is_started or event.input is self._fields[1]:
            with suppress(ReviewError):  # a full home folder must not stop a sign-off
                save_draft(self._path, self._draft)

    def action_decide(self, choice: str | None = None, passphrase: str | None = None) -> None:
        if self._is_busy or not (choice := choice or self._choice):
            return
        name, note = (field.value for field in self._fields)
        decision = Decision(choice, name, note, self._draft.row_notes, self._opened.inspection.review.bundle_digest)
        self._is_busy = True
        self.tell("Checking again, then signing…")

        def signed(result: tuple[str, Review]) -> None:
            discard_draft(self._path)
            _last_reviewer[0] = name
            verb, bundle = "Approved" if choice == APPROVE else "Rejected", folder_name(self._path)
            self.close_with(f"{verb} {bundle}, {f'signed with {self._key.name}' if self._key else 'unsigned'}.")

        def unlocked(typed: object) -> None:
            if isinstance(typed, str):
                self.action_decide(choice, typed)

        def failed(error: ReviewError) -> None:
            self._is_busy = False
            self.clear_notice()
            if isinstance(error, BundleChangedError):
                self.close_with(error)
            elif isinstance(error, PassphraseError):
                self.app.push_screen(Prompt(f"{error}:", password=True), unlocked)
            else:
                self.complain(error)

        options, store = self._settings.options, self._settings.store
        self.in_background(
            lambda: sign_bundle(self._path, decision, options, store, self._key, passphrase), signed, failed
        )

    def action_leave(self) -> None:
        if not (self._is_busy and self._choice):  # a record under way will be written, so its outcome must be seen
            super().action_leave()


_last_reviewer = [""]  # carried from one bundle of a queue to the next
