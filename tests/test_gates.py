import hashlib
import json
import shutil

import pytest

from circuit_review.core import api
from circuit_review.core.codes import CODES

from .edits import (
    CHANGED,
    EVIDENCE_EDITS,
    FILE_EDITS,
    NO_PATH,
    OFF,
    ROW_EDITS,
    RUNTIME,
    SCORE,
    TOY,
    WINNER,
)
from .support import (
    BUNDLES,
    DELETE,
    MANIFEST,
    ROOT,
    ROWS,
    check,
    codes,
    edit,
    in_row,
    put,
)

TESTED_BELOW = "DECORATIVE_WEIGHT_SEQUENCE EVIDENCE_REF_UNRESOLVED EVIDENCE_INVALID"
TESTED_BELOW += " CLAIM_LEVEL_TOO_LOW NEGATIVE_CASE_MISSING"
TESTED_ELSEWHERE = "CLAIM_NOT_SUPPORTED GRAPH_MODEL_MISMATCH FILE_NOT_SCANNED"
TESTED_ELSEWHERE += " MODEL_REPLAY_MISMATCH PACKED_FILE_MISSING PACKED_FILE_CHANGED PACK_UNFINISHED"
TESTED_ELSEWHERE += " PACKED_CLAIM_MISSING PRIVATE_PROMPTS_INCLUDED"


def test_every_code_has_a_test():
    named = " ".join(
        [
            TESTED_BELOW,
            TESTED_ELSEWHERE,
            *(each[-1] for each in ROW_EDITS + FILE_EDITS + EVIDENCE_EDITS),
        ]
    )
    assert {*named.split()} == {*CODES}


def test_the_examples_get_their_verdicts():
    assert {folder.name: codes(folder, strict=True) for folder in BUNDLES.iterdir()} == {
        "toy": set(),
        "synthetic-graph": set(),
        "gpt2-ioi": set(),
        "gpt2-26-heads": set(),
        "gpt2-wrong-claim": {"CLAIM_NOT_SUPPORTED"},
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
    assert all(
        path.read_bytes() == (ROOT / "fixtures" / folder / path.name).read_bytes()
        for path in copies
    )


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
    assert [finding["message"] for finding in result["findings"]] == [
        f'module "toy_analysis.py": {reasons}'
    ]
    assert {row["gates"]["source"] for row in result["rows"]} == {"blocked"}


@pytest.mark.parametrize("offset", [65_530, 131_071])
def test_an_anchor_is_found_across_a_chunk_boundary(bundle, offset):
    (bundle / "source_modules/toy_analysis.py").write_bytes(
        data := b"#" * offset + b"def the_anchor"
    )
    digests = dict.fromkeys(
        ("source_sha256", "target_sha256"), hashlib.sha256(data).hexdigest().upper()
    )
    edit(
        bundle / MANIFEST,
        lambda manifest: manifest["modules"][0].update(
            digests, required_anchors=["def the_anchor"]
        ),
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
            bundle,
            *(
                ("graph_edges/2/weight", weights[row])
                if row < len(weights)
                else ("graph_edges/2", DELETE)
            ),
            row,
        )
    assert [finding["row"] for finding in check(bundle)["findings"]] == [
        *range(len(weights) * decorative)
    ]


def test_no_path_runs_through_an_undeclared_node(bundle):
    in_row(
        bundle,
        "graph_edges",
        [{"source": s, "target": t, "weight": 1} for s, t in (("token_1", "x"), ("x", "logit_1"))],
    )
    assert NO_PATH in codes(bundle)


def test_an_id_of_the_wrong_type_is_one_finding(bundle):
    in_row(bundle, "replay_id", 7)
    assert [each["message"] for each in check(bundle)["findings"] if each["row"] == 0] == [
        "`replay_id` is a whole number, not text"
    ]


def test_a_logit_of_zero_supports_no_winner(bundle):
    twins = {"layer1": [[0, 1, 1]] * 2, "layer2": [[0, 0], [0, 1], [0, -1]]}
    edit(bundle / ROWS, lambda document: document[TOY].update(twins))
    assert codes(bundle) == {RUNTIME}


def test_the_weight_digest_takes_the_matrices_as_floats(bundle):
    put(bundle / ROWS, f"{TOY}/embeddings/0", [1, 0])
    spec = json.dumps(
        json.loads((ROOT / "fixtures/toy/toy_model.json").read_text()), sort_keys=True
    )
    assert (
        check(bundle)["toy"]["weight_digest"]
        == "sha256:" + hashlib.sha256(spec.encode()).hexdigest()
    )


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
        codes(BUNDLES / "gpt2-ioi", min_level="stable")
        == codes(BUNDLES / "toy", min_level="pattern")
        == {"CLAIM_LEVEL_TOO_LOW"}
    )


