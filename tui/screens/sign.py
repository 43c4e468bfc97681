"""Shows what is about to be signed, and asks for the decision."""

from contextlib import suppress

from textual.widgets import Input

from circuit_review.core.errors import ReviewError
from circuit_review.core.privacy import scrub
from circuit_review.core.review.check import Inspection
from circuit_review.core.review.outcomes import overall
from circuit_review.core.signoff.drafts import Draft, discard_draft, save_draft
from circuit_review.core.signoff.progress import count_approvals
from circuit_review.core.signoff.record import Decision
from circuit_review.core.signoff.rereview import changes_since
from circuit_review.core.signoff.sign import Request, Signed, approval_obstacle, sign_bundle
from circuit_review.core.signoff.types import Thread

from ..opened import Opened
from ..settings import Settings
from ..views.claim import signed_claims
from ..views.lines import QUIET, STRONG, Line, Page, clip, facts, line, page, spread, wrap
from ..views.signoffs import answer_lines, objection_lines
from ..views.verdicts import badge, folder_name
from .base import key
from .dialogs import Viewer
from .signing import Secrets, SigningDialog

_FRAME_LINES = 6  # the border, the two entries, a notice and the footer
_PROMISE = "A sign-off covers exactly these files, and authorises no release:"
_last_reviewer = [""]  # for one whose name is not known: carried from each bundle to the next


class RejectionsDialog(Viewer):
    """Shows the rejections that an approval could end. Closes with whether it should, or with None."""

    BINDINGS = [
        key("y", "answer(True)", "Approve, and end these rejections", "approve and end"),
        key("n", "answer(False)", "Approve, and let them stand", "approve only"),
        *Viewer.BINDINGS,
    ]

    def __init__(self, threads: list[Thread], inspection: Inspection) -> None:
        answers = [(thread, changes_since(thread.rejection, inspection)) for thread in threads]

        def draw(width: int, height: int) -> Page:
            return page([each for answer in answers for each in answer_lines(*answer, width)])

        subject = "this rejection" if len(threads) == 1 else "these rejections"
        super().__init__(f"Do the changes answer {subject}?", draw)

    def action_answer(self, ends_them: bool) -> None:
        self.close_with(ends_them)


class SignDialog(SigningDialog):
    ROLE = "reviewer"
    SHOWS_THE_DIGEST = True

    def __init__(self, path: str, opened: Opened, draft: Draft, settings: Settings) -> None:
        self._opened = opened
        self._draft = draft
        self._obstacle = approval_obstacle(opened.inspection)
        decisions = [Decision.REJECT] if self._obstacle else list(Decision)
        name = draft.reviewer or settings.reviewer or _last_reviewer[0]
        super().__init__(path, settings, name, draft.note, [each.title() for each in decisions])

    def summary_lines(self, width: int) -> list[Line]:
        review = self._opened.inspection.review
        title = line((f"Sign off {folder_name(self.path)}", STRONG))
        top = [spread(title, line(" ", badge(review, width // 3)), width)]
        if review.cited_files_absent or review.findings:
            top += wrap(review.counts, width, QUIET)
        bottom = [
            *objection_lines(self._opened.signoffs, None, width),
            *facts(self._facts(width), width, 10),
            *wrap(_PROMISE, width, QUIET),
            *wrap(str(review.bundle_digest), width, QUIET),
        ]
        taken = len(top) + len(bottom) + len(self.choice_lines(width)) + _FRAME_LINES
        return [*top, *signed_claims(self._opened, width, self.app.size.height - taken), *bottom]

    def _facts(self, width: int) -> list[tuple[str, str]]:
        opened, policy = self._opened, self.settings.policy
        replay = overall(opened.inspection.review, opened.replays)
        if policy.require_replay:
            replay += "; the policy requires one approver's replay (r, on each claim)"
        found = [("replay", replay)]
        approvals = count_approvals(opened.signoffs, policy)
        if approvals.names or approvals.needed > 1:
            found.append(("approvals", ", ".join([f"{approvals} so far", *approvals.names])))
        if self._draft.row_notes:
            found.append(("row notes", clip(", ".join(self._draft.row_notes), width - 10)))
        return [*found, ("key", scrub(self.key_text))]

    def choice_lines(self, width: int) -> list[Line]:
        obstacle = wrap(f"Approve: {self._obstacle}", width, QUIET, "  ") if self._obstacle else []
        return [*obstacle, *super().choice_lines(width)]

    def on_input_changed(self, event: Input.Changed) -> None:
        self._draft.reviewer = self.name_entry.value
        self._draft.note = self.note_entry.value
        if self._draft.is_started or event.input is self.note_entry:
            with suppress(ReviewError):  # a full home folder must not stop a sign-off
                save_draft(self.path, self._draft)

    def choose(self, choice: str) -> None:
        decision = Decision(choice.lower())
        name, note = self.name_entry.value, self.note_entry.value
        inspection, history = self._opened.inspection, self._opened.signoffs
        digest = inspection.review.bundle_digest
        request = Request(decision, name, note, self._draft.row_notes, digest)
        by_others = history.rejections_by_others(name)
        revised = [
            thread
            for thread in history.threads
            if thread.rejection in by_others and thread.rejection.is_revised
        ]

        def answered(ends_them: object) -> None:
            if ends_them is not None:
                resolves = [thread.rejection.id for thread in revised] if ends_them else []
                self._sign(request._replace(resolves=resolves))

        if decision is Decision.APPROVE and revised:
            self.app.push_screen(RejectionsDialog(revised, inspection), answered)
        else:
            self._sign(request)

    def _sign(self, request: Request) -> None:
        def sign(secrets: Secrets) -> Signed:
            options, store = self.settings.options, self.settings.store
            return sign_bundle(self.path, request, options, store, self.signing_key, secrets)

        def signed(result: Signed) -> None:
            discard_draft(self.path)
            _last_reviewer[0] = request.reviewer
            decided = request.decision.past_tense.title()
            message = f"{decided} {folder_name(self.path)}, {self.how_signed}."
            if request.decision is Decision.APPROVE and result.unresolved:
                message += " Another reviewer's rejection still stands."
            self.close_with(message)

        self.write(sign, signed, {})
