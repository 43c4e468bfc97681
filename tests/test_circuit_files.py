"""Each tool's file gives the circuit that it means, or a message that says why not."""

import contextlib
import gc
import io
import json
import pickle
import random
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuit_review.core import limits
from circuit_review.core.claims.circuit import Circuit
from circuit_review.core.claims.circuit_files import (
    circuit_bytes,
    load_circuit,
    looks_like_circuit,
    read_circuit,
    require_shape,
)
from circuit_review.core.claims.components import EMBEDDING, LOGITS, ModelShape, parse_component
from circuit_review.core.errors import InputError

from .circuits import (
    SMALL,
    all_edges,
    auto_circuit_name,
    drawn_name,
    eap_document,
    eap_name,
    edge,
    hook_name,
    random_circuit,
)
from .support import BUNDLES, ROOT

seeds = st.integers(0, 10**6)
shapes = st.builds(ModelShape, st.integers(1, 4), st.integers(1, 3), st.booleans())


def encoded(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def read(content):
    circuit = read_circuit(encoded(content), "file")
    assert looks_like_circuit(encoded(content))
    assert read_circuit(circuit_bytes(circuit), "stored") == circuit
    return circuit


def names(content):
    return [str(each) for each in read(content).edges]


def refusal(content):
    with pytest.raises(InputError) as caught:
        read_circuit(encoded(content), "file")
    return str(caught.value)


@given(seeds, shapes)
def test_eap_ig_json_gives_its_circuit_in_any_order(seed, shape):
    circuit = random_circuit(seed, shape)
    document = eap_document(circuit)
    document["edges"] = dict(
        random.Random(seed).sample([*document["edges"].items()], shape.edge_count)
    )
    found = read(document)
    assert found == circuit and list(found.scores) == list(circuit.scores)
    assert circuit_bytes(found) == circuit_bytes(
        Circuit(circuit.edges[::-1], circuit.scores, shape=shape)
    )
    require_shape(found, shape, "file")


@given(seeds, shapes)
def test_every_format_gives_the_same_bytes(seed, shape):
    edges = list(random_circuit(seed, shape).edges)
    expected = circuit_bytes(Circuit(tuple(edges)))
    random.Random(seed).shuffle(edges)
    files = [
        "digraph {\n"
        + "".join(f'"{drawn_name(a)}" -> "{drawn_name(b)}" [penwidth=2];\n' for a, b in edges)
        + "}",
        [[eap_name(a), eap_name(b)] for a, b in edges],
        [{"from": eap_name(a), "to": eap_name(b)} for a, b in edges],
        "".join(json.dumps({"source": str(a), "target": str(b)}) + "\n" for a, b in edges),
    ]
    for spell in (str, eap_name, auto_circuit_name):
        files.append("source,target\n" + "".join(f"{spell(a)},{spell(b)}\n" for a, b in edges))
    assert {circuit_bytes(read(each)) for each in files} == {expected}


@given(seeds, shapes, st.booleans())
def test_hooks_give_their_direction_whichever_comes_first(seed, shape, receiver_first):
    circuit = random_circuit(seed, shape)
    rows = []
    for each in circuit.edges:
        ends = [
            hook_name(each.source, shape.layers, False),
            hook_name(each.target, shape.layers, True),
        ]
        rows.append([*(ends[::-1] if receiver_first else ends), circuit.scores[each]])
    for found in (
        read(rows),
        read({"0.05": {first + second: score for first, second, score in rows}}),
    ):
        assert found.edges == circuit.edges
        assert found.scores == {each: circuit.scores[each] for each in circuit.edges}


def test_scores_without_membership_choose_no_edge():
    circuit = random_circuit(1)
    document = eap_document(circuit)
    for fields in document["edges"].values():
        del fields["in_graph"]
    assert read(document) == Circuit((), circuit.scores, shape=SMALL)


@pytest.mark.parametrize("score", [{}, {"score": None}, {"score": 0.0}, {"score": float("nan")}])
def test_membership_without_scores_in_an_early_release(score):
    circuit = random_circuit(1)
    document = eap_document(circuit)
    document["nodes"] = {name: fields["in_graph"] for name, fields in document["nodes"].items()}
    document["edges"] = {
        name: {"in_graph": each["in_graph"], **score} for name, each in document["edges"].items()
    }
    assert read(document) == Circuit(circuit.edges, shape=SMALL)


def node_level(*kept):
    nodes = {EMBEDDING, LOGITS, *map(parse_component, kept)}
    edges = [
        each for each in all_edges(SMALL) if each.source in nodes and each.target.node in nodes
    ]
    document = eap_document(Circuit(tuple(edges), shape=SMALL))
    for fields in document["nodes"].values():
        fields["score"] = 0.5
    return document


def test_a_node_level_circuit_becomes_a_group():
    document = node_level("2.1", "mlp.0", "0.3")
    expected = Circuit(
        groups={"circuit": tuple(map(parse_component, ["0.3", "mlp.0", "2.1"]))}, shape=SMALL
    )
    assert read(document) == read(document | {"edges": {}}) == expected
    document["edges"]["a0.h3->a2.h1<k>"]["in_graph"] = False
    assert not read(document).groups and edge("0.3->2.1<q>") in read(document).edges


def test_what_eap_ig_can_save_and_we_cannot_audit():
    assert "apply_topn" in refusal(node_level() | {"edges": {}})
    document = node_level("0.1") | {"edges": {}}
    document["nodes"]["input"]["in_graph"] = False
    assert 'leaves "input" out' in refusal(document)
    document["nodes"]["m0"]["neurons"] = [True, False]
    assert "neuron-level" in refusal(document)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffSource;Target;Score\r\n\r\nINPUT;A1.2.Q;0,5\r\n;;\r\na1.h2;Logits;-2\r\n",
        "My circuit\n,src,dest,weight\n0,Resid Start,a1.h2<q>,5e-1\n1,L1H2,Resid End,−2\n",
        "source\ttarget\tqkv\tscore\ninput\ta1.h2\tq\t.5\na1.h2\tlogits\t\t-2\na1.h2\tlogits\t\t-2\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_tables_as_people_save_them(text, encoding):
    assert read(text.encode(encoding)).scores == {
        edge("input->1.2<q>"): 0.5,
        edge("1.2->logits"): -2,
    }


def test_a_table_can_mark_its_edges():
    circuit = read("source,target,score,in_graph\ninput,m0,1,False\nm0,logits,inf,TRUE\n")
    assert circuit == Circuit((edge("m0->logits"),), {edge("input->m0"): 1})


def test_auto_circuit_without_separate_inputs_feeds_all_three():
    found = names("source,target\nResid Start,A0.1\nA0.1,Resid End\n")
    assert found == ["input->0.1<q>", "input->0.1<k>", "input->0.1<v>", "0.1->logits"]


def test_links_inside_a_head_are_not_edges_and_a_pruned_link_cuts_its_input():
    head, whole = "[None, None, 1]", "[None]"
    rows = [
        ["blocks.1.hook_resid_post", whole, "blocks.1.hook_mlp_out", whole, 0.5],
        ["blocks.1.hook_mlp_out", whole, "blocks.1.hook_resid_mid", whole, None],
        ["blocks.1.hook_resid_mid", whole, "blocks.0.attn.hook_result", head, 0.5],
        ["blocks.0.attn.hook_result", head, "blocks.0.attn.hook_v", head, None],
        ["blocks.0.attn.hook_v", head, "blocks.0.hook_v_input", head, 0.5],
        ["blocks.0.hook_v_input", head, "hook_embed", whole, 0.5],
        ["blocks.0.hook_v_input", head, "hook_pos_embed", whole, 0.25],
        ["blocks.0.hook_q_input", head, "hook_embed", whole, 0.5],
    ]
    assert names(rows) == ["input->0.1<v>", "0.1->mlp.1", "mlp.1->logits"]
    assert read(rows).layers == 2


def test_graphviz_with_comments_chains_and_layout():
    text = """// embed -> "<m2>"
    strict digraph "" { graph [label="a -> b]", overlap=false]; rankdir=LR
        subgraph cluster_0 { "<m0>" [color=black,
            style="filled, rounded"] }
        embed -> <a0.1_k> -> "<a0.1>" -> "<resid_post>" [penwidth=0.6] /* "<m0>" -> "<m1>" */
        "<m0>" -> "<m0>"; "<m0>" -> "<m1>" [style=invis]
    }"""
    assert names(text) == ["input->0.1<k>", "0.1->logits"]


HEAD = "blocks.{}.attn.hook_result[:, :, 0]".format
STREAM = "blocks.{}.hook_resid_post[:]".format


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "file: is empty"),
        ("source,target\n", "has no edges"),
        ("clean,corrupt\na,b\n", "is not a circuit"),
        ("source,score\nm0,1\n", "needs the columns `source` and `target`"),
        ("source,target\ninput,m0\nm3,m1\n", "file:3: mlp.3->mlp.1 runs backwards"),
        (
            "source,target\ninput,a1.h0\n",
            'file:2: the edge into "a1.h0" does not say whether it reaches q, k or v',
        ),
        ("source,target\na0.h0<q>,logits\n", "no edge can start there"),
        ("source,target\nm0,input\n", "no edge can end there"),
        ("source,target\nm0,banana\n", '"banana" is not a head'),
        ("source,target\nm0,m999\n", "past the limit of 256 layers"),
        ("source,target\nA0.1,Resid Mid 0\n", "factorized=True"),
        ("source,target,score\nm0,m1,high\n", 'file:2: the score "high" is not a number'),
        ("source,target,score\nm0,m1,1\nMLP 0,MLP 1,2\n", "file:3: mlp.0->mlp.1 is listed twice"),
        ("source,target,seq_idx\nm0,m1,4\n", "names a token position"),
        ("src,from,target\nm0,m1,m2\n", "has both `src` and `from`"),
        ([{"source": 9.10, "target": "logits"}], "edge 1: its source and target must be text"),
        (
            [[HEAD(0), STREAM(0)], [HEAD(0), STREAM(1)]],
            "edge 2: names `hook_resid_post` in two layers",
        ),
        ([[HEAD(0), STREAM(0)], ["hook_embed", "blocks.1.hook_mlp_in"]], "yet goes on to layer 1"),
        ([["blocks.0.attn.hook_result[:]", STREAM(1)]], "does not pick one head"),
        ([["blocks.0.attn.hook_result[:, 4, 1]", STREAM(1)]], "names a token position"),
        ([["blocks.1.hook_resid_pre[:]", STREAM(1)]], "residual stream between layers"),
        ({"0.1": [], "0.2": []}, "holds 2 circuits"),
        ({"nodes": [], "links": []}, "attribution graph"),
        (
            {"cfg": {"n_layers": 1, "n_heads": 1}, "edges": {"m1->logits": True}},
            "mlp.1 is out of range",
        ),
        ({"edges": {"m0_3->logits": True}}, "names a token position"),
        ({"circuit_format": 2}, "this release reads format 1"),
        ({"circuit_format": 1, "note": "private"}, 'has the key "note"'),
        ('digraph {\n"<m0>" -> "<a1.0>"\n}', "file:2: the edge into"),
        ('digraph {\n"<m0>" -> "<m1>"\n', "is cut short"),
        ("digraph { m0 -> { m1 m2 } }", "one name on each side"),
        ("digraph { m0 -> m1 } digraph { m1 -> m2 }", "goes on after the end"),
        ("graph { m0 -- m1 }", "undirected"),
    ],
)
def test_refusals_name_the_place_and_the_cause(content, message):
    assert message in refusal(content)


