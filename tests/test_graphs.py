import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuit_review.core.evidence.graphs.explore import neuronpedia_url
from circuit_review.core.evidence.graphs.reader import load_graph

from .support import DELETE, put_in

FEATURE, ERROR = "cross layer transcoder", "mlp reconstruction error"


def node(name, kind, layer, **more):
    return {"node_id": name, "feature_type": kind, "layer": layer, "ctx_idx": 0, **more}


def links(*triples):
    return [{"source": source, "target": target, "weight": weight} for source, target, weight in triples]


def small():
    """The feature takes 3/4 of the logit and the error 1/4; the feature is half token, half error."""
    return {
        "metadata": {},
        "nodes": [
            node("t", "embedding", "E"),
            node("e", ERROR, "0"),
            node("f", FEATURE, "1"),
            node("l", "logit", "2", token_prob=0.8),
        ],
        "links": links(("t", "f", 2), ("e", "f", -2), ("f", "l", 3), ("e", "l", 1)),
    }


def random_graph(seed):
    chance = random.Random(seed)
    kinds = ["embedding"] * 2 + [chance.choice([FEATURE, FEATURE, "lorsa", ERROR]) for _ in range(12)] + ["logit"] * 2
    nodes = [node(f"{n}_{n + 100}_0", kind, n, token_prob=chance.uniform(0.1, 0.5)) for n, kind in enumerate(kinds)]
    ids = [each["node_id"] for each in nodes]
    ends = [
        (s, t)
        for t in range(2, 16)
        for s in range(min(t, 14))
        if kinds[t] != ERROR and (s == 0 or chance.random() < 0.4)
    ]
    graph = {"nodes": nodes, "links": links(*((ids[s], ids[t], chance.gauss(0, 2)) for s, t in ends))}
    chance.shuffle(graph["links"])
    return graph | {"qParams": {"pinnedIds": chance.sample(ids, 6)}}


@pytest.fixture
def score(cli, tmp_path):
    def run(graph, encoding="utf-8"):
        (tmp_path / "g.json").write_text(json.dumps(graph, indent=1), encoding)
        done = cli("score", "g.json", "--format", "json")
        (entry,) = done.json["graphs"]
        assert done.status == 2 * ("refused" in entry)
        return entry

    return run


def dense_scores(graph, pins=None):
    nodes = graph["nodes"]
    index, kinds = (
        {each["node_id"]: n for n, each in enumerate(nodes)},
        np.array([each["feature_type"] for each in nodes]),
    )
    A = np.zeros((len(nodes), len(nodes)))  # [target, source]
    for link in graph["links"]:
        A[index[link["target"]], index[link["source"]]] = abs(link["weight"])
    A /= np.maximum(A.sum(1, keepdims=True), 1e-300)
    unpinned = np.isin(kinds, [FEATURE, "lorsa"]) & ~np.isin(list(index), list(index) if pins is None else pins)
    A[unpinned] = 0
    p = np.array([each["token_prob"] for each in nodes]) * (kinds == "logit")
    v = np.linalg.solve((np.eye(len(nodes)) - A).T, p) - p
    T, E = v[kinds == "embedding"].sum(), v[(kinds == ERROR) | unpinned].sum()
    return {"replacement_score": T / (T + E), "completeness_score": 1 - E / (v + p).sum()}


@given(st.integers(0, 2**32))
def test_the_sparse_scores_are_the_dense_ones(score, seed):
    found = score(graph := random_graph(seed))
    assert {key: found[key] for key in found["pinned"]} == pytest.approx(dense_scores(graph), abs=1e-10)
    assert found["pinned"] == pytest.approx(dense_scores(graph, graph["qParams"]["pinnedIds"]), abs=1e-10)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("metadata", DELETE),
        ("metadata", {"replacement_score": 0.99}),
        ("nodes/2/layer", None),
        ("nodes/2/ctx_idx", 99),
        ("nodes/2/feature_type", "lorsa"),
        ("nodes/1/feature_type", "lorsa error"),
        ("nodes/2/influence", float("nan")),
        ("nodes/3", node("l", "logit", 2, clerp='Output "x" (p=0.800)')),
        ("links", small()["links"] + links(("l", "f", 0), ("f", "f", 0.0))),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_producers_variants_score_alike(score, place, value, encoding):
    put_in(graph := small(), place, value)
    found = score(graph, encoding)
    assert (found["replacement_score"], found["completeness_score"]) == pytest.approx((0.375, 1 - 0.5 / 2.2))
    assert ("stores a replacement score of 0.99" in str(found["notes"])) == (value == {"replacement_score": 0.99})


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("nodes/2/feature_type", "attention", '"attention"'),
        ("nodes/2/node_id", "t", "two nodes"),
        ("nodes/3/token_prob", 80, "probability"),
        ("links/0/weight", None, "weight"),
        ("links/0/weight", float("inf"), "weight"),
        ("links/0/source", "ghost", '"ghost"'),
        ("links/0/source", "l", "cycle"),
        ("links", DELETE, "links"),
    ],
)
def test_what_cannot_be_scored_gets_no_number(score, place, value, cause):
    put_in(graph := small(), place, value)
    assert (found := score(graph)).keys() == {"path", "refused"} and cause in found["refused"]


def test_no_logit_and_no_error_node_are_explained(score):
    put_in(graph := small(), "nodes/3/feature_type", FEATURE)
    assert (found := score(graph))["replacement_score"] is None and "no logit" in found["notes"][0]
    put_in(graph := small(), "nodes/1/feature_type", "embedding")
    assert (found := score(graph))["replacement_score"] == 1 and "no error node" in found["notes"][0]


@pytest.mark.parametrize("pins", [["f", "gone"], "f, gone", '["js-f", "gone"]'])
def test_pins_in_every_spelling(score, pins):
    put_in(graph := small() | {"qParams": {"pinnedIds": pins}}, "nodes/2/jsNodeId", "js-f")
    found = score(graph)
    assert found["pinned"]["replacement_score"] == pytest.approx(0.375) and '"gone"' in found["notes"][0]


@pytest.mark.parametrize(
    ("order", "expected"), [(["x", "t"], 0.5), (["t", "x"], 1.0), (["x"], 0.0), (["x", "t", "x"], 2 / 3)]
)
def test_an_id_shared_by_an_error_and_a_feature_is_settled_by_order(score, order, expected):
    nodes = [
        node("x", ERROR, 0),
        node("t", "embedding", "E"),
        node("x", FEATURE, 0),
        node("l", "logit", 1, token_prob=1),
    ]
    found = score({"nodes": nodes, "links": links(("t", "x", 1), *((source, "l", 1) for source in order))})
    assert found["replacement_score"] == pytest.approx(expected)


def test_a_link_to_neuronpedia_needs_the_source_set(tmp_path):
    graph = {"nodes": [node("3_77_1", FEATURE, 3, feature=77)], "links": []}
    known = {"scan": "some-model", "feature_details": {"neuronpedia_source_set": "some-set"}}
    for metadata, url in (({}, None), (known, "https://www.neuronpedia.org/some-model/3-some-set/77")):
        (tmp_path / "g.json").write_text(json.dumps(graph | {"metadata": metadata}))
        assert neuronpedia_url(load_graph("g.json"), 0) == url
