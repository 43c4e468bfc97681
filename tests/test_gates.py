"""One edit for each way to fail, with exactly the codes that it must raise."""

import hashlib
import json
import math
import shutil

import pytest

from circuit_review.core import api
from circuit_review.core.codes import CODES

from .support import (
    BUNDLES,
    CATALOG,
    DELETE,
    MANIFEST,
    POLICY,
    PROTOCOL,
    ROOT,
    ROWS,
    TOKEN,
    check,
    codes,
    edit,
    in_row,
    put,
)

SCORE, EDGES = "replacement_model_approximation_score", "MACHINE_READABLE_EDGES_REQUIRED"
INVALID, NO_PATH = "REPLAY_FIELD_INVALID", "GRAPH_PATH_REQUIRED"
ROW_EDITS = [
    ("sufficiency_label", DELETE, "REPLAY_FIELD_REQUIRED"),
    ("transparency_claim", "true", INVALID),
    ("release_authorized", 1, INVALID),
    ("uninterpretable_error_node_budget", True, INVALID),
    ("uninterpretable_error_node_budget", "0", INVALID),
    ("sparse_feature_ids/0", 3, INVALID),
    ("sparse_feature_ids/0", None, INVALID),
    ("feature_visualization_summary_refs/0", 3, INVALID),
    ("feature_visualization_summary_refs/0", None, ""),
    ("graph_edges/2", "an edge", INVALID),
    ("graph_nodes/3/node_kind", " ", INVALID),
    ("graph_nodes/3/node_id", None, f"{INVALID} GRAPH_EDGE_ENDPOINT_UNRESOLVED"),
    ("claim_level", "proven", INVALID),
    ("claim", "text", INVALID),
    ("toy_prompt_ref", " ", "TOY_PROMPT_REF_REQUIRED"),
    ("prompt_body", "hello", "TOY_PROMPT_REF_REQUIRED"),
    ("sparse_feature_ids", [], f"FEATURE_IDS_REQUIRED {NO_PATH}"),
    ("sparse_feature_ids/0", "unknown", "FEATURE_CATALOG_REF_REQUIRED"),
    ("unverifiable_feature_name_claim", True, "FEATURE_NAME_UNVERIFIABLE"),
    ("attribution_graph_ref", None, EDGES),
    ("graph_edges", [], f"{EDGES} {NO_PATH}"),
    ("graph_nodes", [], f"{EDGES} {NO_PATH} GRAPH_EDGE_ENDPOINT_UNRESOLVED"),
    ("graph_screenshot_only", True, EDGES),
    ("machine_readable_edges_present", False, EDGES),
    *((SCORE, bad, "APPROXIMATION_SCORE_REQUIRED") for bad in (1.01, -0.01, math.nan, True, "0.5", None, 10**400)),
    *((SCORE, good, "") for good in (0, 1, 1.0)),
    ("feature_visualization_summary_refs", [" "], "FEATURE_VIS_SUMMARY_REQUIRED"),
    ("causal_inhibition_delta_ref", "", "CAUSAL_DELTA_REQUIRED"),
    ("causal_injection_delta_ref", None, "CAUSAL_DELTA_REQUIRED"),
    ("causal_intervention_receipt_ref", None, "INTERVENTION_RECEIPT_REQUIRED"),
    ("faithfulness_limit_ref", None, "FAITHFULNESS_REQUIRES_LIMITS"),
    ("private_model_weights_exported", True, "PRIVATE_WEIGHTS_FORBIDDEN"),
    ("raw_activation_dump_exported", True, "RAW_ACTIVATION_DUMP_FORBIDDEN"),
    ("proprietary_prompt_exported", True, "PROPRIETARY_PROMPT_FORBIDDEN"),
    ("hidden_chain_of_thought_exported", True, "HIDDEN_COT_FORBIDDEN"),
    ("release_authorized", True, "RELEASE_AUTHORITY_FORBIDDEN"),
    ("target_ref", "", "TARGET_REF_REQUIRED"),
    ("body_in_receipt", True, "BODY_RECEIPT_BOUNDARY_REQUIRED"),
    *(
        ("extra", private, "PRIVATE_OR_RAW_BODY_FORBIDDEN")
        for private in ("/home/ada/x", ["C:\\Users\\ada"], {"a": "/Users/ada"}, {"raw_activation_tensor": 1})
    ),
    ("extra", "a task-specific, risk-free label", ""),
    ("graph_edges/2/target", "nowhere", "GRAPH_EDGE_ENDPOINT_UNRESOLVED"),
    ("graph_edges/2/source", DELETE, "GRAPH_EDGE_ENDPOINT_UNRESOLVED"),
    ("graph_edges/1/weight", 0, NO_PATH),
    ("graph_edges/1/target", "token_1", NO_PATH),
    *(("graph_edges/2/weight", bad, "GRAPH_EDGE_WEIGHT_INVALID") for bad in (DELETE, math.inf, "0.1", True)),
    ("graph_nodes/0/node_id", "hidden_1", "GRAPH_NODE_DUPLICATE GRAPH_EDGE_ENDPOINT_UNRESOLVED"),
    ("uninterpretable_error_node_budget", 0, "ERROR_NODE_BUDGET_EXCEEDED"),
    ("claim_level", "readable pattern", "CLAIM_LEVEL_OVERSTATED"),
]
TOY, BAD_SPEC = "toy_transformer_runtime", "TOY_TRANSFORMER_SPEC_INVALID"
WINNER, RUNTIME = "TOY_TRANSFORMER_DECLARED_TOP_FEATURE_MISMATCH", "TOY_TRANSFORMER_RUNTIME_REQUIRED"
IDS, VERIFICATION = "SELECTED_PATTERN_IDS_MISMATCH", "BODY_IMPORT_VERIFICATION_REQUIRED"
FILE_EDITS = [
    (ROWS, "attribution_replays/1/replay_id", "token-1-via-unit-1", f"REPLAY_ID_DUPLICATE {IDS}"),
    (ROWS, "attribution_replays/1/replay_id", " ", f"{INVALID} {IDS}"),
    (ROWS, "attribution_replays/1", 7, f"{INVALID} {IDS} {NO_PATH}"),
    (ROWS, "attribution_replays", [], f"REPLAY_ROWS_REQUIRED {IDS}"),
    (ROWS, TOY, DELETE, "TOY_TRANSFORMER_FIXTURE_SPEC_REQUIRED"),
    (ROWS, TOY, [], BAD_SPEC),
    *((ROWS, f"{TOY}/token_ids", bad, BAD_SPEC) for bad in ([], 1, [3], [-1], [True], [0.0])),
    *((ROWS, f"{TOY}/embeddings", bad, BAD_SPEC) for bad in (1, [], [[]], [1], [[1.0]], [[1e308, 1e308]] * 3)),
    (ROWS, f"{TOY}/target_logit_index", 2, BAD_SPEC),
    (ROWS, f"{TOY}/layer1/1", [0.1, 0.2], BAD_SPEC),
    *((ROWS, f"{TOY}/layer2/0/0", bad, BAD_SPEC) for bad in (math.nan, True, "1")),
    (ROWS, f"{TOY}/expected_top_feature_by_attribution", "toy_hidden_feature_0", WINNER),
    (ROWS, f"{TOY}/expected_top_feature_by_ablation", DELETE, WINNER),
    (ROWS, f"{TOY}/layer2/0/1", -0.35, f"{WINNER} {RUNTIME}"),  # saturation: ablation picks unit 0, attribution 1
    (ROWS, f"{TOY}/layer2", [[0, -0.1], [0, 0.2720958], [0, 0]], f"{WINNER} {RUNTIME}"),  # the terms cancel
    (ROWS, f"{TOY}/layer2", [[0, 8e-7], [0, 2e-6], [0, -1.5e-6]], f"{WINNER} {RUNTIME}"),  # no unit moves it alone
    (CATALOG, "features/0/private_model_weights_exported", True, "PRIVATE_WEIGHTS_FORBIDDEN"),
    (CATALOG, "features/5/raw_activation_dump_exported", True, "RAW_ACTIVATION_DUMP_FORBIDDEN"),
    (CATALOG, "features/0/public_label", TOKEN, "SECRET_DETECTED"),
    (PROTOCOL, "selected_route_id", "other", "PROTOCOL_ROUTE_REQUIRED"),
    (PROTOCOL, "body_import_status", DELETE, "BODY_IMPORT_STATUS_REQUIRED"),
    (PROTOCOL, "target_refs", [""], "TARGET_REF_REQUIRED"),
    (PROTOCOL, "body_import_verification", "pass", VERIFICATION),
    (PROTOCOL, "body_import_verification/status", "fail", VERIFICATION),
    (PROTOCOL, "body_import_verification/body_in_receipt", DELETE, VERIFICATION),
    (PROTOCOL, "selected_pattern_ids/5", DELETE, IDS),
    (PROTOCOL, "selected_pattern_ids", DELETE, ""),
    (PROTOCOL, "circuit_review_format", 2, "BUNDLE_UNUSABLE"),
    (POLICY, "authority_ceiling/public_runtime_receipt_required", DELETE, "AUTHORITY_CEILING_REQUIRED"),
    (POLICY, "authority_ceiling/anything_else", 0, "AUTHORITY_CEILING_REQUIRED"),
    (MANIFEST, "modules", [], "SOURCE_MODULES_REQUIRED"),
    (MANIFEST, "modules/0", 1, "SOURCE_MODULE_IMPORT_INVALID"),
    (MANIFEST, "body_text_in_receipt", True, "SOURCE_BODY_TEXT_IN_RECEIPT_FORBIDDEN"),
    (MANIFEST, "modules/0/body_text_in_receipt", True, "SOURCE_MODULE_BODY_TEXT_IN_RECEIPT_FORBIDDEN"),
    (MANIFEST, "modules/0/target_ref", "moved/from/source_modules/toy_analysis.py", ""),
]
OFF, CHANGED = "GRAPH_EDGE_NOT_IN_EVIDENCE", "CLAIM_CHANGED_AFTER_FREEZE"
EVIDENCE_EDITS = [
    ("synthetic-graph", "graph_edges/0/weight", 0.123, OFF),
    ("synthetic-graph", "graph_edges/0/target", "1_2983_4", OFF),
    ("synthetic-graph", "graph_nodes/4/node_kind", "sparse_feature", OFF),
    ("synthetic-graph", "graph_nodes/4/node_kind", "token_embedding", OFF),
    ("synthetic-graph", SCORE, 0.99, "REPLACEMENT_SCORE_MISMATCH"),
    ("synthetic-graph", SCORE, None, "APPROXIMATION_SCORE_REQUIRED"),
    ("synthetic-graph", "attribution_graph_ref", "absent.json", "TOY_TRANSFORMER_FIXTURE_SPEC_REQUIRED"),
    ("gpt2-ioi", "causal_intervention_receipt_ref", "absent.csv", "TOY_TRANSFORMER_FIXTURE_SPEC_REQUIRED"),
    ("gpt2-ioi", "graph_edges/0/weight", 0.99, OFF),
    ("gpt2-ioi", "graph_edges/2", DELETE, OFF),
    ("gpt2-ioi", "graph_edges/2/target", "logit", OFF),
    ("gpt2-ioi", SCORE, 0.99, "REPLACEMENT_SCORE_MISMATCH"),
    ("gpt2-ioi", "claim_level", "mechanism slice", "CLAIM_LEVEL_OVERSTATED"),
    ("gpt2-ioi", "claim_level", "local causal contributor", ""),
    *(
        ("gpt2-ioi", f"claim/{key}", ["x"], CHANGED)
        for key in ("wording", "candidate", "receivers", "receiver_input", "rival", "position", "doses", "exclusions")
    ),
    ("gpt2-ioi", "claim/scope/metric", "accuracy", CHANGED),
    ("gpt2-ioi", "claim/scope/model", "a larger one", CHANGED),
    ("synthetic-graph", "claim/wording", "more", CHANGED),
    ("synthetic-graph", "sparse_feature_ids/0", "9_9_9", f"{OFF} FEATURE_CATALOG_REF_REQUIRED"),
    ("gpt2-ioi", "claim/limits", "narrower", ""),
]
TESTED_BELOW = (
    "DECORATIVE_WEIGHT_SEQUENCE EVIDENCE_REF_UNRESOLVED EVIDENCE_INVALID CLAIM_LEVEL_TOO_LOW NEGATIVE_CASE_MISSING"
)
TESTED_ELSEWHERE = "FILE_NOT_SCANNED MODEL_REPLAY_MISMATCH"


