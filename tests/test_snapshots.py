"""A picture of every screen."""

import pytest

from circuit_review import grade
from circuit_review.core.graph_file import GraphFile
from circuit_review.core.queue import Queue
from circuit_review.tui.app import Console
from circuit_review.tui.screens.bundle import BundleScreen
from circuit_review.tui.screens.explorer import ExplorerScreen
from circuit_review.tui.screens.lab import LabScreen
from circuit_review.tui.screens.passport import PassportScreen
from circuit_review.tui.screens.queue import QueueScreen
from circuit_review.tui.settings import Settings

from .screens import User
from .support import BUNDLES, ROOT

SMALL, WIDE = (80, 24), (160, 48)
OTHERS = {
    "graph": lambda: ExplorerScreen(
        "graph.json", GraphFile.open(str(next(BUNDLES.glob("synthetic-graph/graphs/*"))))
    ),
    "table": lambda: PassportScreen(
        "table.csv", grade(str(BUNDLES / "gpt2-ioi/evidence/two-queries.csv"))
    ),
    "lab": LabScreen,
}
PICTURES = {  # what is opened, the keys, and a text to wait for after them
    "findings": ("broken-path", "", ""),
    "broken graph": ("broken-path", "2", ""),
    "graph": ("toy", "", ""),
    "walk": ("toy", "enter right", ""),
    "passing row": ("toy", "1", ""),
    "fields": ("toy", "3 enter", ""),
    "toy model": ("wrong-winner", "4", ""),
    "sources": ("edited-source", "5", ""),
    "cases": ("toy", "6", ""),
    "passport": ("gpt2-ioi", "", ""),
    "passport wide": ("gpt2-ioi", "enter pagedown", ""),
    "sign-offs": (ROOT / "tests/stored/v1/bundle", "8", ""),
    "sign": ("toy", "s", "UNSIGNED"),
    "note": ("toy", "c o k", ""),
    "replay": ("gpt2-ioi", "r", ""),
    "json": ("broken-path", "v", ""),
    "help": ("toy", "?", ""),
    "palette": ("toy", ":", ""),
    "graph ascii": ("synthetic-graph", "", ""),
    "overview": ("graph", "", ""),
    "map": ("graph", "j 2", ""),
    "neighbours wide": ("graph", "j 3", ""),
    "paths": ("graph", "4", ""),
    "circuit": ("graph", "5 enter", ""),
    "notes": ("graph", "j c o k enter 6", ""),
    "unsaved": ("graph", "p q", ""),
    "save": ("graph", "p s", ""),
    "two graphs": ("graph", "d a enter", "In both"),
    "table": ("table", "", ""),
    "lab": ("lab", "3", ""),
}


@pytest.mark.parametrize("name", PICTURES)
def test_screen(snap_compare, copy, monkeypatch, tmp_path, name):
    (tmp_path / "a").write_bytes(next(BUNDLES.glob("synthetic-graph/graphs/*")).read_bytes())
    opened, keys, awaited = PICTURES[name]
    monkeypatch.setattr("circuit_review.tui.screens.sign._last_reviewer", [""])
    screen = OTHERS.get(opened) or (
        lambda: BundleScreen(str(copy(opened, (BUNDLES / opened).name)), Settings())
    )

    async def steps(pilot):
        user = User(pilot)
        await user.sees("" if opened in OTHERS else "rows pass")
        await user.press(*keys.split())
        await user.sees(awaited)

    assert snap_compare(
        Console(screen, "ascii" in name),
        terminal_size=WIDE if "wide" in name else SMALL,
        run_before=steps,
    )


def test_queue(snap_compare, copy):
    for folder in BUNDLES.iterdir():
        copy(folder.name, f"demo/{folder.name}")
    with Queue(["demo"], *Settings()[:2]) as queue:
        app = Console(lambda: QueueScreen(queue, Settings()))
        assert snap_compare(app, run_before=lambda pilot: User(pilot).sees("7 undecided"))
