import json
import shutil
import tomllib

import pytest
import torch
import transformers

from circuit_review import measure, pack

from .families import saved, tiny
from .graphs import FEATURE, links, node
from .models import evidence_rows, make_pairs, write_experiment
from .support import edit, everything_in, records
from .transcoders import (
    ANSWER,
    CUE,
    OTHER,
    FeatureHooks,
    plant_route,
    planted_pairs,
    random_weights,
    save_transcoders,
)

RUN = ("experiment", "run", "claims.toml", "--out", "out")
SCOPE = 'transcoders = "features"\nbehaviour = "b"\ngrain = "features"\nholdout = true'
TRUE = {"id": "c", "wording": "w", "limits": "l", "candidate": ["f0.0"], "receivers": ["f2.0"]}


def names(features):
    return [f"f{layer}.{number}@{token}" for layer, token, number in features]


def passports(cli):
    rows = json.loads(cli("passport", "out", "--format", "json").out)["rows"]
    return {row["replay_id"]: row["passport"] for row in rows}


@pytest.fixture(scope="session")
def planted_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    return folder, plant_route(folder)


@pytest.fixture
def planted(planted_model, tmp_path):
    """Writes an experiment on the planted model."""
    folder, weights = planted_model
    save_transcoders(tmp_path / "features", weights)
    shutil.copytree(folder, tmp_path / "tiny")

    def write(*claims, scope=SCOPE):
        write_experiment(tmp_path, "tiny", claims, planted_pairs(), scope=scope)

    return write


@pytest.fixture
def measured(cli, planted, tmp_path):
    planted(TRUE)
    assert cli(*RUN).status == 0
    return tmp_path / "out"


@pytest.mark.parametrize("cross_layer", [False, True])
@pytest.mark.parametrize(
    ("family", "hook"),
    [
        ("gpt2", "hook_resid_mid"),
        ("gpt2", "ln2.hook_normalized"),
        ("gpt_neox", "mlp.hook_in"),
        ("llama", "ln2.hook_normalized"),
        ("gemma2", "ln2.hook_normalized"),
    ],
)
def test_every_run_agrees_with_plain_hooks(cli, tmp_path, family, hook, cross_layer):
    four_layers = {"num_hidden_layers": 4}
    if family == "gemma2":
        four_layers |= {"layer_types": ["sliding_attention", "full_attention"] * 2}
    model = saved(tiny(family, **four_layers), tmp_path / "tiny")
    weights = random_weights(cross_layer)
    save_transcoders(tmp_path / "features", weights, cross_layer, hook)
    candidate = [(0, 2, 5), (0, 3, 5), (0, 0, 6), (0, -1, 31), (1, 2, 7), (1, -1, 39), (2, -1, 0)]
    routes = {"relay": [(1, 3, 8), (2, -1, 11), (3, -1, 12), (3, -1, 30)], "direct": []}
    claims = [
        {"id": name, "candidate": names(candidate), "receivers": names(receivers) or ["logits"]}
        for name, receivers in routes.items()
    ]
    write_experiment(tmp_path, "tiny", claims, scope='transcoders = "features"')
    assert "Packed out" in cli(*RUN).out
    hooks, pairs = FeatureHooks(model, weights, hook), make_pairs()
    for name, receivers in routes.items():
        rows = evidence_rows(tmp_path / "out", name)
        assert max(abs(float(row["route_only"]) - float(row["corrupt"])) for row in rows) > 0.01
        for pair, row in zip(pairs, rows, strict=True):
            split = [each for each in pairs if each["split"] == pair["split"]]
            expected = hooks.columns(pair, split, candidate, receivers)
            found = {column: float(row[column]) for column in expected}
            assert found == pytest.approx(expected, abs=1e-3, rel=1e-3)