def test_every_code_has_a_test():
    named = " ".join([TESTED_BELOW, TESTED_ELSEWHERE, *(each[-1] for each in ROW_EDITS + FILE_EDITS + EVIDENCE_EDITS)])
    assert {*named.split()} == {*CODES}


def test_the_examples_get_their_verdicts():
    assert {folder.name: codes(folder, strict=True) for folder in BUNDLES.iterdir()} == {
        "toy": set(),
        "synthetic-graph": set(),
        "gpt2-ioi": set(),
        "broken-path": {"GRAPH_EDGE_ENDPOINT_UNRESOLVED", NO_PATH},
        "wrong-winner": {WINNER},
        "edited-source": {"SOURCE_MODULE_IMPORT_INVALID"},
        "decorative-weights": {"DECORATIVE_WEIGHT_SEQUENCE"},
    }
    assert check(BUNDLES / "toy")["toy"]["target_logit"] == 0.044176


@pytest.mark.parametrize(("name", "folder"), [("toy", "toy"), ("gpt2-ioi", "ioi")])
def test_the_examples_sources_are_true_copies(name, folder):
    copies = [path for path in (BUNDLES / name / "source_modules").iterdir() if path.is_file()]
    assert len(copies) == 2
    assert all(path.read_bytes() == (ROOT / "fixtures" / folder / path.name).read_bytes() for path in copies)


