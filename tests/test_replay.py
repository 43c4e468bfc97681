"""`experiment replay`: every recorded value is measured again."""

import json
import math
import random
import shutil

import numpy as np
import pytest

from benchmarks.inputs import write_table
from circuit_review import replay
from circuit_review.core.authoring.experiment import ANSWER_PROBABILITY
from circuit_review.core.claims.metrics import Metric
from circuit_review.core.errors import ReviewError
from circuit_review.core.evidence.measurements import Condition, Measurements, Run
from circuit_review.core.review.margins import margins
from circuit_review.core.storage import sha256

from .models import ROUTE, RUN, evidence_rows, make_pairs, save_model, write_experiment
from .screens import reviewing
from .support import CLAIMS, ROWS, check, cover_up, everything_in, put, records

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
    cover_up(bundle, "evidence/c.csv")


def test_only_this_reviewers_replay_makes_a_passport_replayed(cli, measured, home):
    def status():
        return cli("passport", measured, "--row", "c", "--format", "json").json["evidence_status"]

    put(measured / CLAIMS, "claims/0/record/remarks", ["replayed"])
    cover_up(measured, CLAIMS)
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
    cover_up(measured, CLAIMS)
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


@pytest.mark.parametrize("cell", [9.0, ""])
def test_a_control_that_was_changed_or_blanked_fails_the_replay(cli, measured, cell):
    rows = evidence_rows(measured)
    rows[1]["control_4"] = cell
    write_table(measured / "evidence/c.csv", rows)
    done = cli("experiment", "replay", measured)
    assert done.status == 1 and "column control_4, pair p1" in done.out


@pytest.mark.parametrize(
    ("key", "value", "named"),
    [
        ("shape", [40, 40, False], "the model's shape"),
        ("shape", None, "the model's shape"),
    ],
)
def test_a_false_record_fails_the_replay(cli, measured, key, value, named):
    assert cli("experiment", "replay", measured).status == 0
    put(measured / CLAIMS, f"claims/0/record/{key}", value)
    assert '"replayed"' not in cli("passport", measured, "--format", "json").out
    done = cli("experiment", "replay", measured)
    assert done.status == 1 and named in done.out, done


def test_an_author_cannot_foresee_the_sample(measured):
    rows = [row | {"noise": 99} for row in evidence_rows(measured)]
    write_table(measured / "evidence/c.csv", rows)

    def drawn():
        random.seed(0)
        ((_, outcome),) = replay(measured, sample=3).claims
        return {each.pair for each in outcome.differences}

    first = drawn()
    assert len(first) == 3
    assert any(drawn() != first for _ in range(8))


def test_a_sample_is_of_the_claims_own_pairs_and_never_empty(cli, tmp_path):
    save_model("gpt2", tmp_path / "tiny")
    pairs = make_pairs((6,) * 40)
    claim = ROUTE | {"exclusions": [pair["pair_id"] for pair in pairs[4:]]}
    write_experiment(tmp_path, "tiny", [claim], pairs)
    cli(*RUN)
    assert [row["pair_id"] for row in evidence_rows(tmp_path / "out")] == ["p0", "p1", "p2", "p3"]
    assert "3 of 4 pairs measured again" in cli("experiment", "replay", "out", "--sample", 3).out
    with pytest.raises(ReviewError, match="at least one pair"):
        replay("out", sample=0)


def test_a_table_of_another_metric_is_graded_and_not_failed_by_a_replay(cli, measured, tmp_path):
    claim = ROUTE | {"evidence": "out/evidence/c.csv", "level": "readable pattern"}
    write_experiment(tmp_path, "tiny", [claim], scope='metric = "KL divergence of the logits"')
    assert cli("pack", "claims.toml", "--out", "brought").status == 0
    done = cli("experiment", "replay", "brought")
    assert done.status == 2 and "cannot be measured" in done.err
    assert cli("sign", "brought", *APPROVE).status == 0


@pytest.mark.parametrize(("position", "is_pooled"), [("changed", True), (-1, False)])
def test_a_mean_that_format_1_pooled_is_untested_and_not_replayed(
    cli, copy, tmp_path, position, is_pooled
):
    """The stored bundle's first claim is moved to a tiny model, with a wrong `ablate_mean`."""
    save_model("gpt2", tmp_path / "tiny")
    write_experiment(tmp_path, "tiny", [ROUTE | {"position": position}])
    cli(*RUN)
    old = copy("v1-measured")
    row = json.loads((old / ROWS).read_text())["attribution_replays"][0]
    rows = [
        {column: cell for column, cell in each.items() if not column.startswith("control")}
        | {"ablate_mean": 99}
        for each in evidence_rows(tmp_path / "out")
    ]
    write_table(old / f"evidence/{row['replay_id']}.csv", rows)
    digest = sha256((tmp_path / "pairs.jsonl").read_bytes())
    claim = row["claim"] | ROUTE | {"position": position, "columns": list(rows[0])}
    claim["scope"] |= {"prompt_digest": digest, "pairs_public": False}
    del claim["id"]
    put(old / ROWS, "attribution_replays/0/claim", claim)

    passport = cli("passport", old, "--row", row["replay_id"], "--format", "json").json
    assert ("ablate_mean" not in passport["figures"]) == is_pooled
    assert ("pooled its mean" in " ".join(passport["notes"])) == is_pooled
    options = ("--row", row["replay_id"], "--model", "tiny", "--pairs", "pairs.jsonl")
    done = cli("experiment", "replay", old, *options)
    assert done.status == (0 if is_pooled else 1), done
    assert ("column ablate_mean" in done.out) != is_pooled


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda row: row | {"circuit": 0}, "is not a run of this claim's components"),
        (lambda row: row | {"pair_id": "x" + row["pair_id"]}, "are not the prompt file's"),
        (lambda row: row | {"clean": "?"}, "the evidence of c is invalid"),
        (lambda row: dict(list(row.items())[1:]), "needs a table with `pair_id`"),
    ],
)
def test_a_table_that_cannot_be_compared_is_an_error(cli, measured, change, cause):
    write_table(measured / "evidence/c.csv", map(change, evidence_rows(measured)))
    done = cli("experiment", "replay", measured)
    assert done.status == 2 and cause in done.err


