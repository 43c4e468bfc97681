"""The passport of a table or a summary that is in no bundle."""

from textual.app import ComposeResult

from circuit_review.core.protocols.passport import Passport

from ..views.lines import heading, page
from ..views.passport import passport_lines
from ..widgets.pane import Pane
from .base import LAST, MOVES, key
from .full import FullScreen


class PassportScreen(FullScreen):
    ABOUT = "A passport records which tests a claim has passed within one scope. It is not a truth score."
    BINDINGS = [
        key("down,j", "move(1)", "Scroll down", "scroll"),
        *MOVES[1:],
        key("L", "app.lab", "Open the lab", "lab"),
        *LAST,
    ]

    def __init__(self, name: str, passport: Passport) -> None:
        super().__init__()
        self.pane = Pane(
            lambda width, _: page(
                passport_lines(passport, min(width, 120)), head=[heading(name, width)]
            )
        )

    def compose(self) -> ComposeResult:
        yield self.pane
        yield from self.bottom()
