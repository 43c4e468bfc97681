"""Each stated limit holds in every reader: input at it is read, and one more is refused."""

import json
from pathlib import Path

import pytest

import circuit_review
from circuit_review import ReviewError, Scope
from circuit_review.core import limits
from circuit_review.core.authoring.from_python import prompts_from
from circuit_review.core.claims.circuit_files import circuit_bytes, read_circuit
from circuit_review.core.claims.components import ModelShape
from circuit_review.core.signoff.policy import POLICY_NAME

from . import authors
from .authors import PROMPT_FILES

CIRCUIT_FILES = {
    "EAP-IG": lambda edges: json.dumps({"edges": {f"{a}->{b}": True for a, b in edges}}),
    "list": json.dumps,
    "scores": lambda edges: json.dumps({f"{a}->{b}": 1 for a, b in edges}),
    "table": lambda edges: "source,target\n" + "\n".join(map(",".join, edges)),
    "lines": lambda edges: authors.as_json_lines([{"src": a, "dest": b} for a, b in edges]),
    "Graphviz": lambda edges: "digraph {" + ";".join(f'"{a}" -> {b}' for a, b in edges) + "}",
    "canonical": lambda edges: json.dumps(
        {"circuit_format": 1, "edges": {"logits": [source for source, _ in edges]}, "scores": {}}
    ),
}


def load(form, *sources):
    Path("circuit").write_text(CIRCUIT_FILES[form]([(source, "logits") for source in sources]))
    return circuit_review.load_circuit("circuit")


@pytest.mark.parametrize("form", CIRCUIT_FILES)
def test_the_edges_of_a_circuit(monkeypatch, form):
    monkeypatch.setattr(limits, "CIRCUIT_EDGES", 2)
    assert len(load(form, "m0", "m1").edges) == 2
    with pytest.raises(ReviewError, match=r"^circuit.*past the limit of 2 edges"):
        load(form, "m0", "m1", "m2")


@pytest.mark.parametrize(("layers", "heads"), [(36, 32), (42, 16), (40, 32)])
def test_every_edge_of_qwen3_8b_gemma2_9b_and_mistral_nemo_is_within_the_limit(layers, heads):
    assert ModelShape(layers, heads).edge_count <= limits.CIRCUIT_EDGES


@pytest.mark.parametrize("name", ["a256.h0", "a0.h256", "m256"])
@pytest.mark.parametrize("form", CIRCUIT_FILES)
def test_the_layers_and_heads_of_a_circuit(form, name):
    assert load(form, "a255.h255").edges
    with pytest.raises(ReviewError, match=r"^circuit.*past the limit of 256 layers of 256 heads"):
        load(form, name)


@pytest.mark.parametrize("claim", [{"groups": {"a": ["999999.999999"]}}, {"candidate": ["f256.1"]}])
def test_the_layers_and_heads_that_a_claim_names(cli, claim):
    table = authors.write_table(authors.rows(6))
    done = cli("pack", authors.write_claim(evidence=table, **claim), "--out", "out")
    assert done.status == 2 and "claims.toml" in done.err and "past the limit of 256" in done.err
    with pytest.raises(ReviewError, match="past the limit of 256 layers"):
        circuit_review.grade(table, claim)


def test_the_size_of_a_circuit_file(monkeypatch):
    data = circuit_bytes(load("list", "m0"))
    Path("circuit").write_bytes(data)
    monkeypatch.setattr(limits, "CIRCUIT_BYTES", len(data) - 1)
    for read in (circuit_review.load_circuit, lambda file: read_circuit(data, file)):
        with pytest.raises(ReviewError, match=r"^circuit: is .* MiB, past the limit"):
            read("circuit")


def prompts(form, records):
    given = records if form == "Python" else authors.write_prompts(records, form)
    return prompts_from(given, Scope())


@pytest.mark.parametrize("form", [*PROMPT_FILES, "Python"])
@pytest.mark.parametrize(
    ("limit", "value", "records"),
    [
        ("PAIRS", 2, lambda count: [{"clean": f"p{number}"} for number in range(count)]),
        ("COLUMNS", 3, lambda count: [{"clean": "p"} | {f"k{n}": "v" for n in range(count - 1)}]),
    ],
)
def test_the_pairs_and_columns_of_prompts(monkeypatch, form, limit, value, records):
    monkeypatch.setattr(limits, limit, value)
    assert prompts(form, records(value)).pairs
    with pytest.raises(ReviewError, match=f"past the limit of .*{value}"):
        prompts(form, records(value + 1))


@pytest.mark.parametrize("form", [*PROMPT_FILES, "Python"])
def test_the_size_of_prompts(monkeypatch, form):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 100)
    with pytest.raises(ReviewError, match="MiB, past the limit"):
        prompts(form, [{"clean": "p" * 100}])


def test_the_claims_of_a_claims_file(cli, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 1)
    done = cli("freeze", authors.write_toml({"claim": [{"id": "a"}, {"id": "b"}]}))
    assert done.status == 2 and "claims.toml: has 2 claims, past the limit of 1" in done.err


@pytest.mark.parametrize("text", ["{}a = 1", "[{}a]", "[[{}a]]"])
@pytest.mark.parametrize("part", ["a.", '"a b" . '])
def test_a_key_with_very_many_dots_is_refused_before_it_is_parsed(cli, text, part):
    """Parsing one of 20 kB would take 400 MB."""
    for name in (POLICY_NAME, "claims.toml"):
        Path(name).write_text(text.format(part * 500))
    for done in (cli("verify", "."), cli("freeze", "claims.toml")):
        assert done.status == 2 and "nests too deeply" in done.err