def test_a_model_inside_the_bundle_is_never_loaded(cli, measured, tmp_path):
    assert "has no such row" in cli("experiment", "replay", measured, "--row", "d").err
    shutil.move(tmp_path / "tiny", measured / "tiny")
    assert "name your copy with --model" in cli("experiment", "replay", measured).err
    put(measured / CLAIMS, "claims/0/scope/model", "out/tiny")
    assert "name your copy with --model" in cli("experiment", "replay", measured).err


def test_prompts_that_are_not_marked_public_are_not_read_from_the_bundle(cli, measured):
    put(measured / CLAIMS, "claims/0/scope/pairs_public", False)
    assert "name them with --pairs" in cli("experiment", "replay", measured).err


def test_controls_that_chose_the_rival_fill_only_the_graded_split_and_replay(cli, tmp_path):
    save_model("gpt2", tmp_path / "tiny")
    write_experiment(tmp_path, "tiny", [ROUTE | {"rival": []}])
    cli(*RUN)
    filled = {row["split"] for row in evidence_rows(tmp_path / "out") if row["control_1"]}
    assert filled == {"holdout"}
    assert cli("experiment", "replay", "out").status == 0


@pytest.mark.parametrize("metric", ["probability", "probability difference"])
def test_the_margin_shrinks_with_a_probability(cli, tmp_path, metric):
    save_model("gpt2", tmp_path / "tiny")
    write_experiment(tmp_path, "tiny", [ROUTE], scope=f'metric = "{metric}"')
    cli(*RUN)
    honest = evidence_rows(tmp_path / "out")

    def replayed(change):
        rows = [row | {"denoise": change(float(row["denoise"]))} for row in honest]
        write_table(tmp_path / "out/evidence/c.csv", rows)
        return cli("experiment", "replay", "out").status

    assert replayed(lambda value: value * math.exp(0.011)) == 0  # another processor's logits
    assert replayed(lambda value: round(value, 3)) == 0
    assert replayed(lambda value: value + 0.005) == 1


def test_a_small_mismatch_in_a_probability_outlives_an_edit_elsewhere(cli, tmp_path):
    save_model("gpt2", tmp_path / "tiny")
    write_experiment(tmp_path, "tiny", [ROUTE], scope='metric = "probability"')
    cli(*RUN)
    nudge(tmp_path / "out", by=0.005)
    assert cli("experiment", "replay", "out").status == 1
    nudge(tmp_path / "out", "ablate_mean", by=1e-6, row=0)
    status = cli("passport", "out", "--row", "c", "--format", "json").json["evidence_status"]
    assert "failed" in status


def test_two_likely_tokens_widen_the_margin_of_their_small_difference():
    clean = Condition(Run.CLEAN)
    columns = {clean: np.zeros(2), clean._replace(metric=ANSWER_PROBABILITY): np.array([0.4, 0.01])}
    likely, unlikely = margins(Measurements("", columns, {}), clean, Metric.PROBABILITY_DIFFERENCE)
    assert likely > 0.4 * math.expm1(0.011) and unlikely < 0.001


@pytest.mark.parametrize(("column", "status"), [("kl_clean", 1), ("clean", 0), ("readback", 0)])
def test_a_small_divergence_has_a_small_margin_and_a_logit_the_whole(cli, measured, column, status):
    nudge(measured, column, 0.02)
    assert cli("experiment", "replay", measured).status == status


def test_a_long_mismatch_names_the_columns_that_differ(cli, measured):
    for row in range(6):
        nudge(measured, "readback", row=row)
        nudge(measured, "ablate_zero", row=row)
    lines = cli("experiment", "replay", measured).out.splitlines()
    assert lines[-1] == "  and 2 more. All of them are in: ablate_zero, readback"


def test_an_agreement_does_not_cover_a_count_that_was_raised_after_it(cli, measured):
    assert cli("experiment", "replay", measured).status == 0
    put(measured / CLAIMS, "claims/0/record/unlike_pairs", 10)
    cover_up(measured, CLAIMS)
    passport = cli("passport", measured, "--row", "c", "--format", "json").json
    assert passport["evidence_status"] == "recorded"
