"""Evidence that is absent, empty or a Git LFS pointer."""

import json
import random
import shutil

import pytest

from benchmarks import inputs
from circuit_review import grade

from .support import BUNDLES, CLAIMS, DELETE, ROWS, check, codes, put

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'5e' * 32}\nsize 4096\n"
MANIFEST = "bundle_manifest.json"
LOSSES = {
    "absent": (lambda path: path.unlink(), "is absent"),
    "empty": (lambda path: path.write_text(""), "is empty"),
    "blank": (lambda path: path.write_text("\ufeff\r\n"), "is empty"),
    "pointer": (lambda path: path.write_text(POINTER), "git lfs pull"),
    "crlf pointer": (lambda path: path.write_text(POINTER, newline="\r\n"), "git lfs pull"),
}


@pytest.fixture
def fresh(cli, tmp_path):
    (tmp_path / "__init__.py").touch()
    (tmp_path / "deltas.txt").write_text("measured\n")
    inputs.write_table(tmp_path / "table.csv", inputs.table_rows(random.Random(0), 40))
    shutil.copy(next(BUNDLES.glob("synthetic-graph/graphs/*")), tmp_path / "graph.json")
    (tmp_path / "claims.toml").write_text(
        'sources = ["__init__.py"]\n[[claim]]\nid = "from-a-table"\nevidence = "table.csv"\n'
        '[[claim]]\nid = "from-a-graph"\ngraph = "graph.json"\n'
        'inhibition = "deltas.txt"\ninjection = "deltas.txt"\n'
    )
    assert cli("pack", "claims.toml", "--out", "out").status == 0
    return tmp_path / "out"


@pytest.fixture(params=[1, 2], ids=["format 1", "format 2"])
def packed(request, copy):
    return copy("v1-bundle") if request.param == 1 else request.getfixturevalue("fresh")


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "name",
    [
        "evidence/from-a-table.csv",
        "interventions/from-a-graph.inhibition.txt",
        "graphs/from-a-graph.json",
    ],
)
def test_a_packed_file_without_its_content_blocks(cli, packed, name, loss):
    assert cli("--check", packed).status == 0
    lose, cause = LOSSES[loss]
    lose(packed / name)
    done = cli("--check", packed, "--format", "json")
    (report,) = done.json["bundles"]
    (finding,) = [
        each for each in report["findings"] if each["error_code"].endswith("PACKED_FILE_MISSING")
    ]
    assert done.status == 1 and report["cited_files_absent"] == 1
    assert finding["file"] == name and cause in finding["message"]


@pytest.mark.parametrize("loss", ["empty", "pointer"])
def test_a_hollow_file_is_not_said_to_be_missing(cli, fresh, loss):
    lose, cause = LOSSES[loss]
    lose(fresh / "evidence/from-a-table.csv")
    done = cli("--check", fresh)
    assert done.status == 1 and cause in done.out and "not in the bundle" not in done.out


def test_another_claims_table_cannot_rescue_a_refuted_claim(copy):
    bundle = copy("gpt2-wrong-claim")
    supporting = BUNDLES / "gpt2-ioi/evidence/name-movers.csv"
    shutil.copy(supporting, bundle / "evidence/two-more-movers.csv")
    assert codes(bundle) == {"PACKED_FILE_CHANGED"}
    assert check(bundle)["level_text"] == "edited: local causal contributor"
    assert "BLOCKED" in repr(grade(bundle)) and "BLOCKED" in grade(bundle)._repr_html_()


@pytest.mark.parametrize(
    "name", ["evidence/from-a-table.csv", "interventions/from-a-graph.inhibition.txt"]
)
def test_an_edited_result_blocks_unless_only_its_line_ends_changed(fresh, name):
    text = (fresh / name).read_text()
    (fresh / name).write_text(text, newline="\r\n")
    assert codes(fresh) == set()
    (fresh / name).write_text(text[:-1] + "1\n")
    assert "PACKED_FILE_CHANGED" in codes(fresh)


def test_a_file_that_was_packed_empty_need_only_be_there(fresh):
    assert codes(fresh, strict=True) == set()
    (fresh / "source_modules/__init__.py").unlink()
    assert "PACKED_FILE_MISSING" in codes(fresh)