@pytest.mark.parametrize(("place", "value", "expected"), ROW_EDITS)
def test_a_row_edit_fails_that_row_alone(bundle, place, value, expected):
    in_row(bundle, place, value)
    assert codes(bundle) == {*expected.split()}
    first, *others = check(bundle)["rows"]
    assert {gate for gate, status in first["gates"].items() if status != "pass"} == {
        CODES[c].gate for c in expected.split()
    }
    assert {row["status"] for row in others} == {"pass"}


@pytest.mark.parametrize(("file", "place", "value", "expected"), FILE_EDITS)
def test_a_file_edit(bundle, file, place, value, expected):
    put(bundle / file, place, value)
    assert codes(bundle) == {*expected.split()}
    assert (check(bundle)["status"] == "pass") == (not expected)


@pytest.mark.parametrize(("name", "place", "value", "expected"), EVIDENCE_EDITS)
def test_a_row_is_held_to_its_evidence(copy, name, place, value, expected):
    in_row(bundle := copy(name), place, value)
    assert codes(bundle) == {*expected.split()}


@pytest.mark.parametrize(
    ("key", "value", "reasons"),
    [
        ("classification", "summary", "classification_invalid"),
        ("material_class", "private", "material_class_invalid"),
        ("body_copied", False, "body_must_be_copied_without_receipt_body_text"),
        ("body_in_receipt", None, "body_must_be_copied_without_receipt_body_text"),
        ("target_ref", "../outside.py", "target_ref_outside_bundle"),
        ("target_ref", "source_modules/absent.py", "target_ref_missing"),
        ("target_sha256", "0" * 64, "target_sha256_mismatch"),
        ("source_sha256", None, "source_target_sha256_mismatch"),
        ("sha256_match", "yes", "sha256_match_must_be_true"),
        ("required_anchors", ["def logit", "def absent"], "required_anchor_missing"),
        ("required_anchors", "def logit", "required_anchor_missing"),
    ],
)
def test_a_source_fault_gives_its_reason_and_fails_every_row(bundle, key, value, reasons):
    put(bundle / MANIFEST, f"modules/0/{key}", value)
    result = check(bundle)
    assert [finding["message"] for finding in result["findings"]] == [f'module "toy_analysis.py": {reasons}']
    assert {row["gates"]["source"] for row in result["rows"]} == {"blocked"}


