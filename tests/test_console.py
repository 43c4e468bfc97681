import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from circuit_review.core.graph_file import GraphFile
from circuit_review.core.queue import Queue
from circuit_review.core.signoff.store import Store
from circuit_review.tui.screens.bundle import BundleScreen
from circuit_review.tui.screens.explorer import ExplorerScreen
from circuit_review.tui.screens.lab import LabScreen
from circuit_review.tui.screens.queue import QueueScreen
from circuit_review.tui.settings import Settings

from .screens import console, reviewing
from .support import (
    BUNDLES,
    CATALOG,
    PROTOCOL,
    ROWS,
    TOKEN,
    check,
    everything_in,
    in_row,
    put,
    records,
)

GRAPH = str(next(BUNDLES.glob("synthetic-graph/graphs/*")))


async def test_from_opening_to_a_verified_signoff(cli, bundle, new_key, signers):
    async with reviewing(bundle, key=str(new_key("ada")), store=Store(None, str(signers))) as user:
        await user.press("j", "c", *"odd weight", "enter")
        await user.signs("ada", "fine")
        await user.sees("approved by ada (current)")
    (said,) = records(bundle / "signoffs")
    assert (said["note"], [row["note"] for row in said["rows"][:2]]) == ("fine", ["", "odd weight"])
    assert cli("verify", bundle, "--allowed-signers", signers).status == 0


async def test_a_key_with_a_passphrase(cli, bundle, new_key, signers, home):
    async with reviewing(bundle, key=str(new_key("ada", passphrase="sesame q"))) as user:
        await user.signs("ada")
        await user.sees("needs its passphrase")
        await user.press(*"wrong", "enter")
        await user.sees("the passphrase is wrong")
        await user.press(*"sesame q")
        assert "sesame" not in user.text
        await user.press("enter")
        await user.sees("approved by ada")
    assert cli("verify", bundle, "--allowed-signers", signers).status == 0
    assert "sesame" not in everything_in(home)


async def test_a_blocked_bundle_can_only_be_rejected_and_with_a_note(copy):
    async with reviewing(bundle := copy("broken-path")) as user:
        await user.signs("ada")
        await user.sees("a rejection needs a note")
        assert "cannot be approved" in user.text
        await user.press("up", *"broken", "enter", "enter")
        await user.sees("rejected by ada (current, unsigned)")
    assert [said["decision"] for said in records(bundle / "signoffs")] == ["reject"]


async def test_a_bundle_that_changes_between_viewing_and_signing_is_not_signed(bundle):
    async with reviewing(bundle) as user:
        await user.press("s")
        await user.sees("UNSIGNED")
        (bundle / "slipped-in.txt").touch()
        await user.press("ctrl+u", *"ada", "enter", "enter", "enter")
        await user.sees("has changed since it was shown")
        await user.press("Y")
        assert user.app.clipboard == check(bundle)["bundle_digest"]
    assert not records(bundle / "signoffs")


async def test_a_change_is_checked_in_place_and_a_stale_signoff_says_what_moved(cli, bundle):
    cli("sign", bundle, "--decision", "approve", "--reviewer", "ada")
    async with reviewing(bundle) as user:
        in_row(bundle, "release_authorized", True, row=1)
        await user.sees("BLOCKED")
        await user.press("d")
        assert f"changed  {ROWS}" in user.text and "schema gate pass → blocked" in user.words
        assert "▸ token-2-via-unit-1 ~" in user.text


async def test_what_waits_for_a_load_runs_after_the_latest_one(cli, bundle):
    async with reviewing(bundle) as user:
        cli("sign", bundle, "--decision", "approve", "--reviewer", "ada")
        screen, seen = user.app.screen, []
        screen.reload(then=lambda: seen.append(len(screen.tabs.opened.signoffs)))
        screen.reload(then=lambda: screen.tell("both are done"))
        await user.sees("both are done")
        assert seen == [1]


async def test_a_half_written_review_is_restored_without_its_secrets(bundle, home):
    async with reviewing(bundle) as user:
        await user.press("c", *"half a row note")
    async with reviewing(bundle) as user:
        await user.sees("your note: half a row note")
        await user.press("s", "enter", *f"so far {TOKEN}")
    async with reviewing(bundle) as user:
        await user.press("s")
        await user.sees("so far")
    assert TOKEN not in everything_in(home)


async def test_finding_filtering_and_viewing_problems(bundle):
    for row in (1, 4):
        in_row(bundle, "graph_edges/2/target", f"nowhere-{row}", row)
    put(bundle / PROTOCOL, "selected_route_id", "other")
    async with reviewing(bundle) as user:
        assert "nowhere-1" in user.text
        await user.press("n", "v")
        assert '▸       "target": "nowhere-4"' in user.text
        await user.press("escape", "f", "y")
        assert (
            "2 of 6 rows" in user.text
            and "whole bundle" in user.text
            and user.app.clipboard == "token-1-via-unit-2"
        )
        await user.press("escape", "slash", *"UNIT-0", "enter")
        assert "token-0-via-unit-0" in user.text and "token-1-via-unit-1" not in user.text


async def test_toy_units_switch_off_together(bundle):
    async with reviewing(bundle) as user:
        await user.opens("Toy")
        await user.press("space", "j", "space")
        assert "+0.044176 → -0.026052 with 2 units off" in user.text


