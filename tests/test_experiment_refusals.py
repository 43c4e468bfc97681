"""What `experiment run` refuses, and how early."""

import numpy as np
import pytest

from .models import ROUTE, RUN, make_pairs, save_model, write_experiment
from .support import put


@pytest.fixture
def tiny(tmp_path):
    write_experiment(tmp_path, "tiny", [ROUTE])
    return save_model("gpt2", tmp_path / "tiny")


@pytest.mark.parametrize(
    ("pair", "claim", "settings", "cause"),
    [
        ({"clean": "w1 w2"}, {}, {}, "differ in token length"),
        ({"answer": "w1 w2"}, {}, {}, "answer is 2 tokens"),
        ({"clean": make_pairs()[3]["clean"]}, {}, {}, "in both splits"),
        ({}, {"candidate": ["0.4"]}, {}, "0.4 is out of range"),
        ({}, {"receivers": ["0.3"]}, {}, "receiver 0.3 does not come after"),
        ({}, {"position": 7}, {}, "position 7 is outside"),
        ({}, {"frozen": "sha256:0"}, {}, "since it was frozen"),
        ({}, {}, {"model_type": "bert"}, "not supported"),
        ({}, {}, {"sliding_window": 4}, "sliding_window"),
        ({}, {}, {"is_causal": False}, "is_causal"),
        ({}, {}, {"rope_parameters": {"rope_type": "longrope"}}, "longrope"),
        ({}, {}, {"rope_scaling": {"type": "dynamic"}}, "dynamic"),
        ({}, {"exclusions": ["p99"]}, {}, "which is not a pair"),
        ({}, {"inhibition": "absent.csv"}, {}, "absent.csv"),
        ({}, {"candidate": ["0.1@S2"]}, {}, 'no position called "S2"'),
        ({}, {"receivers": ["resid.3"]}, {}, "cannot be a receiver"),
        ({}, {"candidate": ["resid.1"], "receivers": ["logits"]}, {}, "no direct edge"),
        ({}, {"candidate": ["logits"]}, {}, "cannot be patched"),
        ({}, {"candidate": []}, {}, "candidate"),
        ({}, {}, None, "cannot be loaded"),
    ],
)
def test_a_bad_experiment_is_refused_before_the_weights_load(
    cli, tmp_path, pair, claim, settings, cause
):
    folder = save_model("gpt2", tmp_path / "tiny")
    for key, value in (settings or {}).items():
        put(folder / "config.json", key, value)
    first, *rest = make_pairs()
    write_experiment(
        tmp_path,
        "no/such" if settings is None else "tiny",
        [ROUTE | claim],
        [first | pair, *rest],
        False,
    )
    done = cli(*RUN)
    assert done.status == 2 and cause in done.err and "loading the model" not in done.err
    assert not (tmp_path / "out").exists()


def test_pickled_weights_are_not_loaded(cli, tiny, tmp_path):
    (tmp_path / "tiny/model.safetensors").rename(tmp_path / "tiny/pytorch_model.bin")
    assert "cannot be loaded" in cli(*RUN).err


@pytest.mark.parametrize(
    "step", ["circuit_review.core.authoring.experiment.measure_jobs", "os.rename"]
)
def test_an_interrupted_run_leaves_nothing(cli, tiny, tmp_path, monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = sorted(tmp_path.iterdir())
    monkeypatch.setattr(step, interrupt)
    assert cli(*RUN).status == 130
    assert sorted(tmp_path.iterdir()) == before


def test_without_the_extra_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setattr("circuit_review.core.models.source.find_spec", lambda _: None)
    assert "pip install '.[model]'" in cli("experiment", "sweep", "claims.toml").err


@pytest.mark.parametrize(
    ("scope", "out", "cause"),
    [
        ('metric = "KL divergence of the logits"', "out", "cannot be measured"),
        ('metric = "accuracy"', "out", "cannot be measured"),
        ("", "pairs.jsonl", "pairs.jsonl"),
        ("", "pairs.jsonl/out", "pairs.jsonl"),
        ("", "tiny", "tiny"),
    ],
)
def test_an_unknown_metric_or_a_bad_out_costs_no_measuring(cli, tiny, tmp_path, scope, out, cause):
    write_experiment(tmp_path, "tiny", [ROUTE], scope=scope)
    before = sorted(tmp_path.rglob("*"))
    done = cli("experiment", "run", "claims.toml", "--out", out)
    assert done.status == 2 and cause in done.err and "loading the model" not in done.err
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "error", [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")]
)
@pytest.mark.parametrize(
    "step",
    ["transformers.AutoModelForCausalLM.from_pretrained", "torch.nn.functional.layer_norm"],
)
def test_running_out_of_memory_is_an_error_and_no_mismatch(cli, tiny, monkeypatch, step, error):
    def exhausted(*_, **__):
        raise error

    cli(*RUN)
    monkeypatch.setattr(step, exhausted)
    for command in (RUN, ("experiment", "replay", "out")):
        done = cli(*command)
        assert done.status == 2 and "more memory than is available" in done.err


def test_a_missing_source_costs_no_measuring(cli, tiny, tmp_path):
    claims = tmp_path / "claims.toml"
    claims.write_text('sources = ["absent.py"]\n' + claims.read_text())
    done = cli(*RUN)
    assert done.status == 2 and "absent.py" in done.err and "loading the model" not in done.err


def test_values_that_are_not_finite_are_not_packed(cli, tiny, tmp_path, monkeypatch):
    def overflowing(_, jobs, pairs, *__):
        return {key: np.full(len(pairs), np.inf) for key in jobs}

    monkeypatch.setattr("circuit_review.core.authoring.experiment.measure_jobs", overflowing)
    done = cli(*RUN)
    assert done.status == 2 and "not finite" in done.err and not (tmp_path / "out").exists()
