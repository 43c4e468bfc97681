"""The two-mediator lab."""

from textual.app import ComposeResult

from circuit_review.core.protocols.route.lab import KNOBS, PRESETS, Lab

from ..views.lab import DISCLAIMER, knob_lines, lesson_lines, result_lines
from ..views.lines import Page, heading, page
from ..widgets.pane import Pane
from .base import LAST, MOVES, key
from .full import FullScreen


class LabScreen(FullScreen):
    ABOUT = "Two mediators, A and B, are 1 on the clean input and 0 on the corrupt one. The claim is that A matters."
    BINDINGS = [
        key("down,j", "move(1)", "Choose the next setting", "choose"),
        MOVES[1],
        key("right,l", "nudge(1)", "Raise the setting", "raise"),
        key("left,h", "nudge(-1)", "Lower the setting", "lower"),
        key("p,tab", "next_preset", "Load the next preset", "next preset"),
        *(
            key(str(n), f"preset({n})", f"Load the preset: {name}")
            for n, name in enumerate(PRESETS, 1)
        ),
        key("0", "preset(0)", "Go back to the plain system", "reset"),
        *LAST,
    ]

    def __init__(self) -> None:
        super().__init__()
        self.lab, self.preset = Lab(), 0
        self.pane = Pane(self._page)

    def compose(self) -> ComposeResult:
        yield self.pane
        yield from self.bottom()

    def _page(self, width: int, height: int) -> Page:
        name = next((name for name, (lab, *_) in PRESETS.items() if lab == self.lab), None)
        lines = [
            *knob_lines(self.lab),
            heading("Output in each run", width),
            *result_lines(self.lab, width),
        ]
        return page(
            lines,
            range(len(KNOBS)),
            [heading("Lab", width, DISCLAIMER), *lesson_lines(name, width)],
        )

    def action_nudge(self, direction: int) -> None:
        self.lab = self.lab.nudged(list(KNOBS)[self.pane.cursor], direction)

    def action_preset(self, number: int) -> None:
        self.lab, self.preset = [Lab(), *(lab for lab, *_ in PRESETS.values())][number], number

    def action_next_preset(self) -> None:
        self.action_preset(self.preset % len(PRESETS) + 1)
