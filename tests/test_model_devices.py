"""Without an accelerator, a stand-in for one holds the engine to the rules that a real one has."""

import json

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


@pytest.mark.parametrize(
    ("family", "claim", "metric"),
    [
        *((family, ROUTE, "logit difference") for family in SETTINGS),
        ("gpt2", HEADS, "probability difference"),
        ("gemma2", HEADS, "logit difference"),
        ("gpt2", EDGES, "kl divergence"),
        ("gemma3", EDGES, "logit difference"),
        ("llama", FEATURES, "logit difference"),
    ],
)
def test_every_tensor_is_made_where_the_model_is(tmp_path, monkeypatch, family, claim, metric):
    use_small_batches(monkeypatch, tokens=40)
    heads = [f"a0.h{head}" for head in range(3)]
    edges = [(head, f"a2.h1<{part}>") for head in heads for part in "qkv"]
    edges += [("input", f"{head}<v>") for head in heads] + [("a2.h1", "logits")]
    (tmp_path / "edges.json").write_text(json.dumps(edges))
    save_transcoders(tmp_path / "features", random_weights(cross_layer=True), cross_layer=True)
    scope = {"metric": metric, "transcoders": "features" if claim is FEATURES else ""}
    network = tiny(family, **{"num_hidden_layers": 4} if claim is FEATURES else {})

    def measured():
        run = measure(claim | {"id": "c"}, random_pairs(0), network, tokenizer=tokenizer(), **scope)
        return run.passport.figures

    on_cpu = measured()
    for tensor in (*network.parameters(), *network.buffers()):
        tensor.on_accelerator = True
    with StandIn():
        assert measured() == on_cpu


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
