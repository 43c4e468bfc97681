"""Where a model comes from: the hub, which is mocked here, a folder, or the caller's memory."""

import copy
from unittest.mock import Mock

import pytest
import safetensors.torch
import torch
import transformers
from huggingface_hub import errors

import circuit_review

from . import planted
from .models import (
    ROUTE,
    RUN,
    evidence_rows,
    make_pairs,
    save_model,
    word_tokenizer,
    write_experiment,
    write_pairs,
)
from .plain_hooks import PlainHooks

DOWNLOAD = "circuit_review.core.models.loading.snapshot_download"


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (errors.GatedRepoError, 403, "it is gated; accept its licence"),
        (errors.RepositoryNotFoundError, 401, "no model of that name; check the spelling"),
        (errors.RepositoryNotFoundError, 404, "no model of that name; check the spelling"),
        (errors.RevisionNotFoundError, 404, 'no revision "v9"'),
    ],
)
def test_a_refusal_from_the_hub_is_explained(cli, tmp_path, monkeypatch, error, status, message):
    def refuse(*_, **__):
        raise error(f"{status} Client Error", response=Mock(status_code=status, headers={}))

    monkeypatch.setattr(DOWNLOAD, refuse)
    write_experiment(tmp_path, "some/model", [ROUTE], scope='revision = "v9"')
    done = cli(*RUN)
    assert done.status == 2 and message in done.err and "Client Error" not in done.err


def test_the_stated_revision_is_measured_and_its_commit_replayed(cli, tmp_path, monkeypatch):
    old = save_model("gpt2", tmp_path / "hub" / ("a" * 40))
    new = save_model("gpt2", tmp_path / "hub" / ("b" * 40), seed=1)
    revisions = {None: new, "v1": old, old.name: old, new.name: new}
    monkeypatch.setattr(DOWNLOAD, lambda _, revision=None, **__: str(revisions[revision]))
    write_experiment(tmp_path, "some/model", [ROUTE], scope='revision = "v1"')
    cli(*RUN)
    assert_measured_on(old, tmp_path / "out")
    revisions["v1"] = new
    done = cli("experiment", "replay", "out")
    assert done.out.startswith("AGREED  c") and f"revision {old.name}" in done.err


def test_a_loaded_model_keeps_the_revision_that_its_caller_states(tmp_path, monkeypatch):
    folder = save_model("gpt2", tmp_path / ("a" * 40))
    monkeypatch.setattr(DOWNLOAD, lambda _, revision, **__: str(tmp_path / revision))
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    model.config.name_or_path = "some/model"
    scope = {"behaviour": "b", "grain": "heads", "revision": folder.name, "pairs_public": True}
    measured = circuit_review.measure(
        ROUTE, make_pairs(), model, tokenizer=word_tokenizer(), **scope
    )
    assert measured.passport.to_json()["stamps"]["scope"] == "granted"
    circuit_review.pack(measured, "out")
    assert circuit_review.replay("out").agrees


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """Puts three commits of a model in the hub's cache, and loads the middle one as a user would."""
    snapshots = tmp_path / "hub/models--some--model/snapshots"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(DOWNLOAD, lambda _, revision, **__: str(snapshots / (revision or "c" * 40)))

    def load(family, **options):
        for seed, letter in enumerate("abc"):
            save_model(family, snapshots / (letter * 40), seed)
        return transformers.AutoModelForCausalLM.from_pretrained(
            "some/model", revision="b" * 40, local_files_only=True, **options
        )

    return load


@pytest.mark.parametrize("family", ["gpt2", "gpt_neox", "llama"])
def test_a_model_loaded_from_the_hub_records_the_commit_of_its_weights(cached, family):
    measured = circuit_review.measure(ROUTE, make_pairs(), cached(family), pairs_public=True)
    assert measured.claim.scope.revision == "b" * 40
    circuit_review.pack(measured, "out")
    assert circuit_review.replay("out").agrees


@pytest.mark.parametrize("change", ["rounded", "trained"])
def test_weights_that_no_commit_has_record_none(cached, change):
    model = cached("gpt2", dtype=torch.bfloat16 if change == "rounded" else torch.float32)
    if change == "trained":
        model.transformer.h[2].mlp.c_fc.bias.data[0] += 0.01
    assert circuit_review.measure(ROUTE, make_pairs(), model).claim.scope.revision == ""


def test_a_notebook_is_shown_no_prompt(tmp_path):
    measured = circuit_review.measure(ROUTE, make_pairs(), save_model("gpt2", tmp_path / "tiny"))
    assert repr(measured.prompts) == f"<PromptSet of 6 pairs, {measured.prompts.digest}>"
    assert make_pairs()[0]["clean"] not in repr(measured.run)


