"""What is refused before a model runs, and what is shown while it arrives."""

import shutil

import pytest
import torch
import transformers

import circuit_review
from circuit_review.core.errors import ReviewError
from circuit_review.core.models.sizing import Sizes, sizes_for

from .edge_by_edge import EdgeByEdge
from .families import config_of, random_pairs, saved, seeded, tiny, tokenizer
from .support import put

CLAIM = {"candidate": ["0.1"], "receivers": ["logits"]}
PAIRS = random_pairs(0, (5, 9))


def clean_values(model, pairs=PAIRS, **options):
    measured = circuit_review.measure(CLAIM, pairs, model, tokenizer=tokenizer(), **options)
    return next(v for each, v in measured.measurements.values.items() if each.column == "clean")


def own_values(network, pairs=PAIRS):
    values = []
    for pair in pairs:
        logits = network(torch.tensor([pair["clean"]])).logits[0, -1]
        values.append(float(logits[pair["answers"]].mean() - logits[pair["distractor"]]))
    return pytest.approx(values, abs=2e-4)


_CHANGING_ROTARY = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 100.0}


@pytest.mark.parametrize(
    ("family", "setting", "value", "cause"),
    [
        ("llama", "sliding_window", 4, "`sliding_window`, which is not supported in a llama"),
        ("qwen2", "final_logit_softcapping", 3.0, "`final_logit_softcapping`"),
        ("gemma3", "attn_logit_softcapping", 3.0, "`attn_logit_softcapping`"),
        ("gemma3", "use_bidirectional_attention", True, "only causal attention"),
        ("gemma3", "rope_parameters", {"full_attention": _CHANGING_ROTARY}, "dynamic"),
        ("qwen3", "quantization_config", {"quant_method": "awq"}, "`quantization_config`"),
        ("mistral", "layer_types", ["full_attention"] * 3, "ministral"),
    ],
)
def test_a_setting_that_we_cannot_honour_is_refused_by_name(
    tmp_path, family, setting, value, cause
):
    folder = saved(tiny(family), tmp_path / "tiny")
    put(folder / "config.json", setting, value)
    (folder / "model.safetensors").unlink()
    with pytest.raises(ReviewError, match=cause):
        clean_values(folder)


def test_a_window_that_qwen_states_and_switches_off_is_not_used(tmp_path):
    network = tiny("qwen2", use_sliding_window=False, layer_types=None)
    put(saved(network, tmp_path / "tiny") / "config.json", "sliding_window", 3)
    assert clean_values(tmp_path / "tiny") == own_values(network)


def test_a_multimodal_gemma_is_run_on_its_text_model(tmp_path):
    vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    vision |= {"num_attention_heads": 1, "image_size": 8, "patch_size": 4}
    config = transformers.Gemma3Config(
        text_config=config_of("gemma3").to_dict(), vision_config=vision, mm_tokens_per_image=4
    )
    network = seeded(config)
    assert clean_values(network) == own_values(network)
    assert clean_values(saved(network, tmp_path / "tiny")) == own_values(network)


@pytest.mark.parametrize("family", ["gpt2", "mistral", "gemma2", "gemma3"])
def test_long_prompts_agree_with_the_model(family):
    network = tiny(family, **({} if family == "gpt2" else {"sliding_window": 100}))
    pairs = random_pairs(0, (300, 530))
    assert clean_values(network, pairs) == own_values(EdgeByEdge(network).network, pairs)


class LargestTensor(torch.overrides.TorchFunctionMode):
    size = 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        if isinstance(result, torch.Tensor):
            self.size = max(self.size, result.numel())
        return result


def test_no_tensor_grows_with_the_square_of_a_prompts_length(monkeypatch):
    sizes = Sizes(patched_pass=1, scores=1 << 16)
    monkeypatch.setattr("circuit_review.core.models.architecture.sizes_for", lambda *_: sizes)
    largest = []
    for length in (256, 512):
        with LargestTensor() as seen:
            clean_values(tiny("gemma2"), random_pairs(0, (length, length)))
        largest.append(seen.size)
    assert largest[1] <= 2 * largest[0]


def test_the_check_leaves_a_loaded_model_as_it_was():
    network = tiny("gemma2").train()
    network.config._attn_implementation = "sdpa"  # which leaves out the cap on scores
    clean_values(network)
    assert network.training and network.config._attn_implementation == "sdpa"
    assert not any(module._forward_pre_hooks for module in network.modules())


def _doubled(_, __, output):
    return 2 * output


def _doubled_at(token):
    def hook(_, __, output):
        output[:, token] *= 2

    return hook