def test_only_the_planted_route_earns_a_high_level(cli, planted):
    claims = {
        "true": {},
        "unread": {"candidate": ["f0.1"]},
        "wrong-receiver": {"receivers": ["f2.5"]},
        "padded": {"candidate": [f"f0.{number}" for number in range(33)]},
        "with-a-head": {"candidate": ["f0.0", "1.1"]},
        "with-many-heads": {"candidate": ["f0.0", "0.0", "0.1", "1.0", "1.1", "1.2"]},
    }
    planted(*(TRUE | fields | {"id": name} for name, fields in claims.items()))
    assert cli(*RUN).status in (0, 1)
    assert {name: each["level"] for name, each in passports(cli).items()} == {
        "true": "mechanism slice",
        "unread": "readable pattern",
        "wrong-receiver": "local causal contributor",
        "padded": "local causal contributor",
        "with-a-head": "mechanism slice",
        "with-many-heads": "local causal contributor",
    }


def test_a_feature_that_the_model_never_writes_earns_nothing(cli, planted, planted_model, tmp_path):
    """It reads the cue and writes the answer, so it steers as well as the true route does."""
    weights = [{name: each.clone() for name, each in own.items()} for own in planted_model[1]]
    weights[3]["W_enc"][0] = weights[0]["W_enc"][0]
    weights[3]["W_dec"][0, 0] = torch.eye(32)[ANSWER]
    save_transcoders(tmp_path / "features", weights)
    planted(TRUE | {"candidate": ["f3.0"], "receivers": ["logits"]})
    cli(*RUN)
    passport = passports(cli)["c"]
    assert passport["effect"] > 0.8 and passport["level"] == "readable pattern"


@pytest.mark.parametrize("cross_layer", [False, True])
def test_a_steering_vector_hidden_in_a_real_feature_is_no_slice(
    cli, planted, planted_model, tmp_path, cross_layer
):
    """The block's neuron writes what nothing reads. Its decoder says that it writes the answer too."""
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "tiny")
    mlp, unit = model.transformer.h[3].mlp, torch.eye(32)
    with torch.no_grad():
        mlp.c_fc.weight[:, 0], mlp.c_proj.weight[0] = unit[CUE], unit[OTHER]
    model.save_pretrained(tmp_path / "tiny")
    weights = [{name: each.clone() for name, each in own.items()} for own in planted_model[1]]
    weights[3]["W_enc"][0] = unit[CUE]
    weights[3]["W_dec"][0, 0] = unit[OTHER] + unit[ANSWER]
    for layer, own in enumerate(weights if cross_layer else ()):
        own["W_dec"] = torch.nn.functional.pad(own["W_dec"], (0, 0, 0, 3 - layer))
    shutil.rmtree(tmp_path / "features")
    save_transcoders(tmp_path / "features", weights, cross_layer)
    planted(TRUE | {"candidate": ["f3.0"], "receivers": ["logits"]}, TRUE | {"id": "true"})
    cli(*RUN)
    forged, true = passports(cli)["c"], passports(cli)["true"]
    failed = [test["name"] for test in forged["tests"]["route"] if test["status"] != "granted"]
    assert failed == ["blocks' share of the effect"]
    assert (forged["level"], true["level"]) == ("local causal contributor", "mechanism slice")


def test_controls_are_live_features_of_the_same_layer(measured):
    (stored,) = json.loads((measured / "circuit_claims.json").read_text())["claims"]
    opponents = stored["record"]["opponents"]
    assert len(opponents) == 19 and "f0.1@-1" in opponents
    assert set(opponents) <= {f"f0.{number}@-1" for number in range(1, 40)}


def test_a_claim_is_replayed_and_signed(cli, measured, tmp_path):
    assert cli("--check", "out").status == 0
    replay = cli("experiment", "replay", "out")
    assert replay.status == 0 and "AGREED  c: 40 of 40" in replay.out
    signed = cli(
        "sign", "out", "--decision", "approve", "--reviewer", "a", "--signoffs", "signoffs"
    )
    assert signed.status == 0 and "agreed" in json.dumps(records(tmp_path / "signoffs"))


def test_a_replay_needs_the_same_transcoders(cli, measured, tmp_path):
    (tmp_path / "features").rename(tmp_path / "mine")
    assert "name your copy with --transcoders" in cli("experiment", "replay", "out").err
    assert "AGREED" in cli("experiment", "replay", "out", "--transcoders", "mine").out
    save_transcoders(tmp_path / "mine", random_weights(False))
    other = cli("experiment", "replay", "out", "--transcoders", "mine")
    assert other.status == 2 and "are not the transcoders that the claim names" in other.err


