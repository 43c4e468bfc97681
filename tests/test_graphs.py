import gzip
import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuit_review.core.evidence.graphs.explore import neuronpedia_url
from circuit_review.core.evidence.graphs.paths import PathFinder

from .graphs import ERROR, FEATURE, links, node, parsed, random_graph, seasons
from .support import DELETE, put_in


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
    unpinned = np.isin(kinds, [FEATURE, "lorsa"]) & ~np.isin(
        list(index), list(index) if pins is None else pins
    )
    A[unpinned] = 0
    p = np.array([each["token_prob"] for each in nodes]) * (kinds == "logit")
    v = np.linalg.solve((np.eye(len(nodes)) - A).T, p) - p
    T, E = v[kinds == "embedding"].sum(), v[(kinds == ERROR) | unpinned].sum()
    return {"replacement_score": T / (T + E), "completeness_score": 1 - E / (v + p).sum()}


@given(st.integers(0, 2**32))
def test_the_sparse_scores_are_the_dense_ones(score, seed):
    found = score(graph := random_graph(seed))
    assert {key: found[key] for key in found["pinned"]} == pytest.approx(
        dense_scores(graph), abs=1e-10
    )
    assert found["pinned"] == pytest.approx(
        dense_scores(graph, graph["qParams"]["pinnedIds"]), abs=1e-10
    )


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("metadata", DELETE),
        ("metadata", {"replacement_score": 0.99}),
        ("metadata", {"links": []}),
        ("links/1/tags", [{"a": 1}, {"b": "]"}]),
        ("after", {"links": [1]}),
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
    assert (found["replacement_score"], found["completeness_score"]) == pytest.approx(
        (0.375, 1 - 0.5 / 2.2)
    )
    assert ("stores a replacement score of 0.99" in str(found["notes"])) == (
        value == {"replacement_score": 0.99}
    )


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
    assert (found := score(graph))["replacement_score"] == 1 and "no error node" in found["notes"][
        0
    ]


@pytest.mark.parametrize("pins", [["f", "gone"], "f, gone", '["js-f", "gone"]'])
def test_pins_in_every_spelling(score, pins):
    put_in(graph := small() | {"qParams": {"pinnedIds": pins}}, "nodes/2/jsNodeId", "js-f")
    found = score(graph)
    assert (
        found["pinned"]["replacement_score"] == pytest.approx(0.375)
        and '"gone"' in found["notes"][0]
    )


@pytest.mark.parametrize(
    ("order", "expected"),
    [(["x", "t"], 0.5), (["t", "x"], 1.0), (["x"], 0.0), (["x", "t", "x"], 2 / 3)],
)
def test_an_id_shared_by_an_error_and_a_feature_is_settled_by_order(score, order, expected):
    nodes = [
        node("x", ERROR, 0),
        node("t", "embedding", "E"),
        node("x", FEATURE, 0),
        node("l", "logit", 1, token_prob=1),
    ]
    found = score(
        {"nodes": nodes, "links": links(("t", "x", 1), *((source, "l", 1) for source in order))}
    )
    assert found["replacement_score"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metadata", "feature", "page"),
    [
        ({}, {}, None),
        ({"scan": "m", "feature_details": {"neuronpedia_source_set": "set"}}, {}, "m/3-set/77"),
        (
            {"scan": "mwhanna/gemma-scope-transcoders@main"},
            {},
            "gemma-2-2b/3-gemmascope-transcoder-16k/77",
        ),
        ({"scan": "mntss/clt-gemma-2-2b-2.5M"}, {}, "gemma-2-2b/3-clt-hp/77"),
        ({"scan": "mwhanna/qwen3-4b-transcoders"}, {}, "qwen3-4b/3-transcoder-hp/77"),
        ({"scan": "gemma-2-2b"}, {"feature": 300077}, "gemma-2-2b/3-gemmascope-transcoder-16k/77"),
        ({"scan": "gemma-2-2b", "schema_version": 1}, {}, None),
        ({"scan": "mntss/clt-gemma-2-2b-2.5M"}, {"feature": 5}, None),
        ({"scan": "mntss/clt-gemma-2-2b-2.5M"}, {"feature_type": "lorsa"}, None),
        (
            {"scan": "m", "feature_details": {"neuronpedia_source_set": "set"}},
            {"node_id": "3_cro_77_1"},
            "m/3-set/77",
        ),
        (
            {
                "scan": "m",
                "feature_details": {
                    "neuronpedia_source_set": "a",
                    "neuronpedia_lorsa_source_set": "b",
                },
            },
            {"node_id": "3_lor_77_1", "feature_type": "lorsa"},
            "m/3-b/77",
        ),
    ],
)
def test_links_to_neuronpedia(metadata, feature, page):
    graph = parsed(
        {
            "metadata": metadata,
            "nodes": [node("3_77_1", FEATURE, 3, feature=3317) | feature],
            "links": [],
        }
    )
    assert neuronpedia_url(graph, 0) == (page and f"https://www.neuronpedia.org/{page}")