@pytest.mark.parametrize(
    ("shift", "expected"), [(0.0049, set()), (-0.0051, {"REPLACEMENT_SCORE_MISMATCH"})]
)
def test_the_scores_tolerance(copy, shift, expected):
    bundle = copy("v1-graph")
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
    bundle = copy("v1-graph")
    edit(
        bundle / ROWS,
        lambda document: (row := document["attribution_replays"][0])[key].append(addition(row)),
    )
    assert codes(bundle) == {OFF}


@pytest.mark.parametrize(
    ("name", "pattern", "damage", "expected"),
    [
        ("v1-graph", "graphs/*", lambda text: text[:-40], "EVIDENCE_INVALID"),
        (
            "v1-graph",
            "graphs/*",
            lambda text: text.replace('"logit"', '"embedding"'),
            "EVIDENCE_INVALID",
        ),
        (
            "v1-measured",
            "evidence/two*",
            lambda text: text + text.splitlines()[1],
            "EVIDENCE_INVALID",
        ),
        (
            "v1-measured",
            "evidence/two*",
            lambda text: text.replace(",denoise,", ",other,"),
            "EVIDENCE_INVALID",
        ),
        (
            "v1-measured",
            "evidence/two*",
            lambda text: text.replace("dose_0.25", "dose_0.3"),
            CHANGED,
        ),
        ("v1-measured", "prompts/*", lambda text: text.replace("finished", "skipped"), CHANGED),
    ],
)
def test_damaged_evidence_blocks_even_beside_a_toy_model(copy, name, pattern, damage, expected):
    bundle = copy(name)
    (path,) = bundle.glob(pattern)
    path.write_text(damage(path.read_text()))
    assert codes(bundle) == {expected}
    put(bundle / ROWS, TOY, json.loads((BUNDLES / "toy" / ROWS).read_text())[TOY])
    assert codes(bundle) == {expected}


def test_a_table_that_lost_a_column_carries_less(copy):
    path = (bundle := copy("v1-measured")) / "evidence/two-queries.csv"
    path.write_text(path.read_text().replace(",noise,", ",other,"))
    levels = {row["replay_id"]: row["level"] for row in check(bundle)["rows"]}
    assert levels["two-queries"] == "readable pattern"


def test_links_that_a_story_leaves_out_are_counted(copy):
    in_row(bundle := copy("v1-graph"), "graph_edges/1", DELETE)
    assert check(bundle)["rows"][0]["graph"]["links_left_out_of_story"] == 1


def test_a_toy_model_does_not_excuse_a_row_drawn_from_a_table(copy):
    bundle = copy("v1-measured")
    put(bundle / ROWS, TOY, json.loads((BUNDLES / "toy" / ROWS).read_text())[TOY])
    in_row(bundle, "graph_edges/0/weight", 0.99)
    assert codes(bundle) == {OFF}


def test_a_row_with_a_toy_model_or_a_graph_keeps_its_own_story_beside_a_table(copy):
    for bundle in map(copy, ("toy", "v1-graph")):
        shutil.copy(BUNDLES / "gpt2-ioi/evidence/two-queries.csv", bundle / "table.csv")
        in_row(bundle, "causal_intervention_receipt_ref", "table.csv")
        in_row(bundle, "claim", None)
        assert (codes(bundle), check(bundle)["rows"][0]["level"]) == (
            set(),
            "local causal contributor",
        )


def test_negative_cases_come_from_the_bundle_then_the_option_then_the_tool(bundle, tmp_path, cli):
    assert [*api.run(bundle)["negative_cases"].values()] == [True] * 8
    assert (
        check(bundle)["negative_cases"]
        == cli("--check", bundle, "--format", "json").json["bundles"][0]["negative_cases"]
        == {}
    )
    cases = shutil.copytree(ROOT / "negative_cases", tmp_path / "cases")
    put(
        cases / "raw_activation_dump.json", "attribution_replay/raw_activation_dump_exported", False
    )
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
