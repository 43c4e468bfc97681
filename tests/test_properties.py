"""The gates against independent oracles, and every reader against any value in any place."""

import base64
import json
import math
import random
import tomllib
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import inputs
from circuit_review.core.evidence.graphs.reader import load_graph
from circuit_review.core.gates.plectis.toy import toy_gate

from .screens import every_tab, every_view
from .support import (
    BUNDLES,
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


def as_toml(value):
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{json.dumps(key)} = {as_toml(item)}" for key, item in value.items())
            + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


@given(st.data())
def test_any_value_in_claims_is_packed_or_refused(cli, tmp_path, data):
    claims = tomllib.loads((BUNDLES / "gpt2-ioi/source_modules/claims.toml").read_text())
    claims["claim"] = [
        claims["claim"][0]
        | {"evidence": "e.csv", "doses": [0.5], "position": 1, "exclusions": ["p0"]}
    ]
    for name in ("prompts.py", "pairs.jsonl"):
        (tmp_path / name).write_text("{}")
    inputs.write_table(tmp_path / "e.csv", inputs.table_rows(random.Random(0), 4))
    replace_anywhere(data, claims)
    (tmp_path / "claims.toml").write_text(
        "\n".join(f"{key} = {as_toml(value)}" for key, value in claims.items())
    )
    for done in (cli("pack", "claims.toml", "--out", "packed"), cli("freeze", "claims.toml")):
        assert (
            done.status in (0, 1)
            or done.err.startswith("circuit-review: ")
            or "BUNDLE_UNUSABLE" in done.out
        )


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
