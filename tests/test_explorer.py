"""The explorer keeps a reviewer's work."""

import gzip
import json
import math
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuit_review.core.errors import InputError, RefusedError
from circuit_review.core.evidence.graphs.reader import load_graph, read_graph
from circuit_review.core.evidence.graphs.saved_work import with_work
from circuit_review.core.graph_file import GraphFile, Loss
from circuit_review.tui.screens.explorer import ExplorerScreen

from .graphs import FEATURE, node, parsed, seasons
from .screens import console, every_tab, every_view, reviewing


@pytest.fixture
def path(tmp_path):
    (tmp_path / "g.json").write_text(json.dumps(seasons(), indent=2))
    return tmp_path / "g.json"


def exploring(name="g.json"):
    return console(lambda: ExplorerScreen(name, GraphFile.open(name)))


def select(text):
    return ["slash", "ctrl+u", *text, "enter"]


def with_a_pin(name="g.json"):
    file = GraphFile.open(name)
    file.change(file.graph.editor.pin(file.work, 2))
    return file


def files_in(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}


async def test_work_is_saved_as_neuronpedia_saves_it(path):
    async with exploring() as user:
        await user.press(
            *select("1_5"), "n", *"cold", "enter", "m", *"time", "enter", "c", *"check", "enter"
        )
        assert "cold [time]" in user.text and "unsaved" in user.text and "1 at random" in user.text
        await user.press("s", "enter")
        assert "Saved g.json" in user.text and "unsaved" not in user.text
        await user.press("q")
        assert user.app.return_code == 0
    work = {
        "pinnedIds": ["1_5_0"],
        "supernodes": [["time", "1_5_0"]],
        "clerps": [["1_26_0", "cold"]],
    }
    notes = {"format_version": 1, "nodes": {"1_5_0": "check"}}
    assert json.loads(path.read_text()) == seasons() | {
        "qParams": seasons()["qParams"] | work,
        "reviewNotes": notes,
    }
    async with exploring() as user:
        await user.press("6")
        assert "cold [time]" in user.text and "check" in user.text and "unsaved" not in user.text


@pytest.mark.parametrize(
    ("keys", "saved", "kept"),
    [(["s", "enter"], [2], [2]), (["k"], [], [2]), (["d", "D"], [], [])],
    ids="skd",
)
async def test_quitting_asks(path, keys, saved, kept):
    async with exploring() as user:
        await user.press(*select("1_5"), "p", "q", "enter", "q", "escape")
        assert user.app.return_code is None
        await user.press("q", *keys)
        assert user.app.return_code == 0
    assert load_graph("g.json").notes.pins == saved
    assert GraphFile.open("g.json").work.pins == ("1_5_0",) * len(kept)


async def test_a_pin_moves_no_line_and_a_name_reaches_the_paths(path):
    async with exploring() as user:
        await user.press(*select("1_5"), "4")
        before = user.text.splitlines()
        await user.press("p")
        after = user.text.splitlines()
        assert "your 1 pin" in after[2] and after[6:-1] == before[6:-1]
        await user.press("n", *"cold", "enter")
        assert "1_5_0 (cold)" in user.text


async def test_work_outlives_a_console_that_is_cut_off(path, home):
    async with exploring() as user:
        await user.press(*select("1_5"), "n", *"cold", "enter")
    (draft,) = files_in(home)
    assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    async with exploring() as user:
        assert "cold" in user.text and "from last time" in user.text
        await user.press("R", "n")
        assert "cold" in user.text
        await user.press("R", "y")
        assert "cold" not in user.text and not draft.exists()


async def test_the_authors_pins_are_not_overwritten_unasked(path):
    path.write_text(json.dumps(seasons() | {"qParams": {"pinnedIds": "1_5-0,gone"}}))
    before = path.read_bytes()
    async with exploring() as user:
        await user.press(*select("1_5"), "p", "s", "enter")
        assert "removed or changed" in user.text
        await user.press("enter", "n")
        assert path.read_bytes() == before and "unsaved" in user.text
        await user.press("s", "enter", "y")
    assert json.loads(path.read_text())["qParams"] == {"pinnedIds": ["gone"]}


