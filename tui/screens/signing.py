"""What the dialogs that write a record share: a name, a note, some choices and the user's key."""

from collections.abc import Callable, Sequence

from textual.app import ComposeResult

from circuit_review.core.errors import ReviewError
from circuit_review.core.signoff.keys import Key, find_key, git_identity
from circuit_review.core.signoff.sign import BundleChangedError
from circuit_review.core.signoff.ssh import LockedKeyError, Secret

from ..settings import Settings
from ..views.keys import clickable
from ..views.lines import STRONG, Line, line
from ..widgets.lines import Lines
from .base import key
from .dialogs import Dialog, Entry, Prompt

Secrets = dict[Secret, str]


class SigningDialog(Dialog):
    """Closes with a message once the record is written, with an error, or with None."""

    ROLE = ""
    BINDINGS = [
        key("down,tab", "step(1)", "Go to the next line", "next"),
        key("up,shift+tab", "step(-1)", "Go to the previous line", "previous"),
        key("enter", "proceed", "Go on, or sign this choice", "go on"),
        key("escape", "leave", "Close without signing", "not now"),
    ]

    def __init__(
        self, path: str, settings: Settings, name: str, note: str, choices: Sequence[str]
    ) -> None:
        super().__init__()
        self.path = path
        self.settings = settings
        self.name_entry = Entry(name or settings.reviewer)
        self.note_entry = Entry(note)
        self.signing_key: Key | None = None
        self.key_text = "looking for one…"
        self._choices = choices
        self._choice: int | None = None
        self._is_busy = True

    def summary_lines(self, width: int) -> list[Line]:
        raise NotImplementedError

    def choose(self, choice: str) -> None:
        raise NotImplementedError

    def first_entry(self) -> Entry:
        return self.name_entry

    def body(self) -> ComposeResult:
        yield Lines(self.summary_lines)
        yield self.name_entry.labelled(self.ROLE)
        yield self.note_entry.labelled("note")
        yield Lines(self.choice_lines)

    def on_mount(self) -> None:
        def found(result: tuple[Key | None, str]) -> None:
            self.signing_key, email = result
            self._is_busy = False
            self.key_text = "none found, so the record will be UNSIGNED"
            if self.signing_key:
                self.key_text = self.signing_key.name
            if not self.name_entry.value:
                self.name_entry.insert_text_at_cursor(email)

        self.set_focus(self.first_entry())
        self.in_background(
            lambda: (find_key(self.path, self.settings.key), git_identity()), found, self.close_with
        )

    def choice_lines(self, width: int) -> list[Line]:
        lines = []
        for place, choice in enumerate(self._choices):
            marker, style = ("▸ ", f"{STRONG} reverse") if place == self._choice else ("  ", STRONG)
            lines.append(clickable(line((f"{marker}{choice} ", style)), f"decide({place})"))
        return lines

    @property
    def how_signed(self) -> str:
        key = self.signing_key
        if key is None:
            return "unsigned"
        return f"signed with key file {key.name}" if key.path else f"signed with {key.name}"

    def clear_notice(self) -> None:
        if not self._is_busy:
            super().clear_notice()

    def action_step(self, direction: int) -> None:
        stops: list[object] = [self.name_entry, self.note_entry, *range(len(self._choices))]
        here = self.focused or self._choice
        at = 0 if here is None else stops.index(here)
        stop = stops[(at + direction) % len(stops)]
        self._choice = stop if isinstance(stop, int) else None
        self.set_focus(stop if isinstance(stop, Entry) else None)

    def on_descendant_focus(self) -> None:
        if self.focused:
            self._choice = None
        self.redraw()

    def action_proceed(self) -> None:
        if self.focused:
            self.action_step(1)
        elif self._choice is not None:
            self.action_decide(self._choice)

    def action_decide(self, place: int) -> None:
        if not self._is_busy:
            self._choice = place
            self.set_focus(None)
            self.choose(self._choices[place])

    def write[Result](
        self, job: Callable[[Secrets], Result], done: Callable[[Result], object], secrets: Secrets
    ) -> None:
        """Runs `job` again with each passphrase or PIN that the key turns out to need."""

        def failed(error: ReviewError) -> None:
            self._is_busy = False
            self.clear_notice()
            if isinstance(error, BundleChangedError):
                self.close_with(error)
            elif isinstance(error, LockedKeyError):
                ask_for(error)
            else:
                self.complain(error)

        def ask_for(error: LockedKeyError) -> None:
            def typed(text: object) -> None:
                if isinstance(text, str):
                    self.write(job, done, secrets | {error.secret: text})

            self.app.push_screen(Prompt(f"{error}:", password=True), typed)

        self._is_busy = True
        self.tell("Checking again, then signing…")
        self.in_background(lambda: job(secrets), done, failed)

    def action_leave(self) -> None:
        is_writing = self._is_busy and self._choice is not None
        if not is_writing:  # a record under way will be written, so its outcome must be seen
            super().action_leave()
