"""Opening and comparing circuit files, with no model."""

import json
import pickle
from dataclasses import replace
from itertools import product

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuit_review.core.claims.circuit import Circuit, strongest_path
from circuit_review.core.claims.comparison import compare
from circuit_review.core.claims.components import ModelShape, parse_component
from circuit_review.tui.app import Console
from circuit_review.tui.screens.circuit import CircuitScreen, ComparisonScreen
from circuit_review.tui.views.circuit import circuit_overview
from circuit_review.tui.views.circuit_edges import Wiring, node_lines
from circuit_review.tui.views.glyphs import to_ascii
from circuit_review.tui.views.lines import width_of

from .circuits import edge, random_circuit, save
from .screens import User, console, text_of
from .support import TOKEN

GPT2 = ModelShape(12, 12)
SCORES = {
    "input->0.1<v>": 0.5,
    "input->mlp.0": 0.125,
    "0.1->2.3<q>": -0.25,
    "0.1->2.3<k>": 0.0625,
    "mlp.0->2.3<q>": 0.75,
    "2.3->logits": 1.0,
    "1.0->2.3<v>": 0.03,  # dead, since nothing reaches 1.0
}
TINY = Circuit(
    tuple(map(edge, SCORES)),
    {edge(name): score for name, score in SCORES.items()},
    shape=ModelShape(3, 4),
)


def grouped(groups):
    return Circuit(
        groups={name: tuple(map(parse_component, text.split())) for name, text in groups.items()}
    )


GROUPS = grouped(
    {"finders": "0.1@S2 3.0@S2", "movers": "9.6@end 9.9@S1+1 mlp.10", "both": "3.0@end"}
)


def large(seed=1):
    return random_circuit(seed, GPT2, 756)


@pytest.fixture
def tables(tmp_path):
    (tmp_path / "a.csv").write_text(
        "source,target\ninput,a0.h1<q>\ninput,a0.h1<k>\na0.h1,logits\nm1,logits\n"
    )
    (tmp_path / "b.gv").write_text(
        'digraph { embed -> "<a0.1_k>" -> "<a0.1>" -> "<m2>" -> "<resid_post>" }'
    )
    return "a.csv", "b.gv"


def test_without_a_terminal_a_circuit_is_printed(cli, tmp_path):
    done = cli(save(tmp_path / "tiny.json", TINY))
    assert done.status == 0
    assert (
        "7 edges (2.7% of 262) among 3 heads and 1 block" in done.out and "1 dead edge" in done.out
    )
    assert "into q 2 · k 1 · v 2 · blocks 1 · logits 1" in done.out
    assert "input → 0.1<v> → 2.3<q> → logits" in done.out


def test_a_file_that_only_scores_edges_says_so(cli, tmp_path):
    circuit = replace(random_circuit(1), edges=())
    done = cli(save(tmp_path / "scores.json", circuit))
    strongest = max(circuit.scores, key=lambda each: abs(circuit.scores[each]))
    assert "scores 262 edges and chooses none" in done.out and "2 edges (0.8% of 262)" in done.out
    assert f"{strongest.source} → {strongest.target}" in done.out


def test_a_pickle_is_named(cli, tmp_path):
    (tmp_path / "edges.pkl").write_bytes(pickle.dumps([1]))
    done = cli("edges.pkl")
    assert done.status == 2 and "edges.pkl: is a Python pickle" in done.err


def test_compare_lists_what_is_shared_and_what_is_not(cli, tables):
    report = json.loads(cli("compare", *tables, "--format", "json").out)
    assert report["nodes"] == {
        "jaccard": 1 / 3,
        "shared": ["0.1"],
        "only_a": ["mlp.1"],
        "only_b": ["mlp.2"],
    }
    assert report["edges"] == {
        "jaccard": 1 / 6,
        "shared": ["input->0.1<k>"],
        "only_a": ["input->0.1<q>", "0.1->logits", "mlp.1->logits"],
        "only_b": ["0.1->mlp.2", "mlp.2->logits"],
    }
    assert report["a"] == {
        "path": "a.csv",
        "nodes": 2,
        "edges": 4,
        "dead_edges": 1,
        "chosen_by_score": False,
    }
    printed = cli("compare", *tables).out
    assert "a.csv: 4 edges (1 dead)" in printed and cli(*tables).out == printed


def test_heads_and_blocks_are_compared_without_edges(cli, tables, tmp_path):
    (tmp_path / "nodes.json").write_text('{"nodes": {"a0.h1": true, "m0": true}}')
    report = json.loads(cli("compare", "a.csv", "nodes.json", "--format", "json").out)
    assert report["edges"] is None and report["nodes"]["only_b"] == ["mlp.0"]


def test_circuits_of_different_models_are_not_compared(cli, tmp_path):
    save(tmp_path / "a.json", TINY)
    save(tmp_path / "b.json", random_circuit(1, ModelShape(2, 2)))
    done = cli("compare", "a.json", "b.json")
    assert done.status == 2 and "b.json" in done.err and "2 layers of 2 heads" in done.err


