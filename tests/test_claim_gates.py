"""The gates of a bundle in format 2: one edit for each way to fail."""

import json
import shutil
from pathlib import Path

import pytest

import circuit_review
from circuit_review.core.codes import CODES

from . import authors
from .authors import write_claim, write_graph, write_interventions
from .support import (
    BUNDLES,
    CLAIMS,
    DELETE,
    FORMAT_1,
    ROWS,
    TOKEN,
    check,
    codes,
    cover_up,
    edit,
    put,
)

CHANGED, INVALID = "CLAIM_CHANGED_AFTER_FREEZE", "REPLAY_FIELD_INVALID"
NO_PATH, NOTHING = "GRAPH_PATH_REQUIRED", "TOY_TRANSFORMER_FIXTURE_SPEC_REQUIRED"
ROUTE, CIRCUIT, GRAPH = range(3)


@pytest.fixture
def packed(cli):
    """A route, a circuit and a graph, on public prompts."""
    table = authors.rows()
    kept = [
        {key: row[key] for key in ("pair_id", "split", "clean", "corrupt")}
        | {"circuit": row["denoise"], "empty": row["corrupt"], "knockout": row["noise"]}
        for row in table
    ]
    Path("edges.csv").write_text("source,target\ninput,m0\nm0,logits\n")
    Path("run.py").write_text("pass\n")
    claims = [
        {"id": "route", "evidence": authors.write_table(table), **authors.ROUTE},
        {
            "id": "circuit",
            "evidence": authors.write_table(kept, "kept.csv"),
            "circuit": "edges.csv",
        },
        {"id": "graph", "graph": write_graph(), **write_interventions()},
    ]
    pairs = authors.write_prompts(authors.pairs_of(table))
    scope = authors.SCOPE | {"pairs": pairs, "pairs_public": True}
    authors.write_toml({"sources": ["run.py"], "scope": scope, "claim": claims})
    assert cli("pack", "claims.toml", "--out", "out").status == 0
    return Path("out")


def assert_fails_alone(bundle, row, expected):
    assert codes(bundle) == set(expected.split())
    failed = [
        {gate for gate, status in each["gates"].items() if status != "pass"}
        for each in check(bundle)["rows"]
    ]
    assert failed.pop(row) == {CODES[code].gate for code in expected.split()}
    assert not any(failed)


