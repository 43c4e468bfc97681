"""Driving the console without a terminal."""

import asyncio
import time
from contextlib import asynccontextmanager

from circuit_review.core.errors import InputError
from circuit_review.tui.app import Console
from circuit_review.tui.cited_file import cited_file, read_start
from circuit_review.tui.opened import open_bundle
from circuit_review.tui.screens.bundle import BundleScreen
from circuit_review.tui.settings import Settings
from circuit_review.tui.tabs import RowTabs
from circuit_review.tui.views.attribution import Attribution
from circuit_review.tui.views.attribution_tabs import (
    circuit_lines,
    note_lines,
    overview_lines,
    path_lines,
)
from circuit_review.tui.views.claim import signed_claims
from circuit_review.tui.views.excerpt import excerpt
from circuit_review.tui.views.graph_comparison import TwoGraphs
from circuit_review.tui.views.layer_map import map_lines
from circuit_review.tui.views.lines import line
from circuit_review.tui.views.walk import Walk, around


def text_of(lines):
    return "\n".join("".join(segment.text for segment in each) for each in lines)


def contents(inspection, path):
    try:
        file = cited_file(inspection, path, *read_start(inspection, path))
    except InputError as error:
        return str(error)
    return " ".join([file.remark, *file.lines, *map(" ".join, file.table)])


def every_tab(bundle):
    """All that the tabs and the viewers of JSON and files can show of a bundle, without starting an app."""
    opened, lines = open_bundle(str(bundle), Settings()), []
    review, loaded = opened.inspection.review, opened.inspection.judgement
    for number in (None, *range(len(review.rows))):
        tabs = RowTabs(opened, number)
        for tab in tabs.present:
            lines += tabs.page(tab, 200, 60, None, set()).lines(10**6)
    lines += signed_claims(opened, 200, 60)
    for path in opened.inspection.digests:
        lines.append(line(contents(opened.inspection, path)))
    places = [
        (loaded.rows_at[0], f"/{loaded.rows_at[1]}/{number}") for number in range(len(review.rows))
    ]
    for file, pointer in [
        *places,
        *((finding.file, finding.pointer) for finding in review.findings),
    ]:
        if file in loaded.documents:
            lines += excerpt(loaded.documents[file], pointer, 200)[0]
    return text_of(lines)


def every_view(graph):
    """The same for the explorer."""
    view = Attribution(graph)
    lines = [
        *view.header("graph", 80),
        *overview_lines(view, 80),
        *path_lines(view, 80),
        *circuit_lines(view, 80, 20),
    ]
    lines += [*note_lines(view, 80), *TwoGraphs(("a", "b"), (view, view)).header(80)]
    lines += map_lines(graph, 0 if graph.nodes else None, 80, 20)
    for node in range(len(graph.nodes)):
        lines += [
            view.node_line(node, 80),
            *around(view, Walk(node), 80, 20, True),
            line(view.link(node) or ""),
        ]
    return text_of(lines)


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        return text_of(self.app.screen._compositor.render_strips())

    @property
    def words(self):
        """The text on one line, so that a sentence can be found wherever it wraps."""
        return " ".join(self.text.replace("│", " ").replace("↓", " ").split())

    @property
    def colours(self):
        strips = self.app.screen._compositor.render_strips()
        styles = (segment.style for strip in strips for segment in strip)
        return {style.color.name for style in styles if style and style.color}

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.pilot.pause()

    async def sees(self, text, seconds=60):
        deadline = time.monotonic() + seconds
        while text not in self.text:
            assert time.monotonic() < deadline, f"{text!r} never appeared on:\n{self.text}"
            await asyncio.sleep(0.02)
        await self.pilot.pause()

    async def opens(self, tab):
        for _ in range(12):
            if f"[{tab}" in self.text:
                return
            await self.press("tab")
        raise AssertionError(f"no tab {tab!r} on:\n{self.text}")

    async def signs(self, name=None, note="", reject=False):
        await self.press("s")
        await self.fills_in(name, note, choice=int(reject))

    async def fills_in(self, name=None, note="", choice=0):
        """Without a name, the one that the dialog offers is kept."""
        await self.sees("not now")
        while "looking for one" in self.text:
            await asyncio.sleep(0.02)
        typed = ["ctrl+u", *name] if name else []
        await self.press(*typed, "enter", *note, "enter", *["down"] * choice, "enter")


@asynccontextmanager
async def console(first_screen, size=(80, 24), ascii_only=False):
    async with Console(first_screen, ascii_only).run_test(size=size) as pilot:
        yield User(pilot)


@asynccontextmanager
async def reviewing(bundle, size=(80, 24), **settings):
    async with console(lambda: BundleScreen(str(bundle), Settings(**settings)), size) as user:
        await user.sees(" pass, ")
        yield user
