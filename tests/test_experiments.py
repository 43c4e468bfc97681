import csv
import json
import shutil

import pytest

from benchmarks.inputs import write_table

from .models import FAMILIES, PlainHooks, make_pairs, save_model, write_experiment
from .screens import reviewing
from .support import ROWS, check, everything_in, put, records

CLAIM = {
    "id": "c",
    "candidate": ["0.1", "1.2"],
    "receivers": ["2.1", "3.0"],
    "receiver_input": "q",
    "rival": ["1.0"],
}
APPROVE = ["--decision", "approve", "--reviewer", "a"]


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    return {family: save_model(family, tmp_path_factory.mktemp(family)) for family in FAMILIES}


@pytest.fixture
def measured(cli, folders, tmp_path):
    write_experiment(tmp_path, shutil.copytree(folders["gpt2"], tmp_path / "tiny").name, [CLAIM])
    assert cli("experiment", "run", "claims.toml", "--out", "out").status == 0
    return tmp_path / "out"


def table(bundle, name="c"):
    return list(csv.DictReader((bundle / f"evidence/{name}.csv").read_text().splitlines()))


def nudge(bundle, column="ablate_zero", by=0.05):
    rows = table(bundle)
    rows[2][column] = float(rows[2][column]) + by
    write_table(bundle / "evidence/c.csv", rows)


