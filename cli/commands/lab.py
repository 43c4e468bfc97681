"""`circuit-review lab`"""

from circuit_review.core.protocols.route.lab import PRESETS
lazy from circuit_review.tui.app import run_console
lazy from circuit_review.tui.screens.lab import LabScreen
lazy from circuit_review.tui.views.lab import DISCLAIMER, lesson_lines, result_lines
lazy from circuit_review.tui.views.lines import wrap

from ..arguments import Arguments, Parser
from ..console import has_terminal
from ..output import complain, needs_ascii, page_width, show


def parser() -> Parser:
    return Parser("lab", "circuit-review lab")


def run(arguments: Arguments) -> int:
    if has_terminal():
        return run_console(LabScreen, needs_ascii())
    complain("there is no terminal for the lab, so here are its presets")
    width = page_width()
    for name, (lab, *_) in PRESETS.items():
        show([*lesson_lines(name, width), *result_lines(lab, width), []])
    show(wrap(DISCLAIMER, width))
    return 0
