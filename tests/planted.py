"""Small GPT-2 models whose weights are set so that the true mechanism is known.

A prompt's third word is a cue. The answer's logit rises with it, and a corrupt prompt has none.
Each signal has one dimension of the residual stream to itself.
"""

import random

import torch
import transformers

from .models import BOS, WORDS, word_tokenizer

WIDTH, HEAD_WIDTH = 32, 8
ZERO, IS_CUE, PLACE, CUE, FIRST, SECOND, SUM, ANSWER = range(8)  # the rest hold noise
CUES, BLANKS, FILLERS = WORDS[20:25], WORDS[25:], WORDS[3:20]
ONE_ROUTE_EDGES = "source,target\ninput,a0.h1<v>\na0.h1,a2.h2<v>\na2.h2,logits\n"
_EPSILON = 1e8  # so large that a layer norm only takes away the mean
_SHARPNESS = 40


class Planted:
    def __init__(self):
        torch.manual_seed(0)
        config = transformers.GPT2Config(
            vocab_size=32,
            n_embd=WIDTH,
            n_layer=4,
            n_head=4,
            n_positions=16,
            bos_token_id=BOS,
            eos_token_id=BOS,
            initializer_range=0.01,
            layer_norm_epsilon=_EPSILON,
            activation_function="relu",
            tie_word_embeddings=False,
        )
        self.model = transformers.GPT2LMHeadModel(config).requires_grad_(False)
        body = self.body = self.model.transformer
        for module in body.modules():
            if isinstance(module, torch.nn.LayerNorm):
                module.weight.fill_(_EPSILON**0.5)
        body.wte.weight[:, ANSWER + 1 :].normal_(0, 0.5)
        for number, word in enumerate(CUES):
            body.wte.weight[WORDS.index(word), CUE] = 1 + number / 10
            body.wte.weight[WORDS.index(word), IS_CUE] = 1
        body.wte.weight[[WORDS.index(word) for word in BLANKS], IS_CUE] = 1
        body.wpe.weight[:, PLACE] = torch.arange(16) / 4
        self.model.lm_head.weight[1] += 4 * _reading(ANSWER)

    def head(self, name, key, source, target, gain=1.0):
        """It attends to the token with most of `key`, and copies `source` there to `target`."""
        layer, head = map(int, name.split("."))
        attention, at = self.body.h[layer].attn, head * HEAD_WIDTH
        attention.c_attn.bias[at] = _SHARPNESS
        attention.c_attn.weight[:, WIDTH + at] = 4 * _reading(key)
        attention.c_attn.weight[:, 2 * WIDTH + at] = _reading(source)
        attention.c_proj.weight[at] = 0
        attention.c_proj.weight[at, target] = gain

    def fetch(self, name, target, gain=1.0):
        self.head(name, IS_CUE, CUE, target, gain)

    def relay(self, name, source, target):
        self.head(name, PLACE, source, target)

    def either(self, layer, source, target):
        """A block that gives `source`, but no more than 1."""
        mlp = self.body.h[layer].mlp
        mlp.c_fc.weight[:, :2] = _reading(source)[:, None]
        mlp.c_fc.bias[1] = -1
        mlp.c_proj.weight[:2] = 0
        mlp.c_proj.weight[:2, target] = torch.tensor([1.0, -1.0])

    def save(self, folder):
        self.model.save_pretrained(folder)
        word_tokenizer().save_pretrained(folder)
        return folder


def _reading(dimension):
    """Less a dimension that stays empty, which cancels the mean that a layer norm took away."""
    return torch.eye(WIDTH)[dimension] - torch.eye(WIDTH)[ZERO]


def one_route():
    planted = Planted()
    planted.fetch("0.1", FIRST)
    planted.relay("2.2", FIRST, ANSWER)
    return planted


def two_redundant_routes():
    planted = Planted()
    planted.fetch("0.1", FIRST)
    planted.fetch("0.3", SECOND)
    planted.relay("2.2", FIRST, SUM)
    planted.relay("2.3", SECOND, SUM)
    planted.either(3, SUM, ANSWER)
    return planted


def dormant_path(cancelled=1.0):
    """1.0 and 1.1 cancel, so on real prompts 3.0 reads nothing. Patching one of them wakes it."""
    planted = one_route()
    planted.fetch("1.0", SECOND)
    planted.fetch("1.1", SECOND, -cancelled)
    planted.relay("3.0", SECOND, ANSWER)
    return planted


def unread_answer():
    planted = one_route()
    planted.fetch("0.2", SECOND)
    return planted


def cued_pairs(count=32):
    chance, pairs = random.Random(0), []
    for number in range(count):
        words = chance.sample(FILLERS, 4 + number % 2)
        clean, corrupt = (
            " ".join([*words[:2], chance.choice(kind), *words[2:]]) for kind in (CUES, BLANKS)
        )
        pair = {"pair_id": f"p{number}", "clean": clean, "corrupt": corrupt}
        pairs.append(pair | {"answer": "w1", "distractor": "w2"})
    return pairs
