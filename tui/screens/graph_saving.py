"""The questions that stand between a reviewer's work on a graph and its loss."""

import os
from collections.abc import Callable

from textual.app import ComposeResult

from circuit_review.core.errors import ReviewError
from circuit_review.core.graph_file import GraphFile, Loss, why_protected
from circuit_review.core.privacy import scrub

from ..views.lines import STRONG, wrap
from ..widgets.lines import Lines
from .base import BaseScreen, key
from .dialogs import Dialog, Prompt


class _Question(Dialog):
    """Closes with the answer, or with None. No key is a default, so a stray Enter decides nothing."""

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = scrub(question)

    def body(self) -> ComposeResult:
        yield Lines(lambda width: wrap(self._question, width, STRONG))

    def action_answer(self, answer: str) -> None:
        self.close_with(answer)


class _YesOrNo(_Question):
    BINDINGS = [key("y", "answer('yes')", "Yes", "yes"), key("n,escape", "leave", "No", "no")]


class _BeforeLeaving(_Question):
    BINDINGS = [
        key("s", "answer('save')", "Save the work", "save"),
        key("k", "answer('keep')", "Keep it until this graph is next opened", "keep for later"),
        key("D", "answer('discard')", "Discard it", "discard"),
        key("escape", "leave", "Go back to the graph", "go back"),
    ]


def confirm(screen: BaseScreen, question: str, then: Callable[[], None]) -> None:
    def answered(answer: object) -> None:
        if answer == "yes":
            then()

    screen.app.push_screen(_YesOrNo(question), answered)


def ask_before_leaving(screen: BaseScreen, file: GraphFile, leave: Callable[[], None]) -> None:
    def answered(answer: object) -> None:
        if answer == "save":
            ask_where_to_save(screen, file, leave)
        elif answer == "discard":
            file.discard_changes()
            leave()
        elif answer == "keep":
            try:
                # An earlier draft may have failed, or another console replaced it.
                file.change(file.work)
            except ReviewError as error:
                screen.complain(error)
            else:
                leave()

    screen.app.push_screen(_BeforeLeaving("Your work on this graph is not saved."), answered)


def ask_where_to_save(screen: BaseScreen, file: GraphFile, saved: Callable[[], None]) -> None:
    def ask(reason: str) -> None:
        question = f"{reason}Save the graph with your work as:"
        screen.app.push_screen(Prompt(scrub(question), file.suggested_path()), chosen)

    def chosen(answer: object) -> None:
        if not isinstance(answer, str) or not answer.strip():
            return
        path = os.path.expanduser(answer.strip())
        protection = why_protected(path)
        if protection:
            ask(f"{path} {protection}. ")
            return
        try:
            loss = file.loss_from_saving(path)
        except ReviewError as error:
            screen.complain(error)
            return
        if loss:
            confirm(screen, f"{path} {loss.value}. Overwrite it?", lambda: save(path, loss))
        else:
            save(path, None)

    def save(path: str, loss: Loss | None) -> None:
        try:
            file.save(path, loss)
        except ReviewError as error:
            screen.complain(error)
        else:
            saved()

    protection = why_protected(file.path)
    ask(f"This file {protection}. " if protection else "")
