"""Checks that need the weights, made once before anything is measured."""

import math
from collections.abc import Mapping, Sequence

from torch import Tensor

from ..errors import InputError, ReviewError
from .agreement import disagreement
from .architecture import Architecture, architecture_of
from .batch import Batch
from .engine import unpatched
from .loading import Model
from .precision import exact_arithmetic
from .tokens import TokenPair

_PAIRS_LOOKED_AT = 8
_FAR_LIKELIER = 20


def confirmed_architecture(model: Model, pairs: Sequence[TokenPair]) -> Architecture:
    """The model's weights, once our forward pass has agreed with its own on some of these pairs."""
    network = model.network
    with exact_arithmetic(network.device):
        architecture = architecture_of(network)
        cause = disagreement(network, architecture, pairs)
    if cause:
        raise InputError(model.name, f"its own forward pass {cause}")
    return architecture


def refuse_unspaced_answers(
    architecture: Architecture, pairs: Sequence[TokenPair], spaced: Mapping[int, int]
) -> None:
    """`spaced` gives, by pair, the token that its answer would be with a space before it."""
    doubtful = [
        pair
        for pair in pairs
        if pair.answers and spaced.get(pair.number) not in (None, pair.answers[0])
    ]
    margins = []
    with exact_arithmetic(architecture.unembedding.device):
        for pair in doubtful[:_PAIRS_LOOKED_AT]:
            logits = _logits(architecture, pair)
            margins.append(float(logits[spaced[pair.number]] - logits[pair.answers[0]]))
    if sum(margin > math.log(_FAR_LIKELIER) for margin in margins) > len(margins) / 2:
        raise ReviewError(
            "the answers have no space before them, and the model gives the spaced token far more weight; "
            "put a space at the start of each answer and distractor, or give token ids if you mean the bare token"
        )


def _logits(architecture: Architecture, pair: TokenPair) -> Tensor:
    batch = Batch([pair], architecture)
    return architecture.logits(unpatched(batch, batch.clean).final[0])
