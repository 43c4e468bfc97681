"""The files that a row cites, and the bundle's source modules."""

import os
from collections.abc import Iterator, Sequence

from circuit_review.core.gates.judgement import Module
from circuit_review.core.wording import counted

from .lines import BAD, QUIET, WARN, Line, Page, clip, line, mark, page, safe, wrap

_MOST_LISTED = 200


def cited_page(cited: Sequence[str], absent: frozenset[str], width: int) -> Page:
    def file_line(place: int) -> Line:
        path = cited[place]
        state = ("○ absent   ", WARN) if path in absent else ("  present  ", QUIET)
        return line(state, clip(safe(path), width - 11, keep_end=True))

    missing = len(absent.intersection(cited))
    title = f"{counted(len(cited), 'cited file')}, {missing or 'none'} absent"
    return Page(len(cited), file_line, range(len(cited)), [line((title, QUIET))])


def sources_page(modules: Sequence[Module], width: int) -> Page:
    lines: list[Line] = []
    starts = []
    for module in modules[:_MOST_LISTED]:
        starts.append(len(lines))
        lines += _module_lines(module, width)
    if len(modules) > len(starts):
        lines.append(line(f"and {counted(len(modules) - len(starts), 'more module')}"))
    return page(lines, starts)


def _module_lines(module: Module, width: int) -> Iterator[Line]:
    yield line(mark(not module.reasons), clip(safe(module.module_id), width - 2, keep_end=True))
    if module.reasons:
        yield from wrap(", ".join(module.reasons), width, BAD, "  ")
    if module.path:
        path = clip(safe(os.path.normpath(module.path)), width - 2, keep_end=True)
        yield line("  ", (path, QUIET))
    yield from wrap(module.digest or "no such file", width, QUIET, "  ")
    for anchor, is_found in list(module.anchors.items())[:_MOST_LISTED]:
        word = "anchor " if is_found else "missing anchor "
        yield line("  ", mark(is_found), word, clip(safe(anchor), width - 20))
