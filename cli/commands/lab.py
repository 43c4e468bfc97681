"""`circuit-review lab`"""

from circuit_review.core.protocols.route.lab import PRESETS

from ..arguments import Arguments, Parser
from ..console import has_terminal
from ..output import complain, needs_ascii, page_width, show


def parser() -> Parser:
    return Parser("lab", "circuit-review lab")


def run(arguments: Arguments) -> int:
    if has_terminal():
        from circuit_review.tui.app import run_console
        from circuit_review.tui.screens.lab import LabScreen

        return run_console(LabScreen, needs_ascii())
    from circuit_review.tui.views.lab import DISCLAIMER, lesson_lines, result_lines
    from circuit_review.tui.views.lines import wrap

    complain("there is no terminal for the lab, so here are its presets")
    width = page_width()
    for name, (lab, *_) in PRESETS.items():
        show([*lesson_lines(name, width), *result_lines(lab, width), []])
    show(wrap(DISCLAIMER, width))
    return 0
