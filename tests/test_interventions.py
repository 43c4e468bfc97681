import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuit_review.core.errors import InputError
from circuit_review.core.evidence.graphs.reader import load_graph
from circuit_review.core.evidence.interventions import (
    graph_model_differs,
    judge_intervention,
    publishable,
)

from .graphs import FEATURE, links, node, parsed, random_graph, seasons

SUPPORTER, INHIBITOR = 2, 4
RESULTS = [
    ("inhibition", SUPPORTER, {"logit_change": -3.1}, "agrees"),
    ("inhibition", SUPPORTER, {"logit_change": 3.1}, "opposite"),
    (
        "injection",
        SUPPORTER,
        {"logit_before": 1, "logit_after": 2.5, "logit_change": 1.5},
        "agrees",
    ),
    ("injection", SUPPORTER, {"probability_before": 0.7, "probability_after": 0}, "opposite"),
    ("inhibition", SUPPORTER, {"probability_before": 1e-4, "probability_after": 1e-6}, "agrees"),
    ("inhibition", SUPPORTER, {"probability_before": 0.7, "probability_after": 0.699}, "no effect"),
    ("inhibition", SUPPORTER, {"logit_change": 0}, "no effect"),
    ("inhibition", SUPPORTER, {"logit_change": -0.001}, "no effect"),
    ("inhibition", INHIBITOR, {"logit_change": 2}, "agrees"),
    ("inhibition", INHIBITOR, {"Logit_Change": 2, "prompt": "After winter comes"}, "agrees"),
    ("inhibition", INHIBITOR, {"logit_change": 2, "target": " spring"}, "agrees"),
    ("inhibition", INHIBITOR, {"logit_change": 2, "target": " summer"}, "opposite"),
    ("inhibition", INHIBITOR, {"logit_change": 2, "target": "summer"}, "opposite"),
    ("inhibition", INHIBITOR, {"logit_change": 2, "target": "\xa0summer "}, "opposite"),
    ("inhibition", INHIBITOR, {"logit_change": 2, "target": 41}, "opposite"),
    ("inhibition", INHIBITOR, {"logit_change": 2, "target": "3_41_0"}, "opposite"),
    ("inhibition", INHIBITOR, {"logit_change": 2, "target_rank": 2}, "opposite"),
    ("inhibition", INHIBITOR, {"logit_change": 2, "target_rank": 3}, "unpredicted"),
    ("inhibition", INHIBITOR, {"logit_change": 2, "target": " autumn"}, "unpredicted"),
    ("inhibition", SUPPORTER, {"logit_change": -2, "target": " summer"}, "unpredicted"),
]


def judge(data, kind="inhibition", claimed=SUPPORTER):
    return judge_intervention(data, "result.json", kind, parsed(seasons()), [claimed])


