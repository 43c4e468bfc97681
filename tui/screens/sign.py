"""Shows what is about to be signed, and asks for the decision."""

from contextlib import suppress
from functools import partial

from textual.app import ComposeResult
from textual.widgets import Input

from circuit_review.core.errors import ReviewError
from circuit_review.core.privacy import scrub
from circuit_review.core.review.outcomes import overall
from circuit_review.core.review.result import Review
from circuit_review.core.signoff.drafts import Draft, discard_draft, save_draft
from circuit_review.core.signoff.keys import Key, find_key, git_identity
from circuit_review.core.signoff.record import Decision
from circuit_review.core.signoff.sign import (
    BundleChangedError,
    Request,
    Signed,
    approval_obstacle,
    sign_bundle,
)
from circuit_review.core.signoff.ssh import LockedKeyError, Secret
from circuit_review.core.signoff.types import Signoff

from ..opened import Opened
from ..settings import Settings
from ..views.claim import signed_claims
from ..views.keys import clickable
from ..views.lines import BAD, QUIET, STRONG, Line, clip, facts, line, page, spread, wrap
from ..views.signoffs import rejection_lines
from ..views.verdicts import badge, folder_name
from ..widgets.lines import Lines
from .base import key
from .dialogs import Dialog, Entry, Prompt, Viewer

_FRAME_LINES = 6  # the border, the two entries, a notice and the footer


class RejectionsDialog(Viewer):
    """Shows the notes of the rejections that an approval could end. Closes with whether it should, or with None."""

    BINDINGS = [
        key("y", "answer(True)", "Approve, and end these rejections", "approve and end"),
        key("n", "answer(False)", "Approve, and let them stand", "approve only"),
        *Viewer.BINDINGS,
    ]

    def __init__(self, rejections: list[Signoff], review: Review) -> None:
        question = f"Do the changes answer {'this rejection' if len(rejections) == 1 else 'these rejections'}?"
        super().__init__(
            question, lambda width, _: page(rejection_lines(rejections, review, width))
        )

    def action_answer(self, ends_them: bool) -> None:
        self.close_with(ends_them)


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
        self._choices = [Decision.REJECT] if self._obstacle else list(Decision)
        self._choice: Decision | None = None

    def body(self) -> ComposeResult:
        yield Lines(self._summary)
        yield self._fields[0].labelled("reviewer")
        yield self._fields[1].labelled("note")
        yield Lines(self._decisions)

    def on_mount(self) -> None:
        def found(result: tuple[Key | None, str]) -> None:
            self._key, self._is_busy = result[0], False
            self._key_text = (
                self._key.name if self._key else "none found, so the record will be UNSIGNED"
            )
            if not self._fields[0].value:
                self._fields[0].insert_text_at_cursor(result[1])

        self.set_focus(self._fields[0])
        self.in_background(
            lambda: (find_key(self._path, self._settings.key), git_identity()),
            found,
            self.close_with,
        )

    def _summary(self, width: int) -> list[Line]:
        review = self._opened.inspection.review
        title = line((f"Sign off {folder_name(self._path)}", STRONG))
        top = [spread(title, line(" ", badge(review, width // 3)), width)]
        top += wrap(review.counts, width, QUIET)
        pairs = [("  replay", overall(review, self._opened.replays))]
        if self._draft.row_notes:
            pairs.append(("  row notes", clip(", ".join(self._draft.row_notes), width - 12)))
        pairs.append(("  key", scrub(self._key_text)))
        promise = "A sign-off covers exactly these bytes, and authorises no release:"
        bottom = [
            *facts(pairs, width, 12),
            *wrap(promise, width, QUIET, "  "),
            *wrap(str(review.bundle_digest), width, QUIET, "  "),
            *self._rejection_warning(width),
        ]
        taken = len(top) + len(bottom) + len(self._decisions(width)) + _FRAME_LINES
        claims = signed_claims(self._opened, width, self.app.size.height - taken)
        return [*top, *claims, *bottom]

    def _rejection_warning(self, width: int) -> list[Line]:
        rejections = self._opened.signoffs.rejections
        if not rejections:
            return []
        first = rejections[0]
        more = f" (+{len(rejections) - 1} more)" if len(rejections) > 1 else ""
        text = f"  Rejected by {scrub(first.said.reviewer)}{more}: {' '.join(first.notes)}"
        return [line((clip(text, width), BAD))]

    def _decisions(self, width: int) -> list[Line]:
        lines = wrap(f"Approve: {self._obstacle}", width, QUIET, "  ") if self._obstacle else []
        for choice in self._choices:
            chosen = choice == self._choice
            marker, style = ("▸ ", f"{STRONG} reverse") if chosen else ("  ", STRONG)
            text = line((f"{marker}{choice.title()} ", style))
            lines.append(clickable(text, f"decide('{choice}')"))
        return lines

    def clear_notice(self) -> None:
        if not self._is_busy:
            super().clear_notice()

    def action_step(self, direction: int) -> None:
        stops: list[object] = [*self._fields, *self._choices]
        at = stops.index(self.focused or self._choice or stops[0])
        stop = stops[(at + direction) % len(stops)]
        self._choice = stop if isinstance(stop, Decision) else None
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

    def action_decide(self, clicked: str | None = None) -> None:
        decision = Decision(clicked) if clicked else self._choice
        if self._is_busy or decision is None:
            return
        name, note = (field.value for field in self._fields)
        review = self._opened.inspection.review
        request = Request(decision, name, note, self._draft.row_notes, review.bundle_digest)
        revised = [
            each for each in self._opened.signoffs.rejections_by_others(name) if each.is_revised
        ]

        def answered(ends_them: object) -> None:
            if ends_them is not None:
                resolves = [each.id for each in revised] if ends_them else []
                self._sign(request._replace(resolves=resolves), {})

        if decision is Decision.APPROVE and revised:
            self.app.push_screen(RejectionsDialog(revised, review), answered)
        else:
            self._sign(request, {})

    def _sign(self, request: Request, secrets: dict[Secret, str]) -> None:
        self._is_busy = True
        self.tell("Checking again, then signing…")

        def signed(result: Signed) -> None:
            discard_draft(self._path)
            _last_reviewer[0] = request.reviewer
            how = f"signed with {self._key.name}" if self._key else "unsigned"
            message = f"{request.decision.past_tense.title()} {folder_name(self._path)}, {how}."
            if request.decision is Decision.APPROVE and result.unresolved:
                message += " Another reviewer's rejection still stands."
            self.close_with(message)

        def unlocked(secret: Secret, typed: object) -> None:
            if isinstance(typed, str):
                self._sign(request, secrets | {secret: typed})

        def failed(error: ReviewError) -> None:
            self._is_busy = False
            self.clear_notice()
            if isinstance(error, BundleChangedError):
                self.close_with(error)
            elif isinstance(error, LockedKeyError):
                self.app.push_screen(
                    Prompt(f"{error}:", password=True), partial(unlocked, error.secret)
                )
            else:
                self.complain(error)

        options, store = self._settings.options, self._settings.store
        self.in_background(
            lambda: sign_bundle(self._path, request, options, store, self._key, secrets),
            signed,
            failed,
        )

    def action_leave(self) -> None:
        if not (
            self._is_busy and self._choice
        ):  # a record under way will be written, so its outcome must be seen
            super().action_leave()


_last_reviewer = [""]  # carried from one bundle of a queue to the next