def assert_measured_on(folder, bundle):
    plain = PlainHooks(folder)
    expected = [plain.score(pair, plain.unpatched(pair, "clean")) for pair in make_pairs()]
    found = [float(row["clean"]) for row in evidence_rows(bundle)]
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_checkpoint_in_a_short_type_is_run_in_float32(cli, tmp_path):
    folder = save_model("llama", tmp_path / "tiny")
    transformers.AutoModelForCausalLM.from_pretrained(folder).bfloat16().save_pretrained(folder)
    write_experiment(tmp_path, "tiny", [ROUTE])
    assert cli(*RUN).status in (0, 1)
    assert_measured_on(folder, tmp_path / "out")


def test_missing_weights_are_not_made_up(cli, tmp_path):
    path = save_model("gpt2", tmp_path / "tiny") / "model.safetensors"
    weights = safetensors.torch.load(path.read_bytes())
    del weights["transformer.h.1.mlp.c_fc.weight"]
    safetensors.torch.save_file(weights, path, {"format": "pt"})
    write_experiment(tmp_path, "tiny", [ROUTE])
    done = cli(*RUN)
    assert done.status == 2 and "lacks weights, such as transformer.h.1.mlp" in done.err


def test_tf32_is_off_while_measuring_and_the_callers_setting_comes_back(cli, tmp_path, monkeypatch):
    matmul, layer_norm, seen = torch.backends.cuda.matmul, torch.nn.functional.layer_norm, set()

    def watched(*arguments, **options):
        seen.add(matmul.fp32_precision)
        return layer_norm(*arguments, **options)

    save_model("gpt2", tmp_path / "tiny")
    write_experiment(tmp_path, "tiny", [ROUTE])
    monkeypatch.setattr(matmul, "fp32_precision", "tf32")
    monkeypatch.setattr(torch.nn.functional, "layer_norm", watched)
    cli(*RUN)
    assert (seen, matmul.fp32_precision) == ({"ieee"}, "tf32")


def state_of(model):
    """All that a caller could notice."""
    return {
        "weights": {
            name: (
                weight.dtype,
                weight.requires_grad,
                weight.grad,
                weight.data_ptr(),
                weight.tolist(),
            )
            for name, weight in model.named_parameters()
        },
        "modules": [
            (module.training, len(module._forward_hooks), len(module._forward_pre_hooks))
            for module in model.modules()
        ],
        "settings": (model.config.to_dict(), model.config._attn_implementation),
        "torch": (torch.is_grad_enabled(), torch.get_num_threads(), torch.get_rng_state().tolist()),
    }


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("job", ["measure", "audit"])
def test_a_loaded_model_is_left_as_it_was_found_and_nothing_is_written(tmp_path, home, job, dtype):
    (tmp_path / "c.csv").write_text(planted.ONE_ROUTE_EDGES)

    def measured(model):
        pairs, tokenizer = planted.cued_pairs(6), word_tokenizer()
        if job == "audit":
            return circuit_review.audit("c.csv", model, pairs, tokenizer=tokenizer)
        return circuit_review.measure(ROUTE, pairs, model, tokenizer=tokenizer)

    model = planted.one_route().model.to(dtype)
    plain = copy.deepcopy(model).float().eval()
    model.train().requires_grad_(True)  # its dropout is now on
    model.transformer.h[0].eval()
    model.set_attn_implementation("eager")
    model.transformer.h[1].register_forward_hook(lambda *_: None)
    before = state_of(model)
    with torch.autocast("cpu"):
        result = measured(model)
    assert state_of(model) == before
    assert [path.name for path in (*tmp_path.iterdir(), *home.iterdir())] == ["c.csv"]
    assert result.passport.figures == measured(plain).passport.figures
    assert result.passport.level in result._repr_html_()
    model(torch.tensor([[3, 4]])).logits.sum().backward()  # it can still be trained


def test_what_was_measured_in_python_packs_and_replays(tmp_path):
    folder = save_model("gpt2", tmp_path / "tiny")
    pairs = write_pairs(tmp_path / "pairs.jsonl", make_pairs())
    circuit_review.pack(circuit_review.measure(ROUTE, pairs, folder), "out")
    assert_measured_on(folder, tmp_path / "out")
    before = sorted(tmp_path.rglob("*"))
    replay = circuit_review.replay("out", pairs=pairs, model=folder)
    assert replay.agrees and "agreed" in replay._repr_html_()
    assert sorted(tmp_path.rglob("*")) == before


def test_a_replay_asks_for_what_is_missing_in_its_callers_terms(cli, tmp_path):
    folder = save_model("gpt2", tmp_path / "tiny")
    pairs = write_pairs(tmp_path / "pairs.jsonl", make_pairs())
    circuit_review.pack(circuit_review.measure(ROUTE, pairs, "tiny"), "out")
    folder.rename(tmp_path / "moved")
    with pytest.raises(circuit_review.ReviewError, match=r"name them with `pairs=`$"):
        circuit_review.replay("out")
    with pytest.raises(circuit_review.ReviewError, match=r"name your copy with `model=`$"):
        circuit_review.replay("out", pairs=pairs)
    assert "name them with --pairs" in cli("experiment", "replay", "out").err
