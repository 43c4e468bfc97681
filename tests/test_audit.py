"""`audit`, on a model whose circuit is known."""

import pytest

from benchmarks.inputs import write_table

from . import planted
from .models import evidence_rows, write_pairs
from .route_tables import CONTRIBUTOR, SLICE
from .support import CLAIMS, everything_in, put

REPLAY = ("experiment", "replay", "out", "--pairs", "pairs.jsonl")


@pytest.fixture
def audit(cli, tmp_path):
    planted.one_route().save(tmp_path / "tiny")
    write_pairs(tmp_path / "pairs.jsonl", planted.cued_pairs(20))

    def run(*options, name="c.csv", circuit=planted.ONE_ROUTE_EDGES):
        (tmp_path / name).write_text(circuit)
        return cli("audit", name, "--model", "tiny", "--pairs", "pairs.jsonl", *options)

    return run


def test_the_true_circuit_carries_the_task_and_nothing_is_written(audit, tmp_path):
    done = audit("--format", "json")
    found = done.json
    assert (done.status, found["level"], found["edges"], found["pairs"]) == (0, SLICE, 3, 20)
    names = ("faithfulness_resample", "faithfulness_mean", "knockout_loss")
    assert [found[name] for name in names] == pytest.approx([1, 1, 1], abs=0.05)
    assert found["controls"]["drawn"] == pytest.approx([0] * 19, abs=0.05)
    assert found["split"] == "discovery" and "beginning-of-text token" in done.err
    assert {path.name for path in tmp_path.iterdir()} == {"tiny", "pairs.jsonl", "c.csv"}


def test_the_claim_can_be_worded_as_its_paper_words_it(cli, audit):
    audit("--wording", "Two heads relay the cue.", "--limits", "One template.", "--out", "out")
    claim = cli("passport", "out", "--row", "c", "--format", "json").json["claim"]
    assert (claim["wording"], claim["limits"]) == ("Two heads relay the cue.", "One template.")


def test_on_a_terminal_the_verdict_comes_last_too(audit, monkeypatch):
    assert audit().out.count("carries the task") == 1
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert "carries the task" in "\n".join(audit().out.splitlines()[-15:])


def test_a_circuit_that_does_nothing_is_not_supported(audit):
    done = audit(circuit=planted.ONE_ROUTE_EDGES.replace("h2", "h3").replace("h1", "h0"))
    assert done.status == 1 and "Not supported: the effect is absent" in done.out


@pytest.mark.parametrize(
    ("groups", "level", "note"),
    [
        ('fetch = ["0.1"]\nrelay = ["2.2"]\nidle = ["1.0"]', SLICE, 'as well without "idle"'),
        ('fetch = ["0.1"]', CONTRIBUTOR, "It is incomplete"),
    ],
)
def test_groups_that_are_padded_or_incomplete_are_called_so(audit, groups, level, note):
    found = audit("--format", "json", name="c.toml", circuit=f"[groups]\n{groups}").json
    assert found["level"] == level and note in " ".join(found["notes"])


def test_a_circuit_that_keeps_every_block_is_not_said_to_work_alone(audit):
    groups = 'keep_mlps = true\n[groups]\nfetch = ["0.1"]\nrelay = ["2.2"]'
    sentence = audit("--format", "json", name="c.toml", circuit=groups).json["sentence"]
    assert sentence.startswith("Helped by every MLP block") and "every other head" in sentence


def test_its_bundle_checks_replays_and_signs(cli, audit, tmp_path, new_key, signers):
    measured = audit("--holdout", "--out", "out", "--format", "json").json
    assert cli("--check", "out", "--strict", "--min-level", "slice").status == 0
    packed = cli("passport", "out", "--row", "c", "--format", "json").json
    assert (packed["split"], packed["figures"]) == ("holdout", measured["figures"])
    assert planted.cued_pairs()[0]["clean"] not in everything_in(tmp_path / "out")
    assert cli(*REPLAY).out.startswith("AGREED  c: 20 of 20 pairs")
    approval = ("--decision", "approve", "--reviewer", "a", "--key", new_key("a"))
    assert cli("sign", "out", *approval).status == 0
    assert cli("verify", "out", "--allowed-signers", signers).status == 0


def test_a_tampered_shuffle_or_record_fails_the_replay(cli, audit, tmp_path):
    audit("--out", "out")
    bundle = tmp_path / "out"
    rows = evidence_rows(bundle)
    for cell in (-1.0, ""):
        write_table(bundle / "evidence/c.csv", [rows[0] | {"shuffle_7": cell}, *rows[1:]])
        done = cli(*REPLAY)
        assert done.status == 1 and "column shuffle_7" in done.out
    write_table(bundle / "evidence/c.csv", rows)
    put(bundle / CLAIMS, "claims/0/record/curve_edges", [1, 2])
    done = cli(*REPLAY)
    assert done.status == 1 and "the curve's edges" in done.out


@pytest.mark.parametrize("options", [(), ("--pairs-public",)], ids=["private", "public"])
def test_holdout_does_not_promote_pairs_marked_train(cli, audit, tmp_path, options):
    pairs = [
        pair | {"split": "train" if number < 12 else "test"}
        for number, pair in enumerate(planted.cued_pairs(20))
    ]
    write_pairs(tmp_path / "pairs.jsonl", pairs)
    done = audit("--holdout", "--out", "out", "--format", "json", *options)
    assert (done.json["split"], done.json["pairs"]) == ("holdout", 8)
    assert "--holdout is not applied" in done.err
    assert cli("--check", "out").status == 0 and cli(*REPLAY).status == 0

    rows = [row | {"split": "holdout"} for row in evidence_rows(tmp_path / "out")]
    write_table(tmp_path / "out/evidence/c.csv", rows)
    put(tmp_path / "out" / CLAIMS, "claims/0/scope/holdout", True)
    done = cli(*REPLAY)
    assert done.status == 1 and "recorded holdout, measured discovery" in done.out