async def test_a_bundle_is_never_written_to(copy, tmp_path):
    bundle = copy("synthetic-graph")
    (tmp_path / "shortcut").symlink_to(bundle / "graphs")
    before = files_in(bundle)
    async with reviewing(bundle) as user:
        await user.press("x")
        await user.sees("Claimed circuit")
        await user.press("c", *"odd", "enter", "s", "ctrl+u", *"shortcut/new.json", "enter")
        assert "new.json is in a bundle" in user.text
        await user.press("enter")
        await user.sees("Saved")
    assert files_in(bundle) == before
    assert list(load_graph("synthetic-opposite-reviewed.json").notes.node_notes.values()) == ["odd"]


def test_from_inside_a_bundle_a_file_outside_is_offered(copy, monkeypatch):
    monkeypatch.chdir(copy("synthetic-graph") / "graphs")
    file = with_a_pin("synthetic-opposite.json")
    assert file.suggested_path() == "../../synthetic-opposite-reviewed.json"
    with pytest.raises(RefusedError, match="in a bundle"):
        file.save(file.path, Loss.EARLIER_WORK)


def test_saving_refuses_each_loss_that_was_not_accepted(path, tmp_path):
    file = with_a_pin()
    (tmp_path / "other.json").write_text("mine")
    path.write_text("changed")
    for name, loss in (("g.json", Loss.OUTSIDE_CHANGES), ("other.json", Loss.ANOTHER_FILE)):
        with pytest.raises(RefusedError, match=loss.value):
            file.save(name)
    assert (path.read_text(), (tmp_path / "other.json").read_text()) == ("changed", "mine")
    path.chmod(0o444)
    assert file.suggested_path() == "g-reviewed.json"
    file.save("other.json", Loss.ANOTHER_FILE)
    assert load_graph("other.json").notes.pins == [2]