@pytest.mark.parametrize(
    ("row", "place", "value", "expected"),
    [
        (ROUTE, "id", " ", "REPLAY_FIELD_REQUIRED"),
        (ROUTE, "frozen", "", "REPLAY_FIELD_REQUIRED"),
        (CIRCUIT, "id", "route", "REPLAY_ID_DUPLICATE"),
        (ROUTE, "kind", "hunch", INVALID),
        (ROUTE, "kind", "circuit", INVALID),
        (ROUTE, "kind", DELETE, INVALID),
        (ROUTE, "record", DELETE, INVALID),
        (ROUTE, "record/measured", "true", INVALID),
        (ROUTE, "record/unsound_columns", ["noise"], INVALID),
        (ROUTE, "level", "proven", INVALID),
        (ROUTE, "scope/novel", 1, INVALID),
        (ROUTE, "ends in - at ", 1, INVALID),
        (ROUTE, "prompt_body", "hello", f"{INVALID} TOY_PROMPT_REF_REQUIRED"),
        (ROUTE, "scope/pairs", "", "TOY_PROMPT_REF_REQUIRED"),
        (ROUTE, "limits", "see /home/ada/notes", "PRIVATE_OR_RAW_BODY_FORBIDDEN"),
        (ROUTE, "evidence", "evidence/absent.csv", "EVIDENCE_REF_UNRESOLVED"),
        (ROUTE, "evidence", "../table.csv", "EVIDENCE_REF_UNRESOLVED"),
        (CIRCUIT, "circuit", "circuits/absent.json", "EVIDENCE_REF_UNRESOLVED"),
        (GRAPH, "injection", "absent.json", "EVIDENCE_REF_UNRESOLVED"),
        (GRAPH, "inhibition", "", "CAUSAL_DELTA_REQUIRED"),
        (ROUTE, "receivers", ["0.0"], f"{CHANGED} {NO_PATH}"),
        (ROUTE, "record/shape", [2, 2, False], NO_PATH),
        (ROUTE, "record/shape", [10**12, 2, False], INVALID),
        (ROUTE, "record/shape", [4, 0, False], INVALID),
        (ROUTE, "evidence", "", NOTHING),
        (GRAPH, "graph", "", NOTHING),
        (ROUTE, "evidence", "evidence/circuit.csv", "EVIDENCE_INVALID"),
        (CIRCUIT, "evidence", "evidence/route.csv", "EVIDENCE_INVALID"),
        (GRAPH, "evidence", "evidence/route.csv", "EVIDENCE_INVALID"),
        (GRAPH, "graph", "evidence/route.csv", "EVIDENCE_INVALID"),
        (ROUTE, "wording", "It always works.", CHANGED),
        (ROUTE, "doses", [0.5], CHANGED),
        (ROUTE, "exclusions", ["p1"], CHANGED),
        (CIRCUIT, "baseline", "mean", CHANGED),
        (GRAPH, "labels", {"feature-2": "one more"}, CHANGED),
        (ROUTE, "effect", "suppresses", f"{CHANGED} CLAIM_NOT_SUPPORTED"),
        (GRAPH, "scope/model", "gpt2", f"{CHANGED} GRAPH_MODEL_MISMATCH"),
        (ROUTE, "level", "stable mechanism claim", "CLAIM_LEVEL_OVERSTATED"),
        (GRAPH, "level", "local causal contributor", "CLAIM_LEVEL_OVERSTATED"),
        (ROUTE, "level", "mechanism slice", ""),
        (ROUTE, "limits", "Not tested on French.", ""),
    ],
)
def test_an_edit_fails_that_claim_alone(packed, row, place, value, expected):
    put(packed / CLAIMS, f"claims/{row}/{place}", value)
    cover_up(packed, CLAIMS)
    assert_fails_alone(packed, row, expected)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("claims/0/record/frozen_beforehand", True),
        ("claims/0/record/remarks", ["Replayed in full: agreed."]),
        ("claims/0/limits", "None: it holds on all prompts."),
        ("claims/0/scope/revision", "another commit"),
        ("sources", []),
    ],
)
def test_an_edit_that_freezing_does_not_cover_blocks_too(packed, place, value):
    put(packed / CLAIMS, place, value)
    assert codes(packed) == {"PACKED_FILE_CHANGED"}
    row = check(packed)["rows"][0]
    assert row["level_text"].startswith("edited: ") and row["tone"] == "refused"


@pytest.mark.parametrize(
    ("row", "name", "old", "new", "expected"),
    [
        (ROUTE, "evidence/route.csv", "dose_0.25", "dose_0.3", CHANGED),
        (ROUTE, "evidence/route.csv", "p1,holdout", "p1,discovery", CHANGED),
        (ROUTE, "evidence/route.csv", "p1,holdout", "p3,holdout", "EVIDENCE_INVALID"),
        (CIRCUIT, "circuits/circuit.json", "mlp.0", "mlp.1", CHANGED),
        (GRAPH, "graphs/graph.json", '"weight":3', '"weight":4', CHANGED),
        (GRAPH, "interventions/graph.injection.json", "1.0", "-1.0", "CLAIM_NOT_SUPPORTED"),
    ],
)
def test_an_edited_file_fails_the_claim_that_cites_it(packed, row, name, old, new, expected):
    text = (packed / name).read_text()
    assert old in text
    (packed / name).write_text(text.replace(old, new))
    cover_up(packed, name)
    assert_fails_alone(packed, row, expected)