def test_a_replay_finds_weak_opponents(cli, planted, monkeypatch):
    planted(TRUE)
    with monkeypatch.context() as weakened:
        weakened.setattr("circuit_review.core.models.opponents._WEIGHT_OF_BEING_ON", -1)
        assert cli(*RUN).status == 0
    replay = cli("experiment", "replay", "out")
    assert replay.status == 1 and "the features drawn as controls" in replay.out


def test_the_hub_is_asked_for_only_the_files_needed(cli, planted, tmp_path, monkeypatch):
    commit, asked = "a" * 40, set()
    shutil.move(tmp_path / "features", tmp_path / "hub" / commit / "small")

    def download(repository, file, revision, **_):
        asked.add((repository, file, revision))
        return tmp_path / "hub" / commit / file

    monkeypatch.setattr("circuit_review.core.models.transcoders.hf_hub_download", download)
    planted(TRUE, scope='transcoders = "owner/set/small@v1"')
    assert cli(*RUN).status == 0
    files = ["config.yaml", "layer_0.safetensors", "layer_2.safetensors"]
    pinned = {("owner/set", f"small/{file}", commit) for file in files}
    assert asked == pinned | {("owner/set", "small/config.yaml", "v1")}
    asked.clear()
    assert "AGREED" in cli("experiment", "replay", "out").out and asked == pinned
    copy = cli("experiment", "replay", "out", "--transcoders", f"hub/{commit}/small")
    assert "UNCONFIRMED" in copy.out


def test_a_private_folder_stays_out_of_the_bundle(cli, planted, tmp_path):
    folder = shutil.move(tmp_path / "features", tmp_path / "home/carol/features")
    pack(measure(TRUE, planted_pairs(), "tiny", transcoders=folder), out="out")
    assert "carol" not in everything_in(tmp_path / "out")


def test_a_config_may_have_a_byte_order_mark_and_crlf(cli, measured, tmp_path):
    before = evidence_rows(measured)
    config = tmp_path / "features/config.yaml"
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    assert cli(*RUN[:-1], "again").status == 0
    assert evidence_rows(tmp_path / "again") == before


def replace_in(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("claims.toml", 'transcoders = "features"', "", "needs `transcoders`"),
        ("claims.toml", '= "features"', '= "nowhere"', "neither a folder"),
        ("claims.toml", "f2.0", "f2.128", "has no f2.128: that layer has 128 features"),
        ("claims.toml", "f2.0", "f4.0", "out of range"),
        ("claims.toml", "f2.0", "f0.3", "does not come after"),
        ("claims.toml", '"f2.0"', '"f2.0", "mlp.2"', "is part of mlp.2"),
        ("features/config.yaml", "mlp.hook_in", "hook_resid_pre", "hook_resid_pre"),
        ("features/config.yaml", "hook_mlp_out", "hook_attn_out", "hook_attn_out"),
        ("features/config.yaml", "model_kind", "activation: topk\nmodel_kind", "topk"),
        ("features/config.yaml", "model_kind", "transcoders: [a]\nmodel_kind", "kept elsewhere"),
        ("features/config.yaml", "model_kind", "[", "config.yaml"),
        ("features/config.yaml", "transcoder_set", "cross_layer_transcoder", "W_enc_0"),
    ],
)
def test_a_refusal_names_its_cause(cli, planted, tmp_path, file, old, new, message):
    planted(TRUE)
    replace_in(tmp_path / file, old, new)
    done = cli(*RUN)
    assert done.status == 2 and message in done.err


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({"log_thresholds": torch.zeros(40)}, "log_thresholds"),
        ({"W_enc": torch.zeros(40, 16)}, "[40, 16], and this model needs [40, 32]"),
        ({"W_dec": torch.zeros(39, 1, 32)}, "`W_dec` has the shape"),
        ({"W_enc": torch.ones(40, 32, dtype=torch.int8)}, "`W_enc` holds whole numbers"),
        ({"W_dec": torch.full([40, 1, 32], torch.inf)}, "`W_dec` holds a value that is not finite"),
        ({"threshold": torch.tensor(torch.nan)}, "threshold` holds a value that is not finite"),
        # The claim does not name this feature, but the search for opponents reads it.
        ({"b_enc": torch.tensor([0.0] * 39 + [torch.nan])}, "`b_enc` holds a value that is not"),
    ],
)
def test_weights_that_do_not_fit_are_refused(cli, planted, tmp_path, tensors, message):
    planted(TRUE)
    save_transcoders(tmp_path / "features", [own | tensors for own in random_weights(False)])
    done = cli(*RUN)
    assert done.status == 2 and message in done.err


