"""An accelerator gives the CPU's values. Where there is none, a stand-in holds the engine to its rules."""

import json

import numpy as np
import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from circuit_review import ReviewError, measure

from .families import SETTINGS, random_pairs, tiny, tokenizer, use_small_batches
from .transcoders import random_weights, save_transcoders

ACCELERATOR = torch.device("cpu", 1)
ROUTE = {"candidate": ["0.1", "mlp.0"], "receivers": ["2.1"], "receiver_input": "q"}
HEADS = {"groups": {"some": ["0.1", "2.0@subject", "mlp.1"]}, "baseline": "mean"}
EDGES = {"circuit": "edges.json"}
FEATURES = {"candidate": ["f0.1"], "receivers": ["f2.0"]}


def is_on_accelerator(tensor):
    return vars(tensor).get("on_accelerator", False)


class StandIn(TorchFunctionMode):
    """Tensors made for `ACCELERATOR` mix with no others, save single numbers, and give no array."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        given = tree_leaves((arguments, options))
        tensors = [each for each in given if isinstance(each, Tensor)]
        is_there = any(map(is_on_accelerator, tensors))
        if is_there:
            if function == Tensor.device.__get__:
                return ACCELERATOR
            assert function not in (Tensor.numpy, Tensor.__array__)
            assert all(is_on_accelerator(each) or each.ndim == 0 for each in tensors), function
            assert all(each.dtype is not torch.float64 for each in tensors), "MPS has no float64"
        result = function(*arguments, **options or {})
        if function is Tensor.cpu:
            return result.clone()
        if is_there or any(each == ACCELERATOR for each in given if type(each) is torch.device):
            for each in tree_leaves(result):
                if isinstance(each, Tensor):
                    each.on_accelerator = True
        return result


@pytest.fixture(
    params=[
        *((family, ROUTE, "logit difference") for family in SETTINGS),
        ("gpt2", HEADS, "probability difference"),
        ("gemma2", HEADS, "logit difference"),
        ("gpt2", EDGES, "kl divergence"),
        ("gemma3", EDGES, "logit difference"),
        ("llama", FEATURES, "logit difference"),
    ],
)
def case(request, tmp_path):
    """A model, and a function that measures a claim on it."""
    family, claim, metric = request.param
    heads = [f"a0.h{head}" for head in range(3)]
    edges = [(head, f"a2.h1<{part}>") for head in heads for part in "qkv"]
    edges += [("input", f"{head}<v>") for head in heads] + [("a2.h1", "logits")]
    (tmp_path / "edges.json").write_text(json.dumps(edges))
    save_transcoders(tmp_path / "features", random_weights(cross_layer=True), cross_layer=True)
    scope = {"metric": metric, "transcoders": "features" if claim is FEATURES else ""}
    network = tiny(family, **{"num_hidden_layers": 4} if claim is FEATURES else {})

    return network, lambda: measure(
        claim | {"id": "c"}, random_pairs(0), network, tokenizer=tokenizer(), **scope
    )


def test_every_tensor_is_made_where_the_model_is(monkeypatch, case):
    use_small_batches(monkeypatch, tokens=40)
    network, measured = case
    on_cpu = measured().passport.figures
    for tensor in (*network.parameters(), *network.buffers()):
        tensor.on_accelerator = True
    with StandIn():
        assert measured().passport.figures == on_cpu


@pytest.mark.skipif(not torch.accelerator.is_available(), reason="there is no accelerator")
def test_an_accelerator_gives_the_same_values_even_if_the_caller_allows_tf32(monkeypatch, case):
    monkeypatch.setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32")
    network, measured = case
    on_cpu = measured().measurements.values
    network.to(torch.accelerator.current_accelerator())
    there = measured().measurements.values
    assert there.keys() == on_cpu.keys()
    for condition, values in on_cpu.items():
        np.testing.assert_allclose(there[condition], values, atol=2e-4, err_msg=str(condition))


def test_a_model_spread_over_devices_is_refused():
    network = tiny("llama")
    network.model.layers[2].to("meta")  # as `device_map` leaves a layer that it has moved to disk
    with pytest.raises(ReviewError, match=r"its weights lie on cpu and meta; .* one device"):
        measure(ROUTE | {"id": "c"}, random_pairs(0), network, tokenizer=tokenizer())


def test_no_room_for_the_float32_copy_ends_in_a_message(monkeypatch):
    def full(_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    network = tiny("gpt2").bfloat16()
    monkeypatch.setattr(type(network), "float", full)
    with pytest.raises(ReviewError, match="needs more memory"):
        measure(ROUTE | {"id": "c"}, random_pairs(0), network, tokenizer=tokenizer())
