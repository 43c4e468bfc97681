"""A picture of every screen."""

import pytest

from circuit_review import grade
from circuit_review.cli.demo import TOUR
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
    "claim": ("gpt2-26-heads", "", ""),
    "claim wide": ("gpt2-26-heads", "", ""),
    "no evidence": ("toy", "", ""),
    "wrong claim": ("gpt2-wrong-claim", "", ""),
    "graph claim": ("synthetic-graph", "", ""),
    "groups": ("gpt2-26-heads", "3", ""),
    "route": ("gpt2-ioi", "j j 3", ""),
    "controls": ("gpt2-ioi", "5", ""),
    "files": ("toy", "o", ""),
    "cited table": ("gpt2-26-heads", "o enter", "72 rows"),
    "findings": ("broken-path", "2", ""),
    "broken graph": ("broken-path", "3", ""),
    "graph": ("toy", "3", ""),
    "walk": ("toy", "3 enter right", ""),
    "passing row": ("toy", "2", ""),
    "fields": ("toy", "5 enter", ""),
    "toy model": ("wrong-winner", "6", ""),
    "sources": ("edited-source", "7", ""),
    "self-test": ("toy", "8", ""),
    "passport": ("gpt2-ioi", "4", ""),
    "passport wide": ("gpt2-ioi", "4 enter pagedown", ""),
    "sign-offs": (ROOT / "tests/stored/v1/bundle", "1 left", ""),
    "sign": ("gpt2-26-heads", "s", "UNSIGNED"),
    "note": ("toy", "c o k", ""),
    "replay": ("gpt2-ioi", "r", ""),
    "json": ("broken-path", "v", ""),
    "help": ("toy", "?", ""),
    "palette": ("toy", ":", ""),
    "graph ascii": ("synthetic-graph", "3", ""),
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
        await user.sees("" if opened in OTHERS else " pass, ")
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
        app = Console(lambda: QueueScreen(queue, Settings(), TOUR))
        assert snap_compare(app, run_before=lambda pilot: User(pilot).sees("9 need me"))
