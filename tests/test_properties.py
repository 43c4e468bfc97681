"""The gates against independent oracles, and every reader against any value in any place."""

import base64
import json
import math
import random
import shutil
from copy import deepcopy
from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import inputs
from circuit_review.core.evidence.graphs.reader import load_graph
from circuit_review.core.gates.plectis.toy import toy_gate

from . import authors
from .screens import every_tab, every_view
from .support import (
    BUNDLES,
    CLAIMS,
    DELETE,
    ROWS,
    check,
    edit,
    example_documents,
    json_values,
    places,
    put,
    put_in,
)

seeds = st.integers(0, 2**32)
# Each has the type that it replaces, so that it gets past the schema.
ODD_VALUES = {
    str: ["", "\0", CLAIMS, "graph"],
    int: [0, -1, 10**12],
    float: [-100, math.nan],
    bool: [False, True],
    list: [[], ["clean"], [0]],
    dict: [{}, {"x": "x"}, {"x": -1}, {"x": []}],
    type(None): [1, "k"],
}


@given(seeds)
def test_the_toy_gradient_is_the_finite_difference(seed):
    chance = np.random.default_rng(seed)
    vocabulary, width, hidden, outputs = chance.integers(1, 6, 4)
    E, W1, W2 = (
        chance.normal(size=shape)
        for shape in ((vocabulary, width), (width, hidden), (hidden, outputs))
    )
    tokens, target = chance.integers(vocabulary, size=4), int(chance.integers(outputs))
    spec = {"embeddings": E.tolist(), "layer1": W1.tolist(), "layer2": W2.tolist()}
    run, _ = toy_gate(spec | {"token_ids": tokens.tolist(), "target_logit_index": target})

    def logit(z, mask=1):
        return (np.tanh(z) * mask) @ W2[:, target]

    z = E[tokens].mean(0) @ W1
    assert run.logit == pytest.approx(logit(z), abs=1e-6)
    for unit, one in zip(run.units, np.eye(hidden), strict=True):
        slope = (logit(z + 1e-6 * one) - logit(z - 1e-6 * one)) / 2e-6
        assert (unit.gradient, unit.attribution) == pytest.approx(
            (slope, slope * (z @ one)), abs=1e-6
        )
        assert unit.ablation == pytest.approx(logit(z) - logit(z, 1 - one))


@given(seeds, st.booleans())
def test_paths_agree_with_networkx(copy, seed, acyclic):
    chance, bundle = random.Random(seed), copy()
    names = ["token_0", "token_1", "a", "b", "c", "d", "sink1", "sink2"]
    ends = [
        (s, t)
        for s in names
        for t in names
        if (not acyclic or names.index(s) < names.index(t)) and chance.random() < 0.3
    ]
    edges = [
        {"source": s, "target": t, "weight": chance.choice([0, 1, 1, 1]) * chance.uniform(-2, 2)}
        for s, t in ends
    ]
    nodes = [
        {"node_id": n, "node_kind": "public_error_node" if "sink" in n else "sparse_feature"}
        for n in names
    ]
    graph = {"sparse_feature_ids": names[:2], "graph_nodes": nodes, "graph_edges": edges}
    edit(
        bundle / ROWS,
        lambda document: document["attribution_replays"][0].update(
            graph, uninterpretable_error_node_budget=2
        ),
    )

    oracle = nx.empty_graph(names, nx.DiGraph)
    oracle.add_weighted_edges_from(
        (*edge.values(),) for edge in edges if edge["weight"] and "sink" not in edge["source"]
    )
    paths = [path for start in names[:2] for path in nx.all_simple_paths(oracle, start, names[-2:])]
    reached = {*names[:2]}.union(*(nx.descendants(oracle, start) for start in names[:2]))
    useful = reached & set().union(*(nx.ancestors(oracle, sink) for sink in names[-2:]))
    has_cycle = not nx.is_directed_acyclic_graph(oracle.subgraph(useful))
    row = check(bundle)["rows"][0]
    assert (row["gates"]["graph"] == "pass") == bool(paths)
    assert row["path_count"] == (None if has_cycle else len(paths))
    if paths and not has_cycle:
        strongest = max(
            paths,
            key=lambda path: abs(math.prod(oracle.edges[e]["weight"] for e in pairwise(path))),
        )
        assert list(row["strongest_path"]) == strongest