def test_one_threshold_may_stand_for_a_whole_layer(cli, planted, planted_model, tmp_path):
    planted(TRUE)
    tables = []
    for threshold in (None, torch.tensor(0.5), torch.full([128], 0.5)):
        weights = [own | {"threshold": threshold} for own in planted_model[1]]
        save_transcoders(tmp_path / "features", weights)
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        assert cli(*RUN).status == 0
        tables.append((tmp_path / "out/evidence/c.csv").read_text())
    assert tables[0] != tables[1] == tables[2]


@pytest.fixture
def graph(tmp_path):
    features = [node(f"{n}_0_{at}", FEATURE, n, ctx_idx=at) for n, at in ((0, 2), (0, 4), (2, 4))]
    document = {
        "metadata": {"scan": "owner/set//small@v1", "prompt_tokens": ["<s>", "w3", " secret"]},
        "qParams": {"pinnedIds": ["0_0_2", "0_0_4", "2_0_4", "5_1_4"]},
        "nodes": [*features, node("5_1_4", "logit", 5, ctx_idx=4, token_prob=0.9)],
        "links": links(("0_0_4", "2_0_4", 1), ("2_0_4", "5_1_4", 1), ("0_0_2", "5_1_4", 0.1)),
    }
    (tmp_path / "g.json").write_text(json.dumps(document))
    return tmp_path / "g.json"


def test_pins_become_a_claim_that_can_be_measured(cli, planted, graph, tmp_path):
    sources = ("--model", "tiny", "--transcoders", "features")
    done = cli("init", "work", "--from-graph", graph, "--position", "2=subject", *sources)
    assert '"positions": {"subject": "secret"}' in done.out
    text = (tmp_path / "work/claims.toml").read_text()
    (claim,) = tomllib.loads(text)["claim"]
    assert claim["candidate"] == ["f0.0@end", "f0.0@subject"] and claim["receivers"] == ["f2.0@end"]
    assert "secret" not in text
    pairs = [pair | {"positions": {"subject": 1}} for pair in planted_pairs()]
    (tmp_path / "work/pairs.jsonl").write_text("\n".join(map(json.dumps, pairs)))
    assert cli("experiment", "run", "work/claims.toml", "--out", "out").status == 0
    assert passports(cli)["g"]["effect_alone"] > 0.9


def test_a_graph_names_its_transcoders(cli, graph, tmp_path):
    assert cli("init", "--from-graph", graph).status == 0
    claims = tomllib.loads((tmp_path / "claims.toml").read_text())
    assert claims["scope"]["transcoders"] == "owner/set/small@v1"
    assert "f0.0@token2" in claims["claim"][0]["candidate"]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda graph: graph.pop("qParams"), (), "no pinned feature"),
        (lambda graph: graph["nodes"][0].update(feature_type="lorsa"), (), "not a transcoder's"),
        (lambda graph: graph["nodes"][0].update(layer=1), (), "LAYER_FEATURE_POSITION"),
        (lambda graph: None, ("--position", "1=a"), "only at 2, 4"),
        (lambda graph: None, ("--position", "2=a", "--position", "4=a"), "the same name"),
    ],
)
def test_pins_that_make_no_claim_are_refused(cli, graph, tmp_path, change, options, message):
    edit(graph, change)
    done = cli("init", "--from-graph", graph, *options)
    assert done.status == 2 and message in done.err and not (tmp_path / "claims.toml").exists()