def test_a_gzipped_graph_is_read_within_the_limit(cli, score, tmp_path, monkeypatch):
    packed = gzip.compress(json.dumps(small()).encode() + b" " * 3_000_000)
    (tmp_path / "g.json.gz").write_bytes(packed)
    assert cli("score", "g.json.gz", "--format", "json").json["graphs"] == [
        score(small()) | {"path": "g.json.gz"}
    ]
    assert "replacement 0.3750" in cli("g.json.gz").out

    (tmp_path / "cut.json.gz").write_bytes(packed[:-9])
    assert "cut.json.gz: is a damaged or incomplete gzip file" in cli("score", "cut.json.gz").err
    monkeypatch.setattr("circuit_review.core.limits.GRAPH_BYTES", 2 << 20)
    assert "unpacks to more than the limit of 2 MiB" in cli("score", "g.json.gz").err


@pytest.mark.parametrize("options", [[], ["--public-prompt"]])
def test_a_bias_is_neither_token_nor_error_even_once_packed(cli, score, tmp_path, options):
    graph = small() | {"qParams": {"pinnedIds": ["f", "b"]}}
    graph["nodes"].append(node("b", "bias", 0))
    graph["links"] += links(("b", "l", 4))
    found = score(graph)
    assert (found["replacement_score"], found["completeness_score"]) == pytest.approx(
        (0.375, 1 - 0.25 / 1.9)
    )
    assert "50.0% of the influence starts at bias nodes" in found["notes"][0]

    (tmp_path / "g.json.gz").write_bytes(gzip.compress(json.dumps(graph).encode()))
    cli("pack", "g.json.gz", "--out", "packed", *options)
    (checked,) = cli("--check", "packed", "--format", "json").json["bundles"]
    assert checked["rows"][0]["graph"]["replacement_score"] == 0.375
    assert {each["error_code"] for each in checked["findings"]} == {
        "INTERPRETABILITY_CAUSAL_DELTA_REQUIRED"
    }


@pytest.mark.parametrize("name", ["plain", 'cut here }, {"source": "t"'])
def test_links_are_read_alike_in_batches_of_any_size(score, monkeypatch, name):
    graph = json.loads(json.dumps(small()).replace('"f"', json.dumps(name)))
    whole = score(graph)
    monkeypatch.setattr("circuit_review.core.evidence.graphs.links._BATCH_BYTES", 1)
    assert score(graph) == whole
    graph["links"][3]["target"] = "ghost"
    assert 'link 4 has the target "ghost"' in score(graph)["refused"]
    monkeypatch.setattr("circuit_review.core.limits.LINKS", 2)
    assert "limit of 2" in score(graph)["refused"]