def test_paths_are_counted_without_being_listed(tmp_path):
    bundle = inputs.bundle(tmp_path / "deep", random.Random(0), rows=1, layers=60)
    assert check(bundle)["rows"][0]["path_count"] == 2 * 4**60


def replace_anywhere(data, document):
    place = data.draw(st.sampled_from([place for place, _ in places(document)]))
    put_in(document, place, data.draw(json_values | st.just(DELETE)))


def assert_named(done, name):
    assert done.status in (0, 1) or (done.status == 2 and name in done.out + done.err), done


@given(example_documents, st.data())
def test_any_value_in_a_bundle_gives_a_verdict(cli, copy, example, data):
    name, file = example
    bundle = copy(name)
    edit(bundle / file, lambda document: replace_anywhere(data, document))
    form = data.draw(st.sampled_from(["text", "json", "sarif", "junit", "github", "markdown"]))
    assert_named(cli("--check", bundle, "--format", form, "--strict", "--out", "receipts"), file)
    assert every_tab(bundle).replace("\n", "").isprintable()


@given(st.data())
def test_any_value_in_a_graph_is_scored_or_refused(cli, tmp_path, data):
    graph = json.loads(next((BUNDLES / "synthetic-graph/graphs").iterdir()).read_text())
    graph["links"] = graph["links"][-12:]
    graph["nodes"] = [
        n for n in graph["nodes"] if any(n["node_id"] in link.values() for link in graph["links"])
    ]
    replace_anywhere(data, graph)
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    assert_named(cli("score", "graph.json", "--format", "json"), "graph.json")
    assert_named(cli("pack", "graph.json", "--out", "packed"), "graph.json")
    if cli("score", "graph.json").status == 0:
        assert every_view(load_graph("graph.json")).replace("\n", "").isprintable()


@given(st.data(), st.sampled_from(["text", "json"]))
def test_any_value_in_evidence_is_graded_or_refused(cli, tmp_path, data, form):
    rows = list(inputs.table_rows(random.Random(0), 4))
    summary = {
        "clean": 4,
        "corrupt": -1,
        "patch_candidate": 2,
        "ablate_candidate": 1,
        "patch_joint": 3,
        "patch_rival": 1,
    }
    replace_anywhere(data, rows[1])
    replace_anywhere(data, summary)
    cells = [rows[0], *(row.values() for row in rows)]
    texts = {
        "e.jsonl": "\n".join(map(json.dumps, rows)),
        "e.json": json.dumps(summary),
        "e.csv": "\n".join(",".join(map(str, row)) for row in cells),
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, errors="surrogatepass")
        assert_named(cli("passport", name, "--format", form), name)


CLAIMS_OF_EACH_KIND = [
    {
        **authors.ROUTE,
        "evidence": "table.csv",
        "receiver_input": "q",
        "position": 1,
        "direction": "denoise",
        "effect": "promotes",
        "doses": [0.25, 0.5, 0.75],
        "exclusions": ["p0"],
        "level": "pattern",
    },
    {"evidence": "table.csv", "groups": {"a": ["1.0@end"]}, "keep_mlps": True, "baseline": "mean"},
    {"evidence": "table.csv", "circuit": "edges.csv", "top": 2, "frozen": ""},
    {
        "kind": "graph",
        "graph": "graph.json",
        "evidence": "",
        "labels": {"0_8_0": "fish"},
        "inhibition": "inhibition.json",
        "injection": "injection.json",
    },
]


def fields_of(packed, claim):
    """One item stands for a list, and the first kind of claim for the scope that all share."""
    for place, value in places(json.loads(packed)["claims"], ("claims",)):
        is_later_item = isinstance(place[-1], int) and place[-1] > 0
        if not is_later_item and ("scope" not in place or claim is CLAIMS_OF_EACH_KIND[0]):
            yield place, value


