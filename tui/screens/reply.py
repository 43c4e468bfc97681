"""Shows the rejections that stand, and asks for an answer to them."""

from circuit_review.core.privacy import scrub
from circuit_review.core.signoff.reply import Replied, ReplyRequest, write_reply
from circuit_review.core.signoff.types import History

from ..settings import Settings
from ..views.lines import QUIET, STRONG, Line, clip, facts, line, wrap
from ..views.signoffs import thread_lines
from ..views.verdicts import folder_name
from .dialogs import Entry
from .signing import Secrets, SigningDialog

_ON_THE_BUNDLE = "Reply on the whole bundle"
_OTHER_LINES = 12  # all of the dialog but the threads


class ReplyDialog(SigningDialog):
    ROLE = "name"

    def __init__(self, path: str, history: History, claim: str | None, settings: Settings) -> None:
        """`claim` is the selected one's id."""
        self._threads = [thread for thread in history.threads if thread.stands]
        self._claim = claim
        on_claim = [f"Reply on {clip(claim, 50)}"] if claim else []
        super().__init__(path, settings, "", "", [_ON_THE_BUNDLE, *on_claim])

    def first_entry(self) -> Entry:
        """The text, unless the user's name is still to be given."""
        return self.note_entry if self.name_entry.value else self.name_entry

    def summary_lines(self, width: int) -> list[Line]:
        threads = list(thread_lines(self._threads, width))
        room = max(self.app.size.height - _OTHER_LINES, 2)
        if len(threads) > room:
            threads[room - 1 :] = [line(("… the Sign-offs tab has the rest", QUIET))]
        return [
            *wrap(f"Reply in {folder_name(self.path)}", width, STRONG)[:1],
            *threads,
            [],
            *facts([("  key", scrub(self.key_text))], width, 12),
        ]

    def choose(self, choice: str) -> None:
        claim = None if choice == _ON_THE_BUNDLE else self._claim
        request = ReplyRequest(self.name_entry.value, self.note_entry.value, row=claim)

        def reply(secrets: Secrets) -> Replied:
            return write_reply(self.path, request, self.settings.store, self.signing_key, secrets)

        self.write(reply, lambda _: self.close_with(f"Replied, {self.how_signed}."), {})