def test_the_random_baseline_is_near_the_mean_of_all_choices(cli, score):
    graph = random_graph(3)
    features = [
        each["node_id"] for each in graph["nodes"] if each["feature_type"] in (FEATURE, "lorsa")
    ]
    graph["qParams"] = {"pinnedIds": [*features[:2], graph["nodes"][0]["node_id"]]}
    every = np.array(
        [dense_scores(graph, pair)["replacement_score"] for pair in combinations(features, 2)]
    )
    baseline = score(graph)["random_baseline"]
    assert baseline["features"] == 2 and baseline == score(graph)["random_baseline"]
    assert baseline["replacement_score"] == pytest.approx(every.mean(), abs=0.3 * every.std())
    assert baseline["draws_as_good"] == pytest.approx(
        100 * (every >= every[0] - 1e-9).mean(), abs=15
    )
    assert (
        f"random pins   replacement {baseline['replacement_score']:.4f}"
        in cli("score", "g.json").out
    )


def test_pins_that_are_our_top_five_are_called_so(score):
    graph = random_graph(3)
    top = score(graph)["top_features"]
    assert "ranks highest" in str(score(graph | {"qParams": {"pinnedIds": top}})["notes"])
    assert "ranks highest" not in str(score(graph | {"qParams": {"pinnedIds": top[1:]}})["notes"])


def test_score_prints_the_prompt_only_when_it_is_public(cli, score):
    found = str(score(seasons())) + cli("score", "g.json", "g.json", "--compare").out
    assert "winter" not in found and "spring" not in found
    public = cli("score", "g.json", "--public-prompt").out
    assert "After winter comes" in public and 'top logit     " spring"' in public


def test_a_path_that_ends_in_an_inhibitor_is_not_support():
    paths = PathFinder(parsed(seasons())).to_logit(6, count=5)
    assert paths.through_features == [([0, 2, 3], pytest.approx(0.75 * 0.3))]
    assert paths.direct == [([0], pytest.approx(0.1))]
    assert paths.inhibiting == [([0, 4], pytest.approx(-0.6))]


@pytest.fixture
def compare(cli, tmp_path):
    def run(first, second):
        (tmp_path / "a.json").write_text(json.dumps(first))
        (tmp_path / "b.json").write_text(json.dumps(second))
        return cli("score", "a.json", "b.json", "--compare", "--format", "json").json["comparison"]

    return run


def test_features_are_compared_across_positions_and_codings(cli, compare):
    other = json.loads(json.dumps(seasons()).replace("1_5_0", "1_5_4").replace("2_9_0", "2_8_0"))
    other["metadata"] = {"scan": "gemma-2-2b"}
    other["nodes"][2] |= {"ctx_idx": 4, "feature": 100005}
    other["nodes"][4] |= {"feature": 200008}
    found = compare(seasons(), other)
    shared = [(each["first"]["node"], each["second"]["node"]) for each in found["shared"]]
    assert sorted(shared) == [("1_5_0", "1_5_4"), ("2_7_0", "2_7_0")]
    assert [found["only_first"][0]["first"]["node"], found["only_second"][0]["second"]["node"]] == [
        "2_9_0",
        "2_8_0",
    ]
    assert found["overlap"] == pytest.approx(0.42 / 1.04)
    assert (
        "40.4% of the features' influence overlaps"
        in cli("score", "a.json", "b.json", "--compare").out
    )
    assert compare(seasons(), seasons())["overlap"] == 1


@pytest.mark.parametrize(
    ("scan", "cause"),
    [("mntss/clt-gemma-2-2b-426k", "different transcoders"), ("qwen3-4b", "different models")],
)
def test_equal_numbers_in_other_transcoders_are_other_features(compare, scan, cause):
    found = compare(seasons(), seasons() | {"metadata": {"scan": scan}})
    assert (found["overlap"], found["shared"]) == (None, []) and cause in found["notes"][0]


def test_hidden_features_leave_the_overlap_unknown(compare):
    other = seasons()
    del other["nodes"][2]["feature"]
    assert compare(seasons(), other)["overlap"] == 1
    found = compare(seasons(), json.loads(json.dumps(other).replace("1_5_0", "feature-2")))
    assert (found["overlap"], len(found["shared"])) == (None, 2) and "left out: 1" in found[
        "notes"
    ][0]


def test_a_comparison_needs_two_graphs(cli, compare):
    assert compare(seasons(), {}) is None
    assert cli("score", "a.json", "b.json", "--compare").status == 2
    assert "needs two graphs" in cli("score", "a.json", "--compare").err