@given(st.integers(0, 10**6))
def test_the_main_path_has_the_strongest_weakest_edge(seed):
    circuit = random_circuit(seed, size=30)
    graph = circuit.to_networkx()
    graph.add_nodes_from(("input", "logits"))
    paths = nx.all_simple_edge_paths(graph, "input", "logits")
    best = max(
        (min(abs(graph.edges[step]["score"]) for step in path) for path in paths), default=None
    )
    found = strongest_path(Wiring(circuit).edges)
    assert min((abs(circuit.scores[each]) for each in found), default=None) == best


@pytest.mark.parametrize(
    "shape", [ModelShape(1, 1), GPT2, ModelShape(24, 14), ModelShape(3, 32), ModelShape(2, 64)]
)
def test_views_keep_to_their_width_and_have_ascii_forms(shape):
    circuits = [random_circuit(1, shape, 5000), GROUPS]
    for circuit, width in product(circuits, (57, 77, 117, 157)):
        wiring = Wiring(circuit)
        for lines in (
            circuit_overview(circuit, width, 21),
            node_lines(wiring, wiring.nodes[-2], width, 21),
        ):
            assert max(map(width_of, lines)) <= width, text_of(lines)
            assert "?" not in to_ascii(text_of(lines))


def test_756_edges_fit_one_small_screen():
    assert len(circuit_overview(large(), 77, 21)) <= 21


def test_group_names_stay_text():
    text = text_of(circuit_overview(grouped({"[bold]\x1b[2J": "0.1@\x1b[H"}), 77, 21))
    assert "[bold]\\x1b[2J" in text and "\x1b" not in text


async def test_walking_the_nodes_shows_their_edges_by_input():
    async with console(lambda: CircuitScreen("tiny", TINY)) as user:
        await user.press("enter")
        assert "head 2.3  4 edges in, 1 out, 1 dead" in user.text
        assert "q from  mlp.0 +0.750  0.1 -0.250" in user.text and "v from  1.0 dead" in user.text
        await user.press("down")
        assert "head 1.0" in user.text
        await user.press("down", "right")
        assert "mlp.0  1 edge in, 1 out" in user.text
        await user.press("home")
        assert "logits  1 edge in" in user.text
        await user.press("n", "enter")
        await user.sees("Edges of 2.3")


async def test_edges_can_be_searched_and_followed():
    async with console(lambda: CircuitScreen("tiny", TINY)) as user:
        await user.press("3", "/", *"<v>", "enter")
        await user.sees("[Edges 2]")
        assert "2.3 → logits" not in user.text
        await user.press("enter")
        assert "head 0.1" in user.text
        await user.press("escape", "4")
        assert "Edges 7" in user.text and "1.0 → 2.3<v>" in user.text and "0.1 →" not in user.text


@pytest.mark.parametrize("circuit", [GROUPS, Circuit(), Circuit((edge("input->logits"),))])
async def test_every_key_works_on_a_circuit_with_few_parts(circuit):
    async with console(lambda: CircuitScreen("few", circuit), (50, 12)) as user:
        for tab in "1234":
            await user.press(
                tab, "n", "N", "up", "left", "end", "right", "pagedown", "tab", "shift+tab"
            )
        await user.press("1", "enter")
        assert "few" in user.text


PICTURES = {
    "overview": (lambda: CircuitScreen("circuit.json", large()), ""),
    "overview wide": (lambda: CircuitScreen("circuit.json", large()), ""),
    "node": (lambda: CircuitScreen("circuit.json", large()), "2"),
    "edges": (lambda: CircuitScreen("tiny.json", TINY), "3"),
    "groups": (lambda: CircuitScreen("claim", GROUPS), ""),
    "comparison": (
        lambda: ComparisonScreen(compare(TINY, random_circuit(2, size=9), ("a.json", "b.json"))),
        "",
    ),
}


@pytest.mark.parametrize("name", PICTURES)
def test_picture(snap_compare, name):
    screen, keys = PICTURES[name]
    size = (160, 48) if "wide" in name else (80, 24)
    assert snap_compare(
        Console(screen),
        terminal_size=size,
        run_before=lambda pilot: User(pilot).press(*keys.split()),
    )


def test_a_file_of_groups_opens_and_compares_as_a_circuit(cli, tmp_path):
    (tmp_path / "a.toml").write_text(
        f'[groups]\nmovers = ["9.9@end", "9.6"]\n"{TOKEN}" = ["mlp.0"]'
    )
    (tmp_path / "b.TOML").write_text('[groups]\nmovers = ["9.9"]\nnone = []')
    alone, both = cli("a.toml"), cli("compare", "a.toml", "b.TOML")
    assert (alone.status, both.status, cli("b.TOML").status) == (0, 0, 0)
    assert "movers" in alone.out and "9.6" in both.out and TOKEN not in alone.out + both.out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[claim]]", "has no [groups]"),
        ("[groups]", "names no head or block"),
        ('[groups]\na = ["resid.3"]', "cannot be in a group"),
        ('[groups]\na = ["nine"]', "nine"),
        ("[groups]\na = [9.9]", "write a head in quotes"),
    ],
)
def test_a_faulty_file_of_groups_is_named(cli, tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    done = cli("a.toml")
    assert done.status == 2 and "a.toml" in done.err and cause in done.err