def test_a_bundle_with_no_claim_left_blocks(packed):
    put(packed / CLAIMS, "claims", [])
    assert codes(packed) == {"REPLAY_ROWS_REQUIRED", "PACKED_CLAIM_MISSING"}


@pytest.mark.parametrize(
    ("place", "value", "expected"),
    [
        ("claims/0", "route", INVALID),
        ("claims", {}, "BUNDLE_UNUSABLE"),
        ("sources", DELETE, "BUNDLE_UNUSABLE"),
        ("format_version", 3, "BUNDLE_UNUSABLE"),
        ("sources/0/digest", "sha256:0", "SOURCE_MODULE_IMPORT_INVALID"),
        ("sources/0/path", "../claims.toml", "SOURCE_MODULE_IMPORT_INVALID"),
        ("sources/0", None, "SOURCE_MODULE_IMPORT_INVALID"),
        ("note", TOKEN, "SECRET_DETECTED"),
    ],
)
def test_an_edit_of_the_whole_document(packed, place, value, expected):
    put(packed / CLAIMS, place, value)
    cover_up(packed, CLAIMS)
    assert codes(packed) == {expected}


def test_edited_prompts_fail_every_claim_even_if_called_private(packed):
    (prompts,) = packed.glob("prompts/*")
    prompts.write_text(prompts.read_text().replace("reef", "sea"))
    put(packed / CLAIMS, "claims/0/scope/pairs_public", False)
    assert codes(packed) == {CHANGED} and check(packed)["rows_passed"] == 0


def test_a_finding_points_at_its_field(packed):
    put(packed / CLAIMS, "claims/1/record/measured", "yes")
    (finding,) = check(packed)["findings"]
    assert finding["pointer"] == "/claims/1/record/measured"
    assert '"yes"' in (packed / CLAIMS).read_text().splitlines()[finding["line"] - 1]


def test_a_bundle_needs_its_manifest_and_one_list_of_claims(packed):
    shutil.copy(BUNDLES / "toy" / ROWS, packed)
    assert codes(packed) == {"BUNDLE_UNUSABLE"}
    (packed / ROWS).unlink()
    (packed / "bundle_manifest.json").unlink()
    assert codes(packed) == {"BUNDLE_UNUSABLE"}


def test_a_demanded_level_holds_every_claim(packed):
    assert codes(packed, min_level="pattern") == set()
    findings = check(packed, min_level="contributor")["findings"]
    assert [(each["replay_id"], each["error_code"]) for each in findings] == [
        ("graph", "INTERPRETABILITY_CLAIM_LEVEL_TOO_LOW")
    ]


@pytest.mark.parametrize(("level", "expected"), [("", {"CLAIM_NOT_SUPPORTED"}), ("pattern", set())])
def test_a_claim_with_no_effect_blocks_unless_it_is_a_declared_control(cli, level, expected):
    table = [row | {"noise": row["clean"]} for row in authors.rows(restoration=0)]
    table = authors.without(table, "ablate_mean", "ablate_zero")
    done = cli(
        "pack", write_claim(evidence=authors.write_table(table), level=level), "--out", "out"
    )
    assert codes("out") == expected and "not supported" in done.out


@pytest.mark.parametrize("options", [[], ["--public-prompt"]], ids=["private", "public"])
@pytest.mark.parametrize(
    ("inhibition", "injection", "level", "expected"),
    [
        (None, None, "readable pattern", ""),
        ({"target": " reef", "logit_before": 9, "logit_after": 4}, "TODO", "readable pattern", ""),
        ({"probability_before": 0.9, "probability_after": 0.2}, None, "readable pattern", ""),
        ({"logit_change": 2}, None, "not supported", "CLAIM_NOT_SUPPORTED"),
        (None, {"logit_change": -1}, "not supported", "CLAIM_NOT_SUPPORTED"),
        ({"logit_change": 0.001}, None, "not supported", "CLAIM_NOT_SUPPORTED"),
        ("TODO", "It had no effect.", "no evidence", ""),
        ({"target": " sea", "logit_change": -2}, "TODO", "no evidence", ""),
    ],
)
def test_recorded_interventions_are_read(cli, options, inhibition, injection, level, expected):
    claims = write_claim(graph=write_graph(), **write_interventions(inhibition, injection))
    cli("pack", claims, "--out", "out", *options)
    (row,) = circuit_review.check("out").rows
    assert (row.level_text, codes("out")) == (level, set(expected.split()))
    assert ("unread" in str(row.remarks)) == ("TODO" in (inhibition, injection))
    if level == "no evidence":
        assert codes("out", min_level="pattern") == {"CLAIM_LEVEL_TOO_LOW"}