async def test_data_is_never_markup(bundle):
    in_row(bundle, "replay_id", "[/INST] w[layer]x")
    put(bundle / CATALOG, "features/1/public_label", "[red]\x1b[2J")
    async with reviewing(bundle, (160, 48)) as user:
        await user.press("c", *"[/b]")
        assert "[/INST] w[layer]x" in user.text and "[red]\\x1b[2J" in user.text


async def test_the_palette_and_the_mouse(bundle):
    async with reviewing(bundle) as user:
        await user.pilot.click("#table", offset=(5, 3))
        await user.press("ctrl+p", *"copy the row", "enter")
        assert user.app.clipboard == "token-0-via-unit-0"
        tab_bar = next(line for line in user.text.splitlines() if "[Claim]" in line)
        await user.pilot.click("#tabs", offset=(tab_bar.index("Toy"), 0))
        await user.sees("logit 1 = +0.044176")


async def test_a_cited_graph_opens_in_the_explorer_where_pins_move_the_score(copy):
    async with reviewing(copy("synthetic-graph")) as user:
        await user.press("x")
        await user.sees("the file's 4 pins")
        before = user.text.splitlines()[2]
        await user.press("slash", *"say a cold", "enter", "p")
        assert "your 3 pins" in user.text and before.split()[5] not in user.text.splitlines()[2]
        await user.press("p")
        assert user.text.splitlines()[2] == before


async def test_a_walk_follows_the_strongest_inputs():
    async with console(lambda: ExplorerScreen("graph", GraphFile.open(GRAPH))) as user:
        await user.press("3", "enter", "left", "left", "left", "escape", "y")
        assert user.app.clipboard == "E_4"


async def test_the_lab_regrades_as_keys_change_it():
    async with console(LabScreen) as user:
        assert "mechanism slice" in user.text
        await user.press("down", "down", "down", *["right"] * 6)
        assert "local causal contributor" in user.text
        await user.press("2")
        assert "restoration +0.00, necessity loss +1.00" in user.text


@pytest.fixture
def queue(copy):
    for name in ("toy", "broken-path", "gpt2-ioi"):
        copy(name, f"all/{name}")
    (copy("toy", "all/unusable") / ROWS).write_text("{")
    with Queue(["all"], Settings().options, Store()) as started:
        yield started


def listed(user):
    rows = [line for line in user.text.splitlines() if line[4:9] in ("PASS ", "BLOCK", "ERROR")]
    return [line[13:].split()[0] for line in rows]


async def test_the_queue_orders_filters_and_searches(queue):
    async with console(lambda: QueueScreen(queue, Settings())) as user:
        await user.sees("3 need me, 2 failing")
        assert listed(user) == ["broken-path", "gpt2-ioi", "toy", "unusable"]
        await user.press("o", "o")
        assert listed(user)[0] == "gpt2-ioi"
        await user.press("n", "y", "f", "f")
        assert user.app.clipboard == "all/broken-path"
        assert listed(user) == ["broken-path", "unusable"]
        await user.press("escape", "slash", *"write against", "enter")
        assert listed(user) == ["gpt2-ioi"]


async def test_the_queue_goes_on_after_signing_and_follows_changes(queue, tmp_path):
    async with console(lambda: QueueScreen(queue, Settings())) as user:
        await user.sees("3 need me, 2 failing")
        await user.press("j", "j", "enter")
        await user.sees("6 of 6 rows pass")
        await user.sees("Gates")
        await user.signs("ada")
        await user.sees("This is the next bundle")
        await user.sees("broken-path")
        await user.press("q")
        await user.sees("approved, unsigned")
        (tmp_path / "all/toy/new.txt").touch()
        shutil.copy(BUNDLES / "toy" / ROWS, tmp_path / "all/unusable")
        await user.sees("stale")
        await user.sees("1 failing")


KEYS = [
    *"123456789jkhlnNfcvxyYLpousgGdao?:/ q",
    "enter",
    "enter",
    "escape",
    "tab",
    "pagedown",
    "pageup",
    "ctrl+u",
    "r",
]


@settings(max_examples=settings().max_examples // 50 + 12)
@given(
    st.sampled_from(
        [
            "broken-path",
            "gpt2-ioi",
            "gpt2-26-heads",
            "synthetic-graph",
            "v1-bundle",
            "unusable",
            "graph",
            "queue",
        ]
    ),
    st.lists(
        st.sampled_from(KEYS) | st.tuples(st.integers(1, 200), st.integers(1, 60)),
        min_size=25,
        max_size=25,
    ),
    st.booleans(),
)
async def test_random_keys_at_random_sizes(copy, queue, monkeypatch, name, steps, ascii_only):
    monkeypatch.setattr("circuit_review.core.models.source.find_spec", lambda _: None)
    path = "all/unusable" if name in ("unusable", "graph", "queue") else str(copy(name))
    screens = {
        "graph": lambda: ExplorerScreen("graph", GraphFile.open(GRAPH)),
        "queue": lambda: QueueScreen(queue, Settings()),
    }
    async with console(
        screens.get(name, lambda: BundleScreen(path, Settings())), ascii_only=ascii_only
    ) as user:
        signs = {"graph": "Overview", "queue": "bundle", "unusable": "ERROR"}
        await user.sees(signs.get(name, " pass, "))
        for step in steps:
            if isinstance(step, tuple):
                await user.pilot.resize_terminal(*step)
            elif step != "q" or len(user.app.screen_stack) > 1:
                await user.press(step)
            assert user.app.return_code is None and (user.text.isascii() or not ascii_only)
