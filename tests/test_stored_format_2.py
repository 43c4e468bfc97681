"""What was stored in format 2 opens whole. The files never change; their numbers are made up."""

import json

import pytest

from circuit_review.core.gates.options import Options
from circuit_review.core.review.check import inspect_bundle
from circuit_review.core.signoff.history import read_history
from circuit_review.core.signoff.rereview import changes_since
from circuit_review.core.signoff.store import Store
from circuit_review.core.storage import sha256

from .support import ROOT

STORED = ROOT / "tests/stored/v2"
BUNDLE, POLICY = STORED / "bundle", STORED / "circuit-review.toml"


def test_the_bundle_verifies_under_its_policy_with_its_thread(cli):
    done = cli("verify", BUNDLE, "--policy", POLICY, "--format", "json")
    (entry,) = done.json["bundles"]
    (thread,) = entry["threads"]
    assert done.status == 0 and entry["approved_by"] == ["second@example.org", "first@example.org"]
    assert thread["claim_notes"] == [{"row": "claim-0", "note": "On which prompts?"}]
    assert [(each["row"], each["note"]) for each in thread["replies"]] == [
        ("claim-0", "It now says.")
    ]


def test_the_stale_rejection_still_gives_the_old_wording():
    inspection = inspect_bundle(str(BUNDLE), Options())
    (thread,) = read_history(str(BUNDLE), inspection.review, Store()).threads
    (change,) = changes_since(thread.rejection, inspection)
    assert [*map(str, change.fields)] == [
        "wording: Made-up claim 0. → Made-up claim 0, on made-up prompts."
    ]


def test_a_check_agrees_with_the_receipts(cli, tmp_path):
    assert cli("--check", BUNDLE, "--policy", POLICY, "--out", "now").status == 0
    then, now = (
        json.loads((folder / "result.json").read_text())
        for folder in (STORED / "receipts", tmp_path / "now")
    )
    assert then.keys() <= now.keys()
    assert (now["status"], now["bundle_digest"]) == (then["status"], then["bundle_digest"])
    for row_then, row_now in zip(then["rows"], now["rows"], strict=True):
        assert row_then.keys() <= row_now.keys() and row_now["level"] == row_then["level"]
        for name, figure in row_then["passport"]["figures"].items():
            value = row_now["passport"]["figures"][name]["value"]
            assert value == pytest.approx(figure["value"], abs=2e-6)
    vouched = json.loads((STORED / "receipts/validation.json").read_text())["receipts"]
    assert vouched and all(
        sha256((STORED / "receipts" / name).read_bytes()) == digest
        for name, digest in vouched.items()
    )