def test_a_good_table_does_not_outweigh_an_intervention_of_the_wrong_sign(cli):
    results = write_interventions({"logit_change": 2})
    table = authors.write_table(authors.rows())
    cli("pack", write_claim(graph=write_graph(), evidence=table, **results), "--out", "out")
    assert codes("out") == {"CLAIM_NOT_SUPPORTED"}


@pytest.mark.parametrize("text", ['{"logit_change": "large"}', '{"logit_change": -2'])
def test_a_damaged_intervention_is_refused_by_name(cli, text):
    claims = write_claim(graph=write_graph(), **write_interventions(text))
    done = cli("pack", claims, "--out", "out")
    assert done.status == 2 and "inhibition.json" in done.err


@pytest.mark.parametrize("options", [[], ["--public-prompt"]], ids=["private", "public"])
@pytest.mark.parametrize(
    ("scan", "model", "differs"),
    [
        ("gemma-2-2b", "google/gemma-2-2b", False),
        ("gemma-2-2b", "google/gemma-2-9b", True),
        ("mwhanna/qwen3-4b-transcoders", "openai-community/gpt2", True),
        ("gpt2-small", "openai-community/gpt2-xl", True),
        ("custom-1", "openai-community/gpt2", False),
    ],
)
def test_a_graph_of_another_model_is_a_finding(cli, options, scan, model, differs):
    claims = write_claim({"model": model}, graph=write_graph(scan), **write_interventions())
    cli("pack", claims, "--out", "out", *options)
    assert codes("out") == ({"GRAPH_MODEL_MISMATCH"} if differs else set())


def test_a_claim_of_format_1_that_is_not_supported_now_blocks(copy):
    bundle = copy("v1-graph")
    (bundle / "interventions/synthetic-opposite.inhibition.txt").write_text('{"logit_change": 0}')
    assert codes(bundle) == {"CLAIM_NOT_SUPPORTED"}


def test_format_1_keeps_only_the_levels_that_it_granted(copy):
    bundle = copy("v1-measured")
    assert codes(bundle) == set()

    def overstate(document):
        for row in document["attribution_replays"]:
            row["claim_level"] = "stable mechanism claim"

    edit(bundle / ROWS, overstate)
    assert codes(bundle) == {"CLAIM_LEVEL_OVERSTATED"}


@pytest.mark.parametrize(
    "bundle", [*sorted(BUNDLES.iterdir()), *FORMAT_1.values()], ids=lambda path: path.name
)
def test_a_cached_review_is_the_fresh_one(cli, bundle):
    fresh, cached = (cli("--check", bundle, "--format", "json").json["bundles"][0] for _ in "12")
    assert (fresh.pop("receipt_reused"), cached.pop("receipt_reused")) == (False, True)
    assert json.dumps(cached) == json.dumps(fresh)
    assert circuit_review.check(bundle) == circuit_review.check(bundle, cache=False)


def test_the_cache_answers_only_for_the_same_bytes_and_options(cli, packed):
    assert cli("--check", packed).status == 0
    assert cli("--check", packed, "--min-level", "slice").status == 1
    put(packed / CLAIMS, "claims/0/wording", "It always works.")
    assert cli("--check", packed).status == 1