def write_whole_claims(claim, **scope):
    """Returns the document, which uses every key."""
    table = [
        row | dict.fromkeys(("circuit", "circuit_mean"), row["clean"]) for row in authors.rows(6)
    ]
    table = [row | dict.fromkeys(("empty", "empty_mean"), row["corrupt"]) for row in table]
    authors.write_table(table)
    authors.write_graph()
    authors.write_interventions()
    Path("edges.csv").write_text("source,target,score\ninput,m0,2\nm0,logits,1\ninput,logits,.1\n")
    Path("run.py").write_text("pass\n")
    scope |= {
        "pairs": authors.write_prompts(authors.pairs_of(table)),
        "columns": {"corrupt": "corrupt"},
        "holdout": False,
        "prepend_bos": True,
        "public_labels": ["template"],
        "exclusions": [],
    }
    claim = {"id": "c", "wording": "It works.", "limits": "Few.", **deepcopy(claim)}
    document = {"sources": ["run.py"], "scope": authors.SCOPE | scope, "claim": [claim]}
    authors.write_toml(document)
    return document


@pytest.mark.parametrize("claim", CLAIMS_OF_EACH_KIND, ids=["route", "groups", "edges", "graph"])
def test_any_value_in_claims_is_packed_or_refused(cli, claim):
    write_whole_claims(claim, pairs_public=False)
    assert cli("pack", "claims.toml", "--out", "whole").status == 0

    @given(st.data(), st.booleans())
    def run(data, is_public):
        document = write_whole_claims(claim, pairs_public=is_public)
        replace_anywhere(data, document)
        authors.write_toml(document)
        shutil.rmtree("packed", ignore_errors=True)
        for done in (cli("pack", "claims.toml", "--out", "packed"), cli("freeze", "claims.toml")):
            assert done.status in (0, 1) or done.err.startswith("circuit-review: "), done

    run()


@pytest.mark.parametrize("claim", CLAIMS_OF_EACH_KIND, ids=["route", "groups", "edges", "graph"])
def test_an_odd_value_in_each_field_of_a_stored_claim_gives_a_verdict(cli, claim):
    write_whole_claims(claim, pairs_public=True)
    cli("pack", "claims.toml", "--out", "out")
    path = Path("out", CLAIMS)
    put(path, "claims/0/record/shape", [4, 4, False])
    packed = path.read_text()
    for place, value in fields_of(packed, claim):
        for odd in ODD_VALUES[type(value)]:
            path.write_text(packed)
            put(path, place, odd)
            assert_named(cli("--check", "out", "--no-cache"), CLAIMS)


@pytest.mark.parametrize("claim", CLAIMS_OF_EACH_KIND, ids=["route", "groups", "edges", "graph"])
def test_private_text_in_each_field_of_a_stored_claim_blocks_and_is_not_repeated(cli, claim):
    write_whole_claims(claim, pairs_public=True)
    cli("pack", "claims.toml", "--out", "out")
    path, private = Path("out", CLAIMS), "/home/ada/unpublished"
    packed = path.read_text()
    for place, value in fields_of(packed, claim):
        if isinstance(value, str | list | dict):
            planted = {str: private, list: [private], dict: {private: 1}}[type(value)]
            path.write_text(packed)
            put(path, place, value | planted if isinstance(value, dict) else planted)
            done = cli("--check", "out", "--no-cache", "--format", "json")
            seen = repr([done, cli("passport", "out")]) + every_tab("out")
            assert done.status == 1 and "unpublished" not in seen, place


@given(st.data())
def test_no_edit_of_a_signoff_verifies(cli, copy, signers, data):
    stored = BUNDLES.parent.parent / "tests/stored/v1"
    bundle = copy(stored / "bundle", to="signed")
    (record,) = (bundle / "signoffs").iterdir()
    statement = json.loads(base64.b64decode(json.loads(record.read_text())["payload"]))
    replace_anywhere(data, statement)
    changed = json.dumps(statement).encode()
    put(record, "payload", base64.b64encode(changed).decode())
    assert cli("verify", bundle, "--allowed-signers", stored / "allowed_signers").status == 1
    put(record, "signatures", [])  # unsigned, so its words are read
    assert cli("verify", bundle, "--allowed-signers", stored / "allowed_signers").status == 1