@pytest.mark.parametrize("offset", [65_530, 131_071])
def test_an_anchor_is_found_across_a_chunk_boundary(bundle, offset):
    (bundle / "source_modules/toy_analysis.py").write_bytes(data := b"#" * offset + b"def the_anchor")
    digests = dict.fromkeys(("source_sha256", "target_sha256"), hashlib.sha256(data).hexdigest().upper())
    edit(
        bundle / MANIFEST, lambda manifest: manifest["modules"][0].update(digests, required_anchors=["def the_anchor"])
    )
    assert codes(bundle) == set()


@pytest.mark.parametrize(
    ("weights", "decorative"),
    [
        ([0.1, 0.2, 0.3, 0.4], True),
        ([0.9, 0.7, 0.5, 0.3, 0.1], True),
        ([0.1, 0.2, 0.3], False),
        ([0.5, 0.5, 0.5, 0.5], False),
        ([0.1, 0.2, 0.3, 0.400002], False),
    ],
)
def test_decorative_weights_count_the_rows_that_have_the_edge(bundle, weights, decorative):
    for row in range(6):
        in_row(
            bundle, *(("graph_edges/2/weight", weights[row]) if row < len(weights) else ("graph_edges/2", DELETE)), row
        )
    assert [finding["row"] for finding in check(bundle)["findings"]] == [*range(len(weights) * decorative)]


