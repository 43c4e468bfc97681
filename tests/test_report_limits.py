"""Reports stay inside GitHub's limits, and say what they left out."""

import re

import pytest
import yaml

from .support import ROOT, check, in_row
from .test_docs import blocks


@pytest.fixture
def blocked(copy):
    """A bundle with the given number of findings."""

    def make(name, findings):
        bundle = copy("toy", f"bundles/{name}")
        in_row(
            bundle,
            "feature_visualization_summary_refs",
            [f"absent/é{number}" for number in range(findings)],
        )
        return bundle

    return make


def report(cli, form, *options):
    done = cli("--check", "bundles", "--strict", "--format", form, *options)
    assert done.status == 1
    return done


@pytest.mark.parametrize(("findings", "annotated"), [(10, 10), (11, 9), (40, 9)])
def test_there_are_ten_annotations_at_most_and_the_log_has_the_rest(
    cli, blocked, findings, annotated
):
    blocked("a", findings - 1)
    blocked("z", 1)
    log = report(cli, "github").out
    annotations = [line for line in log.splitlines() if line.startswith("::")]
    assert len(annotations) == 10 and log.count("EVIDENCE_REF_UNRESOLVED") == findings
    assert "file=bundles/z/" in annotations[annotated - 1]
    assert (f"{findings - annotated} more findings" in log) == (findings > annotated)


def test_sarif_holds_25000_results_and_counts_the_rest(cli, blocked):
    blocked("a", 25_006)
    blocked("z", 1)
    done = report(cli, "sarif")
    (run,) = done.json["runs"]
    (notification,) = run["invocations"][0]["toolExecutionNotifications"]
    assert len(run["results"]) == 25_000 and "bundles/z/" in str(run["results"][-1])
    assert "leaves out 7 findings" in notification["message"]["text"]
    assert "leaves out 7 findings" in done.err


@pytest.mark.parametrize("options", [(), ("--ascii",)])
def test_a_summary_fits_in_a_mebibyte_and_counts_the_rest(cli, blocked, options):
    blocked("a", 7000)
    blocked("z", 1)
    summary = report(cli, "markdown", *options).out
    (left_out,) = re.findall(r"And ([\d,]+) more findings", summary)
    assert len(summary.encode()) <= 2**20 and "at `bundles/z/" in summary
    assert summary.count("**EVIDENCE_REF_UNRESOLVED**") + int(left_out.replace(",", "")) == 7001


def test_a_summary_of_too_many_bundles_keeps_the_blocked_ones(cli, blocked, copy, monkeypatch):
    monkeypatch.setattr("circuit_review.core.limits.JOB_SUMMARY_BYTES", 2000)
    for number in range(19):
        assert check(copy("toy", f"bundles/{number}"), strict=True)["status"] == "pass"
    blocked("z", 1)
    summary = report(cli, "markdown").out
    passing_left_out = 19 - summary.count("### PASS")
    assert len(summary) <= 2000 and "### BLOCKED `bundles/z`" in summary
    assert f"Left out are {passing_left_out} bundles: {passing_left_out} pass." in summary


def test_the_recipe_may_upload_sarif_and_does_so_for_a_blocked_bundle():
    recipe = yaml.safe_load(blocks(ROOT / "docs/ci.md", "yaml")[0])
    steps = [step for step in recipe["jobs"]["review"]["steps"] if "sarif" in str(step)]
    assert recipe["permissions"]["security-events"] == "write"
    assert [step["if"] for step in steps] == ["always()", "always()"]