@pytest.mark.parametrize(
    ("module", "hook", "place"),
    [
        ("model.layers.1.self_attn.o_proj", _doubled, "in layer 1"),
        ("lm_head", _doubled, "in the logits"),
        # The clean run's last logits show neither of these.
        ("model.layers.2", _doubled_at(1), "in layer 2"),
        ("model.layers.0.mlp", _doubled_at(-1), "in layer 0"),
    ],
)
def test_a_hook_that_we_would_miss_is_refused_with_its_place(module, hook, place):
    network = tiny("qwen3")
    network.get_submodule(module).register_forward_hook(hook)
    with pytest.raises(ReviewError, match=f"differs from ours {place}"):
        clean_values(network)


def test_a_slight_change_is_refused_for_what_it_does_to_the_logits():
    network = tiny("qwen3")
    network.model.layers[2].self_attn.o_proj.register_forward_hook(lambda *seen: seen[-1] * 1.01)
    with pytest.raises(ReviewError, match="differs from ours in the logits"):
        clean_values(network)


def test_a_model_that_magnifies_rounding_is_not_refused():
    """Pythia's keys share a huge part. It moves no attention, and costs each score some digits."""
    network = tiny("gpt2")
    exact = clean_values(network)
    for block in network.transformer.h:
        block.attn.c_attn.bias[32:64] += 1e5
    assert clean_values(network) == pytest.approx(exact, abs=0.05)


_PLENTY = {"proc/meminfo": "MemAvailable: 9999999 kB\nSwapFree: 0 kB\n"}


@pytest.mark.parametrize(
    ("files", "bound"),
    [
        ({"proc/meminfo": "MemAvailable: 100 kB\nSwapFree: 0 kB\n"}, "on this machine"),
        (
            _PLENTY
            | {
                "proc/self/cgroup": "0::/job/step\n",
                "sys/fs/cgroup/job/step/memory.max": "max\n",
                "sys/fs/cgroup/job/memory.max": "1000000\n",
                "sys/fs/cgroup/job/memory.stat": "anon 897600\nfile 5\n",
            },
            "memory limit",
        ),
        (
            _PLENTY
            | {
                "proc/self/cgroup": "4:memory:/docker/1\n0::/\n",
                "sys/fs/cgroup/memory/memory.limit_in_bytes": "102400\n",
            },
            "memory limit",
        ),
    ],
)
def test_a_model_that_cannot_fit_is_refused_before_it_loads(tmp_path, monkeypatch, files, bound):
    folder = saved(tiny("llama"), tmp_path / "tiny")
    (folder / "model.safetensors").unlink()
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr("circuit_review.core.models.room.SYSTEM_ROOT", tmp_path)
    with pytest.raises(ReviewError, match=f"need 0.12 MiB .* only 0.0977 MiB is free .*{bound}"):
        clean_values(folder, device="cpu")


def test_a_model_of_terabytes_is_refused_on_this_machine(tmp_path):
    folder = saved(tiny("llama"), tmp_path / "tiny")
    put(folder / "config.json", "intermediate_size", 10**11)
    with pytest.raises(ReviewError, match=r"its weights need .* GiB in float32"):
        clean_values(folder)


@pytest.mark.parametrize("free", [1 << 28, 60 << 30])
def test_an_accelerators_batches_follow_its_free_memory(monkeypatch, free):
    monkeypatch.setattr("torch.accelerator.get_memory_info", lambda _: (free - 1000, 80 << 30))
    monkeypatch.setattr("torch.accelerator.memory_reserved", lambda _: 5000)
    monkeypatch.setattr("torch.accelerator.memory_allocated", lambda _: 4000)
    assert sizes_for(torch.device("cuda"), 32).batch_bytes(32) == pytest.approx(free / 2, rel=1e-3)
    assert sizes_for(torch.device("cpu"), 32) == Sizes()


def test_a_download_tells_its_progress_and_prints_nothing(tmp_path, monkeypatch, capsys):
    hub = saved(tiny("gpt2"), tmp_path / "hub")
    snapshot = tmp_path / ("a" * 40)

    def download(_, allow_patterns, tqdm_class, **__):
        if "*.safetensors" in allow_patterns:
            files, size = tqdm_class(total=1), tqdm_class(total=0, unit="B")
            size.total = 400
            size.update(100)
            size.update(300)
            files.update(1)
        return shutil.copytree(hub, snapshot, dirs_exist_ok=True)

    monkeypatch.setattr("circuit_review.core.models.loading.snapshot_download", download)
    told = []
    capsys.readouterr()
    clean_values("some/model", progress=lambda *step: told.append(step))
    downloading = "downloading the model"
    assert told[:3] == [(downloading, 0.25), (downloading, 1.0), ("loading the model", 0.0)]
    assert capsys.readouterr() == ("", "")