def test_a_failed_save_leaves_the_file_and_the_draft(path, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    file = with_a_pin()
    before = files_in(tmp_path)
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(InputError, match="no space left"):
        file.save("g.json")
    assert files_in(tmp_path) == before and GraphFile.open("g.json").has_unsaved_work


def test_saving_keeps_compression_links_permissions_and_odd_values(tmp_path):
    graph = seasons() | {"extra": [10**30, "é", math.inf]}
    real = tmp_path / "real.json"
    real.write_bytes(gzip.compress(json.dumps(graph).encode()))
    real.chmod(0o600)
    (tmp_path / "g.json").symlink_to(real)
    with_a_pin().save("g.json")
    graph["qParams"]["pinnedIds"] = ["1_5_0"]
    assert json.loads(gzip.decompress(real.read_bytes())) == graph
    assert stat.S_IMODE(real.stat().st_mode) == 0o600 and (tmp_path / "g.json").is_symlink()


def test_notes_of_another_form_are_not_overwritten(path):
    path.write_text(json.dumps(seasons() | {"reviewNotes": {"format_version": 2}}))
    file = GraphFile.open("g.json")
    file.change(file.graph.editor.note(file.work, 2, "mine"))
    with pytest.raises(InputError, match="reviewNotes"):
        file.save("g.json")


@pytest.mark.parametrize("clerps", [[["1_26_0", "cold"]], [["1_5_0", "cold"]], '[["26", "cold"]]'])
def test_labels_are_read_and_kept_in_each_viewers_form(clerps):
    data = json.dumps(seasons() | {"qParams": {"clerps": clerps}}).encode()
    graph = read_graph(data, "g.json")
    assert graph.nodes[2].label == "cold"
    saved = with_work(data, "g.json", graph.editor.label(graph.work, 3, "warm"))
    assert type(json.loads(saved)["qParams"]["clerps"]) is type(clerps)
    assert read_graph(saved, "g.json").notes.labels == {2: "cold", 3: "warm"}


EDITS = st.tuples(
    st.sampled_from(["pin", "unpin", "label", "group", "note"]),
    st.sampled_from([2, 3, 7, 8, 9]),
    st.sampled_from(["", "a", "b, é"]),
)


@given(st.lists(EDITS, max_size=12))
def test_each_edit_changes_one_node_and_is_read_back(edits):
    document = seasons() | {"qParams": {"pinnedIds": ["1_5-0"], "clerps": [["26", "old"]]}}
    document["nodes"] += [
        node("1_5_1", FEATURE, "1", feature=26, ctx_idx=1, jsNodeId="1_5-0"),
        node("1_lor_5_0", "lorsa", "1", feature=26),
        node("feature-9", FEATURE, "1"),
    ]
    graph = parsed(document)
    work = graph.work
    pins = {2, 7}
    texts = {"label": dict.fromkeys([2, 7, 8], "old"), "group": {}, "note": {}}
    for edit, number, text in edits:
        if edit in texts:
            work = getattr(graph.editor, edit)(work, number, text)
            texts[edit] = {
                key: value for key, value in (texts[edit] | {number: text}).items() if value
            }
        else:
            work = getattr(graph.editor, edit)(work, number)
        if edit == "unpin":
            pins.discard(number)
        elif edit == "pin" or (edit == "group" and text):
            pins.add(number)

    found = read_graph(with_work(json.dumps(document).encode(), "g.json", work), "g.json").notes
    groups = {member: title for title, members in found.supernodes for member in members}
    assert set(found.pins) == pins
    assert {"label": found.labels, "group": groups, "note": found.node_notes} == texts


async def test_two_graphs_are_compared(path, tmp_path):
    (tmp_path / "b.json").write_text(
        path.read_text().replace("2_9_0", "2_8_0").replace(": 75", ": 63")
    )
    async with exploring() as user:
        await user.press("d", *"none.json", "enter")
        await user.sees("none.json: cannot be read")
        await user.press("d", *"b.json", "enter")
        await user.sees("40.4% of the features' influence overlaps")
        assert "In both 2" in user.text and "2_7_0" in user.text
        await user.press("tab", "tab")
        assert "2_8_0" in user.text and "2_9_0" not in user.text


def test_the_views_name_the_logit_and_set_inhibitors_apart():
    text = every_view(parsed(seasons()))
    drivers, _, inhibitors = text.partition("What drives it")[2].partition("What holds it back")
    assert "2_9_0" not in drivers and "2_9_0" in inhibitors.splitlines()[1]
    flowing = " ".join(text.split())
    assert flowing.index('2_7_0 (seasons) → logit " spring"') < flowing.index("is an inhibitor")
    assert "Our own top five" in text


def test_a_score_without_error_nodes_has_its_caveat_everywhere(cli, path, tmp_path):
    graph = seasons() | {"qParams": {"pinnedIds": ["1_5_0", "2_7_0", "2_9_0"]}}
    graph["nodes"][1]["feature_type"] = "embedding"
    graph["links"][5]["weight"] = -9
    path.write_text(json.dumps(graph))
    scores = [
        each for each in every_view(parsed(graph)).splitlines() if "replacement 1.000" in each
    ]
    assert len(scores) == 5 and all(
        "no error node" in each for each in scores if "at random" not in each
    )

    (tmp_path / "result.txt").write_text("see the paper")
    claim = '[[claim]]\nid = "c"\ngraph = "g.json"\ninhibition = "result.txt"\ninjection = "result.txt"\n'
    (tmp_path / "claims.toml").write_text(claim)
    cli("pack", "claims.toml", "--out", "packed", "--public-prompt")
    text = every_tab(tmp_path / "packed")
    assert (
        "1.000 only because the file has no error node" in text
        and "it ends in an inhibitor" in text
    )