def test_a_claim_that_is_not_made_needs_no_backing(bundle):
    for field, value in {"faithfulness_claim": False, "faithfulness_limit_ref": None}.items():
        in_row(bundle, field, value)
    assert codes(bundle) == set()


def test_absent_files_are_counted_and_block_only_when_strict(bundle):
    (bundle / "evidence/features.json").unlink()
    (bundle / "signoffs").mkdir()
    (bundle / "signoffs/note.txt").touch()
    in_row(bundle, "cold_replay_ref", "signoffs/note.txt")
    result = check(bundle)
    assert (result["status"], result["cited_files_absent"], result["cited_files"]) == ("pass", 2, 7)
    assert codes(bundle, strict=True) == {"EVIDENCE_REF_UNRESOLVED"}


def test_min_level():
    assert codes(BUNDLES / "gpt2-ioi", min_level="contributor") == set()
    assert (
        codes(BUNDLES / "gpt2-ioi", min_level="slice")
        == codes(BUNDLES / "toy", min_level="pattern")
        == {"CLAIM_LEVEL_TOO_LOW"}
    )


@pytest.mark.parametrize(("shift", "expected"), [(0.0049, set()), (-0.0051, {"REPLACEMENT_SCORE_MISMATCH"})])
def test_the_scores_tolerance(copy, shift, expected):
    bundle = copy("synthetic-graph")
    in_row(bundle, SCORE, check(bundle)["rows"][0]["graph"]["replacement_score"] + shift)
    assert codes(bundle) == expected


@pytest.mark.parametrize(
    ("key", "addition"),
    [
        ("graph_edges", lambda row: row["graph_edges"][0]),
        ("graph_nodes", lambda _: {"node_id": "new", "node_kind": "x"}),
    ],
)
def test_a_story_cannot_add_to_its_graph(copy, key, addition):
    bundle = copy("synthetic-graph")
    edit(bundle / ROWS, lambda document: (row := document["attribution_replays"][0])[key].append(addition(row)))
    assert codes(bundle) == {OFF}