def test_a_pointer_that_was_packed_as_evidence_blocks(cli, fresh, tmp_path):
    (tmp_path / "deltas.txt").write_text(POINTER)
    done = cli("pack", "claims.toml", "--out", "second")
    assert done.status != 0 and "git lfs pull" in done.out + done.err


def test_a_stored_bundle_is_held_to_its_list(copy):
    bundle = copy("v1-bundle")
    assert codes(bundle) == set()
    (bundle / "interventions/from-a-graph.injection.txt").write_text(POINTER)
    assert codes(bundle) == {"PACKED_FILE_MISSING"}


@pytest.mark.parametrize(
    ("example", "name"),
    [
        ("v1-bundle", MANIFEST),
        ("v1-bundle", ROWS),
        ("synthetic-graph", MANIFEST),
        ("synthetic-graph", CLAIMS),
    ],
)
def test_a_pointer_in_place_of_a_document_says_what_to_run(cli, copy, example, name):
    packed = copy(example)
    (packed / name).write_text(POINTER)
    done = cli("--check", packed)
    assert done.status == 2 and name in done.out and "git lfs pull" in done.out


@pytest.mark.parametrize(
    ("key", "value"), [("format_version", 3), ("files", None), ("files", {"../x": "sha256:0"})]
)
def test_a_manifest_that_cannot_be_followed_does_not_pass(cli, packed, key, value):
    put(packed / MANIFEST, key, value)
    assert f"`{key}`" in cli("--check", packed).out
    assert codes(packed) == {"BUNDLE_UNUSABLE"}


def test_a_changed_maker_does_not_switch_the_rule_off(fresh):
    put(fresh / MANIFEST, "made_by", "circuit-review\N{NO-BREAK SPACE}pack")
    assert codes(fresh) == {"BUNDLE_UNUSABLE"}


def test_a_manifest_that_was_cut_short_does_not_pass(packed):
    (packed / MANIFEST).write_bytes((packed / MANIFEST).read_bytes()[:-20])
    assert codes(packed) == {"BUNDLE_UNUSABLE"}


@pytest.mark.parametrize("loss", LOSSES)
def test_in_a_plectis_bundle_such_a_file_counts_as_absent(bundle, loss):
    (bundle / MANIFEST).write_text('{"bundle_id": "theirs", "files": ["not-shipped.json"]}')
    assert check(bundle)["cited_files_absent"] == 0
    ref = json.loads((bundle / ROWS).read_text())["attribution_replays"][0][
        "causal_inhibition_delta_ref"
    ]
    LOSSES[loss][0](bundle / ref.partition("::")[0].partition("#")[0])
    report = check(bundle)
    assert (report["status"], report["cited_files_absent"]) == ("pass", 1)
    assert codes(bundle, strict=True) == {"EVIDENCE_REF_UNRESOLVED"}


def test_a_claim_deleted_by_hand_blocks(cli, fresh):
    put(fresh / CLAIMS, "claims/0", DELETE)
    done = cli("--check", fresh)
    assert done.status == 1 and codes(fresh) == {"PACKED_CLAIM_MISSING"}
    assert '"from-a-table" was packed' in done.out and "pack again" in done.out


def test_a_claim_deleted_from_the_manifest_too_leaves_its_table_behind(fresh):
    put(fresh / CLAIMS, "claims/0", DELETE)
    put(fresh / MANIFEST, "claims", ["from-a-graph"])
    (finding,) = check(fresh)["findings"]
    assert finding["error_code"].endswith("PACKED_CLAIM_MISSING")
    assert "evidence/from-a-table.csv" in finding["message"]


def test_a_refuted_claim_cannot_cite_another_table(copy):
    bundle = copy("gpt2-wrong-claim")
    shutil.copy(BUNDLES / "gpt2-ioi/evidence/name-movers.csv", bundle / "evidence/other.csv")
    put(bundle / CLAIMS, "claims/0/evidence", "evidence/other.csv")
    assert codes(bundle) == {"PACKED_CLAIM_MISSING"}


def test_two_claims_cannot_trade_tables(copy):
    bundle = copy("gpt2-ioi")
    claims = json.loads((bundle / CLAIMS).read_text())["claims"]
    for own, other in ((2, 3), (3, 2)):
        put(bundle / CLAIMS, f"claims/{own}/evidence", claims[other]["evidence"])
        put(bundle / CLAIMS, f"claims/{own}/level", None)
    assert codes(bundle) == {"PACKED_CLAIM_MISSING"}
