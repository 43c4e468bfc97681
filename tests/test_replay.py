"""`experiment replay`: every recorded value is measured again."""

import shutil

import pytest

from benchmarks.inputs import write_table

from .models import ROUTE, RUN, evidence_rows, make_pairs, save_model, write_experiment
from .screens import reviewing
from .support import CLAIMS, check, everything_in, put, records

APPROVE = ["--decision", "approve", "--reviewer", "a"]


@pytest.fixture
def measured(cli, tmp_path):
    save_model("gpt2", tmp_path / "tiny")
    write_experiment(tmp_path, "tiny", [ROUTE | {"level": "readable pattern"}])
    assert cli(*RUN).status == 0
    return tmp_path / "out"


def nudge(bundle, column="ablate_zero", by=0.05, row=2):
    rows = evidence_rows(bundle)
    rows[row][column] = float(rows[row][column]) + by
    write_table(bundle / "evidence/c.csv", rows)


def test_only_this_reviewers_replay_makes_a_passport_replayed(cli, measured, home):
    def status():
        return cli("passport", measured, "--row", "c", "--format", "json").json["evidence_status"]

    put(measured / CLAIMS, "claims/0/record/remarks", ["replayed"])
    assert status() == "recorded"
    assert cli("experiment", "replay", measured, "--sample", 2).status == 0
    assert status() == "replayed on 2 of 6 pairs"
    assert cli("experiment", "replay", measured).status == 0
    assert (
        status() == "replayed"
        and check(measured)["rows"][0]["passport"]["evidence_status"] == "recorded"
    )
    cli("sign", measured, *APPROVE)
    assert records(measured / "signoffs")[0]["model_replay"] == "agreed"
    shutil.rmtree(home / ".local")
    assert status() == "recorded"


def test_one_changed_value_fails_the_replay_and_bars_approval_while_it_stays(cli, measured):
    nudge(measured)
    done = cli("experiment", "replay", measured)
    assert (
        done.status == 1
        and "MODEL_REPLAY_MISMATCH: claim c, column ablate_zero, pair p2: recorded" in done.out
    )
    assert "failed its model replay" in cli("sign", measured, *APPROVE).err
    nudge(measured, "kl_noise", 1e-5)
    assert "failed its model replay" in cli("sign", measured, *APPROVE).err
    nudge(measured, by=-0.05)
    assert cli("sign", measured, *APPROVE).status == 0


@pytest.mark.parametrize(
    "change",
    [lambda rows: rows[1:], lambda rows: [rows[0] | {"template": "t1"}, *rows[1:]]],
    ids=["dropped", "regrouped"],
)
def test_a_dropped_or_regrouped_pair_fails_the_replay(cli, measured, change):
    write_table(measured / "evidence/c.csv", change(evidence_rows(measured)))
    assert "pair p0" in (done := cli("experiment", "replay", measured)).out and done.status == 1


def test_another_model_cannot_stand_in(cli, measured, tmp_path):
    other = save_model("gpt2", tmp_path / "other", seed=1)
    assert (
        "not the model that was measured"
        in cli("experiment", "replay", measured, "--model", other).err
    )
    assert cli("experiment", "replay", measured, "--model", tmp_path / "tiny").out.startswith(
        "AGREED  c"
    )
    put(measured / CLAIMS, "claims/0/scope/revision", "a hub commit")
    assert cli("experiment", "replay", measured, "--model", other).status == 1
    assert cli("experiment", "replay", measured, "--model", tmp_path / "tiny").status == 0
    cli("sign", measured, *APPROVE)
    assert records(measured / "signoffs")[0]["model_replay"] == "agreed on an unconfirmed model"


@pytest.mark.parametrize(
    ("file", "place", "value"),
    [
        ("config.json", "layer_norm_epsilon", 0.5),
        ("tokenizer.json", "normalizer", {"type": "Lowercase"}),
    ],
)
def test_the_same_weights_set_up_otherwise_are_another_model(
    cli, measured, tmp_path, file, place, value
):
    other = shutil.copytree(tmp_path / "tiny", tmp_path / "other")
    (other / "results.json").write_text("{}")
    assert cli("experiment", "replay", measured, "--model", other).status == 0
    put(other / file, place, value)
    assert (
        "not the model that was measured"
        in cli("experiment", "replay", measured, "--model", other).err
    )
    assert cli("sign", measured, *APPROVE).status == 0


def test_a_replay_that_could_not_be_kept_does_not_start(cli, measured, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(measured / CLAIMS))
    assert (
        "measuring" not in (done := cli("experiment", "replay", measured)).err and done.status == 2
    )


def test_private_prompts_stay_out_and_must_match_their_digest(cli, tmp_path):
    pairs = [
        pair | {"template": pair["clean"] if number else "a b c"}
        for number, pair in enumerate(make_pairs())
    ]
    write_experiment(
        tmp_path, save_model("llama", tmp_path / "tiny").name, [ROUTE], pairs, public=False
    )
    assert cli(*RUN).status in (0, 1)
    assert not any(pair["clean"] in everything_in(tmp_path / "out") for pair in pairs)
    assert "--pairs" in cli("experiment", "replay", "out").err
    assert cli("experiment", "replay", "out", "--pairs", "pairs.jsonl").status == 0
    (tmp_path / "pairs.jsonl").write_text(
        (tmp_path / "pairs.jsonl").read_text().replace("w1", "w3")
    )
    assert (
        "does not match the claim's prompt digest"
        in cli("experiment", "replay", "out", "--pairs", "pairs.jsonl").err
    )


@pytest.mark.parametrize(("by", "verdict"), [(0, "agreed"), (0.05, "mismatch")])
async def test_a_replay_in_the_console(measured, by, verdict):
    nudge(measured, by=by)
    async with reviewing(measured, (120, 30)) as user:
        await user.press("r")
        await user.sees("the model in the folder tiny")
        await user.press("enter")
        await user.sees(f"Replay: {verdict}")
        assert ("column ablate_zero, pair p2" if by else "evidence     replayed") in user.text
        await user.signs("a", "seen")
        await user.sees("Sign-offs 1")
    (said,) = records(measured / "signoffs")
    assert (said["model_replay"], said["decision"]) == (verdict, "reject" if by else "approve")