@pytest.mark.parametrize(
    ("position", "bos"), [(-1, False), (3, True), (1, False), ("changed", False), ("all", True)]
)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_run_agrees_with_plain_hooks(
    cli, folders, tmp_path, monkeypatch, family, position, bos
):
    monkeypatch.setattr(
        "circuit_review.core.models.runner._FLOATS_PER_BATCH", 2000
    )  # several batches
    monkeypatch.setattr("circuit_review.core.models.engine._FLOATS_PER_PASS", 1000)
    claims = [CLAIM | {"id": part, "receiver_input": part, "position": position} for part in "qkv"]
    blocks = {
        "id": "mlp",
        "candidate": ["mlp.0", "1.3"],
        "receivers": ["mlp.2", "3.3"],
        "rival": ["mlp.1"],
    }
    claims.append(claims[2] | blocks)
    write_experiment(tmp_path, folders[family], claims, scope=f"prepend_bos = {json.dumps(bos)}")
    assert cli("experiment", "run", "claims.toml", "--out", "out").status in (0, 1)
    plain, pairs = PlainHooks(folders[family]), make_pairs()
    for claim in claims:
        for pair, row in list(zip(pairs, table(tmp_path / "out", claim["id"]), strict=True))[1:4]:
            expected = plain.columns(
                pair, [each for each in pairs if each["split"] == pair["split"]], claim, bos
            )
            assert {
                key: float(row[key]) for key in row.keys() - pair.keys() | {"clean", "corrupt"}
            } == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("position", [-1, "changed"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_sweep_agrees_with_plain_hooks_on_the_discovery_split(
    cli, folders, tmp_path, family, position
):
    pairs = make_pairs()
    pairs[1]["clean"] += " w3"  # a holdout pair that could not even be run
    write_experiment(tmp_path, folders[family], [], pairs)
    found = cli(
        "experiment", "sweep", "claims.toml", "--format", "json", "--position", position
    ).json
    plain = PlainHooks(folders[family])

    def denoised(pair, site):
        logits, _ = plain.run(
            pair, "corrupt", position, {site: plain.run(pair, "clean", position)[1][site]}
        )
        return float(logits[1] - logits[2])

    for layer, means in enumerate(found["mean_metric"]):
        expected = [
            sum(denoised(pair, (f"{layer}.{head}", "out")) for pair in pairs[::2]) / 3
            for head in range(4)
        ]
        assert means == pytest.approx(expected, abs=1e-4)
    assert "Restoration by head" in cli("experiment", "sweep", "claims.toml").out


def test_only_this_reviewers_replay_makes_a_passport_replayed(cli, measured, home):
    def status():
        return cli("passport", measured, "--row", "c", "--format", "json").json["evidence_status"]

    put(measured / ROWS, "attribution_replays/0/claim/evidence_status", "replayed")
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
    write_table(measured / "evidence/c.csv", change(table(measured)))
    assert "pair p0" in (done := cli("experiment", "replay", measured)).out and done.status == 1


def test_another_model_cannot_stand_in(cli, measured, folders, tmp_path):
    other = save_model("gpt2", tmp_path / "other", seed=1)
    assert (
        "not the model that was measured"
        in cli("experiment", "replay", measured, "--model", other).err
    )
    assert cli("experiment", "replay", measured, "--model", folders["gpt2"]).out.startswith(
        "AGREED  c"
    )
    put(measured / ROWS, "attribution_replays/0/claim/scope/revision", "a hub commit")
    assert cli("experiment", "replay", measured, "--model", other).status == 1
    assert cli("experiment", "replay", measured, "--model", folders["gpt2"]).status == 0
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
    cli, measured, folders, tmp_path, file, place, value
):
    other = shutil.copytree(folders["gpt2"], tmp_path / "other")
    (other / "results.json").write_text("{}")
    assert cli("experiment", "replay", measured, "--model", other).status == 0
    put(other / file, place, value)
    assert (
        "not the model that was measured"
        in cli("experiment", "replay", measured, "--model", other).err
    )
    assert cli("sign", measured, *APPROVE).status == 0


def test_a_replay_that_could_not_be_kept_does_not_start(cli, measured, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(measured / ROWS))
    assert (
        "measuring" not in (done := cli("experiment", "replay", measured)).err and done.status == 2
    )


def test_private_prompts_stay_out_and_must_match_their_digest(cli, folders, tmp_path):
    pairs = [
        pair | {"template": pair["clean"] if number else "a b c"}
        for number, pair in enumerate(make_pairs())
    ]
    write_experiment(tmp_path, folders["llama"], [CLAIM], pairs, public=False)
    assert cli("experiment", "run", "claims.toml", "--out", "out").status == 0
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


@pytest.mark.parametrize(
    ("pair", "claim", "settings", "cause"),
    [
        ({"clean": "w1 w2"}, {}, {}, "differ in token length"),
        ({"answer": "w1 w2"}, {}, {}, "answer is 2 tokens"),
        ({"clean": make_pairs()[3]["clean"]}, {}, {}, "in both splits"),
        ({"pair_id": "a whole prompt as an id"}, {}, {}, "will be published"),
        ({}, {"candidate": ["0.4"]}, {}, "0.4 is out of range"),
        ({}, {"receivers": ["1.3"]}, {}, "receiver 1.3 does not come after"),
        ({}, {"position": 7}, {}, "position 7 is outside"),
        ({}, {"frozen": "sha256:0"}, {}, "since it was frozen"),
        ({}, {}, {"model_type": "bert"}, "not supported"),
        ({}, {}, {"sliding_window": 4}, "sliding_window"),
        ({}, {}, None, "cannot be loaded"),
    ],
)
def test_a_bad_experiment_is_refused_before_the_weights_load(
    cli, folders, tmp_path, pair, claim, settings, cause
):
    folder = shutil.copytree(folders["gpt2"], tmp_path / "tiny")
    for key, value in (settings or {}).items():
        put(folder / "config.json", key, value)
    first, *rest = make_pairs()
    write_experiment(
        tmp_path,
        "no/such" if settings is None else "tiny",
        [CLAIM | claim],
        [first | pair, *rest],
        False,
    )
    done = cli("experiment", "run", "claims.toml", "--out", "out")
    assert done.status == 2 and cause in done.err and "loading the model" not in done.err
    assert not (tmp_path / "out").exists()


def test_pickled_weights_are_not_loaded(cli, measured, tmp_path):
    (tmp_path / "tiny/model.safetensors").rename(tmp_path / "tiny/pytorch_model.bin")
    assert "cannot be loaded" in cli("experiment", "run", "claims.toml", "--out", "again").err


@pytest.mark.parametrize(
    "step", ["circuit_review.core.authoring.experiment.measure_jobs", "os.rename"]
)
def test_an_interrupted_run_leaves_nothing(cli, measured, tmp_path, monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = sorted(tmp_path.iterdir())
    monkeypatch.setattr(step, interrupt)
    assert cli("experiment", "run", "claims.toml", "--out", "again").status == 130
    assert sorted(tmp_path.iterdir()) == before


def test_without_the_extra_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setattr("circuit_review.core.models.source.find_spec", lambda _: None)
    assert "pip install '.[model]'" in cli("experiment", "sweep", "claims.toml").err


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