def test_binary_files_are_named_and_never_loaded(tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    np.save("scores.npy", np.zeros(3))
    np.savez_compressed("scores.npz", scores=np.zeros(3))
    (tmp_path / "edges.pkl").write_bytes(pickle.dumps(Touches()))
    with zipfile.ZipFile("graph.pt", "w") as archive:
        archive.writestr("graph/data.pkl", pickle.dumps(Touches()))
    kinds = {
        "scores.npy": ".npy array",
        "scores.npz": ".npz archive",
        "edges.pkl": "pickle",
        "graph.pt": "PyTorch",
    }
    for name, kind in kinds.items():
        with pytest.raises(InputError, match=f"{name}: is a .*{kind}.*source,target,score"):
            load_circuit(name)
    assert not (tmp_path / "touched").exists()


def test_too_many_edges(monkeypatch):
    monkeypatch.setattr(limits, "CIRCUIT_EDGES", 10)
    assert "past the limit of 10 edges" in refusal(eap_document(random_circuit(1)))


@pytest.mark.parametrize(
    ("content", "shape", "message"),
    [
        (
            eap_document(random_circuit(1)),
            ModelShape(3, 5),
            "3 layers of 4 heads .* this one has 3 layers of 5",
        ),
        (
            eap_document(random_circuit(1)),
            ModelShape(3, 4, True),
            "this one has .* parallel blocks",
        ),
        ([[HEAD(0), STREAM(1)]], SMALL, "a model with 2 layers, and this one has 3"),
        ("source,target\na0.h4,logits\n", SMALL, "0.4 is out of range"),
        ({"nodes": {"m3": True}}, SMALL, "mlp.3 is out of range"),
        ("source,target\na0.h1,m0\n", ModelShape(3, 4, True), "blocks run beside"),
    ],
)
def test_a_circuit_for_another_model_is_refused(content, shape, message):
    with pytest.raises(InputError, match=f"^file: .*{message}"):
        require_shape(read(content), shape, "file")


def test_no_text_rides_along():
    document = eap_document(random_circuit(1))
    plain = circuit_bytes(read(document))
    document["cfg"]["checkpoint"] = document["nodes"]["m0"]["note"] = document["prompt"] = (
        "a private sentence"
    )
    assert circuit_bytes(read(document)) == plain
    with pytest.raises(ValueError, match="belong to a claim"):
        circuit_bytes(Circuit(groups={"a private name": (parse_component("0.1"),)}))


def test_other_files_do_not_look_like_circuits():
    files = [
        *BUNDLES.glob("*/graphs/*"),
        *BUNDLES.glob("*/evidence/*.csv"),
        *ROOT.glob("fixtures/ioi/*.jsonl"),
    ]
    assert len(files) > 3 and not [path for path in files if looks_like_circuit(path.read_bytes())]


@given(seeds)
def test_a_damaged_file_gives_a_circuit_or_a_message(seed):
    rng = random.Random(seed)
    circuit = random_circuit(seed, ModelShape(1, 1))
    files = [
        circuit_bytes(circuit),
        encoded(eap_document(circuit)),
        encoded([[HEAD(0), STREAM(1), 0.5]]),
        b'digraph { embed -> "<m0>" [penwidth=1]; }',
        b"source,target,score\ninput,m0,1\n",
    ]
    for data in files:
        stream = io.BytesIO(data)
        stream.seek(rng.randrange(len(data)))
        stream.write(
            rng.choice([b"", b"[]", b"null", b'"', b"->", b"9", b"{", b"}", b"\xff", b","])
        )
        for damaged in (stream.getvalue(), data[: stream.tell()]):
            with contextlib.suppress(InputError):
                found = read_circuit(damaged, "file")
                assert read_circuit(circuit_bytes(found), "stored") == found


def test_reading_leaves_the_callers_collector_on(tmp_path):
    (tmp_path / "broken.json").write_text('{"edges": 1}')
    with pytest.raises(InputError):
        load_circuit(tmp_path / "broken.json")
    assert gc.isenabled()