@pytest.mark.parametrize(("kind", "claimed", "result", "outcome"), RESULTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_result_is_held_to_the_predicted_sign(kind, claimed, result, outcome, encoding):
    assert judge(json.dumps(result).encode(encoding), kind, claimed).outcome == outcome


def test_a_result_is_shown_beside_the_prediction():
    found = judge(b'{"target": " spring", "probability_before": 0.75, "probability_after": 0.25}')
    assert (found.kind, found.change, found.unit, found.predicted_sign) == (
        "inhibition",
        -0.5,
        "probability",
        -1,
    )
    assert (
        found.text == "agrees: probability -0.5 for the top logit, where the graph predicts a fall"
    )


def test_an_indirect_effect_counts_in_full_where_inputs_cancel():
    """`g` has the activation 2 + 5 - 5. Without `f` it is 0, so the logit loses 3 and gains only 1."""
    nodes = [node(name, FEATURE, 1) for name in "fabg"] + [node("l", "logit", 2, token_prob=1)]
    weights = links(("f", "g", 2), ("a", "g", 5), ("b", "g", -5), ("g", "l", 3), ("f", "l", -1))
    graph = parsed({"nodes": nodes, "links": weights})
    assert (
        judge_intervention(b'{"logit_change": -2}', "result.json", "inhibition", graph, [0]).outcome
        == "agrees"
    )


def test_a_published_result_is_judged_alike_on_the_packed_graph(cli, tmp_path):
    (tmp_path / "g.json").write_text(json.dumps(seasons()))
    cli("pack", "g.json", "--out", "packed")
    packed = load_graph(str(next(tmp_path.glob("packed/graphs/*"))))
    for kind, claimed, result, _ in RESULTS:
        data = json.dumps(result).encode()
        public = publishable(data, "result.json", parsed(seasons()))
        found = judge_intervention(public, "result.json", kind, packed, [claimed])
        assert found == judge(data, kind, claimed)
        for private in ("winter", "spring", "summer", "autumn", "41"):
            assert private not in public.decode() + found.text


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"TODO",
        b"\x89PNG\xff\0",
        b"the logit_change was -3",
        b'"feature","logit_change"\n1,-3\n',
        b'[{"logit_change": -3}]',
        b'{"logit_change": -3}\n{"logit_change": 3}\n',
        b'{"results": {"logit_change": -3}}',
        b'{"delta": -3',
    ],
)
def test_another_form_is_unread(data):
    assert (judge(data).outcome, judge(data).change) == ("unread", None)
    assert publishable(data, "result.json", parsed(seasons())) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"logit_change": -3', "not valid JSON"),
        ('```json\n{"logit_change": -3}\n```', "not valid JSON"),
        ('// run 2\n{"logit_change": -3}', "not valid JSON"),
        ('{"logit_change": 3, "logit_change": -3}', "repeated"),
        ('{"logit_change": 3, "Logit_change": -3}', "letter case"),
        ('{"logit_change": "TODO"}', "not a finite number"),
        ('{"logit_change": NaN}', "not a finite number"),
        ('{"logit_change": true}', "not a finite number"),
        ('{"logit_before": -1e308, "logit_after": 1e308}', "not a finite number"),
        ('{"logit_before": 3}', "needs both"),
        ('{"probability_before": 70, "probability_after": 2}', "from 0 to 1"),
        ('{"logit_before": 1, "logit_after": 4, "logit_change": -3}', "minus"),
        ('{"logit_change": -3, "target": ["a"]}', "neither a token"),
        ('{"logit_change": -3, "target_token": " summer"}', "use `target`"),
        ('{"logit_change": -3, "target_rank": -1}', "whole number"),
        ('{"logit_change": -3, "target": 40, "target_rank": 2}', "keep one"),
        ('{"logit_change": -3, "format_version": 2}', "format_version"),
    ],
)
def test_a_damaged_result_is_refused(text, cause):
    with pytest.raises(InputError, match=f"^result.json.*{cause}"):
        judge(text.encode())


@given(st.integers(0, 2**32))
def test_the_total_effect_is_that_of_holding_the_features_fixed(seed):
    document = random_graph(seed)
    graph = parsed(document)
    A = np.zeros((16, 16))  # [target, source]
    for link in document["links"]:
        A[graph.index[link["target"]], graph.index[link["source"]]] = link["weight"]
    A /= np.maximum(np.abs(A.sum(1)), 0.1 * np.abs(A).sum(1) + 1e-300)[:, None]
    held = graph.features_among(graph.notes.pins)
    A[held] = 0
    changes = np.linalg.solve(np.eye(16) - A, np.isin(range(16), held))
    assert graph.total_effect(held, 15) == pytest.approx(changes[15], abs=1e-12)


@pytest.mark.parametrize(
    ("scan", "scope", "differs"),
    [
        ("gemma-2-2b", "google/gemma-2-2b", False),
        ("gemma-2-2b", "google/gemma-2-2b-it", False),
        ("gemma-2-2b", "google/gemma-2-9b", True),
        ("gemma-2-2b", "openai-community/gpt2", True),
        ("gemma-2-2b", "./gpt2", False),
        ("gemma-2-2b", "some-lab/house-model", False),
        ("mntss/gemma-scope-transcoders", "google/gemma-3-1b-pt", True),
        ("mntss/clt-gemma-2-2b-426k", "google/gemma-2-2b", False),
        ("mwhanna/gemma-scope-2-27b-pt/transcoder_all/width_262k", "google/gemma-3-27b-pt", False),
        ("mntss/clt-llama-3.2-1b-524k", "meta-llama/Llama-3.2-1B", False),
        ("mntss/clt-llama-3.2-1b-524k", "meta-llama/Llama-3.1-8B", True),
        ("llama-3-131k-relu", "meta-llama/Llama-3.2-1B", False),
        ("mwhanna/qwen3-4b-transcoders", "Qwen/Qwen3-4B", False),
        ("mwhanna/qwen3-4b-transcoders", "Qwen/Qwen3-0.6B", True),
        ("some-lab/gemma-clt-2m", "google/gemma-2-2b", False),
        ("some-lab/gemma-2-2m-features", "google/gemma-2-2b", False),
        ("gpt2-small", "openai-community/gpt2", False),
        ("gpt2-small", "openai-community/gpt2-xl", True),
        ("custom-123", "openai-community/gpt2", False),
        (None, "openai-community/gpt2", False),
    ],
)
def test_models_differ_only_where_the_names_tell(scan, scope, differs):
    assert graph_model_differs(parsed(seasons() | {"metadata": {"scan": scan}}), scope) is differs