@pytest.mark.parametrize(
    ("name", "pattern", "damage", "expected"),
    [
        ("synthetic-graph", "graphs/*", lambda text: text[:-40], "EVIDENCE_INVALID"),
        ("synthetic-graph", "graphs/*", lambda text: text.replace('"logit"', '"embedding"'), "EVIDENCE_INVALID"),
        ("gpt2-ioi", "evidence/two*", lambda text: text + text.splitlines()[1], "EVIDENCE_INVALID"),
        ("gpt2-ioi", "evidence/two*", lambda text: text.replace(",noise,", ",other,"), "EVIDENCE_INVALID"),
        ("gpt2-ioi", "evidence/two*", lambda text: text.replace("dose_0.25", "dose_0.3"), CHANGED),
        ("gpt2-ioi", "prompts/*", lambda text: text.replace("lunch", "tea"), CHANGED),
    ],
)
def test_damaged_evidence_blocks_even_beside_a_toy_model(copy, name, pattern, damage, expected):
    bundle = copy(name)
    (path,) = bundle.glob(pattern)
    path.write_text(damage(path.read_text()))
    assert codes(bundle) == {expected}
    put(bundle / ROWS, TOY, json.loads((BUNDLES / "toy" / ROWS).read_text())[TOY])
    assert codes(bundle) == {expected}


def test_links_that_a_story_leaves_out_are_counted(copy):
    in_row(bundle := copy("synthetic-graph"), "graph_edges/1", DELETE)
    assert check(bundle)["rows"][0]["graph"]["links_left_out_of_story"] == 1


def test_a_toy_model_does_not_excuse_a_row_drawn_from_a_table(copy):
    bundle = copy("gpt2-ioi")
    put(bundle / ROWS, TOY, json.loads((BUNDLES / "toy" / ROWS).read_text())[TOY])
    in_row(bundle, "graph_edges/0/weight", 0.99)
    assert codes(bundle) == {OFF}


def test_negative_cases_come_from_the_bundle_then_the_option_then_the_tool(bundle, tmp_path, cli):
    assert [*api.run(bundle)["negative_cases"].values()] == [True] * 8
    assert (
        check(bundle)["negative_cases"]
        == cli("--check", bundle, "--format", "json").json["bundles"][0]["negative_cases"]
        == {}
    )
    cases = shutil.copytree(ROOT / "negative_cases", tmp_path / "cases")
    put(cases / "raw_activation_dump.json", "attribution_replay/raw_activation_dump_exported", False)
    put(cases / "graph_screenshot_without_edges.json", "attribution_replay", {})
    (cases / "unverifiable_feature_name.json").unlink()
    missing = ["raw_activation_dump", "unverifiable_feature_name", "graph_screenshot_without_edges"]
    assert api.run(bundle, negative_cases=cases)["expected_missing"] == missing
    assert cli("--check", bundle, "--negative-cases", cases).out.count("NEGATIVE_CASE_MISSING") == 3
    shutil.copytree(cases, bundle, dirs_exist_ok=True)
    assert api.run(bundle, negative_cases=ROOT / "negative_cases")["expected_missing"] == missing
    assert cli("--check", bundle).status == 1
    assert check(bundle)["status"] == "pass"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_finding_has_its_true_line_however_the_file_was_saved(bundle, encoding):
    in_row(bundle, "graph_edges/2/target", "nowhere", row=4)
    text = (bundle / ROWS).read_text()
    (bundle / ROWS).write_text(text, encoding, newline="\r\n")
    (finding,) = check(bundle)["findings"]
    assert finding["pointer"] == "/attribution_replays/4/graph_edges/2/target"
    assert "nowhere" in text.splitlines()[finding["line"] - 1]
